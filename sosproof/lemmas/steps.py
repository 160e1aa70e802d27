"""The small moves that every lemma makes, as compositions of the kernel's rules."""

from collections.abc import Iterable, Sequence

from flint import fmpq

from sosproof.kernel.relations import COMPARE, Relation
from sosproof.kernel.terms import ZERO, Operand, Term, index, product, subterms, total, variable
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import assume, constant, equality, multiply, rewrite, sum_over
from sosproof.proof.signs import at_least, nonnegative
from sosproof.syntax.symbolic import sign_hypothesis


def variables(prefix: str, count: int) -> list[Term]:
    return [variable(f"{prefix}{i + 1}") for i in range(count)]


def at_most(small: Operand, large: Operand) -> Relation:
    return Relation(ZERO + small, "<=", ZERO + large)


def equal(left: Operand, right: Operand) -> Relation:
    return Relation(ZERO + left, "==", ZERO + right)


def dot(a: Iterable[Operand], b: Iterable[Term]) -> Term:
    """⟨a, b⟩, without the terms that a zero coefficient removes."""
    return total((ZERO + x) * y for x, y in zip(a, b) if x and x is not ZERO)


def power_sum(v: Iterable[Term], exponent: int) -> Term:
    """Σ vᵢᵏ, which is ‖v‖ₖᵏ for an even k."""
    return total(entry**exponent for entry in v)


def monomial_term(v: Sequence[Term], exponents: Sequence[int]) -> Term:
    return product(entry**exponent for entry, exponent in zip(v, exponents))


def granted(relation: Relation) -> Certificate:
    """A relation about parameters: proved if they are numbers that meet it, else a hypothesis."""
    gap = relation.difference
    if gap.kind == "const" and COMPARE[relation.sign](gap.value, 0):
        return rewrite(constant(gap), relation)
    return assume(relation)


def times(factor: Operand, fact: Certificate) -> Certificate:
    """`rules.scale` by a parameter, whose sign is a hypothesis unless it is a number."""
    return multiply(*signs([ZERO + factor]), fact)


def normaliser(term: Term) -> fmpq:
    """What divides by a number. A symbol stays as a factor, since an SOS proof cannot cancel."""
    return 1 / term.value if term.kind == "const" else fmpq(1)


def signs(terms: Sequence[Term]) -> list[Certificate]:
    """`nonnegative`, to which a size, a signed array and a sum of evident terms are evident too."""
    facts: list[Certificate] = []
    for term in subterms(term for term in terms if term.kinds):
        if term.kind == "size":
            facts.append(rewrite(sum_over(constant(1), index("i", term)), at_least(term)))
        elif term.kind == "entry":
            facts += [
                assume(at_least(h.difference)) for h in sign_hypothesis(term) if h.sign != "!="
            ]
        elif term.kind == "sum":
            (body,) = nonnegative(term.args[:1], facts)
            if body.rule != "assume" or body in facts:
                facts.append(sum_over(body, term.args[1]))
    return nonnegative(terms, facts)


def instance(
    lemma: Certificate, old: Iterable[Term], new: Iterable[Term], proofs: Iterable[Certificate] = ()
) -> Certificate:
    """`rules.substitute` without its search: the proofs come in the order of the hypotheses."""
    changed = [
        term for pair in zip(old, new, strict=True) if pair[0] is not pair[1] for term in pair
    ]
    proofs = tuple(proofs)
    assumed = (proof.relation for proof in proofs if proof.rule == "assume")
    if not changed and tuple(assumed) == lemma.hypotheses:
        return lemma
    return Certificate("substitute", (lemma, *proofs), tuple(changed))


def identical(relation: Relation) -> Certificate:
    """`rules.identity`, from 0·p = 0 for the left side p, so that it counts at the degree of p."""
    opaque = [relation.lhs] if relation.lhs is relation.rhs else []
    return rewrite(equality(constant(0), relation.lhs), relation, opaque)
