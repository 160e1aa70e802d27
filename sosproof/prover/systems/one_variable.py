"""A complete procedure for constraints in one variable.

The roots cut the line into cells, on each of which every constraint is true or false. If no cell
meets them all, the proof cuts the line at rationals until each piece has at most one root, and
there takes the three signs of its minimal polynomial as cases. It needs no irrational number.
"""

from collections.abc import Sequence
from functools import reduce

from flint import fmpq, fmpq_poly

from sosproof.exact.real_roots import RealRoot, between, isolate, simplest_between
from sosproof.exact.rings import Poly, Ring
from sosproof.kernel.algebraic import Real, real_root, sign
from sosproof.kernel.relations import COMPARE
from sosproof.proof.certificate import Certificate
from sosproof.prover.points.grid import univariate
from sosproof.prover.systems.bernstein import sign_on
from sosproof.prover.systems.constraints import (
    SignConstraint,
    Split,
    as_false,
    by_contradiction,
    clash,
    deferred,
    multiple,
    plus,
    positive,
    shifted,
    square,
    squeezed,
    times,
)
from sosproof.prover.systems.intervals import Interval

_BOUND_BITS = 12  # to which an irrational bound is rounded outward


def as_number(root: RealRoot) -> Real:
    return root.low if root.low == root.high else real_root(root.poly.coeffs(), root.low, root.high)


def lifted(poly: fmpq_poly, x: Poly) -> Poly:
    return sum((c * x**k for k, c in enumerate(poly.coeffs())), 0 * x)


def narrowed(root: RealRoot, bits: int) -> RealRoot:
    while (root.high - root.low) * 2**bits > min(abs(root.low), abs(root.high)):
        root = root.halved()
    return root


