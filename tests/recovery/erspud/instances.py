"""Planted dictionaries, for the tests and the benchmark."""

import math

import numpy as np

from sosproof.recovery.measures import best_cor
from sosproof.recovery.models import bernoulli_gaussian, orthonormal_dictionary


def planted(n, density, codes=bernoulli_gaussian, *, p=None, condition=1e4, seed=0):
    """Codes X of 5 n ln n samples, and atoms A with geometrically spaced singular values."""
    rng = np.random.default_rng(seed)
    X = codes(p or math.ceil(5 * n * math.log(n)), n, density, rng)
    left, right = orthonormal_dictionary(n, rng), orthonormal_dictionary(n, rng)
    return X, left * np.geomspace(1, 1 / condition, n) @ right


def error(A, found):
    """1 − Cor of the worst atom."""
    return 1 - best_cor(A, found).min()
