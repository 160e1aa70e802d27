from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosproof import ERSpUD, InputError, RecoveryError, learn_dictionary
from sosproof.recovery.erspud import learn_erspud
from sosproof.recovery.erspud.equilibration import distinct_samples
from sosproof.recovery.erspud.pairs import all_sums
from sosproof.recovery.erspud.search import RowSearch
from sosproof.recovery.erspud.whitening import plain_frame
from sosproof.recovery.models import bernoulli_gaussian, bernoulli_rademacher
from tests.recovery.erspud.instances import error, planted

both_codes = pytest.mark.parametrize("codes", [bernoulli_gaussian, bernoulli_rademacher])
seeds = st.integers(0, 2**32 - 1)


def learn(Y, seed=1, **options):
    return learn_erspud(Y, np.random.default_rng(seed), **options)[0]


@both_codes
@pytest.mark.parametrize("n", [16, 50, 100])
@pytest.mark.parametrize("sparse", [True, False])
def test_exact_from_few_samples(n, sparse, codes):
    X, A = planted(n, 2 / n if sparse else n**-0.5, codes)
    found = learn_dictionary(X @ A, method="erspud", random_state=0).components
    assert found.shape == (n, n)
    assert np.allclose(np.linalg.norm(found, axis=1), 1)
    assert error(A, found) < 1e-13


VARIANTS = {
    "float32": lambda Y, rng: Y.astype(np.float32),
    "float32 in float64": lambda Y, rng: Y.astype(np.float32).astype(float),
    "8 digits": lambda Y, rng: np.char.mod("%.8g", Y).astype(float),
    "zero samples": lambda Y, rng: np.vstack([Y, np.zeros((5000, Y.shape[1]))]),
    "repeats": lambda Y, rng: np.tile(Y, (30, 1)),
    "one sample repeated": lambda Y, rng: np.vstack([Y, Y[[np.abs(Y).sum(1).argmax()] * 500]]),
    "negated copies": lambda Y, rng: np.vstack([Y, -Y]),
    "sample scales": lambda Y, rng: Y * 10 ** rng.uniform(-100, 100, (len(Y), 1)),
    "huge": lambda Y, rng: Y * 1e307,
    "tiny": lambda Y, rng: Y * 1e-300,
}


@both_codes
@pytest.mark.parametrize("n", [2, 6, 20])
@pytest.mark.parametrize("variant", VARIANTS)
def test_data_as_users_bring_it(variant, n, codes):
    X, A = planted(n, min(0.3, 3 / n), codes, p=300)
    Y = VARIANTS[variant](X @ A, np.random.default_rng(0))
    Y.flags.writeable = False
    assert error(A, learn(Y)) < 1e-11


@both_codes
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("span", "dtype"), [(1e4, np.float32), (1e8, float), (1e10, float)])
def test_atoms_of_unequal_strength(span, dtype, seed, codes):
    X, A = planted(20, 0.15, codes, condition=3, seed=seed)
    assert error(A, learn((X * np.geomspace(1, span, 20) @ A).astype(dtype))) < 1e-9


@both_codes
@pytest.mark.parametrize("identity", [True, False])
def test_features_in_different_units(identity, codes):
    X, A = planted(20, 0.15, codes)
    A = (np.eye(20) if identity else A) * np.geomspace(1e-20, 1e20, 20)
    assert error(A, learn(X @ A)) < 1e-12


ROUNDED = {
    "6 decimals": lambda Y: Y.round(6),
    "3 decimals": lambda Y: Y.round(3),
    "3 decimals in float32": lambda Y: Y.round(3).astype(np.float32),
    "5 digits": lambda Y: np.char.mod("%.5g", Y).astype(float),
    "16-bit counts": lambda Y: np.rint(1000 * Y).astype(np.int16),
}


@both_codes
@pytest.mark.parametrize("sensors", [10, 25])
@pytest.mark.parametrize("form", ROUNDED)
def test_rounding_is_read_off_the_digits(form, sensors, codes):
    X, _ = planted(10, 0.2, codes, p=400)
    A = np.random.default_rng(2).normal(size=(10, sensors))
    found = learn_dictionary(ROUNDED[form](X @ A), method="erspud", random_state=0)
    assert found.components.shape == A.shape
    assert error(A, found.components) <= found.errors.min() + 1e-12 < 1e-3


@pytest.mark.parametrize("form", ["6 decimals", "3 decimals", "16-bit counts", None])
def test_the_estimator_gives_exact_zeros(form):
    X, _ = planted(6, 0.25, bernoulli_rademacher, p=300)
    rng = np.random.default_rng(2)
    Y = ROUNDED[form](X @ rng.normal(size=(6, 9))) if form else X @ rng.integers(-2, 3, (6, 9))
    codes = ERSpUD(random_state=0).fit_transform(Y)
    assert sorted(map(bytes, codes.T != 0)) == sorted(map(bytes, X.T != 0))


