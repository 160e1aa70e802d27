"""Terms and formulas in Lean's syntax: as a statement has them, and as data for the library.

The two share their arithmetic and their connectives, so the data evaluates to the statement.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sosproof.errors import InputError
from sosproof.export.lean.functions import arguments, is_slot
from sosproof.export.lean.names import indexed
from sosproof.export.lean.symbols import Symbols
from sosproof.kernel.definitions import guard, partial_parts
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import LOGICAL, Term, postorder

_BINDER, _IMPLIES, _OR, _AND, _COMPARISON, _SUM, _PRODUCT, _POWER, _CALL, _ATOM = range(10)
_CONNECTIVES = {"implies": (" → ", _IMPLIES), "or": (" ∨ ", _OR), "and": (" ∧ ", _AND)}
_OPS = {">=": "≥", "<=": "≤", "==": "=", "!=": "≠"}
# Lean recurses once for each operator in a row, so longer sums are bracketed in groups.
_GROUP = 40
_NAMED_SIZE = 30


class _Phrase(NamedTuple):
    text: str
    binding: int = _ATOM
    size: int = 1

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def _is_negative(term: Term) -> bool:
    head = term.args[0] if term.kind == "mul" else term
    return head.kind == "const" and bool(head.value < 0)


def _joined(kind: str, parts: Sequence[_Phrase]) -> _Phrase:
    symbol, binding = _CONNECTIVES[kind]
    if len(parts) == 1:
        return parts[0]
    text = symbol.join(part.at(binding + 1) for part in parts)
    return _Phrase(text, binding, sum(part.size for part in parts))


def typed_powers(text: str) -> str:
    return re.sub(r" \^ ([0-9]+)", r" ^ (\1 : Nat)", text)


def listed(items: Iterable[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


class LeanNotation(ABC):
    """A term is its sign and its magnitude, so that a sum can say `a - b`."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self._magnitudes: dict[Term, _Phrase] = {}

    @abstractmethod
    def _atom(self, term: Term) -> _Phrase:
        """Whatever is not arithmetic or a formula."""

    def _kept(self, text: _Phrase) -> _Phrase:
        return text

    def _negated(self, magnitude: _Phrase) -> _Phrase:
        return _Phrase("-" + magnitude.at(_POWER), _SUM, magnitude.size)

    def _chain(self, links: Sequence[tuple[str, _Phrase]], binding: int) -> _Phrase:
        """Operands, each with the operator before it. Only a minus sign counts before the first."""
        while len(links) > _GROUP and binding == _SUM:
            groups = [links[start : start + _GROUP] for start in range(0, len(links), _GROUP)]
            links = [("+", self._chain(group, binding)) for group in groups]
        (op, first), *rest = links
        first = self._negated(first) if op == "-" else first
        text = first.at(binding) + "".join(f" {op} {each.at(binding + 1)}" for op, each in rest)
        return _Phrase(text, binding, sum(each.size for _, each in links)) if rest else first

    def text(self, term: Term) -> str:
        return self._text(term).text

    def proposition(self, relation: Relation) -> str:
        return self.text(relation.truth)

    def _text(self, root: Term) -> _Phrase:
        known = self._magnitudes
        for term in postorder([root], lambda t: () if t in known else t.args):
            if term not in known:
                known[term] = self._kept(self._compose(term))
        return self._signed(root)

    def _signed(self, term: Term) -> _Phrase:
        magnitude = self._magnitudes[term]
        return self._negated(magnitude) if _is_negative(term) else magnitude

    def _left_side(self, comparison: Term) -> str:
        return self._signed(comparison.args[0]).at(_SUM)

    def _compose(self, term: Term) -> _Phrase:
        if term.kind not in _CONNECTIVES and term.kind != "not":
            for arg in term.args:
                self._require_number(arg)
        if term.kind in LOGICAL:
            return self._formula(term)
        if term.kind == "pow":
            base = self._signed(term.args[0])
            return _Phrase(f"{base.at(_CALL)} ^ {term.value}", _POWER, base.size + 1)
        if term.kind == "add":
            links = [("+-"[_is_negative(arg)], self._magnitudes[arg]) for arg in term.args]
            return self._chain(links, _SUM)
        if term.kind in ("mul", "const", "inv"):
            return self._product(term.args if term.kind == "mul" else [term])
        return self._atom(term)

    @staticmethod
    def _require_number(term: Term) -> None:
        if term.kind in LOGICAL:
            raise InputError("The Lean export cannot write a truth value that is used as a number.")

    def _formula(self, term: Term) -> _Phrase:
        parts = [self._signed(arg) for arg in term.args]
        size = sum(part.size for part in parts)
        if term.kind == "compare":
            op = _OPS.get(term.value, term.value)
            return _Phrase(f"{self._left_side(term)} {op} {parts[1].at(_SUM)}", _COMPARISON, size)
        if term.kind == "not":
            return _Phrase("¬" + parts[0].at(_ATOM), _COMPARISON, size)
        return _joined(term.kind, parts)

    def _product(self, factors: Sequence[Term]) -> _Phrase:
        top, bottom, links = 1, 1, []
        for factor in factors:
            if factor.kind == "const":
                top, bottom = abs(factor.value.p), factor.value.q
            elif factor.kind == "inv":
                links.append(("/", self._signed(factor.args[0])))
            else:
                links.append(("*", self._signed(factor)))
        if top != 1 or not links or links[0][0] == "/":
            links.insert(0, ("*", _Phrase(str(top))))
        return self._chain(links + [("/", _Phrase(str(bottom)))] * (bottom != 1), _PRODUCT)

    def _check_subscripts(self, entry: Term) -> None:
        if any(_is_negative(each) for each in entry.args):
            raise InputError(
                "The Lean export cannot write an array that is read both at an index and at a "
                "negative integer."
            )


