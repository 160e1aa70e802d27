"""`minimize`: local search says where the minimum is, and the prover certifies a bound under it."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import sympy
from flint import fmpq

from sosproof.deadline import Deadline, OutOfTime
from sosproof.exact.rings import Ring
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import Term, number
from sosproof.proof.certificate import Certificate
from sosproof.prover.denominators import Clearing, Obstacle, fraction
from sosproof.prover.finding import SPARE
from sosproof.prover.points.curves import Curve, descending_curve
from sosproof.prover.points.incumbent import Incumbent
from sosproof.prover.points.snapping import below, just_below, simple_near
from sosproof.prover.proving import Undecided, as_values, decide, respects_assumptions, start_clock
from sosproof.prover.relaxations.program import Affine, Maximum, Program
from sosproof.prover.results import Minimum
from sosproof.prover.search import IMPOSSIBLE, Search
from sosproof.syntax.reading import read_problem
from sosproof.syntax.symbolic import rational, to_symbol
from sosproof.threads import one_blas_thread

logger = logging.getLogger(__name__)

_ROUNDS = (4, 15, 60)  # rungs for each bound that a round tries
_GAP = fmpq(4, 10**7)  # relative, between the best value and the bound that is tried under it


class _Bounding:
    def __init__(
        self, objective: Term, given: list[Relation], deadline: Deadline, degree: int | None
    ) -> None:
        self.objective, self.given, self.deadline, self.degree = objective, given, deadline, degree
        self.ring = Ring.of([objective, *sides(given)])
        self.incumbent = Incumbent(self.ring, objective, given, deadline)
        self.lower: fmpq | None = None
        self.certificate: Certificate | None = None
        self.obstacle = ""
        self._relaxed = self._relaxation_values()

    def _decide(self, claim: Relation, tries: int, share: float) -> Certificate | None:
        """A proof of the claim. A counterexample becomes a start for the local search."""
        deadline = self.deadline.share(share)
        outcome = decide(self.ring, [claim], self.given, deadline, self.degree, tries)
        if isinstance(outcome, Certificate):
            return outcome
        if not isinstance(outcome, Undecided):
            self.incumbent.offer(outcome)
        elif outcome.final:
            self.obstacle = outcome.reason
        self.deadline.check()
        return None

    def attempt(self, bound: fmpq, tries: int, share: float = 0.3) -> bool:
        """Whether the bound is proved."""
        reached = [value for value, _ in self.incumbent.points[:1]]
        if (self.lower is None or bound > self.lower) and all(bound <= v for v in reached):
            logger.info("Trying the lower bound %s", bound)
            if proof := self._decide(Relation(self.objective, ">=", number(bound)), tries, share):
                self.lower, self.certificate = bound, proof
        return self.lower is not None and bound <= self.lower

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
        ring = Ring([*self.ring.variables, SPARE])
        try:
            clearing = Clearing(Search(ring, [], self.deadline), self.given)
            top, _ = clearing.cleared(self.objective)
        except Obstacle:
            return
        numerator, denominator = fraction(ring, self.objective)
        claim = Affine([top, -top * denominator / numerator if top != 0 else -denominator])
        program = Program(ring, [claim], clearing.search.facts, self.deadline, self.degree)
        for level in program.levels():
            yield program.maximum(level, [1.0])

    def relax(self, levels: int, tries: int) -> None:
        """Certify the best bound of the next relaxations, though it may not be the minimum."""
        found = [m for m in islice(self._relaxed, levels) if m and math.isfinite(m.value)]
        if found:
            any(self.attempt(bound, tries + 4) for bound in just_below(*max(found)))

    def run(self) -> Minimum | None:
        """Narrow the bounds. Returns a result only if there is no minimum to bound."""
        incumbent = self.incumbent
        for round_, tries in enumerate(_ROUNDS):
            incumbent.explore(6 * (1 + 2 * round_))
            if incumbent.estimate is None and (proof := self._decide(IMPOSSIBLE, tries, 0.3)):
                reason = "no real point satisfies the hypotheses"
                return Minimum("infeasible", certificate=proof, reason=reason)
            settled = not incumbent.far and self.settles(tries)
            if self.lower is None and (curve := descending_curve(incumbent, self.deadline)):
                return self._unbounded(curve)
            if settled or (incumbent.far and self.settles(tries)):
                incumbent.explore(8 * (incumbent.count <= 4))  # for the other minimisers
                return None
            if self.obstacle:
                return None
            self.relax(2, tries)
            if self.is_tight():
                return None
        return None

    def is_tight(self) -> bool:
        estimate = self.incumbent.estimate
        if self.lower is None or estimate is None:
            return False
        return bool(estimate - self.lower <= max(abs(estimate), fmpq(1, 100)) / 10**6)

    def _unbounded(self, curve: Curve) -> Minimum:
        symbols = [to_symbol(x) for x in self.ring.variables]
        name = "t" + "'" * max(x.name.count("'") + (x.name[:1] == "t") for x in symbols)
        t = sympy.Symbol(name)
        path = [sum(rational(c) * t**k for k, c in each.items()) for each in curve]
        place = ", ".join(f"{x} = {value}" for x, value in zip(symbols, path))
        reason = f"the value falls without bound along {place} as {name} grows"
        if any(x.is_rational or x.is_irrational for x in symbols):
            return Minimum(
                "unknown", reason=f"{reason}, but the symbols' assumptions may exclude that"
            )
        return Minimum("unbounded", -sympy.oo, -sympy.oo, reason=reason)

    def _why_no_bound(self) -> str:
        if self.incumbent.far and (self.incumbent.estimate or 0) < -(10**5):
            return "it seems unbounded below, but no curve was found that shows it exactly"
        limit = "" if self.degree is None else f" with a proof of degree at most {self.degree}"
        return f"no lower bound was found{limit}"

    def result(self, stopped: str) -> Minimum:
        ring, incumbent = self.ring, self.incumbent
        exact = [point for point in incumbent.best() if respects_assumptions(ring, point)]
        points = [as_values(ring, point) for point in exact]
        upper = rational(incumbent.value(exact[0])) if exact else None
        value, x = min(incumbent.approximate, key=lambda item: item[0], default=(None, ()))
        if value is not None and (
            upper is None or rational(value) < upper - (1 + abs(upper)) / 10**6
        ):
            # No rational point is near, as on x² = 2. Floats show that this one is not exact.
            points = [{to_symbol(v): sympy.Float(c) for v, c in zip(ring.variables, x)}]
            upper = rational(value).evalf()
        if self.lower is None:
            return Minimum(
                "unknown",
                None,
                upper,
                points,
                reason=self.obstacle or stopped or self._why_no_bound(),
            )
        reason = "" if self.is_tight() else stopped or "no relaxation within reach closes the gap"
        return Minimum("bounded", rational(self.lower), upper, points, self.certificate, reason)


@one_blas_thread()
def minimize(
    p: Any, given: Any = (), *, degree: int | None = None, timeout: float | None = 60
) -> Minimum:
    """A certified lower bound on p where `given` holds, and the best feasible points found.

    >>> print(minimize("x^2 + y^2", given="x + y = 1"))
    The minimum is 1/2.
    It is reached at x = 1/2, y = 1/2.
    """
    deadline = start_clock(degree, timeout)
    _, hypotheses, (objective,) = read_problem((), given, [p])
    bounding = _Bounding(objective, hypotheses, deadline, degree)
    with suppress(OutOfTime):
        return bounding.run() or bounding.result("")
    return bounding.result("the timeout was reached")
