"""The linear programs min ‖Qw‖₁ subject to r·w = 1: one exactly, or many at once."""

import numpy as np
from scipy.optimize import linprog

from sosproof.errors import RecoveryError
from sosproof.recovery.rows import unit_rows

# Soft thresholds, in units of the root mean square entry of a unit row of codes.
THRESHOLD, SHARPENING = 2.0, 1.3


def solve_program(Q: np.ndarray, r: np.ndarray) -> np.ndarray:
    """A vertex solution by HiGHS, from the dual: max t subject to Qᵀu = t r and |u| ≤ 1.

    The dual simplex method without presolve is the fastest way to it.

    >>> solve_program(np.array([[1.0, 0], [0, 1]]), np.array([1.0, 2])).round(9) + 0
    array([0. , 0.5])
    """
    p, n = Q.shape
    bounds = np.vstack([np.tile([-1, 1], (p, 1)), [-np.inf, np.inf]])
    result = linprog(
        np.append(np.zeros(p), -1),
        A_eq=np.column_stack([Q.T, -r]),
        b_eq=np.zeros(n),
        bounds=bounds,
        method="highs-ds",
        options={"presolve": False},
    )
    if not result.success:
        raise RecoveryError(f"HiGHS failed on a program: {result.message} Rescale the data.")
    return result.eqlin.marginals


def is_only_solution(Q: np.ndarray, r: np.ndarray, w: np.ndarray) -> bool:
    """Whether the feasible w solves the program, and no other vector does.

    It does if every step along r·w = 1 costs more on the zeros of Qw than it saves elsewhere.
    """
    codes = Q @ w
    zeros = np.abs(codes) <= 1e-9 * (np.abs(Q) @ np.abs(w))
    if np.linalg.matrix_rank(np.vstack([Q[zeros], r])) < len(w):
        return False
    saving = np.abs(codes).sum() * r - np.sign(codes[~zeros]) @ Q[~zeros]
    scale = np.abs(saving).max()
    if scale <= 1e-9 * np.abs(codes).sum() * np.abs(r).max():
        return True
    return bool(np.abs(Q[zeros] @ solve_program(Q[zeros], saving / scale)).sum() > scale * 1.000001)


def solve_programs(Q: np.ndarray, R: np.ndarray, steps: int) -> np.ndarray:
    """Approximate solutions, scaled to unit length, for orthonormal Q and the unit rows r of R.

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
    return unit_rows(W)


def sharpen(Q: np.ndarray, W: np.ndarray, steps: int) -> np.ndarray:
    """Shrink the codes of the unit rows W and project them back, again and again.

    When several atoms tie in r, its program returns a blend of their rows. This picks one.
    """
    threshold = Q.dtype.type(SHARPENING / np.sqrt(len(Q)))
    codes = np.empty((len(W), len(Q)), Q.dtype)
    for _ in range(steps):
        np.matmul(W, Q.T, out=codes).clip(-threshold, threshold, out=codes)
        # The small part of W left in keeps a row alive even if all its codes are shrunk away.
        W = unit_rows(W - Q.dtype.type(0.99) * (codes @ Q))
    return W
