"""Homogeneous forms as numpy vectors.

A monomial of degree k is a sorted row of k variable indices, and monomials are listed in
lexicographic order. Each is scaled by the root of its multinomial coefficient, so that
lift(u)·lift(v) = ⟨u,v⟩ᵏ. A *form* is its vector f in that basis: P(u) = f·lift(u). Forms, symmetric
tensors and flattenings then share one inner product, the Frobenius one.

The cached tables are shared between callers, so they are read-only.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from math import comb

import numpy as np


def dimension(n: int, k: int) -> int:
    """The number of monomials of degree k in n variables.

    >>> dimension(3, 2)
    6
    """
    return comb(n + k - 1, k) if k else 1


def _frozen(table: np.ndarray) -> np.ndarray:
    table.flags.writeable = False
    return table


@lru_cache(maxsize=32)
def monomials(n: int, k: int) -> np.ndarray:
    """One sorted row of k variable indices for each monomial.

    >>> monomials(2, 2).tolist()
    [[0, 0], [0, 1], [1, 1]]
    """
    if k == 0:
        return _frozen(np.zeros((1, 0), dtype=np.intp))
    shorter = monomials(n, k - 1)
    last = shorter[:, -1] if k > 1 else np.zeros(1, dtype=np.intp)
    parent, variable = np.nonzero(last[:, None] <= np.arange(n))
    return _frozen(np.column_stack([shorter[parent], variable]))


def locate(n: int, rows: np.ndarray) -> np.ndarray:
    """The place in `monomials` of each sorted row of variable indices (the last axis).

    >>> locate(2, np.array([[1, 1], [0, 1]])).tolist()
    [2, 1]
    """
    k = rows.shape[-1]
    place = np.full(rows.shape[:-1], dimension(n, k) - 1, dtype=np.intp)
    for j in range(k):
        # The monomials that agree before position j and have a later variable there.
        later = np.array([dimension(n - 1 - i, k - j) for i in range(n)], dtype=np.intp)
        place -= later[rows[..., j]]
    return place


def exponents(n: int, k: int) -> np.ndarray:
    """One row of n exponents for each monomial.

    >>> exponents(2, 2).tolist()
    [[2, 0], [1, 1], [0, 2]]
    """
    rows = monomials(n, k)
    cells = rows + n * np.arange(len(rows))[:, None]
    return np.bincount(cells.ravel(), minlength=n * len(rows)).reshape(len(rows), n)


@lru_cache(maxsize=32)
def scales(n: int, k: int) -> np.ndarray:
    """Roots of the multinomial coefficients. `form * scales` are the ordinary coefficients.

    >>> (scales(2, 3) ** 2).round().tolist()
    [1.0, 3.0, 3.0, 1.0]
    """
    rows = monomials(n, k)
    count, run = np.ones(len(rows)), np.ones(len(rows))
    for j in range(1, k):
        run = np.where(rows[:, j] == rows[:, j - 1], run + 1, 1)
        count *= (j + 1) / run
    return _frozen(np.sqrt(count))


def lift(vectors: np.ndarray, k: int) -> np.ndarray:
    """The scaled monomials of each vector (the last axis): the form ⟨v,u⟩ᵏ. Keeps float32.

    >>> round(float(np.linalg.norm(lift(np.array([0.6, 0.8]), 4))), 12)
    1.0
    """
    n = vectors.shape[-1]
    scale = scales(n, k).astype(np.result_type(vectors, np.float32))
    lifted = np.tile(scale, (*vectors.shape[:-1], 1))
    for variables in monomials(n, k).T:
        lifted *= np.take(vectors, variables, axis=-1)
    return lifted


@lru_cache(maxsize=32)
def _times_variable(n: int, k: int) -> np.ndarray:
    """The place of (monomial of degree k) × (variable) among those of degree k + 1."""
    rows = monomials(n, k).astype(np.min_scalar_type(n))
    merged = np.empty((k + 1, len(rows), n), dtype=rows.dtype)
    merged[k] = np.arange(n)
    for j in range(k):
        np.minimum(rows[:, j, None], merged[k], out=merged[j])
        np.maximum(rows[:, j, None], merged[k], out=merged[k])
    return _frozen(locate(n, np.moveaxis(merged, 0, -1)))


@lru_cache(maxsize=16)
def products(n: int, j: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Tables with lift(u, j)[a] * lift(u, k)[b] = weight[a, b] * lift(u, j + k)[index[a, b]].

    Returns `index, weight`. The squared weights that share an index sum to 1.

    >>> products(2, 1, 1)[0].tolist()
    [[0, 1], [1, 2]]
    """
    index = np.repeat(np.arange(dimension(n, j))[:, None], dimension(n, k), axis=1)
    for step, variables in enumerate(monomials(n, k).T):
        index = _times_variable(n, j + step)[index, variables]
    weight = np.outer(scales(n, j), scales(n, k)) / scales(n, j + k)[index]
    return _frozen(index), _frozen(weight)


