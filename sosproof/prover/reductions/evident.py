"""Claims that need no search: one fact, term by term, or a constant modulo the equalities."""

from sosproof.kernel.relations import Relation, implies
from sosproof.kernel.terms import ZERO
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import IMPOSSIBLE, evident, ex_falso, plus
from sosproof.prover.goals import Goal
from sosproof.prover.points.grid import Condition


def evidently(goal: Goal) -> Certificate | None:
    if not goal.is_polynomial:
        return None
    claim, ring, p = goal.claim, goal.ring, goal.poly
    for poly in (p, -p) if claim.sign == "!=" else (p,):
        matching = [fact.proof for fact in goal.facts if fact.poly == poly]
        for proof in matching + evident(ring, poly, goal.facts):
            if implies(proof.relation.sign, claim.sign):
                return rules.rewrite(proof, claim)
    for fact in goal.facts:
        if fact.condition.constant_truth is False:
            false = Relation(ring.term(fact.poly), fact.sign, ZERO)
            return ex_falso(rules.rewrite(fact.proof, false), claim)
    if not goal.equalities:
        return None
    if multiples := goal.multiples(ring.context.constant(-1)):
        return ex_falso(rules.rewrite(plus(multiples), IMPOSSIBLE), claim)
    rest = goal.ideal.normal_form(p)
    side = -1 if claim.sign == "!=" and sum(rest.coeffs()) < 0 else 1
    if not Condition(rest, claim.sign).constant_truth:
        return None
    if (multiples := goal.multiples(side * (p - rest))) is None:
        return None
    return rules.rewrite(plus([*map(rules.constant, (side * rest).coeffs()), *multiples]), claim)
