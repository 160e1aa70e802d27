"""How far polished atoms may be from the truth: one test for each way in which the polish errs."""

from dataclasses import replace

import numpy as np

from sosproof.recovery.dictionary.amp import Polish, peaks_of
from sosproof.recovery.dictionary.pursuit import FEW_DIMENSIONS, dense_lines
from sosproof.recovery.dictionary.reliability import DOUBTFUL, TOLERANCE, Estimate, across
from sosproof.recovery.dictionary.whitening import norms
from sosproof.recovery.rows import row_dots, unit_rows

#: The angle by which atoms are knocked aside before each half of the samples must find them again.
KNOCK = 0.25
#: The distance to where a half ends up is stated this many times over.
HALF_CAUTION = 1.5
#: One atom follows another if it fires in this much larger a share of that one's samples.
FOLLOWING = 0.35
#: The error for each unit of crosstalk, as seen with known dictionaries in 6 to 16 dimensions.
CROSSTALK_ERROR = 0.06
#: At this crosstalk it is twice that, and it then grows fast.
HEAVY_CROSSTALK = 0.21
#: Leaving a real atom out adds at least this to the log-determinant of the residuals' covariance.
NEEDED = 0.6
#: That is tried for atoms with less than this share of the median strength.
WEAK = 0.3
#: Below this share an atom may be needed and still not be real, so it is never reliable.
TOO_WEAK = 0.07
#: So few samples, or so few that use an atom, can be fitted exactly whatever they are.
FEWEST_SAMPLES = 80
FEWEST_USES = 8
#: On Gaussian samples a code explains up to this many times a residual's variance, in all.
OVERFIT = 500


def diagnose(polish: Polish) -> Estimate:
    """The atoms, with the errors that show on the samples that they were fitted to.

    The doubts are splits, shears and echoes, in this order.
    """
    doubts = np.stack([np.sqrt(2) * _splits(polish), _shears(polish), _echoes(polish)])
    chance = _crosstalk(polish) + _sampling(polish) + _scarcity(polish)
    return Estimate(unit_rows(polish.atoms), doubts, chance, np.zeros(len(chance)))


def cross_check(estimate: Estimate, halves: list[np.ndarray], rng: np.random.Generator) -> Estimate:
    """Add to the doubts how far from each atom each half of the samples ends up.

    An atom that fits a few samples by chance is not found again once it has been knocked aside.
    Crowded into few dimensions, even true atoms stay where they are knocked, since any of them span
    the samples. Each half then also starts afresh, from the lines on which its samples lie.
    """
    atoms, doubts = estimate.atoms, list(estimate.doubts)
    is_crowded = 2 <= atoms.shape[1] <= min(FEW_DIMENSIONS, len(atoms) - 1)
    closest = np.max((atoms @ atoms.T) ** 2 - np.eye(len(atoms)), axis=1, keepdims=True)
    angles = np.clip(0.3 * np.sqrt(np.abs(1 - closest)), KNOCK / 2, KNOCK)
    for half in halves:
        knocks = angles * unit_rows(across(rng.standard_normal(atoms.shape), atoms))
        starts = [atoms + knocks, *([dense_lines(half, len(atoms))] if is_crowded else [])]
        found = unit_rows(np.vstack([Polish(half, start, rng).run(16).atoms for start in starts]))
        nearest = found[np.abs(atoms @ found.T).argmax(axis=1)]
        doubts.append(HALF_CAUTION * across(nearest, atoms))
    return replace(estimate, doubts=np.stack(doubts))


