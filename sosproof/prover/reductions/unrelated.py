"""Hypotheses that share no variable with the claim, even through others, matter only if they
contradict each other."""

from collections import defaultdict
from collections.abc import Sequence

from flint import fmpq

from sosproof.kernel.relations import sides
from sosproof.kernel.terms import Term, postorder, variables_of
from sosproof.prover.facts import IMPOSSIBLE, ex_falso
from sosproof.prover.goals import Attempt, Counterexample, Goal, Subgoal

_FIRST_TRIES = 2  # to find a point of the unrelated hypotheses


def connected(parts: Sequence[Sequence[Term]]) -> list[list[int]]:
    """The indices of lists of terms, in groups that share no variable. The first has index 0."""
    neighbours: dict[int | Term, list[int | Term]] = defaultdict(list)
    for k, part in enumerate(parts):
        for x in variables_of(part):
            neighbours[k].append(x)
            neighbours[x].append(k)
    groups: list[list[int]] = []
    seen: set[int] = set()
    for k in range(len(parts)):
        if k not in seen:
            start: list[int | Term] = [k]
            reached = postorder(start, neighbours.__getitem__)
            groups.append(sorted(node for node in reached if isinstance(node, int)))
            seen.update(groups[-1])
    return groups


def drop_unrelated(goal: Goal) -> Attempt:
    if not goal.given or not goal.is_arithmetic:
        return None
    own, *others = connected([sides([each]) for each in (goal.claim, *goal.hypotheses)])
    if not others or (len(others) == 1 and not variables_of(sides([goal.claim]))):
        return None
    # A group with a point is settled. The others are searched in full if the claim is not proved.
    values: dict[Term, fmpq] = {}
    unsettled = []
    for group in others:
        rest = goal.claiming(IMPOSSIBLE, [goal.given[k - 1] for k in group])
        if outcome := (yield Subgoal(rest, _FIRST_TRIES)):
            return ex_falso(outcome, goal.claim)
        if isinstance(outcome, Counterexample):
            values |= outcome.values
        else:
            unsettled.append(rest)
    related = goal.claiming(goal.claim, [goal.given[k - 1] for k in own[1:]])
    for each in (related, *unsettled):
        if outcome := (yield Subgoal(each, replaces=not unsettled)):
            return outcome if each is related else ex_falso(outcome, goal.claim)
        values |= outcome.values if isinstance(outcome, Counterexample) else {}
    yield Counterexample(values)
    return None
