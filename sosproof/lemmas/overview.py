"""Sections 1 to 3 of the paper, and Lemma 2.3 from its appendix."""

from typing import Any

from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ONE, ZERO, entry, product, total, variable
from sosproof.kernel.witness import eliminate
from sosproof.lemmas import inputs
from sosproof.lemmas.means import MAX_MEANS, PAIR, am_gm
from sosproof.lemmas.models import (
    AnyDictionary,
    Dictionary,
    as_dictionary,
    expectation,
    gaussian_moments,
)
from sosproof.lemmas.outcomes import gaussian_mean, gaussian_value, mean
from sosproof.lemmas.quadratic import gram_bound, quadratic_bound
from sosproof.lemmas.ranges import SymbolicRange
from sosproof.lemmas.steps import (
    at_most,
    dot,
    equal,
    identical,
    instance,
    monomial_term,
    power_sum,
    signs,
    variables,
)
from sosproof.lemmas.toolbox import cauchy_schwarz, lagrange, raise_both
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, equality, lemma, multiply, rewrite, scale, square
from sosproof.proof.signs import at_least, nonnegative, raised

MAX_GAUSSIAN = 8  # the dimension, where a Gaussian mean is multiplied out
NOISE = SymbolicRange.named("n", "klqr")  # of the standard Gaussian z in ξ = m + Vz


