"""Cyclic and symmetric sums, found among the terms of a sum."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from flint import fmpq

from sosproof.exact.rings import Poly, Ring, content
from sosproof.export.text.factoring import (
    alphabetical,
    expanded,
    factors_of,
    joined,
    small_ring,
    summands,
    width,
)
from sosproof.export.text.placeholders import OrbitSum
from sosproof.kernel.terms import Term, is_variable, number, product, total, variables_of
from sosproof.syntax.names import runs_of

_WORTH_A_SUM = 6  # characters saved

Rows = tuple[tuple[Term, ...], ...]


class _Summand(NamedTuple):
    """`term` is `scale` times `poly`, whose coefficients are coprime integers."""

    term: Term
    scale: fmpq
    poly: Poly


def _arrangements(parts: Sequence[_Summand], ring: Ring) -> Iterator[Rows]:
    """Ways to line up the variables, such that a symmetry may move all rows alike."""
    alike: dict[tuple[int, ...], list[Term]] = {}
    for x, degrees in zip(ring.variables, zip(*(part.poly.degrees() for part in parts))):
        alike.setdefault(tuple(sorted(map(int, degrees))), []).append(x)
    classes = [tuple(each) for each in alike.values() if len(each) > 1]
    yield (ring.variables,)
    for row in classes:
        yield (row,)
        yield tuple(other for other in classes if len(other) == len(row))
        if len(row) % 2 == 0 and len(row) > 2:
            yield row[: len(row) // 2], row[len(row) // 2 :]


def _moves(group: str, rows: Rows, ring: Ring) -> list[list[Poly]]:
    """Generators of the group, as the images of the ring's variables."""
    gens = dict(zip(ring.variables, ring.context.gens()))
    moves = [{x: y for row in rows for x, y in zip(row, row[1:] + row[:1])}]
    if group == "sym":
        moves.append({x: y for row in rows for x, y in zip(row[:2], row[1::-1])})
    return [[gens[move.get(x, x)] for x in ring.variables] for move in moves]


def _orbit(start: str, parts: dict[str, _Summand], moves: list[list[Poly]]) -> list[str]:
    """The images of a summand; none unless all are there, with one coefficient."""
    orbit = [start]
    for key in orbit:
        for move in moves:
            image = str(parts[key].poly.compose(*move))
            if image not in parts or parts[image].scale != parts[start].scale:
                return []
            if image not in orbit:
                orbit.append(image)
    return orbit


def _representative(terms: Iterable[Term]) -> Term:
    return min(terms, key=lambda t: (width(t), [alphabetical(x) for x in variables_of([t])]))


def _gathered(parts: dict[str, _Summand], rows: Rows, ring: Ring, shown: Rows) -> Term:
    """The sum with each whole orbit written once, where that is shorter."""
    count = len(rows[0])
    groups = [("cyc", count), ("sym", math.factorial(count))]
    moves = {group: _moves(group, rows, ring) for group, _ in groups}
    left, terms = dict(parts), []
    while left:
        start = next(iter(left))
        best, covered, saving = left[start].term, [start], _WORTH_A_SUM
        for group, order in groups:
            orbit = _orbit(start, left, moves[group])
            if len(orbit) > 1:
                members = [left[key].term for key in orbit]
                weighted = joined([number(fmpq(len(orbit), order)), _representative(members)])
                factors = factors_of(weighted)
                body = product(factor for factor in factors if factor.kind != "const")
                scale = [factor for factor in factors if factor.kind == "const"]
                term = product([*scale, OrbitSum(group, shown, body).term])
                if (gain := width(total(members)) - width(term)) > saving:
                    best, covered, saving = term, orbit, gain
        terms.append(best)
        for key in covered:
            del left[key]
    return total(terms)


def with_orbit_sums(term: Term, everything: tuple[Term, ...]) -> Term:
    """The sum with cyclic and symmetric sums. Those over `everything` need not list it."""
    if [arg.kind for arg in term.args] == ["const", "add"] and term.kind == "mul":
        return joined([term.args[0], with_orbit_sums(term.args[1], everything)])
    ring = small_ring(term.args) if term.kind == "add" else None
    # A permutation of the variables would also move those inside a root or a sum.
    if ring is None or len(ring.variables) < 2 or not all(map(is_variable, ring.variables)):
        return term
    if not (polys := expanded(term.args, ring)):
        return term
    parts: dict[str, _Summand] = {}
    repeats = []
    for each, poly in zip(term.args, polys):
        primitive = poly / content(poly)
        if str(primitive) in parts:
            repeats.append(each)
        else:
            parts[str(primitive)] = _Summand(each, content(poly), primitive)
    # A bare Σcyc is read as running over consecutive names, such as a, b, c.
    implied = (everything,) if len(runs_of([x.value.name for x in everything])) == 1 else ()
    forms = [
        _gathered(parts, rows, ring, () if rows == implied else rows)
        for rows in dict.fromkeys(_arrangements(list(parts.values()), ring))
    ]
    return total([*summands(min(forms, key=width)), *repeats])
