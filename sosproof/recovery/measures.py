"""The measures of Barak, Kelner and Steurer. Vectors, atoms and samples are rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sosproof.errors import InputError
from sosproof.recovery.checks import positive_count, real_array
from sosproof.recovery.moments import Moments
from sosproof.sdp import forms

MAX_HALF_MONOMIALS = 3000
"""`niceness` takes up to this many monomials of degree d/2: 76 coordinates at d = 4."""


def unit_rows(vectors: ArrayLike, name: str) -> np.ndarray:
    """One vector, or the rows of a matrix, scaled to length 1."""
    array = real_array(vectors, name)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} has shape {array.shape}. Pass a vector, or vectors as rows.")
    largest = np.abs(array).max(axis=-1, keepdims=True)
    if not largest.all():
        raise InputError(f"{name} holds a zero vector, which has no direction. Remove it.")
    array = array / largest  # Squares of the raw entries could overflow or vanish.
    return array / np.linalg.norm(array, axis=-1, keepdims=True)


def cor(u: ArrayLike, v: ArrayLike) -> Any:
    """The squared cosine of two vectors. Given rows, a matrix with one entry for each pair.

    >>> round(cor([1, 0], [-1, 1]), 12)
    0.5
    """
    first, second = unit_rows(u, "u"), unit_rows(v, "v")
    if first.shape[-1] != second.shape[-1]:
        raise InputError(
            f"The vectors have {first.shape[-1]} and {second.shape[-1]} entries. Pass vectors of "
            "one length, as rows."
        )
    result = np.minimum(np.inner(first, second) ** 2, 1.0)
    return result if result.ndim else float(result)


def best_cor(truth: ArrayLike, found: ArrayLike) -> np.ndarray:
    """For each true row, its largest Cor with a found row.

    >>> best_cor([[1, 0], [0, 1]], [[-2, 0]]).tolist()
    [1.0, 0.0]
    """
    return _pairs(truth, found).max(axis=1)


def closeness(first: ArrayLike, second: ArrayLike) -> float:
    """The least ε for which two sets are ε-close: each row has Cor ≥ 1 − ε with one of the other.

    >>> round(closeness([[1, 0]], [[1, 0], [1, 1]]), 12)
    0.5
    """
    pairs = _pairs(first, second)
    return float(1 - min(pairs.max(axis=0).min(), pairs.max(axis=1).min()))


def _pairs(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    return cor(np.atleast_2d(real_array(first, "u")), np.atleast_2d(real_array(second, "v")))


def overcompleteness(atoms: ArrayLike) -> float:
    """The least σ for which the atoms, scaled to length 1, are a σ-dictionary: AᵀA ⪯ σI.

    >>> round(overcompleteness([[1, 1, 1], [1, 1, -1], [1, -1, 1], [-1, 1, 1]]), 6)
    1.333333
    """
    return float(np.linalg.norm(unit_rows(atoms, "atoms"), 2) ** 2)


class Niceness(NamedTuple):
    """The three conditions of Definition 4.1, once each coordinate is scaled to E xᵢᵈ = 1.

    The distribution is (d, `tau`)-nice if `asymmetry` is 0 and `imbalance` is 1.
    """

    tau: float
    """The largest E xᵅ over square monomials of degree d other than the powers xᵢᵈ."""
    asymmetry: float
    """The largest |E xᵅ| over non-square monomials of degree d."""
    imbalance: float
    """The ratio of the largest E xᵢᵈ to the smallest, before scaling."""


def niceness(codes: ArrayLike, d: int = 4, probabilities: ArrayLike | None = None) -> Niceness:
    """How nice the distribution on the rows of `codes` is: uniform, or with these probabilities.

    >>> [round(x, 6) for x in niceness([[1, 0], [0, 1], [1, 1], [1, -1]])]
    [0.666667, 0.0, 1.0]
    """
    rows = real_array(codes, "codes")
    if rows.ndim != 2:
        raise InputError(f"codes has shape {rows.shape}. Pass a matrix with one sample a row.")
    if positive_count(d, "d") % 2 or d > 64:
        raise InputError(f"d={d} is not supported. Use an even degree of at most 64.")
    m = rows.shape[1]
    if forms.dimension(m, d // 2) > MAX_HALF_MONOMIALS:
        raise InputError(
            f"{m} coordinates have {forms.dimension(m, d // 2)} monomials of degree {d // 2}, and "
            f"the limit is {MAX_HALF_MONOMIALS}. Measure a subset of the coordinates."
        )
    if probabilities is not None:
        rows = rows * _relative_mass(probabilities, len(rows))[:, None] ** (1 / d)
    largest = np.abs(rows).max(axis=0)
    if not largest.all():
        raise InputError(f"Coordinate {largest.argmin()} of codes is always zero. Remove it.")
    norms = largest * np.mean((rows / largest) ** d, axis=0) ** (1 / d)
    moments = Moments(m, d)
    moments.add(rows / norms)
    means, monomials = moments.form() / forms.scales(m, d), forms.monomials(m, d)
    square = (monomials[:, ::2] == monomials[:, 1::2]).all(axis=1)
    return Niceness(
        tau=float(means[square & (monomials[:, 0] != monomials[:, -1])].max(initial=0)),
        asymmetry=float(np.abs(means[~square]).max(initial=0)),
        imbalance=float((norms.max() / norms.min()) ** d),
    )


def _relative_mass(probabilities: ArrayLike, count: int) -> np.ndarray:
    mass = real_array(probabilities, "probabilities")
    if mass.shape != (count,) or mass.min() < 0 or not np.isclose(mass.sum(), 1):
        raise InputError(
            f"probabilities is not a distribution on the {count} rows. Pass one nonnegative number "
            "a row, with sum 1."
        )
    return mass * count
