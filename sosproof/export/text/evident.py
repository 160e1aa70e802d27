"""Which facts a reader sees at a glance, so that a short proof need not argue them."""

from collections.abc import Iterable

from sosproof.kernel.relations import Relation, implies
from sosproof.kernel.terms import Term, subterms

_MAX_SIZE = 120


def known_signs(given: Iterable[Relation]) -> dict[Term, str]:
    """What the hypotheses say is positive (">") or nonnegative (">=")."""
    signs: dict[Term, str] = {}
    for fact in given:
        if fact.sign in (">", ">="):
            larger, smaller = (fact.lhs, fact.rhs)[:: 1 if fact.op == fact.sign else -1]
            if signs.get(fact.difference) != ">":
                signs[fact.difference] = fact.sign
            if smaller.kind == "const" and smaller.value > 0:
                signs[larger] = ">"
    return signs


def is_plainly_signed(fact: Relation, known: dict[Term, str]) -> bool:
    """Whether the fact is about sums and products of positive numbers, known terms and squares."""
    if fact.difference.size > _MAX_SIZE or fact.fractional:
        return False
    signs: dict[Term, str | None] = {}
    for term in subterms([fact.difference], known):
        inner = [signs.get(arg) for arg in term.args]
        if term in known or term.kind == "var":
            signs[term] = known.get(term)
        elif term.kind == "const":
            signs[term] = ">" if term.value > 0 else None
        elif all(inner):
            strict = ">" in inner if term.kind == "add" else ">=" not in inner
            signs[term] = ">" if strict else ">="
        else:
            signs[term] = ">=" if term.kind == "pow" and term.value % 2 == 0 else None
    return implies(signs[fact.difference] or "", fact.sign)
