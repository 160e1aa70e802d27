"""Terms and relations as one line of text that the grammar reads back."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import LOGICAL, ONE, Term, Variable, subterms
from sosproof.syntax.names import CONSTANTS, plain_names

MAX_PRINTED_SIZE = 1_000_000  # characters, about; past it, parts that repeat get names
_WORTH_A_NAME = 40  # characters
_MAX_DEPTH = 400  # each level copies the text below it
_SUBSCRIPTED = re.compile(r".*_[a-z]{1,2}")
_NOT_ARRAYS = {"E", "δ"}  # with indices, they are an expectation and Kronecker's delta
_NO_COMPARISONS = {ord(sign): f"\\u{ord(sign):04x}" for sign in "<=>"}
_IMPLIES, _OR, _AND, _COMPARISON, _SUM, _PRODUCT, _POWER, _ATOM = range(8)
_NAMED = ("var", "size", "index", "entry")
_SPARE_INDICES = "jklrsth"  # each has a subscript in Unicode


def _spellings(named: list[Term]) -> dict[str, str]:
    names = {term.value.name for term in named}
    plain = plain_names(names)
    if any(term.kind != "var" for term in named):
        plain -= {name for name in plain if _SUBSCRIPTED.fullmatch(name)}  # x_i would read as x[i]
    plain -= {term.value.name for term in named if term.kind == "entry"} & _NOT_ARRAYS
    return {n: n if n in plain else json.dumps(n).translate(_NO_COMPARISONS) for n in names}


def display_names(terms: Iterable[Term]) -> dict[Term, str]:
    """A different name for each variable, size, index and entry.

    A name that would not read back as itself is quoted. Namesakes get primes, but an index takes
    a spare letter while there is one.
    """
    named = [term for term in subterms(terms) if term.kind in _NAMED]
    spellings = _spellings(named)
    stems: dict[Term | Variable, str] = {}
    namesakes = Counter[str]()
    names: dict[Term, str] = {}
    spare = [letter for letter in _SPARE_INDICES if letter not in spellings]
    for term in named:
        key, name = term.value if term.kind == "entry" else term, term.value.name
        if term.kind == "index" and namesakes[name] and spare:
            stems[key] = spare.pop(0)
        elif key not in stems:
            stems[key] = spellings[name] + "'" * namesakes[name]
            namesakes[name] += 1
        names[term] = stems[key]
        if term.kind == "entry":
            names[term] += f"[{', '.join(names.get(i) or str(i.value) for i in term.args)}]"
    return names


class _Shown(NamedTuple):
    """The text of a magnitude, how tightly it binds, and whether a minus sign goes before it."""

    text: str
    binding: int = _ATOM
    negative: bool = False


class _Printer:
    def __init__(self, names: Mapping[Term, str]) -> None:
        self.names = names
        self.shown: dict[Term, _Shown] = {}

    def _value(self, term: Term) -> _Shown:
        shown = self.shown[term]
        return _Shown(f"truth({shown.text})") if term.kind in LOGICAL else shown

    def operand(self, term: Term, binding: int = _SUM) -> str:
        text, own, negative = self._value(term)
        if negative:
            text, own = f"-({text})" if own == _SUM else "-" + text, _SUM
        return text if own >= binding else f"({text})"

    def magnitude(self, term: Term) -> str:
        text, own, _ = self._value(term)
        return text if own > _SUM else f"({text})"

    def clause(self, term: Term, binding: int) -> str:
        text, own, _ = self.shown[term]
        return text if own >= binding else f"({text})"

    def name(self, term: Term) -> _Shown:
        return _Shown(self.names[term])

    def number(self, term: Term) -> _Shown:
        return _Shown(
            str(abs(term.value)), _ATOM if term.value.q == 1 else _PRODUCT, term.value < 0
        )

    def sum(self, term: Term) -> _Shown:
        first, *others = term.args
        rest = [(" - " if self.shown[x].negative else " + ") + self.magnitude(x) for x in others]
        return _Shown(self.operand(first) + "".join(rest), _SUM)

    def product(self, term: Term) -> _Shown:
        scale = term.args[0].value if term.args[0].kind == "const" else ONE.value
        factors = [arg for arg in term.args if arg.kind != "const"]
        top = [self.magnitude(arg) for arg in factors if arg.kind != "inv"]
        bottom = [self.operand(arg.args[0], _POWER) for arg in factors if arg.kind == "inv"]
        above = [self.magnitude(term.args[0]).partition("/")[0]] if abs(scale.p) != 1 else []
        text = "/".join(["*".join(above + top) or "1", *[str(scale.q)] * (scale.q != 1), *bottom])
        signs = sum(self.shown[arg].negative for arg in factors) + (scale < 0)
        return _Shown(text, _PRODUCT, signs % 2 == 1)

    def power(self, term: Term) -> _Shown:
        return _Shown(f"{self.operand(term.args[0], _ATOM)}^{term.value}", _POWER)

    def reciprocal(self, term: Term) -> _Shown:
        return _Shown("1/" + self.operand(term.args[0], _POWER), _PRODUCT)

    def root(self, term: Term) -> _Shown:
        if term.value == 2:
            return _Shown(f"sqrt({self.operand(term.args[0])})")
        return _Shown(f"{self.operand(term.args[0], _ATOM)}^(1/{term.value})", _POWER)

    def call(self, term: Term) -> _Shown:
        name = "KroneckerDelta" if term.kind == "delta" else term.kind
        return _Shown(f"{name}({', '.join(map(self.operand, term.args))})")

    def algebraic(self, term: Term) -> _Shown:
        values = [arg.value for arg in term.args]
        for name, own in CONSTANTS.items():
            if values == [1, 2, *own]:
                return _Shown(name)
        low, high, *coefficients = map(self.operand, term.args)
        powers = [f"{c}*x^{k}" for k, c in enumerate(coefficients) if c != "0"]
        poly = " + ".join(powers[::-1]).replace("+ -", "- ").removesuffix("*x^0")
        poly = f" {poly} ".replace("^1 ", " ").replace(" 1*", " ").strip()
        return _Shown(f"root_between({poly}, {low}, {high})")

    def series(self, term: Term) -> _Shown:
        body, bound = term.args
        limits = f"({self.operand(bound)}, 1, {self.operand(bound.args[0])})"
        return _Shown(f"Sum({self.operand(body)}, {limits})")

    def comparison(self, term: Term) -> _Shown:
        op = "=" if term.value == "==" else term.value
        return _Shown(f" {op} ".join(map(self.operand, term.args)), _COMPARISON)

    def negation(self, term: Term) -> _Shown:
        return _Shown(f"not ({self.clause(term.args[0], _IMPLIES)})", _COMPARISON)

    def connective(self, term: Term) -> _Shown:
        parts = (self.clause(arg, _COMPARISON) for arg in term.args)
        binding = {"and": _AND, "or": _OR, "implies": _IMPLIES}[term.kind]
        return _Shown(f" {term.kind} ".join(parts), binding)


_FORMS: dict[str, Callable[[_Printer, Term], _Shown]] = {
    **dict.fromkeys(_NAMED, _Printer.name),
    "const": _Printer.number,
    "add": _Printer.sum,
    "mul": _Printer.product,
    "pow": _Printer.power,
    "inv": _Printer.reciprocal,
    "root": _Printer.root,
    **dict.fromkeys(["abs", "min", "max", "sin", "cos", "delta"], _Printer.call),
    "algebraic": _Printer.algebraic,
    "sum": _Printer.series,
    "compare": _Printer.comparison,
    "not": _Printer.negation,
    **dict.fromkeys(["and", "or", "implies"], _Printer.connective),
}


def _long_parts(nodes: list[Term], names: Mapping[Term, str]) -> set[Term]:
    """The parts to name, so that the text is no longer than the term is as a graph."""
    lengths: dict[Term, int] = {}
    depths: dict[Term, int] = {}
    deep = set()
    for term in nodes:
        own = term.value.height_bits() // 3 if term.kind == "const" else len(names.get(term, ""))
        lengths[term] = min(2 + own + sum(map(lengths.__getitem__, term.args)), 2**60)
        depths[term] = 1 + max(map(depths.__getitem__, term.args), default=0)
        if depths[term] > _MAX_DEPTH:
            deep.add(term)
            depths[term] = 0
    if lengths[nodes[-1]] <= MAX_PRINTED_SIZE:
        return set()
    uses = Counter(arg for term in nodes for arg in term.args)
    return deep | {term for term in nodes if uses[term] > 1 and lengths[term] > _WORTH_A_NAME}


def _line(root: Term, names: Mapping[Term, str], binding: int) -> str:
    printer, nodes = _Printer(names), subterms([root])
    named = _long_parts(nodes, names) - {root}
    definitions: list[str] = []
    for term in nodes:
        printer.shown[term] = _FORMS[term.kind](printer, term)
        if term in named:
            name = f"@{len(definitions) + 1}"
            whole = printer.clause if term.kind in LOGICAL else printer.operand
            definitions.append(f"{name} := {whole(term, _COMPARISON)}")
            printer.shown[term] = _Shown(name)
    text = printer.clause(root, binding) if root.kind in LOGICAL else printer.operand(root)
    return f"[{text}, where {'; '.join(definitions)}]" if definitions else text


def hidden_ranges(terms: Iterable[Term], names: Mapping[Term, str]) -> list[str]:
    """The ranges of the sizes and indices that would pass for real variables in the text."""
    nodes = subterms(roots := list(terms))
    holders = ("index", "entry", "delta")
    numbers = {*roots, *(x for term in nodes if term.kind not in holders for x in term.args)}
    evident = {x for term in nodes if term.kind in ("entry", "delta") for x in term.args}
    evident |= {x for term in nodes if term.kind == "sum" for x in subterms(term.args[1:])}
    return [
        f"{names[x]} in {{1, …, {names[x.args[0]]}}}" if x.args else f"{names[x]} in {{1, 2, …}}"
        for x in nodes
        if x.kind in ("size", "index") and x in numbers and x not in evident
    ]


def show(root: Term, names: Mapping[Term, str] | None = None) -> str:
    """The term with no more brackets than it needs."""
    return _line(root, names or display_names([root]), _IMPLIES)


def show_relation(relation: Relation, names: Mapping[Term, str] | None = None) -> str:
    """An "or" or an "implies" is in brackets, so that relations can be listed."""
    return _line(relation.truth, names or display_names(sides([relation])), _AND)
