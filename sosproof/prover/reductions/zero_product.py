"""If an equality factors, one factor or the other is zero."""

from sosproof.proof import rules
from sosproof.prover.facts import positive_square, routine, stating
from sosproof.prover.goals import SIDE_TRIES, Attempt, Goal, Subgoal

_WAIT = 0.02  # seconds for a direct proof, which reads better
_MAX_SPLITS = 4


def split_zero_product(goal: Goal) -> Attempt:
    if not goal.is_polynomial or not goal.equalities or goal.search.degree is not None:
        return None
    if goal.path.count(split_zero_product) == _MAX_SPLITS:
        return None
    yield _WAIT
    for fact in goal.equalities:
        if len(factors := fact.poly.factor()[1]) > 1:
            break
    else:
        return None
    factor = factors[0][0]
    case, other = (stating(goal.ring, poly, "==") for poly in (factor, fact.poly / factor))
    nonzero = positive_square(rules.assume(case.negation()))
    cofactor = routine(rules.cancel(rules.equality(fact.proof, case.lhs), nonzero, other))
    rest = goal.claiming(goal.claim, [proof for proof in goal.given if proof is not fact.proof])
    if_zero = yield Subgoal(rest.assuming(case), 4 * SIDE_TRIES)
    if_not = if_zero and (yield Subgoal(rest.knowing(cofactor), 4 * SIDE_TRIES))
    return rules.cases(case, if_zero, if_not) if if_zero and if_not else None
