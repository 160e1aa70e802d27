"""Points, one variable at a time: each takes a value that its constraints so far allow.

An equality may make a value irrational. Signs at such a point are judged from its enclosures, so
the kernel has the last word.
"""

import random
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count, islice
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from sosproof.exact.real_roots import RealRoot, between, isolate, simplest_between
from sosproof.exact.rings import Poly, variables_in
from sosproof.kernel.algebraic import Algebraic, Real, enclosure
from sosproof.kernel.relations import COMPARE
from sosproof.prover.points.grid import univariate
from sosproof.prover.systems.constraints import Assignment, SignConstraint, Steps
from sosproof.prover.systems.one_variable import as_number, lifted, narrowed

_BITS, _MAX_BITS = 40, 160  # of an enclosure
_MAX_DEGREE, _MAX_HEIGHT = 12, 20_000  # of a value that others are solved from
_NOISE = 2**12  # a value within so many of its errors may be 0
_OFFSETS = [fmpq(1, 2**k) for k in (4, 1, 10, 2, 20, 7, 3, 40, 14)]  # from the ends of a gap
_VALUE_SECONDS, _CONDITION_SECONDS = 1e-4, 1e-5


class _Pending(NamedTuple):
    """The rational values are put in. The variables with no value yet are `free`."""

    poly: Poly
    sign: str
    free: frozenset[int]


_enclosure = lru_cache(maxsize=256)(enclosure)


def _minimal(value: Algebraic, poly: Poly, i: int) -> Poly:
    return lifted(value.poly, poly.context().gen(i))


def holds(poly: Poly, sign: str, point: Assignment) -> bool:
    """Whether `poly sign 0` seems to hold. A variable that the point leaves out is 0."""
    values = {i: point.get(i, fmpq(0)) for i in variables_in(poly)}
    irrational = {i: x for i, x in values.items() if isinstance(x, Algebraic)}
    poly = poly.subs({i: x for i, x in values.items() if i not in irrational}) if values else poly
    for i, x in irrational.items():
        poly %= _minimal(x, poly, i)
    bits = _BITS
    # What is left of a polynomial in one irrational number is not 0 there.
    while not poly.is_constant() and (len(irrational) == 1 or bits <= _MAX_BITS):
        ends = ({i: _enclosure(x, bits)[k] for i, x in irrational.items()} for k in (0, 1))
        value, other = (sum(poly.subs(end).coeffs()) for end in ends)
        if abs(value) > _NOISE * abs(value - other):
            return bool(COMPARE[sign](value, 0))
        bits *= 4
    return bool(COMPARE[sign](sum(poly.coeffs()) if poly.is_constant() else 0, 0))


def _norm(poly: Poly, i: int, point: Assignment) -> fmpq_poly:
    """A polynomial in variable i alone that has the roots of this one at the point."""
    for k in variables_in(poly):
        if k != i and isinstance(value := point[k], Algebraic):
            poly = poly.resultant(_minimal(value, poly, k), k)
    return univariate(poly)


def _in_gap(left: RealRoot | None, right: RealRoot | None, sample: fmpq) -> Iterator[fmpq]:
    """More values between two roots: near each end, and further in or out."""
    low, high = left and narrowed(left, 24).high, right and narrowed(right, 24).low
    for offset in _OFFSETS:
        for side, end in ((1, low), (-1, high)):
            if low is not None and high is not None:
                start, step = end, side * offset * (high - low)
            else:
                start, step = (sample, -side / offset) if end is None else (end, side * offset)
            yield simplest_between(*sorted([start + step * 7 / 8, start + step]))


