"""The best feasible points of a minimisation."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.exact.rings import Ring, exactly
from sosproof.kernel.relations import COMPARE, Relation
from sosproof.kernel.terms import Term
from sosproof.prover.points.descent import Landscape
from sosproof.prover.points.grid import Condition, Point, grid_points
from sosproof.prover.points.newton import refine
from sosproof.prover.points.refutation import conditions_of
from sosproof.prover.points.snapping import Snapper, as_floats, on_axes
from sosproof.sdp.relaxation import normalised

_MOST_POINTS, _FEW_VARIABLES = 16, 3
_ZERO = fmpq(1, 2**60)  # in a hypothesis at a point that Newton's method has refined
_FAR = 1e5  # a descent that ends beyond this, in typical sizes, is running off


class Incumbent:
    """`points` are exactly feasible, with their values. `estimate` is the least value seen, also at
    `approximate` minimisers, which have no rational point near, and at `limits`, where a strict
    hypothesis is zero. Descents ran off to `far`."""

    def __init__(
        self, ring: Ring, objective: Term, given: Sequence[Relation], deadline: Deadline
    ) -> None:
        self.deadline = deadline
        self.top, self.bottom = ring.fraction(objective)
        defined = conditions_of(ring, [Relation(objective, ">=", objective)])[1:]
        self.conditions = conditions_of(ring, given) + defined
        self.count = len(ring.variables)
        self.points: list[tuple[fmpq, Point]] = []
        self.approximate: list[tuple[fmpq, np.ndarray]] = []
        self.limits: list[tuple[fmpq, np.ndarray]] = []
        self._visited: list[np.ndarray] = []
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
        seen = [*self.points[:1], *self.approximate, *self.limits]
        return min((value for value, _ in seen), default=None)

    @property
    def is_feasible(self) -> bool:
        """Whether a feasible point is known exactly."""
        return bool(self.points)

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
        if self.bottom(*exact) == 0:
            return
        value = self.value(exact)
        known = any(np.allclose(x, y, rtol=1e-4, atol=1e-4) for y in self._visited)
        if best is not None and value > best + (-1 if known else 1) * (1 + abs(best)) / 10**8:
            return
        self._visited.append(x)
        self._add_best(self._snapper.near(x))
        for margin in (1e-11, 1e-7):
            if self._reaches(value):
                return
            if inside := self._landscape.descend(x, self.deadline, margin):
                self._add_best(self._snapper.near(inside.point))
        # Near a cusp a point may meet the hypotheses to rounding and yet be far from any that does.
        # Newton's method tells these from a true minimiser with no rational point near it.
        if not self._reaches(value):
            closure = [Condition(p, ">=" if sign == ">" else sign) for p, sign in self.conditions]
            precise = refine(self.top - value * self.bottom, closure, x, 80, self.deadline)
            if precise and self.bottom(*precise) != 0:
                self._add_approximate(precise)

    def _add_approximate(self, point: Point) -> None:
        """Keep a point that is known to many digits, if it meets the hypotheses to as many."""
        values = [(normalised(poly)(*point), sign) for poly, sign in self.conditions]
        signs = [(0 if abs(value) < _ZERO else value, sign) for value, sign in values]
        broken = [(value, sign) for value, sign in signs if not COMPARE[sign](value, 0)]
        if all(value == 0 for value, _ in broken):
            found = self.limits if broken else self.approximate
            found.append((self.value(point), as_floats(point)))

    def _reaches(self, value: fmpq) -> bool:
        return any(least - value <= (1 + abs(value)) / 10**9 for least, _ in self.points[:1])

    def offer(self, point: Point) -> None:
        self._add_best(iter([point]))
        self.descend_from(as_floats(point))

    def explore(self, count: int) -> None:
        """Descend from the best point, from low points on its axes, and from random ones."""
        starts = [point for _, point in self.points[:1]]
        if starts and self.count <= _FEW_VARIABLES:
            slopes = [Condition(self.top.derivative(i), "==") for i in range(self.count)]
            dips = [p for p in on_axes(starts[0], slopes, self.deadline) if self.bottom(*p) != 0]
            starts += sorted(dips, key=self.value)[:count]
        for start in [*map(as_floats, starts), *islice(self._starts, count)]:
            self.descend_from(start)

    def lowest(self) -> list[np.ndarray]:
        """The distinct points, exact or approximate, that are about as low as the lowest."""
        exact = [(value, as_floats(point)) for value, point in self.points[: 4 * _MOST_POINTS]]
        ranked = sorted(exact + self.approximate, key=lambda item: item[0])
        found: list[np.ndarray] = []
        for value, x in ranked:
            is_low = value - ranked[0][0] <= (1 + abs(value)) / 10**8
            if is_low and not any(np.allclose(x, y, rtol=1e-4, atol=1e-4) for y in found):
                found.append(x)
        return found

    def best(self) -> list[Point]:
        """The feasible points that are as good as the best, to within rounding, and distinct."""
        found: list[Point] = []
        least = self.points[0][0] if self.points else fmpq(0)
        for value, point in self.points:
            simple = all(x.q < 10**4 for x in point)
            # A simple point's value is no matter of rounding.
            if value - least <= (0 if simple else max(abs(least), fmpq(1, 10**6)) / 10**10):
                x = as_floats(point)
                if not any(np.allclose(x, as_floats(p), rtol=1e-4, atol=1e-4) for p in found):
                    found.append(point)
        return found[:_MOST_POINTS]
