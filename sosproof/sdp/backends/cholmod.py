"""An interior-point method for many blocks, with a sparse Schur complement factored by CHOLMOD.

It is Mehrotra's predictor and corrector with Nesterov-Todd scaling, from an infeasible start.
Blocks of one size are worked on together. It never says that a program is infeasible, and it
returns its best iterate where rounding errors stop it, since a bound can be made of any.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from sosproof.sdp.conic import Conic, Solution, Stopping, triangle

TOLERANCE = 1e-9
MAX_ITERATIONS = 80
PATIENCE = 3  # steps without a better iterate, once there is a usable one
USABLE = 1e-3  # the error of an iterate that is still worth returning
RUNAWAY = 1e30
REFINEMENTS = 6
FREE_WEIGHT = 1e4
"""Over √μ, the scaling that a free variable is given. That is a proximal term on its change, which
keeps the matrix definite and lets the equalities be dependent."""
DAMPING = 1.0
"""Times μ, a cost on the trace of x, which would run off where the moments have no interior."""
_CHUNK = 2**17  # numbers in one batch of the Schur complement, to stay in the cache


def step_seconds(problem: Conic) -> float:
    """Each block and each scalar fills in the equations that it touches."""
    rows, entries = problem.touched().astype(float), np.array(problem.psd) ** 2 / 2
    filling = (rows @ rows + entries @ entries) / 8e7 + (rows**3).sum() / 2e10
    return 2e-3 + 3e-4 * len(set(problem.psd)) + entries.sum() / 1e6 + float(filling)


def _turned(matrices: np.ndarray) -> np.ndarray:
    return matrices.swapaxes(1, 2)


class _Cones:
    """All the blocks of one size. `frame` is G with GᵀZG = G⁻¹XG⁻ᵀ = diag(`middle`)."""

    def __init__(self, size: int, starts: list[int]) -> None:
        self.size, (self._i, self._j, self._scale) = size, triangle(size)
        self.columns = np.array(starts)[:, None] + np.arange(len(self._i))
        self._entry = np.empty((size, size), dtype=int)
        self._entry[self._i, self._j] = self._entry[self._j, self._i] = np.arange(len(self._i))

    def matrices(self, vector: np.ndarray) -> np.ndarray:
        return np.asarray((vector[self.columns] / self._scale)[:, self._entry])

    def store(self, matrices: np.ndarray, vector: np.ndarray) -> None:
        vector[self.columns] = matrices[:, self._i, self._j] * self._scale

    def rescale(self, x: np.ndarray, z: np.ndarray) -> None:
        lower = np.linalg.cholesky(self.matrices(x))
        squares, axes = np.linalg.eigh(_turned(lower) @ self.matrices(z) @ lower)
        if not squares.min() > 0:
            raise np.linalg.LinAlgError
        self.middle = np.sqrt(squares)
        self.frame = lower @ axes / np.sqrt(self.middle)[:, None, :]
        self.metric = self.frame @ _turned(self.frame)

    def kronecker(self, blocks: np.ndarray) -> np.ndarray:
        """For each block, the matrix of M ↦ metric·M·metric, less the packing's scales."""
        metric, i, j = self.metric[blocks], self._i, self._j
        first, second = np.take(metric, i, axis=2), np.take(metric, j, axis=2)
        product = np.take(first, i, axis=1) * np.take(second, j, axis=1)
        product += np.take(second, i, axis=1) * np.take(first, j, axis=1)
        return np.asarray(product)

    def steepest(self, change: np.ndarray) -> float:
        """The reciprocal of the step along a scaled change that leaves a cone."""
        root = np.sqrt(self.middle)
        return float(-np.linalg.eigvalsh(change / root[:, :, None] / root[:, None, :]).min())


class _Batch(NamedTuple):
    """Blocks of one size that each touch `rows.shape[1]` equations, with `part` block diagonal."""

    cones: _Cones
    blocks: np.ndarray
    rows: np.ndarray
    part: sp.csr_array

    def products(self) -> np.ndarray:
        """The lower triangles of the blocks' own Schur complements."""
        (count, rows), entries = self.rows.shape, self.cones.columns.shape[1]
        half = self.part @ self.cones.kronecker(self.blocks).reshape(-1, entries)
        whole = self.part @ _turned(half.reshape(count, rows, entries)).reshape(-1, rows)
        i, j, _ = triangle(rows)
        return np.take(whole.reshape(count, -1), i * rows + j, axis=1).ravel()


