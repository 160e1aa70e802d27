"""Exact pseudo-expectations that show a polynomial is not a sum of squares."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.errors import InputError
from sosproof.exact.rings import Monomial, Poly, Ring, coefficients, degree, exactly, monomial_at
from sosproof.kernel.terms import variables_of
from sosproof.kernel.witness import rules_out
from sosproof.prover.points.grid import Point
from sosproof.prover.relaxations.scaling import typical_sizes
from sosproof.prover.relaxations.sparsity import SignSymmetry
from sosproof.sdp import backends
from sosproof.sdp.relaxation import Block, Relaxation, monomial_basis, normalised
from sosproof.syntax.reading import read_terms
from sosproof.syntax.symbolic import from_symbol, rational, to_symbol

MAX_BASIS, MAX_BLOCK = 500, 90  # monomials of half the degree: in all, and in one block


@dataclass(frozen=True, repr=False)
class Witness:
    """A linear map L on polynomials up to `degree`, with L(1) = 1 and L(q²) ≥ 0 exactly.

    It is evaluation at `point`, or else has the given `moments`, and zero for those not listed.
    """

    variables: tuple[sympy.Symbol, ...]
    degree: int
    point: Point | None = None
    moments: dict[Monomial, fmpq] | None = None

    def moment(self, exponents: Monomial) -> fmpq:
        if self.moments is not None:
            return self.moments.get(exponents, fmpq(0))
        return monomial_at(exponents, self.point or ())

    def apply(self, poly: Poly) -> fmpq:
        return sum((c * self.moment(m) for m, c in coefficients(poly).items()), fmpq(0))

    def __call__(self, polynomial: Any) -> sympy.Rational:
        ring = Ring([from_symbol(symbol) for symbol in self.variables])
        (term,) = read_terms([polynomial], ring.variables)
        if strangers := set(variables_of([term])) - set(ring.variables):
            raise InputError(f"The witness has no variable {strangers.pop().value.name}.")
        poly = ring.poly(term)
        if self.point is None and degree(poly) > self.degree:
            raise InputError(f"The witness has degree {self.degree}, not {degree(poly)}.")
        return rational(self.apply(poly))

    def matrix(self, basis: np.ndarray) -> list[list[fmpq]]:
        return [[self.moment(tuple(m)) for m in (basis + row).tolist()] for row in basis]

    @property
    def moment_matrix(self) -> sympy.Matrix:
        """L(bbᵀ) for the monomials b of at most half the degree, lowest degree first."""
        basis = monomial_basis(len(self.variables), 0, self.degree // 2)
        return sympy.Matrix([[rational(x) for x in row] for row in self.matrix(basis)])

    def __repr__(self) -> str:
        return f"<Witness of degree {self.degree} in {', '.join(map(str, self.variables))}>"


def at_point(ring: Ring, p: Poly, point: Point) -> Witness:
    return Witness(tuple(map(to_symbol, ring.variables)), degree(p) + degree(p) % 2, point=point)


def separate(ring: Ring, p: Poly, deadline: Deadline) -> Witness | None:
    """A pseudo-expectation that is negative at p, from the dual of max λ with p − λ·Σb² SOS."""
    count, half = len(ring.variables), degree(p) // 2
    if degree(p) % 2 or math.comb(count + half, half) > MAX_BASIS:
        return None
    bases = SignSymmetry([p], []).split(monomial_basis(count, 0, half))
    if max(map(len, bases)) > MAX_BLOCK:
        return None
    sizes = [fmpq(2) ** round(math.log2(size)) for size in typical_sizes([p], count)]
    scaled = normalised(p.compose(*(s * x for s, x in zip(sizes, ring.context.gens()))))
    trace = ring.context.from_dict({tuple(m): 1 for b in bases for m in (2 * b).tolist()})
    relaxation = Relaxation(scaled, [Block(p**0, basis) for basis in bases], [trace])
    solution = backends.solve(relaxation.conic([-1.0]), deadline)
    if not solution.y.size or (value := -relaxation.target @ solution.y) >= 0:
        return None
    # A little of the uniform distribution on a cube makes the matrix definite, so rounding is safe.
    exponents = relaxation.monomials
    cube = np.where(exponents % 2, 0, 1.5**exponents / (exponents + 1)).prod(axis=1)
    moments = -solution.y - value / 2 * cube / max(relaxation.target @ cube, -value)
    moments /= moments[relaxation.rows(np.zeros((1, count), dtype=np.int64))[0]]
    for digits in (1, 2, 3, 5, 8, 12, 16):
        deadline.check()
        exact = {
            m: fmpq((exactly(x) * 10**digits).round(), 10**digits) * monomial_at(m, sizes)
            for m, x in zip(map(tuple, exponents.tolist()), moments)
        }
        witness = Witness(tuple(map(to_symbol, ring.variables)), 2 * half, moments=exact)
        if rules_out(witness.moment, witness.degree, p):
            return witness
    return None
