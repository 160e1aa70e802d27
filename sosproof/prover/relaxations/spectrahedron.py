"""The solutions of one relaxation of a program: their best, and short rationals among them.

The unknowns u and the packed Gram matrices x solve  known + slopes·u + cones·x = 0.  To round u,
we move within the Dikin ellipsoid about a definite solution, and fix one unknown after another.
Those that are still open make up for each rounding, so that a thin set costs few digits.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.linalg
from flint import fmpq, fmpq_mat

from sosproof.deadline import Deadline
from sosproof.prover.points.grid import to_float
from sosproof.prover.points.snapping import nearest_short
from sosproof.prover.relaxations.face import Face, Iterate, Piece, Unknown
from sosproof.sdp import backends
from sosproof.sdp.conic import Solution, pack, triangle

_REACHES = (8, 4, 2, 1, 0.5, 0.2, 0.05, 0.01)  # widths of a rounding, in radii of the ellipsoid
_LEAST_EIGENVALUE = 0.1  # what a rounding must leave of each Gram matrix, in every direction
_CENTRING_STEPS, _CENTRING_WORK = 20, 3e9  # equations² × Gram entries, for all steps
_CENTRED = 0.5  # the squared length of a Newton step that is not worth taking
_FREEDOM = 2  # how many times its own size an unknown may move where nothing else bounds it


class Maximum(NamedTuple):
    """`scale` is the size of the numbers beside which the solver found `value`."""

    value: float
    scale: float = 1.0

    @property
    def size(self) -> float:
        """What an error is relative to, also where the value is zero."""
        return max(abs(self.value), self.scale / 100)


class FeasiblePoint(NamedTuple):
    """The unknowns, and the Gram matrices on their pieces' own bases."""

    values: np.ndarray
    grams: list[np.ndarray]

    def towards(self, other: "FeasiblePoint", share: float) -> "FeasiblePoint":
        grams = [a + share * (b - a) for a, b in zip(self.grams, other.grams)]
        return FeasiblePoint(self.values + share * (other.values - self.values), grams)


class RoundedPoint(NamedTuple):
    """Exact unknowns, with definite Gram matrices for `pieces` in floating point."""

    values: list[fmpq]
    pieces: Sequence[Piece]
    grams: list[np.ndarray]


def _centred(face: Face, grams: list[np.ndarray]) -> list[np.ndarray]:
    """Newton steps towards the analytic centre, where Σ log det X − trace X is largest.

    The solver's centre gives up all other room for the least eigenvalue. This one leaves room in
    every direction, which short values need, and so does the next step of an alternation.
    It takes Gram matrices in the face's frames, and returns them on the pieces' own bases.
    """
    moved = [frame / unit[:, None] for frame, unit in zip(face.frames, face.units)]
    grams = [frame @ gram @ frame.T for frame, gram in zip(moved, grams)]
    mean = sum(map(np.trace, grams)) / sum(map(len, grams))
    grams = [gram / mean for gram in grams]
    work = max(len(face.rows) ** 2 * face.offsets[-1], 1)
    for _ in range(int(min(_CENTRING_STEPS, _CENTRING_WORK / work))):
        roots = [np.linalg.cholesky(gram) for gram in grams]
        frames = [unit[:, None] * root for unit, root in zip(face.units, roots)]
        normals = np.linalg.qr(face.independent(frames).T).Q
        gradient = np.concatenate([pack(np.eye(len(r)) - r.T @ r) for r in roots])
        step = gradient - normals @ (normals.T @ gradient)
        if (gain := step @ step) < _CENTRED:
            break
        changes = face.unpacked(step)
        rates = np.concatenate([np.linalg.eigvalsh(change) for change in changes])
        lengths = [t for t in 2.0 ** np.arange(-20, 8, 0.5) if 1 + t * rates.min() > 0.05]
        length = max(lengths, key=lambda t: np.log1p(t * rates).sum() + t * (gain - rates.sum()))
        grams = [gram + length * r @ x @ r.T for gram, r, x in zip(grams, roots, changes)]
    return [gram * np.outer(unit, unit) for gram, unit in zip(grams, face.units)]


