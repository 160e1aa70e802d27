"""Clearing denominators, each only after its factors are proved not to vanish."""

from dataclasses import replace

from flint import fmpq

from sosproof.exact.rings import Poly, content, variables_in
from sosproof.kernel.expansion import denominators
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO, Term, reciprocal
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import (
    IMPOSSIBLE,
    Fact,
    evident,
    ex_falso,
    positive_square,
    positive_with,
    routine,
    stating,
    times,
)
from sosproof.prover.goals import Attempt, Goal, Subgoal, Work, briefly
from sosproof.prover.points.grid import Condition, grid_points
from sosproof.syntax.printing import show

_FEW_TRIES, _MANY_TRIES = 3, 30  # for the sign of a factor


class Obstacle(Exception):
    """A denominator may be zero, so that no proof can exist or be found."""


def clear_denominators(goal: Goal) -> Attempt:
    if not goal.is_rational or goal.is_polynomial:
        return None
    yield 0
    claim, clearing = goal.claim, Clearing(goal)
    if claim.fractional and goal.search.degree is not None:
        goal.search.effort.obstacle = "a claim with a denominator has no plain proof; omit degree"
        return None
    try:
        yield from clearing.hypotheses()
        nonzero = []
        for term in denominators([claim.difference]):
            nonzero.append((yield from clearing.nonzero(term)))
        poly, multiplier = yield from clearing.cleared(claim.difference)
    except Obstacle as obstacle:
        # The claim still holds if no point satisfies the hypotheses.
        if false := (yield from briefly(goal.claiming(IMPOSSIBLE, clearing.proofs))):
            return ex_falso(false, claim)
        goal.search.effort.obstacle = str(obstacle)
        return None
    cleared = stating(goal.ring, poly, claim.sign) if claim.fractional else claim
    # Points are better sought on the quotient, which does not fall to zero with its denominator.
    proof = yield Subgoal(goal.claiming(cleared, clearing.proofs), refutable=False)
    if not proof:
        return None
    return rules.cancel(proof, multiplier, claim, nonzero) if claim.fractional else proof


