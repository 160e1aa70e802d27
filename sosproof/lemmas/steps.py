"""The small moves that every lemma makes, as compositions of the kernel's rules."""

from collections.abc import Iterable

from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO, Operand, Term, total, variable
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import constant, equality, rewrite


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
