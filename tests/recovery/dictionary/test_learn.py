import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import dask.array
import numpy as np
import pandas as pd
import pytest
import scipy.signal
import scipy.sparse

from sosproof import InputError, RecoveryError, learn_dictionary
from sosproof.recovery import models
from sosproof.recovery.dictionary.coding import sparse_codes
from sosproof.recovery.measures import best_cor
from tests.recovery.dictionary import mixtures
from tests.recovery.dictionary.mixtures import CONDITIONS, gaussian, in_condition, mixture

pytestmark = pytest.mark.filterwarnings("error")


def assert_found(atoms, found, reliable=0.9):
    assert found.components.shape == atoms.shape
    assert np.allclose(np.linalg.norm(found.components, axis=1), 1)
    assert best_cor(atoms, found.components).min() > 0.98
    assert found.reliable.mean() >= reliable


def assert_honest(atoms, found):
    assert (best_cor(found.components, atoms)[found.reliable] > 0.98).all()


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(0)
    return mixture(gaussian(4000, 9, rng), 6, rng)


@pytest.mark.parametrize(
    "n, m, count, density",
    [(10, 20, 200_000, 0.4), (16, 32, 3000, 0.1), (32, 64, 20_000, 0.2), (44, 60, 9000, 0.1)],
)
def test_sparse_and_dense_codes(n, m, count, density):
    rng = np.random.default_rng(1)
    Y, atoms = mixture(models.bernoulli_gaussian(count, m, density, rng), n, rng)
    assert_found(atoms, learn_dictionary(Y, m, random_state=0), reliable=0.8)


def test_photograph_gradients():
    rng = np.random.default_rng(2)
    Y, atoms = mixture(models.photograph_gradients(100_000, 12, rng), 8, rng)
    assert_found(atoms, learn_dictionary(Y, 12, random_state=0))


def test_codes_of_zero_kurtosis():
    rng = np.random.default_rng(1)
    Y, atoms = mixture(models.bernoulli_rademacher(100_000, 20, 1 / 3, rng), 10, rng)
    found = learn_dictionary(Y, 20, random_state=1)
    assert np.mean(best_cor(atoms, found.components) > 0.98) >= 0.85
    assert_honest(atoms, found)


def test_crowded_atoms_in_few_dimensions_are_reliable():
    atoms = models.icosahedron_diagonals(0)
    Y = models.bernoulli_gaussian(20_000, 6, 0.1, 0) @ atoms
    assert_found(atoms, learn_dictionary(Y, 6, random_state=0))


@pytest.mark.parametrize("name", CONDITIONS)
def test_conditions_of_real_data(name):
    Y, atoms = in_condition(name, np.random.default_rng(4))
    assert_found(atoms, learn_dictionary(Y, len(atoms), random_state=0))


@pytest.mark.parametrize("name", ["strengths from 1 to 5", "fewer atoms than features"])
def test_number_of_atoms_is_found(name):
    Y, atoms = in_condition(name, np.random.default_rng(5))
    assert_found(atoms, learn_dictionary(Y, random_state=0))


@pytest.mark.parametrize(
    "units", [10.0 ** np.arange(-9, 9, 3), np.full(6, 1e300), np.full(6, 1e-300)]
)
def test_units_do_not_matter(small, units):
    Y, atoms = small
    found = learn_dictionary(Y * units, 9, random_state=0).components
    assert best_cor(atoms, found * (units.max() / units)).min() > 0.99


def test_constant_features_get_no_weight(small):
    Y, atoms = small
    found = learn_dictionary(np.insert(Y, 2, 0.1, axis=1), 9, random_state=0)
    assert_found(np.insert(atoms, 2, 0, axis=1), found)
    assert not found.components[:, 2].any()


def test_rare_atoms_are_not_taken_for_outliers():
    rng = np.random.default_rng(15)
    Y, atoms = mixture(models.bernoulli_gaussian(8000, 5, 0.008, rng), 5, rng, noise=0)
    assert_found(atoms, learn_dictionary(Y, 5, random_state=0))


def test_one_atom_may_pass_for_an_offset():
    rng = np.random.default_rng(6)
    codes = (models.k_sparse(4000, 6, 2, rng) != 0) * rng.uniform(1, 2, (4000, 6))
    Y, atoms = mixture(codes, 12, rng)
    assert_found(atoms, learn_dictionary(Y, random_state=0))


@pytest.mark.parametrize(
    "shape, n_atoms", [((3000, 8), 12), ((600, 1), None), ((600, 2), 4), ((200, 3), 3), ((7, 5), 1)]
)
def test_no_atom_of_gaussian_samples_is_reliable(shape, n_atoms):
    rng = np.random.default_rng(7)
    Y = rng.standard_normal(shape) @ rng.standard_normal((shape[1], shape[1]))
    found = learn_dictionary(Y, n_atoms, random_state=0)
    assert len(found.components) == (n_atoms or shape[1])
    assert not found.reliable.any()


