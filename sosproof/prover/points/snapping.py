"""From an approximate point to rational points near it that satisfy equalities exactly."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import compress, islice

import numpy as np
from flint import fmpq, fmpq_poly

from sosproof.deadline import Deadline
from sosproof.exact.real_roots import between, isolate, simplest_between
from sosproof.exact.rings import Poly, degree, exactly, variables_in
from sosproof.prover.points.grid import (
    Condition,
    Point,
    rational_roots,
    to_float,
    univariate,
)
from sosproof.sdp.relaxation import normalised

_DENOMINATORS = (1, 4, 12, 100, 10**3, 10**4, 10**6, 10**8, 10**11, 10**15)
_MAX_ROOT_DEGREE = 80
ROOT_BITS = 200  # roots that are closer than this are not told apart


def rounded(value: float, denominator: int) -> fmpq:
    return fmpq(*Fraction(value).limit_denominator(denominator).as_integer_ratio())


def simple_near(value: fmpq, error: fmpq) -> list[fmpq]:
    """A rational within `error` of the value that is too simple to be chance, if there is one."""
    fraction = simplest_between(value - error, value + error)
    if fraction.q**2 * error < fmpq(1, 100):
        return [fraction]
    unit = _decimal_unit(1000 * error)
    decimal = (value / unit).round() * unit
    return [decimal] if abs(decimal - value) <= error else []


def _decimal_unit(size: fmpq) -> fmpq:
    """A power of ten that is at most half the size, and not far under it."""
    return fmpq(10) ** math.floor((size.p.bit_length() - size.q.bit_length() - 2) * math.log10(2))


def below(value: fmpq, error: fmpq) -> fmpq:
    """A short decimal that is under the value by between `error`/2 and `error`."""
    unit = _decimal_unit(error)
    return ((value - error / 2) / unit).floor() * unit


def nearest_short(value: float, width: float) -> fmpq:
    """The nearest multiple of the largest unit 1, 2 or 5 times a power of ten within `width`."""
    power = fmpq(10) ** math.floor(math.log10(max(width, 1e-300)))
    unit = next((k * power for k in (5, 2) if k * power <= exactly(width)), power)
    return (exactly(value) / unit).round() * unit


def likely_value(value: float, size: float) -> Iterator[fmpq]:
    """The simple rational, if any, that a solver's value is, given the size of its numbers."""
    errors = (exactly(size) / 10**k for k in (8, 6))
    return islice((guess for error in errors for guess in simple_near(exactly(value), error)), 1)


def just_below(value: float, scale: float) -> Iterator[fmpq]:
    """Targets for a maximum that a solver found among numbers of about this scale: its likely
    exact value, then values with more and more room."""
    size = max(abs(value), scale / 100)
    yield from likely_value(value, size)
    yield from (below(exactly(value), exactly(size) / 10**k) for k in (7, 6, 5, 4, 2))


def _along(poly: Poly, base: Sequence[fmpq], direction: Sequence[fmpq]) -> fmpq_poly:
    t = poly.context().gen(0)
    return univariate(poly.compose(*(b + d * t for b, d in zip(base, direction))))


def _cells(polys: Sequence[fmpq_poly]) -> list[fmpq]:
    """Each rational root, and a simple point from each interval between the real roots."""
    roots = isolate([poly for poly in polys if poly.degree() <= _MAX_ROOT_DEGREE], ROOT_BITS)
    return [root.low for root in roots if root.low == root.high] + between(roots) * bool(roots)


def on_axes(point: Point, conditions: Sequence[Condition], deadline: Deadline) -> Iterator[Point]:
    """Points that differ in one coordinate: one for each way the conditions' signs can then be."""
    for i in range(min(len(point), 8)):
        deadline.check()
        fixed = {j: x for j, x in enumerate(point) if j != i}
        for value in _cells([univariate(c.poly.subs(fixed)) for c in conditions]):
            yield (*point[:i], value, *point[i + 1 :])


def tight_at(conditions: Sequence[Condition], point: Sequence[fmpq]) -> list[Poly]:
    """The equalities, and the non-strict inequalities that are all but zero at the point."""
    return [
        poly
        for poly, sign in conditions
        if sign == "==" or (sign == ">=" and abs(normalised(poly)(*point)) * 10**7 < 1)
    ]


def _replaced(poly: Poly, i: int, image: Poly) -> Poly:
    """The polynomial with variable i replaced."""
    if poly.derivative(i) == 0:
        return poly
    return poly.compose(*(image if k == i else x for k, x in enumerate(poly.context().gens())))


