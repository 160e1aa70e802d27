"""`psd` claims, and others that are quadratic forms in some of their variables."""

import numpy as np
import pytest
from sympy import Implies, Matrix, eye, symbols

from sosproof import prove, psd, verify
from sosproof.kernel.expansion import context
from sosproof.prover.relaxations.sparsity import form_variables

x, y, z = symbols("x y z")


def test_the_vector_of_a_form_is_found():
    a, u, v = context(3).gens()
    form = (1 + a**2) * u**2 + a * u * v + a**2 * v**2
    assert form_variables([form], []) == form_variables([form], [1 - a**2]) == [1, 2]
    assert form_variables([form], [u]) == form_variables([form + 1], []) == []
    assert form_variables([form, a**2 * u], []) == []


def test_a_matrix_under_hypotheses_costs_a_matrix_sos():
    # Squares in all 18 variables would have 7,315 monomials. Those linear in the vector have 68.
    rng = np.random.default_rng(0)
    L = Matrix(17, 17, lambda *_: int(rng.integers(1, 4)) * x**6 + int(rng.integers(-3, 4)) * x)
    claim, box = psd(L + L.T + 60 * eye(17)), "-1 <= x <= 1"
    verify(prove(claim, box, timeout=None).certificate, claim, box)


def test_chois_matrix_needs_a_multiplier():
    diagonal = Matrix.diag(x**2 + y**2, y**2 + z**2, z**2 + x**2)
    claim = psd(2 * diagonal - Matrix([x, y, z]) * Matrix([[x, y, z]]))
    verify(prove(claim).certificate, claim)


@pytest.mark.parametrize(
    "claim, text",
    [
        (psd([[1, 2], [2, 1]]), "semidefinite: yᵀMy < 0 for y = (1, -1)."),
        (Implies(x > 0, psd([[1, x], [x, 2]])), "semidefinite at x = 2: yᵀMy < 0 for y = (1, -1)."),
        ("psd([[1, 0], [0, 1]]) and x^2 > 0", "the claim is false at x = 0"),
    ],
)
def test_a_refutation_speaks_of_the_matrix_where_that_fails(claim, text):
    assert text in str(prove(claim))
