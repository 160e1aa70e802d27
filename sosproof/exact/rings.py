"""Expanded polynomials in a fixed list of variables: the form that searches work on."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mpoly

from sosproof.kernel.expansion import INPUT_WORK, NODE_WORK, Budget, context, expand
from sosproof.kernel.terms import Term, number, product, total, variables_of

Poly: TypeAlias = fmpq_mpoly
Monomial = tuple[int, ...]


def natural_order(term: Term) -> tuple[list[Any], Any]:
    """A sort key for variables that puts x2 before x10."""
    parts = re.split(r"([0-9]{1,18})", term.value.name)
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], term.value


def monomials(poly: Poly) -> list[Monomial]:
    return [tuple(map(int, exponents)) for exponents in poly.monoms()]


def sparse_monomials(poly: Poly) -> list[list[tuple[int, int]]]:
    """For each term, the pairs (variable, power) that occur in it."""
    places = range(poly.context().nvars())
    rows = map(poly.monomial, range(len(poly)))
    return [[(i, int(row[i])) for i in compress(places, row)] for row in rows]


def coefficients(poly: Poly) -> dict[Monomial, fmpq]:
    return dict(zip(monomials(poly), poly.coeffs()))


def degree(poly: Poly) -> int:
    """The total degree, with 0 for the zero polynomial."""
    return max(int(poly.total_degree()), 0)


def content(poly: Poly) -> fmpq:
    """The positive rational that leaves coprime integer coefficients when divided out."""
    result = fmpq(0)
    for coefficient in poly.coeffs():
        result = result.gcd(coefficient)
    return result or fmpq(1)


def largest(poly: Poly) -> fmpq:
    """The largest absolute coefficient, or 1 for the zero polynomial."""
    return max(map(abs, poly.coeffs()), default=fmpq(1))


def monomial_at(exponents: Sequence[int], point: Sequence[fmpq]) -> fmpq:
    return math.prod((x**e for x, e in zip(point, exponents) if e), start=fmpq(1))


def exactly(value: float) -> fmpq:
    """The rational that a float is, to the last bit."""
    return fmpq(*float(value).as_integer_ratio())


class Ring:
    def __init__(self, variables: Sequence[Term]) -> None:
        self.variables = tuple(variables)
        self.context = context(len(self.variables))
        self._monomials: dict[Monomial, list[Term]] = {}

    @classmethod
    def of(cls, terms: Iterable[Term]) -> "Ring":
        return cls(sorted(variables_of(terms), key=natural_order))

    def polys(self, terms: Sequence[Term]) -> list[Poly]:
        """The terms multiplied out; InputError for a fraction or past the limit of size."""
        # What was written out at length may take time in proportion.
        written = min(sum(term.size for term in terms), 1_000_000)
        return expand(terms, self.variables, Budget(INPUT_WORK + 2 * NODE_WORK * written))

    def poly(self, term: Term) -> Poly:
        return self.polys([term])[0]

    def term(self, poly: Poly) -> Term:
        """The polynomial as a sum of monomials."""
        parts = []
        for exponents, coefficient in coefficients(poly).items():
            if exponents not in self._monomials:
                self._monomials[exponents] = [x**e for x, e in zip(self.variables, exponents) if e]
            parts.append(product([number(coefficient), *self._monomials[exponents]]))
        return total(parts)
