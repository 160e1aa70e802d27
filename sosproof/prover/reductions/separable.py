"""A sum of parts that share no variable, even through a hypothesis, is bounded part by part.

Local search says how low each part goes, and the room that is left over is shared among them.
"""

from flint import fmpq

from sosproof.exact.real_roots import simplest_between
from sosproof.kernel.expansion import Budget
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.sparse import summands
from sosproof.kernel.terms import ZERO, number, total
from sosproof.proof import rules
from sosproof.prover.goals import Attempt, Counterexample, Goal, Subgoal
from sosproof.prover.points.incumbent import Incumbent
from sosproof.prover.reductions.unrelated import connected

_MANY_QUOTIENTS, _MANY_PARTS = 4, 40  # from which the whole is not worth multiplying out
_WAIT = 0.03  # seconds, for a direct proof of fewer parts
_DESCENTS = 2
_CORRECTIONS = 3  # of an estimate, by a counterexample to the bound under it


def _parts(goal: Goal) -> tuple[list[Goal], fmpq]:
    """For each part, the goal that it is at least 0; and the claim's constant."""
    terms = summands(goal.claim.difference, (), Budget())
    constant = sum((term.value for term in terms if term.kind == "const"), fmpq(0))
    terms = [term for term in terms if term.kind != "const"]
    parts = []
    for group in connected([[term] for term in terms] + [sides([h]) for h in goal.hypotheses]):
        if own := [terms[k] for k in group if k < len(terms)]:
            given = [goal.given[k - len(terms)] for k in group[len(own) :]]
            parts.append(goal.claiming(Relation(total(own), ">=", ZERO), given))
    return parts, constant


def bound_each_part(goal: Goal) -> Attempt:
    if not goal.is_arithmetic or goal.claim.sign not in (">=", ">") or len(goal.variables) < 2:
        return None
    fractional = goal.claim.fractional
    if not fractional and len(goal.variables) < _MANY_PARTS:
        yield _WAIT
    parts, constant = _parts(goal)
    if len(parts) < 2 or not all(part.is_rational for part in parts):
        return None
    many = len(parts) >= (_MANY_QUOTIENTS if fractional else _MANY_PARTS)
    if fractional and not many:
        yield _WAIT
    lows = [Incumbent(p.ring, p.claim.lhs, p.hypotheses, goal.search.deadline) for p in parts]
    for low in lows:
        low.explore(_DESCENTS)
    for _ in range(_CORRECTIONS):
        estimates = [low.estimate for low in lows if low.estimate is not None]
        if len(estimates) < len(parts):
            return None
        room = constant + sum(estimates)
        if room < 0 or (room == 0 and goal.claim.sign == ">"):
            points = [p.candidate(point) for p, low in zip(parts, lows) for point in low.best()[:1]]
            yield Counterexample({x: v for point in points for x, v in point.values.items()})
            return None
        proofs, left = [], constant
        for part, low, estimate in zip(parts, lows, estimates):
            share = room / (len(parts) + 1)
            bound = simplest_between(estimate - share, estimate - share / 4)
            wanted = part.claiming(Relation(part.claim.lhs, ">=", number(bound)))
            outcome = yield Subgoal(wanted, replaces=many)
            if isinstance(outcome, Counterexample):
                low.offer(outcome.rational(part.ring.variables))
                break
            if outcome is None:
                return None
            proofs.append(outcome)
            left += bound
        else:
            whole = rules.add(*proofs, *[rules.constant(left)] * (left != 0))
            return rules.rewrite(whole, goal.claim)
    return None
