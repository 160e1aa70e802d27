"""The ideal of the equality hypotheses: normal forms, and the multipliers that explain them."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from sosproof.deadline import Deadline
from sosproof.exact.rings import Poly, degree

# A partial Gröbner basis is still sound: it only hides some consequences of the equalities.
_MAX_BASIS, _MAX_TERMS, _MAX_BITS = 40, 2000, 2000


def _lead(poly: Poly) -> Poly:
    return poly.context().term(exp_vec=poly.monomial(0))


class Ideal:
    """`basis` is a Gröbner basis; each element is kept with its multipliers of `generators`."""

    def __init__(self, generators: Sequence[Poly], deadline: Deadline) -> None:
        self.generators = list(generators)
        self.basis: list[Poly] = []
        self._multipliers: list[list[Poly]] = []
        for i, h in sorted(enumerate(generators), key=lambda item: degree(item[1])):
            self._insert(h, [0 * h + int(i == j) for j in range(len(generators))])
        pairs = list(combinations(range(len(self.basis)), 2))
        while pairs and len(self.basis) < _MAX_BASIS:
            deadline.check()
            pairs.sort(key=lambda pair: -degree(self._common(*pair)))
            i, j = pairs.pop()
            f, g, common = self.basis[i], self.basis[j], self._common(i, j)
            a, b = common / _lead(f), common / _lead(g)
            if a == _lead(g):  # coprime leading monomials: Buchberger's first criterion
                continue
            multipliers = [
                a * u - b * v for u, v in zip(*map(self._multipliers.__getitem__, (i, j)))
            ]
            if self._insert(a * f - b * g, multipliers, optional=True):
                pairs += [(k, len(self.basis) - 1) for k in range(len(self.basis) - 1)]

    def _common(self, i: int, j: int) -> Poly:
        f, g = _lead(self.basis[i]), _lead(self.basis[j])
        return f * g / f.gcd(g)

    def _insert(self, poly: Poly, multipliers: list[Poly], optional: bool = False) -> bool:
        remainder, used = self.divide(poly)
        if remainder == 0:
            return False
        scale = remainder.leading_coefficient()
        multipliers = [(u - v) / scale for u, v in zip(multipliers, used)]
        if optional and any(
            len(each) > _MAX_TERMS or any(c.height_bits() > _MAX_BITS for c in each.coeffs())
            for each in (remainder, *multipliers)
        ):
            return False
        self.basis.append(remainder / scale)
        self._multipliers.append(multipliers)
        return True

    def _reduce(self, poly: Poly) -> tuple[Poly, list[tuple[int, Poly]]]:
        steps, index, idle = [], 0, 0
        while idle < len(self.basis):
            quotient, poly = divmod(poly, self.basis[index])
            if quotient != 0:
                steps.append((index, quotient))
                idle = 0
            index, idle = (index + 1) % len(self.basis), idle + 1
        return poly, steps

    def normal_form(self, poly: Poly) -> Poly:
        return self._reduce(poly)[0]

    def divide(self, poly: Poly) -> tuple[Poly, list[Poly]]:
        """r and q with poly = r + Σ qᵢ·generatorᵢ, where r is the normal form."""
        remainder, steps = self._reduce(poly)
        multipliers = [0 * poly for _ in self.generators]
        for index, quotient in steps:
            multipliers = [u + quotient * v for u, v in zip(multipliers, self._multipliers[index])]
        return remainder, multipliers

    def standard(self, exponents: np.ndarray) -> np.ndarray:
        """Those monomials that are their own normal form."""
        for poly in self.basis:
            lead = np.array([int(e) for e in poly.monomial(0)], dtype=np.int64)
            exponents = exponents[(exponents < lead).any(axis=1)]
        return exponents
