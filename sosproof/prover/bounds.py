"""`minimize`: local search says where the minimum is, and the prover certifies a bound under it."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import sympy
from flint import fmpq

from sosproof.deadline import Deadline, OutOfTime
from sosproof.isolation.calls import isolated
from sosproof.isolation.worker import report
from sosproof.kernel.expansion import MAX_VARIABLES
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import Term, Variable, is_variable, number, variable, variables_of
from sosproof.proof.certificate import Certificate
from sosproof.prover.exact_minimum import Lifted, Reached, cases_of
from sosproof.prover.facts import IMPOSSIBLE
from sosproof.prover.goals import Counterexample, Effort, Search
from sosproof.prover.points.curves import Curve, descending_curve
from sosproof.prover.points.incumbent import Incumbent
from sosproof.prover.points.snapping import below, just_below, simple_near
from sosproof.prover.programs.clauses import program_of
from sosproof.prover.proving import as_values, check_jobs, decide, respects_assumptions, start_clock
from sosproof.prover.reductions.denominators import Obstacle
from sosproof.prover.relaxations.spectrahedron import Maximum
from sosproof.prover.results import NOT_TIGHT, TIMED_OUT, Minimum
from sosproof.prover.sparse.minimum import sparse_minimum
from sosproof.prover.sparse.problem import is_large, is_polynomial
from sosproof.syntax.reading import read_problem
from sosproof.syntax.symbolic import (
    from_expression,
    from_number,
    from_symbol,
    rational,
    to_expression,
    to_number,
    to_symbol,
)
from sosproof.threads import one_blas_thread

logger = logging.getLogger(__name__)

_ROUNDS = (4, 15, 60)  # rungs for each bound that a round tries
_GAP = fmpq(4, 10**7)  # relative, between the best value and the bound that is tried under it
_DEEP = 10**4  # under minus this, a curve to −∞ is sought before a bound
_SIMPLE = 10**6  # a bound with a larger denominator is only under the minimum
# Up to these sizes, the dense methods go on from a sparse bound that leaves a gap.
_DENSE_VARIABLES, _DENSE_DEGREE = 30, 200
# Once it is closed, they seek any exact minimum in few variables, and a simple one in more.
_FEW_VARIABLES, _EXACT_VARIABLES, _EXACT_SECONDS = 8, 200, 3
_SPARSE_SHARE, _SECURING_SHARE = 0.7, 0.05  # of the time that is left
_IRRATIONAL_SHARE, _IRRATIONAL_SECONDS = 0.3, 3  # the most that an irrational bound is given
_INFEASIBLE = "no real point satisfies the hypotheses"
_BOUND = variable(Variable("bound", dummy=2**62))  # the unknown of the program for the best bound


class _Bounding:
    def __init__(
        self, objective: Term, given: list[Relation], search: Search, is_case: bool
    ) -> None:
        """A result for one case of the hypotheses is not the problem's, so it is not reported."""
        self._report = (lambda _: None) if is_case else report
        self.objective, self.given, self.search = objective, given, search
        self.lifted = lifted = Lifted(objective, given, search)
        self.ring = lifted.ring
        self.incumbent = Incumbent(self.ring, lifted.objective, lifted.given, search.deadline)
        self.exact: Minimum | None = None  # an irrational minimum, once it is proved
        self._reached: dict[tuple[fmpq | None, int], Reached | None] = {}
        self.lower: fmpq | None = None
        self.certificate: Certificate | None = None
        self._relaxed = self._relaxation_values()
        self._sparse: Minimum | None = None

    def start_from(self, sparse: Minimum) -> None:
        """Take over what the sparse relaxations have found."""
        self._sparse = sparse
        if sparse.certificate and (self.lower is None or sparse.lower > rational(self.lower)):
            self.lower, self.certificate = from_number(sparse.lower), sparse.certificate
        for point in sparse.points:
            values = {from_symbol(x): from_number(value) for x, value in point.items()}
            self.incumbent.offer(tuple(values[x] for x in self.ring.variables))

    def _secure(self) -> None:
        """Have some bound, should time run out."""
        is_whole = self._report is report
        if is_whole and not self._sparse and is_polynomial([self.objective, *sides(self.given)]):
            search = replace(self.search, deadline=self.search.deadline.share(_SECURING_SHARE))
            self.start_from(sparse_minimum(self.objective, self.given, search, 1))

    def _decide(self, claim: Relation, tries: int, share: float) -> Certificate | None:
        """A proof of the claim. A counterexample becomes a start for the local search."""
        outcome, deadline = None, self.search.deadline
        with suppress(OutOfTime):
            search = replace(self.search, deadline=deadline.share(share))
            outcome = decide(claim, self.given, search, tries)
        if isinstance(outcome, Counterexample):
            self.incumbent.offer(self.lifted.point(outcome))
        if not outcome:
            deadline.check()
        return outcome or None

    def attempt(self, bound: fmpq, tries: int, share: float = 0.3) -> bool:
        """Whether the bound is proved."""
        reached = [value for value, _ in self.incumbent.points[:1]]
        if (self.lower is None or bound > self.lower) and all(bound <= v for v in reached):
            logger.info("Trying the lower bound %s", bound)
            if proof := self._decide(Relation(self.objective, ">=", number(bound)), tries, share):
                self.lower, self.certificate = bound, proof
                self._report(result := self.result("the timeout was reached"))
                logger.info("%s", result.progress())
        return self.lower is not None and bound <= self.lower

    def reached(self) -> Reached | None:
        """The best value so far and its points, exactly, if they are algebraic of low degree."""
        incumbent = self.incumbent
        starts = incumbent.lowest()
        if (key := (incumbent.estimate, len(starts))) not in self._reached:
            found = self.lifted.reached(starts)
            points = list(filter(respects_assumptions, found.points if found else ()))
            self._reached[key] = found._replace(points=points) if found and points else None
        return self._reached[key]

    def _at(self, reached: Reached, certificate: Certificate | None) -> Minimum:
        value, points = to_number(reached.value), list(map(as_values, reached.points))
        return Minimum("bounded", value, value, points, certificate, attained=True)

    def attempt_irrational(self, tries: int) -> bool:
        """Whether the best value so far is irrational, and is proved to be the minimum."""
        if self.search.degree is not None or not (reached := self.reached()) or reached.degree == 1:
            return False
        claim = Relation(self.objective, ">=", from_expression(to_number(reached.value)))
        share = min(_IRRATIONAL_SHARE, _IRRATIONAL_SECONDS / min(self.search.deadline.left, 1e9))
        if proof := self._decide(claim, tries, share):
            self.exact = self._at(reached, proof)
            self._report(self.exact)
        return bool(proof)

    def exactly(self) -> Minimum | None:
        """The result, if the minimum is proved and is reached only at irrational points."""
        rational_values = [value for value, _ in self.incumbent.points[:1]]
        if self.exact is None and (not self.is_tight() or self.lower in rational_values):
            return None
        reached, proof = self.reached(), self.exact.certificate if self.exact else self.certificate
        lower = self.exact.lower if self.exact else rational(self.lower)
        if reached and to_number(reached.value) == lower:
            return self._at(reached, proof)
        return self.exact

    def _exact_guesses(self, estimate: fmpq) -> list[fmpq]:
        """What the minimum is if it is a simple rational."""
        error = max(abs(estimate), 1) / fmpq(10**10)
        guesses = simple_near(estimate, error)
        for value, point in self.incumbent.points[:1]:
            if all(x.q <= 10**4 for x in point) and value - estimate <= error:
                guesses.insert(0, value)
            guesses = [guess for guess in guesses if guess <= value]
        return list(dict.fromkeys(guesses))

    def settles(self, tries: int) -> bool:
        """Whether a bound at, or just under, the best value so far is proved."""
        for _ in range(6):
            if (estimate := self.incumbent.estimate) is None:
                return False
            guesses = self._exact_guesses(estimate)
            if any(self.attempt(guess, tries) for guess in guesses):
                return True
            if self.attempt_irrational(_ROUNDS[-1]):
                return True
            gap = _GAP * (abs(estimate) if 0 not in guesses and estimate else fmpq(1, 100))
            beaten = self.incumbent.estimate < estimate - gap
            if not beaten and self.attempt(below(estimate, gap), tries):
                # The exact value may only need a higher degree, or be a limit that is not reached.
                guesses = guesses or simple_near(estimate, gap)
                any(self.attempt(guess, _ROUNDS[-1], share=0.05) for guess in guesses)
                return True
            if self.incumbent.estimate >= estimate - gap:
                if self.lower is None:  # have something, should time run out
                    any(self.attempt(below(estimate, gap * 10**k), tries) for k in (2, 4))
                return False
        return False

    def _relaxation_values(self) -> Iterator[Maximum | None]:
        claim = Relation(self.lifted.objective, ">=", _BOUND)
        try:
            program = program_of([_BOUND], [claim], self.lifted.given, self.search)
        except Obstacle:
            return
        for level in program.levels():
            yield program.maximum(level, [1.0])

    def relax(self, rungs: int, tries: int) -> None:
        """Certify the best bound of the next relaxations, though it may not be the minimum."""
        found = [m for m in islice(self._relaxed, rungs) if m and math.isfinite(m.value)]
        if found:
            any(self.attempt(bound, tries + 4) for bound in just_below(*max(found)))

    def run(self) -> Minimum | None:
        """Narrow the bounds. Returns a result only if there is no minimum to bound."""
        incumbent = self.incumbent
        for round_, tries in enumerate(_ROUNDS):
            incumbent.explore(6 * (1 + 2 * round_))
            if not incumbent.is_feasible and (proof := self._decide(IMPOSSIBLE, tries, 0.3)):
                return Minimum("infeasible", certificate=proof, reason=_INFEASIBLE)
            runs_off = incumbent.far or (incumbent.estimate or 0) < -_DEEP
            settled = not runs_off and self.settles(tries)
            if self.lower is None and not self.exact and (curve := descending_curve(incumbent)):
                return self._unbounded(curve)
            if settled or (runs_off and self.settles(tries)):
                incumbent.explore(8 * (incumbent.count <= 4))  # for the other minimisers
                return None
            if self.search.effort.obstacle:
                return None
            if self.lower is None and not runs_off:
                self._secure()
            self.relax(3, tries)
            if self.is_tight():
                return None
        return None

    def is_tight(self) -> bool:
        estimate = self.incumbent.estimate
        if self.lower is None or estimate is None:
            return False
        return bool(estimate - self.lower <= max(abs(estimate), fmpq(1, 100)) / 10**6)

    def _along(self, curve: Curve) -> str:
        """The problem's own variables on the curve; an angle is given by its sine and cosine."""
        terms = [self.lifted.names.get(x, x) for x in self.ring.variables]
        taken = [str(to_symbol(x)) for x in variables_of(terms)]
        name = "t" + "'" * max(x.count("'") + (x[:1] == "t") for x in taken)
        t = sympy.Symbol(name)
        place = ", ".join(
            f"{to_expression(term)} = {sum(rational(c) * t**k for k, c in each.items())}"
            for term, each in zip(terms, curve)
            if term.kind in ("sin", "cos") or is_variable(term)
        )
        return f"along {place} as {name} grows"

    def _may_exclude_curves(self) -> bool:
        return any(x.is_rational or x.is_irrational for x in map(to_symbol, self.ring.variables))

    def not_attained(self) -> Minimum | None:
        """The result, if a curve's values tend to the bound and it is proved that none is equal."""
        lower, incumbent = self.lower, self.incumbent
        if lower is None or not self.is_tight() or self._may_exclude_curves():
            return None
        if lower.q > _SIMPLE or any(value == lower for value, _ in incumbent.points[:1]):
            return None
        if (curve := descending_curve(incumbent, lower)) is None:
            return None
        if not self._decide(Relation(self.objective, ">", number(lower)), _ROUNDS[1], 0.3):
            return None
        reason = f"the value tends to it {self._along(curve)}"
        return replace(self.result(""), attained=False, reason=reason)

    def _unbounded(self, curve: Curve) -> Minimum:
        reason = f"the value falls without bound {self._along(curve)}"
        if self._may_exclude_curves():
            return Minimum(
                "unknown", reason=f"{reason}, but the symbols' assumptions may exclude that"
            )
        return Minimum("unbounded", -sympy.oo, -sympy.oo, reason=reason)

    def _why_no_bound(self) -> str:
        if self.incumbent.far and (self.incumbent.estimate or 0) < -(10**5):
            return "it seems unbounded below, but no curve was found that shows it exactly"
        degree = self.search.degree
        limit = "" if degree is None else f" with a proof of degree at most {degree}"
        return f"no lower bound was found{limit}"

    def result(self, stopped: str) -> Minimum:
        if self.exact:
            return self.exact
        lifted, incumbent = self.lifted, self.incumbent
        best = [(point, lifted.values(point)) for point in incumbent.best()]
        exact = [(point, values) for point, values in best if respects_assumptions(values)]
        points = [as_values(values) for _, values in exact]
        upper = rational(incumbent.value(exact[0][0])) if exact else None
        value, x = min(incumbent.approximate, key=lambda item: item[0], default=(None, np.zeros(0)))
        if value is not None and (
            upper is None or rational(value) < upper - (1 + abs(upper)) / 10**6
        ):
            # No rational point is near, as on x² = 2. Floats show that this one is not exact.
            points = [{to_symbol(v): sympy.Float(c) for v, c in lifted.approximate(x).items()}]
            upper = rational(value).evalf()
        if upper is None and self._sparse:
            upper, points = self._sparse.upper, self._sparse.points
        if self.lower is None:
            return Minimum(
                "unknown",
                None,
                upper,
                points,
                reason=self.search.effort.obstacle or stopped or self._why_no_bound(),
            )
        reason = "" if self.is_tight() else stopped or NOT_TIGHT
        lower = rational(self.lower)
        attained = True if lower == upper else None
        return Minimum("bounded", lower, upper, points, self.certificate, reason, attained)


