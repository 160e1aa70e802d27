from itertools import product

import numpy as np
import pytest

from sosproof import InputError
from sosproof.recovery import models
from sosproof.recovery.measures import best_cor, closeness, cor, niceness, overcompleteness
from sosproof.sdp import forms


def test_cor_and_closeness_ignore_sign_and_length():
    assert cor([1e200, 0], [-3e-200, 4e-200]) == pytest.approx(0.36)
    assert best_cor(np.eye(2), [[3, 4]]) == pytest.approx([0.36, 0.64])
    assert closeness(np.eye(2), [[3, 4]]) == closeness([[3, 4]], np.eye(2)) == pytest.approx(0.64)


def test_the_small_dictionaries_are_tight_and_equiangular():
    for atoms, angle in (models.cube_diagonals(0), 1 / 9), (models.icosahedron_diagonals(0), 1 / 5):
        assert overcompleteness(5 * atoms) == pytest.approx(len(atoms) / 3)
        assert np.allclose(cor(atoms, atoms), angle + (1 - angle) * np.eye(len(atoms)))


@pytest.mark.parametrize("d", [2, 4, 6])
def test_niceness_of_a_finite_distribution(d):
    rows = np.array(list(product([-1, 0, 1], repeat=3)))
    probabilities = np.where(rows, 0.1, 0.8).prod(axis=1)
    assert niceness(rows * [1, 2, 1], d, probabilities) == pytest.approx((0.2 * (d > 2), 0, 2**d))
    assert niceness(np.abs(rows), d, probabilities).asymmetry == pytest.approx(0.2)


def test_samplers_have_their_niceness():
    assert niceness(models.bernoulli_gaussian(200_000, 3, 0.3, 0)).tau == pytest.approx(0.1, 0.1)
    assert niceness(models.bernoulli_rademacher(50_000, 3, 0.3, 0)).tau == pytest.approx(0.3, 0.1)
    assert niceness(models.k_sparse(1000, 5, 1, 0)).tau == 0


def test_noise_has_the_stated_spectral_norm():
    atoms = models.random_dictionary(5, 4, 0)
    error = models.noisy_tensor(atoms, 4, 0.3, 1) - np.einsum("ai,aj,ak,al", *[atoms] * 4)
    assert np.linalg.norm(error.reshape(16, 16), 2) == pytest.approx(0.3)
    assert np.allclose(forms.to_tensor(forms.from_tensor(error), 4, 4), error)


def test_photograph_gradients_are_spiky_and_nearly_uncorrelated():
    sources = models.photograph_gradients(50_000, 5, 0)
    assert np.allclose(sources.T @ sources / len(sources), np.eye(5), atol=0.03)
    assert (sources**4).mean(axis=0).min() > 4


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: cor([0, 0], [1, 0]),
        lambda: cor([1, 0], [1, 0, 0]),
        lambda: niceness(np.eye(2), 3),
        lambda: niceness([[1, 0], [2, 0]]),
        lambda: niceness(np.eye(2), 4, [0.5, 0.6]),
        lambda: niceness(np.eye(100)),
        lambda: models.bernoulli_gaussian(10, 2, 1.5),
        lambda: models.bernoulli_gaussian(10**9, 100, 0.5),
        lambda: models.k_sparse(10, 2, 3),
        lambda: models.noisy_tensor(np.eye(2), 0),
        lambda: models.noisy_tensor(np.eye(100), 8),
    ],
)
def test_bad_input(misuse):
    with pytest.raises(InputError):
        misuse()
