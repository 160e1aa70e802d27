"""Local search over fits: add components from the residual, drop idle ones, exchange them."""

import math

import numpy as np

from sosproof.recovery.rows import unit_rows
from sosproof.recovery.tensor.least_squares import (
    Fit,
    chance_gain,
    explains_more,
    is_better,
    refine,
)
from sosproof.recovery.tensor.subspace_power import ascend, distinct

#: Forms with at most this many coefficients are cheap enough to fit at every rank.
SMALL_FORM = 500


def threshold(fit: Fit) -> float:
    """The most that one more component would take from the error by chance."""
    return chance_gain(fit.target.order, fit.target.n) * fit.variance


def clear_loss(fit: Fit) -> float:
    """What a component must take from the error to be far above chance."""
    return 4 * threshold(fit)


def is_clear(fit: Fit) -> bool:
    """Whether the fit is exact, or its weakest component is far above the residual."""
    is_tested = fit.rank > 0 and fit.freedom > 0
    return fit.exact or (is_tested and fit.losses().min() > clear_loss(fit))


def peaks(fit: Fit, count: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Up to `count` of the residual's highest peaks in magnitude, and the greatest height."""
    n, half, rest = fit.target.n, fit.target.half, fit.target.rest
    scale = np.sqrt(fit.error)
    matrix = (fit.residual / scale).astype(np.float32)
    starts = unit_rows(rng.standard_normal((24 + 2 * count, n)))
    # The squared flattening leads to strong components from farther away than the form does.
    starts, _ = ascend([matrix.T, matrix], (rest, rest), starts, 5)
    points, values = ascend([matrix.T], (rest, half), starts, 12)
    heights = np.abs(values)
    high = np.argsort(-heights)[: np.count_nonzero(heights >= heights.max() / 3)]
    return distinct(points[high], rest, count, 0.5), scale * heights.max()


def extended(fit: Fit, points: np.ndarray) -> Fit:
    return refine(fit.moved(np.vstack([fit.components, points])))


def shrunk(fit: Fit, rank: int) -> Fit:
    """The fit without the components that it misses least."""
    while fit.rank > rank:
        # The others must move between drops: each half of a split component looks idle.
        fit = refine(dropped(fit, math.ceil((fit.rank - rank) / 3)))
    return fit


def dropped(fit: Fit, count: int, loss: float = math.inf) -> Fit:
    """The fit after dropping up to `count` components in turn, while each costs at most `loss`."""
    inverse, weights = np.linalg.inv(fit.kernel), fit.weights.copy()
    kept = np.ones(fit.rank, dtype=bool)
    cors = (fit.components @ fit.components.T) ** 2 - np.eye(fit.rank)
    for _ in range(count):
        alive = np.flatnonzero(kept)
        losses = weights[alive] ** 2 / np.abs(inverse[alive, alive])
        if losses.min() > loss:
            break
        # A near neighbour will move to make up for most of the loss.
        idle = alive[np.argmin(losses * (1 - cors[alive][:, alive].max(axis=1)))]
        column = inverse[:, idle] / inverse[idle, idle]
        weights -= weights[idle] * column
        inverse -= np.outer(column, inverse[idle])
        kept[idle] = False
    return fit if kept.all() else fit.moved(fit.components[kept])


def pruned(fit: Fit) -> Fit:
    """The fit without the components that explain no more than chance would."""
    while fit.rank:
        idle = fit.target.floor if fit.exact else 4 * fit.variance
        if (start := dropped(fit, fit.rank, idle)) is fit:
            start = dropped(fit, 1)
        smaller = refine(start, steps=4)
        # Only a component that the others have soon made up for is worth a long descent.
        if smaller.error - fit.error < max((start.error - fit.error) / 3, clear_loss(fit)):
            smaller = refine(smaller)
        if not smaller.exact and (fit.exact or explains_more(fit, smaller)):
            break
        fit = smaller
    return fit


def best_part(fit: Fit) -> Fit:
    """The best fit on the way down to no components, which may be significant only together."""
    best = fit
    while fit.rank:
        fit = shrunk(fit, fit.rank - 1)
        if is_better(fit, best):
            best = fit
    return best


def filled(fit: Fit, rank: int, rng: np.random.Generator) -> Fit:
    """The fit with components added until it has `rank` of them or is exact."""
    while fit.rank < rank and not fit.exact:
        fit = extended(fit, peaks(fit, min(rank - fit.rank, 1 + fit.rank // 2), rng)[0])
    return fit


def grown(fit: Fit, limit: int, rng: np.random.Generator) -> Fit:
    """The fit with components added while they explain more than chance would.

    Components not yet found count as noise, and in a small form they can hide one another. So
    there the search looks past steps that fail.
    """
    target, start, best = fit.target, fit, fit
    limit = min(limit, (target.form.size - 1 - fit.shifted) // target.n)
    while fit.rank < limit and not fit.exact:
        points, height = peaks(fit, min(limit - fit.rank, 1 + fit.rank // 4), rng)
        is_small = target.form.size <= SMALL_FORM
        # A new component gains more than its height, since the others then move to make room.
        promise = height**2 * target.form.size / fit.freedom
        if promise < 0.8 * threshold(fit) and not is_small:
            break
        fit = extended(fit, points)
        if explains_more(fit, best):
            best = fit
        elif not is_small or is_clear(best) or target.is_weary(fit.rank):
            break
    # A batch can pass on the strength of one member.
    return best if best is start or is_clear(best) else pruned(best)


def exchanged(fit: Fit, rng: np.random.Generator) -> Fit:
    """Leave local minima by adding components and then dropping as many."""
    patience = 4 if fit.target.form.size <= SMALL_FORM else 2
    failures = 0
    for _ in range(20 + fit.rank):
        if fit.exact or not fit.rank or failures == patience or fit.target.is_weary(fit.rank):
            break
        points, height = peaks(fit, 1 + failures + fit.rank // 16, rng)
        if height**2 < threshold(fit) and is_clear(fit):
            break
        trial = shrunk(extended(fit, points), fit.rank)
        gain = fit.error - trial.error
        failures = 0 if gain > min(threshold(fit) / 8, fit.error / 10) else failures + 1
        if is_better(trial, fit):
            fit = trial
    return fit
