"""Samples read a chunk at a time, so that they need not fit in memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

from sosproof.errors import InputError
from sosproof.recovery.checks import as_doubles, check_finite, numeric_array

CHUNK_ENTRIES = 2**18
# Runs of rows go to the two halves in turn, so that neighbours in a time series stay together.
RUNS = 16


class Samples:
    """The rows of an array: in memory, memory-mapped, sparse, or lazy like Dask's and HDF5's.

    >>> samples = Samples([[1, 2], [3, 4], [5, 6]])
    >>> samples.count, samples.features, samples.whole().dtype
    (3, 2, dtype('float64'))
    """

    def __init__(self, Y: Any) -> None:
        # A DataFrame's columns are attributes, and one of them may be named dtype.
        if isinstance(Y, np.ndarray) or hasattr(type(Y), "columns") or not hasattr(Y, "dtype"):
            Y = numeric_array(Y, "Y")
        if len(Y.shape) != 2:
            raise InputError(
                f"Y has shape {Y.shape}, but it must be two-dimensional. Pass one sample a row."
            )
        if np.isnan(Y.shape).any():
            raise InputError("Y has an unknown shape. Call Y.compute_chunk_sizes() first.")
        if 0 in Y.shape:
            raise InputError(f"Y is empty: its shape is {Y.shape}. Pass at least one entry.")
        self._array = Y.tocsr() if scipy.sparse.issparse(Y) else Y
        self.count, self.features = Y.shape

    def _read(self, start: int, stop: int) -> np.ndarray:
        rows = self._array[start:stop]
        return numeric_array(rows.toarray() if scipy.sparse.issparse(rows) else rows, "Y")

    def _chunks(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each chunk of rows as finite doubles, with the number of its first row."""
        step = max(1, CHUNK_ENTRIES // self.features)
        # Dask computes a whole block for any slice of it, so read no less than a block.
        stride = max(step, getattr(self._array, "chunksize", (0,))[0])
        for start in range(0, self.count, stride):
            block = self._read(start, start + stride)
            for offset in range(0, len(block), step):
                chunk = as_doubles(block[offset : offset + step], "Y")
                check_finite(chunk, "Y", start + offset)
                yield start + offset, chunk

    def halves(self) -> Iterator[list[np.ndarray]]:
        """For each chunk, its rows in the first half of the samples and those in the second."""
        for start, chunk in self._chunks():
            yield in_halves(chunk, start, self.count)

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """At most `size` rows in their order, spread evenly through the array."""
        if size >= self.count:
            return np.ascontiguousarray(self.whole(), dtype=float)
        numbers, drawn = _spread(size, self.count, rng), np.empty((size, self.features))
        for start, chunk in self._chunks():
            inside = slice(*np.searchsorted(numbers, [start, start + len(chunk)]))
            drawn[inside] = chunk.take(numbers[inside] - start, axis=0)
        return drawn

    def whole(self) -> np.ndarray:
        """All the rows, checked: in their own dtype if that is single or half precision."""
        rows = self._read(0, self.count)
        if rows.dtype not in (np.float16, np.float32):
            rows = as_doubles(rows, "Y")
        check_finite(rows, "Y")
        return rows


def in_halves(rows: np.ndarray, start: int, count: int) -> list[np.ndarray]:
    """The rows in each half of `count` samples, of which they are those from `start` on."""
    sides = (start + np.arange(len(rows))) // max(1, count // RUNS) % 2
    return [rows.compress(sides == side, axis=0) for side in (0, 1)]


def spread_rows(rows: np.ndarray, size: int) -> np.ndarray:
    """At most `size` of the rows in their order, at uneven steps that no period can match."""
    if size >= len(rows):
        return rows
    return rows.take(_spread(size, len(rows), np.random.default_rng(0)), axis=0)


def _spread(size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """One number from each of `size` equal stretches of range(count)."""
    edges = np.arange(size + 1) * count // size
    return rng.integers(edges[:-1], edges[1:])
