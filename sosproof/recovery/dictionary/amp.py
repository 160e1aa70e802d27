"""Polishing atoms on the samples, by approximate message passing.

Each sweep reads every code off the residual that the other atoms leave, denoises it, and fits the
atoms to the denoised codes by least squares. The denoisers have mean slope zero, so an atom's
errors do not return to it through its neighbours. With very sparse codes this is hard thresholding,
and with nearly Gaussian ones it is alternating least squares on the cumulants. The residuals'
covariance stands in for a noise model.
"""

import numpy as np

from sosproof.recovery.dictionary.denoisers import denoise
from sosproof.recovery.dictionary.reliability import across
from sosproof.recovery.rows import row_dots, unit_rows

#: The share of a new code that replaces the old one. More lets samples with many atoms oscillate.
DAMPING = 0.6
#: The variance of the noise added in the first sweeps, which smooths narrow optima away.
HEAT = 0.03
#: Two atoms with a higher Cor than this have run together.
TWINS = 0.95
#: No direction is read by more than this many times its share of the atoms.
CROWDING = 1.8
#: A code fires when it exceeds this many deviations of the noise, plus this share of its own.
FIRING = 2.0
FAINT = 0.12


class Polish:
    """Atoms (rows) with the codes and residuals of whitened samples.

    Samples come as rows but are kept as columns, in single precision, which is much faster.
    """

    def __init__(self, samples: np.ndarray, atoms: np.ndarray, rng: np.random.Generator) -> None:
        self.samples = np.ascontiguousarray(samples.T)
        self.atoms = atoms.astype(float)
        self.codes = np.zeros((len(atoms), len(samples)), dtype=np.float32)
        self.weights = np.full(len(samples), 1 / len(samples), dtype=np.float32)
        self.rng = rng

    def run(self, sweeps: int = 32) -> "Polish":
        """Anneal, then sweep until the atoms move by no more than their standard errors."""
        heated = self.rng.standard_normal(self.samples.shape, dtype=np.float32)
        heated *= HEAT**0.5
        heated += self.samples
        self._sweep(heated, 3, learn=False)
        self._sweep(heated, 4)
        for _ in range(sweeps // 4):
            before = unit_rows(self.atoms)
            self._reseed_twins()
            self._sweep(self.samples, 4)
            moves = across(unit_rows(self.atoms), before)
            if np.mean(row_dots(moves, moves) > 2 * self.variances() + 1e-8) <= 0.05:
                break
        self._update_residuals(self.samples)
        return self

    def strengths(self) -> np.ndarray:
        """The variance that each atom explains."""
        return np.square(self.codes) @ self.weights * row_dots(self.atoms, self.atoms) + 1e-12

    def variances(self) -> np.ndarray:
        """The squared standard error of each atom's direction, were the codes known."""
        return np.trace(self.covariance) / (len(self.weights) * self.strengths())

    def correlations(self) -> np.ndarray:
        """The correlation matrix of the codes."""
        codes = unit_rows(self.codes * np.sqrt(self.weights))
        return (codes @ codes.T).astype(float)

    def thresholds(self) -> np.ndarray:
        """A column of the sizes at which codes count as firing: above the noise, and not tiny."""
        return FIRING + FAINT * np.sqrt(np.square(self.codes) @ self.weights)[:, None]

    def nearest(self, atoms: np.ndarray) -> np.ndarray:
        """The numbers of the polished atoms that these stand for."""
        return np.unique(np.abs(atoms @ unit_rows(self.atoms).T).argmax(axis=1))

    def misfitted(self, count: int) -> np.ndarray:
        """Directions near some of the samples that are explained worst."""
        worst = np.argsort(-self.misfits)[: max(4 * count, len(self.misfits) // 100)]
        rows = self.samples.T[self.rng.choice(worst, count)]
        return unit_rows(rows + 0.05 * self.rng.standard_normal(rows.shape))

    def _reseed_twins(self) -> None:
        """Of two atoms that have run together, send the weaker to a badly explained sample.

        Left alone, such twins take huge opposite codes and explain a whole plane.
        """
        order = np.argsort(-self.strengths())
        atoms = unit_rows(self.atoms[order])
        pairs = np.tril((atoms @ atoms.T) ** 2 > TWINS, -1)
        weaker = order[pairs.any(axis=1)]
        if weaker.size:
            self.codes[order[pairs.any(axis=0) | pairs.any(axis=1)]] = 0
            self.atoms[weaker] = self.misfitted(weaker.size)

    def _sweep(self, samples: np.ndarray, times: int, learn: bool = True) -> None:
        for _ in range(times):
            self._update_residuals(samples)
            self._update_codes()
            if learn:
                self._update_atoms(samples)

    def _update_residuals(self, samples: np.ndarray) -> None:
        """Also `sphering`, which gives them unit covariance, and their mean squares after it."""
        residuals = self.atoms.T.astype(np.float32) @ self.codes
        np.subtract(samples, residuals, out=residuals)
        residuals -= (residuals @ self.weights)[:, None]
        covariance = ((residuals * self.weights) @ residuals.T).astype(float)
        floor = 1e-7 + 1e-5 * np.diag(covariance).max()  # Above the rounding of the product.
        self.covariance = covariance + floor * np.eye(len(covariance))
        self.sphering = np.linalg.inv(np.linalg.cholesky(self.covariance))
        self.sphered = self.sphering.astype(np.float32) @ residuals
        self.misfits = np.einsum("ij,ij->j", self.sphered, self.sphered) / len(covariance)

    def _update_codes(self) -> None:
        # Scale each atom so that its code is read with noise of variance 1.
        sphered = self.atoms @ self.sphering.T
        readers = _readers(sphered)
        lengths = row_dots(readers, sphered)[:, None] + 1e-12
        self.atoms /= lengths
        self.codes *= lengths.astype(np.float32)
        readings = readers.astype(np.float32) @ self.sphered
        spreads = self._spreads(readings)
        readings += self.codes
        readings -= peaks_of(readings)
        readings /= spreads
        np.clip(readings, -1e6, 1e6, out=readings)
        denoised = denoise(readings, DAMPING)
        denoised *= spreads
        self.codes *= 1 - DAMPING
        self.codes += denoised
        self.codes -= (self.codes @ self.weights)[:, None]

    def _spreads(self, readings: np.ndarray) -> np.ndarray:
        """Weigh the samples, and return the size of the noise in each reading.

        With more atoms than dimensions, a sample that uses many is read with more noise. So its
        variance is taken up to halfway from the usual one to its own misfit, the reading aside.
        """
        self.weights = 1 / (1 + self.misfits)
        self.weights /= self.weights.sum()
        n = len(self.samples)
        share = float(np.clip(1.5 * (len(readings) / n - 1), 0, 0.5))
        spreads = np.square(readings)
        spreads *= -0.999 * share / n
        spreads += 1 - share + share * self.misfits
        return np.sqrt(spreads, out=spreads)

    def _update_atoms(self, samples: np.ndarray) -> None:
        weighted = self.codes * self.weights
        gram = (weighted @ self.codes.T).astype(float)
        inertia = np.diag(0.02 * np.diag(gram) + 1e-6)
        self.atoms = np.linalg.solve(gram + inertia, weighted @ samples.T + inertia @ self.atoms)


def _readers(atoms: np.ndarray) -> np.ndarray:
    """For each sphered atom, the unit direction in which to read its code.

    That is the atom itself, except that a direction which too many atoms share is discounted: they
    would all answer a residual in it at once, and overshoot. Dependent codes make such directions.
    """
    m, n = atoms.shape
    bound, discount = CROWDING * max(m / n, 1), np.eye(n)
    for _ in range(6):
        rows = unit_rows(atoms @ discount)
        loads, axes = np.linalg.eigh(rows.T @ rows)
        if loads[-1] <= 1.1 * bound:
            break
        discount = discount @ axes * np.sqrt(bound / np.maximum(loads, bound))
    return unit_rows(atoms @ discount @ discount.T)


def peaks_of(codes: np.ndarray) -> np.ndarray:
    """A column of rough medians: where each sparse code is when its atom is not in use."""
    head = codes[:, :255]
    middle = head.shape[1] // 2
    return np.partition(head, middle)[:, middle, None]
