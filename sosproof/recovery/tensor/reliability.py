"""Which components of a fit the tensor supports.

A component is reliable if no account of the tensor that the data allow puts it elsewhere. So it is
judged in the free fit at the rank that the data show, against three kinds of rival: the same fit
under fresh noise, a fit with two components in its place, and noise that only looks like it.
"""

import math

import numpy as np

from sosproof.recovery.rows import unit_rows
from sosproof.recovery.tensor import selection
from sosproof.recovery.tensor.least_squares import (
    LEAST_DAMPING,
    Fit,
    NormalEquations,
    chance_gain,
    explains_more,
    fit_weights,
    is_unique,
    pulls,
    refine,
)
from sosproof.recovery.tensor.support import whitened
from sosproof.sdp import forms

#: The largest 1 − Cor of a reliable component, as a confidence bound.
MAX_ERROR = 0.02
#: That bound over the mean error of the linearised fit.
CAUTION = 2.5
#: The largest 1 − Cor between a reliable component and a pair that the residual shows behind it.
MAX_SPLIT = 0.045
#: The same for a pair that noise of so many standard deviations could hide.
MAX_HIDDEN_SPLIT, SPLIT_DEVIATIONS = 0.07, 2
#: The chance that the noise is stronger than is assumed of it.
VARIANCE_RISK = 0.1
#: The chance that a heavy tail of outliers leaves a gap that passes for one above the noise.
TAIL_RISK = 0.002
#: The (order, n, rank) below the generic rank at which a tensor has two isolated decompositions.
TWOFOLD = {(6, 3, 9), (4, 4, 8), (3, 6, 9)}
#: A fit is judged among at most so many times its rank plus the dimension.
GROWTH = 2
#: About how many simulated errors of single coordinates go into each component's mean error.
SIMULATED = 30
#: A residual shows the kind of noise if it has so many degrees of freedom for each one fitted.
AMPLE = 2
#: The most energy of white noise along the tensor's main axes, over its mean along all axes.
MAX_TILT = 1.05
#: The head start of the account with white noise, in description length for each coefficient.
WHITE_ODDS = 0.5


def reliable(fit: Fit, rng: np.random.Generator, is_natural: bool = False) -> np.ndarray:
    """A verdict for each component of a refined fit. `is_natural` if the data chose its rank."""
    target = fit.target
    if fit.rank == 0 or target.n == 1:
        return np.ones(fit.rank, dtype=bool)
    if target.order == 2:
        return _simple_eigenvalues(fit)
    if (fit.freedom <= 0 and fit.exact) or (target.order, target.n, fit.rank) in TWOFOLD:
        return np.zeros(fit.rank, dtype=bool)
    free = refine(fit_weights(target, fit.components, fit.shifted)) if fit.orthogonal else fit
    # At a rank that was asked for, the first sign of a blend calls for the natural rank.
    errors = _error_bounds(free, rng, MAX_SPLIT if is_natural else MAX_ERROR)
    if errors.max() > MAX_ERROR and not is_natural:
        # Missing components count as noise, and idle ones split the others or cancel in pairs.
        free = selection.grown(free, GROWTH * (fit.rank + target.n), rng)
        free = free if _is_drowned(free) else selection.pruned(free)
        errors = _error_bounds(free, rng, MAX_SPLIT)
    accurate = errors <= MAX_ERROR
    if accurate.any() and not free.exact:
        accurate &= _clears_outliers(free)
    if accurate.any() and not (free.exact or _shows_white_noise(free, bool(accurate.all()))):
        accurate &= _survives_whitening(free, rng)
    return matched(fit.components, free.components[accurate], errors[accurate])


def matched(rows: np.ndarray, trusted: np.ndarray, errors: np.ndarray | float = 0) -> np.ndarray:
    """Whether each row is the nearest to a trusted one, and within what its error leaves."""
    distances = 1 - (trusted @ rows.T) ** 2
    is_near = distances.min(axis=1) + errors <= MAX_ERROR
    return np.isin(np.arange(len(rows)), distances.argmin(axis=1)[is_near])


