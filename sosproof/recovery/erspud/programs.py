"""Many programs min ‖Qw‖₁ subject to r·w = 1 at once, for one Q with orthonormal columns."""

import numpy as np

from sosproof.recovery.erspud.frame import unit_rows

# The soft threshold, in units of the root mean square entry of a unit row of codes.
THRESHOLD = 0.5


def solve_programs(Q: np.ndarray, R: np.ndarray, steps: int) -> np.ndarray:
    """Approximate solutions, scaled to unit length, for the unit rows r of R.

    This is ADMM in its Douglas-Rachford form. The state is `W @ Q.T + dual`, so that a step
    is two matrix products, one sum and one clip, in the precision of Q.
    """
    R = R.astype(Q.dtype)
    W = R.copy()
    pull = np.zeros_like(W)
    dual = np.zeros((len(R), len(Q)), Q.dtype)
    codes = np.empty_like(dual)
    threshold = Q.dtype.type(THRESHOLD / np.sqrt(len(Q)))
    for _ in range(steps):
        dual += np.matmul(W, Q.T, out=codes)
        dual.clip(-threshold, threshold, out=dual)
        W += pull
        pull = dual @ Q
        W -= 2 * pull
        W += (1 - np.einsum("ij,ij->i", W, R))[:, None] * R
    return unit_rows(W.astype(np.float64))
