"""The shape of a proof at one degree: which weights it uses, and on which monomials."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.exact.ideal import Ideal
from sosproof.exact.rings import Poly, degree, variables_in
from sosproof.prover.relaxations.face import Equations, Face, Piece, Slot
from sosproof.prover.relaxations.sparsity import (
    Pattern,
    SignSymmetry,
    cliques,
    form_variables,
    variable_cliques,
)
from sosproof.prover.relaxations.symmetry import Group, Permutation, permute
from sosproof.prover.rounding.facial_reduction import vanishing_at
from sosproof.sdp.relaxation import Block, Relaxation, monomial_basis

# The limits of SDP size. They keep each step that cannot be interrupted under a second.
MAX_WEIGHTS = 3_000
MAX_ENTRIES = 2_000_000  # of the equations, before any reduction
MAX_DENSE = 30_000_000  # equations × Gram entries, after it
MAX_WORK = 2e10  # equations² × Gram entries
_SMALLEST = fmpq(1, 10**100)  # coefficient, so that floats hold the squares of products

Sparsity = Literal["terms", "variables", "dense"]


class TooLarge(Exception):
    """The relaxation is past a limit above."""


@dataclass(frozen=True, eq=False)
class Setting:
    """What stays the same along the ladder of degrees.

    The identity may use the `claims`, which are negated already, and products of `inequalities`.
    At `zeros`, all of these are nonnegative and the equalities hold; at `precise_zeros`, all but
    exactly. `sizes` are typical magnitudes of the variables. If it is `punctured`, only strict
    hypotheses exclude the origin.
    """

    one: Poly
    claims: Sequence[Poly]
    inequalities: Sequence[Poly]
    strict: Sequence[bool]
    ideal: Ideal
    zeros: Sequence[Sequence[fmpq]]
    sizes: np.ndarray
    homogeneous: bool = False
    precise_zeros: Sequence[Sequence[fmpq]] = ()
    punctured: bool = False

    @property
    def count(self) -> int:
        return len(self.sizes)

    @cached_property
    def vector(self) -> list[int]:
        """Variables y in which the claims are forms yᵀMy, and which no hypothesis has.

        Each square can then be linear in y, and each multiplier free of it: a matrix SOS.
        """
        return form_variables(self.claims, [*self.inequalities, *self.ideal.generators])

    @cached_property
    def group(self) -> Group:
        kinds = [[g for g, s in zip(self.inequalities, self.strict) if s == k] for k in (0, 1)]
        families = [*([claim] for claim in self.claims), *kinds, self.ideal.generators]
        entries = [self.one.context().gen(i) for i in self.vector]
        return Group(self.count, [*families, entries])

    @cached_property
    def signs(self) -> SignSymmetry:
        return SignSymmetry([*self.claims, *self.inequalities], self.ideal.generators)

    @cached_property
    def cliques(self) -> list[np.ndarray]:
        others = [*self.inequalities, *self.ideal.generators]
        found = variable_cliques(self.count, self.claims, others)
        # A few zeros in a matrix give cliques that overlap, and cost more than the whole.
        overlap = self.vector and sum(len(each) ** 2 for each in found) > self.count**2
        return [np.arange(self.count)] if overlap else found

    @cached_property
    def _moves(self) -> dict[Permutation, list[int]]:
        index = {(str(g), s): i for i, (g, s) in enumerate(zip(self.inequalities, self.strict))}
        return {
            perm: [index[str(permute(g, perm)), s] for g, s in zip(self.inequalities, self.strict)]
            for perm in self.group.generators
        }

    def move(self, factors: tuple[int, ...], perm: Permutation) -> tuple[int, ...]:
        """The image of a product of inequalities under a generator of the group."""
        return tuple(sorted(self._moves[perm][i] for i in factors))

    @cached_property
    def _opposite(self) -> list[tuple[int, int]]:
        """Pairs such as x − a and b − x, whose product is the natural bound of degree two."""
        linear = [(i, g) for i, g in enumerate(self.inequalities) if degree(g) == 1]
        groups: dict[str, list[tuple[int, bool]]] = {}
        for i, g in linear:
            slope = (g - g(*[0] * self.count)) / g.leading_coefficient()
            groups.setdefault(str(slope), []).append((i, g.leading_coefficient() > 0))
        return [(i, j) for g in groups.values() for i, s in g for j, t in g if i < j and s != t]

    def slot(self, factors: tuple[int, ...]) -> Slot:
        return Slot(math.prod((self.inequalities[i] for i in factors), start=self.one), factors)

    def _representatives(self, products: list[tuple[int, ...]]) -> Iterator[Slot]:
        seen: set[tuple[int, ...]] = set()
        for factors in products:
            if factors not in seen:
                seen.update(self.group.orbit(factors, self.move, lambda each: each))
                yield self.slot(factors)

    def _subsets(
        self, among: list[int], top: int, most: int, repeat: bool
    ) -> list[tuple[int, ...]]:
        degrees = [max(degree(self.inequalities[i]), 1) for i in among]
        found: list[tuple[tuple[int, ...], int]] = [((), 0)]
        for picks, used in found:
            if len(found) > MAX_WEIGHTS:
                raise TooLarge
            first = picks[-1] + (not repeat) if picks else 0
            later = range(first, len(among)) if len(picks) < most else ()
            found += [((*picks, k), used + degrees[k]) for k in later if used + degrees[k] <= top]
        return [tuple(among[k] for k in picks) for picks, _ in found]

    def products(self, top: int, most: int) -> Iterator[Slot]:
        """One from each orbit of products of at most `most` inequalities, up to degree `top`."""
        found = self._subsets(list(range(len(self.inequalities))), top, most, repeat=False)
        return self._representatives(found + self._opposite * (most == 1 and top >= 2))

    def strict_products(self, top: int) -> list[Slot]:
        """Products of strict inequalities, powers included while there are few."""
        among = [i for i, strict in enumerate(self.strict) if strict]
        few = math.comb(len(among) + top, top) <= MAX_WEIGHTS
        slots = self._representatives(self._subsets(among, top, top if few else 1, repeat=True))
        fitting = [s for s in slots if not self.homogeneous or degree(s.weight) == top]
        return [slot._replace(role="strict") for slot in fitting]

    def basis_size(self, high: int) -> int:
        """How many monomials the root of a square of degree 2·`high` may have."""
        count, high = self.count - len(self.vector), high - bool(self.vector)
        monomials = math.comb(max(count + high - self.homogeneous, 0), max(high, 0))
        return monomials * max(len(self.vector), 1)

    def _monomials(self, variables: np.ndarray, high: int, linear: bool) -> np.ndarray:
        """Those of degree `high`, or at most that, which are `linear` in the vector or lack it."""
        inside = np.isin(variables, self.vector)
        entries, others, high = variables[inside], variables[~inside], high - linear
        size = math.comb(max(len(others) + high - self.homogeneous, 0), max(high, 0))
        if (size * (len(entries) if linear else 1)) ** 2 > 20 * MAX_ENTRIES:
            raise TooLarge
        local = monomial_basis(len(others), high * self.homogeneous, high)
        basis = np.zeros((len(local), self.count), dtype=np.int64)
        basis[:, others] = local
        if linear:
            basis = np.repeat(basis, len(entries), axis=0)
            basis[np.arange(len(basis)), np.tile(entries, len(local))] = 1
        return basis

    def bases(self, slot: Slot, room: int, sparsity: Sparsity) -> list[np.ndarray]:
        """The monomials for squares of degree `room`, or at most that, in independent blocks."""
        if room < 0 or (self.homogeneous and room % 2):
            return []
        high = room // 2
        groups = [np.arange(self.count)]
        if sparsity != "dense" and high and slot.role == "plain":
            used = set(variables_in(slot.weight))
            groups = [group for group in self.cliques if used.issubset(group.tolist())]
        bases = []
        for group in groups:
            basis = self._monomials(group, high, bool(self.vector) and slot.role == "plain")
            if len(basis := self.ideal.standard(basis)):
                bases += self.signs.split(basis)
        if len(bases) < 2 or slot.factors or not self.group.generators:
            return bases
        # Blocks that the group maps onto each other give the same sums.
        return list({np.sort(self.group.canonical(b)).tobytes(): b for b in bases}.values())


def _piece(
    slot: Slot, basis: np.ndarray, members: np.ndarray, entries: Sequence[np.ndarray]
) -> Piece:
    row, i, j, value = entries
    place = np.full(len(basis), -1)
    place[members] = np.arange(len(members))
    kept = (place[i] >= 0) & (place[j] >= 0)
    rows, row = np.unique(row[kept], return_inverse=True)
    if len(rows) * len(members) ** 2 > MAX_DENSE:
        raise TooLarge
    tensor = np.zeros((len(rows), len(members), len(members)))
    i, j = place[i[kept]], place[j[kept]]
    tensor[row, i, j] = tensor[row, j, i] = value[kept]
    return Piece(slot, basis[members], np.eye(len(members), dtype=np.int64), rows, tensor)


def _term_cliques(
    alive: np.ndarray, entries: Sequence[np.ndarray], active: np.ndarray
) -> list[np.ndarray]:
    """Monomials share a block only if their product meets the claim or a square."""
    row, i, j, _ = entries
    adjacent = np.zeros((len(alive), len(alive)), dtype=bool)
    adjacent[i[active[row]], j[active[row]]] = True
    members = np.flatnonzero(alive)
    return [
        members[clique] for clique in cliques((adjacent | adjacent.T)[np.ix_(members, members)])
    ]


def check_size(face: Face) -> Face:
    """The face, unless it is TooLarge."""
    rows = len(face.touched) if face.pieces else 0
    if rows * face.offsets[-1] > MAX_DENSE or rows**2 * face.offsets[-1] > MAX_WORK:
        raise TooLarge
    return face


def build_face(
    setting: Setting,
    blocks: Sequence[tuple[Slot, np.ndarray]],
    deadline: Deadline,
    solver: str | None = None,
    sparsity: Sparsity = "dense",
) -> Face:
    """The face of the slots on their bases, less all that exact reasoning can remove."""
    offsets = np.cumsum([0] + [len(basis) * (len(basis) + 1) // 2 for _, basis in blocks])
    weighted = [Block(slot.weight, basis) for slot, basis in blocks]
    if sum(len(weight) * len(basis) ** 2 / 2 for weight, basis in weighted) > MAX_ENTRIES:
        raise TooLarge
    if not all(
        _SMALLEST < abs(c) < 1 / _SMALLEST for weight, _ in weighted for c in weight.coeffs()
    ):
        raise TooLarge
    relaxation = Relaxation(setting.one, weighted)
    deadline.check()
    equations = Equations(relaxation, setting.group, setting.ideal, deadline)
    matrix = equations.of(relaxation.matrix)
    pattern = Pattern(matrix, [len(basis) for _, basis in blocks])
    pattern.prune()
    active = pattern.diagonal_rows() if sparsity == "terms" else None
    pieces = []
    for k, (slot, basis) in enumerate(blocks):
        deadline.check()
        alive = pattern.alive[pattern.starts[k] : pattern.starts[k + 1]]
        if not alive.any():
            continue
        entries = pattern.entries(k, offsets[k])
        groups = (
            [np.flatnonzero(alive)] if active is None else _term_cliques(alive, entries, active)
        )
        for members in groups:
            whole = _piece(slot, basis, members, entries)
            spans = setting.group.split(slot.weight, whole.monomials)
            parts = [whole] if spans is None else [whole.restricted(span) for span in spans]
            deadline.check()
            reduced = vanishing_at(parts, setting.zeros)
            pieces += vanishing_at(reduced, setting.precise_zeros, exact=False)
    logs = equations.monomials @ np.log(setting.sizes)
    return check_size(Face(pieces, equations, np.exp(np.clip(logs, -100, 100)), solver))
