"""Which components of a fit the tensor supports."""

import numpy as np

from sosproof.recovery import selection
from sosproof.recovery.fitting import Fit, NormalEquations, pulls
from sosproof.recovery.flattening import row_dots

#: The largest expected 1 − Cor of a reliable component.
MAX_ERROR = 0.1
#: The (order, n, rank) below the generic rank at which a tensor has two isolated decompositions.
TWOFOLD = {(6, 3, 9), (4, 4, 8)}
DRAWS = 3


def reliable(fit: Fit, rng: np.random.Generator) -> np.ndarray:
    """For each component: whether it stands above the noise and its direction is pinned down."""
    target = fit.target
    if fit.rank == 0 or target.n == 1:
        return np.ones(fit.rank, dtype=bool)
    if target.order == 2:
        return _simple_eigenvalues(fit)
    if fit.freedom <= 0 or (target.order, target.n, fit.rank) in TWOFOLD:
        return np.zeros(fit.rank, dtype=bool)
    if fit.orthogonal:
        return _reliable_frame(fit)
    significant = fit.losses() > selection.threshold(fit)
    return significant & _pinned(fit, rng) if significant.any() else significant


def _simple_eigenvalues(fit: Fit) -> np.ndarray:
    """Only an eigenvalue that is not repeated determines its vector."""
    gaps = np.abs(fit.weights[:, None] - np.linalg.eigvalsh(fit.target.matrix))
    return (gaps <= 100 * np.sqrt(fit.target.floor)).sum(axis=1) <= 1


def _reliable_frame(fit: Fit) -> np.ndarray:
    squares = fit.weights**2 + fit.target.floor
    turns = (1 / np.add.outer(squares, squares)).sum(axis=1) - 1 / (2 * squares)
    errors = fit.variance / fit.target.order * (turns + (fit.target.n - fit.rank) / squares)
    places = np.argsort(np.argsort(-squares))
    return (places < selection.best_part(fit).rank) & (errors < MAX_ERROR)


def _pinned(fit: Fit, rng: np.random.Generator) -> np.ndarray:
    """Whether each component is locally unique, and moves little under fresh noise."""
    equations, rows = NormalEquations(fit, 1e-12), fit.components
    probe = rng.standard_normal(rows.shape)
    # What the round trip loses lies in directions that leave the tensor unchanged.
    lost = probe - equations.solve(equations.times(probe) - 1e-12 * probe, 1e-8)
    turns = np.zeros(fit.rank)
    for _ in range(DRAWS):
        noise = fit.target.flatten(rng.standard_normal(fit.target.form.size))
        step = equations.solve(pulls(fit, noise), 1e-2)
        turns += (row_dots(step, step) - row_dots(step, rows) ** 2) / DRAWS
    return (row_dots(lost, lost) < 1e-5) & (fit.variance * turns < MAX_ERROR * fit.weights**2)
