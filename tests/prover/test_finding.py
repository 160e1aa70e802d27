import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, symbols

from sosproof import InputError, find, verify
from tests.prover.strategies import COMPARISONS, GRID, holds_at, polynomials

k, p, q, r, x, y = symbols("k p q r x y")


@pytest.mark.parametrize(
    "claim, hypotheses, best",
    [
        ("x^4 + y^4 >= k*x^2*y^2", [], 2),
        ("x^4*y^2 + x^2*y^4 + 1 >= k*x^2*y^2", [], 3),
        ("(a + b + c)^3 >= k*(a^2*b + b^2*c + c^2*a)", ["a, b, c >= 0"], "27/4"),
        ("a/(b + c) + b/(c + a) + c/(a + b) >= k", ["a, b, c > 0"], "3/2"),
        ("x^2 + 5 >= k", ["k <= 3"], 3),
        ("x^2 >= k*x^3", ["0 <= x <= 100"], "1/100"),
        ("x^2 - 2000*x >= k", [], -(10**6)),
    ],
)
def test_a_rational_best_constant_is_exact(claim, hypotheses, best):
    result = find(["k"], [claim], hypotheses, maximize="k")
    assert result.values == {k: Rational(best)}
    (certificate,) = result.certificates
    verify(certificate, claim.replace("k", f"({best})"), [h for h in hypotheses if "k" not in h])


@pytest.mark.parametrize("scale", [Rational(1, 10**9), 10**9])
def test_the_scale_of_the_objective_does_not_matter(scale):
    assert find([k], [x**2 + 1 >= k], maximize=scale * k).values == {k: 1}


def test_levels_without_gain_do_not_end_the_climb():
    region = "y <= 2x^4 - 8x^3 + 8x^2 + 2; y <= 4x^4 - 32x^3 + 88x^2 - 96x + 36"
    region += "; 0 <= x <= 3; 0 <= y <= 4"
    assert abs(find("k", "-x - y >= k", region, maximize="k").values[k] + 5.50801) < 1e-4


def test_an_irrational_best_constant_is_approached_from_below():
    value = find([k], [x**4 + y**4 >= k * x**3 * y], maximize=k).values[k]
    assert 0 < 4 / sympy.root(27, 4) - value < 1e-5


def test_a_strict_claim_stops_short_of_the_supremum():
    assert 0 < 1 - find([k], [x**2 + 1 > k], maximize=k).values[k] < 1e-5


def test_several_unknowns_in_claims_of_odd_degree():
    cubic = x**3 - 12 * x
    result = find([p, q], [p <= cubic, cubic <= q], [x >= -3, x <= 5], maximize=p - q)
    assert result.values == {p: -16, q: 65} and len(result.certificates) == 2


@settings(max_examples=20)
@given(polynomials(2), polynomials(2), st.tuples(polynomials(2), COMPARISONS), st.booleans())
def test_values_that_are_found_make_the_claim_hold(root, slope, bound, greatest):
    left, hypotheses = root**2 + 1 - k * slope, [bound[1](bound[0], 0, evaluate=False)]
    claims = [sympy.Ge(left, 0, evaluate=False), k >= Rational(1, 10)]
    result = find([k], claims, hypotheses, maximize=k if greatest else None, timeout=0.5)
    if result:
        claim = sympy.Ge(left.subs(result.values), 0, evaluate=False)
        verify(result.certificates[0], claim, hypotheses)
        assert result.values[k] >= Rational(1, 10)
        assert all(holds_at([claim], point) for point in GRID if holds_at(hypotheses, point))


def test_equations_fix_coefficients():
    assert find("p, q", "(x + 3)^2 = x^2 + p*x + q").values == {p: 6, q: 9}


def test_a_strict_lyapunov_function():
    V = p * x**2 + q * x * y + r * y**2
    rate = V.diff(x) * (y - x**3) + V.diff(y) * (-3 * x - y**3)
    away = [x**2 + y**2 > 0]
    result = find([p, q, r], [V > 0, rate < 0], away)
    for certificate, claim in zip(result.certificates, [V > 0, rate < 0], strict=True):
        verify(certificate, claim.subs(result.values), away)


@pytest.mark.parametrize(
    "claim, goal, reason",
    [(x**3 + k >= 0, None, "no relaxation"), (x**2 + k >= 0, k, "no maximum")],
)
def test_no_answer_has_a_reason(claim, goal, reason):
    result = find([k], [claim], maximize=goal)
    assert (result.status, result.values) == ("unknown", {}) and reason in result.reason


@pytest.mark.parametrize(
    "claims, hypotheses, goal",
    [
        ([x**2 + 1 >= k**2 * x], [], k),
        ([x**2 + p * k >= 0], [], None),
        ([x**2 >= 1 / k], [], None),
        ([x >= 0], [x >= k], None),
        ([x**2 >= k], [], k**2),
    ],
)
def test_an_unknown_that_is_not_linear_is_named(claims, hypotheses, goal):
    with pytest.raises(InputError, match="unknown k .*nonlinearly"):
        find([k, p], claims, hypotheses, maximize=goal)
