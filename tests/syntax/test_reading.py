import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from sosproof import InputError
from sosproof.syntax.printing import show
from sosproof.syntax.reading import read_problem, read_terms
from sosproof.syntax.symbolic import from_expression, to_expression
from tests.syntax.strategies import polynomials
from tests.syntax.support import read

x, y = sympy.symbols("x y")


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("x**2 ≥ y^2", "x^2 >= y^2"),
        ("x² − y¹⁰ ≤ 2·x×y", "x^2 - y^10 <= 2*x*y"),
        ("x = 1 and y == 2; z ≠ 3", "x = 1; y = 2; z != 3"),
        ("2x + 3(x+y) > (x+1)(x-1)", "2*x + 3*(x + y) > (x + 1)*(x - 1)"),
        ("2x^2y < x(y + 1)", "2*x^2*y < x*(y + 1)"),
        ("x > 1e-3 + .5 + 2.E2", "x > 200501/1000"),
        ("x > 0.1", "x > 1/10"),
        ("-x^2 <= 2^-1", "-x^2 <= 1/2"),
        ("x^2^3 > x^-2", "x^8 > 1/x^2"),
        ("x/2*y > x/y/2", "x*y/2 > x/2/y"),
        ("x^{2} > [x + 1]^2", "x^2 > (x + 1)^2"),
        ("x/x >= 1", "x/x >= 1"),
        ("0 <= x <= 1", "0 <= x; x <= 1"),
        ("0 <= 2x < 1 and 0 < y", "0 <= 2*x; 2*x < 1; 0 < y"),
        ("a, b, c > 0", "a > 0; b > 0; c > 0"),
        ("0 < a, b", "0 < a; 0 < b"),
        ("0 <= a, b <= 1", "0 <= a; 0 <= b; a <= 1; b <= 1"),
        ("a > 0, b + c = 1", "a > 0; b + c = 1"),
        ("Eq(x**2, 1)", "x^2 = 1"),
        ("E + I + N + S + lambda > 0", "E + I + N + S + lambda > 0"),
        ("α + x_1 + x10 + cost > 0", "α + x_1 + x10 + cost > 0"),
        ("\tx\u00a0>=\n 0 ", "x >= 0"),
    ],
)
def test_text_as_people_type_it(text, meaning):
    assert read(text) == meaning


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("f(x) >= 0", "function f"),
        ("2^x > 0", "exponent x"),
        ("1/2x > 0", "ambiguous"),
        ("e > 2e-1", "ambiguous"),
        ("x > 0,5", "decimals with a point"),
        ("x > 1_000", "underscore"),
        ("x^3 >= 1 if x >= 1", "'if'"),
        ("x < oo", "'oo'"),
        ("x >= 1 y >= 1", "run together"),
        ("x >= 0\ny + z != 0", "run together"),
        ("x > 1/0", "Division by zero"),
        ("x^2 + 1", "no comparison"),
        ("x => 0", "not =>"),
        ("(x + 1 > 0", "ends too early"),
        ("x >=", "ends too early"),
        ("", "ends too early"),
        ("__import__('os').getcwd() > 0", "__import__"),
    ],
)
def test_text_that_would_be_misread_is_refused(text, advice):
    with pytest.raises(InputError, match=re.escape(advice)):
        read(text)


def test_names_are_judged_across_the_whole_problem():
    assert read("ab >= 0", ["a, b > 0"]) == "a*b >= 0; a > 0; b > 0"
    with pytest.raises(InputError, match=r"the product a\*b"):
        read("ab >= 0")


LIMITS = {
    "exponent": "(x+y+z)^100000",
    "tower": "9^9^9^9",
    "degree": "(x^5000)^3",
    "digits": "1e999999999999999999999",
    "many numbers": "+".join(f"{i}e99990*x" for i in range(1, 2000)),
    "brackets": "(" * 10_000 + "x" + ")" * 10_000,
    "length": "x+" * 5_000_000 + "x",
    "sum": "Sum(x[i], (i, 1, 10^9))",
    "permutations": "Σsym{a,b,c,d,e,f,g,h,i,j,k,l} a*b",
    "algebraic degree": "cos(pi/1001)",
}


