"""The reference back end: the moment side of a conic program, stated in PICOS, solved by CVXOPT."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp

from sosproof.sdp.conic import Conic, Solution, Status, Stopping, pack, triangle

TOLERANCE = 1e-8
MAX_ITERATIONS = 100
MAX_STORED = 2**28
"""The most numbers in CVXOPT's dense matrices: 2 GB."""

# PICOS speaks of the moment side, and `Status` of the SOS side.
_FAILURES: dict[str, Status] = {"infeasible": "unbounded", "unbounded": "infeasible"}
_LOCK = threading.Lock()


@contextmanager
def _own_options() -> Iterator[None]:
    """PICOS rewrites CVXOPT's global options on each solve."""
    from cvxopt.solvers import options

    with _LOCK:
        saved = dict(options)
        try:
            yield
        finally:
            options.clear()
            options.update(saved)


def stored_numbers(conic: Conic) -> int:
    """The size of CVXOPT's dense matrices."""
    rows = len(conic.b)
    return rows * (sum(size**2 for size in conic.psd) + conic.free + conic.nonneg + rows)


def step_seconds(conic: Conic) -> float:
    stored = stored_numbers(conic)
    return len(conic.b) * stored / 2e10 if stored <= MAX_STORED else math.inf


def solve(conic: Conic, stopping: Stopping) -> Solution:
    """PICOS has no time limit, so the deadline is checked only between solves."""
    if stored_numbers(conic) > MAX_STORED:
        return Solution.failed("stalled")
    tolerance = stopping.tolerance or TOLERANCE
    kept = _independent(conic.A[:, : conic.free].toarray(), conic.c[: conic.free])
    if kept is None:
        return Solution.failed("unbounded")
    # QR is slower than Cholesky, but keeps twice the digits and breaks down later.
    with _own_options():
        for method in ("chol", "qr") if tolerance >= TOLERANCE else ("qr",):
            stopping.deadline.check()
            if (solution := _solve(conic, kept, tolerance, method)).status != "stalled":
                break
    return solution


def _independent(columns: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """Independent equations among columnsᵀy = values, as CVXOPT needs; None if they conflict."""
    if not columns.size:
        return np.arange(0)
    factor, order = la.qr(columns, mode="r", pivoting=True)
    pivots = np.abs(factor.diagonal())
    rank = int(np.sum(pivots > 1e-11 * pivots[0]))
    shares = la.solve_triangular(factor[:rank, :rank], values[order[:rank]], trans="T")
    misfit = np.abs(shares @ factor[:rank] - values[order]).max()
    return None if misfit > 1e-7 * max(np.abs(values).max(), 1) else np.sort(order[:rank])


def _solve(conic: Conic, kept: np.ndarray, tolerance: float, method: str) -> Solution:
    import picos

    problem, y = picos.Problem(), picos.RealVariable("y", len(conic.b))
    problem.set_objective("max", _affine(y, sp.csr_array(conic.b[None]), np.zeros(1), (1, 1)))
    slack, start = sp.csr_array(-conic.A.T), conic.free + conic.nonneg
    linear = []
    for rows, equal in (kept, True), (np.arange(conic.free, start), False):
        if len(rows):
            left = _affine(y, slack[rows], conic.c[rows], (len(rows), 1))
            linear.append((rows, problem.add_constraint(left == 0 if equal else left >= 0)))
    blocks = []
    for span, size in conic.blocks():
        spread = _unpacking(size)
        left = _affine(y, spread @ slack[span], spread @ conic.c[span], (size, size))
        blocks.append((span, size, problem.add_constraint(left >> 0)))
    try:
        result = problem.solve(
            solver="cvxopt",
            primals=None,
            verbosity=-1,
            dualize=False,
            max_iterations=MAX_ITERATIONS,
            cvxopt_kktsolver=method,
            cvxopt_kktreg=None,
            rel_prim_fsb_tol=tolerance,
            rel_dual_fsb_tol=tolerance,
            abs_ipm_opt_tol=tolerance,
            rel_ipm_opt_tol=tolerance,
        )
    except (ArithmeticError, ValueError):
        return Solution.failed("stalled")
    if result.problemStatus in _FAILURES:
        return Solution.failed(_FAILURES[result.problemStatus])
    raw = result.info["cvxopt_sol"]
    if not max(raw["primal infeasibility"], raw["dual infeasibility"]) < 1e-3:
        return Solution.failed("stalled")
    x = np.zeros(len(conic.c))
    for rows, constraint in linear:
        x[rows] = np.ravel(constraint.dual)
    for span, size, constraint in blocks:
        x[span] = pack(np.reshape(constraint.dual, (size, size)))
    return Solution("solved" if raw["status"] == "optimal" else "inaccurate", x, np.ravel(y.value))


def _unpacking(size: int) -> sp.csr_array:
    """`unpack` as a matrix."""
    i, j, scale = triangle(size)
    place = np.empty((size, size), dtype=np.intp)
    place[i, j] = place[j, i] = np.arange(len(i))
    return sp.csr_array((1 / scale[place.ravel()], place.ravel(), np.arange(size * size + 1)))


def _affine(y: Any, linear: sp.csr_array, constant: np.ndarray, shape: tuple[int, int]) -> Any:
    """One expression from its coefficients; summing terms in PICOS is far slower."""
    import cvxopt
    from picos.expressions import AffineExpression

    entries = linear.tocoo()
    rows, columns = entries.row.astype(np.intp), entries.col.astype(np.intp)
    matrix = cvxopt.spmatrix(entries.data, rows, columns, entries.shape)
    return AffineExpression("slack", shape, {y: matrix, (): cvxopt.matrix(constant)})
