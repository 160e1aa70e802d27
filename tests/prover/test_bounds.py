import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, sqrt, symbols

from sosproof import InputError, minimize, verify
from tests.prover.strategies import COMPARISONS, GRID, holds_at, polynomials

x, y = symbols("x y")
CYCLE = ("a*b + b*c + c*d + d*e + e*a", [f"{v}^2 = 1" for v in "abcde"])


@pytest.mark.parametrize(
    "objective, hypotheses, minimum",
    [
        ("7/2", [], "7/2"),
        ("(x^2 + y - 11)^2 + (x + y^2 - 7)^2", [], 0),
        ("x^2*y^2 - 6*x*y + 10", [], 1),  # a curve of minimisers
        ("x^4*y^2 + x^2*y^4 - 3*x^2*y^2", [], -1),  # needs a multiplier
        ("x^2*y^2 - 2*x*y + x^2", [], -1),  # never reached
        ("x", ["x > 0"], 0),
        ("1/x^2", ["x != 0"], 0),  # approached at infinity
        ("-x", ["x^2 <= 4"], -2),
        ("-x", ["(x - 1)^3 <= 0"], -1),  # floats reach beyond the boundary
        ("(x - 2)^2 + y^2", ["(1 - x)^3 >= y", "x, y >= 0"], 1),  # a cusp
        ("x + 4/x", ["x > 0"], 4),
        ("5*t + 1", ["3*t = 2"], "13/3"),  # the equality leaves no variable
        ("x - 2*y", ["x^2 = 9", "y^2 = 1"], -5),
        ("x^2 + 4*y^2", ["x*y >= 3", "x*y <= 3"], 12),  # no interior, irrational minimisers
        ("x^2 - 10^12*x", [], -25 * 10**22),
        (*CYCLE, -3),  # the first degree is not tight
    ],
)
def test_a_simple_minimum_is_exact(objective, hypotheses, minimum):
    result = minimize(objective, hypotheses)
    assert (result.status, result.lower) == ("bounded", Rational(minimum))
    verify(result.certificate, f"{objective} >= {minimum}", hypotheses)
    assert 0 <= result.upper - result.lower < 1e-4


@pytest.mark.parametrize(
    "objective, hypotheses, minimum",
    [
        (x + y, [x**2 + y**2 <= 1], -sqrt(2)),
        (x**4 - x, [], -3 / (4 * sympy.cbrt(4))),
        (x * y**2, [sympy.Eq(x**2 + y**2, 1)], -2 / sqrt(27)),
    ],
)
def test_an_irrational_minimum_is_exact(objective, hypotheses, minimum):
    result = minimize(objective, hypotheses)
    assert result.attained and result.lower == result.upper
    for value in (minimum, objective.subs(result.points[0])):
        assert abs((value - result.lower).evalf(40)) < 1e-35
    verify(result.certificate, objective >= result.lower, hypotheses)


@pytest.mark.parametrize(
    "objective, hypotheses, infimum",
    [("x^2", ["x > 1"], 1), ("x^2 + y^2", ["x != 0"], 0), ("1/x", ["x >= 1"], 0)],
)
def test_an_infimum_that_is_not_attained_is_called_that(objective, hypotheses, infimum):
    result = minimize(objective, hypotheses)
    assert (result.lower, result.attained) == (infimum, False) and result.upper > infimum
    assert "not attained" in str(result)
    assert minimize("x^2", "x >= 1").attained


@settings(max_examples=30)
@given(polynomials(3), st.lists(st.tuples(polynomials(2), COMPARISONS), max_size=2))
def test_every_number_in_a_minimum_is_right(objective, bounds):
    hypotheses = [kind(g, 0, evaluate=False) for g, kind in bounds]
    result = minimize(objective, hypotheses, timeout=0.5)
    values = [objective.subs(point) for point in GRID if holds_at(hypotheses, point)]
    if result.status == "infeasible":
        assert not values and not result.points
    if result.status == "bounded":
        verify(result.certificate, sympy.Ge(objective, result.lower, evaluate=False), hypotheses)
        assert all(value >= result.lower for value in values)
        assert result.attained is not False or result.lower not in values
    exact = [p for p in result.points if all(value.is_Rational for value in p.values())]
    assert all(holds_at(hypotheses, point) for point in exact)
    assert not exact or objective.subs(exact[0]) == result.upper


def test_all_simple_minimisers_are_returned():
    points = minimize("(x^2 - 1)^2 + (y - x)^2").points
    assert sorted((p[x], p[y]) for p in points) == [(-1, -1), (1, 1)]
    assert {p[x] for p in minimize("(x - 1)^2*(x - 7)^2*(x - 30)^2").points} == {1, 7, 30}


def test_a_minimum_of_high_degree_is_bracketed():
    objective, minimum = x**8 - x / 10**6, -7 / (8 * sympy.root(8 * 10**6, 7)) / 10**6
    result = minimize(objective)
    assert result.lower <= minimum <= result.upper <= result.lower + abs(minimum) / 10**6
    assert objective.subs(result.points[0]) == result.upper


def test_an_irrational_point_is_exact_at_low_degree_and_else_a_float():
    assert minimize("x", "x^2 = 2").points == [{x: -sqrt(2)}]
    result = minimize("x", "x^11 = 2")
    assert result.points[0][x].is_Float and abs(result.upper - 2 ** (1 / 11)) < 1e-6


def test_degree_caps_the_relaxation():
    result = minimize(*CYCLE, degree=2)
    assert result.certificate.degree == 2 and result.upper == -3
    assert abs(result.lower + 5 * sympy.cos(sympy.pi / 5)) < 1e-5
    assert "may not be tight" in str(result)


@pytest.mark.parametrize(
    "objective, hypotheses",
    [
        ("x^3", []),
        ("x^2*y^2 - 2*y^2 + x^2", []),
        ("(y - x^2)^2 - x", []),
        ("(x + 4*y^2 + 1)^2 + 2 + x", ["y != 0"]),
        ("1/x", []),
        ("7/3 - 3/x", ["x >= 0", "-x/y > 0"]),  # descents end on the pole
        ("1/(x - 1)", ["0 <= x < 1"]),
        ("x", ["x^2 - y^2 = 1"]),
        ("x", ["x*y = 1"]),
        ("y", ["y = x^3 + x"]),
    ],
)
def test_unbounded(objective, hypotheses):
    result = minimize(objective, hypotheses)
    assert (result.status, result.lower, result.certificate) == ("unbounded", -sympy.oo, None)


@pytest.mark.parametrize(
    "hypotheses",
    [["x^2 + y^2 <= 1", "x + y >= 2"], ["x^2 < 0"], ["x = 1", "x = 2"], ["y > 0", "y <= 0"]],
)
def test_infeasible(hypotheses):
    result = minimize("x + y", hypotheses)
    assert result.status == "infeasible"
    verify(result.certificate, "-1 >= 0", hypotheses)


def test_a_relation_is_no_objective():
    with pytest.raises(InputError, match="polynomial"):
        minimize("x >= 1")


@settings(max_examples=15)
@given(st.lists(st.integers(-5, 5), min_size=1, max_size=5))
def test_univariate_minima_agree_with_calculus(coefficients):
    p = x**6 + sum(c * x ** (k + 1) for k, c in enumerate(coefficients))
    minimum = min(p.subs(x, root.evalf(40)) for root in sympy.real_roots(p.diff(x)))
    lower = minimize(p).lower
    assert -1e-25 <= minimum - lower <= 1e-6 * abs(minimum) + 1e-25
