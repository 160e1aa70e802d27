"""A ≥ B for forms of two degrees, given that a third form u is 1, by way of Aᵏ ≥ Bᵏ·uʲ.

That claim is homogeneous and needs no equality, where the degree of u does not divide the gap.
"""

import math

from sosproof.exact.rings import degree
from sosproof.proof import rules
from sosproof.prover.facts import plus, stating
from sosproof.prover.goals import Attempt, Goal, Subgoal, briefly
from sosproof.prover.relaxations.scaling import by_degree, unit_form

_WAIT = 0.2  # seconds for a proof of lower degree
_MAX_DEGREE = 30


def homogenise_by_powers(goal: Goal) -> Attempt:
    if not goal.is_polynomial or goal.claim.sign != ">=" or len(goal.equalities) != 1:
        return None
    ring, (equality,), parts = goal.ring, goal.equalities, by_degree(goal.poly)
    if len(parts) != 2 or not (found := unit_form([equality.poly], [])):
        return None
    (low, small), (high, large), unit = *sorted(parts.items()), found[1]
    k = degree(unit) // math.gcd(high - low, degree(unit))
    if k == 1 or k * high > _MAX_DEGREE or goal.search.degree is not None:
        return None
    yield _WAIT
    scale = unit ** (k * (high - low) // degree(unit))
    if large.leading_coefficient() > 0:
        a, b, raised = large, -small, large**k - (-small) ** k * scale
    else:
        a, b, raised = small, -large, small**k * scale - (-large) ** k
    cofactor = (a**k - b**k) / goal.poly
    if not (positive := (yield from briefly(goal.claiming(stating(ring, cofactor, ">"))))):
        return None
    others = [proof for proof in goal.given if proof is not equality.proof]
    if not (proof := (yield Subgoal(goal.claiming(stating(ring, raised, ">="), others)))):
        return None
    product = plus([proof, *(goal.multiples(a**k - b**k - raised) or [])])
    return rules.cancel(product, positive, goal.claim)
