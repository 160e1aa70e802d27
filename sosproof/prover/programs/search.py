"""The search for values: up the levels of relaxations, beside a search for a refutation."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
from flint import fmpq

from sosproof.exact.real_roots import simplest_between
from sosproof.exact.rings import exactly
from sosproof.isolation.worker import report
from sosproof.kernel.relations import Relation, replace_in
from sosproof.kernel.terms import Term, number
from sosproof.proof.certificate import Certificate
from sosproof.prover.goals import Search
from sosproof.prover.points.grid import to_float
from sosproof.prover.points.snapping import likely_value
from sosproof.prover.programs.clauses import clauses_of, relaxed
from sosproof.prover.programs.infeasibility import CuttingPlanes, violations
from sosproof.prover.proving import as_values, decide
from sosproof.prover.reductions.denominators import Obstacle
from sosproof.prover.relaxations.face import floating_point
from sosproof.prover.relaxations.program import JointRung
from sosproof.prover.relaxations.spectrahedron import (
    FeasiblePoint,
    Maximum,
    RoundedPoint,
    Spectrahedron,
)
from sosproof.prover.results import Found
from sosproof.syntax.symbolic import rational, to_symbol

_TRIES, _TRIES_PER_DEGREE = 12, 4  # rungs to prove a claim at given values
_FACES = 3  # of one level, on which a maximum is sought
_DESCENTS = 12  # to refute a better value
_STALE_DEGREES = 6  # in a row that do not raise the maximum
_SPARE_SECONDS, _SPARE_FACTOR = 0.1, 4  # what a further gain may cost, beside the levels so far
_LOOSEST_GAP = 0.1  # relative; where values within the tolerance are not proved, it widens to this
_MAX_ROUNDS = 300  # of cutting planes
_GROWTH, _FARTHEST = 10, 10**30  # of the steps that seek a value at which the claims fail
_NEAR_ZERO = fmpq(1, 100)  # the tolerance of a smaller value is relative to this

Item = TypeVar("Item")


class Objective(NamedTuple):
    """To maximise slopes·unknowns, within a relative `tolerance`. `word` is what the user asked."""

    slopes: list[fmpq]
    tolerance: float
    word: str

    @property
    def weights(self) -> np.ndarray:
        return np.array([*map(to_float, self.slopes)])

    def at(self, values: Sequence[fmpq]) -> fmpq:
        return sum(c * value for c, value in zip(self.slopes, values))

    def unbounded(self) -> Obstacle:
        return Obstacle(f"the objective seems to have no {self.word}; add a claim that bounds it")


class ValueSearch:
    """The first `asked` claims get certificates in the result; the rest are requirements."""

    def __init__(
        self,
        unknowns: list[Term],
        claims: list[Relation],
        asked: int,
        given: list[Relation],
        search: Search,
    ) -> None:
        self.unknowns, self.claims, self.asked, self.given = unknowns, claims, asked, given
        self.search = search
        self.clauses = clauses_of(unknowns, claims, given, search)
        self.program = relaxed(self.clauses, len(unknowns), search)
        self.result: Found | None = None
        self.values: Sequence[fmpq] = ()
        self.seems_feasible = False
        self._proofs: dict[Relation, Certificate] = {}
        self._failures: dict[Relation, float] = {}  # with how many tries
        self._highest = Maximum(-math.inf)
        self._rounds = 0

    def _claims_at(self, values: Sequence[fmpq]) -> list[Relation]:
        return replace_in(self.claims, dict(zip(self.unknowns, map(number, values))))

    def accepts(self, values: Sequence[fmpq], extra: int = 0) -> bool:
        """Whether each claim is proved at the values, which then become the result."""
        claims = self._claims_at(values)
        tries = _TRIES + _TRIES_PER_DEGREE * extra
        if any(self._failures.get(claim, 0) >= tries for claim in claims):
            return False
        for claim in claims:
            proof = self._proofs.get(claim) or decide(claim, self.given, self.search, tries)
            if not proof:
                self._failures[claim] = tries if proof is None else math.inf
                return False
            self._proofs[claim] = proof
        point = {to_symbol(x): rational(value) for x, value in zip(self.unknowns, values)}
        self.result = Found("found", point, [self._proofs[c] for c in claims[: self.asked]])
        self.values = values
        report(replace(self.result, reason="the timeout was reached"))
        return True

    def _solutions(
        self, level: JointRung, equation: Sequence[fmpq] = ()
    ) -> Iterator[Spectrahedron]:
        solutions = self.program.solutions(level, equation)
        return iter(lambda: _first(solutions), None)

    def _accepts_first(
        self, level: JointRung, solutions: Spectrahedron, candidates: Iterator[RoundedPoint]
    ) -> bool:
        if (rounded := _first(candidates)) is None:
            return False
        self.seems_feasible = True
        self.program.leave_hints(level, solutions, rounded)
        return self.accepts(rounded.values, level.extra)

    def _accepts_centre(self, level: JointRung, solutions: Spectrahedron) -> bool:
        return self._accepts_first(level, solutions, solutions.short_values())

    def satisfy(self, level: JointRung, equation: Sequence[fmpq] = ()) -> bool:
        """Find values on one level; `equation` fixes the objective."""
        if equation and len(self.unknowns) == 1:
            return self.accepts([-equation[0] / equation[1]], level.extra)
        return any(self._accepts_centre(level, each) for each in self._solutions(level, equation))

    def _approach(
        self,
        level: JointRung,
        solutions: Spectrahedron,
        objective: Objective,
        top: Maximum,
        at: FeasiblePoint,
    ) -> bool:
        """Find values at the maximum if it is a simple rational, and otherwise just under it."""
        reached = objective.at(self.values) if self.values else None
        for exact in likely_value(top.value, top.size):
            if exact == reached or self.satisfy(level, [-exact, *objective.slopes]):
                return True
        weights, tolerance = objective.weights, objective.tolerance
        climb = top.value - weights @ solutions.centre.values
        while tolerance <= max(_LOOSEST_GAP, objective.tolerance):
            gap = 0.9 * tolerance * top.size
            if reached is not None and top.value - gap <= to_float(reached):
                break
            # Part of the way back to the centre, the Gram matrices are definite.
            near = at.towards(solutions.centre, gap / max(2 * climb, gap))
            candidates = solutions.short_values(near, weights, top.value - gap)
            if self._accepts_first(level, solutions, candidates):
                return True
            tolerance *= 10
        return False

    def _is_optimal(self, objective: Objective, gap: float) -> bool:
        """With one unknown, whether a slightly better value is refuted. By convexity all are."""
        if len(self.values) != 1:
            return False
        better = [self.values[0] + exactly(gap) * objective.slopes[0]]
        goals = (clause.at(better) for clause in self.clauses)
        return any(True for goal in goals for _ in violations(goal, _DESCENTS))

    def _improve(self, level: JointRung, objective: Objective) -> bool:
        """Whether the level gives better values. Raises Obstacle if none are best."""
        for solutions in islice(self._solutions(level), _FACES):
            found = _first(map(solutions.maximum, [objective.weights]))
            if found and found[0].value < math.inf:
                if not self._falls_short(objective, found[0]):
                    return False
                self._highest = max(self._highest, found[0])
                if self._approach(level, solutions, objective, *found):
                    return True
            # Any values are better than none.
            if not self.values and not self._accepts_centre(level, solutions):
                continue
            if found and found[0].value == math.inf:
                raise objective.unbounded()
        return False

    def _bisect(self, objective: Objective) -> str:
        """Improve the one unknown, whose values form an interval, by the prover alone."""
        (slope,), tolerance = objective.slopes, exactly(objective.tolerance)
        step = max(abs(self.values[0]), fmpq(1))
        while self.accepts([failed := self.values[0] + slope * step]):
            if (step := step * _GROWTH) > _FARTHEST:
                raise objective.unbounded()
        while abs(failed - self.values[0]) > tolerance * max(abs(self.values[0]), _NEAR_ZERO):
            low, high = sorted([self.values[0], failed])
            room = (high - low) / 3
            if not self.accepts([middle := simplest_between(low + room, high - room)]):
                failed = middle
        if (simplest := simplest_between(*sorted([self.values[0], failed]))) != failed:
            self.accepts([simplest])
        claims = self._claims_at([failed])
        is_refuted = any(self._failures.get(claim) == math.inf for claim in claims)
        return "" if is_refuted else "a better value was neither proved nor refuted"

    def maximise(self, objective: Objective) -> str:
        """Climb while the maximum rises. Returns why the values may not be the best, if so."""
        gained_at, spent, budget = 0, 0.0, math.inf
        for level in self._levels():
            spent += level.seconds
            if not self.values:
                gained_at = level.extra
            elif level.extra > gained_at + _STALE_DEGREES or spent > budget:
                break
            if self._improve(level, objective):
                if self._is_optimal(objective, 3 * objective.tolerance * self._highest.size):
                    return ""
                gained_at, budget = level.extra, math.inf
            if self.values and level.is_dense and budget == math.inf:
                budget = _SPARE_SECONDS + (1 + _SPARE_FACTOR) * spent
        # The prover has more than relaxations, so it may accept values that none of them gave.
        if self.result is None and self.accepts(self._planes.values) and len(self.values) == 1:
            return self._bisect(objective)
        if self.values and (top := self._highest).value == -math.inf:
            return f"the solver found no relaxation's {objective.word}"
        if self.values and self._falls_short(objective, top):
            gap = (top.value - to_float(objective.at(self.values))) / top.size
            return f"a relaxation's {objective.word} seems better by {gap:.1g}, relative"
        return ""

    def _falls_short(self, objective: Objective, top: Maximum) -> bool:
        least = top.value - 1.1 * objective.tolerance * top.size
        return not self.values or to_float(objective.at(self.values)) < least

    @cached_property
    def _planes(self) -> CuttingPlanes:
        return CuttingPlanes(self.unknowns, self.clauses, self.given, self.search)

    def _refute(self, seconds: float) -> bool:
        """Whether the claims are proved infeasible, in one round or about so many seconds."""
        planes, end = self._planes, time.thread_time() + seconds
        while planes.is_open and self._rounds < _MAX_ROUNDS:
            self._rounds += 1
            if refutation := planes.advance():
                certificate, points = refutation.certificate, [*map(as_values, refutation.points)]
                reason = "no values of the unknowns make the claims hold"
                self.result = Found("infeasible", {}, [], reason, certificate, points)
                return True
            if time.thread_time() > end:
                break
        return False

    def _levels(self) -> Iterator[JointRung]:
        """The levels. While none has given values, a refutation gets as much time as they take."""
        for level in self.program.levels():
            start = time.thread_time()
            yield level
            if not self.values and self._refute(time.thread_time() - start):
                return
        if not self.values:
            self._refute(math.inf)

    def search_values(self) -> None:
        if not any(map(self.satisfy, self._levels())) and self.result is None:
            # No point was found at which these fail, and the prover has more than relaxations.
            self.accepts(self._planes.values)

    def why_unknown(self) -> str:
        if self.seems_feasible:
            return "a relaxation seems to have a solution, but the claims were not proved there"
        limit = "; a larger one is past the limit of size" if self.search.effort.too_large else ""
        return (
            "no relaxation within reach has a solution, but the claims themselves were not shown "
            f"to be infeasible{limit}"
        )


def _first(items: Iterable[Item]) -> Item | None:
    """The next item of a search in floating point, unless it has none or breaks down."""
    with floating_point():
        return next(iter(items), None)
    return None
