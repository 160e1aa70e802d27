"""Samples that repeat, and so hold less evidence than their number suggests."""

import numpy as np
from scipy.spatial.distance import pdist

#: Copies are dropped if fewer than this share of the rows differ.
DISTINCT = 0.7
#: The rows lie on a lattice if a larger share of the distances between them repeat.
LATTICE = 0.05


def without_copies(rows: np.ndarray) -> np.ndarray | None:
    """One of each row, if the rows were copied, as by resampling. Otherwise None.

    Empty samples and codes with few values repeat by nature, and their numbers are evidence.
    """
    if len(np.unique(rows[:, 0])) > DISTINCT * len(rows):
        return None
    rng, bits = np.random.default_rng(0), rows.view(np.uint64)
    keys = (bits ^ bits >> 32) @ (rng.integers(2**63, size=bits.shape[1], dtype=np.uint64) | 1)
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    if not 4 * rows.shape[1] < len(first) < DISTINCT * (len(rows) - counts.max()):
        return None
    common = rows[first[np.argsort(-counts)[:100]]]
    # Sums of a few values lie on a lattice, so their differences repeat too.
    line = common / (np.abs(common).max(axis=0) + 1e-300) @ rng.standard_normal(rows.shape[1])
    steps = np.diff(np.sort(pdist(line[:, None], "cityblock")))
    return None if np.mean(steps <= 1e-6 * line.std()) > LATTICE else rows[np.sort(first)]
