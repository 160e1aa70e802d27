"""Facts about expanded polynomials, and how sums of squares become kernel steps."""

from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpq

from sosproof.exact.rings import Poly, Ring, SparseMonomial, sparse_monomials
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import MINUS_ONE, ZERO, Term
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.points.grid import Condition
from sosproof.prover.relaxations.face import Square

_FEW_TERMS, _MAX_POWER = 12, 4  # of a sum whose sign settles another's
FALSE = Relation(ZERO, ">", ZERO)
IMPOSSIBLE = Relation(MINUS_ONE, ">=", ZERO)


class Fact(NamedTuple):
    """`proof` shows `poly sign 0`, perhaps in another form."""

    poly: Poly
    proof: Certificate

    @property
    def sign(self) -> str:
        return self.proof.relation.sign

    @property
    def condition(self) -> Condition:
        return Condition(self.poly, self.sign)


def stating(ring: Ring, poly: Poly, sign: str) -> Relation:
    return Relation(ring.term(poly), sign, ZERO)


def ex_falso(false: Certificate, claim: Relation) -> Certificate:
    """Any claim from a false fact about a number; by a plain step if the claim is another."""
    if false.relation == claim:
        return false
    gap = claim.difference
    if (
        false.relation == IMPOSSIBLE
        and claim.sign == ">="
        and gap.kind == "const"
        and gap.value < 0
    ):
        return rules.rewrite(times(-gap.value, [false]), claim)
    return rules.absurd(false, claim)


def routine(proof: Certificate) -> Certificate:
    """Mark a small side fact, which a printed proof may state without its steps."""
    return rules.lemma(proof, name="routine")


def times(factor: fmpq | int, proofs: Sequence[Certificate]) -> Certificate:
    parts = [rules.constant(factor)] * (factor != 1) + list(proofs)
    return parts[0] if len(parts) == 1 else rules.multiply(*parts)


def plus(proofs: Sequence[Certificate]) -> Certificate:
    return proofs[0] if len(proofs) == 1 else rules.add(*proofs)


def positive_square(nonzero: Certificate) -> Certificate:
    """From p ≠ 0, that p² > 0."""
    p = nonzero.relation.difference
    return rules.strict(
        rules.square(p),
        rules.rewrite(rules.multiply(nonzero, nonzero), _ne(p**2), [p] * (p.degree > 2)),
    )


def _ne(term: Term) -> Relation:
    return Relation(term, "!=", ZERO)


def square_fact(ring: Ring, square: Square, inequalities: Sequence[Fact]) -> Fact:
    c, slot, root = square
    factors = [inequalities[i] for i in slot.factors]
    proofs = [fact.proof for fact in factors if fact.poly != 1]
    poly = c * root**2
    for fact in factors:
        poly *= fact.poly
    return Fact(poly, times(c, proofs + [rules.square(ring.term(root))] * (root != 1)))