def _made_exact(found: Minimum, objective: Term, given: list[Relation], search: Search) -> Minimum:
    """The minimum itself in place of a bound just under it, if that is soon proved."""
    count = len(variables_of([objective, *sides(given)]))
    if found.attained or count > _EXACT_VARIABLES or objective.degree > _DENSE_DEGREE:
        return found
    report(found)
    brief = replace(search, deadline=Deadline(min(search.deadline.left / 4, _EXACT_SECONDS)))
    if count <= _FEW_VARIABLES:
        dense = _densely(objective, given, brief, found)
        return found if dense.attained is None and dense.lower == found.lower else dense
    value = sympy.Rational(found.upper)
    upper = fmpq(value.p, value.q)
    near = simple_near(upper, max(abs(upper), 1) / fmpq(10**9))
    with suppress(OutOfTime):
        for guess in [upper] if upper.q <= _SIMPLE else near:
            if proof := decide(Relation(objective, ">=", number(guess)), given, brief, _ROUNDS[1]):
                attained = (guess == upper and not found.approximate) or None
                return replace(found, lower=rational(guess), certificate=proof, attained=attained)
    return found


def _densely(
    objective: Term,
    given: list[Relation],
    search: Search,
    sparse: Minimum | None = None,
    is_case: bool = False,
) -> Minimum:
    try:
        bounding = _Bounding(objective, given, search, is_case)
    except Obstacle as obstacle:
        return Minimum("unknown", reason=str(obstacle))
    except OutOfTime:
        return Minimum("unknown", reason=TIMED_OUT)
    with suppress(OutOfTime):
        if sparse:
            bounding.start_from(sparse)
        return (
            bounding.run() or bounding.exactly() or bounding.not_attained() or bounding.result("")
        )
    return bounding.result(TIMED_OUT)