def _batches(matrix: sp.csc_array, cones: _Cones) -> Iterator[_Batch]:
    (count, entries), height = cones.columns.shape, matrix.shape[0]
    cells = matrix[:, cones.columns.ravel()].tocoo()
    pairs, row = np.unique(cells.col // entries * np.int64(height) + cells.row, return_inverse=True)
    scaled = cells.data * triangle(cones.size)[2][cells.col % entries] / math.sqrt(2)
    stacked = sp.csr_array((scaled, (row, cells.col % entries)), (len(pairs), entries))
    touched = np.bincount(pairs // height, minlength=count)
    for rows in np.unique(touched[touched > 0]).tolist():
        alike = np.flatnonzero(touched == rows)
        chunks = math.ceil(len(alike) * max(entries, rows) ** 2 / _CHUNK)
        for blocks in np.array_split(alike, min(chunks, len(alike))):
            own = (touched.cumsum() - rows)[blocks, None] + np.arange(rows)
            part = stacked[own.ravel()].tocoo()
            places = part.row, part.col + part.row // rows * entries
            diagonal = sp.csr_array((part.data, places), (own.size, len(blocks) * entries))
            yield _Batch(cones, blocks, pairs[own] % height, diagonal)


class _Schur:
    """A·W·Aᵀ for the scaling W, on a pattern that is analysed once."""

    def __init__(self, problem: Conic, cones: list[_Cones]) -> None:
        from cvxopt import cholmod, spmatrix

        height, self._free = len(problem.b), _Cones(1, list(range(problem.free)))
        groups = [self._free] * bool(problem.free) + cones
        self._batches = [batch for group in groups for batch in _batches(problem.A, group)]
        cells = [np.arange(height) * (height + 1)]
        for batch in self._batches:
            i, j, _ = triangle(batch.rows.shape[1])
            cells.append((batch.rows[:, j] * height + batch.rows[:, i]).ravel())
        pattern, places = np.unique(np.concatenate(cells), return_inverse=True)
        self._diagonal, self._places = np.split(places, [height])
        columns, rows = np.divmod(pattern, height)
        self._matrix = spmatrix(1.0, rows, columns, (height, height))
        self._factor = cholmod.symbolic(self._matrix)
        self._ridge = 1e-15

    def factor(self, weight: float) -> None:
        """`weight` is the free variables' scaling. A ridge grows until the pivots hold."""
        from cvxopt import cholmod, matrix

        self._free.metric = np.full((len(self._free.columns), 1, 1), math.sqrt(weight))
        products = np.concatenate([batch.products() for batch in self._batches])
        values = np.bincount(self._places, products, len(self._matrix))
        diagonal = values[self._diagonal] + 1e-30
        while self._ridge < 1e-6:
            values[self._diagonal] = diagonal * (1 + self._ridge)
            self._matrix.V = matrix(values)
            with suppress(ArithmeticError):
                return cholmod.numeric(self._matrix, self._factor)
            self._ridge *= 10
        raise np.linalg.LinAlgError

    def solve(self, right: np.ndarray) -> np.ndarray:
        from cvxopt import cholmod, matrix

        cholmod.solve(self._factor, vector := matrix(right))
        return np.asarray(vector).ravel()


class _Method:
    def __init__(self, problem: Conic) -> None:
        self.problem, self.transpose = problem, problem.A.T
        self.free = slice(problem.free)
        starts = defaultdict(list, {1: list(range(problem.free, problem.free + problem.nonneg))})
        for span, size in problem.blocks():
            starts[size].append(span.start)
        self.cones = [_Cones(size, each) for size, each in starts.items() if each]
        self.schur = _Schur(problem, self.cones)
        self.order = problem.nonneg + sum(problem.psd)
        self.x, self.y = np.zeros(len(problem.c)), np.zeros(len(problem.b))
        for cones in self.cones:
            cones.store(np.eye(cones.size)[None], self.x)
        self.identity, self.z = self.x, 3 * self.x
        self.weight = 1.0

    def error(self) -> float:
        """The largest of the residuals and the gap. It also notes the residuals for the step."""
        problem, x = self.problem, self.x
        self.primal = problem.b - problem.A @ x
        self.dual = problem.c - self.transpose @ self.y - self.z
        gap = (x @ self.z + np.abs(self.primal).sum()) / (1 + abs(problem.c @ x))
        return float(max(gap, np.abs(self.dual).max() / (1 + np.abs(self.y).max())))

    def _mapped(self, change: Callable[[_Cones], np.ndarray]) -> np.ndarray:
        vector = np.zeros(len(self.x))
        for cones in self.cones:
            cones.store(change(cones), vector)
        return vector

    def _weighted(self, dz: np.ndarray) -> np.ndarray:
        vector = self._mapped(lambda c: c.metric @ c.matrices(dz) @ c.metric)
        vector[self.free] = self.weight * dz[self.free]
        return vector

    def _direction(self, aim: np.ndarray, refinements: int) -> tuple[np.ndarray, ...]:
        """dx + W·dz = aim, with A·dx and Aᵀ·dy + dz equal to the residuals."""
        dx, dy, dz = aim - self._weighted(self.dual), np.zeros(len(self.y)), self.dual
        left, least = self.primal - self.problem.A @ dx, math.inf
        for _ in range(1 + refinements):
            more = self.schur.solve(left)
            pull = self.transpose @ more
            trial = dx + self._weighted(pull)
            left = self.primal - self.problem.A @ trial
            if not (size := np.abs(left).sum()) < least:
                break
            dx, dy, dz, least, before = trial, dy + more, dz - pull, size, least
            if size > before / 2 or size < 1e-3 * np.abs(self.primal).sum():
                break
        dz[self.free] = 0
        return dx, dy, dz

    def _scaled(self, dz: np.ndarray, aims: dict[_Cones, np.ndarray]) -> dict[_Cones, Any]:
        """The changes of x and z in each cone's frame, where they add up to its aim."""
        turned = {c: _turned(c.frame) @ c.matrices(dz) @ c.frame for c in self.cones}
        return {c: (aims[c] - change, change) for c, change in turned.items()}

    def step(self) -> None:
        mean = self.x @ self.z / self.order
        for cones in self.cones:
            cones.rescale(self.x, self.z)
        self.weight = FREE_WEIGHT / math.sqrt(mean)
        self.schur.factor(self.weight)
        aims = {c: -c.middle[:, :, None] * np.eye(c.size) for c in self.cones}
        dx, _, dz = self._direction(self._mapped(lambda c: -c.matrices(self.x)), 1)
        changes = self._scaled(dz, aims)
        forward, back = _lengths(changes, 1)
        reached = (self.x + forward * dx) @ (self.z + back * dz) / self.order
        centring = min(max(reached / mean, 0), 1) ** max(1, 3 * min(forward, back) ** 2)
        for c, (first, second) in changes.items():
            cross = first @ second
            right = 2 * centring * mean * np.eye(c.size) - cross - _turned(cross)
            aims[c] = aims[c] + right / (c.middle[:, :, None] + c.middle[:, None, :])
        aim = self._mapped(lambda c: c.frame @ aims[c] @ _turned(c.frame))
        self.dual = self.dual + DAMPING * centring * mean * self.identity
        dx, dy, dz = self._direction(aim, REFINEMENTS)
        forward, back = _lengths(self._scaled(dz, aims), 0.9 + 0.09 * min(forward, back))
        self.x, self.y, self.z = self.x + forward * dx, self.y + back * dy, self.z + back * dz


def _lengths(changes: dict[_Cones, Any], share: float) -> list[float]:
    """For x and for z, a full step or else that share of the way to the boundary."""
    rates = (max(c.steepest(pair[side]) for c, pair in changes.items()) for side in (0, 1))
    return [share / max(rate, share) for rate in rates]


def solve(problem: Conic, stopping: Stopping) -> Solution:
    method, tolerance = _Method(problem), stopping.tolerance or TOLERANCE
    least, best, waited = math.inf, (method.x, method.y), 0
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        for _ in range(MAX_ITERATIONS):
            waited += least < USABLE
            if (error := method.error()) < least:
                least, best, waited = error, (method.x, method.y), 0
            if least < tolerance or waited >= PATIENCE or not error < RUNAWAY:
                break
            if stopping.deadline.left <= 0:
                break
            method.step()
    if least > USABLE:
        return Solution.failed("stalled")
    return Solution("solved" if least < tolerance else "inaccurate", *best)
