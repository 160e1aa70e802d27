"""The text form of polynomials and relations. Text is parsed, never evaluated."""

import re
from collections.abc import Collection, Sequence
from contextvars import ContextVar
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import lark
from flint import fmpq, fmpz

from sosproof.errors import InputError
from sosproof.kernel.expansion import INPUT_WORK, Budget, check_variables
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import (
    MAX_DIGITS,
    Term,
    number,
    product,
    reciprocal,
    total,
    variable,
)

MAX_TEXT = 1_000_000
MAX_BRACKETS = 200

_GRAMMAR = r"""
start: group (_AND group)*
group: chain ("," chain)*
chain: sum (COMPARISON sum)*
     | CALL sum "," sum ")" -> call
?sum: term (SIGN term)*
?term: signed (TIMES signed)* | MONOMIAL -> monomial
?signed: SIGN signed | adjacent
?adjacent: (power | scalar) power*
?power: atom raised?
?scalar: number raised? -> power
?raised: _POWER exponent | SUPERSCRIPT -> superscript
?exponent: SIGN exponent -> signed | power | scalar
atom: NAME -> name | _OPEN sum ")" -> bracket | "[" sum "]" -> bracket | "{" sum "}" -> bracket
number: NUMBER

_OPEN: "("
_AND.2: /;|&&?|and\b/
_POWER.2: "^" | "**"
CALL.2: /(Eq|Ne|Ge|Gt|Le|Lt)\s*\(/
COMPARISON: /[<>=!]=|[<>=≥≤≠⩾⩽]/
SIGN: /[-+−–]/
TIMES: /[*\/·⋅×]/
SUPERSCRIPT: /[⁰¹²³⁴-⁹]+/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
NAME: /[^\W\d⁰¹²³⁴-⁹¼-¾⅐-⅞][^\W⁰¹²³⁴-⁹¼-¾⅐-⅞]*/
// A shortcut: a long text is mostly terms like 3*x^2*y, and the parser's cost is by the token.
MONOMIAL.2: _FACTOR (/[*\/]/ _FACTOR)+ /(?=\s*([-+<>=)]|$))/
_FACTOR: /[0-9]+(\.[0-9]+)?/ | /[A-Za-z][A-Za-z0-9_]*((\^|\*\*)[0-9]{1,3})?/
%ignore /\s+/
"""
_OPS = {"=": "==", "≥": ">=", "⩾": ">=", "≤": "<=", "⩽": "<=", "≠": "!="}
_CALLS = {"Eq": "==", "Ne": "!=", "Ge": ">=", "Gt": ">", "Le": "<=", "Lt": "<"}
_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_FUNCTION = re.compile(
    r"(?<![^\W\d])(sqrt|cbrt|exp|log|ln|abs|floor|ceil|(?:a|arc)?(?:sin|cos|tan|cot)h?)(?=\s*[\w(^])"
    r"(?![^\W\d])|(√|\|)",
    re.IGNORECASE,
)
_GLUED_FUNCTION = re.compile("(sin|cos|tan|sqrt|exp|log|ln)[xyz]")
_NAME = r"[^\W\d⁰¹²³⁴-⁹][^\W⁰¹²³⁴-⁹]*"
_NUMBER = r"[0-9]+\.?[0-9]*|\.[0-9]+"
_WORD = re.compile(rf"({_NUMBER})([eE][-+]?[0-9]+)?|({_NAME})(\s*\((?:\s*[\w.]+\s*\))?)?")
# Each of these would otherwise be read as a factor: `x > 0 or y > 0` as x > 0*or*y > 0.
_RESERVED = re.compile(
    "and|or|not|iff?|then|else|when|where|with|for|forall|exists|in|given|assuming|implies"
    "|mod|oo|inf|infinity|nan",
    re.IGNORECASE,
)
_INDEXED = re.compile(r"\w\[\s*\w+\s*[],]|_[{(]")
_GROUPED_DIGITS = re.compile(r"(?<!\w)[0-9]+_[0-9]")
_RUN_TOGETHER = re.compile(r"[<>=≥≤≠⩾⩽]([^<>=≥≤≠⩾⩽,;&]*)(?=!?[<>=≥≤≠⩾⩽])")
# The parser is built once and shared between threads, so its budget cannot be an attribute.
_BUDGET: ContextVar[Budget] = ContextVar("budget")


class _Adjacent(NamedTuple):
    """A product with no sign between its factors, which is ambiguous after a slash."""

    term: Term


class _Chain(NamedTuple):
    operands: list[Term]
    ops: list[str]


def _plain(value: Term | _Adjacent) -> Term:
    return value.term if isinstance(value, _Adjacent) else value


def _signed(sign: str, value: Term | _Adjacent) -> Term:
    return _plain(value) if sign == "+" else -_plain(value)


def _paid(term: Term) -> Term:
    """A short text can hold many huge numbers, such as 9e99999."""
    if term.kind == "const" and term.value.height_bits() > 64:
        _BUDGET.get().fold([term])
    return term


