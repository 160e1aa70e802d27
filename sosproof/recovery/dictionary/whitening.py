"""Coordinates in which the samples have mean zero and unit covariance, outliers aside."""

from dataclasses import dataclass, replace

import numpy as np

from sosproof.errors import RecoveryError

# A sample is an outlier when it lies OUTLIER_FACTOR times farther out than all but 5% do.
OUTLIER_FACTOR = 2.5
# Below this share of the largest variance, a direction holds only rounding errors.
RANK_TOLERANCE = 1e-12
FITTED_ROWS = 4096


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

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):  # Such rows are outliers.
            return ((rows - self.centre) / self.units) @ self.forward

    def inliers(self, rows: np.ndarray) -> np.ndarray:
        """The whitened rows that are not outliers, in single precision."""
        if self.empty is not None:
            rows = rows[(rows != self.empty).any(axis=1)]
        white = self.whiten(rows)
        return white.compress(_norms(white) <= self.radius, axis=0).astype(np.float32)

    def restore(self, atoms: np.ndarray) -> np.ndarray:
        """Whitened directions as directions among the features, up to a common factor."""
        return atoms @ self.backward * (self.units / self.units.max())


def fit_whitening(
    halves: list[np.ndarray], n_atoms: int | None = None, trim: bool = True
) -> Whitening:
    """Whiten within the span of the signal. Each half comes in random order.

    With `trim`, samples far outside the others count as outliers.

    >>> rows = np.random.default_rng(0).laplace(size=(500, 2)) @ [[1, 0, 1], [0, 1e6, 1]] + 7
    >>> fit_whitening([rows[:250], rows[250:]]).rank
    2
    """
    rows = np.vstack([half[: max(FITTED_ROWS, 40 * half.shape[1]) // 2] for half in halves])
    middle = np.quantile(rows, 0.5, axis=0, method="lower")
    if not trim or np.mean((rows == middle).all(axis=1)) > 0.85:
        return _untrimmed_whitening(halves, middle, n_atoms)
    # Outliers that would swamp the covariance show feature by feature; the rest show once whitened.
    distances = np.abs(rows / 2 - middle / 2)
    usual = np.quantile(distances, 0.95, axis=0, method="higher")
    kept = (distances / 1e3 <= np.where(usual > 0, usual, np.inf)).all(axis=1)
    if kept.mean() < 0.5:
        kept[:] = True
    for _ in range(4):
        whitening = _plain_whitening(rows[kept], middle)
        norms = _norms(whitening.whiten(rows))
        inside = kept & (norms <= _radius(norms[kept]))
        if (inside == kept).all():
            break
        kept = inside
    whitening = _without_noise(whitening, rows[kept], n_atoms)
    return replace(whitening, radius=_radius(_norms(whitening.whiten(rows[kept]))))


def _untrimmed_whitening(
    halves: list[np.ndarray], middle: np.ndarray, n_atoms: int | None
) -> Whitening:
    """For samples that are nearly all empty, so that those which stand out are the signal."""
    used = [half[(half != middle).any(axis=1)] for half in halves]
    drops_empty = min(map(len, used)) >= 40
    rows = np.vstack([*used, middle] if drops_empty else halves)
    whitening = _without_noise(_plain_whitening(rows, middle), rows, n_atoms)
    return replace(whitening, empty=middle if drops_empty else None)


def _norms(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _radius(norms: np.ndarray) -> float:
    # Samples with no active atom sit at the centre and say nothing about the spread.
    active = norms[norms >= 0.2 * np.quantile(norms, 0.99)]
    if len(active) < 0.1 * len(norms):
        active = norms
    return OUTLIER_FACTOR * float(np.quantile(active, 0.95, method="higher"))


def _plain_whitening(rows: np.ndarray, middle: np.ndarray) -> Whitening:
    offsets = rows - middle
    units = np.abs(offsets).max(axis=0)
    varies = units > 1e-14 * np.abs(middle)
    if not varies.any():
        raise RecoveryError(
            "Y does not vary, outliers aside, so it determines no atom. Pass more samples."
        )
    units[~varies] = units[varies].min()
    scaled = offsets / units * varies
    mean = scaled.mean(axis=0)
    scaled -= mean
    spread = np.where(varies, scaled.std(axis=0), 1)
    scaled /= spread
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(rows))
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
        if holds_all or (is_wide and looks_gaussian(whitening.whiten(rows) @ axes[:, rank:])):
            signal = axes[:, :rank]
            return replace(
                whitening,
                forward=whitening.forward @ signal,
                backward=signal.T @ whitening.backward,
            )
    return whitening


def looks_gaussian(white: np.ndarray) -> bool:
    """Mardia's test of kurtosis."""
    count, n = white.shape
    excess = np.mean(_norms(white) ** 4) - n * (n + 2) * (count - 1) / (count + 1)
    return bool(abs(excess) <= 4 * np.sqrt(8 * n * (n + 2) / count))