def _over_cases(objective: Term, given: list[Relation], search: Search) -> Minimum:
    """The least of the minima in the cases of the hypotheses, proved again for them all."""
    cases, results = cases_of(given), []
    relations = [Relation(objective, ">=", objective), *given]
    zeros = as_values(Counterexample({}).completed(relations))
    for k, case in enumerate(cases):
        own = replace(
            search, deadline=search.deadline.share(1 / (len(cases) - k + 1)), effort=Effort()
        )
        found = _densely(objective, case, own, is_case=True)
        if found.status in ("unbounded", "unknown"):
            return replace(found, points=[zeros | point for point in found.points])
        results += [found] * (found.status == "bounded")
    if results:
        best = min(results, key=lambda found: (found.lower, not found.attained))
        claim = Relation(objective, ">=", from_expression(best.lower))
        points = [p for found in results if found.upper == best.upper for p in found.points]
        best = replace(best, points=[zeros | point for point in points])
        may_be_reached = any(f.attained is None and f.lower == best.lower for f in results)
        if best.attained is False and may_be_reached:
            best = replace(best, attained=None, reason="")
    else:
        best, claim = Minimum("infeasible", reason=_INFEASIBLE), IMPOSSIBLE
    with suppress(OutOfTime):
        if proof := decide(claim, given, search):
            return replace(best, certificate=proof)
    return Minimum(
        "unknown", None, best.upper, best.points, reason="no bound was proved in all cases at once"
    )