@lru_cache(maxsize=1024)
def _raised(text: str) -> Term:
    name, _, exponent = text.partition("^")
    return variable(name) ** int(exponent or 1)


class _Builder(lark.Transformer[Any, Any]):
    """Builds terms as the parser reduces, so that nothing recurses."""

    start = group = list

    def number(self, items: list[str]) -> Term:
        mantissa, _, exponent = items[0].lower().partition("e")
        whole, _, decimals = mantissa.partition(".")
        shift = fmpz(exponent.lstrip("+") or "0") - len(decimals)
        if abs(shift) > MAX_DIGITS or len(mantissa) > MAX_DIGITS:
            raise InputError(f"A number is past the limit of {MAX_DIGITS:,} digits.")
        return _paid(number(fmpz(whole + decimals) * fmpq(10) ** int(shift)))

    def superscript(self, items: list[str]) -> Term:
        return self.number([items[0].translate(_DIGITS)])

    def name(self, items: list[str]) -> Term:
        return variable(str(items[0]))

    def bracket(self, items: list[Any]) -> Term:
        return _plain(items[0])

    def power(self, items: list[Term]) -> Term:
        if len(items) == 1:
            return items[0]
        base, exponent = items
        if exponent.kind != "const" or exponent.value.q != 1:
            raise InputError(
                "An exponent must be a whole number: roots such as sqrt and variable exponents "
                "are not supported. For a root of x, use a variable r with r >= 0 and r^2 = x."
            )
        return _paid(base ** int(exponent.value.p))

    def adjacent(self, items: list[Term]) -> _Adjacent:
        return _Adjacent(product(items))

    def signed(self, items: list[Any]) -> Term | _Adjacent:
        term = _signed(*items)
        return _Adjacent(term) if isinstance(items[1], _Adjacent) else term

    def term(self, items: list[Any]) -> Term:
        factors = [_plain(items[0])]
        for op, factor in zip(items[1::2], items[2::2]):
            if op == "/" and isinstance(factor, _Adjacent):
                raise InputError(
                    "A product without * after / is ambiguous: 1/2x may mean x/2 or 1/(2*x). "
                    "Add brackets or a *."
                )
            factors.append(reciprocal(factor) if op == "/" else _plain(factor))
        return product(factors)

    def monomial(self, items: list[str]) -> Term:
        parts: list[Any] = re.split("([*/])", items[0].replace("**", "^"))
        parts[::2] = [self.number([x]) if x[0].isdigit() else _raised(x) for x in parts[::2]]
        return self.term(parts)

    def sum(self, items: list[Any]) -> Term:
        return total([_plain(items[0]), *map(_signed, items[1::2], items[2::2])])

    def chain(self, items: list[Any]) -> _Chain:
        return _Chain([*map(_plain, items[::2])], [_OPS.get(op, str(op)) for op in items[1::2]])

    def call(self, items: list[Any]) -> _Chain:
        return _Chain([*map(_plain, items[1:])], [_CALLS[items[0][:2]]])


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr", transformer=_Builder())


def _quote(text: str) -> str:
    return repr(text if len(text) <= 70 else text[:67] + "...")


def _check_size(text: str) -> None:
    if len(text) > MAX_TEXT:
        raise InputError(f"A text of {len(text):,} characters is past the limit of {MAX_TEXT:,}.")
    steps = (1 if bracket in "([{" else -1 for bracket in re.findall(r"[][(){}]", text))
    if max(accumulate(steps), default=0) > MAX_BRACKETS:
        raise InputError(f"Brackets nest past the limit of {MAX_BRACKETS} levels.")


def _parse(text: str) -> list[list[_Chain]]:
    _check_size(text)
    token = _BUDGET.set(Budget(INPUT_WORK))
    try:
        return _parser().parse(text)  # type: ignore[return-value]
    except lark.UnexpectedInput as error:
        place = error.pos_in_stream or 0
        if getattr(getattr(error, "token", None), "type", "") == "$END":
            raise InputError(f"Cannot read {_quote(text)}: it ends too early.") from None
        raise InputError(
            f"Cannot read {_quote(text)}: unexpected {text[place : place + 8]!r} "
            f"at character {place + 1}."
        ) from None
    finally:
        _BUDGET.reset(token)


def parse_expression(text: str) -> Term:
    match _parse(text):
        case [[_Chain([term], [])]]:
            return term
    raise InputError(f"Expected one polynomial, with no comparison or comma; got {_quote(text)}.")


def _opens_list(chain: _Chain) -> bool:
    """Whether the chain is like `0 <= a`, which may go on `, b, c <= 1`."""
    return len(chain.ops) == 1 and [term.kind for term in chain.operands] == ["const", "var"]


