"""Where a root's base is a monomial, the variables become powers and the root a monomial."""

import math

from sosproof.exact.rings import sparse_monomials
from sosproof.kernel.terms import root
from sosproof.proof import rules
from sosproof.prover.goals import Attempt, Goal
from sosproof.prover.reductions.roots.elimination import without
from sosproof.prover.reductions.roots.naming import Naming
from sosproof.prover.reductions.roots.signs import Signs
from sosproof.prover.reductions.roots.tower import Tower, solved_for, tower_of

_MAX_POWER = 6
_WAIT, _HANDICAP = 0.05, 0.3


def _powers(tower: Tower) -> dict[int, int]:
    """The power that each variable becomes."""
    powers: dict[int, int] = {}
    for each in tower.roots:
        if each.base.coeffs() == each.scale.coeffs() == [1]:
            (monomial,) = sparse_monomials(each.base * each.scale)
            if all(i not in tower.named for i, _ in monomial):
                for i, e in monomial:
                    powers[i] = math.lcm(powers.get(i, 1), each.order // math.gcd(e, each.order))
    power = math.lcm(*powers.values())
    # One power for all keeps a claim homogeneous, and its symmetry.
    every = [i for i in tower.free if i not in tower.named]
    return dict.fromkeys(every if tower.is_homogeneous else powers, power) if power > 1 else {}


def substitute_powers(goal: Goal) -> Attempt:
    if not (tower := tower_of(goal)) or not (powers := _powers(tower)):
        return None
    if max(powers.values()) > _MAX_POWER or substitute_powers in goal.path:
        return None
    # A single root goes by squaring.
    is_alone = len(tower.roots) == 1 and bool(tower.outer)
    yield _WAIT * is_alone
    ring, signs, roots, facts = goal.ring, Signs(tower), {}, []
    for i, power in powers.items():
        if proof := (yield from signs.nonnegative(ring.context.gen(i))):
            roots[ring.variables[i]] = term = root(ring.variables[i], power)
            facts.append(rules.define(term, proof)[1])
    if not roots:
        return None
    naming = Naming(goal.knowing(*facts), [goal.claim])
    yield from naming.run()
    named = naming.subgoal(goal.claim)
    place = named.ring.variables.index
    solved = [
        solved_for(fact, place(x))
        for x, term in roots.items()
        for fact in named.equalities
        if fact.poly.degrees()[place(naming.images[term])] > 0
    ]
    named.named = goal.named
    lemma = yield from without(Tower(named), [each for each in solved if each], handicap=_HANDICAP)
    return lemma and naming.restored(lemma)
