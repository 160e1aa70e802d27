"""Linear changes of variables, and the restriction of a form to the directions that it uses."""

import numpy as np

from sosproof.recovery.tensor.flattening import Target
from sosproof.sdp import forms


def restricted(target: Target) -> tuple[Target, np.ndarray]:
    """The nonzero form in the fewest variables, and the orthonormal rows that they stand for.

    Besides saving work, this keeps directions that hold no noise out of the estimates of noise.
    """
    n, half = target.n, target.half
    slices = forms.flatten(target.form, n, 1, target.order - 1)
    squares = np.linalg.eigvalsh(slices @ slices.T)
    if squares[0] > max(target.floor, 1e-12 * squares[-1]):
        return target, np.eye(n)
    # The Gram matrix above resolves only half the digits.
    _, sizes, basis = np.linalg.svd(np.linalg.qr(slices.T, mode="r"))
    basis = basis[np.cumsum(sizes[::-1] ** 2)[::-1] > target.floor / 16]
    if len(basis) == n:
        return target, np.eye(n)
    change = lifted_map(basis, half)
    form = forms.unflatten(change @ target.matrix @ change.T, len(basis), half, half)
    return Target(form, len(basis), target.order, target.precision), basis


def lifted_map(basis: np.ndarray, degree: int) -> np.ndarray:
    """The matrix L with lift(basis @ u) = L @ lift(u)."""
    count, n = basis.shape
    rows = basis
    for k in range(1, degree):
        longer = forms.monomials(count, k + 1)
        rows = np.array(
            [
                forms.unflatten(np.outer(basis[last], rows[shorter]), n, 1, k)
                for last, shorter in zip(longer[:, -1], forms.locate(count, longer[:, :-1]))
            ]
        )
    return rows * forms.scales(count, degree)[:, None]
