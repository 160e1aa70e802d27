"""The moment relaxation of a polynomial program: built, solved, and checked in its own units.

No solver's status is trusted. Moments count as an answer only by the gap and the violation that
are measured here, and a poor answer is solved again in a frame fitted to it. So is an answer that
a feasible point beats.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.linalg as la

from sosproof.errors import InputError, SolverError
from sosproof.exact.rings import Poly, largest, monomials
from sosproof.exact.rings import degree as degree_of
from sosproof.sdp import frames, graded, peaks
from sosproof.sdp.conic import Conic, Solution, triangle, unpack
from sosproof.sdp.frames import Frame
from sosproof.sdp.picos_backend import solve_picos
from sosproof.sdp.relaxation import Block, Relaxation, monomial_basis, normalised
from sosproof.sdp.scs_backend import solve_scs

MAX_MOMENTS = 250_000
"""The most monomials up to the degree: 46 variables at degree 4, 20 at degree 6."""
MAX_ENTRIES = 20_000_000
"""The most nonzeros in the conic program, and the most moments × variables."""
MAX_CVXOPT_ENTRIES = 2**28
"""The most numbers in CVXOPT's dense constraint matrix: 2 GB."""
CVXOPT_WORK = 4e9
"""CVXOPT is the default up to this many operations a step, which is a few seconds a solve."""
LOOSEST = 1e-3
"""Without a tolerance, an answer less accurate than this is a failure."""
ROUNDS = 6
RUNAWAY = 1e6
"""A stalled relaxation is unbounded if a climb is still rising at this many times the objective's
largest coefficient."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Moments:
    """Moments of the frame's variables in graded order, with what is known of their error.

    `gap` bounds the distance from the objective's value to the optimum. `violation` is the largest
    error in a constraint, positivity included. `accuracy` measures the gap in `unit`s.
    """

    frame: Frame
    vector: np.ndarray
    gap: float
    violation: float
    accuracy: float
    solver: str
    unit: float = 1.0


@dataclass(frozen=True)
class Program:
    """Maximise pE objective, given inequalities ≥ 0 and equalities = 0."""

    objective: Poly
    inequalities: Sequence[Poly]
    equalities: Sequence[Poly]
    degree: int

    @property
    def n(self) -> int:
        return self.objective.context().nvars()

    def moved(self, frame: Frame) -> "Program":
        """The program in the frame, with each constraint scaled to largest coefficient 1."""
        inequalities, equalities = (
            [normalised(poly) for poly in map(frame.moved, group) if poly]
            for group in (self.inequalities, self.equalities)
        )
        return Program(frame.moved(self.objective), inequalities, equalities, self.degree)

    @cached_property
    def even(self) -> bool:
        """Whether x → −x changes nothing. The odd moments may then be zero."""
        polys = [self.objective, *self.inequalities, *self.equalities]
        return all(sum(monomial) % 2 == 0 for poly in polys for monomial in poly.monoms())

    def blocks(self) -> list[Block]:
        """A localising matrix for 1 and each inequality, split by parity if the program is even."""
        blocks = []
        for weight in [self.objective.context().constant(1), *self.inequalities]:
            basis = self._basis((self.degree - degree_of(weight)) // 2)
            odd = self.even & (basis.sum(axis=1) % 2 == 1)
            blocks += [Block(weight, part) for part in (basis[~odd], basis[odd]) if len(part)]
        return blocks

    def _basis(self, half: int) -> np.ndarray:
        """Monomials, without those that an equality rewrites, which would leave no interior."""
        if len(self.equalities) == 1:
            (poly,) = self.equalities
            constant, top = poly[(0,) * self.n], degree_of(poly)
            is_form = all(sum(monomial) in (0, top) for monomial in poly.monoms())
            # A form that is near 1, as on a sphere, raises low monomials and favours no variable.
            if is_form and 3 * abs(constant) >= largest(poly):
                return monomial_basis(self.n, half - top + 1, half)
        basis = monomial_basis(self.n, 0, half)
        for poly in self.equalities:
            basis = basis[(basis < monomials(poly)[0]).any(axis=1)]
        return basis

    def multiples(self) -> list[Poly]:
        """The polynomials whose pseudo-expectation is zero."""
        term = self.objective.context().term
        return [
            poly * term(exp_vec=row)
            for poly in self.equalities
            for row in monomial_basis(self.n, 0, self.degree - degree_of(poly)).tolist()
            if not (self.even and sum(row) % 2)
        ]


def check_size(n: int, degree: int) -> None:
    moments = graded.count(n, degree)
    if moments > min(MAX_MOMENTS, MAX_ENTRIES // max(n, 1)):
        raise InputError(
            f"Degree {degree} in {n} variables has {moments:,} moments, and the limit is "
            f"{min(MAX_MOMENTS, MAX_ENTRIES // n):,}. Use a lower degree or fewer variables."
        )


def solve(program: Program, solver: str | None = None, tolerance: float | None = None) -> Moments:
    """The optimal moments, by "cvxopt", "scs" or the one that suits the size; else SolverError."""
    check_size(program.n, program.degree)
    try:
        return _Search(program, solver, tolerance).run()
    except SolverError as error:
        if error.status == "unbounded" and degree_of(program.objective):
            # The SOS side has no solution, which is also so when the constraints have none.
            solve(replace(program, objective=0 * program.objective), solver)
        raise


class _Search:
    """Frames in turn: the first guess, one about the highest point found, the other guesses."""

    def __init__(self, program: Program, solver: str | None, tolerance: float | None) -> None:
        self._program, self._solver, self._tolerance = program, solver, tolerance
        self._parts = program.objective, program.inequalities, program.equalities
        self._guesses = frames.guesses(*self._parts)
        # A frame that holds the whole feasible set can hide no point of it.
        self._boxed = frames.is_boxed(*self._parts)

    @cached_property
    def _peak(self) -> peaks.Peak | None:
        return peaks.highest(*self._parts, self._guesses[0])

    def run(self) -> Moments:
        failures: list[tuple[Frame, SolverError]] = []
        for frame in self._guesses:
            # Too small a frame can fake infeasibility, and too large a one can hide it.
            if any(e.status == "infeasible" and all(frame.scale >= f.scale) for f, e in failures):
                continue
            try:
                return self._checked(_refine(self._program, frame, self._solver, self._tolerance))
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

    def _checked(self, found: Moments) -> Moments:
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

    def _against(self, peak: peaks.Peak, moments: Moments) -> Moments:
        """The moments, with a larger gap if the peak shows that theirs is too small."""
        objective = moments.frame.terms(self._program.objective).vector()
        value = float(objective @ moments.vector[: len(objective)])
        gap = peak.height - value - 1e-10 * abs(value)
        if gap <= moments.gap:
            return moments
        return replace(moments, gap=gap, accuracy=max(moments.accuracy, gap / moments.unit))

    def _about(self, peak: peaks.Peak) -> Moments:
        program, guess = self._program, self._guesses[0]
        peak, frame = peaks.summit(*self._parts, guess, peak)
        if frame is None:
            soars = peak.height > RUNAWAY * np.abs(guess.terms(program.objective).values).max()
            raise _failure("unbounded" if soars else "stalled", program.degree)
        try:
            found = self._against(peak, _refine(program, frame, self._solver, self._tolerance))
        except SolverError as error:
            if error.status == "infeasible":  # The peak is feasible.
                raise _failure("stalled", program.degree) from error
            raise
        if found.accuracy > (self._tolerance or LOOSEST):
            raise inaccurate(found.accuracy, self._tolerance)
        return found


def inaccurate(accuracy: float, tolerance: float | None) -> SolverError:
    return SolverError(
        f"The solver stalled at accuracy {accuracy:.1e}, short of {tolerance or LOOSEST:.1e}. The "
        "relaxation may be unbounded or badly scaled: bound the variables, or pass a larger "
        "tolerance."
    )


def _failure(status: str, degree: int) -> SolverError:
    messages = {
        "infeasible": f"The relaxation is infeasible: no pseudo-expectation of degree {degree} "
        "satisfies the constraints. Check them for a contradiction.",
        "unbounded": f"The relaxation of degree {degree} is unbounded. Add a constraint that "
        "bounds the variables, such as a ball, or raise the degree.",
        "stalled": "The solver stalled without an answer. The relaxation may be unbounded, or have "
        "no interior: bound the variables, and write equalities as equalities.",
    }
    return SolverError(messages[status], status)


def _refine(program: Program, frame: Frame, solver: str | None, tolerance: float | None) -> Moments:
    """Solve in the frame, and then in frames about the solution while that is not accurate."""
    best, floor, precision = None, None, 1.0
    for _ in range(ROUNDS):
        attempt = _Attempt(program, frame, solver)
        # A value near zero is measured against 1, or against the objective if that is smaller.
        floor = floor or min(attempt.unit, 1.0)
        aim = tolerance or {"cvxopt": 1e-6, "scs": 1e-4}[attempt.solver]
        # CVXOPT can break down past 1e-8 and leave nothing, so it goes there only if it must.
        first = {"cvxopt": 1e-8, "scs": aim / 10}[attempt.solver]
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
    return mean, vector[graded.places(2 * np.eye(n, dtype=int))] - mean**2


class _Attempt:
    """The conic program in one frame. Its objective has no constant and largest coefficient 1."""

    def __init__(self, program: Program, frame: Frame, solver: str | None) -> None:
        self._frame, self._program = frame, program.moved(frame)
        objective = self._program.objective
        constant = objective[(0,) * program.n]
        unit = largest(objective - constant)
        self._constant, self.unit = frames.double(constant), frames.double(unit)
        if not self.unit:
            raise frames.out_of_range()
        blocks = self._program.blocks()
        self.solver = _choose_solver(self._program, blocks, solver)
        free = [objective.context().constant(-1), *self._program.multiples()]
        self._relaxation = Relaxation((constant - objective) / unit, blocks, free)
        self._conic = self._relaxation.conic([1.0] + [0.0] * (len(free) - 1))

    def solve(self, tolerance: float, floor: float) -> Moments:
        conic = self._conic
        if _signs_conflict(conic):
            solution = Solution.failed("infeasible")
        elif self.solver == "cvxopt":
            solution = solve_picos(conic, tolerance)
        else:
            solution = solve_scs(conic, tolerance)
        if not solution.y.size or not np.isfinite(solution.y).all():
            status = {"infeasible": "unbounded", "unbounded": "infeasible"}.get(solution.status)
            raise _failure(status or "stalled", self._program.degree)
        vector = np.zeros(graded.count(self._program.n, self._program.degree))
        vector[graded.places(self._relaxation.monomials)] = -solution.y
        x, y = solution.x, solution.y / vector[0]
        gap, violation = self.unit * _gap(conic, x, y), _violation(conic, y)
        value = self._constant + self.unit * float(conic.b @ y)
        unit = max(min(abs(value), abs(value - self._constant)), floor)
        accuracy = max(gap / unit, violation)
        return Moments(self._frame, vector / vector[0], gap, violation, accuracy, self.solver, unit)


def _choose_solver(program: Program, blocks: list[Block], solver: str | None) -> str:
    n, degree = program.n, program.degree
    entries = sum(len(weight) * len(basis) ** 2 // 2 for weight, basis in blocks)
    free = [graded.count(n, degree - degree_of(poly)) for poly in program.equalities]
    entries += sum(len(poly) * count for poly, count in zip(program.equalities, free))
    if entries > MAX_ENTRIES:
        raise InputError(
            f"The relaxation has {entries:,} nonzeros, and the limit is {MAX_ENTRIES:,}. Use a "
            "lower degree or fewer constraints."
        )
    rows = sum(graded.count(n - 1, k) for k in range(0, degree + 1, 1 + program.even)) if n else 1
    dense = rows * (sum(len(basis) ** 2 for _, basis in blocks) + sum(free) + rows)
    if solver == "cvxopt" and dense > MAX_CVXOPT_ENTRIES:
        raise InputError(
            f"CVXOPT would store {dense:,} numbers, and the limit is {MAX_CVXOPT_ENTRIES:,}. Leave "
            "out solver= to use a first-order solver."
        )
    small = rows * dense <= CVXOPT_WORK and dense <= MAX_CVXOPT_ENTRIES
    return solver or ("cvxopt" if small else "scs")


def _gap(conic: Conic, x: np.ndarray, y: np.ndarray) -> float:
    """The duality gap, and what the errors of either side are worth at the other's solution."""
    slack, residual = conic.c - conic.A.T @ y, conic.A @ x - conic.b
    rounding = 1e-16 * (np.abs(conic.b) @ np.abs(y))
    # Moments near zero must not excuse a residual: the optimum may lie anywhere in the frame.
    worth = max(np.abs(residual) @ np.abs(y), np.abs(residual).max() / 4)
    return float(abs(x @ slack) + worth + rounding)


