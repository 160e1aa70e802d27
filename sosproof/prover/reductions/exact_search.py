"""The facts and the negated claim as one system of constraints, which is decided with no SDP."""

import time
from collections.abc import Generator

from sosproof.kernel.algebraic import Algebraic
from sosproof.proof import rules
from sosproof.prover.facts import FALSE
from sosproof.prover.goals import Attempt, Counterexample, Goal, Result, Subgoal, Work
from sosproof.prover.reductions.contradiction import by_contradiction
from sosproof.prover.systems.constraints import SignConstraint, as_false, given
from sosproof.prover.systems.search import decide

_SLICE = 0.02  # seconds of work between two pauses
_FEW = 2  # variables
# With no roots, in few variables or on a box; and elsewhere. Each has the seconds for a sum of
# squares, which reads better, and the handicap after that.
_APT, _INAPT = (0.12, 1.5), (0.4, 40)


def in_slices(steps: Generator[object, None, Result], handicap: float = 1) -> Work[Result]:
    """Many small steps as a few pieces of work, each charged as measured."""
    start = time.thread_time()
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
        if (spent := time.thread_time() - start) >= _SLICE:
            yield handicap * spent
            start = time.thread_time()


def search_exactly(goal: Goal, handicap: float = 1, prefers_rational: bool = False) -> Attempt:
    if not goal.is_polynomial:
        return None
    facts = goal.facts if goal.claim == FALSE else goal.assuming(goal.claim.negation()).facts
    verdict = yield from in_slices(decide([given(*fact) for fact in facts]), handicap)
    if isinstance(verdict, SignConstraint):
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
        if prefers_rational and any(isinstance(value, Algebraic) for value in verdict.values()):
            yield Subgoal(goal.claiming(goal.claim), only=())
        yield Counterexample({goal.ring.variables[i]: value for i, value in verdict.items()})
    return None


def _is_on_box(goal: Goal) -> bool:
    bounds = (c for c in (given(*fact) for fact in goal.facts) if c.is_bound)
    ends = {(*each.variables, each.poly.leading_coefficient() > 0) for each in bounds}
    return len(ends) == 2 * len(goal.ring.variables)


def search_exactly_later(goal: Goal) -> Attempt:
    if goal.search.degree is not None or by_contradiction in goal.path or not goal.is_polynomial:
        return None
    is_apt = not goal.named and (len(goal.ring.variables) <= _FEW or _is_on_box(goal))
    wait, handicap = _APT if is_apt else _INAPT
    yield wait
    return (yield from search_exactly(goal, handicap, prefers_rational=True))
