"""Bounds on the relaxation's optimum from both sides, in double precision."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg as la

from sosproof.numeric.ascent import climb
from sosproof.sdp import forms
from sosproof.sdp.sphere.moments import EvenMoments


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


class Bracket:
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
        self._derivatives = forms.derivatives(space.parts(self.polynomial), space.n)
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
        values, vectors = top_eigenpairs(gram, 4 if self.cap == 1 else int(1 / self.cap) + 1)
        upper = float(values[::-1] @ np.clip(1 - self.cap * np.arange(len(values)), 0, self.cap))
        if upper < self.upper:
            self.upper, self.gram = upper, gram
        if self.cap == 1:
            self.offer_points(vectors)

    def offer_points(self, vectors: np.ndarray, steps: int = 4) -> None:
        """Climb from eigenvectors. Points that tie for best share the mass."""
        starts = np.vstack([self.points[:4], self.space.directions(vectors)])
        points, heights = climb(self._derivatives, starts, steps)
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


def top_eigenpairs(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues, ascending, and their vectors."""
    size = len(matrix)
    return la.eigh(matrix, subset_by_index=(max(size - count, 0), size - 1), driver="evx")
