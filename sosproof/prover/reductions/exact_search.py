"""The facts and the negated claim as one system of constraints, which is decided with no SDP."""

from sosproof.proof import rules
from sosproof.prover.facts import FALSE
from sosproof.prover.goals import Attempt, Counterexample, Goal
from sosproof.prover.systems.constraints import Constraint, as_false, given
from sosproof.prover.systems.search import decide

_SLICE = 0.02  # seconds of work between two pauses
_WAIT, _WAIT_ON_A_LINE = 0.15, 0.05  # seconds for a sum of squares, which reads better
_HANDICAP = 3  # where there are more variables than the methods are good for
_FEW = 4  # variables


def search_exactly(goal: Goal, handicap: float = 1) -> Attempt:
    if not goal.is_polynomial:
        return None
    facts = goal.facts if goal.claim == FALSE else goal.assuming(goal.claim.negation()).facts
    steps, spent = decide([given(*fact) for fact in facts]), 0.0
    while True:
        try:
            spent += next(steps)
        except StopIteration as end:
            verdict = end.value
            break
        if spent >= _SLICE:
            yield handicap * spent
            spent = 0
    if isinstance(verdict, Constraint):
        false = as_false(verdict, goal.ring)
        if goal.claim == FALSE:
            return false
        is_used = goal.claim.negation() in false.hypotheses
        return (
            rules.by_contradiction(goal.claim, false)
            if is_used
            else rules.absurd(false, goal.claim)
        )
    if verdict is not None:
        yield Counterexample({goal.ring.variables[i]: value for i, value in verdict.items()})
    return None


def search_exactly_later(goal: Goal) -> Attempt:
    if goal.search.degree is not None or not goal.is_polynomial:
        return None
    count = len(goal.ring.variables)
    yield _WAIT_ON_A_LINE if count == 1 else _WAIT
    return (yield from search_exactly(goal, 1 if count <= _FEW else _HANDICAP))
