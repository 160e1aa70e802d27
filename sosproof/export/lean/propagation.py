"""A `logic` step as a proof term: the inferences of unit propagation that reach its contradiction.

A literal is a relation, and whether it holds. A clause comes with its refutation: the proof of
`False` from proofs that each of its literals fails.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from sosproof.export.lean.names import indexed
from sosproof.export.lean.notation import Data
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import postorder

Literal = tuple[Relation, bool]


class _Clause(NamedTuple):
    """`failures` are the opposites of its literals."""

    failures: Sequence[Literal]
    refute: Callable[..., str]


def _nested(join: str, proofs: Sequence[str]) -> str:
    return reduce(lambda rest, proof: f"({join} {proof} {rest})", reversed(proofs))


def _clauses(relation: Relation, data: Data) -> Iterator[_Clause]:
    def about(other: Relation, rule: str, holds: bool, other_holds: bool) -> _Clause:
        def refute(x: str, y: str) -> str:
            return f"{rule} {data.fact(relation)} {data.fact(other)} {x} {y}"

        return _Clause([(relation, holds), (other, other_holds)], refute)

    yield about(relation.negation(), "clash", True, True)
    if not relation.partial:
        yield about(relation.negation(), "neither", False, False)
    if not relation.is_formula:
        return
    kind, parts = relation.parts()
    all_hold = kind == "and"
    for place, part in enumerate(parts):
        yield about(
            part, f"{'conjunct' if all_hold else 'disjunct'} {place}", all_hold, not all_hold
        )
    failures = [(relation, not all_hold), *((part, all_hold) for part in parts)]
    if all_hold:
        yield _Clause(failures, lambda fails, *holds: f"{fails} {_nested('each', holds)}")
    else:
        yield _Clause(failures, lambda holds, *fails: f"{_nested('nor', fails)} {holds}")


def _opposite(literal: Literal) -> Literal:
    return literal[0], not literal[1]


def _propagate(start: Sequence[Literal], data: Data) -> tuple[dict[Literal, _Clause], _Clause]:
    """The clause that gave each derived literal, and the one that fails in the end."""

    def related(each: Relation) -> list[Relation]:
        return [each.negation(), *(each.parts()[1] if each.is_formula else ())]

    watching: dict[Literal, list[tuple[_Clause, set[Literal]]]] = defaultdict(list)
    for relation in postorder([relation for relation, _ in start], related):
        for clause in _clauses(relation, data):
            waiting = set(clause.failures)
            for literal in waiting:
                watching[literal].append((clause, waiting))
    reasons: dict[Literal, _Clause] = {}
    queue, queued, done = list(start), set(start), set()
    for literal in queue:
        if _opposite(literal) in done:
            both = [(literal[0], False), (literal[0], True)]
            return reasons, _Clause(both, "{} {}".format)
        done.add(literal)
        for clause, waiting in watching.pop(literal, ()):
            waiting.discard(literal)
            if not waiting:
                return reasons, clause
            if len(waiting) == 1 and (new := _opposite(*waiting)) not in queued:
                reasons[new] = clause
                queued.add(new)
                queue.append(new)
    raise AssertionError("The kernel accepted this step.")


def propagated(goal: Relation, premises: Mapping[Relation, str], data: Data) -> str:
    """The proof of the goal, given the proof of each premise."""
    reasons, conflict = _propagate([(goal, False), *((each, True) for each in premises)], data)

    def causes(literal: Literal) -> list[Literal]:
        failures = reasons[literal].failures if literal in reasons else ()
        return [each for each in failures if each != _opposite(literal)]

    names = {(goal, False): "k₀"}
    lines = ["by", "refine fun ρ v => Classical.byContradiction fun k₀ => ?_"]
    for literal in postorder(conflict.failures, causes):
        if literal in names:
            continue
        relation, holds = literal
        truth = f"F.At p ρ {data.fact(relation)}"
        if literal in reasons:
            clause = reasons[literal]
            proofs = [
                "k" if each == _opposite(literal) else names[each] for each in clause.failures
            ]
            opening = "Classical.byContradiction fun (k : ¬{})" if holds else "fun (k : {})"
            proof = f"{opening.format(truth)} => {clause.refute(*proofs)}"
        else:
            proof = f"{premises[relation]} ρ v"
        names[literal] = indexed("k", len(names))
        lines.append(f"have {names[literal]} : {'' if holds else '¬'}{truth} := {proof}")
    lines.append(f"exact {conflict.refute(*(names[each] for each in conflict.failures))}")
    return "\n  ".join(lines)
