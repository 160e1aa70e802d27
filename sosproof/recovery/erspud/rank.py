"""More sensors than atoms: as many features as the rank, which determine the others."""

import numpy as np
from scipy.linalg import qr

from sosproof.recovery.erspud.equilibration import EquilibratedSamples

# An error of at most 1 in each of k entries is shorter than √k + this, in any direction.
SPARE_LENGTH = 4.0
# Of unit samples: the rounding of data that have all their digits, and of those that do not.
DOUBLE_ROUNDING, SINGLE_ROUNDING = 1e-14, 1e-7


def spanning_features(
    samples: EquilibratedSamples, relative: float
) -> tuple[np.ndarray, np.ndarray]:
    """The features to keep, and the matrix that takes those of a sample to all of them.

    A direction is dropped only if every sample is within its errors of the rest, so that a rare
    atom counts. `relative` is the error of a sample besides its tolerance.
    """
    directions, n = samples.directions, len(samples.units)
    errors = np.maximum(samples.tolerance, relative)
    # However large a sample is, it has the relative error.
    noisiness = np.maximum(samples.noisiness, relative / errors.min())
    scaled = directions / errors / noisiness[:, None]
    axes = np.linalg.svd(scaled, full_matrices=False)[2]
    tails = np.cumsum((scaled @ axes[::-1].T) ** 2, axis=1).max(axis=0)
    dimensions = n - np.arange(len(axes))[::-1]
    negligible = np.count_nonzero(tails <= (np.sqrt(dimensions) + SPARE_LENGTH) ** 2)
    rank = max(len(axes) - negligible, 1)
    if rank == n:
        return np.arange(n), np.eye(n)
    kept = np.sort(qr(axes[:rank], mode="r", pivoting=True)[1][:rank])
    scales = errors * samples.units
    return kept, np.linalg.solve(axes[:rank, kept], axes[:rank]) * scales / scales[kept, None]