@pytest.mark.parametrize("n, distinct", [(4, 100), (8, 300)])
def test_copies_of_gaussian_samples_are_no_evidence(n, distinct):
    rng = np.random.default_rng(16)
    Y = rng.choice(rng.standard_normal((distinct, n)), 4000)
    assert not learn_dictionary(Y, n, random_state=0).reliable.any()


@pytest.mark.parametrize("n, density", [(3, 1), (5, 0.3), (6, 0.5)])
def test_independent_signs_repeat_and_are_still_reliable(n, density):
    rng = np.random.default_rng(17)
    Y, atoms = mixture(models.bernoulli_rademacher(4000, n, density, rng), n, rng, noise=0)
    assert_found(atoms, learn_dictionary(Y, n, random_state=0))


@pytest.mark.parametrize("n, m, k, n_atoms", [(4, 4, 2, 4), (3, 4, 1, None), (4, 5, 3, 5)])
def test_a_few_points_that_other_atoms_fit_are_flagged(n, m, k, n_atoms):
    rng = np.random.default_rng(18)
    Y, _ = mixture(np.sign(models.k_sparse(2000, m, k, rng)), n, rng, noise=0.02)
    assert not learn_dictionary(Y, n_atoms, random_state=0).reliable.any()


def test_no_atom_of_a_smooth_gaussian_series_is_reliable():
    noise = np.random.default_rng(8).standard_normal((6000, 6))
    Y = scipy.signal.lfilter([1], [1, -0.995], noise, axis=0)
    assert not learn_dictionary(Y, 6, random_state=0).reliable.any()


@pytest.mark.parametrize("count, density", [(200, 0.2), (3000, 0.5)])
def test_wrong_atoms_from_too_few_samples_are_flagged(count, density):
    rng = np.random.default_rng(9)
    Y, atoms = mixture(models.bernoulli_gaussian(count, 20, density, rng), 10, rng)
    found = learn_dictionary(Y, 20, random_state=0)
    assert best_cor(found.components, atoms).min() < 0.98
    assert_honest(atoms, found)


def test_spare_atoms_are_flagged_and_come_last(small):
    Y, atoms = small
    found = learn_dictionary(Y, 12, random_state=0)
    assert found.reliable.tolist() == [True] * 9 + [False] * 3
    assert_honest(atoms, found)


def test_too_few_atoms_are_not_merged_in_silence(small):
    Y, atoms = small
    found = learn_dictionary(Y, 6, random_state=0)
    assert found.reliable.any()
    assert_honest(atoms, found)


def test_codes_with_a_constant_sum_do_not_determine_the_atoms():
    rng = np.random.default_rng(10)
    Y, _ = mixture(1.0 * (models.k_sparse(3000, 10, 2, rng) != 0), 8, rng)
    assert not learn_dictionary(Y, 10, random_state=0).reliable.any()


@pytest.mark.parametrize(
    "codes, n, m, noise, n_atoms",
    [
        (mixtures.proportions, 20, 6, 0, None),
        (mixtures.proportions, 8, 12, 0.05, 12),
        (mixtures.clusters, 20, 5, 0.5, 5),
        (mixtures.clusters, 6, 3, 0.3, 3),
        (mixtures.elliptical, 6, 6, 0, 6),
        (mixtures.elliptical, 2, 2, 0, 2),
        (mixtures.drifting, 3, 3, 0, None),
        (mixtures.drifting, 2, 2, 0, 2),
        (lambda count, m, rng: np.sign(models.k_sparse(count, m, 2, rng)), 4, 4, 0.15, 4),
    ],
)
def test_codes_that_do_not_single_out_their_atoms_are_flagged(codes, n, m, noise, n_atoms):
    rng = np.random.default_rng(1)
    Y, _ = mixture(codes(4000, m, rng), n, rng, noise)
    assert not learn_dictionary(Y, n_atoms, random_state=0).reliable.any()


def test_two_codes_that_fire_together_single_out_only_their_plane():
    for seed in range(201, 205):
        rng = np.random.default_rng(seed)
        Y, atoms = mixture(mixtures.paired(5000, 6, rng), 6, rng)
        assert_honest(atoms[2:], learn_dictionary(Y, 6, random_state=seed))


def test_patches_are_fitted_for_coding_without_a_search(caplog):
    rows = mixtures.patches(6000, np.random.default_rng(0))
    with caplog.at_level("INFO", "sosproof"):
        found = learn_dictionary(rows[:5000], 128, random_state=0)
    assert "Polished" not in caplog.text and not found.reliable.any()
    error = rows[5000:] - sparse_codes(rows[5000:], found.components, 5) @ found.components
    assert np.linalg.norm(error) < 0.515 * np.linalg.norm(rows[5000:])


def test_columns_may_have_the_names_of_attributes(small):
    frame = pd.DataFrame(small[0], columns=["nnz", "dtype", "compute", "chunksize", "a", "b"])
    assert_found(small[1], learn_dictionary(frame, 9, random_state=0))


def test_atoms_that_are_not_identified_still_code_well():
    rng = np.random.default_rng(11)
    Y = (
        rng.standard_normal((1000, 12))
        * 0.5 ** np.arange(12)
        @ models.orthonormal_dictionary(12, rng)
    )
    atoms = learn_dictionary(Y, 12, random_state=0).components
    assert np.linalg.norm(Y - sparse_codes(Y, atoms, 1) @ atoms) < 0.3 * np.linalg.norm(Y)