class Written(LeanNotation):
    """As a person would write it, in the field `R`."""

    def __init__(self, symbols: Symbols) -> None:
        super().__init__(symbols)
        self._indices: dict[Term, str] = {}

    def index(self, term: Term) -> str:
        """Indices of one name are told apart by primes if their sizes differ."""
        if term.kind == "const":
            return str(term.value)
        if term not in self._indices:
            primes = sum(other.value == term.value for other in self._indices)
            name = self.symbols[term].name
            self._indices[term] = f"«{name.strip('«»')}{primes * '′'}»" if primes else name
        return self._indices[term]

    def _negated(self, magnitude: _Phrase) -> _Phrase:
        # Lean would take the -y ^ 3 in (-y ^ 3) ^ 2 for an integer.
        if not magnitude.text[0].isdigit():
            magnitude = magnitude._replace(text=typed_powers(magnitude.text))
        return super()._negated(magnitude)

    def _left_side(self, comparison: Term) -> str:
        text = super()._left_side(comparison)
        # With no variable in sight, Lean would read numerals as natural numbers.
        return f"({text} : R)" if all(arg.kind == "const" for arg in comparison.args) else text

    def _atom(self, term: Term) -> _Phrase:
        if is_slot(term):
            return _Phrase("xy"[int(term.value.name)])
        if term.kind == "delta":
            return _Phrase("(if {} = {} then 1 else 0 : R)".format(*map(self.index, term.args)))
        if term.kind == "sum":
            body, bound = term.args
            size, index = self.symbols[bound.args[0]].name, self.index(bound)
            return _Phrase(f"sum {size} (fun {index} => {self.text(body)})", _CALL)
        sort, name, *_ = self.symbols[term]
        if sort in ("size", "index"):
            return _Phrase(f"({name if sort == 'size' else self.index(term)} : R)")
        if sort == "array":
            self._check_subscripts(term)
            return _Phrase(" ".join([name, *map(self.index, term.args)]), _CALL)
        if sort == "variable" or not arguments(term):
            return _Phrase(name)
        *others, value = map(self._signed, term.args)
        for other in reversed(others):
            value = _Phrase(f"{name} {other.at(_ATOM)} {value.at(_ATOM)}", _CALL)
        return value if others else _Phrase(f"{name} {value.at(_ATOM)}", _CALL)


