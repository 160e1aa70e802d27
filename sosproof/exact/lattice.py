"""Short integer vectors, by LLL: they become the small coefficients of a proof."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq_mat, fmpz_mat

_MAX_ENTRY = 2**40


def _columns(rows: Sequence[Sequence[object]], size: int) -> np.ndarray | None:
    """The rows as the columns of an integer array, unless an entry is too large to compute with."""
    numbers = np.array([[float(int(x)) for x in row] for row in rows])  # type: ignore[call-overload]
    if (np.abs(numbers) > _MAX_ENTRY).any():
        return None
    return numbers.astype(np.int64).reshape(len(rows), size).T


def integer_kernel(rows: fmpq_mat, span: np.ndarray) -> np.ndarray | None:
    """Columns that are a reduced basis of the integer vectors v with rows·span·v = 0."""
    size = span.shape[1]
    echelon, rank = (rows * fmpz_mat(span.tolist())).rref()
    if rank in (0, size):
        return np.eye(size, size - rank, dtype=np.int64)
    # A heavy penalty for missing the kernel brings its basis to the front.
    penalties = (echelon.numer_denom()[0] * 2**60).transpose().tolist()
    lattice = [unit + row[:rank] for unit, row in zip(np.eye(size, dtype=int).tolist(), penalties)]
    reduced = fmpz_mat(lattice).lll().tolist()
    kernel = [row[:size] for row in reduced if not any(row[size:])]
    return _columns(kernel, size) if len(kernel) == size - rank else None


def integer_relations(rows: fmpq_mat, span: np.ndarray, bits: int) -> np.ndarray | None:
    """Like `integer_kernel`, for rows that are only known to `bits` bits.

    LLL sees two thirds of the bits. A relation that it finds by chance fails on the rest.
    """
    size, values = span.shape[1], rows * fmpz_mat(span.tolist())
    seen = min(2 * bits // 3, 60 + 12 * size // values.nrows())
    columns = (values * 2**seen).transpose().tolist()
    units = np.eye(size, dtype=int).tolist()
    lattice = fmpz_mat([unit + [x.round() for x in row] for unit, row in zip(units, columns)])
    vectors = [row[:size] for row in lattice.lll().tolist()]
    errors = (fmpz_mat(vectors) * values.transpose()).tolist()
    return _columns(
        [v for v, e in zip(vectors, errors) if max(map(abs, e)) * 2 ** (bits - 100) < 1], size
    )


def reduce_basis(metric: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """A basis of Zⁿ, as columns, that is short under v ↦ |metric·v|; and its Gram-Schmidt norms."""
    size = len(metric)
    if size == 1:
        return np.ones((1, 1), dtype=np.int64), np.abs(metric[0])
    scaled = np.rint(metric.T * (2.0**52 / np.abs(metric).max())).astype(np.int64)
    _, transform = fmpz_mat(scaled.tolist()).lll(transform=True)
    basis = _columns(transform.tolist(), size)
    if basis is None:
        return None
    return basis, np.abs(np.linalg.qr(metric @ basis).R.diagonal())
