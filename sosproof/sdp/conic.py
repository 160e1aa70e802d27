"""The conic program that every back end solves.

    SOS side (primal)                     moment side (dual)
    minimise  c·x                         maximise  b·y
    with      A x = b,  x in K            with      c − Aᵀy in the dual cone of K

x holds `free` unrestricted entries, then `nonneg` nonnegative ones, then one PSD matrix for each
size in `psd`. A matrix is packed as its lower triangle by rows (`numpy.tril_indices`), with the
off-diagonal entries times √2, so that dot products are trace inner products.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import scipy.sparse as sp

# "infeasible" and "unbounded" speak of the SOS side. "inaccurate" ended near an optimum: a search
# may round it, but it is never an answer. "stalled" has no numbers to offer.
Status = Literal["solved", "inaccurate", "infeasible", "unbounded", "stalled"]


@dataclass(frozen=True)
class Conic:
    A: sp.csc_array
    b: np.ndarray
    c: np.ndarray
    free: int
    nonneg: int
    psd: tuple[int, ...]


@dataclass(frozen=True)
class Solution:
    """`x` and `y` are empty unless the status is "solved" or "inaccurate"."""

    status: Status
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def failed(cls, status: Status) -> "Solution":
        return cls(status, np.empty(0), np.empty(0))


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
