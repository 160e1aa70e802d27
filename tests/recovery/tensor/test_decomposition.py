import pickle
from functools import reduce

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from sosproof import InputError, RecoveryError, decompose
from sosproof.recovery import models
from sosproof.recovery.measures import best_cor
from sosproof.recovery.rows import unit_rows
from sosproof.recovery.tensor import pipeline
from sosproof.recovery.tensor.least_squares import fit_weights
from sosproof.recovery.tensor.reading import read_tensor
from sosproof.sdp import forms

x, y, z = sympy.symbols("x y z")


def power_sum(weights, atoms, order=4):
    """Built with outer products, apart from the code under test."""
    return sum(w * reduce(np.multiply.outer, [a] * order) for w, a in zip(weights, atoms))


def assert_recovers(found, weights, atoms, tolerance=1e-8):
    assert found.rank == len(atoms)
    distances = np.minimum(
        *(np.linalg.norm(atoms[:, None] - sign * found.components, axis=2) for sign in (1, -1))
    )
    assert distances.min(axis=1).max() < tolerance
    np.testing.assert_allclose(found.weights[distances.argmin(axis=1)], weights, rtol=tolerance)


@pytest.mark.parametrize("rank_given", [True, False])
@pytest.mark.parametrize(
    ("order", "n", "m"),
    [(4, 2, 2), (4, 9, 3), (4, 8, 20), (4, 4, 7), (4, 30, 40), (6, 5, 18), (8, 4, 16), (8, 2, 4)],
)
def test_no_noise_is_exact(order, n, m, rank_given):
    atoms = models.random_dictionary(m, n, 1)
    weights = np.resize([1, -1], m) * np.logspace(1, -2, m)
    tensor = power_sum(weights, atoms, order)
    found = decompose(tensor, m if rank_given else None, random_state=0)
    assert_recovers(found, weights, atoms)
    assert found.residual < 1e-11 and found.reliable.all()
    np.testing.assert_allclose(found.to_tensor(), tensor, atol=1e-10)


@given(n=st.integers(3, 7), m=st.integers(1, 3), seed=st.integers(0, 999), spare=st.integers(0, 3))
def test_spare_rank_is_left_out(n, m, seed, spare):
    atoms, weights = models.random_dictionary(m, n, seed), [3, -2, 0.5][:m]
    found = decompose(power_sum(weights, atoms), m + spare, random_state=seed)
    assert_recovers(found, weights, atoms, 1e-7)


@pytest.mark.parametrize("rank_given", [True, False])
@pytest.mark.parametrize(
    ("order", "n", "m"),
    [
        (1, 3, 1),
        (3, 1, 1),
        (3, 2, 2),
        (3, 3, 3),
        (3, 9, 3),
        (3, 8, 8),
        (3, 20, 35),
        (5, 4, 9),
        (7, 3, 6),
    ],
)
def test_at_an_odd_order_the_components_carry_the_sign(order, n, m, rank_given):
    atoms, weights = models.random_dictionary(m, n, 1), np.resize([-1, 1], m) * np.linspace(3, 1, m)
    tensor = power_sum(weights, atoms, order)
    found = decompose(tensor, m if rank_given else None, random_state=0)
    np.testing.assert_allclose(found.weights, np.abs(weights), rtol=1e-8)
    np.testing.assert_allclose(found.components, atoms * np.sign(weights)[:, None], atol=1e-8)
    np.testing.assert_allclose(found.to_tensor(), tensor, atol=1e-10)
    # Any binary cubic fits two components exactly, which leaves no way to tell how noisy it is.
    assert found.reliable.all() == ((order, n) != (3, 2))


@pytest.mark.parametrize("rank", [35, None])
def test_overcomplete_order_three_under_noise(rank):
    atoms = models.random_dictionary(35, 20, 0)
    found = decompose(models.noisy_tensor(atoms, 3, 0.05, 1), rank, random_state=0)
    assert found.rank == 35 and found.reliable.all()
    assert (atoms @ found.components.T).max(axis=1).min() > 0.995


@pytest.mark.parametrize("rank", [35, None])
def test_light_components_of_an_overcomplete_cubic_are_not_lost(rank):
    atoms, weights = models.random_dictionary(35, 20, 3), np.geomspace(1, 0.01, 35)
    assert_recovers(decompose(power_sum(weights, atoms, 3), rank, random_state=0), weights, atoms)


