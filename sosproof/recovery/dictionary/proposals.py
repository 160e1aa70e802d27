"""The atoms from which the next polish starts."""

import numpy as np

from sosproof.recovery.dictionary.amp import Polish
from sosproof.recovery.dictionary.reliability import DOUBTFUL, OVERLAP, TOLERANCE, Estimate
from sosproof.recovery.rows import unit_rows

#: When the number of atoms is known, those with a smaller error than this are polished again.
MENDABLE = 0.3
#: The halves of an atom that looks like two start this far to each side of it.
SPLIT_ANGLE = 0.3


def novel(candidates: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """The candidates that repeat none of the atoms, as unit rows."""
    candidates = unit_rows(candidates)
    return candidates[((candidates @ atoms.T) ** 2 < OVERLAP).all(axis=1)]


def survivors(ranked: Estimate, n_atoms: int | None, spare: bool) -> tuple[Estimate, int]:
    """The polished atoms that are worth keeping, and how many to add to them.

    `spare` atoms, beyond those wanted, open paths out of local optima but disturb dense codes.
    """
    errors, n = ranked.errors(), ranked.atoms.shape[1]
    _, shears, *_ = ranked.doubts
    can_mend = shears.any(axis=1) & np.isfinite(errors)
    kept = ranked[(errors < (MENDABLE if n_atoms else DOUBTFUL)) | can_mend]
    if n_atoms is None:
        return kept, max(1, min(len(kept), n) // 3, n - len(kept))
    kept = kept[: n_atoms if spare else n_atoms - 1]
    doubtful = max(n_atoms - ranked.reliable_count(), 0)
    return kept, n_atoms + spare * (1 + (n > 7) + doubtful // 6) - len(kept)


def renewed(kept: Estimate, count: int, polish: Polish, hints: np.ndarray) -> np.ndarray:
    """The kept atoms, mended, and `count` more.

    These are halves of atoms that look like two, then `hints`, then badly explained samples.
    """
    splits, shears, echoes, *_ = kept.doubts
    atoms, splits = unit_rows(kept.atoms + shears), splits + echoes
    widths = np.sum(splits**2, axis=1)
    wide = np.argsort(-widths)[: min((count + 1) // 2, np.sum(widths > TOLERANCE))]
    steps = SPLIT_ANGLE * unit_rows(splits[wide])
    halves = atoms[wide] - steps
    atoms[wide] += steps
    added = np.vstack([halves, novel(hints, atoms), polish.misfitted(count)])[:count]
    return unit_rows(np.vstack([atoms, added]))


def reanchored(polish: Polish, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chosen atoms and one more, for codes whose sum with these weights is nearly constant.

    One atom can then pass for an offset, and the others for their differences from it. The atoms'
    mean lies along the largest residual, and a guess at it on the right side is enough.
    """
    scales = np.sqrt(polish.strengths()[chosen]) / np.copysign(np.abs(weights) + 1e-9, weights)
    differences = unit_rows(polish.atoms[chosen]) * scales[:, None]
    differences = np.vstack([differences, np.zeros(differences.shape[1])])
    differences -= differences.mean(axis=0)
    side = polish.rng.choice([-0.7, 0.7]) * np.linalg.norm(differences, axis=1).mean()
    return unit_rows(differences + side * np.linalg.eigh(polish.covariance)[1][:, -1])
