"""The problems on which reliability is measured: name -> f(rng) = (samples, true atoms)."""

from functools import cache, partial

import numpy as np
import skimage
from matplotlib import cbook

from sosproof.recovery import models
from tests.recovery.dictionary import mixtures
from tests.recovery.dictionary.mixtures import signs, standardised

PICTURES = "astronaut brick camera chelsea coffee coins grass gravel moon rocket".split()


def planted(n, m, count, codes, noise=0.05):
    return lambda rng: mixtures.mixture(codes(count, m, rng), n, rng, noise)


def sparse(density):
    return lambda count, m, rng: models.bernoulli_gaussian(count, m, density, rng)


def exactly(k, values):
    return lambda count, m, rng: values(models.k_sparse(count, m, k, rng))


def ones(codes):
    return 1.0 * (codes != 0)


def normal(count, m, rng):
    return rng.standard_normal((count, m))


def laplace(count, m, rng):
    return rng.laplace(size=(count, m))


def half_gaussian(count, m, rng):
    return np.hstack([laplace(count, m // 2, rng), normal(count, m - m // 2, rng)])


def swelling(count, m, rng):
    return laplace(count, m, rng) * rng.lognormal(0, 0.5, (count, 1))


def paired(count, m, rng):
    """The first two codes fire together, so their plane is known but no line in it."""
    firing = rng.random((count, m)) < 0.2
    firing[:, 1] = firing[:, 0]
    return firing * normal(count, m, rng)


def close_pair(rng):
    atoms = models.random_dictionary(9, 6, rng)
    atoms[1] = atoms[0] + rng.uniform(0.2, 0.6) * atoms[1]
    Y = mixtures.gaussian(8000, 9, rng) @ atoms
    return Y + 0.05 * Y.std() * rng.standard_normal(Y.shape), atoms


@cache
def picture(name):
    image = getattr(skimage.data, name)()
    return (skimage.color.rgb2gray(image) if image.ndim == 3 else image)[:300:2, :300:2].ravel()


def photographs(count, m, rng):
    return standardised(np.column_stack([picture(x) for x in rng.permutation(PICTURES)[:m]]))


def shuffled_photographs(count, m, rng):
    return rng.permutation(photographs(count, m, rng))


def recordings(count, m, rng):
    """Stretches of a membrane potential, two elevation maps and a scan of a head."""
    load = cbook.get_sample_data
    with load("membrane.dat") as membrane, load("s1045.ima.gz") as scan:
        series = [np.frombuffer(membrane.read(), "<f4"), np.frombuffer(scan.read(), ">u2")[20_000:]]
    series += [load("jacksboro_fault_dem.npz")["elevation"], load("topobathy.npz")["topo"]]
    starts = [rng.integers(each.size - count) for each in series]
    columns = [each.ravel()[start : start + count] for each, start in zip(series, starts)]
    return standardised(np.column_stack(columns[:m]).astype(float))


GROUPS = {
    "Conditions of real data": {
        name: partial(mixtures.in_condition, name) for name in mixtures.CONDITIONS
    },
    "Few samples or much noise": {
        "10 × 20, 400 samples": planted(10, 20, 400, sparse(0.15)),
        "10 × 20, 1,000 samples": planted(10, 20, 1000, sparse(0.2)),
        "8 × 12, θ = 0.4, 3,000 samples": planted(8, 12, 3000, sparse(0.4)),
        "8 × 12, noise 0.3": planted(8, 12, 5000, sparse(0.2), 0.3),
        "6 × 6, 200 samples": planted(6, 6, 200, sparse(0.3)),
        "6 × 6, Laplace, 1,000 samples": planted(6, 6, 1000, laplace),
        "8 × 8, noise 0.4": planted(8, 8, 10_000, sparse(0.2), 0.4),
        "2 × 3": planted(2, 3, 5000, sparse(0.15)),
        "3 × 5": planted(3, 5, 5000, sparse(0.15)),
        "4 × 7": planted(4, 7, 5000, sparse(0.2)),
        "two close atoms": close_pair,
    },
    "Independent sources": {
        "5 signals": planted(5, 5, 5000, mixtures.signals, 0.01),
        "15 signals": planted(15, 15, 20_000, mixtures.signals, 0.01),
        "10 signals, noise 0.2": planted(10, 10, 20_000, mixtures.signals, 0.2),
        "5 signals, 12 sensors": planted(12, 5, 5000, mixtures.signals),
        "half of them Gaussian": planted(6, 6, 10_000, half_gaussian, 0),
        "one volume for all": planted(6, 6, 10_000, swelling, 0.01),
    },
    "Real signals, mixed": {
        "2 photographs": planted(2, 2, None, photographs, 0),
        "4 photographs": planted(4, 4, None, photographs, 0.01),
        "2 photographs, shuffled": planted(2, 2, None, shuffled_photographs, 0),
        "3 photographs, shuffled": planted(3, 3, None, shuffled_photographs, 0),
        "4 recordings": planted(4, 4, 10_000, recordings, 0),
        "8 × 8 gradients": planted(8, 8, 20_000, models.photograph_gradients),
        "6 × 9 gradients": planted(6, 9, 20_000, models.photograph_gradients),
    },
    "Dependent codes": {
        "proportions, 20 × 6": planted(20, 6, 10_000, mixtures.proportions, 0),
        "proportions, 10 × 3": planted(10, 3, 5000, mixtures.proportions),
        "proportions, 8 × 12": planted(8, 12, 5000, mixtures.proportions),
        "clusters, 20 × 5": planted(20, 5, 5000, mixtures.clusters, 0.5),
        "clusters, 6 × 3": planted(6, 3, 3000, mixtures.clusters, 0.3),
        "clusters, 5 × 8": planted(5, 8, 3000, mixtures.clusters, 0.2),
        "2 ones, 8 × 10": planted(8, 10, 3000, exactly(2, ones), 0.15),
        "2 signs, 4 × 4": planted(4, 4, 2000, exactly(2, np.sign), 0.15),
        "3 signs, 4 × 5": planted(4, 5, 2000, exactly(3, np.sign), 0.1),
        "2 signs, 8 × 12": planted(8, 12, 4000, exactly(2, np.sign)),
        "2 nonzeros, 6 × 6": planted(6, 6, 2000, exactly(2, np.positive)),
        "2 positive nonzeros, 12 × 6": planted(12, 6, 4000, exactly(2, np.abs)),
        "two codes fire together": planted(6, 6, 5000, paired),
    },
    "No atoms to find": {
        "Gaussian, 2": planted(2, 2, 600, normal),
        "Gaussian, 6": planted(6, 6, 3000, normal),
        "Student, 2": planted(2, 2, 5000, mixtures.elliptical),
        "Student, 6": planted(6, 6, 5000, mixtures.elliptical),
        "AR(0.999), 2": planted(2, 2, 5000, mixtures.drifting, 0),
        "AR(0.999), 3": planted(3, 3, 5000, mixtures.drifting, 0),
    },
}
