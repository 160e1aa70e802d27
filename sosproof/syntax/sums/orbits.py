"""Cyclic and symmetric sums and products, written out."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations

from sosproof.errors import InputError
from sosproof.kernel.terms import Term
from sosproof.syntax.drafts import (
    Node,
    drafts_in,
    folded,
    nodes_in,
    replaced,
    rewritten,
    two_readings,
)
from sosproof.syntax.names import runs_of
from sosproof.syntax.sums.indices import MAX_WRITTEN_OUT

_USUAL_LENGTH = 3


def _variables(roots: Sequence[Node]) -> dict[str, Term]:
    terms = [each for each in nodes_in(roots) if isinstance(each, Term)]
    return {term.value.name: term for term in terms if term.kind == "var"}


def _may_join(other: Term, row: Sequence[Term], given: Sequence[Node]) -> bool:
    """Whether a variable may be one of the row: a hypothesis has both, or treats them alike."""
    if "".join(term.value.name for term in (*row, other)) == "xyzt":
        return True
    swap: dict[Node, Node] = {other: row[0], row[0]: other}
    given = [each for each in given if each.kind != "real"]
    own = {each: set(nodes) for each in given if other in (nodes := nodes_in([each]))}
    return any(replaced(each, swap) in given or nodes & set(row) for each, nodes in own.items())


def _implied_row(
    orbits: Sequence[Node], roots: Sequence[Node], given: Sequence[Node]
) -> tuple[Term, ...]:
    """The variables of a sum that lists none: the problem's one run of consecutive names."""
    variables, inside = _variables(roots), _variables(orbits)
    runs = [run for run in runs_of(variables) if len(run) > 1 and inside.keys() & set(run)]
    sign = ("Σ" if orbits[0].value.fold == "add" else "Π") + orbits[0].value.group
    everything = ",".join(name for run in runs_of(variables) for name in run)
    if len(runs) != 1:
        rows = ";".join(",".join(run) for run in runs) or everything
        raise InputError(f"It is not clear what {sign} runs over. List it: {sign}{{{rows}}}.")
    (run,) = runs
    row, listed = tuple(variables[name] for name in run), f"{sign}{{{','.join(run)}}}"
    others = [term for name, term in variables.items() if name not in run]
    if any(_may_join(other, row, given) for other in others):
        raise two_readings(sign, listed, f"a longer cycle, such as {sign}{{{everything}}}")
    if len(run) < _USUAL_LENGTH and not set(run) <= _variables(given).keys():
        raise two_readings(sign, listed, "a cycle with a third variable, listed likewise")
    return row


def _arrangements(group: str, count: int) -> Iterator[Sequence[int]]:
    if group == "sym":
        return permutations(range(count))
    return ([(start + k) % count for k in range(count)] for start in range(count))


def without_orbits(roots: Sequence[Node], given: Sequence[Node]) -> list[Node]:
    """`roots` are all the parts of a problem, and `given` its hypotheses."""
    unlisted = [each for each in drafts_in(roots) if each.kind == "orbit" and not each.value.rows]
    implied = [_implied_row(unlisted, roots, given)] if unlisted else []
    left = MAX_WRITTEN_OUT

    def written_out(each: Node) -> Node:
        nonlocal left
        if each.kind != "orbit":
            return each
        own = each.value.rows or implied
        members = [x for row in own for x in row]
        if len({len(row) for row in own}) != 1 or len(set(members)) < len(members):
            raise InputError("List different variables after Σ, in rows of one length: {a,b;x,y}.")
        count, body = len(own[0]), each.args[0]
        copies = math.factorial(count) if each.value.group == "sym" else count
        left -= copies * len(nodes_in([body]))
        if left < 0:
            raise InputError(f"Written out, it is past the limit of {MAX_WRITTEN_OUT:,} parts.")
        moves = (
            {x: row[k] for row in own for x, k in zip(row, order)}
            for order in _arrangements(each.value.group, count)
        )
        return folded(each.value.fold, [replaced(body, dict(move)) for move in moves])

    return rewritten(roots, written_out)
