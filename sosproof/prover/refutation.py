"""Counterexamples: found in floating point, made rational, and checked exactly."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from flint import fmpq

from sosproof.algebra.expansion import denominators
from sosproof.algebra.relations import Relation, sides
from sosproof.algebra.rings import Ring
from sosproof.prover.denominators import fraction
from sosproof.prover.landscape import Landscape
from sosproof.prover.newton import refine
from sosproof.prover.points import Condition, Point, grid_points
from sosproof.prover.snapping import Snapper, on_axes
from sosproof.sdp.deadline import Deadline


def conditions_of(ring: Ring, relations: Sequence[Relation]) -> list[Condition]:
    """Polynomial conditions that hold exactly where the relations do."""
    conditions = []
    for relation in relations:
        top, bottom = fraction(ring, relation.difference)
        signed = relation.sign in (">=", ">")
        conditions.append(Condition(top * bottom if signed else top, relation.sign))
    below = denominators(sides(relations))
    return conditions + [Condition(fraction(ring, term)[0], "!=") for term in below]


class Refuter:
    """Looks for a point that satisfies `given` and where the claim is defined but false."""

    def __init__(self, ring: Ring, claim: Relation, given: Sequence[Relation]) -> None:
        self.ring, self.claim = ring, claim
        self.relations = [claim.negation(), *given]
        self.violation, *self.others = conditions_of(ring, self.relations)
        self.count = len(ring.variables)

    def _first(self, points: Iterable[Point]) -> Point | None:
        for point in points:
            # The relations as the user wrote them have the last word.
            if self.violation.holds_at(point) and all(c.holds_at(point) for c in self.others):
                values = dict(zip(self.ring.variables, point))
                if all(relation.holds_at(values) for relation in self.relations):
                    return point
        return None

    def on_grid(self) -> Point | None:
        return self._first(grid_points([self.violation, *self.others], self.count, 1))

    def on_few_points(self, deadline: Deadline) -> Iterator[Point]:
        """Counterexamples among some simple points, where the polynomials are too large for more."""
        rows = [[k] * self.count for k in (0, 1, -1, 2)]
        for row in rows + np.random.default_rng(0).integers(-2, 4, (20, self.count)).tolist():
            if deadline.left > 0 and (point := self._first([tuple(map(fmpq, row))])):
                yield point

    def descents(self, deadline: Deadline) -> Iterator[Point | None]:
        """The outcome of one local search after another."""
        if not self.count:
            return
        top, bottom = fraction(self.ring, self.claim.difference)
        if bottom == 0:
            return
        every = [self.violation, *self.others]
        on_zero = self.violation.sign == "=="
        # An equation fails on either side; a claim with ≠ fails on a set that only needs reaching.
        signs = (1, -1) if self.claim.sign == "==" else (0,) if on_zero else (1,)
        conditions = every if on_zero else self.others
        landscapes = [Landscape(s * top, bottom, conditions, projective=True) for s in signs]
        snapper = Snapper(conditions, self.count)
        tight = Snapper([Condition(top, "=="), *self.others], self.count)
        equalities = [poly for poly, sign in conditions if sign == "=="]
        seen, rng = set(), np.random.default_rng(0)
        for k, start in enumerate(landscapes[0].starts()):
            if equalities:
                # Some curves have only a few rational points, and those tend to be small.
                wholes = rng.integers(-3 - k, 4 + k, (6, self.count)).tolist()
                targets = (snapper.complete(equalities, [*map(fmpq, row)]) for row in wholes)
                if point := self._first(filter(None, targets)):
                    yield point
            landscape = landscapes[k % len(landscapes)]
            found = landscape.descend(start, deadline)
            name = found and (found.point.round(3) + 0).tobytes()
            if not found or name in seen or (found.value > 1e4 * found.slack + 1e-9 and k % 8):
                yield None
                continue
            seen.add(name)
            points = list(snapper.near(found.point, deadline))
            point = self._first(points)
            if point is None and self.claim.sign == ">":
                point = self._first(islice(tight.near(found.point, deadline), 5))
            if point is None and abs(found.value) < 100 * found.slack and bottom.is_constant():
                # Floats cannot tell the sign here.
                point = self._first(
                    filter(None, [refine(top, self.others, found.point, 200, deadline)])
                )
            if point is None and found.value < -found.slack:
                # The violation is real, so step inside the hypotheses before rounding.
                inside = (landscape.descend(found.point, deadline, m) for m in (1e-3, 1e-7, 1e-11))
                point = self._first(p for x in inside if x for p in snapper.near(x.point, deadline))
            if point is None and (k < 3 or found.value < -found.slack or k % 8 == 0):
                lines = (on_axes(each, every, deadline) for each in points[:1] + points[-3::2])
                point = self._first(chain.from_iterable(lines))
            yield point
