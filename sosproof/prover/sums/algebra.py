"""Polynomials in scalars, sizes, entries and the kernel's normal sums.

A monomial is an integer with one byte for the exponent of each atom, so a product is a sum.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, combinations, count
from typing import NamedTuple

from flint import fmpq

from sosproof.kernel.expansion import Budget
from sosproof.kernel.normal_form import NormalForm
from sosproof.kernel.sparse import Monomial, as_term, collected
from sosproof.kernel.terms import ONE, Term, delta, entry, index, product

MAX_DEGREE = 60  # of a problem, so that the exponents of a relaxation fit their bytes
Polynomial = dict[int, fmpq]


def multiply(p: Polynomial, q: Polynomial) -> Polynomial:
    return collected((a + b, c * d) for a, c in p.items() for b, d in q.items())


class Graph(NamedTuple):
    """A monomial as a product of entries and deltas, summed over the `bound` indices."""

    factors: Counter[Term]
    bound: tuple[Term, ...] = ()

    def moved(self, images: Mapping[Term, Term]) -> "Graph":
        """With other indices. A bound one that is replaced is no longer summed over."""
        factors = Counter[Term]()
        for factor, exponent in self.factors.items():
            at = [images.get(i, i) for i in factor.args]
            factors[delta(*at) if factor.kind == "delta" else entry(factor.value, *at)] += exponent
        return Graph(factors, tuple(i for i in self.bound if i not in images))

    def slots(self, label: Term) -> list[tuple[object, int]]:
        """The array and the axis of each place where an index stands."""
        entries = (factor for factor in self.factors.elements() if factor.kind == "entry")
        return [(x.value, axis) for x in entries for axis, i in enumerate(x.args) if i is label]


def graph_of(atom: Term) -> Graph:
    """An entry, a delta or a normal sum as a graph. Any other atom gives an empty one."""
    bound: list[Term] = []
    while atom.kind == "sum":
        atom, bound = atom.args[0], [*bound, atom.args[1]]
    factors = atom.args if atom.kind == "mul" else [atom] * (atom.kind not in ("var", "size"))
    powers = {f.args[0]: f.value for f in factors if f.kind == "pow"}
    return Graph(Counter([f for f in factors if f.kind != "pow"]) + Counter(powers), tuple(bound))


def apart(roots: Sequence[Term], fixed: Sequence[Term]) -> list[Term]:
    """Factors 1 − δ, which keep the roots different from each other and from the fixed indices."""
    pairs = [*combinations(roots, 2), *((i, j) for i in fixed for j in roots)]
    return [1 - delta(i, j) for i, j in pairs if i is ONE or i.args == j.args]


class Algebra:
    """New indices avoid the `reserved` names."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.reserved, self.atoms = set(reserved), list[Term]()
        self.open = self.entries = 0  # masks of the atoms with a free index, and of the entries
        self._normal_form = NormalForm(Budget(math.inf))
        self._codes: dict[Term, int] = {}
        self.rank, self.poly = cache(self._rank), cache(self._poly)
        self._summed, self._apart = cache(self._sum), cache(self._inclusion_exclusion)

    def code(self, atom: Term) -> int:
        if atom not in self._codes:
            code = self._codes[atom] = 1 << 8 * len(self.atoms)
            self.atoms.append(atom)
            self.open |= 255 * code * bool(atom.free)
            self.entries |= 255 * code * (atom.kind == "entry")
        return self._codes[atom]

    def powers(self, monomial: int) -> list[tuple[Term, int]]:
        found = []
        while monomial:
            place = (monomial.bit_length() - 1) // 8
            exponent, monomial = divmod(monomial, 1 << 8 * place)
            found.append((self.atoms[place], exponent))
        return found[::-1]

    def _encoded(self, monomial: Monomial) -> int:
        # In an order that does not depend on where terms lie in memory, so that proofs repeat.
        known = all(atom in self._codes for atom, _ in monomial)
        powers = monomial if known else sorted(monomial, key=lambda item: _spelling(item[0]))
        return sum(self.code(atom) * exponent for atom, exponent in powers)

    def _poly(self, term: Term) -> Polynomial:
        return {self._encoded(m): c for m, c in self._normal_form(term).items()}

    def term(self, poly: Polynomial) -> Term:
        return as_term({tuple(self.powers(m)): c for m, c in poly.items()})

    def _rank(self, monomial: int) -> tuple[int, int, int]:
        """The degree, then the number of summations, then the monomial itself."""
        powers = self.powers(monomial)
        sums = sum(e * (len(graph_of(a).bound) + (a.kind == "size")) for a, e in powers)
        return sum(atom.degree * e for atom, e in powers), sums, monomial

    def names(self, taken: Iterable[Term] = ()) -> Iterator[str]:
        avoid = self.reserved | {i.value.name for i in taken}
        return (n for n in chain("ijklpqrs", map("i{}".format, count(1))) if n not in avoid)

    def graph(self, monomial: int, taken: Iterable[Term] = ()) -> Graph:
        """A product of entries, deltas and sums, with different names for all bound indices."""
        powers, factors, bound = self.powers(monomial), Counter[Term](), list[Term]()
        names = self.names([*taken, *(i for atom, _ in powers for i in atom.free)])
        for own in (graph_of(atom) for atom, exponent in powers for _ in range(exponent)):
            fresh = {i: index(next(names), *i.args) for i in own.bound}
            factors += own.moved(fresh).factors
            bound += fresh.values()
        return Graph(factors, tuple(bound))

    def monomial(self, graph: Graph) -> int:
        powers = frozenset(graph.factors.items())
        return self._encoded(self._normal_form.summed(powers, graph.bound))

    def summed(
        self, monomial: int, roots: tuple[Term, ...], unlike: tuple[Term, ...] | None = None
    ) -> Iterator[tuple[int, fmpq]]:
        """The sum over the roots; given `unlike`, over those unlike it and each other."""
        inside = monomial & self.open
        outside = monomial - inside
        return ((m + outside, c) for m, c in self._summed(inside, roots, unlike).items())

    def _sum(
        self, monomial: int, roots: tuple[Term, ...], unlike: tuple[Term, ...] | None
    ) -> Polynomial:
        if unlike is not None:
            parts = self._apart(roots, unlike).items()
            return collected(
                (m, c) for d, c in parts for m in self._summed(monomial + d, roots, None)
            )
        powers = frozenset(self.powers(monomial))
        return {self._encoded(self._normal_form.summed(powers, roots)): fmpq(1)}

    def _inclusion_exclusion(self, roots: tuple[Term, ...], fixed: tuple[Term, ...]) -> Polynomial:
        return self.poly(product(apart(roots, fixed)))


def _spelling(term: Term) -> str:
    return f"{term.kind}{term.value}({','.join(map(_spelling, term.args))})"
