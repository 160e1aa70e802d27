"""A point as a model of a script: checked by the kernel's evaluation, and written as SMT-LIB."""

import re
from collections.abc import Sequence

from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.algebraic import Algebraic, Real
from sosproof.kernel.evaluation import Point, evaluate, holds_everywhere
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import MINUS_ONE, Term, comparison, replace, root, variables_of
from sosproof.syntax.constants import place_among_roots
from sosproof.syntax.smtlib.commands import Expression
from sosproof.syntax.smtlib.operators import Definition, sort_of
from sosproof.syntax.smtlib.query import Query

_UNDEFINED = root(MINUS_ONE)
_SIMPLE = re.compile(r"(?![0-9])[\w~!@$%^&*+=<>.?/-]+", re.ASCII)


class Model:
    """`point` has a value for each declared variable and each fresh one."""

    def __init__(self, query: Query, values: Point) -> None:
        self.query = query
        self.point: dict[Term, Real] = {
            **dict.fromkeys(variables_of(query.declared.values()), fmpq(0)),
            **values,
        }

    def _holds(self, truth: Term) -> bool:
        return holds_everywhere(truth, self.point)

    def _unspecified(self, function: str) -> list[Definition]:
        own = (each for each in self.query.definitions if each.function == function)
        return [each for each in own if each.name in self.point and self._holds(each.unspecified)]

    def _first_alike(self, quotient: Definition, others: Sequence[Definition]) -> Definition | None:
        same = (o for o in others if self._holds(comparison(o.args[0], "==", quotient.args[0])))
        return next(same, None)

    def broken_congruences(self) -> list[Relation]:
        """Where division by zero gives one numerator two values."""
        firsts: list[Definition] = []
        congruences = []
        for quotient in self._unspecified("div"):
            if first := self._first_alike(quotient, firsts):
                congruences.append(first.congruence(quotient))
            else:
                firsts.append(quotient)
        return [each for each in congruences if not each.holds_at(self.point)]

    def negative_roots(self) -> list[Definition]:
        """The roots of negative numbers, unless the assertions hold with those left undefined."""
        if not (roots := self._unspecified("root")):
            return []
        images = {each.name: _UNDEFINED for each in roots}
        for each in self.query.definitions:
            if not self._holds(*replace([each.truth], images)):
                images[each.name] = _UNDEFINED
        return [] if all(map(self._holds, replace(self.query.assertions, images))) else roots

    def declared(self) -> dict[str, Real | bool]:
        return {name: self._value(term) for name, term in self.query.declared.items()}

    def value(self, expression: Expression) -> Real | bool:
        """That of any term, as `get-value` asks."""
        term = self.query.term(expression)
        for each in self.query.definitions:
            if each.name not in self.point:
                self.point[each.name] = self._defined(each)
        return self._value(term)

    def _value(self, term: Term) -> Real | bool:
        return self._holds(term) if sort_of(term) == "Bool" else self._real(term)

    def _real(self, term: Term) -> Real:
        (value,) = [self.point[term]] if term in self.point else evaluate([term], self.point)
        if value is None:
            raise InputError("the root of a negative number has no value.")
        return value

    def _defined(self, new: Definition) -> Real:
        if new.function == "ite":
            return self._real(new.args[1] if self._holds(new.args[0]) else new.args[2])
        if new.function == "div" and self._holds(new.unspecified):
            first = self._first_alike(new, self._unspecified("div"))
            return self.point[first.name] if first else fmpq(0)
        return self._real(new.specified)


def written_symbol(name: str) -> str:
    return name if _SIMPLE.fullmatch(name) else f"|{name}|"


def _signed(text: str) -> str:
    return f"(- {text[1:]})" if text[0] == "-" else text


def written_value(value: Real | bool) -> str:
    """An irrational number is written as z3 does: the k-th real root of a polynomial in x."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, Algebraic):
        top = _signed(f"{value.p}.0")
        return top if value.q == 1 else f"(/ {top} {value.q}.0)"
    terms = []
    for k, c in enumerate(value.poly.numer().coeffs()):
        power, factor = "x" if k == 1 else f"(^ x {k})", _signed(str(c))
        terms += [factor if k == 0 else power if c == 1 else f"(* {factor} {power})"] * (c != 0)
    return f"(root-obj (+ {' '.join(terms[::-1])}) {place_among_roots(value) + 1})"
