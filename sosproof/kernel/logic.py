"""Unit propagation over "this relation holds", the one step of propositional logic."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sosproof.kernel.expansion import NODE_WORK, Budget
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import postorder

Literal = tuple[Relation, bool]


def _related(relation: Relation) -> list[Relation]:
    return [relation.negation(), *(relation.parts()[1] if relation.is_formula else ())]


def _clauses(relation: Relation) -> Iterator[set[Literal]]:
    """What ties a relation to its negation and its parts. Each clause has a true literal."""
    yield {(relation, False), (relation.negation(), False)}
    if not relation.partial:
        yield {(relation, True), (relation.negation(), True)}
    if relation.is_formula:
        kind, parts = relation.parts()
        decisive = kind == "or"  # the value of one part that settles the whole
        yield from ({(part, not decisive), (relation, decisive)} for part in parts)
        yield {(relation, not decisive), *((part, decisive) for part in parts)}


def follows_by_propagation(facts: Sequence[Relation], goal: Relation, budget: Budget) -> bool:
    """Whether the facts, with the goal not holding, propagate to a contradiction."""
    containing: dict[Literal, list[set[Literal]]] = defaultdict(list)
    for relation in postorder([*facts, goal], _related):
        for clause in _clauses(relation):
            budget.spend(NODE_WORK / 8 * len(clause))
            for literal in clause:
                containing[literal].append(clause)
    known: dict[Relation, bool] = {}
    queue = [(goal, False), *((fact, True) for fact in facts)]
    for relation, value in queue:
        if known.setdefault(relation, value) != value:
            return True
        for clause in containing.pop((relation, not value), ()):
            clause.remove((relation, not value))
            if len(clause) <= 1:
                # An emptied clause would need the literal just removed, which is a contradiction.
                queue += clause or [(relation, not value)]
    return False
