"""An absolute value, a minimum or a maximum is one of its options.

Its name m has a bound for each option, such as m ≥ u and m ≥ −u, and their product is zero. Where a
looser value of m could only harm the claim, the bounds alone may do. Otherwise each is a case.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from flint import fmpq

from sosproof.exact.rings import Poly, degree, variables_in
from sosproof.kernel.relations import Relation, formula
from sosproof.kernel.terms import ZERO, Term, product, variable
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import Fact, evident, routine
from sosproof.prover.goals import SIDE_TRIES, Attempt, Goal, Subgoal
from sosproof.prover.reductions.roots.mirroring import Mirror
from sosproof.prover.reductions.roots.tower import Tower, tower_of

_WAIT = 0.3  # seconds, for the less likely of the two ways
_HANDICAP = 0.3  # for cases, which lose nothing
_FEW_CASES = 8


def product_is_zero(choice: Certificate) -> Certificate:
    """From "m = u or m = v or …", that (m − u)(m − v)… = 0."""
    *cases, last = options = choice.relation.parts()[1]
    gaps = [option.difference for option in options]
    claim = Relation(product(gaps), "==", ZERO)

    def given(k: int, zero: Certificate) -> Certificate:
        return rules.rewrite(rules.equality(zero, product(gaps[:k] + gaps[k + 1 :])), claim, gaps)

    otherwise = rules.logic(last, choice, *(rules.assume(case.negation()) for case in cases))
    proof = given(len(cases), otherwise)
    for k, case in reversed(list(enumerate(cases))):
        proof = rules.cases(case, given(k, rules.assume(case)), proof)
    return routine(proof)


def piece_facts(term: Term, guards: list[Certificate]) -> list[Certificate]:
    """The bounds, and last the choice among the options, or else that their product is zero."""
    *bounds, choice = rules.define(term, *guards)
    if any(arg.fractional for arg in term.args):
        # The kernel splits only on what is defined everywhere, so this goes through a lemma.
        m, names = variable("m"), [variable(f"u{k + 1}") for k in range(len(term.args))]
        options = [*names, -names[0]] if term.kind == "abs" else names
        lemma = product_is_zero(
            rules.assume(formula("or", *(Relation(m, "==", u) for u in options)))
        )
        choice = rules.substitute(
            lemma, {m: term, **dict(zip(names, term.args))}, [choice, *bounds]
        )
    if term.kind == "abs":
        twice = rules.scale(fmpq(1, 2), rules.add(*bounds))
        bounds.append(routine(rules.rewrite(twice, Relation(term, ">=", ZERO))))
    return [*bounds, choice]


class Extremum(NamedTuple):
    """The product of the `bounds` is `cofactor` times the equation."""

    place: int
    equation: Fact
    bounds: list[Fact]
    cofactor: Poly

    def slope(self, goal: Goal) -> Poly | None:
        """What the claim gains as the bounds loosen, unless another fact has the piece too."""
        own = [self.equation, *self.bounds]
        others = (f.poly for f in goal.facts if not any(f is each for each in own))
        if any(len(poly) > 1 and self.place in variables_in(poly) for poly in others):
            return None
        return goal.poly.derivative(self.place) * self.bounds[0].poly.derivative(self.place)

    def is_harmless(self, goal: Goal) -> bool:
        slope = self.slope(goal)
        return slope is not None and bool(slope(*range(2, 2 + len(goal.ring.variables))) >= 0)

    def is_harmful(self, goal: Goal) -> bool:
        """Whether the option that the piece takes is the hardest, so the claim holds for all."""
        slope = self.slope(goal)
        return slope is not None and bool(evident(goal.ring, -slope, goal.facts))


@lru_cache(maxsize=8)
def pieces_of(tower: Tower) -> list[Extremum]:
    found = []
    for i in tower.named:
        own = tower.about(i)
        for equation in (fact for fact in own if fact.sign == "=="):
            linear = (f for f in own if f.sign == ">=" and f.poly.degrees()[i] == 1)
            bounds = [f for f in linear if equation.poly.gcd(f.poly).degrees()[i] == 1]
            whole = math.prod((bound.poly for bound in bounds), start=equation.poly**0)
            if len(bounds) > 1 and whole % equation.poly == 0:
                found.append(Extremum(i, equation, bounds, whole / equation.poly))
    return found


def _by_cases(tower: Tower, piece: Extremum) -> Attempt:
    goal, mirror = tower.goal, Mirror(tower, [bound.poly for bound in piece.bounds])
    dropped = tower.about(piece.place) if piece.is_harmful(goal) else [piece.equation]
    others = [fact.proof for fact in goal.facts if not any(fact is each for each in dropped)]
    cases = [Relation(bound.proof.relation.difference, "==", ZERO) for bound in piece.bounds]
    pairs = zip(piece.bounds[:-1], cases)
    above = [rules.strict(bound.proof, rules.assume(case.negation())) for bound, case in pairs]
    zero = rules.equality(piece.equation.proof, goal.ring.term(piece.cofactor))
    last = routine(rules.cancel(zero, rules.multiply(*above), cases.pop()))
    outcomes = []
    for bound, fact in zip(piece.bounds, [*map(rules.assume, cases), last]):
        side = goal.claiming(goal.claim, [*others, fact])
        outcomes.append((yield from mirror.proof(Subgoal(side, handicap=_HANDICAP), bound.poly)))
    if len(proofs := [proof for proof in outcomes if proof]) < len(outcomes):
        return None
    proof = proofs.pop()
    for case, if_zero in zip(cases[::-1], proofs[::-1]):
        proof = rules.cases(case, if_zero, proof)
    return proof


def _bounds_may_do(goal: Goal, pieces: list[Extremum]) -> bool:
    return all(piece.is_harmless(goal) for piece in pieces)


def _cases_are_dear(goal: Goal, pieces: list[Extremum]) -> bool:
    """Whether they are many, or more work than one linear program."""
    bounds = [bound.poly for piece in pieces for bound in piece.bounds]
    is_linear = all(degree(poly) <= 1 for poly in (goal.poly, *bounds))
    return is_linear or math.prod(len(piece.bounds) for piece in pieces) > _FEW_CASES


def split_piece(goal: Goal) -> Attempt:
    if not (tower := tower_of(goal)) or not (pieces := pieces_of(tower)):
        return None
    yield _WAIT * (_bounds_may_do(goal, pieces) and _cases_are_dear(goal, pieces))
    return (yield from _by_cases(tower, min(pieces, key=lambda piece: piece.is_harmless(goal))))


def loosen_pieces(goal: Goal) -> Attempt:
    if not (tower := tower_of(goal)) or not _bounds_may_do(goal, pieces := pieces_of(tower)):
        return None
    yield _WAIT * (not _cases_are_dear(goal, pieces))
    kept = [f.proof for f in goal.facts if not any(f is piece.equation for piece in pieces)]
    return (yield Subgoal(goal.claiming(goal.claim, kept), SIDE_TRIES)) or None


def is_piece(tower: Tower, index: int) -> bool:
    return any(piece.place == index for piece in pieces_of(tower))
