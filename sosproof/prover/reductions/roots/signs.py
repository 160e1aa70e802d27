"""The signs of the polynomials that a step multiplies by, proved factor by factor."""

import math
from collections.abc import Sequence
from functools import cache

from flint import fmpq

from sosproof.exact.rings import Poly, variables_in
from sosproof.kernel.relations import Relation, implies
from sosproof.kernel.terms import ZERO, Term, variable
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.signs import raised
from sosproof.prover.facts import (
    FALSE,
    evident,
    positive_square,
    positive_with,
    routine,
    stating,
    times,
)
from sosproof.prover.goals import Attempt, Subgoal, Work
from sosproof.prover.points.grid import Condition
from sosproof.prover.reductions.roots.mirroring import Mirror
from sosproof.prover.reductions.roots.tower import Root, Tower

_TRIES, _HANDICAP = 6, 0.2
_SHARE = fmpq(1, 1000)  # of its positive terms, that a positive polynomial is taken to exceed
_U, _V = variable("u"), variable("v")
_OPPOSITE = {">=": ">", ">": ">=", "!=": "=="}  # for the negative of a polynomial


@cache
def _monotone(order: int, sign: str) -> Certificate:
    """u ≥ v, given u ≥ 0 and uᵏ ≥ vᵏ; or the same with >."""
    claim = Relation(_U, sign, _V)
    given = [Relation(_U, ">=", ZERO), Relation(_U**order, sign, _V**order)]
    (u, powers), gap = map(rules.assume, given), rules.assume(claim.negation())
    # vᵏ − uᵏ is a sum of products of u and v − u.
    terms = [
        rules.scale(math.comb(order, j), rules.multiply(*[gap] * j, *[u] * (order - j)))
        for j in range(1, order + 1)
    ]
    false = rules.rewrite(rules.add(*terms, powers), FALSE)
    return rules.lemma(rules.by_contradiction(claim, false), given=given)


def by_powers(order: int, sign: Certificate, powers: Certificate, v: Term) -> Certificate:
    """u ≥ v, from u ≥ 0 and uᵏ − vᵏ ≥ 0; or the same with >."""
    lemma = _monotone(order, powers.relation.sign)
    return rules.substitute(lemma, {_U: sign.relation.difference, _V: v}, [sign, powers])


def positive_root(order: int, root: Certificate, known: Sequence[Certificate]) -> Certificate:
    """r > 0 from r ≥ 0. The `known` facts are d·r^order = p, p > 0 and, unless d is 1, d ≥ 0."""
    (equation, base, *scale), claim = known, Relation(root.relation.difference, ">", ZERO)
    negative = rules.multiply(rules.assume(claim.negation()), *scale, *[root] * (order - 1))
    false = rules.rewrite(rules.add(negative, equation, base), FALSE)
    return routine(rules.by_contradiction(claim, false))


