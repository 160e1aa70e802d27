"""Which components of a fit the tensor supports."""

import numpy as np

from sosproof.recovery.rows import row_dots
from sosproof.recovery.tensor import selection
from sosproof.recovery.tensor.least_squares import Fit, NormalEquations, pulls
from sosproof.recovery.tensor.pipeline import Outcome

#: The largest expected 1 − Cor of a reliable component.
MAX_ERROR = 0.1
#: The (order, n, rank) below the generic rank at which a tensor has two isolated decompositions.
TWOFOLD = {(6, 3, 9), (4, 4, 8)}
#: The factor by which free components may stray further than the linearised fit predicts.
CAUTION = 3
#: Simulated noise tensors for each estimate.
DRAWS = 4


def reliable(fit: Fit, rng: np.random.Generator, shown_rank: int = 0) -> np.ndarray:
    """For each component: whether it stands above the noise and its direction is pinned down."""
    target = fit.target
    if fit.rank == 0 or target.n == 1:
        return np.ones(fit.rank, dtype=bool)
    if target.order == 2:
        return _simple_eigenvalues(fit)
    if (fit.freedom <= 0 and fit.exact) or (target.order, target.n, fit.rank) in TWOFOLD:
        return np.zeros(fit.rank, dtype=bool)
    if fit.orthogonal:
        return _reliable_frame(fit)
    pinned, margins = _sensitivity(fit, rng)
    # The margins are rough, so they must be wide unless the spectrum vouches for the rank.
    if margins.min() > (1 if fit.rank == shown_rank else 10) and fit.freedom > 0:
        return pinned
    # Idle components blur the others, by splitting them or by cancelling in pairs.
    core = selection.pruned(fit)
    if core.rank < fit.rank:
        pinned = _sensitivity(core, rng)[0] if core.rank else pinned[:0]
    return _matches(fit.components, core.components[pinned])


def confirmed(fit: Fit, whole: Outcome, rng: np.random.Generator) -> np.ndarray:
    """Which components of a fit of too low a rank are reliable ones of the whole, not blends."""
    return _matches(fit.components, whole.fit.components[reliable(whole.fit, rng)] @ whole.basis)


def _matches(components: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """Whether each component is the nearest to some trusted one, and close to it."""
    cors = (trusted @ components.T) ** 2
    nearest = cors.argmax(axis=1)[cors.max(axis=1) > 1 - MAX_ERROR]
    return np.isin(np.arange(len(components)), nearest)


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


def _sensitivity(fit: Fit, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Whether each component is locally unique and moves little under fresh noise.

    Also its squared weight, over what chance could give it when all the others are free to move.
    """
    equations, rows = NormalEquations(fit, 1e-12), fit.components
    probe = rng.standard_normal(rows.shape)
    # What the round trip loses lies in directions that leave the tensor unchanged.
    lost = probe - equations.solve(equations.times(probe) - 1e-12 * probe, 1e-8)
    moves, stretches = np.zeros((2, fit.rank))
    for _ in range(DRAWS):
        noise = fit.target.flatten(rng.standard_normal(fit.target.form.size))
        step = equations.solve(pulls(fit, noise), 1e-2)
        moves += row_dots(step, step) / DRAWS
        stretches += row_dots(step, rows) ** 2 / DRAWS
    squares = fit.weights**2
    # A search with many parameters finds fits that flatter the noise.
    flattery = fit.target.form.size / max(fit.freedom, 1)
    is_steady = CAUTION * flattery * fit.variance * (moves - stretches) < MAX_ERROR * squares
    margins = squares / (flattery * selection.threshold(fit) * fit.target.order**2 * stretches)
    return (row_dots(lost, lost) < 1e-5) & is_steady, margins
