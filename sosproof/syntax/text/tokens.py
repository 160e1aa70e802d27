"""Text as tokens. A bar, a bracket, a comma or a `<` gets its role here, from what is open."""

import re
from dataclasses import dataclass
from typing import Any

from sosproof.errors import InputError
from sosproof.syntax.names import INDEX_LETTERS
from sosproof.syntax.text.latex import GROUP_CLOSE, GROUP_OPEN
from sosproof.syntax.text.spelling import NAME, QUOTED, SUPERSCRIPT_DIGITS

MAX_BRACKETS = 200

FUNCTIONS = frozenset(
    [
        "Eq",
        "Ne",
        "Ge",
        "Gt",
        "Le",
        "Lt",
        "And",
        "Or",
        "Not",
        "Implies",
        "Equivalent",
        "sqrt",
        "cbrt",
        "root",
        "frac",
        "Rational",
        "abs",
        "Abs",
        "min",
        "Min",
        "max",
        "Max",
        "sin",
        "cos",
        "Sum",
        "Product",
        "KroneckerDelta",
        "CRootOf",
        "root_between",
        "psd",
        "Matrix",
    ]
)
STARTS = frozenset({"NAME", "QUOTED", "NUMBER", "MONOMIAL", "OPEN", "CALL", "BIG"})
ENDS = frozenset({"NAME", "QUOTED", "NUMBER", "MONOMIAL", "CLOSE", "SUPERSCRIPT"})

_LOGIC = {
    "_AND": "and & && ∧",
    "_OR": "or ∨",
    "_NOT": "not ~ ¬",
    "_IMPLIES": "implies => ==> -> → ⇒ ⟹",
    "_IFF": "iff <=> <-> ↔ ⇔ ⟺",
    "COMPARISON": "in ∈",
}
_CONNECTIVES = {word: kind for kind, words in _LOGIC.items() for word in words.split()}
_CLOSERS = dict(zip(f"([{{⟨{GROUP_OPEN}", f")]}}⟩{GROUP_CLOSE}"))
_RADICALS = {"√": "sqrt", "∛": "cbrt", "∜": "fourth root"}
_SCRIPT = r"(?:\{[^{}]*\}|\([^()]*\)|[0-9]+|[^\W\d])"
_ROWS = r"\{[\w\s;\"']*,[\w\s,;\"']*\}"
_TOKEN = re.compile(
    rf"""(\s*)(?:
    (?P<BIG>(?:Σ|Π|(?:sum|prod)(?=_(?:\{{|cyc\b|sym\b)))
        (?:_?(?:cyclic|cyc|sym)(?:{_ROWS})?|_{_SCRIPT}(?:\^{_SCRIPT}|[{SUPERSCRIPT_DIGITS}]+)?
        |\^{_SCRIPT}_{_SCRIPT})?)
    |(?P<NAME>{NAME}'*)
    |(?P<NUMBER>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<LOGIC><=>|<->|==?>|->|&&?|[∧∨~¬→⇒⟹↔⇔⟺∈])
    |(?P<SIGN>[-+])|(?P<POWER>\^|\*\*)|(?P<TIMES>[*/])
    |(?P<COMPARISON>[<>=!]=|[<>=≥≤≠])
    |(?P<OPEN>[(\[{{⟨{GROUP_OPEN}])|(?P<CLOSE>[)\]}}⟩{GROUP_CLOSE}])|(?P<BAR>[|‖])
    |(?P<_COMMA>,)|(?P<_SEMICOLON>;)|(?P<SUPERSCRIPT>[{SUPERSCRIPT_DIGITS}]+)
    |(?P<QUOTED>{QUOTED}'*)|(?P<OTHER>\S))""",
    re.VERBOSE,
)
# A shortcut: a long text is mostly terms like 3*x^2*y, and the parser's cost is by the token.
_FACTOR = r"(?:[0-9]+(?:\.[0-9]+)?|[A-Za-z][A-Za-z0-9_]*(?:(?:\^|\*\*)(?!1/)[0-9]{1,3})?)"
_MONOMIAL = re.compile(
    rf"(\s*)({_FACTOR}(?:\*{_FACTOR}|/[0-9]+)+|[A-Za-z][A-Za-z0-9_]*(?:\^|\*\*)[0-9]{{1,3}})"
    r"(?=\s*(?:[-+=)]|[<>]=|$))"
)
_INNER_PRODUCT = re.compile(r"<(?=\S)[^<>=≥≤;]{1,200},[^<>=≥≤;]{1,200}(?<=\S)>(?!\s*[\w(.])")
_CALL = re.compile(rf"(?:\^([0-9]+)|\^\{{([0-9]+)\}}|([{SUPERSCRIPT_DIGITS}]+))?\s*([({{⟮])")
# E[i] and E[1] are entries of an array.
_EXPECTATION = re.compile(rf"𝔼\s*[(\[]|E\s*\[(?!\s*([0-9]+|[{INDEX_LETTERS}])\s*[],])")
_NORM_ORDER = re.compile(r"_([0-9]+)|_\{\s*([0-9]+)\s*\}|([₀-₉]+)")


