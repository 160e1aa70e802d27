"""Claims that are already written as sums and products of what is nonnegative.

Nothing is multiplied out, so the degree does not matter.
"""

from sosproof.kernel.expansion import Budget
from sosproof.kernel.relations import Relation, implies
from sosproof.kernel.sparse import summands
from sosproof.kernel.terms import ZERO, Term, total
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.signs import nonnegative
from sosproof.prover.facts import IMPOSSIBLE, plus, positive_square
from sosproof.prover.goals import Attempt, Goal, briefly

_LOW_DEGREE, _WAIT = 8, 0.005  # up to which a strict claim waits so long for a direct proof
_MAX_CASES = 12


def _weighted(term: Term) -> tuple[Term | None, Term]:
    """A summand's constant factor, if it has one, and the rest."""
    scaled = term.kind == "mul" and len(term.args) == 2 and term.args[0].kind == "const"
    return (term.args[0], term.args[1]) if scaled else (None, term)


def _is_negated(term: Term) -> bool:
    first = term.args[0] if term.kind == "mul" else term
    return bool(first.kind == "const" and first.value < 0)


def _signs(terms: list[Term], facts: list[Certificate]) -> list[Certificate] | None:
    signs, allowed = nonnegative(terms, facts), {h for fact in facts for h in fact.hypotheses}
    pairs = zip(terms, signs)
    evident = all(s.relation.difference is t and allowed.issuperset(s.hypotheses) for t, s in pairs)
    return signs if evident else None


def as_written(goal: Goal) -> Attempt:
    claim = goal.claim
    if not goal.is_arithmetic or claim.fractional or claim.sign not in (">=", ">"):
        return None
    facts = [p for p in goal.given if p.relation.sign in (">=", ">") and not p.relation.fractional]
    known = {fact.relation.difference for fact in facts}
    every = summands(claim.difference, known, Budget())
    constant = total(term for term in every if term.kind == "const")
    terms = [term for term in every if term.kind != "const"] + [constant] * (constant is not ZERO)
    # This settles nearly every claim before any step is built.
    if any(map(_is_negated, terms)) and not any(map(_is_negated, known)):
        return None
    signs = _signs([claim.difference], facts)
    if signs and implies(signs[0].relation.sign, claim.sign):
        return rules.rewrite(signs[0], claim, [claim.difference])
    if not (signs := _signs(terms, facts)):
        return None
    parts = [_weighted(term) for term in terms]
    opaque = [rest for _, rest in parts if rest.kind != "const"]
    if implies((whole := plus(signs)).relation.sign, claim.sign):
        return rules.rewrite(whole, claim, opaque)
    # The sum is positive unless the base of each even power is zero.
    powers = {k: p for k, (_, p) in enumerate(parts) if p.kind == "pow" and p.value % 2 == 0}
    if not 0 < len(powers) <= _MAX_CASES or goal.search.degree is not None:
        return None
    yield _WAIT * (claim.difference.degree <= _LOW_DEGREE)
    zeros = {k: Relation(power.args[0], "==", ZERO) for k, power in powers.items()}
    rest = goal.assuming(*zeros.values())
    if not (false := (yield from briefly(rest.claiming(IMPOSSIBLE)))):
        return None
    proof = rules.absurd(false, claim)
    for k, zero in zeros.items():
        nonzero = rules.multiply(*[rules.assume(zero.negation())] * (powers[k].value // 2))
        positive = rules.rewrite(
            positive_square(nonzero), Relation(powers[k], ">", ZERO), [zero.lhs]
        )
        scaled = rules.scale(parts[k][0] or 1, positive)
        strict = rules.rewrite(plus([*signs[:k], scaled, *signs[k + 1 :]]), claim, opaque)
        proof = rules.cases(zero, proof, strict)
    return proof
