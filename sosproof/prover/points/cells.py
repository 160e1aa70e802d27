"""Rational points from the cells of a cylindrical decomposition, for goals in a few variables.

Leading coefficients, discriminants and resultants remove one variable after another. Between the
roots of what is left, the conditions' signs can change only with the later variables. So one sample
from each interval, and each rational root, reach every open region however small or far away, and
the surfaces on which the last variable is a quotient of the others.
"""

from collections.abc import Generator, Iterator, Sequence
from itertools import combinations, islice, permutations

from flint import fmpq

from sosproof.exact.real_roots import between, isolate
from sosproof.exact.rings import Poly, degree, variables_in
from sosproof.prover.goals import Counterexample, Goal
from sosproof.prover.points.grid import Condition, Point, univariate
from sosproof.prover.points.refutation import conditions_of
from sosproof.prover.points.snapping import ROOT_BITS, Snapper, as_floats

_MAX_DEGREE = (100, 24, 8)  # of a projection, in one, two and three variables
_MAX_TERMS, _MAX_POLYS = 300, 30  # of a polynomial that is projected, and of those in one level
_ORDERS = 3  # of the variables
_TURN = 16  # cells between two pauses
_NEAR_STEPS = 40  # bisections of an irrational root of an equality, before snapping


def _factors(polys: Sequence[Poly]) -> list[Poly]:
    factors = {str(factor): factor for poly in polys for factor, _ in poly.factor()[1]}
    return sorted(factors.values(), key=len)


def _coefficient(poly: Poly, i: int, power: int) -> Poly:
    return (poly // poly.context().gen(i) ** power).subs({i: 0})


def _projected(
    polys: list[Poly], i: int, equalities: list[Poly]
) -> Generator[None, None, list[Poly]]:
    """What marks the changes in the roots in variable i. On an equality, only its own matter."""
    polys = [poly for poly in polys if len(poly) <= _MAX_TERMS][:_MAX_POLYS]
    own = [poly for poly in polys if poly in equalities] or polys
    found = [_coefficient(poly, i, poly.degrees()[i]) for poly in own]
    found += [poly.subs({i: 0}) for poly in own if poly in equalities]
    pairs = [(f, f.derivative(i)) for f in own if f.degrees()[i] > 1]
    for f, g in pairs + [(f, g) for f, g in combinations(polys, 2) if f in own or g in own]:
        m, n, left = f.degrees()[i], g.degrees()[i], len({*variables_in(f), *variables_in(g)}) - 1
        if left and m * degree(g) + n * degree(f) - m * n <= _MAX_DEGREE[left - 1]:
            found.append(f.resultant(g, i))
            if m * n > 4:
                yield None
    return found


def _samples(
    levels: Sequence[tuple[int, list[Poly]]], conditions: list[Condition], fixed: dict[int, fmpq]
) -> Iterator[dict[int, fmpq] | None]:
    """The fixed values extended to all variables, with None for each cell that fails.

    An irrational root of an equality in the last variable is given approximately.
    """
    if not levels:
        yield fixed
        return
    (i, polys), *later = levels
    roots = isolate([univariate(poly.subs(fixed)) for poly in polys], ROOT_BITS)
    values = between(roots) + [root.low for root in roots if root.low == root.high]
    for value in sorted(values, key=fmpq.height_bits):
        rest = [Condition(poly.subs({i: value}), sign) for poly, sign in conditions]
        if any(condition.constant_truth is False for condition in rest):
            yield None
        else:
            yield from _samples(later, rest, {**fixed, i: value})
    lines = [] if later else [univariate(poly) for poly, sign in conditions if sign == "=="]
    for root in isolate(lines[:1], ROOT_BITS):
        for _ in range(_NEAR_STEPS):
            root = root.halved()
        others = [Condition(p.subs({i: root.low}), sign) for p, sign in conditions if sign != "=="]
        if root.low != root.high and all(condition.constant_truth for condition in others):
            yield {**fixed, i: root.low}


def in_cells(goal: Goal) -> Iterator[Counterexample | None]:
    yield None
    if not goal.is_rational or not 0 < (count := len(goal.ring.variables)) <= len(_MAX_DEGREE) + 1:
        return
    conditions = conditions_of(goal.ring, [goal.claim.negation(), *goal.hypotheses])
    if any(len(poly) > _MAX_TERMS or degree(poly) > _MAX_DEGREE[0] for poly, _ in conditions):
        return
    factors = _factors([poly for poly, _ in conditions])
    equalities = _factors([poly for poly, sign in conditions if sign == "=="])
    snapper = Snapper(conditions, count, goal.search.deadline)

    def difficulty(i: int) -> tuple[bool, int]:
        solved = any(poly.degrees()[i] == 1 for poly in equalities)
        return not solved, sum(poly.degrees()[i] ** 2 for poly in factors)

    def near(point: Point) -> Iterator[Point]:
        exact = all(condition.holds_at(point) for condition in conditions)
        return iter([point]) if exact else islice(snapper.near(as_floats(point)), 6)

    orders = sorted(permutations(range(count)), key=lambda order: [*map(difficulty, order)])
    for order in orders[:: 1 + (count > 2)][:_ORDERS]:
        levels, polys = [], factors
        for i in order:
            levels.append((i, [poly for poly in polys if poly.degrees()[i] > 0]))
            below = yield from _projected(levels[-1][1], i, equalities)
            polys = _factors([poly for poly in polys if poly.degrees()[i] <= 0] + below)
        for k, sample in enumerate(_samples(levels[::-1], conditions, {}), 1):
            if sample is not None:
                yield from map(goal.candidate, near(tuple(sample[i] for i in range(count))))
            if k % _TURN == 0:
                yield None
