"""A positive semidefinite matrix as weighted squares of linear forms, in exact arithmetic.

There are two ways. Elimination works for every PSD matrix, but its numbers grow with each row. A
definite matrix can instead be rounded: a rounded Cholesky factor of X − δI leaves δI plus a small
error, which is diagonally dominant, and so a sum of squares of eᵢ and eᵢ ± eⱼ. Then the numbers are
only as long as the margin δ demands.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from flint import fmpq

Vector = dict[int, Any]
"""The nonzero entries of a rational vector, by index."""
Squares = list[tuple[fmpq, Vector]]
"""Pairs (w, v) with w > 0, which stand for Σ w·vvᵀ."""
Quadratic = Mapping[tuple[int, int], fmpq]
"""A quadratic form: the coefficient of each product uᵢuⱼ."""

MANTISSA = 53
BITS_STEP = 3


def combination(vector: Vector, basis: Sequence[Any]) -> Any:
    """The linear form, with polynomials for its variables."""
    return sum(entry * basis[index] for index, entry in vector.items())


def sparse(row: Sequence[Any]) -> Vector:
    return {index: entry for index, entry in enumerate(row) if entry}


def dominant_squares(form: Quadratic) -> Squares | None:
    """The form as squares of uᵢ and uᵢ ± uⱼ, or None if it is not diagonally dominant.

    >>> dominant_squares({(0, 0): fmpq(3), (0, 1): fmpq(-2), (1, 1): fmpq(1)})
    [(1, {0: 1, 1: -1}), (2, {0: 1})]
    """
    diagonal: dict[int, fmpq] = defaultdict(fmpq)
    squares: Squares = []
    for (i, j), coefficient in form.items():
        if i == j:
            diagonal[i] += coefficient
        elif coefficient:
            # c·ab = |c|/2 · ((a ± b)² − a² − b²)
            weight = abs(coefficient) / 2
            squares.append((weight, {i: 1, j: 1 if coefficient > 0 else -1}))
            diagonal[i] -= weight
            diagonal[j] -= weight
    if any(weight < 0 for weight in diagonal.values()):
        return None
    return squares + [(weight, {i: 1}) for i, weight in diagonal.items() if weight]


def cholesky_roundings(
    gram: np.ndarray, margin: float | np.ndarray
) -> Iterator[tuple[fmpq, np.ndarray]]:
    """Finer and finer pairs (w, R) with w·RᵀR near gram − diag(margin), which must be definite.

    R holds integers, as floats. The weights are the same for every matrix.
    """
    factor = np.linalg.cholesky(gram - margin * np.eye(len(gram))).T
    for bits in range(BITS_STEP, MANTISSA, BITS_STEP):
        yield fmpq(1, 4**bits), np.rint(factor * 2.0**bits)


def round_gram(
    gram: np.ndarray,
    margin: float | np.ndarray,
    remainder: Callable[[fmpq, list[list[int]]], Quadratic],
) -> Squares | None:
    """Exact squares of a form that has `gram`, with entries near 1, as an approximate Gram matrix.

    `remainder(w, R)` is the form less w·‖Ru‖², exactly. None means that `margin` is too small to
    absorb the errors.
    """
    for weight, factor in cholesky_roundings(gram, margin):
        rest = gram - float(weight) * factor.T @ factor
        if np.all(np.abs(rest).sum(axis=1) < 2 * rest.diagonal()):
            rows = factor.astype(np.int64).tolist()
            if (squares := dominant_squares(remainder(weight, rows))) is not None:
                return [(weight, sparse(row)) for row in rows if any(row)] + squares
    return None