def test_an_odd_polynomial_has_no_certificates():
    found = decompose(x**3 - 8 * y**3, random_state=0)
    assert found.weights.round(9).tolist() == [8, 1]
    assert found.components.round(9).tolist() == [[0, -1], [1, 0]]
    for proof in (found.certify, found.ceiling):
        with pytest.raises(InputError, match="even order"):
            proof()


@pytest.mark.parametrize(("order", "noise"), [(3, 0.2), (4, 0.4)])
def test_max_rank_keeps_a_small_noisy_tensor_from_an_exact_fit(order, noise):
    atoms = models.orthonormal_dictionary(3, 0)[:2]
    tensor = models.noisy_tensor(atoms, order, noise, 1)
    assert decompose(tensor, random_state=0).rank > 3
    found = decompose(tensor, max_rank=3, random_state=0)
    assert found.rank == 2 and best_cor(atoms, found.components).min() > 0.9


@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize("options", [{}, {"noise": 0}])
def test_max_rank_is_only_a_bound(order, options):
    tensor = power_sum([4, 3, 2, 1], np.eye(6), order)
    for most, weights in [(2, [4, 3]), (10**6, [4, 3, 2, 1])]:
        found = decompose(tensor, max_rank=most, random_state=0, **options)
        assert found.weights.round(6).tolist() == weights and found.reliable.all()


def test_negative_weight_at_order_four():
    atoms = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1]]) / 2
    found = decompose(power_sum([3, -2, 0.5], atoms), 3, random_state=0)
    assert_recovers(found, [3, -2, 0.5], atoms)
    assert found.weights.round(9).tolist() == [3, -2, 0.5]


def test_rank_above_the_true_rank():
    atoms = np.array([[1, 2, 2]]) / 3
    assert_recovers(decompose(power_sum([5], atoms), 3, random_state=0), [5], atoms)


@pytest.mark.parametrize(("m", "spread"), [(5, 0.01), (12, 0.05)])
def test_correlated_components(m, spread):
    atoms = 1 + spread * np.random.default_rng(0).standard_normal((m, 8))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    weights = np.resize([1, 2, -1], m)
    assert_recovers(decompose(power_sum(weights, atoms), random_state=0), weights, atoms, 1e-6)


@pytest.mark.parametrize("scale", [1e-300, 1e-20, 1e20, 1e300])
def test_scale_does_not_matter(scale):
    atoms, weights = models.random_dictionary(6, 5, 0), scale * np.arange(1, 7)
    assert_recovers(decompose(power_sum(weights, atoms), random_state=0), weights, atoms)


def test_single_precision_rounding_is_not_fitted():
    atoms = models.random_dictionary(9, 6, 0)
    tensor = power_sum([1] * 9, atoms.astype(np.float32))
    assert_recovers(decompose(tensor, 12, random_state=0), np.ones(9), atoms, 1e-5)


def test_integer_lists():
    tensor = power_sum([1, -1], np.array([[3, 4], [1, 0]])).tolist()
    assert_recovers(decompose(tensor, random_state=0), [625, -1], np.array([[0.6, 0.8], [1, 0]]))


def test_order_two_is_the_eigendecomposition():
    found = decompose(np.diag([1, -1000, 0, 1]))
    assert found.weights.round(9).tolist() == [-1000, 1, 1]
    assert found.reliable.tolist() == [True, False, False]
    assert decompose(np.diag([1, -3, 2]), 2).weights.round(9).tolist() == [-3, 2]


def test_one_dimension_and_the_zero_tensor():
    assert_recovers(decompose(np.full((1,) * 6, -2)), [-2], np.ones((1, 1)))
    zero = decompose(np.zeros((3,) * 4), 2)
    assert zero.components.shape == (0, 3) and zero.residual == 0
    assert not zero.to_tensor().any()


@pytest.mark.parametrize(
    "form",
    [
        2 * (x + y) ** 4 - z**4,
        sympy.Poly(2 * (x + y) ** 4 - z**4),
        sympy.Poly(2.0 * (x + y) ** 4 - z**4),
        8 * (x / sympy.sqrt(2) + y / sympy.sqrt(2)) ** 4 - z**4,
        "2*(x + y)^4 - z^4",
    ],
)
def test_polynomials(form):
    found = decompose(form, random_state=0)
    assert found.variables == (x, y, z)
    assert_recovers(found, [8, -1], np.array([[0.5**0.5, 0.5**0.5, 0], [0, 0, 1]]))


