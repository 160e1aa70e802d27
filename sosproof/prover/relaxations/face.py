"""A face of the cone of proofs: the Gram matrices that a search still has to choose.

Every search is for a nontrivial solution of one homogeneous identity,

    Σ over the group and the pieces of  weight · bᵀXb  ≡  0  modulo the equalities,  each X ⪰ 0,

in which the claim p enters as the weight −p. With the traces summing to 1, maximising the least
eigenvalue is an SDP that is feasible and bounded whatever the claim, which solvers like.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.exact.ideal import Ideal
from sosproof.exact.rings import Monomial, Poly, coefficients
from sosproof.prover.points.grid import to_float
from sosproof.prover.relaxations.symmetry import Group
from sosproof.sdp import backends
from sosproof.sdp.conic import Conic, pack, triangle, unpack
from sosproof.sdp.relaxation import Relaxation

_NOISE = 1e-14  # what cancels exactly must not survive as rounding error, and count as an equation


@contextmanager
def floating_point() -> Iterator[None]:
    """Give up a block, in silence, when its numbers go beyond what floats can do."""
    with (
        np.errstate(all="raise", under="ignore"),
        suppress(FloatingPointError, np.linalg.LinAlgError),
    ):
        yield


class Unknown(NamedTuple):
    """The positive or the negative part of the unknown coefficient with this index."""

    column: int
    sign: int


class Slot(NamedTuple):
    """What a Gram matrix multiplies: the hypotheses numbered `factors` and, by role, more.

    A "claim" slot also has the factor −p, so it is part of the claim's multiplier. A "strict" slot
    is a product of strict hypotheses, whose use makes the proof strict. Where a search has several
    identities, the slot stands in the one numbered `identity`.
    """

    weight: Poly
    factors: tuple[int, ...] = ()
    role: Literal["plain", "claim", "strict"] | Unknown = "plain"
    identity: int = 0


class Square(NamedTuple):
    """The term coefficient · slot.weight · root² of an exact solution."""

    coefficient: fmpq
    slot: Slot
    root: Poly


class ExactEquations(Protocol):
    """What rounding needs to know of an identity."""

    group: Group

    def exact(self, parts: Iterable[tuple[Slot, Poly]]) -> dict[int, fmpq]: ...


class Equations:
    """The linear map from polynomials to the equations of the identity.

    It averages over the group and takes the normal form, in floating point or exactly.
    """

    def __init__(
        self, relaxation: Relaxation, group: Group, ideal: Ideal, deadline: Deadline
    ) -> None:
        self._relaxation, self.group = relaxation, group
        monomials = relaxation.monomials
        _, first, self._orbit = np.unique(
            group.canonical(monomials), return_index=True, return_inverse=True
        )
        self.monomials = monomials[first]
        self._forms: list[dict[int, fmpq]] | None = None
        if ideal.basis:
            self._reduce(group, ideal, deadline)

    def _reduce(self, group: Group, ideal: Ideal, deadline: Deadline) -> None:
        ring = ideal.basis[0].context()
        rows: dict[Monomial, int] = {}
        self._forms = []
        for monomial in map(tuple, self.monomials.tolist()):
            deadline.check()
            orbit = list(group.rearrangements(monomial))
            mean = ring.from_dict(dict.fromkeys(orbit, fmpq(1, len(orbit))))
            form = coefficients(ideal.normal_form(mean))
            self._forms.append({rows.setdefault(m, len(rows)): c for m, c in form.items()})
        values = [to_float(c) for form in self._forms for c in form.values()]
        indices = [row for form in self._forms for row in form]
        starts = np.cumsum([0, *map(len, self._forms)])
        reduce = sp.csc_array((values, indices, starts), shape=(len(rows), len(self._forms)))
        self._matrix = reduce[:, self._orbit]
        self.monomials = np.array(list(rows), dtype=np.int64).reshape(len(rows), ring.nvars())

    def of(self, columns: sp.csc_array) -> sp.csc_array:
        """The equations of polynomials given by their coefficients in the relaxation's rows."""
        if self._forms is not None:
            matrix = self._matrix @ columns
            sizes = abs(self._matrix) @ abs(columns)
            return sp.csc_array(matrix.multiply(abs(matrix) > _NOISE * sizes))
        if not self.group.generators:
            return columns
        # The imaginary parts add up the sizes of what the real parts add up.
        entries = columns.data + 1j * np.abs(columns.data), self._orbit[columns.indices]
        shape = len(self.monomials), columns.shape[1]
        matrix = sp.csc_array((*entries, columns.indptr.copy()), shape)
        matrix.sum_duplicates()
        matrix.data = matrix.data.real * (np.abs(matrix.data.real) > _NOISE * matrix.data.imag)
        matrix.eliminate_zeros()
        return matrix

    def exact(self, parts: Iterable[tuple[Slot, Poly]]) -> dict[int, fmpq]:
        """The equations of a sum of slots times polynomials."""
        products = [slot.weight * poly for slot, poly in parts]
        return self._exact(sum(products[1:], products[0])) if products else {}

    def _exact(self, poly: Poly) -> dict[int, fmpq]:
        terms = coefficients(poly)
        exponents = np.array(list(terms), dtype=np.int64).reshape(
            len(terms), self.monomials.shape[1]
        )
        sums: dict[int, fmpq] = defaultdict(fmpq)
        for orbit, c in zip(self._orbit[self._relaxation.rows(exponents)].tolist(), terms.values()):
            sums[orbit] += c
        if self._forms is not None:
            orbits, sums = sums, defaultdict(fmpq)
            for orbit, c in orbits.items():
                for row, value in self._forms[orbit].items():
                    sums[row] += c * value
        return {row: value for row, value in sums.items() if value}


