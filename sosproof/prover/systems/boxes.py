"""Splitting a box until some constraint fails throughout each piece, by its Bernstein form.

A variable may also range between two constraints that are linear in it, as x does in 0 < x < y.
The pieces then follow those faces, and so can reach a corner at which everything vanishes.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from flint import fmpq

from sosproof.exact.rings import Poly, coefficients_in, degrees_in
from sosproof.prover.systems.bernstein import MAX_COEFFICIENTS, Dense, sign_on
from sosproof.prover.systems.constraints import (
    Assignment,
    SignConstraint,
    Split,
    Steps,
    Verdict,
    multiple,
    plus,
    restated,
    times,
)
from sosproof.prover.systems.curvature import nonnegative_by_curvature
from sosproof.prover.systems.elimination import degree_in
from sosproof.prover.systems.intervals import Interval
from sosproof.prover.systems.system import System, Undecided
from sosproof.prover.systems.taylor import expansion_size

_MAX_PROOF = 40_000  # coefficients in all the pieces
_TAYLOR_COST = 2  # of a term of Taylor's expansion, in Bernstein coefficients
_NEWTON_COST = 500  # likewise
_SQUARES_DEPTH = 2  # cuts of each variable
_MAX_CUTS = 60  # of one variable
_FORM_SECONDS, _ENTRY_SECONDS = 1e-4, 2e-6


class Slant(NamedTuple):
    """Variable i in terms of the coordinate t of an interval whose `top` is linear in it.

    `scale` says that top′·unit − top·unit′ is positive, where ′ is the derivative in the variable.
    """

    i: int
    interval: Interval
    scale: SignConstraint
    faces: tuple[SignConstraint, ...]

    def fraction(self, t: Poly) -> tuple[Poly, Poly]:
        """The variable's numerator and denominator."""
        i, top, unit = self.i, self.interval.top, self.interval.unit.poly
        return t * unit.subs({i: 0}) - top.subs({i: 0}), top.derivative(i) - t * unit.derivative(i)


class _Row(NamedTuple):
    """`constraint` is the table's polynomial in the coordinates, times powers of their units.

    One whose table would be too large has none, and no slanted variable.
    """

    constraint: SignConstraint
    degrees: dict[int, int]
    table: Dense | None

    @property
    def size(self) -> int:
        return (
            len(self.table.entries)
            if self.table
            else _TAYLOR_COST * expansion_size(self.constraint.poly)
        )


def _slants_of(system: System, i: int) -> Iterator[Slant]:
    """The ways to put the variable between two faces, of which one is not a mere bound."""
    whole = Interval.whole(system.others[0].poly.context().gen(i))
    bounds = system.box[i].bounds if i in system.box else []
    faces: dict[bool, list[tuple[SignConstraint, SignConstraint]]] = {True: [], False: []}
    for each in [*(c for c in system.others if len(c.variables) > 1), *bounds]:
        if ">" in each.sign and degree_in(each, i) == 1:
            with suppress(Undecided):
                slope = system.signed(coefficient := each.poly.derivative(i))
                faces[slope.poly == coefficient] += [(each, slope)] * (slope.sign == ">")
    zero, one = fmpq(0), fmpq(1)
    for (lower, a), (upper, b) in product(faces[True], faces[False]):
        if ">" in (lower.sign, upper.sign) and not (lower in bounds and upper in bounds):
            interval = Interval(lower.poly, restated(plus(lower, upper)), zero, one, lower, upper)
            scale = restated(plus(times(a, upper), times(b, lower)))
            yield Slant(i, interval, scale, (lower, upper))
    for face, slope in faces[True] if not faces[False] else faces[False] if not faces[True] else ():
        if face not in bounds:
            if faces[True]:
                interval = whole._replace(top=face.poly, low=zero, lower=face)
            else:
                interval = whole._replace(top=-face.poly, high=zero, upper=face)
            yield Slant(i, interval, slope, (face,))


def slantings(system: System) -> list[list[Slant]]:
    """Lists of slants, whose faces have no variable of an earlier one. The first is empty."""
    singles = [slant for i in system.variables for slant in _slants_of(system, i)]
    singles.sort(key=lambda slant: max(face.size[1:] for face in slant.faces))

    def may_follow(later: Slant, earlier: Slant) -> bool:
        return all(earlier.i not in face.variables for face in later.faces)

    pairs = [[a, b] for a in singles for b in singles if may_follow(b, a)]
    return [[], *([slant] for slant in singles), *pairs]


