"""Random tensors with known components, for the tests and the benchmark of `reliable`.

Each family maps a generator to the true components, the tensor and the rank to ask for.
"""

import numpy as np

from sosproof.recovery import models
from sosproof.recovery.moments import Cumulants
from sosproof.sdp import forms


def cumulant(samples):
    total = Cumulants(samples.shape[1], 4)
    total.add(samples)
    return forms.to_tensor(total.form(), samples.shape[1], 4)


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def planted(rng, order=4, spare=None):
    """Up to 1.5n components with uneven weights of both signs, under Gaussian noise."""
    n = rng.integers(3, 11)
    m = rng.integers(2, 3 * n // 2 + 1 if order > 3 or n > 5 else n + 1)
    atoms = models.random_dictionary(m, n, rng)
    weights = rng.choice([-1, 1], m) * log_uniform(rng, 0.5, 2, m)
    tensor = models.noisy_tensor(atoms, order, log_uniform(rng, 0.01, 1), rng, weights)
    return atoms, tensor, rng.choice([None, m]) if spare is None else max(1, m + spare)


def close_pair(rng, degrees=(10, 50), noises=(0.01, 0.5)):
    n, angle = rng.integers(3, 6), np.radians(rng.uniform(*degrees))
    atoms = np.array([[1, 0], [np.cos(angle), np.sin(angle)]])
    atoms = atoms @ models.orthonormal_dictionary(n, rng)[:2]
    return atoms, models.noisy_tensor(atoms, 4, log_uniform(rng, *noises), rng), None


def independent_sources(rng, shape):
    laws = [rng.laplace, rng.uniform, rng.exponential]
    sources = np.column_stack([laws[i % 3](size=shape[0]) for i in range(shape[1])])
    return (sources - sources.mean(axis=0)) / sources.std(axis=0)


def photographs(rng, shape):
    return models.photograph_gradients(*shape, rng)


def mixed(rng, sources=independent_sources, mixing=models.orthonormal_dictionary):
    """The sample cumulant of mixed sources, whose noise is neither Gaussian nor white."""
    n = rng.integers(3, 9)
    atoms = mixing(n, rng)
    return atoms, cumulant(sources(rng, (int(log_uniform(rng, 2000, 50_000)), n)) @ atoms), None


def oblique(n, rng):
    return models.random_dictionary(n, n, rng)


def elliptical(rng, freedom=None, correlated=False, n=None):
    """The sample cumulant of Gaussian or Student vectors, which holds no component."""
    n = n or rng.integers(3, 9)
    samples = rng.standard_normal((5000, n))
    if freedom:
        samples /= np.sqrt(rng.chisquare(freedom, (5000, 1)) / freedom)
    if correlated:
        samples = samples @ (rng.standard_normal((n, n)) + rng.choice([0, 3]))
    return np.empty((0, n)), cumulant(samples), None