def flatten(form: np.ndarray, n: int, j: int, k: int) -> np.ndarray:
    """The matrix M of a form of degree j + k with P(u) = lift(u, j)·M·lift(u, k).

    It has the singular values of the tensor's nʲ × nᵏ flattening. With j = 1,
    `(1 + k) * M @ lift(u, k)` is the gradient of P.

    >>> flatten(lift(np.array([1.0, 2.0]), 2), 2, 1, 1).round(12).tolist()
    [[1.0, 2.0], [2.0, 4.0]]
    """
    index, weight = products(n, j, k)
    return form[index] * weight


def unflatten(matrix: np.ndarray, n: int, j: int, k: int) -> np.ndarray:
    """The form lift(u, j)·matrix·lift(u, k), for any matrix: the adjoint of `flatten`.

    >>> unflatten(np.eye(2), 2, 1, 1).tolist()
    [1.0, 0.0, 1.0]
    """
    index, weight = products(n, j, k)
    return np.bincount(index.ravel(), (matrix * weight).ravel())


def norm_power(n: int, d: int) -> np.ndarray:
    """The form ‖u‖ᵈ, for even d. The identity is one of its Gram matrices.

    >>> (norm_power(2, 4) * scales(2, 4)).round(12).tolist()
    [1.0, 0.0, 2.0, 0.0, 1.0]
    """
    coefficients = np.zeros(dimension(n, d))
    coefficients[locate(n, np.repeat(monomials(n, d // 2), 2, axis=1))] = scales(n, d // 2) ** 2
    return coefficients / scales(n, d)


def derivatives(
    parts: dict[int, np.ndarray], n: int
) -> Callable[[np.ndarray], tuple[np.ndarray, ...]]:
    """For a sum of forms, given by degree: the map from rows to values, gradients and Hessians.

    >>> [part.round(9).tolist() for part in derivatives({2: norm_power(2, 2)}, 2)(np.eye(1, 2))]
    [[1.0], [[2.0, 0.0]], [[[2.0, 0.0], [0.0, 2.0]]]]
    """
    linear = parts.get(1, np.zeros(n))
    flattenings = {d: flatten(form, n, d - 2, 2) for d, form in parts.items() if d > 1}
    index, weight = products(n, 1, 1)

    def at(points: np.ndarray) -> tuple[np.ndarray, ...]:
        values, gradients = points @ linear, np.tile(linear, (len(points), 1))
        hessians = np.zeros((len(points), n, n))
        for d, flattening in flattenings.items():
            matrices = (lift(points, d - 2) @ flattening)[:, index] * weight
            slopes = (matrices @ points[:, :, None])[:, :, 0]
            values += np.vecdot(slopes, points)
            gradients += d * slopes
            hessians += d * (d - 1) * matrices
        return values, gradients, hessians

    return at


def _tensor_index(n: int, d: int) -> np.ndarray:
    index = np.zeros((), dtype=np.intp)
    for k in range(d):
        index = _times_variable(n, k)[index]
    return index


def from_tensor(tensor: np.ndarray, exponent: int = 0) -> np.ndarray:
    """The form ⟨T, u⊗…⊗u⟩·2^`exponent` of a cubical array; only its symmetric part matters.

    >>> (from_tensor(np.array([[1.0, 2.0], [2.0, 3.0]])) * scales(2, 2)).round(12).tolist()
    [1.0, 4.0, 3.0]
    """
    n, d = len(tensor), tensor.ndim
    index, form = _tensor_index(n, d - 1).ravel(), np.zeros(dimension(n, d))
    for places, part in zip(_times_variable(n, d - 1).T, tensor):
        form[places] += np.bincount(index, np.ldexp(part, exponent).ravel())
    return form / scales(n, d)


def tensor_slices(form: np.ndarray, n: int, d: int) -> Iterator[np.ndarray]:
    """`to_tensor` along its first axis, one slice at a time."""
    index, entries = _tensor_index(n, d - 1), form / scales(n, d)
    return (entries[places][index] for places in _times_variable(n, d - 1).T)


def to_tensor(form: np.ndarray, n: int, d: int) -> np.ndarray:
    """The symmetric tensor of a form.

    >>> to_tensor(lift(np.array([1.0, 2.0]), 2), 2, 2).round(12).tolist()
    [[1.0, 2.0], [2.0, 4.0]]
    """
    tensor = np.empty((n,) * d)
    for i, part in enumerate(tensor_slices(form, n, d)):
        tensor[i] = part
    return tensor
