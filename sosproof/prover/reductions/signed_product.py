"""A fact f·h ≥ 0 with a linear factor f has the cases f > 0, f < 0 and f = 0.

Those of absolute values of quotients are such products, and they end as linear facts.
"""

from sosproof.exact.rings import degree
from sosproof.proof import rules
from sosproof.prover.facts import IMPOSSIBLE, ex_falso, routine, stating
from sosproof.prover.goals import Attempt, Goal, Subgoal
from sosproof.prover.reductions.evident import evidently
from sosproof.prover.reductions.relaxation import relax
from sosproof.prover.reductions.roots.pieces import split_piece

_WAIT, _SHORT_WAIT = 0.5, 0.02  # seconds for a direct proof, which reads better
_HANDICAP = 0.3


def split_signed_product(goal: Goal) -> Attempt:
    if not goal.is_polynomial or goal.search.degree is not None or goal.claim == IMPOSSIBLE:
        return None
    products = [f for f in goal.facts if f.sign in (">=", ">") and degree(f.poly) > 1]
    if not products or not set(goal.named).isdisjoint(goal.ring.variables):
        return None
    is_expected = split_piece in goal.path
    if split_signed_product not in goal.path:
        yield _SHORT_WAIT if is_expected else _WAIT
    pairs = [(fact, f) for fact in products for f, _ in fact.poly.factor()[1] if degree(f) == 1]
    if not pairs:
        return None
    (fact, f), ring = pairs[0], goal.ring
    others = [each.proof for each in goal.facts if each is not fact]
    linear = [each.proof for each in goal.facts if degree(each.poly) == 1]

    def case(side: int) -> Attempt:
        sign = rules.assume(stating(ring, (side or 1) * f, ">" if side else "=="))
        empty = goal.claiming(IMPOSSIBLE, [*linear, sign])
        if false := (yield Subgoal(empty, 1, refutable=False, only=[evidently, relax])):
            return routine(ex_falso(false, goal.claim))
        rest = stating(ring, side * fact.poly / f, fact.sign)
        known = [sign, routine(rules.cancel(fact.proof, sign, rest))] if side else [sign]
        simpler = goal.claiming(goal.claim, others + known)
        return (yield Subgoal(simpler, handicap=_HANDICAP if is_expected else 1)) or None

    above = yield from case(1)
    below = above and (yield from case(-1))
    zero, positive = stating(ring, f, "=="), stating(ring, f, ">")
    nonzero = [p.proof for p in goal.facts if p.sign == "!=" and p.poly in (f, -f)]
    if not (above and below):
        return None
    weak = rules.rewrite(rules.assume(positive.negation()), stating(ring, -f, ">="))
    differs = (
        rules.rewrite(nonzero[0], zero.negation()) if nonzero else rules.assume(zero.negation())
    )
    below = rules.substitute(below, {}, [rules.strict(weak, differs)])
    proof = rules.cases(positive, above, below)
    if nonzero:
        return proof
    at_zero = yield from case(0)
    return at_zero and rules.cases(zero, at_zero, proof)