def _group_relations(group: list[_Chain], text: str) -> list[Relation]:
    """Commas separate relations, or list operands: `a, b > 0` and `0 <= a, b <= 1`."""
    runs: list[tuple[list[list[Term]], list[str]]] = []
    bare: list[Term] = []
    is_open = False
    for chain in group:
        if not chain.ops:
            bare += chain.operands
            continue
        first, *others = chain.operands
        rest = [[term] for term in others]
        closes = first.kind == "var" and others[0].kind == "const"
        if is_open and closes and chain.ops[0][0] == runs[-1][1][0][0] in "<>":
            runs[-1][0][-1].extend([*bare, first])
            runs[-1][0].extend(rest)
            runs[-1][1].extend(chain.ops)
        elif (is_open and bare) or (bare and any(t.kind == "const" for t in (*bare, first))):
            raise InputError(
                f"The commas in {_quote(text)} are ambiguous. Separate relations with ';', "
                "and write decimals with a point."
            )
        else:
            runs.append(([[*bare, first], *rest], list(chain.ops)))
        bare, is_open = [], _opens_list(chain)
    if bare and not (is_open and all(term.kind == "var" for term in bare)):
        raise InputError(
            f"{_quote(text)} has a part with no comparison. Write a relation such as 'p >= 0', "
            "and decimals with a point."
        )
    runs[-1][0][-1].extend(bare)
    return [
        Relation(lhs, op, rhs)
        for operands, ops in runs
        for op, (left, right) in zip(ops, pairwise(operands))
        for lhs in left
        for rhs in right
    ]


def parse_relations(text: str) -> list[Relation]:
    if re.search(r"(?<![\w.^*/])[0-9]+,[0-9]", re.sub(r"\b[EGLN][qet]\s*\(.*", "", text)):
        raise InputError(
            f"{_quote(text)} has a comma inside a number. Write decimals with a point."
        )
    for middle in _RUN_TOGETHER.findall(text):
        if re.search(r"[\w)]\s+[\w(]", middle) and not re.search(r"\band\b", middle):
            raise InputError(
                f"{_quote(text)} may be two relations run together. Separate relations with ';', "
                f"or write a * for the product in {_quote(middle.strip())}."
            )
    return [relation for group in _parse(text) for relation in _group_relations(group, text)]


def _split(name: str, names: Collection[str]) -> list[str] | None:
    """The name as two or more other names run together, if it can be read so."""
    parts: dict[int, list[str]] = {0: []}
    for end in range(1, min(len(name), 60) + 1):
        for start in list(parts):
            if name[start:end] in names and name[start:end] != name:
                parts.setdefault(end, [*parts[start], name[start:end]])
    return parts.get(len(name))


def _check_notation(text: str) -> None:
    if found := _FUNCTION.search(text):
        raise _unsupported(found[1] or {"√": "sqrt", "|": "abs"}[found[2]])
    if found := _INDEXED.search(text):
        raise InputError(
            f"{found[0]!r:.40} in {_quote(text)} looks like an index, but would be read as a "
            "product. Name variables like x1 or x_1."
        )
    if found := _GROUPED_DIGITS.search(text):
        raise InputError(f"{found[0]!r:.40} has an underscore inside a number. Leave it out.")


def check_names(texts: Sequence[str], known: Collection[str] = ()) -> None:
    """Refuse what the grammar would read as something other than the writer meant.

    The texts belong to one problem, whose sympy parts have variables with the `known` names.
    """
    for text in texts:
        _check_size(text)
    words = {word for text in texts for word in _WORD.findall(text)}
    plain = {name for _, _, name, bracket in words if name and not bracket} | set(known)
    names = plain | {name for _, _, name, _ in words if name}
    names -= {"and", *_CALLS}
    check_variables(len(names))
    for text in texts:
        _check_notation(text)
    for digits, exponent, name, bracket in sorted(words):
        if exponent and exponent[0] in names and digits != "1" and exponent[1] in "+-":
            raise InputError(
                f"{digits}{exponent} is ambiguous, since {exponent[0]} is a variable. Write "
                f"{digits}*{exponent} or {digits}*10^({exponent[1:]})."
            )
        if name not in names or name in known:
            continue
        if _RESERVED.fullmatch(name):
            raise InputError(
                f"The word {name!r} is not supported, and cannot be a variable. Pass hypotheses "
                "apart from the claim, and separate relations with ';' or 'and'."
            )
        if found := _GLUED_FUNCTION.fullmatch(name):
            raise _unsupported(found[1])
        # In 2ab beside a, b is a variable though it stands nowhere else.
        glued = re.fullmatch("[a-z]{2}", name) and any(letter in names for letter in name)
        glued = glued and any(re.search(rf"[0-9]{name}\b", text) for text in texts)
        if parts := _split(name, {*name} if glued else names):
            others = " and ".join(sorted(set(parts)))
            raise InputError(
                f"{name!r} would be a variable of its own, beside {others}."
                f" For their product write {'*'.join(parts)}; otherwise choose another name."
            )
        looks_like_factor = re.fullmatch(r"[^\W\dfgh](_?\d+)?", name) and ")" not in bracket
        if bracket and name not in plain and not looks_like_factor:
            raise _unsupported(name)


def _unsupported(function: str) -> InputError:
    return InputError(
        f"The function {function} is not supported: only polynomials and their quotients are. "
        "Give its value a variable of its own, with hypotheses that describe it; "
        "for a product, write a *."
    )
