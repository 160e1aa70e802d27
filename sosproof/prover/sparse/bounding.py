"""The loop: solve, look for points where the moments say, certify, and grow the relaxation."""

import logging
import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress

import numpy as np
import psutil
from flint import fmpq

from sosproof.collector import no_cycle_collection
from sosproof.deadline import Deadline, OutOfTime
from sosproof.exact.rings import exactly
from sosproof.kernel.terms import Term
from sosproof.proof.certificate import Certificate
from sosproof.prover.goals import Search
from sosproof.prover.sparse.box import Box
from sosproof.prover.sparse.elimination import complete_squares
from sosproof.prover.sparse.hierarchy import Hierarchy
from sosproof.prover.sparse.moments import SparseMoments
from sosproof.prover.sparse.points import LocalSearch
from sosproof.prover.sparse.problem import SparseProblem, value_at
from sosproof.prover.sparse.program import Accuracy, Margin, Solved, SparseProgram
from sosproof.prover.sparse.rounding import Rounding
from sosproof.prover.sparse.scaling import Scaling, two_to

logger = logging.getLogger(__name__)

CLOSED = 1e-6  # the gap at which there is no more to do
_WIDE = 1e-2  # a gap whose narrowing is worth a certificate at once
_NOISE = 3e-5  # a gap that may be only the solver's error, if a larger relaxation gains nothing
# Each is tried once the last has failed to round. Clarabel is slower, but it keeps more digits
# where a minimum is degenerate.
_ACCURACIES = (
    Accuracy(1e-10),
    Accuracy(1e-10, "clarabel", 1e-13),
    Accuracy(1e-7),
    Accuracy(1e-4),
)
_ITERATIONS = 30  # of the solver, in a typical solve
_GROWTH, _FIRST_GROWTH = 1.5, 0.5  # a round may add this share of the last solve, plus seconds
_FIRST_STEPS, _STEPS, _SAMPLES = 30, 150, 32  # of the local search
_RESERVE = 3  # times the seconds of a rounding, kept for the last one and for the caller's check
_SECONDS_PER_ENTRY = 6e-5  # of a rounding, until one has been timed
_MAX_FAILURES = 2  # solves in a row


def gap(lower: fmpq, upper: fmpq) -> float:
    """The difference, as a share of the upper bound or of 1."""
    return float(max(min((upper - lower) / max(abs(upper), 1), 10**100), -(10**100)))


