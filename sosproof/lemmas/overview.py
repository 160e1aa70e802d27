"""Sections 1 to 3 of the paper, and Lemma 2.3 from its appendix."""

from typing import Any

from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.terms import ONE, ZERO, total, variable
from sosproof.kernel.witness import eliminate
from sosproof.lemmas import inputs
from sosproof.lemmas.means import MAX_MEANS, PAIR, am_gm
from sosproof.lemmas.models import Dictionary, expectation, gaussian_moments
from sosproof.lemmas.quadratic import quadratic_bound
from sosproof.lemmas.steps import at_most, dot, equal, identical, instance, power_sum, variables
from sosproof.lemmas.toolbox import cauchy_schwarz, monomial_term, raise_both
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, lemma, multiply, rewrite, scale, square
from sosproof.proof.signs import at_least, nonnegative, raised

MAX_GAUSSIAN = 8  # the dimension, where a Gaussian mean is multiplied out


def sparsity(x: Any, d: int) -> Certificate:
    """(1.2): if τm of the m entries are not zero, mean(xᵢ^(d/2)·xⱼ^(d/2)) ≤ τ·mean(xₖᵈ).

    >>> sparsity(["a", 0, "b", 0], 2)
    <Certificate: ((a + b)/4)^2 <= (a^2 + b^2)/4/2>
    """
    d, (terms,) = inputs.even("d", d), inputs.vectors(x=x)
    m, support = len(terms), [term for term in terms if term is not ZERO]
    if not support:
        raise InputError("x is zero; it needs an entry that is not.")
    y = variables("x", len(support))
    fact = rewrite(
        scale(fmpq(1, m * m), cauchy_schwarz([ONE] * len(y), [entry ** (d // 2) for entry in y])),
        at_most((power_sum(y, d // 2) / m) ** 2, fmpq(len(y), m) * (power_sum(y, d) / m)),
    )
    return instance(lemma(fact, name="(1.2)"), y, support)


def dictionary(A: Any) -> Certificate:
    """‖Aᵀu‖² ≤ σ‖u‖², for a `Dictionary` or its rows.

    >>> dictionary([[1, 0], ["3/5", "4/5"]])
    <Certificate: u1^2 + (3*u1/5 + 4*u2/5)^2 <= 8*(u1^2 + u2^2)/5>
    """
    A = Dictionary.of(A)
    goal = at_most(power_sum(A.v, 2), A.sigma * power_sum(A.u, 2))
    return lemma(rewrite(quadratic_bound(A.gram, A.u, A.sigma), goal), name="Overcompleteness")


def sup_bound(v: Any, d: int, t: Any = "t") -> Certificate:
    """(2.4): given vᵢ² ≤ t for each i, Σ vᵢᵈ ≤ t^(d/2−1) · Σ vᵢ².

    >>> sup_bound(["x", "y"], 6)
    <Certificate: x^6 + y^6 <= t^2*(x^2 + y^2), given x^2 <= t, y^2 <= t>
    """
    d, v = inputs.even("d", d, 4), inputs.entries("v", v)
    terms, (bound, *_) = inputs.vectors(v=v, t=[t] * len(v))
    x, top, power = variables("v", len(v)), variable("t"), d // 2 - 1
    each = [multiply(square(y), raise_both(assume(at_most(y**2, top)), power)) for y in x]
    fact = rewrite(add(*each), at_most(power_sum(x, d), top**power * power_sum(x, 2)))
    given = [assume(at_most(term**2, bound)) for term in terms]
    return instance(lemma(fact, name="(2.4)"), [*x, top], [*terms, bound], given)


def monomial(w: Any, alpha: Any) -> Certificate:
    """Lemma 2.3: w^α ≤ Σ wᵢˢ with s = |α|, by way of Σ (αᵢ/s)·wᵢˢ.

    >>> monomial(["x", "y^2"], [2, 1])
    <Certificate: x^2*y^2 <= x^3 + (y^2)^3, given x >= 0>
    """
    (terms,), exponents = inputs.vectors(w=w), inputs.multi_index("alpha", alpha, MAX_MEANS)
    if len(exponents) != len(terms):
        raise InputError(f"alpha has {len(exponents)} entries, but w has {len(terms)}.")
    s, x = sum(exponents), variables("w", len(terms))
    inputs.check_power(terms, s)
    signs = nonnegative(x)
    weighted = rewrite(
        am_gm([entry for entry, count in zip(x, exponents) for _ in range(count)]),
        at_most(
            monomial_term(x, exponents), dot([fmpq(a, s) for a in exponents], [y**s for y in x])
        ),
    )
    spare = [scale(1 - fmpq(a, s), raised(sign, s)) for a, sign in zip(exponents, signs)]
    fact = rewrite(
        add(lemma(weighted, name="Weighted AM-GM"), *spare),
        at_most(monomial_term(x, exponents), power_sum(x, s)),
    )
    general = lemma(fact, name="Lemma 2.3", given=[sign.relation for sign in signs])
    return instance(general, x, terms, nonnegative(terms))


def cubic_example(w1: Any = "w1", w2: Any = "w2") -> Certificate:
    """w₁³w₂ ≤ w₁⁴ + w₂⁴ in the paper's three steps. No sign is needed.

    >>> cubic_example()
    <Certificate: w1^3*w2 <= w1^4 + w2^4>
    """
    (first,), (second,) = inputs.vectors(w1=[w1], w2=[w2])
    (a, b), (x, y), half = PAIR, variables("w", 2), fmpq(1, 2)
    two = rewrite(scale(half, square(a - b)), at_most(a * b, a**2 / 2 + b**2 / 2))
    two = lemma(two, name="AM-GM for two squares")
    chain = [
        x**3 * y,
        x**4 / 2 + x**2 * y**2 / 2,
        x**4 / 2 + (x**4 / 2 + y**4 / 2) / 2,
        x**4 + y**4,
    ]
    reasons = [
        instance(two, PAIR, (x**2, x * y)),
        scale(half, instance(two, PAIR, (x**2, y**2))),
        add(scale(fmpq(1, 4), square(x**2)), scale(fmpq(3, 4), square(y**2))),
    ]
    links = [rewrite(why, at_most(*pair)) for why, *pair in zip(reasons, chain, chain[1:])]
    fact = lemma(rewrite(add(*links), at_most(chain[0], chain[-1])), name="Example of Lemma 2.3")
    return instance(fact, (x, y), (first, second))


def two_moments(moments: Any) -> Certificate:
    """Lemma 3.1: a Gaussian ξ has E Q(ξ) = Ẽ Q(u) for every quadratic Q.

    `moments` is the matrix Ẽ (1, u)(1, u)ᵀ, which may be singular. The certificate's variables are
    the coefficients of Q; its left side is computed from ξ = mean + Σ ζⱼlⱼ.

    >>> two_moments([[1, 2], [2, 5]])
    <Certificate: q0_0 + 2*q0_1 + 5*q1_1 = q0_0 + 2*q0_1 + 5*q1_1>
    """
    rows = inputs.matrix("moments", moments, MAX_GAUSSIAN + 1)
    factors = eliminate(rows) if len(rows) == len(rows[0]) and rows[0][0] == 1 else None
    if factors is None:
        raise InputError("moments must be symmetric and positive semidefinite, with first entry 1.")
    # The first factor is the mean, and the others factor the covariance.
    zeta = variables("z", len(factors) - 1)
    xi = [dot(row, [ONE, *zeta]) for row in zip(*(line for _, line in factors))]
    q = {(i, j): variable(f"q{i}_{j}") for i in range(len(xi)) for j in range(i, len(xi))}
    gaussian = {z: gaussian_moments(variance) for z, (variance, _) in zip(zeta, factors[1:])}
    sampled = expectation(total(q[i, j] * xi[i] * xi[j] for i, j in q), gaussian)
    pseudo = dot([rows[i][j] for i, j in q], q.values())
    return lemma(identical(equal(sampled, pseudo)), name="Lemma 3.1")


def reweigh(squares: Any, p: Any) -> Certificate:
    """Lemma 3.2: W·p² ≥ 0 for W = Σ qᵢ², so Ẽ(W·)/Ẽ W is a pseudo-expectation.

    >>> reweigh(["x", "y"], "x - y^2").degree
    6
    """
    squares = inputs.entries("squares", squares)
    q, (poly, *_) = inputs.vectors(squares=squares, p=[p] * len(squares))
    x, y = variables("q", len(q)), variable("p")
    fact = rewrite(add(*(square(entry * y) for entry in x)), at_least(power_sum(x, 2) * y**2))
    return instance(lemma(fact, name="Lemma 3.2"), [*x, y], [*q, poly])