@one_blas_thread()
def bound_below(
    objective: Term,
    given: list[Relation],
    degree: int | None,
    solver: str | None,
    n_jobs: int | None,
    deadline: Deadline,
) -> Minimum:
    """`minimize`, on a problem that has been read."""
    search, found = Search(deadline, degree, solver), None
    if any(relation.is_formula for relation in given):
        return _over_cases(objective, given, search)
    if is_large(objective, given):
        count = len(variables_of([objective, *sides(given)]))
        dense = count <= _DENSE_VARIABLES and objective.degree <= _DENSE_DEGREE
        own = replace(search, deadline=deadline.share(_SPARSE_SHARE if dense else 1))
        found = sparse_minimum(objective, given, own, n_jobs)
        if not found.reason:
            return _made_exact(found, objective, given, search)
        if (found.certificate and not dense) or count > MAX_VARIABLES or deadline.left <= 0:
            return found
        report(found)
    return _densely(objective, given, search, found)


def minimize(
    p: Any,
    given: Any = (),
    *,
    degree: int | None = None,
    timeout: float | None = 60,
    solver: str | None = None,
    n_jobs: int | None = None,
) -> Minimum:
    """A certified lower bound on p where `given` holds, and the best feasible points found.

    Both improve until they meet or `timeout` is reached. `n_jobs` processes of joblib share the
    parts of a large problem that have no variable in common.

    >>> print(minimize("x^2 + y^2", given="x + y = 1"))
    The minimum is 1/2.
    It is reached at x = 1/2, y = 1/2.
    """
    deadline = start_clock(degree, timeout, solver)
    check_jobs(n_jobs)
    _, hypotheses, (objective,) = read_problem((), given, [p]).of_fixed_size()
    return isolated(
        bound_below,
        objective,
        hypotheses,
        degree,
        solver,
        n_jobs,
        deadline=deadline,
        stopped=Minimum.stopped,
    )
