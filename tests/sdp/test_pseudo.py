import pickle
from concurrent.futures import ThreadPoolExecutor

import cvxopt.solvers
import numpy as np
import pytest
import sympy

from sosproof import InputError, SolverError, minimize, prove, pseudo_expectation
from sosproof.sdp import forms, sphere
from sosproof.sdp.backends import scs
from sosproof.sdp.moments import program

x, y, z = sympy.symbols("x y z")
MOTZKIN = "x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1"
SIGNS = ["x^2 = 1", "y^2 = 1", "z^2 = 1"]
SOLVERS = ["cvxopt", "scs", "sphere"]


def random_poly(n, degrees, seed):
    rng, u = np.random.default_rng(seed), sympy.symbols(f"u:{n}")
    rows = [tuple(row) for k in degrees for row in forms.exponents(n, k).tolist()]
    return sympy.Poly.from_dict(dict(zip(rows, rng.normal(size=len(rows)))), *u), u


def on_sphere(u, radius=1):
    return [sympy.Eq(sum(v**2 for v in u), radius**2)]


@pytest.mark.parametrize("solver", ["cvxopt", "scs"])
@pytest.mark.parametrize(
    ("objective", "constraints", "degree", "value"),
    [
        ("x*y", ["x^2 + y^2 = 1"], 2, 0.5),
        ("-(x*y + y*z + x*z)", SIGNS, 2, 1.5),
        ("-(x*y + y*z + x*z)", SIGNS, 4, 1),
        (f"1 - ({MOTZKIN})", ["x^2 + y^2 <= 4"], 6, 1),
        ("x*y", ["x + y = 2", "2*x + 2*y = 4", "3*x + 3*y >= 0"], 2, 1),
        ("x + y + z", ["x^2 = x", "y^2 = y", "z^2 = z", "x*y = 0", "y*z = 0", "x*z = 0"], 4, 1),
        ("x*y", ["x + y >= 2", "x + y <= 2"], 2, 1),
        ("1 - (x - 1)^2", [], 6, 1),
        ("x^4", ["x^2 + y^2 <= 4", "x + y = 0.001"], 6, (0.001 + 7.999999**0.5) ** 4 / 16),
        (3, [], 2, 3),
        ("-x^2", ["x = 100000"], 2, -1e10),
        ("-x^2", ["x >= 100000"], 4, -1e10),
        ("-x^2 - y^2", ["x*y = 10^10"], 4, -2e10),
        ("x + y", ["x^2 + y^2 <= 10^-12"], 4, 2**0.5 * 1e-6),
        ("x*y", ["x^2/10^8 + y^2*10^8 <= 1"], 4, 0.5),
        ("x*y/10^12", ["x^2 + y^2 = 1"], 4, 5e-13),
        ("x^3 - x", ["x >= 1000", "x <= 1001"], 4, 1001**3 - 1001),
        ("1 - (x - 1000)^4 - (y - 0.001)^2", [], 4, 1),
    ],
)
def test_values(objective, constraints, degree, value, solver, capfd):
    pE = pseudo_expectation(objective, constraints, degree=degree, solver=solver)
    assert pE.value == pytest.approx(value, rel=1e-5 if solver == "cvxopt" else 1e-3, abs=0)
    assert pE(1) == pytest.approx(1)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("solver", ["cvxopt", "scs"])
