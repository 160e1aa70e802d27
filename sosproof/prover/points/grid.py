"""Simple rational points: quick counterexamples, and the equality cases of most inequalities."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import acb, arb, fmpq, fmpq_poly

from sosproof.exact.rings import Poly, sparse_monomials, variables_in
from sosproof.kernel.relations import COMPARE
from sosproof.sdp.relaxation import normalised, numeric

Point = tuple[fmpq, ...]

_VALUES = (fmpq(1), fmpq(0), fmpq(2), fmpq(-1), fmpq(1, 2), fmpq(3), fmpq(-2))
_GRID_SIZE, _GRID_WORK = 800, 20_000_000  # points, and points × terms × variables
_MAX_ROOT_BITS = 600


class Condition(NamedTuple):
    """`poly sign 0`."""

    poly: Poly
    sign: str

    def holds_at(self, point: Sequence[fmpq]) -> bool:
        return bool(COMPARE[self.sign](self.poly(*point), 0))

    @property
    def constant_truth(self) -> bool | None:
        """Whether it holds, if the polynomial is a constant."""
        is_constant = self.poly.is_constant()
        return bool(COMPARE[self.sign](sum(self.poly.coeffs()), 0)) if is_constant else None


def univariate(poly: Poly) -> fmpq_poly:
    """A polynomial in which at most one variable occurs."""
    dense = [fmpq(0)] * (max(int(poly.total_degree()), 0) + 1)
    for monomial, c in zip(sparse_monomials(poly), poly.coeffs()):
        dense[monomial[0][1] if monomial else 0] = c
    return fmpq_poly(dense)


def dyadic(ball: arb) -> fmpq:
    """The midpoint of one of FLINT's real intervals."""
    mantissa, exponent = ball.mid().man_exp()
    return mantissa * fmpq(2) ** int(exponent)


def complex_roots(poly: fmpq_poly) -> list[acb] | None:
    """The roots with multiplicity, each isolated; None if that might take too long to interrupt."""
    bits = poly.numer().height_bits()
    if bits > _MAX_ROOT_BITS or bits * poly.degree() > 60 * _MAX_ROOT_BITS:
        return None
    return [root for root, count in poly.complex_roots() for _ in range(count)]


def rational_roots(poly: fmpq_poly) -> list[fmpq]:
    return [root for root, _ in poly.roots()] if poly.degree() <= 200 else []


def _axes(conditions: Sequence[Condition], count: int) -> list[list[fmpq]]:
    """For each variable, the simple values that its own conditions allow, their roots first."""
    own: list[list[tuple[fmpq_poly, str]]] = [[] for _ in range(count)]
    for poly, sign in conditions:
        if len(used := variables_in(poly)) == 1:
            own[used[0]].append((univariate(poly), sign))
    axes = []
    for bounds in own:
        values = [root for poly, _ in bounds for root in rational_roots(poly)] + list(_VALUES)
        allowed = [v for v in values if all(COMPARE[sign](poly(v), 0) for poly, sign in bounds)]
        axes.append([v for k, v in enumerate(allowed) if v not in allowed[:k]])
    return axes


def grid_points(conditions: Sequence[Condition], count: int, most: int) -> list[Point]:
    """Up to `most` points of a small grid that meet all the conditions exactly."""
    axes = _axes(conditions, count)
    if not all(axes):
        return []
    width = next((w for w in range(9, 2, -1) if _size(axes, w) <= _GRID_SIZE), 2)
    lengths = [min(len(axis), width) for axis in axes]
    if _size(axes, width) <= _GRID_SIZE:
        picks = np.indices(lengths).reshape(count, math.prod(lengths)).T
    else:
        lengths = [min(len(axis), 4) for axis in axes]
        picks = np.random.default_rng(0).integers(12, size=(100, count))
        picks[:4] = np.arange(4)[:, None]
        picks %= lengths
    picks = picks[np.argsort(picks.max(axis=1, initial=0), kind="stable")]
    floats = [np.array([to_float(v) for v in axis]) for axis in axes]
    with np.errstate(all="ignore"):
        for poly, sign in conditions:
            if len(variables_in(poly)) < 2 or not len(picks):
                continue
            exponents, values = numeric(normalised(poly))
            picks = picks[: 1 + _GRID_WORK // (len(values) * count)]
            terms = np.tile(values, (len(picks), 1))
            for i in np.flatnonzero(exponents.any(axis=0)):
                terms *= (floats[i][:, None] ** exponents[:, i])[picks[:, i]]
            value, slack = terms.sum(axis=1), 1e-12 * np.abs(terms).sum(axis=1)
            fails = np.abs(value) > slack if sign == "==" else (value < -slack) & (sign != "!=")
            picks = picks[~fails]
    found = []
    for pick in picks.tolist():
        point = tuple(axis[k] for axis, k in zip(axes, pick))
        if all(condition.holds_at(point) for condition in conditions):
            found.append(point)
            if len(found) == most:
                break
    return found


def _size(axes: list[list[fmpq]], width: int) -> int:
    return math.prod(min(len(axis), width) for axis in axes)


def to_float(value: fmpq) -> float:
    """The nearest float, but at most 1e100 in size, which leaves room to compute with."""
    if value.p.bit_length() - value.q.bit_length() > 330:
        return 1e100 if value > 0 else -1e100
    return float(value)
