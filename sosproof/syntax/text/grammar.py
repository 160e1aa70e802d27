"""The grammar of expressions and relations, on tokens. Text is parsed, never evaluated."""

import unicodedata
from collections.abc import Sequence
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import lark
from flint import fmpq, fmpz

from sosproof.errors import InputError
from sosproof.kernel.expansion import Budget
from sosproof.kernel.terms import MAX_DIGITS, ONE, ZERO, Term, number
from sosproof.syntax.drafts import (
    Draft,
    Node,
    conjuncts,
    equivalent,
    folded,
    is_truth,
    negated,
    node,
    raised,
    two_readings,
)
from sosproof.syntax.text.functions import Bracketed, applied
from sosproof.syntax.text.operators import Orbit, Range, check_reach, product_of
from sosproof.syntax.text.tokens import Token, quoted, unexpected

_GRAMMAR = r"""
start: formula (_SEMICOLON formula)*
?formula: either | either _IMPLIES formula -> implies | either _IFF either -> iff
?either: both (_OR both)*
?both: group (_AND group)*
?group: denied (_COMMA denied)*
?denied: _NOT denied -> negation | chain
?chain: sum (COMPARISON sum)*
?sum: term (SIGN term)*
?term: signed (TIMES signed)* | MONOMIAL -> leaf
?signed: SIGN signed -> signed | adjacent
?adjacent: (power | scalar | big) (power | big)*
big: BIG scalar?
?power: atom raised?
?scalar: number raised? -> power
?raised: POWER exponent -> raised | SUPERSCRIPT -> leaf
?exponent: SIGN exponent -> signed | power | scalar
atom: NAME -> leaf
    | NAME _AT sum (_SEP sum)* CLOSE -> entry
    | OPEN formula CLOSE -> bracket
    | CALL formula (_SEP formula)* CLOSE -> call
number: NUMBER -> leaf

%declare NAME NUMBER MONOMIAL SUPERSCRIPT BIG SIGN TIMES POWER COMPARISON OPEN CALL CLOSE
%declare _AT _SEP _COMMA _SEMICOLON _AND _OR _NOT _IMPLIES _IFF
"""
_OPS = {"=": "==", "≥": ">=", "≤": "<=", "≠": "!=", "∈": "in"}
_REALS = "ℝ"
_NO_COMPARISON = (
    "A part has no comparison. Write a relation such as 'p >= 0', with >= and not =>, and "
    "decimals with a point."
)
# The parser is built once and shared between threads, so its budget cannot be an attribute.
_BUDGET: ContextVar[Budget] = ContextVar("budget")


class _Factors(NamedTuple):
    """A product that a Σ among its factors may yet extend. Each factor may divide."""

    items: list[tuple[bool, Any]]


class _Norm(NamedTuple):
    """A norm, which is a polynomial once it is raised to a multiple of its order."""

    vector: Node
    order: int


class _Set(NamedTuple):
    """Numbers in braces, or the ends of an interval in their brackets."""

    members: list[Node]
    brackets: str


class _Chain(NamedTuple):
    operands: list[Any]
    ops: list[str]


class _Relations(NamedTuple):
    """`listed` if commas separate them, which leaves open how they bind beside an "or"."""

    truths: list[Node]
    listed: bool = False


def paid(value: Node, budget: Budget) -> Node:
    """A short text can hold many huge numbers, such as 9e99999."""
    if isinstance(value, Term) and value.kind == "const" and value.value.height_bits() > 64:
        budget.fold([value])
    return value


def numeral(text: str) -> Term:
    """A decimal, or digits that are raised or lowered."""
    mantissa, _, exponent = unicodedata.normalize("NFKC", text).lower().partition("e")
    whole, _, decimals = mantissa.partition(".")
    shift = fmpz(exponent.lstrip("+") or "0") - len(decimals)
    if abs(shift) > MAX_DIGITS or len(mantissa) > MAX_DIGITS:
        raise InputError(f"A number is past the limit of {MAX_DIGITS:,} digits.")
    return number(fmpz(whole + decimals) * fmpq(10) ** int(shift))


def _norm_power(norm: _Norm, exponent: Node) -> Node:
    powers = node("norm", norm.order, norm.vector)
    return raised(powers, node("mul", None, exponent, number(fmpq(1, norm.order))))


def _resolved(value: Any) -> Any:
    """The value of a finished piece: a number, a truth value, or a list."""
    match value:
        case Term() | Draft() | Bracketed():
            return value
        case _Factors():
            return product_of(value.items)
        case _Norm():
            return _norm_power(value, ONE)
        case _Set():
            raise InputError("A set or an interval can only end a relation, as in x in {0, 1}.")
    return folded("and", _truths(value))


def _number(value: Any) -> Node:
    if type(value) is Term and not value.kinds:
        return value
    value = _resolved(value)
    if isinstance(value, Bracketed) or is_truth(value):
        raise InputError(
            "A relation stands where a number should. Join relations with 'and', 'or' or ';'."
        )
    return value


