"""Feasible points of a large problem: found in floating point, and made exact where they can be."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.exact.linear import solve_sparse
from sosproof.kernel.relations import COMPARE
from sosproof.numeric import barrier
from sosproof.numeric.annealing import BoxQuadratic, anneal
from sosproof.numeric.polynomials import Polynomials
from sosproof.prover.points.snapping import rounded
from sosproof.prover.sparse.box import Box
from sosproof.prover.sparse.problem import Constraint, SparseProblem, powers, value_at
from sosproof.prover.sparse.scaling import Floats, Scaling, two_to

_FEASIBLE = 1e-9  # a constraint's error, as a share of the sizes of its terms
_TIGHT = 1e-6
_SAME = 1e-9  # relative, between the values of two points
_DENOMINATORS = (100, 10**6, 10**13)
_SWEEPS = 60


class Feasible(NamedTuple):
    """`x` is in the scaled variables. Unless `is_exact`, `values` meet the constraints only to
    within rounding."""

    value: fmpq
    values: list[fmpq]
    is_exact: bool
    x: np.ndarray


def _polynomials(count: int, polys: list[Floats]) -> Polynomials:
    terms = [term for each in polys for term in each.poly.items()]
    factors = [(t, i, k) for t, (monomial, _) in enumerate(terms) for i, k in powers(monomial)]
    return Polynomials.from_factors(
        count,
        [len(each.poly) for each in polys],
        np.array([c for _, c in terms]),
        np.array(factors, dtype=np.intp).reshape(-1, 3),
    )


def _hold(constraints: Iterable[Constraint], values: list[fmpq]) -> bool:
    return all(COMPARE[g.sign](value_at(g.poly, values), 0) for g in constraints)


class LocalSearch:
    """`best` is the best feasible point so far."""

    def __init__(
        self, problem: SparseProblem, box: Box, scaling: Scaling, deadline: Deadline
    ) -> None:
        self._deadline = deadline
        self._problem, self._scaling, count = problem, scaling, len(problem.variables)
        active = [g for g in problem.constraints if g.sign != "!=" and scaling[g].variables]
        self._above = [g for g in active if g.sign != "=="]
        ordered = self._above + [g for g in active if g.sign == "=="]
        objective = scaling.floats(problem.objective, constant=False)
        self._polys = _polynomials(count, [objective, *(scaling[g] for g in ordered)])
        self._units = [two_to(k) for k in scaling.shifts]
        self._ends = [box.ends(i) for i in range(count)]
        self._low, self._high = (
            np.array([far if e is None else float(e / u) for e, u in zip(side, self._units)])
            for side, far in zip(zip(*self._ends), (-math.inf, math.inf))
        )
        self._quadratic = self._as_box_quadratic(active) if len(box.within) == count else None
        self._least = math.inf
        self._floor: fmpq | None = None
        self.best: Feasible | None = None

    def rule_out(self, floor: fmpq) -> None:
        """No value is under this. Near a cusp, a point that seems feasible may have one."""
        self._floor = floor
        if self.best and self.best.value < floor:
            self.best, self._least = None, math.inf

    def _as_box_quadratic(self, active: list[Constraint]) -> BoxQuadratic | None:
        if self._polys.degree > 2 or any(len(g.variables) > 1 for g in active):
            return None
        zero, first = np.zeros(self._polys.n), np.eye(1, self._polys.count).ravel()
        discrete = np.isin(
            np.arange(len(zero)), [min(g.variables) for g in active if g.sign == "=="]
        )
        hessian = sp.csr_array(self._polys.hessian(zero + 1, first))
        return BoxQuadratic(
            hessian, self._polys.gradient(zero, first), self._low, self._high, discrete
        )

    def simple_starts(self) -> list[np.ndarray]:
        """Of the points with all variables 0, 1 or −1, moved into the box, those that are feasible,
        with the best first; or else the one that comes nearest."""
        starts = np.array([[0.0], [1.0], [-1.0]]).clip(self._low, self._high)
        with np.errstate(all="ignore"):
            ranked = sorted(
                np.unique(starts, axis=0), key=lambda x: (self._error(x), self._polys(x)[0])
            )
            return ranked[:1] + [x for x in ranked[1:] if not self._error(x)]

    def _error(self, x: np.ndarray) -> float:
        shares = (self._polys(x) / (self._polys.magnitudes(x) + 1e-3))[1:]
        shares[: len(self._above)] = shares[: len(self._above)].clip(max=0)
        return float(np.abs(shares).max(initial=0))

    def tight(self) -> list[Constraint]:
        """The inequalities that are all but zero at the best point."""
        if self.best is None:
            return []
        shares = self._polys(self.best.x) / (self._polys.magnitudes(self.best.x) + 1e-300)
        return [g for g, share in zip(self._above, shares[1:]) if share < _TIGHT]

    def search(
        self, starts: np.ndarray, steps: int, rng: np.random.Generator, deadline: Deadline
    ) -> bool:
        """Whether a better point is reached from the first column, or by annealing from all."""
        before, x = self.best, starts[:, 0].clip(self._low, self._high)
        with np.errstate(all="ignore"):
            if self._quadratic:
                self._offer(x := anneal(self._quadratic, starts, _SWEEPS, rng, deadline))
            if not len(self._polys.owners):
                self._offer(x)
            elif not (self._quadratic and self._quadratic.discrete.all()):
                self._offer(barrier.descend(self._polys, len(self._above), x, steps, deadline))
        return self.best is not before

    def _offer(self, x: np.ndarray) -> None:
        value = float(self._polys(x)[0])
        room = _SAME * (abs(value) + 1e-3)
        if not (self._error(x) <= _FEASIBLE and -math.inf < value < self._least - room):
            return
        constraints = self._problem.constraints
        exact = next((v for v in self._roundings(x, value + room) if _hold(constraints, v)), None)
        values = exact or self._exact(x, 10**17)
        # Floats cannot vouch for a strict hypothesis, or for one that they have left out.
        delicate = (
            g for g in constraints if g.sign in (">", "!=") or not self._scaling[g].variables
        )
        reached = fmpq(value_at(self._problem.objective, values))
        if (exact or _hold(delicate, values)) and (self._floor is None or reached >= self._floor):
            self._least, self.best = value, Feasible(reached, values, bool(exact), x)

    def _exact(self, x: np.ndarray, denominator: int) -> list[fmpq]:
        """A point near x within the box: simple fractions, or else decimals."""
        values = []
        for value, (low, high) in zip(np.ldexp(x, self._scaling.shifts).tolist(), self._ends):
            if denominator == _DENOMINATORS[0]:
                near = rounded(value, denominator)
            else:
                near = fmpq(round(value * denominator), denominator)
            near = near if low is None else max(near, low)
            values.append(near if high is None else min(near, high))
        return values

    def _on_planes(self, values: list[fmpq]) -> list[fmpq]:
        """The point moved onto the linear equalities, by variables that are far from their ends."""

        def room(i: int, slope: fmpq) -> fmpq:
            gaps = [abs(values[i] - end) for end in self._ends[i] if end is not None]
            return abs(slope) * min([*gaps, self._units[i]])

        planes = [g.poly for g in self._problem.constraints if g.sign == "==" and g.degree == 1]
        rows = [({m[0]: c for m, c in p.items() if m}, -value_at(p, values)) for p in planes]
        moves = solve_sparse(rows, room, self._deadline) or {}
        return [value + moves.get(i, 0) for i, value in enumerate(values)]

    def _roundings(self, x: np.ndarray, most: float) -> Iterator[list[fmpq]]:
        """Finer and finer ones, of those that look feasible with a value of at most `most`."""
        for denominator in _DENOMINATORS:
            values = self._on_planes(self._exact(x, denominator))
            near = np.array([float(value / unit) for value, unit in zip(values, self._units)])
            if self._polys(near)[0] <= most and self._error(near) <= _FEASIBLE:
                yield values
