"""Polynomials with unknown coefficients, for `find`."""

import math
import numbers
from collections.abc import Iterable
from itertools import combinations_with_replacement
from typing import Any

import sympy

from sosproof.errors import InputError
from sosproof.kernel.terms import MAX_DEGREE
from sosproof.syntax.reading import MAX_VARIABLES, as_list


def unknown_polynomial(
    name: str, variables: Any, degree: int | Iterable[int]
) -> tuple[sympy.Expr, list[sympy.Symbol]]:
    """A polynomial in `variables` with unknown coefficients, and a list of those.

    `degree` is the highest degree, or lists the degrees that occur. A variable may be any sympy
    expression, such as sin(x). The coefficients are symbols: `name`, and a number from 0.

    >>> unknown_polynomial("c", sympy.symbols("x y"), [0, 2])
    (c0 + c1*x**2 + c2*x*y + c3*y**2, [c0, c1, c2, c3])
    """
    if not (isinstance(name, str) and name.isidentifier() and not name[-1].isdigit()):
        raise InputError(f'name={name!r} is not a name such as "c", to which a number is added.')
    factors = as_list(variables)
    if not all(isinstance(x, sympy.Expr) and x.free_symbols for x in factors):
        raise InputError("The variables must be sympy symbols, or expressions in them.")
    listed = list(degree) if isinstance(degree, Iterable) else [degree]
    if not listed or not all(isinstance(d, numbers.Integral) and d >= 0 for d in listed):
        raise InputError(f"degree={degree!r} is not a nonnegative integer, or a list of them.")
    factors = list(dict.fromkeys(factors))
    if max(listed) > MAX_DEGREE:
        raise InputError(f"degree={degree!r} is past the limit of {MAX_DEGREE:,}.")
    degrees = sorted(set(listed)) if isinstance(degree, Iterable) else range(degree + 1)
    if sum(math.comb(max(len(factors) + d - 1, 0), d) for d in degrees) > MAX_VARIABLES:
        raise InputError(f"That is past the limit of {MAX_VARIABLES:,} coefficients.")
    monomials = [sympy.Mul(*m) for d in degrees for m in combinations_with_replacement(factors, d)]
    unknowns = [sympy.Symbol(f"{name}{k}") for k in range(len(monomials))]
    taken = {str(symbol) for x in factors for symbol in x.free_symbols}
    if shared := sorted(taken.intersection(map(str, unknowns))):
        raise InputError(f"{shared[0]} would be a coefficient and a variable. Choose another name.")
    return sympy.Add(*(c * monomial for c, monomial in zip(unknowns, monomials))), unknowns
