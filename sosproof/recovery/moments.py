"""Moments of samples, gathered in chunks, as forms (see `sosproof.sdp.forms`)."""

from math import comb

import numpy as np

from sosproof.sdp.forms import dimension, monomials, scales, unflatten

BLOCK_ENTRIES = 2**17


class Moments:
    """The form E⟨y,u⟩ᵈ of even degree d, over all the rows y that have been added.

    Products are taken in the rows' own precision and summed in double precision.

    >>> moments = Moments(1, 4)
    >>> moments.add(np.array([[1.0], [2.0]]))
    >>> moments.add(np.array([[2.0]]))
    >>> moments.form().tolist()
    [11.0]
    """

    def __init__(self, n: int, degree: int) -> None:
        self._n, self._half, self.count = n, degree // 2, 0
        self._gram = np.zeros((dimension(n, self._half),) * 2)

    def add(self, rows: np.ndarray) -> None:
        first, *others = monomials(self._n, self._half).T
        step = max(1024, BLOCK_ENTRIES // len(first))
        for start in range(0, len(rows), step):
            # With one variable a row, each factor is a copy of whole rows.
            columns = np.ascontiguousarray(rows[start : start + step].T)
            products = columns[first]
            for variables in others:
                products *= columns[variables]
            self._gram += products @ products.T
        self.count += len(rows)

    def form(self) -> np.ndarray:
        scale = scales(self._n, self._half)
        gram = self._gram * np.outer(scale, scale) / max(self.count, 1)
        return unflatten(gram, self._n, self._half, self._half)


class Cumulants:
    """The form Σ κᵢ⟨aᵢ,u⟩ᵈ that independent codes with d-th cumulants κᵢ leave in the samples.

    Neither the samples' mean nor Gaussian noise adds to it.

    >>> cumulants = Cumulants(1, 4)
    >>> cumulants.add(np.array([[4.0], [6.0]]))
    >>> cumulants.form().round(9).tolist()
    [-2.0]
    """

    def __init__(self, n: int, degree: int) -> None:
        # A constant first variable carries the lower moments along, so that one pass is enough.
        self._n, self._degree, self._padded = n, degree, Moments(n + 1, degree)

    def add(self, rows: np.ndarray) -> None:
        self._padded.add(np.insert(rows, 0, 1, axis=1))

    def form(self) -> np.ndarray:
        n, degree = self._n, self._degree
        ends = np.cumsum([dimension(n, k) for k in range(degree)])
        parts = np.split(self._padded.form(), ends)
        moments = [part / np.sqrt(comb(degree, k)) for k, part in enumerate(parts)]
        cumulants = dict(enumerate(moments))
        for k in range(2, degree + 1):
            for j in range(1, k):
                product = unflatten(np.outer(cumulants[j], moments[k - j]), n, j, k - j)
                cumulants[k] = cumulants[k] - comb(k - 1, j - 1) * product
        return cumulants[degree]
