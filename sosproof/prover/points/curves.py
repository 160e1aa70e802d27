"""Curves along which an objective tends to −∞ or a limit, checked by their leading terms."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np
from flint import fmpq, fmpq_poly

from sosproof.exact.rings import Poly, coefficients, degree, variables_in
from sosproof.kernel.relations import COMPARE
from sosproof.prover.points.grid import Condition, grid_points, to_float
from sosproof.prover.points.incumbent import Incumbent
from sosproof.prover.points.snapping import rounded

Laurent = dict[int, fmpq]  # a polynomial in t and 1/t, by exponent
Curve = list[Laurent]


def _along(poly: Poly, curve: Curve) -> Laurent:
    shift = -min(0, *(k for coordinate in curve for k in coordinate), 0)
    # Each coordinate is a polynomial in t, over t^shift.
    tops = [
        fmpq_poly([c.get(k - shift, 0) for k in range(max(c, default=0) + shift + 1)])
        for c in curve
    ]
    most, result = degree(poly), fmpq_poly()
    for exponents, c in coefficients(poly).items():
        term = fmpq_poly([c]).left_shift(shift * (most - sum(exponents)))
        for top, e in zip(tops, exponents):
            term *= top**e if e else 1
        result += term
    return {k - shift * most: c for k, c in enumerate(result.coeffs()) if c}


def _leading(poly: Poly, curve: Curve) -> tuple[int, fmpq]:
    """The exponent and the coefficient of the term that dominates as t grows."""
    return max(_along(poly, curve).items(), default=(0, fmpq(0)))


def _onto(poly: Poly, curve: Curve) -> Curve:
    """The curve with one coordinate changed so that it lies on poly = 0, if that is easy."""
    for i in variables_in(poly) if _along(poly, curve) else ():
        if poly.degrees()[i] == 1 and len(slope := _along(poly.derivative(i), curve)) == 1:
            ((power, scale),) = slope.items()
            rest = _along(poly.subs({i: 0}), curve)
            return [*curve[:i], {k - power: -c / scale for k, c in rest.items()}, *curve[i + 1 :]]
    return curve


def _guesses(incumbent: Incumbent) -> Iterator[Curve]:
    """Rays from feasible points, curves with a term in 1/t, then those with xᵢ = cᵢ·t^kᵢ."""
    count = incumbent.count
    points = sorted((p for _, p in incumbent.points), key=lambda p: sum(x.height_bits() for x in p))
    steps = [(s * e).tolist() for e in np.eye(count, dtype=int) for s in (1, -1)]
    steps += [*islice(product((1, -1, 0), repeat=count), 243), [-1] * count]
    directions = [[fmpq(int(s)) for s in step] for step in steps]
    for x, denominator in product(incumbent.far[:8], (6, 1000)):
        directions.append([rounded(v, denominator) for v in x / np.abs(x).max()])
    directions += [[a - b for a, b in zip(p, points[0])] for p in points[1:20]]
    spread = points[:: 1 + len(points) // 6] or [(fmpq(1),) * count]
    for base, direction in product(spread[:3], directions):
        yield [{0: b, 1: d} for b, d in zip(base, direction)]
    # Along the floor of a valley, where the slope in one variable is zero.
    for base, direction, i in product(spread[:1], directions[:12], range(min(count, 6))):
        yield _onto(incumbent.top.derivative(i), [{0: b, 1: d} for b, d in zip(base, direction)])
    # Toward a pole or an open end, and out along a hyperbola.
    poles = [tuple(rounded(to_float(x), 100) for x in p) for _, p in incumbent.points[:1]]
    poles += [tuple(rounded(v, 1000) for v in x) for _, x in incumbent.limits[:2]]
    poles += grid_points([Condition(incumbent.bottom, "==")], count, 8)
    for pole, direction in product(poles, directions[:40]):
        yield [{0: b, -1: d} for b, d in zip(pole, direction)]
    for base, direction in product(spread[:3], directions[:40]):
        yield [{1: (b + d) / 2, -1: (b - d) / 2} for b, d in zip(base, direction)]
    powers = list(islice(product((0, 1, -1, 2, -2), repeat=count), 125))
    powers += np.random.default_rng(0).integers(-3, 4, (100, count)).tolist()
    for base, exponents in product(spread, powers):
        yield [{k: b} for b, k in zip(base, exponents)]


def descending_curve(incumbent: Incumbent, limit: fmpq | None = None) -> Curve | None:
    """A curve that is feasible for all large t, on which the objective tends to `limit` or −∞."""
    conditions, top = incumbent.conditions, incumbent.top - (limit or 0) * incumbent.bottom
    for curve in _guesses(incumbent):
        incumbent.deadline.check()
        for poly, sign in conditions:
            if sign in ("==", ">=") and not COMPARE[sign](_leading(poly, curve)[1], 0):
                curve = _onto(poly, curve)
        (rate, lead), (other, scale) = (_leading(p, curve) for p in (top, incumbent.bottom))
        falls = (lead * scale < 0 and rate > other) if limit is None else rate < other
        if falls and all(COMPARE[sign](_leading(poly, curve)[1], 0) for poly, sign in conditions):
            return curve
    return None