def _simple_eigenvalues(fit: Fit) -> np.ndarray:
    """Only an eigenvalue that is not repeated determines its vector."""
    gaps = np.abs(fit.weights[:, None] - np.linalg.eigvalsh(fit.target.matrix))
    return (gaps <= 100 * np.sqrt(fit.target.floor)).sum(axis=1) <= 1


def _is_drowned(fit: Fit) -> bool:
    """Whether the noise would turn even the heaviest component too far, were it alone."""
    turn = CAUTION * fit.variance * (fit.target.n - 1) / fit.target.order
    return bool(turn >= MAX_ERROR * np.max(fit.weights**2, initial=0))


def _error_bounds(fit: Fit, rng: np.random.Generator, max_split: float) -> np.ndarray:
    """A bound on each 1 − Cor; infinite for a component that may be idle, a pair or not unique."""
    bounds = np.full(fit.rank, np.inf)
    if _is_drowned(fit) or fit.freedom <= 0:
        return bounds
    target, variance, squares = fit.target, fit.variance_bound(VARIANCE_RISK), fit.weights**2
    turns, stretches = _sensitivity(fit, rng)
    is_needed = squares > chance_gain(target.order, target.n) * variance * stretches
    is_sound = is_needed & _is_single(*_slice_spectra(fit), max_split) & is_unique(fit, rng)
    if not is_sound.all():
        # Loose components carry their neighbours further than a linearised fit shows, and the
        # more so the fewer coefficients are left to hold them.
        turns *= (target.form.size / fit.freedom) ** 2
    return np.divide(CAUTION * variance * turns, squares, out=bounds, where=is_sound)