@dataclass(frozen=True, eq=False)
class Piece:
    """One Gram matrix, on the polynomials whose coefficients in `monomials` are `span`'s columns.

    `tensor[k]` is its coefficient matrix in equation `rows[k]`. The solver sees X' with
    X = F X' Fᵀ, where F is `frame`, or the diagonal that gives each square unit size.
    """

    slot: Slot
    monomials: np.ndarray
    span: np.ndarray
    rows: np.ndarray
    tensor: np.ndarray
    frame: np.ndarray | None = None

    @property
    def size(self) -> int:
        return int(self.span.shape[1])

    def restricted(self, columns: np.ndarray) -> "Piece":
        """The piece on some integer combinations of its basis."""
        tensor = columns.T @ self.tensor @ columns
        bound = np.abs(columns.T) @ np.abs(self.tensor) @ np.abs(columns)
        tensor[np.abs(tensor) < _NOISE * bound] = 0
        used = tensor.any(axis=(1, 2))
        span = self.span @ columns
        return Piece(self.slot, self.monomials, span, self.rows[used], tensor[used])

    def framed(self, frame: np.ndarray) -> "Piece":
        return replace(self, frame=frame)

    @cached_property
    def _exponents(self) -> list[Monomial]:
        return list(map(tuple, self.monomials.tolist()))

    def poly(self, vector: Sequence[int] | np.ndarray) -> Poly:
        """An integer combination of the basis."""
        values = (self.span.astype(object) @ np.array(vector, dtype=object)).tolist()
        terms = {m: int(c) for m, c in zip(self._exponents, values) if c}
        return self.slot.weight.context().from_dict(terms)


class Iterate(NamedTuple):
    """The solver's Gram and dual matrices, in the pieces' frames, and the least eigenvalue."""

    margin: float
    grams: list[np.ndarray]
    duals: list[np.ndarray]


