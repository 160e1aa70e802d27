"""The texts of one problem, read together, since what a name means depends on the others."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sosproof.errors import InputError
from sosproof.kernel.expansion import INPUT_WORK, Budget
from sosproof.kernel.terms import Term, Variable, product, reciprocal, variable
from sosproof.syntax.constants import numbered_root
from sosproof.syntax.drafts import Node, label_of, nodes_in
from sosproof.syntax.names import CONSTANTS, check_look_alikes, factors_of
from sosproof.syntax.text import grammar, intent
from sosproof.syntax.text.latex import from_latex, is_latex, set_as_vectors
from sosproof.syntax.text.operators import operator
from sosproof.syntax.text.spelling import NAME, QUOTED, respelled, with_entries
from sosproof.syntax.text.tokens import Token, tokenised

MAX_TEXT = 10_000_000

_MONOMIAL_NAME = re.compile(r"[A-Za-z]\w*")
_MONOMIAL_FACTOR = re.compile(r"/?[\w.]+(?:(?:\^|\*\*)[0-9]+)?")


class _Source(NamedTuple):
    text: str
    tokens: list[Token]
    is_latex: bool


def _names(tokens: Sequence[Token]) -> set[str]:
    names = {token.text for token in tokens if token.type == "NAME"}
    return names | _names_in_monomials(tokens)


def _names_in_monomials(tokens: Sequence[Token]) -> set[str]:
    return set(_MONOMIAL_NAME.findall(" ".join(t.text for t in tokens if t.type == "MONOMIAL")))


def _unquoted(text: str) -> str:
    try:
        return json.loads(text.rstrip("'")) + text[len(text.rstrip("'")) :]
    except json.JSONDecodeError:
        raise InputError(f"Cannot read the quoted name {text!r:.40}.") from None


def _is_latex(text: str) -> bool:
    """A quoted name may hold a backslash too."""
    return is_latex(text) and is_latex(re.sub(QUOTED, "", text))


def _plain(text: str) -> str:
    # The patterns that follow would take quadratic time on a long run of spaces.
    text = re.sub(r"\s{20,}", lambda gap: "\n" if "\n" in gap[0] else " ", text)
    return respelled(from_latex(text) if _is_latex(text) else text)


class Reader:
    """`others` are the rest of the problem, whose symbols the names in the texts mean.

    `written` has the names that the texts bring in themselves, with no quotes.
    """

    def __init__(self, texts: Sequence[str], others: Sequence[Node]) -> None:
        if (length := max(map(len, texts))) > MAX_TEXT:
            raise InputError(f"A text of {length:,} characters is past the limit of {MAX_TEXT:,}.")
        self._budget = Budget(INPUT_WORK)
        self._labels: dict[str, set[Variable]] = defaultdict(set)
        by_kind = defaultdict(set)
        for each in nodes_in(others):
            if label := label_of(each):
                self._labels[label.name].add(label)
                by_kind[each.kind].add(label.name)
        plain = [_plain(text) for text in texts]
        indices, arrays = by_kind["index"] | by_kind["series"], by_kind["entry"] | by_kind["at"]
        self._sources = {
            text: _Source(spelled, tokenised(spelled), _is_latex(text))
            for text, spelled in zip(texts, with_entries(plain, indices, arrays))
        }
        self._read_names()
        self._powers: dict[str, Term] = {}

    def _read_names(self) -> None:
        sources = self._sources.values()
        exact = {*self._labels, *CONSTANTS}
        found = [(source, _names(source.tokens) - exact) for source in sources]
        self._names = set(self._labels).union(*(names for _, names in found))
        self._in_use = set(exact)
        for source in sources:
            self._in_use |= intent.names_in_use(source.tokens) | _names_in_monomials(source.tokens)
            for token in source.tokens:
                if token.type == "BIG":  # its rows and limits name variables too
                    self._names.update(n for n in re.findall(NAME, token.text) if len(n) == 1)
        self._parts: dict[str, list[str]] = {}
        for source, names in sorted(found, key=lambda pair: not pair[0].is_latex):
            for name in sorted(names - self._parts.keys()):
                self._parts[name] = factors_of(name, self._names, source.is_latex)
            if source.is_latex:
                self._names.update(part for name in names for part in self._parts[name])
        self.written = {part for parts in self._parts.values() for part in parts}
        check_look_alikes(self.written, self.written | self._labels.keys())

    def _variable(self, name: str) -> Term:
        labels = self._labels.get(name) or [Variable(name)]
        if len(labels) > 1:
            raise InputError(f"Two different symbols are named {name}, so the text is ambiguous.")
        return variable(*labels)

    def _named(self, name: str) -> Term:
        if name in CONSTANTS and name not in self._labels:
            return numbered_root(CONSTANTS[name], -1)
        return self._variable(_unquoted(name) if name.startswith('"') else name)

    def _factor(self, text: str) -> Term:
        """One factor of a monomial: a number, the reciprocal of one, or a power of a name."""
        if text[0].isalpha():
            name, _, exponent = text.replace("**", "^").partition("^")
            *others, last = map(self._named, self._parts.get(name, [name]))
            return product([*others, last ** int(exponent or 1)])
        value = grammar.numeral(text.lstrip("/"))
        grammar.paid(value, self._budget)
        return reciprocal(value) if text[0] == "/" else value

    def _monomial(self, text: str) -> Term:
        factors = _MONOMIAL_FACTOR.findall(text)
        for factor in factors:
            if factor not in self._powers:
                self._powers[factor] = self._factor(factor)
        return product(map(self._powers.__getitem__, factors))

    def _split(self, tokens: Sequence[Token]) -> Iterator[Token]:
        for token in tokens:
            parts = self._parts.get(token.text, ()) if token.type == "NAME" else ()
            if len(parts) < 2:
                yield token
                continue
            self._in_use.update(parts)
            for k, part in enumerate(parts):
                yield Token("NAME", part, token.start, "" if k else token.gap)

    def _tokens(self, text: str) -> tuple[list[Token], str]:
        """The tokens of a text, checked, and with their values."""
        source = self._sources[text]
        tokens = list(self._split(source.tokens))
        intent.check_tokens(tokens, source.text, source.is_latex, self._names, self._in_use)
        intent.check_vectors(tokens, set_as_vectors(text))
        for token in tokens:
            match token.type:
                case "MONOMIAL":
                    token.value = self._monomial(token.text)
                case "NAME" | "QUOTED":
                    token.type, token.value = "NAME", self._named(token.text)
                case "NUMBER" | "SUPERSCRIPT":
                    token.value = grammar.paid(grammar.numeral(token.text), self._budget)
                case "BIG":
                    token.value = operator(token.text, self._named)
        return tokens, source.text

    def truths(self, text: str) -> list[Node]:
        return grammar.parse_truths(*self._tokens(text), self._budget)

    def expression(self, text: str) -> list[Node]:
        return [grammar.parse_expression(*self._tokens(text), self._budget)]
