"""Term sparsity: few monomials, and a graph on them, such that each term is a node² or an edge."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import product

from sosproof.prover.relaxations.sparsity import chordal_cliques
from sosproof.prover.sparse.problem import Factors, powers, times

_ALL_POWERS = 12  # a variable has each of its powers in the basis, if they go no higher
_MAX_DIVISORS = 4096  # of a term, for each to be tried as a factor


def halves(monomial: Factors) -> tuple[Factors, Factors]:
    """Two factors that are as near to equal as can be."""
    return monomial[::2], monomial[1::2]


def _exponents(used: set[int]) -> set[int]:
    """The powers of one variable in the basis. Halving, rounded up, reaches from xⁿ down to x
    through the squares (xᵏ − c)² and (xᵏ − cx)²."""
    if (top := (max(used) + 1) // 2) <= _ALL_POWERS:
        return set(range(1, top + 1))
    found = {1, *(k // 2 for k in used if k > 1)}
    for k in used:
        while k > 1:
            found.add(k := (k + 1) // 2)
    return found


def _splits(
    monomial: Factors, basis: Collection[Factors], exponents: dict[int, set[int]]
) -> Iterator[tuple[Factors, Factors]]:
    """The ways to write the monomial as a product of two in the basis."""
    factors = powers(monomial)
    options = [[(i, e) for e in exponents[i] if e <= k] for i, k in factors]
    if math.prod(map(len, options)) > _MAX_DIVISORS:
        options = [[(i, halves(monomial)[0].count(i))] for i, _ in factors]
    for choice in product(*options):
        if (a := sum([(i,) * e for i, e in choice], ())) in basis:
            b = sum([(i,) * (k - e) for (i, k), (_, e) in zip(factors, choice)], ())
            if b in basis:
                yield a, b


def term_cliques(support: Collection[Factors]) -> list[list[Factors]]:
    """The bases of Gram matrices that together reach each monomial of the support.

    The nodes are the variables' powers, the roots of the terms that are squares, and the halves of
    the terms that those leave out. Two are joined if their product is a term or a node's square.
    """
    used: dict[int, set[int]] = defaultdict(set)
    for monomial in support:
        for i, k in powers(monomial):
            used[i].add(k)
    basis = dict.fromkeys([(), *((i,) * k for i in sorted(used) for k in _exponents(used[i]))])
    high = [monomial for monomial in support if len(monomial) > 2]
    basis.update((a, None) for a, b in map(halves, high) if a == b)
    exponents = {i: {0, 1, *(k // 2 for k in ks), *_exponents(ks)} for i, ks in used.items()}

    def splits(monomial: Factors) -> Iterator[tuple[Factors, Factors]]:
        if len(monomial) > 2:
            return _splits(monomial, basis, exponents)
        return iter([halves(monomial)] + [((), monomial)] * (monomial in basis))

    for monomial in high:
        if next(splits(monomial), None) is None:
            basis.update(dict.fromkeys(halves(monomial)))
    nodes = list(basis)
    place = {monomial: k for k, monomial in enumerate(nodes)}
    neighbours: list[set[int]] = [set() for _ in nodes]
    for monomial in {*support, *(times(a, a) for a in nodes)}:
        for a, b in splits(monomial):
            neighbours[place[a]].add(place[b])
            neighbours[place[b]].add(place[a])
    return [[nodes[k] for k in clique] for clique in chordal_cliques(neighbours)]
