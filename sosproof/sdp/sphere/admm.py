"""ADMM for  maximise ⟨F, Z⟩  over moment matrices with 0 ⪯ Z ⪯ cap·I and tr Z = 1.

The state is V = Z + G/ρ, where G tends to the optimal Gram matrix. A step is one projection on the
moment matrices and one eigendecomposition, followed by Anderson's extrapolation.
"""

import numpy as np
import scipy.linalg as la

from sosproof.sdp.sphere.moments import EvenMoments

RELAXATION = 1.6
MEMORY = 8


def capped_simplex(values: np.ndarray, cap: float) -> np.ndarray:
    """The nearest vector to ascending `values` with entries in [0, cap] that sum to 1."""
    knots = np.sort(np.concatenate([values - cap, values]))
    tails = np.append(np.cumsum(values[::-1])[::-1], 0)

    def above(levels: np.ndarray) -> np.ndarray:
        first = np.searchsorted(values, levels)
        return tails[first] - levels * (len(values) - first)

    level = np.interp(-1, above(knots + cap) - above(knots), knots)
    return np.clip(values - level, 0, cap)


class Admm:
    def __init__(
        self,
        space: EvenMoments,
        objective: np.ndarray,
        cap: float,
        matrix: np.ndarray,
        gram: np.ndarray,
        penalty: float,
        precision: type,
    ) -> None:
        self._space, self._cap, self.penalty = space, cap, penalty
        self._pull = (objective / penalty).astype(precision)
        state = matrix + gram / penalty
        # No step removes an asymmetry, such as single precision leaves behind.
        self._state = self._plain = np.add(state, state.T, dtype=precision) / 2
        self._moves: np.ndarray = np.zeros((MEMORY, matrix.size), dtype=precision)
        self._images = np.zeros_like(self._moves)
        self._products = np.zeros((MEMORY, MEMORY))
        self._count, self._residual = 0, np.inf

    def step(self) -> None:
        """Update `matrix`, which is in the cone, and `gram`; both are near their affine spaces."""
        values, vectors = la.eigh(self._state, driver="evd", check_finite=False)
        weights = capped_simplex(values.astype(float), self._cap).astype(values.dtype)
        root = vectors[:, weights > 0] * np.sqrt(weights[weights > 0])
        matrix = root @ root.T
        normal = self._state - matrix
        move = RELAXATION * (self._space.project(matrix - normal) + self._pull - matrix)
        residual = float(np.vdot(move, move))
        if residual > 2 * self._residual and self._count > 1:
            self._state, self._count = self._plain, 0
            return
        self.matrix, self._normal, self._residual = matrix, normal, residual
        self._plain = self._state + move
        self._state = self._extrapolate(move.ravel()).reshape(matrix.shape)

    def gram(self) -> np.ndarray:
        return self.penalty * self._normal

    def imbalance(self) -> float:
        """The relative error of `matrix` over that of `gram`. A higher penalty lowers it."""
        primal = la.norm(self._space.project(self.matrix) - self.matrix) / la.norm(self.matrix)
        dual = la.norm(self._space.project(self._normal) - self._pull) / la.norm(self._pull)
        return float(primal + 1e-15) / float(dual + 1e-15)

    def _extrapolate(self, move: np.ndarray) -> np.ndarray:
        slot, self._count = self._count % MEMORY, self._count + 1
        used = min(self._count, MEMORY)
        self._moves[slot], self._images[slot] = move, self._plain.ravel()
        self._products[slot, :used] = self._products[:used, slot] = self._moves[:used] @ move
        products = self._products[:used, :used]
        ridge = 1e-5 * products.diagonal().max() + 1e-300
        shares = np.linalg.solve(products / ridge + np.eye(used), np.ones(used))
        return (shares / shares.sum()).astype(move.dtype) @ self._images[:used]