def _monomial(
    ring: Ring, c: fmpq, monomial: SparseMonomial, signs: dict[int, Certificate]
) -> Certificate | None:
    proofs = []
    for i, e in monomial:
        if i in signs:
            proofs += [signs[i]] * e
        elif e % 2:
            return None
        else:
            proofs.append(rules.square(ring.variables[i] ** (e // 2)))
    return times(c, proofs)


def evident(ring: Ring, poly: Poly, facts: Sequence[Fact]) -> list[Certificate]:
    """Proofs of the sign of `poly` that need no search: from one fact, or term by term."""
    found = []
    for fact in facts:
        if poly != 0 and fact.poly != 0 and fact.sign in (">=", ">"):
            ratio = poly.leading_coefficient() / fact.poly.leading_coefficient()
            rest = poly - ratio * fact.poly
            if ratio > 0 and rest.is_constant() and all(c > 0 for c in rest.coeffs()):
                found.append(
                    plus([times(ratio, [fact.proof]), *map(rules.constant, rest.coeffs())])
                )
    nonzero = [fact for fact in facts if fact.sign == "!=" and fact.poly in (poly, -poly)]
    if found and nonzero:
        found.append(rules.strict(found[0], nonzero[0].proof))
    if not found and all(c > 0 for c in poly.coeffs()):
        signs = {
            monomial[0][0]: fact.proof
            for sign in (">=", ">")
            for fact in facts
            if fact.sign == sign and fact.poly.total_degree() == 1 and fact.poly.coeffs() == [1]
            for monomial in sparse_monomials(fact.poly)
        }
        pairs = zip(poly.coeffs(), sparse_monomials(poly))
        terms = [_monomial(ring, c, monomial, signs) for c, monomial in pairs]
        if all(terms):
            found.append(plus([term for term in terms if term]))
    if found and poly != 0 and all(proof.relation.sign != ">" for proof in found):
        for fact in facts:
            if fact.sign == "!=" and len(fact.poly) == len(poly):
                ratio = poly.leading_coefficient() / fact.poly.leading_coefficient()
                if poly == ratio * fact.poly:
                    return [rules.strict(found[0], times(abs(ratio), [fact.proof]))]
    return found


def positive_with(ring: Ring, poly: Poly, facts: Sequence[Fact]) -> Certificate | None:
    """That a sum p of nonnegative terms is positive, since a known positive sum g vanishes with it.

    Each term of a power of g is then a multiple of a term of p, so that power is at most q·p.
    """
    if not evident(ring, poly, facts) or any(c < 0 for c in poly.coeffs()) or poly == 0:
        return None
    supports = [{i for i, _ in monomial} for monomial in sparse_monomials(poly)]
    for fact in facts:
        g = fact.poly - fact.poly(*[0] * len(ring.variables)) if fact.sign == "==" else fact.poly
        used = ({i for i, _ in monomial} for monomial in sparse_monomials(g))
        if (
            fact.sign == ">="
            or not 0 < len(g) <= _FEW_TERMS
            or not all(any(s <= u for s in supports) for u in used)
        ):
            continue
        g *= 1 if g.leading_coefficient() > 0 else -1
        if fact.sign != "==":
            signs = [proof for proof in evident(ring, g, facts) if proof.relation.sign == ">"]
        else:
            side = 1 if fact.poly.leading_coefficient() > 0 else -1
            level = sum((g - side * fact.poly).coeffs())
            signs = (
                [rules.add(rules.equality(fact.proof, side), rules.constant(level))]
                if level > 0
                else []
            )
        for power in range(1, _MAX_POWER + 1) if signs and min(g.coeffs()) > 0 else ():
            rest, q = g**power, 0 * g
            for exponents, c in poly.terms():
                share, rest = divmod(rest, ring.context.term(c, exponents))
                q += share
            sums = [evident(ring, each, facts) for each in (q, q * poly - g**power)]
            if rest == 0 and all(sums):
                claim = stating(ring, poly, ">")
                negative = rules.multiply(rules.assume(claim.negation()), sums[0][0])
                false = rules.add(negative, sums[1][0], rules.multiply(*signs[:1] * power))
                return rules.by_contradiction(claim, rules.rewrite(false, FALSE))
    return None


def vanishing(
    ring: Ring, squares: Sequence[Square], inequalities: Sequence[Fact], opposite: Certificate
) -> list[Certificate]:
    """If squares sum to something nonpositive, each is zero: the equalities that follow.

    `opposite` proves that minus their sum is nonnegative.
    """
    terms = [square_fact(ring, square, inequalities).proof for square in squares]
    found: dict[str, Certificate] = {}
    for k, (c, slot, root) in enumerate(squares):
        factors = [inequalities[i] for i in slot.factors]
        weak = [fact for fact in factors if fact.sign != ">"]
        product = root
        for fact in weak:
            product *= fact.poly
        radical = ring.context.constant(1)
        for factor, _ in product.factor_squarefree()[1]:
            radical *= factor
        if radical == 1 or str(radical) in found:
            continue
        # Were the radical r not zero, r²ⁿ = (product·cofactor)² would be positive, and so the term.
        power = next(n for n in range(1, 1000) if radical**n % product == 0)
        cofactor = radical**power / product
        goal = stating(ring, radical, "==")
        positive = [positive_square(rules.assume(goal.negation()))] * power
        positive += [fact.proof for fact in factors if fact.sign == ">"]
        negative = [plus([opposite, *terms[:k], *terms[k + 1 :]]), *(fact.proof for fact in weak)]
        negative += [rules.square(ring.term(cofactor))] * (cofactor != 1)
        false = rules.rewrite(rules.add(times(c, positive), times(fmpq(1), negative)), FALSE)
        found[str(radical)] = routine(rules.by_contradiction(goal, false))
    return list(found.values())