@pytest.mark.parametrize(
    ("objective", "constraints", "degree", "statuses"),
    [
        ("x", [], 2, ["unbounded"]),
        ("x^2", ["x >= 0", "x <= 1"], 2, ["unbounded"]),
        ("x/10^9 - y^2", [], 2, ["unbounded"]),
        (f"-({MOTZKIN})", [], 6, ["unbounded"]),
        ("x + y", ["(x - y)^2 <= 1"], 2, ["unbounded"]),
        ("x + y - (x - y)^2", [], 2, ["unbounded"]),
        ("x", ["x^2 - y^2 = 1"], 4, ["unbounded"]),
        ("-(x - y)^2 - (x/10^9 - 1)^2", [], 2, ["stalled"]),
        ("x", ["x^2 <= -1"], 2, ["infeasible"]),
        ("y", ["x^2 = -1"], 2, ["infeasible"]),
        ("x", ["x = 1", "x = 2"], 2, ["infeasible"]),
        ("x", ["x >= 10^-9", "x <= -10^-9"], 2, ["infeasible"]),
        (None, ["x - x > 0"], 2, ["infeasible"]),
    ],
)
def test_failures_say_why(objective, constraints, degree, statuses, solver):
    with pytest.raises(SolverError) as caught:
        pseudo_expectation(objective, constraints, degree=degree, solver=solver)
    assert caught.value.status in statuses


@pytest.mark.parametrize("solver", [None, "scs"])
@pytest.mark.parametrize(
    ("objective", "constraints", "value"),
    [
        ("x - x^2*(x - 1000)^2", [], 1000),
        ("x - x^2*(x - 1000)^2", ["x >= -1", "x <= 1100"], 1000),
        ("x - (x^2 + y^2)*((x - 300)^2 + (y + 500)^2)", [], 300),
        ("-100*(y - x^2)^2 - (1 - x)^2", [], 0),
        ("-(x^2 - 10^6)^2", [], 0),
        ("-(x^2 - 100)^2 - (y^2 - 10^4)^2", [], 0),
    ],
)
def test_a_far_or_narrow_peak_is_not_missed(objective, constraints, value, solver, capfd):
    pE = pseudo_expectation(objective, constraints, degree=4, solver=solver)
    assert pE.value == pytest.approx(value, rel=1e-5, abs=1e-4)
    assert capfd.readouterr() == ("", "")


def test_an_unfinished_solve_is_no_answer(monkeypatch):
    monkeypatch.setattr(scs, "MAX_ITERATIONS", 5)
    p, u = random_poly(4, [4], 0)
    with pytest.raises(SolverError, match="stalled"):
        pseudo_expectation(p, on_sphere(u), degree=4, solver="scs")


@pytest.mark.parametrize(
    ("degrees", "degree", "radius"),
    [([4], 4, 1), ([2], 4, 3), ([3], 4, 1), ([0, 1, 2, 3, 4], 4, 2), ([1, 4], 6, 1), ([1], 2, 5)],
)
def test_back_ends_agree_on_the_sphere(degrees, degree, radius):
    p, u = random_poly(4, degrees, 1)
    probe, _ = random_poly(4, range(3), 2)
    reference = pseudo_expectation(p, on_sphere(u, radius), degree=degree, solver="cvxopt")
    for solver in "scs", "sphere":
        pE = pseudo_expectation(p, on_sphere(u, radius), degree=degree, solver=solver)
        assert pE.value == pytest.approx(reference.value, rel=2e-4)
        assert pE(p) == pytest.approx(pE(p.as_expr())) == pytest.approx(pE.value)
        assert pE(probe) == pytest.approx(reference(probe), rel=0.01, abs=0.01)
        assert np.linalg.eigvalsh(pE.moment_matrix)[0] > -1e-3


def test_a_relaxation_that_is_not_tight():
    motzkin = "3*x^2*y^2*z^2 - x^4*y^2 - x^2*y^4 - z^6"
    for solver in "cvxopt", "sphere":
        pE = pseudo_expectation(motzkin, ["x^2 + y^2 + z^2 = 1"], degree=6, solver=solver)
        assert pE.value == pytest.approx(0.0045964, abs=1e-6)


@pytest.mark.parametrize("tolerance", [None, 1e-9])
def test_the_reference_favours_no_variable(tolerance):
    pE = pseudo_expectation(x**4 + y**4 + z**4, on_sphere([x, y, z]), degree=6, tolerance=tolerance)
    assert [pE(v**2) for v in (x, y, z)] == pytest.approx([1 / 3] * 3, abs=1e-4)
    assert pE.accuracy <= (tolerance or 1e-6)


