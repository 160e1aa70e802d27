"""The sign of a polynomial on a box, from its coefficients in products of the box's faces.

On l ≤ t ≤ u, a polynomial of degree d is Σ cₖ (t − l)ᵏ (u − t)ᵈ⁻ᵏ: Bernstein's form. If no cₖ is
negative, that is a proof in Handelman's style. Where u is infinite, 1 takes the place of u − t,
and the form is Taylor's.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_poly

from sosproof.exact.rings import Poly, Ring, sparse_monomials, variables_in
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover import facts
from sosproof.prover.systems.constraints import (
    Constraint,
    Split,
    deferred,
    positive,
    restated,
    times,
)

MAX_COEFFICIENTS = 3000  # in the proof for one box


class Interval(NamedTuple):
    """low ≤ t ≤ high for t = top/unit, where `unit` is positive, and usually 1.

    `lower` is about top − low·unit, and `upper` about high·unit − top. At an end that is None,
    and so infinite, `unit` stands for them.
    """

    top: Poly
    unit: Constraint
    low: fmpq | None
    high: fmpq | None
    lower: Constraint
    upper: Constraint

    @classmethod
    def whole(cls, top: Poly) -> Interval:
        one = positive(top.context().constant(1))
        return cls(top, one, None, None, one, one)

    @property
    def bounds(self) -> list[Constraint]:
        return [
            c for end, c in ((self.low, self.lower), (self.high, self.upper)) if end is not None
        ]

    def surrounds(self, value: fmpq) -> bool:
        return (self.low is None or self.low < value) and (self.high is None or value < self.high)

    def within(self, linear: Constraint) -> Interval:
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
_End: TypeAlias = tuple[int, int]  # a numerator and a denominator, which is 0 at infinity


@lru_cache(maxsize=4096)
def _conversion(low: _End, high: _End, degree: int) -> fmpq_mat:
    """Row j has the coefficients of tʲ. It comes from t and 1 as combinations of the two faces."""
    (a, v), (b, w) = ((fmpq(p, q or 1), int(q > 0)) for p, q in (low, high))
    width = b * v - a * w
    t, one = fmpq_poly([a, b]) / width, fmpq_poly([v, w]) / width
    rows = (t**j * one ** (degree - j) for j in range(degree + 1))
    return fmpq_mat([[row[k] for k in range(degree + 1)] for row in rows])


def _conversion_on(interval: Interval, degree: int) -> fmpq_mat:
    low, high = (
        (side, 0) if end is None else (int(end.p), int(end.q))
        for side, end in ((-1, interval.low), (1, interval.high))
    )
    return _conversion(low, high, degree)


class Dense(NamedTuple):
    """A polynomial as a flat table of coefficients, with an axis for each of the `variables`."""

    variables: list[int]
    shape: tuple[int, ...]
    entries: list[fmpq | int]

    @classmethod
    def of(cls, poly: Poly, degrees: Mapping[int, int] | None = None) -> Dense | None:
        """None if it is past the limit of size. `degrees` may be higher than its own."""
        if degrees is None:
            own = poly.degrees()
            degrees = {i: int(own[i]) for i in variables_in(poly)}
        shape = tuple(d + 1 for d in degrees.values())
        if (size := math.prod(shape)) > MAX_COEFFICIENTS:
            return None
        strides = {i: math.prod(shape[k + 1 :]) for k, i in enumerate(degrees)}
        entries: list[fmpq | int] = [0] * size
        for monomial, c in zip(sparse_monomials(poly), poly.coeffs()):
            entries[sum([strides[i] * e for i, e in monomial])] = c
        return cls(list(degrees), shape, entries)

    def on(self, box: Box) -> BernsteinForm:
        """Each interval must have a finite end."""
        entries, intervals = self.entries, [box[i] for i in self.variables]
        for length, interval in zip(self.shape, intervals):
            table = fmpq_mat(length, len(entries) // length, entries).transpose()
            entries = (table * _conversion_on(interval, length - 1)).entries()
        return BernsteinForm(np.array(entries, dtype=object).reshape(self.shape), intervals)


class BernsteinForm:
    """The `coefficients` of a polynomial on a box, with an axis for each of its `intervals`."""

    def __init__(self, coefficients: np.ndarray, intervals: Sequence[Interval]) -> None:
        self.coefficients, self.intervals = coefficients, intervals
        # Comparing with an integer, which is converted each time, takes twice as long.
        zero = fmpq(0)
        self.above, self.below = np.asarray(coefficients > zero), np.asarray(coefficients < zero)

    def negated(self) -> BernsteinForm:
        return BernsteinForm(np.asarray(-self.coefficients), self.intervals)

    def sign(self, poly: Poly) -> Constraint | None:
        """That `poly`, which the form sums to, or its negative is at least 0, if that is seen."""
        if not self.below.any():
            return self._nonnegative(poly)
        return None if self.above.any() else self.negated()._nonnegative(-poly)

    def _nonnegative(self, poly: Poly) -> Constraint:
        place = self._strict_place()
        sources = [c for each in self.intervals for c in (each.unit, each.lower, each.upper)]
        sign = ">=" if place is None else ">"
        return deferred(poly, sign, sources, lambda ring: self.proof(ring, poly, sign, place))

    def _strict_place(self) -> list[int | None] | None:
        """Positive coefficients whose terms sum to something positive on the whole box.

        On an axis with an open end, that takes one power of that face. On a closed axis, for
        which the place has None, it takes every power.
        """
        usable, options = self.above, []
        for axis, (length, interval) in enumerate(zip(usable.shape, self.intervals)):
            opens = interval.lower.sign == ">", interval.upper.sign == ">"
            powers = [
                k for k in range(length) if (opens[0] or not k) and (opens[1] or k == length - 1)
            ]
            usable = usable.take(powers, axis) if powers else usable.all(axis, keepdims=True)
            options.append(powers or [None])
        if not usable.any():
            return None
        return [each[k] for each, k in zip(options, np.argwhere(usable)[0])]

    def proof(
        self, ring: Ring, poly: Poly, sign: str, place: list[int | None] | None = None
    ) -> Certificate:
        shape = self.coefficients.shape
        bases = [_Basis(ring, each, length - 1) for each, length in zip(self.intervals, shape)]
        rest, terms = self.coefficients, []
        if place is not None and None in place:
            # The products on a closed axis are only nonnegative, so a margin is taken out.
            ones = np.ones((), dtype=object)
            for basis in (basis for basis, k in zip(bases, place) if k is None):
                ones = np.multiply.outer(ones, np.array(basis.one, dtype=object))
            block = tuple(slice(None) if k is None else k for k in place)
            rest = rest.copy()
            margin = min((rest[block] / ones).flat)
            rest[block] -= ones * margin
            terms.append(
                facts.times(
                    margin, [p for b, k in zip(bases, place) for p in b[k]] or [rules.constant(1)]
                )
            )
        terms += _terms(rest.tolist(), bases)
        return rules.rewrite(rules.add(*terms), facts.stating(ring, poly, sign))


class _Basis:
    """The factors of each product of an interval's faces, and at None those of the unit's power."""

    def __init__(self, ring: Ring, interval: Interval, degree: int) -> None:
        self.ring, self.interval, self.degree = ring, interval, degree
        self.one = _conversion_on(interval, degree).tolist()[0]
        self._products: dict[int | None, list[Certificate]] = {}

    def __getitem__(self, k: int | None) -> list[Certificate]:
        if k not in self._products:
            _, unit, _, _, lower, upper = self.interval
            factors = (
                [unit] * self.degree if k is None else [lower] * k + [upper] * (self.degree - k)
            )
            proofs = [each.proof(self.ring) for each in factors if not each.poly.is_one()]
            self._products[k] = [facts.times(1, proofs)] if proofs else []
        return self._products[k]


def _terms(coefficients: list, bases: Sequence[_Basis]) -> list[Certificate]:
    """The summands, nested axis by axis so that each product is stated once."""
    if not bases:
        return [rules.constant(coefficients)] if coefficients else []
    parts = ((k, _terms(part, bases[1:])) for k, part in enumerate(coefficients))
    return [facts.times(1, [facts.plus(inner), *bases[0][k]]) for k, inner in parts if inner]


def sign_on(poly: Poly, box: Box) -> Constraint | None:
    """That the polynomial, or its negative, is at least 0 on the box, if its form shows it."""
    if not all(i in box for i in variables_in(poly)) or (dense := Dense.of(poly)) is None:
        return None
    return dense.on(box).sign(poly)