def test_columns_follow_the_generators_or_the_natural_order():
    assert decompose(sympy.Poly(x**4, z, x, y)).components.tolist() == [[0, 1, 0]]
    assert decompose("x10^4 + 2*x2^4", random_state=0).components.round(9).tolist() == [
        [1, 0],
        [0, 1],
    ]


@pytest.mark.parametrize("form", [x**3 * y, x**2 * y**2, x**2 * y**2 + y**2 * z**2 + z**2 * x**2])
def test_a_form_with_many_decompositions_gets_one_and_says_so(form):
    found = decompose(form, random_state=0)
    assert found.residual < 1e-11 and not found.reliable.any()


@pytest.mark.parametrize("rank", [32, None])
def test_light_noise(rank):
    atoms = models.random_dictionary(32, 16, 0)
    tensor = models.noisy_tensor(atoms, 4, 0.2, 1)
    found = decompose(tensor, rank, random_state=0)
    assert found.rank == 32 and found.reliable.all()
    assert best_cor(atoms, found.components).min() > 0.99
    error = np.linalg.norm(tensor - power_sum(found.weights, found.components))
    assert found.residual == pytest.approx(error / np.linalg.norm(tensor))


@pytest.mark.parametrize(
    ("n", "noise", "signs", "rank_given"),
    [(16, 1.5, [1], True), (16, 1.5, [-1], False), (16, 1.5, [1, -1], True), (24, 2, [1], False)],
)
def test_heavy_noise(n, noise, signs, rank_given):
    shares = []
    for seed in range(3):
        atoms = models.orthonormal_dictionary(n, seed)
        tensor = models.noisy_tensor(atoms, 4, noise, seed + 10, np.resize(signs, n))
        found = decompose(tensor, n if rank_given else None, random_state=0)
        assert found.rank == n
        shares.append(np.mean(best_cor(atoms, found.components) > 0.9))
    assert np.mean(shares) >= 0.9


def test_components_that_cancel_do_not_hide_heavy_noise():
    atoms = models.orthonormal_dictionary(8, 0)
    target = read_tensor(models.noisy_tensor(atoms, 4, 1.5, 0)).target
    twins = unit_rows(atoms[0] + np.outer([-1e-3, 1e-3], atoms[1]))
    fit = fit_weights(target, np.vstack([twins, atoms[[0, 2, 3]]]))
    assert np.abs(fit.weights).max() > 10 * fit.edge and pipeline._is_noisy(fit)


def test_heavy_noise_does_not_force_oblique_components_apart():
    atoms = np.eye(12)[:3] + 0.3
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    found = decompose(models.noisy_tensor(atoms, 4, 0.6, 0), 3, random_state=0)
    assert best_cor(atoms, found.components).min() > 0.9


@pytest.mark.parametrize("shift", [0.3, -0.3, 3])
@pytest.mark.parametrize("rank", [20, None])
def test_a_multiple_of_the_norm_is_noise(shift, rank):
    atoms = models.random_dictionary(20, 10, 0)
    sphere = forms.to_tensor(forms.norm_power(10, 4), 10, 4)
    found = decompose(models.noisy_tensor(atoms, 4, 0.05, 1) + shift * sphere, rank, random_state=0)
    assert found.rank == 20 and found.shift == pytest.approx(shift, abs=0.01)
    assert best_cor(atoms, found.components).min() > 0.99


def test_directions_without_noise_do_not_inflate_the_rank():
    atoms = models.random_dictionary(7, 6, 0)
    tensor = models.noisy_tensor(atoms, 4, 0.02, 1)
    unpadded = decompose(tensor, 7, random_state=0)
    found = decompose(np.pad(tensor, (0, 4)), random_state=0)
    assert_recovers(found, unpadded.weights, np.pad(unpadded.components, ((0, 0), (0, 4))), 1e-2)


def test_noise_sets_the_lightest_component():
    tensor = power_sum([2, 1, 0.01], np.eye(3))
    assert decompose(tensor, noise=0.05, random_state=0).weights.round(9).tolist() == [2, 1]
    noisy = models.noisy_tensor(np.eye(3), 4, 0.01, 0)
    assert decompose(noisy, random_state=0).rank == 3
    assert decompose(noisy, noise=0, random_state=0).residual < 1e-11


@pytest.mark.parametrize("seed", range(4))
def test_spare_components_under_noise_are_not_reliable(seed):
    atoms = models.random_dictionary(9, 6, seed)
    found = decompose(models.noisy_tensor(atoms, 4, 0.02, seed), 12, random_state=0)
    assert found.rank == 12
    assert found.reliable.sum() == 9
    assert best_cor(atoms, found.components[found.reliable]).min() > 0.95