def _violation(conic: Conic, y: np.ndarray) -> float:
    slack, start = conic.c - conic.A.T @ y, conic.free
    sizes = abs(conic.A[:, :start]).T @ np.abs(y)
    worst = np.max(np.abs(slack[:start]) / np.maximum(sizes, 1))
    for size in conic.psd:
        stop = start + size * (size + 1) // 2
        worst, start = max(worst, negativity(unpack(slack[start:stop], size))), stop
    return float(worst)


def negativity(matrix: np.ndarray) -> float:
    """How far a matrix is from PSD, once no diagonal entry is above 1."""
    scale = np.sqrt(np.maximum(matrix.diagonal(), 1))
    return max(-float(la.eigvalsh(matrix / np.outer(scale, scale))[0]), 0.0)


def _signs_conflict(conic: Conic) -> bool:
    """Whether the signs of diagonal entries alone leave the SOS side without a solution.

    Such a relaxation is unbounded along a curve but along no ray, as when x is maximised freely.
    Solvers cannot certify that, and end with large numbers instead.
    """
    starts = np.cumsum([1, *conic.psd])
    first, second = (
        np.concatenate(
            [np.zeros(conic.free, dtype=int)]
            + [start + triangle(size)[side] for start, size in zip(starts, conic.psd)]
        )
        for side in (0, 1)
    )
    signed = (first == second) & (first > 0)
    plus, minus = (conic.A > 0).astype(float), (conic.A < 0).astype(float)
    alive = np.ones(starts[-1], dtype=bool)
    while True:
        live = alive[first] & alive[second]
        rises = plus @ live + minus @ (live & ~signed) > 0
        falls = minus @ live + plus @ (live & ~signed) > 0
        if np.any((conic.b > 0) & ~rises | (conic.b < 0) & ~falls):
            return True
        zero = live & ((plus + minus).T @ ((conic.b == 0) & (rises != falls)) > 0)
        if not zero.any():
            return False
        alive[first[zero]] = False
