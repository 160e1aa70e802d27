"""Symmetric alternating least squares, with momentum.

A sweep costs a small part of a Gauss-Newton step and gains nearly as much while the fit is poor.
So it takes random components to the edge of a minimum, where Gauss-Newton finishes.
"""

import numpy as np

from sosproof.recovery.rows import row_dots, unit_rows
from sosproof.recovery.tensor.least_squares import Fit, power

#: A step over the order. The curvature is at most the order, and momentum allows 2(1 + MOMENTUM).
STEP, MOMENTUM = 2.6, 0.75
#: The ridge that keeps random components from cancelling, and the share that each sweep keeps.
RIDGE, DECAY = 0.3, 0.9
#: The ridge for components that are near a minimum already.
LEAST_RIDGE = 1e-3


def swept(fit: Fit, sweeps: int, ridge: float = 0.0) -> Fit:
    """The fit after so many sweeps, in which its shift is held fixed."""
    target, rows = fit.target, fit.components
    matrix = target.matrix - fit.shift * target.sphere if fit.shifted else target.matrix
    terms, velocity = rows * fit.weights[:, None], np.zeros_like(rows)
    identity = np.eye(fit.rank)
    for sweep in range(sweeps):
        gram = power(rows @ rows.T, target.order - 1)
        gram += (LEAST_RIDGE + ridge * DECAY**sweep) * identity
        best = np.linalg.solve(gram, target.contracted(matrix, rows))
        velocity = MOMENTUM * velocity + STEP / target.order * (best - terms)
        terms = terms + velocity
        rows = unit_rows(terms * row_dots(terms, rows)[:, None])
    target.effort.add(sweeps * (2 * fit.rank * matrix.size + fit.rank**3), 20 * sweeps)
    return fit.moved(rows)
