"""`minimize`: local search says where the minimum is, and the prover certifies a bound under it."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import sympy
from flint import fmpq

from sosproof.algebra.reading import read_problem
from sosproof.algebra.relations import Relation, sides
from sosproof.algebra.rings import Ring
from sosproof.algebra.symbolic import rational, to_symbol
from sosproof.algebra.terms import Term, number
from sosproof.proof.certificate import Certificate
from sosproof.prover.curves import Curve, descending_curve
from sosproof.prover.denominators import Clearing, MayVanish, fraction
from sosproof.prover.finding import SPARE
from sosproof.prover.incumbent import Incumbent
from sosproof.prover.program import Affine, Program
from sosproof.prover.proving import as_values, decide, respects_assumptions, start_clock
from sosproof.prover.results import Minimum
from sosproof.prover.search import IMPOSSIBLE, Search
from sosproof.prover.snapping import below, exactly, just_below, simple_near
from sosproof.sdp.deadline import Deadline, OutOfTime

logger = logging.getLogger(__name__)

_ROUNDS = (2, 5, 12, 40)  # rungs for each bound that a round tries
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
        self.reason = "no lower bound was proved"
        self._relaxed = self._relaxation_values()

    def attempt(self, bound: fmpq, tries: int, share: float = 0.5) -> bool:
        """Whether the bound is proved. A counterexample becomes a start for the local search."""
        if self.lower is not None and bound <= self.lower:
            return True
        logger.info("Trying the lower bound %s", bound)
        claim = Relation(self.objective, ">=", number(bound))
        outcome = decide(
            self.ring, [claim], self.given, self.deadline.share(share), self.degree, tries
        )
        if isinstance(outcome, Certificate):
            self.lower, self.certificate = bound, outcome
        elif isinstance(outcome, str):
            self.reason = outcome if "denominator" in outcome else self.reason
        else:
            self.incumbent.offer(outcome)
        self.deadline.check()
        return isinstance(outcome, Certificate)

    def _exact_guesses(self, estimate: fmpq) -> list[fmpq]:
        """What the minimum is if it is a simple rational."""
        error = max(abs(estimate), 1) / fmpq(10**10)
        # A point that is feasible only to rounding may lie a little under the minimum.
        guesses = simple_near(estimate, error) or simple_near(estimate, 300 * error)
        for value, point in self.incumbent.points[:1]:
            if all(x.q <= 10**4 for x in point) and value - estimate <= 1000 * error:
                guesses.insert(0, value)
            guesses = [guess for guess in guesses if guess <= value]
        return guesses[:1]

    def settles(self, tries: int) -> bool:
        """Whether a bound at, or just under, the best value so far is proved."""
        for _ in range(6):
            if (estimate := self.incumbent.estimate) is None:
                return False
            guesses = self._exact_guesses(estimate)
            if any(self.attempt(guess, tries) for guess in guesses):
                return True
            gap = _GAP * (abs(estimate) if guesses != [0] and estimate else fmpq(1, 100))
            if self.incumbent.estimate > estimate - gap and self.attempt(
                below(estimate, gap), tries
            ):
                # The exact value may only need a higher degree.
                any(self.attempt(guess, tries + 4, share=0.1) for guess in guesses)
                return True
            if self.incumbent.estimate > estimate - gap:
                return False
        return False

    def _relaxation_values(self) -> Iterator[float | None]:
        ring = Ring([*self.ring.variables, SPARE])
        try:
            clearing = Clearing(Search(ring, [], self.deadline), self.given)
            top, _ = clearing.cleared(self.objective)
        except MayVanish:
            return
        numerator, denominator = fraction(ring, self.objective)
        claim = Affine([top, -top * denominator / numerator if top != 0 else -denominator])
        program = Program(ring, [claim], clearing.search.facts, self.deadline, self.degree)
        for level in program.levels():
            yield program.maximum(level, [1.0])

    def relax(self, levels: int, tries: int) -> None:
        """Certify the best bound of the next relaxations, though it may not be the minimum."""
        values = [v for v in islice(self._relaxed, levels) if v is not None and math.isfinite(v)]
        if values:
            any(self.attempt(bound, tries + 4) for bound in just_below(exactly(max(values))))

    def run(self) -> Minimum | None:
        """Narrow the bounds. Returns a result only if there is no minimum to bound."""
        for round_, tries in enumerate(_ROUNDS):
            self.incumbent.explore(6 * (1 + round_))
            if not self.incumbent.points:
                proof = decide(
                    self.ring,
                    [IMPOSSIBLE],
                    self.given,
                    self.deadline.share(0.3),
                    self.degree,
                    tries,
                )
                if isinstance(proof, Certificate):
                    reason = "no real point satisfies the hypotheses"
                    return Minimum("infeasible", certificate=proof, reason=reason)
                if not isinstance(proof, str):
                    self.incumbent.offer(proof)
            if not self.incumbent.far and self.settles(tries):
                return None
            if self.lower is None and (curve := descending_curve(self.incumbent, self.deadline)):
                return self._unbounded(curve)
            if self.incumbent.far and self.settles(tries):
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
        if any(dict(x.value.assumptions).get("rational") for x in self.ring.variables):
            return Minimum("unknown", reason="it is unbounded on the reals, but a symbol is not")
        name = next(
            n
            for n in ("t", "s", "t'", "s'")
            if n not in {x.value.name for x in self.ring.variables}
        )
        path = [
            sum(rational(c) * sympy.Symbol(name) ** k for k, c in each.items()) for each in curve
        ]
        place = ", ".join(
            f"{to_symbol(x)} = {value}" for x, value in zip(self.ring.variables, path)
        )
        reason = f"the value falls without bound along {place} as {name} grows"
        return Minimum("unbounded", -sympy.oo, -sympy.oo, reason=reason)

    def result(self, stopped: str) -> Minimum:
        ring, incumbent = self.ring, self.incumbent
        exact = [point for point in incumbent.best() if respects_assumptions(ring, point)]
        points = [as_values(ring, point) for point in exact]
        upper = rational(incumbent.value(exact[0])) if exact else None
        value, x = min(incumbent.approximate, key=lambda item: item[0], default=(None, ()))
        if value is not None and not any(
            v - value <= (1 + abs(v)) / 10**6 for v, _ in incumbent.points
        ):
            # No rational point is near, as on x² = 2. Floats show that this one is not exact.
            points = [{to_symbol(v): sympy.Float(c) for v, c in zip(ring.variables, x)}]
            upper = rational(value).evalf()
        if self.lower is None:
            return Minimum("unknown", None, upper, points, reason=stopped or self.reason)
        reason = "" if self.is_tight() else stopped or "no relaxation within reach closes the gap"
        return Minimum("bounded", rational(self.lower), upper, points, self.certificate, reason)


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
