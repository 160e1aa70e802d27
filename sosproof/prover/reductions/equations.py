"""An equation is two inequalities."""

from sosproof.kernel.relations import Relation
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import FALSE
from sosproof.prover.goals import Attempt, Goal, briefly


def squeezed(claim: Relation, above: Certificate, below: Certificate) -> Certificate:
    """p = q, from p ≥ q and p ≤ q."""
    positive = rules.strict(above, rules.assume(claim.negation()))
    return rules.by_contradiction(claim, rules.rewrite(rules.add(positive, below), FALSE))


def from_both_sides(goal: Goal) -> Attempt:
    if not goal.is_polynomial or goal.claim.sign != "==":
        return None
    lhs, _, rhs = claim = goal.claim
    above = yield from briefly(goal.claiming(Relation(lhs, ">=", rhs)))
    below = above and (yield from briefly(goal.claiming(Relation(lhs, "<=", rhs))))
    if not (above and below):
        return None
    return squeezed(claim, above, below)
