"""The weights of tangent bounds: for each root, a simple quotient that is close to it.

A shape gives each weight unknown coefficients, which roots that a symmetry exchanges share.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof.exact.rings import Monomial, Poly, content, degree
from sosproof.prover.reductions.roots.fitting import Bounded, Places, fit_coefficients
from sosproof.prover.reductions.roots.samples import NOISE
from sosproof.prover.reductions.roots.summands import Summand, SumOfRoots
from sosproof.prover.reductions.roots.tower import Tower, reduced
from sosproof.prover.relaxations.symmetry import Permutation, permute
from sosproof.sdp.relaxation import monomial_basis

_LEVELS = 4  # degrees of the weights' denominators
_MAX_UNKNOWNS = 90


class Weight(NamedTuple):
    top: Poly
    bottom: Poly

    def permuted(self, perm: Permutation) -> "Weight":
        return Weight(permute(self.top, perm), permute(self.bottom, perm))


class Shape(NamedTuple):
    """Weights whose denominators have degree `level`, and which grow `slower` than their roots."""

    level: int
    slower: int
    is_homogeneous: bool


Ansatz = dict[int, Weight]  # the part of a weight that each unknown multiplies


def shapes(tower: Tower) -> Iterator[Shape]:
    for level in range(_LEVELS):
        if tower.is_homogeneous:
            yield Shape(level, 0, True)
        else:
            yield from (Shape(level, 1, True), Shape(level, 0, True), Shape(level, 0, False))


def _outside(claim: SumOfRoots, summand: Summand) -> Weight:
    """The quotient that comes out from under the root."""
    power = reduced(summand.root**summand.order, claim.tower.outer)
    common, one = power.rest.gcd(power.scale), summand.root**0

    def whole_part(poly: Poly) -> Poly:
        factors = (poly / common).factor_squarefree()[1]
        part = math.prod((factor ** (k // summand.order) for factor, k in factors), start=one)
        return claim.samples.sign(part) * part or one

    return Weight(whole_part(power.rest), whole_part(power.scale))


def _invariants(claim: SumOfRoots, root: Poly, top: int, is_homogeneous: bool) -> list[Poly]:
    """Sums of monomials in the free variables, which the symmetries that fix the root fix too."""
    moving, context = claim.samples.moving, root.context()
    fixing = [perm for perm in claim.symmetries if permute(root, perm) == root]
    sums: dict[Monomial, Poly] = {}
    for row in monomial_basis(len(moving), top * is_homogeneous, top).tolist():
        placed = dict(zip(moving, row))
        orbit = {tuple(placed.get(i, 0) for i in perm) for perm in fixing}
        sums.setdefault(min(orbit), context.from_dict(dict.fromkeys(orbit, 1)))
    return list(sums.values())


def _ansatz(claim: SumOfRoots, summand: Summand, shape: Shape, first: int) -> tuple[Ansatz, Places]:
    root, outside = summand.root, _outside(claim, summand)
    grade = sum((g * root.degrees()[i] for i, g in claim.tower.grades.items()), fmpq(0))
    growth = int(grade.ceil()) - degree(outside.top) + degree(outside.bottom) - shape.slower
    tops, bottoms = (
        _invariants(claim, root, shape.level + max(side * growth, 0), shape.is_homogeneous)
        for side in (1, -1)
    )
    parts = [Weight(outside.top * top, 0 * root) for top in tops]
    parts += [Weight(0 * root, outside.bottom * bottom) for bottom in bottoms]
    middle = first + len(tops)
    return dict(enumerate(parts, first)), Places(
        range(first, middle), range(middle, first + len(parts))
    )


def _shared(claim: SumOfRoots, shape: Shape) -> tuple[list[Ansatz], list[Places]]:
    """An ansatz for each summand, and the places of the unknowns of each orbit."""
    found: dict[tuple[str, int], Ansatz] = {}
    places: list[Places] = []
    for summand in claim.summands:
        if (str(summand.root), summand.sign) not in found:
            ansatz, own = _ansatz(claim, summand, shape, places[-1].bottom.stop if places else 0)
            places.append(own)
            for perm in claim.symmetries:
                if (key := (str(permute(summand.root, perm)), summand.sign)) not in found:
                    found[key] = {k: part.permuted(perm) for k, part in ansatz.items()}
    return [found[str(summand.root), summand.sign] for summand in claim.summands], places


def _sampled(claim: SumOfRoots, summand: Summand, ansatz: Ansatz, count: int) -> Bounded:
    value = claim.samples.value
    top, bottom = np.zeros((2, len(claim.samples.points), count))
    for k, part in ansatz.items():
        top[:, k], bottom[:, k] = value(part.top), value(part.bottom)
    coefficient = summand.sign * np.abs(value(summand.coefficient))
    return Bounded(coefficient, value(summand.root), summand.order, top, bottom)


def _filled(claim: SumOfRoots, ansatz: Ansatz, theta: Sequence[fmpq]) -> Weight:
    """The weight in lowest terms, with whole coefficients."""
    top = sum((theta[k] * part.top for k, part in ansatz.items()), 0 * claim.pivot)
    bottom = sum((theta[k] * part.bottom for k, part in ansatz.items()), 0 * claim.pivot)
    common = top.gcd(bottom)
    common *= content(top / common).gcd(content(bottom / common))
    common *= claim.samples.sign(bottom / common) or 1
    return Weight(top / common, bottom / common)


def fit_weights(claim: SumOfRoots, shape: Shape) -> list[Weight] | None:
    """Weights of this shape, one for each summand, that leave a claim which seems true."""
    each, places = _shared(claim, shape)
    if (count := places[-1].bottom.stop) > _MAX_UNKNOWNS or not all(own.bottom for own in places):
        return None
    terms = [_sampled(claim, *pair, count) for pair in zip(claim.summands, each)]
    value, size = claim.samples.of(claim.whole.rest)
    slack = np.maximum(value, 0) + NOISE * size + np.finfo(float).tiny
    theta = fit_coefficients(terms, slack, places)
    return theta and [_filled(claim, ansatz, theta) for ansatz in each]
