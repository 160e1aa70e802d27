"""Relaxations whose coefficients lie in the field of some algebraic constants.

A constant that is one more variable would count towards the degree, and spoil homogeneity. Here
the rungs are those of a shadow goal, with a rational in its place. Each basis is then multiplied
by the field's, and each weight by the facts that tell the constant from its real conjugates.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof.exact.ideal import Ideal
from sosproof.exact.real_roots import isolate, simplest_between
from sosproof.exact.rings import Poly, collected, degree, variables_in
from sosproof.proof import rules
from sosproof.prover.facts import Fact, stating
from sosproof.prover.goals import Goal
from sosproof.prover.points.grid import Condition, Point, grid_points, to_float, univariate
from sosproof.prover.relaxations.ansatz import Setting
from sosproof.prover.relaxations.face import Slot
from sosproof.prover.relaxations.formulation import Finder, Formulation
from sosproof.prover.relaxations.ladder import Affine, Ladder, Rung, total
from sosproof.prover.relaxations.scaling import unit_form

MAX_FIELD_DEGREE = 8
_MOST_ZEROS, _BISECTIONS = 12, 70
_NEAR = fmpq(1, 10**6)  # how close the shadow's rational is


class Constant(NamedTuple):
    """A root of `poly` that is about `value`. The `signs` fail at its other real roots."""

    poly: Poly
    value: fmpq
    signs: list[Fact]


def constants_of(goal: Goal) -> dict[int, Constant]:
    """The named variables whose own facts leave them one value, by their places in the ring."""
    found, count = {}, len(goal.ring.variables)
    for equation in goal.equalities:
        used = variables_in(equation.poly)
        if len(used) != 1 or goal.ring.variables[used[0]] not in goal.named:
            continue
        roots = isolate([univariate(equation.poly)])
        for _ in range(_BISECTIONS):
            roots = [root.halved() for root in roots]
        own = [f for f in goal.facts if f.sign in (">=", ">") and variables_in(f.poly) == used]
        broken = [[f for f in own if not f.condition.holds_at([r.low] * count)] for r in roots]
        if broken.count([]) == 1:
            signs = [fact for fact in own if any(fact is each[0] for each in broken if each)]
            found[used[0]] = Constant(equation.poly, roots[broken.index([])].low, signs)
    return found


class _FieldLadder(Ladder):
    """`sphere` keeps the search for the zeros of a form away from the origin."""

    sphere: Sequence[Condition] = ()

    def zero_conditions(self) -> list[Condition]:
        return [*super().zero_conditions(), *self.sphere]


class FieldFormulation(Formulation):
    """`inequalities` are the shadow's, with the constants put back, and then the constants' own."""

    def __init__(self, goal: Goal, constants: Mapping[int, Constant]) -> None:
        self.goal, self.claim, self.strict, self.constants = goal, goal.poly, False, constants
        self.ring, self.deadline = goal.ring, goal.search.deadline
        self._near = {
            i: simplest_between(*sorted(c.value * (1 + s * _NEAR) for s in (1, -1)))
            for i, c in constants.items()
        }
        facts = [f for f in goal.facts if not set(variables_in(f.poly)) <= constants.keys()]
        given = [rules.assume(stating(self.ring, f.poly.subs(self._near), f.sign)) for f in facts]
        shadow = goal.claiming(stating(self.ring, goal.poly.subs(self._near), ">="), given)
        self.shadow = Formulation(shadow, shadow.poly)
        self._places = [self.ring.variables.index(x) for x in shadow.ring.variables]
        true = dict(zip(given, facts))
        own = [true.get(f.proof) or Fact(goal.poly**0, f.proof) for f in self.shadow.inequalities]
        self.inequalities = own + [fact for each in constants.values() for fact in each.signs]
        self._signs = range(len(own), len(self.inequalities))
        self.setting = self._over_field([fact.poly for fact in facts if fact.sign == "=="])

    def _over_field(self, equations: list[Poly]) -> Setting:
        claim, polys = -self.goal.poly, [fact.poly for fact in self.inequalities]
        shadow = self.shadow.goal
        plain = [-shadow.poly, *(fact.poly for fact in self.shadow.inequalities)]
        if found := unit_form([fact.poly for fact in shadow.equalities], plain):
            unit = self._lifted(found[1])
            del equations[found[0]]
            claim, *equations = (self._homogenised(poly, unit) for poly in (claim, *equations))
            polys = [unit if poly == 1 else self._homogenised(poly, unit) for poly in polys]
        parts = (collected(poly, list(self.constants)).values() for poly in (claim, *equations))
        conditions = [Condition(part, "==") for each in parts for part in each]
        conditions += [Condition(p.subs(self._near), ">=") for p in polys[: self._signs.start]]
        sizes = np.array(
            [abs(to_float(self._near.get(i, fmpq(1)))) for i in range(self.ring.context.nvars())]
        )
        sizes[self._places] = self.shadow.setting.sizes
        minimal = [constant.poly for constant in self.constants.values()]
        ideal = Ideal([*minimal, *filter(None, equations)], self.deadline)
        strict = [fact.sign == ">" for fact in self.inequalities]
        return Setting(claim**0, [claim], polys, strict, ideal, self._zeros(conditions), sizes)

    def _lifted(self, poly: Poly) -> Poly:
        return self.ring.poly(self.shadow.ring.term(poly))

    def _homogenised(self, poly: Poly, unit: Poly) -> Poly:
        own = [sum(e for i, e in enumerate(m) if i not in self.constants) for m in poly.monoms()]
        terms = (self.ring.context.term(c, m) for m, c in poly.terms())
        powers = (unit ** ((max(own) - d) // degree(unit)) for d in own)
        return sum((term * power for term, power in zip(terms, powers)), 0 * poly)

    def _powers(self) -> list[dict[int, int]]:
        """The exponents of a basis of the field."""
        ranges = (range(degree(constant.poly)) for constant in self.constants.values())
        return [dict(zip(self.constants, exponents)) for exponents in product(*ranges)]

    def _zeros(self, conditions: list[Condition]) -> list[Point]:
        """A square that vanishes at a rational point does so whatever stands for the constants."""
        count, context, near = len(self.ring.variables), self.ring.context, self._near
        fixed = [Condition(context.gen(i), "==") for i in self.constants]
        zeros = grid_points(conditions + fixed, count, _MOST_ZEROS)
        return [
            tuple(near[i] * (k[i] + 1) if i in near else x for i, x in enumerate(zero))
            for zero in zeros
            for k in self._powers()
        ]

    def _blocks(self, rung: Rung) -> Iterator[tuple[Slot, np.ndarray]]:
        count = len(self.ring.variables)
        field = np.array([[each.get(i, 0) for i in range(count)] for each in self._powers()])
        signs = [
            each for k in range(len(self.constants) + 1) for each in combinations(self._signs, k)
        ]
        for slot, basis in rung.blocks:
            if slot.role == "plain":
                own = np.zeros((len(basis), count), dtype=np.int64)
                own[:, self._places] = basis
                wide = (own[:, None] + field).reshape(-1, count)
                yield from ((self.setting.slot(slot.factors + each), wide) for each in signs)

    def identities(self) -> Iterator[tuple[float, Finder]]:
        setting, shadow, search = self.setting, self.shadow.setting, self.goal.search
        ladder = _FieldLadder(setting, Affine([-setting.claims[0]]), search)
        if shadow.homogeneous:
            squares = sum(self.ring.context.gen(i) ** 2 for i in self._places)
            ladder.sphere = [Condition(squares - len(self._places), "==")]
        one = np.zeros((1, setting.count), dtype=np.int64)
        for rung in Ladder(shadow, Affine([-shadow.claims[0]]), search).rungs():
            if rung.recipe.kind == "chosen" or rung.recipe.sparsity == "terms":
                continue
            factor = [
                square._replace(
                    slot=setting.slot(square.slot.factors), root=self._lifted(square.root)
                )
                for square in rung.multiplier
            ]
            claim = Slot(setting.claims[0] * total(factor) ** rung.power, role="claim")
            blocks = [(claim, one), *self._blocks(rung)]
            seconds = 1e-6 * sum(300 + len(basis) ** 3 for _, basis in blocks)
            yield (
                seconds,
                partial(ladder.solve, rung._replace(blocks=blocks, multiplier=factor)),
            )
