"""From sympy to terms and relations, and back."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy
from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.algebraic import Real
from sosproof.kernel.evaluation import evaluate
from sosproof.kernel.expansion import INPUT_WORK, Budget, expand
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import (
    LOGICAL,
    ONE,
    ZERO,
    Term,
    Variable,
    entry,
    index,
    number,
    postorder,
    subterms,
    symbolic_size,
    variable,
    variables_of,
)
from sosproof.syntax import constants
from sosproof.syntax.constants import rational as rational
from sosproof.syntax.constants import to_number as to_number
from sosproof.syntax.drafts import (
    Draft,
    Node,
    Series,
    equivalent,
    folded,
    is_truth,
    node,
    raised,
    replaced,
)
from sosproof.syntax.matrices import psd
from sosproof.syntax.names import CONSTANTS
from sosproof.syntax.sums.indices import settled

MAX_TREE = 10_000_000  # nodes of a sympy expression
MAX_RANGE = 10_000  # values of one Idx
MAX_DEPTH = 200  # sympy prints by recursion, and overflows Python's stack not far past this

_PLAIN = {"commutative": True}
_WILD, _IDX = 0, 1  # in place of a Dummy's index, which sympy draws from a million up
# The first that a symbol has is its hypothesis.
_SIGNS = {
    "zero": "==",
    "positive": ">",
    "negative": "<",
    "nonnegative": ">=",
    "nonpositive": "<=",
    "nonzero": "!=",
}
# The kinds of term that are one sympy class on the same arguments.
_CLASSES = {
    "add": sympy.Add,
    "mul": sympy.Mul,
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
    "sin": sympy.sin,
    "cos": sympy.cos,
    "not": sympy.Not,
    "and": sympy.And,
    "or": sympy.Or,
    "implies": sympy.Implies,
}
_KINDS = {cls: kind for kind, cls in _CLASSES.items()} | {sympy.KroneckerDelta: "kronecker"}
_FOLDS = {sympy.Sum: "add", sympy.Product: "mul"}


def _real(symbol: Any) -> Any:
    if symbol.is_real is False or not symbol.is_commutative:
        raise InputError(f"The symbol {symbol} is declared not to be real; variables are real.")
    return symbol


def _label(symbol: Any) -> Variable:
    """What names a Symbol, an Idx or an IndexedBase."""
    named = symbol.label if isinstance(symbol, sympy.Idx | sympy.IndexedBase) else symbol
    if not isinstance(named, sympy.Symbol):
        raise _unsupported(symbol)
    facts = _real(named if isinstance(symbol, sympy.Idx) else symbol).assumptions0
    assumptions = () if facts == _PLAIN else tuple(sorted(facts.items()))
    if not isinstance(named, sympy.Wild):
        usual = _IDX if isinstance(symbol, sympy.Idx) else -1
        return Variable(named.name, assumptions, int(getattr(named, "dummy_index", usual)))
    if named.exclude or named.properties:
        raise InputError(f"The pattern {named} is not a variable. Use a Symbol.")
    return Variable(named.name, assumptions, _WILD)


def _symbol(label: Variable) -> sympy.Symbol:
    name, assumptions, dummy = label
    try:
        if dummy == _IDX:
            return sympy.Idx(sympy.Symbol(name, **dict(assumptions)))
        if dummy > _IDX:
            return _real(sympy.Dummy(name, dummy_index=dummy, **dict(assumptions)))
        return _real((sympy.Wild if dummy == _WILD else sympy.Symbol)(name, **dict(assumptions)))
    except (TypeError, ValueError) as error:
        raise InputError(f"sympy refuses the assumptions of the variable {name!r}.") from error


def from_symbol(symbol: Any) -> Term:
    """A Symbol, or an entry such as x[1]."""
    return variable(_label(symbol)) if symbol.func is sympy.Symbol else from_expression(symbol)


def to_symbol(term: Term) -> sympy.Expr:
    """A variable, a size or an index as a Symbol, and an entry as an Indexed."""
    return _symbol(term.value) if term.kind in ("var", "size", "index") else to_expression(term)


def sign_hypothesis(term: Term) -> list[Relation]:
    """What the sympy assumptions of a variable or an entry say of its sign: one relation or none.

    A size and an index are positive with no hypothesis.
    """
    if term.kind not in ("var", "entry") or not term.value.assumptions:
        return []
    facts = _symbol(term.value._replace(dummy=-1)).assumptions0
    # Variables are real, so "not negative" means nonnegative.
    real = sympy.Symbol("x", **{**facts, "real": True}).assumptions0
    return [Relation(term, op, ZERO) for fact, op in _SIGNS.items() if real.get(fact)][:1]


def _unsupported(value: Any) -> InputError:
    if value is sympy.true or value is sympy.false:
        return InputError(
            f"sympy has already evaluated this relation to {value}, so its content is lost. "
            'Write it as text, such as "x^2 >= 0", or as Ge(a, b, evaluate=False).'
        )
    name = type(value).__name__ if value.args else str(value)
    return InputError(
        f"{name} is not supported. Give its value a variable of its own, with hypotheses that "
        "describe it."
    )


def _multiple_of_pi(value: Any) -> fmpq | None:
    """The q for which a sine or a cosine is cos(qπ), if there is one."""
    if not isinstance(value, sympy.sin | sympy.cos) or not value.args[0].has(sympy.pi):
        return None
    q = value.args[0] / sympy.pi - (sympy.S.Half if isinstance(value, sympy.sin) else 0)
    return fmpq(q.p, q.q) if q.is_Rational else None


def _arguments(value: Any) -> Sequence[Any]:
    if _multiple_of_pi(value) is not None:
        return ()
    if type(value) in _KINDS or isinstance(value, sympy.Pow | sympy.Rel | sympy.Equivalent):
        return value.args
    if type(value) in _FOLDS:
        if any(len(limit) != 3 for limit in value.limits):
            raise InputError(f"{value} needs both of its limits.")
        return [value.function, *(end for limit in value.limits for end in limit[1:])]
    if isinstance(value, sympy.Indexed):
        return value.indices
    if isinstance(value, psd):
        return list(value.args[0])
    if isinstance(value, sympy.AlgebraicNumber):
        return [value.as_expr()]
    return value.args if isinstance(value, sympy.UnevaluatedExpr) else ()


def _read(value: Any, args: list[Node]) -> Node:
    if isinstance(value, sympy.Symbol | sympy.Idx):
        return variable(_label(value))
    if value.is_Rational:
        return number(fmpq(value.p, value.q))
    if (multiple := _multiple_of_pi(value)) is not None:
        return constants.cosine(multiple)
    if type(value) in _KINDS:
        return node(_KINDS[type(value)], None, *args)
    match value:
        case sympy.Pow():
            return raised(*args)
        case sympy.Float():
            return number(constants.typed_decimal(value))
        case sympy.Rel():
            return node("compare", value.rel_op, *args)
        case sympy.Equivalent():
            return equivalent(*args)
        case sympy.Indexed():
            return node("at", _label(value.base), *args)
        case sympy.Sum() | sympy.Product():
            body = args[0]
            for limit, low, high in zip(value.limits, args[1::2], args[2::2]):
                series = Series(_FOLDS[type(value)], _label(limit[0]))
                body = node("series", series, body, low, high)
            return body
        case psd():
            return node("psd", value.args[0].rows, *args)
        case sympy.AlgebraicNumber() | sympy.UnevaluatedExpr():
            return args[0]
        case sympy.CRootOf():
            coefficients = [fmpq(c.p, c.q) for c in value.poly.all_coeffs()]
            return constants.numbered_root(coefficients[::-1], value.index)
        case sympy.NumberSymbol() if str(value) in CONSTANTS:
            return constants.numbered_root(CONSTANTS[str(value)], -1)
    raise _unsupported(value)


def _draft(root: sympy.Basic) -> Node:
    nodes: dict[Any, Node] = {}
    for value in postorder([root], _arguments):
        nodes[value] = _read(value, [nodes[arg] for arg in _arguments(value)])
    return nodes[root]


def _ranged_indices(root: sympy.Basic) -> list[sympy.Idx]:
    """The free indices that were made with a range of their own."""
    bound = {limit[0] for series in root.atoms(*_FOLDS) for limit in series.limits}
    return sorted((i for i in root.atoms(sympy.Idx) - bound if i.upper is not None), key=str)


def _over_ranges(truth: Node, relation: sympy.Basic) -> Node:
    """The relation for each value of each Idx whose range is numeric."""
    for i in _ranged_indices(relation) if isinstance(truth, Draft) else ():
        if i.lower.is_Integer and i.upper.is_Integer and 0 <= i.upper - i.lower < MAX_RANGE:
            key, values = variable(_label(i)), map(number, range(i.lower, i.upper + 1))
            truth = folded("and", [replaced(truth, {key: value}) for value in values])
        elif not (i.lower == 1 and i.upper.is_Symbol):
            raise InputError(
                f"The index {i} runs from {i.lower} to {i.upper}, which is not supported. An index "
                f"takes up to {MAX_RANGE:,} integers, or runs from 1 to a symbol such as n."
            )
    return truth


def size_hints(value: Any) -> list[Term]:
    """For each axis on which a free Idx up to a symbol stands, an entry that shows its size."""
    if not isinstance(value, sympy.Basic) or not value.has(sympy.Idx):
        return []
    indices = {
        i: index(_label(i), symbolic_size(_label(i.upper)))
        for i in _ranged_indices(value)
        if i.upper.is_Symbol
    }
    return [
        entry(_label(x.base), *(indices.get(i, ONE) for i in x.indices))
        for x in value.atoms(sympy.Indexed)
    ]


def expression_draft(expression: Any) -> Node:
    """A sympy expression or Poly, or a Python or numpy number."""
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
    return _draft(root)


def truth_draft(relation: Any) -> Node:
    """A sympy relation, or a formula of relations."""
    if isinstance(relation, bool):
        raise InputError(
            f"Got the Python value {relation} in place of a relation. `==` and `!=` compare sympy "
            'expressions at once: write Eq(a, b) or Ne(a, b), or use text such as "a = b".'
        )
    if isinstance(relation, sympy.logic.boolalg.Boolean) and is_truth(truth := _draft(relation)):
        return _over_ranges(truth, relation)
    raise InputError(
        f"Expected a relation such as p >= 0, or its text; got {type(relation).__name__}."
    )


def from_expression(expression: Any) -> Term:
    """An expression by itself as a term. `reading` takes those of one problem together."""
    draft = expression_draft(expression)
    return draft if isinstance(draft, Term) else settled([draft], (), ())[0][0]


def from_number(value: Any) -> Real:
    """A rational or real algebraic sympy number, exactly."""
    term = from_expression(value)
    exact = None if variables_of([term]) else evaluate([term], {})[0]
    if exact is None:
        raise InputError(f"{value} is not a real algebraic number.")
    return exact


def _indexed(term: Term, *positions: Any) -> sympy.Expr:
    return sympy.IndexedBase(_symbol(term.value))[positions]


def _same_class(term: Term, *args: Any) -> sympy.Basic:
    return _CLASSES[term.kind](*args, evaluate=False)


# Each kind of term as it stands, with nothing evaluated.
_WRITERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(_CLASSES, _same_class),
    **dict.fromkeys(["var", "size", "index"], lambda term, *_: _symbol(term.value)),
    "const": lambda term: rational(term.value),
    "pow": lambda term, base: sympy.Pow(base, term.value, evaluate=False),
    "inv": lambda _, base: sympy.Pow(base, -1, evaluate=False),
    "root": lambda term, base: sympy.Pow(base, sympy.Rational(1, term.value), evaluate=False),
    "algebraic": lambda term, *_: constants.term_number(term),
    "entry": _indexed,
    "delta": lambda _, i, j: sympy.KroneckerDelta(i, j),
    "sum": lambda term, body, i: sympy.Sum(body, (i, 1, _symbol(term.args[1].args[0].value))),
    "compare": lambda term, lhs, rhs: sympy.Rel(lhs, rhs, term.value, evaluate=False),
}
# Arithmetic as sympy would have it, which is what a user's own expression is equal to.
_EVALUATED: dict[str, Callable[..., Any]] = {
    "add": lambda _, *args: sympy.Add(*args),
    "mul": lambda _, *args: sympy.Mul(*args),
    "pow": lambda term, base: base**term.value,
    "inv": lambda _, base: base**-1,
}


class _Landmarks:
    """The divisors, roots and functions in expressions. sympy must not cancel any of them."""

    def __init__(self) -> None:
        self._found: dict[Any, frozenset[Any]] = {}

    def __call__(self, root: Any) -> frozenset[Any]:
        for value in postorder([root], lambda each: () if each in self._found else each.args):
            if value not in self._found:
                below = (self._found[arg] for arg in value.args)
                self._found[value] = frozenset(self._own(value)).union(*below)
        return self._found[root]

    def _own(self, value: Any) -> list[Any]:
        if not value.is_Pow:
            is_function = isinstance(value, sympy.Function | sympy.Min | sympy.Max)
            return [value] if is_function else []
        marks = [(value.base, value.exp.q)] if value.exp.q > 1 else []
        if value.exp < 0:
            factors = (factor.as_base_exp()[0] for factor in sympy.Mul.make_args(value.base))
            marks += [(base, 0) for base in factors if not (base.is_Rational and base)]
        return marks


def _multiplied_out(term: Term) -> sympy.Expr:
    if term.kinds - {"entry"}:
        raise InputError(f"The expression is past the limit of {MAX_DEPTH} levels for sympy.")
    variables = variables_of([term])
    (poly,) = expand([term], variables, Budget(INPUT_WORK))
    terms = {tuple(map(int, monomial)): rational(c) for monomial, c in poly.terms()}
    return sympy.Poly.from_dict(terms, *map(to_symbol, variables)).as_expr()


def to_expression(root: Term) -> Any:
    """The term in sympy's usual form, unless that would change where it is defined.

    A polynomial that nests too deep for sympy is multiplied out.
    """
    if root.size > MAX_TREE:
        raise InputError("The expression is too large to write out as a tree.")
    nodes: dict[Term, Any] = {}
    depths: dict[Term, int] = {}
    landmarks = _Landmarks()
    for term in subterms([root]):
        args = [nodes[arg] for arg in term.args]
        if term.kind not in LOGICAL - {"compare"} and any(a.kind in LOGICAL for a in term.args):
            raise InputError("sympy has no form for a truth value that is used as a number.")
        depths[term] = 1 + max((depths[arg] for arg in term.args), default=0)
        if depths[term] > MAX_DEPTH and term.kind not in LOGICAL:
            nodes[term], depths[term] = _multiplied_out(term), 3
        elif term.kind not in _EVALUATED:
            nodes[term] = _WRITERS[term.kind](term, *args)
        else:
            nodes[term] = _EVALUATED[term.kind](term, *args)
            if term.kinds:
                literal = _WRITERS[term.kind](term, *args)
                if landmarks(literal) != landmarks(nodes[term]):
                    nodes[term] = literal
    return nodes[root]


def to_relational(relation: Relation) -> Any:
    """A sympy relation, or for a formula its `And`, `Or`, `Not` or `Implies`."""
    return to_expression(relation.truth)
