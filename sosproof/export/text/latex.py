"""Proofs as LaTeX that needs only amsmath, and as one formula for Jupyter."""

import re
import string
import unicodedata
from collections.abc import Iterator, Sequence

from sosproof.export.text import plain
from sosproof.export.text.document import document
from sosproof.export.text.lines import Code, Line, Name, symbols_in
from sosproof.export.text.notation import POWER, PRODUCT, QUOTIENT, SUM, Formula, Notation
from sosproof.export.text.placeholders import Abbreviation, Cited, Side
from sosproof.kernel.terms import Term
from sosproof.kernel.theorem import Theorem

MAX_SIZE = 30_000  # symbols, about fifteen pages; a longer proof is summarised

# In characters as typeset: a row in Jupyter, and what may be set without a break.
_ROW, _UNBROKEN = 70, 45
_BREAK = r"\allowbreak "
_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_LETTERS = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True))
_ACCENTS = ("grave", "acute", "hat", "tilde", "ddot")
# What TeX, MathJax and KaTeX all set in a formula. Anything else appears as its code point.
_ESCAPES = {
    **{sign: "\\" + sign for sign in "_{}%#"},
    " ": r"\;",
    **{sign: f"{{{sign}}}" for sign in ".,:;+*/()[]=!?|<>"},
    **{letter: f"{{\\{name}}}" for letter, name in _LETTERS.items()},
    "\\": r"{\backslash}",
    "-": r"\text{-}",
    "'": r"\text{'}",
    "^": r"{\wedge}",
    "√": r"{\surd}",
    **{sign: f"{{}}^{{{k}}}" for k, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{
        accented: f"\\{command}{{{letter}}}"
        for accent, command in zip("\u0300\u0301\u0302\u0303\u0308", _ACCENTS)
        for letter in string.ascii_letters
        if len(accented := unicodedata.normalize("NFC", letter + accent)) == 1
    },
}
_SPACING = r"""\raggedright\parskip=0.8ex\lineskip=0.8ex\lineskiplimit=0.4ex
\binoppenalty=0 \relpenalty=0 \medmuskip=4mu \thickmuskip=5mu"""
_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath}
\begin{document}
"""


def _literal(name: str, font: str) -> str:
    """Any text, in a formula, in pieces short enough to break between."""
    signs = [
        sign
        if sign.isascii() and sign.isalnum()
        else _ESCAPES.get(sign, rf"{{\langle}}U{ord(sign):04X}{{\rangle}}")
        for sign in name
    ]
    pieces = ["".join(signs[i : i + _UNBROKEN]) for i in range(0, len(signs), _UNBROKEN)]
    return _BREAK.join(rf"\{font}{{{piece}}}" for piece in pieces)


def _usual_name(name: str) -> str | None:
    """x1 and x_1 as x with a subscript, alpha and α as the Greek letter."""
    found = re.fullmatch(r"([A-Za-z]{1,20}|\w)([0-9]{0,9})((?:_[A-Za-z0-9]{1,9}){0,4})", name)
    if found is None:
        return None
    stem = _LETTERS.get(found[1], found[1])
    index = (found[2] + found[3]).lstrip("_").replace("_", ",")
    if not (stem.isascii() and stem.isalpha()):
        return None
    if stem in _LETTERS.values():
        stem = f"{{\\{stem}}}"
    elif len(stem) > 1:
        stem = rf"\mathsf{{{stem}}}"
    return f"{stem}_{{{index}}}" if index else stem


def _names(variables: Sequence[Term]) -> dict[Term, str]:
    """A different name for each variable: the usual one, else its text in quotes, with primes."""
    names: dict[Term, str] = {}
    taken: dict[str, str] = {}
    for x in variables:
        name = _usual_name(x.value.name)
        if name is None or taken.get(name, x.value.name) != x.value.name:
            name = rf"\text{{`}}{_literal(x.value.name, 'mathtt')}\text{{'}}"
        while name in taken:
            name += "'"
        taken[name], names[x] = x.value.name, name
    return names


def _width(source: str) -> int:
    """About how many characters the source sets."""
    return len(
        re.sub(r"\\(?:math[a-z]+|text|[bB]ig[lr]|allowbreak|t?frac)|[{}^_ ]|\\[a-z]*", "", source)
    )


def _fits_a_line(source: str) -> bool:
    """Whether it may stand in a fraction or under a root, where TeX cannot break it."""
    return _width(source) <= _UNBROKEN and _BREAK not in source


class _Latex(Notation):
    signs = {
        ">=": r"\ge",
        "<=": r"\le",
        "==": "=",
        "!=": r"\ne",
        "in": r"= 1, \dots,",
        "not": r"\lnot ",
        "and": r"\land",
        "or": r"\lor",
        "implies": r"\Rightarrow",
        "delta": r"\delta",
    }

    def __init__(self, variables: Sequence[Term]) -> None:
        self.names = _names(variables)
        self.taken = set(self.names.values())

    def leaf(self, sign: Side | Cited | Abbreviation) -> str:
        if isinstance(sign, Abbreviation):
            return rf"\mathcal{{T}}_{{{sign.number}}}"
        return rf"\mathrm{{{sign.name}}}" if isinstance(sign, Side) else rf"[\text{{{sign.label}}}]"

    def orbit_sign(self, group: str, rows: str) -> str:
        return rf"\sum_{{\mathrm{{{group}}}{f'({rows})' if rows else ''}}}"

    def sum_sign(self, index: str, excluded: Sequence[str]) -> str:
        condition = r" \ne " + ",".join(excluded) if excluded else ""
        return rf"\sum_{{{index}{condition}}}"

    def indexed(self, name: str, indices: Sequence[str]) -> str:
        letters = all(len(index) == 1 and index.isalpha() for index in indices)
        stem = f"{{{name}}}" if name.endswith("'") else name  # a power may follow
        lowered = f"{stem}_{{{('' if letters else ',').join(indices)}}}"
        # Brackets where there is a subscript already, or where a variable looks the same.
        is_free = "_" not in name and lowered not in self.taken
        return lowered if is_free else f"{name}[{','.join(indices)}]"

    def root(self, base: Formula, order: int) -> Formula:
        text = self.operand(base, SUM)
        if not _fits_a_line(text):
            return Formula(f"{self.bracketed(text)}^{{1/{order}}}", POWER)
        return Formula(r"\sqrt" + f"[{order}]" * (order > 2) + f"{{{text}}}", POWER)

    def call(self, function: str, arguments: str) -> str:
        if function == "abs":
            return rf"\lvert {arguments}\rvert "
        name = function.replace("_", r"\_")
        return rf"\operatorname{{{name}}}{self.bracketed(arguments)}"

    def digits(self, text: str) -> str:
        return _BREAK.join(text[i : i + _UNBROKEN] for i in range(0, len(text), _UNBROKEN))

    def bracketed(self, text: str) -> str:
        # Not \left and \right, which no line may break between.
        return rf"\Bigl({text}\Bigr)" if re.search(r"\\frac|\\sum", text) else f"({text})"

    def raised(self, base: str, exponent: int) -> str:
        return f"{{{base}}}^{{{exponent}}}" if base.endswith("'") else f"{base}^{{{exponent}}}"

    def times(self, factors: Sequence[str]) -> str:
        long = sum(map(_width, factors)) > _UNBROKEN
        joined = factors[0]
        for before, factor in zip(factors, factors[1:]):
            word = any(each.startswith((r"\math", r"\text")) for each in (before, factor))
            # A coefficient stays with what it multiplies.
            breaks = _BREAK * (long and not re.fullmatch(r"[0-9]{1,20}|\\tfrac.{,60}", before))
            joined += (r"\cdot " if factor[0].isdecimal() else r"\," * word + breaks) + factor
        return joined

    def quotient(self, top: Sequence[Formula], bottom: Sequence[Formula]) -> Formula:
        above, below = self.product(top), self.product(bottom)
        if below.text.isdecimal() and not below.negative:
            # A coefficient stands before the other factors.
            count = int(bool(top) and top[0].text.isdecimal() and not top[0].negative)
            number = self.product(top[:count]).text
            scale = Formula(rf"\tfrac{{{number}}}{{{below.text}}}")
            return self.product([scale, *top[count:]])._replace(binding=QUOTIENT)
        parts = [self.operand(each, SUM) for each in (above, below)]
        if all(map(_fits_a_line, parts)):
            return Formula(rf"\frac{{{parts[0]}}}{{{parts[1]}}}", QUOTIENT)
        slashed = f"{self.operand(above, PRODUCT)}/{_BREAK}{self.operand(below, POWER)}"
        return Formula(slashed, QUOTIENT)

    def words(self, part: str | Name | Code) -> str:
        if isinstance(part, str):
            return part
        return _literal(part.text, "mathrm" if isinstance(part, Name) else "mathtt")


def _head(line: Line) -> str:
    return rf"\textbf{{{line.head}}}" if line.head[:1].isalpha() else line.head


def _paragraph(line: Line, notation: _Latex) -> str:
    """TeX itself breaks the formulas, to the width of whatever page they are put on."""
    body = ""
    for part in line.parts:
        source = notation.part(part)
        if not isinstance(part, str | Name | Code):
            source = r"\displaystyle " * bool(re.search(r"\\frac|\\sum", source)) + source
        body += source if isinstance(part, str) else f"${source}$"
    # Short source lines too: TeX reads none past 200,000 characters.
    source = " ".join(filter(None, [r"\noindent\hangindent=2em", _head(line), body]))
    return re.sub(r"(.{80,}?) (?=.)", "\\1\n", source)


def to_latex(theorem: Theorem, full: bool, standalone: bool) -> str:
    lines = document(theorem, None if full else MAX_SIZE, "to_latex(full=True)")
    notation = _Latex(symbols_in(lines))
    paragraphs = "\n\n".join(_paragraph(line, notation) for line in lines)
    body = f"\\begingroup{_SPACING}\n\n{paragraphs}\n\n\\endgroup\n"
    return f"{_PREAMBLE}{body}\\end{{document}}\n" if standalone else body


def _pieces(line: Line, notation: _Latex) -> Iterator[str]:
    """The line as a formula, cut wherever a row may end."""
    yield _head(line) + r"\;" * bool(line.head)
    for part in line.parts:
        if isinstance(part, str):
            yield from (rf"\text{{{word}}}" for word in re.findall(r"\S+ ?| ", part))
            continue
        held = ""
        for piece in re.split(r"(?= [-+=] )|(?= \\[gl]e )|\\allowbreak ", notation.part(part)):
            held += piece
            bare = re.sub(r"\\.", "", held)
            if bare.count("{") == bare.count("}"):
                yield held
                held = ""


def to_jupyter(theorem: Theorem) -> str:
    lines = document(theorem, plain.MAX_SIZE, "to_text(full=True)")
    notation, rows = _Latex(symbols_in(lines)), []
    for line in lines:
        rows.append("&")
        for piece in _pieces(line, notation):
            if _width(rows[-1] + piece) > _ROW and _width(piece) > 1:
                rows.append(r"&\qquad{}")
            rows[-1] += piece
    return "$$\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}$$"