class Face:
    def __init__(
        self,
        pieces: Sequence[Piece],
        equations: ExactEquations,
        scales: np.ndarray,
        solver: str | None,
    ) -> None:
        """`scales` is the typical size of each equation's monomial."""
        # Scalars come first, as the conic form wants them.
        self.pieces = sorted((p for p in pieces if p.size), key=lambda piece: piece.size > 1)
        self.equations, self.scales, self.solver = equations, scales, solver
        self._centre: list[Iterate | None] = []
        self.offsets = np.cumsum([0] + [p.size * (p.size + 1) // 2 for p in self.pieces])

    def with_pieces(self, pieces: Sequence[Piece]) -> "Face":
        return Face(pieces, self.equations, self.scales, self.solver)

    @property
    def goal(self) -> str | None:
        """The role that a solution must use to prove anything, the stronger one if both remain."""
        roles = {piece.slot.role for piece in self.pieces}
        return next((role for role in ("strict", "claim") if role in roles), None)

    @cached_property
    def touched(self) -> np.ndarray:
        return np.unique(np.concatenate([piece.rows for piece in self.pieces]))

    @cached_property
    def units(self) -> list[np.ndarray]:
        """For each basis polynomial, the factor that gives its square unit size."""
        sizes = [
            np.linalg.norm(p.tensor.diagonal(axis1=1, axis2=2) * self.scales[p.rows, None], axis=0)
            for p in self.pieces
        ]
        return [np.where(size > 0, size, 1.0) ** -0.5 for size in sizes]

    @cached_property
    def frames(self) -> list[np.ndarray]:
        pairs = zip(self.pieces, self.units)
        return [np.diag(unit) if p.frame is None else p.frame for p, unit in pairs]

    def matrix(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """The `touched` equations, on packed Gram matrices in the given frames or diagonals."""
        matrix = np.zeros((len(self.touched), self.offsets[-1]))
        for piece, frame, start, end in zip(self.pieces, frames, self.offsets, self.offsets[1:]):
            i, j, scale = triangle(piece.size)
            if frame.ndim == 1:
                packed = piece.tensor[:, i, j] * (frame[i] * frame[j] * scale)
            else:
                packed = (frame.T @ piece.tensor @ frame)[:, i, j] * scale
            matrix[np.searchsorted(self.touched, piece.rows), start:end] = packed
        return matrix

    @cached_property
    def _independent(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        matrix = self.matrix(self.units)
        norms = np.linalg.norm(matrix, axis=1)
        matrix /= norms[:, None]
        if not matrix.size:
            return np.arange(0), matrix, norms
        if matrix.size * len(matrix) < 3e7:
            factor, order, *_ = scipy.linalg.lapack.dgeqp3(matrix.T)
            rank = int((np.abs(factor.diagonal()) > 1e-11).sum())
        else:  # ten times as fast, with half the digits
            _, order, rank, _ = scipy.linalg.lapack.dpstrf(matrix @ matrix.T, tol=1e-13)
        kept = np.sort(order[:rank] - 1)
        return kept, matrix[kept], norms[kept]

    @property
    def rows(self) -> np.ndarray:
        """A largest set of independent equations."""
        return self.touched[self._independent[0]]

    def independent(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """The equations `rows` in the given frames, evenly scaled."""
        kept, _, norms = self._independent
        return self.matrix(frames)[kept] / norms[:, None]

    @cached_property
    def system(self) -> np.ndarray:
        """The independent equations as the solver sees them."""
        if all(piece.frame is None for piece in self.pieces):
            matrix = self._independent[1]
            if np.count_nonzero(matrix) < matrix.size / 10:
                return matrix
        else:
            matrix = self.independent(self.frames)
        return np.asarray(np.linalg.qr(matrix.T)[0].T)

    def unpacked(self, vector: np.ndarray) -> list[np.ndarray]:
        bounds = zip(self.pieces, self.offsets, self.offsets[1:])
        return [unpack(vector[start:end], piece.size) for piece, start, end in bounds]

    def conic(self, matrix: np.ndarray, right: np.ndarray, cost: Sequence[float]) -> Conic:
        """`matrix` has a column for each cost, which is free, and then the face's columns."""
        sizes = tuple(piece.size for piece in self.pieces if piece.size > 1)
        c = np.concatenate([cost, np.zeros(self.offsets[-1])])
        scalars = len(self.pieces) - len(sizes)
        return Conic(sp.csc_array(matrix), right, c, len(cost), scalars, sizes)

    def centre(self, deadline: Deadline) -> Iterate | None:
        """The solution whose least eigenvalue is largest, with the eigenvalues averaging 1."""
        if not self._centre:
            self._centre.append(self._solve(deadline))
        return self._centre[0]

    def _solve(self, deadline: Deadline) -> Iterate | None:
        identity = np.concatenate([pack(np.eye(piece.size)) for piece in self.pieces])
        dimension = identity.sum()
        if np.linalg.norm(self.system @ identity) ** 2 < 1e-20 * dimension:
            return Iterate(1.0, self.unpacked(identity), self.unpacked(0 * identity))
        # X = Y + margin·I with Y ⪰ 0.
        matrix = np.vstack([self.system, identity / np.sqrt(dimension)])
        matrix = np.column_stack([matrix @ identity, matrix])
        right = np.zeros(len(matrix))
        right[-1] = np.sqrt(dimension)
        solution = backends.solve(
            self.conic(matrix, right, [-1.0]), deadline, self.solver, rough=True
        )
        if not solution.x.size:
            return None
        margin = float(solution.x[0])
        grams = self.unpacked(solution.x[1:] + max(margin, 0) * identity)
        return Iterate(margin, grams, self.unpacked(-solution.y @ matrix[:, 1:]))
