"""The conic program that every back end solves.

    SOS side (primal)                     moment side (dual)
    minimise  c·x                         maximise  b·y
    with      A x = b,  x in K            with      c − Aᵀy in the dual cone of K

x holds `free` unrestricted entries, then `nonneg` nonnegative ones, then one PSD matrix for each
size in `psd`. A matrix is packed as its lower triangle by rows (`numpy.tril_indices`), with the
off-diagonal entries times √2, so that dot products are trace inner products.
"""

import math
import numbers
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp

from sosproof.deadline import Deadline
from sosproof.errors import InputError

# "infeasible" and "unbounded" speak of the SOS side. "inaccurate" ended near an optimum: a search
# may round it, but it is never an answer. "stalled" has no numbers to offer.
Status = Literal["solved", "inaccurate", "infeasible", "unbounded", "stalled"]

NEAR = 1e-4
"""A solve that stops further than this from an optimum has stalled."""


@dataclass(frozen=True)
class Conic:
    A: sp.csc_array
    b: np.ndarray
    c: np.ndarray
    free: int
    nonneg: int
    psd: tuple[int, ...]

    def blocks(self) -> list[tuple[slice, int]]:
        """The place in x and the size of each PSD matrix."""
        lengths = (size * (size + 1) // 2 for size in self.psd)
        ends = list(accumulate(lengths, initial=self.free + self.nonneg))
        return [(slice(start, stop), size) for start, stop, size in zip(ends, ends[1:], self.psd)]

    def owners(self) -> np.ndarray:
        """For each entry of x, the number of its scalar or matrix."""
        sizes = np.array([1] * (self.free + self.nonneg) + list(self.psd), dtype=np.int64)
        return np.repeat(np.arange(len(sizes)), sizes * (sizes + 1) // 2)

    def touched(self) -> np.ndarray:
        """How many equations each scalar or matrix is in."""
        cells, count = self.A.tocoo(), self.free + self.nonneg + len(self.psd)
        pairs = np.unique(self.owners()[cells.col] + count * cells.row.astype(np.int64))
        return np.bincount(pairs % count, minlength=count)


def check_tolerance(tolerance: Any) -> None:
    """Refuse a user's `tolerance=` unless a float can hold it."""
    if not isinstance(tolerance, numbers.Real) or isinstance(tolerance, bool):
        raise InputError(f"tolerance={tolerance!r} is not a number. Pass a positive number.")
    try:
        in_range = 0 < float(tolerance) < math.inf
    except OverflowError:
        in_range = False
    if not in_range:
        raise InputError("tolerance is out of range. Pass a finite positive number, such as 1e-6.")


class Stopping(NamedTuple):
    """When a back end stops. Without a tolerance it uses its own.

    With `rough`, two digits of a nonzero optimum will do.
    """

    deadline: Deadline
    tolerance: float | None = None
    rough: bool = False


@dataclass(frozen=True)
class Solution:
    """`x` and `y` are empty unless the status is "solved" or "inaccurate"."""

    status: Status
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def failed(cls, status: Status) -> "Solution":
        return cls(status, np.empty(0), np.empty(0))

    @classmethod
    def unfinished(cls, problem: Conic, x: np.ndarray, y: np.ndarray) -> "Solution":
        """What the last iterate is worth, when a solver has stopped short of its tolerance."""
        primal, dual = problem.c @ x, problem.b @ y
        gap = abs(primal - dual) / (1 + abs(primal))
        residual = np.abs(problem.A @ x - problem.b).max() / (1 + np.abs(problem.b).max())
        return cls("inaccurate", x, y) if gap < NEAR and residual < NEAR else cls.failed("stalled")


@lru_cache(maxsize=256)
def triangle(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, the column and the scale of each packed entry."""
    rows, columns = np.tril_indices(size)
    return rows, columns, np.where(rows == columns, 1.0, np.sqrt(2.0))


def pack(matrix: np.ndarray) -> np.ndarray:
    rows, columns, scale = triangle(len(matrix))
    return matrix[rows, columns] * scale


def unpack(packed: np.ndarray, size: int) -> np.ndarray:
    rows, columns, scale = triangle(size)
    matrix = np.empty((size, size))
    matrix[rows, columns] = matrix[columns, rows] = packed / scale
    return matrix
