"""Linear changes of variables, and the restriction of a form to the directions that it uses."""

import numpy as np

from sosproof.recovery.tensor.flattening import Target
from sosproof.sdp import forms

#: Whitening stops when the energies along the axes lie within this ratio, or after so many steps.
ISOTROPIC, WHITENING_STEPS = 1.1, 15


def restricted(target: Target) -> tuple[Target, np.ndarray]:
    """The nonzero form in the fewest variables, and the orthonormal rows that they stand for.

    Besides saving work, this keeps directions that hold no noise out of the estimates of noise.
    """
    n = target.n
    slices = forms.flatten(target.form, n, 1, target.order - 1)
    squares = np.linalg.eigvalsh(slices @ slices.T)
    if squares[0] > max(target.floor, 1e-12 * squares[-1]):
        return target, np.eye(n)
    # The Gram matrix above resolves only half the digits.
    _, sizes, basis = np.linalg.svd(np.linalg.qr(slices.T, mode="r"), full_matrices=False)
    basis = basis[np.cumsum(sizes[::-1] ** 2)[::-1] > target.floor / 16]
    if len(basis) == n:
        return target, np.eye(n)
    return substituted(target, basis), basis


def whitened(target: Target) -> tuple[Target, np.ndarray]:
    """The form after the change of variables that gives it equal energy along every axis.

    Also that change. It has determinant ±1, so errors before and after it are comparable. This is
    the maximum-likelihood whitening if the form is Gaussian noise in some variables.
    """
    change = np.eye(target.n)
    for _ in range(WHITENING_STEPS):
        energies, axes = np.linalg.eigh(target.energies(target.form))
        if energies[-1] < ISOTROPIC * energies[0]:
            break
        # A lone power grows with the 2d-th power of its axis, so longer steps would oscillate.
        logs = np.log(np.maximum(energies, 1e-12 * energies[-1])) / (target.order + 1)
        step = (axes * np.exp(logs.mean() - logs)).T
        target, change = substituted(target, step), step @ change
    return target, change


def substituted(target: Target, change: np.ndarray) -> Target:
    """The form in which each component a has become `change` @ a."""
    left = lifted_map(change, target.half)
    right = lifted_map(change, target.rest) if target.order % 2 else left
    form = forms.unflatten(left @ target.matrix @ right.T, len(change), target.half, target.rest)
    return Target(form, len(change), target.order, target.precision)


def lifted_map(basis: np.ndarray, degree: int) -> np.ndarray:
    """The matrix L with lift(basis @ u) = L @ lift(u)."""
    count, n = basis.shape
    columns = np.ones((1, 1))  # One for each monomial in the rows of `basis`, as a form.
    for k in range(degree):
        longer = forms.monomials(count, k + 1)
        shorter = columns[:, forms.locate(count, longer[:, :-1])]
        columns = np.zeros((forms.dimension(n, k + 1), len(longer)))
        for index, weight, entries in zip(*forms.products(n, 1, k), basis[longer[:, -1]].T):
            columns[index] += weight[:, None] * shorter * entries
    return (columns * forms.scales(count, degree)).T
