"""The commands in force at one `check-sat`, as hypotheses for the kernel.

The same commands always give the same hypotheses, so a certificate can be held to its script.
"""

import re
from collections.abc import Generator, Iterable
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, TypeAlias

from flint import fmpq, fmpz

from sosproof.errors import InputError
from sosproof.kernel.relations import Relation, asserted
from sosproof.kernel.terms import (
    MAX_DIGITS,
    ZERO,
    Term,
    comparison,
    number,
    postorder,
    variable,
    variables_of,
)
from sosproof.syntax.smtlib.commands import Command, Expression, written
from sosproof.syntax.smtlib.operators import FALSE, TRUE, Definition, Operators, sort_of

MAX_EXPANSION = 2_000_000  # characters of function bodies that are read again at new arguments
_NUMBER = re.compile(r"(-?[0-9]+)(?:\.([0-9]*))?(?:[eE]([-+]?[0-9]{1,9}))?")
_RESERVED = ("let", "!", "_", "as", "forall", "exists", "match")


class _Macro(NamedTuple):
    """`define-fun`. Its body sees the first `visible` symbols of the script."""

    parameters: dict[str, str]
    sort: str
    body: Expression
    length: int
    visible: int
    values: dict[tuple[Term, ...], Term]


class _Scope(NamedTuple):
    """For each local name, its bindings from the outermost in."""

    bound: dict[str, list[Term]]
    visible: float


_Reading: TypeAlias = Generator["_Reading", Term, Term]


def _symbol(expression: Expression) -> str:
    if isinstance(expression, list) or expression[0] in '"#:0123456789':
        raise InputError(f"{written(expression):.40} is not a symbol.")
    return expression.strip("|")


def _numeral(token: str) -> Term | None:
    if not (found := _NUMBER.fullmatch(token)):
        return None
    whole, decimals, exponent = found.groups("")
    shift = int(exponent or 0) - len(decimals)
    if max(len(token), abs(shift)) > MAX_DIGITS:
        raise InputError(f"a number is past the limit of {MAX_DIGITS:,} digits.")
    return number(fmpz(whole + decimals) * fmpq(10) ** shift)


def _of_sort(term: Term, sort: str, what: str) -> Term:
    if sort_of(term) != sort:
        raise InputError(f"{what} has sort {sort_of(term)}, not {sort}.")
    return term


def _conjoined(relation: Relation) -> list[Relation]:
    kind, parts = relation.parts() if relation.is_formula else ("", [])
    return parts if kind == "and" or len(parts) == 1 else []


def conjuncts_of(truths: Iterable[Term]) -> list[Relation]:
    """Relations that are no conjunctions, and that all hold just where the truth values are 1."""
    return [each for each in postorder(map(asserted, truths), _conjoined) if not _conjoined(each)]


