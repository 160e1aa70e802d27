"""The atoms from which the next polish starts."""

import numpy as np

from sosproof.recovery.flattening import unit_rows
from sosproof.recovery.learning.polish import Polish
from sosproof.recovery.learning.reliability import OVERLAP, TOLERANCE, Estimate


def novel(candidates: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """The candidates that repeat none of the atoms, as unit rows."""
    candidates = unit_rows(candidates)
    return candidates[((candidates @ atoms.T) ** 2 < OVERLAP).all(axis=1)]


def survivors(ranked: Estimate, n_atoms: int | None, spare: bool) -> tuple[Estimate, int]:
    """The polished atoms that are worth keeping, and how many to add to them.

    `spare` atoms, beyond those wanted, open paths out of local optima, but they disturb dense codes.
    """
    errors = ranked.errors()
    _, shears, *_ = ranked.doubts
    can_mend = shears.any(axis=1) & np.isfinite(errors)
    kept = ranked[(errors < (0.3 if n_atoms else 0.1)) | can_mend]
    if n_atoms is None:
        return kept, max(3, len(kept) // 4, ranked.atoms.shape[1] - len(kept))
    kept = kept[: n_atoms if spare else n_atoms - 1]
    doubtful = max(n_atoms - ranked.reliable_count(), 0)
    return kept, n_atoms + spare * (2 + doubtful // 6) - len(kept)


def renewed(kept: Estimate, count: int, polish: Polish, hints: np.ndarray) -> np.ndarray:
    """The kept atoms, mended, and `count` more.

    These are halves of atoms that look like two, then `hints`, then sums of atoms that fire
    together, then badly explained samples.
    """
    splits, shears, echoes, *_ = kept.doubts
    atoms, splits = unit_rows(kept.atoms + shears), splits + echoes
    widths = np.sum(splits**2, axis=1)
    wide = np.argsort(-widths)[: min((count + 1) // 2, np.sum(widths > TOLERANCE))]
    steps = 0.3 * unit_rows(splits[wide])
    halves = atoms[wide] - steps
    atoms[wide] += steps
    others = novel(np.vstack([hints, _ensembles(polish)]), atoms)
    added = np.vstack([halves, others, polish.misfitted(count)])[:count]
    return unit_rows(np.vstack([atoms, added]))


def _ensembles(polish: Polish) -> np.ndarray:
    """Sums of atoms whose codes are correlated, as they are when they stand in for another."""
    codes = unit_rows(polish.codes * np.sqrt(polish.weights))
    values, vectors = np.linalg.eigh(codes @ codes.T)
    chance = 1.1 + 3 * np.sqrt(len(codes) / len(polish.weights))
    sums = vectors[:, values > chance].T[::-1] * np.sqrt(polish.strengths())
    return sums @ unit_rows(polish.atoms)
