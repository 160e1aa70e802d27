"""Proofs as plain text."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence

from sosproof.errors import InputError
from sosproof.export.text.document import document
from sosproof.export.text.indices import index_ranges
from sosproof.export.text.lines import Code, Line, Name, relations_in, statement, symbols_in
from sosproof.export.text.notation import (
    ATOM,
    POWER,
    PRODUCT,
    QUOTIENT,
    SIGMA,
    SUM,
    Formula,
    Notation,
)
from sosproof.export.text.placeholders import Abbreviation, Cited, Side
from sosproof.kernel.terms import Term
from sosproof.kernel.theorem import Theorem
from sosproof.syntax.printing import display_names

MAX_SIZE = 3_000  # symbols, about a page; a longer proof is summarised
COLUMNS = 100

_STATEMENT = ("Given:", "Claim:")
_GLUE = "\0"  # a space at which no line breaks
_EXPONENTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_RAISED = str.maketrans("0123456789", _EXPONENTS)
_SUBSCRIPTS = dict(zip("aehijklmnoprstuvx", "ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))
_RADICALS = {2: "√", 3: "∛"}
# Names that would read as the writer's own signs, and letters that look like exponents or indices.
_TAKEN = re.compile(r"(LHS|RHS|.*_[i-l]+|Σ\w*|T[0-9]+|.*[·ªºʰ-ˮᴬ-ᵪⁱⁿₐ-ₜⱼ].*?)('*)")
# What the name of a lemma may hold without quotes: nothing that could pass for a comparison.
_PROSE = re.compile(rf"[A-Za-z0-9À-ſΑ-ω{_EXPONENTS}√∛ _.,'()|^*/+-]+")
# No line ends in a sign, or inside a short bracket.
_UNBROKEN = re.compile(r"(?<= [-+=<>≥≤≠]) |[Σ½]\S* |\([^()]{,60}\)|Lemma ")


def _variable_name(name: str) -> str:
    taken = _TAKEN.fullmatch(name)
    return (json.dumps(taken[1]) + taken[2] if taken else name).replace(" ", _GLUE)


def _lowered(indices: Sequence[str]) -> list[str]:
    """The indices as subscripts, or none if Unicode lacks one."""
    return [_SUBSCRIPTS[i] for i in indices] if set(indices) <= _SUBSCRIPTS.keys() else []


class _Text(Notation):
    signs = {
        **{">=": "≥", "<=": "≤", "==": "=", "!=": "≠", "in": "= 1, …,"},
        **{"not": "not ", "and": "and", "or": "or", "implies": "implies", "delta": "δ"},
    }

    def __init__(self, symbols: Sequence[Term], juxtapose: bool = True) -> None:
        self.names = {x: _variable_name(name) for x, name in display_names(symbols).items()}
        # "ab" is a product only where no name has two letters.
        self.letters = all(re.fullmatch(r"\w[0-9]*", name) for name in self.names.values())
        self.juxtapose = juxtapose

    def leaf(self, sign: Side | Cited | Abbreviation) -> str:
        if isinstance(sign, Abbreviation):
            return f"T{sign.number}"
        return sign.name if isinstance(sign, Side) else f"[{sign.label}]"

    def orbit_sign(self, group: str, rows: str) -> str:
        return f"Σ{group}{{{rows}}} " if rows else f"Σ{group} "

    def sum_sign(self, index: str, excluded: Sequence[str]) -> str:
        lowered = _lowered([index, *excluded])
        first, *others = lowered or [index, *excluded]
        text = f"{first}≠{','.join(others)}" if others else first
        return f"Σ{text} " if lowered else f"Σ_{{{text}}} "

    def indexed(self, name: str, indices: Sequence[str]) -> str:
        return name + ("".join(_lowered(indices)) or f"[{','.join(indices)}]")

    def raised(self, base: str, exponent: int) -> str:
        return base + str(exponent).translate(_RAISED)

    def root(self, base: Formula, order: int) -> Formula:
        text = self.operand(base, ATOM)
        return Formula(
            _RADICALS[order] + text if order in _RADICALS else f"{text}^(1/{order})", POWER
        )

    def call(self, function: str, arguments: str) -> str:
        # Bars inside bars have two readings.
        has_bars = function == "abs" and "|" not in arguments
        return f"|{arguments}|" if has_bars else f"{function}({arguments})"

    def times(self, factors: Sequence[str]) -> str:
        return factors[0] + "".join(self.joint(a, b) + b for a, b in zip(factors, factors[1:]))

    def joint(self, before: str, factor: str) -> str:
        """What stands between two factors: nothing, unless they would read as something else."""
        if factor[0] == "Σ":
            return "" if before.isdecimal() else _GLUE
        # 2e3 would be a number, √ab one root, |a|b|c| nested, and x[1] an entry.
        if re.match(r"\d|[eE]\d", factor) or re.search(r"[√∛]\w+$|\|$|\^\(1/\d+\)$", before):
            return "*"
        if before.isdecimal() or before.rstrip(_EXPONENTS)[-1] in ")]":
            return "*" * (factor[0] == "[" and before[-1] == "]" and before[0] != "[")
        if not self.juxtapose and before[-1] not in _EXPONENTS + "".join(_SUBSCRIPTS.values()):
            return "*"
        is_word = any(
            re.search(r"[LR]HS|[^\W\d][0-9]|^[A-Za-z_]{3,}\(", x) for x in (before, factor)
        )
        touching = factor[0] in "(√∛" or (self.letters and not is_word and factor[0] not in "[|")
        return "" if touching else "*"

    def quotient(self, top: Sequence[Formula], bottom: Sequence[Formula]) -> Formula:
        above, below = self.product(top), self.product(bottom)
        if above.binding == SIGMA and not above.negative and below.text.isdecimal():
            if below.text == "2" and not above.text.startswith(("Σcyc", "Σsym")) and len(top) == 1:
                return Formula(f"½ {above.text}", SIGMA)
            above = above._replace(
                binding=PRODUCT
            )  # under a sum or inside it, a number is the same
        return Formula(f"{self.operand(above, PRODUCT)}/{self.operand(below, POWER)}", QUOTIENT)

    def words(self, part: str | Name | Code) -> str:
        if isinstance(part, Name) and not _PROSE.fullmatch(part.text):
            return json.dumps(part.text)
        return part if isinstance(part, str) else part.text


class _Explicit(_Text):
    """Sums with their ranges, and entries and roots, as they are typed."""

    def summation(self, body: Term, index: Term, *, done: Mapping[Term, Formula]) -> Formula:
        limits = f"({done[index].text}, 1, {done[index.args[0]].text})"
        return Formula(f"Sum({self.operand(done[body], SUM)}, {limits})")

    def indexed(self, name: str, indices: Sequence[str]) -> str:
        listed = ", ".join(indices)
        return f"KroneckerDelta({listed})" if name == self.signs["delta"] else f"{name}[{listed}]"

    def root(self, base: Formula, order: int) -> Formula:
        return Formula(f"{self.operand(base, ATOM)}^(1/{order})", POWER)

    def call(self, function: str, arguments: str) -> str:
        return f"{function}({arguments})"

    def joint(self, before: str, factor: str) -> str:
        return "*"


def _body(line: Line, notation: _Text) -> str:
    return "".join(map(notation.part, line.parts))


def _spelled_out(lines: list[Line]) -> list[str]:
    """The lines with every product and range shown, so that equal text has one meaning."""
    notation = _Text(symbols_in(lines), juxtapose=False)
    return [_body(line, notation) for line in lines + index_ranges(lines)]


def _reads_back(lines: list[Line], notation: _Text) -> bool:
    from sosproof.syntax.reading import read_problem  # which imports sympy

    *given, claim = (_body(line, notation).replace(_GLUE, " ") for line in lines)
    try:
        problem = read_problem([claim], given)
    except InputError:
        return False
    return _spelled_out(statement(problem.claims, problem.given)) == _spelled_out(lines)


def _statement_notation(lines: list[Line], symbols: list[Term]) -> _Text:
    """The shortest notation in which the grammar reads the statement back as itself."""
    head = [line for line in lines if line.head in _STATEMENT]
    starred = _Text(symbols, juxtapose=False)
    notations = [_Text(symbols), starred]
    if any(relation.kinds - {"inv"} for relation in relations_in(head)):
        notations.append(_Explicit(symbols))
    by_text = {tuple(_body(line, each) for line in head): each for each in notations}
    if len(by_text) == 1:
        return starred
    return next((each for each in by_text.values() if _reads_back(head, each)), starred)


def _broken(line: Line, notation: _Text) -> str:
    text = " ".join(filter(None, [line.head, _body(line, notation)]))
    rows = textwrap.wrap(
        _UNBROKEN.sub(lambda found: found[0].replace(" ", _GLUE), text),
        COLUMNS,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(rows).replace(_GLUE, " ")


def to_text(theorem: Theorem, full: bool) -> str:
    lines = document(theorem, None if full else MAX_SIZE, "to_text(full=True)")
    symbols = symbols_in(lines)
    head, rest = _statement_notation(lines, symbols), _Text(symbols)
    return "\n".join(_broken(line, head if line.head in _STATEMENT else rest) for line in lines)
