"""Sentences of words and formulas, before they are set as text or as LaTeX."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sosproof.export.text.placeholders import symbol, written_parts
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import Term, Variable, is_variable, postorder


class Name(NamedTuple):
    """The name of a lemma or of an idea: text from outside."""

    text: str


class Code(NamedTuple):
    text: str


class Listed(NamedTuple):
    """`a, b, c > 0`; with the op "in", the indices that run up to a size."""

    variables: tuple[Term, ...]
    op: str
    bound: Term


Part = str | Name | Code | Listed | Relation | Term


class Line(NamedTuple):
    """`head` is a word such as "Claim:", the number of a step in brackets, or empty."""

    head: str
    parts: Sequence[Part]


def relations_in(lines: Iterable[Line]) -> list[Relation]:
    return [part for line in lines for part in line.parts if isinstance(part, Relation)]


def terms_in(lines: Sequence[Line]) -> list[Term]:
    """Every term that is written in the lines."""
    listed = [part for line in lines for part in line.parts if isinstance(part, Listed)]
    roots = sides(relations_in(lines)) + [x for part in listed for x in part.variables]
    return postorder(roots, written_parts)


def symbols_in(lines: Sequence[Line]) -> list[Term]:
    return list(dict.fromkeys(symbol(t) for t in terms_in(lines) if isinstance(t.value, Variable)))


def separated(items: Iterable[Part], separator: str = ", ") -> list[Part]:
    return [part for item in items for part in (separator, item)][1:]


def conjunction(items: Sequence[Part], separator: str = " and ") -> list[Part]:
    """The items in a row, with brackets round any that has an "and" or an "or" of its own."""
    parts: list[Part] = []
    for item in items:
        is_compound = len(items) > 1 and isinstance(item, Relation) and item.is_formula
        parts += [separator, "(", item, ")"] if is_compound else [separator, item]
    return parts[1:]


def conditions(relations: Iterable[Relation], separator: str = " and ") -> list[Part]:
    """The relations, with those that bound variables alike as one."""
    groups: dict[object, list[Relation]] = {}
    for each in relations:
        bound = is_variable(each.lhs) and each.rhs.kind == "const"
        groups.setdefault((each.op, each.rhs) if bound else each, []).append(each)
    items = [
        Listed(tuple(each.lhs for each in group), *group[0][1:]) if len(group) > 1 else group[0]
        for group in groups.values()
    ]
    return conjunction(items, separator)


def provided(hypotheses: Sequence[Relation]) -> list[Part]:
    return ["If ", *conditions(hypotheses), ", then "] if hypotheses else []


def statement(claims: Sequence[Relation], given: Sequence[Relation]) -> list[Line]:
    lines = [Line("Given:", conditions(given, "; "))] if given else []
    return [*lines, Line("Claim:", conjunction(claims))]
