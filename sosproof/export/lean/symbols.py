"""The variables, arrays, sizes, indices and functions of a proof, each with a name and a number."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from sosproof.exact.rings import natural_order
from sosproof.export.lean.functions import FUNCTIONS, function_key, function_name
from sosproof.export.lean.names import indexed, quoted, symbol_name
from sosproof.kernel.terms import Term, subterms

# Two indices are ordered by their numbers, and come after the integer 1.
_FIRST_NUMBER = {"variable": 0, "array": 0, "size": 1, "index": 2, "function": 0}


class Symbol(NamedTuple):
    """`example` is a term that it heads. `stated` is whether the theorem's statement has it."""

    sort: str
    name: str
    number: int
    example: Term
    stated: bool


def _label(term: Term, sort: str) -> str:
    subscripts = term.args if sort == "variable" else ()
    return "_".join([term.value.name, *(str(each.value) for each in subscripts)])


class Symbols:
    """An entry such as x[1] is a variable, unless its array is also read at an index."""

    def __init__(self, stated: Iterable[Term], others: Iterable[Term]) -> None:
        own = subterms(stated)
        nodes = [*own, *subterms(others, set(own))]
        self._arrays = {(t.value, len(t.args)) for t in nodes if t.kind == "entry" and t.free}
        self._symbols: dict[Hashable, Symbol] = {}
        self._taken: set[str] = set()
        self._numbers = dict(_FIRST_NUMBER)
        self._algebraic = 0
        self.comments: list[str] = []
        named = [t for t in own if self.sort(t) not in (None, "function")]
        for term in [*sorted(named, key=natural_order), *own]:
            self._add(term, stated=True)
        for term in nodes:
            self._add(term, stated=False)

    def sort(self, term: Term) -> str | None:
        if term.kind == "entry":
            return "array" if (term.value, len(term.args)) in self._arrays else "variable"
        if term.kind in FUNCTIONS:
            return "function"
        return {"var": "variable", "size": "size", "index": "index"}.get(term.kind)

    def _key(self, term: Term) -> Hashable:
        match self.sort(term):
            case "array":
                return term.value, len(term.args)
            case "function":
                return function_key(term)
            case "index":  # which keeps its number when a substitution changes its size
                return term.value
        return term

    def _add(self, term: Term, stated: bool) -> None:
        sort = self.sort(term)
        if sort is None or self._key(term) in self._symbols:
            return
        number = self._numbers[sort]
        self._numbers[sort] += 1
        name = (
            function_name(term, self._algebraic + 1)
            if sort == "function"
            else self._name(term, sort, stated)
        )
        self._algebraic += term.kind == "algebraic"
        self._symbols[self._key(term)] = Symbol(sort, name, number, term, stated)

    def _name(self, term: Term, sort: str, stated: bool) -> str:
        label = _label(term, sort)
        name = symbol_name(label)
        if name is None or name in self._taken:
            name = indexed("x", len(self._symbols) + 1)
            self.comments += [f"-- {name} is the symbol {quoted(label)}."] * stated
        self._taken.add(name)
        return name

    def __getitem__(self, term: Term) -> Symbol:
        self._add(term, stated=False)
        return self._symbols[self._key(term)]

    def of_sort(self, sort: str) -> list[Symbol]:
        """In the order of their numbers, so the stated ones come first."""
        return [symbol for symbol in self._symbols.values() if symbol.sort == sort]

    def stated(self, sort: str) -> list[Symbol]:
        return [symbol for symbol in self.of_sort(sort) if symbol.stated]