def _row(constraint: SignConstraint, slants: Sequence[Slant]) -> _Row | None:
    poly = constraint.poly
    degrees: dict[int, int] = {}
    for slant in slants:
        *lower, poly = coefficients_in(poly, slant.i)
        top, bottom = slant.fraction(poly.context().gen(slant.i))
        for k, coefficient in enumerate(lower[::-1], 1):
            poly = poly * top + coefficient * bottom**k
        constraint = times(constraint, *[slant.scale] * len(lower))
        degrees |= {slant.i: len(lower)} if lower else {}
    table = Dense.of(poly, own := degrees_in(poly) | degrees)
    is_usable = table or not (degrees or expansion_size(poly) > MAX_COEFFICIENTS)
    return _Row(constraint, own, table) if is_usable else None


@dataclass
class _Subbox:
    box: dict[int, Interval]
    rows: list[_Row]
    cuts: dict[int, int]
    false: SignConstraint | None = None
    split: Split | None = None
    halves: list[_Subbox] = field(default_factory=list)

    def examine(self) -> int:
        """Drop the rows that hold throughout, or find one that fails. Returns the work done."""
        undecided, work = [], 0
        for row in self.rows:
            constraint, work = row.constraint, work + row.size
            seen = sign_on(constraint.poly, self.box, row.table)
            if seen is None:
                undecided.append(row)
            elif seen.poly == constraint.poly and constraint.sign != "==":
                continue
            elif ">" not in (seen.sign, constraint.sign):
                undecided.append(row)
            else:
                facing = multiple(constraint, -1) if seen.poly == constraint.poly else constraint
                self.false, self.rows = plus(facing, seen), [row]
                return work
        self.rows = undecided
        return work

    def try_squares(self) -> int:
        """For a last row that a few rounds of cuts have not settled. Returns the work done."""
        (constraint, degrees, _), *others = self.rows
        depths = {self.cuts[i] for i, degree in degrees.items() if degree > 1}
        if others or ">" not in constraint.sign or len(depths) != 1 or min(depths) < _SQUARES_DEPTH:
            return 0
        seen = nonnegative_by_curvature(-constraint.poly, self.box)
        if seen and ">" in (seen.sign, constraint.sign):
            self.false = plus(constraint, seen)
        return self.rows[0].size * len(degrees) ** 2 + _NEWTON_COST

    def halve(self) -> bool:
        """Along the variable that has been cut the least."""
        variables = {i for row in self.rows for i in row.degrees}
        if len(self.rows) == 1 and self.rows[0].constraint.sign != "==":
            # A form is exact in a variable of degree 1.
            curved = {i for i, d in self.rows[0].degrees.items() if d > 1 or not self.box[i].bounds}
            variables = curved if curved and self.rows[0].table else variables
        if not variables:
            return False
        i = min(sorted(variables), key=lambda i: (bool(self.box[i].bounds), self.cuts[i]))
        self.split, *parts = self.box[i].cut(self.box[i].middle)
        cuts = self.cuts | {i: self.cuts[i] + 1}
        self.halves = [_Subbox(self.box | {i: part}, self.rows, cuts) for part in parts]
        return cuts[i] <= _MAX_CUTS

    def centre(self, slants: Sequence[Slant], count: int) -> list[fmpq] | None:
        point = [self.box[i].middle if i in self.box else fmpq(0) for i in range(count)]
        for slant in slants[::-1]:
            t = slant.scale.poly.context().constant(point[slant.i])
            top, bottom = (poly(*point) for poly in slant.fraction(t))
            if not bottom:
                return None
            point[slant.i] = top / bottom
        return point


def split_box(system: System, slants: Sequence[Slant]) -> Steps[Verdict]:
    context, constraints = system.others[0].poly.context(), system.constraints
    box = {i: system.box.get(i) or Interval.whole(context.gen(i)) for i in system.variables}
    box |= {slant.i: slant.interval for slant in slants}
    faces = [face for slant in slants for face in slant.faces]
    bounds = [c for slant in slants if slant.i in system.box for c in system.box[slant.i].bounds]
    usable = [c for c in (*bounds, *system.others) if c.sign != "!=" and c not in faces]
    rows = [row for each in usable if (row := _row(each, slants))]
    pieces = [_Subbox(box, rows, dict.fromkeys(box, 0))]
    queue, length = deque(pieces), 0
    has_interior = all(each.sign != "==" for each in constraints)
    while queue:
        piece = queue.popleft()
        yield _FORM_SECONDS * (1 + len(piece.rows)) + _ENTRY_SECONDS * piece.examine()
        if piece.rows and not piece.false and not slants:
            yield _ENTRY_SECONDS * piece.try_squares()
        if piece.false:
            length += piece.rows[0].size
            continue
        point = piece.centre(slants, context.nvars()) if has_interior else None
        if point and all(each.holds_at(point) for each in constraints):
            found: Assignment = {i: point[i] for i in box}
            return found
        if length > _MAX_PROOF or not piece.halve():
            return None
        pieces += piece.halves
        queue += piece.halves
    for piece in pieces[::-1]:
        if piece.split:
            piece.false = piece.split.joined(*(half.false for half in piece.halves if half.false))
    return pieces[0].false
