"""Independent component analysis: as many atoms as dimensions, so that codes are read linearly.

FastICA comes near. Newton's method on the likelihood then finishes, with each source's score
learned from the data (Pham and Garat). Its equations hold in each block of the samples on its own,
which gives the errors that refitting on resampled blocks would, at no further cost.
"""

from typing import NamedTuple

import numpy as np

from sosproof.recovery.dictionary.denoisers import Scores, peak_widths
from sosproof.recovery.dictionary.dependence import (
    Move,
    beyond_chance,
    dependence_errors,
    rivalry,
    simplex_errors,
    turned_kurtoses,
    unevenness,
)
from sosproof.recovery.dictionary.pursuit import FEW_DIMENSIONS
from sosproof.recovery.dictionary.reliability import TOLERANCE, Estimate, leak_errors
from sosproof.recovery.dictionary.samples import RUNS, spread_rows
from sosproof.recovery.dictionary.whitening import inverse_root, norms
from sosproof.recovery.rows import row_dots

#: FastICA starts, and scores are learned, on this many rows, or this many for each dimension.
PART = 3000
PART_PER_DIMENSION = 80
#: The model is checked on this many times as many.
CHECKED_PARTS = 3
FASTICA_STEPS = 40
#: FastICA stops when no source turns by a larger squared angle, sampling error aside.
FASTICA_TOLERANCE = 1e-3
#: Two sources are turned by 45° if that multiplies their kurtosis by this much.
TURN_GAIN = 1.3
NEWTON_STEPS = 8
#: Newton's method stops at squared steps below this many sampling variances,
SETTLED = 4.0
#: for all but this share of the sources.
UNSETTLED = 0.1
#: It goes on while a source makes a larger squared step than this, unless it is nearly Gaussian:
LEAVING = 0.005
#: that is, unless its denoiser leaves more than this share of it unexplained.
NEARLY_GAUSSIAN = 0.95
#: No source takes more than this of the others in one step.
LONGEST_STEP = 0.5
#: In a step, no pair of sources counts as nearer to Gaussian than this curvature says.
FLATTEST = 0.03
#: Nor is a curvature below this, as it is where spikes leak past the peak of a score.
LEAST_CURVATURE = 0.3
#: Scores are blurred by this many times the last step, so that they reach what is still mixed.
BLUR = 3.0
#: They are blurred by this much at first, and as long as noise keeps the sources mixed.
WIDEST_BLUR = 0.3
#: If most sources have this share of their values in a peak this narrow, the steps go on
PEAK_SHARE = 0.25
SHARP = 0.2
#: until the blur is this fine.
FINEST_BLUR = 0.005
#: The sources' correlation may always be this free to leave zero, where 1 is wholly free.
LEAST_FREEDOM = 0.05
#: It is halved when noise may cause 1/NOISE_WEIGHT of the correlations' variance by chance,
NOISE_WEIGHT = 20
#: or when two sources have this correlation.
MERGING = 0.33
#: With less freedom than this, the noise may bias the atoms.
NOISY = 0.5
#: Curvatures and sampling errors are taken this many deviations to the safe side.
DEVIATIONS = 3.0


class ScoreEquations(NamedTuple):
    """Means in each block, for sources t with scores r: of rᵢtⱼ, of rᵢ′tⱼ² and of tᵢtⱼ.

    The likelihood asks for the first to vanish. It mistakes correlated noise for mixing, and so
    with less `freedom` the last is held near zero too, as in FastICA.
    """

    gradients: np.ndarray
    curvatures: np.ndarray
    covariances: np.ndarray
    freedom: float

    def step(self) -> np.ndarray:
        """How much of source j source i holds."""
        curvatures = np.maximum(self.curvatures.mean(axis=0), LEAST_CURVATURE)
        return self._solved(curvatures, FLATTEST).mean(axis=0)

    def scatter(self, deviations: float) -> np.ndarray:
        """The variance of each entry of the step, at a curvature this far below the mean."""
        margin = deviations * self.curvatures.std(axis=0) / np.sqrt(RUNS)
        return self._solved(self.curvatures.mean(axis=0) - margin, 1e-3).var(axis=0) / RUNS

    def _solved(self, curvatures: np.ndarray, flattest: float) -> np.ndarray:
        """Each block's step. A pair of sources is a 2 × 2 system of its own."""
        gradients = self.freedom * self.gradients + (1 - self.freedom) * self.covariances
        curvatures = self.freedom * curvatures + (1 - self.freedom)
        own = np.diag(gradients.mean(axis=0))[:, None]
        radius = np.sqrt(np.square(curvatures - curvatures.T) / 4 + np.abs(own * own.T))
        least = (curvatures + curvatures.T) / 2 - radius
        curvatures += np.maximum(self.freedom * flattest - least, 0)
        determinants = curvatures * curvatures.T - own * own.T
        np.fill_diagonal(determinants, np.inf)
        return (curvatures.T * gradients - own * gradients.mT) / determinants


