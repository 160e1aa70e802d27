"""Changes of variable x = centre + scale·z that bring a problem's numbers near 1.

Solvers call a feasible problem infeasible once its moments pass about 1e10, and moments about the
origin say little of a distribution that is narrow and far away. So relaxations are solved, and
their moments kept, in z. Polynomials are moved there exactly.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from sosproof.errors import InputError
from sosproof.exact.rings import Poly, coefficients, degree, exactly, largest
from sosproof.numeric.polynomials import Polynomials


def out_of_range() -> InputError:
    return InputError("A number is outside the range of floating point. Rescale the problem.")


def double(value: fmpq) -> float:
    if abs(value) >= 2**1023:
        raise out_of_range()
    return float(value)


@dataclass(frozen=True, eq=False)
class AffineFrame:
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def identity(cls, n: int) -> "AffineFrame":
        return cls(np.zeros(n), np.ones(n))

    def moved(self, poly: Poly) -> Poly:
        """The polynomial in z."""
        if not self.centre.any() and np.all(self.scale == 1):
            return poly
        moves = zip(self.centre, self.scale, poly.context().gens())
        return poly.compose(*(exactly(centre) + exactly(scale) * z for centre, scale, z in moves))

    def terms(self, poly: Poly) -> Polynomials:
        poly = self.moved(poly)
        double(largest(poly))
        return Polynomials.from_exact([poly])

    def scaled(self, terms: Polynomials) -> Polynomials:
        """`terms` in floating point throughout, for a frame whose centre is the origin."""
        if np.all(self.scale == 1):
            return terms
        with np.errstate(over="ignore", invalid="ignore"):
            terms = terms.times(terms.monomials(self.scale))
        if not np.isfinite(terms.coefficients).all():
            raise out_of_range()
        return terms

    def zoomed(self, mean: np.ndarray, variance: np.ndarray) -> "AffineFrame":
        """The frame about a solution with these moments in z, magnified at most 64 times.

        A solution outside the frame may still be on its way, so there the frame is not magnified.
        """
        spread = np.sqrt(np.maximum(variance, np.where(np.abs(mean) > 2, mean**2 / 4, 64.0**-2)))
        return AffineFrame(
            self.centre + self.scale * mean, self.scale * 2 ** np.round(np.log2(spread))
        )

    def resembles(self, other: "AffineFrame") -> bool:
        near = np.abs(self.centre - other.centre) <= 2 * self.scale
        return bool(np.all(near & (np.abs(np.log2(self.scale / other.scale)) <= 1)))


def sphere_frame(poly: Poly) -> AffineFrame | None:
    """The frame in which `poly` is a multiple of ‖z‖² − 1, if there is one."""
    quadric = _ellipsoid(poly)
    if quadric is None or len(quadric) < poly.context().nvars():
        return None
    return AffineFrame(*np.array([quadric[i] for i in sorted(quadric)]).T)


def _ellipsoid(poly: Poly) -> dict[int, tuple[float, float]] | None:
    """The centre and half-axis in each of its variables, if poly = 0 is an upright ellipsoid."""
    if degree(poly) != 2:
        return None
    parts: list[dict[int, fmpq]] = [{}, {}, {}]
    for exponents, coefficient in coefficients(poly).items():
        if sum(exponents) != max(exponents):
            return None
        parts[max(exponents)][exponents.index(max(exponents))] = coefficient
    constant, linear, square = parts
    if linear.keys() - square.keys():
        return None
    centre = {i: -linear.get(i, 0) / (2 * a) for i, a in square.items()}
    level = sum(a * centre[i] ** 2 for i, a in square.items()) - constant.get(0, 0)
    if any(level / a <= 0 for a in square.values()):
        return None
    axes = {i: math.sqrt(double(level / a)) for i, a in square.items()}
    if not all(axes.values()):
        raise out_of_range()
    return {i: (double(centre[i]), axes[i]) for i in square}


def guesses(
    objective: Poly, inequalities: Sequence[Poly], equalities: Sequence[Poly]
) -> list[AffineFrame]:
    """Frames to try, the most promising first."""
    n, constraints = objective.context().nvars(), [*inequalities, *equalities]
    low, high = _box(n, inequalities, equalities)
    boxed = np.isfinite(low) & np.isfinite(high)
    low, high = np.where(boxed, low, 0), np.where(boxed, high, 0)
    # Scales are powers of two, which keep simple coefficients simple.
    width = np.abs(high - low) / 2
    start = AffineFrame((low + high) / 2, 2 ** np.round(np.log2(np.where(width > 0, width, 1))))
    # A constant in the objective says nothing about the size of the solution.
    objective = start.moved(objective)
    objective -= objective(*[fmpq(0)] * n)
    polys = [objective, *map(start.moved, constraints)]
    frames = [
        AffineFrame(start.centre, start.scale * _balance(polys, weight, width == 0))
        for weight in (0.1, 10)
    ] + [start, AffineFrame.identity(n)]
    return [f for i, f in enumerate(frames) if not any(f.resembles(g) for g in frames[:i])]


def is_boxed(objective: Poly, inequalities: Sequence[Poly], equalities: Sequence[Poly]) -> bool:
    """Whether the constraints evidently bound every variable, so that the first guess holds all."""
    return bool(np.isfinite(_box(objective.context().nvars(), inequalities, equalities)).all())


def _box(
    n: int, inequalities: Sequence[Poly], equalities: Sequence[Poly]
) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on each variable, from ellipsoids and from linear constraints on it alone."""
    low, high = np.full(n, -np.inf), np.full(n, np.inf)
    for poly in [*inequalities, *equalities, *(-poly for poly in equalities)]:
        if degree(poly) == 1 and sum(poly.degrees()) == 1:
            i, slope = poly.degrees().index(1), poly.leading_coefficient()
            root = double(-poly(*[fmpq(0)] * n) / slope)
            bounds = {i: (root, np.inf) if slope > 0 else (-np.inf, root)}
        elif degree(poly) == 2 and poly.leading_coefficient() < 0:
            bounds = {i: (c - r, c + r) for i, (c, r) in (_ellipsoid(poly) or {}).items()}
        else:
            continue
        for i, (left, right) in bounds.items():
            low[i], high[i] = max(low[i], left), min(high[i], right)
    return low, high


def _balance(polys: Sequence[Poly], first_weight: float, free: np.ndarray) -> np.ndarray:
    """Scales of the free variables that even out each polynomial's coefficients, in logarithms."""
    normal, right = 1e-6 * np.eye(free.sum()), np.zeros(free.sum())
    for index, poly in enumerate(polys):
        if len(poly) > 1 and free.any():
            powers = np.array(poly.monoms(), dtype=float)[:, free]
            sizes = np.array(
                [math.log2(abs(int(c.p))) - math.log2(int(c.q)) for c in poly.coeffs()]
            )
            powers -= powers.mean(axis=0)
            weight = (1 if index else first_weight) ** 2 / len(poly)
            normal += weight * powers.T @ powers
            right -= weight * powers.T @ (sizes - sizes.mean())
    logs = np.zeros(len(free))
    logs[free] = np.round(np.linalg.solve(normal, right))
    return 2 ** logs.clip(-300, 300)
