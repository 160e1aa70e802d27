"""The inequality of the means, by the chain R₀ ⪰ … ⪰ Rₙ₋₁ of Lemma A.1.

Write e_k for the elementary symmetric polynomials, and S_k(z) = Σ_a z_a · e_k(the w without w_a).
Then R_k is S_k(wⁿ⁻ᵏ) divided by its number of terms. Both are built by recurrence on the number of
variables, and every identity looks one level deep, so the proof has O(n³) steps.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, starmap
from math import comb
from typing import Any

from flint import fmpq

from sosproof.kernel.terms import ZERO, Term, number, product, total, variable
from sosproof.lemmas import inputs
from sosproof.lemmas.steps import at_most, identical, instance, power_sum, variables
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, constant, lemma, multiply, rewrite, scale, square
from sosproof.proof.signs import at_least, nonnegative

MAX_MEANS = 50  # entries of am_gm, and the degree of a monomial
MAX_WRITTEN_OUT = 6  # entries; up to here the proof with each R_k in full is the shorter to read

PAIR = variable("a"), variable("b")
Table = defaultdict[tuple[int, int], Term]  # at (m, k): degree k, in the first m variables
Link = tuple[Certificate, Term, Term]  # that k·S_k ≤ (n − k)·S_(k−1), and those two sums


@lru_cache(maxsize=inputs.MAX_POWER)
def two_variables(j: int) -> Certificate:
    """aʲb + bʲa ≤ aʲ⁺¹ + bʲ⁺¹ for a, b ≥ 0: the difference is (a − b)² · Σ aⁱbʲ⁻¹⁻ⁱ."""
    a, b = PAIR
    given = at_least(a), at_least(b)
    parts = []
    for i in range(j):
        odd = [assume(sign) for sign, power in zip(given, (i, j - 1 - i)) if power % 2]
        parts.append(multiply(*odd, square(a ** (i // 2) * b ** ((j - 1 - i) // 2) * (a - b))))
    fact = rewrite(add(*parts), at_most(a**j * b + b**j * a, a ** (j + 1) + b ** (j + 1)))
    return lemma(fact, name=f"Lemma 2.3 in two variables, degree {j + 1}", given=given)


def _sum(*products: Sequence[Term | int]) -> Term:
    """A sum of products, without those that have a zero factor."""
    kept = ([number(x) if isinstance(x, int) else x for x in factors] for factors in products)
    return total(product(factors) for factors in kept if ZERO not in factors)


def _elementary(w: Sequence[Term]) -> tuple[Table, dict[tuple[int, int], Certificate]]:
    """The table of e_k, and that each entry is nonnegative."""
    facts = {(m, 0): constant(1) for m in range(len(w) + 1)}
    for m, entry in enumerate(map(assume, map(at_least, w))):
        for k in range(1, m + 2):
            new = multiply(entry, facts[m, k - 1]) if k > 1 else entry
            facts[m + 1, k] = add(facts[m, k], new) if k <= m else new
    terms = {place: fact.relation.difference for place, fact in facts.items()}
    return defaultdict(lambda: ZERO, terms), facts


def _marked(z: Sequence[Term], w: Sequence[Term], e: Table) -> Table:
    """The table of S_k(z)."""
    s: Table = defaultdict(lambda: ZERO)
    for m in range(len(w)):
        for k in range(m + 1):
            s[m + 1, k] = _sum([s[m, k]], [w[m], s[m, k - 1]], [z[m], e[m, k]])
    return s


def _exchanges(w: list[Term], z: list[Term], y: list[Term]) -> dict[int, Certificate]:
    """For each k, that k·S_k(z) ≤ (n − k)·S_(k−1)(y), if z_a·w_b + z_b·w_a ≤ y_a + y_b.

    The difference is Σ_(a<b) (y_a + y_b − z_a·w_b − z_b·w_a) · e_(k−1)(the other w).
    """
    n = len(w)
    e, e_facts = _elementary(w)
    sz, sy = _marked(z, w, e), _marked(y, w, e)
    signs = [assume(at_least(entry)) for entry in w]
    pairs = {
        (a, b): assume(at_most(z[a] * w[b] + z[b] * w[a], y[a] + y[b]))
        for a, b in combinations(range(n), 2)
    }

    def extended(row: dict[int, Certificate], m: int, k: int, new: Certificate) -> Certificate:
        """A sum over subsets, split by whether they hold w_m."""
        without = [row[k]] if k in row else []
        return add(*without, *([multiply(signs[m], row[k - 1])] if k - 1 in row else []), new)

    def level(m: int, k: int) -> list[Term]:
        near = [table[m, i] for table in (e, sz, sy) for i in (k - 1, k, k + 1)]
        return [term for term in near if term.args]

    def pairs_with(b: int) -> dict[int, Certificate]:
        """For each k, the sum over a < b of the pair (a, b) times e_k of the others before b."""
        row: dict[int, Certificate] = {}
        for m in range(b):
            sums = [extended(row, m, k, multiply(pairs[m, b], e_facts[m, k])) for k in range(m + 1)]
            for k, fact in enumerate(sums):
                small = _sum([w[b], sz[m + 1, k]], [k + 1, z[b], e[m + 1, k + 1]])
                large = _sum([sy[m + 1, k]], [m + 1 - k, y[b], e[m + 1, k]])
                row[k] = rewrite(fact, at_most(small, large), level(m, k))
        return row

    done: dict[int, Certificate] = {}
    for b in range(1, n):
        done = {
            k + 1: rewrite(
                extended(done, b, k + 1, fact),
                at_most((k + 1) * sz[b + 1, k + 1], (b - k) * sy[b + 1, k]),
                [*level(b, k), *level(b, k + 1)],
            )
            for k, fact in pairs_with(b).items()
        }
    given = [fact.relation for fact in (*signs, *pairs.values())]
    return {k: lemma(fact, given=given) for k, fact in done.items()}


def _pairs(w: list[Term], j: int) -> list[Certificate]:
    """`two_variables` at each pair of the w."""
    signs = nonnegative(w)
    both = zip(combinations(w, 2), combinations(signs, 2))
    return [instance(two_variables(j), PAIR, pair, proofs) for pair, proofs in both]


def _links_by_recurrence(w: list[Term]) -> Iterator[Link]:
    n = len(w)
    z, y = variables("z", n), variables("y", n)
    for k, exchange in _exchanges(w, z, y).items():
        powers = [entry**j for j in (n - k, n - k + 1) for entry in w]
        link = instance(exchange, z + y, powers, nonnegative(w) + _pairs(w, n - k))
        small, _, large = link.relation
        yield link, small if k == 1 else small.args[1], large if k == n - 1 else large.args[1]


def _links_written_out(w: list[Term]) -> Iterator[Link]:
    """The same with every monomial listed, as the paper has it."""
    n, signs = len(w), nonnegative(w)
    sums = [
        total(
            product([w[a] ** (n - k), *others])
            for a in range(n)
            for others in combinations(w[:a] + w[a + 1 :], k)
        )
        for k in range(n)
    ]
    for k in range(1, n):
        facts = []
        for pair, fact in zip(combinations(range(n), 2), _pairs(w, n - k)):
            others = combinations([sign for i, sign in enumerate(signs) if i not in pair], k - 1)
            facts.append(multiply(fact, add(*starmap(multiply, others))) if k > 1 else fact)
        yield add(*facts), sums[k], sums[k - 1]


@lru_cache(maxsize=8)
def _chain(n: int) -> Certificate:
    """Lemma A.1 in the variables w1, …, wn."""
    w, short = variables("w", n), n <= MAX_WRITTEN_OUT
    links, middle = [], []
    for k, (fact, *sums) in enumerate(
        (_links_written_out if short else _links_by_recurrence)(w), 1
    ):
        r_k, r_before = (s / (n * comb(n - 1, k - i)) for i, s in enumerate(sums))
        fact = scale(fmpq(1, n * k * comb(n - 1, k)), fact)
        link = rewrite(fact, at_most(r_k, r_before), [] if short else sums)
        links.append(lemma(link, name=f"Claim A.2: R_{k} <= R_{k - 1}"))
        middle.append(sums[0])
    ends = at_most(product(w), power_sum(w, n) / n)
    fact = rewrite(add(*links), ends, middle[:-1]) if links else identical(ends)
    return lemma(fact, name=f"Lemma A.1, AM-GM for n = {n}", given=map(at_least, w))


def am_gm(w: Any) -> Certificate:
    """w₁⋯wₙ ≤ (w₁ⁿ + … + wₙⁿ)/n for up to 50 polynomials, by the chain of Lemma A.1.

    An entry that is not evidently a sum of squares becomes a hypothesis wᵢ ≥ 0. Since n is also
    the exponent, w must be a list.

    >>> am_gm(["x^2", "y", "1 + z^2"])
    <Certificate: x^2*y*(z^2 + 1) <= ((x^2)^3 + y^3 + (z^2 + 1)^3)/3, given y >= 0>
    """
    (terms,) = inputs.vectors(MAX_MEANS, w=w)
    inputs.check_power(terms, len(terms))
    return instance(_chain(len(terms)), variables("w", len(terms)), terms, nonnegative(terms))
