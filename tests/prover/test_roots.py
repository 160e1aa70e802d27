"""Roots, pieces, angles and logic in claims, and points with irrational coordinates."""

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Abs, Max, Min, Rational, sqrt

from sosproof import find, load, minimize, prove, prove_all, verify
from sosproof.syntax.reading import read_problem
from sosproof.syntax.symbolic import to_relational
from tests.prover.strategies import GRID, polynomials, x, y

ABC = "a, b, c >= 0"
TRUE = {
    "squaring": ("sqrt(x) + sqrt(y) <= sqrt(2*(x + y))", "x, y >= 0"),
    "squaring with a case": ("sqrt(x^2 + 1) > x", ""),
    "upper tangents": ("Σcyc a*sqrt(a^2 + 8*b*c) <= (a + b + c)^2", ABC),
    "lower tangents": ("Σcyc a/sqrt(a^2 + 8*b*c) >= 1", "a, b, c > 0"),
    "weights that vanish": ("Σcyc sqrt(a^2 + a*b + b^2) >= sqrt(3)*(a + b + c)", ABC),
    "cube roots": ("Σcyc cbrt(a + 7*b) <= 6", ABC + "; a + b + c = 3"),
    "roots of quotients": ("Σcyc sqrt(a/(b + c)) > 2", "a, b, c > 0"),
    "monomial bases": ("a + b + c >= 3*cbrt(a*b*c) + (cbrt(a) - cbrt(b))^2*cbrt(c)", ABC),
    "nested roots": ("sqrt(x + sqrt(x)) >= sqrt(sqrt(x))", "x >= 0"),
    "a root in a hypothesis": ("x + y >= 2", "sqrt(x) + sqrt(y) = 2"),
    "a perfect square": ("sqrt(x^2) = |x|", ""),
    "numbers": ("sqrt(2) + sqrt(3) < 3.1463", ""),
    "the best constant": ("x^2 + y^2 + z^2 >= sqrt(2)*(x*y + y*z)", ""),
    "a cubic constant": (x**4 - x >= sympy.CRootOf(256 * x**3 + 27, 0), ""),
    "Hlawka": ("|a| + |b| + |c| + |a + b + c| >= |a + b| + |b + c| + |c + a|", ""),
    "min and max": ("max(a, b)*min(a, b) = a*b", ""),
    "pieces of quotients": ("|a/b| + |b/a| >= 2", "a*b != 0"),
    "a quotient beside 1": ("min(1, 1/(1 + x^2), x^2 + 1) <= 1", ""),
    "a piece in a hypothesis": ("x^2 + y^2 <= 1", "|x| + |y| <= 1"),
    "a triangle": ("cos(x) + cos(y) - cos(x + y) <= 3/2", ""),
    "a triple angle": ("sin(3*x) = 3*sin(x) - 4*sin(x)^3", ""),
    "negative angles": ("sin(-x)*sin(x - 2*x) + cos(x - x)*cos(x)^2 = 1", ""),
    "a guard in the claim": ("x > 0 implies 1/x > 0", ""),
    "cases in a hypothesis": ("x^2 >= 1 and x != 0", "x >= 1 or not x > -1"),
    "parts that need names": ("1/x > 0 or 1/y > 0", "x*y < 0"),
    "no point where undefined": ("sqrt(x) > 5", "x^2 < 0"),
    "a root that is never defined": ("x > 5", "x = sqrt(-1)"),
    "a bound that is also strict": ("sqrt(1 + y^2) = 0 implies |x| + max(x, y) <= 0", ""),
    "subdivision": ("Σcyc a^25*(a - b)*(a - c) >= 0", ABC),
    "an order": ("a^21*b + b^21*c + c^21*a >= a*b^21 + b*c^21 + c*a^21", "a >= b >= c >= 0"),
    "a ratio of forms": ("a*b^2*c^3 >= 1", "0 < a <= b <= c; a + b + c = 1/a + 1/b + 1/c"),
}
FALSE = {
    "a root": ("sqrt(x) + sqrt(y) <= sqrt(x + y)", "x, y >= 0"),
    "a sign": ("sqrt(x^2) = x", ""),
    "where it is defined": ("sqrt(x) >= x", ""),
    "only in the limit": ("Σcyc sqrt(a/(b + c)) >= 2.01", "a, b, c > 0"),
    "numbers": ("sqrt(2) + sqrt(3) < 3.1462", ""),
    "pieces": ("|x + y| >= |x| + |y|", ""),
    "beyond floats": ("cbrt(2*x + 1) + |min(x, y)| > cbrt(10^40*x^2 + 1)", "x, y > 0"),
    "one case": ("x^2 >= 2", "x >= 2 or x <= -1"),
    "an angle": ("sin(x) + cos(x) <= 1.4", ""),
    "an irrational angle": ("sin(x) + cos(x) < sqrt(2)", ""),
    "two irrational coordinates": ("x + y < 3", "x^2 = 2; y^2 = 3"),
    "degree three": ("x != y", "x^3 = 2; y^3 = 2"),
    "a curve with no rational point": ("x^2 + y^2 != 3", ""),
    "two surfaces": ("x + y + z <= 2", "x^2 + y^2 + z^2 = 7; x*y*z = 1"),
}


def holds(relation, point):
    """By sympy's arithmetic to 60 digits, so that a tie counts as one."""
    if not isinstance(relation, sympy.Rel):
        return bool(relation.func(*(holds(part, point) for part in relation.args)))
    near = {x: value.evalf(60) for x, value in point.items()}
    gap = (relation.lhs - relation.rhs).xreplace(near).evalf(60)
    return bool(relation.func(0 if abs(gap) < 1e-25 else gap, 0))


