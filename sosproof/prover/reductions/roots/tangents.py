"""Each root is replaced by a rational bound that touches it where the claim is tight.

For any weight w > 0, AM-GM puts √p between 2pw/(p + w²) and (p + w²)/(2w), and likewise for other
orders. The weights are fitted on samples, and the claim that is left has none of those roots.
"""

import logging
from collections.abc import Sequence
from functools import partial, reduce

from flint import fmpq

from sosproof.exact.rings import Poly, Ring, content, degree
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import Term, number, product
from sosproof.proof import rules
from sosproof.prover.facts import plus, stating, times
from sosproof.prover.goals import Attempt, Counterexample, Goal, Outcome, Subgoal, Work
from sosproof.prover.points.snapping import as_floats
from sosproof.prover.reductions.roots.samples import samples_of
from sosproof.prover.reductions.roots.signs import Signs
from sosproof.prover.reductions.roots.summands import Summand, SumOfRoots, best_pivot
from sosproof.prover.reductions.roots.tower import Tower, reduced, tower_of
from sosproof.prover.reductions.roots.weights import Shape, Weight, fit_weights, shapes

logger = logging.getLogger(__name__)

_MAX_SUMMANDS, _MIN_SAMPLES = 16, 20
_FIT_SECONDS = 0.002
_PATIENCE = 0.15  # seconds for what one choice of weights leaves, before the next is fitted
_NUMBERS_WAIT = 0.2  # seconds; a constant is most often the best one, which no rational bound is
_HANDICAP, _LATER_HANDICAP = 0.4, 2
_REFITS = 3  # of one shape, after a counterexample to what it leaves


def _factored(ring: Ring, poly: Poly) -> Term:
    constant, factors = poly.factor()
    return product([number(constant), *(ring.term(f) ** int(k) for f, k in factors)])


class Tangent:
    """slope·root + offset ≥ 0, where the slope has the sign of the root's coefficient.

    It is uᵏ + (k − 1)vᵏ − kuvᵏ⁻¹ = (u − v)²·`cofactor` ≥ 0 at the root and its weight, or the
    reverse times the root.
    """

    def __init__(self, tower: Tower, summand: Summand, weight: Weight) -> None:
        self.summand, k = summand, summand.order
        u, v = (weight.bottom * summand.root, weight.top)[:: -summand.sign]
        self.gap = u - v
        self.cofactor = sum((k - 1 - j) * u**j * v ** (k - 2 - j) for j in range(k - 1))
        self.cofactor *= summand.root if summand.sign > 0 else 1
        self.whole = reduced(self.gap**2 * self.cofactor, tower.outer)
        self.slope, self.offset = divmod(self.whole.rest, summand.root)

    def proof(self, signs: Signs) -> Attempt:
        ring, (_, sign, root, _) = signs.ring, self.summand
        factor = self.whole.scale * self.cofactor
        if not (scale := (yield from signs.nonnegative(factor))):
            return None
        square = times(fmpq(1), [rules.square(ring.term(self.gap))] + [scale] * (factor != 1))
        left, right = (_factored(ring, sign * side) for side in (self.slope * root, -self.offset))
        bound = Relation(left, ">=" if sign > 0 else "<=", right)
        proof = rules.rewrite(plus([square, *self.whole.zeros(signs.goal, -1)]), bound)
        return rules.lemma(proof, name="by AM-GM")


