"""Atoms from a cumulant of the samples.

The cumulant is gathered for each half of the samples. Half their difference is then a draw of the
noise in their mean, from which each atom's error follows.
"""

from collections.abc import Iterable, Sequence
from math import factorial

import numpy as np

from sosproof.recovery.dictionary.reliability import Estimate
from sosproof.recovery.moments import Cumulants
from sosproof.recovery.rows import row_dots
from sosproof.recovery.tensor.flattening import Target, leading_pairs
from sosproof.recovery.tensor.least_squares import Fit, NormalEquations, fit_weights, pulls, refine
from sosproof.recovery.tensor.selection import peaks
from sosproof.recovery.tensor.subspace_power import spanning_points
from sosproof.sdp import forms

#: Sampling errors are stated at this many standard deviations.
CAUTION = 2.0
#: A residual, or an eigenvalue, is more than noise if it is this many times that of the halves.
RESIDUAL_MARGIN = 1.5
EIGENVALUE_MARGIN = 1.2


class Cumulant:
    """The cumulant of whitened samples, which come in chunks of two halves, and its noise."""

    def __init__(self, chunks: Iterable[Sequence[np.ndarray]], n: int, order: int) -> None:
        sums, count = (Cumulants(n, order), Cumulants(n, order)), 0
        for halves in chunks:
            for total, rows in zip(sums, halves):
                total.add(rows)
                count += len(rows)
        first, second = (total.form() for total in sums)
        self.target = Target((first + second) / 2, n, order)
        self.noise = Target((first - second) / 2, n, order)
        # Gaussian samples would leave a variance of d!/count in each coefficient.
        self.variance = max(factorial(order) / max(count, 1), np.mean(self.noise.form**2))
        #: The most atoms that leave room for an error in the flattening, and in the fit.
        self.capacity = min(len(self.target.matrix) - 1, (len(first) - 2) // n)

    def decompose(self, n_atoms: int | None, rng: np.random.Generator) -> np.ndarray:
        """Atoms by the subspace power method: `n_atoms` at most, or as many as clear the noise."""
        target = self.target
        matrix, n = target.matrix, target.n
        most = max(n, len(matrix) - n)
        rank = min(n_atoms or len(matrix) // 2, most)
        if target.order == 4 and n > 2:  # In the plane a shift only turns the atoms.
            matrix = matrix - self._shift(rank) * target.sphere
        values, vectors = np.linalg.eigh(matrix)
        if n_atoms is None:
            edge = abs(leading_pairs(self.noise.matrix, 4, rng)[0][0])
            rank = int(np.clip(np.sum(np.abs(values) > EIGENVALUE_MARGIN * edge), n, most))
        return spanning_points(vectors[:, np.argsort(-np.abs(values))[:rank]], n, target.half, rng)

    def _shift(self, rank: int) -> float:
        """The multiple of ‖u‖⁴ that dependent codes add, such as those with exactly k nonzeros.

        It moves the eigenvalues that hold no atom from zero to two thirds of itself. If two runs of
        eigenvalues are equally level, as for three atoms in three dimensions, it is the smaller.
        """
        values = np.linalg.eigvalsh(self.target.matrix)
        lows, highs = values[: rank + 1], values[len(values) - rank - 1 :]
        start = np.argmin(highs - lows + 0.05 * np.abs(highs + lows))
        return 1.5 * float(np.median(values[start : start + len(values) - rank]))

    def overlooked(self, atoms: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Up to `count` peaks of the part of the cumulant that `atoms` do not explain."""
        if not (count and 0 < len(atoms) < self.capacity):
            return atoms[:0]
        fit = self._fit(atoms, steps=2)
        return atoms[:0] if fit.exact else peaks(fit, count, rng)[0]

    def _fit(self, atoms: np.ndarray, steps: int) -> Fit:
        return refine(fit_weights(self.target, atoms, shifted=True), steps)

    def estimate(self, atoms: np.ndarray) -> Estimate:
        """The least-squares fit nearest to at most `capacity` atoms, with its errors."""
        fit, n, order = self._fit(atoms, steps=8), self.target.n, self.target.order
        sizes = np.sqrt(np.abs(fit.losses()) + 1e-3 * self.variance)[:, None]
        equations = NormalEquations(fit, np.full(fit.rank, 1e-6))
        sampling = equations.solve(pulls(fit, self.noise.matrix), 0.03) / sizes
        # An atom whose weight differs much between the halves rests on a few samples.
        imbalance = (order * row_dots(sampling, fit.components)) ** 2
        chance = 1.5 * self.variance * n / (order * sizes[:, 0] ** 2)
        doubts = np.stack([CAUTION * sampling, self._splits(fit, sizes)])
        chance = np.maximum(chance, imbalance**2) + self._bias(fit)
        estimate = Estimate(fit.components, doubts, chance, np.zeros(fit.rank))
        return estimate.with_shared_blame(sizes[:, 0])

    def _bias(self, fit: Fit) -> float:
        """An error for all the atoms if the fit misses by more than the noise.

        The codes then depend on one another, or atoms are lacking.
        """
        noise = np.mean(self.noise.form**2) * fit.freedom
        return (
            4
            * max(fit.error - RESIDUAL_MARGIN * noise, 0)
            / (fit.weights @ fit.weights + self.variance)
        )

    def _splits(self, fit: Fit, sizes: np.ndarray) -> np.ndarray:
        """How far each atom is from being one line, beyond what the noise explains.

        Two atoms at a ± d, fitted as one, leave ddᵀ in the residual's slice along a.
        """
        n, order, half = self.target.n, self.target.order, self.target.half
        index, weight = forms.products(n, 1, 1)
        lifted = forms.lift(fit.components, order - 2) * np.sign(fit.weights)[:, None] / sizes

        def widest(form: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            slices = lifted @ forms.flatten(form, n, order - 2, 2)
            return _widest_axes(slices[:, index] * weight, fit.components)

        widths, axes = widest(forms.unflatten(fit.residual, n, half, half))
        noise, _ = widest(self.noise.form)
        excess = np.maximum(widths - RESIDUAL_MARGIN * np.maximum(noise, np.median(noise)), 0)
        return np.sqrt(excess)[:, None] * axes


def _widest_axes(slices: np.ndarray, atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each symmetric matrix, its top eigenvalue and eigenvector across its unit atom.

    Noise spreads the eigenvalues both ways, so the most negative one is taken off.
    """
    projectors = np.eye(atoms.shape[1]) - atoms[:, :, None] * atoms[:, None, :]
    values, vectors = np.linalg.eigh(projectors @ slices @ projectors)
    return np.maximum(values[:, -1] + values[:, 0], 0), vectors[:, :, -1]
