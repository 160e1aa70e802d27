"""From floating point to an exact sum of squares, with few and small numbers where possible."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse as sp
from flint import fmpq, fmpq_mat
from scipy.sparse.csgraph import connected_components

from sosproof.deadline import Deadline
from sosproof.exact import psd
from sosproof.exact.rings import Poly, content, exactly
from sosproof.prover.relaxations.face import Face, Iterate, Piece, Square
from sosproof.prover.relaxations.symmetry import Group
from sosproof.prover.rounding.facial_reduction import short_basis
from sosproof.sdp.conic import pack, triangle

_MAX_LP = 3e7  # equations² × candidate squares
_SHORTENING_WORK = 1e7  # in the same unit, for all tries at a shorter proof


def _square(coefficient: fmpq, piece: Piece, root: Poly) -> Square:
    scale = content(root) * (1 if root.leading_coefficient() > 0 else -1)
    return Square(coefficient * scale**2, piece.slot, root / scale)


@lru_cache(maxsize=64)
def _binomials(size: int) -> np.ndarray:
    """The vectors eᵢ and eᵢ ± eⱼ, as rows."""
    units, (i, j) = np.eye(size, dtype=np.int64), np.tril_indices(size, -1)
    return np.concatenate([units, units[i] - units[j], units[i] + units[j]])


def _lengths(piece: Piece, rows: np.ndarray, group: Group) -> np.ndarray:
    """About how many characters each candidate square takes in print.

    A large orbit prints as one sum, but each of its squares is a step to check.
    """
    sizes = np.abs(rows @ piece.span.T.astype(float))
    terms = np.where(sizes > 0, 5 + np.log10(np.maximum(sizes, 1)) + (sizes > 1), 0)
    lengths = 12 + 4 * len(piece.slot.factors) + terms.sum(axis=1)
    if any(len(members) > 4 for members in group.classes):
        lengths *= 1 + group.orbit_sizes(piece.monomials, sizes) / 60
    return np.asarray(lengths)


def _short_vertex(matrix: np.ndarray, lengths: np.ndarray) -> np.ndarray | None:
    """The support of a nonnegative x whose image is the last unit vector, of small total length.

    The active-set method ends on a vertex, so it uses no more squares than there are equations.
    It takes long columns first, so scaling them steers it to different vertices.
    """
    right, rng = np.eye(len(matrix))[-1], np.random.default_rng(0)
    best: np.ndarray | None = None
    for attempt in range(int(np.clip(_SHORTENING_WORK / (len(matrix) * matrix.size), 1, 12))):
        scales = (lengths.min() / lengths) ** (1, 0, 2, 1)[attempt % 4]
        scales *= np.exp(rng.normal(size=len(scales)) * (attempt > 2) * 0.7)
        try:
            weights, residual = scipy.optimize.nnls(matrix * scales, right)
        except RuntimeError:  # its iteration limit
            break
        if residual > 1e-11:
            break
        support = np.flatnonzero(weights * scales > 1e-13)
        if best is None or lengths[support].sum() < lengths[best].sum():
            best = support
    return best


def combine(face: Face, candidates: Sequence[np.ndarray] | None = None) -> list[Square] | None:
    """A solution that uses few of the candidate squares: integer rows, for each piece.

    Without candidates, it tries the squares of the basis and of its sums and differences.
    """
    sizes = [piece.size**2 for piece in face.pieces] if candidates is None else map(len, candidates)
    if not face.goal or len(face.touched) ** 2 * sum(sizes) > _MAX_LP:
        return None
    candidates = candidates or [_binomials(piece.size) for piece in face.pieces]
    owners = [(piece, row) for piece, rows in zip(face.pieces, candidates) for row in rows]
    matrix = np.zeros((len(face.touched), len(owners)))
    start = 0
    for piece, rows in zip(face.pieces, candidates):
        values = ((piece.tensor @ rows.T) * rows.T).sum(axis=1)
        matrix[np.searchsorted(face.touched, piece.rows), start : start + len(rows)] = values
        start += len(rows)
    matrix *= face.scales[face.touched, None]
    matrix /= np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
    goal = face.goal
    wanted = np.array([piece.slot.role == goal for piece, _ in owners])
    lengths = np.concatenate(
        [
            _lengths(piece, rows, face.equations.group)
            for piece, rows in zip(face.pieces, candidates)
        ]
    )
    support = _short_vertex(np.vstack([matrix, wanted]), lengths)
    if support is None:
        return None
    chosen = [(owners[k][0], owners[k][0].poly(owners[k][1])) for k in support]
    columns = [face.equations.exact([(piece.slot, root**2)]) for piece, root in chosen]
    table = [[column.get(row, 0) for column in columns] for row in set().union(*columns)]
    table.append([int(piece.slot.role == goal) for piece, _ in chosen])
    echelon, rank = fmpq_mat([[*row, int(row is table[-1])] for row in table]).rref()
    squares = []
    for *row, value in echelon.tolist()[:rank]:
        if value < 0 or 1 not in row:
            return None
        if value:
            squares.append(_square(value, *chosen[row.index(1)]))
    return squares


def _projected(face: Face, iterate: Iterate) -> list[np.ndarray] | None:
    """The Gram matrices moved onto the equations, if they stay definite."""
    x = np.concatenate([pack(gram) for gram in iterate.grams])
    system = face.system
    if system.size:
        sparse = sp.csr_array(system) if system.size > 1e5 else system
        normal = sparse @ sparse.T
        normal = normal.toarray() if sp.issparse(normal) else normal
        x -= np.linalg.solve(normal + 1e-15 * np.eye(len(normal)), system @ x) @ system
    grams = face.unpacked(x)
    return (
        grams if all(np.linalg.eigvalsh(gram)[0] > iterate.margin / 4 for gram in grams) else None
    )


def _rebased(face: Face, grams: list[np.ndarray]) -> tuple[Face, list[np.ndarray]]:
    """The face on bases that suit the solution, and the solution on those bases."""
    pieces, plain = [], []
    for piece, frame, gram in zip(face.pieces, face.frames, grams):
        values = np.linalg.eigvalsh(gram)
        suits = piece.size <= 20 or piece.frame is not None or values[0] < 1e-5 * values[-1]
        if piece.size > 1 and suits and (found := short_basis(frame, gram)):
            piece, frame = piece.restricted(found[0]), np.linalg.solve(found[0], frame)
        pieces.append(piece)
        plain.append(frame @ gram @ frame.T)
    return face.with_pieces(pieces), plain


def _pivoted_rows(gram: np.ndarray) -> np.ndarray:
    """The rows of a Cholesky factor, each with largest entry ±1."""
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf(gram, tol=0)
    rows = np.triu(factor)[:rank, np.argsort(order)]
    return np.asarray(rows / np.abs(rows).max(axis=1, keepdims=True))


def _candidates(grams: list[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Growing sets of squares: binomials, then finer and finer roundings of the solution's own."""
    rows = [_binomials(len(gram)) for gram in grams]
    factors = [_pivoted_rows(gram) for gram in grams]
    for scales in ((1, 2), (3, 4, 6, 10), (30, 100), (1000,)):
        for k, factor in enumerate(factors):
            if len(factor) > 1:
                rows[k] = np.vstack([rows[k], *(np.rint(s * factor).astype(int) for s in scales)])
        yield list(rows)


