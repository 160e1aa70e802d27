"""From a claim and its facts to a setting for the ladder, and from an identity back to a proof."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from sosproof.exact.ideal import Ideal
from sosproof.exact.rings import Poly, content, degree, variables_in
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import Fact, evident, plus, positive_square, routine, square_fact
from sosproof.prover.goals import Goal
from sosproof.prover.points.grid import Condition, grid_points
from sosproof.prover.relaxations.ansatz import Setting
from sosproof.prover.relaxations.closed_forms import closed_form
from sosproof.prover.relaxations.face import Slot, Square
from sosproof.prover.relaxations.ladder import Affine, Identity, Ladder
from sosproof.prover.relaxations.scaling import (
    homogenised,
    is_homogeneous,
    unit_form,
    variable_sizes,
)

MOST_ZEROS = 40

Finder = Callable[[], Identity | None]


def hint_key(claim: Poly, setting: Setting) -> str:
    """The same for claims that differ by a positive factor, under the same hypotheses."""
    return str([claim / content(claim), setting.inequalities, setting.ideal.generators])


class Formulation:
    """A goal's facts as a list of `inequalities`, numbered as in `setting`.

    `claim` is the polynomial to prove nonnegative, or None for a contradiction. Unless the proof
    must be plain, the setting may be homogenised.
    """

    def __init__(self, goal: Goal, claim: Poly | None, strict: bool = False) -> None:
        self.goal, self.claim, self.strict = goal, claim, strict
        self.ring, self.deadline, facts = goal.ring, goal.search.deadline, goal.facts
        useful = [fact for fact in facts if fact.sign in (">=", ">")]
        if strict:
            nonzero = [fact for fact in facts if fact.sign == "!="]
            useful += [Fact(f.poly**2, routine(positive_square(f.proof))) for f in nonzero]
        # Of two facts about one polynomial the strict one stays; a true constant says nothing.
        ranked = sorted(useful, key=lambda fact: fact.sign == ">")
        best = {str(fact.poly): fact for fact in ranked}
        self.inequalities = [
            fact
            for fact in useful
            if best[str(fact.poly)] is fact and not fact.condition.constant_truth
        ]
        self.setting = self._setting(homogenise=goal.search.degree is None)

    def _setting(self, homogenise: bool) -> Setting:
        one, ideal, deadline = self.ring.context.constant(1), self.goal.ideal, self.deadline
        claims = [] if self.claim is None else [-self.claim]
        polys = [fact.poly for fact in self.inequalities]
        if homogenise and claims and (found := unit_form(ideal.generators, claims + polys)):
            k, unit = found
            rest = [homogenised(h, unit) for j, h in enumerate(ideal.generators) if j != k]
            claims, polys = ([homogenised(p, unit) for p in part] for part in (claims, polys))
            ideal = Ideal([h for h in rest if h != 0], deadline)
            if self.strict or not evident(self.ring, unit, self.inequalities):
                self.inequalities.append(Fact(one, rules.constant(1)))
                polys.append(unit)
        count = len(self.ring.variables)
        conditions = [Condition(h, "==") for h in ideal.generators]
        conditions += [Condition(p, ">=") for p in claims + polys]
        zeros = grid_points(conditions, count, MOST_ZEROS)
        homogeneous = all(is_homogeneous(condition.poly) for condition in conditions)
        if homogeneous:
            rays = {str([x / max(map(abs, z)) for x in z]): z for z in zeros[::-1] if any(z)}
            zeros = list(rays.values())
        sizes = variable_sizes(claims, polys + ideal.generators, count)
        flags = [fact.sign == ">" for fact in self.inequalities]
        return Setting(one, claims, polys, flags, ideal, zeros, sizes, homogeneous)

    def identities(self) -> Iterator[tuple[float, Finder]]:
        """Ways to look for an identity, with their costs, cheapest first."""
        claim = None if self.claim is None else Affine([-self.setting.claims[0]])
        limit, hints = self.goal.search.degree, self.goal.search.hints
        if claim and hints and (hint := hints.get(hint_key(claim.parts[0], self.setting))):
            yield 0, partial(hint, claim.parts[0])
        ladder = Ladder(self.setting, claim, self.goal.search, self.strict)
        tries = ((rung.seconds, partial(ladder.solve, rung)) for rung in ladder.rungs())
        p = self.claim
        if p is not None and (limit is None or degree(p) <= limit):
            # Completing squares is shortest for a quadratic without symmetry, and always quick.
            generic = degree(p) <= 2 and (len(p) > 40 or not self.setting.group.generators)
            yield from islice(tries, not generic)
            if degree(p) <= 2 or len(variables_in(p)) == 1:
                yield 0, partial(self._closed_form, p)
        yield from tries

    def _closed_form(self, p: Poly) -> Identity | None:
        pairs = closed_form(p, self.deadline)
        return Identity([Square(c, Slot(p**0), q) for c, q in pairs]) if pairs else None

    def sum_of(self, squares: Sequence[Square]) -> Fact:
        facts = [square_fact(self.ring, square, self.inequalities) for square in squares]
        poly = sum((fact.poly for fact in facts), self.ring.context.constant(0))
        return Fact(poly, plus([fact.proof for fact in facts]))

    def equal_to(self, poly: Poly, squares: Sequence[Square]) -> Certificate | None:
        """A proof of the sign of a sum that is `poly`: the squares, and multiples of equalities."""
        facts = [square_fact(self.ring, square, self.inequalities) for square in squares]
        multiples = self.goal.multiples(poly - sum(fact.poly for fact in facts))
        return None if multiples is None else plus([fact.proof for fact in facts] + multiples)
