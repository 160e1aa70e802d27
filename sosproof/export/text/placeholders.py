"""The signs that a written proof uses beside numbers and variables.

A placeholder stands in a term as a leaf, so the kernel's arithmetic on terms serves formulas too.
"""

from dataclasses import dataclass
from typing import Any

from sosproof.kernel.terms import Term, variable


class Placeholder:
    @property
    def term(self) -> Term:
        leaf: Any = self
        return variable(leaf)

    @property
    def contents(self) -> tuple[Term, ...]:
        """The terms that are written with it."""
        return ()


@dataclass(frozen=True)
class Side(Placeholder):
    """The LHS or the RHS of the relation that a line proves."""

    name: str


@dataclass(frozen=True)
class Indeterminate(Placeholder):
    """The variable of the polynomial that defines an algebraic number."""


@dataclass(frozen=True)
class Cited(Placeholder):
    """The larger side of a numbered step, minus its smaller side."""

    label: str


@dataclass(frozen=True)
class Abbreviation(Placeholder):
    """A long term or truth value, which may depend on indices."""

    number: int
    indices: tuple[Term, ...]
    is_truth: bool

    @property
    def contents(self) -> tuple[Term, ...]:
        return self.indices


@dataclass(frozen=True)
class OrbitSum(Placeholder):
    """`body` summed over the rotations ("cyc") or permutations ("sym") of all `rows` alike.

    No rows stand for one, with every variable of the statement in alphabetical order.
    """

    group: str
    rows: tuple[tuple[Term, ...], ...]
    body: Term

    @property
    def contents(self) -> tuple[Term, ...]:
        return *(x for row in self.rows for x in row), self.body


def written_parts(term: Term) -> tuple[Term, ...]:
    return term.value.contents if isinstance(term.value, Placeholder) else term.args


def symbol(term: Term) -> Term:
    """What carries the name of a variable, a size, an index or an entry's array.

    An array has a variable for that, which differs from any scalar of its name.
    """
    if term.kind != "entry":
        return term
    name, role = term.value, f"entry {len(term.args)}"
    return variable(name._replace(assumptions=(*name.assumptions, (role, True))))
