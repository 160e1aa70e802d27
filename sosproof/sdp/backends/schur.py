"""CVXOPT's interior-point method on the moment side, with each step solved by a Schur complement.

That matrix is as large as the equations, which beats Clarabel once a block has more than about
fifteen rows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from sosproof.deadline import Deadline
from sosproof.sdp.conic import Conic, Solution, Status, Stopping, pack, triangle, unpack

TOLERANCE = 1e-8
MAX_ITERATIONS = 60

_FAILURES: dict[str, Status] = {"dual infeasible": "infeasible", "primal infeasible": "unbounded"}


def step_seconds(problem: Conic) -> float:
    return 1.2e-3 + 2.5e-4 * len(problem.psd) + len(problem.b) ** 3 / 5e10


def solve(problem: Conic, stopping: Stopping) -> Solution:
    tolerance = stopping.tolerance or TOLERANCE
    solution = _conelp(problem, stopping, tolerance)
    if solution.status in ("inaccurate", "stalled"):
        # CVXOPT returns its last iterate, not its best, so after a breakdown it must stop sooner.
        return _conelp(problem, stopping, 100 * tolerance)
    return solution


class _SchurBlock:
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


class _KktSolver:
    """CVXOPT's linear solver, by Cholesky on the equations."""

    def __init__(self, problem: Conic, deadline: Deadline) -> None:
        self.deadline, self._trace = deadline, 0.0
        start = problem.free + problem.nonneg
        self.free = problem.A[:, : problem.free].toarray()
        self.linear = problem.A[:, problem.free : start].toarray()
        self.blocks = [_SchurBlock(problem.A[:, span], size) for span, size in problem.blocks()]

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


def _conelp(problem: Conic, stopping: Stopping, tolerance: float) -> Solution:
    from cvxopt import matrix, solvers

    costs = [unpack(problem.c[span], size).ravel() for span, size in problem.blocks()]
    schur = _KktSolver(problem, stopping.deadline)
    ends = np.cumsum([problem.nonneg, *(size**2 for size in problem.psd)])
    options = dict.fromkeys(("abstol", "reltol", "feastol"), tolerance)
    if stopping.rough:
        options.update(reltol=0.03, feastol=1e-4)
    try:
        result = solvers.conelp(
            matrix(-problem.b),
            schur.cone_map,
            matrix(np.concatenate([problem.c[problem.free :][: problem.nonneg], *costs])),
            {"l": problem.nonneg, "q": [], "s": list(problem.psd)},
            schur.free_map,
            matrix(problem.c[: problem.free]),
            kktsolver=schur,
            options={**options, "maxiters": MAX_ITERATIONS, "show_progress": False},
        )
    except (ArithmeticError, ValueError):
        return Solution.failed("stalled")
    if result["status"] in _FAILURES:
        return Solution.failed(_FAILURES[result["status"]])
    linear, *blocks, _ = np.split(np.asarray(result["z"]).ravel(), ends)
    packed = [pack(block.reshape(size, size).T) for block, size in zip(blocks, problem.psd)]
    x = np.concatenate([np.asarray(result["y"]).ravel(), linear, *packed])
    y = np.asarray(result["x"]).ravel()
    solved = result["status"] == "optimal"
    return Solution("solved", x, y) if solved else Solution.unfinished(problem, x, y)
