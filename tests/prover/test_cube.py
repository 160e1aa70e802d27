"""Claims on the Boolean cube, and witnesses that a degree is too low."""

import itertools

import pytest
import sympy

from sosproof import InputError, find, minimize, prove, pseudo_expectation, sum_of_squares, verify

X, W = sympy.symbols("x1:26"), sympy.symbols("w1:10")


@pytest.mark.parametrize("n", [15, 25])
def test_the_cut_of_an_odd_cycle(n):
    x = X[:n]
    claim = sum((1 - a * b) / 2 for a, b in zip(x, x[1:] + x[:1])) <= n - 1
    signs = [sympy.Eq(a**2, 1) for a in x]
    assert verify(prove(claim, signs, degree=4).certificate, claim, signs).degree == 4


def test_holder_on_a_subset():
    x, w = X[:6], W[:6]
    claim = sum(a * b for a, b in zip(w, x)) ** 4 <= sum(w) ** 3 * sum(a**4 for a in x)
    bits = [sympy.Eq(a**2, a) for a in w]
    assert verify(prove(claim, bits, degree=8).certificate, claim, bits).degree == 8


def test_the_knapsack_has_a_pseudo_expectation():
    gap = sum(W) - sympy.Rational(9, 2)
    result = prove("-1 >= 0", [sympy.Eq(gap, 0), *(sympy.Eq(a**2, a) for a in W)], degree=4)
    witness = result.witness
    assert (result.status, witness(1), witness.degree) == ("unknown", 1, 4)
    for a, b, c in itertools.combinations(W[:5], 3):
        assert witness(gap * a * b * c) == witness((a**2 - a) * b * c) == 0
    assert witness.moment_matrix.shape == (55, 55)


@pytest.mark.parametrize(
    ("claim", "given", "degree"),
    [
        ("x*y + y*z + z*x + 1", ["x^2 = 1", "y^2 = 1", "z^2 = 1"], 2),
        ("x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1", [], 6),
        ("(a+b+c+d+e)^2 - 4*(a*b + b*c + c*d + d*e + e*a)", ["a, b, c, d, e >= 0"], 2),
        ("x - 1", ["x^3 >= 1"], 3),
    ],
)
def test_a_witness_violates_the_claim_and_is_positive(claim, given, degree):
    witness = prove(f"{claim} >= 0", given, degree=degree).witness
    assert witness(claim) < 0 and witness.moment_matrix.is_positive_semidefinite


def test_there_is_no_witness_beside_an_answer():
    assert prove("x^2 >= 2*x - 1", degree=2).witness is None
    assert prove("x^2 >= 2*x", degree=2).witness is None


@pytest.mark.parametrize(
    "call",
    [
        lambda: minimize("Σ x[i]^2", "Σ x[i] = 1"),
        lambda: find("k", "k*Σ x[i]^2 >= Σ x[i]^4", "x[i]^2 <= 1"),
        lambda: sum_of_squares("Σ x[i]^2"),
        lambda: pseudo_expectation("Σ x[i]", "x[i]^2 = 1", degree=2),
    ],
)
def test_only_prove_takes_a_symbolic_size(call):
    with pytest.raises(InputError, match="Only prove takes"):
        call()
