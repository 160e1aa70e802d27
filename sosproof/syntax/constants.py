"""Exact numbers between sympy and the kernel: rationals, decimals and real algebraic numbers."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

import sympy
from flint import fmpq, fmpq_poly, fmpz_poly

from sosproof.errors import InputError
from sosproof.kernel.algebraic import Algebraic, Real, enclosure, isolates, real_root
from sosproof.kernel.terms import MAX_DIGITS, Term, algebraic, number
from sosproof.syntax.names import CONSTANTS

MAX_ALGEBRAIC_DEGREE = 200
_X = sympy.Symbol("x")


def rational(value: fmpq) -> sympy.Rational:
    return sympy.Rational(int(value.p), int(value.q))


def typed_decimal(value: sympy.Float) -> fmpq:
    """The decimal that was typed: the shortest one that gives this float, to the last bit."""
    double = float(value)
    if math.isfinite(double) and sympy.Float(double) == value:
        return fmpq(*Fraction(repr(double)).as_integer_ratio())
    decimal = Decimal(str(value))
    if abs(decimal.adjusted()) > MAX_DIGITS:
        raise InputError(f"A number is past the limit of {MAX_DIGITS:,} digits.")
    if sympy.Float(str(value), precision=value._prec) == value:
        return fmpq(*Fraction(decimal).as_integer_ratio())
    exact = sympy.Rational(value)
    return fmpq(exact.p, exact.q)


def _as_sympy(poly: fmpq_poly) -> sympy.Poly:
    return sympy.Poly([int(c) for c in poly.numer().coeffs()[::-1]], _X)


def place_among_roots(value: Algebraic) -> int:
    """How many real roots of its polynomial are less."""
    return int(_as_sympy(value.poly).count_roots(None, rational(value.low)))


def to_number(value: Real) -> sympy.Expr:
    """A rational, a radical for a number of degree 2, and otherwise a CRootOf."""
    if not isinstance(value, Algebraic):
        return rational(value)
    poly = _as_sympy(value.poly)
    return sympy.rootof(poly, place_among_roots(value), radicals=poly.degree() == 2)


def real_term(value: Real) -> Term:
    """One term for each number: its interval is the widest of a binary grid that isolates it."""
    if not isinstance(value, Algebraic):
        return number(value)
    scale, bits = 1, 8
    while True:
        low, high = ((end * scale).floor() for end in enclosure(value, bits))
        if low != high:
            bits *= 2
        elif isolates(value.poly, *(ends := [fmpq(low, scale), fmpq(low + 1, scale)])):
            return algebraic(*map(number, [*ends, *value.poly.numer().coeffs()]))
        else:
            scale *= 2


def numbered_root(coefficients: Any, place: int) -> Term:
    """The real root at this place from the least, counted with multiplicity, as in CRootOf."""
    poly = fmpq_poly(list(coefficients))
    if poly.degree() > MAX_ALGEBRAIC_DEGREE:
        raise InputError(f"An algebraic number is past the limit of degree {MAX_ALGEBRAIC_DEGREE}.")
    intervals = _as_sympy(poly).intervals() if poly.degree() > 0 else []
    roots = [ends for ends, count in intervals for _ in range(count)]
    if not -len(roots) <= place < len(roots):
        raise InputError(f"Root {place} of this polynomial is not a real number.")
    low, high = (fmpq(end.p, end.q) for end in roots[place])
    if low == high:
        return number(low)
    factors = (fmpq_poly(factor) for factor, _ in poly.factor()[1])
    factor = next(each for each in factors if isolates(each, low, high))
    return real_term(real_root(factor.coeffs(), low, high))


def cosine(multiple: fmpq) -> Term:
    """The cosine of a rational multiple of π."""
    turns = multiple / 2
    order = int(turns.q)
    if order > 2 * MAX_ALGEBRAIC_DEGREE:
        raise InputError(f"An algebraic number is past the limit of degree {MAX_ALGEBRAIC_DEGREE}.")
    step = min(int(turns.p) % order, -int(turns.p) % order)
    # The other roots are the cosines at the other steps of this order, and fall as the step grows.
    below = sum(math.gcd(k, order) == 1 for k in range(step + 1, order // 2 + 1))
    doubled = fmpz_poly.cos_minpoly(order).coeffs()
    return numbered_root([c * 2**k for k, c in enumerate(doubled)], below)


def term_number(term: Term) -> sympy.Expr:
    """An algebraic term as the sympy number that reads as that term again."""
    low, high, *coefficients = (arg.value for arg in term.args)
    if len(coefficients) > MAX_ALGEBRAIC_DEGREE + 1:
        raise InputError(f"An algebraic number is past the limit of degree {MAX_ALGEBRAIC_DEGREE}.")
    value = real_root(coefficients, low, high)
    for name, own in CONSTANTS.items():
        if tuple(coefficients) == own and term is numbered_root(own, -1):
            return getattr(sympy, name)
    if not isinstance(value, Algebraic):
        return rational(value)
    return sympy.CRootOf(_as_sympy(value.poly), place_among_roots(value))
