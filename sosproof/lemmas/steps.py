"""The small moves that every lemma makes, as compositions of the kernel's rules."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sosproof.algebra.relations import Relation
from sosproof.algebra.symbolic import sign_hypothesis
from sosproof.algebra.terms import ZERO, Operand, Term, subterms, total, variable
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, constant, equality, multiply, rewrite, square


def variables(prefix: str, count: int) -> list[Term]:
    return [variable(f"{prefix}{i + 1}") for i in range(count)]


def at_most(small: Operand, large: Operand) -> Relation:
    return Relation(ZERO + small, "<=", ZERO + large)


def at_least(large: Operand, small: Operand = 0) -> Relation:
    return Relation(ZERO + large, ">=", ZERO + small)


def equal(left: Operand, right: Operand) -> Relation:
    return Relation(ZERO + left, "==", ZERO + right)


def dot(a: Iterable[Operand], b: Iterable[Term]) -> Term:
    """⟨a, b⟩, without the terms that a zero coefficient removes."""
    return total((ZERO + x) * y for x, y in zip(a, b) if ZERO + x is not ZERO)


def power_sum(v: Iterable[Term], exponent: int) -> Term:
    """Σ vᵢᵏ, which is ‖v‖ₖᵏ for an even k."""
    return total(entry**exponent for entry in v)


def instance(
    lemma: Certificate, old: Iterable[Term], new: Iterable[Term], proofs: Iterable[Certificate] = ()
) -> Certificate:
    """`rules.substitute` without its search: the proofs come in the order of the hypotheses."""
    pairs = tuple(term for pair in zip(old, new, strict=True) for term in pair)
    return Certificate("substitute", (lemma, *proofs), pairs)


def identical(relation: Relation) -> Certificate:
    """`rules.identity`, from 0·p = 0 for the left side p, so that it counts at the degree of p."""
    opaque = [relation.lhs] if relation.lhs is relation.rhs else []
    return rewrite(equality(constant(0), relation.lhs), relation, opaque)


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


def _signed(term: Term) -> bool:
    """Whether the term is x or −x, and x's sympy assumptions make it nonnegative."""
    x = term.args[-1] if term.kind == "mul" else term
    facts = sign_hypothesis(x) if x.kind == "var" else []
    return any(fact.difference is term and fact.sign != "!=" for fact in facts)


def _evident_product(term: Term, known: dict[Term, Certificate]) -> Certificate | None:
    """A product whose factors are nonnegative or come in pairs."""
    others = Counter(arg for arg in term.args if arg not in known)
    if any(count % 2 for count in others.values()):
        return None
    facts = [known[arg] for arg in term.args if arg in known]
    if not others:
        return multiply(*facts)
    squares = [even_power(arg, count) for arg, count in others.items()]
    return rewrite(multiply(*facts, *squares), at_least(term), term.args)


def nonnegative(terms: Sequence[Term]) -> list[Certificate]:
    """That each term is nonnegative: by its form where that is evident, else as a hypothesis."""
    known: dict[Term, Certificate] = {}
    for term in subterms(terms, {term for term in subterms(terms) if _is_even_power(term)}):
        if term.kind == "const" and term.value >= 0:
            known[term] = constant(term)
        elif _is_even_power(term):
            known[term] = even_power(term.args[0], term.value)
        elif _signed(term):
            known[term] = assume(at_least(term))
        elif term.kind == "pow" and term.args[0] in known:
            known[term] = raised(known[term.args[0]], term.value)
        elif term.kind == "add" and all(arg in known for arg in term.args):
            known[term] = add(*(known[arg] for arg in term.args))
        elif term.kind == "mul" and (fact := _evident_product(term, known)):
            known[term] = fact
    return [known.get(term) or assume(at_least(term)) for term in terms]
