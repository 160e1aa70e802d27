"""Indices as a paper has them: each range said once, and no letter bound inside its own scope."""

from collections.abc import Collection, Sequence

from sosproof.export.text.factoring import alphabetical
from sosproof.export.text.lines import Line, Listed, Part, relations_in, separated, terms_in
from sosproof.export.text.placeholders import Placeholder
from sosproof.kernel.expansion import Budget
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.substitution import renamed
from sosproof.kernel.terms import Term, Variable, index, rebuild, subterms, summation

_LETTERS = "ijklprstuv"


def index_ranges(lines: Sequence[Line]) -> list[Line]:
    """What the sizes and the indices in the lines range over, said once."""
    terms = sorted((t for t in terms_in(lines) if t.kind in ("size", "index")), key=alphabetical)
    parts: list[Part] = []
    for size in (term for term in terms if term.kind == "size"):
        parts += ["; " if parts else "Here ", size, " is any positive integer"]
        if indices := tuple(term for term in terms if size in term.args):
            parts += [" and ", Listed(indices, "in", size)]
    free = {i for relation in relations_in(lines) for i in relation.free}
    if free:
        parts += [". Each relation holds for all ", *separated(sorted(free, key=alphabetical))]
    return [Line("", [*parts, "."])] if parts else []


def _rebound(term: Term, scope: frozenset[Term], taken: Collection[Term]) -> Term:
    """The term with a new letter for each sum whose index already means something in `scope`."""
    if "sum" not in term.kinds:
        return term
    if term.kind != "sum":
        return rebuild(term.kind, term.value, [_rebound(arg, scope, taken) for arg in term.args])
    body, bound = term.args
    inside = subterms([body]) if bound in scope else []
    # A placeholder may hide the index, which could then not be renamed.
    if inside and not any(isinstance(part.value, Placeholder) for part in inside):
        for new in (index(letter, bound.args[0]) for letter in _LETTERS):
            namesakes = {part for part in taken if part.value.name == new.value.name}
            if new not in scope and new not in inside and namesakes <= {new}:
                (body,), bound = renamed([body], {bound: new}, Budget()), new
                break
    return summation(_rebound(body, scope | {bound}, taken), bound)


def without_shadowing(lines: Sequence[Line], others: Sequence[Line]) -> list[Line]:
    """Σᵢ xᵢ(xᵢ - Σⱼ xⱼ) in place of Σᵢ xᵢ(xᵢ - Σᵢ xᵢ), with no letter of the `others` misused."""
    taken = [term for term in terms_in([*lines, *others]) if isinstance(term.value, Variable)]

    def rebound(part: Part) -> Part:
        if not isinstance(part, Relation):
            return part
        lhs, rhs = (_rebound(side, part.free, taken) for side in sides([part]))
        return Relation(lhs, part.op, rhs)

    return [line._replace(parts=[*map(rebound, line.parts)]) for line in lines]
