"""The whitened samples that a search holds in memory, and the way back to all of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosproof.recovery.dictionary.repeats import without_copies
from sosproof.recovery.dictionary.samples import Samples, in_halves
from sosproof.recovery.dictionary.whitening import fit_whitening, norms

#: The polish starts on this many samples for each atom, and takes more as it needs them.
SAMPLES_PER_ATOM = 150
#: No more samples than this are held, unless the polish starts on more.
DRAWN = 50_000
#: Nor are many more codes than this, which bounds the memory.
DRAWN_ENTRIES = 2**24


def draw_subsample(samples: Samples, n_atoms: int | None, rng: np.random.Generator) -> "Subsample":
    width = max(n_atoms or 2 * samples.features, samples.features)
    affordable = max(DRAWN_ENTRIES // width, 2 * width)
    drawn = samples.draw(min(max(DRAWN, SAMPLES_PER_ATOM * width), affordable), rng)
    if (distinct := without_copies(drawn)) is not None:
        samples, drawn = Samples(distinct), distinct
    return Subsample(samples, drawn, n_atoms, rng)


@dataclass(eq=False)
class Subsample:
    """`rows` are the whitened inliers of `drawn`, in order; `outliers` is the share left out."""

    samples: Samples
    drawn: np.ndarray
    n_atoms: int | None
    rng: np.random.Generator
    trim: bool = True

    def __post_init__(self) -> None:
        self.whitening = fit_whitening(self.drawn, self.n_atoms, self.trim)
        self.rows, self.n = self.whitening.inliers(self.drawn), self.whitening.rank
        self.outliers = 1 - len(self.rows) / len(self.drawn)

    @cached_property
    def halves(self) -> list[np.ndarray]:
        """The rows in each half, shuffled."""
        halves = in_halves(self.rows, 0, len(self.rows))
        return [half.take(self.rng.permutation(len(half)), axis=0) for half in halves]

    def roughness(self) -> float:
        """The variance of the steps from row to row: 1 if shuffled, near 0 in a smooth series."""
        return float(np.square(np.diff(self.rows, axis=0)).sum() / (2 * self.rows.size))

    def chunks(self) -> Iterator[list[np.ndarray]]:
        """All the samples' whitened inliers, a chunk of each half at a time."""
        return (list(map(self.whitening.inliers, halves)) for halves in self.samples.halves())

    def shortest(self, count: int) -> list[np.ndarray]:
        """The shortest of all the samples in each half, shortest first."""
        kept = [self.rows[:0]] * 2
        for halves in self.chunks():
            pools = map(np.vstack, zip(kept, halves))
            kept = [rows[np.argsort(norms(rows))[:count]] for rows in pools]
        return kept
