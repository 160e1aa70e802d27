"""A claim in many variables follows from a sparse bound, or fails at a point found on the way."""

from flint import fmpq

from sosproof.proof import rules
from sosproof.prover.goals import Attempt, Counterexample, Goal
from sosproof.prover.sparse.bounding import SparseBounding
from sosproof.prover.sparse.problem import is_large

_WAIT = 0.05  # seconds, for the dense relaxations
_MANY = 40  # variables or hypotheses, from which those may take all the time in their first step
_HEAD_START = 0.5  # of the time left, which the sparse ones then have to themselves


def bound_sparsely(goal: Goal) -> Attempt:
    claim = goal.claim
    if goal.path or claim.sign not in (">=", ">") or not claim.difference.degree:
        return None
    if not is_large(claim.difference, goal.hypotheses):
        return None
    is_wide = max(len(goal.variables), len(goal.given)) >= _MANY
    alone = goal.search.deadline.share(_HEAD_START * is_wide)
    if alone.left <= 0:
        yield _WAIT
    bounding = SparseBounding(claim.difference, goal.given, goal.search, wanted=fmpq(0))
    bounding.look_around()
    for seconds in bounding.improve():
        if seconds > alone.left:
            yield seconds
    if bounding.certificate and bounding.lower is not None and bounding.lower > 0:
        positive = rules.add(bounding.certificate, rules.constant(bounding.lower))
        return rules.rewrite(positive, claim)
    if (best := bounding.points.best) and best.value <= 0:
        yield Counterexample(dict(zip(bounding.problem.variables, best.values)))
    return None
