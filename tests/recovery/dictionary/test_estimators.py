import pickle

import dask.array
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from sosproof import ERSpUD, InputError, SOSDictionaryLearning, learn_dictionary
from sosproof.recovery import models
from sosproof.recovery.measures import best_cor
from tests.recovery.dictionary.mixtures import gaussian, mixture, patches, signals

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")
BOTH = [SOSDictionaryLearning(6, random_state=0), ERSpUD(random_state=0)]


@pytest.fixture(scope="module")
def square():
    rng = np.random.default_rng(0)
    codes = models.k_sparse(1500, 6, 2, rng)
    return codes, *mixture(codes, 6, rng, noise=0)


@parametrize_with_checks([SOSDictionaryLearning(), ERSpUD()])
def test_conventions_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", BOTH)
def test_round_trip_with_data_frames_and_pickle(estimator, square):
    _, Y, atoms = square
    frame = pd.DataFrame(Y, columns=list("abcdef"))
    model = pickle.loads(pickle.dumps(clone(estimator).set_output(transform="pandas").fit(frame)))
    codes = model.transform(frame)
    assert best_cor(atoms, model.components_).min() > 1 - 1e-6
    assert model.reliable_.all()
    assert codes.columns[5] == f"{type(model).__name__.lower()}5"
    assert np.allclose(model.inverse_transform(codes), Y, atol=1e-2)
    assert np.mean(codes.abs().to_numpy() > 0.01) <= 1 / 3
    with pytest.raises(InputError, match="5 columns, but there are 6 atoms"):
        model.inverse_transform(Y[:, :5])


@pytest.mark.parametrize("estimator", BOTH)
def test_grid_search_finds_the_number_of_atoms(estimator, square):
    codes, Y, _ = square
    name = f"{type(estimator).__name__.lower()}__n_components"
    pipeline = make_pipeline(clone(estimator), LinearRegression())
    search = GridSearchCV(pipeline, {name: [2, 6]}, cv=2).fit(Y, codes.sum(axis=1))
    assert search.best_params_ == {name: 6}
    assert search.best_score_ > 0.99
    alone = GridSearchCV(clone(estimator), {"n_components": [2, 6]}, cv=2).fit(Y)
    assert alone.best_params_ == {"n_components": 6}


@pytest.mark.parametrize("offset", [0, 10])
@pytest.mark.parametrize("positive", [False, True])
def test_overcomplete_codes_are_sparse_and_faithful(offset, positive):
    rng = np.random.default_rng(1)
    codes = models.k_sparse(4000, 18, 2, rng)
    Y, _ = mixture(abs(codes) if positive else codes, 12, rng, noise=0.02)
    model = SOSDictionaryLearning(18, random_state=0).fit(Y + offset)
    found = model.transform(Y + offset)
    assert np.count_nonzero(found, axis=1).mean() < 3
    assert np.linalg.norm(model.inverse_transform(found) - offset - Y) < 0.06 * np.linalg.norm(Y)
    assert model.offset_.any() == bool(offset)


def test_the_estimator_runs_the_function_on_lazy_arrays_too(square):
    model = clone(BOTH[0]).fit(dask.array.from_array(square[1], chunks=400))
    assert np.array_equal(
        model.components_, learn_dictionary(square[1], 6, random_state=0).components
    )
    assert model.n_features_in_ == 6


@pytest.mark.parametrize("nonzeros, most", [(5, 3), (2, 2)])
def test_nonzeros_are_capped_at_the_number_of_atoms(nonzeros, most):
    rng = np.random.default_rng(2)
    Y, _ = mixture(rng.laplace(size=(200, 3)), 8, rng)
    codes = SOSDictionaryLearning(3, transform_n_nonzero_coefs=nonzeros).fit(Y).transform(Y)
    assert codes.shape == (200, 3)
    assert np.isfinite(codes).all()
    assert np.count_nonzero(codes, axis=1).max() == most


@pytest.mark.parametrize(
    "estimator, message",
    [
        (SOSDictionaryLearning(transform_n_nonzero_coefs=0), "transform_n_nonzero_coefs=0"),
        (SOSDictionaryLearning(transform_tolerance=-1), "transform_tolerance=-1"),
        (SOSDictionaryLearning(positive_code="yes"), "positive_code='yes'"),
        (SOSDictionaryLearning(-1), "n_components=-1"),
        (SOSDictionaryLearning(method="x"), "method='x'"),
        (ERSpUD(7), "n_components=7"),
    ],
)
def test_bad_settings_fail_in_fit(estimator, message, square):
    with pytest.raises(InputError, match=message):
        estimator.fit(square[1])
    with pytest.raises(NotFittedError):
        estimator.transform(square[1])


