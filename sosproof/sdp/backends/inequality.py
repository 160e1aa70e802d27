"""One large matrix that its equations fix entry by entry, as in max-cut's relaxation.

The matrix is then an affine function of the few scalar unknowns. Solved for those, as a linear
matrix inequality, the Schur complement has a row for each of them, not for each entry.
"""

import math

import numpy as np
import scipy.sparse as sp

from sosproof.sdp.backends import schur
from sosproof.sdp.conic import Conic, Solution, Status, Stopping

_SWAPPED: dict[Status, Status] = {"infeasible": "unbounded", "unbounded": "infeasible"}


def step_seconds(problem: Conic) -> float:
    if len(problem.psd) != 1:
        return math.inf
    scalars, (size,) = problem.free + problem.nonneg, problem.psd
    entries = problem.A[:, scalars:]
    one_to_one = np.diff(entries.indptr).max() <= 1 and np.array_equal(
        np.sort(entries.indices), np.arange(len(problem.b))
    )
    forming = min(scalars * size**3 / 3e9, size**4 / 3e8)
    return 2e-3 + forming + scalars**3 / 1e10 if one_to_one else math.inf


def solve(problem: Conic, stopping: Stopping) -> Solution:
    scalars = problem.free + problem.nonneg
    entries = problem.A[:, scalars:]
    inverse = entries.T.tocsr()
    inverse.data = 1 / inverse.data
    unfixed = sp.eye_array(entries.shape[1], format="csc")[:, np.diff(entries.indptr) == 0]
    # x = offset + slopes·u, for u the scalars and then the entries that are in no equation.
    offset = np.append(np.zeros(scalars), inverse @ problem.b)
    rows = [[sp.eye_array(scalars), None], [-inverse @ problem.A[:, :scalars], unfixed]]
    slopes, cones = sp.block_array(rows, format="csr"), slice(problem.free, None)
    matrix = sp.csc_array(-slopes[cones].T)
    dual = Conic(matrix, -(problem.c @ slopes), offset[cones], 0, problem.nonneg, problem.psd)
    found = schur.solve(dual, stopping)
    if not len(found.x):
        return Solution.failed(_SWAPPED.get(found.status, found.status))
    y = (problem.c[scalars:] - found.x[problem.nonneg :]) @ inverse
    return Solution(found.status, offset + slopes @ found.y, y)