def _with_weights(claim: SumOfRoots, weights: Sequence[Weight]) -> Work[Outcome]:
    """multiplier·claim = Σ share·tangent + common·core, and only the core needs a search."""
    tower, goal, sign_of = claim.tower, claim.tower.goal, claim.samples.sign
    tangents = [Tangent(tower, *pair) for pair in zip(claim.summands, weights)]
    if any(each.slope == 0 for each in tangents):
        return None
    needs = (each.slope / each.slope.gcd(each.summand.coefficient) for each in tangents)
    multiplier = reduce(lambda a, b: a * b / a.gcd(b), needs)
    if (multiplier := multiplier * sign_of(multiplier) / content(multiplier)) == 0:
        return None
    shares = [multiplier * each.summand.coefficient / each.slope for each in tangents]
    parts = [multiplier * claim.rational, *(-c * each.offset for c, each in zip(shares, tangents))]
    common = reduce(Poly.gcd, parts)
    common = sign_of(common) * common or common**0
    common *= content(sum(parts) / common)
    core = sum(parts) / common
    logger.info("Bounding the roots leaves a claim of degree %d", degree(core))
    rest = goal.claiming(stating(goal.ring, core, goal.claim.sign), tower.facts_for(core))
    if not (outcome := (yield Subgoal(rest))):
        return outcome
    signs, is_strict = Signs(tower), goal.claim.sign == ">"
    factor = yield from signs.positive(common, True) if is_strict else signs.nonnegative(common)
    positive = yield from signs.positive(multiplier * claim.whole.scale * claim.pivot, True)
    if not (factor and positive):
        return None
    steps = [rules.multiply(factor, outcome)]
    for share, tangent in zip(shares, tangents):
        scale, bound = (yield from signs.nonnegative(share)), (yield from tangent.proof(signs))
        if not (scale and bound):
            return None
        steps.append(rules.multiply(scale, bound))
    total = plus([*steps, *claim.whole.zeros(goal, multiplier)])
    return (yield from signs.in_every_case(rules.cancel(total, positive, goal.claim)))


Plan = tuple[SumOfRoots, Shape]


def _refitting(plan: Plan, weights: list[Weight], tried: list[list[Weight]], goal: Goal) -> Attempt:
    """A counterexample to what the weights leave joins the samples, and they are fitted again."""
    for _ in range(1 + _REFITS):
        tried.append(weights)
        if not isinstance(outcome := (yield from _with_weights(plan[0], weights)), Counterexample):
            return outcome
        plan[0].samples.add_around(as_floats(outcome.rational(goal.ring.variables)))
        if not (weights := fit_weights(*plan) or []) or weights in tried:
            break
    return None


def _later(plans: list[Plan], tried: list[list[Weight]], goal: Goal) -> Attempt:
    yield _PATIENCE
    same, only = goal.claiming(goal.claim), [partial(_first_fit, plans, tried)]
    return (yield Subgoal(same, handicap=_LATER_HANDICAP, refutable=False, only=only)) or None


def _first_fit(plans: list[Plan], tried: list[list[Weight]], goal: Goal) -> Attempt:
    """Try the first weights that fit, while the later plans take their turns beside them."""
    for k, plan in enumerate(plans):
        yield _FIT_SECONDS * 2 ** plan[1].level
        if (weights := fit_weights(*plan)) and weights not in tried:
            both = [
                partial(_refitting, plan, weights, tried),
                partial(_later, plans[k + 1 :], tried),
            ]
            same = goal.claiming(goal.claim)
            return (yield Subgoal(same, handicap=_HANDICAP, refutable=False, only=both)) or None
    return None


def bound_by_tangents(goal: Goal) -> Attempt:
    if not (tower := tower_of(goal)) or goal.claim.sign not in (">=", ">"):
        return None
    if len(tower.split(goal.poly)) < 2:
        return None
    yield _NUMBERS_WAIT if all(root.is_number for root in tower.outer) else _FIT_SECONDS
    samples = samples_of(tower)
    if len(samples.points) < _MIN_SAMPLES or samples.sign(goal.poly) <= 0:
        return None
    claims = [SumOfRoots(tower, samples, best_pivot(tower))]
    if claims[0].rational == 0:
        claims.append(SumOfRoots(tower, samples, best_pivot(tower, keeps_symmetry=False)))
    claims = [claim for claim in claims if 0 < len(claim.summands) <= _MAX_SUMMANDS]
    plans = [(claim, shape) for shape in shapes(tower) for claim in claims]
    return (yield from _first_fit(plans, [], goal))
