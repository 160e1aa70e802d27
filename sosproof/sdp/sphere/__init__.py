"""A first-order solver for the moment relaxation of maximising a polynomial on the unit sphere.

    maximise  ⟨F, Z⟩  over moment matrices with  0 ⪯ Z ⪯ cap·I,  tr Z = 1.

Any Gram matrix of the objective bounds this from above by its top eigenvalues, and any feasible Z
bounds it from below, so the searches may work in single precision: `Bracket` judges what they
find. Most relaxations are tight, and then a local maximum and a factored Gram matrix close the gap.
ADMM solves the rest.
"""

import logging

import numpy as np
import scipy.linalg as la

from sosproof.errors import InputError, SolverError
from sosproof.sdp import forms
from sosproof.sdp.conic import check_tolerance
from sosproof.sdp.sphere.admm import Admm
from sosproof.sdp.sphere.bracket import Bracket, SphereSolution, least_cap, top_eigenpairs
from sosproof.sdp.sphere.burer_monteiro import FactorSearch
from sosproof.sdp.sphere.moments import AllMoments, EvenMoments

MAX_SIZE = 3000
"""The most rows of a moment matrix: a quartic form in 76 variables, a sextic in 25."""

FIRST_AIM, LATER_AIM = 0.98, 0.99
"""The factored search aims at these shares of the best value. Lower is faster, but ends rougher."""

_log = logging.getLogger(__name__)


def check_size(n: int, degree: int, odd: bool = False) -> None:
    size = forms.dimension(n, degree // 2) + odd * forms.dimension(n, degree // 2 - 1)
    if size > MAX_SIZE:
        raise InputError(
            f"Degree {degree} in {n} variables needs a moment matrix of {size} rows, and the limit "
            f"is {MAX_SIZE}. Use a lower degree or fewer variables."
        )


def maximize(
    form: np.ndarray,
    n: int,
    degree: int,
    *,
    odd: np.ndarray | None = None,
    cap: float | None = None,
    tolerance: float = 1e-4,
    max_iterations: int = 5000,
    start: SphereSolution | None = None,
) -> SphereSolution:
    """Maximise a form of even degree, plus the form `odd` of one degree less, if given.

    Stops when `accuracy` is within `tolerance`, or else after `max_iterations` ADMM steps with
    `converged` false; the bounds hold either way. `start` continues from an earlier solution.

    >>> solution = maximize(forms.lift(np.eye(3), 4).sum(axis=0), 3, 4)
    >>> round(solution.value, 3), solution.converged
    (1.0, True)
    """
    _check_forms(form, odd, n, degree)
    check_tolerance(tolerance)
    if cap is not None and np.isnan(cap):
        raise InputError("cap is NaN. Pass a number up to 1, or None.")
    if cap is not None and cap < least_cap(n, degree) * (1 - 1e-9):
        raise SolverError(
            f"cap={cap:.4g} is infeasible: every moment matrix of degree {degree} in {n} variables "
            f"has an eigenvalue of at least {least_cap(n, degree):.4g}. Use a larger cap.",
            "infeasible",
        )
    if odd is None:
        bracket = Bracket(EvenMoments(n, degree), form, cap, tolerance)
    else:
        bracket = Bracket(AllMoments(n, degree), np.concatenate([form, odd]), cap, tolerance)
    if bracket.scale == 0:
        return bracket.solution(0)
    if start is not None:
        matrix, gram = start.matrix, bracket.normalised(start.gram)
        bracket.offer_gram(gram)
        bracket.offer_moments(matrix)
    elif bracket.cap == 1:
        matrix, gram = _search_factor(bracket)
    else:
        matrix, gram = bracket.space.matrix(bracket.uniform), bracket.objective
        bracket.offer_gram(gram)
    iterations = _run_admm(bracket, matrix, gram, max_iterations)
    bracket.spread()
    return bracket.solution(iterations)


def _check_forms(form: np.ndarray, odd: np.ndarray | None, n: int, degree: int) -> None:
    if n < 1 or degree < 2 or degree % 2:
        raise InputError(f"n={n} must be at least 1, and degree={degree} even and at least 2.")
    check_size(n, degree, odd is not None)
    for name, part, k in ("form", form, degree), ("odd", odd, degree - 1):
        if part is not None and np.shape(part) != (size := forms.dimension(n, k),):
            raise InputError(
                f"{name} has shape {np.shape(part)}, but a form of degree {k} in {n} variables is "
                f"a vector of {size} numbers."
            )
        if part is not None and not np.isfinite(part).all():
            raise InputError(f"{name} has an entry that is NaN or infinite. Pass finite numbers.")


def _search_factor(bracket: Bracket) -> tuple[np.ndarray, np.ndarray]:
    """Try to prove the best local maximum optimal. Returns a moment and a Gram matrix to refine."""
    values, vectors = la.eigh(bracket.objective.astype(np.float32), driver="evd")
    bracket.offer_points(vectors[:, -6:], steps=5)
    reach, unit = max(bracket.value, values[-1] / 2), float(np.abs(values).max())
    rank = len(values) if len(values) < 60 else 2 * len(values) // 3
    lengths = np.sqrt(np.maximum(reach - values[:rank], reach / 30) / unit)
    search = FactorSearch(bracket.space, bracket.objective / unit, (vectors[:, :rank] * lengths).T)
    gap, steps = np.inf, 16
    while True:
        search.aim((FIRST_AIM if steps < 30 else LATER_AIM) * bracket.value / unit)
        goal = bracket.value + 0.95 * min(bracket.tolerance, 1) * bracket.unit(bracket.value)
        if search.reaches(goal / unit, steps):
            break
        values, vectors = top_eigenpairs(unit * search.gram(), 4)
        bracket.offer_points(vectors)
        gap, previous = 1 - bracket.value / values[-1], gap
        _log.info("Sphere relaxation: gap %.1e", gap)
        if gap > 0.7 * previous or gap < 1e-5:
            break
        steps = steps * 3 // 2
    bracket.offer_gram(unit * search.gram())
    trace = np.trace(search.excess)
    matrix = search.excess / trace if trace > 0 else bracket.space.matrix(bracket.moments)
    return matrix, bracket.gram


def _run_admm(bracket: Bracket, matrix: np.ndarray, gram: np.ndarray, limit: int) -> int:
    """Iterate until the bracket closes, keeping the errors of its two sides alike."""
    penalty = float(la.norm(bracket.objective) / la.norm(matrix)) / 2
    precision: type = np.float32
    done, admm = 0, None
    while done < limit and not bracket.closed():
        if admm is None:
            admm = Admm(
                bracket.space, bracket.objective, bracket.cap, matrix, gram, penalty, precision
            )
        steps = min(10 + done // 10, limit - done)
        for _ in range(steps):
            admm.step()
        done += steps
        matrix, gram = admm.matrix, admm.gram()
        bracket.offer_gram(gram)
        bracket.offer_moments(matrix)
        _log.info("Sphere relaxation: gap %.1e after %d steps", bracket.accuracy(), done)
        imbalance = 2 * admm.imbalance()
        if not 1 / 4 < imbalance < 4:
            penalty, admm = penalty * float(np.clip(np.sqrt(imbalance), 1 / 4, 4)), None
        if precision is np.float32 and (bracket.accuracy() < 1e-3 or done >= 200):
            precision, admm = np.float64, None
    return done
