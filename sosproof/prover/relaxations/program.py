"""SOS programs: claims whose coefficients are affine in some unknowns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof.exact.rings import degree
from sosproof.prover.goals import Goal
from sosproof.prover.relaxations.face import Face, Iterate, Square, Unknown, floating_point
from sosproof.prover.relaxations.formulation import Formulation
from sosproof.prover.relaxations.ladder import Affine, Ladder, Rung
from sosproof.prover.relaxations.scaling import is_homogeneous, variable_sizes
from sosproof.prover.rounding.facial_reduction import definite_points
from sosproof.sdp import backends

_MAX_EXTRA_DEGREE = 8


class Maximum(NamedTuple):
    """`scale` is the size of the numbers beside which the solver found `value`."""

    value: float
    scale: float = 1.0


def _is_form(claim: Affine) -> bool:
    parts = [part for part in claim.parts if part != 0]
    return all(map(is_homogeneous, parts)) and len(set(map(degree, parts))) <= 1


class Program:
    """Claims in the goal's ring, where its facts hold. The goal's own claim is unused."""

    def __init__(self, goal: Goal, claims: Sequence[Affine]) -> None:
        setting = Formulation(goal, None).setting
        known = [claim.parts[0] for claim in claims]
        setting = replace(
            setting,
            claims=[-part for claim in claims for part in claim.parts],
            zeros=[],
            sizes=variable_sizes(known, setting.inequalities, setting.count),
            homogeneous=setting.homogeneous and all(map(_is_form, claims)),
        )
        self.ladder, self.deadline = Ladder(setting, claims, goal.search), goal.search.deadline
        self.count = len(claims[0].parts) - 1

    def rungs(self) -> Iterator[Rung]:
        highest = self.ladder.base + _MAX_EXTRA_DEGREE
        return (rung for rung in self.ladder.rungs() if rung.top <= highest)

    def face(self, rung: Rung, equation: Sequence[fmpq] = ()) -> Face | None:
        """With an `equation` c, the unknowns also meet c[0] + Σ unknownⱼ·c[j + 1] = 0."""
        blocks, one = list(rung.blocks), self.ladder.setting.one
        for k, (slot, basis) in enumerate(blocks if equation else ()):
            if (role := slot.role) != "plain":
                c = (
                    role.sign * equation[role.column + 1]
                    if isinstance(role, Unknown)
                    else equation[0]
                )
                blocks[k] = slot._replace(tied=(*slot.tied, c * one)), basis
        face = self.ladder.face(rung._replace(blocks=blocks))
        return face if face and face.goal else None

    def maximum(self, rung: Rung, objective: Sequence[float]) -> Maximum | None:
        """The largest value of objective·unknowns on one rung, which may be infinite."""
        with floating_point():
            face = self.face(rung)
            # On the smallest face the program is strictly feasible, so its value is accurate.
            for smallest, _ in definite_points(face, self.deadline) if face else ():
                return self._maximum(smallest, objective)
        return None

    def _maximum(self, face: Face, objective: Sequence[float]) -> Maximum | None:
        matrix = face.independent(face.units)
        columns = [matrix[:, start:end] for start, end in zip(face.offsets, face.offsets[1:])]
        parts = list(zip(face.pieces, face.units, columns))
        right = next(-c[:, 0] / u[0] ** 2 for piece, u, c in parts if piece.slot.role == "claim")
        # The two halves of an unknown become one free variable.
        halves = [(p.slot.role, u[0], c) for p, u, c in parts if isinstance(p.slot.role, Unknown)]
        free = {half.column: (half.sign * unit**2, c) for half, unit, c in halves}
        cost = np.array([-objective[j] * scale for j, (scale, _) in free.items()])
        cones = [(piece, c) for piece, _, c in parts if piece.slot.role == "plain"]
        if not cost.any():
            return Maximum(0.0)
        if not len(matrix):
            return Maximum(math.inf)
        system = np.hstack([c for _, c in free.values()] + [c for _, c in cones])
        sizes = np.abs(right).max() or 1.0, np.abs(cost).max()
        squares = face.with_pieces([piece for piece, _ in cones])
        solution = backends.solve(
            squares.conic(system, right / sizes[0], cost / sizes[1]), self.deadline, face.solver
        )
        if not solution.x.size:
            return Maximum(math.inf) if solution.status == "unbounded" else None
        return Maximum(float(-cost @ solution.x[: len(cost)] * sizes[0]), float(math.prod(sizes)))

    def approximate_values(self, face: Face, iterate: Iterate) -> np.ndarray:
        values, scale = np.zeros(self.count), 1.0
        for piece, frame, gram in zip(face.pieces, face.frames, iterate.grams):
            if piece.slot.role == "claim":
                scale = gram[0, 0] * frame[0, 0] ** 2
            elif isinstance(piece.slot.role, Unknown):
                j, sign = piece.slot.role
                values[j] += sign * gram[0, 0] * frame[0, 0] ** 2
        return values / scale

    def values(self, squares: Sequence[Square]) -> list[fmpq]:
        values = [fmpq(0)] * self.count
        scale = sum(c for c, slot, _ in squares if slot.role == "claim")
        for c, slot, _ in squares:
            if isinstance(slot.role, Unknown):
                values[slot.role.column] += slot.role.sign * c / scale
        return values
