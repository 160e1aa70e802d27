"""A claim whose coefficients are beyond floating point is divided by the largest."""

from flint import fmpq

from sosproof.exact.rings import largest
from sosproof.proof import rules
from sosproof.prover.facts import stating, times
from sosproof.prover.goals import Attempt, Goal, Subgoal

_HUGE = fmpq(10**50)


def rescale(goal: Goal) -> Attempt:
    if not goal.is_polynomial or 1 / _HUGE < (size := largest(goal.poly)) < _HUGE:
        return None
    smaller = goal.claiming(stating(goal.ring, goal.poly / size, goal.claim.sign))
    proof = yield Subgoal(smaller, replaces=True)
    return rules.rewrite(times(size, [proof]), goal.claim) if proof else None
