import pytest
import sympy
from sympy import Rational, symbols

from sosproof import InputError, sum_of_squares

w, x, y, z = symbols("w x y z")
MOTZKIN = x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1
ROBINSON = sum(
    a**2 * (a**2 - b**2) * (a**2 - c**2) for a, b, c in [(x, y, z), (y, z, x), (z, x, y)]
)
CHOI_LAM = x**2 * y**2 + y**2 * z**2 + z**2 * x**2 + w**4 - 4 * w * x * y * z


@pytest.mark.parametrize(
    "p",
    [
        0,
        Rational(5, 7),
        (x - y) ** 2,
        x**4 + y**4 + 1 - x * y**2 - x,
        (x**2 + y**2 + 1) * MOTZKIN,
        (x**3 - 2) ** 2 + (x * y - 1) ** 2,
        (x - 10**4) ** 4 + (y - x) ** 2 + Rational(1, 10**6),
        sum(
            a * b / (i + j + 1)
            for i, a in enumerate(symbols("v:14"))
            for j, b in enumerate(symbols("v:14"))
        ),
    ],
)
def test_the_squares_sum_to_the_polynomial(p):
    result = sum_of_squares(sympy.expand(p))
    assert result.status == "sos" and result.witness is None
    assert all(weight.is_Rational and weight > 0 for weight, _ in result.terms)
    assert sympy.expand(sum(weight * q**2 for weight, q in result.terms) - p) == 0


@pytest.mark.parametrize(
    "p",
    [
        MOTZKIN,
        MOTZKIN + 500,
        MOTZKIN.subs(x, 40 * x),
        ROBINSON,
        CHOI_LAM,
        x**3 + y**2,
        (x**2 - 2) ** 2 + (y - x) ** 2 - Rational(1, 10**13),
    ],
)
def test_the_witness_is_a_pseudo_expectation(p):
    result = sum_of_squares(p)
    assert result.status == "not-sos" and not result
    witness = result.witness
    assert witness(1) == 1 and witness(p).is_Rational and witness(p) < 0
    basis = list(sympy.itermonomials(sorted(p.free_symbols, key=str), witness.degree // 2))
    matrix = sympy.Matrix([[witness(a * b) for a in basis] for b in basis])
    signs = matrix.to_DM().charpoly()
    assert all(c * (-1) ** i >= 0 for i, c in enumerate(signs))


def test_a_witness_refuses_what_it_does_not_cover():
    witness = sum_of_squares(MOTZKIN).witness
    assert witness.moment_matrix.shape == (10, 10)
    with pytest.raises(InputError, match="degree 6"):
        witness(x**8)
    with pytest.raises(InputError, match="no variable z"):
        witness(z)


def test_a_sum_of_squares_over_the_reals_only_is_unknown():
    scheiderer = x**4 + x * y**3 + y**4 - 3 * x**2 * y * z - 4 * x * y**2 * z
    scheiderer += 2 * x**2 * z**2 + x * z**3 + y * z**3 + z**4
    assert sum_of_squares(scheiderer).status == "unknown"


def test_a_sign_assumption_is_not_a_square():
    assert sum_of_squares(sympy.Symbol("p", positive=True)).status == "not-sos"
