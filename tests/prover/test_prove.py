import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, symbols

from sosproof import CertificateError, InputError, find, minimize, prove, verify
from sosproof.deadline import Deadline, OutOfTime
from sosproof.sdp import backends
from tests.prover.strategies import COMPARISONS, GRID, holds_at, polynomials

x, y, z = symbols("x y z")
PI = "3.141592653589793"
MOTZKIN = "x^4*y^2 + x^2*y^4 + 1 - 3*x^2*y^2"

TRUE = {
    "interior": ("x^4 + y^4 + 1 >= x*y^2 + x", ""),
    "as written": ("(x^5 - x - 1)^2 + (y + z)^400*(1 + x^2) >= 0", ""),
    "zeros on a line": ("a^3 + b^3 + c^3 >= 3*a*b*c", "a, b, c >= 0"),
    "irrational zeros": ("(a^2 + b^2 + c^2)^2 >= 3*(a^3*b + b^3*c + c^3*a)", ""),
    "zeros of degree five": ("(x^5 - x - 1)^2 + y^2 + x^4 >= 2*x^2*y", ""),
    "thin margin": ("x^4 + y^4 + 2 + 1e-15 > 4*x*y", ""),
    "clustered roots": ("(x^2 - 2)^2*(x - 30)^2 + 1e-25 > 0", ""),
    "far box": (
        "(x - 1000)^3 - (x - 1000)*(y - 2000) + 2 >= 0",
        "999 <= x <= 1001; 1999 <= y <= 2001",
    ),
    "huge scale": ("10^300*(x^4 + y^4) >= 2*10^300*x^3*y - 10^300*x^2*y^2", ""),
    "multiplier": (f"{MOTZKIN} >= 0", ""),
    "vanishing multiplier": ("a^4*b^2 + b^4*c^2 + c^4*a^2 >= 3*a^2*b^2*c^2", ""),
    "chosen multiplier": ("1 - x^2 >= 0", "(1 - x^2)^3 >= 0"),
    "product of two bounds": ("t^2 - 3*t <= 4", "t >= -1; t <= 4"),
    "linear equality": ("a^3*b + b^3*c + c^3*a <= 27/256", "a, b, c >= 0; a + b + c = 1"),
    "product one": ("a/b + b/c + c/a >= a + b + c", "a, b, c > 0; a*b*c = 1"),
    "two equalities": ("z <= 5/3", "x + y + z = 3; x^2 + y^2 + z^2 = 11/3"),
    "equality that factors": ("x^2 >= 1", "(x - 1)*(x - y^2 - 2) = 0"),
    "strict, infimum zero": ("x^2*y^2 - 4*x*y + 4 + y^2 > 0", ""),
    "strict from strict": ("x < y", "x^3 < y^3"),
    "strict from !=": ("x^2 + y^2 < 1", "x^2 + y^2 + z^2 = 1; z != 0"),
    "identity": ("(x + y)^2 = x^2 + 2*x*y + y^2", ""),
    "real radical": ("x = y", "x^3 = y^3"),
    "not equal": ("x^2 + x + 1 != 0", ""),
    "empty set": ("-5 >= 0", "x^2 + y^2 <= 1; x + 2*y >= 3"),
    "contradictory, strictly": ("z >= 1", "x > y; y > x"),
    "false number": ("z > 7", "-10^40 > 0"),
    "chain": ("0 <= x*(1 - x) <= 1/4", "0 <= x <= 1"),
    "denominators": ("a/(b + c) + b/(c + a) + c/(a + b) >= 3/2", "a, b, c > 0"),
    "negative denominator": ("x + 1/x <= -2", "x < 0"),
    "denominator of either sign": ("x^2 + 1/x^2 >= 2", "x != 0"),
    "denominator in a hypothesis": ("x < 1", "1/x > 1"),
    "nested denominators": ("2/(1/a + 1/b) <= (a + b)/2", "a, b > 0"),
    "sparse": (
        " + ".join(f"x{i}^4 - 2*x{i}^2*x{i + 1} + x{i + 1}^2" for i in range(30)) + " >= 0",
        "",
    ),
    "symmetric": ("a^6 + b^6 + c^6 + d^6 + e^6 + f^6 >= 6*a*b*c*d*e*f", ""),
    "no variables": ("1/3 < 0.34", ""),
    "as written, on both sides": ("(x*y - x - 3)^200 > -1e-15 - (x*y + x)^2", ""),
    "powers with no common zero": ("x^60 + 2*(10^12*x - 1)^2 > 0", ""),
    "centre with 16 digits": (f"(t - {PI})^4 <= (t - {PI})^2 + w^2", f"(t - {PI})^2 + w^2 <= 1/2"),
    "part by part": (" + ".join(f"1/(1 + x{i}^2)" for i in range(15)) + " <= 15", ""),
    "centre in two variables": (f"(t - {PI})^2 <= 1", f"(s - 1/{PI})^2 + (t - {PI})^2 <= 1"),
    "part by part, with room": (" + ".join(f"x{i}/(2 + x{i}^2)" for i in range(8)) + " < 2.83", ""),
    "raised to a power": ("(a + b)^3 <= 8", "a, b > 0; a^7 + b^7 = 2"),
    "nonzero and nonnegative": ("a/b + b/a <= 5/2", "a, b >= 0; (a + b)*(1/a + 1/b) = 9/2"),
    "unrelated hypotheses": ("x^2 + 1 >= 2*x", "y^2 = 2; z^3 > w"),
    "unrelated contradiction": ("x >= 1", "x >= 0; y^2 + z^2 < y*z"),
    "denominator that is never defined": ("x/(y - y) >= 5", "y - y > 0"),
}

