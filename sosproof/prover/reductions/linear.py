"""Each linear equality removes a variable.

A relaxation already works modulo the equalities, and keeps their symmetry. With fewer variables,
though, the methods for one variable, the changes of scale and the point finders do better.
"""

from flint import fmpq

from sosproof.exact.ideal import Ideal
from sosproof.exact.rings import Poly, degree, variables_in
from sosproof.kernel.relations import Relation
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import FALSE, plus, positive_square, stating
from sosproof.prover.goals import Attempt, Counterexample, Goal, Subgoal
from sosproof.prover.points.algebraic import value_at

_FEW = 2  # variables
_SHORT_WAIT, _LONG_WAIT = 0.005, 0.1  # seconds for a direct proof, which reads better


def shifted(proof: Certificate, zeros: list[Certificate], relation: Relation) -> Certificate:
    """The relation, whose difference is that of `proof` plus terms that are zero."""
    if relation.sign != "!=" or not zeros:
        return rules.rewrite(plus([proof, *zeros]), relation)
    negated = [rules.equality(zero, -1) for zero in zeros]
    vanishes = rules.add(rules.assume(relation.negation()), *negated)
    opposite = rules.equality(vanishes, -proof.relation.difference)
    false = rules.rewrite(rules.add(positive_square(proof), opposite), FALSE)
    return rules.by_contradiction(relation, false)


def eliminate_linear(goal: Goal) -> Attempt:
    if not goal.is_polynomial:
        return None
    linear = [fact for fact in goal.equalities if degree(fact.poly) == 1]
    if not linear:
        return None
    few_left = len(goal.ring.variables) - len(linear) <= _FEW
    short = all(len(variables_in(fact.poly)) <= _FEW for fact in linear)
    yield _SHORT_WAIT if few_left or short else _LONG_WAIT
    ring, solved = goal.ring, Ideal([fact.poly for fact in linear], goal.search.deadline)

    def zeros(poly: Poly) -> list[Certificate]:
        multipliers = solved.multipliers(poly) or {}
        return [rules.equality(linear[k].proof, ring.term(q)) for k, q in multipliers.items()]

    given = []
    for fact in goal.facts:
        if (rest := solved.normal_form(fact.poly)) == fact.poly:
            given.append(fact.proof)
        elif rest != 0 or fact.sign in (">", "!="):
            relation = stating(ring, rest, fact.sign)
            given.append(shifted(fact.proof, zeros(rest - fact.poly), relation))
    rest = solved.normal_form(goal.poly)
    outcome = yield Subgoal(goal.claiming(stating(ring, rest, goal.claim.sign), given))
    if isinstance(outcome, Counterexample):
        free = [outcome.values.get(x, fmpq(0)) for x in ring.variables]
        yield goal.candidate([value_at(solved.normal_form(x), free) for x in ring.context.gens()])
    return shifted(outcome, zeros(goal.poly - rest), goal.claim) if outcome else None
