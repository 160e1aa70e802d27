"""Isolating and squaring: L ≥ R follows from L ≥ 0 and Lᵏ ≥ Rᵏ, which has fewer roots.

Samples choose the sides. Where R is negative and larger than L in size, that is a case of its own.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from sosproof.exact.rings import Poly, content
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO
from sosproof.proof import rules
from sosproof.prover.facts import plus, stating, times
from sosproof.prover.goals import Attempt, Goal, Subgoal
from sosproof.prover.reductions.roots.samples import NOISE, SamplePoints, samples_of
from sosproof.prover.reductions.roots.signs import Signs, by_powers
from sosproof.prover.reductions.roots.tower import Tower, reduced, tower_of

_MAX_PARTS = 5
_MAX_STEPS = 4
_SECONDS, _WAIT = 0.001, 0.01
_HANDICAP = 4  # for each root that is left


class Sides(NamedTuple):
    """The claim is left ≥ right. `roots` are left after raising both to the power `order`."""

    roots: int
    needs_case: bool
    size: int
    left: Poly
    right: Poly
    order: int


def _ways(tower: Tower, samples: SamplePoints, poly: Poly) -> Iterator[Sides]:
    split = tower.split(poly)
    parts = [c * tower.monomial(exponents) for exponents, c in split.items()]
    before = sum(map(any, split))
    orders = {r.order // math.gcd(r.order, e) for m in split for r, e in zip(tower.outer, m)}
    is_first = square_both_sides not in tower.goal.path
    values, sizes = map(np.array, zip(*map(samples.of, parts)))
    noise = 100 * NOISE * sizes.sum(axis=0)
    for picks in product((True, False), repeat=len(parts)):
        left, right = values[list(picks)].sum(axis=0), -values[~np.array(picks)].sum(axis=0)
        if all(picks) or not any(picks) or (left < -noise).any():
            continue
        high = sum(part for part, pick in zip(parts, picks) if pick)
        for order in orders - {1} | {math.lcm(*orders)}:
            rest = reduced(high**order - (high - poly) ** order, tower.roots).rest
            if (after := sum(map(any, tower.split(rest)))) < before + is_first:
                needs_case = order % 2 == 0 and bool((left + right < -noise).any())
                yield Sides(after, needs_case, len(rest), high, high - poly, order)


def _raised(tower: Tower, signs: Signs, sides: Sides) -> Attempt:
    goal, ring, sign = tower.goal, tower.ring, tower.goal.claim.sign
    _, needs_case, _, left, right, order = sides
    u, v = ring.term(left), ring.term(right)
    gap = reduced(left**order - right**order, tower.roots)
    if len(tower.split(left)) == 1:
        nonnegative = yield from signs.nonnegative(left)
    else:
        side = goal.claiming(Relation(u, ">=", ZERO), tower.facts_for(left))
        nonnegative = (yield Subgoal(side)) or None
    if not nonnegative or not (scale := (yield from signs.positive(gap.scale))):
        return None
    nonnegative = rules.rewrite(nonnegative, Relation(u, ">=", ZERO))
    case, size = Relation(v, ">=", ZERO), content(gap.rest)
    rest = goal.claiming(
        stating(ring, gap.rest / size, sign), tower.facts_for(gap.rest + needs_case * right)
    )
    handicap = _HANDICAP ** (sides.roots - 1)
    if not (proof := (yield Subgoal(rest.assuming(*[case] * needs_case), handicap=handicap))):
        return None
    whole, powers = (
        plus([times(size, [proof]), *gap.zeros(goal)]),
        Relation(u**order, sign, v**order),
    )
    proof = rules.rewrite(whole, powers) if gap.scale == 1 else rules.cancel(whole, scale, powers)
    proof = by_powers(order, nonnegative, proof, v)
    idea = {2: "by squaring", 3: "by cubing"}.get(order, f"by raising to the power {order}")
    proof = rules.lemma(proof, name=idea)
    if not needs_case:
        return proof
    otherwise = rules.rewrite(rules.add(nonnegative, rules.assume(case.negation())), proof.relation)
    return rules.cases(case, proof, otherwise)


def square_both_sides(goal: Goal) -> Attempt:
    if not (tower := tower_of(goal)) or goal.claim.sign not in (">=", ">"):
        return None
    whole = reduced(goal.poly, tower.roots)
    if not 0 < sum(map(any, parts := tower.split(whole.rest))) <= len(parts) <= _MAX_PARTS:
        return None
    yield _SECONDS
    if (samples := samples_of(tower)).sign(goal.poly) <= 0:
        return None
    ways = sorted(_ways(tower, samples, whole.rest), key=lambda sides: sides[:3])
    signs = Signs(tower)
    for sides in ways[:1]:
        yield _WAIT * sides.roots * (sides.roots - 1 + sides.needs_case)
        if proof := (yield from _raised(tower, signs, sides)):
            total = plus([proof, *whole.zeros(goal)])
            if whole.scale == 1:
                return rules.rewrite(total, goal.claim)
            scale = yield from signs.positive(whole.scale)
            return scale and rules.cancel(total, scale, goal.claim)
    return None
