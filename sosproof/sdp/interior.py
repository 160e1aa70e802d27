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

from sosproof.deadline import Deadline
from sosproof.sdp.conic import Conic, Solution, Status, pack, triangle, unpack

_TOLERANCE = 1e-10
_LOOSE = 1e-4  # a solve that stops further than this from an optimum has stalled
_ITERATIONS = 60


def solve(problem: Conic, deadline: Deadline, rough: bool = False) -> Solution:
    """The solution, or OutOfTime. With `rough`, two digits of a nonzero optimum will do."""
    rows = problem.A.shape[0]
    # Seconds for one iteration, roughly.
    with_clarabel = sum((n * (n + 1) / 2 + min(rows, n * n / 2)) ** 3 for n in problem.psd) / 3e10
    with_clarabel += problem.A.shape[1] * rows**2 / 1e10  # the fill-in between blocks
    with_cvxopt = 1.2e-3 + 2.5e-4 * len(problem.psd) + rows**3 / 5e10
    if with_clarabel < with_cvxopt:
        solution = _clarabel(problem, deadline)
    else:
        # CVXOPT returns its last iterate, not its best, so after a breakdown it must stop sooner.
        for tolerance in (1e-8, 1e-6):
            solution = _cvxopt(problem, deadline, rough, tolerance)
            if solution.status not in ("inaccurate", "stalled"):
                break
    deadline.check()
    return solution


def _near_optimum(problem: Conic, x: np.ndarray, y: np.ndarray, solved: bool) -> Solution:
    primal, dual = problem.c @ x, problem.b @ y
    gap = abs(primal - dual) / (1 + abs(primal))
    residual = np.abs(problem.A @ x - problem.b).max() / (1 + np.abs(problem.b).max())
    if not (solved or (gap < _LOOSE and residual < _LOOSE)):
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


class _Block:
    """One PSD block's part of the equations: `matrix` on the `rows` that it touches."""

    def __init__(self, part: sp.csc_array, size: int) -> None:
        self.size, self.rows = size, np.unique(part.indices)
        self.sparse = part[self.rows]
        i, j, scale = triangle(size)
        self.tensor = None
        # Flops of the two ways to the Schur complement, the second without BLAS.
        dense = len(self.rows) * (4 * size**3 + len(self.rows) * len(i))
        if dense < 200 * len(i) ** 2 + 40 * self.sparse.nnz * (len(i) + len(self.rows)):
            self.tensor = np.empty((len(self.rows), size, size))
            self.tensor[:, i, j] = self.tensor[:, j, i] = self.sparse.toarray() / scale
        self.matrix = self.sparse if self.tensor is None else self.sparse.toarray()
        self.transpose = self.matrix.T

    def combination(self, weights: np.ndarray) -> np.ndarray:
        """The sum of the equations' matrices with the given weights."""
        return unpack(self.transpose @ weights[self.rows], self.size)

    def schur(self, root: np.ndarray, deadline: Deadline) -> np.ndarray:
        """The inner products of the equations' matrices A, after A ↦ rootᵀ·A·root."""
        i, j, scale = triangle(self.size)
        deadline.check()
        if self.tensor is not None:
            half = (self.tensor.reshape(-1, self.size) @ root).reshape(self.tensor.shape)
            packed = (root.T @ half)[:, i, j] * scale
            return np.asarray(packed @ packed.T)
        metric, scaled = root @ root.T, (self.sparse * scale).tocsr()
        product = np.empty((len(i), len(self.rows)))
        for start in range(0, len(i), 64):  # columns of the symmetric Kronecker product, in cache
            a, b = metric[:, i[start : start + 64]], metric[:, j[start : start + 64]]
            product[start : start + 64] = (scaled @ (a[i] * b[j] + b[i] * a[j])).T
        return np.asarray(scaled @ product / 2)


