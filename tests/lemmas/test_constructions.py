"""AM-GM, the Hölder lift and the toolbox."""

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational

import sosproof
from sosproof import InputError, am_gm, holder_lift, load, rules, verify
from sosproof.lemmas.toolbox import square_monomials
from tests.lemmas.support import fractions, inner, judge, le, norm, polynomials, symbols, vectors

x, y = sympy.symbols("x y")


def signs(w):
    return [le(0, entry) for entry in w]


def means(w):
    return sympy.prod(w), sympy.S(norm(w, len(w))) / len(w)


def lift(v, d, s):
    return norm(v, d) ** s, norm(v, (d - 2) * s) * norm(v) ** s


@given(vectors(1, 8))
def test_am_gm(w):
    judge(am_gm(w), *means(w), signs(w))


@given(vectors())
def test_am_gm_of_sums_of_squares_needs_no_hypothesis(q):
    w = [entry**2 + i * x**4 for i, entry in enumerate(q)]
    judge(am_gm(w), *means(w))


@pytest.mark.parametrize("n", range(1, 10))
def test_am_gm_follows_the_chain_of_the_paper(n):
    w = symbols("w", n)
    proof = am_gm(w)
    assert proof.degree == n
    assert am_gm([entry**2 + 1 for entry in w]).degree == 2 * n
    links = [step for step in proof.steps() if step.name.startswith("Claim A.2")]
    assert len(links) == n - 1
    # R_k is a mean of monomials w_a^(n-k) times k other variables; at (2, 1, ..., 1) it is this.
    point = {entry: 1 + (entry == w[0]) for entry in w}
    for k, link in enumerate(links, 1):
        assert link.claim.lhs.xreplace(point) == Rational(2 ** (n - k) + 2 * k + n - 1 - k, n)


@given(vectors(), st.sampled_from([2, 4, 6]), st.integers(1, 3))
def test_holder_lift(v, d, s):
    judge(holder_lift(v, d, s), *lift(v, d, s))


@given(st.integers(1, 4), st.sampled_from([2, 4, 6]), st.integers(1, 5), st.integers(1, 3))
def test_degree_of_the_lift(n, d, s, power):
    assert holder_lift([v**power + 1 for v in symbols("v", n)], d, s).degree == d * s * power


def test_large_constructions_survive_a_file(tmp_path):
    w, v = symbols("x", 20), symbols("x", 12)
    for proof, claim, hypotheses, degree in (
        (am_gm(w), le(*means(w)), signs(w), 20),
        (holder_lift(v, 4, 16), le(*lift(v, 4, 16)), [], 64),
    ):
        proof.save(tmp_path / "large.json")
        assert verify(tmp_path / "large.json", claim, hypotheses).degree == degree
    with pytest.raises(sosproof.CertificateError):
        verify(load(tmp_path / "large.json"), le(2 * claim.lhs, claim.rhs))


def test_large_statements_of_polynomials_are_recognised():
    u = symbols("u", 12)
    v = [2 * a - b / 3 + 1 for a, b in zip(u, u[1:])] + [
        sympy.S(2),
        sympy.S(0),
        u[0],
        u[0],
        3 * u[1],
    ]
    verify(holder_lift(v, 4, 8), le(*lift(v, 4, 8)))
    w = [entry**2 + 1 for entry in v]
    verify(am_gm(w), le(*means(w)))


def test_steps_grow_polynomially():
    assert len(am_gm(symbols("w", 16)).steps()) < 8 * len(am_gm(symbols("w", 8)).steps())
    small, large = (len(holder_lift(symbols("v", n), 4, n).steps()) for n in (6, 12))
    assert large < 9 * small


@pytest.mark.parametrize(
    ("w", "hypotheses"),
    [
        (["x^2", "x*x*y^4", "(x^2 + 1)^3", 0, "1/2", 0.25], []),
        (["x", "x", "y^3", "x^2 - 1"], ["x >= 0", "y^3 >= 0", "x^2 - 1 >= 0"]),
        (["-x^2", -1], ["-x^2 >= 0", "-1 >= 0"]),
    ],
)
def test_only_what_is_not_evident_is_assumed(w, hypotheses):
    assert am_gm(w).statement.partition(", given ")[2] == ", ".join(hypotheses)


def test_sign_assumptions_count_as_hypotheses():
    p, q = sympy.symbols("p q", positive=True)
    n = sympy.Symbol("n", negative=True)
    w = [p, p * q + 1, -n, q**3, -2 * n * p]
    verify(am_gm(w), le(*means(w)))
    assert am_gm([p, "p"]).claim.free_symbols == {p}


def test_namesakes_stay_apart():
    w = [sympy.Dummy("w1"), sympy.Symbol("w1"), sympy.Symbol("w1", real=True)]
    judge(am_gm(w), *means(w), signs(w))


