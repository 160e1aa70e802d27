"""Points that satisfy a goal's facts, in floating point, on which a step is tried before any SDP.

Most are near a point with small whole coordinates, since that is where inequalities are tight.
"""

from functools import lru_cache
from itertools import islice

import numpy as np

from sosproof.exact.rings import Poly, variables_in
from sosproof.kernel.algebraic import Real, nth_root, sign
from sosproof.prover.goals import Attempt, Goal
from sosproof.prover.points.algebraic import value_at
from sosproof.prover.points.grid import to_float
from sosproof.prover.points.snapping import Snapper
from sosproof.prover.reductions.roots.tower import Tower, tower_of
from sosproof.prover.relaxations.number_field import constants_of
from sosproof.sdp.relaxation import support

NOISE = 1e-13  # of a value, beside the sizes of its terms
_GRID, _RANDOM, _AROUND = 260, 300, 30  # points: whole ones, random ones, and around a tight one
_SECONDS, _MOST_SNAPPED = 0.001, 4
_MOST_TIGHT = 12
_NEWTON_STEPS = 12
_FARTHEST = 18  # logarithm of a coordinate


@lru_cache(maxsize=16)
def _starts(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole points, and others at many scales with some zeros and some ties."""
    rng = np.random.default_rng(0)
    width = min(max(int(_GRID ** (1 / max(count, 1))), 2), 10)
    if width**count <= _GRID:
        whole = np.indices([width] * count).reshape(count, width**count).T
    else:
        whole = np.vstack([np.ones(count), np.eye(count), rng.integers(3, size=(_GRID, count))])
    spread = rng.choice([0.3, 0.7, 1, 1.5, 3, 5], (_RANDOM, 1))
    random = np.exp(spread * rng.normal(size=(_RANDOM, count)))
    tied = np.take_along_axis(random, rng.integers(max(count, 1), size=random.shape), axis=1)
    kind = rng.random(random.shape)
    return whole.astype(float), np.where(kind < 0.1, 0, np.where(kind < 0.25, tied, random))


def _numeric(poly: Poly) -> tuple[np.ndarray, np.ndarray]:
    return support(poly), np.array([to_float(c) for c in poly.coeffs()])


def _terms(exponents: np.ndarray, coefficients: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A row for each term, and a column for each point."""
    terms = np.repeat(coefficients[:, None], len(points), axis=1)
    for i in np.flatnonzero(exponents.any(axis=0)):
        powers = np.vander(points[:, i], exponents[:, i].max() + 1, increasing=True)
        terms *= powers.T[exponents[:, i]]
    return terms


@np.errstate(all="ignore")
def values_at(poly: Poly, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values, and what they would be if no terms cancelled."""
    terms = _terms(*_numeric(poly), points)
    return terms.sum(axis=0), np.abs(terms).sum(axis=0)


class SamplePoints:
    """`points` has a column for each variable of the goal's ring."""

    @np.errstate(all="ignore")
    def __init__(self, tower: Tower) -> None:
        self.tower, self._rng = tower, np.random.default_rng(0)
        self._fixed = {i: to_float(each.value) for i, each in constants_of(tower.goal).items()}
        self.moving = [i for i in tower.free if i not in self._fixed]
        whole, random = _starts(len(self.moving))
        self.points = self._feasible(self._signed(whole))
        value, size = self.of(tower.goal.poly)
        tight = self.points[np.abs(value) <= 100 * NOISE * size][:, self.moving]
        rays = np.round(tight / np.abs(tight).max(axis=1, initial=1e-300, keepdims=True), 9)
        tight = tight[np.unique(rays, axis=0, return_index=True)[1]][:_MOST_TIGHT]
        corners = np.eye(len(self.moving))
        around = self._around(np.vstack([tight, corners, 1 - corners]))
        self.add(np.vstack([self._signed(random), around]))
        self.points = self.points[np.isfinite(self.of(tower.goal.poly)[1])]

    def of(self, poly: Poly) -> tuple[np.ndarray, np.ndarray]:
        return values_at(poly, self.points)

    def value(self, poly: Poly) -> np.ndarray:
        return self.of(poly)[0]

    def sign(self, poly: Poly) -> int:
        """1 if the polynomial seems nonnegative, -1 if it seems nonpositive, and else 0."""
        value, size = self.of(poly)
        return next((s for s in (1, -1) if (s * value >= -100 * NOISE * size).all()), 0)

    def add(self, starts: np.ndarray) -> None:
        self.points = np.vstack([self.points, self._feasible(starts)])

    def add_around(self, point: np.ndarray) -> None:
        """Learn from a point that was missed. It has all the ring's variables."""
        centre = point[None, self.moving]
        self.add(np.vstack([centre, self._around(centre)]))

    def _signed(self, points: np.ndarray) -> np.ndarray:
        either = [i not in self.tower.nonnegative for i in self.moving]
        if not any(either):
            return points
        return np.vstack([points, points * self._rng.choice([1, -1], points.shape) ** either])

    def _around(self, centres: np.ndarray) -> np.ndarray:
        centres = np.repeat(centres, _AROUND, axis=0)
        size = 10 ** self._rng.uniform(-3, -0.3, (len(centres), 1))
        step = size * self._rng.normal(size=centres.shape) * (self._rng.random(centres.shape) < 0.8)
        step *= np.where(centres == 0, size ** self._rng.choice([0, 0, 0.5, 1], centres.shape), 1)
        moved = centres + step * np.abs(centres).max(axis=1, initial=0, keepdims=True)
        return np.where([i in self.tower.nonnegative for i in self.moving], np.abs(moved), moved)

    @np.errstate(all="ignore")
    def _feasible(self, starts: np.ndarray) -> np.ndarray:
        tower = self.tower
        points = np.zeros((len(starts), len(tower.ring.variables)))
        points[:, self.moving] = starts
        points[:, list(self._fixed)] = list(self._fixed.values())
        equations = [fact.poly for fact in tower.constraints if fact.sign == "=="]
        if equations := [h for h in equations if not set(variables_in(h)) <= self._fixed.keys()]:
            points = self._projected(self._with_roots(points), equations)
        points = self._with_roots(points)
        kept = ((np.abs(np.log(np.abs(points))) < _FARTHEST) | (points == 0)).all(axis=1)
        for fact in tower.goal.facts:
            if not any(fact is root.equation for root in tower.roots):
                value, size = values_at(fact.poly, points)
                zero = np.abs(value) <= NOISE / 10 * size
                weak = zero | (value > 0)
                kept &= {"==": zero, "!=": ~zero, ">=": weak, ">": weak & ~zero}[fact.sign]
        return points[kept]

    def _with_roots(self, points: np.ndarray) -> np.ndarray:
        for root in self.tower.roots:
            base, size = values_at(root.base, points)
            base[np.abs(base) < NOISE / 100 * size] = 0
            points[:, root.place] = (base / values_at(root.scale, points)[0]) ** (1 / root.order)
        return points

    def _projected(self, points: np.ndarray, equations: list[Poly]) -> np.ndarray:
        """Newton's method on the logarithms, which keeps signs, zeros and ties.

        One equation is met along the ray, if its degrees allow that.
        """
        parts = [_numeric(h) for h in equations]
        radial = len(parts) == 1 and np.ptp(parts[0][0][:, self.moving].sum(axis=1)) > 0
        for _ in range(_NEWTON_STEPS):
            gaps, slopes = [], []
            for exponents, coefficients in parts:
                terms = _terms(exponents, coefficients, points)
                up, down = np.maximum(terms, 0), np.maximum(-terms, 0)
                gaps.append(np.log(up.sum(axis=0) / down.sum(axis=0)))
                shares = up / up.sum(axis=0) - down / down.sum(axis=0)
                slopes.append(shares.T @ exponents[:, self.moving])
            gap, slope = np.nan_to_num(np.stack(gaps, 1), posinf=0, neginf=0), np.stack(slopes, 1)
            if np.abs(gap).max(initial=0) < NOISE / 100:
                break
            slope = np.nan_to_num(slope)
            if radial:
                step = gap / (slope.sum(axis=2) + 1e-30)
            else:
                normal = slope @ slope.mT + 1e-12 * np.eye(len(parts))
                step = (slope.mT @ np.linalg.solve(normal, gap[..., None]))[..., 0]
            points[:, self.moving] *= np.exp(-step.clip(-8, 8))
        return points


@lru_cache(maxsize=8)
def samples_of(tower: Tower) -> SamplePoints:
    return SamplePoints(tower)


def refute_at_samples(goal: Goal) -> Attempt:
    """Simple rational values of the free variables near samples where the claim fails."""
    if not (tower := tower_of(goal)) or not tower.roots or goal.claim.sign == "!=":
        return None
    yield _SECONDS
    samples, count = samples_of(tower), len(goal.ring.variables)
    value, size = samples.of(goal.poly)
    excess = (np.abs(value) if goal.claim.sign == "==" else -value) - 1e4 * NOISE * size
    failing = np.flatnonzero(excess >= 0 if goal.claim.sign == ">" else excess > 0)
    plain = [
        f.condition for f in tower.constraints if set(variables_in(f.poly)) <= {*samples.moving}
    ]
    snapper = Snapper(plain, count, goal.search.deadline)
    # A point on the boundary may be snapped to the wrong side of it, so inner ones come first.
    for k in sorted(failing, key=lambda k: not samples.points[k].all())[:_MOST_SNAPPED]:
        for near in islice(snapper.near(samples.points[k]), 4):
            point: list[Real] = list(near)
            for root in tower.roots:
                base, scale = value_at(root.base, point), value_at(root.scale, point)
                if sign(base) < 0 or sign(scale) <= 0:
                    break
                point[root.place] = nth_root(base * scale**-1, root.order)
            else:
                yield goal.candidate(point)
    return None