class Snapper:
    def __init__(self, conditions: Sequence[Condition], count: int, deadline: Deadline) -> None:
        self.conditions, self.count, self.deadline = conditions, count, deadline
        self._bases: dict[str, list[fmpq] | None] = {}

    def near(self, x: np.ndarray) -> Iterator[Point]:
        """Finer and finer roundings, with and without the inequalities that are tight at x."""
        equalities = [c.poly for c in self.conditions if c.sign == "=="]
        tight = tight_at(self.conditions, [exactly(value) for value in x])
        seen = set()
        for denominator in _DENOMINATORS:
            for polys in [tight] * (len(tight) > len(equalities)) + [equalities]:
                self.deadline.check()
                point = self._complete(polys, [rounded(value, denominator) for value in x])
                if point is not None and str(point) not in seen:
                    seen.add(str(point))
                    yield point

    def small_points(self, seed: int) -> Iterator[Point]:
        """Points on the equalities with whole free coordinates: some curves have no others."""
        equalities = [poly for poly, sign in self.conditions if sign == "=="]
        shape = (6 * bool(equalities), self.count)
        rows = np.random.default_rng(seed).integers(-3 - seed, 4 + seed, shape).tolist()
        return filter(None, (self._complete(equalities, [*map(fmpq, row)]) for row in rows))

    def _complete(self, polys: list[Poly], target: list[fmpq]) -> Point | None:
        """Solve the equations one at a time, keeping the variables that are free at `target`."""
        # Bounds on single variables are many and easy, so they go all at once.
        bounds = [len(p) <= 2 and degree(p) == 1 and len(variables_in(p)) == 1 for p in polys]
        fixed = {
            variables_in(p)[0]: rational_roots(univariate(p))[0] for p in compress(polys, bounds)
        }
        target = [fixed.get(i, value) for i, value in enumerate(target)]
        polys = [poly.subs(fixed) for poly, bound in zip(polys, bounds) if not bound]
        solved: list[tuple[int, Poly]] = []
        while polys := [poly for poly in polys if poly != 0]:
            self.deadline.check()
            linear = next((poly for poly in polys if degree(poly) <= 1), None)
            poly = min(polys, key=len) if linear is None else linear
            if (step := self._step(poly, polys, target)) is None:
                return None
            for i, image in step.items():
                solved.append((i, image + 0 * poly))
                polys = [_replaced(p, *solved[-1]) for p in polys]
        point = list(target)
        for i, image in reversed(solved):
            point[i] = image(*point)
        return tuple(point)

    def _step(self, poly: Poly, polys: list[Poly], target: list[fmpq]) -> dict[int, Poly] | None:
        """Values or expressions for some variables that bring `poly` closer to being solved."""
        used, degrees = variables_in(poly), poly.degrees()
        if not used:
            return None
        if degree(poly) == 1:
            i = max(used, key=lambda i: abs(poly.derivative(i).leading_coefficient()))
            return {i: poly.context().gen(i) - poly / poly.derivative(i).leading_coefficient()}
        if len(used) == 1:
            roots = rational_roots(univariate(poly))
            return {used[0]: min(roots, key=lambda r: abs(r - target[used[0]]))} if roots else None
        linear = [i for i in used if degrees[i] == 1]
        if not linear and degree(poly) == 2 and (base := self._base(poly)):
            # A line through a rational point of a quadric meets it in one more.
            direction = [t - b for t, b in zip(target, base)]
            t = min(rational_roots(_along(poly, base, direction)) or [1], key=lambda t: abs(t - 1))
            return {i: base[i] + t * direction[i] for i in used}
        # Keep for last a variable that occurs linearly, with the largest slope.
        last = max(linear or used, key=lambda i: abs(poly.derivative(i)(*target)))
        first = max(
            (i for i in used if i != last), key=lambda i: max(p.degrees()[i] for p in polys)
        )
        return {first: target[first]}

    def _base(self, quadric: Poly) -> list[fmpq] | None:
        """A smooth rational point of a quadric, sought among simple values."""
        if (name := str(quadric)) not in self._bases:
            self._bases[name] = None
            rng, used = np.random.default_rng(0), variables_in(quadric)
            for attempt in range(600):
                reach, scale = 1 + math.isqrt(attempt) // 2, int(rng.integers(1, 2 + attempt // 60))
                point = [fmpq(int(k), scale) for k in rng.integers(-reach, reach + 1, self.count)]
                i = used[attempt % len(used)]
                line = univariate(quadric.subs({j: point[j] for j in used if j != i}))
                for point[i] in rational_roots(line):  # noqa: B020
                    if any(quadric.derivative(j)(*point) != 0 for j in used):
                        self._bases[name] = point
                        return point
        return self._bases[name]


def as_floats(point: Sequence[fmpq]) -> np.ndarray:
    return np.array([to_float(x) for x in point])