class Signs:
    """With `or_case`, a factor that may be zero is assumed to be positive, and joins `cases`."""

    def __init__(self, tower: Tower) -> None:
        self.tower, self.goal, self.ring = tower, tower.goal, tower.ring
        self._mirror = Mirror(tower)
        self.cases: list[Poly] = []
        self._known: dict[tuple[str, str], Certificate | None] = {}

    def _factor(self, poly: Poly, sign: str) -> Attempt:
        """A proof whose conclusion is `poly sign 0`, to the letter."""
        if (key := (str(poly), sign)) not in self._known:
            claim, found = stating(self.ring, poly, sign), evident(self.ring, poly, self.goal.facts)
            proof = next((each for each in found if implies(each.relation.sign, sign)), None)
            if sign == ">" and not proof:
                proof = positive_with(self.ring, poly, self.goal.facts)
            proof = proof or (yield from self._searched(claim, poly))
            if proof and proof.relation != claim:
                proof = routine(rules.rewrite(proof, claim))
            self._known[key] = proof
        return self._known[key]

    def _searched(self, claim: Relation, poly: Poly) -> Attempt:
        # Later names are left out, or their own signs would be sought without end.
        side = self.goal.claiming(claim, self.tower.facts_below(poly))
        used = {self.ring.variables[i] for i in variables_in(poly)}
        while side.named and side.named[-1] not in used:
            side.named = side.named[:-1]
        if side.simple_points(Condition(-side.poly, _OPPOSITE[claim.sign])):
            return None
        return (
            yield from self._mirror.proof(Subgoal(side, _TRIES, _HANDICAP, refutable=False), poly)
        )

    def _odd(self, poly: Poly, sign: str) -> Work[tuple[int, Certificate | None]]:
        """The polynomial or its negative, with the sign."""
        first = 1 if sum(poly.coeffs()) >= 0 else -1
        for side in (first, -first):
            if proof := (yield from self._factor(side * poly, sign)):
                return side, proof
        return 1, None

    def nonnegative(self, poly: Poly) -> Attempt:
        """A proof of the sign of a product that is the polynomial."""
        constant, factors = poly.factor()
        proofs = []
        for factor, power in factors:
            if power % 2 == 0:
                proofs.append(rules.square(self.ring.term(factor) ** (power // 2)))
                continue
            side, proof = yield from self._odd(factor, ">=")
            if not proof:
                return (yield from self._factor(poly, ">=")) if len(factors) > 1 else None
            constant *= side
            proofs.append(raised(proof, int(power)))
        return times(constant, proofs) if constant >= 0 else None

    def positive(self, poly: Poly, or_case: bool = False) -> Attempt:
        constant, factors = poly.factor()
        proofs = []
        for factor, power in factors:
            is_given = any(f.sign == "!=" and f.poly in (factor, -factor) for f in self.goal.facts)
            is_square = power % 2 == 0 and is_given and min(factor.coeffs()) < 0
            side, weak = (1, None) if is_square else (yield from self._odd(factor, ">="))
            if weak:
                proof, constant = (
                    (yield from self._strict(side * factor, or_case)),
                    constant * side**power,
                )
            else:
                nonzero = None if power % 2 else (yield from self._factor(factor, "!="))
                proof, power = nonzero and positive_square(nonzero), power // 2
            if not proof:
                return None
            proofs += [proof] * power
        return times(constant, proofs) if constant > 0 else None

    def _strict(self, factor: Poly, or_case: bool) -> Attempt:
        for root in self.tower.roots:
            weak = self.tower.nonnegative[root.place]
            if factor == weak.poly and weak.sign == ">=":
                return (yield from self._of_root(root, or_case))
        upper = factor.context().from_dict({m: _SHARE * c for m, c in factor.terms() if c > 0})
        if or_case and len(upper) < len(factor) and evident(self.ring, upper, self.goal.facts):
            # The zeros of a sum of nonnegative terms are easy cases.
            gap = yield from self._factor(factor - upper, ">=")
            if gap and (proof := (yield from self.positive(upper, or_case))):
                return routine(
                    rules.rewrite(rules.add(gap, proof), stating(self.ring, factor, ">"))
                )
        if (proof := (yield from self._factor(factor, ">"))) or not or_case:
            return proof
        self.cases += [factor] * (factor not in self.cases)
        return rules.assume(stating(self.ring, factor, ">"))

    def _of_root(self, root: Root, or_case: bool) -> Attempt:
        scale = yield from self.nonnegative(root.scale)
        base = scale and (yield from self.positive(root.base, or_case))
        weak = self.tower.nonnegative[root.place].proof
        return (
            scale and base and positive_root(root.order, weak, [root.equation.proof, base, scale])
        )

    def in_every_case(self, proof: Certificate) -> Attempt:
        """The goal's claim, from a proof that assumes the `cases`."""
        for factor in self.cases:
            case = stating(self.ring, factor, ">")
            if case in proof.hypotheses:
                side = Subgoal(self.goal.assuming(case.negation()), handicap=_HANDICAP)
                if not (other := (yield from self._mirror.proof(side, factor))):
                    return None
                proof = rules.cases(case, proof, routine(other))
        return proof
