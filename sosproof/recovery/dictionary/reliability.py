"""Atoms together with the evidence of how far off each may be."""

from dataclasses import dataclass, replace

import numpy as np

from sosproof.recovery.dictionary.whitening import Whitening, looks_gaussian
from sosproof.recovery.rows import row_dots, unit_rows

#: An atom is reliable when a cautious estimate of its error, 1 − Cor, is below this.
TOLERANCE = 0.02
#: Doubtful atoms with a higher Cor than this are taken for the same one.
OVERLAP = 0.85


@dataclass(frozen=True)
class Estimate:
    """Whitened unit `atoms` (m × n), and for each the places where it might be instead.

    `doubts` (k × m × n) are displacements. `chance` (m) is the error to expect of an atom that
    stands out from Gaussian noise no more than this one does.
    """

    atoms: np.ndarray
    doubts: np.ndarray
    chance: np.ndarray

    def __getitem__(self, chosen: np.ndarray | slice) -> "Estimate":
        return Estimate(self.atoms[chosen], self.doubts[:, chosen], self.chance[chosen])

    def __len__(self) -> int:
        return len(self.atoms)

    def errors(self) -> np.ndarray:
        """The error of each atom in whitened coordinates."""
        return np.maximum(self.chance, self._turns(np.eye(self.atoms.shape[1])))

    def errors_in(self, whitening: Whitening) -> np.ndarray:
        """The worst of the errors in whitened, in standardised and in the given coordinates."""
        given = whitening.restore(np.eye(whitening.rank))
        return np.max([self.errors(), self._turns(whitening.backward), self._turns(given)], axis=0)

    def _turns(self, transform: np.ndarray) -> np.ndarray:
        atoms = self.atoms @ transform
        lengths = np.linalg.norm(atoms, axis=1, keepdims=True)
        moves = [across(doubt @ transform, unit_rows(atoms)) / lengths for doubt in self.doubts]
        return np.max([row_dots(move, move) for move in moves], axis=0)

    def ranked(self) -> "Estimate":
        """Best first. An atom that repeats a better one counts as wrong.

        Precise atoms may be as close as the tolerance tells apart; others need more room.
        """
        errors, cors = self.errors(), (self.atoms @ self.atoms.T) ** 2
        limits = np.clip(1 - 6 * errors, OVERLAP, 1 - TOLERANCE)
        order = np.argsort(errors, kind="stable")
        repeats = np.tril(cors[np.ix_(order, order)] > limits[order, None], -1).any(axis=1)
        chance = self.chance.copy()
        chance[order[repeats]] = np.inf
        return replace(self, chance=chance)[order[np.argsort(repeats, kind="stable")]]

    def pooled(self, other: "Estimate") -> "Estimate":
        """The atoms of both, ranked."""
        k = max(len(self.doubts), len(other.doubts))
        doubts = [np.resize(part.doubts, (k, *part.atoms.shape)) for part in (self, other)]
        chance = np.concatenate([self.chance, other.chance])
        return Estimate(np.vstack([self.atoms, other.atoms]), np.hstack(doubts), chance).ranked()

    def doubted(self, extra: float) -> "Estimate":
        """The same atoms, each with an error of at least `extra`."""
        return replace(self, chance=self.chance + extra)

    def with_shared_blame(self, strengths: np.ndarray) -> "Estimate":
        """Add a part of the strong atoms' mean error to each: wrong atoms pull their neighbours."""
        if len(self) <= self.atoms.shape[1]:
            return self
        excess = np.clip(self.errors() - TOLERANCE / 2, 0, 0.3)
        return replace(self, chance=self.chance + 0.2 * np.average(excess, weights=strengths))

    def reliable_count(self) -> int:
        return int(np.sum(self.errors() < TOLERANCE))

    def merit(self) -> float:
        """A soft count of the reliable atoms."""
        return float(np.sum(1 / (1 + self.errors() / TOLERANCE)))


def is_featureless(white: np.ndarray, atoms: np.ndarray) -> bool:
    """Whether the whitened samples lie no more and no less along any atom than at random.

    In a few dimensions, a few lines fit even Gaussian samples well, so no test of the fit will do.
    """
    n = white.shape[1]
    if n == 1:
        return looks_gaussian(white)
    weights = np.minimum(row_dots(white, white), 2 * n)
    cosines = atoms.astype(white.dtype) @ unit_rows(white).T
    power = np.square(cosines)
    departures = [cosines * power]
    for k in (4, 8, 16, 32):
        power = np.square(power)
        departures.append(power - float(np.prod(np.arange(1, k, 2) / np.arange(n, n + k, 2))))
    return not any(
        np.any(np.square(part @ weights) > 30 * np.square(part) @ np.square(weights))
        for part in departures
    )


def across(vectors: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """The part of each row that is orthogonal to its unit atom."""
    return vectors - row_dots(vectors, atoms)[:, None] * atoms
