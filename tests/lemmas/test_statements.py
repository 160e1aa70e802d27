"""Each statement of the paper at drawn parameters, against its meaning written out in sympy."""

from itertools import product

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational

from sosproof import InputError, verify
from sosproof.lemmas import decomposition, learning, overview, refined, sampling, scalars
from sosproof.lemmas.models import Dictionary, Distribution
from sosproof.syntax.symbolic import rational
from tests.lemmas.support import (
    SYMBOLS,
    dictionaries,
    fractions,
    inner,
    judge,
    le,
    mean,
    models,
    nice,
    norm,
    polynomials,
    symbols,
    unit_vectors,
    vectors,
)

few = settings(max_examples=15)
positive = fractions(Rational(1, 4), 2)
degrees = st.sampled_from([2, 4, 6])
directions = st.integers(1, 3).flatmap(unit_vectors)


def frame(atoms):
    """u, Aᵀu and σ."""
    u = symbols("u", len(atoms[0]))
    return u, [inner(atom, u) for atom in atoms], rational(Dictionary(atoms).sigma)


def tau_of(x, d):
    indices = [a for a in product(range(d), repeat=x.dimension) if sum(a) == d]
    mixed = [mean(x, lambda p, a=a: sympy.prod(map(pow, p, a))) for a in indices]
    return max(mixed, default=0) / mean(x, lambda p: p[0] ** d)


def sample_mean(x, v, i):
    return mean(x, lambda p: p[i] ** 2 * inner(p, v) ** 2) / mean(x, lambda p: p[i] ** 4)


