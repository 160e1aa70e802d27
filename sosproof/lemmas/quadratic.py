"""Bounds on quadratic forms, from an exact factorisation."""

import math
from itertools import chain, combinations_with_replacement, count
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.errors import CertificateError, InputError
from sosproof.exact import psd
from sosproof.kernel.terms import Term, delta, entry, total, variable
from sosproof.kernel.witness import eliminate
from sosproof.lemmas import inputs
from sosproof.lemmas.inputs import Matrix
from sosproof.lemmas.ranges import SymbolicRange
from sosproof.lemmas.steps import at_most, dot, equal, instance, power_sum, variables
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, equality, lemma, rewrite, scale, square

MAX_ROWS = 100
MAX_EXACT_ROWS = 10  # beyond this, LDLᵀ is kept for bounds that leave no slack
_CLEAR = 1e-9  # a relative gap that rounding errors cannot explain
_GRID = 1000  # a default bound has three digits, on the scale of the matrix


def _slack(rows: Matrix, bound: fmpq) -> Matrix:
    """bound·I − M, where only the symmetric part of M counts."""
    indices = range(len(rows))
    return [[bound * int(i == j) - (rows[i][j] + rows[j][i]) / 2 for j in indices] for i in indices]


def _floats(rows: Matrix, unit: fmpq) -> np.ndarray:
    return np.array([[float(each / unit) for each in row] for row in rows])


def _squares(rows: Matrix) -> psd.Squares | None:
    """The matrix as squares, rounded if it is large and clearly definite; None unless it is PSD."""
    if len(rows) > MAX_EXACT_ROWS and (squares := _rounded_squares(rows)):
        return squares
    factors = eliminate(rows)
    return None if factors is None else [(weight, psd.sparse(row)) for weight, row in factors]


def _rounded_squares(rows: Matrix) -> psd.Squares | None:
    unit = max(abs(each) for row in rows for each in row) or fmpq(1)
    scaled = _floats(rows, unit)
    margin = np.linalg.eigvalsh(scaled)[0] / 2
    if margin < _CLEAR:
        return None

    def remainder(weight: fmpq, factor: list[list[int]]) -> psd.Quadratic:
        root = fmpq_mat(factor)
        rest = fmpq_mat(rows) / unit - root.transpose() * root * weight
        pairs = combinations_with_replacement(range(len(rows)), 2)
        return {(i, j): rest[i, j] * (1 if i == j else 2) for i, j in pairs}

    squares = psd.round_gram(scaled, margin, remainder)
    return squares and [(unit * weight, vector) for weight, vector in squares]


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
    return unit * (nearest + (eliminate(_slack(rows, unit * nearest)) is None))


def gram_bound(over: SymbolicRange, matrix: Term, bound: Term, factor: str = "B") -> Certificate:
    """The gap in uᵀMu ≤ bound·‖u‖², given that bound·I − M is a Gram matrix BBᵀ.

    `matrix` is the entry of M at the first two indices of the range.
    """
    i, j, k = over.indices(3)
    gram = SymbolicRange(k).sum([entry(factor, i, k) * entry(factor, j, k)])
    given = assume(equal(bound * delta(i, j) - matrix, gram))
    squares = rules.sum_over(square(over.sum([entry(factor, i, k) * entry("u", i)])), k)
    return add(squares, rules.sum_over(equality(given, entry("u", i) * entry("u", j)), i, j))


def _symbolic_bound(over: SymbolicRange, matrix: Any, u: Term, bound: Term) -> Certificate:
    names = inputs.names_in([u, bound])
    if not inputs.is_name(matrix):
        raise InputError("With u of symbolic size, matrix must be a name or an IndexedBase.")
    name = inputs.symbol_name("matrix", matrix, "u")
    factor = next(
        each for each in chain("BCD", map("B{}".format, count())) if each not in {*names, name}
    )
    (x,), (y,) = over.vector("u"), over.second.vector("u")
    coefficient, limit = entry(name, *over.indices(2)), variable("t")
    form = over.sum([over.second.sum([coefficient * x * y])])
    fact = gram_bound(over, coefficient, limit, factor)
    general = rewrite(fact, at_most(form, limit * over.power_sum([x], 2)))
    return rules.substitute(lemma(general, name="Quadratic form, factorised"), {x: u, limit: bound})


def quadratic_bound(matrix: Any, u: Any, bound: Any = None) -> Certificate:
    """uᵀMu ≤ bound·‖u‖² for a rational matrix M and polynomials u.

    The default bound is the form's largest eigenvalue, rounded up to a short decimal. If u has a
    symbolic size, M is a name, the bound defaults to t, and bound·I − M = BBᵀ is the hypothesis.

    >>> quadratic_bound([[2, 1], [1, 2]], ["x", "y"])
    <Certificate: x*(2*x + y) + y*(x + 2*y) <= 3*(x^2 + y^2)>
    """
    over, (terms,) = inputs.ranged(u=u)
    if isinstance(over, SymbolicRange):
        _, (terms, (top,)) = inputs.ranged(scalars={"bound": "t" if bound is None else bound}, u=u)
        return _symbolic_bound(over, matrix, terms[0], top)
    rows, n = inputs.matrix("matrix", matrix, MAX_ROWS), len(terms)
    if (len(rows), len(rows[0])) != (n, n):
        raise InputError(f"The matrix is {len(rows)} by {len(rows[0])}, but u has {n} entries.")
    limit = top_eigenvalue(rows) if bound is None else inputs.rational("bound", bound, None)
    factors = _squares(_slack(rows, limit))
    if factors is None:
        raise InputError(
            f"The bound {limit} is below the largest eigenvalue; {top_eigenvalue(rows)} is enough."
        )
    x = variables("u", n)
    roots = ((weight, dot(line.values(), (x[i] for i in line))) for weight, line in factors)
    squares = add(*(scale(weight, square(root)) for weight, root in roots))
    form = total(each * dot(row, x) for each, row in zip(x, rows) if any(row))
    try:
        fact = rewrite(squares, at_most(form, limit * power_sum(x, 2)))
    except CertificateError as error:
        raise InputError(
            f"The factors at the bound {limit} are past the limit of size. Use a larger bound."
        ) from error
    return instance(lemma(fact, name="Quadratic form, factorised"), x, terms)
