"""The atoms from which the next polish starts."""

import numpy as np

from sosproof.recovery.dictionary.amp import Polish
from sosproof.recovery.dictionary.reliability import OVERLAP, TOLERANCE, Estimate
from sosproof.recovery.rows import unit_rows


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
    kept = ranked[(errors < (0.3 if n_atoms else 0.1)) | can_mend]
    if n_atoms is None:
        return kept, max(1, min(len(kept), n) // 3, n - len(kept))
    kept = kept[: n_atoms if spare else n_atoms - 1]
    doubtful = max(n_atoms - ranked.reliable_count(), 0)
    return kept, n_atoms + spare * (1 + (n > 7) + doubtful // 6) - len(kept)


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
    values, vectors = np.linalg.eigh(polish.correlations())
    chance = 1.1 + 3 * np.sqrt(len(values) / len(polish.weights))
    sums = vectors[:, values > chance].T[::-1] * np.sqrt(polish.strengths())
    return sums @ unit_rows(polish.atoms)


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


def dense_lines(samples: np.ndarray, count: int | None) -> np.ndarray:
    """Directions in which samples crowd, as those with a single atom do in few dimensions."""
    rows = samples[:3000] - np.median(samples[:3000], axis=0)
    lengths = np.linalg.norm(rows, axis=1)
    rows = unit_rows(rows[np.argsort(-lengths)[:1000]])
    distances = 1 - (rows @ rows.T) ** 2
    densities = np.exp(-distances / 0.01).sum(axis=1)
    order = np.argsort(-densities)
    # A peak is dense, and far from any denser point.
    gaps = np.where(np.tri(len(rows), k=-1, dtype=bool), distances[np.ix_(order, order)], 1).min(1)
    scores = densities[order] * np.minimum(gaps, 0.1) * (gaps > 0.02)
    count = count or min(int(np.sum(scores > 0.15 * scores.max())), 4 * rows.shape[1])
    return rows[order[np.argsort(-scores)[:count]]].astype(float)