@pytest.mark.parametrize("sensors", [10, 14])
def test_half_precision_counts_as_rounding(sensors):
    X, _ = planted(10, 0.2, p=400)
    A = np.random.default_rng(2).normal(size=(10, sensors))
    found = learn_dictionary((X @ A).astype(np.float16), method="erspud", random_state=0)
    assert found.components.shape == A.shape
    assert error(A, found.components) < 1e-5


def test_a_stated_tolerance():
    X, A = planted(10, 0.2, p=400, condition=10)
    bounds = np.geomspace(1e-5, 1e-4, 10)
    Y = X @ A + bounds * np.random.default_rng(0).uniform(-1, 1, X.shape)
    for tolerance in (1e-4, bounds):
        assert error(A, learn(Y, tolerance=tolerance)) < 1e-7
    for tolerance, cause in ((1e-8, "hold noise"), (0.05, "too coarse"), (50, "too coarse")):
        with pytest.raises(RecoveryError, match=cause):
            learn(Y, tolerance=tolerance, max_pairs=50)
    for tolerance in (-1, np.nan, "a", [1, 2]):
        with pytest.raises(InputError, match="tolerance"):
            learn(Y, tolerance=tolerance)


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize(("atoms", "sensors"), [(1, 3), (2, 3), (8, 9), (8, 200)])
def test_more_sensors_than_atoms(atoms, sensors, dtype):
    A = np.random.default_rng(0).normal(size=(atoms, sensors)) * np.geomspace(1, 1e3, sensors)
    A[:, 0] = 0  # a dead sensor
    Y = (bernoulli_gaussian(150, atoms, 0.25, 0) @ A).astype(dtype)
    for count in (None, atoms):
        found = learn(Y, n_atoms=count)
        assert len(found) == atoms and error(A, found) < 1e-11
    with pytest.raises(InputError, match=f"span {atoms} dimensions"):
        learn(Y, n_atoms=atoms + 1)


@pytest.mark.parametrize(("form", "strength"), [(np.asarray, 1e-8), (ROUNDED["6 decimals"], 1)])
def test_a_rare_or_weak_atom_is_not_taken_for_rounding(form, strength):
    X, _ = planted(6, 0.25, p=30_000)
    X[200:, 0], X[:200, 0] = 0, X[:200, 0] * strength
    A = np.random.default_rng(0).normal(size=(6, 9))
    found = learn(form(X @ A))
    assert len(found) == 6 and error(A, found) < 1e-9


def test_integers():
    X, _ = planted(10, 0.25, p=200)
    A = np.random.default_rng(0).integers(-9, 10, (10, 10))
    assert error(A, learn(np.rint(3 * X).astype(int) @ A)) < 1e-13


def test_one_feature():
    assert learn(np.array([[0], [-3], [2]])).tolist() == [[1]]


def test_a_rare_atom_among_very_many_samples():
    X, A = planted(8, 0.25, p=200_000)
    X[100:, 0] = 0
    assert error(A, learn(X @ A)) < 1e-12


@pytest.mark.parametrize("seed", range(8))
def test_seldom_used_atoms_near_the_threshold(seed):
    X, A = planted(32, 1 / 16, p=222, seed=seed)
    assert error(A, learn(X @ A)) < 1e-13


@pytest.mark.parametrize(
    ("n", "density", "codes", "least"),
    [(4, 0.5, bernoulli_gaussian, 27), (8, 0.354, bernoulli_rademacher, 29)],
)
def test_small_instances_are_seldom_refused(n, density, codes, least):
    errors = []
    for seed in range(30):
        X, A = planted(n, density, codes, seed=seed)
        with suppress(RecoveryError):
            errors.append(error(A, learn(X @ A)))
    assert len(errors) >= least and max(errors) < 1e-9


def test_copies_of_n_samples_are_not_atoms():
    Y = np.random.default_rng(0).normal(size=(4, 4))
    with pytest.raises(RecoveryError, match="too few"):
        learn(np.vstack([Y, -Y, 3 * Y]))
    assert error(Y, learn(np.tile(np.vstack([Y, -Y]), (10, 1)))) < 1e-13


def test_dense_integer_codes_at_hidden_scales_are_refused():
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.choice([-2, -1, 0, 1, 2], (40, 5)) * 10 ** rng.uniform(-2, 2, (40, 1))
        with pytest.raises(RecoveryError):
            learn(X @ rng.normal(size=(5, 5)), max_pairs=100)


def test_a_chance_near_tie_is_no_row():
    for seed in range(20):
        X, A = planted(8, 0.354, seed=seed)
        assert error(A, learn(X @ A)) < 1e-13


@given(seeds, seeds)
def test_order_of_the_samples_does_not_matter(seed, shuffle):
    X, A = planted(10, 0.2, p=200, condition=10, seed=seed)
    shuffled = np.random.default_rng(shuffle).permutation(X @ A)
    assert error(learn(X @ A), learn(shuffled, shuffle)) < 1e-13


@given(seeds, st.floats(1, 1e3))
def test_atoms_follow_a_change_of_basis(seed, condition):
    X, A = planted(10, 0.2, p=200, condition=10, seed=seed)
    _, B = planted(10, 0.2, condition=condition, seed=seed + 1)
    assert error(learn(X @ A) @ B, learn(X @ A @ B)) < 1e-12