FALSE = {
    "on the grid": ("x^3 >= x", ""),
    "narrow": (f"{MOTZKIN} >= 1e-9", ""),
    "narrow and irrational": ("(a^2 + b^2 + c^2)^2 >= (3 + 1e-9)*(a^3*b + b^3*c + c^3*a)", ""),
    "below float precision": ("(x^2 - 2)^2 + (y^2 - 3)^2 >= 1e-24", ""),
    "one point": ("(x - 1/7)^2 + (y - 22/13)^2 > 0", ""),
    "curved boundary": ("x + y <= 1.4142135", "x^2 + y^2 <= 1"),
    "on a sphere": ("x + y + z <= 1.7320508", "x^2 + y^2 + z^2 = 1"),
    "on a cubic surface": ("x + 2*y + 3*z >= 5.46", "x, y, z > 0; x*y*z = 1"),
    "on an elliptic curve": ("x <= 3", "y^2 = x^3 - x + 1"),
    "far away": ("x^2 <= 10^30", ""),
    "cancelling a square": ("x >= 1", "x^2*(x - 1) >= 0"),
    "cancelling in an equality": ("y >= 0", "x*y = 0; x >= 0"),
    "cancelling a weak factor": ("b >= 0", "a >= 0; a*b >= 0"),
    "sign of a denominator": ("x + 1/x >= 2", "x != 0"),
    "equation": ("(x + y)^2 = x^2 + y^2", ""),
    "not equal": ("x^2 + y^2 != 25", "x > 1; y > 1"),
    "unrelated equality": ("x <= 50", "y = 1"),
    "unrelated, off the grid": ("x <= 50", "7*y = 100; z^2 > 1000"),
    "beside a pole": ("(y - 1 + x)/x >= -6", "2*x + y >= 2; x != 0"),
    "beside a pole that is allowed": ("(2*y + 2*y^2 + 3*x*y)/(-1 - x*y) >= -100", "y > 3"),
    "far along a hyperbola": ("x >= -50", "x*y = 3; x*y + 1 - x^2 != 2"),
    "part by part": (" + ".join(f"x{i}/(1 + x{i}^2)" for i in range(15)) + " <= 7.4", ""),
    "second half of a chain": ("0 <= x*(1 - x) <= 1/5", "0 <= x <= 1"),
}


def parts(text):
    return [text] if text else []


@pytest.mark.parametrize("name", TRUE)
def test_proves(name):
    claim, hypotheses = TRUE[name]
    result = prove(claim, parts(hypotheses))
    assert result.status == "proved", result.reason
    verify(pickle.loads(pickle.dumps(result)).certificate, claim, parts(hypotheses))


def holds(text, point):
    """The test's own reading of the relations above, by sympy."""
    from sosproof.syntax.reading import read_problem
    from sosproof.syntax.symbolic import to_relational

    relations = map(to_relational, read_problem([text]).claims)
    return all(bool(r.func(r.lhs.subs(point), r.rhs.subs(point))) for r in relations)


@pytest.mark.parametrize("name", FALSE)
def test_refutes(name):
    claim, hypotheses = FALSE[name]
    result = prove(claim, parts(hypotheses))
    assert result.status == "refuted", result.reason
    assert not result and result.certificate is None
    assert all(isinstance(value, Rational) for value in result.counterexample.values())
    assert not holds(claim, result.counterexample)
    assert all(holds(each, result.counterexample) for each in parts(hypotheses))


@pytest.mark.parametrize("claim", ["x/x >= 1", "1/x^2 >= 0", "(x^2 - 1)/(x - 1) = x + 1"])
def test_a_denominator_that_may_vanish_is_not_cancelled(claim):
    result = prove(claim)
    assert result.status == "unknown"
    assert "denominator" in result.reason


def test_a_claim_that_fails_only_at_irrational_points_is_refuted():
    (value,) = prove("(x^2 - 2)^2 > 0").counterexample.values()
    assert value**2 == 2


def test_the_certificate_states_the_users_claim():
    claim, hypotheses = x**3 + y**3 >= x * y * (x + y), (x >= 0, y >= 0, z <= 5)
    certificate = prove(claim, hypotheses).certificate
    assert (certificate.claim, certificate.given, certificate.degree) == (claim, hypotheses, 3)
    with pytest.raises(CertificateError):
        verify(certificate, claim, hypotheses[:1])


