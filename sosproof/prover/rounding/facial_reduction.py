"""Facial reduction: from a claim with equality cases to a face with a definite solution.

Where a claim is tight, every Gram matrix is singular and no rounding of one is a proof. The range
of a rational solution is spanned by integer vectors v, and for those vᵀX⁻¹v stays moderate while
the solver drives X to the boundary. LLL in that norm finds them. It also sets aside the conjugates
of irrational zeros, which X itself does not show.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.deadline import Deadline
from sosproof.exact.lattice import integer_kernel, integer_relations, reduce_basis
from sosproof.exact.rings import monomial_at
from sosproof.prover.relaxations.face import Face, Iterate, Piece

_ROUNDS = 14
_DEFINITE, _INFEASIBLE = 1e-7, -3e-6  # margins; between them the solution counts as singular
_CLEAR_GAP = 25.0  # between the norms of the vectors that are kept and of those that are not
_MAX_LATTICE, _MAX_RELATIONS = 100, 60  # sizes of a basis that LLL reduces within a second
ZERO_BITS = 600


def vanishing_at(
    pieces: list[Piece], zeros: Sequence[Sequence[fmpq]], exact: bool = True
) -> list[Piece]:
    """Pieces of one block, on the polynomials that vanish at each zero where its weight does not.

    Zeros that are not `exact` are known to ZERO_BITS bits.
    """
    if not (pieces and zeros):
        return pieces
    weight, exponents = pieces[0].slot.weight, pieces[0].monomials.tolist()
    least = 0 if exact else fmpq(1, 2 ** (ZERO_BITS // 2))
    zeros = [zero for zero in zeros if abs(weight(*zero)) > least]
    if not zeros or max(piece.size for piece in pieces) > (
        _MAX_LATTICE if exact else _MAX_RELATIONS
    ):
        return pieces
    values = fmpq_mat([[monomial_at(m, zero) for m in exponents] for zero in zeros])
    kernels = [
        integer_kernel(values, piece.span)
        if exact
        else integer_relations(values, piece.span, ZERO_BITS)
        for piece in pieces
    ]
    return [
        piece if kernel is None or kernel.shape[1] == piece.size else piece.restricted(kernel)
        for piece, kernel in zip(pieces, kernels)
        if kernel is None or kernel.size
    ]


def _spectrum(gram: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(gram)
    return np.maximum(values, floor), vectors


def short_basis(frame: np.ndarray, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The integer basis on which the Gram matrix is most nearly diagonal, with its norms."""
    if len(gram) > _MAX_LATTICE:
        return None
    values, vectors = _spectrum(gram, 1e-12)
    return reduce_basis((vectors / np.sqrt(values)).T @ np.linalg.inv(frame))


def _magnified(piece: Piece, frame: np.ndarray, gram: np.ndarray) -> Piece:
    """The piece in a frame that spreads out its small eigenvalues: the next solve gains digits."""
    values, vectors = _spectrum(gram, 1e-5)
    return piece.framed(frame @ (vectors * np.sqrt(values)))


def _cut(piece: Piece, frame: np.ndarray, gram: np.ndarray, rank: int, gap: float) -> Piece | None:
    """The piece on the integer vectors in the range of `gram`, if a gap sets them apart."""
    if rank == 0:
        return piece.restricted(np.zeros((piece.size, 0), dtype=np.int64))
    if (found := short_basis(frame, gram)) is None:
        return None
    basis, norms = found
    # Before the first vector stands the norm that a basis vector would have were it in the range.
    unit = 1 / np.sqrt(np.abs((frame @ gram @ frame.T).diagonal()).max())
    before = np.maximum.accumulate(np.concatenate([[3 * unit], norms]))[: rank + 1]
    gaps = np.minimum.accumulate(norms[::-1])[::-1][: rank + 1] / before
    clear = np.flatnonzero(gaps > max(gap, min(gaps.max(), 4 * _CLEAR_GAP)) * 0.999)
    return piece.restricted(basis[:, : clear[-1]]) if len(clear) else None


def _reduced(face: Face, iterate: Iterate, gap: float) -> tuple[Face, Face]:
    """The face with the clear cuts made, and the same face magnified in case they are wrong."""
    parts = list(zip(face.pieces, face.frames, iterate.grams))
    ranks = []
    for gram, dual in zip(iterate.grams, iterate.duals):
        values, vectors = np.linalg.eigh(gram)
        # By complementarity, a direction is in the kernel where the dual is far the larger.
        exposed = np.einsum("ik,ij,jk->k", vectors, dual, vectors)
        ranks.append(int((values > np.clip(1e-2 * exposed, 1e-9, 1e-5)).sum()))
    cuts = [
        piece if rank == piece.size else _cut(piece, frame, gram, rank, gap)
        for (piece, frame, gram), rank in zip(parts, ranks)
    ]
    magnified = face.with_pieces([_magnified(*part) for part in parts])
    if all(cut is None or cut is piece for cut, piece in zip(cuts, face.pieces)):
        return magnified, magnified
    return face.with_pieces([cut or piece for cut, piece in zip(cuts, face.pieces)]), magnified


def is_singular(face: Face, deadline: Deadline) -> bool:
    """Whether the face seems to have solutions, but none that is safely definite."""
    iterate = face.centre(deadline)
    return iterate is not None and _INFEASIBLE <= iterate.margin <= 100 * _DEFINITE


def definite_points(face: Face, deadline: Deadline) -> Iterator[tuple[Face, Iterate]]:
    """Smaller and smaller faces, each with a solution that seems positive definite."""
    # Each entry is a face and how often it has been magnified.
    stack = [(face, 0)]
    for _ in range(_ROUNDS):
        if not stack:
            return
        deadline.check()
        face, magnifications = stack.pop()
        iterate = face.centre(deadline) if face.goal else None
        if iterate is None or iterate.margin < _INFEASIBLE:
            continue
        if iterate.margin > _DEFINITE:
            yield face, iterate
        smaller, magnified = _reduced(face, iterate, _CLEAR_GAP / (1 + 2 * magnifications))
        if magnifications < 2:
            stack.append((magnified, magnifications + 1))
        if smaller is not magnified:
            stack.append((smaller, 0))
