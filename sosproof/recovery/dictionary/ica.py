"""Independent component analysis: as many atoms as dimensions, so that codes are read linearly.

FastICA comes near. Newton's method on the likelihood then finishes, with each source's score
learned from the data (Pham and Garat). Its equations hold in each block of the samples on its own,
which gives the errors that refitting on resampled blocks would, at no further cost.
"""

from typing import NamedTuple

import numpy as np

from sosproof.recovery.dictionary.denoisers import Scores
from sosproof.recovery.dictionary.dependence import Move, dependence_errors, rivalry
from sosproof.recovery.dictionary.reliability import Estimate, leak_errors
from sosproof.recovery.dictionary.samples import RUNS, spread_rows
from sosproof.recovery.dictionary.whitening import inverse_root
from sosproof.recovery.rows import row_dots

#: FastICA starts, and scores are learned, on this many rows, or this many for each dimension.
PART = 3000
PART_PER_DIMENSION = 80
#: The model is checked on this many times as many.
CHECKED_PARTS = 3
FASTICA_STEPS = 40
#: FastICA stops when no source turns by a larger squared angle, sampling error aside.
FASTICA_TOLERANCE = 1e-3
NEWTON_STEPS = 8
#: Newton's method stops at squared steps below this many sampling variances, plus EXACT.
SETTLED = 4.0
EXACT = 2e-5
#: No source takes more than this of the others in one step.
LONGEST_STEP = 0.5
#: In a step, no pair of sources counts as nearer to Gaussian than this curvature says.
FLATTEST = 0.03
#: Scores are blurred by this many times the last step, so that they reach what is still mixed.
BLUR = 3.0
#: The sources' correlation may always be this free to leave zero, where 1 is wholly free.
LEAST_FREEDOM = 0.05
#: Curvatures and sampling errors are taken this many deviations to the safe side.
DEVIATIONS = 3.0


class Equations(NamedTuple):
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
        return self._solved(self.curvatures.mean(axis=0), FLATTEST).mean(axis=0)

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
    unmixing = _fastica(rows, covariances.mean(axis=0), unmixing, is_near=True)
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


def _newton(
    blocks: np.ndarray,
    covariances: np.ndarray,
    part: np.ndarray,
    unmixing: np.ndarray,
    noise: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Equations]:
    """The most likely unmixing matrix nearby. `noise` is the sensors' covariance, to scale."""
    covariance, count = covariances.mean(axis=0, dtype=float), RUNS * blocks.shape[1]
    jitter = rng.standard_normal(len(part), dtype=np.float32)
    squares = np.full(len(unmixing), len(unmixing) / (2 * count))  # About what FastICA leaves.
    for _ in range(NEWTON_STEPS):
        single = unmixing.astype(np.float32)
        sources = single @ part.T
        scores = Scores(sources + BLUR * np.sqrt(squares, dtype=np.float32)[:, None] * jitter)
        sums = [_products(single @ block.T, scores) for block in blocks]
        gradients, curvatures, slopes, residuals = (np.stack(each) for each in zip(*sums))
        slopes = np.maximum(slopes.sum(axis=0) / RUNS, 0.1)[:, None]
        unexplained = residuals.mean(axis=0) / slopes[:, 0] ** 2
        correlations = single @ covariances @ single.T
        freedom = _freedom(
            correlations.mean(axis=0), unmixing @ noise @ unmixing.T, unexplained, count
        )
        equations = Equations(gradients / slopes, curvatures / slopes, correlations, freedom)
        step = equations.step()
        squares = row_dots(step, step).clip(1e-30)
        unmixing = (
            unmixing - step * np.minimum(LONGEST_STEP / np.sqrt(squares), 1)[:, None] @ unmixing
        )
        unmixing /= np.sqrt(row_dots(unmixing @ covariance, unmixing).clip(1e-30))[:, None]
        if np.mean(squares > SETTLED * equations.scatter(0).sum(axis=1) + EXACT) <= 0.1:
            break
        squares = squares.clip(max=0.01)
    return unmixing, equations


def _products(sources: np.ndarray, scores: Scores) -> list[np.ndarray]:
    """The means of rᵢtⱼ, rᵢ′tⱼ², rᵢ′ and rᵢ² in one block."""
    values, slopes = scores(sources)
    sums = (
        values @ sources.T,
        slopes @ np.square(sources).T,
        slopes.sum(axis=1),
        row_dots(values, values),
    )
    return [each / sources.shape[1] for each in sums]


def _freedom(
    correlations: np.ndarray, noise: np.ndarray, unexplained: np.ndarray, count: int
) -> float:
    """Near 1 if noise cannot correlate the sources by more than chance does, and they stay apart.

    The sharpest source bounds the noise, which is no more than its denoiser leaves unexplained.
    """
    by_noise = np.tril(noise, -1) * np.min(unexplained / (np.diag(noise) + 1e-300))
    merging = (3 * np.abs(np.tril(correlations, -1)).max()) ** 4
    return max(1 / (1 + 20 * count * float(np.mean(by_noise**2)) + float(merging)), LEAST_FREEDOM)


def _judged(
    atoms: np.ndarray,
    equations: Equations,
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
    errors = dependence_errors(sources, atoms, frames, rng, by_denoisers)
    rivals = rivalry(sources)
    leaks = equations.scatter(DEVIATIONS).T + rivals
    sampling = [leak_errors(leaks, each) for each in (atoms, *(atoms @ frame for frame in frames))]
    errors += np.max([mean + DEVIATIONS * deviation for mean, deviation in sampling], axis=0)
    likely, _ = leak_errors(equations.scatter(0).T + rivals, atoms)
    return Estimate.of(atoms, likely).doubted(np.maximum(errors - likely, 0))
