"""Signs that a written proof uses beside the variables, as leaves of ordinary terms."""

from dataclasses import dataclass
from typing import Any

from sosproof.kernel.terms import Term, variable


@dataclass(frozen=True)
class Side:
    """The LHS or the RHS of the relation that a line proves."""

    name: str


@dataclass(frozen=True)
class Cited:
    """The larger side of a numbered step, minus its smaller side."""

    label: str


@dataclass(frozen=True)
class Abbreviation:
    number: int


@dataclass(frozen=True)
class OrbitSum:
    """`body` summed over the rotations ("cyc") or permutations ("sym") of all `rows` alike.

    No rows stand for one, with every variable of the statement in alphabetical order.
    """

    group: str
    rows: tuple[tuple[Term, ...], ...]
    body: Term


def mark(sign: Side | Cited | Abbreviation | OrbitSum) -> Term:
    leaf: Any = sign
    return variable(leaf)


def holds(term: Term, kind: type) -> bool:
    return isinstance(term.value, kind)
