"""Intervals that carry the constraints at their ends."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from flint import fmpq

from sosproof.exact.real_roots import simplest_between
from sosproof.exact.rings import Poly
from sosproof.prover.systems.constraints import SignConstraint, Split, positive, restated, times

_NEAR = 4  # beyond which the steps along a half-line square, and no longer double


class Interval(NamedTuple):
    """low ≤ t ≤ high for t = top/unit, where `unit` is positive, and usually 1.

    `lower` is about top − low·unit, and `upper` about high·unit − top. At an end that is None,
    and so infinite, `unit` stands for them.
    """

    top: Poly
    unit: SignConstraint
    low: fmpq | None
    high: fmpq | None
    lower: SignConstraint
    upper: SignConstraint

    @classmethod
    def whole(cls, top: Poly) -> Interval:
        one = positive(top.context().constant(1))
        return cls(top, one, None, None, one, one)

    @property
    def bounds(self) -> list[SignConstraint]:
        return [
            c for end, c in ((self.low, self.lower), (self.high, self.upper)) if end is not None
        ]

    @property
    def ends(self) -> list[fmpq]:
        """Those that are finite."""
        return [end for end in (self.low, self.high) if end is not None]

    @property
    def middle(self) -> fmpq:
        """A simple rational near the middle, or a step further out on a half-line."""
        low, high = self.low, self.high
        if low is not None and high is not None:
            return simplest_between((5 * low + 3 * high) / 8, (3 * low + 5 * high) / 8)
        if (end := high if low is None else low) is None or self.surrounds(fmpq(0)):
            return fmpq(0)
        step = 1 + abs(end.round()) ** (2 if abs(end) > _NEAR else 1)
        return fmpq(end.round() + (step if high is None else -step))

    def surrounds(self, value: fmpq) -> bool:
        return (self.low is None or self.low < value) and (self.high is None or value < self.high)

    def within(self, linear: SignConstraint) -> Interval:
        """With one end from an inequality of degree 1 in `top`, which is a variable."""
        slope, *constant = linear.poly.coeffs()
        end = -sum(constant, fmpq(0)) / slope
        bound = linear if abs(slope) == 1 else restated(times(linear, scale=1 / abs(slope)))
        if slope > 0:
            return self._replace(low=end, lower=bound)
        return self._replace(high=end, upper=bound)

    def cut(self, value: fmpq) -> tuple[Split, Interval, Interval]:
        """The cases t > value and t ≤ value, with their intervals."""
        split = Split(self.top - value * self.unit.poly, ">")
        above = self._replace(low=value, lower=split.holds)
        return split, above, self._replace(high=value, upper=split.fails)


Box: TypeAlias = Mapping[int, Interval]
