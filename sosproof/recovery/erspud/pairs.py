"""The constraint vectors r: sums of two samples, the likely ones first."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import qr

from sosproof.recovery.erspud.whitening import ParsevalFrame, row_norms
from sosproof.recovery.rows import unit_rows

NEIGHBOURS = 4


def likely_sums(
    frame: ParsevalFrame, found: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Sums of two samples that likely share an atom whose row is not among `found`.

    The atoms of the rows found are struck out of each sample, so no program returns them.
    """
    unexplained = qr(found.T, check_finite=False)[0][:, len(found) :]
    rest = frame.single @ unexplained.astype(np.float32)
    share = (row_norms(rest) / frame.lengths) ** 2
    directions = unit_rows(rest)
    directions[share < 1e-6 * share.max()] = 0
    first = rng.choice(len(rest), count, p=share / share.sum())
    cosines = directions[first] @ directions.T
    # The nearest within a random part of the samples is one of the few nearest of all.
    likeness = np.abs(cosines) * (rng.random(len(rest)) * NEIGHBOURS < 1)
    second = likeness.argmax(axis=1)
    signs = np.sign(cosines[np.arange(count), second])
    return unit_rows((directions[first] + signs[:, None] * directions[second]) @ unexplained.T)


def all_sums(frame: ParsevalFrame, batch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The sum of every pair of samples, in batches, one random pairing after another.

    Each sample is also paired with itself, which stands for its pairs with zeros and repeats.
    """
    size = len(frame.Q)
    samples = rng.permutation(frame.Q / frame.samples.counts[:, None])
    total = size * (size + 1) // 2
    for start in range(0, total, batch):
        offset, first = np.divmod(np.arange(start, min(start + batch, total)), size)
        sums = samples[first] + samples[(first + offset) % size]
        yield unit_rows(sums[sums.any(axis=1)])
