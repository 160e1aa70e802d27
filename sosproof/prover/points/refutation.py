"""Counterexamples: found in floating point, made rational, and checked exactly."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from flint import fmpq

from sosproof.exact.rings import Poly, Ring
from sosproof.kernel.expansion import denominators
from sosproof.kernel.relations import Relation, sides
from sosproof.prover.goals import Counterexample, Effort, Goal
from sosproof.prover.points.descent import Landscape, Minimiser
from sosproof.prover.points.grid import Condition, Point, grid_points
from sosproof.prover.points.newton import refine
from sosproof.prover.points.snapping import Snapper, on_axes
from sosproof.syntax.printing import show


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
    elif goal.is_arithmetic:
        count = len(goal.ring.variables)
        rows = [[k] * count for k in (0, 1, -1, 2)]
        for row in rows + np.random.default_rng(0).integers(-2, 4, (20, count)).tolist():
            goal.search.deadline.check()
            yield goal.candidate([*map(fmpq, row)])


def by_descent(goal: Goal) -> Iterator[Counterexample | None]:
    """One local search after another."""
    yield None
    for point in _Refuter(goal).descents() if goal.is_rational else ():
        yield None if point is None else goal.candidate(point)


class _Refuter:
    """Looks for a point that satisfies the hypotheses and where the claim is defined but false."""

    def __init__(self, goal: Goal) -> None:
        self.ring, self.claim, self.count = goal.ring, goal.claim, len(goal.ring.variables)
        self.deadline = goal.search.deadline
        # That a subgoal seems false says nothing of the claim.
        self.effort = Effort() if goal.path else goal.search.effort
        relations = [goal.claim.negation(), *goal.hypotheses]
        self.violation, *self.others = conditions_of(goal.ring, relations)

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
        if found.value < -1e-6 - found.slack and any(c.sign == "==" for c in self.others):
            place = zip(self.ring.variables, found.point)
            self.effort.suspect = ", ".join(f"{show(x)} = {value:.6g}" for x, value in place)
        for margin in (1e-3, 1e-7, 1e-11) if violated else ():
            # Rounding may have left the hypotheses, so step inside them first.
            if inside := landscape.descend(found.point, self.deadline, margin):
                yield from snapper.near(inside.point)
        for point in points[:1] + points[-3::2] if violated or thorough else ():
            yield from on_axes(point, [self.violation, *self.others], self.deadline)
