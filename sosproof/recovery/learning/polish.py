"""Polishing atoms on the samples, by approximate message passing.

Each sweep reads every code off the residual that the other atoms leave, denoises it, and fits the
atoms to the denoised codes by least squares. The denoisers have mean slope zero, so an atom's
errors do not return to it through its neighbours. With very sparse codes this is hard thresholding;
with nearly Gaussian ones it is alternating least squares on the cumulants; with as many atoms as
features it is maximum-likelihood ICA. The residual's covariance stands in for a noise model.
"""

from dataclasses import replace

import numpy as np

from sosproof.recovery.flattening import row_dots, unit_rows
from sosproof.recovery.learning.reliability import Estimate, across, widest_axes
from sosproof.recovery.learning.scores import denoise

DAMPING = 0.6
#: Sweeps that only infer the codes, before the atoms first move.
PRIOR = 1.0
WARM_UP = 3
HEAT = 0.03
HOT = 4
#: The angle by which atoms are knocked aside before each half of the samples must find them again.
KNOCK = 0.25
TWINS = 0.95
SINGLE = np.float32


class Polish:
    """Atoms (rows), with codes and residuals for the whitened `samples` (columns, from here on)."""

    def __init__(self, samples: np.ndarray, atoms: np.ndarray, rng: np.random.Generator) -> None:
        self.samples = np.ascontiguousarray(samples.T)
        self.atoms = atoms.astype(float)
        self.codes = np.zeros((len(atoms), len(samples)), dtype=SINGLE)
        self.weights = np.full(len(samples), 1 / len(samples), dtype=SINGLE)
        self._rng = rng

    def run(self, sweeps: int = 32) -> "Polish":
        """Anneal, then sweep until the atoms move less than their standard errors, or `sweeps` times."""
        noise = self._rng.standard_normal(self.samples.shape, dtype=SINGLE)
        noise *= np.sqrt(HEAT)
        noise += self.samples
        self._sweep(noise, WARM_UP, learn=False)
        self._sweep(noise, HOT)
        for _ in range(sweeps // 4):
            before = unit_rows(self.atoms)
            self._reseed_twins()
            self._sweep(self.samples, 4)
            moves = across(unit_rows(self.atoms), before)
            if np.mean(row_dots(moves, moves) > 2 * self.variances() + 1e-8) <= 0.05:
                break
        self._update_residuals(self.samples)
        return self

    def _reseed_twins(self) -> None:
        """Of two atoms that have run together, send the weaker to a badly explained sample.

        Left alone, such twins take huge opposite codes and explain a whole plane.
        """
        atoms = unit_rows(self.atoms)
        order = np.argsort(-self.strengths())
        twins = order[np.tril((atoms[order] @ atoms[order].T) ** 2 > TWINS, -1).any(axis=1)]
        if twins.size:
            self.codes[((atoms @ atoms[twins].T) ** 2 > TWINS).any(axis=1)] = 0
            self.atoms[twins] = self.misfitted(twins.size)

    def misfitted(self, count: int) -> np.ndarray:
        """Directions of some of the samples that are explained worst."""
        worst = np.argsort(-self.misfits)[: max(4 * count, len(self.misfits) // 100)]
        rows = self.samples.T[self._rng.choice(worst, count)]
        return unit_rows(rows + 0.05 * self._rng.standard_normal(rows.shape))

    def _sweep(self, samples: np.ndarray, times: int, learn: bool = True) -> None:
        for _ in range(times):
            self._update_residuals(samples)
            self._update_codes()
            if learn:
                self._update_atoms(samples)

    def _update_residuals(self, samples: np.ndarray) -> None:
        self.residuals = samples - self.atoms.T.astype(SINGLE) @ self.codes
        self.residuals -= (self.residuals @ self.weights)[:, None]
        covariance = ((self.residuals * self.weights) @ self.residuals.T).astype(float)
        floor = 1e-7 + 1e-6 * np.trace(covariance)
        self.covariance = covariance + floor * np.eye(len(covariance))

    def _update_codes(self) -> None:
        n = len(self.samples)
        sphering = np.linalg.inv(np.linalg.cholesky(self.covariance))
        sphered = sphering.astype(SINGLE) @ self.residuals
        # Scale each atom so that its code is read with noise of variance 1.
        readers = self.atoms @ sphering.T
        lengths = np.linalg.norm(readers, axis=1, keepdims=True) + 1e-12
        self.atoms /= lengths
        self.codes *= lengths.astype(SINGLE)
        readings = (readers / lengths).astype(SINGLE) @ sphered
        self.misfits = np.einsum("ij,ij->j", sphered, sphered) / n
        spreads = self._spreads(readings)
        readings += self.codes
        head = readings[:, :255]
        readings -= np.partition(head, head.shape[1] // 2)[:, head.shape[1] // 2, None]
        readings /= spreads
        denoised = denoise(readings)
        denoised *= spreads
        denoised *= DAMPING
        self.codes *= 1 - DAMPING
        self.codes += denoised
        self.codes -= (self.codes @ self.weights)[:, None]

    def _spreads(self, readings: np.ndarray) -> np.ndarray:
        """Weigh the samples, and return the size of the noise in each reading.

        Some samples are explained better than others. Their misfits count in so far as they
        vary more than those of Gaussian residuals would.
        """
        n, prior = len(self.samples), PRIOR
        variances = (prior + self.misfits) / (prior + 1)
        self.weights = 1 / variances
        self.weights /= self.weights.sum()
        spreads = np.square(readings)
        spreads *= -0.999 / (n * (prior + 1))  # A reading must not set its own scale.
        spreads += variances
        return np.sqrt(spreads, out=spreads)

    def _update_atoms(self, samples: np.ndarray) -> None:
        weighted = self.codes * self.weights
        gram = (weighted @ self.codes.T).astype(float)
        inertia = np.diag(0.02 * np.diag(gram) + 1e-6)
        self.atoms = np.linalg.solve(gram + inertia, weighted @ samples.T + inertia @ self.atoms)

    def strengths(self) -> np.ndarray:
        """The variance that each atom explains."""
        return np.square(self.codes) @ self.weights * row_dots(self.atoms, self.atoms) + 1e-12

    def variances(self) -> np.ndarray:
        """The squared standard error of each atom's direction, were the codes known."""
        return np.trace(self.covariance) / (len(self.weights) * self.strengths())

    def crosstalk(self) -> np.ndarray:
        """A measure of the bias in each atom: its overlap with others, over its code's strength.

        Message passing is exact for independent atoms, and in the limit of many dimensions.
        """
        gram = self.atoms @ np.linalg.solve(self.covariance, self.atoms.T)
        lengths = np.diag(gram) + 1e-20
        overlaps = np.sum((gram**2 / np.outer(lengths, lengths)) ** 2, axis=1) - 1
        return overlaps / (np.square(self.codes) @ self.weights * lengths + 1e-12)

    def ensembles(self) -> np.ndarray:
        """Sums of atoms whose codes are correlated, as they are when they stand in for another."""
        codes = unit_rows(self.codes * np.sqrt(self.weights))
        values, vectors = np.linalg.eigh(codes @ codes.T)
        chance = 1.1 + 3 * np.sqrt(len(codes) / len(self.weights))
        sums = vectors[:, values > chance].T[::-1] * np.sqrt(self.strengths())
        return sums @ unit_rows(self.atoms)

    def splits(self) -> np.ndarray:
        """For each atom, the direction and angle in which residuals grow with its code.

        Two atoms at a ± d, fitted as one, leave the residual ±d times the code.
        """
        energies = np.square(self.codes) * row_dots(self.atoms, self.atoms).astype(SINGLE)[:, None]
        regressors = (energies - (energies @ self.weights)[:, None]) * self.weights
        regressors /= (np.square(energies) @ self.weights)[:, None] + 1e-20
        slices = np.stack([(self.residuals * row) @ self.residuals.T for row in regressors])
        widths, axes = widest_axes(slices, unit_rows(self.atoms))
        room = row_dots(axes @ self.covariance, axes) / self.strengths()
        return np.sqrt(np.minimum(widths, room))[:, None] * axes

    def shears(self) -> np.ndarray:
        """For each atom, the sum of the others that fire in proportion whenever it does.

        If a + b stands in for a, then b makes up for it, and no residual betrays the error.
        """
        weighted = self.codes * self.weights
        agreement = weighted @ np.tanh(self.codes / 2).T
        agreement /= np.abs(weighted).sum(axis=1, keepdims=True) + 1e-20
        np.fill_diagonal(agreement, 0)
        gram = weighted @ self.codes.T
        slopes = np.where(np.abs(agreement) > 0.35, gram / (np.diag(gram)[:, None] + 1e-20), 0)
        return slopes @ self.atoms / np.linalg.norm(self.atoms, axis=1, keepdims=True)

    def echoes(self) -> np.ndarray:
        """For each atom, the other that fires with either sign whenever it does, to scale.

        That is how a split shows when another atom takes up its residual.
        """
        sizes = np.abs(self.codes - np.median(self.codes[:, :255], axis=1, keepdims=True))
        firing = np.tanh(np.square(sizes / 2))
        firing -= (firing @ self.weights)[:, None]
        weighted = sizes * self.weights
        excess = weighted @ firing.T / (weighted.sum(axis=1, keepdims=True) + 1e-20)
        np.fill_diagonal(excess, 0)
        others = excess.argmax(axis=1)
        slopes = row_dots(weighted, sizes[others]) / (row_dots(weighted, sizes) + 1e-20)
        slopes *= (excess.max(axis=1) > 0.35) / np.linalg.norm(self.atoms, axis=1)
        return slopes[:, None] * self.atoms[others]

    def estimate(self) -> Estimate:
        """The atoms, with the errors that show on the samples that they were fitted to."""
        doubts = np.stack([np.sqrt(2) * self.splits(), self.shears(), self.echoes()])
        return Estimate(
            unit_rows(self.atoms), doubts, 4 * self.variances() + 0.07 * self.crosstalk()
        )


def cross_check(estimate: Estimate, halves: list[np.ndarray], rng: np.random.Generator) -> Estimate:
    """Add to the doubts how far from each atom each half of the samples ends up.

    An atom that fits a few samples by chance is not found again once it has been knocked aside.
    """
    atoms, doubts = estimate.atoms, list(estimate.doubts)
    for half in halves:
        knocks = KNOCK * unit_rows(across(rng.standard_normal(atoms.shape), atoms))
        found = unit_rows(Polish(half, atoms + knocks, rng).run(16).atoms)
        cosines = atoms @ found.T
        doubts.append(1.5 * across(found[np.abs(cosines).argmax(axis=1)], atoms))
    return replace(estimate, doubts=np.stack(doubts))