def _sensitivity(fit: Fit, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The mean squared change under unit noise, of each direction times its weight and each weight.

    All the components move together, so near neighbours make one another uncertain.
    """
    target, rows = fit.target, fit.components
    draws = 2 + SIMULATED // target.n
    noises = (target.flatten(rng.standard_normal(target.form.size)) for _ in range(draws))
    right = np.stack([pulls(fit, noise) for noise in noises])
    steps = NormalEquations(fit, LEAST_DAMPING).solve(right)
    moves, radial = np.vecdot(steps, steps).mean(0), np.mean(np.vecdot(steps, rows) ** 2, axis=0)
    return moves - radial, target.order**2 * radial


def _slice_spectra(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """For each term w⟨a,u⟩ᵈ, the eigenvalues of the residual's slice along a, over w.

    Two components at a ± δ, fitted as one, leave ‖δ‖² among them. Also the standard deviation
    that white noise gives a diagonal entry of the slice.
    """
    target, rows = fit.target, fit.components
    n, order = target.n, target.order
    index, weight = forms.products(n, 1, 1)
    flattening = forms.flatten(target.unflatten(fit.residual), n, order - 2, 2)
    slices = (forms.lift(rows, order - 2) @ flattening)[:, index] * weight
    kept = 1 / (1 + _absorbed(rows, order))
    sizes = np.maximum(np.abs(fit.weights), np.finfo(float).eps) * kept
    values = np.linalg.eigvalsh(slices * (np.sign(fit.weights) / sizes)[:, None, None])
    return values, np.sqrt(fit.variance * kept / math.comb(order, 2)) / sizes


def _is_single(values: np.ndarray, deviations: np.ndarray, max_split: float) -> np.ndarray:
    """Whether each slice rules out that its component stands for a pair.

    Noise lifts an eigenvalue θ to θ + s²/θ, and hides any below s (the transition of Baik, Ben
    Arous and Péché). A pair with weights of opposite signs leaves a negative one, and counts half.
    """
    n = values.shape[1]
    seen = np.maximum(values[:, -1], -values[:, 0] / 2) + SPLIT_DEVIATIONS * deviations
    hidden = (seen + np.sqrt(np.maximum(seen**2 - 2 * (n - 1) * deviations**2, 0))) / 2
    # Noise spreads the eigenvalues both ways, so what leans to one side is a split.
    return (values[:, -1] + values[:, 0] <= max_split) & (hidden <= MAX_HIDDEN_SPLIT)


def _absorbed(rows: np.ndarray, order: int) -> np.ndarray:
    """About how much of a split of each row the other rows make up for, by moving.

    It is the share of ⟨a,u⟩ᵈ⁻²⟨v,u⟩² in each one's tangent space, as a mean over unit v ⊥ a.
    """
    n, cors = rows.shape[1], (rows @ rows.T) ** 2
    across = (1 - cors) / (n - 1)  # The mean of ⟨v,b⟩² for the other row b.
    shares = (order - 2) ** 2 * 3 * across**2 * (n - 1) / (n + 1) + 4 * cors * across
    return (order - 1) / 2 * np.sum(cors ** (order - 3) * shares, axis=1)


def _survives_whitening(fit: Fit, rng: np.random.Generator) -> np.ndarray:
    """Whether each component is found again in whitened variables, if the noise is white there.

    The noise in a sample moment is largest where the samples vary most, and many components are
    then spent on it. A change of variables keeps only the true ones.
    """
    target = fit.target
    white, change = whitened(target)
    empty = fit_weights(white, np.empty((0, target.n)), shifted=target.order % 2 == 0)
    rival = selection.grown(empty, fit.rank, rng)
    # The angle between two axes must be stated the more finely, the more their scales differ.
    scales = np.linalg.svd(change, compute_uv=False)
    ratios = np.divide.outer(scales, scales)[np.triu_indices(target.n)]
    stated = np.log(ratios**2 * target.form.size / target.n).sum()
    if (
        _description_length(fit)
        < _description_length(rival) + stated + WHITE_ODDS * white.form.size
    ):
        return np.ones(fit.rank, dtype=bool)
    trusted = rival.components[_clears_outliers(rival)]
    return matched(fit.components, unit_rows(np.linalg.solve(change, trusted.T).T), MAX_ERROR / 2)


def _description_length(fit: Fit) -> float:
    """Twice the nats that the residual takes, and the components to the precision of the noise."""
    target = fit.target
    signals = target.order * fit.weights**2 / (target.n * fit.variance)
    volume = np.linalg.slogdet(np.eye(fit.rank) + signals * fit.kernel).logabsdet
    return float(target.form.size * math.log(fit.variance) + target.n * volume)


def _shows_white_noise(fit: Fit, is_accurate: bool) -> bool:
    """Whether the residual is ample, and no larger along the axes where the tensor is large."""
    target = fit.target
    if fit.freedom <= (1 if is_accurate else AMPLE) * fit.parameters:
        return False
    whole, rest = map(target.energies, (target.form, target.unflatten(fit.residual)))
    return bool(target.n * np.vdot(whole, rest) <= MAX_TILT * np.trace(whole) * np.trace(rest))


def _clears_outliers(fit: Fit) -> np.ndarray:
    """Whether each component is more than one of the largest terms that add up to c·‖u‖ᵈ.

    Heavy-tailed samples leave such a shift, and their outliers are true powers of its sign. Their
    weights fall like a power law, in which the k-th is g times the next with chance at most g⁻ᵏ.
    """
    target, cleared = fit.target, np.ones(fit.rank, dtype=bool)
    if target.order % 2:
        return cleared
    other = fit_weights(target, fit.components, not fit.shifted)
    plain, beside = (other, fit) if fit.shifted else (fit, other)
    sizes = beside.weights * np.sign(beside.shift)
    if not (explains_more(beside, plain) and np.any(sizes > 0)):
        return cleared
    unseen = math.sqrt(selection.threshold(beside) * target.form.size / max(beside.freedom, 1))
    ladder = np.append(np.sort(sizes[sizes > 0])[::-1], unseen)
    chances = np.minimum(ladder[1:] / ladder[:-1], 1) ** np.arange(1, len(ladder))
    return (sizes < 0) | (sizes >= ladder[:-1][chances < TAIL_RISK].min(initial=np.inf))
