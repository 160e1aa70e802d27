"""Shorter forms of the same polynomial: factored squares, and cyclic and symmetric sums."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from flint import fmpq

from sosproof.errors import InputError
from sosproof.exact.rings import Poly, Ring, content, natural_order
from sosproof.export.text.marks import OrbitSum, holds, mark
from sosproof.kernel.expansion import Budget, expand
from sosproof.kernel.terms import Term, Variable, number, product, subterms, total, variables_of

# Past these, a shorter form would not be short either, and the search for it is slow.
_MAX_SIZE, _MAX_DEGREE, _MAX_VARIABLES, _MAX_BITS = 600, 40, 16, 300
_WORK, _MAX_FACTORED = 10_000_000, 100
_WORTH_A_SUM = 6  # characters saved

Rows = tuple[tuple[Term, ...], ...]


def width(term: Term) -> int:
    """About how many characters the term takes."""
    widths: dict[Term, int] = {}
    for part in subterms([term]):
        bracketed = ("add", "mul", "pow") if part.kind == "pow" else ("add",)
        inner = sum(widths[arg] + 2 * (arg.kind in bracketed) for arg in part.args)
        if part.kind == "const":
            top, bottom = part.value.p, part.value.q
            widths[part] = len(str(abs(top))) * (top != -1) + (bottom > 1) * (1 + len(str(bottom)))
        elif holds(part, OrbitSum):
            widths[part] = 5 + 2 * sum(map(len, part.value.rows)) + width(part.value.body)
        else:
            own = {"add": 3 * len(part.args) - 3, "mul": 0}.get(part.kind, 1)
            widths[part] = inner + own
    return widths[term]


def summands(term: Term) -> tuple[Term, ...]:
    return term.args if term.kind == "add" else (term,)


def joined(factors: Iterable[Term]) -> Term:
    """A product as one would write it: equal factors as powers, and variables first."""
    scale, powers = fmpq(1), Counter[Term]()
    for factor in factors:
        # A negative factor stays whole: -x may be the very thing that is known to be positive.
        opened = factor.kind == "mul" and not (
            factor.args[0].kind == "const" and factor.args[0].value < 0
        )
        for part in factor.args if opened else (factor,):
            if part.kind == "const":
                scale *= part.value
            elif part.kind == "pow":
                powers[part.args[0]] += part.value
            else:
                powers[part] += 1
    if not scale:
        return number(0)
    first = sorted((base for base in powers if holds(base, Variable)), key=natural_order)
    rest = [base for base in powers if not holds(base, Variable)]
    return product([number(scale), *(base ** powers[base] for base in first + rest)])


def _small_ring(terms: Sequence[Term]) -> Ring | None:
    if any(t.size > _MAX_SIZE or t.degree > _MAX_DEGREE or t.fractional for t in terms):
        return None
    leaves = [part for part in subterms(terms) if not part.args]
    plain = all(
        leaf.value.height_bits() <= _MAX_BITS if leaf.kind == "const" else holds(leaf, Variable)
        for leaf in leaves
    )
    return Ring.of(terms) if plain and 0 < len(variables_of(terms)) <= _MAX_VARIABLES else None


def _expanded(terms: Sequence[Term], ring: Ring) -> list[Poly]:
    """The terms multiplied out; none of them if that is much work."""
    try:
        return expand(terms, ring.variables, Budget(_WORK))
    except InputError:
        return []


def _written(poly: Poly, ring: Ring) -> Term:
    """In alphabetical order within each degree, but never with a minus sign first."""
    terms = sorted(zip(poly.monoms(), poly.coeffs()), key=lambda t: (sum(t[0]), t[0]))[::-1]
    first = next((term for term in terms if term[1] > 0), terms[0])
    terms.sort(key=lambda term: term is not first)
    return total(ring.term(ring.context.from_dict({monomial: c})) for monomial, c in terms)


def shortest(term: Term, exponent: int = 1) -> Term:
    """A power of a polynomial: as it is written, multiplied out, or if a square in factors."""
    forms, ring = [term**exponent], _small_ring([term])
    polys = _expanded([term], ring) if ring else []
    if ring is None or not polys or len(polys[0]) > _MAX_FACTORED:
        return forms[0]
    if polys[0].is_constant():
        return ring.term(polys[0]) ** exponent
    forms.append(_written(polys[0], ring) ** exponent)
    # The sign of a hypothesis, unlike that of a square, can be seen only while it is whole.
    if exponent == 2:
        scale, factors = polys[0].factor()
        # Two ways: every factor apart, or only the variables and the powers.
        merged = [(f, k) for f, k in factors if len(f) == 1 or k > 1]
        rest = [f for f, k in factors if len(f) > 1 and k == 1]
        merged += [(math.prod(rest), 1)] if rest else []
        forms = [_square(scale, factors, ring), _square(scale, merged, ring), *forms[::-1]]
    return min(forms, key=width)


def _square(scale: fmpq, factors: Iterable[tuple[Poly, int]], ring: Ring) -> Term:
    parts = [_written(factor, ring) ** (2 * count) for factor, count in factors]
    return joined([number(scale**2), *sorted(parts, key=width)])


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
    return min(terms, key=lambda t: (width(t), [natural_order(x) for x in variables_of([t])]))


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
                factors = weighted.args if weighted.kind == "mul" else (weighted,)
                body = product(factor for factor in factors if factor.kind != "const")
                scale = [factor for factor in factors if factor.kind == "const"]
                term = product([*scale, mark(OrbitSum(group, shown, body))])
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
    ring = _small_ring(term.args) if term.kind == "add" else None
    polys = _expanded(term.args, ring) if ring and len(ring.variables) > 1 else []
    if ring is None or not polys:
        return term
    parts: dict[str, _Summand] = {}
    repeats = []
    for each, poly in zip(term.args, polys):
        primitive = poly / content(poly)
        if str(primitive) in parts:
            repeats.append(each)
        else:
            parts[str(primitive)] = _Summand(each, content(poly), primitive)
    forms = [
        _gathered(parts, rows, ring, () if rows == (everything,) else rows)
        for rows in dict.fromkeys(_arrangements(list(parts.values()), ring))
    ]
    return total([*summands(min(forms, key=width)), *repeats])