def test_a_shifted_ellipsoid_is_a_sphere():
    pE = pseudo_expectation("x", ["(x - 5)^2 + 4*(y + 1)^2 = 9"], degree=4, solver="sphere")
    assert (pE.value, pE("y^3")) == pytest.approx((8, -1), abs=1e-4)


def test_size_picks_the_solver_and_tolerance_is_met():
    p, u = random_poly(12, [4], 3)
    pE = pseudo_expectation(p, on_sphere(u), degree=4, tolerance=1e-9)
    assert pE.solver == "sphere" and pE.accuracy <= 1e-9 and pE.gap < 1e-8
    assert pseudo_expectation(u[0], [sum(v**2 for v in u) <= 1], degree=4).solver == "scs"
    assert pseudo_expectation(x, [x**2 <= 1], degree=4).solver == "cvxopt"


def test_the_moment_matrix_matches_its_monomials():
    pE = pseudo_expectation(None, ["x >= 2", "x <= 3", "(y + 4)^2 + x^2 <= 16"], degree=4)
    assert pE.monomials == [1, x, y, x**2, x * y, y**2]
    assert np.allclose(pE.moment_matrix, [[pE(a * b) for a in pE.monomials] for b in pE.monomials])


def test_narrow_distributions_far_away_keep_their_precision():
    pE = pseudo_expectation("(x - 10^6)^4", ["(x - 10^6)^2 <= 1"], degree=4)
    assert pE("(x - 10^6)^2") == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("solver", SOLVERS)
def test_reweighing_is_lemma_3_2(solver):
    pE = pseudo_expectation(None, on_sphere([x, y, z], 2), degree=8, solver=solver)
    W, V, P = (x + 1) ** 2 + y**2, (y - z) ** 2, x**2 + x * y - x
    twice = pE.reweigh(W).reweigh(sympy.Poly(V))
    assert twice.degree == 4 and twice.moment_matrix.shape == (10, 10)
    assert twice(P) == pytest.approx(pE(W * V * P) / pE(W * V))
    assert twice(x**2 + y**2 + z**2) == pytest.approx(4, abs=1e-3)
    assert twice.sample(3, 0).shape == (3, 3)


def test_reweighing_picks_out_a_maximum():
    pE = pseudo_expectation(x**4 + y**4, on_sphere([x, y]), degree=6)
    assert pE.reweigh(x**2)(x**2) == pytest.approx(1, abs=1e-5)
    assert pE.reweigh(x**2).value == pytest.approx(1, abs=1e-5)
    assert pE.reweigh(x**4).value is None
    for W in -(x**2), x**2 * y**2, x + 2, x**6, 0, 3 * x**2 - y**2:
        with pytest.raises(InputError):
            pE.reweigh(W)


def test_samples_match_two_moments():
    pE = pseudo_expectation("x*y", ["(x - 3)^2 = 1", "y^2 <= 4", "x*y <= 1"], degree=4)
    rows = np.insert(pE.sample(200_000, random_state=0), 0, 1, axis=1)
    assert np.allclose(rows.T @ rows / len(rows), pE.moment_matrix[:3, :3], atol=0.05)
    assert np.array_equal(pE.sample(5, 1), pickle.loads(pickle.dumps(pE)).sample(5, 1))


