"""`minimize` by the sparse relaxations, with each improvement left for the caller."""

import logging
from collections.abc import Sequence
from contextlib import suppress

import sympy

from sosproof.deadline import OutOfTime
from sosproof.errors import InputError
from sosproof.isolation.worker import report
from sosproof.kernel.claims import stated
from sosproof.kernel.expansion import Budget
from sosproof.kernel.relations import Relation
from sosproof.kernel.sparse import summands
from sosproof.kernel.terms import Term, total
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.goals import Goal, Search
from sosproof.prover.proving import respects_assumptions
from sosproof.prover.reductions.as_written import as_written
from sosproof.prover.results import NOT_TIGHT, TIMED_OUT, Minimum
from sosproof.prover.scheduler import finish
from sosproof.prover.sparse.bounding import SparseBounding
from sosproof.syntax.symbolic import rational, to_symbol

logger = logging.getLogger(__name__)

_NO_BOUND = "no lower bound was found"


def _result(bounding: SparseBounding, given: Sequence[Relation], stopped: str) -> Minimum:
    variables, best = bounding.problem.variables, bounding.points.best
    upper, points = None, []
    if best and respects_assumptions(dict(zip(variables, best.values))):
        convert = rational if best.is_exact else lambda value: sympy.Float(rational(value), 15)
        upper = convert(best.value)
        points = [dict(zip(map(to_symbol, variables), map(convert, best.values)))]
    if bounding.lower is None or (proof := bounding.certificate) is None:
        return Minimum("unknown", None, upper, points, reason=stopped or _NO_BOUND)
    lower, reason = rational(bounding.lower), "" if bounding.is_closed else stopped or NOT_TIGHT
    attained = True if lower == upper else None
    # Hypotheses that the proof does not use could be most of the certificate.
    used, claim = set(proof.hypotheses), bounding.problem.at_least(bounding.lower)
    theorem = stated(Certificate, [proof], [claim], [h for h in given if h in used])
    return Minimum("bounded", lower, upper, points, theorem, reason, attained)


def _bound_as_written(bounding: SparseBounding, goal: Goal) -> None:
    """The constant term is a bound, if the other terms are written as squares."""
    parts = summands(bounding.problem.written, (), Budget())
    constant = total(part for part in parts if part.kind == "const").value
    proof = finish(as_written(goal.claiming(bounding.problem.at_least(constant))))
    if proof and (goal.search.degree is None or proof.degree in range(goal.search.degree + 1)):
        bounding.offer(constant, proof)


def sparse_minimum(
    objective: Term, given: Sequence[Relation], search: Search, n_jobs: int | None
) -> Minimum:
    """The best bound and point within the time, for polynomials."""
    goal = Goal(Relation(objective, ">=", objective), map(rules.assume, given), search)
    if not goal.variables:
        return Minimum("unknown", reason=_NO_BOUND)
    try:
        bounding = SparseBounding(objective, goal.given, search, n_jobs)
    except InputError as error:
        return Minimum("unknown", reason=str(error))
    shown: tuple[object, ...] = (None, None)

    def show() -> None:
        nonlocal shown
        best = bounding.points.best
        if shown != (state := (bounding.lower, best and best.value)):
            shown = state
            report(result := _result(bounding, given, TIMED_OUT))
            logger.info("%s", result.progress(), extra={"gap": result.gap})

    with suppress(OutOfTime):
        _bound_as_written(bounding, goal)
        bounding.look_around()
        for _ in bounding.improve():
            show()
        return _result(bounding, given, TIMED_OUT * bounding.is_late)
    return _result(bounding, given, TIMED_OUT)
