"""The real roots of polynomials in one variable, and simple rationals between them."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from flint import fmpq, fmpq_poly, fmpz_poly

from sosproof.kernel.algebraic import root_bound


class RealRoot(NamedTuple):
    """The one root of an irreducible polynomial between two rationals, equal if it is rational."""

    poly: fmpq_poly
    low: fmpq
    high: fmpq

    def halved(self) -> "RealRoot":
        middle = (self.low + self.high) / 2
        if (self.poly(middle) > 0) == (self.poly(self.low) > 0):
            return self._replace(low=middle)
        return self._replace(high=middle)


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """The rational with the least denominator in a closed interval."""
    if low <= 0 <= high:
        return fmpq(0)
    if high < 0:
        return -simplest_between(-high, -low)
    wholes = []
    while low.ceil() > high:
        wholes.append(low.floor())
        low, high = 1 / (high - wholes[-1]), 1 / (low - wholes[-1])
    value = fmpq(low.ceil())
    for whole in reversed(wholes):
        value = whole + 1 / value
    return value


def _roots_of_irreducible(poly: fmpq_poly, bits: float) -> Iterator[RealRoot]:
    """Bisection with Descartes' rule of signs, inside Fujiwara's bound."""
    if poly.degree() == 1:
        yield RealRoot(poly, -poly[0] / poly[1], -poly[0] / poly[1])
        return
    lead, *rest = (c.bit_length() for c in poly.numer().coeffs()[::-1])
    reach = fmpq(2) ** (2 + max((size - lead + 1) // k for k, size in enumerate(rest, 1) if size))
    stack = [(-reach, fmpq(0), 0), (fmpq(0), reach, 0)]
    while stack:
        low, high, depth = stack.pop()
        if (count := root_bound(poly, low, high)) == 1:
            yield RealRoot(poly, low, high)
        elif count and depth < bits:
            middle = (low + high) / 2
            stack += [(low, middle, depth + 1), (middle, high, depth + 1)]


def _irreducible_factors(poly: fmpq_poly) -> list[fmpz_poly]:
    if poly.degree() == 1:
        return [(poly / poly[1]).numer()]
    return [factor for factor, _ in poly.numer().factor()[1]]


def isolate(polys: Iterable[fmpq_poly], bits: float = float("inf")) -> list[RealRoot]:
    """The distinct real roots of the nonzero polynomials, in order, in disjoint intervals.

    Roots of one factor that agree in more than `bits` bits are left out.

    >>> [(root.low < 0, root.low == root.high) for root in isolate([fmpq_poly([0, -2, 0, 1])])]
    [(True, False), (False, True), (False, False)]
    """
    factors = {str(f): fmpq_poly(f) for poly in polys for f in _irreducible_factors(poly)}
    roots = [root for poly in factors.values() for root in _roots_of_irreducible(poly, bits)]
    while True:
        roots.sort(key=lambda root: root.low)
        touching = [k for k, (a, b) in enumerate(pairwise(roots)) if a.high >= b.low]
        if not touching:
            return roots
        for k in {*touching, *(k + 1 for k in touching)}:
            roots[k] = roots[k].halved()


def between(roots: list[RealRoot]) -> list[fmpq]:
    """A simple rational in each of the open intervals into which the roots cut the line."""
    if not roots:
        return [fmpq(0)]
    gaps = [(a.high, b.low) for a, b in pairwise(roots)]
    inner = [simplest_between(a + (b - a) / 64, b - (b - a) / 64) for a, b in gaps]
    return [fmpq(min(roots[0].low.ceil() - 1, 0)), *inner, fmpq(max(roots[-1].high.floor() + 1, 0))]
