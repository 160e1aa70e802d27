"""A tiny margin at a simple point is hard for a solver, while a zero there is easy."""

from flint import fmpq

from sosproof.proof import rules
from sosproof.prover.facts import stating
from sosproof.prover.goals import Attempt, Goal, briefly
from sosproof.prover.points.grid import Condition
from sosproof.sdp.relaxation import normalised

_TINY = fmpq(1, 10**6)  # beside the largest coefficient


def without_margin(goal: Goal) -> Attempt:
    if not goal.is_polynomial or goal.claim.sign not in (">=", ">") or goal.poly.is_constant():
        return None
    p = goal.poly
    points = goal.simple_points(Condition(_TINY - normalised(p), ">"), most=50)
    if (margin := min((p(*point) for point in points), default=0)) <= 0:
        return None
    proof = yield from briefly(goal.claiming(stating(goal.ring, p - margin, ">=")))
    return proof and rules.rewrite(rules.add(proof, rules.constant(margin)), goal.claim)
