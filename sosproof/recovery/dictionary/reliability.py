"""Atoms together with the evidence of how far off each may be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosproof.recovery.rows import row_dots, unit_rows

#: An atom is reliable when a cautious estimate of its error, 1 − Cor, is below this.
TOLERANCE = 0.02
#: Doubtful atoms with a higher Cor than this are taken for the same one.
OVERLAP = 0.85
#: An atom with a larger error than this is hardly known at all.
DOUBTFUL = 0.1
#: An answer whose median error is above this is no better than a guess.
HOPELESS = 0.12
#: Each atom takes this share of the mean error of the others.
SHARED_BLAME = 0.2


@dataclass(frozen=True)
class Estimate:
    """Whitened unit `atoms` (m × n), and for each the places where it might be instead.

    `doubts` (k × m × n) are displacements. `chance` (m) is the error to expect of an atom that
    stands out from Gaussian noise no more than this one does. `misfit` (m) is added to the errors
    of atoms that the samples may well single out, but that cannot be vouched for.
    """

    atoms: np.ndarray
    doubts: np.ndarray
    chance: np.ndarray
    misfit: np.ndarray

    @classmethod
    def of(cls, atoms: np.ndarray, errors: np.ndarray | float = 1.0) -> "Estimate":
        """Atoms whose errors have no direction. By default nothing vouches for them."""
        return cls(
            unit_rows(atoms),
            np.zeros((1, *atoms.shape)),
            np.full(len(atoms), errors),
            np.zeros(len(atoms)),
        )

    def __getitem__(self, chosen: np.ndarray | slice) -> "Estimate":
        parts = self.atoms[chosen], self.doubts[:, chosen], self.chance[chosen], self.misfit[chosen]
        return Estimate(*parts)

    def __len__(self) -> int:
        return len(self.atoms)

    def errors(self, frames: Sequence[np.ndarray] = ()) -> np.ndarray:
        """The worst error of each atom, in whitened coordinates and after each of these maps."""
        turns = map(self._turns, [np.eye(self.atoms.shape[1]), *frames])
        return np.max([self.chance, *turns], axis=0) + self.misfit

    def errors_at(self, atoms: np.ndarray) -> np.ndarray:
        """The errors of other unit atoms, as these vouch for them."""
        return np.min(1 - (atoms @ self.atoms.T) ** 2 + self.errors(), axis=1)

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
        chance, misfit = np.append(self.chance, other.chance), np.append(self.misfit, other.misfit)
        atoms = np.vstack([self.atoms, other.atoms])
        return Estimate(atoms, np.hstack(doubts), chance, misfit).ranked()

    def doubted(self, extra: np.ndarray | float) -> "Estimate":
        """The same atoms, with this much more misfit."""
        return replace(self, misfit=self.misfit + extra)

    def with_shared_blame(self, strengths: np.ndarray) -> "Estimate":
        """Add a part of the strong atoms' mean error to each: wrong atoms pull their neighbours."""
        if len(self) <= self.atoms.shape[1]:
            return self
        excess = np.clip(self.errors() - TOLERANCE / 2, 0, 0.3)
        return replace(
            self, chance=self.chance + SHARED_BLAME * np.average(excess, weights=strengths)
        )

    def wanted(self, n_atoms: int | None) -> "Estimate":
        """The first `n_atoms` of ranked atoms; with no number, those that are not far behind."""
        errors = self.errors()
        likely = errors[errors < DOUBTFUL]
        if n_atoms or not self.reliable_count():
            return self[: n_atoms or max(self.atoms.shape[1], likely.size)]
        return self[errors < np.clip(5 * np.median(likely), TOLERANCE, DOUBTFUL)]

    def is_hopeless(self) -> bool:
        """Whether the samples single out hardly any atoms, whatever the model."""
        errors = self.errors() - self.misfit
        return np.sum(errors < TOLERANCE) <= len(self) // 10 and np.median(errors) > HOPELESS

    def reliable_count(self) -> int:
        return int(np.sum(self.errors() < TOLERANCE))

    def merit(self) -> float:
        """A soft count of the reliable atoms."""
        return float(np.sum(1 / (1 + self.errors() / TOLERANCE)))


def across(vectors: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """The part of each row that is orthogonal to its unit atom."""
    return vectors - np.vecdot(vectors, atoms)[:, None] * atoms


def leak_errors(leaks: np.ndarray, atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the deviation of each atom's error, from the variance of j's weight in i."""
    gram = atoms @ atoms.T
    squares = np.diag(gram)[:, None] + 1e-150
    terms = leaks * np.maximum(squares.T - gram**2 / squares, 0) / squares
    return terms.sum(axis=1), np.sqrt(2 * row_dots(terms, terms))
