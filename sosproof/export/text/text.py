"""Proofs as plain text."""

import json
import re
import textwrap
from collections.abc import Sequence

from sosproof.export.text.document import document, variables_in
from sosproof.export.text.lines import Code, Line, Name
from sosproof.export.text.marks import Abbreviation, Cited, Side
from sosproof.export.text.notation import POWER, PRODUCT, QUOTIENT, Formula, Notation
from sosproof.kernel.terms import Term
from sosproof.kernel.theorem import Theorem
from sosproof.syntax.printing import display_names

MAX_SIZE = 3_000  # symbols, about a page; a longer proof is summarised
COLUMNS = 100

_GLUE = "\0"  # a space at which no line breaks
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# Names that would read as the writer's own signs, and letters that look like exponents.
_TAKEN = re.compile(r"(LHS|RHS|Σ\w*|T[0-9]+|.*[·ªºʰ-ˮᴬ-ᵪⁱⁿ].*?)('*)")
# No line ends in a sign, or inside a short bracket.
_UNBROKEN = re.compile(r"(?<= [-+=<>≥≤≠]) |Σ\S+ |\([^()]{,60}\)|Lemma ")


def _variable_name(name: str) -> str:
    taken = _TAKEN.fullmatch(name)
    return (json.dumps(taken[1]) + taken[2] if taken else name).replace(" ", _GLUE)


class _Text(Notation):
    signs = {">=": "≥", "<=": "≤", "==": "=", "!=": "≠"}

    def __init__(self, variables: Sequence[Term]) -> None:
        self.names = {x: _variable_name(name) for x, name in display_names(variables).items()}
        # "ab" is a product only where no name has two letters.
        self.letters = all(re.fullmatch(r"\w[0-9]*", name) for name in self.names.values())

    def leaf(self, sign: Side | Cited | Abbreviation) -> str:
        if isinstance(sign, Abbreviation):
            return f"T{sign.number}"
        return sign.name if isinstance(sign, Side) else f"[{sign.label}]"

    def orbit_sign(self, group: str, rows: str) -> str:
        return f"Σ{group}{{{rows}}} " if rows else f"Σ{group} "

    def raised(self, base: str, exponent: int) -> str:
        return base + str(exponent).translate(_RAISED)

    def times(self, factors: Sequence[str]) -> str:
        text = factors[0]
        for before, factor in zip(factors, factors[1:]):
            closed = before.isdecimal() or before.rstrip("⁰¹²³⁴⁵⁶⁷⁸⁹")[-1] in ")]"
            word = any(re.search(r"[LR]HS|[^\W\d][0-9]", each) for each in (before, factor))
            touching = closed or factor[0] in "([" or (self.letters and not word)
            # 2e3 would read as a number.
            numeric = factor[0].isdecimal() or re.match(r"[eE][0-9]", factor)
            text += factor if touching and not numeric else "*" + factor
        return text

    def quotient(self, top: Sequence[Formula], bottom: Sequence[Formula]) -> Formula:
        above, below = self.product(top), self.product(bottom)
        return Formula(f"{self.operand(above, PRODUCT)}/{self.operand(below, POWER)}", QUOTIENT)

    def words(self, part: str | Name | Code) -> str:
        if isinstance(part, Name) and not re.fullmatch(r"[\w .-]+", part.text):
            return json.dumps(part.text, ensure_ascii=not part.text.isprintable())
        return part if isinstance(part, str) else part.text


def _broken(line: Line, notation: _Text) -> str:
    text = " ".join(filter(None, [line.head, "".join(map(notation.part, line.parts))]))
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
    notation = _Text(variables_in(lines))
    return "\n".join(_broken(line, notation) for line in lines)