def _solve_exactly(
    columns: list[dict[int, fmpq]], right: dict[int, fmpq], rows: list[int]
) -> list[fmpq]:
    """The solution of a square sparse system, one connected component at a time."""
    place = {row: k for k, row in enumerate(rows)}
    size = len(rows)
    edges = [
        (k, size + place[row]) for k, each in enumerate(columns) for row in each if row in place
    ]
    graph = sp.coo_array((np.ones(len(edges)), np.reshape(edges, (-1, 2)).T), shape=(2 * size,) * 2)
    count, labels = connected_components(graph, directed=False)
    members: list[tuple[list[int], list[int]]] = [([], []) for _ in range(count)]
    for node, label in enumerate(labels.tolist()):
        members[label][node >= size].append(node % size)
    solution = [fmpq(0)] * size
    for unknowns, equations in members:
        if len(unknowns) != len(equations):
            raise ZeroDivisionError("singular matrix")
        local = {rows[e]: i for i, e in enumerate(equations)}
        matrix = fmpq_mat(len(local), len(local))
        for j, k in enumerate(unknowns):
            for row in columns[k].keys() & local.keys():
                matrix[local[row], j] = columns[k][row]
        values = matrix.solve(fmpq_mat([[right.get(row, 0)] for row in local]))
        for k, value in zip(unknowns, values.entries()):
            solution[k] = value
    return solution