@pytest.mark.parametrize(
    "kind", [tuple, iter, np.array, sympy.Matrix, lambda v: [sympy.Poly(e, x, y) for e in v]]
)
def test_any_sequence_will_do(kind):
    v = [x + y, x * y]
    verify(holder_lift(kind(v), np.int64(4), sympy.Integer(2)), le(*lift(v, 4, 2)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: am_gm([]), "empty"),
        (lambda: am_gm("xy"), "list"),
        (lambda: am_gm(x), "list"),
        (lambda: am_gm(np.array(3)), "list"),
        (lambda: am_gm([None]), "polynomial"),
        (lambda: am_gm([1 / x]), "divides"),
        (lambda: am_gm([sympy.exp(x)]), "exp"),
        (lambda: am_gm(range(10**12)), "limit"),
        (lambda: am_gm([x**1000] * 50), "limit"),
        (lambda: holder_lift([x], 3, 2), "odd"),
        (lambda: holder_lift([x], 4, 0), "s=0"),
        (lambda: holder_lift([x], 4.5, 1), "integer"),
        (lambda: holder_lift([x], 4, True), "integer"),
        (lambda: holder_lift([x], 4, 10**9), "limit"),
        (lambda: holder_lift([x] * 100, 4, 100), "limit"),
        (lambda: holder_lift([x**100] * 30, 4, 100), "limit"),
        (lambda: sosproof.cauchy_schwarz([x], [x, y]), "same number"),
        (lambda: sosproof.quadratic_bound([[1, 0]], [x, y]), "1 by 2"),
        (lambda: sosproof.quadratic_bound([[x]], [y]), "rational"),
        (lambda: sosproof.quadratic_bound([[0, 1], [1, 0]], [x, y], 0), "1 is enough"),
        (lambda: sosproof.raise_both("x <= y", 2), "certificate"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def columns(count):
    rows = st.lists(st.tuples(*[polynomials()] * count), min_size=1, max_size=4)
    return rows.map(lambda rows: list(zip(*rows)))


@given(columns(2))
def test_cauchy_schwarz(pair):
    a, b = pair
    judge(sosproof.cauchy_schwarz(a, b), inner(a, b) ** 2, norm(a) * norm(b))


@given(columns(3))
def test_squared_triangle(three):
    a, b, c = map(sympy.Matrix, three)
    judge(sosproof.squared_triangle(a, b, c), norm(a - c), 2 * norm(a - b) + 2 * norm(b - c))


@given(columns(2), st.integers(1, 4), st.booleans())
def test_power_mean(pair, s, weighted):
    w, p = pair[0], pair[1] if weighted else [sympy.S(1)] * len(pair[0])
    proof = sosproof.power_mean(w, s, p if weighted else None)
    judge(proof, inner(p, w) ** s, sum(p) ** (s - 1) * inner(p, [e**s for e in w]), signs([*w, *p]))


@given(vectors(), st.data())
def test_quadratic_bound(u, data):
    n = len(u)
    M = sympy.Matrix(n, n, data.draw(st.lists(fractions(), min_size=n * n, max_size=n * n)))
    top = np.linalg.eigvalsh(np.array(M + M.T, dtype=float) / 2)[-1]
    bound = Rational(round(top * 1000) + 1, 1000)
    judge(sosproof.quadratic_bound(M, u, bound), inner(u, M * sympy.Matrix(u)), bound * norm(u))
    with pytest.raises(InputError):
        sosproof.quadratic_bound(M, u, bound - Rational(2, 1000))
    default = sosproof.quadratic_bound(M, symbols("u", n)).claim.rhs.coeff("u1", 2)
    assert top - 1e-12 <= default <= top + 0.1


@pytest.mark.parametrize("size", [1e-30, 1, 1e30])
def test_a_large_quadratic_form_keeps_its_numbers_short(size, tmp_path):
    M, u = np.random.default_rng(0).normal(size=(30, 30)) * size, symbols("u", 30)
    sosproof.quadratic_bound(M, u).save(tmp_path / "form.json")
    bound = load(tmp_path / "form.json").claim.rhs.coeff(u[0], 2)
    assert 1 <= bound / np.linalg.eigvalsh(M + M.T)[-1] * 2 < 1.02
    assert (tmp_path / "form.json").stat().st_size < 300_000


def test_a_large_quadratic_form_at_its_eigenvalue():
    u, ones = symbols("u", 30), np.ones((30, 30), dtype=int)
    verify(sosproof.quadratic_bound(ones, u), le(sum(u) ** 2, 30 * norm(u)))
    with pytest.raises(InputError, match="30 is enough"):
        sosproof.quadratic_bound(ones, u, 30 - Rational(1, 10**40))


@given(polynomials(), polynomials(), st.integers(1, 4), st.booleans())
def test_raise_both(a, b, k, turned):
    fact = sympy.Ge(b, a, evaluate=False) if turned else le(a, b)
    judge(sosproof.raise_both(rules.assume(fact), k), a**k, b**k, [fact, le(0, a)])


def test_raise_both_takes_a_proof_of_the_sign():
    sign = rules.rewrite(rules.square("x - 1"), "x^2 + 1 >= 2*x")
    proof = sosproof.raise_both(rules.assume("x^2 - 2*x + 1 <= y"), 2, sign)
    verify(proof, "(x - 1)^4 <= y^2", ["(x - 1)^2 <= y"])


@pytest.mark.parametrize("claim", ["x*y <= x^2 + y^2", "2*x^2 <= x^2"])
def test_square_monomials_refuses_other_terms(claim):
    with pytest.raises(sosproof.CertificateError):
        square_monomials(rules.assume(claim).relation)
