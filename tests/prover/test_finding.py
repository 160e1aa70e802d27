import numpy as np
import pytest
import scipy.linalg
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import And, Eq, Implies, Matrix, Rational, cos, eye, sin, symbols

from sosproof import InputError, find, psd, unknown_polynomial, verify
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
        ("x <= -1 or x >= 2 implies x^2 >= k", [], 1),
        ("x^2 + y^2 = 1 implies x*y >= k", [], "-1/2"),
        ("x > 0 implies x + 4/x >= k", [], 4),
        ("x >= 0 implies x - sqrt(x) >= k", [], "-1/4"),
        ("-x >= k", ["sqrt(x) <= 2"], -4),
        ("a + b >= k*sqrt(a*b)", ["a, b >= 0"], 2),
        ("abs(x) + abs(y) >= k*(max(x, y) - min(x, y))", [], 1),
        ("3*sin(x) + 4*cos(x) >= k", [], -5),
        ("min(2 - k, x^2 + k*x + 1 - k) >= 3/4 - k", [], 1),
        ("psd([[2 - k, x], [x, 2 - k]])", ["-1 <= x <= 1"], 1),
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
        ([sympy.sqrt(k * x**2) >= x], [], None),
        ([abs(k - x) >= 1], [], None),
        ([x * abs(k) <= 1], [], None),
        ([Implies(x >= k, x**2 >= p)], [], None),
    ],
)
def test_an_unknown_that_is_not_linear_is_named(claims, hypotheses, goal):
    with pytest.raises(InputError, match="unknown k .*nonlinearly"):
        find([k, p], claims, hypotheses, maximize=goal)


def rate(V, flow):
    return V.diff(x) * flow[0] + V.diff(y) * flow[1]


def symmetric(n):
    return Matrix(n, n, lambda i, j: sympy.Symbol(f"p{min(i, j)}_{max(i, j)}"))


def lyapunov_inequalities(A):
    A, P = Matrix(A), symmetric(len(A))
    return P, [psd(P - eye(P.rows)), psd(-A.T * P - P * A - eye(P.rows))]


def stable_matrix(n):
    A = np.random.default_rng(n).normal(size=(n, n))
    return A - (np.linalg.eigvals(A).real.max() + 0.1) * np.eye(n)


def test_each_claim_has_its_own_domain():
    claims = [
        Implies(x >= 2, p * x**2 >= 4),
        Implies(x <= -1, x**2 >= p),
        Implies(Eq(x, 3 * y), Eq(x**2, 3 * q * y**2)),
    ]
    result = find([p, q], claims)
    assert result.values == {p: 1, q: 3}
    for certificate, claim in zip(result.certificates, claims, strict=True):
        verify(certificate, claim.subs(result.values))


@pytest.mark.parametrize("away", [False, True])
def test_an_unknown_level_may_stand_in_the_domain(away):
    V = (3 * x**2 - 2 * x * y + 2 * y**2) / 2
    fall = rate(V, [-y, x + (x**2 - 1) * y])
    claim = Implies(And(k >= V, x**2 + y**2 > 0), fall < 0) if away else Implies(k >= V, fall <= 0)
    assert abs(find([k], [claim], maximize=k).values[k] - 2.30448) < 1e-5


def test_a_piece_is_not_taken_for_an_unknown_of_another_claim():
    result = find("r s t", ["abs(x) + max(x, 0) <= t", "r = 1", "s = 2"], "x^2 <= 1", minimize="t")
    assert [*result.values.values()] == [1, 2, 2]


def test_the_best_uniform_approximation_is_exact():
    P, unknowns = unknown_polynomial("c", x, 3)
    result = find([*unknowns, k], [abs(x**4 - P) <= k], [x >= -1, x <= 1], minimize=k)
    assert (P.subs(result.values), result.values[k]) == (x**2 - Rational(1, 8), Rational(1, 8))


def test_a_pendulum_has_a_lyapunov_function():
    V, unknowns = unknown_polynomial("v", [sin(x), cos(x), y], 2)
    claims = [1 - cos(x) + y**2 <= V, rate(V, [y, -9.81 * sin(x) - y]) <= -(sin(x) ** 2) - y**2]
    result = find(unknowns, claims)
    for certificate, claim in zip(result.certificates, claims, strict=True):
        verify(certificate, claim.subs(result.values))


def test_a_gain_of_a_linear_system_is_exact():
    A, B, C, P = Matrix([[0, 1], [-2, -1]]), Matrix([0, 1]), Matrix([[1, 0]]), symmetric(2)
    M = sympy.BlockMatrix([[A.T * P + P * A + C.T * C, P * B], [B.T * P, Matrix([-k])]])
    assert find([*P, k], [psd(P), psd(-M)], minimize=k).values[k] == Rational(4, 7)


