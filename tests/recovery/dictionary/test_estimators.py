import pickle

import dask.array
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from sosproof import ERSpUD, InputError, SOSDictionaryLearning, learn_dictionary
from sosproof.recovery import models
from sosproof.recovery.measures import best_cor
from tests.recovery.dictionary.mixtures import mixture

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
        (SOSDictionaryLearning(-1), "n_components=-1"),
        (SOSDictionaryLearning(method="x"), "method='x'"),
        (ERSpUD(7), "n_components=7"),
    ],
)
def test_bad_settings_fail_in_fit(estimator, message, square):
    with pytest.raises(InputError, match=message):
        estimator.fit(square[1])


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
