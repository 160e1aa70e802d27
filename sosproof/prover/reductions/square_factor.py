"""q²·p ≥ 0 follows from p ≥ 0."""

import math

from sosproof.proof import rules
from sosproof.prover.facts import stating
from sosproof.prover.goals import Attempt, Goal, briefly


def without_square_factor(goal: Goal) -> Attempt:
    if not goal.is_polynomial or goal.claim.sign != ">=":
        return None
    p, ring = goal.poly, goal.ring
    root = math.prod((factor ** (k // 2) for factor, k in p.factor_squarefree()[1]), start=p**0)
    if len(root) < 2:
        return None
    proof = yield from briefly(goal.claiming(stating(ring, p / root**2, ">=")))
    return proof and rules.rewrite(rules.multiply(rules.square(ring.term(root)), proof), goal.claim)
