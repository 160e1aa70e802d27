"""A search for a Gram matrix with small top eigenvalue that needs no eigendecompositions.

A polynomial with Gram matrix F is at most λ on the sphere if λI − F and some RᵀR give the same
polynomial. L-BFGS minimises the distance between the two over R. A step is two matrix products,
about a fifth of the cost of an ADMM step.
"""

from collections import deque

import numpy as np
from scipy.linalg.blas import saxpy
from scipy.linalg.lapack import spotrf

from sosproof.sdp.sphere.moments import EvenMoments

MEMORY = 5


class FactorSearch:
    """Aim just below the best known value: the excess then settles on the optimal moments."""

    def __init__(self, space: EvenMoments, objective: np.ndarray, factor: np.ndarray) -> None:
        self._space, self._level = space, -np.inf
        self._objective = objective.astype(np.float32)
        self._factor = factor.astype(np.float32)
        self._history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=MEMORY)

    def aim(self, level: float) -> None:
        if level < self._level + 1e-3 * abs(level):
            return
        self._level = level
        self._history.clear()
        identity = np.eye(self._space.size, dtype=np.float32)
        self._offset = self._space.polynomial(self._objective - level * identity)
        self._move_to(self._factor)
        self._gradient = (self._factor @ self.excess).ravel()

    def _move_to(self, factor: np.ndarray) -> None:
        self._factor, self._square = factor, factor.T @ factor
        residual = self._space.polynomial(self._square) + self._offset
        moments = self._space.dual(residual)
        self._loss, self.excess = moments @ residual, self._space.matrix(moments)

    def gram(self) -> np.ndarray:
        """A Gram matrix of the objective."""
        gram = self.excess - self._square
        gram[np.diag_indices_from(gram)] += self._level
        return gram

    def reaches(self, goal: float, steps: int) -> bool:
        """Take up to this many steps, until Cholesky shows the top eigenvalue below the goal."""
        for step in range(1, steps + 1):
            self._step()
            if step % 4 == 0:
                room = self._square - self.excess
                room[np.diag_indices_from(room)] += goal - self._level
                if spotrf(room.T, clean=False, overwrite_a=True)[1] == 0:
                    return True
        return False

    def _step(self) -> None:
        factor, loss, move = self._factor, self._loss, self._direction()
        for _ in range(4):
            self._move_to(factor + move.reshape(factor.shape))
            if self._loss <= loss * (1 + 1e-4):
                break
            move /= 4
        gradient = (self._factor @ self.excess).ravel()
        change, self._gradient = gradient - self._gradient, gradient
        curvature = float(move @ change)
        if curvature > 1e-20:
            self._history.append((move, change, curvature))

    def _direction(self) -> np.ndarray:
        move = -self._gradient
        if not self._history:
            return move / 2
        shares = []
        for past, change, curvature in reversed(self._history):
            shares.append(past @ move / curvature)
            move = saxpy(change, move, a=-shares[-1])
        _, change, curvature = self._history[-1]
        move *= curvature / (change @ change)
        for (past, change, curvature), share in zip(self._history, reversed(shares)):
            move = saxpy(past, move, a=share - change @ move / curvature)
        return move