class _Schur:
    """CVXOPT's linear solver, by Cholesky on the equations."""

    def __init__(self, problem: Conic, deadline: Deadline) -> None:
        self.deadline, self._trace = deadline, 0.0
        start = problem.free + problem.nonneg
        self.free = problem.A[:, : problem.free].toarray()
        self.linear = problem.A[:, problem.free : start].toarray()
        ends = np.cumsum([start, *(size * (size + 1) // 2 for size in problem.psd)])
        self.blocks = [_Block(problem.A[:, a:b], n) for a, b, n in zip(ends, ends[1:], problem.psd)]

    def cone_map(self, x: Any, y: Any, alpha: float = 1, beta: float = 0, trans: str = "N") -> None:
        """CVXOPT's G, as y ← α·G·x + β·y. Building it as one of CVXOPT's sparse matrices takes
        quadratic time."""
        source, target = np.asarray(x).ravel(), np.asarray(y).ravel()
        target *= beta
        start = self.linear.shape[1]
        if trans == "N":
            target[:start] += alpha * (source @ self.linear)
        else:
            target += alpha * (self.linear @ source[:start])
        for block in self.blocks:
            part = slice(start, start := start + block.size**2)
            if trans == "N":
                target[part] += alpha * block.combination(source).ravel()
            else:
                lower = source[part].reshape(block.size, block.size).T
                target[block.rows] += alpha * (block.matrix @ pack(lower))

    def free_map(self, x: Any, y: Any, alpha: float = 1, beta: float = 0, trans: str = "N") -> None:
        """CVXOPT's A, likewise."""
        free, target = self.free.T if trans == "N" else self.free, np.asarray(y).ravel()
        target[:] = alpha * (free @ np.asarray(x).ravel()) + beta * target

    def __call__(self, scaling: dict[str, Any]) -> Callable[[Any, Any, Any], None]:
        weights = np.asarray(scaling["di"]).ravel()
        roots = [np.array(root) for root in scaling["rti"]]
        linear = self.linear * weights
        # Adding F Fᵀ keeps the matrix definite where a row has only free variables.
        schur = linear @ linear.T + self.free @ self.free.T
        for block, root in zip(self.blocks, roots):
            rows = block.rows
            place = np.s_[:] if len(rows) == len(schur) else np.ix_(rows, rows)
            schur[place] += block.schur(root, self.deadline)
        # A scaling that no longer moves means that rounding errors have stopped the method.
        last, self._trace = self._trace, schur.trace()
        if abs(self._trace - last) < 1e-5 * last and last > 1e6 * len(schur):
            raise ArithmeticError("no progress")
        factor, failed = scipy.linalg.lapack.dpotrf(schur.T, lower=True, overwrite_a=True)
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
            for block, root in zip(self.blocks, roots):
                # Only the lower triangle is set, which in this row-major view is the upper.
                view = z[start : start + root.size].reshape(root.shape)
                i, j, _ = triangle(block.size)
                view[i, j] = view[j, i]
                view[:] = root.T @ view @ root
                right[block.rows] += block.matrix @ pack(root @ view @ root.T)
                views.append(view)
                start += root.size
            x[:] = scipy.linalg.lapack.dpotrs(factor, right, lower=True)[0]
            y[:] = border @ (self.free.T @ x - y)
            x -= through @ y
            z[: len(weights)] = x @ linear - z[: len(weights)]
            for block, root, view in zip(self.blocks, roots, views):
                view[:] = root.T @ block.combination(x) @ root - view

        return solve_kkt


def _cvxopt(problem: Conic, deadline: Deadline, rough: bool, tolerance: float) -> Solution:
    from cvxopt import matrix, solvers

    if problem.c[problem.free :].any():
        raise ValueError("Only free variables may have a cost.")
    schur = _Schur(problem, deadline)
    ends = np.cumsum([problem.nonneg, *(size**2 for size in problem.psd)])
    options = dict.fromkeys(("abstol", "reltol", "feastol"), tolerance)
    if rough:
        options.update(reltol=0.03, feastol=1e-4)
    try:
        result = solvers.conelp(
            matrix(-problem.b),
            schur.cone_map,
            matrix(0.0, (int(ends[-1]), 1)),
            {"l": problem.nonneg, "q": [], "s": list(problem.psd)},
            schur.free_map,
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
    linear, *blocks, _ = np.split(np.asarray(result["z"]).ravel(), ends)
    packed = [pack(block.reshape(size, size).T) for block, size in zip(blocks, problem.psd)]
    x = np.concatenate([np.asarray(result["y"]).ravel(), linear, *packed])
    return _near_optimum(problem, x, np.asarray(result["x"]).ravel(), result["status"] == "optimal")