def separate(white: np.ndarray, frames: list[np.ndarray], rng: np.random.Generator) -> Estimate:
    """The atoms of roughly whitened samples in their order, with errors in the `frames` too."""
    n, size = white.shape[1], len(white) // RUNS
    rows = white[: RUNS * size]
    rows = rows - np.ones(len(rows), np.float32) @ rows / len(rows)
    blocks = rows.reshape(RUNS, size, n)
    covariances = blocks.mT @ blocks / size
    part = spread_rows(rows, max(PART, PART_PER_DIMENSION * n))
    unmixing = _fastica(part, part.T @ part / len(part), rng.standard_normal((n, n)))
    unmixing = _fastica(rows, covariances.mean(axis=0), _turned(unmixing, part), is_near=True)
    noise = np.linalg.pinv(frames[0] @ frames[0].T, hermitian=True)
    unmixing, equations = _newton(blocks, covariances, part, unmixing, noise, rng)
    sources = unmixing.astype(np.float32) @ spread_rows(rows, CHECKED_PARTS * len(part)).T
    return _judged(np.linalg.pinv(unmixing).T, equations, sources, len(rows), frames, rng)


def _fastica(
    rows: np.ndarray, covariance: np.ndarray, unmixing: np.ndarray, is_near: bool = False
) -> np.ndarray:
    """The symmetric iteration with the contrast log cosh, from this unmixing matrix."""
    count, n = rows.shape
    sphering = inverse_root(covariance.astype(float))
    rotation = unmixing @ covariance @ sphering
    rotation = inverse_root(rotation @ rotation.T) @ rotation
    total, turned = 0.0, np.full(n, np.inf if is_near else 0.0)
    for _ in range(FASTICA_STEPS):
        squashed = (rotation @ sphering).astype(np.float32) @ rows.T
        np.tanh(squashed, out=squashed)
        slopes = 1 - row_dots(squashed, squashed)[:, None] / count
        moved = squashed @ rows @ sphering / count - slopes * rotation
        last, rotation = rotation, inverse_root(moved @ moved.T) @ moved
        contrasts, turns = row_dots(moved, last) ** 2 + 1e-12, 1 - row_dots(rotation, last) ** 2
        # At the start all the contrasts are faint, and only their growth shows that there is more.
        allowance = 2 * n / (count * contrasts) * (contrasts.sum() < 1.02 * total)
        # Near a saddle the turns are small too, but they grow.
        limits = FASTICA_TOLERANCE * (1 + allowance) * np.where(turns > 2 * turned, 1e-3, 1)
        if np.all(turns < limits):
            break
        total, turned = contrasts.sum(), turns
    return rotation @ sphering


