"""Relations between terms."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from flint import fmpq

from sosproof.kernel.terms import Term, evaluate, replace

COMPARE = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
}
_NEGATION = {">=": "<", ">": "<=", "<=": ">", "<": ">=", "==": "!=", "!=": "=="}
_TURNED = {"<=": ">=", "<": ">"}


class Relation(NamedTuple):
    """`lhs op rhs`, which says the same as `difference sign 0`.

    It holds at a point where none of its denominators is zero and the comparison is true.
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

    def negation(self) -> Relation:
        return Relation(self.lhs, _NEGATION[self.op], self.rhs)

    def holds_at(self, point: Mapping[Term, fmpq]) -> bool:
        try:
            return bool(COMPARE[self.op](*evaluate((self.lhs, self.rhs), point)))
        except ZeroDivisionError:
            return False


def implies(sign: str, weaker: str) -> bool:
    """Whether `p sign 0` gives `p weaker 0`."""
    return sign == weaker or (sign, weaker) in {(">", ">="), (">", "!="), ("==", ">=")}


def sides(relations: Iterable[Relation]) -> list[Term]:
    return [side for relation in relations for side in (relation.lhs, relation.rhs)]


def replace_in(relations: Sequence[Relation], images: Mapping[Term, Term]) -> list[Relation]:
    new = iter(replace(sides(relations), images))
    return [Relation(next(new), relation.op, next(new)) for relation in relations]
