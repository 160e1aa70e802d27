"""The exact check that no SOS proof exists: a pseudo-expectation that violates the claim.

A plain proof of degree k writes the claim as squares times products of the inequalities, plus
multiples of the equalities. A linear map that is nonnegative on all such terms, and negative on the
claim, rules out every one.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement
from operator import add

from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpz_mat

from sosproof.kernel.terms import postorder

Matrix = Sequence[Sequence[fmpq]]
Exponents = tuple[int, ...]


def eliminate(matrix: Matrix) -> list[tuple[fmpq, list[fmpq]]] | None:
    """Positive weights w and rows r with matrix = Σ w·rrᵀ; None unless it is symmetric and PSD.

    This is LDLᵀ: each row has a 1 where the later ones have 0.

    >>> eliminate([[1, 2], [2, 4]]), eliminate([[0, 1], [1, 0]])
    ([(1, [1, 2])], None)
    """
    size, squares = len(matrix), []
    if any(matrix[i][j] != matrix[j][i] for i in range(size) for j in range(i)):
        return None
    left = set(range(size))
    while left:
        # Apart, the blocks' minors do not multiply.
        block = sorted(postorder([min(left)], lambda i: [j for j in left if matrix[i][j]]))
        left.difference_update(block)
        whole, scale = fmpq_mat([[matrix[i][j] for j in block] for i in block]).numer_denom()
        # A symmetric matrix is PSD just if it is definite on a basis among its columns.
        basis = _column_basis(whole)
        order = basis + sorted(set(range(len(block))) - set(basis))
        if not basis:
            continue
        swaps, _, _, upper = fmpz_mat([[whole[i, j] for j in order] for i in basis]).fflu()
        previous = 1
        for k, entries in enumerate(upper.tolist()):
            # Without swaps the pivots are the leading minors, and Sylvester's criterion applies.
            if swaps[k, k] != 1 or (minor := entries[k]) <= 0:
                return None
            row = [fmpq(0)] * size
            for j, entry in zip(order, entries):
                row[block[j]] = fmpq(entry, minor)
            squares.append((fmpq(minor, previous * scale), row))
            previous = minor
    return squares


def _column_basis(matrix: fmpz_mat) -> list[int]:
    echelon, _, rank = matrix.rref()
    return [next(j for j, entry in enumerate(row) if entry) for row in echelon.tolist()[:rank]]


def _monomials(count: int, degree: int) -> Iterator[Exponents]:
    for picks in combinations_with_replacement(range(count + 1), degree) if degree >= 0 else ():
        yield tuple(map(picks.count, range(count)))


def rules_out(
    moment: Callable[[Exponents], fmpq],
    degree: int,
    claim: fmpq_mpoly,
    inequalities: Sequence[fmpq_mpoly] = (),
    equalities: Sequence[fmpq_mpoly] = (),
) -> bool:
    """Whether the moments show that claim ≥ 0 has no proof of this degree from g ≥ 0 and h = 0."""
    one, count = claim.context().constant(1), claim.context().nvars()

    def times(poly: fmpq_mpoly) -> Callable[[Exponents], fmpq]:
        """The moments, reweighed by a polynomial."""
        terms = [(tuple(map(int, exponents)), c) for exponents, c in poly.terms()]
        return lambda m: sum((c * moment(tuple(map(add, m, e))) for e, c in terms), fmpq(0))

    def room(poly: fmpq_mpoly) -> int:
        return degree - max(int(poly.total_degree()), 0)

    def is_positive(weight: fmpq_mpoly) -> bool:
        basis, value = list(_monomials(count, room(weight) // 2)), times(weight)
        matrix = [[value(tuple(map(add, a, b))) for b in basis] for a in basis]
        return eliminate(matrix) is not None

    # A repeated factor is part of a square, so each inequality is needed once.
    products = [one]
    for g in inequalities:
        products += [g * product for product in products if room(product) >= g.total_degree()]
    origin = (0,) * count
    return (
        moment(origin) == 1
        and room(claim) >= 0
        and times(claim)(origin) < 0
        and not any(any(map(times(h), _monomials(count, room(h)))) for h in equalities)
        and all(map(is_positive, products))
    )