def _truths(value: Any) -> list[Node]:
    if isinstance(value, _Chain):
        return _listed([value]).truths
    if isinstance(value, _Relations):
        return value.truths
    if isinstance(value, Term | Draft) and is_truth(value):
        return [value]
    raise InputError(_NO_COMPARISON)


def _truth(value: Any) -> Node:
    return _resolved(_Relations(_truths(value)))


def _membership(x: Node, where: Any) -> list[Node]:
    if isinstance(where, Term) and where.kind == "var" and where.value.name == _REALS:
        return [node("real", None, x)]
    if not isinstance(where, _Set):
        raise InputError("After 'in' comes a set such as {0, 1}, an interval such as [0, 1], or ℝ.")
    if where.brackets != "{}":
        low, high = where.members
        above, below = ("<=" if end in "[]" else "<" for end in where.brackets)
        return [node("compare", above, low, x), node("compare", below, x, high)]
    if len(where.members) == 1:
        return [node("compare", "==", x, *where.members)]
    if len(members := set(where.members)) == 2 and members - {ZERO, -ONE} == {ONE}:
        return [node("compare", "==", node("pow", 2, x), x if ZERO in members else ONE)]
    factors = [node("add", None, x, negated(member)) for member in where.members]
    return [node("compare", "==", folded("mul", factors), ZERO)]


def _compared(lhs: Any, op: str, rhs: Any) -> list[Node]:
    if op == "in":
        return _membership(_number(lhs), rhs)
    return [node("compare", op, _number(lhs), _number(rhs))]


def _is_unknown(value: Any) -> bool:
    return getattr(value, "kind", "") in ("var", "at")


def _is_constant(value: Any) -> bool:
    return getattr(value, "kind", "") == "const"


def _opens_list(chain: _Chain) -> bool:
    """Whether the chain is like `0 <= a`, which may go on `, b, c <= 1`."""
    first, *others = chain.operands
    return len(others) == 1 and _is_constant(first) and _is_unknown(others[0])


def _listed(group: Sequence[Any]) -> _Relations:
    """Commas separate relations, or list operands: `a, b > 0` and `0 <= a, b <= 1`."""
    runs: list[Any] = []  # truth values, and the operands and comparisons of chains
    bare: list[Node] = []
    is_open = False
    for chain in group:
        if not isinstance(chain, _Chain):
            value = _resolved(chain)
            if bare or isinstance(value, Bracketed) or not is_truth(value):
                bare.append(_number(value))
            else:
                runs.append(value)
                is_open = False
            continue
        first, *others = chain.operands
        rest = [[each] for each in others]
        closes = _is_unknown(first) and _is_constant(others[0])
        if is_open and closes and chain.ops[0][0] == runs[-1].ops[0][0] in "<>":
            runs[-1].operands[-1].extend([*bare, first])
            runs[-1].operands.extend(rest)
            runs[-1].ops.extend(chain.ops)
        elif (is_open and bare) or (bare and any(map(_is_constant, [*bare, first]))):
            raise InputError(
                "The commas are ambiguous. Separate relations with ';', and write decimals with "
                "a point."
            )
        else:
            runs.append(_Chain([[*bare, first], *rest], list(chain.ops)))
        bare, is_open = [], _opens_list(chain)
    if bare and not (is_open and all(map(_is_unknown, bare))):
        raise InputError(_NO_COMPARISON)
    if bare:
        runs[-1].operands[-1].extend(bare)
    return _Relations([truth for run in runs for truth in _pairs(run)], len(runs) > 1)


def _pairs(run: _Chain | Node) -> list[Node]:
    if not isinstance(run, _Chain):
        return [run]
    return [
        truth
        for op, (left, right) in zip(run.ops, pairwise(run.operands))
        for lhs in left
        for rhs in right
        for truth in _compared(lhs, op, rhs)
    ]


def _has_sum(value: Any) -> bool:
    return isinstance(value, _Factors) and any(isinstance(x, Orbit | Range) for _, x in value.items)


def _factors(value: Any) -> list[tuple[bool, Any]]:
    return value.items if isinstance(value, _Factors) else [(False, _number(value))]


def _is_clear_divisor(value: Any, before: list[tuple[bool, Any]]) -> bool:
    """Whether just its first factor divides: it has no other, or is a Σ, or is as in 1/n Σ x_i."""
    if not isinstance(value, _Factors):
        return True
    is_weight = len(before) == 1 and _is_constant(before[0][1])
    return any(isinstance(x, Orbit | Range) for _, x in value.items[: 1 + is_weight])


