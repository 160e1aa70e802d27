"""A first-order solver for the moment relaxation of maximising a polynomial on the unit sphere.

    maximise  ⟨F, Z⟩  over moment matrices with  0 ⪯ Z ⪯ cap·I,  tr Z = 1.

Any Gram matrix of the objective bounds this from above by its top eigenvalues, and any feasible Z
bounds it from below, so the searches may work in single precision: `_Bracket` judges what they
find. Most relaxations are tight, and then a local maximum and a factored Gram matrix close the gap.
ADMM solves the rest.
"""

import logging
from dataclasses import dataclass

import numpy as np
import scipy.linalg as la

from sosproof.errors import InputError, SolverError
from sosproof.sdp import forms
from sosproof.sdp.sphere_admm import Admm
from sosproof.sdp.sphere_factor import FactorSearch
from sosproof.sdp.sphere_moments import AllMoments, EvenMoments
from sosproof.sdp.sphere_points import Ascent

MAX_SIZE = 3000
"""The most rows of a moment matrix: a quartic form in 76 variables, a sextic in 25."""

FIRST_AIM, LATER_AIM = 0.98, 0.99
"""The factored search aims at these shares of the best value. Lower is faster, but ends rougher."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SphereSolution:
    """A feasible point and a bound: the relaxation's optimum lies between `value` and `upper`.

    `moments` are in the basis of `forms`, so pE P = form @ moments, and `matrix` is theirs: PSD,
    with trace 1. `gram` is a Gram matrix of the objective, whose top eigenvalue is `upper` when
    there is no cap. `accuracy` is the gap relative to the optimum (see `gap_unit`), or the relative
    excess of `matrix` over the cap if that is larger.
    """

    moments: np.ndarray
    matrix: np.ndarray
    gram: np.ndarray
    value: float
    upper: float
    accuracy: float
    converged: bool
    iterations: int

    @property
    def gap(self) -> float:
        return self.upper - self.value


def check_size(n: int, degree: int, odd: bool = False) -> None:
    size = forms.dimension(n, degree // 2) + odd * forms.dimension(n, degree // 2 - 1)
    if size > MAX_SIZE:
        raise InputError(
            f"Degree {degree} in {n} variables needs a moment matrix of {size} rows, and the limit "
            f"is {MAX_SIZE}. Use a lower degree or fewer variables."
        )


def least_cap(n: int, degree: int) -> float:
    """The smallest feasible cap, which the uniform distribution attains: 1/n at degree 4.

    >>> round(least_cap(5, 4), 12)
    0.2
    """
    k = degree // 2
    # The top eigenvector is ‖u‖ᵏ for even k, and u₁‖u‖ᵏ⁻¹ for odd k.
    return float(np.prod([(2 * i + 1) / (n + 2 * i) for i in range((k + 1) // 2)]))


def gap_unit(optimum: float, height: float) -> float:
    """What a gap is measured in: |optimum|, kept between 1% and 100% of its height over the mean.

    So a constant in the objective cannot loosen a tolerance, and an optimum of 0 can meet one.
    """
    return min(max(abs(optimum), height / 100), height)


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
    check_size(n, degree, odd is not None)
    if cap is not None and cap < least_cap(n, degree) * (1 - 1e-9):
        raise SolverError(
            f"cap={cap:.4g} is infeasible: every moment matrix of degree {degree} in {n} variables "
            f"has an eigenvalue of at least {least_cap(n, degree):.4g}. Use a larger cap.",
            "infeasible",
        )
    if odd is None:
        bracket = _Bracket(EvenMoments(n, degree), form, cap, tolerance)
    else:
        bracket = _Bracket(AllMoments(n, degree), np.concatenate([form, odd]), cap, tolerance)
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


class _Bracket:
    """The best feasible moments and the best Gram matrix so far.

    Inside, the objective has mean 0 on the sphere and Frobenius norm √size.
    """

    def __init__(
        self, space: EvenMoments, polynomial: np.ndarray, cap: float | None, tolerance: float
    ) -> None:
        self.space, self.tolerance, self.cap = space, tolerance, min(cap or 1.0, 1.0)
        self.uniform = space.uniform()
        self.mean = float(polynomial @ self.uniform)
        centred = polynomial - self.mean * space.polynomial(np.eye(space.size))
        self.scale = float(la.norm(centred) / np.sqrt(space.size))
        if self.scale <= 1e-14 * abs(self.mean):
            self.scale = 0.0
        self.polynomial = centred / (self.scale or np.inf)
        self.objective = self.gram = space.matrix(space.dual(self.polynomial))
        self.moments, self.value, self.excess = self.uniform, 0.0, 0.0
        self.upper = np.inf if self.scale else 0.0
        self.points = np.empty((0, space.n))
        self._ascent = Ascent(space.parts(self.polynomial), space.n)
        self._floor: float | None = None

    def unit(self, optimum: float) -> float:
        return gap_unit(optimum + self.mean / self.scale, optimum)

    def error(self, value: float, excess: float) -> float:
        return max(abs(self.upper - value) / self.unit(self.upper), excess)

    def accuracy(self) -> float:
        return self.error(self.value, self.excess) if self.scale else 0.0

    def closed(self) -> bool:
        return self.accuracy() <= self.tolerance

    def normalised(self, gram: np.ndarray) -> np.ndarray:
        return (gram - self.mean * np.eye(len(gram))) / self.scale

    def offer_gram(self, near: np.ndarray) -> None:
        """Take the nearest Gram matrix if it is better."""
        gram = np.add(near, near.T, dtype=float) / 2
        gram += self.objective - self.space.project(gram)
        values, vectors = _top(gram, 4 if self.cap == 1 else int(1 / self.cap) + 1)
        upper = float(values[::-1] @ np.clip(1 - self.cap * np.arange(len(values)), 0, self.cap))
        if upper < self.upper:
            self.upper, self.gram = upper, gram
        if self.cap == 1:
            self.offer_points(vectors)

    def offer_points(self, vectors: np.ndarray, steps: int = 4) -> None:
        """Climb from eigenvectors. Points that tie for best share the mass."""
        starts = np.vstack([self.points[:4], self.space.directions(vectors)])
        points, heights = self._ascent.climb(starts, steps)
        points = points[heights >= heights.max() - 1e-12 * abs(heights.max())]
        self.points = points[~np.triu(self.space.cosines(points) > 1 - 1e-4, 1).any(axis=0)]
        moments = self.space.of_points(self.points)
        value = float(self.polynomial @ moments)
        if value >= self.value * (1 - 1e-11):
            self.moments, self.value = moments, value

    def spread(self) -> None:
        """If maxima tie, look for all of them, so that reweighing can reach each one."""
        if len(self.points) > 1:
            n, (values, vectors) = self.space.n, la.eigh(self.gram)
            face = vectors[:, values >= self.value * (1 - self.tolerance - 0.01)]
            count = int(np.clip(3e7 / n**3, 1, 10 * n))
            self.offer_points(face @ np.random.default_rng(0).normal(size=(face.shape[1], count)))

    def offer_moments(self, near: np.ndarray) -> None:
        """Mix the nearest moments with uniform ones until they are PSD; take them if better."""
        if self._floor is None:
            self._floor = la.eigvalsh(self.space.matrix(self.uniform))[0]
        moments = self.space.moments(near.astype(float))
        matrix = self.space.matrix(moments)
        values, trace = la.eigvalsh(matrix), np.trace(matrix)
        share = max(-values[0], 0) / self._floor
        moments = (moments + share * self.uniform) / (trace + share)
        top = (values[-1] + share * least_cap(self.space.n, self.space.degree)) / (trace + share)
        value, excess = float(self.polynomial @ moments), max(top / self.cap - 1, 0)
        if self.error(value, excess) <= self.accuracy():
            self.moments, self.value, self.excess = moments, value, float(excess)

    def solution(self, iterations: int) -> SphereSolution:
        return SphereSolution(
            moments=self.moments,
            matrix=self.space.matrix(self.moments),
            gram=self.scale * self.gram + self.mean * np.eye(self.space.size),
            value=self.mean + self.scale * self.value,
            upper=self.mean + self.scale * self.upper,
            accuracy=self.accuracy(),
            converged=self.closed(),
            iterations=iterations,
        )


def _search_factor(bracket: _Bracket) -> tuple[np.ndarray, np.ndarray]:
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
        goal = bracket.value + 0.95 * bracket.tolerance * bracket.unit(bracket.value)
        if search.reaches(goal / unit, steps):
            break
        values, vectors = _top(unit * search.gram(), 4)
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


def _top(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues, ascending, and their vectors."""
    size = len(matrix)
    return la.eigh(matrix, subset_by_index=(max(size - count, 0), size - 1), driver="evx")


def _run_admm(bracket: _Bracket, matrix: np.ndarray, gram: np.ndarray, limit: int) -> int:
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
