"""Signs that are evident from the form of a term, proved without multiplying it out."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO, Operand, Term, subterms
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, constant, multiply, rewrite, square
from sosproof.syntax.symbolic import sign_hypothesis


def at_least(large: Operand, small: Operand = 0) -> Relation:
    return Relation(ZERO + large, ">=", ZERO + small)


def even_power(base: Term, exponent: int) -> Certificate:
    """pᵏ ≥ 0 for an even k."""
    half = square(base ** (exponent // 2))
    goal = at_least(base**exponent)
    return half if half.relation == goal else rewrite(half, goal, [base])


def raised(fact: Certificate, exponent: int) -> Certificate:
    """From p ≥ 0, that pᵏ ≥ 0."""
    base = fact.relation.difference
    if exponent % 2 == 0:
        return even_power(base, exponent)
    if exponent == 1:
        return fact
    odd = multiply(square(base ** (exponent // 2)), fact)
    return rewrite(odd, at_least(base**exponent), [base])


def _is_even_power(term: Term) -> bool:
    return term.kind == "pow" and term.value % 2 == 0


def _leaf_signs(leaf: Term) -> list[Certificate]:
    """That a number or its negative is nonnegative; the same for a symbol that sympy signs."""
    if leaf.kind == "const":
        return [constant(abs(leaf.value))]
    return [assume(at_least(h.difference)) for h in sign_hypothesis(leaf) if h.sign != "!="]


def _evident_product(term: Term, known: dict[Term, Certificate]) -> Certificate | None:
    """A product whose factors are nonnegative, or repeated or nonpositive in pairs."""
    others = Counter(arg for arg in term.args if arg not in known)
    turned = [-arg for arg, count in others.items() if count % 2]
    if len(turned) % 2 or not all(arg in known for arg in turned):
        return None
    facts = [known[arg] for arg in (*term.args, *turned) if arg in known]
    if not others:
        return multiply(*facts)
    squares = [square(arg ** (count // 2)) for arg, count in others.items() if count > 1]
    return rewrite(multiply(*facts, *squares), at_least(term), dict.fromkeys(term.args))


def nonnegative(terms: Sequence[Term], facts: Iterable[Certificate] = ()) -> list[Certificate]:
    """That each term is nonnegative: by its form where that is evident, else as a hypothesis.

    `facts` are inequalities that may be used.
    """
    known = {fact.relation.difference: fact for fact in facts}
    for term in subterms(terms, {term for term in subterms(terms) if _is_even_power(term)}):
        if term in known:
            continue
        if not term.args:
            known.update((fact.relation.difference, fact) for fact in _leaf_signs(term))
        elif _is_even_power(term):
            known[term] = even_power(term.args[0], term.value)
        elif term.kind == "pow" and term.args[0] in known:
            known[term] = raised(known[term.args[0]], term.value)
        elif term.kind == "add" and all(arg in known for arg in term.args):
            known[term] = add(*(known[arg] for arg in term.args))
        elif term.kind == "mul" and (fact := _evident_product(term, known)):
            known[term] = fact
    return [known.get(term) or assume(at_least(term)) for term in terms]