class Query:
    """`declared` has each constant's term, which for a Boolean b is the truth value of b > 0."""

    def __init__(self, commands: Iterable[Command]) -> None:
        self.declared: dict[str, Term] = {}
        self.assertions: list[Term] = []
        self.labels: dict[str, Term] = {}
        self._operators = Operators()
        self._symbols: dict[str, tuple[int, Term | _Macro]] = {
            "true": (0, TRUE),
            "false": (1, FALSE),
        }
        self._numerals: dict[str, Term] = {}
        self._sorts = {"Real": "Real", "Bool": "Bool"}
        self._expanded = 0
        for command in commands:
            with command.located():
                self._follow(command)

    @property
    def definitions(self) -> list[Definition]:
        """Of the fresh variables, inner ones first."""
        return list(self._operators.definitions.values())

    @cached_property
    def hypotheses(self) -> list[Relation]:
        """All but the congruences, of which there is one for each pair of quotients."""
        return conjuncts_of([*self.assertions, *(each.truth for each in self.definitions)])

    def congruences_among(self, relations: Iterable[Relation]) -> list[Relation]:
        """Those of the relations that are congruences."""
        quotients = {each.name: each for each in self.definitions if each.function == "div"}
        found = []
        for relation in set(relations).difference(self.hypotheses):
            last = relation.lhs.args[-1:] if relation.is_formula else ()
            pairs = combinations(
                [quotients[x] for x in variables_of(last) if x in quotients][:2], 2
            )
            found += [a.congruence(b) for a, b in pairs]
        return found

    def term(self, expression: Expression) -> Term:
        """Each list is read by a generator that yields those of its parts, so none recurses."""
        scope = _Scope({}, float("inf"))
        if isinstance(expression, str):
            return self._atom(expression, scope)
        stack, value = [self._compound(expression, scope)], None
        while True:
            try:
                stack.append(stack[-1].send(value))  # type: ignore[arg-type]
                value = None
            except StopIteration as end:
                value = end.value
                stack.pop()
                if not stack:
                    return value

    def _follow(self, command: Command) -> None:
        match [command.name, *command.args]:
            case ["assert", body]:
                self.assertions.append(_of_sort(self.term(body), "Bool", "the assertion"))
            case ["check-sat-assuming", list(literals)]:
                self.assertions += [_of_sort(self.term(e), "Bool", "a literal") for e in literals]
            case ["declare-const", name, sort] | ["declare-fun", name, [], sort]:
                x = variable(_symbol(name))
                value = x if self._sort(sort) == "Real" else comparison(x, ">", ZERO)
                self._introduce(name, value)
                self.declared[x.value.name] = value
            case ["declare-fun", name, list(), _]:
                raise InputError(f"{_symbol(name)} has arguments, which needs the logic QF_UFNRA.")
            case ["define-const", name, sort, body] | ["define-fun", name, [], sort, body]:
                self._introduce(name, _of_sort(self.term(body), self._sort(sort), _symbol(name)))
            case ["define-fun", name, list(parameters), sort, body]:
                sorts = {x: self._sort(each) for x, each in _pairs(parameters).items()}
                length, visible = len(command.source), len(self._symbols)
                self._introduce(name, _Macro(sorts, self._sort(sort), body, length, visible, {}))
            case ["define-sort", name, [], sort]:
                self._sorts[_symbol(name)] = self._sort(sort)
            case other if other != ["check-sat"]:
                raise InputError(f"{command.name} has the wrong arguments.")

    def _sort(self, expression: Expression) -> str:
        if (sort := self._sorts.get(written(expression).strip("|"))) is None:
            raise InputError(f"the sort {written(expression):.40} is not in the logic QF_NRA.")
        return sort

    def _introduce(self, name: Expression, meaning: Term | _Macro) -> None:
        if (symbol := _symbol(name)) in self._symbols:
            raise InputError(f"{symbol:.40} is already declared.")
        self._symbols[symbol] = len(self._symbols), meaning

    def _meaning(self, symbol: str, scope: _Scope) -> Term | _Macro | None:
        if bindings := scope.bound.get(symbol):
            return bindings[-1]
        place, meaning = self._symbols.get(symbol, (0, None))
        return meaning if place < scope.visible else None

    def _atom(self, token: str, scope: _Scope) -> Term:
        meaning = None if token[0].isdigit() else self._meaning(token.strip("|"), scope)
        if isinstance(meaning, _Macro):
            raise InputError(f"{token:.40} needs arguments.")
        if meaning is None and (meaning := self._numerals.get(token)) is None:
            if (meaning := _numeral(token)) is None:
                raise InputError(f"{token:.40} is not declared.")
            self._numerals[token] = meaning
        return meaning

    def _terms(
        self, expressions: Iterable[Expression], scope: _Scope
    ) -> Generator[_Reading, Term, list[Term]]:
        terms = []
        for each in expressions:
            if isinstance(each, str):
                terms.append(self._atom(each, scope))
            else:
                terms.append((yield self._compound(each, scope)))
        return terms

    def _compound(self, expression: Expression, scope: _Scope) -> _Reading:
        match expression:
            case [str(head), *rest] if head not in _RESERVED:
                name = head.strip("|")
                meaning = self._meaning(name, scope)
                if not isinstance(meaning, _Macro) and name not in self._operators.table:
                    raise InputError(f"{head:.40} is not a function of the logic QF_NRA.")
                args = yield from self._terms(rest, scope)
                if isinstance(meaning, _Macro):
                    return (yield from self._call(name, meaning, tuple(args)))
                return self._operators.apply(name, args)
            case ["let", list(bindings), body]:
                pairs = _pairs(bindings)
                values = yield from self._terms(pairs.values(), scope)
                for name, value in zip(pairs, values):
                    scope.bound.setdefault(name, []).append(value)
                (value,) = yield from self._terms([body], scope)
                for name in pairs:
                    scope.bound[name].pop()
                return value
            case ["!", body, *attributes]:
                (value,) = yield from self._terms([body], scope)
                for key, label in zip(attributes, attributes[1:]):
                    if key == ":named" and self.labels.get(_symbol(label)) is not value:
                        self._introduce(label, value)
                        self.labels[_symbol(label)] = value
                return value
            case ["as", str(name), sort]:
                return _of_sort(self._atom(name, scope), self._sort(sort), name)
            case ["forall" | "exists" as quantifier, *_]:
                raise InputError(f"{quantifier} needs the logic NRA; only QF_NRA is supported.")
        raise InputError(f"{written(expression):.60} is not a term of the logic QF_NRA.")

    def _call(self, name: str, function: _Macro, args: tuple[Term, ...]) -> _Reading:
        if args not in function.values:
            if list(map(sort_of, args)) != list(function.parameters.values()):
                sorts = " ".join(function.parameters.values())
                raise InputError(f"{name:.40} takes arguments of the sorts ({sorts}).")
            self._expanded += function.length
            if self._expanded > MAX_EXPANSION:
                raise InputError(
                    f"functions expand past the limit of {MAX_EXPANSION:,} characters."
                )
            scope = _Scope(
                {x: [arg] for x, arg in zip(function.parameters, args)}, function.visible
            )
            (value,) = yield from self._terms([function.body], scope)
            function.values[args] = _of_sort(value, function.sort, name)
        return function.values[args]


def _pairs(items: list[Expression]) -> dict[str, Expression]:
    """The bindings of a `let`, or the parameters of a function."""
    pairs: dict[str, Expression] = {}
    for item in items:
        if not (isinstance(item, list) and len(item) == 2):
            raise InputError(f"{written(item):.40} is not a name with its value or sort.")
        if (name := _symbol(item[0])) in pairs:
            raise InputError(f"{name:.40} is bound twice at once.")
        pairs[name] = item[1]
    return pairs
