import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosproof import InputError, SolverError
from sosproof.sdp import forms, sphere


def random_form(n, degree, seed=0):
    return np.random.default_rng(seed).normal(size=forms.dimension(n, degree))


@given(
    n=st.integers(1, 5),
    half=st.integers(1, 3),
    seed=st.integers(0, 99),
    steps=st.sampled_from([0, 3, 500]),
)
def test_both_bounds_hold_however_early_it_stops(n, half, seed, steps):
    form = random_form(n, 2 * half, seed)
    found = sphere.maximize(form, n, 2 * half, tolerance=1e-8, max_iterations=steps)
    assert np.allclose(forms.unflatten(found.gram, n, half, half), form, atol=1e-12, rtol=0)
    assert np.linalg.eigvalsh(found.gram)[-1] == pytest.approx(found.upper, abs=1e-12)
    assert np.allclose(found.matrix, forms.flatten(found.moments, n, half, half))
    assert np.linalg.eigvalsh(found.matrix)[0] > -1e-12
    assert np.trace(found.matrix) == pytest.approx(1)
    assert form @ found.moments == pytest.approx(found.value)
    assert found.converged == (found.accuracy <= 1e-8)
    assert found.converged or steps < 500


def test_maxima_that_tie_share_the_mass():
    atoms = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 12))).Q
    found = sphere.maximize(forms.lift(atoms, 4).sum(axis=0), 12, 4)
    assert forms.lift(atoms, 4) @ found.moments == pytest.approx(np.full(12, 1 / 12), abs=1e-3)


def test_a_cap_spreads_the_solution():
    form = np.linspace(2, 1, 6) @ forms.lift(np.eye(6), 4)
    found = sphere.maximize(form, 6, 4, cap=1 / 4)
    assert found.converged and found.value == pytest.approx(1.7, abs=1e-3)
    assert np.linalg.eigvalsh(found.matrix)[-1] < 1 / 4 + 1e-4


@pytest.mark.parametrize("degree", [2, 4, 6, 8])
def test_the_least_cap_is_that_of_the_uniform_distribution(degree):
    uniform = sphere.maximize(forms.norm_power(4, degree), 4, degree)
    assert uniform.value == uniform.upper == pytest.approx(1)
    assert np.linalg.eigvalsh(uniform.matrix)[-1] == pytest.approx(sphere.least_cap(4, degree))
    with pytest.raises(SolverError, match="infeasible"):
        sphere.maximize(random_form(4, degree), 4, degree, cap=0.9 * sphere.least_cap(4, degree))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_solution_can_be_continued_at_any_scale(scale):
    form = random_form(10, 4)
    rough = sphere.maximize(scale * form, 10, 4, tolerance=1e-2)
    fine = sphere.maximize(scale * form, 10, 4, tolerance=1e-10, start=rough)
    assert fine.converged and fine.upper < rough.upper
    assert fine.value / scale == pytest.approx(sphere.maximize(form, 10, 4).value)


def test_the_size_limit():
    with pytest.raises(InputError, match="limit"):
        sphere.maximize(np.empty(0), 77, 4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"n": 4}, "35 numbers"),
        ({"degree": 3}, "even"),
        ({"odd": np.ones(3)}, "10 numbers"),
        ({"form": np.full(15, np.nan)}, "NaN"),
        ({"cap": np.nan}, "NaN"),
        ({"tolerance": np.inf}, "range"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(InputError, match=cause):
        sphere.maximize(**{"form": np.ones(15), "n": 3, "degree": 4, **arguments})