def ablate(estimate: Estimate, polish: Polish) -> Estimate:
    """Count as wrong the weak atoms without which the others explain the samples as well.

    A spare atom can settle on a flaw of the denoisers, and stay there in both halves.
    """
    errors, strengths = estimate.errors(), polish.strengths()
    kept, chance = errors < DOUBTFUL, estimate.chance.copy()
    if not kept.any():
        return estimate
    strengths /= np.median(strengths[kept])
    weak = np.flatnonzero((errors < TOLERANCE) & (strengths < WEAK))
    rows = polish.samples.T[:: -(-len(polish.weights) // max(4000, 100 * len(kept)))]

    def misfit() -> float:
        without = Polish(rows, estimate.atoms[kept], polish.rng).run(8)
        return np.linalg.slogdet(without.covariance)[1]

    needed, full = 0, misfit() if weak.size else 0
    for index in weak[np.argsort(strengths[weak])]:
        kept[index] = False
        if misfit() < full + NEEDED:
            chance[index] = 1
        else:
            kept[index], needed = True, needed + 1
        if needed == 2:  # The stronger ones are real too.
            break
    return replace(estimate, chance=chance + TOLERANCE * (strengths < TOO_WEAK))


def _sampling(polish: Polish) -> np.ndarray:
    """Two standard errors, squared.

    The polish's weights make even Gaussian samples look a little structured. So the variance that
    a code explains is also taken without them, less what a denoiser gains by chance.
    """
    count, atoms = len(polish.weights), unit_rows(polish.atoms)
    codes = unit_rows(polish.codes - polish.codes.mean(axis=1, keepdims=True))
    explained = row_dots(codes @ polish.samples.T, atoms) ** 2
    explained -= OVERFIT * row_dots(atoms @ polish.covariance, atoms)
    shortfall = count * polish.strengths() / np.maximum(explained, 1e-9)
    return 4 * polish.variances() * np.maximum(shortfall, 1)


def _scarcity(polish: Polish) -> np.ndarray:
    """An error that passes the tolerance when the samples, or those that use the atom, are few."""
    energies = np.square(polish.codes) * polish.weights
    users = energies.sum(axis=1, dtype=float) ** 2 / (row_dots(energies, energies) + 1e-30)
    return (
        TOLERANCE
        * np.maximum(FEWEST_SAMPLES / len(polish.weights), FEWEST_USES / (users + 1e-3)) ** 2
    )


def _crosstalk(polish: Polish) -> np.ndarray:
    """The error from each atom's overlap with the others, over the strength of its code.

    Message passing is unbiased for orthogonal atoms, and in the limit of many dimensions.
    """
    readers = polish.atoms @ polish.sphering.T
    directions = unit_rows(readers)
    overlaps = np.sum(np.square(np.square(directions @ directions.T)), axis=1) - 1
    signals = np.square(polish.codes) @ polish.weights * row_dots(readers, readers)
    crosstalk = np.abs(overlaps) / (signals + 1e-12)
    return CROSSTALK_ERROR * crosstalk * (1 + (crosstalk / HEAVY_CROSSTALK) ** 2)


def _splits(polish: Polish) -> np.ndarray:
    """For each atom, the direction and angle in which the residuals grow with its code.

    Two atoms at a ± d, fitted as one, leave the residual ±d times the code. The direction is
    sought on the even samples and measured on the odd ones, so that noise does not inflate it.
    """
    n, sphered = len(polish.sphered), polish.sphered
    readers = unit_rows(polish.atoms @ polish.sphering.T).astype(np.float32)
    slopes = _slope_weights(polish)
    even, even_slopes = sphered[:, ::2].copy(), slopes[:, ::2].copy()
    axes = polish.rng.standard_normal(readers.shape, dtype=np.float32)
    for _ in range(8):
        axes = unit_rows(across(((axes @ even) * even_slopes) @ even.T, readers))
    odd, odd_slopes = sphered[:, 1::2].copy(), 2 * slopes[:, 1::2]
    growth, own = (row_dots(np.square(rows @ odd), odd_slopes) for rows in (axes, readers))
    if n > 2:  # Growth in all directions alike only says that such samples are hard to explain.
        total = odd_slopes @ (n * polish.misfits[1::2])
        growth -= np.maximum(total - growth - own, 0) / (n - 2)
    # No split can account for more than the whole of the residuals' variance.
    widths = np.sqrt(np.clip(growth, 0, 1 / polish.strengths()))
    return widths[:, None] * across(
        axes @ np.linalg.inv(polish.sphering).T, unit_rows(polish.atoms)
    )


def _slope_weights(polish: Polish) -> np.ndarray:
    """For each atom, weights on the samples that give a quantity's slope against the squared code.

    The slope is shrunk where that square hardly varies, as for ±1 codes.
    """
    energies = np.square(polish.codes)
    energies *= row_dots(polish.atoms, polish.atoms).astype(np.float32)[:, None]
    slopes = (energies - (energies @ polish.weights)[:, None]) * polish.weights
    slopes /= (np.square(energies) @ polish.weights)[:, None] + 1e-20
    return slopes


def _shears(polish: Polish) -> np.ndarray:
    """For each atom, the sum of the others that fire in proportion whenever it does.

    If a + b stands in for a, then b makes up for it, and no residual betrays the error.
    """
    weighted = polish.codes * polish.weights
    agreement = weighted @ np.tanh(polish.codes / polish.thresholds()).T
    agreement /= np.abs(weighted).sum(axis=1, keepdims=True) + 1e-20
    np.fill_diagonal(agreement, 0)
    gram = weighted @ polish.codes.T
    slopes = np.where(np.abs(agreement) > FOLLOWING, gram / (np.diag(gram)[:, None] + 1e-20), 0)
    return slopes @ polish.atoms / (norms(polish.atoms)[:, None] + 1e-20)


def _echoes(polish: Polish) -> np.ndarray:
    """For each atom, the other that fires with either sign whenever it does, to scale.

    That is how a split shows when another atom takes up its residual, and any two lines would do
    in the plane of codes that fire together.
    """
    sizes = np.abs(polish.codes - peaks_of(polish.codes))
    firing = np.tanh(np.square(sizes / polish.thresholds()))
    firing -= (firing @ polish.weights)[:, None]
    weighted = sizes * polish.weights
    excess = weighted @ firing.T / (weighted.sum(axis=1, keepdims=True) + 1e-20)
    np.fill_diagonal(excess, 0)
    others = excess.argmax(axis=1)
    slopes = row_dots(weighted, sizes[others]) / (row_dots(weighted, sizes) + 1e-20)
    slopes = np.where(excess.max(axis=1) > FOLLOWING, slopes, 0) / (norms(polish.atoms) + 1e-20)
    return slopes[:, None] * polish.atoms[others]
