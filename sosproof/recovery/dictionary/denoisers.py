"""Denoisers learned from the data, so that nothing is assumed of the codes' distribution.

Let t be a code plus unit Gaussian noise, with score ψ = p′/p and Fisher information J. By Tweedie's
formula the best denoiser whose mean slope is zero is t + ψ(t)/J. The score is fitted by score
matching, as that of a Gaussian plus a cubic spline. The spline lives on t / (KNEE + |t|), which is
fine near the peak of a sparse code and reaches to infinity.
"""

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import ndtri

BINS = 128
SPLINES = 12
KNEE = 4.0
#: Each atom's histogram borrows this many samples from the mean histogram of all atoms.
BORROWED = 300
#: With no noise to set the scale, t is scaled so that its quartiles are this far apart,
QUARTILE_SPAN = 3.0
#: as this many samples show them.
PEAK_SAMPLES = 512
#: The least blur of a standardised source.
SHARPEST = 0.005

_WARPED = (np.arange(BINS) + 0.5) * 2 / BINS - 1
_CENTRES = KNEE * _WARPED / (1 - np.abs(_WARPED))
_BASIS = BSpline(
    np.linspace(-1, 1, SPLINES + 4) * (SPLINES + 3) / (SPLINES - 3), np.eye(SPLINES), 3
)
_VALUES = _BASIS(_WARPED)
_SLOPES = _BASIS(_WARPED, 1) * ((1 - np.abs(_WARPED)) ** 2 / KNEE)[:, None]
_PRODUCTS = (_VALUES[:, :, None] * _VALUES[:, None, :]).reshape(BINS, -1)


def denoise(noisy: np.ndarray, factor: float) -> np.ndarray:
    """`factor` times each row denoised. Rows are float32 and peak near 0."""
    bins = _bins(noisy)
    tables, _, slopes = ((factor * part).astype(np.float32) for part in _fit(bins, BORROWED))
    denoised = tables.take(bins, mode="clip")
    denoised -= noisy * slopes
    return denoised


class Scores:
    """For each of some rows, −ψ/J: its score, scaled to mean slope 1. It is linear in each bin.

    The scores are those of the rows with Gaussian noise added, whose deviations are `blurs`.
    """

    def __init__(self, rows: np.ndarray, blurs: np.ndarray, rng: np.random.Generator) -> None:
        blurs = np.maximum(blurs, SHARPEST).astype(np.float32)[:, None]
        rows = rows + blurs * rng.standard_normal(rows.shape[1], dtype=np.float32)
        head = np.sort(rows[:, :: -(-rows.shape[1] // PEAK_SAMPLES)])
        low, self._peaks, high = (head[:, [head.shape[1] * k // 4]] for k in (1, 2, 3))
        # The spline is finest where the middle half of the values lie, but no finer than the blur.
        self._widths = np.maximum((high - low) / QUARTILE_SPAN, blurs)
        tables, derivatives, slopes = _fit(_bins((rows - self._peaks) / self._widths), 0)
        self._slopes = (1 + slopes - derivatives).astype(np.float32)
        intercepts = (derivatives * _CENTRES - tables) * self._widths - self._slopes * self._peaks
        self._intercepts = intercepts.astype(np.float32)

    def __call__(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores of these values, and their slopes."""
        bins = _bins(rows - self._peaks, self._widths)
        slopes = self._slopes.take(bins, mode="clip")
        scores = self._intercepts.take(bins, mode="clip")
        scores += slopes * rows
        return scores, slopes


def peak_widths(rows: np.ndarray, share: float) -> np.ndarray:
    """For each row, the deviation of a Gaussian that has this share of itself in as narrow a range.

    No Gaussian noise in the row can be larger.
    """
    ordered, count = np.sort(rows), int(share * rows.shape[1])
    narrowest = np.min(ordered[:, count:] - ordered[:, : rows.shape[1] - count], axis=1)
    return narrowest / (2 * ndtri((1 + share) / 2))


def _bins(rows: np.ndarray, widths: np.ndarray | float = 1.0) -> np.ndarray:
    """Each entry's bin, numbered on from row to row."""
    places = np.abs(rows)
    places += KNEE * widths
    np.divide(rows, places, out=places)
    places *= BINS / 2 - 0.25
    places += BINS * (np.arange(len(rows), dtype=np.float32)[:, None] + 0.5)
    return places.astype(np.intp)


def _fit(bins: np.ndarray, borrowed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each denoiser is a table less a slope times t: the tables, their derivatives, the slopes."""
    m, count = bins.shape
    histograms = np.bincount(bins.ravel(), minlength=m * BINS).reshape(m, BINS) / count
    pooled = (count * histograms + borrowed * histograms.mean(axis=0)) / (count + borrowed)
    offsets = _CENTRES - (pooled @ _CENTRES)[:, None]
    gaussian = offsets / (np.sum(pooled * offsets**2, axis=1, keepdims=True) + 1e-3)
    grams = (pooled @ _PRODUCTS).reshape(-1, SPLINES, SPLINES) + 2 / count * np.eye(SPLINES)
    right = (pooled * gaussian) @ _VALUES - pooled @ _SLOPES
    coefficients = np.linalg.solve(grams, right[:, :, None])[:, :, 0]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.sum(histograms * values, axis=1, keepdims=True)

    tables, derivatives = coefficients @ _VALUES.T, coefficients @ _SLOPES.T
    slopes = mean(derivatives)
    shapes = tables - slopes * _CENTRES
    level = mean(shapes)
    scales = mean((shapes - level) * _CENTRES) / (mean((shapes - level) ** 2) + 1e-12)
    return scales * (tables - level) + mean(_CENTRES), scales * derivatives, scales * slopes
