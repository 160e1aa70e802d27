import numpy as np
import pytest
import sympy

from sosproof import CertificateError, InputError, decompose, load, verify
from sosproof.recovery import models
from tests.recovery.tensor.test_closeness import decimal, polynomial

x, y, z = sympy.symbols("x y z")


def hypotheses(found, cor):
    """Unit vectors away from the components, written out apart from the code under test."""
    u, rows = found.variables, [list(map(decimal, row)) for row in found.components]
    away = [np.dot(row, u) ** 2 <= cor * np.dot(row, row) for row in rows]
    return [sympy.Eq(np.dot(u, u), 1), *away]


@pytest.mark.parametrize(
    ("order", "n", "m"), [(2, 3, 2), (4, 4, 4), (4, 4, 2), (6, 3, 3), (8, 2, 2)]
)
def test_the_saved_certificate_states_the_stopping_rule(order, n, m, tmp_path):
    tensor = models.noisy_tensor(models.orthonormal_dictionary(n, 0)[:m], order, 0.05, 1)
    found = decompose(tensor, m, random_state=0)
    bound = found.ceiling()
    bound.certificate.save(tmp_path / "ceiling.json")
    saved, form = load(tmp_path / "ceiling.json"), polynomial(tensor, found.variables)
    given = hypotheses(found, sympy.Rational(4, 5))
    assert verify(saved, form <= bound.value, given).degree <= order
    assert bound.least <= bound.value <= 1.01 * bound.least
    with pytest.raises(CertificateError):
        verify(saved, form <= bound.value, given[:-1])


@pytest.mark.parametrize("power", [-200, 0, 200])
@pytest.mark.parametrize("cor", [0.8, sympy.Rational(2, 3), 1])
def test_the_value_is_near_that_of_a_known_relaxation(power, cor):
    # The best proof of degree 4 is x⁴ + y⁴ ≤ cor·(x² + y²).
    scale = sympy.Integer(10) ** power
    bound = decompose(scale * (x**4 + y**4), random_state=0).ceiling(cor)
    assert cor <= bound.value / scale <= 1.01 * cor
    assert bound.conclusive == (cor < 1)


def test_twelve_noisy_components_leave_room_for_no_other():
    tensor = models.noisy_tensor(models.orthonormal_dictionary(12, 0), 4, 0.2, 1)
    bound = decompose(tensor, random_state=0).ceiling()
    assert bound.conclusive and "none as high was missed" in str(bound)
    assert bound.value <= 1.01 * bound.least


@pytest.mark.parametrize(
    ("form", "rank", "words"),
    [
        (x**4 + y**4 + z**4, 2, "shows nothing"),
        (10 * x**4 + y**4, 2, "1 of 2"),
        (x**4 - y**4, 2, "negative weights"),
        (-(x**4) - y**4, 2, "negative weights"),
    ],
)
def test_a_bound_that_shows_too_little_says_so(form, rank, words):
    bound = decompose(form, rank, random_state=0).ceiling()
    assert not bound.conclusive and words in str(bound)


def test_no_vector_is_far_enough_and_the_zero_tensor():
    assert decompose(x**4 + y**4 + z**4, random_state=0).ceiling(0.2).value < 0
    assert decompose(3 * x**4).ceiling().conclusive
    assert decompose(np.zeros((2,) * 4)).ceiling().value == 0


@pytest.mark.parametrize("cor", [0, -0.5, 1.5, float("nan"), "0.8"])
def test_cor_is_checked(cor):
    with pytest.raises(InputError, match="cor="):
        decompose(x**4 + y**4, random_state=0).ceiling(cor)
