"""Each root is replaced by a rational bound that touches it where the claim is tight.

For any weight w > 0, AM-GM puts r = √p between 2pw/(p + w²) and (p + w²)/(2w), and likewise for
other orders. The weights are fitted on samples, and what is left has no root.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof.exact.rings import Monomial, Poly, Ring, content, degree
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import Term, number, product
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import plus, stating, times
from sosproof.prover.goals import Attempt, Counterexample, Goal, Subgoal, Work
from sosproof.prover.points.snapping import as_floats
from sosproof.prover.reductions.roots.samples import NOISE, Samples, samples_of
from sosproof.prover.reductions.roots.signs import Signs
from sosproof.prover.reductions.roots.tower import Tower, reduced, tower_of
from sosproof.prover.reductions.roots.weights import Bounded, Group, fit_weights
from sosproof.prover.relaxations.symmetry import permute
from sosproof.sdp.relaxation import monomial_basis

logger = logging.getLogger(__name__)

_LEVELS = 4  # degrees of the weights' denominators
_MAX_UNKNOWNS, _MAX_TERMS, _MIN_SAMPLES = 90, 16, 20
_FIT_SECONDS = 0.002
_PATIENCE = 0.15  # seconds for what one choice of weights leaves, before the next is fitted
_HANDICAP = 0.4
_NUMBERS_WAIT = 0.2  # seconds; a constant is most often the best one, which no rational bound is
_REFITS = 3  # of one shape, after a counterexample to what it leaves


class Summand(NamedTuple):
    """coefficient·root, where the root is a product of named ones, and the sign is known."""

    coefficient: Poly
    root: Poly
    sign: int


class Weight(NamedTuple):
    top: Poly
    bottom: Poly


class Shape(NamedTuple):
    """Weights whose denominators have this degree, and which grow `slower` than their roots."""

    level: int
    slower: int
    is_homogeneous: bool


def factored(ring: Ring, poly: Poly) -> Term:
    constant, factors = poly.factor()
    return product([number(constant), *(ring.term(f) ** int(k) for f, k in factors)])


class Tangents:
    """The claim times `pivot` is `rational` + Σ `summands`."""

    def __init__(self, tower: Tower, samples: Samples, pivot: Poly) -> None:
        self.tower, self.samples, self.goal = tower, samples, tower.goal
        self.pivot, self.whole = pivot, reduced(pivot * tower.goal.poly, tower.roots)
        self.rational, self.summands = 0 * pivot, []
        for exponents, c in tower.split(self.whole.rest).items():
            if not any(exponents):
                self.rational = c
            elif sign := samples.sign(c):
                self.summands.append(Summand(c, tower.monomial(exponents), sign))
            else:
                for sign in (1, -1):
                    part = c.context().from_dict({m: v for m, v in c.terms() if sign * v > 0})
                    self.summands.append(Summand(part, tower.monomial(exponents), sign))
        self.symmetries = [p for p in tower.symmetries if permute(pivot, p) == pivot]
        self.signs = Signs(tower)

    def order(self, root: Poly) -> int:
        powers = root.degrees()
        return math.lcm(*(r.order // math.gcd(r.order, powers[r.place]) for r in self.tower.outer))

    def _radicand(self, root: Poly) -> tuple[Weight, int]:
        """The quotient that comes out from under a product of roots, and the degree of the rest."""
        k, powers = self.order(root), root.degrees()
        whole = reduced(root**k, self.tower.outer)
        common = whole.rest.gcd(whole.scale)
        top, bottom = (
            math.prod(
                (f ** (e // k) for f, e in (p / common).factor_squarefree()[1]), start=root**0
            )
            for p in (whole.rest, whole.scale)
        )
        top, bottom = (self.samples.sign(p) * p or p**0 for p in (top, bottom))
        growth = sum(grade * powers[i] for i, grade in self.tower.grades.items())
        return Weight(top, bottom), int(fmpq(growth).ceil()) - degree(top) + degree(bottom)

    def _orbit_sums(self, top: int, shape: Shape, fixing: Sequence[tuple[int, ...]]) -> list[Poly]:
        moving, context = self.samples.moving, self.goal.ring.context
        sums: dict[Monomial, Poly] = {}
        for row in monomial_basis(len(moving), top * shape.is_homogeneous, top).tolist():
            placed = dict(zip(moving, row))
            exponents = [placed.get(i, 0) for i in range(context.nvars())]
            orbit = {tuple(exponents[i] for i in perm) for perm in fixing}
            sums.setdefault(min(orbit), context.from_dict(dict.fromkeys(orbit, 1)))
        return list(sums.values())

    def ansatz(self, shape: Shape) -> tuple[list[dict[int, Weight]], list[Group]]:
        """For each summand, the parts of its weight that each unknown multiplies."""
        parts: list[dict[int, Weight]] = [{} for _ in self.summands]
        groups, count, zero = list[Group](), 0, 0 * self.pivot
        for summand, own in zip(self.summands, parts):
            if own:
                continue
            outside, growth = self._radicand(summand.root)
            growth -= shape.slower
            fixing = [p for p in self.symmetries if permute(summand.root, p) == summand.root]
            tops = self._orbit_sums(shape.level + max(growth, 0), shape, fixing)
            bottoms = self._orbit_sums(shape.level + max(-growth, 0), shape, fixing)
            columns = [Weight(outside.top * top, zero) for top in tops]
            columns += [Weight(zero, outside.bottom * bottom) for bottom in bottoms]
            base = dict(enumerate(columns, count))
            groups.append(
                Group(
                    range(count, count + len(tops)), range(count + len(tops), count + len(columns))
                )
            )
            count += len(columns)
            for perm in self.symmetries:
                image = permute(summand.root, perm)
                for other, theirs in zip(self.summands, parts):
                    if not theirs and (other.root, other.sign) == (image, summand.sign):
                        theirs |= {
                            k: Weight(permute(top, perm), permute(bottom, perm))
                            for k, (top, bottom) in base.items()
                        }
        return parts, groups

    def weights(self, shape: Shape) -> list[Weight] | None:
        """Weights of this shape that leave a claim which seems true."""
        parts, groups = self.ansatz(shape)
        count, samples = 1 + max(max(own) for own in parts), self.samples
        if count > _MAX_UNKNOWNS:
            return None
        terms = []
        for summand, own in zip(self.summands, parts):
            tops, bottoms = np.zeros((2, len(samples.points), count))
            for k, weight in own.items():
                tops[:, k], bottoms[:, k] = samples.value(weight.top), samples.value(weight.bottom)
            c, root = samples.value(summand.coefficient), samples.value(summand.root)
            terms.append(
                Bounded(summand.sign * abs(c), root, self.order(summand.root), tops, bottoms)
            )
        value, size = samples.of(self.whole.rest)
        if (
            theta := fit_weights(terms, np.maximum(value, 0) + NOISE * size + 1e-300, groups)
        ) is None:
            return None
        found = []
        for own in parts:
            top, bottom = (
                sum((theta[k] * w[side] for k, w in own.items()), 0 * self.pivot) for side in (0, 1)
            )
            if bottom == 0:
                return None
            common = top.gcd(bottom)
            common *= content(top / common).gcd(content(bottom / common))
            common *= -1 if samples.sign(bottom / common) < 0 else 1
            found.append(Weight(top / common, bottom / common))
        return found

    def _gap(self, summand: Summand, weight: Weight) -> tuple[Poly, Poly]:
        """The factors (u − v)² and q of uᵏ + (k − 1)vᵏ − kuvᵏ⁻¹, as u − v and q."""
        k, u, v = self.order(summand.root), weight.bottom * summand.root, weight.top
        if summand.sign > 0:
            u, v = v, u
        rest = sum((k - 1 - j) * u**j * v ** (k - 2 - j) for j in range(k - 1))
        return u - v, rest * (summand.root if summand.sign > 0 else 1)

    def proof(self, weights: Sequence[Weight]) -> Work[Certificate | Counterexample | None]:
        tower, signs, ring, sign = self.tower, self.signs, self.goal.ring, self.goal.claim.sign
        gaps = [self._gap(*pair) for pair in zip(self.summands, weights)]
        bounds = [reduced(base**2 * rest, tower.outer) for base, rest in gaps]
        # Each bound reads slope·root + offset ≥ 0, and its slope has the sign of the summand.
        lines = [divmod(b.rest, s.root) for b, s in zip(bounds, self.summands)]
        if any(slope == 0 for slope, _ in lines):
            return None
        needs = [slope / slope.gcd(s.coefficient) for (slope, _), s in zip(lines, self.summands)]
        multiplier = reduce(lambda a, b: a * b / a.gcd(b), needs)
        multiplier *= self.samples.sign(multiplier) / content(multiplier)
        if multiplier == 0:
            return None
        shares = [multiplier * s.coefficient / line[0] for s, line in zip(self.summands, lines)]
        parts = [multiplier * self.rational, *(-c * line[1] for c, line in zip(shares, lines))]
        common = reduce(Poly.gcd, parts)
        common = common * self.samples.sign(common) or common**0
        core = sum(parts) / common
        common, core = common * content(core), core / content(core)
        logger.info("Bounding the roots with weights %s leaves degree %d", weights, degree(core))
        left = self.goal.claiming(stating(ring, core, sign), tower.facts_for(core))
        if not (outcome := (yield Subgoal(left))):
            return outcome
        factor = yield from (
            signs.positive(common, True) if sign == ">" else signs.nonnegative(common)
        )
        if not factor:
            return None
        steps = [rules.multiply(factor, outcome)]
        for (base, rest), bound, (slope, offset), share, summand in zip(
            gaps, bounds, lines, shares, self.summands
        ):
            scale = yield from signs.nonnegative(bound.scale * rest)
            share_sign = yield from signs.nonnegative(share)
            if not (scale and share_sign):
                return None
            square = times(
                fmpq(1), [rules.square(ring.term(base))] + [scale] * (bound.scale * rest != 1)
            )
            sides = (
                factored(ring, summand.sign * slope * summand.root),
                factored(ring, -summand.sign * offset),
            )
            claim = Relation(sides[0], ">=" if summand.sign > 0 else "<=", sides[1])
            fact = rules.rewrite(plus([square, *bound.zeros(self.goal, -1)]), claim)
            steps.append(rules.multiply(share_sign, rules.lemma(fact, name="by AM-GM")))
        positive = yield from signs.positive(multiplier * self.whole.scale * self.pivot, True)
        if not positive:
            return None
        total = plus([*steps, *self.whole.zeros(self.goal, multiplier)])
        return (yield from signs.in_every_case(rules.cancel(total, positive, self.goal.claim)))


def _shapes(tower: Tower) -> Iterator[Shape]:
    for level in range(_LEVELS):
        if tower.is_homogeneous:
            yield Shape(level, 0, True)
            continue
        for slower in (1, 0):
            yield Shape(level, slower, True)
        yield Shape(level, 0, False)


def _pivots(tower: Tower, symmetric: bool = True) -> list[Poly]:
    """Products of roots by which the claim may be multiplied, those that leave the least first."""
    parts = tower.split(reduced(tower.goal.poly, tower.roots).rest)
    orders = [root.order for root in tower.outer]
    whole = tuple(int(any(m[i] for m in parts)) for i in range(len(orders)))

    def left(pivot: Monomial) -> tuple[int, int, int]:
        rests = [[(e + p) % k for e, p, k in zip(m, pivot, orders)] for m in parts]
        poly = tower.monomial(pivot)
        moved = sum(permute(poly, perm) != poly for perm in tower.symmetries)
        sizes = [degree(r.base) + degree(r.scale) for r in tower.outer]
        size = sum(s for rest in rests for e, s in zip(rest, sizes) if e)
        return moved * symmetric, sum(map(any, rests)), size

    found = {tuple(-e % k for e, k in zip(m, orders)) for m in [*parts, whole, (0,) * len(whole)]}
    return [tower.monomial(pivot) for pivot in sorted(sorted(found), key=left)]


def bound_by_tangents(goal: Goal) -> Attempt:
    if not (tower := tower_of(goal)) or goal.claim.sign not in (">=", ">"):
        return None
    if len(tower.split(goal.poly)) < 2:
        return None
    yield _FIT_SECONDS
    samples = samples_of(tower)
    if len(samples.points) < _MIN_SAMPLES or samples.sign(goal.poly) <= 0:
        return None
    choices = [Tangents(tower, samples, _pivots(tower)[0])]
    if choices[0].rational == 0:
        # Where the claim is tight, only the ratios of the roots need be rational.
        choices.append(Tangents(tower, samples, _pivots(tower, symmetric=False)[0]))
    choices = [each for each in choices if 0 < len(each.summands) <= _MAX_TERMS]
    if all(root.is_number for root in tower.outer):
        yield _NUMBERS_WAIT
    plans = [(tangents, shape) for shape in _shapes(tower) for tangents in choices]
    return (yield from _from_shape(plans, [], goal))


def _from_shape(
    plans: list[tuple[Tangents, Shape]], tried: list[list[Weight]], goal: Goal
) -> Attempt:
    """Try the first weights that fit, while the later shapes take their turns beside them."""
    while plans:
        (tangents, shape), *plans = plans
        yield _FIT_SECONDS * 2**shape.level
        if (weights := tangents.weights(shape)) and weights not in tried:
            break
    else:
        return None

    def with_these(goal: Goal) -> Attempt:
        found: list[Weight] | None = weights
        for _ in range(1 + _REFITS):
            if not found or found in tried:
                break
            tried.append(found)
            if not isinstance(outcome := (yield from tangents.proof(found)), Counterexample):
                return outcome
            tangents.samples.add_around(as_floats(outcome.rational(goal.ring.variables)))
            found = tangents.weights(shape)
        return None

    def with_later(goal: Goal) -> Attempt:
        yield _PATIENCE
        same = goal.claiming(goal.claim)
        later = partial(_from_shape, plans, tried)
        return (yield Subgoal(same, handicap=2, refutable=False, only=[later])) or None

    same, both = goal.claiming(goal.claim), [with_these, with_later]
    return (yield Subgoal(same, handicap=_HANDICAP, refutable=False, only=both)) or None
