"""Clarabel, on the moment side: the interior-point method with the least overhead.

It factors a sparse matrix as large as all Gram entries together, so it suits small blocks, however
many there are.
"""

import clarabel
import numpy as np
import scipy.sparse as sp

from sosproof.sdp.conic import Conic, Solution, Status, Stopping

TOLERANCE = 1e-10
MAX_ITERATIONS = 60

# Clarabel speaks of the moment side. "Almost" marks a ray that missed the tolerance: no evidence.
_FAILURES: dict[str, Status] = {
    "PrimalInfeasible": "unbounded",
    "DualInfeasible": "infeasible",
    "AlmostPrimalInfeasible": "stalled",
    "AlmostDualInfeasible": "stalled",
}

_LINKED_SIZE, _LINKED_BLOCKS, _FEW_EQUATIONS = 8, 8, 1500


def step_seconds(problem: Conic) -> float:
    """Each block is factored densely, and fills in the equations that it touches."""
    starts, indices = problem.A.indptr, problem.A.indices
    scalars = np.diff(starts[: problem.free + problem.nonneg + 1]).astype(float)
    factoring, filling = 0.0, float(scalars @ scalars)
    for span, _ in problem.blocks():
        entries = span.stop - span.start
        touched = len(np.unique(indices[starts[span.start] : starts[span.stop]]))
        factoring += (entries + min(touched, entries)) ** 3
        filling += entries * touched**2
    # Many blocks on a few short equations are measured to fill in one another, as if they were one.
    linked = [size * (size + 1) // 2 for size in problem.psd if size >= _LINKED_SIZE]
    rows = len(problem.b)
    if len(linked) >= _LINKED_BLOCKS and problem.A.nnz / min(linked) < rows <= _FEW_EQUATIONS:
        factoring += sum(linked) ** 3 / 4
    return factoring / 3e10 + filling / 1e10


def solve(problem: Conic, stopping: Stopping) -> Solution:
    settings = clarabel.DefaultSettings()
    settings.verbose = settings.presolve_enable = settings.chordal_decomposition_enable = False
    tolerance = stopping.tolerance or TOLERANCE
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
    regularisation = min(settings.static_regularization_constant, 100 * tolerance)
    settings.static_regularization_constant = regularisation
    settings.max_iter, settings.max_threads = MAX_ITERATIONS, 1
    settings.time_limit = max(stopping.deadline.left, 0)
    cones = [clarabel.ZeroConeT(problem.free), clarabel.NonnegativeConeT(problem.nonneg)]
    cones += [clarabel.PSDTriangleConeT(size) for size in problem.psd]
    rows = problem.A.shape[0]
    data = (sp.csc_array((rows, rows)), -problem.b, problem.A.T.tocsc(), problem.c, cones)
    try:
        result = clarabel.DefaultSolver(*data, settings).solve()
    except BaseException as error:
        # A failed eigendecomposition arrives as a Rust panic, whose class cannot be imported.
        if type(error).__name__ != "PanicException":
            raise
        return Solution.failed("stalled")
    status = str(result.status)
    if status in _FAILURES:
        return Solution.failed(_FAILURES[status])
    x, y = np.array(result.z), np.array(result.x)
    return Solution("solved", x, y) if status == "Solved" else Solution.unfinished(problem, x, y)
