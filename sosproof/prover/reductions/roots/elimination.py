"""Variables that the facts give outright are put in, which leaves fewer to search with.

These are a piece once its case is chosen, a named quotient, the root of a perfect power,
and the variables of a sum that vanishes.
"""

import math
from typing import Any

from flint import fmpq

from sosproof.exact.rings import Poly, content, sparse_monomials, variables_in
from sosproof.kernel.algebraic import nth_root
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import FALSE, Fact, evident, routine, stating, times
from sosproof.prover.goals import Attempt, Counterexample, Goal, Subgoal, Work
from sosproof.prover.points.algebraic import value_at
from sosproof.prover.reductions.equations import squeezed
from sosproof.prover.reductions.linear import shifted
from sosproof.prover.reductions.roots.pieces import is_piece
from sosproof.prover.reductions.roots.signs import Signs, by_powers
from sosproof.prover.reductions.roots.tower import Root, Tower, reduced, solved_for, tower_of


def _exact_root(poly: Poly, order: int) -> Poly | None:
    constant, factors = poly.factor_squarefree()
    size = nth_root(abs(constant), order)
    if constant < 0 or not isinstance(size, fmpq) or any(k % order for _, k in factors):
        return None
    return math.prod((factor ** (k // order) for factor, k in factors), start=size * poly**0)


def _equal_powers(
    order: int, zero: Certificate, left: Certificate, right: Certificate
) -> Certificate:
    """u = v, from uᵏ − vᵏ = 0 and the signs of u and v."""
    u, v = left.relation.difference, right.relation.difference
    above = by_powers(order, left, rules.rewrite(zero, Relation(u**order, ">=", v**order)), v)
    below = rules.rewrite(rules.equality(zero, -1), Relation(v**order, ">=", u**order))
    return routine(squeezed(Relation(u, "==", v), above, by_powers(order, right, below, u)))


def _lowered(signs: Signs, fact: Fact) -> Work[Certificate]:
    """x ≥ y in place of xᵏ ≥ yᵏ, for nonnegative monomials; or the same with > or =."""
    ring, poly = signs.ring, fact.poly
    order = math.gcd(*(e for monomial in sparse_monomials(poly) for _, e in monomial))
    if fact.sign == "!=" or order < 2 or len(poly) != 2 or math.prod(poly.coeffs()) > 0:
        return fact.proof
    high = ring.context.from_dict({m: c for m, c in poly.terms() if c > 0})
    x, y = (_exact_root(side, order) for side in (high, high - poly))
    if not (x and y and (left := (yield from signs.nonnegative(x)))):
        return fact.proof
    if fact.sign != "==":
        return routine(by_powers(order, left, fact.proof, ring.term(y)))
    right = yield from signs.nonnegative(y)
    return _equal_powers(order, fact.proof, left, right) if right else fact.proof


def _taken(signs: Signs, root: Root) -> Work[Root | None]:
    """d·r = n, if the root's equation is dᵏrᵏ = nᵏ."""
    ring, k = signs.ring, root.order
    n, d = (_exact_root(poly / content(root.scale), k) for poly in (root.base, root.scale))
    if not (n and d):
        return None
    sides = []
    for poly in (d * ring.context.gen(root.place), n):
        for side in (poly, -poly):
            if proof := (yield from signs.nonnegative(side)):
                sides.append(Fact(side, proof))
                break
    if len(sides) < 2 or (gap := sides[0].poly ** k - sides[1].poly ** k) % root.equation.poly != 0:
        return None
    zero = rules.equality(root.equation.proof, ring.term(gap / root.equation.poly))
    proof = _equal_powers(k, zero, sides[0].proof, sides[1].proof)
    return solved_for(Fact(sides[0].poly - sides[1].poly, proof), root.place)


def without(tower: Tower, solved: list[Root], **options: Any) -> Attempt:
    """The goal with the variables, whose order is 1, put in. The options go to its `Subgoal`."""
    goal, ring, signs = tower.goal, tower.ring, Signs(tower)
    given = []
    for fact in goal.facts:
        part = reduced(fact.poly, solved)
        if not part.quotients:
            given.append(fact.proof)
        elif not Fact(part.rest, fact.proof).condition.constant_truth:
            if not (scale := (yield from signs.positive(part.scale))):
                return None
            proof = fact.proof if part.scale == 1 else rules.multiply(scale, fact.proof)
            size = content(part.rest)
            relation = stating(ring, part.rest / size, fact.sign)
            proof = shifted(times(1 / size, [proof]), part.zeros(goal, -1 / size), relation)
            proof = yield from _lowered(signs, Fact(part.rest / size, proof))
            given += [proof] * all(known.relation != proof.relation for known in given)
    whole = reduced(goal.poly, solved)
    if not (scale := (yield from signs.positive(whole.scale))):
        return None
    rest = goal.claiming(stating(ring, whole.rest, goal.claim.sign), given)
    outcome = yield Subgoal(rest, **options)
    if isinstance(outcome, Counterexample):
        point = [outcome.values.get(x, fmpq(0)) for x in ring.variables]
        for root in solved:
            if (divisor := value_at(root.scale, point)) != 0:
                point[root.place] = value_at(root.base, point) * divisor**-1
        yield goal.candidate(point)
    if not outcome:
        return None
    if whole.scale == 1:
        return shifted(outcome, whole.zeros(goal), goal.claim)
    scaled = stating(ring, whole.scale * goal.poly, goal.claim.sign)
    return rules.cancel(shifted(outcome, whole.zeros(goal), scaled), scale, goal.claim)


def _upright(root: Root) -> Root:
    """The same equation, turned if its scale is likely to be negative."""
    if root.scale.leading_coefficient() > 0:
        return root
    equation = Fact(-root.equation.poly, rules.equality(root.equation.proof, -1))
    return root._replace(scale=-root.scale, base=-root.base, equation=equation)


def eliminate_named(goal: Goal) -> Attempt:
    if not (tower := tower_of(goal)):
        return None
    solved = [_upright(r) for i in tower.named for r in tower.definitions(i)[:1] if r.order == 1]
    signs = Signs(tower)
    for root in tower.roots if not solved else ():
        if not is_piece(tower, root.place) and (exact := (yield from _taken(signs, root))):
            solved.append(_upright(exact))
    return (yield from without(tower, solved, replaces=True)) if solved else None


def _vanishing(tower: Tower) -> tuple[Certificate, Poly] | None:
    """A proof of −p ≥ 0, and p, which is a sum of nonnegative terms."""
    for fact in tower.goal.facts:
        if fact.sign == "!=" or fact.poly.is_constant():
            continue
        turned = fact.sign == "==" and fact.poly.leading_coefficient() > 0
        poly = fact.poly if turned else -fact.poly
        if min(poly.coeffs()) > 0 and all(i in tower.nonnegative for i in variables_in(poly)):
            return rules.equality(fact.proof, -1) if turned else fact.proof, poly
    return None


def split_vanishing(goal: Goal) -> Attempt:
    """Where a sum of nonnegative terms is at most zero, each term has a variable that is zero."""
    if not (tower := tower_of(goal)) or not (found := _vanishing(tower)):
        return None
    (opposite, poly), ring, signs = found, goal.ring, tower.nonnegative
    weak = [[i for i, _ in m if signs[i].sign != ">"] for m in sparse_monomials(poly)]

    def zero(i: int) -> Relation:
        return Relation(ring.variables[i], "==", ZERO)

    def positive(i: int) -> Certificate:
        return rules.strict(signs[i].proof, rules.assume(zero(i).negation()))

    def false(*indices: int) -> Certificate:
        facts = signs | {i: Fact(signs[i].poly, positive(i)) for i in indices}
        (above, *_) = evident(ring, poly, [facts[i] for i in variables_in(poly)])
        return rules.rewrite(rules.add(above, opposite), FALSE)

    def at_zero(proofs: dict[int, Certificate]) -> Attempt:
        facts = {i: Fact(signs[i].poly, proof) for i, proof in proofs.items()}
        solved = [Root(i, 1, poly**0, 0 * poly, fact) for i, fact in facts.items()]
        return (yield from without(tower, solved, replaces=True))

    if not all(weak):
        return rules.absurd(false(), goal.claim)
    if alone := sorted({each[0] for each in weak if len(each) == 1}):
        return (
            yield from at_zero(
                {i: routine(rules.by_contradiction(zero(i), false(i))) for i in alone}
            )
        )
    i = min(weak, key=len)[0]
    if_zero = yield from at_zero({i: rules.assume(zero(i))})
    if_not = if_zero and (yield Subgoal(goal.knowing(positive(i)), replaces=True))
    return rules.cases(zero(i), if_zero, if_not) if if_zero and if_not else None
