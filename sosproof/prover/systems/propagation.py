"""Bounds propagation: the box bounds each monomial, and so each constraint bounds its variables."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from flint import fmpq

from sosproof.exact.rings import Poly, Ring, SparseMonomial, sparse_monomials
from sosproof.kernel.relations import COMPARE
from sosproof.proof.certificate import Certificate
from sosproof.prover.systems.bernstein import Dense
from sosproof.prover.systems.constraints import (
    SignConstraint,
    deferred,
    plus,
    restated,
    sides_of,
    square,
    times,
)
from sosproof.prover.systems.intervals import Box, Interval
from sosproof.prover.systems.one_variable import LineCells
from sosproof.prover.systems.system import System

_GAIN = fmpq(1, 4)  # of an interval, that a derived bound must cut off to be worth its proof
_MAX_BITS = 200  # of a derived bound


def _product(first: Interval, second: Interval) -> Interval:
    """The range of a product, which is bilinear and so extreme at the corners."""
    result = Interval.whole(first.top * second.top)
    if not (first.bounds and second.bounds):
        return result
    ends = [
        [(side, False) if end is None else (end, True) for side, end in ((-1, f.low), (1, f.high))]
        for f in (first, second)
    ]
    corners = [(a * b, v and w) for (a, v), (b, w) in product(*ends)]

    def bound(side: int) -> tuple[fmpq | None, SignConstraint]:
        if any(side * value < 0 for value, is_finite in corners if not is_finite):
            return None, result.unit
        least = min(side * value for value, is_finite in corners if is_finite)
        form = Dense([0, 1], (2, 2), [-least, 0, 0, side]).on({0: first, 1: second})
        return side * least, form.nonnegative(side * result.top - least)

    (low, lower), (high, upper) = bound(1), bound(-1)
    return result._replace(low=low, high=high, lower=lower, upper=upper)


class Ranges:
    """The range of each monomial on a box."""

    def __init__(self, system: System) -> None:
        self._box: Box = system.box
        self._context = system.others[0].poly.context()
        self._ranges: dict[SparseMonomial, Interval] = {}

    def of(self, monomial: SparseMonomial) -> Interval:
        if monomial not in self._ranges:
            self._ranges[monomial] = self._computed(monomial)
        return self._ranges[monomial]

    def _computed(self, monomial: SparseMonomial) -> Interval:
        if half := len(monomial) // 2:
            return _product(self.of(monomial[:half]), self.of(monomial[half:]))
        ((i, power),) = monomial
        if power == 1:
            return self._box.get(i) or Interval.whole(self._context.gen(i))
        if power % 2:
            return _product(self.of(((i, power - 1),)), self.of(((i, 1),)))
        base = self.of(((i, power // 2),))
        result = _product(base, base)
        if result.low is None or result.low < 0:
            return result._replace(low=fmpq(0), lower=square(base.top))
        return result


def _consequences(constraint: SignConstraint, ranges: Ranges) -> list[SignConstraint]:
    """The constraint with every term at its greatest, or all but the powers of one variable."""
    caps: dict[int | None, list[tuple[fmpq, SignConstraint]]] = defaultdict(list)
    unbounded: set[int] = set()
    own: dict[int, Poly] = defaultdict(lambda: 0 * constraint.poly)
    greatest: dict[int | None, fmpq] = defaultdict(fmpq)
    for monomial, c in zip(sparse_monomials(constraint.poly), constraint.poly.coeffs()):
        i = monomial[0][0] if len(monomial) == 1 else None
        if not monomial:
            greatest[None] += c
            continue
        interval = ranges.of(monomial)
        end, cap = (interval.high, interval.upper) if c > 0 else (interval.low, interval.lower)
        if i is not None:
            own[i] += c * interval.top
        if end is not None:
            caps[i].append((abs(c), cap))
            greatest[i] += c * end
        elif i is None or unbounded - {i}:
            return []
        else:
            unbounded.add(i)
    total = sum(greatest.values(), fmpq(0))
    every = [constraint, *(cap for group in caps.values() for _, cap in group)]
    opens = {i for i, group in caps.items() if any(cap.sign == ">" for _, cap in group)}

    def without(kept: int) -> SignConstraint:
        def prove(ring: Ring) -> Certificate:
            terms = [times(cap, scale=c) for i in caps if i != kept for c, cap in caps[i]]
            return restated(plus(constraint, *terms)).proof(ring)

        sign = ">" if constraint.sign == ">" or len(opens) > (kept in opens) else ">="
        return deferred(own[kept] + total - greatest[kept], sign, every, prove)

    if not unbounded and not COMPARE[(whole := without(-1)).sign](total, 0):
        return [whole]
    return [without(i) for i in unbounded or own if i >= 0]


def _is_gain(end: fmpq, bound: SignConstraint, interval: Interval | None) -> bool:
    if end.height_bits() > _MAX_BITS or interval is None:
        return interval is None
    old = interval.low if bound.poly.leading_coefficient() > 0 else interval.high
    if old is None or interval.low is None or interval.high is None:
        return old is None or abs(end - old) > _GAIN * abs(old)
    return bool(abs(end - old) > _GAIN * (interval.high - interval.low))


def tighter_bounds(system: System, among: Sequence[SignConstraint]) -> list[SignConstraint]:
    """Bounds from some constraints that shrink the box by much, or one false constraint."""
    ranges = Ranges(system)
    lines = defaultdict(list)
    for constraint in among:
        sides = sides_of(constraint) if len(constraint.variables) > 1 else []
        found = [each for side in sides for each in _consequences(side, ranges)]
        for each in found if sides else [constraint]:
            if each.is_false:
                return [each]
            if len(each.variables) == 1:
                lines[each.variables[0]].append(each)
    bounds = []
    for i, constraints in lines.items():
        interval = system.box.get(i)
        line = LineCells([*(interval.bounds if interval else ()), *constraints], i)
        if not line.cells:
            return [line.contradiction()]
        bounds += [bound for end, bound in line.bounds() if _is_gain(end, bound, interval)]
    return bounds
