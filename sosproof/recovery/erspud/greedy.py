"""The greedy step of ER-SpUD: the sparsest rows that raise the rank."""

import numpy as np


def sparsest_basis(rows: np.ndarray, sparsity: np.ndarray, tolerance: float) -> list[int]:
    """Indices of independent unit `rows`, taken in order of `sparsity`, their nonzero counts.

    A row raises the rank if it lies further than `tolerance` from the span of those before.

    >>> sparsest_basis(np.array([[1.0, 0], [0, 1], [-1, 0]]), np.array([4, 9, 3]), 1e-9)
    [2, 1]
    """
    n = rows.shape[1]
    span = np.empty((n, n))
    chosen: list[int] = []
    for index in np.argsort(sparsity, kind="stable"):
        known = span[: len(chosen)]
        rest = rows[index] - (known @ rows[index]) @ known
        distance = np.sqrt(rest @ rest)
        if distance > tolerance:
            span[len(chosen)] = rest / distance
            chosen.append(int(index))
            if len(chosen) == n:
                break
    return chosen
