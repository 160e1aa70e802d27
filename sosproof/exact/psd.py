"""A positive semidefinite matrix as weighted squares of linear forms, in exact arithmetic.

There are two ways. Elimination works for every PSD matrix, but its numbers grow with each row. A
definite matrix can instead be rounded: a rounded Cholesky factor of X − δI leaves δI plus a small
error, which is diagonally dominant, and so a sum of squares of eᵢ and eᵢ ± eⱼ. Then the numbers are
only as long as the margin δ demands.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.kernel.witness import eliminate

Vector = dict[int, Any]
"""The nonzero entries of a rational vector, by index."""
Squares = list[tuple[fmpq, Vector]]
"""Pairs (w, v) with w > 0, which stand for Σ w·vvᵀ."""
Quadratic = Mapping[tuple[int, int], fmpq]
"""A quadratic form: the coefficient of each product uᵢuⱼ."""

MANTISSA = 53
BITS_STEP = 3
DENSE_ROWS = 30
"""A form in more variables than this is first thinned by its sparse rows."""
SPARSE_SHARE = 0.2
"""A row is sparse if it has at most this share of the variables that are left."""


def combination(vector: Vector, basis: Sequence[Any]) -> Any:
    """The linear form, with polynomials for its variables."""
    return sum(entry * basis[index] for index, entry in vector.items())


def sparse(row: Sequence[Any]) -> Vector:
    return {index: entry for index, entry in enumerate(row) if entry}


def ldl(form: Quadratic, deadline: Deadline) -> Squares | None:
    """The form as squares, by elimination, or None if it takes a negative value.

    The kernel's elimination is dense, so a large form is first rid of its sparsest variables, by
    completing their squares. A chain or a tree then costs time in proportion to its length.

    >>> ldl({(0, 0): fmpq(1), (0, 1): fmpq(4), (1, 1): fmpq(5)}, Deadline(60))
    [(1, {0: 1, 1: 2}), (1, {1: 1})]
    """
    rows: dict[int, Vector] = defaultdict(lambda: defaultdict(fmpq))
    for (i, j), coefficient in form.items():
        rows[i][j] += coefficient / 2
        rows[j][i] += coefficient / 2
    squares: Squares = []
    queue = sorted((len(row), i) for i, row in rows.items())
    while len(rows) > DENSE_ROWS and queue[0][0] <= SPARSE_SHARE * len(rows):
        deadline.check()
        length, i = heapq.heappop(queue)
        if i not in rows or len(rows[i]) != length:
            continue
        row = rows.pop(i)
        pivot = row.pop(i, 0)
        if pivot < 0 or (pivot == 0 and any(row.values())):
            return None
        shares = {j: entry / pivot for j, entry in row.items() if entry}
        squares += [(pivot, {i: 1, **shares})] if pivot else []
        for j, entry in row.items():
            del rows[j][i]
            for k, share in shares.items() if entry else ():
                rows[j][k] -= entry * share
            heapq.heappush(queue, (len(rows[j]), j))
    left = sorted(rows)
    dense = eliminate([[rows[i][j] for j in left] for i in left])
    if dense is None:
        return None
    return squares + [(w, {j: c for j, c in zip(left, row) if c}) for w, row in dense]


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