def test_degree_asks_for_a_plain_proof():
    assert prove(f"{MOTZKIN} >= 0").certificate.degree is None
    assert prove(f"{MOTZKIN} >= 0", degree=8).status == "unknown"
    assert prove("x^4 + 1 >= 2*x^2", degree=2).status == "unknown"
    assert prove("x^4 + 1 >= 2*x^2", degree=4).certificate.degree == 4
    assert prove("x + y <= 2", "x^2 + y^2 = 2", degree=2).certificate.degree == 2


def test_multipliers_of_equalities_keep_to_the_degree():
    parities = [f"{v}^2 = 1" for v in "abcdef"] + ["a*b*c = -1; a*d*e = 1; b*d*f = 1; c*e*f = 1"]
    assert prove("-1 >= 0", parities, degree=6).certificate.degree <= 6


def test_cvxopt_is_used_when_asked_for(monkeypatch):
    solvers, solve = [], backends.solve

    def spy(conic, deadline, solver=None, **options):
        solvers.append(solver)
        return solve(conic, deadline, solver, **options)

    monkeypatch.setattr(backends, "solve", spy)
    assert prove("x^4 + 9*y^4 + 9 >= 2*x^3*y + 3*x*y + x", solver="cvxopt")
    assert find("k", "x^4 + y^4 >= k*x^2*y^2", maximize="k", solver="cvxopt")
    assert minimize("x^4 + y^4 - x*y^2 + x", solver="cvxopt").status == "bounded"
    assert set(solvers) == {"cvxopt"}


def test_assumptions_of_sign_are_hypotheses():
    p, n = sympy.Symbol("p", positive=True), sympy.Symbol("n", nonpositive=True)
    assert prove(p + 1 / p >= 2, [p > 0])
    assert len(prove(n**3 <= p * n**2 - n * x**2).certificate.given) == 2
    assert prove(p**2 >= p).counterexample[p] > 0


def test_a_counterexample_respects_other_assumptions():
    k = sympy.Symbol("k", integer=True)
    assert prove(k**2 >= k).status == "unknown"
    assert prove(k**2 >= 2 * k).counterexample == {k: 1}


def test_namesakes_stay_apart():
    other = sympy.Dummy("x")
    point = prove(x >= other).counterexample
    assert point[x] < point[other]


def test_a_float_is_the_decimal_that_was_typed():
    assert prove(x**2 - 0.2 * x + 0.01 >= 0)
    assert prove(x**2 - 0.2 * x + 0.009999999999999 >= 0).status == "refuted"


@pytest.mark.parametrize(
    "arguments, options, message",
    [
        ((x == y,), {}, "Eq"),
        ((sympy.Symbol("r", real=True) ** 2 >= 0,), {}, "evaluate=False"),
        ((sympy.exp(x) >= 0,), {}, "exp"),
        (("ab^2 >= 0",), {}, r"a\*b"),
        (("a^2 + 1 >= 2ab",), {}, r"a\*b"),
        (("sinx <= 1",), {}, "sin"),
        ((x**2,), {}, "relation"),
        ((x >= 0,), {"solver": "mosek"}, "solver"),
        ((x >= 0,), {"degree": -2}, "degree"),
        ((x >= 0,), {"timeout": float("nan")}, "timeout"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(InputError, match=message):
        prove(*arguments, **options)


@pytest.mark.parametrize("checks", [0, 2, 5, 10])
def test_running_out_of_time_anywhere_gives_unknown(checks, monkeypatch):
    allowed = iter(range(checks))

    def check(deadline):
        if next(allowed, None) is None:
            raise OutOfTime

    monkeypatch.setattr(Deadline, "check", check)
    result = prove(*TRUE["zeros of degree five"][:1])
    assert result.status == "unknown" and "timeout" in result.reason


def test_threads_get_the_same_proofs():
    problems = [(TRUE[name][0], parts(TRUE[name][1])) for name in list(TRUE)[8:20]]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda problem: str(prove(*problem)), problems))
    assert together == [str(prove(*problem)) for problem in problems]


@st.composite
def problems(draw):
    """Claims near the border of truth: a true combination, less something small."""
    bounds = draw(st.lists(polynomials(2), max_size=2))
    claim = sum(weight * draw(polynomials(2)) ** 2 for weight in [1, *bounds])
    claim -= draw(st.sampled_from([0, 1, Rational(1, 10**6)])) * draw(polynomials(2))
    hypotheses = [draw(COMPARISONS)(g, 0, evaluate=False) for g in bounds]
    return draw(COMPARISONS)(sympy.expand(claim), 0, evaluate=False), hypotheses


@settings(max_examples=80)
@given(problems())
def test_answers_are_sound(problem):
    claim, hypotheses = problem

    def is_counterexample(point):
        return holds_at(hypotheses, point) and not holds_at([claim], point)

    result = prove(claim, hypotheses, timeout=1)
    if result.status == "refuted":
        assert is_counterexample(result.counterexample)
    elif result.status == "proved":
        assert not any(map(is_counterexample, GRID))


@given(st.lists(polynomials(3), min_size=1, max_size=3))
def test_every_small_sum_of_squares_is_proved(roots):
    assert prove(sympy.Ge(sympy.expand(sum(q**2 for q in roots)), 0, evaluate=False))
