"""LaTeX as the plain text that means the same."""

import re

from sosproof.errors import InputError
from sosproof.syntax.names import GREEK, KEYWORDS

# LaTeX's braces group without showing, so they are not the user's brackets.
GROUP_OPEN, GROUP_CLOSE = "⟮", "⟯"

_SIGNS = {
    ">=": "ge geq geqslant geqq",
    "<=": "le leq leqslant leqq",
    "!=": "ne neq",
    ">": "gt",
    "<": "lt",
    "*": "cdot times ast",
    "/": "div",
    "±": "pm mp",
    "∞": "infty",
    "…": "dots ldots cdots dotsb dotsc",
    "Σ": "sum",
    "Π": "prod",
    "⟨": "langle",
    "⟩": "rangle",
    "|": "vert mid",
    "‖": "| Vert lVert rVert",
    "abs(": "lvert",
    ")": "rvert",
    "{": "{ lbrace",
    "}": "} rbrace",
    "[": "lbrack",
    "]": "rbrack",
    "∈": "in",
    "∧": "land wedge",
    "∨": "lor vee",
    "¬": "lnot neg",
    "⇒": "implies Rightarrow Longrightarrow to rightarrow",
    "⇔": "iff Leftrightarrow Longleftrightarrow",
    "\n": "quad qquad \\ ; ( ) [ ]",  # a gap wide enough to end a relation
    "l": "ell",
}
_FUNCTIONS = "sin cos min max"
_COMMANDS = {
    **{name: f" {sign} " for sign, names in _SIGNS.items() for name in names.split()},
    **{name: f" {name} " for name in [*_FUNCTIONS.split(), *GREEK, *map(str.title, GREEK)]},
    **{f"var{name}": f" var{name} " for name in ("phi", "theta", "rho")},
    "varepsilon": " epsilon ",
    **dict.fromkeys(",:! ", " "),
}
_LAYOUT = re.compile(
    r"\\(?:left|right)\.|\\(?:left|right|middle|[bB]igg?[lrm]?|(?:display|text)style|(?:no)?limits"
    r"|nonumber|notag|allowbreak|rm)(?![a-zA-Z])|\\(?:tag\*?|label|hspace)\{[^{}]*\}"
    r"|\\(?:begin|end)\{(?:equation|align|aligned|gather|multline|split|displaymath)\*?\}"
)
_FONT = re.compile(
    r"\\(text(?:rm|it|normal)?|mbox|operatorname|math(?:rm|it|bf|bb|sf)|boldsymbol|bm|vec)"
    r"(?:\s*\{([^{}]*)\}|\s+([A-Za-z])\b)"
)
_VECTOR_FONTS = ("mathbf", "boldsymbol", "bm", "vec")
_BOLD = {"R": "ℝ", "E": "𝔼"}
_SCRIPT = re.compile(r"\s*([_^])\s*(cyc|sym|[0-9]+|[A-Za-z]|\\(?![dt]?frac|sqrt)[a-zA-Z]+)")
_PIECE = re.compile(r"\\sqrt\s*\[[^\]]*\]|\\[a-zA-Z]+|\\.|[_^]\{|\s+|.", re.DOTALL)
_FRACTIONS = (r"\frac", r"\dfrac", r"\tfrac", r"\cfrac")
_MIXED_NUMBER = re.compile(r"(?<![\w^_.])([0-9]+)\s*\\[dt]?frac\s*(\{[0-9]+\}|[0-9]){2}")


def is_latex(text: str) -> bool:
    return "\\" in text or "$" in text


def _in_font(found: re.Match[str]) -> str:
    font, content = found[1], (found[2] or found[3] or "").strip()
    if font == "mathbb" and content in _BOLD:
        return f" {_BOLD[content]}"
    is_keyword = content in KEYWORDS or content in ("cyc", "cyclic", "sym", "", ",")
    if font != "mathbb" and (is_keyword or re.fullmatch(r"[A-Za-z]|\\[a-zA-Z]+", content)):
        return f" {content} " if len(content) > 1 else content
    if content in _FUNCTIONS.split():
        return f" {content}"
    if font == "mathit" and content.isalnum():
        return f' "{content}"'
    raise InputError(f"{found[0]!r:.60} is not supported. Pass the formulas alone.")


def set_as_vectors(text: str) -> set[str]:
    """The letters that are bold, or have an arrow."""
    fonts = (found for found in _FONT.finditer(text) if found[1] in _VECTOR_FONTS)
    return {(found[2] or found[3] or "").strip(" \\") for found in fonts}


def _check_prose(text: str) -> None:
    """Between formulas, only the words that join them may stand."""
    for prose in re.split(r"\$+|\\[][()]", text)[::2] if re.search(r"\$|\\[([]", text) else ():
        if words := [word for word in re.findall(r"[^\s,;.]+", prose) if word not in KEYWORDS]:
            raise InputError(f"{words[0]!r:.40} stands outside the formula. Pass formulas alone.")


def _opening(piece: str) -> tuple[str, list[str]]:
    """The text of a piece, and what follows each of its arguments."""
    if piece in _FRACTIONS:
        return " frac(", [", ", ")"]
    if piece == r"\sqrt":
        return " sqrt(", [")"]
    if piece.startswith(r"\sqrt") and piece.endswith("]"):
        return " root(", [f", {piece.partition('[')[2][:-1]})"]
    if not piece.startswith("\\"):
        return piece, []
    if piece[1:] not in _COMMANDS:
        raise InputError(f"The LaTeX command {piece} is not supported.")
    return _COMMANDS[piece[1:]], []


def from_latex(text: str) -> str:
    _check_prose(text)
    if found := _MIXED_NUMBER.search(text):
        raise InputError(
            f"{found[0]} is ambiguous: it may mean {found[1]} plus the fraction, or {found[1]} "
            r"times it. Write + or \cdot."
        )
    text = re.sub(r"\\left\s*\|", r"\\lvert ", re.sub(r"\\right\s*\|", r"\\rvert ", text))
    text = re.sub(r"\\left\s*<", r"\\langle ", re.sub(r"\\right\s*>", r"\\rangle ", text))
    text = _SCRIPT.sub(
        r"\1{\2}", _FONT.sub(_in_font, re.sub(r"_\s*(\\[a-z]+\{\w+\})", r"_{\1}", text))
    )
    out: list[str] = []
    waiting: list[str] = []  # what follows each argument that the last command still needs
    groups: list[tuple[list[str], str]] = []
    for piece in _PIECE.findall(re.sub("[&$~]", "\n", _LAYOUT.sub(" ", text))):
        if piece == "{" and waiting:
            groups.append((waiting[1:], waiting[0]))
            waiting = []
        elif piece in ("{", "_{", "^{"):
            out.append(GROUP_OPEN if piece == "{" else piece)
            groups.append((waiting, GROUP_CLOSE if piece == "{" else "}"))
        elif piece == "}":
            if waiting or not groups:
                raise InputError("A LaTeX brace closes too early.")
            waiting, closing = groups.pop()
            out.append(closing)
        elif not (waiting and piece.isspace()):
            opening, needs = _opening(piece)
            if needs and waiting:
                raise InputError(f"Put braces around the argument that starts with {piece}.")
            out += [opening, *waiting[:1]]
            waiting = needs or waiting[1:]
    return re.sub(r"(?<=\S)\s+(?=[_^])", "", "".join(out))