class LineCells:
    """The cells of some constraints in variable i: cell 2k is a gap, and 2k + 1 is root k."""

    def __init__(self, constraints: Sequence[SignConstraint], i: int) -> None:
        self.i, self.x = i, constraints[0].poly.context().gen(i)
        self._polys = {each: univariate(each.poly) for each in constraints}
        self.roots = isolate(self._polys.values())
        self.samples = between(self.roots)
        self._signs = {each: self._signs_of(poly) for each, poly in self._polys.items()}
        self._failures = {
            each: {k for k, value in enumerate(signs) if not COMPARE[each.sign](value, 0)}
            for each, signs in self._signs.items()
        }
        self.cells = self._cells_of(constraints)

    def _signs_of(self, poly: fmpq_poly) -> list[int]:
        signs = [sign(poly(self.samples[0]))]
        for root, sample in zip(self.roots, self.samples[1:]):
            signs += [0 if poly % root.poly == 0 else signs[-1], sign(poly(sample))]
        return signs

    def _cells_of(self, constraints: Sequence[SignConstraint]) -> list[int]:
        failures = set().union(*(self._failures[each] for each in constraints))
        return [k for k in range(2 * len(self.roots) + 1) if k not in failures]

    def point(self) -> Real:
        """The simplest number that meets the constraints."""
        roots = [self.roots[k // 2] for k in self.cells if k % 2]
        values = [self.samples[k // 2] for k in self.cells if k % 2 == 0]
        values += [root.low for root in roots if root.low == root.high]
        return min(values, key=fmpq.height_bits) if values else as_number(roots[0])

    def bounds(self) -> list[tuple[fmpq, SignConstraint]]:
        """The rational ends of the cells that meet the constraints, with what is so at each."""
        found = []
        for side, cell, outermost in (
            (1, self.cells[0], 0),
            (-1, self.cells[-1], 2 * len(self.roots)),
        ):
            if cell != outermost:
                root = narrowed(self.roots[(cell - (side > 0)) // 2], _BOUND_BITS)
                edge = root.low if side > 0 else root.high
                end = simplest_between(*sorted([edge, edge - side * (root.high - root.low)]))
                is_met = cell % 2 and root.low == root.high
                found.append((end, self._implied(side * (self.x - end), ">=" if is_met else ">")))
        return found

    def _implied(self, poly: Poly, sign: str) -> SignConstraint:
        def refute(negation: SignConstraint) -> SignConstraint:
            return LineCells([negation, *self._polys], self.i).contradiction()

        def prove(ring: Ring) -> Certificate:
            return by_contradiction(poly, sign, refute).proof(ring)

        for each in self._polys:
            if each.is_bound and each.sign == sign:
                (bound,) = Interval.whole(self.x).within(each).bounds
                if bound.poly == poly:
                    return bound
        return deferred(poly, sign, self._polys, prove)

    def contradiction(self) -> SignConstraint:
        """If no cell meets the constraints. It uses as few as it can, and the simplest."""
        needed = sorted(self._polys, key=lambda each: each.size)
        for each in needed[::-1]:
            if not self._cells_of(fewer := [other for other in needed if other is not each]):
                needed = fewer

        def prove(ring: Ring) -> Certificate:
            return as_false(LineCells(needed, self.i)._refuted_within_bounds(), ring)

        return deferred(0 * self.x, ">", needed, prove)

    def _refuted_within_bounds(self) -> SignConstraint:
        """Each constraint is needed, so there is at most one bound on each side."""
        for zero in self._polys:
            if zero.sign == "==" and zero.size[:2] == (1, 1):
                return _evaluated(self._failing(*self._cells_of([zero])), zero)
        bounds = [each for each in self._polys if each.is_bound]
        interval = reduce(Interval.within, bounds, Interval.whole(self.x))
        if not (cells := self._cells_of(bounds)):
            return plus(*interval.bounds)
        if len(bounds) == 2 and interval.low == interval.high:
            return _evaluated(self._failing(*cells), squeezed(*interval.bounds))
        return self._refuted(interval, range(cells[0], cells[-1] + 1))

    def _refuted(self, interval: Interval, cells: range) -> SignConstraint:
        """A contradiction on an interval that meets just these cells."""
        for each, signs in self._signs.items():
            if all(k in self._failures[each] and signs[k] for k in cells):
                return self._violated(each, signs[cells[0]], interval, [])
        places = [k for k in cells if k % 2]
        rational = [k for k in places if self.roots[k // 2].low == self.roots[k // 2].high]
        if rational:
            return self._at_rational(interval, cells, rational[len(rational) // 2])
        if len(places) == 1:
            return self._at_irrational(interval, places[0])
        gap = places[len(places) // 2] - 1
        split, above, below = interval.cut(self.samples[gap // 2])
        right = self._refuted(above, range(gap, cells.stop))
        return split.joined(right, self._refuted(below, range(cells.start, gap + 1)))

    def _failing(self, cell: int) -> SignConstraint:
        return next(each for each, failures in self._failures.items() if cell in failures)

    def _at_rational(self, interval: Interval, cells: range, cell: int) -> SignConstraint:
        value, failing = self.roots[cell // 2].low, self._failing(cell)
        gap = self.x - value
        above, below = Split(gap, ">"), Split(-gap, ">")
        false = _evaluated(failing, squeezed(below.fails, above.fails))
        right = interval._replace(low=value, lower=above.holds)
        left = interval._replace(high=value, upper=below.holds)
        for split, part, own in (
            (above, right, range(cell + 1, cells.stop)),
            (below, left, range(cells.start, cell)),
        ):
            false = split.joined(self._refuted(part, own) if own else plus(*part.bounds), false)
        return false

    def _at_irrational(self, interval: Interval, cell: int) -> SignConstraint:
        minimal = self.roots[cell // 2].poly
        factor = lifted(minimal, self.x)
        above, below = Split(factor, ">"), Split(-factor, ">")
        # A constraint that fails at the root but does not vanish there would fail throughout.
        false = clash(self._failing(cell), squeezed(below.fails, above.fails))
        for gap in (cell - 1, cell + 1):
            split = above if minimal(self.samples[gap // 2]) > 0 else below
            failing = self._failing(gap)
            power = next(m for f, m in self._polys[failing].factor()[1] if f % minimal == 0)
            side = self._signs[failing][gap]
            false = split.joined(
                self._violated(failing, side, interval, [split.holds] * power), false
            )
        return false

    def _violated(
        self, failing: SignConstraint, side: int, interval: Interval, factors: list[SignConstraint]
    ) -> SignConstraint:
        """It has the wrong sign `side`, and no root in the interval but those of the factors."""
        upright = failing if side < 0 else multiple(failing, -1)
        rest = -upright.poly / times(*factors).poly if factors else -upright.poly
        return plus(upright, times(self._positive(rest, interval), *factors))

    def _positive(
        self, poly: Poly, interval: Interval, dips: list[fmpq] | None = None
    ) -> SignConstraint:
        """That a polynomial is positive on an interval in which it has no root."""
        seen = sign_on(poly, {self.i: interval})
        if seen and seen.sign == ">":
            return seen
        if evident := _by_even_powers(poly):
            return evident
        dips = _dips(univariate(poly)) if dips is None else dips
        inside = list(filter(interval.surrounds, dips))
        split, above, below = interval.cut(inside[len(inside) // 2] if inside else interval.middle)
        return split.joined(self._positive(poly, above, dips), self._positive(poly, below, dips))


def _by_even_powers(poly: Poly) -> SignConstraint | None:
    context, terms = poly.context(), list(poly.terms())
    if sum(terms[-1][0]) or any(c < 0 or sum(exponents) % 2 for exponents, c in terms):
        return None
    halves = [(context.term(1, tuple(e // 2 for e in exponents)), c) for exponents, c in terms[:-1]]
    squares = (times(square(half), scale=c) for half, c in halves)
    return plus(positive(context.constant(terms[-1][1])), *squares)


def _evaluated(constraint: SignConstraint, zero: SignConstraint) -> SignConstraint:
    """The constraint at the root of a linear equality."""
    return shifted(constraint, multiple(zero, -(constraint.poly // zero.poly)))


def _dips(poly: fmpq_poly) -> list[fmpq]:
    """Rationals so near the positive local minima that a cut there leaves each side monotone.

    However close to 0 a minimum is, it then costs one cut, where bisection takes one for each bit.
    """
    slope, dips = poly.derivative(), []
    roots = [root for root in isolate([slope]) if poly % root.poly != 0]
    for root in roots:
        reach = 1 + abs(root.low) + abs(root.high)
        while any(abs(slope(end)) * reach > abs(poly(end)) for end in (root.low, root.high)):
            root = root.halved()
        value = simplest_between(root.low, root.high)
        if poly(value) > 0 and slope(root.low) <= 0 <= slope(root.high):
            dips.append(value)
    return dips