def _absorb(face: Face, grams: list[np.ndarray], deadline: Deadline) -> list[Square] | None:
    """Round a Cholesky factor of X − δI, and absorb the error in δI with binomial squares."""
    # In these frames each X has its diagonal near 1.
    shifts = [np.rint(np.log2(gram.diagonal()) / 2).astype(int) for gram in grams]
    grams = [gram / 2.0 ** np.add.outer(shift, shift) for gram, shift in zip(grams, shifts)]
    matrix = face.independent([2.0**shift for shift in shifts])
    margins = [
        2.0 ** math.floor(math.log2(max(np.linalg.eigvalsh(g)[0], 1e-300) / 2)) for g in grams
    ]
    if min(margins) < 1e-15:
        return None
    room = np.repeat(margins, np.diff(face.offsets))
    # Errors go where there is room for them, and if possible not into the claim's multiplier.
    spared = [1e-4 if piece.slot.role == "claim" else 1 for piece in face.pieces]
    weighted = matrix * (room * np.repeat(spared, np.diff(face.offsets)))
    order, lower, _ = scipy.linalg.lu(weighted.T, p_indices=True, check_finite=False)
    pivots = np.argsort(order)[: lower.shape[1]]
    deadline.check()
    inverse = np.linalg.inv(matrix[:, pivots])
    for roundings in zip(*map(psd.cholesky_roundings, grams, margins)):
        parts = zip(roundings, margins)
        x = np.concatenate([pack(float(w) * r.T @ r + d * np.eye(len(r))) for (w, r), d in parts])
        error = np.zeros(len(x))
        error[pivots] = inverse @ (matrix @ x)
        if all(
            np.abs(e).sum(axis=1).max() < 0.9 * d for e, d in zip(face.unpacked(error), margins)
        ):
            return _corrected(face, shifts, roundings, margins, pivots, deadline)
    return None


def _corrected(
    face: Face,
    shifts: list[np.ndarray],
    roundings: Sequence[tuple[fmpq, np.ndarray]],
    margins: list[float],
    pivots: np.ndarray,
    deadline: Deadline,
) -> list[Square] | None:
    """The exact squares of `_absorb`."""
    squares, bases, rests, negated = [], [], [], []
    for piece, shift, (weight, factor), margin in zip(face.pieces, shifts, roundings, margins):
        deadline.check()
        units = np.eye(piece.size, dtype=int)
        basis = [piece.poly(unit) * fmpq(2) ** int(s) for unit, s in zip(units, shift)]
        rows = factor[factor.any(axis=1)].astype(np.int64).tolist()
        roots, delta = [psd.combination(psd.sparse(row), basis) for row in rows], exactly(margin)
        squares += [_square(weight, piece, root) for root in roots]
        total = weight * sum(root**2 for root in roots) + delta * sum(b**2 for b in basis)
        negated.append((piece.slot, -total))
        bases.append(basis)
        rests.append({(i, i): delta for i in range(piece.size)})
    entries = []
    for pivot, k in zip(pivots, np.searchsorted(face.offsets, pivots, side="right") - 1):
        i, j, _ = triangle(face.pieces[k].size)
        entries.append((k, i[pivot - face.offsets[k]], j[pivot - face.offsets[k]]))
    exact = face.equations.exact
    columns = [exact([(face.pieces[k].slot, bases[k][i] * bases[k][j])]) for k, i, j in entries]
    deadline.check()
    try:
        corrections = _solve_exactly(columns, exact(negated), face.rows.tolist()) if entries else []
    except ZeroDivisionError:
        return None
    for (k, i, j), c in zip(entries, corrections):
        rests[k][i, j] = rests[k].get((i, j), 0) + c
    for piece, basis, rest in zip(face.pieces, bases, rests):
        if (binomials := psd.dominant_squares(rest)) is None:
            return None
        squares += [_square(c, piece, psd.combination(vector, basis)) for c, vector in binomials]
    deadline.check()
    # Equations that only seemed dependent would leave a remainder.
    return None if exact((slot, c * root**2) for c, slot, root in squares) else squares


def round_solution(
    face: Face, iterate: Iterate, deadline: Deadline, shorten: bool = True
) -> list[Square] | None:
    """An exact solution: with few squares if `shorten` finds one, else near the definite one."""
    if (projected := _projected(face, iterate)) is None:
        return None
    if not shorten:  # a new basis would fill the equations, and the corrections would grow long
        return _absorb(face, [f @ x @ f.T for f, x in zip(face.frames, projected)], deadline)
    face, grams = _rebased(face, projected)
    for candidates in _candidates(grams):
        deadline.check()
        if squares := combine(face, candidates):
            return squares
    return _absorb(face, grams, deadline)
