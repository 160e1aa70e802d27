"""Expanded polynomials in a fixed list of variables: the form that searches work on."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mpoly

from sosproof.kernel.expansion import INPUT_WORK, NODE_WORK, Budget, as_fraction, context, expand
from sosproof.kernel.terms import Term, Variable, number, postorder, product, total
from sosproof.syntax.printing import show

Poly: TypeAlias = fmpq_mpoly
Monomial = tuple[int, ...]
SparseMonomial = tuple[tuple[int, int], ...]  # each variable that occurs, with its exponent

_ARITHMETIC = frozenset({"const", "add", "mul", "pow", "inv"})
# FLINT gives exponents for every variable, but prints only those that occur. In a ring wider than
# this, reading its text is the quicker way.
_WIDE = 24
_POWER = re.compile(r"x([0-9]+)(?:\^([0-9]+))?")


def atoms_of(terms: Iterable[Term]) -> list[Term]:
    """What the terms are rational functions of: variables, and whatever else is not arithmetic."""
    nodes = postorder(terms, lambda term: term.args if term.kind in _ARITHMETIC else ())
    return [term for term in nodes if term.kind not in _ARITHMETIC]


def natural_order(term: Term) -> tuple[bool, list[Any], Any]:
    """A sort key for atoms that puts named ones first, x2 before x10 and x[2] before x[10]."""
    is_named = isinstance(term.value, Variable)
    text = term.value.name if is_named else show(term)
    if term.kind == "entry":
        text += "".join(f"[{i.value.name if i.free else i.value}" for i in term.args)
    parts = re.split(r"([0-9]{1,18})", text)
    name = [int(part) if i % 2 else part for i, part in enumerate(parts)]
    return not is_named, name, term.value if is_named else ()


def sparse_monomials(poly: Poly) -> list[SparseMonomial]:
    """The monomials in the order of `poly.coeffs()`, at a cost in Python of their own size."""
    if poly.context().nvars() <= _WIDE or poly == 0:
        return [tuple((i, int(e)) for i, e in enumerate(m) if e) for m in poly.monoms()]
    terms = re.split(" [+-] ", str(poly))
    return [tuple((int(i), int(e or 1)) for i, e in _POWER.findall(term)) for term in terms]


def variables_in(poly: Poly) -> list[int]:
    return list(degrees_in(poly))


def degrees_in(poly: Poly) -> dict[int, int]:
    """The degree in each variable that occurs, in their order."""
    if poly.context().nvars() <= _WIDE + 4 * len(poly):
        return {i: int(d) for i, d in enumerate(poly.degrees()) if d > 0}
    return dict(sorted(power for monomial in sparse_monomials(poly) for power in monomial))


def monomials(poly: Poly) -> list[Monomial]:
    return [tuple(map(int, exponents)) for exponents in poly.monoms()]


def coefficients(poly: Poly) -> dict[Monomial, fmpq]:
    return dict(zip(monomials(poly), poly.coeffs()))


def collected(poly: Poly, places: Sequence[int]) -> dict[Monomial, Poly]:
    """The coefficient of each monomial in some of the variables."""
    parts: dict[Monomial, dict[Monomial, fmpq]] = {}
    for exponents, c in coefficients(poly).items():
        rest = tuple(0 if i in places else e for i, e in enumerate(exponents))
        parts.setdefault(tuple(exponents[i] for i in places), {})[rest] = c
    return {key: poly.context().from_dict(terms) for key, terms in parts.items()}


def coefficients_in(poly: Poly, i: int) -> list[Poly]:
    """As a polynomial in variable i, with the constant term first."""
    x, found = poly.context().gen(i), []
    while not poly.is_zero():
        poly, rest = divmod(poly, x)
        found.append(rest)
    return found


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


def reading_budget(terms: Iterable[Term]) -> Budget:
    """For multiplying out input. What was written out at length may take time in proportion."""
    written = min(sum(term.size for term in terms), 1_000_000)
    return Budget(INPUT_WORK + 2 * NODE_WORK * written)


class Ring:
    """Polynomials in a list of atoms. It remembers the terms that it has read and written."""

    def __init__(self, variables: Sequence[Term]) -> None:
        self.variables = tuple(variables)
        self.context = context(len(self.variables))
        self._monomials: dict[SparseMonomial, list[Term]] = {}
        self._polys: dict[Term, Poly] = {}
        self._fractions: dict[Term, tuple[Poly, Poly]] = {}

    @classmethod
    def of(cls, terms: Iterable[Term]) -> "Ring":
        return cls(sorted(atoms_of(terms), key=natural_order))

    def polys(self, terms: Sequence[Term]) -> list[Poly]:
        """The terms multiplied out; InputError for a fraction or past the limit of size."""
        return expand(terms, self.variables, reading_budget(terms))

    def poly(self, term: Term) -> Poly:
        if term not in self._polys:
            (self._polys[term],) = self.polys([term])
        return self._polys[term]

    def fraction(self, term: Term) -> tuple[Poly, Poly]:
        """The numerator and the denominator of a term, in lowest terms."""
        if not term.fractional:
            return self.poly(term), self.context.constant(1)
        if term not in self._fractions:
            top, bottom = self.polys(as_fraction(term, Budget()))
            common = top.gcd(bottom) if bottom != 0 else 1
            self._fractions[term] = top / common, bottom / common
        return self._fractions[term]

    def term(self, poly: Poly) -> Term:
        """The polynomial as a sum of monomials."""
        parts = []
        for monomial, coefficient in zip(sparse_monomials(poly), poly.coeffs()):
            if monomial not in self._monomials:
                self._monomials[monomial] = [self.variables[i] ** e for i, e in monomial]
            parts.append(product([number(coefficient), *self._monomials[monomial]]))
        term = total(parts)
        if poly.context() is self.context:
            self._polys[term] = poly
        return term
