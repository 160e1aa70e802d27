"""Projection pursuit: directions that stand out in the samples, found without forming a cumulant.

In many dimensions atoms are nearly orthogonal, so each is near a peak of the kurtosis. In few, the
samples with a single atom crowd along it.
"""

import numpy as np

from sosproof.numeric.ascent import climb
from sosproof.recovery.dictionary.reliability import across
from sosproof.recovery.dictionary.samples import spread_rows
from sosproof.recovery.dictionary.whitening import inverse_root, norms
from sosproof.recovery.rows import row_dots, unit_rows

BATCHES = 10
STEPS = 11
#: With no number of atoms given, peaks count down to this share of the first ones' mean height.
FAINTEST = 0.15
#: Peaks with a higher Cor than this are the same.
SAME_PEAK = 0.5
#: The test for a continuum climbs this many peaks, on this many samples for each dimension.
PROBES = 12
PROBED_ROWS = 200
#: Beside a peak of height 1, a continuum's slice of the cumulant has a squared norm above this.
RIDGE = 0.15
#: Samples within this squared angle of one another crowd on one line.
LINE_WIDTH = 0.01
LINE_SAMPLES = 3000
#: They do so in up to this many dimensions, where any few lines also fit the samples well.
FEW_DIMENSIONS = 5


class Pursuit:
    """The fourth cumulant of whitened samples, each scaled to length √n to tame heavy tails."""

    def __init__(self, samples: np.ndarray) -> None:
        self.n = samples.shape[1]
        self.samples = unit_rows(samples) * np.float32(np.sqrt(self.n))
        self.covariance = self.samples.T @ self.samples / len(samples)

    def derivatives(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cumulant at each point, and contracted with it in all but one place."""
        points = points.astype(np.float32)
        readings = points @ self.samples.T
        readings *= np.square(readings)
        moved = points @ self.covariance
        spherical = 3 * self.n / (self.n + 2) * row_dots(moved, points)[:, None] * moved
        pulls = readings @ self.samples / len(self.samples) - spherical
        return row_dots(pulls, points), pulls

    def decompose(self, n_atoms: int | None, rng: np.random.Generator) -> np.ndarray:
        """At most `n_atoms` atoms; with no number, those not far below the first ones found."""
        atoms = np.empty((0, self.n))
        for _ in range(BATCHES):
            count = n_atoms - len(atoms) if n_atoms else max(self.n - len(atoms), self.n // 2)
            found = self.overlooked(atoms, count, rng, 0 if n_atoms else FAINTEST)
            if not len(found):
                break
            atoms = np.vstack([atoms, found])
        return atoms

    def overlooked(
        self, atoms: np.ndarray, count: int, rng: np.random.Generator, share: float = 0
    ) -> np.ndarray:
        """Up to `count` peaks that `atoms` leave, above the noise and this share of their mean."""
        if not count:
            return atoms[:0]
        kernel = (atoms @ atoms.T) ** 4 + 1e-3 * np.eye(len(atoms))
        weights = np.linalg.solve(kernel, self.derivatives(atoms)[0])

        def deflated(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            cosines = points @ atoms.T
            pulls = self.derivatives(points)[1] - (cosines * cosines * cosines * weights) @ atoms
            return row_dots(pulls, points), pulls

        # Start in the directions that the atoms cover least.
        starts = rng.choice(self.samples, count + 16) + rng.normal(0, 0.01, (count + 16, self.n))
        starts = np.linalg.solve(0.05 * np.eye(self.n) + atoms.T @ atoms, starts.T).T
        points, heights = climb(deflated, starts, STEPS, shift=0)
        noise = np.sqrt(24 * self.n / len(self.samples))
        bar = max(noise, share * np.abs(weights).sum() / max(len(atoms), 1))
        is_new = ((points @ atoms.T) ** 2 < SAME_PEAK).all(axis=1) & (np.abs(heights) > bar)
        order = np.argsort(-np.abs(heights))
        points = points[order[is_new[order]]]
        return points[~np.tril((points @ points.T) ** 2 > SAME_PEAK, -1).any(axis=1)][:count]


def is_continuum(white: np.ndarray, n_atoms: int, rng: np.random.Generator) -> bool:
    """Whether the kurtosis has ridges in place of peaks, as when an edge may lie anywhere.

    Where an atom is alone, the samples that use it spread around it as the others do. The excess
    is measured in two halves of them, whose product holds no bias from noise.
    """
    n = white.shape[1]
    rows = spread_rows(white, PROBED_ROWS * n)
    rows = rows[norms(rows) >= np.median(norms(rows))]  # The short ones may be only noise.
    for _ in range(2):
        rows = unit_rows(rows)
        rows = rows @ inverse_root(rows.T @ rows)
    pursuit = Pursuit(rows)
    peaks, heights = climb(pursuit.derivatives, rng.choice(rows, PROBES), STEPS, shift=0)
    halves = pursuit.samples[::2], pursuit.samples[1::2]
    spreads = np.array([np.vdot(*(_slice(half, peak) for half in halves)) for peak in peaks])
    noise, neighbours = 6 * n / len(rows), 1.5 * n_atoms / n**2
    return bool(np.median(spreads - max(RIDGE, neighbours) * heights**2) > noise)


def _slice(rows: np.ndarray, peak: np.ndarray) -> np.ndarray:
    """How the covariance across the peak grows with the energy along it, less the trace."""
    energies, sides = np.square(rows @ peak), across(rows, peak[None])
    matrix = (sides.T * (energies - energies.mean())) @ sides / len(rows)
    return matrix - np.trace(matrix) / (len(peak) - 1) * (np.eye(len(peak)) - np.outer(peak, peak))


def dense_lines(samples: np.ndarray, count: int | None) -> np.ndarray:
    """Directions in which samples crowd, as those with a single atom do in few dimensions."""
    rows = spread_rows(samples, LINE_SAMPLES)
    rows = rows - np.median(rows, axis=0)
    rows = unit_rows(rows[np.argsort(-norms(rows))[: LINE_SAMPLES // 3]])
    distances = 1 - (rows @ rows.T) ** 2
    densities = np.exp(-distances / LINE_WIDTH).sum(axis=1)
    order = np.argsort(-densities)
    # A peak is dense, and far from any denser point.
    gaps = np.where(np.tri(len(rows), k=-1, dtype=bool), distances[np.ix_(order, order)], 1).min(1)
    scores = densities[order] * np.minimum(gaps, 10 * LINE_WIDTH) * (gaps > 2 * LINE_WIDTH)
    count = count or min(int(np.sum(scores > FAINTEST * scores.max())), 4 * rows.shape[1])
    return rows[order[np.argsort(-scores)[:count]]].astype(float)
