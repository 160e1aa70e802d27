"""Bounds on quadratic forms, from an exact LDLᵀ factorisation."""

from bisect import bisect_left
from typing import Any

from flint import fmpq, fmpq_mat

from sosproof.algebra.terms import total
from sosproof.errors import InputError
from sosproof.lemmas import inputs
from sosproof.lemmas.inputs import Matrix
from sosproof.lemmas.steps import at_most, dot, instance, power_sum, variables
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, lemma, rewrite, scale, square

MAX_ROWS = 100
_GRID = 1000  # a default bound has three digits, on the scale of the matrix

Factors = list[tuple[fmpq, list[fmpq]]]


def factorise(rows: Matrix) -> Factors | None:
    """Pairs (d, l) with d > 0 and Σ d·llᵀ the symmetric matrix, or None if it is not PSD."""
    n, rest, factors = len(rows), fmpq_mat(rows), []
    for i in range(n):
        pivot, row = rest[i, i], [rest[i, j] for j in range(n)]
        if pivot < 0 or (pivot == 0 and any(row)):
            return None
        if pivot > 0:
            factors.append((pivot, [entry / pivot for entry in row]))
            rest -= fmpq_mat(n, 1, row) * fmpq_mat(1, n, factors[-1][1])
    return factors


def _slack(rows: Matrix, bound: fmpq) -> Factors | None:
    """The factors of bound·I − M, where only the symmetric part of M counts."""
    indices = range(len(rows))
    return factorise(
        [[bound * int(i == j) - (rows[i][j] + rows[j][i]) / 2 for j in indices] for i in indices]
    )


def top_eigenvalue(rows: Matrix) -> fmpq:
    """The largest eigenvalue of a symmetric matrix, rounded up to a short decimal."""
    radius = max(sum(map(abs, line), fmpq()) for line in (*rows, *zip(*rows)))
    if radius == 0:
        return radius
    unit = fmpq(10) ** (len(str(radius.p)) - len(str(radius.q)) - 4)
    while radius > _GRID * unit:
        unit *= 10
    grid = range(-_GRID, _GRID + 1)
    return unit * grid[bisect_left(grid, True, key=lambda i: _slack(rows, unit * i) is not None)]


def quadratic_bound(matrix: Any, u: Any, bound: Any = None) -> Certificate:
    """uᵀMu ≤ bound·‖u‖² for a rational matrix M and polynomials u.

    The default bound is the form's largest eigenvalue, rounded up to a short decimal.

    >>> quadratic_bound([[2, 1], [1, 2]], ["x", "y"])
    <Certificate: x*(2*x + y) + y*(x + 2*y) <= 3*(x^2 + y^2)>
    """
    rows, (terms,) = inputs.matrix("matrix", matrix, MAX_ROWS), inputs.vectors(u=u)
    n = len(terms)
    if (len(rows), len(rows[0])) != (n, n):
        raise InputError(f"The matrix is {len(rows)} by {len(rows[0])}, but u has {n} entries.")
    limit = top_eigenvalue(rows) if bound is None else inputs.rational("bound", bound, None)
    factors = _slack(rows, limit)
    if factors is None:
        raise InputError(
            f"The bound {limit} is below the largest eigenvalue; {top_eigenvalue(rows)} is enough."
        )
    x = variables("u", n)
    squares = add(*(scale(weight, square(dot(line, x))) for weight, line in factors))
    form = total(entry * dot(row, x) for entry, row in zip(x, rows) if any(row))
    fact = rewrite(squares, at_most(form, limit * power_sum(x, 2)))
    return instance(lemma(fact, name="Quadratic form, by LDL^T"), x, terms)
