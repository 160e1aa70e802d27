"""The errors of a solver's answer, measured on its numbers: no status is trusted."""

import numpy as np
import scipy.linalg as la

from sosproof.sdp.conic import Conic, triangle, unpack


def duality_gap(conic: Conic, x: np.ndarray, y: np.ndarray) -> float:
    """The duality gap, and what the errors of either side are worth at the other's solution."""
    slack, residual = conic.c - conic.A.T @ y, conic.A @ x - conic.b
    rounding = 1e-16 * (np.abs(conic.b) @ np.abs(y))
    # Moments near zero must not excuse a residual: the optimum may lie anywhere in the frame.
    worth = max(np.abs(residual) @ np.abs(y), np.abs(residual).max() / 4)
    return float(abs(x @ slack) + worth + rounding)


def worst_violation(conic: Conic, y: np.ndarray) -> float:
    slack, start = conic.c - conic.A.T @ y, conic.free
    sizes = abs(conic.A[:, :start]).T @ np.abs(y)
    worst = np.max(np.abs(slack[:start]) / np.maximum(sizes, 1))
    for span, size in conic.blocks():
        worst = max(worst, negativity(unpack(slack[span], size)))
    return float(worst)


def negativity(matrix: np.ndarray) -> float:
    """How far a matrix is from PSD, once no diagonal entry is above 1."""
    scale = np.sqrt(np.maximum(matrix.diagonal(), 1))
    return max(-float(la.eigvalsh(matrix / np.outer(scale, scale))[0]), 0.0)


def signs_conflict(conic: Conic) -> bool:
    """Whether the signs of diagonal entries alone leave the SOS side without a solution.

    Such a relaxation is unbounded along a curve but along no ray, as when x is maximised freely.
    Solvers cannot certify that, and end with large numbers instead.
    """
    starts = np.cumsum([1, *conic.psd])
    first, second = (
        np.concatenate(
            [np.zeros(conic.free, dtype=int)]
            + [start + triangle(size)[side] for start, size in zip(starts, conic.psd)]
        )
        for side in (0, 1)
    )
    signed = (first == second) & (first > 0)
    plus, minus = (conic.A > 0).astype(float), (conic.A < 0).astype(float)
    alive = np.ones(starts[-1], dtype=bool)
    while True:
        live = alive[first] & alive[second]
        rises = plus @ live + minus @ (live & ~signed) > 0
        falls = minus @ live + plus @ (live & ~signed) > 0
        if np.any((conic.b > 0) & ~rises | (conic.b < 0) & ~falls):
            return True
        zero = live & ((plus + minus).T @ ((conic.b == 0) & (rises != falls)) > 0)
        if not zero.any():
            return False
        alive[first[zero]] = False
