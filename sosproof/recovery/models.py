"""Samplers for the paper's models. Atoms and codes are rows, so samples are `codes @ atoms`."""

import numpy as np
from numpy.typing import ArrayLike

from sosproof.errors import InputError
from sosproof.recovery.checks import (
    RandomState,
    generator,
    nonnegative_number,
    positive_count,
    real_array,
)
from sosproof.recovery.measures import unit_rows
from sosproof.recovery.tensor.flattening import power_sum
from sosproof.sdp import forms

MAX_ENTRIES = 2**28
"""The most numbers that a sampler returns: 2 GB."""


def _shape(**counts: int) -> tuple[int, int]:
    rows, columns = (positive_count(count, name) for name, count in counts.items())
    _check_entries(rows * columns)
    return rows, columns


def _check_entries(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise InputError(
            f"The result would hold more than {MAX_ENTRIES} numbers. Ask for a smaller one."
        )


def random_dictionary(m: int, n: int, random_state: RandomState = None) -> np.ndarray:
    """m atoms, uniform on the sphere in n dimensions.

    >>> random_dictionary(6, 4, 0).shape
    (6, 4)
    """
    return unit_rows(generator(random_state).standard_normal(_shape(m=m, n=n)), "atoms")


def orthonormal_dictionary(n: int, random_state: RandomState = None) -> np.ndarray:
    """A uniformly random orthonormal basis.

    >>> atoms = orthonormal_dictionary(3, 0)
    >>> np.allclose(atoms @ atoms.T, np.eye(3))
    True
    """
    q, r = np.linalg.qr(generator(random_state).standard_normal(_shape(n=n, m=n)))
    return q * np.sign(r.diagonal())


def cube_diagonals(random_state: RandomState = None) -> np.ndarray:
    """The four diagonals of a randomly turned cube: σ = 4/3, identifiable at order 4.

    >>> cube_diagonals(0).shape
    (4, 3)
    """
    corners = [[1, 1, 1], [1, 1, -1], [1, -1, 1], [-1, 1, 1]]
    return unit_rows(corners, "corners") @ orthonormal_dictionary(3, random_state)


def icosahedron_diagonals(random_state: RandomState = None) -> np.ndarray:
    """The six diagonals of a randomly turned icosahedron: σ = 2, not identifiable at order 4.

    >>> icosahedron_diagonals(0).shape
    (6, 3)
    """
    golden = (1 + 5**0.5) / 2
    corners = [np.roll([0, sign, golden], shift) for sign in (1, -1) for shift in range(3)]
    return unit_rows(corners, "corners") @ orthonormal_dictionary(3, random_state)


def _support(n_samples: int, m: int, density: float, rng: np.random.Generator) -> np.ndarray:
    if not 0 < nonnegative_number(density, "density") <= 1:
        raise InputError(f"density={density} is out of range. Pass a number in (0, 1].")
    return rng.random(_shape(n_samples=n_samples, m=m)) < density


def bernoulli_gaussian(
    n_samples: int, m: int, density: float, random_state: RandomState = None
) -> np.ndarray:
    """Independent entries, standard normal with probability `density` and otherwise zero.

    Once scaled, this is (d, density)-nice for every d.

    >>> round(float(np.mean(bernoulli_gaussian(10_000, 5, 0.2, 0) != 0)), 1)
    0.2
    """
    rng = generator(random_state)
    support = _support(n_samples, m, density, rng)
    return np.where(support, rng.standard_normal(support.shape), 0.0)


def bernoulli_rademacher(
    n_samples: int, m: int, density: float, random_state: RandomState = None
) -> np.ndarray:
    """Independent entries, ±1 with probability `density` and otherwise zero.

    >>> np.unique(bernoulli_rademacher(100, 5, 0.2, 0)).tolist()
    [-1.0, 0.0, 1.0]
    """
    rng = generator(random_state)
    support = _support(n_samples, m, density, rng)
    return np.where(support, rng.choice([-1.0, 1.0], support.shape), 0.0)


def k_sparse(n_samples: int, m: int, k: int, random_state: RandomState = None) -> np.ndarray:
    """Rows with exactly k standard normal entries, in uniformly random places.

    >>> np.count_nonzero(k_sparse(3, 10, 2, 0), axis=1).tolist()
    [2, 2, 2]
    """
    rng, codes = generator(random_state), np.zeros(_shape(n_samples=n_samples, m=m))
    if positive_count(k, "k") > m:
        raise InputError(f"k={k} is more than the m={m} coordinates. Use a smaller k.")
    codes[:, :k] = rng.standard_normal((n_samples, k))
    return rng.permuted(codes, axis=1, out=codes)


def photograph_gradients(n_samples: int, m: int, random_state: RandomState = None) -> np.ndarray:
    """m real sources: differences of neighbouring pixels in scikit-learn's sample photographs.

    A source is one stretch of the 545,706 differences along the rows of the two grey pictures,
    scaled to mean 0 and variance 1. The stretches start evenly spaced from a random place, and
    overlap, at a lag, once n_samples × m is more than that.

    >>> photograph_gradients(1000, 4, 0).shape
    (1000, 4)
    """
    from sklearn.datasets import load_sample_images

    n_samples, m = _shape(n_samples=n_samples, m=m)
    pool = np.concatenate([np.diff(x.mean(axis=2)).ravel() for x in load_sample_images().images])
    if max(n_samples, m) > len(pool):
        raise InputError(
            f"The photographs hold {len(pool)} differences, too few for n_samples={n_samples} and "
            f"m={m}. Ask for fewer."
        )
    starts = generator(random_state).integers(len(pool)) + len(pool) // m * np.arange(m)
    sources = pool.take(np.arange(n_samples)[:, None] + starts, mode="wrap")
    sources -= sources.mean(axis=0)
    spread = sources.std(axis=0)
    return sources / np.where(spread > 0, spread, 1)


def noisy_tensor(
    atoms: ArrayLike,
    order: int = 4,
    noise: float = 0.0,
    random_state: RandomState = None,
    weights: ArrayLike | None = None,
) -> np.ndarray:
    """Σ wᵢ aᵢ^⊗order, plus symmetric Gaussian noise whose squarest flattening has norm `noise`.

    With unit weights the result meets condition (1.5) for τ = `noise`.

    >>> float(noisy_tensor(np.eye(2), weights=[3, 1])[0, 0, 0, 0])
    3.0
    """
    rows = real_array(atoms, "atoms")
    if rows.ndim != 2:
        raise InputError(f"atoms has shape {rows.shape}. Pass a matrix with one atom a row.")
    if positive_count(order, "order") > 64:
        raise InputError(f"order={order} is not supported. Use an order of at most 64.")
    m, n = rows.shape
    _check_entries(n**order)
    strengths = np.ones(m) if weights is None else real_array(weights, "weights")
    if strengths.shape != (m,):
        raise InputError(f"weights has shape {strengths.shape}. Pass one for each of {m} atoms.")
    form = power_sum(strengths, rows, order)
    if nonnegative_number(noise, "noise"):
        error = generator(random_state).standard_normal(len(form))
        flattening = forms.flatten(error, n, order // 2, order - order // 2)
        sizes = np.linalg.svd(flattening, compute_uv=False, hermitian=order % 2 == 0)
        form += error * (noise / sizes[0])
    return forms.to_tensor(form, n, order)