def _values(conditions: Sequence[_Pending], i: int, point: Assignment) -> Iterator[Real]:
    """Values of variable i that meet these conditions, in which no other is free."""
    norms = [_norm(each.poly, i, point) for each in conditions]
    is_exact = [len(variables_in(each.poly)) == 1 for each in conditions]

    def fits(value: Real) -> bool:
        return all(
            COMPARE[each.sign](norm(value), 0)
            if exact and isinstance(value, fmpq)
            else holds(each.poly, each.sign, {**point, i: value})
            for each, norm, exact in zip(conditions, norms, is_exact)
        )

    curves = [norm for each, norm in zip(conditions, norms) if each.sign == "==" and norm != 0]
    roots = isolate(curves[:1] or [norm for norm in norms if norm != 0])
    ends: list[RealRoot | None] = [None, *roots, None]
    samples = [] if curves else sorted(enumerate(between(roots)), key=lambda s: s[1].height_bits())
    gaps = []
    for k, sample in samples:
        if fits(sample):
            yield sample
            gaps.append(_in_gap(ends[k], ends[k + 1], sample))
    closed = [norm for each, norm in zip(conditions, norms) if each.sign == ">="]
    for root in sorted(roots, key=lambda root: (root.poly.degree(), -root.low)):
        # An irrational point is worth its cost only where two roots meet, with no gap.
        touching = sum(norm % root.poly**k == 0 for norm in closed for k in (1, 2))
        is_needed = touching > 0 if root.low == root.high else touching > 1 and not gaps
        if (curves or is_needed) and fits(value := as_number(root)):
            yield value
    for values in zip(*gaps):
        yield from values


def _assigned(conditions: Sequence[_Pending], i: int, point: Assignment) -> list[_Pending] | None:
    """The conditions that are left once variable i has its value, or None if one fails."""
    left = []
    for each in conditions:
        if i in each.free:
            poly = each.poly if isinstance(point[i], Algebraic) else each.poly.subs({i: point[i]})
            each = _Pending(poly, each.sign, (each.free - {i}).intersection(variables_in(poly)))
            if not each.free and not holds(poly, each.sign, point):
                return None
        left += [each] * bool(each.free)
    return left


def _is_moderate(value: Real) -> bool:
    """Along a chain of equalities, each value can be twice as long or as deep as the last."""
    if isinstance(value, Algebraic):
        return bool(value.poly.degree() <= _MAX_DEGREE)
    return bool(value.height_bits() <= _MAX_HEIGHT)


def _children(
    conditions: list[_Pending], point: Assignment, order: Sequence[int], detours: int
) -> Iterator[tuple[list[_Pending] | None, Assignment, int]]:
    """The k-th value of a variable takes k detours."""
    forced = (min(c.free) for c in conditions if c.sign == "==" and len(c.free) == 1)
    free = frozenset().union(*[each.free for each in conditions])
    i = next(forced, next(i for i in order if i in free))
    own, others = [c for c in conditions if c.free == {i}], [c for c in conditions if c.free != {i}]
    is_forced = any(each.sign == "==" for each in own)
    for k, value in enumerate(islice(_values(own, i, point), None if is_forced else detours + 1)):
        extended = {**point, i: value}
        rest = _assigned(others, i, extended)
        if not rest or _is_moderate(value):
            yield rest, extended, detours - k * (not is_forced)


def _order(constraints: Sequence[SignConstraint]) -> list[int]:
    """Last come the variables that an equality gives, and those of low degree."""
    weights: dict[int, tuple[int, int]] = {}
    for each in constraints:
        degrees = each.degrees if len(each.degrees) > 1 else None
        for i in each.variables:
            solved, highest = weights.get(i, (0, 0))
            if degrees and each.sign == "==":
                solved = max(solved, 2 if degrees[i] > 1 else 1)
            weights[i] = solved, min(highest, -degrees[i] if degrees else 0)
    return sorted(weights, key=lambda i: (weights[i], i))


def sample(
    constraints: Sequence[SignConstraint], start: Assignment, detours: int
) -> Steps[Assignment | None]:
    """A point that extends `start`, by a search that strays ever more from the simplest values."""
    conditions = [_Pending(each.poly, each.sign, frozenset(each.variables)) for each in constraints]
    left: list[_Pending] | None = conditions
    for i in start:
        left = left and _assigned(left, i, start)
    if not left:
        return None if left is None else start
    order, shuffler = _order(constraints), None
    for allowed in count():
        stack = [_children(left, start, order, min(allowed, detours))]
        while stack:
            if (child := next(stack[-1], None)) is None:
                stack.pop()
                continue
            rest, point, spare = child
            if rest == []:
                return point
            yield _VALUE_SECONDS + _CONDITION_SECONDS * len(rest or ())
            if rest:
                stack.append(_children(rest, point, order, spare))
        if allowed >= detours:
            break
        shuffler = shuffler or random.Random(0)
        order = shuffler.sample(order, len(order)) if allowed % 2 else _order(constraints)
    return None