def test_blends_at_too_low_a_rank_are_not_reliable():
    atoms = np.array([[1, 0, 0, 0], [0.6, 0.8, 0, 0], [0, 0, 1, 0]])
    found = decompose(power_sum([1, 1, 5], atoms), 2, random_state=0)
    assert found.reliable.tolist() == (best_cor(found.components, atoms) > 0.9).tolist()
    assert found.reliable.tolist() == [True, False]


@pytest.mark.parametrize(("order", "n"), [(3, 7), (4, 6), (4, 12), (6, 5), (8, 4)])
def test_pure_noise_supports_nothing(order, n):
    tensor = models.noisy_tensor(np.eye(n), order, 1, 0, np.zeros(n))
    assert not decompose(tensor, n, random_state=0).reliable.any()
    with pytest.raises(RecoveryError, match="noise"):
        decompose(tensor, random_state=0)


@pytest.mark.parametrize("method", ["sos", "paper"])
def test_the_icosahedron_is_invisible_at_order_four(method):
    with pytest.raises(RecoveryError, match="multiple of"):
        decompose(power_sum([1] * 6, models.icosahedron_diagonals(0)), 6, method=method)


def test_the_paper_method_and_its_options():
    atoms = models.orthonormal_dictionary(4, 0)
    tensor = models.noisy_tensor(atoms, 4, 0.1, 1)
    found = decompose(tensor, 4, method="paper", noise=0.1, random_state=0, trials=500)
    assert best_cor(atoms, found.components).min() > 0.95 and found.reliable.all()
    np.testing.assert_allclose(found.weights, 1, atol=0.15)


def test_results_repeat_and_pickle_and_leave_the_input_alone():
    tensor = models.noisy_tensor(models.orthonormal_dictionary(8, 0), 4, 1, 1)
    tensor.flags.writeable = False
    first = pickle.loads(pickle.dumps(decompose(tensor, 8, random_state=3)))
    assert np.array_equal(first.components, decompose(tensor, 8, random_state=3).components)


def nudged(index, amount):
    tensor = np.ones((3,) * 4)
    tensor[index] += amount
    return tensor


@pytest.mark.parametrize(
    ("tensor", "options", "cause"),
    [
        (nudged((0, 0, 0, 0), np.nan), {}, "NaN"),
        (nudged((0, 0, 0, 0), np.inf), {}, "infinity"),
        (np.ones((2,) * 4, dtype=complex), {}, "complex"),
        (np.ones((0,) * 4), {}, "empty"),
        (nudged((0, 1, 2, 2), 1e-6), {}, r"not symmetric.*\(0, 1, 2, 2\)"),
        (1e-30 * nudged((0, 1, 2, 2), 1), {}, "not symmetric"),
        (np.multiply.outer(np.eye(2), np.eye(2)), {}, "not symmetric.*general CP"),
        (np.ones((2, 2, 2, 3)), {}, "shape"),
        (3.0, {}, "no tensor"),
        (np.broadcast_to(1.0, (200,) * 4), {}, "limit"),
        (np.broadcast_to(1.0, (12,) * 8), {}, "limit"),
        (np.full((3,) * 4, 1e308), {}, "too large"),
        (x**3, {"method": "paper"}, "even order"),
        (x**4, {"rank": 2, "max_rank": 1}, "above max_rank"),
        (x**4, {"max_rank": 0}, "max_rank=0"),
        (x**4 + y**2, {}, "not homogeneous"),
        (sympy.I * x**4, {}, "complex"),
        (sympy.oo * x**4, {}, "infinity"),
        (sympy.Integer(3), {}, "constant"),
        (sympy.Poly(z * x**4, x), {}, "coefficients"),
        ((x + y + z) ** 1000, {}, "limit"),
        (x**4 + y**4, {"rank": 6}, "rank=6 is impossible"),
        (np.eye(3), {"rank": 4}, "rank=4 is impossible"),
        (np.ones((20,) * 4), {"rank": 5000}, "limit"),
        (x**4, {"rank": 0}, "rank=0"),
        (x**4, {"noise": -1}, "noise=-1"),
        (x**4, {"method": "als"}, "method='als'"),
        (x**4, {"gamma": 0.5}, "gamma"),
    ],
)
def test_bad_input_names_its_cause(tensor, options, cause):
    with pytest.raises(InputError, match=cause):
        decompose(tensor, **options)