def read_only_view(Y):
    view = np.repeat(Y, 2, axis=1)[:, ::2]
    view.flags.writeable = False
    return view


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        read_only_view,
        lambda Y: Y.astype(np.int64),
        lambda Y: Y.astype(np.float32),
        np.ndarray.tolist,
        pd.DataFrame,
        scipy.sparse.coo_array,
        scipy.sparse.csc_matrix,
        lambda Y: dask.array.from_array(Y, chunks=(170, 4)),
    ],
)
def test_layout_and_container_do_not_matter(form):
    rng = np.random.default_rng(12)
    atoms = np.eye(6) + 2 * np.roll(np.eye(6), 1, axis=1)
    Y = np.sign(models.k_sparse(600, 6, 2, rng)) * rng.integers(1, 10, (600, 6)) @ atoms
    before = Y.copy()
    expected = learn_dictionary(Y, 6, random_state=0)
    assert best_cor(atoms, expected.components).min() > 1 - 1e-6
    assert np.array_equal(
        learn_dictionary(form(Y), 6, random_state=0).components, expected.components
    )
    assert np.array_equal(Y, before)


def test_memory_does_not_grow_with_the_samples(tmp_path):
    rng = np.random.default_rng(13)
    # Dense codes, so that the moments of all the samples are gathered.
    block, atoms = mixture(models.bernoulli_gaussian(200_000, 20, 0.4, rng), 10, rng)
    peaks = []
    for copies in (1, 8):
        np.save(tmp_path / f"{copies}.npy", np.tile(block, (copies, 1)))
        tracemalloc.start()
        Y = np.load(tmp_path / f"{copies}.npy", mmap_mode="r")
        found = learn_dictionary(Y, 20, random_state=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert_found(atoms, found, reliable=0.5)
    assert peaks[1] < min(1.3 * peaks[0], Y.nbytes / 3)


def test_a_seed_repeats_in_any_thread_and_the_result_pickles(small):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: learn_dictionary(small[0], 9, random_state=3), "ab")
    copy = pickle.loads(pickle.dumps(second))
    assert np.array_equal(first.components, copy.components)
    assert np.array_equal(first.reliable, copy.reliable)


@pytest.mark.parametrize("method", ["paper", "erspud"])
def test_other_methods(method):
    rng = np.random.default_rng(14)
    Y, atoms = mixture(gaussian(5000, 3, rng), 3, rng, noise=0)
    assert_found(atoms, learn_dictionary(Y, 3, method=method, random_state=0))


def spoiled(value):
    Y = np.ones((90_000, 3))
    Y[89_000, 1] = value
    return Y


@pytest.mark.parametrize(
    "Y, options, message",
    [
        (spoiled(np.nan), {}, r"NaN at index \(89000, 1\)"),
        (dask.array.from_array(spoiled(np.inf)), {}, r"infinity at index \(89000, 1\)"),
        (spoiled(np.nan), {"method": "erspud"}, "NaN"),
        (np.ones((9, 2), dtype=complex), {}, "complex"),
        (dask.array.ones((9, 2), dtype=complex), {}, "complex"),
        (np.ma.masked_equal(spoiled(0), 0), {}, "masked"),
        (dask.array.ma.masked_equal(dask.array.from_array(spoiled(0)), 0), {}, "masked"),
        (np.ones((0, 3)), {}, "empty"),
        (dask.array.ones((0, 3)), {}, "empty"),
        (np.ones(9), {}, "two-dimensional"),
        ([["a", "b"]], {}, "not numeric"),
        (np.broadcast_to(1.0, (10**6, 5000)), {}, "past the limit"),
        (np.broadcast_to(1.0, (10**6, 100)), {"n_atoms": 2001}, "past the limit"),
        (np.ones((99, 4)), {"n_atoms": 0}, "n_atoms=0"),
        (np.ones((99, 4)), {"n_atoms": 2.5}, "n_atoms=2.5"),
        (np.ones((99, 4)), {"n_atoms": 17}, "at most 16 atoms"),
        (np.ones((5, 4)), {"n_atoms": 6}, "more atoms than samples"),
        (np.ones((99, 4)), {"n_atoms": 3, "method": "erspud"}, "square"),
        (np.ones((99, 4)), {"method": "ksvd"}, "'ksvd' is unknown"),
        (np.ones((99, 4)), {"order": 6}, "no option 'order'"),
        (np.ones((99, 4)), {"method": "paper", "alpha": 1}, "no option 'alpha'"),
    ],
)
def test_bad_input_is_named(Y, options, message):
    with pytest.raises(InputError, match=message):
        learn_dictionary(Y, **options)


@pytest.mark.parametrize("Y", [np.zeros((50, 3)), np.full((50, 3), 0.1), [[1.0, 2.0]]])
def test_samples_that_do_not_vary_determine_nothing(Y):
    with pytest.raises(RecoveryError, match="does not vary"):
        learn_dictionary(Y)
