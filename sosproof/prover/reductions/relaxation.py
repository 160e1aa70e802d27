"""Climbing the ladder of SOS relaxations, and the cases that an identity leaves open."""

import math
from collections.abc import Collection, Sequence

from flint import fmpq

from sosproof.exact.rings import degree, variables_in
from sosproof.kernel.relations import Relation, implies
from sosproof.kernel.terms import ZERO
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import (
    FALSE,
    IMPOSSIBLE,
    ex_falso,
    plus,
    routine,
    stating,
    times,
    vanishing,
)
from sosproof.prover.goals import Attempt, Goal, briefly
from sosproof.prover.relaxations.face import Square
from sosproof.prover.relaxations.formulation import Formulation
from sosproof.prover.relaxations.ladder import Identity
from sosproof.prover.relaxations.number_field import (
    MAX_FIELD_DEGREE,
    Constant,
    FieldFormulation,
    constants_of,
)

_AT_ONCE = 0.05  # seconds; the first rung usually succeeds, so if it is this cheap it does not wait
_SQUARING_FIRST, _OTHER_FIRST = 0.005, 0.6  # seconds, in a goal with algebraic constants
_MAX_VANISHING = 60  # squares whose zeros are followed up
_CASE_TRIES = 40  # for the case that remains, once the main one is proved
_MAX_NESTING = 4  # of cases in which squares vanish


def relax(goal: Goal) -> Attempt:
    if not goal.is_polynomial:
        return None
    yield _OTHER_FIRST if _is_over(goal, _constants(goal)) else 0
    if goal.poly.is_constant():
        # It can hold only because nothing satisfies the facts.
        if goal.simple_points():
            return None
        formulation = Formulation(goal, None, strict=True)
    elif goal.claim.sign in (">=", ">"):
        formulation = Formulation(goal, goal.poly, strict=goal.claim.sign == ">")
    else:
        return None
    return (yield from _climb(formulation))


def _constants(goal: Goal) -> dict[int, Constant]:
    """The goal's algebraic constants, if it is one to relax over their field."""
    constants = constants_of(goal) if goal.named and goal.claim.sign == ">=" else {}
    size = math.prod(degree(constant.poly) for constant in constants.values())
    is_number = set(variables_in(goal.poly)) <= constants.keys()
    return {} if is_number or size > MAX_FIELD_DEGREE else constants


def _is_over(goal: Goal, constants: Collection[int]) -> bool:
    """Whether the claim itself has one of the constants. If not, they add little as variables."""
    return any(goal.poly.degrees()[i] > 0 for i in constants)


def relax_over_field(goal: Goal) -> Attempt:
    if not goal.is_polynomial or not (constants := _constants(goal)):
        return None
    yield _SQUARING_FIRST if _is_over(goal, constants) else _OTHER_FIRST
    return (yield from _climb(FieldFormulation(goal, constants)))


def _climb(formulation: Formulation) -> Attempt:
    limit = formulation.goal.search.degree
    for k, (cost, find) in enumerate(formulation.identities()):
        yield cost if k or cost > _AT_ONCE or formulation.claim is None else 0
        proof = (yield from _conclude(formulation, identity)) if (identity := find()) else None
        if proof and (limit is None or proof.degree in range(limit + 1)):
            return proof
    return None


def _conclude(formulation: Formulation, identity: Identity) -> Attempt:
    goal, claim = formulation.goal, formulation.goal.claim
    if identity.absurd or formulation.claim is None:
        false = _contradiction(formulation, identity.squares)
        return false and ex_falso(false, claim)
    factor = formulation.sum_of(identity.multiplier)
    value = goal.ideal.normal_form(factor.poly)
    power, squares = identity.power, identity.squares
    if power and value.is_constant():
        if (scale := sum(value.coeffs())) <= 0:
            return None
        squares = [s._replace(coefficient=s.coefficient / scale**power) for s in squares]
        power = 0
    left = factor.poly**power * formulation.claim
    if (body := formulation.equal_to(left, squares)) is None:
        return None
    if not implies(body.relation.sign, claim.sign):
        # Were the claim zero, each square would be.
        negation = rules.assume(claim.negation())
        multiples = goal.multiples(left - formulation.sum_of(squares).poly) or []
        opposite = plus([times(fmpq(1), [factor.proof] * power + [negation]), *multiples])
        side = goal.knowing(negation).claiming(IMPOSSIBLE)
        false = yield from _where_zero(side, formulation, squares, opposite)
        return false and rules.by_contradiction(claim, false)
    if not power:
        return rules.rewrite(body, claim)
    case = stating(goal.ring, factor.poly, ">")
    known = factor.sign == ">"
    positive = routine(rules.rewrite(factor.proof, case)) if known else rules.assume(case)
    scaled = rules.rewrite(body, Relation(case.lhs**power * claim.difference, claim.sign, ZERO))
    proof = rules.cancel(scaled, times(fmpq(1), [positive] * power), claim)
    if known:
        return proof
    opposite = rules.assume(case.negation())
    otherwise = yield from _where_zero(goal, formulation, identity.multiplier, opposite)
    return otherwise and rules.cases(case, proof, otherwise)


def _where_zero(
    side: Goal, formulation: Formulation, squares: Sequence[Square], opposite: Certificate
) -> Attempt:
    """The side goal, in the case that a sum of squares is at most zero, so that each is zero."""
    goal = formulation.goal
    plain = goal.search.degree is not None
    if plain or len(squares) > _MAX_VANISHING or goal.path.count(relax) >= _MAX_NESTING:
        return None
    zeros = vanishing(goal.ring, squares, formulation.inequalities, opposite)
    return (yield from briefly(side.knowing(*zeros), _CASE_TRIES))


def _contradiction(formulation: Formulation, squares: Sequence[Square]) -> Certificate | None:
    """−1 ≥ 0 or 0 > 0, from squares that sum to zero."""
    constants = [s for s in squares if s.root == 1 and not s.slot.factors]
    scale = constants[0].coefficient if constants else fmpq(1)
    rest = [s for s in squares if s.root != 1 or s.slot.factors]
    scaled = [s._replace(coefficient=s.coefficient / scale) for s in rest]
    body = formulation.equal_to(formulation.ring.context.constant(-len(constants)), scaled)
    return body and rules.rewrite(body, IMPOSSIBLE if constants else FALSE)
