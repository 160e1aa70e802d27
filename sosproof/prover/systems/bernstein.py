"""The sign of a polynomial on a box, from its coefficients in products of the box's faces.

On l ≤ t ≤ u, a polynomial of degree d is Σ cₖ (t − l)ᵏ (u − t)ᵈ⁻ᵏ: Bernstein's form. If no cₖ is
negative, that is a proof in Handelman's style. Where u is infinite, 1 takes the place of u − t,
and the form is Taylor's.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_poly

from sosproof.exact.rings import (
    Poly,
    Ring,
    coefficients_in,
    degree,
    degrees_in,
    sparse_monomials,
    variables_in,
)
from sosproof.kernel.relations import implies
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover import facts
from sosproof.prover.systems.constraints import (
    SignConstraint,
    deferred,
)
from sosproof.prover.systems.intervals import Box, Interval
from sosproof.prover.systems.taylor import expansion_size, nonnegative_from_corner

MAX_COEFFICIENTS = 3000  # of one form
_SHORT_LINEAR = 4  # terms, beyond which a linear polynomial is bounded at a corner
_SHORT = 24  # coefficients, up to which a proof just lists them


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


def _ones(interval: Interval, length: int) -> np.ndarray:
    """The coefficients of the constant 1."""
    return np.array(_conversion_on(interval, length - 1).tolist()[0], dtype=object)


class Dense(NamedTuple):
    """A polynomial as a flat table of coefficients, with an axis for each of the `variables`."""

    variables: list[int]
    shape: tuple[int, ...]
    entries: list[fmpq | int]

    @classmethod
    def of(cls, poly: Poly, degrees: Mapping[int, int] | None = None) -> Dense | None:
        """None if it is past the limit of size. `degrees` may be higher than its own."""
        degrees = degrees_in(poly) if degrees is None else degrees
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
        return BernsteinForm(
            np.array(entries, dtype=object).reshape(self.shape), self.variables, intervals
        )


class BernsteinForm:
    """The `coefficients` of a polynomial on a box, with an axis for each of its `intervals`."""

    def __init__(
        self, coefficients: np.ndarray, variables: Sequence[int], intervals: Sequence[Interval]
    ) -> None:
        self.coefficients, self.variables, self.intervals = coefficients, variables, intervals
        # Comparing with an integer, which is converted each time, takes twice as long.
        zero = fmpq(0)
        self.above, self.below = np.asarray(coefficients > zero), np.asarray(coefficients < zero)

    def negated(self) -> BernsteinForm:
        return BernsteinForm(np.asarray(-self.coefficients), self.variables, self.intervals)

    def range(self) -> tuple[fmpq, fmpq]:
        """Bounds on the polynomial, on a box whose ends are finite."""
        values = (self.coefficients / self._of_one()).flatten()
        return min(values), max(values)

    def _of_one(self) -> np.ndarray:
        axes = map(_ones, self.intervals, self.coefficients.shape)
        return reduce(np.multiply.outer, axes)

    def sign(self, poly: Poly) -> SignConstraint | None:
        """That `poly`, which the form sums to, or its negative is at least 0, if that is seen."""
        if not self.below.any():
            return self.nonnegative(poly)
        return None if self.above.any() else self.negated().nonnegative(-poly)

    def nonnegative(self, poly: Poly) -> SignConstraint:
        """No coefficient may be negative."""
        place = self._strict_place()
        sources = [c for each in self.intervals for c in (each.unit, each.lower, each.upper)]
        sign = ">=" if place is None else ">"

        def prove(ring: Ring) -> Certificate:
            if self._is_long(poly) and (place is None or self.above.all()):
                return self._short_proof(ring, poly, sign)
            return self._proof(ring, poly, sign, place)

        return deferred(poly, sign, sources, prove)

    def _is_long(self, poly: Poly) -> bool:
        """Whether it has many coefficients, in several variables that are its own coordinates."""
        if len(self.variables) < 2 or self.above.sum() <= _SHORT:
            return False
        axes, gen = zip(self.variables, self.intervals), poly.context().gen
        return all(each.top == gen(i) and each.unit.poly.is_one() for i, each in axes)

    def _short_proof(self, ring: Ring, poly: Poly, sign: str) -> Certificate:
        """By Taylor's expansion where that suffices, or else one variable at a time."""
        box = dict(zip(self.variables, self.intervals))
        if (short := nonnegative_from_corner(poly, box)) and implies(short.sign, sign):
            return rules.rewrite(short.proof(ring), facts.stating(ring, poly, sign))
        (i, *later), (interval, *others) = self.variables, self.intervals
        basis, terms = _Basis(ring, interval, len(self.coefficients) - 1), []
        rest = self.coefficients
        if sign == ">":
            ones = self._of_one()
            margin = min(c / one for c, one in zip(rest.flat, ones.flat) if one) / 2
            rest, terms = rest - ones * margin, [rules.constant(margin)]
        powers = coefficients_in(poly - margin if terms else poly, i)
        for k, column in enumerate(_conversion_on(interval, basis.degree).transpose().tolist()):
            part = sum(c * power for c, power in zip(column, powers))
            form = BernsteinForm(rest[k], later, others)
            prove = form._short_proof if form._is_long(part) else form._proof
            terms.append(facts.times(1, [prove(ring, part, ">="), *basis[k]]))
        return rules.rewrite(rules.add(*terms), facts.stating(ring, poly, sign))

    def _strict_place(self) -> list[int | None] | None:
        """Positive coefficients whose terms sum to something positive on the whole box.

        On an axis with an open end, that takes one power of that face. On a closed axis, for
        which the place has None, it takes every power.
        """
        usable: np.ndarray = self.above
        options: list[Sequence[int | None]] = []
        if usable.all() and all(
            each.lower.sign == each.upper.sign == ">=" for each in self.intervals
        ):
            return [None] * usable.ndim
        for axis, (length, interval) in enumerate(zip(usable.shape, self.intervals)):
            opens = interval.lower.sign == ">", interval.upper.sign == ">"
            powers = [
                k for k in range(length) if (opens[0] or not k) and (opens[1] or k == length - 1)
            ]
            usable = (
                usable.take(powers, axis) if powers else np.all(usable, axis=axis, keepdims=True)
            )
            options.append(powers or [None])
        if not usable.any():
            return None
        return [each[k] for each, k in zip(options, np.argwhere(usable)[0])]

    def _proof(
        self, ring: Ring, poly: Poly, sign: str, place: list[int | None] | None = None
    ) -> Certificate:
        shape = self.coefficients.shape
        bases = [_Basis(ring, each, length - 1) for each, length in zip(self.intervals, shape)]
        rest, terms = self.coefficients, []
        if place is not None and None in place:
            # The products on a closed axis are only nonnegative, so a margin is taken out.
            closed = [_ones(b.interval, b.degree + 1) for b, k in zip(bases, place) if k is None]
            ones = reduce(np.multiply.outer, closed)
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


def sign_on(poly: Poly, box: Box, table: Dense | None = None) -> SignConstraint | None:
    """That the polynomial, or its negative, is at least 0 on the box, if one look shows it.

    `table` is the polynomial in the intervals' coordinates, if the caller has it.
    """
    if not all(
        i in box and box[i].bounds for i in (table.variables if table else variables_in(poly))
    ):
        return None
    is_flat = degree(poly) == 1 and len(poly) > _SHORT_LINEAR
    if table := table or (None if is_flat else Dense.of(poly)):
        return table.on(box).sign(poly)
    if expansion_size(poly) > MAX_COEFFICIENTS:
        return None
    return nonnegative_from_corner(poly, box) or nonnegative_from_corner(-poly, box)
