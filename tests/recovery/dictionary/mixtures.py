"""Samples from known dictionaries, in the conditions that real data have."""

import numpy as np
import scipy.signal
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d

from sosproof.recovery import models


def mixture(codes, n, rng, noise=0.05):
    """Samples with these codes in n features, and their atoms. Noise is relative to the signal."""
    atoms = models.random_dictionary(codes.shape[1], n, rng)
    clean = codes @ atoms
    return clean + noise * clean.std() * rng.standard_normal(clean.shape), atoms


def in_subspace(Y, atoms, rng):
    embedding = models.orthonormal_dictionary(2 * Y.shape[1], rng)[: Y.shape[1]]
    return Y @ embedding, atoms @ embedding


def with_mean(Y, atoms, rng):
    return Y + 10 * rng.standard_normal(Y.shape[1]), atoms


def with_outliers(Y, atoms, rng):
    gross = rng.random((len(Y), 1)) < 0.01
    return np.where(gross, 100 * rng.standard_normal(Y.shape), Y), atoms


def gaussian(count, m, rng):
    return models.bernoulli_gaussian(count, m, 0.2, rng)


def unequal(count, m, rng):
    return gaussian(count, m, rng) * np.geomspace(1, 5, m)


def nonnegative(count, m, rng):
    return abs(gaussian(count, m, rng))


def signs(density):
    return lambda count, m, rng: models.bernoulli_rademacher(count, m, density, rng)


def three_nonzeros(count, m, rng):
    return models.k_sparse(count, m, 3, rng)


def three_positive(count, m, rng):
    return (three_nonzeros(count, m, rng) != 0) * rng.uniform(1, 2, (count, m))


# Name: features, atoms, samples, codes, changes to the samples.
CONDITIONS = {
    "non-zero mean": (9, 15, 10_000, gaussian, [with_mean]),
    "strengths from 1 to 5": (9, 15, 10_000, unequal, []),
    "±1 codes, density 0.1": (9, 15, 10_000, signs(0.1), []),
    "±1 codes, density 1/3": (11, 14, 40_000, signs(1 / 3), []),
    "±1 codes, density 0.7": (11, 14, 40_000, signs(0.7), []),
    "±1 codes, density 1": (11, 11, 10_000, signs(1), []),
    "nonnegative codes": (9, 15, 10_000, nonnegative, []),
    "exactly 3 nonzeros": (9, 15, 10_000, three_nonzeros, []),
    "exactly 3 positive nonzeros": (12, 18, 10_000, three_positive, []),
    "in a subspace": (9, 15, 10_000, gaussian, [in_subspace]),
    "1% gross outliers": (9, 15, 10_000, gaussian, [with_outliers]),
    "fewer atoms than features": (30, 7, 3000, gaussian, []),
    "nonnegative, subspace, mean, outliers": (
        *(9, 15, 10_000, nonnegative),
        [in_subspace, with_mean, with_outliers],
    ),
}


def in_condition(name, rng):
    n, m, count, codes, changes = CONDITIONS[name]
    Y, atoms = mixture(codes(count, m, rng), n, rng)
    for change in changes:
        Y, atoms = change(Y, atoms, rng)
    return Y, atoms


def signals(count, m, rng):
    """Sines, square waves, spikes, skewed and heavy-tailed sources in turn, of variance 1."""

    def wave():
        return np.sin(rng.uniform(0.02, 1) * np.arange(count) + rng.uniform(0, 2 * np.pi))

    kinds = [
        wave,
        lambda: np.sign(wave()),
        lambda: rng.standard_normal(count) * (rng.random(count) < 0.05),
        lambda: rng.exponential(size=count),
        lambda: rng.standard_t(5, count),
    ]
    return standardised(np.column_stack([kinds[i % len(kinds)]() for i in range(m)]))


def standardised(sources):
    return (sources - sources.mean(axis=0)) / sources.std(axis=0)


def clusters(count, m, rng):
    return np.eye(m)[rng.choice(m, count, p=rng.dirichlet([5] * m))]


def proportions(count, m, rng):
    return rng.dirichlet([0.3] * m, count)


def elliptical(count, m, rng):
    """Student's t with 5 degrees of freedom: heavy tails, but no direction is special."""
    return rng.standard_normal((count, m)) / np.sqrt(rng.chisquare(5, (count, 1)))


def drifting(count, m, rng):
    return scipy.signal.lfilter([1], [1, -0.999], rng.standard_normal((count, m)), axis=0)


def patches(count, rng):
    """Grey patches of 8 × 8 pixels from scikit-learn's two photographs, less their means."""
    pictures = [picture.mean(axis=2) / 255 for picture in load_sample_images().images]
    cut = [extract_patches_2d(x, (8, 8), max_patches=count // 2, random_state=0) for x in pictures]
    rows = np.vstack(cut).reshape(-1, 64)
    return rng.permutation(rows - rows.mean(axis=1, keepdims=True))


def paired(count, m, rng):
    """The first two codes fire together, so their plane is known but no line in it."""
    firing = rng.random((count, m)) < 0.2
    firing[:, 1] = firing[:, 0]
    return firing * rng.standard_normal((count, m))
