"""The loop: solve, look for points where the moments say, certify, and grow the relaxation."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from flint import fmpq

from sosproof.deadline import Deadline, OutOfTime
from sosproof.exact.rings import exactly
from sosproof.kernel.terms import Term
from sosproof.proof.certificate import Certificate
from sosproof.prover.goals import Search
from sosproof.prover.sparse.box import Box
from sosproof.prover.sparse.elimination import complete_squares
from sosproof.prover.sparse.hierarchy import Hierarchy
from sosproof.prover.sparse.moments import Moments
from sosproof.prover.sparse.points import LocalSearch
from sosproof.prover.sparse.problem import SparseProblem, value_at
from sosproof.prover.sparse.program import Margin, Solved, SparseProgram
from sosproof.prover.sparse.rounding import Rounding
from sosproof.prover.sparse.scaling import Scaling, two_to

logger = logging.getLogger(__name__)

CLOSED = 1e-6  # the gap at which there is no more to do
_MARGINS = (1e-10, 1e-7, 1e-4)  # tried in turn, as shares of the largest coefficient
_ITERATIONS = 30  # of the solver, in a typical solve
_GROWTH, _FIRST_GROWTH = 1.0, 0.5  # a round may add this share of the last solve, plus seconds
_FIRST_STEPS, _STEPS, _SAMPLES = 40, 150, 32  # of the local search
_RESERVE = 2.5  # times the seconds of a rounding, kept for the last one and for its check
_SECONDS_PER_TERM = 1.5e-4  # of a rounding, until one has been timed


def gap(lower: fmpq, upper: fmpq) -> float:
    """The difference, as a share of the upper bound or of 1."""
    return float(min((upper - lower) / max(abs(upper), 1), 10**100))


class SparseBounding:
    """`lower` is proved by `certificate`, and `points.best` is the best point so far."""

    def __init__(
        self,
        objective: Term,
        given: Sequence[Certificate],
        search: Search,
        n_jobs: int | None = None,
    ) -> None:
        self.problem, self._search, self._n_jobs = SparseProblem(objective, given), search, n_jobs
        self._box = Box(self.problem)
        self._scaling = Scaling(self.problem, self._box)
        self.points = LocalSearch(self.problem, self._box, self._scaling)
        self._reduced, self._completed = complete_squares(self.problem)
        self._objective = self._scaling.floats(self._reduced, constant=False)
        self._rng = np.random.default_rng(0)
        self.lower: fmpq | None = None
        self.certificate: Certificate | None = None
        self.is_late = False  # whether a larger relaxation was left out for want of time
        self._pending: Solved | None = None  # better than `lower`, but not rounded yet
        self._rounding_seconds = _SECONDS_PER_TERM * len(self.problem.objective)
        self._credit = 0.0  # seconds of solving that rounding has not yet matched

    def offer(self, lower: fmpq, certificate: Certificate) -> None:
        if self.lower is None or lower > self.lower:
            self.lower, self.certificate = lower, certificate

    def _is_closed(self, lower: fmpq | None) -> bool:
        best = self.points.best
        return lower is not None and best is not None and gap(lower, best.value) <= CLOSED

    @property
    def is_closed(self) -> bool:
        return self._is_closed(self.lower)

    def _unscaled(self, solved: Solved) -> fmpq:
        return exactly(solved.value) * two_to(self._objective.shift) + self._reduced.get((), 0)

    def _working(self) -> Deadline:
        """What is left of the time, less what a certificate takes to make and to check again."""
        return Deadline(self._search.deadline.left - _RESERVE * self._rounding_seconds)

    def _certify(self, solved: Solved | None) -> bool:
        """Round a solution. With none, the box alone absorbs the objective."""
        start, deadline = time.monotonic(), self._search.deadline
        rounding = Rounding(self.problem, self._box, self._scaling, self._objective.shift)
        for weight, i, rest in self._completed:
            rounding.take_square(weight, {(i,): fmpq(1), **rest})
        for multiple, values in solved.parts if solved else ():
            deadline.check()
            rounding.take(multiple, values)
        if found := rounding.finish(solved.margin if solved else Margin(0, {}), deadline):
            self.offer(*found)
        self._rounding_seconds = time.monotonic() - start
        self._credit -= self._rounding_seconds
        self._pending = None
        logger.debug("Rounded to %s in %.2f s", found and float(found[0]), self._rounding_seconds)
        return found is not None

    def _start_at(self, moments: Moments) -> np.ndarray:
        """The moments' point, with the variables of the completed squares filled in."""
        shifts = self._scaling.shifts
        x = np.ldexp(moments.point, shifts)
        for _, i, rest in reversed(self._completed):
            x[i] = -value_at({monomial: float(c) for monomial, c in rest.items()}, x)
        return np.ldexp(x, np.negative(shifts))

    def _look_near(self, moments: Moments, first: bool) -> bool:
        starts = moments.samples(_SAMPLES, self._rng)
        if first or not self.points.best:
            starts[:, 0] = self._start_at(moments)
        return self.points.search(starts, _STEPS, self._rng, self._working().share(0.3))

    def look_around(self) -> None:
        """A first, brief search for a point."""
        starts = np.tile(self.points.simple_start()[:, None], _SAMPLES)
        self.points.search(starts, _FIRST_STEPS, self._rng, self._working().share(0.05))

    def _program(self, hierarchy: Hierarchy, margin: float) -> SparseProgram:
        best = self.points.best
        centre = best.x if best else np.zeros(len(self.problem.variables))
        programs = [
            SparseProgram(self._objective, layout, self._box, self._scaling)
            for layout in hierarchy.layouts()
        ]
        for program in programs:
            program.prepare(margin, centre, self._search.solver)
        return min(programs, key=lambda program: program.step_seconds)

    def improve(self) -> Iterator[float]:
        """Narrow the gap while that can be done. It yields the seconds of what it does next."""
        limit = math.inf if self._search.degree is None else self._search.degree // 2 * 2
        if max(map(len, self.problem.objective), default=0) > limit or limit < 2:
            return
        if not self._objective.poly:
            self._certify(None)
            return
        with suppress(OutOfTime):
            yield from self._rounds(
                Hierarchy(self.problem, self._box, self._scaling, self._objective, limit)
            )
        if self._pending:
            self._certify(self._pending)

    def _rounds(self, hierarchy: Hierarchy) -> Iterator[float]:
        margins, rounds, pace = list(_MARGINS), 0, 1.0
        while not self.is_closed:
            hierarchy.include_at(self.points.tight())
            program = self._program(hierarchy, margins[0])
            expected = pace * _ITERATIONS * program.step_seconds
            if self.lower is None and expected > self._working().left / 20:
                self._certify(None)
            yield expected
            start, self.is_late = time.monotonic(), True
            solved = program.solve(self._working(), self._n_jobs)
            seconds, self.is_late = time.monotonic() - start, False
            self._credit += seconds
            pace = max(seconds / (_ITERATIONS * program.step_seconds + 0.1), 0.5)
            moments = solved.moments if isinstance(solved, Solved) else None
            logger.debug(
                "Solved in %.2f s (%.2f): %s",
                seconds,
                expected,
                float(self._unscaled(solved)) if moments else solved,
            )
            moved = moments is not None and self._look_near(moments, not rounds)
            rounds += 1
            if moments and not self._accept(solved) and len(margins) > 1:
                margins.pop(0)
                continue
            yield 0
            if self.is_closed or (moved and program.needs_margin):
                continue
            if (room := self._working().left - 1.3 * seconds) <= 0:
                self.is_late = True
                return
            wanted, most = (
                min(extra, room / 2) / (_ITERATIONS * pace)
                for extra in (_GROWTH * seconds + _FIRST_GROWTH, math.inf)
            )
            grown = moments and (hierarchy.include_broken(moments) | hierarchy.cut(moments))
            if not grown and not hierarchy.raise_degree(moments, wanted, most):
                return

    def _accept(self, solved: Solved | str) -> bool:
        """Whether it is a solution that has not failed to round. Rounding waits until solving has
        taken as long, unless there is no bound yet or this is the last."""
        if not isinstance(solved, Solved):
            return False
        value, known = self._unscaled(solved), self.lower
        if known is not None and gap(known, value) < CLOSED / 10:
            return True
        if self._pending is None or solved.value > self._pending.value:
            self._pending = solved
        urgent = known is None or solved.margin.centres or self._is_closed(value)
        return (
            self._certify(self._pending)
            if urgent or self._credit > 2 * self._rounding_seconds
            else True
        )
