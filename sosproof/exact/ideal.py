"""The ideal of the equality hypotheses: normal forms, and the multipliers that explain them."""

import heapq
import math
from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement

import numpy as np
from flint import fmpq_mat

from sosproof.deadline import Deadline
from sosproof.exact.rings import Poly, coefficients, degree, variables_in

# A partial Gröbner basis is still sound: it only hides some consequences of the equalities.
_MAX_ADDED, _MAX_TERMS, _MAX_BITS = 40, 2000, 2000
_MAX_MACAULAY = 3_000  # multiples of the generators, in one linear system

Multipliers = dict[int, Poly]  # by the index of a generator


def _lead(poly: Poly) -> Poly:
    return poly.context().term(exp_vec=poly.monomial(0))


def _combined(parts: Iterable[tuple[Poly, Multipliers]]) -> Multipliers:
    total: Multipliers = {}
    for factor, multipliers in parts:
        for k, q in multipliers.items():
            total[k] = factor * q + total.get(k, 0)
    return {k: q for k, q in total.items() if q != 0}


class Ideal:
    """`basis` is a Gröbner basis; each element is kept with its multipliers of `generators`."""

    def __init__(self, generators: Sequence[Poly], deadline: Deadline) -> None:
        self.generators = list(generators)
        self.basis: list[Poly] = []
        self._multipliers: list[Multipliers] = []
        self._leading_in: dict[int, list[int]] = {}
        self._pairs: list[tuple[int, int, int]] = []
        for i, h in sorted(enumerate(generators), key=lambda item: degree(item[1])):
            deadline.check()
            self._insert(h, {i: h**0})
        most = max(len(self.basis) + _MAX_ADDED // 4, _MAX_ADDED)
        while self._pairs and len(self.basis) < most:
            deadline.check()
            _, i, j = heapq.heappop(self._pairs)
            f, g, common = self.basis[i], self.basis[j], self._common(i, j)
            a, b = common / _lead(f), common / _lead(g)
            multipliers = _combined([(a, self._multipliers[i]), (-b, self._multipliers[j])])
            self._insert(a * f - b * g, multipliers, optional=True)

    def _common(self, i: int, j: int) -> Poly:
        f, g = _lead(self.basis[i]), _lead(self.basis[j])
        return f * g / f.gcd(g)

    def _insert(self, poly: Poly, multipliers: Multipliers, optional: bool = False) -> None:
        remainder, steps = self._reduce(poly)
        if remainder == 0:
            return
        unit = poly**0 / remainder.leading_coefficient()
        multipliers = _combined([(unit, multipliers), *((-unit * q, m) for q, m in steps)])
        if optional and any(
            len(each) > _MAX_TERMS or any(c.height_bits() > _MAX_BITS for c in each.coeffs())
            for each in (remainder, *multipliers.values())
        ):
            return
        new = len(self.basis)
        self.basis.append(remainder * unit)
        self._multipliers.append(multipliers)
        # Leading monomials that share no variable give nothing: Buchberger's first criterion.
        sharing = [self._leading_in.setdefault(x, []) for x in variables_in(_lead(remainder))]
        for old in set().union(*sharing):
            heapq.heappush(self._pairs, (degree(self._common(old, new)), old, new))
        for each in sharing:
            each.append(new)

    def _reduce(self, poly: Poly) -> tuple[Poly, list[tuple[Poly, Multipliers]]]:
        steps, index, idle = [], 0, 0
        while idle < len(self.basis):
            quotient, poly = divmod(poly, self.basis[index])
            if quotient != 0:
                steps.append((quotient, self._multipliers[index]))
                idle = 0
            index, idle = (index + 1) % len(self.basis), idle + 1
        return poly, steps

    def normal_form(self, poly: Poly) -> Poly:
        return self._reduce(poly)[0]

    def multipliers(self, poly: Poly, limit: int | None = None) -> Multipliers | None:
        """q with poly = Σ qᵢ·generatorᵢ, if there are any; no product has degree above `limit`."""
        remainder, steps = self._reduce(poly)
        if remainder != 0:
            return None
        found = _combined(steps)
        degrees = [degree(q) + degree(self.generators[k]) for k, q in found.items()]
        if limit is None or max(degrees, default=0) <= limit:
            return found
        # Division does not look for the least degree.
        lower = (self._by_linear_algebra(poly, top) for top in range(degree(poly), limit + 1))
        return next(filter(None, lower), None)

    def _by_linear_algebra(self, poly: Poly, top: int) -> Multipliers | None:
        """Solve for the coefficients of the multipliers, on Macaulay's matrix of degree `top`."""
        factors = [poly**0, *poly.context().gens()]
        rooms = {k: top - degree(h) for k, h in enumerate(self.generators) if degree(h) <= top}
        if sum(math.comb(len(factors) - 1 + r, r) for r in rooms.values()) > _MAX_MACAULAY:
            return None
        unknowns = [
            (k, math.prod(picks, start=factors[0]))
            for k, room in rooms.items()
            for picks in combinations_with_replacement(factors, room)
        ]
        columns = [*(coefficients(m * self.generators[k]) for k, m in unknowns), coefficients(poly)]
        rows = {m: i for i, m in enumerate({m: 0 for column in columns for m in column})}
        matrix = fmpq_mat(len(rows), len(columns))
        for j, column in enumerate(columns):
            for monomial, c in column.items():
                matrix[rows[monomial], j] = c
        echelon, rank = matrix.rref()
        parts, pivot = [], 0
        for i in range(rank):
            while not echelon[i, pivot]:
                pivot += 1
            if pivot == len(unknowns):
                return None
            k, monomial = unknowns[pivot]
            parts.append((monomial * echelon[i, len(unknowns)], {k: factors[0]}))
        return _combined(parts)

    def standard(self, exponents: np.ndarray) -> np.ndarray:
        """Those monomials that are their own normal form."""
        for poly in self.basis:
            used = variables_in(_lead(poly))
            lead = np.array(poly.monomial(0), dtype=object)[used].astype(np.int64)
            exponents = exponents[(exponents[:, used] < lead).any(axis=1)]
        return exponents
