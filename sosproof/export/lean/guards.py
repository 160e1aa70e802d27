"""Why the denominators and roots in a theorem's hypotheses are defined.

For us a relation holds only where it is defined. In Lean x / 0 = 0, so a hypothesis with a
denominator says less there, and the rest must come from the other hypotheses, or be stated.
"""

from collections.abc import Sequence

from sosproof.kernel.definitions import defined_parts, guard, partial_parts
from sosproof.kernel.relations import Relation, asserted, implies, sides
from sosproof.kernel.terms import (
    LOGICAL,
    ONE,
    ZERO,
    Term,
    connective,
    number,
    postorder,
    subterms,
)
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
    if term.kind == "pow" and not term.partial:
        if term.value % 2 == 0 and not signs & {">", "!="}:
            square = Theorem("square", terms=(term.args[0] ** (term.value // 2),))
            return _restated(square, term, ">=")
        if facts:
            power = Theorem("multiply", facts * term.value)
            return _restated(power, term, power.relation.sign)
    if term.kind == "inv" and signs == {">"} and not term.args[0].fractional:
        premises = (_nonzero_number(ONE), *facts, *facts)
        return Theorem("cancel", premises, (), (Relation(term, ">", ZERO),))
    if term.kind == "root" and signs & {">", ">="}:
        return Theorem("define", facts, (term,), (Relation(term, ">=", ZERO),))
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


def guard_proofs(theorem: Theorem, used: Sequence[Relation]) -> dict[Term, Theorem]:
    """For each reciprocal and root in `used`, a proof of its guard, or else that as an assumption.

    The proofs rest on the theorem's total hypotheses, and come from its own steps or from the
    signs of a term's parts.
    """
    needed = {part: guard(part) for part in defined_parts(sides(used))}
    if not needed:
        return {}
    safe = [each for each in theorem.hypotheses if not each.partial]
    known: dict[Term, Theorem] = {}
    for fact in [Theorem("assume", relations=(each,)) for each in safe] + theorem.steps():
        if set(fact.hypotheses).issubset(safe):
            _learn(known, fact)
    for term in subterms(sides(needed.values())):
        if term not in known or known[term].relation.sign == ">=":
            _learn(known, _sign_of(term, known))
    return {
        part: known[need.lhs]
        if need.lhs in known and implies(known[need.lhs].relation.sign, need.op)
        else Theorem("assume", relations=(need,))
        for part, need in needed.items()
    }


def with_guards(hypothesis: Relation) -> Relation:
    """A formula that says in Lean what it says for us: a comparison counts only where defined."""
    if not (hypothesis.is_formula and hypothesis.partial):
        return hypothesis

    def parts(node: tuple[Term, bool]) -> list[tuple[Term, bool]]:
        term, positive = node
        turns = term.kind in ("not", "implies")
        args = [arg for arg in term.args if arg.kind in LOGICAL]
        return [(arg, positive != (turns and i == 0)) for i, arg in enumerate(args)]

    new: dict[tuple[Term, bool], Term] = {}
    for node in postorder([(hypothesis.truth, True)], parts):
        term, positive = node
        if term.kind != "compare":
            new[node] = connective(term.kind, *(new[part] for part in parts(node)))
        elif not (guards := [guard(part).truth for part in partial_parts([term])]):
            new[node] = term
        elif positive:
            new[node] = connective("and", *guards, term)
        else:
            new[node] = connective("implies", connective("and", *guards), term)
    return asserted(new[hypothesis.truth, True])
