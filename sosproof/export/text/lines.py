"""Sentences of words and formulas, before they are set as text or as LaTeX."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import Term
from sosproof.kernel.theorem import Theorem


class Name(NamedTuple):
    """The name of a lemma: text from outside."""

    text: str


class Code(NamedTuple):
    text: str


class Listed(NamedTuple):
    """`a, b, c > 0`."""

    variables: tuple[Term, ...]
    op: str
    bound: Term


Part = str | Name | Code | Listed | Relation


class Line(NamedTuple):
    """`head` is a word such as "Claim:", the number of a step in brackets, or empty."""

    head: str
    parts: Sequence[Part]


def separated(items: Iterable[Part], separator: str = ", ") -> list[Part]:
    return [part for item in items for part in (separator, item)][1:]


def conditions(relations: Iterable[Relation], separator: str = " and ") -> list[Part]:
    """The relations, with those that bound variables alike as one."""
    groups: dict[object, list[Relation]] = {}
    for each in relations:
        bound = each.lhs.kind == "var" and each.rhs.kind == "const"
        groups.setdefault((each.op, each.rhs) if bound else each, []).append(each)
    items = [
        Listed(tuple(each.lhs for each in group), *group[0][1:]) if len(group) > 1 else group[0]
        for group in groups.values()
    ]
    return separated(items, separator)


def provided(hypotheses: Sequence[Relation]) -> list[Part]:
    return ["If ", *conditions(hypotheses), ", then "] if hypotheses else []


def statement(theorem: Theorem) -> list[Line]:
    given = [Line("Given:", conditions(theorem.hypotheses, "; "))] if theorem.hypotheses else []
    return [*given, Line("Claim:", separated(theorem.conclusions, " and "))]


def lemma_line(theorem: Theorem, head: str) -> Line:
    name: list[Part] = ["(", Name(theorem.name), "): "] if theorem.name else []
    parts = [*name, *provided(theorem.hypotheses), theorem.relation, "."]
    return Line(head + ":" * (not name), parts)