@few
@given(vectors().filter(any), degrees)
def test_sparsity(x, d):
    m, tau = len(x), Rational(sum(entry != 0 for entry in x), len(x))
    judge(overview.sparsity(x, d), (norm(x, d // 2) / m) ** 2, tau * norm(x, d) / m)


@few
@given(dictionaries())
def test_dictionary(atoms):
    u, v, sigma = frame(atoms)
    judge(overview.dictionary(atoms), norm(v), sigma * norm(u))


@few
@given(vectors(), st.sampled_from([4, 6, 8]), polynomials())
def test_sup_bound(v, d, t):
    bounds = [le(entry**2, t) for entry in v]
    judge(overview.sup_bound(v, d, t), norm(v, d), t ** (d // 2 - 1) * norm(v), bounds)


@few
@given(vectors(1, 3), st.data())
def test_monomial(w, data):
    alpha = data.draw(st.tuples(*[st.integers(0, 3)] * len(w)).filter(any))
    small = sympy.prod(map(pow, w, alpha))
    judge(overview.monomial(w, alpha), small, norm(w, sum(alpha)), [le(0, e) for e in w])


@few
@given(polynomials(), polynomials())
def test_cubic_example(a, b):
    judge(overview.cubic_example(a, b), a**3 * b, a**4 + b**4)


@few
@given(st.lists(st.tuples(fractions(), fractions()), min_size=1, max_size=4))
def test_two_moments(points):
    rows = sympy.Matrix([[1, *point] for point in points])
    moments = rows.T * rows / len(points)
    q = sum(sympy.Symbol(f"q{i}_{j}") * moments[i, j] for i in range(3) for j in range(i, 3))
    claim = verify(overview.two_moments(moments)).claim
    assert isinstance(claim, sympy.Eq)
    assert claim.lhs == claim.rhs == q


@few
@given(vectors(), polynomials())
def test_reweigh(q, p):
    judge(overview.reweigh(q, p), 0, norm(q) * p**2)


@few
@given(st.tuples(st.integers(1, 2), st.integers(1, 2), st.integers(0, 2)), nice(3))
def test_niceness(half, distribution):
    alpha, h, x, t = [2 * a for a in half], sum(half), symbols("x", 3), sympy.Symbol("t")
    rest = inner([half[0] - 1, half[1] - 1, half[2]], [entry ** (2 * h) for entry in x])
    small, large = (
        t ** (h - 2) * sympy.prod(map(pow, x, alpha)),
        2 * (x[0] * x[1]) ** h + t**h * rest,
    )
    judge(learning.niceness(alpha), small, large / h, [le(0, t), le(0, x[0] * x[1])])
    assert "<=" in scalars.niceness(distribution, alpha)


@few
@given(models(), degrees)
def test_moment_sandwich(model, d):
    atoms, x = model
    u, v, sigma = frame(atoms)
    moment = mean(x, lambda p: inner(p, v) ** d) / mean(x, lambda p: p[0] ** d)
    proof = learning.moment_sandwich(atoms, x, d)
    judge(proof, norm(v, d), moment)
    judge(proof, moment, norm(v, d) + tau_of(x, d) * sigma**d * d**d * norm(u) ** (d // 2))
    assert proof.degree == d


@few
@given(degrees, st.data())
def test_coefficient_closeness(d, data):
    monomials = st.lists(st.sampled_from(SYMBOLS), min_size=d, max_size=d).map(sympy.prod)
    terms = data.draw(st.dictionaries(monomials, fractions().filter(bool), min_size=1, max_size=5))
    q = inner(terms, terms.values())
    u = list(q.free_symbols)
    for sign in (1, -1):
        large = max(map(abs, terms.values())) * len(u) ** d * norm(u) ** (d // 2)
        judge(learning.coefficient_closeness(q), sign * q, large)


@few
@given(directions, positive)
def test_conditional_mean(c, M):
    u, claim = symbols("u", len(c)), verify(sampling.conditional_mean(c, M)).claim
    assert isinstance(claim, sympy.Eq)
    assert [(side - M * inner(c, u) ** 2 - norm(u)).expand() for side in claim.args] == [0, 0]


@few
@given(degrees, fractions(1, 9), positive, polynomials())
def test_weight_and_boosts(k, M, rho, alpha):
    q = k // 2
    w, tail = (alpha**2 + 1 / M) ** q, (1 - 1 / M) ** q
    judge(sampling.weight(k, M, alpha), (1 - 2 / M) * w - tail, w * alpha**2)
    small = (1 - 2 / M - tail / rho) * w + tail / rho * (alpha**k - rho)
    judge(sampling.boost(k, M, rho, alpha), small, w * alpha**2)
    small = (rho - 1 / M) * w + rho / q * (alpha**k - rho**q)
    judge(sampling.sharp_boost(k, M, rho, alpha), small, w * alpha**2)


@few
@given(directions, positive, fractions(1, 5))
def test_second_moment(c, mu2, kurtosis):
    u, v = symbols("u", len(c)), symbols("v", len(c))
    a, b = inner(c, u), inner(c, v)
    p, q, r = norm(u) - a**2, norm(v) - b**2, inner(u, v) - a * b
    # Isserlis' theorem.
    both = kurtosis * (mu2 * a * b) ** 2 + mu2 * (a**2 * q + b**2 * p + 4 * a * b * r)
    large = max(3, kurtosis) * (mu2 * a**2 + p) * (mu2 * b**2 + q)
    judge(sampling.second_moment(c, mu2, kurtosis * mu2**2), both + p * q + 2 * r**2, large)


@given(st.lists(st.tuples(positive, fractions(0, 9)), min_size=1, max_size=5), fractions(1, 3))
def test_ratio_has_hypotheses_that_every_distribution_meets(pairs, lam):
    x = Distribution([(a, a + extra) for a, extra in pairs])
    size = mean(x, lambda point: point[1])
    epsilon, t = (
        mean(x, lambda point: point[0]) / size,
        mean(x, lambda point: point[1] ** 2) / size**2,
    )

    def good(point):
        return int(bool(point[0] <= lam * epsilon * point[1]))

    on_good = mean(x, lambda point: good(point) * point[1]) / size
    values = dict(zip(sympy.symbols("a q p g"), (epsilon, t, mean(x, good), on_good)))
    proof = verify(sampling.ratio(epsilon, lam, t))
    assert all(each.xreplace(values) for each in (*proof.given, proof.claim))
    assert proof.claim.rhs == (1 - 1 / lam) ** 2 / t
    assert f"probability {mean(x, good)} >= {proof.claim.rhs}" in scalars.ratio(x, lam)


def test_ratio_constant():
    delta, lam = sympy.symbols("delta lam")
    hypotheses = [delta >= 0, delta <= 1, lam >= 1 + delta]
    judge(sampling.ratio_constant(), (delta * lam) ** 2, 9 * (lam - 1) ** 2, hypotheses)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_gaussian_round(n):
    m = sympy.Matrix(symbols("m", n))
    V = sympy.Matrix([symbols(f"v{j + 1}_", n) for j in range(n)]).T
    S = V * V.T
    second = norm(m) + S.trace()
    judge(sampling.gaussian_round(n), second**2 + 2 * norm(S) + 4 * inner(m, S * m), 3 * second**2)


@few
@given(dictionaries(), st.sampled_from([4, 6]), st.integers(1, 3), fractions(0, 1))
def test_column(atoms, d, s, rho):
    u, v, sigma = frame(atoms)
    proof = decomposition.column(atoms, d, s, rho)
    judge(proof, (rho / sigma) ** s, norm(v, (d - 2) * s), [le(rho, norm(v, d))], [u])
    assert proof.degree == d * s <= 3 * (d - 2) * s


@pytest.mark.parametrize("n", [1, 2, 4])
def test_triangle(n):
    s, c, u = (symbols(prefix, n) for prefix in "scu")
    large = 4 - 2 * inner(s, c) ** 2 - 2 * inner(c, u) ** 2
    judge(decomposition.triangle(n), 1 - inner(s, u) ** 2, large, spheres=[s, c, u])


@few
@given(dictionaries(), st.sampled_from([4, 6]), fractions(0, 1))
def test_acceptance(atoms, d, t):
    u, v, sigma = frame(atoms)
    far = [le(entry**2, t) for entry in v]
    judge(decomposition.acceptance(atoms, d, t), norm(v, d), sigma * t ** (d // 2 - 1), far, [u])


@few
@given(models(), st.integers(1, 3), st.integers(0, 2))
def test_sample_mean_and_its_powers(model, k, i):
    atoms, x = model
    (u, v, sigma), i = frame(atoms), i % len(atoms)
    w, top = sample_mean(x, v, i), v[i] ** 2 + tau_of(x, 4) * sigma * norm(u)
    for power, proof in (
        (1, refined.sample_mean(atoms, x, i)),
        (k, refined.product_sandwich(atoms, x, k, i)),
    ):
        judge(proof, v[i] ** (2 * power), w**power)
        judge(proof, w**power, top**power)


@few
@given(st.integers(1, 6), fractions(0, 1))
def test_binomial(k, share):
    a, b = sympy.symbols("alpha beta")
    small, large = share / (2 + 2 * k), 3 * share
    for tau, factor, proof in (
        (small, 1 + 2 * (1 + k) * small, refined.binomial(k, small)),
        (large, (1 + large) ** (1 + k) - large ** (1 + k), refined.sharp_binomial(k, large)),
    ):
        right = factor * a * b**k + (tau * b) ** (1 + k)
        judge(proof, (a + tau * b) ** (1 + k), right, [a >= 0, a <= b])


@few
@given(models(), st.integers(1, 2), fractions(0, 1))
def test_sample_boost(model, k, rho):
    atoms, x = model
    u, v, sigma = frame(atoms)
    alpha, w, tau = v[0] ** 2, sample_mean(x, v, 0) ** (1 + k), tau_of(x, 4) * sigma
    share = rho / ((1 + tau) ** (1 + k) - tau ** (1 + k) + tau)
    small = share * w + alpha ** (1 + 2 * k) - rho * alpha + share * tau * (alpha - tau**k)
    proof = refined.sample_boost(atoms, x, k, rho)
    judge(proof, small, w * alpha**k, spheres=[u])
    assert proof.degree <= 2 * (1 + 2 * k)


@few
@given(dictionaries(), st.integers(1, 3), fractions(0, 1), st.data())
def test_averaging(atoms, k, rho, data):
    u, v, sigma = frame(atoms)
    light = data.draw(st.sets(st.integers(0, len(v) - 1)))
    parts = [e**2 if i in light else e ** (2 + 2 * k) - rho * e**2 for i, e in enumerate(v)]
    proof = refined.averaging(atoms, k, rho, light)
    judge(proof, norm(v, 2 + 2 * k), rho * sigma + sum(parts), spheres=[u])
    assert proof.degree <= 2 + 2 * k


PLANE = [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Dictionary([[1, 1]]), "squared norm 2"),
        (lambda: Dictionary([[1, 0], [1]]), "same length"),
        (lambda: overview.dictionary(Dictionary([[1], [1]], sigma="3/2")), "2 is enough"),
        (lambda: Distribution(PLANE, ["1/2", "1/3"]), "sum to exactly 1"),
        (lambda: Distribution(PLANE, [1]), "2 probabilities"),
        (lambda: Distribution.signed([[1] * 100]), "limit"),
        (lambda: learning.moment_sandwich(PLANE, [[1, 1]], 4), "not 0"),
        (lambda: learning.moment_sandwich(PLANE, [[1, 0], [0, 2]], 4), "one number"),
        (lambda: learning.moment_sandwich(PLANE, [[1]], 4), "for 2 atoms"),
        (lambda: learning.niceness([4, 0]), "at least two"),
        (lambda: learning.coefficient_closeness("x^2 + y"), "form"),
        (lambda: overview.sparsity([0, 0], 4), "zero"),
        (lambda: overview.monomial(["x"], [1, 1]), "2 entries"),
        (lambda: overview.two_moments([[1, 2], [2, 3]]), "semidefinite"),
        (lambda: sampling.weight(4, "1/2"), "M=1/2"),
        (lambda: sampling.boost(4, 2, 0), "positive"),
        (lambda: sampling.second_moment([1], 2, 3), "not moments"),
        (lambda: refined.binomial(3, 1), "sharp_binomial"),
        (lambda: refined.sample_mean(PLANE, PLANE, 2), "i=2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
