"""The claim that a matrix is positive semidefinite, which is read as yᵀMy ≥ 0."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import sympy
from sympy.logic.boolalg import Boolean

from sosproof.errors import InputError
from sosproof.kernel.expansion import Budget
from sosproof.kernel.normal_form import identical
from sosproof.kernel.terms import ZERO, Term, Variable, number, postorder
from sosproof.syntax.drafts import Node, drafts_in, folded, fresh, node, rewritten


class psd(Boolean):
    """The claim that a symmetric matrix of polynomials is positive semidefinite.

    >>> from sosproof import prove
    >>> x = sympy.Symbol("x")
    >>> prove(psd([[1, x], [x, x**2 + 1]])).certificate.statement
    'y1^2 + 2*x*y1*y2 + (x^2 + 1)*y2^2 >= 0'
    """

    def __new__(cls, matrix: Any) -> "psd":
        rows = matrix.tolist() if hasattr(matrix, "tolist") else matrix
        if isinstance(matrix, sympy.MatrixExpr):
            rows = matrix.as_explicit().tolist()
        listed = isinstance(rows, list | tuple) and all(isinstance(r, list | tuple) for r in rows)
        if not listed:
            raise InputError(f"psd needs a matrix, got {type(matrix).__name__}.")
        check_square(rows)
        return super().__new__(cls, sympy.ImmutableMatrix([list(map(_entry, r)) for r in rows]))

    def _sympystr(self, printer: Any) -> str:
        return f"psd(Matrix({printer.doprint(self.args[0].tolist())}))"


def _entry(value: Any) -> sympy.Expr:
    try:
        # Strict, since a Matrix would evaluate text as code.
        return sympy.sympify(value, strict=True)
    except sympy.SympifyError:
        raise InputError(
            f"An entry of a matrix is a sympy expression or a number, not {type(value).__name__}. "
            'In text, write the whole claim: "psd([[1, x], [x, y]])".'
        ) from None


def check_square(rows: Sequence[Sequence[Any]]) -> None:
    if not rows or any(len(row) != len(rows) for row in rows):
        raise InputError("psd needs a square matrix.")


def matrices_in(roots: Sequence[Node]) -> list[Node]:
    return [draft for draft in drafts_in(roots) if draft.kind == "psd"]


def mirrored(matrix: Node) -> list[tuple[Node, Node]]:
    """Each entry above the diagonal, with the one that it must equal."""
    n, entries = matrix.value, matrix.args
    return [(entries[i * n + j], entries[j * n + i]) for i, j in combinations(range(n), 2)]


def check_symmetric(above: Term, below: Term) -> None:
    if above is not below and not identical(above, below, Budget()):
        raise InputError("psd needs a symmetric matrix. For a quadratic form, pass (M + M.T)/2.")


def _assumed_parts(claims: Sequence[Node]) -> list[Node]:
    """What stands under a "not" or before an "implies"."""
    parts = postorder(claims, lambda each: () if isinstance(each, Term) else each.args)
    return [part.args[0] for part in parts if part.kind in ("not", "implies")]


def as_quadratic_forms(
    claims: Sequence[Node], given: Sequence[Node], labels: Sequence[Variable]
) -> tuple[list[Node], list[list[Term]]]:
    """The claims with each matrix as its form, and the forms' vectors, which no label names."""
    if matrices_in([*given, *_assumed_parts(claims)]):
        raise InputError(
            "psd can be a claim, but not a hypothesis or negated. Assume its principal minors to "
            "be nonnegative instead."
        )
    # Either of two matrices may be the one that is semidefinite, so they cannot share a vector.
    count = sum(matrix.value for matrix in matrices_in(claims))
    entries, vectors = iter(fresh("yzvw", labels, count)), []

    def form(each: Node) -> Node:
        if each.kind != "psd":
            return each
        n = each.value
        vectors.append(y := [next(entries) for _ in range(n)])
        parts = [
            folded("mul", [each.args[i * n + i], y[i] ** 2])
            if i == j
            else folded("mul", [number(2), each.args[i * n + j], y[i], y[j]])
            for i in range(n)
            for j in range(i, n)
            if each.args[i * n + j] is not ZERO
        ]
        return node("compare", ">=", folded("add", parts), ZERO)

    return rewritten(claims, form), vectors
