"""The inequalities that SOS proofs start from, for vectors of polynomials.

A vector is a list, or one of every size: an `IndexedBase`, or an expression in one free index.
"""

from collections.abc import Sequence
from functools import lru_cache
from operator import sub
from typing import Any

from sosproof.errors import CertificateError, InputError
from sosproof.exact.rings import Ring, coefficients
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import Term
from sosproof.lemmas import inputs
from sosproof.lemmas.means import PAIR
from sosproof.lemmas.ranges import IndexRange
from sosproof.lemmas.steps import at_most, identical, instance, monomial_term, signs
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, lemma, multiply, rewrite, scale, square
from sosproof.proof.signs import at_least, raised
from sosproof.syntax.printing import show_relation

MAX_CAUCHY_SCHWARZ = 200  # entries; the proof has a square for each pair
MAX_TRIANGLE = 500  # entries


def cauchy_schwarz(a: Any, b: Any) -> Certificate:
    """⟨a, b⟩² ≤ ‖a‖²‖b‖², by Lagrange's identity.

    >>> cauchy_schwarz([1, 2], ["x", "y"])
    <Certificate: (x + 2*y)^2 <= 5*(x^2 + y^2)>
    >>> cauchy_schwarz("x[i]", 1)
    <Certificate: Sum(x[i], (i, 1, n))^2 <= Sum(x[i]^2, (i, 1, n))*n>
    """
    over, (first, second) = inputs.ranged(MAX_CAUCHY_SCHWARZ, a=a, b=b)
    return over.counted(lagrange(over, first, second))


def lagrange(over: IndexRange, a: Sequence[Term], b: Sequence[Term]) -> Certificate:
    """Cauchy-Schwarz along one range. The entries may have other free indices."""
    x, y, x2, y2 = (each.vector(name) for each in (over, over.second) for name in "ab")
    minors = [square(x[i] * y2[j] - x2[j] * y[i]) for i, j in over.pairs()]
    goal = at_most(over.dot(x, y) ** 2, over.power_sum(x, 2) * over.power_sum(y, 2))
    fact = rewrite(over.add_pairs(minors), goal) if minors else identical(goal)
    return instance(lemma(fact, name=f"Cauchy-Schwarz, {over.label}"), x + y, [*a, *b])


def squared_triangle(x: Any, y: Any, z: Any) -> Certificate:
    """‖x − z‖² ≤ 2‖x − y‖² + 2‖y − z‖².

    >>> squared_triangle(["x"], ["y"], ["z"])
    <Certificate: (x - z)^2 <= 2*(x - y)^2 + 2*(y - z)^2>
    """
    over, vectors = inputs.ranged(MAX_TRIANGLE, x=x, y=y, z=z)
    p, q, r = map(over.vector, "xyz")
    pr, pq, qr = (over.power_sum(map(sub, *pair), 2) for pair in ((p, r), (p, q), (q, r)))
    squares = over.add(square(a - 2 * b + c) for a, b, c in zip(p, q, r))
    fact = rewrite(squares, at_most(pr, 2 * pq + 2 * qr))
    general = lemma(fact, name=f"Squared triangle inequality, {over.label}")
    return instance(general, p + q + r, [term for vector in vectors for term in vector])


@lru_cache(maxsize=inputs.MAX_POWER)
def _monotone(k: int) -> Certificate:
    """bᵏ − aᵏ = (b − a) · Σ aⁱbᵏ⁻¹⁻ⁱ."""
    a, b = PAIR
    given = at_least(a), at_least(b), at_most(a, b)
    a_sign, b_sign, order = map(assume, given)
    series = add(*(multiply(raised(a_sign, i), raised(b_sign, k - 1 - i)) for i in range(k)))
    fact = rewrite(multiply(order, series), at_most(a**k, b**k))
    return lemma(fact, name=f"Powers keep order, exponent {k}", given=given)


def raise_both(fact: Certificate, k: int, sign: Certificate | None = None) -> Certificate:
    """From a ≤ b and a ≥ 0, that aᵏ ≤ bᵏ.

    `sign` proves a ≥ 0. Without it, that is evident or becomes a hypothesis.

    >>> raise_both(cauchy_schwarz([1, 2], ["x", "y"]), 3)
    <Certificate: ((x + 2*y)^2)^3 <= (5*(x^2 + y^2))^3>
    """
    k = inputs.integer("k", k)
    if not isinstance(fact, Certificate) or fact.relation.op == "!=":
        raise InputError("fact must be a certificate of an inequality a <= b.")
    left, op, right = fact.relation
    a, b = (left, right) if op in ("<=", "<") else (right, left)
    a_sign, b_sign = signs([a, b])
    if sign is not None:
        a_sign = rewrite(sign, at_least(a), [a] * (sign.relation.difference is a))
    if b_sign.hypotheses:
        b_sign = rewrite(add(a_sign, fact), at_least(b), [a, b])
    return instance(_monotone(k), PAIR, (a, b), (a_sign, b_sign, fact))


def square_monomials(goal: Relation, *facts: Certificate) -> Certificate:
    """The goal, if the facts leave of it a sum of square monomials with positive coefficients."""
    rest = goal.difference - add(*facts).relation.difference
    ring = Ring.of([rest])
    squares = []
    for exponents, weight in coefficients(ring.poly(rest)).items():
        if weight < 0 or any(exponent % 2 for exponent in exponents):
            raise CertificateError(f"Square monomials do not give {show_relation(goal)}.")
        half = monomial_term(ring.variables, [exponent // 2 for exponent in exponents])
        squares.append(scale(weight, square(half)))
    return rewrite(add(*facts, *squares), goal)