@pytest.mark.parametrize(
    "estimator, Y",
    [
        (ERSpUD(), np.random.default_rng(3).standard_normal((50, 4))),
        (SOSDictionaryLearning(), np.ones((50, 4))),
    ],
)
def test_failed_recovery_warns_and_leaves_a_usable_model(estimator, Y):
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        codes = estimator.fit_transform(Y)
    assert not estimator.reliable_.any()
    assert np.allclose(estimator.inverse_transform(codes), Y)


@pytest.mark.parametrize("estimator", BOTH)
def test_a_failed_fit_leaves_no_old_atoms(estimator, square):
    model = clone(estimator).fit(square[1])
    with pytest.raises(InputError):
        model.set_params(n_components=99).fit(square[1][:, :3])
    with pytest.raises(NotFittedError):
        model.transform(square[1][:, :3])


@pytest.mark.parametrize(
    "codes, n, m", [(signals, 8, 8), (signals, 9, 4), (gaussian, 6, 6), (gaussian, 8, 12)]
)
def test_noiseless_samples_come_back_exactly(codes, n, m):
    rng = np.random.default_rng(4)
    Y = mixture(codes(5000, m, rng), n, rng, noise=0)[0] + 0.1 * rng.standard_normal(n)
    model = SOSDictionaryLearning(m, random_state=0).fit(Y)
    assert np.allclose(model.inverse_transform(model.transform(Y)), Y, rtol=0, atol=1e-9)


@pytest.mark.parametrize("n, m", [(12, 12), (20, 30)])
def test_noise_is_removed_unless_the_tolerance_says_otherwise(n, m):
    rng = np.random.default_rng(5)
    codes = models.k_sparse(4000, m, 2, rng)
    Y, atoms = mixture(codes, n, rng, noise=0.1)
    model, clean = SOSDictionaryLearning(m, random_state=0).fit(Y), codes @ atoms
    denoised = model.inverse_transform(model.transform(Y))
    assert np.linalg.norm(denoised - clean) < 0.75 * np.linalg.norm(Y - clean)
    for tolerance in (0, 0.01, 0.2):
        found = model.set_params(transform_tolerance=tolerance).transform(Y)
        errors = np.sqrt(np.mean((model.inverse_transform(found) - Y) ** 2, axis=1))
        assert 0.9 * tolerance <= errors.max() <= tolerance + 1e-9


@pytest.mark.parametrize("n, m, noise", [(6, 6, 0), (10, 15, 0.02)])
def test_positive_codes_give_the_atoms_their_signs(n, m, noise):
    rng = np.random.default_rng(6)
    Y, atoms = mixture(abs(gaussian(5000, m, rng)), n, rng, noise)
    model = SOSDictionaryLearning(m, positive_code=True, random_state=0).fit(Y)
    codes = model.transform(Y)
    assert (atoms @ model.components_.T).max(axis=1).min() > 0.99
    assert codes.min() == 0
    assert np.linalg.norm(model.inverse_transform(codes) - Y) < 0.05 * np.linalg.norm(Y)


def test_atoms_for_coding_are_fitted_to_positive_codes():
    rows = patches(4000, np.random.default_rng(7))
    model = SOSDictionaryLearning(96, transform_n_nonzero_coefs=5, positive_code=True)
    codes = model.set_params(random_state=0).fit_transform(rows)
    assert codes.min() == 0 and np.count_nonzero(codes, axis=1).max() == 5
    assert np.linalg.norm(model.inverse_transform(codes) - rows) < 0.52 * np.linalg.norm(rows)


def test_a_stream_gives_the_atoms_in_a_steady_order_from_bounded_memory(monkeypatch):
    monkeypatch.setattr("sosproof.recovery.dictionary.reservoir.KEPT_ENTRIES", 6 * 3000)
    rng = np.random.default_rng(8)
    Y, atoms = mixture(gaussian(40_000, 9, rng), 6, rng)
    model = SOSDictionaryLearning(9, random_state=0).partial_fit(Y[:5])
    assert model.transform(Y[:5]).shape == (5, 9) and not model.reliable_.any()
    early = model.partial_fit(Y[5:2000]).components_
    for batch in np.array_split(Y[2000:], 100):
        model.partial_fit(batch)
    assert best_cor(atoms, model.components_).min() > 0.99 and model.reliable_.all()
    assert np.diag(early @ model.components_.T).min() > 0.98
    assert len(pickle.dumps(model)) < Y.nbytes / 6


def test_batches_after_a_fit_improve_atoms_for_coding():
    rows = patches(12_000, np.random.default_rng(9))
    model = SOSDictionaryLearning(96, random_state=0).fit(rows[:4000])
    before = model.score(rows[4000:7000])
    for batch in np.split(rows[4000:7000], 10):
        model.partial_fit(batch)
    assert model.score(rows[4000:7000]) > before
