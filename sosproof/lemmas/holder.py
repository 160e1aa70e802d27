"""The power-mean inequality, and from it the Hölder lift (2.5).

The paper compares (2.6) term by term, and the terms are exponentially many. Grouping them by two
indices at a time needs only Lemma 2.3 in two variables, and O(n²s) steps.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from sosproof.errors import InputError
from sosproof.kernel.terms import Term, total
from sosproof.lemmas import inputs
from sosproof.lemmas.means import PAIR, two_variables
from sosproof.lemmas.steps import at_most, identical, instance, power_sum, variables
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, lemma, multiply, rewrite
from sosproof.proof.signs import at_least, even_power, nonnegative, raised

MAX_ENTRIES = 200
MAX_PAIR_STEPS = 200_000  # of n²s


def _check_size(n: int, s: int) -> None:
    if n * n * s > MAX_PAIR_STEPS:
        raise InputError(f"With n={n} and s={s}, n²s is past the limit of {MAX_PAIR_STEPS:,}.")


def _moment_chain(
    p: Sequence[Certificate], w: Sequence[Certificate], m: Sequence[Term]
) -> Certificate:
    """m₁ˢ ≤ m₀ˢ⁻¹·m_s for the moments m_j = Σ pᵢwᵢʲ, j ≤ s, of nonnegative p and w."""
    values = [fact.relation.difference for fact in w]
    weights = {(a, b): multiply(p[a], p[b]) for a, b in combinations(range(len(p)), 2)}
    mass = rewrite(add(*p), at_least(m[0]))
    mean = rewrite(add(*map(multiply, p, w)), at_least(m[1]))
    chain = identical(at_most(m[1], m[1]))
    for j in range(2, len(m)):
        pairs = [
            multiply(
                both, instance(two_variables(j - 1), PAIR, (values[a], values[b]), (w[a], w[b]))
            )
            for (a, b), both in weights.items()
        ]
        link = rewrite(add(*pairs), at_most(m[1] * m[j - 1], m[0] * m[j]))
        longer = add(multiply(mean, chain), multiply(raised(mass, j - 2), link))
        goal = at_most(m[1] ** j, m[0] ** (j - 1) * m[j])
        chain = rewrite(longer, goal, dict.fromkeys([m[0], m[1], m[j - 1], m[j]]))
    return chain


def power_mean(w: Any, s: int, weights: Any = None) -> Certificate:
    """(Σ pᵢwᵢ)ˢ ≤ (Σ pᵢ)ˢ⁻¹ · Σ pᵢwᵢˢ for nonnegative w and weights p, which default to 1.

    What is not evidently nonnegative becomes a hypothesis.

    >>> power_mean(["x", "y^2"], 3)
    <Certificate: (x + y^2)^3 <= 4*(x^3 + (y^2)^3), given x >= 0>
    """
    s, w = inputs.integer("s", s), inputs.entries("w", w, MAX_ENTRIES)
    n = len(w)
    _check_size(n, s)
    values, masses = inputs.vectors(w=w, weights=[1] * n if weights is None else weights)
    inputs.check_power((a * b for a, b in zip(values, masses)), s)
    x, p = variables("w", n), variables("p", n)
    given = [at_least(entry) for entry in x + p]
    signs = [assume(each) for each in given]
    moments = [total(a * b**j for a, b in zip(p, x)) for j in range(s + 1)]
    fact = _moment_chain(signs[n:], signs[:n], moments)
    general = lemma(fact, name=f"Power mean, n = {n}, s = {s}", given=given)
    return instance(general, x + p, values + masses, nonnegative(values + masses))


def holder_lift(v: Any, d: int, s: int) -> Certificate:
    """(Σ vᵢᵈ)ˢ ≤ (Σ vᵢ^((d−2)s)) · (Σ vᵢ²)ˢ for polynomials v and an even d, in degree ds.

    v may have n ≤ 200 entries, with n²s ≤ 200,000.

    >>> holder_lift(["x", "x + y"], 4, 3)
    <Certificate: (x^4 + (x + y)^4)^3 <= (x^6 + (x + y)^6)*(x^2 + (x + y)^2)^3>
    """
    d, s = inputs.even("d", d), inputs.integer("s", s)
    (terms,) = inputs.vectors(MAX_ENTRIES, v=v)
    n, k = len(terms), (d - 2) * s
    _check_size(n, s)
    inputs.check_power(terms, d * s)
    x = variables("v", n)
    p, w, top = ([even_power(entry, j) for entry in x] for j in (2, d - 2, k))
    m = [power_sum(x, 2 + (d - 2) * j) for j in range(s + 1)]
    chain = lemma(_moment_chain(p, w, m), name="Power mean with weights v^2")
    # Each wᵢˢ is at most the sum of them all.
    spare = add(*(multiply(p[i], add(*top[:i], *top[i + 1 :])) for i in range(n)))
    last = rewrite(spare, at_most(m[s], m[0] * power_sum(x, k)))
    fact = rewrite(
        add(chain, multiply(raised(add(*p), s - 1), last)),
        at_most(m[1] ** s, power_sum(x, k) * m[0] ** s),
        dict.fromkeys([m[0], m[1], m[s], power_sum(x, k)]),
    )
    return instance(lemma(fact, name=f"The lift (2.5), d = {d}, s = {s}"), x, terms)
