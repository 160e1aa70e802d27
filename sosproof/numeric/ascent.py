"""Ascent on the unit sphere, from many starting points at once."""

from collections.abc import Callable

import numpy as np

Derivatives = Callable[[np.ndarray], tuple[np.ndarray, ...]]
"""For points as rows: a function's values, its gradients and, if they are cheap, its Hessians."""

SHIFT = 0.2
"""The share of a point that a power step keeps, which damps its oscillation."""


def climb(
    derivatives: Derivatives, points: np.ndarray, steps: int, shift: float = SHIFT
) -> tuple[np.ndarray, np.ndarray]:
    """The highest point seen on the way up from each row, and the value there. Keeps float32.

    With Hessians, saddle-free Newton steps climb the function. Without, shifted power steps climb
    its absolute value, and only the gradients' directions matter.

    >>> quartic = lambda u: ((u**4).sum(axis=1), 4 * u**3)
    >>> climb(quartic, np.array([[0.8, 0.6]]), 20)[0].round(6).tolist()
    [[1.0, 0.0]]
    """
    points = _unit(points)
    best, best_values = points.copy(), np.zeros(len(points))
    record = np.full(len(points), -np.inf)
    for step in range(steps + 1):
        values, gradients, *hessians = derivatives(points)
        heights = values if hessians else np.abs(values)
        higher = heights >= record
        best[higher] = points[higher]
        best_values[higher], record[higher] = values[higher], heights[higher]
        if step == steps:
            break
        if hessians:
            points = _unit(points + _newton_steps(points, gradients, *hessians))
        else:
            pulls = np.copysign(1, values)[:, None] * _unit(gradients, points)
            points = _unit(pulls + shift * points)
    return best, best_values


def _unit(rows: np.ndarray, fallback: np.ndarray | float = 0) -> np.ndarray:
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    return np.where(lengths > 0, rows / np.where(lengths > 0, lengths, 1), fallback)


def _newton_steps(points: np.ndarray, gradients: np.ndarray, hessians: np.ndarray) -> np.ndarray:
    identity = np.eye(points.shape[1])
    radial = points[:, :, None] * points[:, None, :]
    tangent = identity - radial
    hessians = hessians - np.vecdot(gradients, points)[:, None, None] * identity
    curvatures, axes = np.linalg.eigh(tangent @ hessians @ tangent + radial)
    slopes = gradients[:, None, :] @ tangent @ axes
    # The floor keeps a step shorter than 1/2, also where the polynomial is flat.
    floor = 2 * np.linalg.norm(slopes, axis=2, keepdims=True) + 1e-12
    return (slopes / np.maximum(np.abs(curvatures[:, None, :]), floor) @ axes.mT)[:, 0]
