"""A polynomial minimisation, with each monomial as the sorted list of its variables."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby
from typing import Any

from flint import fmpq

from sosproof.errors import InputError
from sosproof.exact.rings import natural_order, reading_budget
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.sparse import sparse
from sosproof.kernel.terms import Term, number, product, total, variables_of
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate

Factors = tuple[int, ...]  # x₀²x₃ is (0, 0, 3)
SparsePoly = dict[Factors, fmpq]

MAX_FACTORS = 10_000_000  # in all the terms of one polynomial
_MANY_CONSTRAINTS, _HIGH_HALF_DEGREE, _FEW_VARIABLES, _LARGE_BASIS = 10, 30, 6, 30


def times(*monomials: Factors) -> Factors:
    return tuple(sorted(sum(monomials, ())))


def powers(monomial: Factors) -> list[tuple[int, int]]:
    """Each variable with its exponent."""
    return [(i, len(list(run))) for i, run in groupby(monomial)]


def multiplied(first: SparsePoly, second: SparsePoly) -> SparsePoly:
    result: SparsePoly = defaultdict(fmpq)
    for a, c in first.items():
        for b, d in second.items():
            result[times(a, b)] += c * d
    return {monomial: c for monomial, c in result.items() if c}


def value_at(poly: Mapping[Factors, Any], point: Any) -> Any:
    """Exact or not, as the coefficients and the point are."""
    return sum(c * math.prod([point[i] for i in monomial]) for monomial, c in poly.items())


def is_polynomial(terms: Iterable[Term]) -> bool:
    return all(term.kinds <= {"entry"} for term in terms)


def is_large(polynomial: Term, given: Sequence[Relation]) -> bool:
    """Whether these are polynomials for which the dense relaxations would be slow to start."""
    terms = [polynomial, *sides(given)]
    if not is_polynomial(terms):
        return False
    count, half = len(variables_of(terms)), (max(term.degree for term in terms) + 1) // 2
    return count > 0 and (
        len(given) > _MANY_CONSTRAINTS
        or half > _HIGH_HALF_DEGREE
        or (count > _FEW_VARIABLES and math.comb(count + half, half) > _LARGE_BASIS)
    )


class Constraint:
    """`poly sign 0`. Most are never used, so `proof()` is made when it is first asked for."""

    def __init__(self, poly: SparsePoly, sign: str, proof: Callable[[], Certificate]) -> None:
        self.poly, self.sign, self.proof = poly, sign, cache(proof)
        self.degree = max(map(len, poly), default=0)

    @cached_property
    def variables(self) -> frozenset[int]:
        return frozenset().union(*self.poly)

    def scaled(self, factor: fmpq) -> Certificate:
        """The fact times a number, which only an equality allows to be negative."""
        if self.sign == "==":
            return rules.equality(self.proof(), factor)
        return self.proof() if factor == 1 else rules.scale(factor, self.proof())


class SparseProblem:
    """Minimise `objective` where the `constraints` hold. InputError past the limit of size."""

    def __init__(self, objective: Term, given: Sequence[Certificate]) -> None:
        relations = [proof.relation for proof in given]
        self.written = objective
        self.variables = sorted(variables_of([objective, *sides(relations)]), key=natural_order)
        self._place = {x: i for i, x in enumerate(self.variables)}
        self._factors: dict[Factors, list[Term]] = {}
        self.objective = self._expanded(objective)
        self.constraints = list(map(self._constraint, given))

    def _constraint(self, proof: Certificate) -> Constraint:
        relation = proof.relation
        return Constraint(self._expanded(relation.difference), relation.sign, lambda: proof)

    def _expanded(self, term: Term) -> SparsePoly:
        poly, place = sparse(term, reading_budget([term])), self._place
        if sum(k for monomial in poly for _, k in monomial) > MAX_FACTORS:
            raise InputError("The polynomial has too many terms of high degree.")
        return {times(*[(place[x],) * k for x, k in m]): c for m, c in poly.items()}

    def term(self, poly: Mapping[Factors, Any]) -> Term:
        parts = []
        for monomial, c in poly.items():
            if monomial not in self._factors:
                self._factors[monomial] = [self.variables[i] ** k for i, k in powers(monomial)]
            if c:
                parts.append(product([number(c), *self._factors[monomial]]))
        return total(parts)

    def square(self, weight: fmpq, root: Mapping[Factors, Any]) -> Certificate:
        return rules.scale(weight, rules.square(self.term(root)))

    def at_least(self, bound: fmpq) -> Relation:
        return Relation(self.written, ">=", number(bound))
