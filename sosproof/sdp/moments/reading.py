"""Reading the polynomials that a pseudo-expectation maximises or is applied to."""

from typing import Any

import numpy as np
import sympy

from sosproof.errors import InputError
from sosproof.exact.rings import Poly, Ring
from sosproof.exact.rings import degree as degree_of
from sosproof.kernel.terms import variables_of
from sosproof.numeric.polynomials import Polynomials
from sosproof.sdp.moments import frames
from sosproof.sdp.moments.frames import AffineFrame
from sosproof.syntax.printing import show
from sosproof.syntax.reading import read_terms
from sosproof.syntax.symbolic import from_symbol


def is_plain(value: Any) -> bool:
    """Whether this is a Poly that `Polynomials.from_sympy` can read."""
    return (
        isinstance(value, sympy.Poly)
        and (value.domain.is_ZZ or value.domain.is_QQ or value.domain.is_RR)
        and all(generator.is_Symbol for generator in value.gens)
    )


def rationalised(value: Any) -> Any:
    """A sympy object with its irrational constants, such as sqrt(2), rounded to floats."""
    if isinstance(value, sympy.Poly) and not value.domain.is_FiniteField:
        value = value.as_expr()
    if not isinstance(value, sympy.Expr | sympy.Rel | sympy.And):
        return value
    found = value.atoms(sympy.Pow, sympy.NumberSymbol, sympy.Function)
    return value.xreplace({c: c.evalf(30) for c in found if c.is_number and c.is_real})


def check_degree(found: int, degree: int, name: str = "The polynomial") -> None:
    if found > degree:
        raise InputError(
            f"{name} has degree {found}, above the pseudo-expectation's degree {degree}. Solve "
            "the relaxation at a higher degree."
        )


def read_exact(value: Any, ring: Ring, degree: int) -> Poly:
    """A polynomial of at most this degree in the ring's variables."""
    (term,) = read_terms([rationalised(value)], ring.variables)
    if unknown := [x for x in variables_of([term]) if x not in ring.variables]:
        raise InputError(
            f"{show(unknown[0])} is not a variable of this pseudo-expectation. Use the "
            "symbols in `.variables`."
        )
    poly = ring.poly(term)
    check_degree(degree_of(poly), degree)
    return poly


def read_framed(value: Any, ring: Ring, frame: AffineFrame, degree: int) -> Polynomials:
    """The same in the frame's variables, in floating point. Only a shift has to be exact."""
    column = {variable: i for i, variable in enumerate(ring.variables)}
    plain = is_plain(value) and not frame.centre.any()
    columns = [column.get(from_symbol(generator), -1) for generator in value.gens] if plain else []
    if not plain or -1 in columns:
        return frame.terms(read_exact(value, ring, degree))
    try:
        terms = Polynomials.from_sympy(value, columns, len(column))
    except OverflowError as error:
        raise frames.out_of_range() from error
    if not np.isfinite(terms.coefficients).all():
        raise InputError("A coefficient is NaN or infinite. Pass finite numbers.")
    check_degree(terms.degree, degree)
    return frame.scaled(terms)
