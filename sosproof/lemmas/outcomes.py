"""Every distribution at once: N outcomes with probabilities p[s], and moments as hypotheses.

Any distribution shares its moments up to a given order with one of finitely many outcomes.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product as choices
from math import factorial, prod

from sympy.utilities.iterables import ordered_partitions

from sosproof.kernel.terms import ONE, Operand, Term, delta, entry, product, total, variable
from sosproof.lemmas.ranges import SymbolicRange, distinct
from sosproof.lemmas.steps import at_most, equal, monomial_term
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import (
    add,
    assume,
    equality,
    lemma,
    multiply,
    rewrite,
    scale,
    square,
    substitute,
    sum_over,
)
from sosproof.proof.signs import at_least

OUTCOMES = SymbolicRange.named("N", "sr")
COLUMNS = SymbolicRange.named("m")
(PROBABILITY,) = OUTCOMES.vector("p")
TAU = variable("tau")
MAX_NICE_DEGREE = 6  # the kernel lists the ways in which d indices can coincide

Affine = tuple[Term, Term]  # a and f, for a·g + ⟨f, z⟩


def random(name: str, *indices: Term) -> Term:
    return entry(name, OUTCOMES.index, *indices)


def mean(term: Term) -> Term:
    return OUTCOMES.sum([PROBABILITY * term])


def averaged(fact: Certificate) -> Certificate:
    """From a fact at each outcome, the fact about its mean."""
    return OUTCOMES.add([multiply(assume(at_least(PROBABILITY)), fact)])


def _groupings(parts: Sequence[int]) -> int:
    """The number of ways to split a set into blocks of these sizes."""
    return factorial(sum(parts)) // prod(map(factorial, [*parts, *Counter(parts).values()]))


class SymbolicDistribution:
    """Any nice distribution. A vector v is the array of that name, over `COLUMNS`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def niceness(self, d: int) -> Term:
        return TAU

    def coordinates(self, count: int) -> list[Term]:
        return [random(self.name, i) for i in COLUMNS.indices(count)]

    def scaled_power(self, v: Sequence[Term], d: int, weighted: int | None = None) -> Term:
        """E⟨x, v⟩ᵈ, or E xᵢ²⟨x, v⟩ᵈ for every i if it is `weighted`. Niceness fixes the scale."""
        inner = COLUMNS if weighted is None else COLUMNS.second
        power = inner.sum([random(self.name, inner.index) * COLUMNS.at(v[0], inner.index)]) ** d
        return mean(power if weighted is None else self.coordinates(1)[0] ** 2 * power)

    def nice(self, *alpha: int) -> Certificate:
        """The hypothesis of Definition 4.1 on E x^α, for every choice of different coordinates."""
        moment = mean(monomial_term(self.coordinates(len(alpha)), alpha))
        if len(alpha) == 1:
            return assume(equal(moment, 1))
        apart = product([*distinct(COLUMNS.indices(len(alpha))), moment])
        return assume(equal(apart, 0) if any(a % 2 for a in alpha) else at_most(apart, TAU))

    def _exact(self, alpha: Sequence[int], factor: Term) -> Certificate:
        """A moment that niceness fixes, times a factor."""
        fact = self.nice(*alpha)
        if len(alpha) == 1:
            return equality(fact, factor)
        # The kernel merges the factors 1 − δ one by one only if they stand in a single product.
        parts = fact.relation.lhs.args
        return rewrite(equality(fact, factor), equal(product([*parts, factor]), 0), parts)

    def power_bounds(self, v: Sequence[Term], d: int) -> list[Certificate]:
        """The gaps in ‖v‖_dᵈ ≤ E⟨x, v⟩ᵈ ≤ ‖v‖_dᵈ + τdᵈ‖v‖ᵈ, by the shape α of each monomial."""
        exact, lower, upper, spare = [], [], [], []
        for parts in ordered_partitions(d):
            alpha, at = parts[::-1], COLUMNS.indices(len(parts))
            count, half = _groupings(alpha), [a // 2 for a in alpha]
            entries, is_square = [COLUMNS.at(v[0], i) for i in at], 2 * sum(half) == d
            is_mixed = is_square and len(alpha) > 1
            root = product([*distinct(at), monomial_term(entries, half)])
            if is_mixed:
                sample = square(root * monomial_term(self.coordinates(len(at)), half))
                lower.append(scale(count, sum_over(averaged(sample), *at)))
                upper.append(scale(count, sum_over(multiply(self.nice(*alpha), square(root)), *at)))
            else:
                exact.append(
                    sum_over(self._exact(alpha, count * monomial_term(entries, alpha)), *at)
                )
            if is_square:
                left = d**d * _groupings(half) - count * is_mixed
                spare.append(scale(left, sum_over(square(root), *at)))
        unused = multiply(assume(at_least(TAU)), add(*spare))
        return [add(*exact, *lower), add(equality(add(*exact), -1), *upper, unused)]

    def weighted_bounds(self, v: Sequence[Term]) -> list[Certificate]:
        """The gaps in vᵢ² ≤ E xᵢ²⟨x, v⟩² ≤ vᵢ² + τ‖v‖², for every i."""
        i, j, k = COLUMNS.indices(3)
        vi, vj, vk = (COLUMNS.at(v[0], place) for place in (i, j, k))
        exact = add(
            equality(self.nice(4), vi**2),
            sum_over(equality(self.nice(3, 1), 2 * vi * vj), j),
            sum_over(equality(self.nice(2, 1, 1), vj * vk), j, k),
        )
        lower = averaged(square(product([*distinct([i, j]), *self.coordinates(2), vj])))
        upper = multiply(self.nice(2, 2), square(vj))
        return [
            add(exact, sum_over(lower, j)),
            add(equality(exact, -1), sum_over(upper, j)),
        ]


def _pairings(items: Sequence[Term], pair: Callable[[Term, Term], Term]) -> list[Term]:
    """For each way to pair the items off, the product of the pairs' values."""
    if not items:
        return [ONE]
    first, *rest = items
    return [
        pair(first, other) * pairing
        for k, other in enumerate(rest)
        for pairing in _pairings(rest[:k] + rest[k + 1 :], pair)
    ]


def gaussian_value(over: SymbolicRange, form: Affine, g: Term = ONE) -> Term:
    return form[0] * g + over.sum([form[1] * random("z", over.index)])


def gaussian_mean(
    over: SymbolicRange, forms: Sequence[Affine], g: Term = ONE, moments: Sequence[Operand] = ()
) -> Certificate:
    """Isserlis' theorem: the mean of a product of one or two forms a·g + ⟨f, z⟩, with repeats.

    The hypotheses say that z has the moments of a standard Gaussian, and those of one that is
    independent of g, if that is random and has `moments`.
    """
    names = zip(dict.fromkeys(forms), [("a", "f"), ("b", "h")])
    plain = {form: (variable(a), entry(f, over.index)) for form, (a, f) in names}
    factors, facts, closed = [plain[form] for form in forms], [], []
    for picks in choices((False, True), repeat=len(forms)):
        scalars = [a for (a, _), picked in zip(factors, picks) if not picked]
        vectors = [f for (_, f), picked in zip(factors, picks) if picked]
        at, of_g = over.indices(len(vectors)), moments[len(scalars)] if moments else 1
        moment = mean(product([g ** len(scalars), *(random("z", i) for i in at)]))
        given = assume(equal(moment, 0 if len(at) % 2 else of_g * total(_pairings(at, delta))))
        factor = product([*scalars, *map(over.at, vectors, at)])
        facts.append(sum_over(equality(given, factor), *at))
        inner = _pairings(vectors, lambda f, h: over.dot([f], [h]))
        closed += [of_g * product(scalars) * each for each in inner]
    value = mean(product(gaussian_value(over, form, g) for form in factors))
    general = lemma(rewrite(add(*facts), equal(value, total(closed))), name="Isserlis")
    return substitute(general, {x: y for form in plain for x, y in zip(plain[form], form)})