class _Builder(lark.Transformer[Any, Any]):
    """Builds terms and drafts as the parser reduces, so that nothing recurses."""

    start = list

    def leaf(self, items: list[Token]) -> Any:
        return items[0].value

    def raised(self, items: list[Any]) -> Any:
        return items[1]

    def bracket(self, items: list[Any]) -> Any:
        return _resolved(items[1])

    def entry(self, items: list[Any]) -> Node:
        if items[0].value.kind != "var":
            raise InputError(f"{items[0].text} is a number, not an array.")
        return node("at", items[0].value.value, *map(_number, items[1:-1]))

    def call(self, items: list[Any]) -> Any:
        opener, *args, closer = items
        if opener.text in ("set", "interval"):
            if opener.text == "interval" and len(args) != 2:
                raise InputError("An interval has two ends, as in [0, 1].")
            return _Set([*map(_number, args)], opener.value + closer.text)
        value = applied(opener.text, [*map(_resolved, args)])
        if opener.text == "norm":
            order = int(numeral(opener.value or "2").value)
            if not order:
                raise InputError("‖x‖_0 is not supported: the order of a norm is from 1 up.")
            return _Norm(value, order)
        return raised(_number(value), numeral(opener.value)) if opener.value else value

    def power(self, items: list[Any]) -> Any:
        if len(items) == 1:
            return items[0]
        base, exponent = items
        if isinstance(base, _Norm):
            return _norm_power(base, _number(exponent))
        return paid(raised(_number(base), _number(exponent)), _BUDGET.get())

    def big(self, items: list[Any]) -> _Factors:
        return _Factors([(False, each) for each in (items[0].value, *items[1:])])

    def adjacent(self, items: list[Any]) -> _Factors:
        return _Factors([factor for item in items for factor in _factors(item)])

    def signed(self, items: list[Any]) -> Any:
        sign, value = items
        if sign.text == "+":
            return value
        if _has_sum(value):
            return _Factors([(False, -ONE), *value.items])
        minus = negated(_number(value))
        return _Factors([(False, minus), (False, ONE)]) if isinstance(value, _Factors) else minus

    def term(self, items: list[Any]) -> Any:
        factors = _factors(items[0] if _has_sum(items[0]) else _number(items[0]))
        for op, value in zip(items[1::2], items[2::2]):
            if op.text == "/" and not _is_clear_divisor(value, factors):
                raise two_readings("A product with no * after /, as in 1/2x,", "x/2", "1/(2*x)")
            (_, first), *rest = _factors(value if _has_sum(value) else _number(value))
            factors += [(op.text == "/", first), *rest]
        return _Factors(factors)

    def sum(self, items: list[Any]) -> Node:
        parts = [*map(_number, items[::2])]
        check_reach(parts, [*map(_has_sum, items[::2])])
        rest = [x if sign.text == "+" else negated(x) for sign, x in zip(items[1::2], parts[1:])]
        return node("add", None, parts[0], *rest)

    def chain(self, items: list[Any]) -> _Chain:
        operands = [x if isinstance(x, _Set) else _number(x) for x in items[::2]]
        return _Chain(operands, [_OPS.get(op.text, op.text.lower()) for op in items[1::2]])

    def negation(self, items: list[Any]) -> Node:
        return node("not", None, _truth(items[0]))

    def group(self, items: list[Any]) -> _Relations:
        return _listed(items)

    def both(self, items: list[Any]) -> _Relations:
        listed = any(getattr(item, "listed", False) for item in items)
        return _Relations([truth for item in items for truth in _truths(item)], listed)

    def either(self, items: list[Any]) -> Node:
        if any(getattr(item, "listed", False) for item in items):
            raise two_readings("A, B or C", "(A and B) or C", "A and (B or C)")
        return folded("or", [*map(_truth, items)])

    def implies(self, items: list[Any]) -> Node:
        if getattr(items[1], "listed", False):
            raise two_readings("A implies B, C", "A implies (B and C)", "(A implies B); C")
        return node("implies", None, *map(_truth, items))

    def iff(self, items: list[Any]) -> Node:
        return equivalent(*map(_truth, items))


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


def _parsed(tokens: Sequence[Token], text: str, budget: Budget) -> list[Any]:
    parser: Any = _parser().parse_interactive("")
    restore = _BUDGET.set(budget)
    try:
        for token in tokens:
            parser.feed_token(token)
        return parser.feed_token(Token("$END", "", len(text)))
    except lark.UnexpectedToken as error:
        raise unexpected(text, error.token.start) from None
    finally:
        _BUDGET.reset(restore)


def parse_expression(tokens: Sequence[Token], text: str, budget: Budget) -> Node:
    parts = _parsed(tokens, text, budget)
    if len(parts) > 1 or isinstance(parts[0], _Chain | _Relations):
        raise InputError(
            f"Expected one polynomial, with no comparison or comma; got {quoted(text)}."
        )
    return _number(parts[0])


def parse_truths(tokens: Sequence[Token], text: str, budget: Budget) -> list[Node]:
    truths = [truth for part in _parsed(tokens, text, budget) for truth in _truths(part)]
    return [each for truth in truths for each in conjuncts(truth)]
