"""Parallel samples. Those that use one atom arise by themselves; others are likely copies."""

import numpy as np

from sosproof.recovery.erspud.equilibration import fingerprint
from sosproof.recovery.erspud.whitening import row_norms
from sosproof.recovery.rows import unit_rows


def direction_labels(codes: np.ndarray, tolerance: float) -> np.ndarray:
    """Number the samples, which are the rows of `codes`, so that parallel ones share a label."""
    directions = unit_rows(codes)
    keys = fingerprint(directions)
    order = np.argsort(np.abs(keys))
    steps = row_norms(np.diff(directions[order] * np.sign(keys[order, None]), axis=0))
    labels = np.empty(len(codes), int)
    labels[order] = np.cumsum(np.append(0, steps > tolerance))
    return labels


def originals(labels: np.ndarray, mixed: np.ndarray) -> np.ndarray:
    """Which samples are evidence of their own. The `mixed` ones use more than one atom."""
    first = np.zeros(len(labels), bool)
    first[np.unique(labels, return_index=True)[1]] = True
    copied = np.bincount(labels)[labels[first & mixed]] > 1
    # Where mixed samples were often copied, the twins of a lone atom may be copies too.
    return first if 4 * copied.sum() > len(copied) else first | ~mixed


def copies(labels: np.ndarray, counts: np.ndarray, n: int) -> int:
    """How many times over the data hold the same samples, at any scale."""
    most = 1
    for sizes in (np.bincount(labels), np.bincount(labels, counts).astype(int)):
        usual = int(np.bincount(sizes).argmax())
        if np.mean(sizes % usual == 0) > 0.75 and len(sizes) > n:
            most = max(most, usual)
    return most
