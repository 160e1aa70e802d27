"""Polynomials in very many atoms. FLINT stores an exponent of every atom in every monomial, so a
long sum is multiplied out a few atoms at a time."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import compress
from typing import Any

from flint import fmpq

from sosproof.kernel.expansion import NODE_WORK, Budget, arithmetic_nodes, atoms_among, expand
from sosproof.kernel.terms import ARITHMETIC, Node, Term, number, postorder, product, total

Monomial = frozenset[tuple[Term, int]]  # atoms with their exponents
Sparse = dict[Monomial, fmpq]
_WIDTH = 32  # atoms that are multiplied out together, unless one summand has more


def collected(pairs: Iterable[tuple[Node, fmpq]]) -> dict[Node, fmpq]:
    sums: dict[Node, fmpq] = {}
    for monomial, coefficient in pairs:
        sums[monomial] = sums[monomial] + coefficient if monomial in sums else coefficient
    return {monomial: coefficient for monomial, coefficient in sums.items() if coefficient}


def as_term(poly: Mapping[Any, fmpq]) -> Term:
    return total(product([number(c), *(atom**k for atom, k in m)]) for m, c in poly.items())


def _weighted(root: Term, opaque: Container[Term], budget: Budget) -> list[tuple[Term, fmpq]]:
    """`root` as a weighted sum, found by looking through its sums and constant factors."""

    def linear_args(term: Term) -> tuple[Term, ...]:
        scaled = term.kind == "mul" and len(term.args) == 2 and term.args[0].kind == "const"
        return term.args[scaled:] if (scaled or term.kind == "add") and term not in opaque else ()

    nodes = postorder([root], linear_args)
    weights: dict[Term, fmpq] = defaultdict(fmpq, {root: fmpq(1)})
    for term in reversed(nodes):
        if args := linear_args(term):
            weight = weights.pop(term) * (term.args[0].value if term.kind == "mul" else 1)
            budget.spend(len(args) * (NODE_WORK / 8 + (weight.height_bits() / 64) ** 1.5))
            for arg in args:
                weights[arg] += weight
    return [(term, weights[term]) for term in nodes if term in weights]


def summands(root: Term, opaque: Container[Term], budget: Budget) -> list[Term]:
    """Terms that add up to `root`."""
    return [term * weight for term, weight in _weighted(root, opaque, budget)]


def _as_monomial(term: Term, opaque: Container[Term]) -> tuple[Monomial, fmpq] | None:
    """The term, if it is written as a number times powers of atoms."""
    coefficient, powers = fmpq(1), dict[Term, int]()
    for factor in term.args if term.kind == "mul" and term not in opaque else (term,):
        is_power = factor.kind == "pow" and factor not in opaque
        base, exponent = (factor.args[0], factor.value) if is_power else (factor, 1)
        if factor.kind == "const":
            coefficient *= factor.value
        elif base.kind != "const" and exponent and (base.kind not in ARITHMETIC or base in opaque):
            powers[base] = powers.get(base, 0) + exponent
        else:
            return None
    return frozenset(powers.items()), coefficient


def _batches(
    parts: Iterable[Term], opaque: Container[Term], budget: Budget
) -> Iterator[tuple[Term, list[Term]]]:
    batch: list[Term] = []
    atoms: dict[Term, None] = {}
    for summand in parts:
        nodes = arithmetic_nodes([summand], opaque)
        budget.spend(NODE_WORK / 16 * len(nodes))
        own = dict.fromkeys(atoms_among(nodes, opaque))
        new = len(own.keys() - atoms.keys())
        if new and len(atoms) + new > max(_WIDTH, len(own)):
            yield total(batch), list(atoms)
            batch, atoms = [], {}
        batch.append(summand)
        atoms |= own
    if batch:
        yield total(batch), list(atoms)


def sparse(root: Term, budget: Budget, opaque: Container[Term] = ()) -> Sparse:
    """The term multiplied out, at a cost that does not grow with its number of atoms."""

    def pairs() -> Iterator[tuple[Monomial, fmpq]]:
        compound = []
        for term, weight in _weighted(root, opaque, budget):
            if found := _as_monomial(term, opaque):
                digits = (weight.height_bits() + found[1].height_bits()) / 64
                budget.spend(NODE_WORK / 4 * (1 + len(term.args)) + digits**1.5, 10 + digits)
                yield found[0], found[1] * weight
            else:
                compound.append(term * weight)
        for part, atoms in _batches(compound, opaque, budget):
            (poly,) = expand([part], atoms, budget)
            budget.spend(len(poly) * (NODE_WORK / 8 + len(atoms)), 10 * len(poly))
            for exponents, coefficient in poly.terms():
                powers = map(int, filter(None, exponents))
                yield frozenset(zip(compress(atoms, exponents), powers)), coefficient

    return collected(pairs())
