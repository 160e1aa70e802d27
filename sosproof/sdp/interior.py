"""Interior-point solves that stop at a deadline, for the prover.

Clarabel has the least overhead, but factors a matrix as large as all Gram entries together.
CVXOPT, with the Schur complement below, factors one as large as the equations, which wins once a
block has more than about fifteen rows. Both are given the moment side.
"""

from collections.abc import Callable
from typing import Any

import clarabel
import numpy as np
import scipy.linalg
import scipy.sparse as sp

from sosproof.sdp.conic import Conic, Solution, Status, pack, triangle
from sosproof.sdp.deadline import Deadline

_TOLERANCE = 1e-10
_LOOSE = 1e-4  # a solve that stops further than this from an optimum has stalled
_ITERATIONS = 60


def solve(problem: Conic, deadline: Deadline) -> Solution:
    """The solution, or OutOfTime."""
    rows = problem.A.shape[0]
    # Seconds for one iteration, roughly.
    with_clarabel = sum((n * (n + 1) / 2 + min(rows, n * n / 2)) ** 3 for n in problem.psd) / 3e10
    with_cvxopt = 1.2e-3 + 2.5e-4 * len(problem.psd) + rows**3 / 5e10
    solution = (_clarabel if with_clarabel < with_cvxopt else _cvxopt)(problem, deadline)
    deadline.check()
    return solution


def _near_optimum(problem: Conic, x: np.ndarray, y: np.ndarray, solved: bool) -> Solution:
    primal, dual = problem.c @ x, problem.b @ y
    gap = abs(primal - dual) / (1 + abs(primal))
    residual = np.abs(problem.A @ x - problem.b).max() / (1 + np.abs(problem.b).max())
    if not (gap < _LOOSE and residual < _LOOSE):
        return Solution.failed("stalled")
    return Solution("solved" if solved else "inaccurate", x, y)


def _clarabel(problem: Conic, deadline: Deadline) -> Solution:
    settings = clarabel.DefaultSettings()
    settings.verbose = settings.presolve_enable = settings.chordal_decomposition_enable = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = _TOLERANCE
    settings.max_iter, settings.max_threads = _ITERATIONS, 1
    settings.time_limit = max(deadline.left, 0)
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
    if "Infeasible" in status:
        return Solution.failed("infeasible" if "Dual" in status else "unbounded")
    return _near_optimum(problem, np.array(result.z), np.array(result.x), status == "Solved")


class _Schur:
    """CVXOPT's linear solver, by Cholesky on the equations, using only the rows a block touches."""

    def __init__(self, problem: Conic, deadline: Deadline) -> None:
        self.deadline = deadline
        start = problem.free + problem.nonneg
        self.free = problem.A[:, : problem.free].toarray()
        self.linear = problem.A[:, problem.free : start].toarray()
        self.blocks = []
        for size in problem.psd:
            i, j, scale = triangle(size)
            part = problem.A[:, start : start + len(i)]
            rows = np.unique(part.indices)
            tensor = np.empty((len(rows), size, size))
            tensor[:, i, j] = tensor[:, j, i] = part[rows].toarray() / scale
            self.blocks.append((rows, tensor))
            start += len(i)

    def full(self) -> sp.coo_array:
        """CVXOPT's G: the cone columns of A, transposed, with matrices in full."""
        parts = [sp.coo_array(self.linear.T)]
        for rows, tensor in self.blocks:
            flat = tensor.reshape(len(rows), tensor.shape[1] ** 2)
            row, entry = np.nonzero(flat)
            shape = (flat.shape[1], len(self.free))
            parts.append(sp.coo_array((flat[row, entry], (entry, rows[row])), shape=shape))
        return sp.vstack(parts, format="coo")

    def __call__(self, scaling: dict[str, Any]) -> Callable[[Any, Any, Any], None]:
        weights = np.asarray(scaling["di"]).ravel()
        linear = self.linear * weights
        schur = linear @ linear.T
        scaled = []
        for (rows, tensor), root in zip(self.blocks, map(np.asarray, scaling["rti"])):
            self.deadline.check()
            i, j, scale = triangle(len(root))
            half = (tensor.reshape(-1, len(root)) @ root).reshape(tensor.shape)
            packed = (root.T @ half)[:, i, j] * scale
            schur[np.ix_(rows, rows)] += packed @ packed.T
            scaled.append((rows, packed, root, i, j, scale))
        # Adding F Fᵀ keeps the matrix definite where a row has only free variables.
        schur += self.free @ self.free.T
        schur.flat[:: len(schur) + 1] *= 1 + 1e-15
        factor, failed = scipy.linalg.lapack.dpotrf(schur, lower=True, overwrite_a=True)
        if failed:
            raise ArithmeticError("singular KKT matrix")
        through = scipy.linalg.cho_solve((factor, True), self.free, check_finite=False)
        border = np.linalg.pinv(self.free.T @ through)

        def solve_kkt(*vectors: Any) -> None:
            x, y, z = (np.asarray(vector).ravel() for vector in vectors)
            start = len(weights)
            z[:start] *= weights
            right = x + linear @ z[:start] + self.free @ y
            views = []
            for rows, packed, root, i, j, scale in scaled:
                # Column-major with only the lower triangle set, so our row-major view is upper.
                view = z[start : start + root.size].reshape(root.shape)
                view[i, j] = view[j, i]
                own = (root.T @ view @ root)[i, j] * scale
                right[rows] += packed @ own
                views.append((view, own))
                start += root.size
            x[:] = scipy.linalg.lapack.dpotrs(factor, right, lower=True)[0]
            y[:] = border @ (self.free.T @ x - y)
            x -= through @ y
            z[: len(weights)] = x @ linear - z[: len(weights)]
            for (rows, packed, _, i, j, scale), (view, own) in zip(scaled, views):
                view[i, j] = view[j, i] = (x[rows] @ packed - own) / scale

        return solve_kkt


def _cvxopt(problem: Conic, deadline: Deadline) -> Solution:
    from cvxopt import matrix, solvers, spmatrix

    if problem.c[problem.free :].any():
        raise ValueError("Only free variables may have a cost.")
    schur = _Schur(problem, deadline)
    G = schur.full()
    options = dict.fromkeys(("abstol", "reltol", "feastol"), 10 * _TOLERANCE)
    try:
        result = solvers.conelp(
            matrix(-problem.b),
            spmatrix(G.data, G.row.astype(int), G.col.astype(int), G.shape),
            matrix(0.0, (G.shape[0], 1)),
            {"l": problem.nonneg, "q": [], "s": list(problem.psd)},
            matrix(schur.free.T),
            matrix(problem.c[: problem.free]),
            kktsolver=schur,
            options={**options, "maxiters": _ITERATIONS, "show_progress": False},
        )
    except (ArithmeticError, ValueError):
        return Solution.failed("stalled")
    failures: dict[str, Status] = {
        "dual infeasible": "infeasible",
        "primal infeasible": "unbounded",
    }
    if result["status"] in failures:
        return Solution.failed(failures[result["status"]])
    ends = np.cumsum([problem.nonneg, *(size**2 for size in problem.psd)])
    linear, *blocks, _ = np.split(np.asarray(result["z"]).ravel(), ends)
    packed = [pack(block.reshape(size, size)) for block, size in zip(blocks, problem.psd)]
    x = np.concatenate([np.asarray(result["y"]).ravel(), linear, *packed])
    return _near_optimum(problem, x, np.asarray(result["x"]).ravel(), result["status"] == "optimal")
