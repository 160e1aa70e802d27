"""Moments of samples, gathered in chunks, as forms (see `sosproof.sdp.forms`)."""

import numpy as np

from sosproof.sdp.forms import dimension, flatten, monomials, scales, unflatten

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
        step = max(2048, BLOCK_ENTRIES // len(first))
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
        gram = self._gram * np.outer(scale, scale) / self.count
        return unflatten(gram, self._n, self._half, self._half)


class FourthCumulant:
    """The form Σ κᵢ⟨aᵢ,u⟩⁴ that independent codes of excess kurtosis κᵢ leave in the samples.

    It is the central fourth moment less its Gaussian part, so Gaussian noise does not bias it.

    >>> cumulant = FourthCumulant(1)
    >>> cumulant.add(np.array([[4.0], [6.0]]))
    >>> cumulant.form().round(9).tolist()
    [-2.0]
    """

    def __init__(self, n: int) -> None:
        # A constant first variable carries the lower moments along, so that one pass is enough.
        self._n, self._padded = n, Moments(n + 1, 4)

    def add(self, rows: np.ndarray) -> None:
        self._padded.add(np.insert(rows, 0, 1, axis=1))

    def form(self) -> np.ndarray:
        n = self._n
        linear, quadratic = slice(1, n + 1), slice(n + 1, None)
        raw = flatten(self._padded.form(), n + 1, 2, 2)
        mean, second = raw[0, linear] / np.sqrt(2), raw[0, quadratic]
        third = unflatten(raw[linear, quadratic] / np.sqrt(2), n, 1, 2)
        shift = unflatten(np.outer(mean, mean), n, 1, 1)
        gram = raw[quadratic, quadratic] - 3 * np.outer(second, second)
        gram += np.outer(12 * second - 6 * shift, shift)
        return unflatten(gram, n, 2, 2) - 4 * unflatten(np.outer(mean, third), n, 1, 3)
