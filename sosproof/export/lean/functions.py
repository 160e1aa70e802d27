"""Roots, pieces, sines and algebraic numbers, which Lean's own library lacks for a field.

Each is a parameter of the theorem, and what the proof uses of it is a hypothesis: its *law*, which
is the kernel's definition of the function, for all arguments.
"""

from collections.abc import Hashable
from typing import NamedTuple

from sosproof.errors import InputError
from sosproof.export.lean.names import indexed
from sosproof.kernel.definitions import definition
from sosproof.kernel.expansion import Budget
from sosproof.kernel.relations import Relation, formula
from sosproof.kernel.terms import Term, Variable, apply, replace, root, variable

FUNCTIONS = frozenset({"root", "abs", "max", "min", "sin", "cos", "algebraic"})
_SLOT = -2  # in place of a Dummy's index, which no sympy symbol has


def slot(number: int) -> Term:
    """A variable of our own, such as the argument of a law."""
    return variable(Variable(str(number), dummy=_SLOT))


def is_slot(term: Term) -> bool:
    return term.kind == "var" and term.value.dummy == _SLOT


X, Y = slot(0), slot(1)


class Law(NamedTuple):
    """A relation that holds for all values of its `arity` slots, read as Lean reads it."""

    relation: Relation
    arity: int


def function_key(term: Term) -> Hashable:
    return term if term.kind == "algebraic" else (term.kind, term.value, "function")


def function_name(term: Term, number: int) -> str:
    if term.kind == "root":
        return "sqrt" if term.value == 2 else f"root{term.value}"
    return indexed("α", number) if term.kind == "algebraic" else term.kind


def arity(term: Term) -> int:
    """A maximum of several terms is written as maxima of two."""
    return {"algebraic": 0, "max": 2, "min": 2}.get(term.kind, 1)


def arguments(term: Term) -> tuple[Term, ...]:
    if len(term.args) < arity(term):
        raise InputError(f"The Lean export needs two or more terms in each {term.kind}.")
    return term.args if arity(term) else ()


def defining_law(term: Term) -> Law:
    if term.kind == "root":
        guard, *facts = definition(root(X, term.value), budget=Budget())
        return Law(formula("implies", guard, formula("and", *facts)), 1)
    general = apply(term.kind, *(X, Y)[: arity(term)]) if arity(term) else term
    facts = definition(general, budget=Budget())
    if term.kind in ("max", "min"):
        facts = [formula("and", *facts[:2]), facts[2]]  # as the library's `extremal` has them
    return Law(formula("and", *facts) if facts[1:] else facts[0], arity(term))


def addition_law(fact: Relation, first: Term, second: Term) -> Law:
    """The law behind this fact on the sine or cosine of a sum or difference of two angles."""
    for angle in (X + Y, X - Y):
        (general,) = definition(apply(fact.lhs.kind, angle), X, Y, budget=Budget())
        if replace([general.rhs], {X: first, Y: second})[0] is fact.rhs:
            break
    return Law(general, 2)
