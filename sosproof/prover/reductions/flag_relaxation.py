"""A polynomial inequality for every n, from sums of squares over indices."""

import logging

from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO, variable
from sosproof.proof import rules
from sosproof.prover.facts import plus
from sosproof.prover.goals import Attempt, Goal, Subgoal, briefly
from sosproof.prover.relaxations.ansatz import TooLarge
from sosproof.prover.sums.identity import FlagEquations
from sosproof.prover.sums.ladder import FlagLadder
from sosproof.prover.sums.quotient import Matcher, Quotient
from sosproof.prover.sums.statement import IndexedProblem, is_indexed_polynomial

logger = logging.getLogger(__name__)

_CHOOSING, _SOLVING, _PER_PRODUCT = 0.002, 0.005, 4e-5  # seconds


def _applies(goal: Goal) -> bool:
    return goal.has_sizes and is_indexed_polynomial(goal.claim)


def relax_with_flags(goal: Goal) -> Attempt:
    if not _applies(goal) or goal.claim.sign == "!=":
        return None
    claim, search = goal.claim, goal.search
    statement = IndexedProblem(claim, goal.given)
    matcher = Matcher(statement)
    quotient = Quotient(matcher, search.deadline)
    if claim.sign != ">" and (multiples := quotient.multiples(statement.claim)) is not None:
        return rules.rewrite(plus(multiples), claim)
    if claim.sign == "==" or not statement.claim or not statement.sizes:
        return None
    ladder = FlagLadder(statement, matcher, search)
    if search.degree is not None and ladder.degree > search.degree:
        return None
    for work, level, blocks in ladder.rungs():
        yield (_SOLVING if blocks else _CHOOSING) + _PER_PRODUCT * work
        if not blocks:
            continue
        logger.info(
            "Trying sums over %d indices, at degree %d", level.roots, ladder.degree + level.extra
        )
        equations = FlagEquations(ladder, quotient, blocks, level.power, claim.sign == ">")
        try:
            squares = equations.squares()
        except TooLarge:
            search.effort.too_large = True
            continue
        search.effort.degree = max(search.effort.degree, ladder.degree + level.extra)
        is_strict = any(square.slot.role == "strict" for square in squares or ())
        if (
            squares
            and is_strict == (claim.sign == ">")
            and (proof := equations.proof(claim, squares))
        ):
            return proof
    return None


def by_its_square(goal: Goal) -> Attempt:
    """p = 0 from p² ≤ 0, and p ≠ 0 from p² > 0."""
    if not _applies(goal) or goal.claim.sign not in ("==", "!="):
        return None
    p, x = goal.claim.difference, variable("x")
    op = "<=" if goal.claim.sign == "==" else ">"
    if not (proof := (yield Subgoal(goal.claiming(Relation(p**2, op, ZERO)), refutable=False))):
        return None
    scalar = goal.claiming(Relation(x, goal.claim.sign, ZERO), []).assuming(
        Relation(x**2, op, ZERO)
    )
    lemma = yield from briefly(scalar)
    return lemma and rules.rewrite(rules.substitute(lemma, {x: p}, [proof]), goal.claim)
