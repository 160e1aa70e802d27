"""Why the denominators of a theorem's hypotheses are not zero.

For us a relation holds only where it is defined. In Lean x / 0 = 0, so a hypothesis with a
denominator says less there, and the rest must come from the other hypotheses.
"""

from collections.abc import Sequence

from sosproof.kernel.expansion import denominators
from sosproof.kernel.relations import Relation, implies, sides
from sosproof.kernel.terms import ONE, ZERO, Term, number, subterms
from sosproof.kernel.theorem import Theorem

_STRENGTH = {">=": 0, "!=": 1, ">": 2}


def _nonzero_number(c: Term) -> Theorem:
    positive = Theorem("constant", terms=(number(abs(c.value)),))
    return _restated(positive, c, ">" if c.value > 0 else "!=")


def _restated(fact: Theorem, term: Term, sign: str) -> Theorem:
    if fact.relation.difference is term:
        return fact
    return Theorem("rewrite", (fact,), term.args, (Relation(term, sign, ZERO),))


def _sign_of(term: Term, known: dict[Term, Theorem]) -> Theorem | None:
    """What the signs of its arguments say of a term."""
    if term.kind == "const":
        return None if term is ZERO else _nonzero_number(term)
    facts = tuple(known[arg] for arg in term.args if arg in known)
    signs = {fact.relation.sign for fact in facts}
    if term.kind == "pow" and not term.fractional:
        if term.value % 2 == 0 and not signs & {">", "!="}:
            square = Theorem("square", terms=(term.args[0] ** (term.value // 2),))
            return _restated(square, term, ">=")
        if facts:
            power = Theorem("multiply", facts * term.value)
            return _restated(power, term, power.relation.sign)
    if term.kind == "inv" and signs == {">"} and not term.args[0].fractional:
        premises = (_nonzero_number(ONE), *facts, *facts)
        return Theorem("cancel", premises, (), (Relation(term, ">", ZERO),))
    if len(facts) < len(term.args):
        return None
    if term.kind == "add" and "!=" not in signs:
        return Theorem("add", facts)
    return Theorem("multiply", facts) if term.kind == "mul" and not signs >= {">=", "!="} else None


def _learn(known: dict[Term, Theorem], fact: Theorem | None) -> None:
    """Keep the strongest fact about each term."""
    if fact is not None and len(fact.conclusions) == 1 and fact.relation.sign != "==":
        old = known.setdefault(fact.relation.difference, fact)
        if _STRENGTH[fact.relation.sign] > _STRENGTH[old.relation.sign]:
            known[fact.relation.difference] = fact


def nonzero_denominators(theorem: Theorem, used: Sequence[Relation]) -> dict[Term, Theorem]:
    """For each denominator in `used`, a proof that it is not zero, or else that as an assumption.

    The proofs rest on the theorem's polynomial hypotheses, and come from its own steps or from
    the signs of a denominator's parts.
    """
    needed = denominators(sides(used))
    if not needed:
        return {}
    safe = [each for each in theorem.hypotheses if not each.fractional]
    known: dict[Term, Theorem] = {}
    for fact in [Theorem("assume", relations=(each,)) for each in safe] + theorem.steps():
        if set(fact.hypotheses).issubset(safe):
            _learn(known, fact)
    for term in subterms(needed):
        if term not in known or known[term].relation.sign == ">=":
            _learn(known, _sign_of(term, known))
    return {
        d: known[d]
        if d in known and implies(known[d].relation.sign, "!=")
        else Theorem("assume", relations=(Relation(d, "!=", ZERO),))
        for d in needed
    }
