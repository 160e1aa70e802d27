"""A conic program whose parts share no equation is solved part by part, on joblib."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from sosproof.deadline import Deadline
from sosproof.sdp import backends
from sosproof.sdp.conic import Conic, Solution
from sosproof.threads import one_blas_thread

_LEAST_ENTRIES = 2000  # smaller parts are solved together
_CROWDED = 500


class Subprogram(NamedTuple):
    conic: Conic
    rows: np.ndarray
    columns: np.ndarray
    backend: str


def _backend(problem: Conic) -> str:
    """A scalar in very many equations would fill the Schur complement. Clarabel forms none."""
    crowding = problem.touched()[: problem.free + problem.nonneg].max(initial=0)
    is_trivial = not (problem.A.nnz and (problem.nonneg or problem.psd))
    if is_trivial or crowding > max(_CROWDED, max(problem.psd, default=0) ** 2):
        return "clarabel"
    return backends.choose(problem, backends.FOR_BOUNDS)


def split(problem: Conic, solver: str | None = None) -> list[Subprogram]:
    """The independent parts, each with the back end that suits it."""
    scalars, sizes = problem.free + problem.nonneg, np.array(problem.psd, dtype=int)
    cone, cells = problem.owners(), problem.A.tocoo()
    widths = np.bincount(cone)
    nodes = len(widths) + len(problem.b)
    edges = (np.ones(cells.nnz), (cone[cells.col], len(widths) + cells.row))
    count, part = connected_components(sp.coo_array(edges, shape=(nodes, nodes)), directed=False)
    entries = np.bincount(part[: len(widths)], widths, count)
    group = (entries.cumsum() - entries // 2) // _LEAST_ENTRIES
    # What is in no equation, or has no unknown, cannot be solved by itself.
    lone = (entries == 0) | (np.bincount(part[len(widths) :], minlength=count) == 0)
    group[lone] = group[np.argmin(lone)]
    pieces = []
    for label in np.unique(group):
        cones, rows = np.split(group[part] == label, [len(widths)])
        columns = cones[cone]
        free, nonneg = int(cones[: problem.free].sum()), int(cones[problem.free : scalars].sum())
        shape = free, nonneg, tuple(sizes[cones[scalars:]].tolist())
        conic = Conic(problem.A[:, columns][rows], problem.b[rows], problem.c[columns], *shape)
        backend = solver or _backend(conic)
        pieces.append(Subprogram(conic, np.flatnonzero(rows), np.flatnonzero(columns), backend))
    return pieces


def memory(piece: Subprogram) -> float:
    """About the bytes that solving it takes."""
    conic = piece.conic
    entries = np.array(conic.psd, dtype=float) ** 2 / 2
    if piece.backend == "inequality":
        return float(48 * (conic.free + conic.nonneg) * entries.sum())
    return float(40 * entries @ entries)


def _solve(piece: Subprogram, deadline: Deadline, tolerance: float) -> Solution:
    with one_blas_thread():
        return backends.solve(piece.conic, deadline, piece.backend, tolerance=tolerance)


def solve(
    pieces: list[Subprogram], deadline: Deadline, tolerance: float, n_jobs: int | None = None
) -> Solution:
    """The solution of the program that was split."""
    if len(pieces) == 1:
        return _solve(pieces[0], deadline, tolerance)
    from joblib import Parallel, delayed

    found = Parallel(n_jobs)(delayed(_solve)(piece, deadline, tolerance) for piece in pieces)
    if failed := [solution for solution in found if not len(solution.x)]:
        return Solution.failed(failed[0].status)
    x = np.zeros(sum(len(piece.columns) for piece in pieces))
    y = np.zeros(sum(len(piece.rows) for piece in pieces))
    for piece, solution in zip(pieces, found):
        x[piece.columns], y[piece.rows] = solution.x, solution.y
    return Solution("solved" if all(s.status == "solved" for s in found) else "inaccurate", x, y)
