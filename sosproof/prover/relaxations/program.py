"""SOS programs: claims whose coefficients are affine in some unknowns.

All claims become one identity. Claim i is multiplied by tⁱ for a spare variable t, which keeps its
equations apart, while each unknown ties them together.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.exact.rings import Poly, Ring, degree
from sosproof.prover.facts import Fact
from sosproof.prover.relaxations.ansatz import TooLarge, build_face
from sosproof.prover.relaxations.face import Face, Iterate, Slot, Square, floating_point
from sosproof.prover.relaxations.formulation import Formulation
from sosproof.prover.relaxations.ladder import fixed_multipliers, total
from sosproof.prover.relaxations.scaling import variable_sizes
from sosproof.prover.rounding.facial_reduction import definite_points
from sosproof.sdp import backends

_MAX_EXTRA_DEGREE = 8
_ALL_PRODUCTS_UP_TO = 6  # hypotheses


class Affine(NamedTuple):
    """The claim parts[0] + Σ unknownⱼ·parts[j + 1] ≥ 0, or = 0."""

    parts: Sequence[Poly]
    is_equation: bool = False


class Level(NamedTuple):
    """How far above each claim's own degree a relaxation goes, and the claims' multiplier."""

    extra: int
    multiplier: Poly


class Maximum(NamedTuple):
    """`scale` is the size of the numbers beside which the solver found `value`."""

    value: float
    scale: float = 1.0


class Program:
    """The ring's last variable is the spare one. `limit` caps the degree, as in a ladder."""

    def __init__(
        self,
        ring: Ring,
        claims: Sequence[Affine],
        facts: Sequence[Fact],
        deadline: Deadline,
        limit: int | None = None,
    ) -> None:
        self.claims, self.deadline, self.limit = list(claims), deadline, limit
        self._tag = ring.context.gens()[-1]
        self._setting = Formulation(ring, None, facts, deadline).setting
        self.too_large = False

    def levels(self) -> Iterator[Level]:
        setting = replace(self._setting, homogeneous=self._is_homogeneous())
        sums = [
            total(squares).subs({setting.count - 1: 0})
            for squares in fixed_multipliers(setting).values()
        ]
        sums = [each for each in sums if degree(each) and self.limit is None]
        # Where all is homogeneous, or there is no hypothesis, only a multiplier adds anything.
        raises = not setting.homogeneous and bool(setting.inequalities or setting.ideal.basis)
        top = max(degree(part) for claim in self.claims for part in claim.parts)
        for extra in range(_MAX_EXTRA_DEGREE + 1):
            if self.too_large or (self.limit is not None and top + extra > self.limit):
                return
            if raises or not extra:
                yield Level(extra, setting.one)
            if sums and extra and extra % degree(sums[0]) == 0 and (extra > 2 or not raises):
                yield Level(0, sums[0] ** (extra // degree(sums[0])))

    def _is_homogeneous(self) -> bool:
        degrees = ({sum(m) for part in claim.parts for m in part.monoms()} for claim in self.claims)
        return self._setting.homogeneous and all(len(each) <= 1 for each in degrees)

    def face(self, level: Level, also: Sequence[Affine] = ()) -> Face | None:
        claims = [*self.claims, *also]
        columns = zip(*(claim.parts for claim in claims))
        known, *unknown = (
            -level.multiplier * sum(part * self._tag**i for i, part in enumerate(column))
            for column in columns
        )
        count = self._setting.count
        sizes = variable_sizes([c.parts[0] for c in claims], self._setting.inequalities, count)
        setting = replace(
            self._setting, claims=[known, *unknown], zeros=[], sizes=sizes, homogeneous=False
        )
        one = np.zeros((1, count), dtype=np.int64)
        blocks = [(Slot(known, (), "claim"), one)]
        blocks += [
            (Slot(s * f, (j, s), "unknown"), one) for j, f in enumerate(unknown) for s in (1, -1)
        ]
        every = len(setting.inequalities)
        most = every if every <= _ALL_PRODUCTS_UP_TO else 1 + (level.extra > 1)
        try:
            for i, claim in enumerate(claims):
                own = max(map(degree, claim.parts))
                top = own + degree(level.multiplier) + level.extra * bool(own)
                for slot in () if claim.is_equation else setting.products(top, most):
                    tagged = slot._replace(weight=slot.weight * self._tag**i)
                    bases = setting.bases(slot, top - degree(slot.weight), "dense")
                    blocks += [(tagged, b[b[:, -1] == 0]) for b in bases if not b[:, -1].all()]
            face = build_face(setting, blocks, self.deadline)
        except TooLarge:
            self.too_large = True
            return None
        return face if face.goal else None

    def maximum(self, level: Level, objective: Sequence[float]) -> Maximum | None:
        """The largest value of objective·unknowns at one level, which may be infinite."""
        with floating_point():
            face = self.face(level)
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
        free = {p.slot.factors[0]: (p, u, c) for p, u, c in parts if p.slot.role == "unknown"}
        cost = np.array(
            [-objective[j] * p.slot.factors[1] * u[0] ** 2 for j, (p, u, _) in free.items()]
        )
        cones = [(piece, c) for piece, _, c in parts if piece.slot.role == "plain"]
        if not cost.any():
            return Maximum(0.0)
        if not len(matrix):
            return Maximum(math.inf)
        system = np.hstack([c for _, _, c in free.values()] + [c for _, c in cones])
        sizes = np.abs(right).max() or 1.0, np.abs(cost).max()
        squares = face.with_pieces([piece for piece, _ in cones])
        solution = backends.solve(
            squares.conic(system, right / sizes[0], cost / sizes[1]), self.deadline
        )
        if not solution.x.size:
            return Maximum(math.inf) if solution.status == "unbounded" else None
        return Maximum(float(-cost @ solution.x[: len(cost)] * sizes[0]), float(math.prod(sizes)))

    def approximate_values(self, face: Face, iterate: Iterate) -> np.ndarray:
        values, scale = np.zeros(len(self.claims[0].parts) - 1), 1.0
        for piece, frame, gram in zip(face.pieces, face.frames, iterate.grams):
            if piece.slot.role == "claim":
                scale = gram[0, 0] * frame[0, 0] ** 2
            elif piece.slot.role == "unknown":
                j, sign = piece.slot.factors
                values[j] += sign * gram[0, 0] * frame[0, 0] ** 2
        return values / scale

    def values(self, squares: Sequence[Square]) -> list[fmpq]:
        values = [fmpq(0)] * (len(self.claims[0].parts) - 1)
        scale = sum(c for c, slot, _ in squares if slot.role == "claim")
        for c, slot, _ in squares:
            if slot.role == "unknown":
                values[slot.factors[0]] += slot.factors[1] * c / scale
        return values
