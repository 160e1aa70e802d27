"""Proofs that no values of the unknowns make the claims hold.

At a point of its domain, a claim is a linear condition on the unknowns. We pick values that meet
the conditions so far with the most room, and add points at which those fail, until a nonnegative
combination of the conditions is false. The kernel checks the points and the combination.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, cast

import numpy as np
import scipy.optimize
from flint import fmpq

from sosproof.exact.rings import Ring, degree, sparse_monomials
from sosproof.kernel.algebraic import Real
from sosproof.kernel.claims import stated
from sosproof.kernel.evaluation import evaluate
from sosproof.kernel.relations import COMPARE, Relation, replace_in, sides
from sosproof.kernel.terms import Term, subterms
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import IMPOSSIBLE, stating
from sosproof.prover.goals import Counterexample, Goal, Search
from sosproof.prover.points.grid import Condition, Point, to_float
from sosproof.prover.points.refutation import by_descent, on_grid
from sosproof.prover.points.snapping import as_floats, rounded
from sosproof.prover.programs.clauses import AffineClause
from sosproof.prover.proving import goal_of, respects_assumptions
from sosproof.prover.scheduler import solve
from sosproof.syntax.constants import real_term

_SEEDS = 30  # simple points of each clause, to start with
_DESCENTS = 4  # for each clause in each round
_PATIENT_DESCENTS = 16  # before a round ends with no point
_ZERO = 1e-7  # the length of a combination of unit rows that counts as none; floats hold its square
_NOISE = 1e-11  # beside the largest of its kind
_TRIES = 12  # for a step of the proof
_RADII = (10, 100, 10**3, 10**5, 10**8)
_DENOMINATORS = (1, 3, 10, 30, 100, 10**3, 10**4, 10**6, 10**9)


class Refutation(NamedTuple):
    """`certificate` derives −1 ≥ 0 from one claim at each of the `points`, in order."""

    certificate: Certificate
    points: list[dict[Term, Real]]


class _Cut(NamedTuple):
    """A clause at a point, where its polynomial is row·(1, u)."""

    clause: AffineClause
    point: Point
    row: list[fmpq]

    def holds_at(self, values: Sequence[fmpq]) -> bool:
        value = sum(c * u for c, u in zip(self.row, [1, *values]))
        return bool(COMPARE[self.clause.sign](value, 0))


def violations(goal: Goal, descents: int) -> Iterator[Point]:
    """Rational points at which a polynomial goal fails."""
    if not goal.given and (directions := [*_negative_directions(goal)]):
        yield from (point for point in directions if _fails_at(goal, point))
        return
    for candidate in chain(on_grid(goal), islice(by_descent(goal), 1 + descents)):
        if candidate is None:
            continue
        # A descent may run far off, where a point says little and is hard on the solver.
        point = candidate.rational(goal.ring.variables)
        near = (tuple(max(-r, min(x, r)) for x in point) for r in map(fmpq, _RADII))
        if failing := [*islice((p for p in chain(near, [point]) if _fails_at(goal, p)), 1)]:
            yield from failing
            return


def _fails_at(goal: Goal, point: Point) -> bool:
    holds = Condition(goal.poly, goal.claim.sign).holds_at(point)
    return not holds and all(fact.condition.holds_at(point) for fact in goal.facts)


def _negative_directions(goal: Goal) -> Iterator[Point]:
    """For a quadratic form, a short vector near each eigenvector on which it is negative."""
    poly, count = goal.poly, len(goal.ring.variables)
    pairs = [[i for i, e in each for _ in range(e)] for each in sparse_monomials(poly)]
    if degree(poly) != 2 or any(len(pair) != 2 for pair in pairs):
        return
    form = np.zeros((count, count))
    form[tuple(np.transpose(pairs))] = [*map(to_float, poly.coeffs())]
    values, vectors = np.linalg.eigh((form + form.T) / 2)
    for value, vector in zip(values[values < 0], vectors.T):
        for denominator in _DENOMINATORS:
            point = tuple(rounded(x, denominator) for x in vector / np.abs(vector).max())
            y = as_floats(point)
            if y @ form @ y < 0.9 * value * (y @ y):
                yield point
                break


def _least_distance(rows: np.ndarray, strict: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Weights on the rows, and the shortest z with rows·z ≥ `strict`.

    If there is no z, the weighted rows sum to zero, and a strict one is among them.
    """
    matrix = np.vstack([rows.T, strict])
    right = np.eye(len(matrix))[-1]
    weights, distance = scipy.optimize.nnls(matrix, right, maxiter=50 * len(rows))
    return weights, None if distance < _ZERO else rows.T @ weights / distance**2


