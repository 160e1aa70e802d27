"""Exact arithmetic on real algebraic numbers, each a polynomial and an interval around one root."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from sosproof.errors import InputError

Interval = tuple[fmpq, fmpq]
_T = fmpq_poly([0, 1])
_X, _Y = fmpq_mpoly_ctx.get(("x", "y"), "lex").gens()


@dataclass(frozen=True, eq=False)
class Algebraic:
    """An irrational number: the only root of the irreducible `poly` from `low` to `high`.

    The interval does not hold 0. Make one with `real_root` or `nth_root`; arithmetic gives an fmpq
    where the result is rational.
    """

    poly: fmpq_poly
    low: fmpq
    high: fmpq

    def __reduce__(self) -> tuple[object, ...]:
        return real_root, (self.poly.coeffs(), self.low, self.high)

    def __float__(self) -> float:
        return float(enclosure(self, 60)[0])

    def __add__(self, other: Real) -> Real:
        shifted = sum(c * (_X - _Y) ** k for k, c in enumerate(_coefficients(other)))
        return self._joined(operator.add, other, shifted)

    def __mul__(self, other: Real) -> Real:
        if sign(other) == 0:
            return fmpq(0)
        cs = _coefficients(other)
        scaled = sum(c * _X**k * _Y ** (len(cs) - 1 - k) for k, c in enumerate(cs))
        return self._joined(operator.mul, other, scaled)

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, exponent: int) -> Real:
        if exponent < 0:
            return real_root(self.poly.coeffs()[::-1], 1 / self.high, 1 / self.low) ** -exponent
        power = sum(c * _Y**k for k, c in enumerate((_T**exponent % self.poly).coeffs()))
        return self._joined(lambda a, _: a**exponent, fmpq(0), _X - power)

    def _joined(self, op: Callable[[fmpq, fmpq], fmpq], other: Real, link: fmpq_mpoly) -> Real:
        """op(self, other), which is an x with link(x, self) = 0. `op` is extreme at corners."""
        own = sum(c * _Y**k for k, c in enumerate(self.poly.coeffs()))
        resultant = link.resultant(own, "y")

        def enclose(bits: int) -> Interval:
            ends = enclosure(self, bits), enclosure(other, bits)
            corners = [op(a, b) for a in ends[0] for b in ends[1]]
            return min(corners), max(corners)

        degree = int(resultant.total_degree())
        return _select(fmpq_poly([resultant[k, 0] for k in range(degree + 1)]), enclose)


Real: TypeAlias = fmpq | Algebraic


def _coefficients(value: Real) -> list[fmpq]:
    return value.poly.coeffs() if isinstance(value, Algebraic) else [-value, fmpq(1)]


def sign(value: Real) -> int:
    near = value.low if isinstance(value, Algebraic) else value
    return (near > 0) - (near < 0)


def _bisected(poly: fmpq_poly, low: fmpq, high: fmpq, steps: int) -> Interval:
    start = sign(poly(low))
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if sign(poly(middle)) == start else (low, middle)
    return low, high


def enclosure(value: Real, bits: int) -> Interval:
    """An interval around the value, whose width is at most 2⁻ᵇⁱᵗˢ of the value's size."""
    if not isinstance(value, Algebraic):
        return value, value
    poly, low, high = value.poly, value.low, value.high
    while (high - low) * 2**bits > min(abs(low), abs(high)):
        low, high = _bisected(poly, low, high, 8)
    return low, high


def root_bound(poly: fmpq_poly, low: fmpq, high: fmpq) -> int:
    """Descartes' bound on the roots strictly inside an interval, which is exact if 0 or 1."""
    moved = fmpq_poly(poly(low + (high - low) * _T).coeffs()[::-1])(_T + 1)
    return sum(a != b for a, b in pairwise(c > 0 for c in moved.coeffs() if c))


def isolates(poly: fmpq_poly, low: fmpq, high: fmpq) -> bool:
    return bool(low < high and poly(low) * poly(high) < 0 and root_bound(poly, low, high) == 1)


def _select(poly: fmpq_poly, enclose: Callable[[int], Interval]) -> Real:
    """The root of `poly` that lies in `enclose(bits)`, an interval that shrinks as bits grow."""
    factors, bits = [fmpq_poly(factor) for factor, _ in poly.factor()[1]], 8
    while True:
        low, high = enclose(bits := 2 * bits)
        counts = [
            int(f(low) * f(high) <= 0) if f.degree() == 1 else root_bound(f, low, high)
            for f in factors
        ]
        if sum(counts) == 1:
            factor = factors[counts.index(1)]
            if factor.degree() == 1:
                return -factor[0] / factor[1]
            if low * high > 0:
                return Algebraic(factor, low, high)


def real_root(coefficients: list[fmpq], low: fmpq, high: fmpq) -> Real:
    """The root that an interval isolates, of a polynomial whose constant term comes first."""
    poly = fmpq_poly(coefficients)
    if not isolates(poly, low, high):
        raise InputError("The interval of an algebraic number does not isolate one root.")
    return _select(poly, lambda bits: _bisected(poly, low, high, bits))


def nth_root(value: Real, order: int) -> Real:
    """The nonnegative root of a nonnegative number."""

    def enclose(bits: int) -> Interval:
        low, high = (
            (end * 2 ** (order * bits)).floor().root(order) for end in enclosure(value, bits)
        )
        return fmpq(low, 2**bits), fmpq(high + 1, 2**bits)

    return _select(fmpq_poly(_coefficients(value))(_T**order), enclose)
