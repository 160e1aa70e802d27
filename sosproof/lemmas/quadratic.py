"""Bounds on quadratic forms, from an exact factorisation."""

import math
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.errors import CertificateError, InputError
from sosproof.kernel.terms import total
from sosproof.lemmas import inputs
from sosproof.lemmas.inputs import Matrix
from sosproof.lemmas.steps import at_most, dot, instance, power_sum, variables
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, lemma, rewrite, scale, square

MAX_ROWS = 100
MAX_EXACT_ROWS = 10  # beyond this, LDLᵀ is kept for bounds that leave no slack
_CLEAR = 1e-9  # a relative gap that rounding errors cannot explain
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


def _slack(rows: Matrix, bound: fmpq) -> Matrix:
    """bound·I − M, where only the symmetric part of M counts."""
    indices = range(len(rows))
    return [[bound * int(i == j) - (rows[i][j] + rows[j][i]) / 2 for j in indices] for i in indices]


def _floats(rows: Matrix, unit: fmpq) -> np.ndarray:
    return np.array([[float(entry / unit) for entry in row] for row in rows])


def _rounded_factors(rows: Matrix) -> Factors | None:
    """`factorise` with short numbers, or None if the matrix is not clearly definite.

    A rounded Cholesky factor of M − δI leaves a diagonally dominant rest, which is a sum of squares
    of uᵢ and uᵢ ± uⱼ. The numbers of an exact LDLᵀ grow with each row.
    """
    n, unit = len(rows), max(abs(entry) for row in rows for entry in row) or fmpq(1)
    scaled = _floats(rows, unit)
    margin = np.linalg.eigvalsh(scaled)[0] / 2
    if margin < _CLEAR:
        return None
    grid = 2 ** math.ceil(math.log2(2 * n**1.5 / margin))
    rounded = np.rint(grid * np.linalg.cholesky(scaled - margin * np.eye(n)).T)
    root = fmpq_mat(rounded.astype(np.int64).tolist())
    rest = (fmpq_mat(rows) - root.transpose() * root * (unit / grid**2)).tolist()
    factors = [(unit / grid**2, line) for line in root.tolist()]
    for i, row in enumerate(rest):
        axis = [int(k == i) for k in range(n)]
        factors.append((2 * row[i] - sum(map(abs, row)), axis))
        for j in range(i):
            factors.append((abs(row[j]), [*axis[:j], 1 if row[j] > 0 else -1, *axis[j + 1 :]]))
    return factors if all(weight >= 0 for weight, _ in factors) else None


def top_eigenvalue(rows: Matrix) -> fmpq:
    """The largest eigenvalue of the symmetric part, rounded up to a short decimal."""
    radius = max(sum(map(abs, line), fmpq()) for line in (*rows, *zip(*rows)))
    if radius == 0:
        return radius
    unit = fmpq(10) ** (len(str(radius.p)) - len(str(radius.q)) - 4)
    while radius > _GRID * unit:
        unit *= 10
    top = -np.linalg.eigvalsh(_floats(_slack(rows, fmpq()), unit))[0]
    nearest = round(top)
    if abs(top - nearest) > _CLEAR * _GRID:
        return unit * math.ceil(top)
    # Floating point cannot call a near tie.
    return unit * (nearest + (factorise(_slack(rows, unit * nearest)) is None))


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
    slack = _slack(rows, limit)
    factors = (n > MAX_EXACT_ROWS and _rounded_factors(slack)) or factorise(slack)
    if factors is None:
        raise InputError(
            f"The bound {limit} is below the largest eigenvalue; {top_eigenvalue(rows)} is enough."
        )
    x = variables("u", n)
    squares = add(*(scale(weight, square(dot(line, x))) for weight, line in factors if weight))
    form = total(entry * dot(row, x) for entry, row in zip(x, rows) if any(row))
    try:
        fact = rewrite(squares, at_most(form, limit * power_sum(x, 2)))
    except CertificateError as error:
        raise InputError(
            f"The factors at the bound {limit} are past the limit of size. Use a larger bound."
        ) from error
    return instance(lemma(fact, name="Quadratic form, factorised"), x, terms)