class Clearing:
    """The signs of a goal's denominators. `hypotheses` comes first, and fills in `facts`."""

    def __init__(self, goal: Goal) -> None:
        self.goal, self.ring = goal, goal.ring
        self.facts: list[Fact] = []
        self._factors: dict[str, Fact] = {}
        self._nonzero: dict[Term, Certificate] = {}

    def hypotheses(self) -> Work[list[Certificate]]:
        """What is given, as facts about polynomials."""
        for proof in sorted(self.goal.given, key=lambda proof: proof.relation.fractional):
            for term in denominators([proof.relation.difference]):
                try:
                    yield from self.nonzero(term, _FEW_TRIES)
                except Obstacle:
                    # A hypothesis holds only where it is defined, so this much comes with it.
                    self._nonzero[term] = rules.define(reciprocal(term), proof)[0]
                    yield from self._add(self._nonzero[term])
            yield from self._add(proof)
        return self.proofs

    @property
    def proofs(self) -> list[Certificate]:
        return [fact.proof for fact in self.facts]

    def _add(self, proof: Certificate) -> Work[None]:
        relation = proof.relation
        if not relation.fractional:
            self.facts.append(Fact(self.ring.poly(relation.difference), proof))
            return
        poly, multiplier = yield from self.cleared(relation.difference)
        cleared = stating(self.ring, poly, relation.sign)
        proof = rules.cancel(rules.multiply(multiplier, proof), rules.constant(1), cleared)
        self.facts.append(Fact(poly, proof))

    def _can_be(self, poly: Poly, sign: str) -> bool:
        conditions = [*(fact.condition for fact in self.facts), Condition(poly, sign)]
        return bool(grid_points(conditions, len(self.ring.variables), 1))

    def _side_goal(self, poly: Poly, sign: str) -> Goal:
        search = replace(self.goal.search, degree=None)
        side = Goal(stating(self.ring, poly, sign), self.proofs, search, self.goal.atoms)
        side.named = self.goal.named
        return side

    def _of_either_sign(self, factor: Poly) -> Certificate | None:
        """That the factor is not zero, if that is given and it seems to take both signs.

        A grid misses the points at which roots are irrational, so their facts are left out.
        """
        named = {i for i, x in enumerate(self.ring.variables) if x in self.goal.named}
        given = [f.proof for f in self.facts if f.sign == "!=" and f.poly in (factor, -factor)]
        if not given or not named.isdisjoint(variables_in(factor)):
            return None
        plain = [f.condition for f in self.facts if named.isdisjoint(variables_in(f.poly))]
        count = len(self.ring.variables)
        if all(grid_points([*plain, Condition(p, ">")], count, 1) for p in (factor, -factor)):
            return rules.rewrite(given[0], stating(self.ring, factor, "!="))
        return None

    def _sign(self, factor: Poly, tries: int) -> Work[Fact]:
        """That an irreducible factor or its negative is positive, or else that it is nonzero."""
        for poly in (factor, -factor):
            for sign in evident(self.ring, poly, self.facts):
                if sign.relation.sign == ">":
                    return Fact(poly, rules.rewrite(sign, stating(self.ring, poly, ">")))
        if proof := positive_with(self.ring, factor, self.facts):
            return Fact(factor, proof)
        if proof := self._of_either_sign(factor):
            return Fact(factor, proof)
        name = show(self.ring.term(factor))
        if self._can_be(factor, "=="):
            raise Obstacle(
                f"the denominator {name} is zero at some points that satisfy the hypotheses, and "
                f"there the quotient is undefined; add a hypothesis such as {name} != 0"
            )
        for poly in (factor, -factor):
            if self._can_be(-poly, ">="):
                continue
            if proof := (yield from briefly(self._side_goal(poly, ">"), _FEW_TRIES)):
                return Fact(poly, proof)
        if nonzero := (yield Subgoal(self._side_goal(factor, "!="), tries)):
            return Fact(factor, nonzero)
        raise Obstacle(f"the denominator {name} may be zero; add a hypothesis such as {name} != 0")

    def _signs(self, poly: Poly, tries: int = _MANY_TRIES) -> Work[list[tuple[Fact, int]]]:
        found = []
        for factor, power in poly.factor()[1]:
            if str(factor) not in self._factors:
                fact = yield from self._sign(factor, tries)
                self._factors[str(factor)] = fact._replace(proof=routine(fact.proof))
                if fact.sign == ">" and any(
                    f.poly == fact.poly and f.sign == ">=" for f in self.facts
                ):
                    # With a strict hypothesis, fewer multipliers can vanish.
                    self.facts.append(self._factors[str(factor)])
            found.append((self._factors[str(factor)], int(power)))
        return found

    def cleared(self, term: Term) -> Work[tuple[Poly, Certificate]]:
        """A polynomial m·term, with the proof that m > 0."""
        top, bottom = self.ring.fraction(term)
        if bottom == 0:
            raise Obstacle(f"a denominator of {show(term)} is always zero")
        multiplier, proofs = self.ring.context.constant(1), []
        for fact, power in (yield from self._signs(bottom)):
            if fact.sign == ">":
                multiplier *= fact.poly**power
                proofs += [fact.proof] * power
            else:
                multiplier *= fact.poly ** (power + power % 2)
                proofs += [routine(positive_square(fact.proof))] * ((power + 1) // 2)
        poly = top * (multiplier / bottom)
        scale = 1 / content(poly) if term.fractional else fmpq(1)
        return scale * poly, times(scale, proofs)

    def nonzero(self, term: Term, tries: int = _MANY_TRIES) -> Work[Certificate]:
        """That a denominator is not zero. Those inside it come first."""
        if term not in self._nonzero:
            poly, multiplier = yield from self.cleared(term)
            if poly == 0:
                raise Obstacle(f"the denominator {show(term)} is always zero")
            signs = yield from self._signs(poly, tries)
            factors = [fact.proof for fact, k in signs for _ in range(k)]
            product, goal = times(content(poly), factors), Relation(term, "!=", ZERO)
            inner = [self._nonzero[each] for each in denominators([term])]
            proof = (
                rules.cancel(product, multiplier, goal, inner)
                if inner
                else rules.rewrite(product, goal)
            )
            self._nonzero[term] = routine(proof)
        return self._nonzero[term]