class SparseBounding:
    """`lower` is proved by `certificate`, and `points.best` is the best point so far.

    If only a bound above `wanted` is of use, no other is rounded, and the first ends the search.
    """

    def __init__(
        self,
        objective: Term,
        given: Sequence[Certificate],
        search: Search,
        n_jobs: int | None = None,
        wanted: fmpq | None = None,
    ) -> None:
        self._search, self._n_jobs, self._wanted = search, n_jobs, wanted
        with no_cycle_collection():
            self.problem = SparseProblem(objective, given)
            self._box = Box(self.problem)
            self._scaling = Scaling(self.problem, self._box)
            self.points = LocalSearch(self.problem, self._box, self._scaling, search.deadline)
        self._reduced, self._completed = complete_squares(self.problem)
        self._objective = self._scaling.floats(self._reduced, constant=False)
        self._rng = np.random.default_rng(0)
        self.lower: fmpq | None = None
        self.certificate: Certificate | None = None
        self.is_late = False  # whether it stopped for want of time
        self._pending: Solved | None = None  # better than `lower`, but not rounded yet
        self._entries, self._seconds_per_entry = len(self.problem.objective), _SECONDS_PER_ENTRY
        self._credit = 0.0  # seconds of solving that rounding has not yet matched

    def offer(self, lower: fmpq, certificate: Certificate) -> None:
        if self.lower is None or lower > self.lower:
            self.lower, self.certificate = lower, certificate
            self.points.rule_out(lower - exactly(CLOSED) * max(abs(lower), 1))

    def _would_close(self, lower: fmpq | None) -> bool:
        best = self.points.best
        if self._wanted is not None:
            no_room = best is not None and gap(self._wanted, best.value) < CLOSED / 10
            return no_room or (lower is not None and lower > self._wanted)
        return lower is not None and best is not None and gap(lower, best.value) <= CLOSED

    @property
    def is_closed(self) -> bool:
        return self._would_close(self.lower)

    @property
    def _rounding_seconds(self) -> float:
        return self._entries * self._seconds_per_entry

    def _working(self) -> Deadline:
        """What is left of the time, less what a certificate takes to make and to check again."""
        return Deadline(self._search.deadline.left - _RESERVE * self._rounding_seconds)

    @no_cycle_collection()
    def _certify(self, solved: Solved | None) -> bool:
        """Round a solution. With none, the box alone absorbs the objective."""
        start, deadline, self._pending = time.monotonic(), self._search.deadline, None
        rounding = Rounding(self.problem, self._box, self._scaling, self._objective.shift)
        for weight, i, rest in self._completed:
            rounding.take_square(weight, {(i,): fmpq(1), **rest})
        for multiple, values in solved.parts if solved else ():
            deadline.check()
            rounding.take(multiple, values)
        found = rounding.finish(solved.margin if solved else Margin(0, {}), deadline)
        seconds = time.monotonic() - start
        logger.debug("Rounded in %.2f s", seconds, extra={"rounding": seconds})
        if found:
            self.offer(*found)
        if found and solved:
            self._seconds_per_entry = seconds / solved.entries
            self._credit -= seconds
        return found is not None

    def _value(self, solved: Solved) -> fmpq:
        return exactly(solved.value) * two_to(self._objective.shift) + self._reduced.get((), 0)

    def _is_futile(self, solved: Solved) -> bool:
        """Whether the gap is tiny, and this solution would not narrow it by much."""
        if self.lower is None or not (best := self.points.best):
            return False
        before = gap(self.lower, best.value)
        return before < _NOISE and gap(self._value(solved), best.value) > 0.8 * before

    def _is_off_centre(self, margin: Margin) -> bool:
        """Whether the margin takes so much at the best point that it should be centred there."""
        if not (best := self.points.best):
            return False
        taken = exactly(margin.at(best.x)) * two_to(self._objective.shift)
        return gap(best.value - taken, best.value) > CLOSED / 2

    def _accept(self, solved: Solved) -> bool:
        """False if it fails to round. Rounding waits until solving has taken longer, unless there
        is no bound yet, it may fail, or it closes most of the gap."""
        value = self._value(solved)
        if not solved.margin_holds:
            return False
        if self._wanted is not None:
            return value <= self._wanted or self._certify(solved)
        if self.lower is not None and gap(self.lower, value) < CLOSED / 10:
            return True
        if self._pending is None or solved.value > self._pending.value:
            self._pending = solved
        urgent = self.lower is None or solved.margin.centres or self._would_close(value)
        if self.lower is not None and (best := self.points.best):
            urgent = urgent or gap(self.lower, best.value) > max(_WIDE, 10 * gap(value, best.value))
        is_due = urgent or self._credit > 2 * self._rounding_seconds
        return not is_due or self._certify(self._pending)

    def look_around(self) -> None:
        """A first, brief search for a point."""
        brief = self._working().share(0.05)
        for x in self.points.simple_starts():
            if not self.is_closed:
                self.points.search(np.tile(x[:, None], _SAMPLES), _FIRST_STEPS, self._rng, brief)

    def _look_near(self, moments: SparseMoments, at_centre: bool) -> bool:
        """Search from the moments' own point, or from a sample. Whether that gains."""
        starts, shifts = moments.samples(_SAMPLES, self._rng), self._scaling.shifts
        x = np.ldexp(moments.point if at_centre else starts[:, 0], shifts)
        for _, i, rest in reversed(self._completed):
            x[i] = -value_at({monomial: float(c) for monomial, c in rest.items()}, x)
        starts[:, 0] = np.ldexp(x, np.negative(shifts))
        return self.points.search(starts, _STEPS, self._rng, self._working().share(0.3))

    @no_cycle_collection()
    def _program(self, hierarchy: Hierarchy, accuracy: Accuracy) -> SparseProgram:
        hierarchy.include_at(self.points.tight())
        best = self.points.best
        centre = best.x if best else np.zeros(len(self.problem.variables))
        programs = [
            SparseProgram(self._objective, layout, self._box, self._scaling)
            for layout in hierarchy.layouts()
        ]
        for program in programs:
            program.prepare(
                accuracy._replace(solver=self._search.solver or accuracy.solver), centre
            )
        return min(programs, key=lambda program: program.step_seconds)

    def improve(self) -> Iterator[float]:
        """Narrow the gap while that can be done. It yields the seconds of what it does next."""
        limit = math.inf if self._search.degree is None else self._search.degree // 2 * 2
        if self.is_closed or max(2, *map(len, self.problem.objective), 0) > limit:
            return
        if not self._objective.poly:
            self._certify(None)
            return
        self.is_late = True
        with suppress(OutOfTime):
            hierarchy = Hierarchy(self.problem, self._box, self._scaling, self._objective, limit)
            self.is_late = yield from self._rounds(hierarchy)
        if self._pending:
            self._certify(self._pending)

    def _rounds(self, hierarchy: Hierarchy) -> Generator[float, None, bool]:
        """Returns whether more time would have helped."""
        accuracies, failures, pace = list(_ACCURACIES), 0, 1.0
        while accuracies and failures <= _MAX_FAILURES and not self.is_closed:
            start, program = time.monotonic(), self._program(hierarchy, accuracies[0])
            building = time.monotonic() - start
            expected = pace * _ITERATIONS * program.step_seconds
            if self.lower is None and self._wanted is None and expected > self._working().left / 20:
                self._certify(None)
            yield expected
            if program.bytes > psutil.virtual_memory().available / 2:
                return False
            if self.lower is not None:
                self._entries = program.entries
            start = time.monotonic()
            solved = program.solve(self._working(), self._n_jobs)
            seconds, self._entries = time.monotonic() - start, program.entries
            logger.debug("Solved in %.2f s", seconds, extra={"solving": building + seconds})
            self._credit += building + seconds
            pace = max(seconds / (_ITERATIONS * program.step_seconds + 0.1), 0.5)
            failures = 0 if solved else failures + 1
            if solved:
                moved = self._look_near(solved.moments, True)
                if self._is_futile(solved):
                    break
                if not self._accept(solved):
                    accuracies = accuracies[1:] if program.needs_margin else []
                    continue
                yield 0
                if self.is_closed or (moved and self._is_off_centre(solved.margin)):
                    continue
                self._look_near(solved.moments, False)
            if (room := self._working().left - 1.3 * seconds) <= 0:
                return True
            wanted, most = min(_GROWTH * seconds + _FIRST_GROWTH, room / 3), room / 2
            steps = _ITERATIONS * pace
            if not hierarchy.grow(solved and solved.moments, wanted / steps, most / steps):
                break
        return False
