"""Atoms from the fourth cumulant of all the samples.

The cumulant is gathered for each half of the samples. Half their difference is then a draw of the
noise in their mean, from which each atom's error follows.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from sosproof.recovery.fitting import Fit, NormalEquations, fit_weights, pulls, refine
from sosproof.recovery.flattening import Target, leading_pairs
from sosproof.recovery.learning.reliability import Estimate, widest_axes
from sosproof.recovery.moments import FourthCumulant
from sosproof.recovery.selection import peaks
from sosproof.recovery.subspace import spanning_points
from sosproof.sdp import forms

#: Errors are stated at this many standard deviations.
CAUTION = 2.0


class Cumulant:
    """The whitened cumulant (`target`) and the flattening of its `noise`."""

    def __init__(self, chunks: Iterable[Sequence[np.ndarray]], n: int) -> None:
        self.count = 0
        sums = FourthCumulant(n), FourthCumulant(n)
        for halves in chunks:
            for total, rows in zip(sums, halves):
                total.add(rows)
                self.count += len(rows)
        first, second = (total.form() for total in sums)
        self.target = Target((first + second) / 2, n, 4)
        self.noise = self.target.flatten((first - second) / 2)

    def decompose(self, n_atoms: int | None, rng: np.random.Generator) -> np.ndarray:
        """Atoms by the subspace power method: `n_atoms` at most, or as many as clear the noise."""
        n, size = self.target.n, len(self.noise)
        most = max(n, size - n)
        rank = min(n_atoms or size // 2, most)
        matrix = self.target.matrix - self._shift(rank) * self.target.sphere
        values, vectors = np.linalg.eigh(matrix)
        if n_atoms is None:
            edge = abs(leading_pairs(self.noise, 4, rng)[0][0])
            rank = int(np.clip(np.sum(np.abs(values) > 1.2 * edge), n, most))
        return spanning_points(vectors[:, np.argsort(-np.abs(values))[:rank]], n, 2, rng)

    def _shift(self, rank: int) -> float:
        """The multiple of ‖u‖⁴ that dependent codes add, such as those with exactly k nonzeros.

        It moves the eigenvalues that hold no atom from zero to two thirds of itself.
        """
        values = np.linalg.eigvalsh(self.target.matrix)
        start = np.argmin(values[len(values) - rank - 1 :] - values[: rank + 1])
        return 1.5 * float(np.median(values[start : start + len(values) - rank]))

    def estimate(self, atoms: np.ndarray) -> Estimate:
        """The least-squares fit nearest to `atoms`, with its errors."""
        fit = refine(fit_weights(self.target, atoms, shifted=True), steps=6)
        # Even Gaussian samples leave a variance of 4!/count in each coefficient of the cumulant.
        variance = max(24 / self.count, np.sum(self.noise**2) / self.target.form.size)
        sizes = np.sqrt(fit.losses() + 1e-3 * variance)[:, None]
        equations = NormalEquations(fit, np.full(fit.rank, 1e-6))
        sampling = CAUTION * equations.solve(pulls(fit, self.noise), 0.03) / sizes
        chance = CAUTION**2 * variance * self.target.n / (4 * sizes[:, 0] ** 2)
        return Estimate(fit.components, np.stack([sampling, self._splits(fit, sizes)]), chance)

    def overlooked(self, atoms: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Up to `count` peaks of the part of the cumulant that `atoms` do not explain."""
        return peaks(refine(fit_weights(self.target, atoms, shifted=True), steps=2), count, rng)[0]

    def _splits(self, fit: Fit, sizes: np.ndarray) -> np.ndarray:
        """How far each atom is from being one line, beyond what the noise explains.

        Two atoms at a ± d, fitted as one, leave ddᵀ in the residual's slice along a.
        """
        n = self.target.n
        index, weight = forms.products(n, 1, 1)
        lifted = forms.lift(fit.components, 2) * np.sign(fit.weights)[:, None] / sizes
        (widths, axes), (noise, _) = (
            widest_axes((lifted @ matrix)[:, index] * weight, fit.components)
            for matrix in (fit.residual, self.noise)
        )
        excess = np.maximum(widths - 1.5 * np.maximum(noise, np.median(noise)), 0)
        return np.sqrt(excess)[:, None] * axes
