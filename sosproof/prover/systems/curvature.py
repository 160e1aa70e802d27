"""A sum of squares on a small box around a minimum, which no number of cuts would reach in time.

With u = x − m for the minimiser m, a polynomial is p(m) + g·u + Σ hᵢⱼ(x)uᵢuⱼ. Bernstein's form
bounds each hᵢⱼ, and what is left is a quadratic. So the proof is no longer for a tighter bound.
"""

from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.exact.real_roots import simplest_between
from sosproof.exact.rings import Poly, sparse_monomials, variables_in
from sosproof.kernel.witness import eliminate
from sosproof.prover.systems.bernstein import Dense, sign_on
from sosproof.prover.systems.constraints import SignConstraint, plus, positive, square, times
from sosproof.prover.systems.intervals import Box

_NEWTON_BITS = (8, 12, 16, 24, 40, 64, 100)  # of the box's width, after each step


def _minimiser(poly: Poly, box: Box, variables: Sequence[int]) -> list[fmpq] | None:
    """Newton's method in rationals. A variable that is pushed against a face stays on it."""
    point = [box[i].middle if i in variables else fmpq(0) for i in range(poly.context().nvars())]
    slopes = {i: poly.derivative(i) for i in variables}
    for i, slope in slopes.items():
        if (seen := sign_on(slope, box)) is not None:
            point[i] = box[i].low if seen.poly == slope else box[i].high
    for bits in _NEWTON_BITS:
        g = {i: slope(*point) for i, slope in slopes.items()}
        free = [i for i in variables if point[i] != (box[i].low if g[i] >= 0 else box[i].high)]
        for i in [i for i in free if slopes[i].derivative(i)(*point) <= 0]:
            point[i] = box[i].low if g[i] >= 0 else box[i].high
            free.remove(i)
        if not free:
            continue
        hessian = fmpq_mat([[slopes[i].derivative(j)(*point) for j in free] for i in free])
        if hessian.det() == 0:
            return None
        steps = hessian.solve(fmpq_mat([[slopes[i](*point)] for i in free])).entries()
        for i, step in zip(free, steps):
            low, high = box[i].ends
            value, error = point[i] - step, (high - low) / 2**bits
            point[i] = min(max(simplest_between(value - error, value + error), low), high)
    return point


def _divided(poly: Poly, offsets: dict[int, Poly]) -> dict[int, Poly]:
    """The qᵢ for which the polynomial is its value at m plus Σ uᵢqᵢ."""
    quotients = {}
    for i, u in offsets.items():
        quotients[i], poly = divmod(poly, u)
    return quotients


def _enclosed(poly: Poly, box: Box) -> tuple[SignConstraint, SignConstraint] | None:
    """That it is at least some number, and at most another."""
    if (table := Dense.of(poly)) is None:
        return None
    low, high = table.on(box).range()
    above, below = sign_on(poly - low, box), sign_on(high - poly, box)
    return (above, below) if above and below else None


def _as_squares(
    quadratic: Poly, variables: Sequence[int], margin: fmpq
) -> list[SignConstraint] | None:
    context, place = quadratic.context(), {i: k for k, i in enumerate(variables)}
    gram = np.full((len(place) + 1,) * 2, fmpq(0))
    for monomial, c in zip(sparse_monomials(quadratic - margin), (quadratic - margin).coeffs()):
        a, b = [*(place[i] for i, e in monomial for _ in range(e)), -1, -1][:2]
        gram[a, b] += c / 2
        gram[b, a] += c / 2
    if (rows := eliminate(gram.tolist())) is None:
        return None
    basis = [*map(context.gen, variables), context.constant(1)]
    roots = ((weight, sum(c * x for c, x in zip(row, basis))) for weight, row in rows)
    squares = [times(square(root), scale=weight) for weight, root in roots]
    return squares + [positive(context.constant(margin))] * (margin > 0)


def nonnegative_by_curvature(poly: Poly, box: Box) -> SignConstraint | None:
    """Each variable must be the `top` of its interval."""
    variables = variables_in(poly)
    if any(len(box[i].bounds) < 2 for i in variables):
        return None
    if (point := _minimiser(poly, box, variables)) is None or (least := poly(*point)) < 0:
        return None
    offsets, terms = {i: poly.context().gen(i) - point[i] for i in variables}, []
    for i, quotient in _divided(poly, offsets).items():
        low, high = box[i].ends
        if (slope := quotient(*point)) and point[i] == (low if slope > 0 else high):
            terms.append(times(*box[i].bounds, scale=abs(slope) / (high - low)))
        for j, h in _divided(quotient, offsets).items():
            if h.is_constant():
                continue
            if (ends := _enclosed(h, box)) is None:
                return None
            u, v = offsets[i], offsets[j]
            terms.append(times(ends[0], square(u + v), scale=fmpq(1, 4)))
            terms += [times(ends[1], square(u - v), scale=fmpq(1, 4))] * (i != j)
    squares = _as_squares(poly - sum(term.poly for term in terms), variables, least / 2)
    return None if squares is None or not terms + squares else plus(*terms, *squares)
