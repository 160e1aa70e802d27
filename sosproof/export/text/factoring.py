"""Short forms of a polynomial: products as one would write them, and factored squares."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from flint import fmpq

from sosproof.errors import InputError
from sosproof.exact.rings import Poly, Ring, atoms_of, natural_order
from sosproof.export.text.placeholders import OrbitSum, Placeholder, symbol
from sosproof.kernel.expansion import Budget, expand
from sosproof.kernel.terms import Term, Variable, number, product, subterms, summation, total

# Past these, a shorter form would not be short either, and the search for it is slow.
_MAX_SIZE, _MAX_DEGREE, _MAX_VARIABLES, _MAX_BITS = 600, 40, 16, 300
_WORK, _MAX_FACTORED = 10_000_000, 100


def width(term: Term) -> int:
    """About how many characters the term takes."""
    widths: dict[Term, int] = {}
    for part in subterms([term]):
        bracketed = ("add", "mul", "pow") if part.kind == "pow" else ("add",)
        inner = sum(widths[arg] + 2 * (arg.kind in bracketed) for arg in part.args)
        if part.kind == "const":
            top, bottom = part.value.p, part.value.q
            widths[part] = len(str(abs(top))) * (top != -1) + (bottom > 1) * (1 + len(str(bottom)))
        elif isinstance(part.value, OrbitSum):
            widths[part] = 5 + 2 * sum(map(len, part.value.rows)) + width(part.value.body)
        else:
            own = {"add": 3 * len(part.args) - 3, "mul": 0, "index": 0}.get(part.kind, 1)
            widths[part] = inner + own
    return widths[term]


def summands(term: Term) -> tuple[Term, ...]:
    return term.args if term.kind == "add" else (term,)


def factors_of(term: Term) -> tuple[Term, ...]:
    return term.args if term.kind == "mul" else (term,)


def alphabetical(atom: Term) -> tuple[Any, ...]:
    """A sort key: sizes, then variables and entries by name, then other terms, and sums last."""
    if not isinstance(atom.value, Variable):
        return (3 if atom.kind == "sum" else 2,)
    labels = [(0, i.value) if i.kind == "const" else (1, i.value) for i in atom.args]
    return int(atom.kind != "size"), natural_order(symbol(atom)), labels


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
    return product([number(scale), *(x ** powers[x] for x in sorted(powers, key=alphabetical))])


def distinct_indices(factor: Term) -> tuple[Term, ...]:
    """The i and j of a factor that is 0 where i = j and otherwise 1, as a power of 1 - δᵢⱼ is."""
    base, exponent = (factor.args[0], factor.value) if factor.kind == "pow" else (factor, 1)
    delta = factors_of(summands(base)[0])[-1]
    if delta.kind != "delta" or delta.args[0] is delta.args[1]:
        return ()
    return delta.args if base is 1 - delta or (base is delta - 1 and exponent % 2 == 0) else ()


def summed(body: Term, index: Term) -> Term:
    """A sum, with its numbers, sizes and the conditions on other indices before it."""
    inside: list[Term] = []
    outside: list[Term] = []
    for factor in factors_of(body):
        pair = distinct_indices(factor)
        is_outside = (not factor.degree and not factor.free) or (pair and index not in pair)
        (outside if is_outside else inside).append(factor)
    return product([*outside, summation(product(inside), index)])


def small_ring(terms: Sequence[Term]) -> Ring | None:
    if any(t.size > _MAX_SIZE or t.degree > _MAX_DEGREE or t.fractional for t in terms):
        return None
    parts, atoms = subterms(terms), atoms_of(terms)
    if any(
        isinstance(part.value, Placeholder)
        or (part.kind == "const" and part.value.height_bits() > _MAX_BITS)
        for part in parts
    ):
        return None
    return Ring(sorted(atoms, key=alphabetical)) if 0 < len(atoms) <= _MAX_VARIABLES else None


def expanded(terms: Sequence[Term], ring: Ring) -> list[Poly]:
    """The terms multiplied out; none of them if that is much work."""
    try:
        return expand(terms, ring.variables, Budget(_WORK))
    except InputError:
        return []


def _ordered(poly: Poly) -> list[tuple[Any, fmpq]]:
    """The monomials with their coefficients, in alphabetical order within each degree."""
    return sorted(zip(poly.monoms(), poly.coeffs()), key=lambda t: (sum(t[0]), t[0]))[::-1]


def _written(poly: Poly, ring: Ring) -> Term:
    """In order, but never with a minus sign first."""
    terms = _ordered(poly)
    first = next((term for term in terms if term[1] > 0), terms[0])
    terms.sort(key=lambda term: term is not first)
    return total(ring.term(ring.context.from_dict({monomial: c})) for monomial, c in terms)


def shortest(term: Term, exponent: int = 1) -> Term:
    """A power of a polynomial: as it is written, multiplied out, or if a square in factors."""
    forms, ring = [term**exponent], small_ring([term])
    polys = expanded([term], ring) if ring else []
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
    # An even power may take the sign that leaves its terms in order.
    signed = [(f if _ordered(f)[0][1] > 0 else -f, count) for f, count in factors]
    parts = [_written(factor, ring) ** (2 * count) for factor, count in signed]
    return joined([number(scale**2), *sorted(parts, key=width)])