def test_a_seed_gives_the_same_answer():
    X, A = planted(10, 0.2)
    assert np.array_equal(learn(X @ A), learn(X @ A))


def test_the_fallback_covers_every_pair():
    frame = plain_frame(distinct_samples(np.random.default_rng(0).normal(size=(8, 3))))
    sums = np.vstack(list(all_sums(frame, 5, np.random.default_rng(0))))
    expected = [frame.Q[i] + frame.Q[j] for i in range(8) for j in range(i + 1)]
    assert len(sums) == len(expected)
    assert error(expected, sums) < 1e-14


@both_codes
def test_the_fallback_finds_the_rows_by_itself(codes):
    X, A = planted(16, 0.25, codes)
    search = RowSearch(plain_frame(distinct_samples(X[X.any(axis=1)] @ A)), 0)
    search.try_all_pairs(np.inf, np.random.default_rng(0))
    assert search.solved


def failing_data():
    rng = np.random.default_rng(0)
    X, A = planted(20, 0.15, condition=10)
    Y = X @ A
    yield "too dense", rng.normal(size=Y.shape)
    yield "too dense", rng.choice([-1, 1], (300, 4)) @ A[:4, :4]
    yield "too dense", rng.integers(3, size=(20, 3))
    yield "too dense", rng.random((100, 2))
    for level in (1e-5, 1e-2):
        yield "hold noise", Y + level * Y.std() * rng.normal(size=Y.shape)
    for few in (Y[:10], Y[:40], np.tile(Y[:40], (20, 1)), np.ones((50, 3))):
        yield "too few samples", few
    yield "every sample is zero", np.zeros((9, 3))
    yield "too coarse", Y.round(1)
    yield "were centred", Y - Y.mean(axis=0)
    yield "were centred", (Y - Y.mean(axis=0)).round(5)
    yield "an offset", Y + 1
    yield "more atoms than", bernoulli_gaussian(600, 8, 0.2, 0) @ rng.normal(size=(8, 5))


@pytest.mark.parametrize(("cause", "Y"), list(failing_data()), ids=lambda v: str(v)[:15].strip())
def test_a_failure_names_its_cause(cause, Y):
    with pytest.raises(RecoveryError, match=cause):
        learn(Y, max_pairs=300)


@pytest.mark.parametrize("n", [2, 3, 8, 30])
def test_copies_of_dense_samples_are_no_evidence(n):
    Y = np.random.default_rng(0).normal(size=(2 * n, n))
    with pytest.raises(RecoveryError):
        learn(np.vstack([Y, -Y, 3 * Y]), max_pairs=50)


@pytest.mark.parametrize("n", [2, 3, 4, 6])
@pytest.mark.parametrize("seed", range(4))
def test_dense_signs_are_refused(n, seed):
    X, A = planted(n, 1, bernoulli_rademacher, p=200, seed=seed)
    with pytest.raises(RecoveryError):
        learn(X @ A, seed, max_pairs=50)


def test_dense_signs_that_miss_a_pattern_are_refused():
    X, A = planted(3, 1, bernoulli_rademacher, p=60, condition=10, seed=256)
    with pytest.raises(RecoveryError):
        learn(X @ A, max_pairs=50)


@both_codes
@given(st.integers(3, 8), st.sampled_from([0.1, 0.3, 0.5, 0.8, 1]), st.integers(2, 20), seeds)
def test_a_reliable_answer_is_never_wrong(codes, n, density, factor, seed):
    X, A = planted(n, density, codes, p=factor * n, condition=10, seed=seed)
    try:
        found, errors = learn_erspud(X @ A, np.random.default_rng(1), max_pairs=50)
    except RecoveryError:
        return
    assert errors.min() == 1 or error(A[X.any(axis=0)], found) < 1e-9


@pytest.mark.parametrize("seed", [454, 592])
def test_a_sum_of_three_rows_is_no_answer(seed):
    X, A = planted(3, 0.3, bernoulli_rademacher, p=30, condition=10, seed=seed)
    with suppress(RecoveryError):
        assert error(A, learn(X @ A, max_pairs=50)) < 1e-9


def test_a_rival_that_chance_made_sparser_is_not_reliable():
    X, A = planted(3, 0.3, bernoulli_rademacher, p=30, condition=10, seed=18468)
    found = learn_dictionary(X @ A, method="erspud", random_state=0)
    assert error(A, found.components) > 0.1
    assert not found.reliable.any()


@both_codes
@given(st.integers(3, 8), st.sampled_from([0.2, 0.5, 1]), st.integers(2, 5), seeds)
def test_an_answer_from_rounded_data_is_never_wrong(codes, n, density, decimals, seed):
    X, A = planted(n, density, codes, p=20 * n, condition=10, seed=seed)
    with suppress(RecoveryError):
        assert error(A, learn((X @ A).round(decimals), max_pairs=50)) < 2e-3


def test_limits():
    with pytest.raises(InputError, match="at most 1200"):
        learn(np.ones((2, 1201)))
    with pytest.raises(InputError, match="max_pairs"):
        learn(np.eye(3), max_pairs=0)
