"""Clearing denominators, each only after its factors are proved not to vanish."""

from dataclasses import replace

from flint import fmpq

from sosproof.exact.rings import Poly, Ring, content
from sosproof.kernel.expansion import Budget, as_fraction, denominators
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO, Term
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import Fact, evident, positive_square, routine, times
from sosproof.prover.points.grid import Condition
from sosproof.prover.search import Search
from sosproof.syntax.printing import show


class Obstacle(Exception):
    """What rules out a proof from the start, such as a denominator that may be zero."""


def fraction(ring: Ring, term: Term) -> tuple[Poly, Poly]:
    """The numerator and the denominator of a term, in lowest terms."""
    top, bottom = ring.polys(as_fraction(term, Budget()))
    common = top.gcd(bottom) if term.fractional and bottom != 0 else 1
    return top / common, bottom / common


class Clearing:
    """Turns the hypotheses into polynomial facts, held by `search`, and proves claims from them."""

    def __init__(self, search: Search, given: list[Relation]) -> None:
        self.ring = search.ring
        self.search = search
        self._factors: dict[str, Fact] = {}
        self._nonzero: dict[Term, Certificate] = {}
        for hypothesis in sorted(given, key=lambda relation: relation.fractional):
            for term in denominators([hypothesis.difference]):
                try:
                    self._prove_nonzero(term, thorough=False)
                except Obstacle:
                    # A hypothesis holds only where it is defined, so this much comes with it.
                    self._nonzero[term] = rules.assume(Relation(term, "!=", ZERO))
                    self._add(self._nonzero[term])
            self._add(rules.assume(hypothesis))

    def _add(self, proof: Certificate) -> None:
        relation = proof.relation
        poly, multiplier = self.cleared(relation.difference)
        if relation.fractional:
            cleared = Relation(self.ring.term(poly), relation.sign, ZERO)
            proof = rules.cancel(rules.multiply(multiplier, proof), rules.constant(1), cleared)
        self.search = replace(self.search, facts=[*self.search.facts, Fact(poly, proof)])

    def _sign(self, factor: Poly, thorough: bool) -> Fact:
        """That an irreducible factor or its negative is positive, or else that it is nonzero."""
        search = replace(self.search, limit=None)
        for poly in (factor, -factor):
            for sign in evident(self.ring, poly, search.facts):
                if sign.relation.sign == ">":
                    return Fact(
                        poly, rules.rewrite(sign, Relation(self.ring.term(poly), ">", ZERO))
                    )
        name = show(term := self.ring.term(factor))
        if search.has_point(Condition(factor, "==")):
            raise Obstacle(
                f"the denominator {name} is zero at some points that satisfy the hypotheses, and "
                f"there the quotient is undefined; add a hypothesis such as {name} != 0"
            )
        for poly in (factor, -factor):
            if not search.has_point(Condition(-poly, ">=")):
                proof = search.briefly(Relation(self.ring.term(poly), ">", ZERO), tries=3)
                if proof:
                    return Fact(poly, proof)
        if proof := search.briefly(Relation(term, "!=", ZERO), tries=30 if thorough else 3):
            return Fact(factor, proof)
        raise Obstacle(f"the denominator {name} may be zero; add a hypothesis such as {name} != 0")

    def _signs(self, poly: Poly, thorough: bool = True) -> list[tuple[Fact, int]]:
        found = []
        for factor, power in poly.factor()[1]:
            if str(factor) not in self._factors:
                fact = self._sign(factor, thorough)
                self._factors[str(factor)] = fact._replace(proof=routine(fact.proof))
            found.append((self._factors[str(factor)], int(power)))
        return found

    def cleared(self, term: Term) -> tuple[Poly, Certificate]:
        """A polynomial m·term, with the proof that m > 0."""
        top, bottom = fraction(self.ring, term)
        if bottom == 0:
            raise Obstacle(f"a denominator of {show(term)} is always zero")
        multiplier, proofs = self.ring.context.constant(1), []
        for fact, power in self._signs(bottom):
            if fact.sign == ">":
                multiplier *= fact.poly**power
                proofs += [fact.proof] * power
            else:
                multiplier *= fact.poly ** (power + power % 2)
                proofs += [routine(positive_square(fact.proof))] * ((power + 1) // 2)
        poly = top * multiplier / bottom
        scale = 1 / content(poly) if term.fractional else fmpq(1)
        return scale * poly, times(scale, proofs)

    def _prove_nonzero(self, term: Term, thorough: bool = True) -> Certificate:
        if term not in self._nonzero:
            poly, multiplier = self.cleared(term)
            if poly == 0:
                raise Obstacle(f"the denominator {show(term)} is always zero")
            factors = [fact.proof for fact, k in self._signs(poly, thorough) for _ in range(k)]
            product, goal = times(content(poly), factors), Relation(term, "!=", ZERO)
            inner = [self._nonzero[each] for each in denominators([term])]
            proof = (
                rules.cancel(product, multiplier, goal, inner)
                if inner
                else rules.rewrite(product, goal)
            )
            self._nonzero[term] = routine(proof)
        return self._nonzero[term]

    def prove(self, claim: Relation) -> Certificate | None:
        if not claim.fractional:
            return self.search.prove(claim)
        nonzero = [self._prove_nonzero(term) for term in denominators([claim.difference])]
        poly, multiplier = self.cleared(claim.difference)
        proof = self.search.prove(Relation(self.ring.term(poly), claim.sign, ZERO))
        return rules.cancel(proof, multiplier, claim, nonzero) if proof else None
