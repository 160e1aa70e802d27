"""A form with nonnegative coefficients is nonnegative where its variables are.

If some coefficient is negative, the cases x ≥ ty and x ≤ ty each put a difference in place of a
variable, and so on: the successive difference substitution. It needs no SDP, so the degree matters
little. It ends if the zeros are simple rational points, which become corners of the cells.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.exact.rings import Poly, Ring, degree, sparse_monomials
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ONE, ZERO
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.signs import raised
from sosproof.prover.facts import plus, stating, times
from sosproof.prover.goals import Attempt, Goal, Work
from sosproof.prover.reductions.roots.naming import fresh_variables
from sosproof.prover.relaxations.scaling import homogenised, is_homogeneous, unit_form
from sosproof.prover.relaxations.symmetry import Permutation, permute

_MAX_VARIABLES, _MAX_TERMS = 5, 4000
_MAX_CUTS, _MAX_DEPTH = 150, 24
_WAIT = 0.004  # seconds for a sum of squares, which reads better
_BALANCE = 0.6
_NEAR_ZERO = fmpq(1, 10**4)
_TERM_SECONDS = 2e-5  # to cut a cell, for each of its terms
_EDGES = 3  # the longest, which are tried
_FEW_CUTS = 8  # a search that needs more is less and less likely to end


class Half(NamedTuple):
    """The part of a cell where x[high] ≥ ratio·x[low], with their difference as x[high]."""

    high: int
    low: int
    ratio: fmpq

    @property
    def other(self) -> "Half":
        return Half(self.low, self.high, 1 / self.ratio)

    def of(self, poly: Poly) -> Poly:
        gens = list(poly.context().gens())
        gens[self.high] += self.ratio * gens[self.low]
        return poly.compose(*gens)


@dataclass(frozen=True, eq=False)
class Cell:
    """`poly` ≥ 0 on the orthant: by its two halves, as a solved cell permuted, or term by term."""

    poly: Poly
    halves: Sequence[tuple[Half, "Cell"]] = ()
    twin: tuple[Permutation, "Cell"] | None = None


def _cut_seconds(count: int, top: int) -> float:
    return _TERM_SECONDS * math.comb(top + count - 1, top)


def _best_half(poly: Poly, corners: np.ndarray) -> Half:
    """The cut that leaves the fewest negative terms for the length of the edge that it divides."""
    sizes = corners.sum(axis=1).astype(float)
    rays = corners.astype(float) / sizes[:, None]

    def length(edge: Sequence[int]) -> float:
        return float(np.linalg.norm(rays[edge[0]] - rays[edge[1]]))

    def score(half: Half) -> float:
        negative = sum(c < 0 for each in (half, half.other) for c in each.of(poly).coeffs())
        return negative / length(half[:2])

    edges = sorted(combinations(range(len(corners)), 2), key=length, reverse=True)[:_EDGES]
    # The sum of two corners is simple, but near the larger one if their sizes are far apart.
    ratios = (fmpq(2) ** int(_BALANCE * math.log2(sizes[j] / sizes[i])) for i, j in edges)
    return min((Half(*edge, ratio) for edge, ratio in zip(edges, ratios)), key=score)


class Subdivision:
    """The search for cells, and then their proofs, in a ring whose variables are nonnegative."""

    def __init__(self, ring: Ring, deadline: Deadline) -> None:
        self.ring, self.deadline, self.cuts = ring, deadline, 0
        self.negative_at: np.ndarray | None = None
        self._signs = [rules.assume(Relation(x, ">=", ZERO)) for x in ring.variables]
        self._solved: dict[str, Cell] = {}
        self._proofs: dict[Cell, Certificate] = {}

    def cell(self, poly: Poly, corners: np.ndarray, depth: int = 0) -> Work[Cell | None]:
        """`corners` has a row for each variable: the point where the others are zero."""
        count, top = len(corners), degree(poly)
        for i, corner in enumerate(corners):
            if poly[tuple(top * (k == i) for k in range(count))] < 0:
                self.negative_at = corner
                return None
        for perm in permutations(range(count)):
            if twin := self._solved.get(str(permute(poly, perm))):
                return Cell(poly, twin=(perm, twin))
        halves = []
        if min(poly.coeffs()) < 0:
            self.cuts += 1
            if self.cuts > _MAX_CUTS or depth > _MAX_DEPTH:
                return None
            yield _cut_seconds(count, top) * (1 + self.cuts / _FEW_CUTS)
            for half in (first := _best_half(poly, corners), first.other):
                moved = corners.copy()
                moved[half.low] += half.ratio * corners[half.high]
                if not (cell := (yield from self.cell(half.of(poly), moved, depth + 1))):
                    return None
                halves.append((half, cell))
        self._solved[str(poly)] = found = Cell(poly, halves)
        return found

    def proof(self, cell: Cell) -> Certificate:
        if cell not in self._proofs:
            self.deadline.check()
            self._proofs[cell] = self._proof(cell, stating(self.ring, cell.poly, ">="))
        return self._proofs[cell]

    def _proof(self, cell: Cell, claim: Relation) -> Certificate:
        x, signs = self.ring.variables, self._signs
        if cell.twin:
            perm, twin = cell.twin
            images = {x[k]: x[i] for i, k in enumerate(perm)}
            return rules.rewrite(rules.substitute(self.proof(twin), images, signs), claim)
        if not cell.halves:
            power = cache(lambda i, e: raised(signs[i], e))
            terms = zip(cell.poly.coeffs(), sparse_monomials(cell.poly))
            whole = plus([times(c, [power(*each) for each in monomial]) for c, monomial in terms])
            return rules.lemma(rules.rewrite(whole, claim), name="by the signs of its terms")
        (i, j, ratio), _ = cell.halves[0]
        case, sides = Relation(x[i], ">=", ratio * x[j]), []
        facts = rules.assume(case), times(1 / ratio, [rules.assume(case.negation())])
        for (half, inner), fact in zip(cell.halves, facts):
            difference = x[half.high] - half.ratio * x[half.low]
            sign = rules.rewrite(fact, Relation(difference, ">=", ZERO))
            moved = rules.substitute(self.proof(inner), {x[half.high]: difference}, [sign, *signs])
            sides.append(rules.rewrite(moved, claim))
        return rules.cases(case, *sides)


def _signs(goal: Goal) -> list[Certificate] | None:
    """That each variable is nonnegative, if the goal is one for subdivision."""
    if not goal.is_polynomial or goal.claim.sign != ">=" or goal.search.degree is not None:
        return None
    if not 1 < len(goal.ring.variables) <= _MAX_VARIABLES or goal.poly.is_constant():
        return None
    facts = [fact for fact in goal.facts if fact.sign in (">=", ">")]
    found = [[fact.proof for fact in facts if fact.poly == x] for x in goal.ring.context.gens()]
    return [each[0] for each in found] if all(found) else None


def subdivide(goal: Goal) -> Attempt:
    if not (signs := _signs(goal)):
        return None
    ring, form, unit, zeros, images = goal.ring, goal.poly, None, [], {}
    if found := unit_form([fact.poly for fact in goal.equalities], [form]):
        equality, unit = goal.equalities[found[0]], found[1]
        form = homogenised(form, unit)
        zeros = [rules.equality(equality.proof, ring.term((goal.poly - form) / equality.poly))]
    elif goal.equalities and not is_homogeneous(form):
        return None
    elif not is_homogeneous(form):
        # One more variable stands for 1.
        one = next(fresh_variables(ring.variables))
        ring, images, signs = Ring([*ring.variables, one]), {one: ONE}, [*signs, rules.constant(1)]
        form = homogenised(ring.poly(goal.claim.difference), ring.poly(one))
    count = len(ring.variables)
    if math.comb(degree(form) + count - 1, count - 1) > _MAX_TERMS:
        return None
    yield _WAIT + _cut_seconds(count, degree(form))
    search = Subdivision(ring, goal.search.deadline)
    cell = yield from search.cell(form, np.eye(count, dtype=int).astype(object) * fmpq(1))
    if (corner := search.negative_at) is not None:
        for point in (corner, corner + corner.max() * _NEAR_ZERO):
            size = point[-1] if images else unit(*point) if unit and degree(unit) == 1 else 1
            yield goal.candidate(list(point / (size or 1)))
    if cell is None:
        return None
    proof = rules.substitute(search.proof(cell), images, signs)
    return rules.rewrite(plus([proof, *zeros]), goal.claim)