@dataclass(slots=True)
class Token:
    """`gap` is the space before it. A `CALL` opens a list of arguments, and its text names it."""

    type: str
    text: str
    start: int
    gap: str = ""
    value: Any = None


@dataclass(slots=True)
class _Bracket:
    token: Token
    closer: str
    holds_relation: bool = False


def quoted(text: str) -> str:
    return repr(text if len(text) <= 70 else text[:67] + "...")


def unexpected(text: str, place: int) -> InputError:
    if place >= len(text):
        return InputError(f"Cannot read {quoted(text)}: it ends too early.")
    hint = {
        "±": " It may mean + or -: write both relations, joined by 'or'.",
        "…": " Write each term or digit, or a sum such as Sum(x[i], (i, 1, n)).",
        ":": " Pass the relation alone, with no label.",
    }.get("…" if text.startswith("..", place) else text[place], "")
    return InputError(
        f"Cannot read {quoted(text)}: unexpected {text[place : place + 8]!r} "
        f"at character {place + 1}.{hint}"
    )


class _Lexer:
    def __init__(self, text: str) -> None:
        self.text, self.place = text, 0
        self.tokens: list[Token] = []
        self.open: list[_Bracket] = []
        self.after_relation = False  # whether the last bracket to close held one
        self.comparisons = len(re.findall("[<>=!]=|[<>=≥≤≠]", text))

    @property
    def last(self) -> Token:
        return self.tokens[-1] if self.tokens else Token("START", "", 0)

    def run(self) -> list[Token]:
        text, tokens, starts_term = self.text, self.tokens, True
        while True:
            if starts_term and (found := _MONOMIAL.match(text, self.place)):
                token = Token("MONOMIAL", found[2], found.start(2), found[1])
            elif found := _TOKEN.match(text, self.place):
                kind = str(found.lastgroup)
                token = Token(kind, found[kind], found.start(kind), found[1])
            else:
                return tokens
            self.place = found.end()
            if token.type in _ROLES:
                _ROLES[token.type](self, token)
            is_binary = token.type == "SIGN" and self.last.type in ENDS
            starts_term = is_binary or token.type in ("COMPARISON", "OPEN")
            tokens.append(token)

    def _push(self, token: Token, kind: str, closer: str) -> None:
        token.type = kind
        self.open.append(_Bracket(token, closer))
        if len(self.open) > MAX_BRACKETS:
            raise InputError(f"Brackets nest past the limit of {MAX_BRACKETS} levels.")

    def _call(self, token: Token, function: str, closer: str) -> None:
        token.text = function
        self._push(token, "CALL", closer)

    def _awaits(self, closer: str) -> bool:
        return bool(self.open) and self.open[-1].closer == closer

    def _note_relation(self) -> None:
        if self.open:
            self.open[-1].holds_relation = True

    def close(self, token: Token) -> None:
        interval = self.open and self.open[-1].token.text == "interval" and token.text in ")]"
        if not (interval or self._awaits(token.text)):
            raise unexpected(self.text, token.start)
        bracket = self.open.pop()
        token.type, token.value = "CLOSE", bracket.token
        self.after_relation = bracket.holds_relation or bracket.token.text in _RELATIONS
        if self.after_relation:
            self._note_relation()

    def name(self, token: Token) -> None:
        word, call = token.text, _CALL.match(self.text, self.place)
        if call and (word in FUNCTIONS or word in _RADICALS):
            self.place, token.value = call.end(), call[1] or call[2] or call[3]
            self._call(token, _RADICALS.get(word, word), _CLOSERS[call[4]])
        elif word.lower() in _CONNECTIVES:
            self.logic(token)
        elif word in "E𝔼" and (found := _EXPECTATION.match(self.text, token.start)):
            self.place = found.end()
            self._call(token, "expectation", _CLOSERS[found[0][-1]])

    def big(self, token: Token) -> None:
        """Σ and Π are also letters."""
        if token.text == "Π" or (
            token.text == "Σ" and re.match(r"\s*([-+*/^<>=≥≤≠,)]|$)", self.rest)
        ):
            token.type = "NAME"

    @property
    def rest(self) -> str:
        return self.text[self.place : self.place + 20]

    def other(self, token: Token) -> None:
        if token.text in _RADICALS:
            self.name(token)
        if token.type == "OTHER":
            raise unexpected(self.text, token.start)

    def logic(self, token: Token) -> None:
        token.type = _CONNECTIVES[token.text.lower()]
        self._note_relation()

    def comparison(self, token: Token) -> None:
        operand_ended = self.last.type in ENDS
        if token.text[0] == ">" and self._awaits(">"):
            token.text, self.place = ">", token.start + 1
            self.close(token)
        elif token.text == "<" and (not operand_ended or self._is_inner_product(token)):
            self._call(token, "inner product", ">")
        else:
            self._note_relation()

    def _is_inner_product(self, token: Token) -> bool:
        """After a factor: `2<x, y> <= 1`, but not `0<x, y>-1`, where no comparison is left."""
        return self.comparisons != 2 and bool(_INNER_PRODUCT.match(self.text, token.start))

    def opening(self, token: Token) -> None:
        last, closer = self.last, _CLOSERS[token.text]
        inside = self.open[-1].token.text if self.open else ""
        starts_argument = last.type in ("CALL", "_SEP")
        if token.text == "⟨":
            self._call(token, "inner product", closer)
        elif last.type == "COMPARISON" and last.text.lower() in ("in", "∈"):
            token.value = token.text
            self._call(token, "set" if closer == "}" else "interval", closer)
        elif (
            token.text == "["
            and starts_argument
            and inside in ("psd", "Matrix", "list")
            or token.text == "("
            and last.type == "_SEP"
            and inside in ("Sum", "Product")
        ):
            self._call(token, "list", closer)
        elif token.text == "[" and last.type in ("NAME", "QUOTED") and not token.gap:
            self._push(token, "_AT", closer)
        else:
            self._push(token, "OPEN", closer)

    def comma(self, token: Token) -> None:
        if self.open and self.open[-1].token.type != "OPEN":
            token.type = "_SEP"

    def bar(self, token: Token) -> None:
        last, doubled = self.last, self.rest.startswith("|")
        spaced = token.gap and self.rest[doubled : doubled + 1].isspace()
        if last.type in ENDS and self._awaits(token.text):
            self._close_bar(token)
        elif (
            last.type in ENDS
            and token.text == "|"
            and (spaced or (last.type == "CLOSE" and self.after_relation))
        ):
            token.type, self.place = "_OR", self.place + doubled
            self._note_relation()
        else:
            self._call(token, "abs" if token.text == "|" else "norm", token.text)

    def _close_bar(self, token: Token) -> None:
        """Two bars that open together and close together are a norm."""
        last = self.last
        self.close(token)
        opener = token.value
        if last.text == "|" and (last.start, last.value.start) == (
            token.start - 1,
            opener.start + 1,
        ):
            opener.text, last.value.text = "norm", "bars"
        if opener.text == "norm" and (order := _NORM_ORDER.match(self.text, self.place)):
            self.place, opener.value = order.end(), order[1] or order[2] or order[3]


_RELATIONS = frozenset(
    ["Eq", "Ne", "Ge", "Gt", "Le", "Lt", "And", "Or", "Not", "Implies", "Equivalent", "psd"]
)
_ROLES = {
    "NAME": _Lexer.name,
    "BIG": _Lexer.big,
    "OTHER": _Lexer.other,
    "LOGIC": _Lexer.logic,
    "COMPARISON": _Lexer.comparison,
    "OPEN": _Lexer.opening,
    "CLOSE": _Lexer.close,
    "_COMMA": _Lexer.comma,
    "BAR": _Lexer.bar,
}


def tokenised(text: str) -> list[Token]:
    return _Lexer(text).run()
