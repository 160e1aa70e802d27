"""Relations between terms, and formulas, which are relations about a truth value."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sosproof.kernel.evaluation import Point, holds_everywhere
from sosproof.kernel.terms import COMPARE as COMPARE
from sosproof.kernel.terms import LOGICAL, ONE, Term, comparison, connective, replace

_NEGATION = {">=": "<", ">": "<=", "<=": ">", "<": ">=", "==": "!=", "!=": "=="}
_TURNED = {"<=": ">=", "<": ">"}


class Relation(NamedTuple):
    """`lhs op rhs`, which says the same as `difference sign 0`.

    It holds at a point if, for every value of its free indices, both sides are defined there and
    the comparison is true. A formula is the relation `f == 1` for a truth value f.
    """

    lhs: Term
    op: str
    rhs: Term

    @property
    def sign(self) -> str:
        """One of ">=", ">", "==" and "!="."""
        return _TURNED.get(self.op, self.op)

    @property
    def difference(self) -> Term:
        return self.rhs - self.lhs if self.op in _TURNED else self.lhs - self.rhs

    @property
    def fractional(self) -> bool:
        return self.lhs.fractional or self.rhs.fractional

    @property
    def partial(self) -> bool:
        return self.lhs.partial or self.rhs.partial

    @property
    def kinds(self) -> frozenset[str]:
        return self.lhs.kinds | self.rhs.kinds

    @property
    def free(self) -> frozenset[Term]:
        return self.lhs.free | self.rhs.free

    @property
    def is_formula(self) -> bool:
        return self.lhs.kind in LOGICAL and self.rhs is ONE and self.op in ("==", "!=")

    @property
    def truth(self) -> Term:
        """The truth value that is 1 where the relation holds."""
        if not self.is_formula:
            return comparison(*self)
        return self.lhs if self.op == "==" else connective("not", self.lhs)

    def parts(self) -> tuple[str, list[Relation]]:
        """A formula as "and" or "or" of relations, with any negation pushed one level in."""
        kind, args = self.lhs.kind, self.lhs.args
        parts = [asserted(arg) for arg in ([self.lhs] if kind == "compare" else args)]
        if kind in ("not", "implies"):
            parts[0] = parts[0].negation()
        if self.op == "!=":
            parts = [part.negation() for part in parts]
        return "or" if (kind in ("or", "implies")) == (self.op == "==") else "and", parts

    def negation(self) -> Relation:
        """The opposite comparison. Where a side is undefined, neither of the two holds."""
        return Relation(self.lhs, _NEGATION[self.op], self.rhs)

    def holds_at(self, point: Point) -> bool:
        return holds_everywhere(self.truth, point)


def asserted(truth: Term) -> Relation:
    """The relation that holds where a truth value is 1."""
    if truth.kind == "compare":
        return Relation(truth.args[0], truth.value, truth.args[1])
    return Relation(truth, "==", ONE)


def formula(kind: str, *parts: Relation) -> Relation:
    """The relations joined by "and", "or" or "implies", or one under "not"."""
    return asserted(connective(kind, *(part.truth for part in parts)))


def implies(sign: str, weaker: str) -> bool:
    """Whether `p sign 0` gives `p weaker 0`."""
    return sign == weaker or (sign, weaker) in {(">", ">="), (">", "!="), ("==", ">=")}


def sides(relations: Iterable[Relation]) -> list[Term]:
    return [side for relation in relations for side in (relation.lhs, relation.rhs)]


def replace_in(relations: Sequence[Relation], images: Mapping[Term, Term]) -> list[Relation]:
    new = iter(replace(sides(relations), images))
    return [Relation(next(new), relation.op, next(new)) for relation in relations]
