"""The subspace power method: find the lifted unit vectors that lie in a subspace.

The flattening of Σ wᵢ⟨aᵢ,u⟩ᵈ has range span{lift(aᵢ)} whatever the weights. So the components
maximise the length of the projection of lift(u) on that range, even where they do not maximise
the form itself.
"""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from sosproof.numeric.ascent import climb
from sosproof.recovery.rows import row_dots, unit_rows
from sosproof.recovery.tensor.flattening import contract
from sosproof.recovery.tensor.support import lifted_map
from sosproof.sdp import forms

#: The most numbers that one batch of starting points may occupy.
BATCH_ENTRIES = 2**23


def ascend(
    factors: Sequence[np.ndarray], degrees: tuple[int, int], points: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Climb |lift(u)·M·lift(u)| from each row of `points`, where M is the product of `factors`.

    Returns the points reached and the values there. Single precision is enough for a search.
    """
    left, right = degrees
    singles = [factor.astype(np.float32, copy=False) for factor in factors]

    def derivatives(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pull = contract(reduce(np.matmul, singles, forms.lift(rows, left)), rows, right)
        return row_dots(pull, rows), pull

    size = max(1, BATCH_ENTRIES // (left * len(factors[0])))
    batches = [
        climb(derivatives, points[start : start + size].astype(np.float32), steps)
        for start in range(0, len(points), size)
    ]
    reached, values = (np.concatenate(part, dtype=float) for part in zip(*batches))
    return unit_rows(reached), values


def distinct(
    points: np.ndarray, half: int, count: int, novelty: float, basis: np.ndarray | None = None
) -> np.ndarray:
    """The first `count` points whose lifts each leave the span of those before.

    A lift must keep the share `novelty` of its squared length, after projection on `basis`.
    """
    lifted = forms.lift(points, half)
    rows = unit_rows(lifted if basis is None else lifted @ basis)
    # A Cholesky factorisation of the Gram matrix that passes over small pivots.
    gram, lengths = rows @ rows.T, row_dots(rows, rows)
    factor = np.zeros((count, len(points)))
    chosen: list[int] = []
    for index in range(len(points)):
        if lengths[index] > novelty and (step := len(chosen)) < count:
            column = gram[index] - factor[:step, index] @ factor[:step]
            factor[step] = column / math.sqrt(lengths[index])
            lengths -= factor[step] ** 2
            chosen.append(index)
    return points[chosen]


def spanning_points(
    basis: np.ndarray, n: int, half: int, rng: np.random.Generator, blur: float = 1.0
) -> np.ndarray:
    """Unit vectors whose lifts span the range of `basis` as nearly as can be found.

    There is at most one for each of its orthonormal columns. Each round starts its ascents in
    the part of the range that the best points so far leave out. A true point lies within the
    squared distance `blur` of the range.
    """
    rank = basis.shape[1]
    points, trusted = np.empty((0, n)), np.empty((0, n))
    idle_rounds = 0
    while len(trusted) < rank and idle_rounds < 3:
        covered = forms.lift(trusted, half) @ basis
        missing = basis @ np.linalg.qr(covered.T, mode="complete").Q[:, len(trusted) :]
        starts = unit_rows(rng.standard_normal((2 * missing.shape[1] + 12, n)))
        found, values = ascend([missing, missing.T], (half, half), starts, 12)
        found = distinct(found[np.argsort(-values)], half, missing.shape[1] + 8, 0.02)
        pool, distances = _settle(basis, np.vstack([points, found]), half)
        pool, distances = pool[np.argsort(distances)], np.sort(distances)
        # Noise moves all the components about equally far from the range; false maxima lie farther.
        typical = max(min(distances[min(rank, len(pool)) // 4], blur), 1e-12)
        novelty = np.clip(typical, 1e-9, 0.1)
        points = distinct(pool, half, rank, novelty, basis)
        close = distinct(pool[distances <= 4 * typical], half, rank, novelty, basis)
        idle_rounds += len(close) <= len(trusted)
        trusted = close
    return points


def whitened_points(
    values: np.ndarray, basis: np.ndarray, n: int, half: int, rng: np.random.Generator
) -> np.ndarray:
    """`spanning_points` for these eigenpairs, in coordinates that pull correlated points apart."""
    index, weight = forms.products(n, 1, half - 1)
    slices = ((basis * np.sqrt(values))[index] * weight[:, :, None]).reshape(n, -1)
    # For positive weights, slices·slicesᵀ is Σ wᵢ aᵢaᵢᵀ.
    axes, spreads, _ = np.linalg.svd(slices, full_matrices=False)
    spreads = np.maximum(spreads, 1e-6 * spreads[0])
    white = np.linalg.qr(lifted_map((axes / spreads).T, half) @ basis).Q
    return unit_rows(spanning_points(white, n, half, rng) @ (axes * spreads).T)


def _settle(basis: np.ndarray, points: np.ndarray, half: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Newton on the squared distance of lift(u) from the range; also that distance.

    The power step crawls between correlated components, and this does not.
    """
    n, rank = points.shape[1], basis.shape[1]
    index, weight = forms.products(n, 1, half - 1)
    slices = (basis[index.T] * weight.T[:, :, None]).reshape(index.shape[1], n * rank)
    size = max(1, BATCH_ENTRIES // (n * max(n, rank)))
    points, distances = points.copy(), np.ones(len(points))
    moving = np.arange(len(points))
    for _ in range(12):
        before = distances.copy()
        for batch in np.array_split(moving, -(-len(moving) // size)):
            points[batch], distances[batch] = _newton_step(slices, points[batch], half)
        moving = np.flatnonzero(np.abs(before - distances) > 0.02 * distances + 1e-14)
        if not moving.size:
            break
    return points, distances


def _newton_step(
    slices: np.ndarray, points: np.ndarray, half: int
) -> tuple[np.ndarray, np.ndarray]:
    """The next points, and the squared distances at the present ones."""
    count, n = points.shape
    jacobians = (forms.lift(points, half - 1) @ slices).reshape(count, n, -1)
    grams = jacobians @ jacobians.transpose(0, 2, 1)
    pull = (grams @ points[:, :, None])[:, :, 0]
    values = row_dots(pull, points)
    distances = np.maximum(1 - values, 0)
    gradient = pull - values[:, None] * points
    # I - half·gram on the tangent space, with a positive entry along the point itself.
    cross = points[:, :, None] * pull[:, None, :]
    hessians = half * (cross + cross.transpose(0, 2, 1) - grams)
    hessians += (1 + 0.1 * distances + 1e-10)[:, None, None] * np.eye(n)
    step = np.linalg.solve(hessians, gradient[:, :, None])[:, :, 0]
    return unit_rows(points + step), distances