def test_signs_of_symbols_and_irrational_numbers_are_read():
    t = sympy.Symbol("t", nonnegative=True)
    pE = pseudo_expectation(sympy.Poly(-t - sympy.sqrt(2) * x, t, x), [x**2 <= 2], degree=2)
    assert pE.value == pytest.approx(2, abs=1e-5)
    assert pE(sympy.pi * x**2) == pytest.approx(2 * np.pi, abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"degree": 3}, "odd"),
        ({"degree": 0}, "range"),
        ({"degree": 2.0}, "range"),
        ({"degree": 2, "maximize": x**4}, "degree 4"),
        ({"degree": 2, "given": [x**3 >= 1]}, "degree 3"),
        ({"degree": 2, "given": ["x != 0"]}, "!="),
        ({"degree": 2, "maximize": 1 / x}, "denominator"),
        ({"degree": 2, "maximize": "10^400*x", "given": ["x^2 = 1"]}, "range"),
        ({"degree": 2, "solver": "mosek"}, "unknown"),
        ({"degree": 2, "solver": "sphere", "given": ["x^2 <= 1"]}, "sphere"),
        ({"degree": 2, "tolerance": float("nan")}, "range"),
        ({"degree": 2, "tolerance": float("inf"), "solver": "scs"}, "range"),
        ({"degree": 2, "tolerance": 10**400}, "range"),
        ({"degree": 2, "tolerance": "1e-3"}, "not a number"),
        ({"degree": 2, "maximize": sympy.Poly(sympy.sin(x))}, "sin"),
        ({"degree": 8, "given": on_sphere(sympy.symbols("u:100"))}, "limit"),
        ({"degree": 8, "maximize": sum(sympy.symbols("u:100"))}, "limit"),
        ({"degree": 4, "solver": "cvxopt", "maximize": sum(sympy.symbols("u:30"))}, "limit"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(InputError, match=cause):
        pseudo_expectation(**arguments)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("tolerance", [1e300, np.float32(0.1)])
def test_a_loose_tolerance_still_gives_moments(tolerance, solver):
    pE = pseudo_expectation(x, on_sphere([x, y]), degree=4, solver=solver, tolerance=tolerance)
    assert pE.value == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("generator", [x**2, x * y, x + y, sympy.sqrt(2)])
def test_a_generator_need_not_be_a_symbol(generator, solver):
    poly = sympy.Poly({(1,): 1}, generator)
    pE, plain = (
        pseudo_expectation(p, on_sphere([x, y]), degree=2, solver=solver) for p in (poly, generator)
    )
    assert [pE.value, pE(poly)] == pytest.approx([plain.value] * 2)


def test_equalities_may_outnumber_variables():
    u = sympy.symbols("u:6")
    given = [sympy.Eq(a * b, a if a == b else 0) for i, a in enumerate(u) for b in u[i:]]
    given += [bound for a in u for bound in (a >= 0, a <= 1)]
    # The free variable leaves the program unboxed, so local search runs.
    assert pseudo_expectation(sum(u) - x**2, given, degree=2).value == pytest.approx(1, abs=1e-5)
    assert prove(sum(u) <= 1, given).status == "proved"
    assert minimize(-sum(u), given).lower == -1


@pytest.mark.parametrize(
    ("check", "most"),
    [
        (lambda n: program.check_size(n, 2), 340),
        (lambda n: program.check_size(n, 4), 47),
        (lambda n: program.check_size(n, 6), 20),
        (lambda n: sphere.check_size(n, 4), 76),
        (lambda n: sphere.check_size(n, 4, odd=True), 75),
        (lambda n: sphere.check_size(n, 6), 25),
        (lambda n: sphere.check_size(n, 6, odd=True), 24),
    ],
)
def test_the_limits_are_those_of_the_manual(check, most):
    check(most)
    with pytest.raises(InputError, match="limit"):
        check(most + 1)


def test_bad_use_of_a_result():
    pE = pseudo_expectation(x, [x**2 <= 1], degree=2)
    for misuse in (
        lambda: pE(y),
        lambda: pE(sympy.Poly(x**3)),
        lambda: pE.sample(-1),
        lambda: pE.sample(10**12),
        lambda: pE.sample(1, "seed"),
    ):
        with pytest.raises(InputError):
            misuse()


def test_threads_leave_cvxopt_options_alone(monkeypatch):
    monkeypatch.setitem(cvxopt.solvers.options, "maxiters", 1)
    before = dict(cvxopt.solvers.options)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda r: pseudo_expectation(x, [x**2 <= r * r], degree=4), range(1, 9))
        assert [pE.value for pE in found] == pytest.approx(range(1, 9), rel=1e-5)
    assert cvxopt.solvers.options == before
