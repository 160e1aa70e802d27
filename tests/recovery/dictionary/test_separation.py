import pickle

import numpy as np
import pytest
from sklearn.datasets import load_sample_images
from sklearn.decomposition import FastICA

from sosproof import InputError, SOSDictionaryLearning, learn_dictionary, verify
from sosproof.recovery.measures import best_cor
from sosproof.recovery.models import k_sparse
from tests.recovery.dictionary.mixtures import gaussian, mixture, signals, standardised

pytestmark = pytest.mark.filterwarnings("error")


def separated(n, noise, seed, count=20_000):
    rng = np.random.default_rng(seed)
    sources = signals(count, n, rng)
    return sources, *mixture(sources, n, rng, noise)


@pytest.mark.parametrize("n, n_components", [(24, None), (56, 56)])
def test_sources_are_as_clean_as_those_of_fastica(n, n_components):
    sources, Y, atoms = separated(n, 0.002, 0)
    model = SOSDictionaryLearning(n_components, random_state=0).fit(Y)
    assert best_cor(atoms, model.components_).min() > 0.98
    assert model.reliable_.mean() > 0.9
    ours, theirs = (
        np.median(best_cor(sources.T, (found - found.mean(axis=0)).T))
        for found in (model.transform(Y), FastICA(random_state=0).fit_transform(Y))
    )
    assert ours > theirs


@pytest.mark.parametrize("n_atoms", [3, None])
def test_spikes_in_a_dimension_of_their_own_are_no_outliers(n_atoms):
    _, Y, atoms = separated(3, 0, 1, 5000)
    found = learn_dictionary(Y, n_atoms, random_state=0)
    assert best_cor(atoms, found.components).min() > 0.999
    assert found.reliable.all()


@pytest.mark.parametrize("m, n, noise", [(3, 5, 0), (3, 4, 0), (2, 3, 0.003), (4, 6, 0.003)])
def test_a_few_spare_sensors_add_no_atoms(m, n, noise):
    rng = np.random.default_rng(1)
    Y, atoms = mixture(signals(5000, m, rng), n, rng, noise)
    found = learn_dictionary(Y.round(4), random_state=0)
    assert found.reliable.tolist() == [True] * m
    assert best_cor(atoms, found.components).min() > 0.99
    with pytest.raises(InputError, match=f"first {m} principal components"):
        found.ceiling()


def test_a_faint_source_is_not_taken_for_sensor_noise():
    rng = np.random.default_rng(1)
    Y, _ = mixture(rng.laplace(size=(20_000, 3)) * [1, 1, 0.01], 3, rng, noise=0)
    assert len(learn_dictionary(Y, random_state=0).components) == 3


@pytest.mark.parametrize("m, concentration", [(3, 3), (4, 0.1), (4, 1), (4, 3), (7, 1)])
def test_the_axes_of_a_simplex_are_no_sources(m, concentration):
    rng = np.random.default_rng(0)
    corners = rng.random((m, m))
    Y = rng.dirichlet([concentration] * m, 20_000) @ corners
    assert not learn_dictionary(Y, random_state=0).reliable.any()


def test_signs_in_pairs_fit_three_sets_of_atoms_in_four_dimensions():
    rng = np.random.default_rng(303)
    Y, _ = mixture(np.sign(k_sparse(2000, 4, 2, rng)), 4, rng, 0.15)
    assert not learn_dictionary(Y, 4, random_state=303).reliable.any()


def test_fewer_atoms_than_sources_are_some_of_them():
    _, Y, atoms = separated(10, 0, 2)
    found = learn_dictionary(Y, 3, random_state=0)
    assert found.reliable.tolist() == [True] * 3
    assert best_cor(found.components, atoms).min() > 0.99


def test_one_atom_more_than_dimensions_is_not_overlooked():
    rng = np.random.default_rng(3)
    Y, atoms = mixture(gaussian(8000, 13, rng), 12, rng)
    found = learn_dictionary(Y, random_state=0)
    assert best_cor(atoms, found.components).min() > 0.98


def test_correlated_photographs_are_told_apart_by_their_steps():
    pictures = [image.mean(axis=2)[:300:2, :300:2].ravel() for image in load_sample_images().images]
    sources, atoms = standardised(np.column_stack(pictures)), np.array([[1, 0.5], [-0.4, 1]])
    assert abs(np.corrcoef(sources.T)[0, 1]) > 0.2
    found = learn_dictionary(sources @ atoms, 2, random_state=0)
    assert best_cor(atoms, found.components).min() > 0.999
    assert found.reliable.any()


def test_gaussian_sources_are_flagged_and_the_others_are_not():
    rng = np.random.default_rng(4)
    sources = np.hstack([rng.laplace(size=(10_000, 3)), rng.standard_normal((10_000, 2))])
    Y, atoms = mixture(sources, 5, rng, noise=0)
    found = learn_dictionary(Y, 5, random_state=0)
    assert found.reliable.tolist() == [True] * 3 + [False] * 2
    assert best_cor(atoms[:3], found.components[:3]).min() > 0.98


def test_a_ceiling_shows_that_no_source_of_either_sign_was_missed():
    rng = np.random.default_rng(5)
    sources = np.hstack([gaussian(40_000, 2, rng), rng.uniform(size=(40_000, 2))])
    Y, _ = mixture(sources, 4, rng, noise=0)
    found = pickle.loads(stored := pickle.dumps(learn_dictionary(Y * [1, 1e3, 1, 1e-3])))
    assert len(stored) < 5000
    for sign, kurtosis in [(None, 12), (-1, 1.2)]:
        ceiling = found.ceiling(0.6, sign)
        assert ceiling.heights == pytest.approx([kurtosis] * 2, rel=0.15)
        assert ceiling.conclusive
        verify(ceiling.certificate)
    assert not found.ceiling(cor=1).conclusive
    with pytest.raises(InputError, match="sign=2"):
        found.ceiling(sign=2)


def test_an_overcomplete_dictionary_has_no_ceiling():
    rng = np.random.default_rng(6)
    found = learn_dictionary(mixture(gaussian(3000, 9, rng), 6, rng)[0], 9, random_state=0)
    with pytest.raises(InputError, match="one atom for each"):
        found.ceiling()
