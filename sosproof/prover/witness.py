"""Exact pseudo-expectations that show that a claim has no SOS proof of some degree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import sympy
from flint import fmpq, fmpq_mat

from sosproof.errors import InputError
from sosproof.exact.rings import Monomial, Poly, Ring, coefficients, degree, monomial_at
from sosproof.kernel.terms import variables_of
from sosproof.kernel.witness import rules_out
from sosproof.prover.goals import Goal, Search
from sosproof.prover.points.grid import Point
from sosproof.prover.points.snapping import rounded
from sosproof.prover.relaxations.scaling import typical_sizes
from sosproof.prover.relaxations.sparsity import SignSymmetry
from sosproof.sdp import backends
from sosproof.sdp.conic import Conic, pack
from sosproof.sdp.relaxation import Block, Relaxation, monomial_basis, normalised
from sosproof.syntax.printing import show
from sosproof.syntax.reading import read_terms
from sosproof.syntax.symbolic import from_symbol, rational, to_symbol

MAX_BASIS, MAX_BLOCK = 500, 140  # monomials of half the degree: in all, and in one block
MAX_MOMENTS, MAX_PRODUCTS = 4_000, 300  # of equalities' monomials; of inequalities
_DENOMINATORS = (12, 10**2, 10**3, 10**5, 10**8, 10**12)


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
            raise InputError(f"The witness has no variable {show(strangers.pop())}.")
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


class _Truncation:
    """Monomials modulo the multiples of the equalities up to a degree.

    A Gröbner basis would say too much: equalities that contradict each other only at a higher
    degree still have pseudo-expectations.
    """

    def __init__(self, equalities: Sequence[Poly], count: int, top: int) -> None:
        self.forms: dict[Monomial, dict[Monomial, fmpq]] = {}
        if not (equalities := [h for h in equalities if degree(h) <= top and h != 0]):
            return
        columns = [*map(tuple, monomial_basis(count, 0, top)[::-1].tolist())]
        place = {monomial: j for j, monomial in enumerate(columns)}
        multiples = [
            coefficients(h * h.context().term(exp_vec=m))
            for h in equalities
            for m in columns
            if sum(m) + degree(h) <= top
        ]
        matrix = fmpq_mat(len(multiples), len(columns))
        for i, multiple in enumerate(multiples):
            for monomial, c in multiple.items():
                matrix[i, place[monomial]] = c
        echelon, rank = matrix.rref()
        for row in echelon.tolist()[:rank]:
            (lead, _), *rest = [(m, c) for m, c in zip(columns, row) if c]
            self.forms[lead] = {m: -c for m, c in rest}

    def form(self, monomial: Monomial) -> dict[Monomial, fmpq]:
        return self.forms.get(monomial, {monomial: fmpq(1)})


def _blocks(
    claim: Poly, inequalities: list[Poly], equalities: list[Poly], top: int
) -> list[Block] | None:
    """What must be positive definite, with the negated claim as one more."""
    count, weights = claim.context().nvars(), [claim**0]
    for g in inequalities:
        weights += [g * w for w in weights if degree(g * w) <= top]
        if len(weights) > MAX_PRODUCTS:
            return None
    signs = SignSymmetry([claim, *inequalities], equalities)
    truncation = cache(partial(_Truncation, equalities, count))
    blocks = [Block(-claim, monomial_basis(count, 0, 0))]
    for weight in weights:
        basis = monomial_basis(count, 0, half := (top - degree(weight)) // 2)
        basis = basis[[tuple(m) not in truncation(half).forms for m in basis.tolist()]]
        blocks += [Block(weight, part) for part in signs.split(basis) if len(part)]
    return blocks if max(len(block.basis) for block in blocks) <= MAX_BLOCK else None


def _deepest(blocks: list[Block], truncation: _Truncation, search: Search) -> dict[Monomial, float]:
    """The free moments that make the blocks' least eigenvalue largest, for a total trace of 1."""
    relaxation = Relaxation(blocks[0].weight, blocks)
    free: dict[Monomial, int] = {}
    entries = [
        (float(c), free.setdefault(m, len(free)), k)
        for k, monomial in enumerate(relaxation.monomials.tolist())
        for m, c in truncation.form(tuple(monomial)).items()
    ]
    if not entries:
        return {}
    values, *places = zip(*entries)
    matrix = (
        sp.csc_array((values, places), (len(free), len(relaxation.monomials))) @ relaxation.matrix
    )
    identity = np.concatenate([pack(np.eye(len(block.basis))) for block in blocks])
    # The dual variables are the moments and then the eigenvalue.
    system = sp.block_array([[(matrix @ identity)[:, None], -matrix], [None, identity[None]]])
    cost, right = np.eye(1, system.shape[1])[0], np.eye(1, len(free) + 1, len(free))[0]
    conic = Conic(system.tocsc(), right, cost, 1, 0, tuple(len(block.basis) for block in blocks))
    found = backends.solve(conic, search.deadline, search.solver).y
    return dict(zip(free, found)) if found.size and found[-1] > -1e-8 else {}


def separate(goal: Goal, top: int) -> Witness | None:
    """A pseudo-expectation of degree `top` that satisfies a polynomial goal's facts, and at which
    its claim is negative."""
    ring, count = goal.ring, len(goal.ring.variables)
    above = [fact.poly for fact in goal.facts if fact.sign in (">=", ">")]
    equal = [fact.poly for fact in goal.equalities]
    too_large = math.comb(count + top // 2, count) > MAX_BASIS or (
        equal and math.comb(count + top, count) > MAX_MOMENTS
    )
    if too_large or not count or degree(goal.poly) > top:
        return None
    sizes = [
        fmpq(2) ** round(math.log2(s)) for s in typical_sizes([goal.poly, *above, *equal], count)
    ]
    units = [size * x for size, x in zip(sizes, ring.context.gens())]
    inequalities, equalities = (
        [normalised(p.compose(*units)) for p in part] for part in (above, equal)
    )
    truncation, origin = _Truncation(equalities, count, top), (0,) * count
    for claim in [goal.poly, -goal.poly][: 1 + (goal.claim.sign == "==")]:
        blocks = _blocks(normalised(claim.compose(*units)), inequalities, equalities, top)
        found = _deepest(blocks, truncation, goal.search) if blocks else {}
        for denominator in _DENOMINATORS if found.get(origin, 0) > 0 else ():
            goal.search.deadline.check()
            free = {m: _nearby(x / found[origin], denominator) for m, x in found.items()}
            moments = {
                m: monomial_at(m, sizes)
                * sum(c * free.get(k, 0) for k, c in truncation.form(m).items())
                for m in (*free, *truncation.forms)
            }
            witness = Witness(tuple(map(to_symbol, ring.variables)), top, moments=moments)
            if rules_out(witness.moment, top, claim, above, equal):
                return witness
    return None


def _nearby(value: float, denominator: int) -> fmpq:
    """A simple fraction if the value all but is one, since only that may keep a singular matrix
    PSD; otherwise a multiple of 1/denominator, so that the moments share it."""
    simple = rounded(value, min(denominator, 1000))
    return (
        simple
        if abs(float(simple) - value) < 1e-7
        else fmpq(round(value * denominator), denominator)
    )
