"""From sympy to terms and relations, and back."""

import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import sympy
from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import (
    MAX_DIGITS,
    ZERO,
    Term,
    Variable,
    number,
    postorder,
    product,
    subterms,
    total,
    variable,
)
from sosproof.syntax.printing import MAX_PRINTED_SIZE

_PLAIN = {"commutative": True}
# The first that a symbol has is its hypothesis.
_SIGNS = {
    "zero": "==",
    "positive": ">",
    "negative": "<",
    "nonnegative": ">=",
    "nonpositive": "<=",
    "nonzero": "!=",
}


def rational(value: fmpq) -> sympy.Rational:
    return sympy.Rational(int(value.p), int(value.q))


def _real(symbol: sympy.Symbol) -> sympy.Symbol:
    if symbol.is_real is False or not symbol.is_commutative:
        raise InputError(f"The symbol {symbol} is declared not to be real; variables are real.")
    return symbol


def from_symbol(symbol: sympy.Symbol) -> Term:
    facts = _real(symbol).assumptions0
    assumptions = () if facts == _PLAIN else tuple(sorted(facts.items()))
    return variable(Variable(symbol.name, assumptions, int(getattr(symbol, "dummy_index", -1))))


def to_symbol(term: Term) -> sympy.Symbol:
    name, assumptions, dummy = term.value
    try:
        if dummy >= 0:
            return _real(sympy.Dummy(name, dummy_index=dummy, **dict(assumptions)))
        return _real(sympy.Symbol(name, **dict(assumptions)))
    except (TypeError, ValueError) as error:
        raise InputError(f"sympy refuses the assumptions of the variable {name!r}.") from error


def sign_hypothesis(term: Term) -> list[Relation]:
    """What a variable's sympy assumptions say of its sign: one relation or none."""
    if not term.value.assumptions:
        return []
    facts = to_symbol(term).assumptions0
    # Variables are real, so "not negative" means nonnegative.
    real = sympy.Symbol("x", **{**facts, "real": True}).assumptions0
    return [Relation(term, op, ZERO) for fact, op in _SIGNS.items() if real.get(fact)][:1]


def _typed_decimal(value: sympy.Float) -> fmpq:
    """The decimal that was typed: the shortest one that gives this float."""
    double = float(value)
    is_double = math.isfinite(double) and sympy.Float(double) == value
    decimal = Decimal(repr(double) if is_double else str(value))
    if abs(decimal.adjusted()) > MAX_DIGITS:
        raise InputError(f"A number is past the limit of {MAX_DIGITS:,} digits.")
    return fmpq(*Fraction(decimal).as_integer_ratio())


def _arguments(node: Any) -> Sequence[Any]:
    return node.args if node.is_Add or node.is_Mul else node.args[:1] if node.is_Pow else ()


def _unsupported(node: Any) -> InputError:
    if node.is_Pow:
        name = "sqrt" if abs(node.exp) == sympy.S.Half else f"the exponent {node.exp}"
    else:
        name = type(node).__name__ if node.args else str(node)
    return InputError(
        f"{name} is not supported (in {node}): only polynomials with rational coefficients and "
        "their quotients are. Give it a variable of its own, with hypotheses that describe it."
    )


def from_expression(expression: Any) -> Term:
    """A sympy expression or Poly, or a Python or numpy number, as a term."""
    if isinstance(expression, sympy.Poly):
        if expression.domain.is_FiniteField:
            raise InputError(f"The polynomial is over {expression.domain}, not the rationals.")
        expression = expression.as_expr()
    try:
        # Strict: numbers are converted, and text is refused instead of evaluated.
        root = sympy.sympify(expression, strict=True)
    except sympy.SympifyError:
        root = None
    if not isinstance(root, sympy.Expr) or root.is_Matrix:
        raise InputError(f"Expected a polynomial, got {type(expression).__name__}.")
    terms: dict[Any, Term] = {}
    for node in postorder([root], _arguments):
        args = [terms[arg] for arg in _arguments(node)]
        if isinstance(node, sympy.Symbol):
            terms[node] = from_symbol(node)
        elif node.is_Rational:
            terms[node] = number(fmpq(node.p, node.q))
        elif node.is_Float:
            terms[node] = number(_typed_decimal(node))
        elif node.is_Add:
            terms[node] = total(args)
        elif node.is_Mul:
            terms[node] = product(args)
        elif node.is_Pow and (node.exp.is_Integer or node.exp.is_Float and node.exp % 1 == 0):
            terms[node] = args[0] ** int(node.exp)
        else:
            raise _unsupported(node)
    return terms[root]


def to_expression(root: Term) -> sympy.Expr:
    if root.size > 100 * MAX_PRINTED_SIZE:
        raise InputError("The expression is too large to write out as a tree.")
    nodes: dict[Term, Any] = {}
    for term in subterms([root]):
        args = [nodes[arg] for arg in term.args]
        if term.kind == "const":
            nodes[term] = rational(term.value)
        elif term.kind == "var":
            nodes[term] = to_symbol(term)
        elif term.kind in ("add", "mul"):
            nodes[term] = (sympy.Add if term.kind == "add" else sympy.Mul)(*args)
        else:
            nodes[term] = args[0] ** (term.value if term.kind == "pow" else -1)
    return nodes[root]


def from_relational(relation: Any) -> list[Relation]:
    """A sympy relation, or each relation of an `And`."""
    if isinstance(relation, sympy.And):
        return [each for part in relation.args for each in from_relational(part)]
    if isinstance(relation, bool):
        raise InputError(
            f"Got the Python value {relation} in place of a relation. `==` and `!=` compare sympy "
            'expressions at once: write Eq(a, b) or Ne(a, b), or use text such as "a = b".'
        )
    if relation is sympy.true or relation is sympy.false:
        raise InputError(
            f"sympy has already evaluated this relation to {relation}, so its content is lost. "
            'Write it as text, such as "x^2 >= 0", or as Ge(a, b, evaluate=False).'
        )
    if not isinstance(relation, sympy.Rel):
        raise InputError(
            f"Expected a relation such as p >= 0, or its text; got {type(relation).__name__}."
        )
    return [Relation(from_expression(relation.lhs), relation.rel_op, from_expression(relation.rhs))]


def to_relational(relation: Relation) -> sympy.Rel:
    lhs, rhs = to_expression(relation.lhs), to_expression(relation.rhs)
    return sympy.Rel(lhs, rhs, relation.op, evaluate=False)