class CuttingPlanes:
    """`values` meet all conditions so far. It `is_open` while more points may be found."""

    def __init__(
        self,
        unknowns: Sequence[Term],
        clauses: Sequence[AffineClause],
        given: Sequence[Relation],
        search: Search,
    ) -> None:
        self.ring, self.given, self.search = Ring(unknowns), given, search
        self.values, self.is_open = [fmpq(0)] * len(unknowns), True
        self._cuts: list[_Cut] = []
        self._rows = [np.eye(len(unknowns) + 1)[0]]  # the first says that 1 > 0
        # A point must also meet the hypotheses that are unrelated to its clause.
        self._completions = {
            facts: solve(goal_of(IMPOSSIBLE, facts, search), _TRIES)
            for facts in {clause.unrelated for clause in clauses}
        }
        self._clauses = [
            each
            for each in clauses
            if isinstance(self._completions[each.unrelated], Counterexample)
        ]
        for clause in self._clauses:
            for point in clause.goal.simple_points(most=_SEEDS):
                self._add(clause, point)

    def _add(self, clause: AffineClause, point: Point) -> bool:
        if not respects_assumptions(dict(zip(clause.goal.ring.variables, point))):
            return False
        row = [part(*point) for part in clause.parts]
        size = max(map(abs, row)) or 1
        for side in (1, -1) if clause.sign == "==" else (1,):
            self._cuts.append(_Cut(clause, point, row))
            self._rows.append(np.array([to_float(side * c / size) for c in row]))
        return True

    def _separate(self, descents: int) -> bool:
        """Whether a point is found at which the values fail."""
        found = [(c, p) for c in self._clauses for p in violations(c.at(self.values), descents)]
        return sum(self._add(*each) for each in found) > 0

    def advance(self) -> Refutation | None:
        """One round."""
        self.search.deadline.check()
        rows = np.array(self._rows)
        sizes = np.linalg.norm(rows, axis=0)
        sizes[sizes == 0] = 1
        rows /= sizes
        lengths = np.linalg.norm(rows, axis=1)
        rows /= np.where(lengths > 0, lengths, 1)[:, None]
        signs = np.array([">", *(cut.clause.sign for cut in self._cuts)])
        strict = (signs == ">") | (signs == ">=") & (lengths > 0)
        try:
            weights, centre = _least_distance(rows, strict)
            if centre is None:  # there is no room, but weak conditions need none
                weights, centre = _least_distance(rows, strict := signs == ">")
        except RuntimeError:  # the iteration limit of nnls
            self.is_open = False
            return None
        if centre is None:
            self.is_open = False
            used = np.flatnonzero(weights[1:] > _NOISE * weights.max())
            cuts = self._contradictory([self._cuts[k] for k in used])
            return self._refutation(cuts) if cuts else None
        self.values = _short_values(rows, strict, centre, sizes)
        self.is_open = self._separate(_DESCENTS) or self._separate(_PATIENT_DESCENTS)
        return None

    def _place(self, cut: _Cut) -> dict[Term, Real] | None:
        """The cut's point in the problem's own variables, if the hypotheses hold there."""
        clause = cut.clause
        rest = cast(Counterexample, self._completions[clause.unrelated])
        named = Counterexample(rest.values | clause.goal.candidate(cut.point).values)
        values = clause.naming.point(named).completed([clause.claim, *self.given])
        place = {x: value for x, value in values.items() if x not in self.ring.variables}
        holds = respects_assumptions(place) and all(each.holds_at(place) for each in self.given)
        return place if holds else None

    def _condition(self, cut: _Cut) -> Relation:
        known, *slopes = cut.row
        poly = sum(c * u for c, u in zip(slopes, self.ring.context.gens())) + known
        return stating(self.ring, poly, cut.clause.sign)

    def _contradictory(self, cuts: list[_Cut]) -> list[_Cut]:
        """The cuts that floating point chose, and any whose weight was too small for it to see."""
        for _ in range(_TRIES):
            goal = goal_of(IMPOSSIBLE, [*map(self._condition, cuts)], self.search)
            if not isinstance(outcome := solve(goal, _TRIES), Counterexample):
                return cuts if outcome else []
            values = outcome.rational(self.ring.variables)
            if (missed := next((c for c in self._cuts if not c.holds_at(values)), None)) is None:
                break
            cuts = [*cuts, missed]
        return []

    def _refutation(self, cuts: Sequence[_Cut]) -> Refutation | None:
        instances: dict[Relation, dict[Term, Real]] = {}
        conditions = []
        for cut in cuts:
            if (place := self._place(cut)) is None:
                return None
            instance = _instance(cut.clause, place)
            if not (proof := solve(goal_of(self._condition(cut), [instance], self.search), _TRIES)):
                return None
            instances[instance] = place
            conditions.append(proof)
        if not (false := solve(Goal(IMPOSSIBLE, conditions, self.search), _TRIES)):
            return None
        certificate = stated(Certificate, [false], [IMPOSSIBLE], list(instances))
        return Refutation(certificate, list(instances.values()))


def _short_values(
    rows: np.ndarray, strict: np.ndarray, centre: np.ndarray, sizes: np.ndarray
) -> list[fmpq]:
    """The simplest fractions that keep most of the room at `centre`, which is sizes·(1, u)."""
    scale = max(centre[0], 1) / sizes[0]
    for denominator in _DENOMINATORS:
        values = [rounded(value, denominator) for value in centre[1:] / sizes[1:] / scale]
        near = scale * sizes * np.array([1, *map(to_float, values)])
        if (rows @ near >= 0.9 * strict - _NOISE * np.abs(near).max()).all():
            break
    return values


def _instance(clause: AffineClause, place: dict[Term, Real]) -> Relation:
    """The claim at a point, with each root, sine or the like at the value that it has there."""
    named = clause.naming.images
    terms = [
        t
        for t in subterms(sides([clause.claim]))
        if t in place or t in named or t.kind in ("sin", "cos")
    ]
    pairs = zip(terms, evaluate(terms, place))
    images = {term: real_term(value) for term, value in pairs if value is not None}
    return replace_in([clause.claim], images)[0]
