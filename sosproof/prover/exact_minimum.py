"""What `minimize` needs beyond rational numbers: names for roots, and algebraic minimisers."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof.errors import InputError
from sosproof.exact.rings import Ring, exactly
from sosproof.kernel.algebraic import Algebraic, Real
from sosproof.kernel.evaluation import evaluate
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import ZERO, Term, variables_of
from sosproof.prover.goals import Counterexample, Search
from sosproof.prover.points.algebraic import exact_near
from sosproof.prover.points.grid import Point
from sosproof.prover.points.refutation import conditions_of
from sosproof.prover.proving import goal_of
from sosproof.prover.reductions.logic import needs_names
from sosproof.prover.reductions.roots.naming import Naming, fresh_variables
from sosproof.prover.scheduler import finish

MAX_CASES = 64  # of the hypotheses' "or"s together
_MAX_VARIABLES, _MAX_POINTS = 12, 8
_DEGREES = (2, 4, 6)  # of the minimal polynomials that are sought


class Reached(NamedTuple):
    """An exact value of the objective, at exact points that satisfy the hypotheses."""

    value: Real
    points: list[dict[Term, Real]]

    @property
    def degree(self) -> int:
        return int(self.value.poly.degree()) if isinstance(self.value, Algebraic) else 1


def cases_of(given: Sequence[Relation]) -> list[list[Relation]]:
    """Lists of comparisons, of which one holds wherever the hypotheses do."""

    def options(relation: Relation) -> list[list[Relation]]:
        if not relation.is_formula:
            return [[relation]]
        kind, parts = relation.parts()
        return cases_of(parts) if kind == "and" else [c for part in parts for c in options(part)]

    choices = [options(relation) for relation in given]
    if math.prod(map(len, choices)) > MAX_CASES:
        raise InputError(f"The hypotheses of minimize are past the limit of {MAX_CASES} cases.")
    return [[each for part in picks for each in part] for picks in product(*choices)]


class Lifted:
    """The problem as a rational one, with a variable for each root, piece, sine and cosine.

    Raises Obstacle if the objective may be undefined.
    """

    def __init__(self, objective: Term, given: list[Relation], search: Search) -> None:
        self._own, self._search = [Relation(objective, ">=", ZERO), *given], search
        self.objective, self.given, self._naming = objective, given, None
        if any(map(needs_names, self._own)):
            self._naming = Naming(goal_of(self._own[0], given, search), self._own[:1])
            finish(self._naming.run())
            named = self._naming.subgoal(self._own[0])
            self.objective, self.given = named.claim.lhs, named.hypotheses
        self.ring = Ring.of([self.objective, *sides(self.given)])

    @property
    def names(self) -> dict[Term, Term]:
        """The term that each new variable stands for."""
        return {x: term for term, x in self._naming.images.items()} if self._naming else {}

    def values(self, point: Sequence[Real]) -> dict[Term, Real]:
        """A point of the ring, in the problem's own variables."""
        values = Counterexample(dict(zip(self.ring.variables, point)))
        return self._naming.point(values).completed(self._own) if self._naming else values.values

    def point(self, found: Counterexample) -> Point:
        """A point of the problem in the ring, with its irrational values rounded."""
        values = found.completed(self._own)
        named = zip(self.names, evaluate(list(self.names.values()), values))
        known = values | {x: value for x, value in named if value is not None}
        return Counterexample(known).rational(self.ring.variables)

    def approximate(self, point: np.ndarray) -> dict[Term, float]:
        values = self.values([*map(exactly, point)])
        floats = {x: float(value) for x, value in values.items()}
        sines = [x for x in floats if x.kind == "sin"]
        cosines = {x.args[0]: floats[x] for x in floats if x.kind == "cos"}
        angles = {x.args[0]: math.atan2(floats[x], cosines[x.args[0]]) for x in sines}
        return {x: (floats | angles)[x] for x in variables_of(floats)}

    def _minimisers(self, starts: Sequence[np.ndarray]) -> Iterator[list[Real]]:
        # The value is one more variable, so that a quotient too is a polynomial.
        variables = self.ring.variables
        ring = Ring([*variables, level := next(fresh_variables(variables))])
        system = conditions_of(ring, [Relation(self.objective, "==", level), *self.given])
        top, bottom = self.ring.fraction(self.objective)
        order = sorted(range(len(variables)), key=lambda i: variables[i] in self.names)
        for x in starts:
            near = [*map(exactly, x)]
            start = np.append(x, float(top(*near) / (bottom(*near) or fmpq(1))))
            deadline = self._search.deadline
            if not (
                point := exact_near(ring.poly(level), system, start, order, deadline, (), _DEGREES)
            ):
                return
            yield point

    def reached(self, starts: Sequence[np.ndarray]) -> Reached | None:
        """The minimisers near some points, the best first, if they are algebraic of low degree."""
        if not 0 < len(self.ring.variables) <= _MAX_VARIABLES:
            return None
        (objective, _, _), *given = self._own
        found: Reached | None = None
        seen: list[list[float]] = []
        for point in islice(self._minimisers(starts), _MAX_POINTS):
            values, place = self.values(point), [*map(float, point)]
            if place in seen or not all(relation.holds_at(values) for relation in given):
                continue
            seen.append(place)
            (value,) = evaluate([objective], values)
            found = found or (None if value is None else Reached(value, []))
            if found and value is not None and value + found.value * fmpq(-1) == 0:
                found.points.append(values)
        return found
