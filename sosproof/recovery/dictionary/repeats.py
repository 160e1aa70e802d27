"""Samples that repeat, and so hold less evidence than their number suggests."""

import numpy as np
from scipy.spatial.distance import pdist

#: Copies are dropped if fewer than this share of the rows differ.
DISTINCT = 0.7


def without_copies(rows: np.ndarray) -> np.ndarray | None:
    """One of each row, if the rows were copied, as by resampling. Otherwise None.

    Empty samples and codes with few values repeat by nature, and their numbers are evidence.
    """
    rng, bits = np.random.default_rng(0), rows.view(np.uint64)
    keys = (bits ^ bits >> 32) @ (rng.integers(2**63, size=bits.shape[1], dtype=np.uint64) | 1)
    ordered = np.sort(keys)
    if np.mean(ordered != np.roll(ordered, 1)) > DISTINCT:
        return None
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    if not 4 * rows.shape[1] < len(first) < DISTINCT * (len(rows) - counts.max()):
        return None
    common = rows[first[np.argsort(-counts)[:100]]]
    # Sums of a few values lie on a lattice, so their differences repeat too.
    line = common / (np.abs(common).max(axis=0) + 1e-300) @ rng.standard_normal(rows.shape[1])
    steps = np.diff(np.sort(pdist(line[:, None], "cityblock")))
    return None if np.mean(steps <= 1e-6 * line.std()) > 0.05 else rows[np.sort(first)]


def count_clusters(rows: np.ndarray) -> float:
    """About how many points the rows gather at, the central ones aside. Infinite if they spread.

    On a line, a distance √2 times longer holds √2 times the pairs. Past a cluster it adds none.
    """
    lengths = np.linalg.norm(rows - rows.mean(axis=0), axis=1)
    size = np.quantile(lengths, 0.9)
    distances = np.sort(pdist(rows[lengths >= 0.4 * size]))
    pairs = np.searchsorted(distances, size * 0.5 ** np.arange(1, 10, 0.5))
    flat = pairs[1:][(pairs[:-1] < 1.15 * pairs[1:]) & (pairs[1:] > 50)]
    return len(distances) / flat.max() if flat.size else np.inf
