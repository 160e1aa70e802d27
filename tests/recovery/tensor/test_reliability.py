import numpy as np
import pytest

from sosproof import decompose
from sosproof.recovery import models
from sosproof.recovery.measures import best_cor
from tests.recovery.tensor import families


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("freedom", "correlated"), [(5, False), (10, False), (None, True), (5, True)]
)
def test_the_cumulant_of_elliptical_samples_has_no_reliable_component(freedom, correlated, seed):
    _, tensor, _ = families.elliptical(np.random.default_rng(seed), freedom, correlated, n=6)
    assert not decompose(tensor, random_state=0).reliable.any()


def test_the_main_axis_of_gaussian_samples_is_no_component():
    samples = np.random.default_rng(0).standard_normal((5000, 6)) * [20, 1, 1, 1, 1, 1]
    found = decompose(families.cumulant(samples), 1, random_state=0)
    assert found.residual < 0.5 and not found.reliable.any()


def test_a_close_pair_is_resolved_or_flagged():
    merged = 0
    for seed in range(30):
        atoms, tensor, _ = families.close_pair(np.random.default_rng(seed), (30, 40), (0.05, 0.4))
        found = decompose(tensor, max_rank=3, random_state=0)
        is_wrong = best_cor(found.components, atoms) < 0.95
        assert not found.reliable[is_wrong].any()
        merged += found.rank == 1
    assert merged >= 5


def test_a_blend_of_near_components_at_too_low_a_rank_is_flagged():
    atoms, tensor, _ = families.close_pair(np.random.default_rng(0), (20, 20), (1e-6, 1e-6))
    found = decompose(tensor, 1, random_state=0)
    assert 0.95 < best_cor(found.components, atoms)[0] < 0.98 and not found.reliable.any()


def test_rough_components_under_heavy_noise_are_not_reliable():
    atoms = models.orthonormal_dictionary(12, 0)
    found = decompose(models.noisy_tensor(atoms, 4, 1.2, 1), 12, random_state=0)
    assert 0.9 < np.median(best_cor(atoms, found.components)) < 0.98
    assert not found.reliable.any()


@pytest.mark.parametrize("mixing", [models.orthonormal_dictionary, families.oblique])
def test_the_cumulant_of_independent_sources_is_trusted(mixing):
    rng = np.random.default_rng(0)
    atoms = mixing(4, rng)
    tensor = families.cumulant(families.independent_sources(rng, (100_000, 4)) @ atoms)
    found = decompose(tensor, 4, random_state=0)
    assert found.reliable.all() and best_cor(atoms, found.components).min() > 0.98


def test_a_shift_does_not_discredit_components_far_above_the_noise():
    atoms = models.orthonormal_dictionary(6, 0)
    samples = np.random.default_rng(0).laplace(size=(100_000, 6)) @ atoms / np.sqrt(2)
    moment = np.einsum("si,sj,sk,sl->ijkl", *[samples] * 4, optimize=True) / len(samples)
    found = decompose(moment, 6, random_state=0)
    assert found.shift == pytest.approx(3, abs=0.2) and found.reliable.all()
