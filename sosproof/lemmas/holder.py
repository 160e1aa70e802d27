"""The power-mean inequality, and from it the Hölder lift (2.5).

The paper compares (2.6) term by term, and the terms are exponentially many. Grouping them by two
indices at a time needs only Lemma 2.3 in two variables, and O(n²s) steps.
"""

from collections.abc import Sequence
from typing import Any

from sosproof.errors import InputError
from sosproof.kernel.terms import ONE, Term
from sosproof.lemmas import inputs
from sosproof.lemmas.means import PAIR, two_variables
from sosproof.lemmas.ranges import IndexRange
from sosproof.lemmas.steps import at_most, identical, instance, signs
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, lemma, multiply, rewrite
from sosproof.proof.signs import at_least, even_power, raised

MAX_ENTRIES = 200
MAX_PAIR_STEPS = 200_000  # of n²s


def _check_size(n: int, s: int) -> None:
    if n * n * s > MAX_PAIR_STEPS:
        raise InputError(f"With n={n} and s={s}, n²s is past the limit of {MAX_PAIR_STEPS:,}.")


def _moment_chain(
    over: IndexRange, p: Sequence[Certificate], w: Sequence[Certificate], m: Sequence[Term]
) -> Certificate:
    """m₁ˢ ≤ m₀ˢ⁻¹·m_s for the moments m_j = Σ pᵢwᵢʲ, j ≤ s, of nonnegative p and w."""
    p2, w2 = over.moved(p), over.moved(w)
    values, values2 = ([fact.relation.difference for fact in each] for each in (w, w2))
    weights = {(a, b): multiply(p[a], p2[b]) for a, b in over.pairs()}
    mass = rewrite(over.add(p), at_least(m[0]))
    mean = rewrite(over.add(map(multiply, p, w)), at_least(m[1]))
    chain = identical(at_most(m[1], m[1]))
    for j in range(2, len(m)):
        pairs = [
            multiply(
                both, instance(two_variables(j - 1), PAIR, (values[a], values2[b]), (w[a], w2[b]))
            )
            for (a, b), both in weights.items()
        ]
        link = rewrite(over.add_pairs(pairs), at_most(m[1] * m[j - 1], m[0] * m[j]))
        longer = add(multiply(mean, chain), multiply(raised(mass, j - 2), link))
        goal = at_most(m[1] ** j, m[0] ** (j - 1) * m[j])
        chain = rewrite(longer, goal, dict.fromkeys([m[0], m[1], m[j - 1], m[j]]))
    return chain


def power_mean(w: Any, s: int, weights: Any = None) -> Certificate:
    """(Σ pᵢwᵢ)ˢ ≤ (Σ pᵢ)ˢ⁻¹ · Σ pᵢwᵢˢ for nonnegative w and weights p, which default to 1.

    What is not evidently nonnegative becomes a hypothesis.

    >>> power_mean(["x", "y^2"], 3)
    <Certificate: (x + y^2)^3 <= 4*(x^3 + (y^2)^3), given x >= 0>
    >>> power_mean("x[i]^2", 2)
    <Certificate: Sum(x[i]^2, (i, 1, n))^2 <= n*Sum((x[i]^2)^2, (i, 1, n))>
    """
    s, named = inputs.integer("s", s), {} if weights is None else {"weights": weights}
    over, (values, *rest) = inputs.ranged(MAX_ENTRIES, None, w=w, **named)
    masses = rest[0] if rest else [ONE] * len(values)
    _check_size(len(values), s)
    inputs.check_power((a * b for a, b in zip(values, masses)), s)
    x, p = over.vector("w"), over.vector("p")
    given = [at_least(entry) for entry in x + p]
    assumed = [assume(each) for each in given]
    moments = [over.sum(a * b**j for a, b in zip(p, x)) for j in range(s + 1)]
    fact = _moment_chain(over, assumed[len(x) :], assumed[: len(x)], moments)
    general = lemma(fact, name=f"Power mean, {over.label}, s = {s}", given=given)
    return over.counted(instance(general, x + p, values + masses, signs(values + masses)))


def holder_lift(v: Any, d: int, s: int) -> Certificate:
    """(Σ vᵢᵈ)ˢ ≤ (Σ vᵢ^((d−2)s)) · (Σ vᵢ²)ˢ for polynomials v and an even d, in degree ds.

    v is a list of n ≤ 200 entries, with n²s ≤ 200,000, or a vector of every size such as "v[i]".

    >>> holder_lift(["x", "x + y"], 4, 3)
    <Certificate: (x^4 + (x + y)^4)^3 <= (x^6 + (x + y)^6)*(x^2 + (x + y)^2)^3>
    """
    d, s = inputs.even("d", d), inputs.integer("s", s)
    over, (terms,) = inputs.ranged(MAX_ENTRIES, v=v)
    _check_size(len(terms), s)
    inputs.check_power(terms, d * s)
    x, k = over.vector("v"), (d - 2) * s
    p, w, top = ([even_power(entry, j) for entry in x] for j in (2, d - 2, k))
    m, norm = [over.power_sum(x, 2 + (d - 2) * j) for j in range(s + 1)], over.power_sum(x, k)
    chain = lemma(_moment_chain(over, p, w, m), name="Power mean with weights v^2")
    # Each wᵢˢ is at most the sum of them all.
    last = rewrite(over.add(map(multiply, p, over.add_others(top))), at_most(m[s], m[0] * norm))
    fact = rewrite(
        add(chain, multiply(raised(over.add(p), s - 1), last)),
        at_most(m[1] ** s, norm * m[0] ** s),
        dict.fromkeys([m[0], m[1], m[s], norm]),
    )
    return over.counted(instance(lemma(fact, name=f"The lift (2.5), d = {d}, s = {s}"), x, terms))
