"""Coordinates in which the samples have mean zero and unit covariance, outliers aside."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from sosproof.errors import RecoveryError
from sosproof.recovery.dictionary.samples import spread_rows
from sosproof.recovery.rows import row_dots

#: A sample is an outlier when it lies this many times farther out than all but 5% do.
OUTLIER_FACTOR = 2.5
#: An entry this many times farther out than all but 5% of its feature would swamp the covariance.
GROSS_FACTOR = 1e3
#: If a larger share of the samples are one and the same, those that stand out are the signal.
MOSTLY_EMPTY = 0.85
#: Below this share of the largest variance, a direction holds only rounding errors.
RANK_TOLERANCE = 1e-12
#: The covariance is taken on this many rows, or this many for each feature.
FITTED_ROWS = 2048
ROWS_PER_FEATURE = 40
#: It takes this many times more if rare samples are to count.
UNTRIMMED_FACTOR = 4
#: The chance that Gaussian noise is skewed enough to pass for signal.
SKEW_RISK = 1e-6
#: Rows are whitened this many entries at a time, which the cache holds.
BLOCK_ENTRIES = 2**15


@dataclass(frozen=True)
class Whitening:
    """The map y ↦ ((y − centre) / units) @ forward, and its inverse on directions."""

    centre: np.ndarray
    units: np.ndarray
    forward: np.ndarray
    backward: np.ndarray
    radius: float = np.inf
    empty: np.ndarray | None = None  # A row so common that its copies are left out.

    @property
    def rank(self) -> int:
        return len(self.backward)

    @property
    def frames(self) -> list[np.ndarray]:
        """Maps from whitened directions to standardised ones and to those among the features."""
        return [self.backward, self.restore(np.eye(self.rank))]

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        """The whitened rows, in single precision."""
        white = np.empty((len(rows), self.rank), dtype=np.float32)
        step = max(BLOCK_ENTRIES // rows.shape[1], 256)
        with np.errstate(over="ignore", invalid="ignore"):  # Such rows are outliers.
            for start in range(0, len(rows), step):
                block = rows[start : start + step] - self.centre
                block /= self.units
                white[start : start + step] = block @ self.forward
        return white

    def inliers(self, rows: np.ndarray) -> np.ndarray:
        """The whitened rows that are not outliers."""
        if self.empty is not None:
            rows = rows[(rows != self.empty).any(axis=1)]
        white = self.whiten(rows)
        inside = norms(white) <= self.radius
        return white if inside.all() else white.compress(inside, axis=0)

    def directions(self, atoms: np.ndarray) -> np.ndarray:
        """Directions among the features as whitened ones, up to a common factor."""
        return atoms * (self.units.min() / self.units) @ self.forward

    def restore(self, atoms: np.ndarray) -> np.ndarray:
        """Whitened directions as directions among the features, up to a common factor."""
        return atoms @ self.backward * (self.units / self.units.max())


def fit_whitening(samples: np.ndarray, n_atoms: int | None = None, trim: bool = True) -> Whitening:
    """Whiten within the span of the signal. With `trim`, samples far outside are outliers.

    >>> rows = np.random.default_rng(0).laplace(size=(500, 2)) @ [[1, 0, 1], [0, 1e6, 1]] + 7
    >>> fit_whitening(rows).rank
    2
    """
    rows = spread_rows(samples, max(FITTED_ROWS, ROWS_PER_FEATURE * samples.shape[1]))
    columns = np.sort(rows.T.copy())
    middle = columns[:, (len(rows) - 1) // 2]
    if not trim or np.mean((rows == middle).all(axis=1)) > MOSTLY_EMPTY:
        return _untrimmed_whitening(samples, middle, n_atoms)
    # Outliers that would swamp the covariance show feature by feature; the rest show once whitened.
    usual = np.sort(np.abs(columns / 2 - middle[:, None] / 2))[:, int(0.95 * len(rows))]
    limits = np.where(usual > 0, usual, np.inf)
    kept = (np.abs(rows / 2 - middle / 2) / GROSS_FACTOR <= limits).all(axis=1)
    if kept.mean() < 0.5:
        kept[:] = True
    for _ in range(4):
        whitening = _plain_whitening(rows[kept], middle)
        lengths = norms(whitening.whiten(rows))
        radius = _radius(lengths[kept])
        if lengths[kept].max() <= radius:
            break
        kept &= lengths <= radius
    signal = _without_noise(whitening, rows[kept], n_atoms)
    if signal is not whitening:
        radius = _radius(norms(signal.whiten(rows[kept])))
    return replace(signal, radius=radius)


def _untrimmed_whitening(samples: np.ndarray, middle: np.ndarray, n_atoms: int | None) -> Whitening:
    used = samples[(samples != middle).any(axis=1)]
    drops_empty = 2 * ROWS_PER_FEATURE <= len(used) < len(samples) / 2
    rows = np.vstack([used, middle]) if drops_empty else samples
    rows = spread_rows(rows, UNTRIMMED_FACTOR * max(FITTED_ROWS, ROWS_PER_FEATURE * len(middle)))
    whitening = _without_noise(_plain_whitening(rows, middle), rows, n_atoms)
    return replace(whitening, empty=middle if drops_empty else None)


def norms(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(row_dots(rows, rows))


def _radius(lengths: np.ndarray) -> float:
    # Samples with no active atom sit at the centre and say nothing about the spread.
    lengths = np.sort(lengths)
    active = lengths[lengths >= 0.2 * lengths[int(0.99 * len(lengths))]]
    if len(active) < 0.1 * len(lengths):
        active = lengths
    return OUTLIER_FACTOR * float(active[int(0.95 * len(active))])


def _plain_whitening(rows: np.ndarray, middle: np.ndarray) -> Whitening:
    scaled = rows - middle
    units = np.abs(scaled).max(axis=0)
    varies = units > 1e-14 * np.abs(middle)
    if not varies.any():
        raise RecoveryError(
            "Y does not vary, outliers aside, so it determines no atom. Pass more samples."
        )
    units[~varies] = units[varies].min()
    scaled /= np.where(varies, units, np.inf)
    mean = scaled.mean(axis=0)
    scaled -= mean
    covariance = scaled.T @ scaled / len(rows)
    spread = np.where(varies, np.sqrt(np.diag(covariance)), 1)
    variances, axes = np.linalg.eigh(covariance / np.outer(spread, spread))
    spanned = variances > RANK_TOLERANCE * variances[-1]
    axes, deviations = axes[:, spanned] * varies[:, None], np.sqrt(variances[spanned])
    return Whitening(
        middle + mean * units, units * spread, axes / deviations, (axes * deviations).T
    )


def _without_noise(whitening: Whitening, rows: np.ndarray, n_atoms: int | None) -> Whitening:
    """Drop a floor of small, equal variances that holds no atom.

    Each feature is measured in units of the part that the others do not predict. If there are
    fewer atoms than features that part is the noise, so the floor is flat in any units.
    """
    unique = np.linalg.norm(whitening.forward, axis=1)
    axes, deviations, _ = np.linalg.svd(whitening.backward * unique, full_matrices=False)
    spread = np.sqrt(min(whitening.rank / len(rows), 0.5))
    flat = deviations[1:] <= 3 * deviations[-1] * (1 + spread) / (1 - spread)
    gaps = np.flatnonzero(flat & (deviations[:-1] >= 2 * deviations[1:])) + 1
    for rank in gaps.tolist():
        holds_all = n_atoms is not None and rank >= n_atoms
        # A few such directions cost little, and may only be where the atoms are nearly dependent.
        is_wide = whitening.rank - rank >= max(4, rank // 3)
        if holds_all or (is_wide and _is_noise(whitening.whiten(rows) @ axes[:, rank:])):
            signal = axes[:, :rank]
            return replace(
                whitening,
                forward=whitening.forward @ signal,
                backward=signal.T @ whitening.backward,
            )
    return whitening


def _is_noise(white: np.ndarray) -> bool:
    """Proportions can have a Gaussian's kurtosis, but they are skewed."""
    count, n = white.shape
    skews = np.mean(white * white * white, axis=0)
    return looks_gaussian(white) and count * (skews @ skews) / 6 < chdtri(n, SKEW_RISK)


def looks_gaussian(white: np.ndarray) -> bool:
    """Mardia's test of kurtosis."""
    count, n = white.shape
    excess = np.mean(norms(white) ** 4) - n * (n + 2) * (count - 1) / (count + 1)
    return bool(abs(excess) <= 4 * np.sqrt(8 * n * (n + 2) / count))


def inverse_root(gram: np.ndarray) -> np.ndarray:
    """The inverse square root of a symmetric matrix, kept finite where that is singular."""
    values, vectors = np.linalg.eigh(gram)
    floor = np.finfo(gram.dtype).eps * values[-1] + np.finfo(np.float32).tiny
    return vectors / np.sqrt(np.maximum(values, floor)) @ vectors.T