def sparsity(x: Any, d: int) -> Certificate:
    """(1.2): if τm of the m entries are not zero, mean(xᵢ^(d/2)·xⱼ^(d/2)) ≤ τ·mean(xₖᵈ).

    At a symbolic size both sides are multiplied by m², and bits w[i] mark the support.

    >>> sparsity(["a", 0, "b", 0], 2)
    <Certificate: ((a + b)/4)^2 <= (a^2 + b^2)/4/2>
    """
    d, (over, (terms,)) = inputs.even("d", d), inputs.ranged(x=x)
    if isinstance(over, SymbolicRange):
        inputs.avoid("x", terms, "tau w")
        return rules.substitute(_sparsity(over, d // 2), {over.vector("x")[0]: terms[0]})
    m, support = len(terms), [term for term in terms if term is not ZERO]
    if not support:
        raise InputError("x is zero; it needs an entry that is not.")
    y = variables("x", len(support))
    fact = rewrite(
        scale(fmpq(1, m * m), cauchy_schwarz([ONE] * len(y), [each ** (d // 2) for each in y])),
        at_most((power_sum(y, d // 2) / m) ** 2, fmpq(len(y), m) * (power_sum(y, d) / m)),
    )
    return instance(lemma(fact, name="(1.2)"), y, support)


def _sparsity(over: SymbolicRange, h: int) -> Certificate:
    (x,), (w,), count = over.vector("x"), over.vector("w"), variable("tau") * over.size
    plain, marked, norm = over.sum([x**h]), over.sum([w * x**h]), over.sum([x ** (2 * h)])
    bits = over.add([assume(equal(w**2, w))])
    outside = over.add([equality(assume(equal((1 - w) * x, 0)), x ** (h - 1))])
    fact = add(
        lagrange(over, [w], [x**h]),
        equality(add(bits, assume(equal(over.sum([w]), count))), -norm),
        equality(outside, -(plain + marked)),
    )
    return lemma(rewrite(fact, at_most(plain**2, count * norm)), name="(1.2)")


def _overcomplete(A: AnyDictionary) -> Relation:
    return at_most(A.columns.power_sum(A.v, 2), A.sigma * A.rows.power_sum(A.u, 2))


def dictionary(A: Any) -> Certificate:
    """‖Aᵀu‖² ≤ σ‖u‖², for a `Dictionary`, its rows, or a name.

    For a name, the hypothesis is the Gram form of the spectral bound: σI − AAᵀ = BBᵀ.

    >>> dictionary([[1, 0], ["3/5", "4/5"]])
    <Certificate: u1^2 + (3*u1/5 + 4*u2/5)^2 <= 8*(u1^2 + u2^2)/5>
    """
    A = as_dictionary(A)
    if isinstance(A, Dictionary):
        fact = quadratic_bound(A.gram, A.u, A.sigma)
    else:
        (atom,) = A.atom(0)
        gram = A.columns.sum([atom * A.rows.at(atom, A.rows.second.index)])
        fact = gram_bound(A.rows, gram, A.sigma)
    return lemma(rewrite(fact, _overcomplete(A)), name="Overcompleteness")


def spectral_bound(A: AnyDictionary) -> Certificate:
    """‖Aᵀu‖² ≤ σ‖u‖². The paper assumes it of every vector; for a symbol A we assume it of u."""
    return dictionary(A) if isinstance(A, Dictionary) else assume(_overcomplete(A))


def sup_bound(v: Any, d: int, t: Any = "t") -> Certificate:
    """(2.4): given vᵢ² ≤ t for each i, Σ vᵢᵈ ≤ t^(d/2−1) · Σ vᵢ².

    >>> sup_bound(["x", "y"], 6)
    <Certificate: x^6 + y^6 <= t^2*(x^2 + y^2), given x^2 <= t, y^2 <= t>
    """
    d, (over, (terms, (bound,))) = inputs.even("d", d, 4), inputs.ranged(scalars={"t": t}, v=v)
    x, top, power = over.vector("v"), variable("t"), d // 2 - 1
    each = [multiply(square(y), raise_both(assume(at_most(y**2, top)), power)) for y in x]
    fact = rewrite(over.add(each), at_most(over.power_sum(x, d), top**power * over.power_sum(x, 2)))
    given = [assume(at_most(term**2, bound)) for term in terms]
    return instance(lemma(fact, name="(2.4)"), [*x, top], [*terms, bound], given)


def monomial(w: Any, alpha: Any) -> Certificate:
    """Lemma 2.3: w^α ≤ Σ wᵢˢ with s = |α|, by way of Σ (αᵢ/s)·wᵢˢ.

    At a symbolic size each exponent has a free index, so α = (1, …, 1) covers every monomial.

    >>> monomial(["x", "y^2"], [2, 1])
    <Certificate: x^2*y^2 <= x^3 + (y^2)^3, given x >= 0>
    """
    over, (terms,) = inputs.ranged(w=w)
    exponents = inputs.multi_index("alpha", alpha, MAX_MEANS)
    s, x = sum(exponents), over.vector("w")
    inputs.check_power(terms, s)
    given = nonnegative(x)
    powers, norm = [raised(sign, s) for sign in given], over.power_sum(x, s)
    if isinstance(over, SymbolicRange):
        places = over.indices(len(exponents))
        factors = [over.at(x[0], i) for i in places]
        below = rewrite(over.add_others(powers)[0], at_most(x[0] ** s, norm))
        facts, bounds = (
            [rules.instance(each, {over.index: i}) for i in places] for each in (given[0], below)
        )
        spare = [scale(fmpq(a, s), bound) for a, bound in zip(exponents, bounds)]
    elif len(exponents) == len(terms):
        factors, facts = x, given
        spare = [scale(1 - fmpq(a, s), power) for a, power in zip(exponents, powers)]
    else:
        raise InputError(f"alpha has {len(exponents)} entries, but w has {len(terms)}.")
    repeated = [factor for factor, count in zip(factors, exponents) for _ in range(count)]
    small, means = monomial_term(factors, exponents), rules.substitute(am_gm(repeated), {}, facts)
    large = dot([fmpq(a, s) for a in exponents], [y**s for y in factors])
    weighted = lemma(rewrite(means, at_most(small, large)), name="Weighted AM-GM")
    fact = rewrite(add(weighted, *spare), at_most(small, norm))
    general = lemma(fact, name="Lemma 2.3", given=[sign.relation for sign in given])
    return instance(general, x, terms, signs(terms))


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

    A name M stands for every Ẽ uuᵀ, with Ẽ u = m and the Cholesky form M = mmᵀ + VVᵀ as a
    hypothesis. The claim is then E ξ = m and E ξξᵀ = M, for ξ = m + Vz.

    >>> two_moments([[1, 2], [2, 5]])
    <Certificate: q0_0 + 2*q0_1 + 5*q1_1 = q0_0 + 2*q0_1 + 5*q1_1>
    """
    if inputs.is_name(moments):
        return _two_moments(inputs.symbol_name("moments", moments, "N V m n p z"))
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


def _two_moments(name: str) -> Certificate:
    places = SymbolicRange.named("n").indices(2)
    means, rows = [entry("m", i) for i in places], [entry("V", i, NOISE.index) for i in places]
    forms, second = list(zip(means, rows)), entry(name, *places)
    xi = [gaussian_value(NOISE, form) for form in forms]
    cholesky = assume(equal(product(means) + NOISE.sum([product(rows)]), second))
    return lemma(
        rewrite(gaussian_mean(NOISE, forms[:1]), equal(mean(xi[0]), means[0])),
        rewrite(add(gaussian_mean(NOISE, forms), cholesky), equal(mean(product(xi)), second)),
        name="Lemma 3.1",
    )


def reweigh(squares: Any, p: Any) -> Certificate:
    """Lemma 3.2: W·p² ≥ 0 for W = Σ qᵢ², so Ẽ(W·)/Ẽ W is a pseudo-expectation.

    >>> reweigh(["x", "y"], "x - y^2").degree
    6
    """
    over, (q, (poly,)) = inputs.ranged(scalars={"p": p}, squares=squares)
    x, y = over.vector("q"), variable("p")
    fact = rewrite(over.add(square(root * y) for root in x), at_least(over.power_sum(x, 2) * y**2))
    return instance(lemma(fact, name="Lemma 3.2"), [*x, y], [*q, poly])