@pytest.mark.parametrize("claim, hypotheses", TRUE.values(), ids=TRUE)
def test_a_true_claim_is_proved_as_it_was_stated(claim, hypotheses, tmp_path):
    prove(claim, hypotheses).certificate.save(tmp_path / "proof.json")
    verify(load(tmp_path / "proof.json"), claim, hypotheses)


@pytest.mark.parametrize("claim, hypotheses", FALSE.values(), ids=FALSE)
def test_a_false_claim_is_refuted(claim, hypotheses):
    result, problem = prove(claim, hypotheses), read_problem([claim], hypotheses)
    assert result.status == "refuted" and len(result.counterexample) == len(problem.variables)
    assert all(holds(to_relational(each), result.counterexample) for each in problem.given)
    assert not holds(to_relational(*problem.claims), result.counterexample)


def test_rational_counterexamples_are_preferred():
    for claim, hypotheses in (FALSE["a root"], ("x + y <= 1.4", "x^2 + y^2 = 1")):
        assert all(value.is_Rational for value in prove(claim, hypotheses).counterexample.values())


def test_a_batch_checks_irrational_points_and_angles():
    results = prove_all([FALSE["degree three"], FALSE["an irrational angle"]])
    assert [result.status for result in results] == ["refuted"] * 2
    assert results[1].counterexample == {x: sympy.pi / 4}


@pytest.mark.parametrize(
    "claim, hypotheses, cause",
    [
        ("sqrt(x) >= 0", "", "sqrt(x) is undefined"),
        ("sqrt(x) > 1 implies x > 1", "", "sqrt(x) is undefined"),
        ("1/sqrt(x) > 0", "x >= 0", "1/sqrt(x) is undefined"),
        ("sqrt(-1) >= 0", "", "sqrt(-1) is undefined; it needs -1 >= 0"),
        ("|1/x| >= 0", "", "1/x is undefined"),
        ("1/(sqrt(x) - 1)^2 >= 0", "x >= 0", "denominator sqrt(x) - 1"),
    ],
)
def test_a_claim_that_is_undefined_somewhere_is_unknown(claim, hypotheses, cause):
    result = prove(claim, hypotheses)
    assert result.status == "unknown" and cause in result.reason


def test_a_root_has_no_plain_proof():
    assert "omit degree" in prove("sqrt(x^2 + 1) >= 1", degree=4).reason


def test_a_name_is_never_one_of_the_claims_own():
    assert prove("sqrt(s) >= r", "s >= 0").status == "refuted"


@pytest.mark.parametrize(
    "name, idea", [("squaring", "by squaring"), ("upper tangents", "by AM-GM")]
)
def test_a_proof_shows_its_idea(name, idea):
    assert idea in str(prove(*TRUE[name]))


def test_the_summary_of_a_long_proof_names_its_ideas():
    text = str(prove(*TRUE["subdivision"]))
    assert "Not shown" in text and "by the signs of its terms" in text


@pytest.mark.parametrize(
    "objective, hypotheses, minimum, places",
    [
        ("sqrt(x^2 + 1) + sqrt((x - 3)^2 + 4)", "", 3 * sqrt(2), [1]),
        ("x - sqrt(x)", "x >= 0", Rational(-1, 4), [Rational(1, 4)]),
        ("max(x, 1 - x)", "", Rational(1, 2), [Rational(1, 2)]),
        ("sin(x) + cos(x)", "", -sqrt(2), [-3 * sympy.pi / 4]),
        ("x^2", "x >= 1 or x <= -2", 1, [1]),
        ("x + 2/x", "x > 0", 2 * sqrt(2), [sqrt(2)]),
    ],
)
def test_a_minimum_is_exact(objective, hypotheses, minimum, places):
    result = minimize(objective, hypotheses)
    assert (result.lower, result.upper, result.attained) == (minimum, minimum, True)
    assert result.points == [{x: place} for place in places]
    verify(result.certificate, f"{objective} >= {minimum}", hypotheses)


def test_what_has_no_minimum():
    assert minimize("-sqrt(x)", "x >= 0").status == "unbounded"
    assert minimize("x", "x^2 < 0 or |x| < 0").status == "infeasible"
    assert "undefined" in minimize("sqrt(x)").reason


def test_a_curve_has_only_the_problems_variables_and_a_parameter_of_its_own():
    reason = minimize("y - cos(t) + |y|/2").reason
    assert reason.endswith("as t' grows") and "cos(t) = " in reason and "Abs" not in reason


def test_a_rounded_point_is_not_shown_as_exact():
    assert "x ≈ 0.6299605249" in str(minimize("x^4 - x"))


@pytest.mark.parametrize("factor, least", [(1, sqrt(2)), (2, 1)])
def test_the_best_constant_beside_roots(factor, least):
    found = find("k", f"sqrt(a) + sqrt(b) <= k*sqrt({factor}*(a + b))", "a, b >= 0", minimize="k")
    assert 0 <= found.values[sympy.Symbol("k")] - least <= (0 if least == 1 else 2e-6)


def test_an_objective_on_an_empty_domain_has_no_best_value():
    assert "no maximum" in find("k", "k*x >= 1", "x^2 < 0", maximize="k").reason


@settings(max_examples=25)
@given(polynomials(1), polynomials(2), st.integers(0, 4), st.sampled_from([sympy.Ge, sympy.Gt]))
def test_an_answer_agrees_with_sympy(p, q, kind, comparison):
    terms = [Abs(p), Max(p, x), Min(p, y), sqrt(p**2 + 1), sqrt(x**2 + y**2) - Abs(p)]
    claim = comparison(terms[kind] + x**2 + y**2, q, evaluate=False)
    result = prove(claim, timeout=1)
    if result.status == "refuted":
        assert not holds(claim, result.counterexample)
    elif result:
        assert all(holds(claim, point) for point in GRID[::3])
