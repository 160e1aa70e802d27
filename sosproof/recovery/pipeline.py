"""The tuned decomposition: the cheap spectral step first, and dearer ones when it falls short."""

import numpy as np

from sosproof.recovery import selection
from sosproof.recovery.fitting import Fit, fit_weights, refine
from sosproof.recovery.flattening import Target, spectrum
from sosproof.recovery.subspace import spanning_points
from sosproof.sdp import forms

MAX_RANK = 2000


def find_components(
    tensor: np.ndarray, rank: int | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and unit rows for a valid symmetric array of even order, heaviest first."""
    form = forms.from_tensor(tensor)
    scale = np.abs(form).max() or 1.0
    fit = best_fit(Target(form / scale, len(tensor), tensor.ndim), rank, rng)
    heaviest = np.argsort(-np.abs(fit.weights))
    return scale * fit.weights[heaviest], fit.components[heaviest]


def best_fit(target: Target, rank: int | None, rng: np.random.Generator) -> Fit:
    return _spectral_fit(target, rank, rng)


def _spectral_fit(target: Target, rank: int | None, rng: np.random.Generator) -> Fit:
    found = spectrum(target.matrix, rank or target.n, target.floor, rng)
    size = found.rank if rank is None or found.has_gap(2) else rank
    points = spanning_points(found.vectors[:, :size], target.n, target.half, rng)
    fit = refine(fit_weights(target, points))
    if rank is None:
        fit = selection.exchanged(selection.grown(fit, MAX_RANK, rng), rng)
        return selection.pruned(fit)
    fit = selection.exchanged(selection.filled(selection.shrunk(fit, rank), rank, rng), rng)
    return selection.pruned(fit) if fit.exact else fit
