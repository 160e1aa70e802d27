"""The samples that a search sees: a subset, rescaled, without zeros and repeats."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

CHUNK_ENTRIES = 2**20


@dataclass(frozen=True)
class EquilibratedSamples:
    """Distinct samples. Sample j was `exp(log_sizes[j]) * directions[j] * units`.

    Entry k of `directions[j]` is off by at most `noisiness[j] * tolerance[k]`.
    """

    directions: np.ndarray
    log_sizes: np.ndarray
    counts: np.ndarray
    units: np.ndarray
    tolerance: np.ndarray
    noisiness: np.ndarray


def distinct_samples(Y: np.ndarray, tolerance: np.ndarray | float = 0.0) -> EquilibratedSamples:
    """Equilibrate the features and the nonzero samples of Y, and merge the repeats."""
    directions = Y.astype(np.float64)
    # Features are only scaled up, so that no small sample underflows.
    peaks = np.abs(directions).max(axis=0, initial=np.finfo(np.float64).smallest_subnormal)
    units = np.maximum(peaks / peaks.max(), 1e-300)
    directions /= units
    sizes = _divide_by_largest(directions)
    # Sinkhorn's iteration gives the features one root mean square, and the samples too.
    squares = directions**2
    spread = np.ones_like(units)
    for _ in range(4):
        spread = (1 / (squares @ (1 / spread))) @ squares
        spread[spread < 1e-200] = 1
    lengths = np.sqrt(squares @ (1 / spread))
    directions /= np.sqrt(spread)
    directions /= lengths[:, None]
    log_sizes = np.log(sizes) + np.log(lengths)
    # A repeat may differ in its last bits, as BLAS rounds a row by its place in a block.
    first, counts = runs(fingerprint(directions) + log_sizes / 16, 1e-14)
    log_sizes, units = log_sizes[first], units * np.sqrt(spread)
    errors, noisiness = np.zeros_like(units), np.ones(len(first))
    if np.any(tolerance):
        smallest = log_sizes.min()
        errors, noisiness = tolerance / np.exp(smallest) / units, np.exp(smallest - log_sizes)
    return EquilibratedSamples(directions[first], log_sizes, counts, units, errors, noisiness)


def _divide_by_largest(rows: np.ndarray) -> np.ndarray:
    largest = np.abs(rows).max(axis=1)
    rows /= largest[:, None]
    return largest


def fingerprint(rows: np.ndarray) -> np.ndarray:
    """One number a row: its product with a fixed vector that has no integer relations."""
    return rows @ np.sin(np.arange(1.0, rows.shape[1] + 1))


def runs(values: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Group values that lie within `tolerance` of a neighbour: one index and the size of each."""
    order = np.argsort(values)
    starts = np.flatnonzero(np.diff(values[order], prepend=-np.inf) > tolerance)
    return order[starts], np.diff(starts, append=len(values))


def influential(
    Y: np.ndarray, indices: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw `size` of the indexed samples by leverage, so that rare atoms are among them."""
    if len(indices) <= size:
        return indices
    gram = _gram(Y, indices)
    units = np.sqrt(np.diag(gram)) + 1e-150
    values, vectors = np.linalg.eigh(gram / units / units[:, None])
    whitener = vectors / units[:, None] / np.sqrt(np.maximum(values, 1e-12))
    leverage = np.concatenate([((c @ whitener) ** 2).sum(axis=1) for c in _chunks(Y, indices)])
    waits = rng.exponential(size=len(indices)) / (leverage + leverage.mean())
    return indices[np.argpartition(waits, size)[:size]]


def _gram(Y: np.ndarray, indices: np.ndarray) -> np.ndarray:
    gram = np.zeros((Y.shape[1],) * 2)
    for chunk in _chunks(Y, indices):
        gram += chunk.T @ chunk
    return gram


def _chunks(Y: np.ndarray, indices: np.ndarray) -> Iterator[np.ndarray]:
    step = max(1, CHUNK_ENTRIES // Y.shape[1])
    for start in range(0, len(indices), step):
        chunk = Y[indices[start : start + step]].astype(np.float64)
        _divide_by_largest(chunk)
        yield chunk
