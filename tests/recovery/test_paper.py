from functools import partial

import numpy as np
import pytest

from sosproof import InputError, RecoveryError, decompose, learn_dictionary, pseudo_expectation
from sosproof.recovery import models
from sosproof.recovery.measures import closeness, cor
from sosproof.recovery.rounding import round_to_vectors

by_paper = partial(decompose, method="paper", random_state=0)
learn = partial(learn_dictionary, method="paper", random_state=0)
BASIS, CUBE = partial(models.orthonormal_dictionary, 4), models.cube_diagonals
ICOSAHEDRON = models.icosahedron_diagonals


@pytest.mark.parametrize("told", ["", "rank", "noise", "rank noise"])
@pytest.mark.parametrize(
    ("make", "order", "noise"), [(BASIS, 4, 0.2), (CUBE, 4, 0.0), (ICOSAHEDRON, 8, 0.0)]
)
def test_the_small_instances(make, order, noise, told):
    atoms = make(len(told))
    T = models.noisy_tensor(atoms, order, noise, 1)
    found = by_paper(
        T, **{name: {"rank": len(atoms), "noise": noise}[name] for name in told.split()}
    )
    assert len(found.components) == len(atoms) and closeness(atoms, found.components) < 0.03
    assert found.weights == pytest.approx(np.ones(len(atoms)), abs=noise + 0.05)


def test_eight_dimensions():
    atoms = models.orthonormal_dictionary(8, 0)
    found = by_paper(models.noisy_tensor(atoms, 4, 0.2, 1), noise=0.2)
    assert closeness(atoms, found.components) < 0.03


@pytest.mark.parametrize("rank", [None, 6])
@pytest.mark.parametrize(("noise", "told"), [(0, None), (0, 0.1), (0.05, None), (0.05, 0.05)])
def test_the_icosahedron_is_refused_at_order_four(noise, told, rank):
    with pytest.raises(RecoveryError):
        by_paper(models.noisy_tensor(ICOSAHEDRON(0), 4, noise, 1), rank, noise=told)


def test_unequal_weights_need_the_falling_threshold():
    weights = [8, 4, 1.6, 0.6]
    T = models.noisy_tensor(BASIS(0), weights=weights)
    assert by_paper(T).weights == pytest.approx(weights, abs=0.01)
    assert by_paper(T, 2).weights == pytest.approx(weights[:2], abs=0.01)
    with pytest.raises(RecoveryError):
        by_paper(T, 4, falling=False)


def test_what_the_tensor_does_not_bear_out_is_refused():
    for T, options in [
        (models.noisy_tensor(BASIS(0), weights=[1, 1, -1, 1]), {}),
        (-models.noisy_tensor(BASIS(0)), {}),
        (models.noisy_tensor(BASIS(0)), {"rank": 5}),
        (models.noisy_tensor(BASIS(0), 4, 0.2, 0), {"noise": 0.01}),
    ]:
        with pytest.raises(RecoveryError):
            by_paper(T, **options)


def test_options_reach_the_loop():
    atoms = CUBE(0)
    Y = models.bernoulli_gaussian(5000, 4, 0.1, 0) @ atoms
    options = {"degree": 6, "gamma": 0.5, "trials": 50, "rounding": "samples"}
    found = by_paper(models.noisy_tensor(atoms), samples=Y, **options)
    assert closeness(atoms, found.components) < 0.01
    assert closeness(atoms, learn(Y, order=6, **options).components) < 0.01


@pytest.mark.parametrize(
    "options",
    [{"degree": 5}, {"degree": 2}, {"degree": 40}, {"gamma": 1}, {"trials": 0}, {"falling": "no"}]
    + [{"rounding": "samples"}, {"rounding": "samples", "samples": [[1, 2]]}, {"order": 4}],
)
def test_bad_options(options):
    with pytest.raises(InputError):
        by_paper(models.noisy_tensor(BASIS(0)), **options)


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("make", [BASIS, CUBE, ICOSAHEDRON])
def test_learning_the_small_instances(make, counted):
    atoms = make(3 + counted)
    Y = models.bernoulli_gaussian(10_000, len(atoms), 0.15, 0) @ atoms
    found = learn(Y, len(atoms) if counted else None).components
    assert len(found) == len(atoms) and closeness(atoms, found) < 0.02


def test_learning_from_real_skewed_and_noisy_sources():
    sparse, noise = models.bernoulli_gaussian(20_000, 3, 0.2, 0), np.random.default_rng(0).normal
    for codes, n, level in [
        (models.photograph_gradients(20_000, 3, 3), 3, 0),
        (np.abs(sparse), 3, 0),
        (sparse, 5, 0.05),
        (np.tile(np.vstack([np.eye(3), -np.eye(3)]), (100, 1)), 3, 0),
    ]:
        atoms = models.random_dictionary(3, n, 1)
        Y = codes @ atoms + level * noise(size=(len(codes), n)) + 7
        assert closeness(atoms, learn(Y).components) < 0.02


def test_samples_that_determine_nothing_are_refused():
    with pytest.raises(RecoveryError):
        learn(np.random.default_rng(0).normal(size=(5000, 3)))
    with pytest.raises(RecoveryError):
        learn(models.bernoulli_gaussian(10_000, 6, 0.15, 0) @ ICOSAHEDRON(0), order=4)
    with pytest.raises(InputError, match="limit"):
        learn(np.random.default_rng(0).normal(size=(100, 14)))


@pytest.mark.parametrize("n", [2, 3, 4])
def test_the_corners_of_uniform_codes_are_no_atoms(n):
    codes = np.random.default_rng(0).uniform(-1, 1, (20_000, n))
    with pytest.raises(RecoveryError):
        learn(codes @ models.random_dictionary(n, n, 1), order=4)


@pytest.mark.parametrize("gamma", [0.3, 0.5])
def test_a_saddle_between_components_is_not_one(gamma):
    atoms = BASIS(0)
    assert closeness(atoms, by_paper(models.noisy_tensor(atoms), gamma=gamma).components) < 0.01


def test_sparse_samples_round_far_more_often_than_gaussians():
    names = [f"u{i}" for i in range(8)]
    pE = pseudo_expectation(
        "+".join(f"{u}^4" for u in names), ["+".join(f"{u}^2" for u in names) + "=1"], degree=4
    )

    def rate(samples):
        return np.mean(cor(round_to_vectors(pE, 2000, samples, 0).draws, np.eye(8)).max(1) > 0.9)

    assert rate(None) < 0.2 and rate(models.bernoulli_gaussian(1000, 8, 0.1, 0)) > 0.7


def test_rounding_reweighs_as_lemma_3_2_does():
    pE = pseudo_expectation("x^6 + y^6", ["x^2 + y^2 = 1", "x*y >= 0.1"], degree=6)
    reweighed = pE.reweigh("(x + 2*y)^4").moment_matrix[1:3, 1:3]
    (found,) = round_to_vectors(pE, 1, [[1, 2]]).eigenvectors
    assert cor(found, np.linalg.eigh(reweighed)[1][:, -1]) == pytest.approx(1, abs=1e-9)
