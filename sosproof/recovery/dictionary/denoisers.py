"""Denoisers learned from the data, so that nothing is assumed of the codes' distribution.

Let t be a code plus unit Gaussian noise, with score ψ = p′/p and Fisher information J. By Tweedie's
formula the best denoiser whose mean slope is zero is t + ψ(t)/J. The score is fitted by score
matching, as that of a Gaussian plus a cubic spline. The spline lives on t / (KNEE + |t|), which is
fine near the peak of a sparse code and reaches to infinity.
"""

import numpy as np
from scipy.interpolate import BSpline

BINS = 128
SPLINES = 12
KNEE = 4.0
#: Each atom's histogram borrows this many samples from the mean histogram of all atoms.
BORROWED = 300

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
    m, count = noisy.shape
    places = np.abs(noisy)
    places += KNEE
    np.divide(noisy, places, out=places)
    places *= BINS / 2 - 0.25
    places += BINS * (np.arange(m, dtype=np.float32)[:, None] + 0.5)
    bins = places.astype(np.intp)
    histograms = np.bincount(bins.ravel(), minlength=m * BINS).reshape(m, BINS) / count
    tables, slopes = ((factor * part).astype(np.float32) for part in _fit(histograms, count))
    denoised = tables.take(bins, mode="clip")
    denoised -= np.multiply(noisy, slopes, out=places)
    return denoised


def _fit(histograms: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each denoiser as a table over the bins, less a slope times t."""
    pooled = (count * histograms + BORROWED * histograms.mean(axis=0)) / (count + BORROWED)
    offsets = _CENTRES - (pooled @ _CENTRES)[:, None]
    gaussian = offsets / (np.sum(pooled * offsets**2, axis=1, keepdims=True) + 1e-3)
    grams = (pooled @ _PRODUCTS).reshape(-1, SPLINES, SPLINES) + 2 / count * np.eye(SPLINES)
    right = (pooled * gaussian) @ _VALUES - pooled @ _SLOPES
    coefficients = np.linalg.solve(grams, right[:, :, None])[:, :, 0]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.sum(histograms * values, axis=1, keepdims=True)

    tables, slopes = coefficients @ _VALUES.T, mean(coefficients @ _SLOPES.T)
    shapes = tables - slopes * _CENTRES
    level = mean(shapes)
    scales = mean((shapes - level) * _CENTRES) / (mean((shapes - level) ** 2) + 1e-12)
    return scales * (tables - level) + mean(_CENTRES), scales * slopes
