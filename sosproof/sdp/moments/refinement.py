"""Solving a relaxation in one frame, and again in frames fitted to a poor answer."""

import logging
import math
from dataclasses import dataclass

import numpy as np

from sosproof.deadline import Deadline
from sosproof.errors import InputError, SolverError
from sosproof.exact.rings import largest
from sosproof.numeric.polynomials import Polynomials
from sosproof.sdp import backends
from sosproof.sdp.backends.picos import MAX_STORED, stored_numbers
from sosproof.sdp.conic import Solution
from sosproof.sdp.moments import frames, graded
from sosproof.sdp.moments.audit import duality_gap, signs_conflict, worst_violation
from sosproof.sdp.moments.frames import AffineFrame
from sosproof.sdp.moments.program import MomentProgram

LOOSEST = 1e-3
"""Without a tolerance, an answer less accurate than this is a failure."""
ROUNDS = 6
ROUGHEST = 1e-2
"""However loose the tolerance, SCS goes this far: before that, pE 1 need not be near 1."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FramedMoments:
    """Moments of the frame's variables in graded order, with what is known of their error.

    `gap` bounds the distance from the objective's value to the optimum. `violation` is the largest
    error in a constraint, positivity included. `accuracy` measures the gap in `unit`s.
    """

    frame: AffineFrame
    vector: np.ndarray
    gap: float
    violation: float
    accuracy: float
    solver: str
    unit: float = 1.0


def inaccurate(accuracy: float, tolerance: float | None) -> SolverError:
    return SolverError(
        f"The solver stalled at accuracy {accuracy:.1e}, short of {tolerance or LOOSEST:.1e}. The "
        "relaxation may be unbounded or badly scaled: bound the variables, or pass a larger "
        "tolerance."
    )


def solver_error(status: str, degree: int) -> SolverError:
    messages = {
        "infeasible": f"The relaxation is infeasible: no pseudo-expectation of degree {degree} "
        "satisfies the constraints. Check them for a contradiction.",
        "unbounded": f"The relaxation of degree {degree} is unbounded. Add a constraint that "
        "bounds the variables, such as a ball, or raise the degree.",
        "stalled": "The solver stalled without an answer. The relaxation may be unbounded, or have "
        "no interior: bound the variables, and write equalities as equalities.",
    }
    return SolverError(messages[status], status)


def refine(
    program: MomentProgram, frame: AffineFrame, solver: str | None, tolerance: float | None
) -> FramedMoments:
    """Solve in the frame, and then in frames about the solution while that is not accurate."""
    best, floor, precision = None, None, 1.0
    for _ in range(ROUNDS):
        attempt = _Attempt(program, frame, solver)
        # A value near zero is measured against 1, or against the objective if that is smaller.
        floor = floor or min(attempt.unit, 1.0)
        aim = tolerance or {"cvxopt": 1e-6, "scs": 1e-4}[attempt.solver]
        # CVXOPT can break down past 1e-8 and leave nothing, so it goes there only if it must.
        first = {"cvxopt": 1e-8, "scs": min(aim / 10, ROUGHEST)}[attempt.solver]
        try:
            found = attempt.solve(max(precision * first, 1e-13), floor)
        except SolverError:
            if best is None:
                raise
            break
        _log.info("Moment relaxation: %s reached accuracy %.1e", found.solver, found.accuracy)
        stuck = best is not None and found.accuracy > best.accuracy / 2
        best = found if best is None or found.accuracy < best.accuracy else best
        mean, variances = _mean_and_variances(found.vector, program.n)
        if found.accuracy > 0.01 and attempt.unit < 100 * found.unit:
            # The solver failed, not the frame. Magnifying would only confirm a local optimum.
            variances = np.maximum(variances, 1)
        zoomed = frame.zoomed(mean, variances)
        if best.accuracy <= aim or stuck and (best.accuracy <= LOOSEST or zoomed.resembles(frame)):
            break
        if found.accuracy > 100 * max(aim, 1e-6) and not zoomed.resembles(frame):
            frame = zoomed
        else:
            precision *= float(np.clip(aim / found.accuracy / 3, 0.01, 0.1))
    assert best is not None
    if best.accuracy > (tolerance or LOOSEST):
        raise inaccurate(best.accuracy, tolerance)
    return best


def _mean_and_variances(vector: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    mean = vector[1 : n + 1]
    return mean, vector[graded.product_places(n, 1, 1).diagonal()[1:]] - mean**2


class _Attempt:
    """The conic program in one frame. Its objective has no constant and largest coefficient 1."""

    def __init__(self, program: MomentProgram, frame: AffineFrame, solver: str | None) -> None:
        self._frame, self._program = frame, program.moved(frame)
        objective = self._program.objective
        constant = objective[(0,) * program.n]
        unit = largest(objective - constant)
        self._constant, self.unit = frames.double(constant), frames.double(unit)
        if not self.unit:
            raise frames.out_of_range()
        self._relaxation = self._program.relaxation((objective - constant) / unit)
        self._conic = self._relaxation.conic(np.eye(1, len(self._relaxation.free))[0].tolist())
        self.solver = solver or backends.choose(self._conic, backends.FOR_MOMENTS)
        if self.solver == "cvxopt" and (stored := stored_numbers(self._conic)) > MAX_STORED:
            raise InputError(
                f"CVXOPT would store {stored:,} numbers, and the limit is {MAX_STORED:,}. Leave "
                "out solver= to use a first-order solver."
            )

    def solve(self, tolerance: float, floor: float) -> FramedMoments:
        conic = self._conic
        if signs_conflict(conic):
            solution = Solution.failed("infeasible")
        else:
            solution = backends.solve(conic, Deadline(math.inf), self.solver, tolerance=tolerance)
        if not solution.y.size or not np.isfinite(solution.y).all():
            status = {"infeasible": "unbounded", "unbounded": "infeasible"}.get(solution.status)
            raise solver_error(status or "stalled", self._program.degree)
        moments = Polynomials.from_exponents(self._relaxation.monomials, -solution.y)
        vector = graded.vector(moments, self._program.degree)
        x, y = solution.x, solution.y / vector[0]
        gap, violation = self.unit * duality_gap(conic, x, y), worst_violation(conic, y)
        value = self._constant + self.unit * float(conic.b @ y)
        unit = max(min(abs(value), abs(value - self._constant)), floor)
        accuracy = max(gap / unit, violation)
        return FramedMoments(
            self._frame, vector / vector[0], gap, violation, accuracy, self.solver, unit
        )
