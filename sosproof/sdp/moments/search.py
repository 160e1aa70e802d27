"""The search for a frame in which a relaxation is solved well.

An answer that a feasible point beats is solved again around that point.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from sosproof.errors import SolverError
from sosproof.exact.rings import degree as degree_of
from sosproof.sdp.moments import frames, graded, local_maxima
from sosproof.sdp.moments.frames import AffineFrame
from sosproof.sdp.moments.program import MomentProgram, check_size
from sosproof.sdp.moments.refinement import LOOSEST, FramedMoments, inaccurate, refine, solver_error

RUNAWAY = 1e6
"""A stalled relaxation is unbounded if a climb is still rising at this many times the objective's
largest coefficient."""


def solve(
    program: MomentProgram, solver: str | None = None, tolerance: float | None = None
) -> FramedMoments:
    """The optimal moments, by "cvxopt", "scs" or the one that suits the size; else SolverError."""
    check_size(program.n, program.degree)
    try:
        return _FrameSearch(program, solver, tolerance).run()
    except SolverError as error:
        if error.status == "unbounded" and degree_of(program.objective):
            # The SOS side has no solution, which is also so when the constraints have none.
            solve(replace(program, objective=0 * program.objective), solver)
        raise


class _FrameSearch:
    """Frames in turn: the first guess, one about the highest point found, the other guesses."""

    def __init__(self, program: MomentProgram, solver: str | None, tolerance: float | None) -> None:
        self._program, self._solver, self._tolerance = program, solver, tolerance
        self._parts = program.objective, program.inequalities, program.equalities
        self._guesses = frames.guesses(*self._parts)
        # A frame that holds the whole feasible set can hide no point of it.
        self._boxed = frames.is_boxed(*self._parts)

    @cached_property
    def _peak(self) -> local_maxima.Peak | None:
        return local_maxima.highest(*self._parts, self._guesses[0])

    def run(self) -> FramedMoments:
        failures: list[tuple[AffineFrame, SolverError]] = []
        for frame in self._guesses:
            # Too small a frame can fake infeasibility, and too large a one can hide it.
            if any(e.status == "infeasible" and all(frame.scale >= f.scale) for f, e in failures):
                continue
            try:
                return self._checked(refine(self._program, frame, self._solver, self._tolerance))
            except SolverError as error:
                failure = error
            sure = failure.status == "unbounded" or (self._boxed and failure.status == "infeasible")
            if not failures and not sure and self._peak is not None:
                try:
                    return self._about(self._peak)
                except SolverError as error:
                    failure = error
            failures.append((frame, failure))
        raise failures[0][1]

    def _checked(self, found: FramedMoments) -> FramedMoments:
        """The answer, or a better one if a feasible point beats it."""
        covered = self._boxed and found.frame is self._guesses[0]
        if covered or self._program.objective.is_constant() or self._peak is None:
            return found
        if (doubted := self._against(self._peak, found)) is found:
            return found
        try:
            return min(doubted, self._about(self._peak), key=lambda moments: moments.accuracy)
        except SolverError:
            if doubted.accuracy > (self._tolerance or LOOSEST):
                raise
            return doubted

    def _against(self, peak: local_maxima.Peak, moments: FramedMoments) -> FramedMoments:
        """The moments, with a larger gap if the peak shows that theirs is too small."""
        objective = graded.vector(moments.frame.terms(self._program.objective))
        value = float(objective @ moments.vector[: len(objective)])
        gap = peak.height - value - 1e-10 * abs(value)
        if gap <= moments.gap:
            return moments
        return replace(moments, gap=gap, accuracy=max(moments.accuracy, gap / moments.unit))

    def _about(self, peak: local_maxima.Peak) -> FramedMoments:
        program, guess = self._program, self._guesses[0]
        peak, frame = local_maxima.summit(*self._parts, guess, peak)
        if frame is None:
            soars = (
                peak.height > RUNAWAY * np.abs(guess.terms(program.objective).coefficients).max()
            )
            raise solver_error("unbounded" if soars else "stalled", program.degree)
        try:
            found = self._against(peak, refine(program, frame, self._solver, self._tolerance))
        except SolverError as error:
            if error.status == "infeasible":  # The peak is feasible.
                raise solver_error("stalled", program.degree) from error
            raise
        if found.accuracy > (self._tolerance or LOOSEST):
            raise inaccurate(found.accuracy, self._tolerance)
        return found
