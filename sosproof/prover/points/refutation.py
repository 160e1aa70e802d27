"""Counterexamples: found in floating point, made rational or algebraic, and checked exactly."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from flint import fmpq

from sosproof.exact.rings import Poly, Ring
from sosproof.kernel import expansion
from sosproof.kernel.algebraic import Real
from sosproof.kernel.expansion import denominators
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import variables_of
from sosproof.prover.goals import Counterexample, Effort, Goal
from sosproof.prover.points.algebraic import MAX_VARIABLES, algebraic_points
from sosproof.prover.points.descent import Landscape, Minimiser
from sosproof.prover.points.grid import Condition, Point, grid_points
from sosproof.prover.points.newton import refine
from sosproof.prover.points.snapping import Snapper, on_axes
from sosproof.prover.reductions.logic import needs_names
from sosproof.syntax.printing import show

_SIMPLE_VALUES = (*map(fmpq, (1, 2, 0)), fmpq(1, 2), *map(fmpq, (-1, 3, -2, 10)))
_SIMPLE_POINTS, _SIMPLE_TURN = 60, 10  # in all, and between two pauses
_MARGINS = (1e-3, 1e-7, 1e-11)  # by which a descent stays inside the inequalities
_SUSPECT = 1e-6  # a violation that is no rounding error
_RATIONAL_FIRST = 5  # descents, before irrational points are offered


def conditions_of(ring: Ring, relations: Sequence[Relation]) -> list[Condition]:
    """Polynomial conditions that hold exactly where the relations do."""
    conditions = []
    for relation in relations:
        top, bottom = ring.fraction(relation.difference)
        signed = relation.sign in (">=", ">")
        conditions.append(Condition(top * bottom if signed else top, relation.sign))
    below = denominators(sides(relations))
    return conditions + [Condition(ring.fraction(term)[0], "!=") for term in below]


def on_grid(goal: Goal) -> Iterator[Counterexample | None]:
    """Simple points. A goal that is too large to multiply out is evaluated at just a few."""
    if goal.is_rational:
        conditions = conditions_of(goal.ring, [goal.claim.negation(), *goal.hypotheses])
        yield from map(goal.candidate, grid_points(conditions, len(goal.ring.variables), 1))
    elif goal.is_arithmetic and len(goal.variables) <= expansion.MAX_VARIABLES:
        count = len(goal.ring.variables)
        rows = [[k] * count for k in (0, 1, -1, 2)]
        for row in rows + np.random.default_rng(0).integers(-2, 4, (20, count)).tolist():
            goal.search.deadline.check()
            yield goal.candidate([*map(fmpq, row)])


def at_simple_values(goal: Goal) -> Iterator[Counterexample | None]:
    """For a goal with roots or pieces: the kernel evaluates those as they stand."""
    yield None
    relations = [goal.claim, *goal.hypotheses]
    if goal.is_arithmetic or goal.has_sizes or not any(map(needs_names, relations)):
        return
    variables, rng = variables_of(sides(relations)), np.random.default_rng(0)
    for k in range(_SIMPLE_POINTS):
        # The first values come first, and all are the same at the start.
        picks = rng.integers(min(k + 1, len(_SIMPLE_VALUES)), size=len(variables))
        yield Counterexample({x: _SIMPLE_VALUES[i] for x, i in zip(variables, picks)})
        if k % _SIMPLE_TURN == _SIMPLE_TURN - 1:
            yield None


def by_descent(goal: Goal) -> Iterator[Counterexample | None]:
    """One local search after another."""
    yield None
    if not goal.is_rational:
        return
    refuter = _Refuter(goal)
    for k, point in enumerate(refuter.descents()):
        yield None if point is None else goal.candidate(point)
        if k >= _RATIONAL_FIRST and refuter.suspects and not goal.atoms:
            yield from map(goal.candidate, refuter.algebraic(*refuter.suspects.pop(0)))


class _Refuter:
    """Looks for a point that satisfies the hypotheses and where the claim is defined but false."""

    def __init__(self, goal: Goal) -> None:
        self.ring, self.claim, self.count = goal.ring, goal.claim, len(goal.ring.variables)
        self.deadline = goal.search.deadline
        # That a subgoal seems false says nothing of the claim.
        self.effort = Effort() if goal.path else goal.search.effort
        relations = [goal.claim.negation(), *goal.hypotheses]
        self.violation, *self.others = conditions_of(goal.ring, relations)
        self.suspects: list[tuple[Minimiser, Landscape]] = []  # with no rational point near
        self._order = sorted(range(self.count), key=lambda i: goal.ring.variables[i] in goal.named)

    def algebraic(self, found: Minimiser, landscape: Landscape) -> Iterator[list[Real]]:
        """Exact points near a place where the claim fails in floating point."""
        violation, starts = self.violation, [found]
        if found.value < -_SUSPECT - found.slack:
            inside = landscape.descend(found.point, self.deadline, _MARGINS[0])
            starts = [*filter(None, [inside]), found]
        elif self.claim.sign == ">":
            violation = violation._replace(sign="==")
        for start in starts:
            conditions = [violation, *self.others]
            yield from algebraic_points(conditions, start.point, self._order, self.deadline)

    def _first(self, points: Iterable[Point]) -> Point | None:
        for point in points:
            self.deadline.check()
            if all(c.holds_at(point) for c in (*self.others, self.violation)):
                return point
        return None

    def descents(self) -> Iterator[Point | None]:
        """The outcome of one local search after another."""
        top, bottom = self.ring.fraction(self.claim.difference)
        if not self.count or bottom == 0:
            return
        # An equation fails on either side; a claim with ≠ fails on a set that only needs reaching.
        signs = {"==": (1, -1), "!=": (0,)}.get(self.claim.sign, (1,))
        conditions = [self.violation] * (self.claim.sign == "!=") + self.others
        landscapes = [Landscape(s * top, bottom, conditions, projective=True) for s in signs]
        snapper = Snapper(conditions, self.count, self.deadline)
        seen = set()
        for k, start in enumerate(landscapes[0].starts()):
            if point := self._first(snapper.small_points(k)):
                yield point
            landscape = landscapes[k % len(landscapes)]
            found = landscape.descend(start, self.deadline)
            name = found and (found.point.round(3) + 0).tobytes()
            thorough = k < 3 or k % 8 == 0
            if found and name not in seen and (found.is_low or thorough):
                seen.add(name)
                yield self._first(self._candidates(found, landscape, snapper, top, thorough))
            else:
                yield None

    def _candidates(
        self, found: Minimiser, landscape: Landscape, snapper: Snapper, top: Poly, thorough: bool
    ) -> Iterator[Point]:
        """Rational points near a local minimiser of the claim, whose numerator is `top`."""
        points = list(islice(snapper.near(found.point), None if found.is_low else 3))
        yield from points
        if self.claim.sign == ">" and found.is_low:
            on_zero = Snapper([Condition(top, "=="), *self.others], self.count, self.deadline)
            yield from islice(on_zero.near(found.point), 5)
        if abs(found.value) < 100 * found.slack:  # floats cannot tell the sign
            yield from filter(None, [refine(top, self.others, found.point, 200, self.deadline)])
        violated = found.value < -found.slack
        strict = self.claim.sign in (">", "!=") and found.is_low
        if self.count <= MAX_VARIABLES and (strict or found.value < -_SUSPECT - found.slack):
            self.suspects.append((found, landscape))
        if found.value < -_SUSPECT - found.slack and any(c.sign == "==" for c in self.others):
            place = zip(self.ring.variables, found.point)
            self.effort.suspect = ", ".join(f"{show(x)} = {value:.6g}" for x, value in place)
        for margin in _MARGINS if violated else ():
            # Rounding may have left the hypotheses, so step inside them first.
            if inside := landscape.descend(found.point, self.deadline, margin):
                yield from snapper.near(inside.point)
        for point in points[:1] + points[-3::2] if violated or thorough else ():
            yield from on_axes(point, [self.violation, *self.others], self.deadline)
