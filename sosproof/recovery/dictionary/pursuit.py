"""Atoms as peaks of the kurtosis, climbed on the samples without forming the cumulant.

In many dimensions atoms are nearly orthogonal, so each is near a peak. Peaks already found are
subtracted, which leads later climbs to weaker atoms.
"""

import numpy as np

from sosproof.recovery.rows import row_dots, unit_rows

BATCHES = 10
STEPS = 12


class Pursuit:
    """The fourth cumulant of whitened samples, each scaled to length √n to tame heavy tails."""

    def __init__(self, samples: np.ndarray) -> None:
        self.n = samples.shape[1]
        self.samples = unit_rows(samples) * np.float32(np.sqrt(self.n))
        self.covariance = self.samples.T @ self.samples / len(samples)

    def _pulls(self, points: np.ndarray) -> np.ndarray:
        """The cumulant contracted with each point in all but one place."""
        points = points.astype(np.float32)
        readings = points @ self.samples.T
        readings *= np.square(readings)
        moved = points @ self.covariance
        spherical = 3 * self.n / (self.n + 2) * row_dots(moved, points)[:, None] * moved
        return readings @ self.samples / len(self.samples) - spherical

    def decompose(self, n_atoms: int | None, rng: np.random.Generator) -> np.ndarray:
        """At most `n_atoms` atoms; with no number, those not far below the first ones found."""
        atoms = np.empty((0, self.n))
        for _ in range(BATCHES):
            count = n_atoms - len(atoms) if n_atoms else max(self.n - len(atoms), self.n // 2)
            found = self._peaks(atoms, count, 0 if n_atoms else 0.15, rng)
            if not len(found):
                break
            atoms = np.vstack([atoms, found])
        return atoms

    def overlooked(self, atoms: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Up to `count` peaks of the part of the cumulant that `atoms` do not explain."""
        return self._peaks(atoms, count, 0, rng)

    def _peaks(
        self, atoms: np.ndarray, count: int, share: float, rng: np.random.Generator
    ) -> np.ndarray:
        """New peaks above the noise and above this share of the atoms' mean weight."""
        if not count:
            return atoms[:0]
        kernel = (atoms @ atoms.T) ** 4 + 1e-3 * np.eye(len(atoms))
        weights = np.linalg.solve(kernel, row_dots(self._pulls(atoms), atoms))
        # Start in the directions that the atoms cover least.
        starts = rng.choice(self.samples, count + 16) + rng.normal(0, 0.01, (count + 16, self.n))
        points = np.linalg.solve(0.05 * np.eye(self.n) + atoms.T @ atoms, starts.T).T
        for _ in range(STEPS):
            before = unit_rows(points)
            cosines = before @ atoms.T
            points = self._pulls(before) - (cosines * cosines * cosines * weights) @ atoms
        heights, points = np.abs(row_dots(points, before)), unit_rows(points)
        noise = np.sqrt(24 * self.n / len(self.samples))
        bar = max(noise, share * np.abs(weights).sum() / max(len(atoms), 1))
        is_new = ((points @ atoms.T) ** 2 < 0.5).all(axis=1) & (heights > bar)
        order = np.argsort(-heights)
        points = points[order[is_new[order]]]
        return points[~np.tril((points @ points.T) ** 2 > 0.5, -1).any(axis=1)][:count]