class Spectrahedron:
    """A face whose pieces begin with the known part and the two halves of each unknown.

    `iterate` is a definite solution.
    """

    def __init__(self, face: Face, iterate: Iterate, count: int, deadline: Deadline) -> None:
        self.face, self._iterate, self.count, self.deadline = face, iterate, count, deadline
        roles = [piece.slot.role for piece in face.pieces]
        self._first = len(roles) - roles.count("plain")
        self.cones = face.with_pieces(face.pieces[self._first :])
        # Facial reduction may have taken one half of an unknown, or both.
        self._halves = {
            role.column: (k, role.sign) for k, role in enumerate(roles) if isinstance(role, Unknown)
        }
        self._units = np.zeros(count)
        for j, (k, _) in self._halves.items():
            self._units[j] = (face.units[k].item() / face.units[0].item()) ** 2

    @cached_property
    def centre(self) -> FeasiblePoint:
        grams = _centred(self.face, self._iterate.grams)
        scale, values = grams[0].item(), np.zeros(self.count)
        for piece, gram in zip(self.face.pieces, grams):
            if isinstance(role := piece.slot.role, Unknown):
                values[role.column] += role.sign * gram.item() / scale
        return FeasiblePoint(values, [gram / scale for gram in grams[self._first :]])

    def _system(self, frames: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`known`, `slopes` and `cones`, with the Gram matrices in the given frames."""
        matrix = self.face.independent([np.ones(1)] * self._first + list(frames))
        slopes = np.zeros((len(matrix), self.count))
        for j, (k, sign) in self._halves.items():
            slopes[:, j] = sign * matrix[:, k]
        return matrix[:, 0], slopes, matrix[:, self._first :]

    def maximum(self, objective: np.ndarray) -> tuple[Maximum, FeasiblePoint] | None:
        """The largest objective·u and where it is; the centre stands in if it is infinite."""
        cost = -objective * self._units
        if not cost.any():
            return Maximum(0.0), self.centre
        unit = self.face.units[0].item()
        frames = [each / unit for each in self.cones.units]
        known, slopes, cones = self._system(frames)
        used = slopes.any(axis=0)
        if cost[~used].any():
            return Maximum(math.inf), self.centre
        size = np.abs(known).max() * unit**2 or 1.0
        widths, weight = self._units[used] * size, np.abs(cost).max()
        system = np.hstack([slopes[:, used] * widths, cones * size]) * unit**2 / size
        found = self._solve(system, -known * unit**2 / size, cost[used])
        frames = [np.diag(frame) * math.sqrt(size) for frame in frames]
        if found.status in ("inaccurate", "stalled"):
            # The equations are dense about the centre, but far better scaled.
            roots = [np.linalg.cholesky(gram) for gram in self.centre.grams]
            sizes = np.maximum(np.abs(self.centre.values[used]), widths)
            known, slopes, cones = self._system(roots)
            normals, factor = np.linalg.qr(np.hstack([slopes[:, used] * sizes, cones]).T)
            right = scipy.linalg.solve_triangular(factor, -known, trans="T")
            if (again := self._solve(normals.T, right, -objective[used] * sizes)).x.size:
                found, frames, widths = again, roots, sizes
        if not found.x.size:
            return (Maximum(math.inf), self.centre) if found.status == "unbounded" else None
        values = np.zeros(self.count)
        values[used] = found.x[: len(widths)] * widths
        grams = [f @ x @ f.T for f, x in zip(frames, self.cones.unpacked(found.x[len(widths) :]))]
        return Maximum(float(objective @ values), float(size * weight)), FeasiblePoint(
            values, grams
        )

    def _solve(self, system: np.ndarray, right: np.ndarray, cost: np.ndarray) -> Solution:
        problem = self.cones.conic(system, right, (cost / np.abs(cost).max()).tolist())
        return backends.solve(problem, self.deadline, self.face.solver)

    def _binding_equations(self) -> tuple[list[int], list[dict[int, fmpq]]]:
        """The equations that no entry of a Gram matrix meets by itself, and the entries in them."""
        face = self.face
        pattern = face.matrix(face.units)[:, self._first :] != 0
        left = np.ones(len(pattern), dtype=bool)
        while (met := left & pattern[:, pattern[left].sum(axis=0) == 1].any(axis=1)).any():
            left &= ~met
        involved, columns = pattern[left].any(axis=0), []
        for piece, start in zip(self.cones.pieces, self.cones.offsets):
            i, j, _ = triangle(piece.size)
            if len(entries := np.flatnonzero(involved[start : start + len(i)])):
                self.deadline.check()
                basis = [piece.poly(unit) for unit in np.eye(piece.size, dtype=int)]
                products = (basis[i[k]] * basis[j[k]] for k in entries)
                columns += [face.equations.exact([(piece.slot, p)]) for p in products]
        return face.touched[left].tolist(), columns

    @cached_property
    def _hull(self) -> dict[int, list[fmpq]] | None:
        """The unknowns that others determine, each as c with uⱼ = c·(u, 1); None if no u is left.

        These are the exact equations that remain once the Gram matrices are eliminated.
        """
        rows, columns = self._binding_equations()
        first, pieces, exact = len(columns), self.face.pieces, self.face.equations.exact
        one = pieces[0].slot.weight
        for j in range(self.count):
            k, sign = self._halves.get(j, (0, 0))
            columns.append(exact([(pieces[k].slot, sign * one)]))
        columns.append(exact([(pieces[0].slot, one)]))
        table = [column.get(row, 0) for row in rows for column in columns]
        echelon, rank = fmpq_mat(len(rows), len(columns), table).rref()
        hull = {j: [fmpq(0)] * (self.count + 1) for j in range(self.count) if j not in self._halves}
        for row in echelon.tolist()[:rank]:
            if (j := row.index(1) - first) == self.count:
                return None
            if j >= 0:
                hull[j] = [-c * (k != j) for k, c in enumerate(row[first:])]
        return hull

    def short_values(
        self,
        near: FeasiblePoint | None = None,
        objective: np.ndarray | None = None,
        least: float = 0,
    ) -> Iterator[RoundedPoint]:
        """Rational unknowns, shortest first, that have definite Gram matrices as `near` has.

        By default that is the centre. With an `objective`, objective·u stays above `least`.
        """
        if (hull := self._hull) is None:
            return
        near = near or self.centre
        frames = [np.linalg.cholesky(gram) for gram in near.grams]
        known, slopes, cones = self._system(frames)
        # The coordinates are the changes of u, in units of `widths`, and of x, which is now I.
        widths = _FREEDOM * np.maximum(np.abs(near.values), self._units)
        identity = np.concatenate([np.zeros(0), *(pack(np.eye(len(g))) for g in near.grams)])
        residual = known + slopes @ near.values + cones @ identity
        matrix = np.hstack([slopes * widths, cones, np.zeros((len(cones), 1))])
        if objective is not None:  # the last coordinate is its slack
            slack = objective @ near.values - least
            row = np.concatenate([objective * widths, 0 * identity, [-slack]])
            matrix, residual = np.vstack([matrix, row]), np.append(residual, 0)
        normals, factor = np.linalg.qr(matrix.T)
        start = -normals @ scipy.linalg.solve_triangular(factor, residual, trans="T")
        centre = near.values + widths * start[: self.count]
        moves = (np.eye(len(start), self.count) - normals @ normals[: self.count].T) * widths
        radii = np.linalg.norm(moves, axis=0)
        free = [j for j in np.argsort(radii, kind="stable").tolist() if j not in hull]
        directions, effects = np.linalg.qr(moves[:, free])
        for reach in _REACHES:
            values, steps = [fmpq(0)] * self.count, np.zeros(len(free))
            for k, j in enumerate(free):
                value = centre[j] + steps @ effects[:, k]
                values[j] = nearest_short(value, reach * abs(effects[k, k]))
                steps[k] = (to_float(values[j]) - value) / effects[k, k]
            change = (start + directions @ steps)[self.count :]
            changes = [*self.cones.unpacked(change), change[-1:, None]]
            if all(1 + np.linalg.eigvalsh(x)[0] > _LEAST_EIGENVALUE for x in changes):
                for j, relation in hull.items():
                    values[j] = sum(c * value for c, value in zip(relation, [*values, 1]))
                grams = [gram + f @ x @ f.T for gram, f, x in zip(near.grams, frames, changes)]
                yield RoundedPoint(values, self.cones.pieces, grams)