def _turned(unmixing: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """FastICA can settle on the sum and the difference of two sparse sources. Turn such pairs."""
    own, turned = turned_kurtoses(unmixing.astype(np.float32) @ rows.T)
    gains = np.triu(turned - TURN_GAIN * np.maximum(np.maximum(own, own.T), 1), 1)
    for i in np.flatnonzero(gains.max(axis=1) > 0):
        pair = [i, gains[i].argmax()]
        unmixing[pair] = np.array([[1, 1], [1, -1]]) @ unmixing[pair] / np.sqrt(2)
    return unmixing


def _newton(
    blocks: np.ndarray,
    covariances: np.ndarray,
    part: np.ndarray,
    unmixing: np.ndarray,
    noise: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, ScoreEquations]:
    """The most likely unmixing matrix nearby. `noise` is the sensors' covariance, to scale."""
    covariance, count = covariances.mean(axis=0, dtype=float), RUNS * blocks.shape[1]
    blurs = np.full(len(unmixing), WIDEST_BLUR)
    for _ in range(NEWTON_STEPS):
        single = unmixing.astype(np.float32)
        sources = single @ part.T
        scores, widths = Scores(sources, blurs, rng), peak_widths(sources, PEAK_SHARE)
        means = [_products(single @ block.T, scores) for block in blocks]
        gradients, curvatures, slopes = (np.stack(each) for each in zip(*means))
        slopes = np.maximum(slopes.mean(axis=0), LEAST_CURVATURE)[:, None]
        correlations, heard = single @ covariances @ single.T, unmixing @ noise @ unmixing.T
        freedom = _freedom(correlations.mean(axis=0), heard, widths, count)
        equations = ScoreEquations(gradients / slopes, curvatures / slopes, correlations, freedom)
        step = equations.step()
        lengths = norms(step).clip(1e-15)
        unmixing = unmixing - step * np.minimum(LONGEST_STEP / lengths, 1)[:, None] @ unmixing
        unmixing /= np.sqrt(row_dots(unmixing @ covariance, unmixing).clip(1e-30))[:, None]
        used, blurs = blurs, np.clip(BLUR * lengths, WIDEST_BLUR * (1 - freedom), WIDEST_BLUR)
        # Sparse sources with no noise become exact, but only as the blur goes.
        sharpens = np.median(widths) < SHARP and np.median(0.8 * used - blurs) > FINEST_BLUR
        if not sharpens and _is_settled(lengths**2, equations, count):
            break
    return unmixing, equations


def _is_settled(squares: np.ndarray, equations: ScoreEquations, count: int) -> bool:
    """Whether the squared steps do no more than mend sampling error, their own or FastICA's."""
    limits = SETTLED * (equations.scatter(0).sum(axis=1) + len(squares) / (2 * count))
    # Two weak sources may still be leaving a saddle, while Gaussian ones wander for ever.
    unexplained = np.diag(equations.gradients.mean(axis=0))
    is_leaving = (squares > LEAVING) & (unexplained < NEARLY_GAUSSIAN)
    return bool(np.mean(squares > limits) <= UNSETTLED and not is_leaving.any())


def _products(sources: np.ndarray, scores: Scores) -> list[np.ndarray]:
    """The means of rᵢtⱼ, rᵢ′tⱼ² and rᵢ′ in one block."""
    values, slopes = scores(sources)
    sums = values @ sources.T, slopes @ np.square(sources).T, slopes.sum(axis=1)
    return [each / sources.shape[1] for each in sums]


def _freedom(correlations: np.ndarray, noise: np.ndarray, widths: np.ndarray, count: int) -> float:
    """Near 1 if noise cannot correlate the sources by more than chance does, and they stay apart.

    The source with the sharpest peak bounds the scale of the noise.
    """
    by_noise = np.tril(noise, -1) * np.min(widths**2 / (np.diag(noise) + 1e-300))
    bias = NOISE_WEIGHT * count * np.mean(by_noise**2)
    merging = (np.abs(np.tril(correlations, -1)).max() / MERGING) ** 4
    return max(1 / float(1 + bias + merging), LEAST_FREEDOM)


def _judged(
    atoms: np.ndarray,
    equations: ScoreEquations,
    sources: np.ndarray,
    count: int,
    frames: list[np.ndarray],
    rng: np.random.Generator,
) -> Estimate:
    """The atoms, with their sampling errors and with how far other contrasts would move them."""
    gradients = equations.gradients.mean(axis=0)
    explained = np.clip(1 - np.diag(gradients), 1e-3, 1)[:, None]
    denoised = (equations.covariances.mean(axis=0) - gradients) / explained
    by_denoisers = Move(denoised, 1 / (count * explained))
    errors = dependence_errors(sources, atoms, frames, rng, by_denoisers) + simplex_errors(sources)
    if len(atoms) > FEW_DIMENSIONS:
        errors += unevenness(sources)
    rivals = rivalry(sources)
    leaks = equations.scatter(DEVIATIONS).T + rivals
    sampling = [leak_errors(leaks, each) for each in (atoms, *(atoms @ frame for frame in frames))]
    errors += np.max([mean + DEVIATIONS * deviation for mean, deviation in sampling], axis=0)
    likely, _ = leak_errors(equations.scatter(0).T + rivals, atoms)
    is_noisy = equations.freedom < NOISY and len(atoms) > FEW_DIMENSIONS
    if is_noisy and beyond_chance(by_denoisers, atoms @ frames[0]).max() > TOLERANCE / 2:
        # Noise turns the atoms, but not the denoisers' answer. This is James and Stein's blend.
        turns = beyond_chance(by_denoisers, atoms)
        shares = turns / (turns + leak_errors(by_denoisers.variances, atoms)[0])
        atoms = atoms + shares[:, None] * (denoised - np.diag(np.diag(denoised))) @ atoms
    return Estimate.of(atoms, likely).doubted(np.maximum(errors - likely, 0))
