"""Local maxima of a polynomial on the sphere. Each is a feasible point of the relaxation."""

import numpy as np

from sosproof.sdp import forms


class Ascent:
    """Saddle-free Newton steps on the sphere, for a sum of forms given by degree."""

    def __init__(self, parts: dict[int, np.ndarray], n: int) -> None:
        self._n = n
        self._linear = parts.get(1, np.zeros(n))
        self._curved = {d: forms.flatten(f, n, d - 2, 2) for d, f in parts.items() if d > 1}

    def _expand(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values, gradients and Hessians at the rows."""
        index, weight = forms.products(self._n, 1, 1)
        values, gradients = points @ self._linear, np.tile(self._linear, (len(points), 1))
        hessians = np.zeros((len(points), self._n, self._n))
        for d, flattening in self._curved.items():
            matrices = (forms.lift(points, d - 2) @ flattening)[:, index] * weight
            slopes = (matrices @ points[:, :, None])[:, :, 0]
            values += np.vecdot(slopes, points)
            gradients += d * slopes
            hessians += d * (d - 1) * matrices
        return values, gradients, hessians

    def climb(self, points: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The best point seen on the way up from each unit row, and its value."""
        best, heights = points.copy(), np.full(len(points), -np.inf)
        for step in range(steps + 1):
            values, gradients, hessians = self._expand(points)
            higher = values > heights
            best[higher], heights[higher] = points[higher], values[higher]
            if step < steps:
                points = points + _newton_steps(points, gradients, hessians)
                points /= np.linalg.norm(points, axis=1, keepdims=True)
        return best, heights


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
