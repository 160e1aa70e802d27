"""The logic around the ladder: multipliers that may vanish, strictness, =, ≠ and contradictions."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from flint import fmpq

from sosproof.deadline import Deadline, OutOfTime
from sosproof.exact.rings import Poly, Ring, largest
from sosproof.kernel.relations import Relation, implies
from sosproof.kernel.terms import MINUS_ONE, ZERO
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import (
    FALSE,
    Fact,
    evident,
    plus,
    positive_square,
    routine,
    times,
    vanishing,
)
from sosproof.prover.points.grid import Condition, Point, grid_points
from sosproof.prover.relaxations.face import Square
from sosproof.prover.relaxations.formulation import Finder, Formulation
from sosproof.prover.relaxations.ladder import Effort, Identity
from sosproof.sdp.relaxation import normalised

IMPOSSIBLE = Relation(MINUS_ONE, ">=", ZERO)
_MAX_DEPTH = 4  # of case distinctions
_SIDE_TRIES = 8  # rungs for a side case, before the main search goes on
_FULL_TRY = 20_000  # a cheaper rung counts as only part of a try
_MAX_VANISHING = 60  # squares whose zeros are followed up

Try = tuple[float, Callable[[], Certificate | None]]


@dataclass(frozen=True)
class Search:
    """`limit` allows only plain SOS proofs up to that degree, and `tries` caps the rungs.

    `pause` is called after each failure, so that the caller can look for a counterexample.
    """

    ring: Ring
    facts: Sequence[Fact]
    deadline: Deadline
    limit: int | None = None
    tries: int | None = None
    pause: Callable[[], None] = lambda: None
    depth: int = 0
    effort: Effort = field(default_factory=Effort)

    def given(self, *facts: Fact) -> "Search":
        return replace(self, facts=[*self.facts, *facts], depth=self.depth + 1)

    def assuming(self, relation: Relation) -> "Search":
        return self.given(Fact(self.ring.poly(relation.difference), rules.assume(relation)))

    def briefly(self, goal: Relation, tries: int = _SIDE_TRIES) -> Certificate | None:
        """A side goal, which may take only part of the time."""
        try:
            return replace(self, deadline=self.deadline.share(0.5), tries=tries).prove(goal)
        except OutOfTime:
            self.deadline.check()
            return None

    def _points(self, conditions: Sequence[Condition], most: int) -> list[Point]:
        every = [*(fact.condition for fact in self.facts), *conditions]
        return grid_points(every, len(self.ring.variables), most)

    def has_point(self, *conditions: Condition) -> bool:
        return bool(self._points(conditions, 1))

    def prove(self, goal: Relation) -> Certificate | None:
        """A proof whose conclusion is `goal`, a polynomial relation."""
        if self.depth > _MAX_DEPTH:
            return None
        left = math.inf if self.tries is None else self.tries
        for cost, attempt in self._tries(goal):
            self.deadline.check()
            proof = attempt()
            if proof and (self.limit is None or proof.degree in range(self.limit + 1)):
                return proof
            self.pause()
            if (left := left - min(1, 0.1 + cost / _FULL_TRY)) <= 0:
                break
        return None

    def _tries(self, goal: Relation) -> Iterator[Try]:
        p = self.ring.poly(goal.difference)
        for fact in self.facts:
            if fact.condition.constant_truth is False:
                false = rules.rewrite(
                    fact.proof, Relation(self.ring.term(fact.poly), fact.sign, ZERO)
                )
                yield 0, partial(rules.absurd, false, goal)
        for poly in (p, -p) if goal.sign == "!=" else (p,):
            matching = [f.proof for f in self.facts if f.poly == poly]
            for proof in matching + evident(self.ring, poly, self.facts):
                if implies(proof.relation.sign, goal.sign):
                    yield 0, partial(rules.rewrite, proof, goal)
        if p.is_constant() and goal.sign != "!=":
            yield from self._contradiction(goal)
        elif goal.sign in (">=", ">"):
            yield from self._inequality(goal, p)
        elif goal.sign == "==":
            yield 0, partial(self._equation, goal, p)
            yield from self._by_contradiction(goal)
        else:
            yield from self._by_contradiction(goal)

    def _formulate(self, claim: Poly | None, strict: bool) -> Formulation:
        return Formulation(self.ring, claim, self.facts, self.deadline, strict, self.limit is None)

    def _climb(self, goal: Relation, formulation: Formulation) -> Iterator[Try]:
        def attempt(find: Finder) -> Certificate | None:
            identity = find()
            return self._conclude(goal, formulation, identity) if identity else None

        for cost, find in formulation.identities(self.limit, self.effort):
            yield cost, partial(attempt, find)

    def _simpler(self, goal: Relation, p: Poly) -> Iterator[Try]:
        """Easier claims that imply the goal: rescaled, or less a square factor or a margin.

        A tiny margin at a simple point is hard for a solver, while a zero there is easy.
        """

        def without_square(root: Poly) -> Certificate | None:
            proof = self.given().briefly(Relation(self.ring.term(p / root**2), ">=", ZERO))
            square = rules.square(self.ring.term(root))
            return rules.rewrite(rules.multiply(square, proof), goal) if proof else None

        def without_margin(margin: fmpq) -> Certificate | None:
            proof = self.given().briefly(Relation(self.ring.term(p - margin), ">=", ZERO))
            return rules.rewrite(rules.add(proof, rules.constant(margin)), goal) if proof else None

        def rescaled(scale: fmpq) -> Certificate | None:
            proof = self.given().briefly(Relation(self.ring.term(p / scale), goal.sign, ZERO))
            return rules.rewrite(times(scale, [proof]), goal) if proof else None

        if not fmpq(1, 10**50) < (size := largest(p)) < 10**50:
            yield 0, partial(rescaled, size)
        root: Poly = math.prod(factor ** (k // 2) for factor, k in p.factor_squarefree()[1])
        if goal.sign == ">=" and len(root) > 1:
            yield 0, partial(without_square, root)
        near = Condition(fmpq(1, 10**6) - normalised(p), ">")
        points = self._points([near], 50)
        if (margin := min((p(*point) for point in points), default=0)) > 0:
            yield 0, partial(without_margin, margin)

    def _inequality(self, goal: Relation, p: Poly) -> Iterator[Try]:
        formulation = self._formulate(p, goal.sign == ">")
        rest = formulation.ideal.normal_form(p)
        if formulation.ideal.normal_form(p**0) == 0:
            yield from self._contradiction(goal)
            return
        if Condition(rest, goal.sign).constant_truth:
            multiples = formulation.multiples(p - rest) or []
            proof = plus([*map(rules.constant, rest.coeffs()), *multiples])
            yield 0, partial(rules.rewrite, proof, goal)
        direct = self._climb(goal, formulation)
        yield from islice(direct, 1)
        streams = [self._simpler(goal, p), direct]
        if self.limit is None and self.facts:
            streams += [self._split(goal), _dearer(self._by_contradiction(goal), 8)]
        yield from heapq.merge(*streams, key=lambda each: each[0])

    def _contradiction(self, goal: Relation) -> Iterator[Try]:
        """Tries for a goal that follows only because nothing satisfies the facts."""
        if self.has_point():
            return
        formulation = self._formulate(None, strict=True)
        if multiples := formulation.multiples(self.ring.context.constant(-1)):
            yield 0, partial(self._from_false, goal, rules.rewrite(plus(multiples), IMPOSSIBLE))
            return
        yield from self._climb(goal, formulation)

    def _by_contradiction(self, goal: Relation) -> Iterator[Try]:
        def attempt(refute: Callable[[], Certificate | None]) -> Certificate | None:
            false = refute()
            return rules.by_contradiction(goal, false) if false else None

        for cost, refute in self.assuming(goal.negation())._contradiction(IMPOSSIBLE):
            yield cost, partial(attempt, refute)

    def _from_false(self, goal: Relation, false: Certificate) -> Certificate:
        p = self.ring.poly(goal.difference)
        if false.relation == IMPOSSIBLE and p.is_constant() and p != 0 and goal.sign == ">=":
            return rules.rewrite(times(-p.leading_coefficient(), [false]), goal)
        return rules.absurd(false, goal)

    def _equation(self, goal: Relation, p: Poly) -> Certificate | None:
        if (multiples := self._formulate(None, strict=False).multiples(p)) is not None:
            return rules.rewrite(plus(multiples), goal)
        above = self.briefly(Relation(goal.lhs, ">=", goal.rhs))
        below = above and self.briefly(Relation(goal.lhs, "<=", goal.rhs))
        if not (above and below):
            return None
        positive = rules.strict(above, rules.assume(goal.negation()))
        return rules.by_contradiction(goal, rules.rewrite(rules.add(positive, below), FALSE))

    def _split(self, goal: Relation) -> Iterator[Try]:
        """If an equality factors, one factor or the other is zero."""

        def attempt(fact: Fact, factor: Poly) -> Certificate | None:
            others = replace(self, facts=[other for other in self.facts if other is not fact])
            case = Relation(self.ring.term(factor), "==", ZERO)
            cofactor = fact.poly / factor
            nonzero = rules.assume(case.negation())
            scaled = rules.equality(fact.proof, case.lhs)
            other = Relation(self.ring.term(cofactor), "==", ZERO)
            zero = Fact(cofactor, routine(rules.cancel(scaled, positive_square(nonzero), other)))
            if_zero = others.assuming(case).briefly(goal, 2 * _SIDE_TRIES)
            if_not = if_zero and others.given(zero).briefly(goal, 2 * _SIDE_TRIES)
            return rules.cases(case, if_zero, if_not) if if_zero and if_not else None

        for fact in self.facts:
            if fact.sign == "==" and len(factors := fact.poly.factor()[1]) > 1:
                yield 2e4, partial(attempt, fact, factors[0][0])
                return

    def _conclude(
        self, goal: Relation, formulation: Formulation, identity: Identity
    ) -> Certificate | None:
        if identity.absurd or formulation.claim is None:
            return self._conclude_absurd(goal, formulation, identity)
        factor = formulation.sum_of(identity.multiplier)
        value = formulation.ideal.normal_form(factor.poly)
        power, squares = identity.power, identity.squares
        if power and value.is_constant():
            if (scale := sum(value.coeffs())) <= 0:
                return None
            squares = [s._replace(coefficient=s.coefficient / scale**power) for s in squares]
            power = 0
        left = factor.poly**power * formulation.claim
        body = formulation.equal_to(left, squares)
        if body is None:
            return None
        if not implies(body.relation.sign, goal.sign):
            # Were the claim zero, each square would be.
            negation = rules.assume(goal.negation())
            multiples = formulation.multiples(left - formulation.sum_of(squares).poly) or []
            opposite = plus([times(fmpq(1), [factor.proof] * power + [negation]), *multiples])
            side = self.given(Fact(-formulation.claim, negation))
            false = side._where_zero(IMPOSSIBLE, formulation, squares, opposite)
            return rules.by_contradiction(goal, false) if false else None
        if not power:
            return rules.rewrite(body, goal)
        case = Relation(self.ring.term(factor.poly), ">", ZERO)
        known = factor.sign == ">"
        positive = routine(rules.rewrite(factor.proof, case)) if known else rules.assume(case)
        scaled = rules.rewrite(body, Relation(case.lhs**power * goal.difference, goal.sign, ZERO))
        proof = rules.cancel(scaled, times(fmpq(1), [positive] * power), goal)
        if known:
            return proof
        opposite = rules.assume(case.negation())
        otherwise = self.given()._where_zero(goal, formulation, identity.multiplier, opposite)
        return rules.cases(case, proof, otherwise) if otherwise else None

    def _where_zero(
        self,
        goal: Relation,
        formulation: Formulation,
        squares: Sequence[Square],
        opposite: Certificate,
    ) -> Certificate | None:
        """The goal, in the case that a sum of squares is at most zero, so that each is zero."""
        if self.limit is not None or len(squares) > _MAX_VANISHING:
            return None
        zeros = vanishing(self.ring, squares, formulation.inequalities, opposite)
        return replace(self, facts=[*self.facts, *zeros]).briefly(goal)

    def _conclude_absurd(
        self, goal: Relation, formulation: Formulation, identity: Identity
    ) -> Certificate | None:
        constants = [s for s in identity.squares if s.root == 1 and not s.slot.factors]
        scale = constants[0].coefficient if constants else fmpq(1)
        rest = [s for s in identity.squares if s.root != 1 or s.slot.factors]
        squares = [s._replace(coefficient=s.coefficient / scale) for s in rest]
        body = formulation.equal_to(self.ring.context.constant(-len(constants)), squares)
        if body is None:
            return None
        return self._from_false(goal, rules.rewrite(body, IMPOSSIBLE if constants else FALSE))


def _dearer(tries: Iterator[Try], factor: float) -> Iterator[Try]:
    return ((cost * factor, attempt) for cost, attempt in tries)