class Data(LeanNotation):
    """As the library's ⟪ ⟫ reads it. Each atom and each large term is defined once, in `lines`."""

    def __init__(self, symbols: Symbols, lines: list[str]) -> None:
        super().__init__(symbols)
        self._lines = lines
        self._count = 0
        self._facts: dict[Relation, _Phrase] = {}

    def term(self, term: Term) -> str:
        self._require_number(term)
        return f"⟪{self.text(term)}⟫"

    def terms(self, terms: Iterable[Term]) -> str:
        return listed(map(self.term, terms))

    def written(self, relation: Relation) -> str:
        return f"⟪{self.proposition(relation)}⟫"

    def fact(self, relation: Relation, named: bool = False) -> str:
        """What the kernel means by a relation: negations are pushed in, and each comparison comes
        after the guards that make it defined. A fact that is `named` stays so."""

        def parts(each: Relation) -> list[Relation]:
            return each.parts()[1] if each.is_formula and each not in self._facts else []

        for each in postorder([relation], parts):
            if each not in self._facts:
                self._facts[each] = self._fact(each)
        if named and self._facts[relation].binding != _ATOM:
            self._facts[relation] = self._defined(f"⟪{self._facts[relation].text}⟫")
        return f"⟪{self._facts[relation].text}⟫"

    def _fact(self, relation: Relation) -> _Phrase:
        if relation.is_formula:
            kind, parts = relation.parts()
            return self._defined(f"⟪{_joined(kind, [self._facts[p] for p in parts]).text}⟫")
        guards = [guard(part) for part in partial_parts(sides([relation]))]
        return _joined("and", [self._text(each.truth) for each in (*guards, relation)])

    def index(self, term: Term) -> str:
        if term.kind == "const":
            return f"⟨0, {term.value}⟩"
        return f"⟨{self.symbols[term.args[0]].number}, {self.symbols[term].number}⟩"

    def indices(self, terms: Iterable[Term]) -> str:
        return listed(map(self.index, terms))

    def _defined(self, value: str, name: str = "") -> _Phrase:
        self._count += not name
        name = name or indexed("t", self._count)
        self._lines.append(f"noncomputable def Term.{name} := {value}")
        return _Phrase(name)

    def _kept(self, text: _Phrase) -> _Phrase:
        return text if text.size < _NAMED_SIZE else self._defined(f"⟪{text.text}⟫")

    def _atom(self, term: Term) -> _Phrase:
        if is_slot(term):
            return _Phrase(f"#{term.value.name}")
        if term.kind == "delta":
            return self._defined("E.leaf (.delta {} {})".format(*map(self.index, term.args)))
        if term.kind == "sum":
            return self._defined(f"E.sum {self.index(term.args[1])} {self.term(term.args[0])}")
        sort, name, number, *_ = self.symbols[term]
        if sort == "variable":
            return self._defined(f"⟪#{number}⟫", name)
        if sort == "size":
            return self._defined(f"E.leaf (.size {number})", name)
        if sort == "index":
            return self._defined(f"E.leaf (.index {self.index(term)})")
        if sort == "array":
            self._check_subscripts(term)
            return self._defined(f"E.leaf (.entry {number} {self.indices(term.args)})")
        values = [*map(self.term, arguments(term))]
        *others, value = values + ["⟪0⟫"] * (2 - len(values))
        for other in reversed(others):
            value = f"(E.fn {number} {other} {value})"
        return self._defined(value[1:-1])
