"""E[...] over an arbitrary distribution, as a weighted sum over finitely many outcomes."""

from collections.abc import Sequence

from sosproof.errors import InputError
from sosproof.kernel.terms import ONE, ZERO, Variable, postorder
from sosproof.syntax.drafts import (
    Node,
    Series,
    drafts_in,
    fresh,
    node,
    rewritten,
    two_readings,
)
from sosproof.syntax.names import one_family
from sosproof.syntax.sums.axes import OUTCOMES


def _symbols(roots: Sequence[Node], stop: str = "") -> set[Variable]:
    """The variables and arrays in the roots, but not their indices or the limits of sums."""

    def children(each: Node) -> Sequence[Node]:
        if each.kind in (stop, "at", "kronecker"):
            return ()
        return each.args[:1] if each.kind == "series" else each.args

    return {each.value for each in postorder(roots, children) if each.kind in ("var", "at")}


def _expectations(roots: Sequence[Node]) -> list[Node]:
    return [draft for draft in drafts_in(roots) if draft.kind == "expectation"]


def _random(roots: Sequence[Node]) -> set[Variable]:
    """What stands inside an E, and never outside it in a relation that has one.

    If any of those is a capital, just the capitals.
    """
    averaged = [root for root in roots if _expectations([root])]
    inside = _symbols(_expectations(roots))
    candidates = inside - _symbols(averaged, stop="expectation")
    if capitals := {label for label in candidates if label.name[0].isupper()}:
        return capitals
    if not candidates:
        raise InputError(
            "Nothing is random: each symbol inside E[...] also stands outside it, in a relation "
            "with an expectation. Give the expectation a name there, as in 'm = E[X]; X <= 2*m'."
        )
    names = sorted(label.name for label in candidates)
    initials = {name[0] for name in names}
    if len(initials) > 1 and not one_family(initials):
        raise two_readings(
            f"E[...] of {', '.join(names)}",
            "that all are random (write each as a capital)",
            "that some are constants (write only the random ones as capitals)",
        )
    return candidates


def without_expectations(
    roots: Sequence[Node], labels: Sequence[Variable]
) -> tuple[list[Node], list[Node]]:
    """The roots with a sum for each E, and the hypotheses that make its weights a distribution."""
    random = _random(roots)
    (outcome,), (weights,) = fresh("stω", labels), fresh("pqw", labels)
    weight = node("at", weights.value, outcome)

    def summed(body: Node) -> Node:
        return node("series", Series("add", outcome.value), body, ONE, *fresh(OUTCOMES, labels))

    def at_outcome(each: Node) -> Node:
        if each.kind in ("var", "at") and each.value in random:
            return node("at", each.value, outcome, *each.args)
        return summed(node("mul", None, weight, *each.args)) if each.kind == "expectation" else each

    distribution = [node("compare", ">=", weight, ZERO), node("compare", "==", summed(weight), ONE)]
    return rewritten(roots, at_outcome), distribution
