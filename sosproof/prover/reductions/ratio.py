"""An equation u = v between forms of two degrees, as in a + b + c = abc, makes u/v stand for 1.

Powers of it make the claim homogeneous, which then needs no equation.
"""

from sosproof.proof import rules
from sosproof.prover.facts import plus, stating
from sosproof.prover.goals import Attempt, Goal, Subgoal
from sosproof.prover.reductions.roots.signs import Signs
from sosproof.prover.reductions.roots.tower import Tower
from sosproof.prover.relaxations.scaling import by_degree, is_homogeneous

_WAIT, _HANDICAP = 0.03, 0.5  # seconds for a proof of lower degree
_MAX_DEGREE = 30


def homogenise_by_ratio(goal: Goal) -> Attempt:
    if not goal.is_polynomial or goal.claim.sign not in (">=", ">") or len(goal.equalities) != 1:
        return None
    ring, (equality,), parts = goal.ring, goal.equalities, by_degree(goal.poly)
    sides = by_degree(equality.poly)
    if len(sides) != 2 or 0 in sides or len(parts) < 2 or goal.search.degree is not None:
        return None
    if homogenise_by_ratio in goal.path:
        return None
    (low, v), (high, u) = sorted(sides.items())
    u, v = (u, -v) if u.leading_coefficient() > 0 else (-u, v)
    powers = {d: divmod(max(parts) - d, high - low) for d in parts}
    most = powers[min(parts)][0]
    if any(rest for _, rest in powers.values()) or max(parts) + most * low > _MAX_DEGREE:
        return None
    yield _WAIT
    form = sum(parts[d] * u**k * v ** (most - k) for d, (k, _) in powers.items())
    given = [fact.proof for fact in goal.facts if is_homogeneous(fact.poly)]
    homogeneous = goal.claiming(stating(ring, form, goal.claim.sign), given)
    signs = Signs(Tower(goal))
    if not (positive := (yield from signs.positive(v**most, or_case=True))):
        return None
    if not (proof := (yield Subgoal(homogeneous, handicap=_HANDICAP))):
        return None
    zero = rules.equality(equality.proof, ring.term((v**most * goal.poly - form) / equality.poly))
    return (yield from signs.in_every_case(rules.cancel(plus([proof, zero]), positive, goal.claim)))
