"""A claim holds if its negation contradicts the facts."""

from sosproof.proof import rules
from sosproof.prover.facts import IMPOSSIBLE
from sosproof.prover.goals import Attempt, Goal, Subgoal

_HANDICAP = 8  # for an inequality, which nearly always has a direct proof


def by_contradiction(goal: Goal) -> Attempt:
    if not goal.is_polynomial or goal.poly.is_constant():
        return None
    if goal.search.degree is not None:
        if goal.claim.sign == "!=":
            goal.search.effort.obstacle = "a claim with != has no plain SOS proof; omit degree"
        return None
    direct = goal.claim.sign in (">=", ">")
    if direct and not goal.given:
        return None
    yield 0.002 * direct
    opposite = goal.assuming(goal.claim.negation()).claiming(IMPOSSIBLE)
    false = yield Subgoal(opposite, handicap=_HANDICAP if direct else 1, refutable=False)
    return rules.by_contradiction(goal.claim, false) if false else None
