"""Critical points to hundreds of digits, by Newton's method with exact residuals."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.exact.rings import Poly, exactly
from sosproof.prover.points.descent import Landscape
from sosproof.prover.points.grid import Condition, Point
from sosproof.prover.points.snapping import as_floats, tight_at
from sosproof.sdp.relaxation import normalised

_MAX_VARIABLES = 40
_STARTS, _HITS = 30, 5  # descents at most, and how many that reach a zero are enough


def refine(
    p: Poly, conditions: Sequence[Condition], x: np.ndarray, bits: int, deadline: Deadline
) -> Point | None:
    """A point within 2^−bits of a critical point of p on the conditions that are tight at x.

    The Jacobian is only a float, so each step gains the same ten or so digits.
    """
    count, point = len(x), [exactly(value) for value in x]
    if count > _MAX_VARIABLES:
        return None
    tight = [normalised(poly) for poly in tight_at(conditions, point)]
    gradients = [[poly.derivative(i) for i in range(count)] for poly in (normalised(p), *tight)]

    def at(polys: Sequence[Poly]) -> list[fmpq]:
        deadline.check()
        return [poly(*point) for poly in polys]

    slopes = np.array([as_floats(at(gradient)) for gradient in gradients])
    weights = [fmpq(1), *map(exactly, np.linalg.lstsq(slopes[1:].T, -slopes[0])[0])]
    error = 0
    for step in range(8 + bits // 16):
        lagrangian: list[Poly] = [
            sum(w * g[i] for w, g in zip(weights, gradients)) for i in range(count)
        ]
        residual = at([*lagrangian, *tight])
        last, error = error, max(_log2(r) for r in residual)
        if error < -bits:
            return tuple(point)
        if step > 5 and error > last - 12:
            return None
        if step < 5:
            hessian = [as_floats(at([f.derivative(i) for i in range(count)])) for f in lagrangian]
            border = np.reshape([as_floats(at(g)) for g in gradients[1:]], (len(tight), count))
            jacobian = np.block(
                [[np.array(hessian), border.T], [border, np.zeros((len(tight),) * 2)]]
            )
            inverse = np.linalg.pinv(jacobian, rcond=1e-9)
        unit = fmpq(2) ** error
        change = [unit * exactly(d) for d in inverse @ as_floats([r / unit for r in residual])]
        point = [value - d for value, d in zip(point, change)]
        weights[1:] = [value - d for value, d in zip(weights[1:], change[count:])]
    return None


def _log2(value: fmpq) -> int:
    return int(value.p.bit_length() - value.q.bit_length()) if value else -(10**9)


def precise_zeros(
    p: Poly,
    conditions: Sequence[Condition],
    known: Sequence[Sequence[fmpq]],
    bits: int,
    deadline: Deadline,
) -> list[Point]:
    """Some local minimisers of p other than the `known`, to within 2^−bits, at which it is zero.

    One of a homogeneous problem is scaled so that its largest coordinate is ±1.
    """
    if p.context().nvars() > _MAX_VARIABLES:
        return []
    landscape = Landscape(p, p**0, conditions, projective=True)

    def scaled(point: Sequence[fmpq]) -> Point:
        return tuple(x / (max(map(abs, point)) if landscape.on_sphere else 1) for x in point)

    found: list[Point] = []
    seen, hits = [as_floats(scaled(zero)) for zero in known], 0
    for start in islice(landscape.starts(), _STARTS):
        minimiser = landscape.descend(start, deadline)
        if minimiser is None or abs(minimiser.value) > 1e4 * minimiser.slack + 1e-14:
            continue
        x = as_floats(scaled([exactly(value) for value in minimiser.point]))
        if not any(np.allclose(x, other, atol=1e-3) for other in seen):
            seen.append(x)
            point = refine(p, conditions, x, bits, deadline)
            if point and _log2(normalised(p)(*point)) < 40 - bits:
                found.append(scaled(point))
        if (hits := hits + 1) == _HITS:
            break
    return found