@pytest.mark.parametrize("name", LIMITS)
def test_text_past_a_limit_is_refused(name):
    with pytest.raises(InputError, match="past the limit"):
        read(LIMITS[name] + " >= 0")


def test_thousands_of_variables_are_read(monkeypatch):
    squares = " + ".join(f"(x{i} - y{i})^2" for i in range(3000)) + " >= 0"
    assert len(read_problem([squares]).variables) == 6000
    monkeypatch.setattr("sosproof.syntax.reading.MAX_VARIABLES", 2)
    with pytest.raises(InputError, match="past the limit"):
        read("x + y >= z")


PIECES = [*'xy012.e+-*/^(),;<>= ²|‖√Σ[]{}_$"', "and", "in", ">=", "Eq(", "x>0", "x[i]", "Σcyc"]
PIECES += ["E[", "Sum(", "psd("]
PIECES += [" or ", "sin ", r"\frac", r"\sqrt", "(i,1,n)", "<x,y>", "{0,1}", "ℝ"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=9))
def test_any_text_is_read_or_refused_with_a_message(pieces):
    try:
        claims = read_problem(["".join(pieces)]).claims
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert claims


@pytest.mark.parametrize(
    ("value", "meaning"),
    [
        (0.1, "1/10"),
        (x * 0.1, "x/10"),
        (1 / 3, "3333333333333333/10000000000000000"),
        (sympy.Float("0.12345678901234567890123", 30), f"12345678901234567890123/{10**23}"),
        (sympy.Float(1234.5, 3), "2469/2"),
        (np.float64(0.1), "1/10"),
        (np.int64(3), "3"),
        (Fraction(1, 3), "1/3"),
        (Decimal("0.1"), "1/10"),
        (sympy.Poly(x**2 / 2, x), "x^2/2"),
    ],
)
def test_numbers_mean_what_was_typed(value, meaning):
    assert show(*read_terms([value])) == meaning


@pytest.mark.parametrize(
    ("claim", "advice"),
    [
        (x == y, "Eq(a, b)"),
        (sympy.Symbol("r", real=True) ** 2 >= 0, "already evaluated"),
        (x >= sympy.pi, "pi"),
        (sympy.exp(x) > 0, "exp"),
        (sympy.sin(x) <= x, "angle x"),
        (sympy.sin(x / 2) <= 1, "integer combination"),
        (x <= sympy.oo, "oo"),
        (sympy.Eq(sympy.Symbol("i", imaginary=True), x), "not to be real"),
        (x, "Expected a relation"),
        (None, "Expected a relation"),
    ],
)
def test_python_values_that_are_not_claims(claim, advice):
    with pytest.raises(InputError, match=re.escape(advice)):
        read(claim)


def test_a_sign_assumption_is_a_hypothesis_and_text_means_that_symbol():
    p = sympy.Symbol("p", positive=True)
    problem = read_problem(["p + x >= 0"], [x >= p])
    assert [to_expression(v) for v in problem.variables] == [p, x]
    assert read("p + x >= 0", [x >= p]) == "p + x >= 0; x >= p; p > 0"


@given(polynomials)
def test_sympy_round_trip(term):
    expression = to_expression(term)
    assert sympy.expand(to_expression(from_expression(expression)) - expression) == 0
    assert sympy.expand(sympy.sympify(show(term)) - expression) == 0


@given(
    st.lists(
        st.sampled_from(["x", "y2", "e", "0", "12", "0.5", "x^2", "y2**3", "2^3", "1e2"]),
        min_size=2,
    ),
    st.data(),
)
def test_spaces_in_a_product_do_not_matter(factors, data):
    # Without them the grammar takes a shortcut.
    parts = [factors[0], *(data.draw(st.sampled_from("**/+-")) + " " + f for f in factors[1:])]

    def outcome(text):
        try:
            return read_terms([text])
        except InputError:
            return None

    spaced = " ".join(parts)
    assert outcome(spaced.replace(" ", "")) == outcome(spaced)
