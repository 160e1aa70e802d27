"""The best feasible points of a minimisation."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from flint import fmpq

from sosproof.algebra.relations import Relation
from sosproof.algebra.rings import Ring
from sosproof.algebra.terms import Term
from sosproof.prover.denominators import fraction
from sosproof.prover.landscape import Landscape
from sosproof.prover.points import Point, grid_points
from sosproof.prover.refutation import conditions_of
from sosproof.prover.snapping import Snapper, as_floats, exactly
from sosproof.sdp.deadline import Deadline

_MOST_POINTS = 16
_FAR = 1e5  # a descent that ends beyond this, in typical sizes, is running off


class Incumbent:
    """`points` are exactly feasible, with their values. `estimate` is the least value seen, also at
    `approximate` points, which are feasible only in floating point. Descents ran off to `far`."""

    def __init__(
        self, ring: Ring, objective: Term, given: Sequence[Relation], deadline: Deadline
    ) -> None:
        self.deadline = deadline
        self.top, self.bottom = fraction(ring, objective)
        defined = conditions_of(ring, [Relation(objective, ">=", objective)])[1:]
        self.conditions = conditions_of(ring, given) + defined
        self.count = len(ring.variables)
        self.points: list[tuple[fmpq, Point]] = []
        self.approximate: list[tuple[fmpq, np.ndarray]] = []
        self.far: list[np.ndarray] = []
        self._landscape = Landscape(self.top, self.bottom, self.conditions)
        self._starts = self._landscape.starts()
        self._snapper = Snapper(self.conditions, self.count, deadline)
        for point in grid_points(self.conditions, self.count, 300):
            self.points.append((self.value(point), point))
        self.points.sort(key=lambda item: item[0])

    def value(self, point: Sequence[fmpq]) -> fmpq:
        return self.top(*point) / self.bottom(*point)

    @property
    def estimate(self) -> fmpq | None:
        return min((value for value, _ in [*self.points, *self.approximate]), default=None)

    def _add_best(self, points: Iterator[Point]) -> bool:
        feasible = [p for p in points if all(c.holds_at(p) for c in self.conditions)]
        if feasible:
            self.points.append(
                min(((self.value(p), p) for p in feasible), key=lambda item: item[0])
            )
            self.points.sort(key=lambda item: item[0])
        return bool(feasible)

    def descend_from(self, start: np.ndarray) -> None:
        if not self.count or not (found := self._landscape.descend(start, self.deadline)):
            return
        x, best = found.point, self.estimate
        if np.abs(x / self._landscape.sizes).max() > _FAR:
            self.far.append(x)
        exact = [exactly(each) for each in x]
        known = any(np.allclose(x, y, rtol=1e-4, atol=1e-4) for _, y in self.approximate)
        if self.bottom(*exact) == 0 or (known and best is not None and self.value(exact) >= best):
            return
        self.approximate.append((value := self.value(exact), x))
        if best is None or value <= best + (1 + abs(best)) / 10**7:
            self._add_best(self._snapper.near(x))
            reached = self.points and self.points[0][0] <= value + (1 + abs(value)) / 10**9
            if not reached:
                for margin in (1e-11, 1e-7):
                    inside = self._landscape.descend(x, self.deadline, margin)
                    if inside and self._add_best(self._snapper.near(inside.point)):
                        break

    def offer(self, point: Point) -> None:
        self._add_best(iter([point]))
        self.descend_from(as_floats(point))

    def explore(self, count: int) -> None:
        for start in [as_floats(p) for _, p in self.points[:1]] + list(islice(self._starts, count)):
            self.descend_from(start)

    def best(self) -> list[Point]:
        """The feasible points that are as good as the best, to within rounding, and distinct."""
        found: list[Point] = []
        least = self.points[0][0] if self.points else fmpq(0)
        for value, point in self.points:
            simple = all(x.q < 10**4 for x in (*point, *self.points[0][1]))
            if value - least <= (0 if simple else max(abs(least), fmpq(1, 10**6)) / 10**10):
                x = as_floats(point)
                if not any(np.allclose(x, as_floats(p), rtol=1e-4, atol=1e-4) for p in found):
                    found.append(point)
        return found[:_MOST_POINTS]
