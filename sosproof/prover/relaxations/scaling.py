"""Changes of variables that help a search: homogenising, centring and scaling."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from sosproof.exact.rings import Poly, degree, variables_in
from sosproof.prover.points.grid import to_float
from sosproof.sdp.relaxation import normalised, numeric

_NOISE = 1e-13  # of a term, beside the largest of its degree


def is_homogeneous(poly: Poly) -> bool:
    return poly == 0 or sum(poly.monomial(len(poly) - 1)) == degree(poly)


def _without_noise(exponents: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Less the terms that floats left where others cancelled, as in x² + 10⁻¹⁷xy + y²."""
    sizes, degrees = np.abs(values), exponents.sum(axis=1)
    kept = np.ones(len(values), dtype=bool)
    for d in np.unique(degrees[sizes < _NOISE]):
        alike = degrees == d
        large = alike & (sizes > _NOISE * sizes[alike].max())
        # A tiny term still tells the size of a variable that no large one has.
        kept &= large | ~alike | exponents[:, ~exponents[large].any(axis=0)].any(axis=1)
    return exponents[kept], values[kept]


def typical_sizes(polys: Sequence[Poly], count: int) -> np.ndarray:
    """Magnitudes of the variables at which the terms of each polynomial are most nearly level."""
    rows, logs = [0.3 * np.eye(count)], [np.zeros(count)]
    for exponents, values in (_without_noise(*numeric(normalised(poly))) for poly in polys):
        if len(values) > 1:
            size = np.log(np.clip(np.abs(values), 1e-150, 1e150))
            rows.append(exponents - exponents.mean(axis=0))
            logs.append(size.mean() - size)
    fit = np.linalg.lstsq(np.concatenate(rows), np.concatenate(logs))[0]
    return np.asarray(np.exp(np.where(np.abs(fit) > 0.7, fit, 0)))


def by_degree(poly: Poly) -> dict[int, Poly]:
    parts: dict[int, dict[object, fmpq]] = {}
    for exponents, c in poly.terms():
        parts.setdefault(int(sum(exponents)), {})[exponents] = c
    return {d: poly.context().from_dict(terms) for d, terms in parts.items()}


def unit_form(equalities: Sequence[Poly], others: Sequence[Poly]) -> tuple[int, Poly] | None:
    """An equality that sets a form in all variables to 1, and can make everything homogeneous."""
    for k, h in sorted(enumerate(equalities), key=lambda item: degree(item[1])):
        parts = by_degree(h)
        if len(parts) == 2 and 0 in parts and len(variables_in(h)) == h.context().nvars():
            rest = [*equalities, *others]
            if all((degree(p) - d) % degree(h) == 0 for p in rest for d in by_degree(p)):
                return k, parts[degree(h)] / -parts[0].leading_coefficient()
    return None


def homogenised(poly: Poly, unit: Poly) -> Poly:
    parts = by_degree(poly).items()
    return sum((p * unit ** ((degree(poly) - d) // degree(unit)) for d, p in parts), 0 * poly)


def boxes(hypotheses: Sequence[Poly], count: int) -> dict[int, tuple[fmpq, fmpq]]:
    """The interval of each variable that has a lower and an upper bound of its own."""
    ends: dict[int, tuple[list[fmpq], list[fmpq]]] = {}
    for g in hypotheses:
        if degree(g) == 1 and len(used := variables_in(g)) == 1:
            slope = g.leading_coefficient()
            ends.setdefault(used[0], ([], []))[int(slope < 0)].append(-g(*[0] * count) / slope)
    return {i: (max(low), min(high)) for i, (low, high) in ends.items() if low and high}


def variable_sizes(claims: Sequence[Poly], hypotheses: Sequence[Poly], count: int) -> np.ndarray:
    """Typical magnitudes, taken from a variable's bounds where it has them."""
    sizes = typical_sizes([*claims, *hypotheses], count)
    for i, ends in boxes(hypotheses, count).items():
        sizes[i] = max(abs(to_float(end)) for end in ends) or 1
    return sizes
