"""SOS programs: claims whose coefficients are affine in some unknowns, each on its own domain.

Each claim has a ladder and an identity of its own. The identities share only the unknowns.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple, cast

import numpy as np
from flint import fmpq

from sosproof.exact.rings import Poly, degree
from sosproof.kernel.expansion import context
from sosproof.prover.goals import Goal, Search
from sosproof.prover.points.grid import Condition, to_float
from sosproof.prover.relaxations.ansatz import TooLarge, check_size
from sosproof.prover.relaxations.face import Face, Iterate, Piece, Slot, Unknown, floating_point
from sosproof.prover.relaxations.formulation import MOST_ZEROS, Formulation, hint_key
from sosproof.prover.relaxations.ladder import Affine, Identity, Ladder, Recipe, Rung, total
from sosproof.prover.relaxations.scaling import is_homogeneous, variable_sizes
from sosproof.prover.relaxations.spectrahedron import Maximum, RoundedPoint, Spectrahedron
from sosproof.prover.relaxations.symmetry import Group
from sosproof.prover.rounding.facial_reduction import definite_points
from sosproof.prover.rounding.squares import round_solution

_MAX_EXTRA_DEGREE = 8
_READABLE_BLOCK = 20  # past this size, no effort goes into a short proof
_SPARSE_SHARE = 0.5  # of the Gram entries, up to which term sparsity is worth a solve

Column = dict[int, fmpq]  # the entries in the equations, by row


class JointRung(NamedTuple):
    """A rung for each claim. `extra` is the most degrees by which one is above its claim."""

    seconds: float
    extra: int
    rungs: Sequence[Rung]

    @property
    def is_dense(self) -> bool:
        return all(rung.recipe.sparsity == "dense" for rung in self.rungs)


def _ladder(goal: Goal, claim: Affine) -> Ladder:
    """For a claim in the goal's ring, where its facts hold. The goal's own claim is unused."""
    setting = Formulation(goal, None).setting
    parts = [part for part in claim.parts if part != 0]
    is_form = all(map(is_homogeneous, parts)) and len(set(map(degree, parts))) == 1
    # Where the claim is tight whatever the unknowns are, as at an equilibrium, so is each square.
    tight = [Condition(part, "==") for part in parts]
    origin = [fmpq(0)] * setting.count
    broken = [fact for fact in goal.facts if not fact.condition.holds_at(origin)]
    setting = replace(
        setting,
        claims=[-part for part in parts],
        zeros=goal.simple_points(*tight, most=MOST_ZEROS),
        sizes=variable_sizes(parts, setting.inequalities, setting.count),
        homogeneous=setting.homogeneous and is_form,
        punctured=bool(broken) and all(fact.poly(*origin) == 0 for fact in broken),
    )
    return Ladder(setting, claim, goal.search)


class _Identities:
    """The equations of several faces, one under the other. Those of `shared` slots are in all."""

    group = Group(0, [])

    def __init__(self, faces: Sequence[Face]) -> None:
        self.faces = faces
        self.starts = [0, *accumulate(len(face.scales) for face in faces)]
        self.shared: dict[object, Column] = defaultdict(dict)

    def column(self, slot: Slot, poly: Poly, k: int) -> Column:
        entries = self.faces[k].equations.exact([(slot, poly)])
        return {self.starts[k] + row: c for row, c in entries.items()}

    def exact(self, parts: Iterable[tuple[Slot, Poly]]) -> Column:
        sums: Column = defaultdict(fmpq)
        for slot, poly in parts:
            if slot.role == "plain":
                entries = self.column(slot, poly, slot.identity)
            else:
                entries = {r: c * sum(poly.coeffs()) for r, c in self.shared[slot.role].items()}
            for row, c in entries.items():
                sums[row] += c
        return {row: c for row, c in sums.items() if c}


def _scalar(slot: Slot, column: Column) -> Piece:
    rows = sorted(column)
    tensor = np.array([to_float(column[row]) for row in rows]).reshape(-1, 1, 1)
    one = np.zeros((1, slot.weight.context().nvars()), dtype=np.int64)
    return Piece(slot, one, np.eye(1, dtype=np.int64), np.array(rows, dtype=np.int64), tensor)


def _identity(
    ladder: Ladder,
    rung: Rung,
    whole: Face,
    blocks: Sequence[tuple[Piece, np.ndarray]],
    poly: Poly,
    claim: Poly,
) -> Identity | None:
    """An exact identity for `claim`, from the Gram matrices of `poly`, its positive multiple."""
    slot = Slot(-claim * total(rung.multiplier) ** rung.power, role="claim")
    own = _scalar(slot, whole.equations.exact([(slot, claim**0)]))
    ratio = to_float(poly.leading_coefficient() / claim.leading_coefficient())
    grams, squares = {own: np.array([[ratio]]), **dict(blocks)}, None
    with floating_point():
        face = whole.with_pieces(list(grams))
        scaled = [grams[p] / np.outer(unit, unit) for p, unit in zip(face.pieces, face.units)]
        margin = min(np.linalg.eigvalsh(gram)[0] for gram in scaled)
        rounding = partial(round_solution, face, Iterate(margin, scaled, []), ladder.deadline)
        is_large = max(map(len, scaled)) > _READABLE_BLOCK
        squares = (rounding(shorten=False) if is_large else None) or rounding()
    return ladder.identity(rung, squares) if squares else None


class Program:
    """Claims in `count` unknowns, each with the goal whose ring and facts it has."""

    def __init__(self, claims: Sequence[tuple[Goal, Affine]], count: int, search: Search) -> None:
        self.ladders = [_ladder(*each) for each in claims]
        self.count, self.search = count, search
        self._rungs: dict[tuple[int, Recipe], Rung] = {}

    def _level(self, recipe: Recipe) -> JointRung:
        keys = [(k, ladder.nearest(recipe)) for k, ladder in enumerate(self.ladders)]
        for k, own in keys:
            if (k, own) not in self._rungs:
                self._rungs[k, own] = self.ladders[k].rung(own)
        rungs = [self._rungs[key] for key in keys]
        return JointRung(sum(rung.seconds for rung in rungs), recipe.extra, rungs)

    def _levels_led_by(self, ladder: Ladder) -> Iterator[JointRung]:
        for rung in ladder.rungs():
            if rung.recipe.extra <= (0 if ladder.is_exact else _MAX_EXTRA_DEGREE):
                with suppress(TooLarge):
                    yield self._level(rung.recipe)
            elif ladder.is_exact:
                return

    def levels(self) -> Iterator[JointRung]:
        """Each claim's rungs, with the nearest rungs of the others, the cheapest first."""
        streams = [*map(self._levels_led_by, self.ladders)] or [iter([JointRung(0, 0, [])])]
        seen = set()
        for level in heapq.merge(*streams, key=lambda level: level.seconds):
            if (shape := tuple(rung.shape for rung in level.rungs)) not in seen:
                seen.add(shape)
                yield level

    def _face(self, level: JointRung, equation: Sequence[fmpq]) -> Face | None:
        faces = []
        for ladder, rung in zip(self.ladders, level.rungs):
            face = ladder.face(rung)
            # Pruning has removed the known part if nothing can cancel one of its terms.
            if face is None or (rung.blocks[0][0].role == "claim" and not face.goal):
                return None
            faces.append(face)
        identities, pieces, scales = _Identities(faces), [], []
        for k, face in enumerate(faces):
            size = 0.0
            for piece in face.pieces:
                slot, rows = piece.slot._replace(identity=k), piece.rows
                if slot.role == "plain":
                    pieces.append(replace(piece, slot=slot, rows=rows + identities.starts[k]))
                else:
                    identities.shared[slot.role] |= identities.column(slot, slot.weight**0, k)
                    size = np.abs(piece.tensor.ravel() * face.scales[rows]).max(initial=size)
            scales.append(face.scales / (size or 1))
        halves = [Unknown(j, sign) for j in range(self.count) for sign in (1, -1)]
        one = context(0).constant(1)
        slots = [Slot(one, role="claim"), *(Slot(one, role=half) for half in halves)]
        entries = [*equation[:1], *(sign * c for c in equation[1:] for sign in (1, -1))]
        for slot, c in zip(slots, entries):
            if c:
                identities.shared[slot.role][identities.starts[-1]] = c
        scales.append(np.array([1 / to_float(max(map(abs, equation), default=fmpq(1)))]))
        scalars = [_scalar(slot, identities.shared[slot.role]) for slot in slots]
        face = Face(scalars + pieces, identities, np.concatenate(scales), self.search.solver)
        # Blocks that overlap by this much cost no less than the unsplit ones, which come next.
        whole = sum(len(basis) ** 2 / 2 for rung in level.rungs for _, basis in rung.blocks)
        split = any(rung.recipe.sparsity == "terms" for rung in level.rungs)
        if split and sum(piece.size**2 / 2 for piece in pieces) > _SPARSE_SHARE * whole:
            return None
        try:
            return check_size(face)
        except TooLarge:
            self.search.effort.too_large = True
            return None

    def solutions(self, level: JointRung, equation: Sequence[fmpq] = ()) -> Iterator[Spectrahedron]:
        """The solutions on one level, on smaller and smaller faces that seem to have an interior.

        With an `equation` c, the unknowns also meet c[0] + Σ unknownⱼ·c[j + 1] = 0.
        """
        face, deadline = self._face(level, equation), self.search.deadline
        for smaller, iterate in definite_points(face, deadline) if face else ():
            yield Spectrahedron(smaller, iterate, self.count, deadline)

    def leave_hints(
        self, level: JointRung, solutions: Spectrahedron, rounded: RoundedPoint
    ) -> None:
        """Let the proofs at these values start from their Gram matrices.

        Near an optimum, finding those again would take longer than all the rest.
        """
        identities = cast(_Identities, solutions.face.equations)
        self.search.hints.clear()
        for k, (ladder, rung) in enumerate(zip(self.ladders, level.rungs)):
            pairs = zip(rounded.pieces, rounded.grams)
            blocks = [
                (replace(piece, rows=piece.rows - identities.starts[k], frame=None), gram)
                for piece, gram in pairs
                if piece.slot.identity == k
            ]
            poly = cast(Affine, ladder.claim).at(rounded.values)
            hint = partial(_identity, ladder, rung, identities.faces[k], blocks, poly)
            if blocks and poly != 0:
                self.search.hints[hint_key(poly, ladder.setting)] = hint

    def maximum(self, level: JointRung, objective: Sequence[float]) -> Maximum | None:
        """The largest value of objective·unknowns on one level, which may be infinite."""
        with floating_point():
            for solutions in self.solutions(level):
                return (found := solutions.maximum(np.array(objective))) and found[0]
        return None
