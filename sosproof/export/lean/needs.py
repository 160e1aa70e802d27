"""What each step of a derivation rests on: hypotheses, and the laws of functions."""

from collections.abc import Iterable

from sosproof.export.lean.functions import Law, addition_law, defining_law
from sosproof.kernel.definitions import guard
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import PARTIAL, postorder
from sosproof.kernel.theorem import Theorem

Need = Relation | Law


def inside(step: Theorem) -> Theorem:
    """Lean needs nothing of a step that only names a fact, repeats it or states more hypotheses."""
    while step.rule == "lemma" or (
        step.rule == "rewrite" and step.relation == step.premises[0].relation
    ):
        step = step.premises[0]
    return step


def premises(step: Theorem) -> list[Theorem]:
    return [inside(premise) for premise in step.premises]


def steps_behind(roots: Iterable[Theorem]) -> list[Theorem]:
    return postorder(map(inside, roots), premises)


def law_of(step: Theorem) -> Law | None:
    """The law that a `define` step uses. A guard needs none: the premises show it."""
    term, *angles = step.terms
    if term.kind in PARTIAL and step.relation == guard(term):
        return None
    return addition_law(step.relation, *angles) if angles else defining_law(term)


def needs_of(steps: Iterable[Theorem]) -> dict[Theorem, tuple[Need, ...]]:
    """For each step, in order, what it really uses."""
    needs: dict[Theorem, tuple[Need, ...]] = {}
    for step in steps:
        groups = [needs[premise] for premise in premises(step)]
        if step.rule == "assume":
            groups = [step.relations]
        elif step.rule == "define" and (law := law_of(step)):
            groups.append((law,))
        elif step.rule == "substitute":
            groups[0] = tuple(need for need in groups[0] if isinstance(need, Law))
        elif step.rule == "cases":
            cases = (step.relations[0], step.relations[0].negation())
            groups = [tuple(h for h in group if h != case) for group, case in zip(groups, cases)]
        needs[step] = tuple(dict.fromkeys(need for group in groups for need in group))
    return needs
