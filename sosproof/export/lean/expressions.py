"""Terms in Lean's arithmetic syntax, which is also that of the checker's ⟪ ⟫.

A term is its sign and its magnitude, and its text depends only on those of its arguments. So to
put a term in place of a variable is the same before and after printing, unless it is a number or
is negative; the proofs that leave terms unexpanded rest on this.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sosproof.export.lean.names import indexed
from sosproof.kernel.terms import Term, subterms, variable

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
# Lean recurses once for each operator in a row, so longer sums are bracketed in groups.
_GROUP = 40
_NAMED_SIZE = 30


@dataclass(frozen=True)
class _Verbatim:
    text: str


def verbatim(text: str) -> Term:
    """A leaf that prints as this text, which must bind like a name."""
    leaf: Any = _Verbatim(text)
    return variable(leaf)


def is_negative(term: Term) -> bool:
    head = term.args[0] if term.kind == "mul" else term
    return head.kind == "const" and bool(head.value < 0)


class _Text(NamedTuple):
    text: str
    binding: int = _ATOM
    size: int = 1

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def _chain(links: Sequence[tuple[str, _Text]], binding: int) -> _Text:
    """Operands, each with the operator before it. Only a minus sign counts before the first."""
    while len(links) > _GROUP and binding == _SUM:
        groups = [links[start : start + _GROUP] for start in range(0, len(links), _GROUP)]
        links = [("+", _chain(group, binding)) for group in groups]
    (op, first), *rest = links
    first = _negated(first) if op == "-" else first
    text = first.at(binding) + "".join(f" {op} {each.at(binding + 1)}" for op, each in rest)
    return _Text(text, binding, sum(each.size for _, each in links)) if rest else first


def _negated(magnitude: _Text) -> _Text:
    return _Text("-" + magnitude.at(_POWER), _SUM, magnitude.size)


class Printer:
    """With `definitions`, each large term is defined there once, and then goes by its name."""

    def __init__(self, names: Mapping[Term, str], definitions: list[str] | None = None) -> None:
        self.definitions = definitions
        self.magnitudes = {x: _Text(name) for x, name in names.items()}

    def magnitude(self, root: Term) -> str:
        for term in subterms([root], self.magnitudes):
            if term not in self.magnitudes:
                self.magnitudes[term] = self._named(self._compose(term))
        return self.magnitudes[root].text

    def text(self, term: Term) -> str:
        self.magnitude(term)
        return self._signed(term).text

    def _signed(self, term: Term) -> _Text:
        magnitude = self.magnitudes[term]
        return _negated(magnitude) if is_negative(term) else magnitude

    def _named(self, text: _Text) -> _Text:
        if self.definitions is None or text.size < _NAMED_SIZE:
            return text
        name = indexed("t", len(self.definitions))
        self.definitions.append(f"def Term.{name} := ⟪{text.text}⟫")
        return _Text(name)

    def _compose(self, term: Term) -> _Text:
        if term.kind == "var":
            return _Text(term.value.text)
        if term.kind == "pow":
            base = self._signed(term.args[0])
            return _Text(f"{base.at(_ATOM)} ^ {term.value}", _POWER, base.size + 1)
        if term.kind == "add":
            return _chain([("+-"[is_negative(a)], self.magnitudes[a]) for a in term.args], _SUM)
        top, bottom, links = 1, 1, []
        for factor in term.args if term.kind == "mul" else [term]:
            if factor.kind == "const":
                top, bottom = abs(factor.value.p), factor.value.q
            elif factor.kind == "inv":
                links.append(("/", self._signed(factor.args[0])))
            else:
                links.append(("*", self._signed(factor)))
        if top != 1 or not links or links[0][0] == "/":
            links.insert(0, ("*", _Text(str(top))))
        return _chain(links + [("/", _Text(str(bottom)))] * (bottom != 1), _PRODUCT)