def test_values_are_short_though_the_data_are_floats():
    P, claims = lyapunov_inequalities(stable_matrix(4))
    assert all(v.q <= 10 and abs(v) < 1000 for v in find(P, claims).values.values())


@pytest.mark.parametrize("tolerance, digits", [(1e-2, 4), (1e-6, 8)])
def test_an_optimum_is_met_within_the_tolerance(tolerance, digits):
    A = stable_matrix(4)
    P, claims = lyapunov_inequalities(A)
    result = find(P, claims[1:], minimize=P.trace(), tolerance=tolerance)
    best = scipy.linalg.solve_continuous_lyapunov(A.T, -np.eye(4)).trace()
    assert 0 < P.trace().subs(result.values) / best - 1 < tolerance and not result.reason
    assert max(value.q for value in result.values.values()) <= 10**digits


def test_rounding_errors_in_the_data_do_not_mislead_the_scaling():
    fall = x**2 + 1e-17 * x * y + y**2 - x**4 - y**4
    claims = [p > 0, p * fall >= (x**2 + y**2) * (k - x**2 - y**2)]
    assert abs(find([k, p], claims, maximize=k).values[k] - 1) < 2e-6


def test_equations_that_the_claims_force_are_met_exactly():
    # The cubic terms must cancel, which ties the values to a long number.
    c = Rational(314159265358979, 10**14)
    result = find([p, q], [(p - c * q) * x**3 + q * x**2 >= x**2])
    assert result.values[p] == c * result.values[q] and result.values[q].q <= 10


@pytest.mark.parametrize(
    "unknowns, claims, hypotheses",
    [
        ([k], [k >= 1, k * x**2 <= x**2 / 2], []),
        ([k], [k * x > 0, k * x**2 <= 0], [x > 7, y > 5]),
        ([k], [k >= 0, x**2 >= x], []),
        ([k], [k * sin(2 * x) + cos(x) >= 1], []),
        ([k], [k * sympy.sqrt(x) >= 1], [x >= 0]),
        ([k], [abs(k - x) <= 1], [x >= 0, x <= 3]),
        ([k], [Eq(k * sympy.sqrt(1 + y**2), 1 / (1 + x**2))], []),
        ([k], [Implies(y <= x, x + k * (2 + 3 * y**2) <= 0), k >= -3], []),
        ([p, q], [Eq(x**2, p * x + q)], []),
        ([p, q], [Implies(x**2 <= 1, p * x + q < 0), Implies(x**2 >= 4, p * x + q > 0)], []),
        (*lyapunov_inequalities([[3, -2], [7, -6]]), []),
        (*lyapunov_inequalities(-stable_matrix(3)), []),
    ],
)
def test_an_infeasible_program_is_refuted_at_points(unknowns, claims, hypotheses):
    result = find(unknowns, claims, hypotheses, maximize=next(iter(unknowns)))
    assert result.status == "infeasible" and not result and not result.values
    assert all(h.subs(point) for h in hypotheses for point in result.points)
    verify(result.certificate, "-1 >= 0", result.certificate.given)
    assert len(result.certificate.given) == len(result.points)
    assert all(each.free_symbols <= set(unknowns) for each in result.certificate.given)


def test_the_hypotheses_of_a_refutation_are_the_claim_at_its_points():
    claim = Eq(x**2, p * x + q)
    result = find([p, q], [claim])
    verify(result.certificate, "-1 >= 0", [claim.subs(point) for point in result.points])


def test_points_that_the_hypotheses_exclude_refute_nothing():
    n = symbols("n", integer=True)
    assert find([k], [n**2 - n >= k, k >= 0], timeout=5).status != "infeasible"
    assert find([k], [x**3 + k >= 0], [y**2 < 0]).values == {k: 0}


def test_a_claim_that_may_be_undefined_is_named():
    assert "sqrt(x) is undefined" in find("k", "sqrt(x) <= x + k").reason


@pytest.mark.parametrize(
    "options, message",
    [
        ({"maximize": k, "minimize": k}, "not both"),
        ({"minimize": k + x}, "minimize must be"),
        ({"minimize": abs(k)}, "minimize takes"),
        ({"tolerance": 0}, "tolerance"),
        ({"tolerance": "1e-3"}, "tolerance"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        find([k], [x**2 >= k], **options)


@pytest.mark.parametrize(
    "name, variables, degree",
    [
        ("c1", x, 2),
        ("c", "x", 2),
        ("c", x, -1),
        ("c", x, 1.5),
        ("c", x, []),
        ("c", [x, y], 10**30),
        ("x", symbols("x1 x2"), 2),
    ],
)
def test_a_bad_template_is_refused(name, variables, degree):
    with pytest.raises(InputError):
        unknown_polynomial(name, variables, degree)
