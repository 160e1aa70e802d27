"""The edge of `decompose`: a symmetric array or a homogeneous polynomial becomes a form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from sosproof.errors import InputError
from sosproof.exact.rings import Ring
from sosproof.kernel.expansion import Budget, expand
from sosproof.recovery.checks import numeric_array, real_array
from sosproof.recovery.tensor.flattening import ROUNDING, Target
from sosproof.sdp import forms
from sosproof.syntax.reading import read_terms, require_rational
from sosproof.syntax.symbolic import to_symbol

#: The most entries of the flattening: 370 variables at order 3, 100 at 4, 30 at 6 and 17 at 8.
MAX_FLATTENING = 5050**2
MAX_ORDER = 32
#: The most entries of a tensor as an array: 1 GB of doubles.
MAX_ENTRIES = 2**27
#: The most rows of a Gram matrix in a certificate: 20 variables at order 4, 9 at 6 and 7 at 8.
MAX_CERTIFIED = 210

_UNSYMMETRIC = (
    "Here every axis has the same components. A tensor whose axes differ needs a general CP "
    "decomposition, such as TensorLy's parafac."
)


@dataclass(frozen=True, eq=False)
class InputTensor:
    """The input, as `target` times 2^`exponent`.

    `source` is the array or polynomial itself, or None if it has irrational coefficients.
    `is_rational` says that it was written with no floats.
    """

    target: Target
    exponent: int
    variables: tuple[sympy.Symbol, ...]
    source: Any
    is_rational: bool


def read_tensor(value: Any) -> InputTensor:
    is_polynomial = isinstance(value, str | sympy.Poly | sympy.Expr)
    if is_polynomial and not isinstance(value, sympy.MatrixBase):
        return _read_polynomial(value)
    return _read_array(numeric_array(value, "T"))


def _check_size(n: int, order: int) -> None:
    if order > MAX_ORDER:
        raise InputError(f"T has order {order}, and the limit is {MAX_ORDER}. Use a lower order.")
    rows, columns = forms.dimension(n, order // 2), forms.dimension(n, order - order // 2)
    if rows * columns > MAX_FLATTENING:
        raise InputError(
            f"Order {order} in {n} dimensions has a flattening of {rows:,} × {columns:,}, and the "
            f"limit is {MAX_FLATTENING:,} entries. Project T on fewer dimensions first."
        )


def _check_entries(n: int, order: int) -> None:
    if n**order > MAX_ENTRIES:
        raise InputError(
            f"As an array the tensor has {n**order:,} entries, and the limit is {MAX_ENTRIES:,}. "
            "Keep it as a polynomial, which the default method takes."
        )


def check_certifiable(n: int, order: int) -> None:
    """Refuse a shape of tensor for which `certify` and `ceiling` have no certificate."""
    if order % 2:
        raise InputError(
            f"T has order {order}, which is odd, and certificates about a decomposition are sums "
            "of squares of its own degree. They need an even order."
        )
    if (rows := forms.dimension(n, order // 2)) > MAX_CERTIFIED:
        raise InputError(
            f"A certificate for this tensor needs Gram matrices of {rows:,} rows, and the "
            f"limit is {MAX_CERTIFIED}. Project the tensor on fewer dimensions first."
        )


def dense(form: np.ndarray, n: int, order: int) -> np.ndarray:
    """The symmetric array of a form, unless it is too large."""
    _check_entries(n, order)
    return forms.to_tensor(form, n, order)


def _read_array(array: np.ndarray) -> InputTensor:
    if not array.ndim:
        raise InputError(f"T={array.item()!r:.60} is no tensor. Pass an array or a polynomial.")
    n, order = max(array.shape), array.ndim
    if min(array.shape) != n:
        raise InputError(f"T has shape {array.shape}, so it is not symmetric. {_UNSYMMETRIC}")
    _check_size(n, order)
    _check_entries(n, order)
    values = real_array(array, "T")
    exponent = _exponent(values)
    has_floats = array.dtype.kind == "f" or (
        array.dtype.kind == "O" and any(isinstance(x, float | sympy.Float) for x in array.flat)
    )
    unit = float(np.finfo(array.dtype if array.dtype.kind == "f" else float).eps)
    target = Target(forms.from_tensor(values, -exponent), n, order, max(ROUNDING, 2 * unit))
    _check_symmetric(values, target, exponent, max(1e-8, 32 * unit))
    return InputTensor(target, exponent, sympy.symbols(f"u1:{n + 1}"), array, not has_floats)


def _exponent(values: np.ndarray) -> int:
    """The power of two to divide by, which is exact, so that no square overflows or vanishes."""
    return math.frexp(max(values.max(initial=0), -values.min(initial=0)))[1]


def _check_symmetric(array: np.ndarray, target: Target, exponent: int, tolerance: float) -> None:
    for first, means in enumerate(forms.tensor_slices(target.form, target.n, target.order)):
        gaps = np.abs(means - np.ldexp(array[first], -exponent))
        if gaps.max() > tolerance:
            index = (first, *map(int, np.unravel_index(gaps.argmax(), gaps.shape)))
            raise InputError(
                f"T is not symmetric: the entry at {index} differs by "
                f"{math.ldexp(gaps.max() / 2, exponent) * 2:.3g} from the mean over the "
                f"permutations of its index. {_UNSYMMETRIC}"
            )


def _read_polynomial(value: Any) -> InputTensor:
    variables, source = None, value
    if isinstance(value, sympy.Poly):
        variables, domain = value.gens, value.domain
        if not all(isinstance(x, sympy.Symbol) for x in variables):
            raise InputError(f"T has the generators {variables}. Pass a Poly in symbols alone.")
        if extra := value.free_symbols_in_domain:
            raise InputError(f"T has {extra} in its coefficients. Give these symbols values.")
        if domain.is_ZZ or domain.is_QQ or domain.is_RR:
            terms = value.as_dict(native=True)
            return _from_terms(list(terms), list(terms.values()), variables, value, domain.is_Exact)
    has_floats = "." in value if isinstance(value, str) else value.has(sympy.Float)
    if not isinstance(value, str) and (irrational := _irrational_numbers(value.as_expr())):
        value, source = value.as_expr().xreplace(irrational), None
    term, *gens = read_terms([value, *(variables or ())])
    require_rational([term], "decompose")
    ring = Ring(gens) if gens else Ring.of([term])
    _check_size(len(ring.variables), term.degree)
    (poly,) = expand([term], ring.variables, Budget())
    variables = variables or tuple(map(to_symbol, ring.variables))
    return _from_terms(poly.monoms(), poly.coeffs(), variables, source, not has_floats)


def _irrational_numbers(expression: sympy.Expr) -> dict[sympy.Expr, sympy.Float]:
    """Constants such as √2 and π, with their values to more digits than a double has."""
    if expression.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
        raise InputError("T has a coefficient that is NaN or infinity. Pass finite numbers.")
    atoms = expression.atoms(sympy.Pow, sympy.Function, sympy.NumberSymbol, type(sympy.I))
    values = {atom: atom.evalf(30) for atom in atoms if atom.is_number}
    for atom, number in values.items():
        if not number.is_real:
            raise InputError(f"T holds the complex number {atom}. Pass real coefficients.")
    return values


def _from_terms(
    monomials: Sequence[Any],
    coefficients: Sequence[Any],
    variables: tuple[sympy.Symbol, ...],
    source: Any,
    is_rational: bool,
) -> InputTensor:
    n = len(variables)
    if n and not monomials:
        return InputTensor(
            Target(np.zeros(forms.dimension(n, 2)), n, 2), 0, variables, source, True
        )
    degrees = {int(sum(monomial)) for monomial in monomials}
    order = max(degrees, default=0)
    if not order:
        raise InputError("T is a constant. Pass a homogeneous polynomial of positive degree.")
    if len(degrees) > 1:
        raise InputError(
            f"T is not homogeneous: it has terms of degrees {min(degrees)} and {order}. "
            "Make the degrees equal with one more variable."
        )
    _check_size(n, order)
    values = real_array(np.array(coefficients, dtype=object), "T")
    if not values.any():
        raise InputError("T has only coefficients that are too small for a double. Rescale it.")
    exponent = _exponent(values)
    form = form_of(monomials, np.ldexp(values, -exponent), n, order)
    return InputTensor(Target(form, n, order), exponent, variables, source, is_rational)


def monomial_rows(monomials: Sequence[Any], n: int, order: int) -> np.ndarray:
    """Exponent tuples as sorted rows of variable indices."""
    exponents = np.array(monomials, dtype=np.intp).ravel()
    return np.repeat(np.tile(np.arange(n), len(monomials)), exponents).reshape(-1, order)


def form_of(monomials: Sequence[Any], coefficients: np.ndarray, n: int, order: int) -> np.ndarray:
    """The form with these exponent tuples and ordinary coefficients."""
    form = np.zeros(forms.dimension(n, order))
    form[forms.locate(n, monomial_rows(monomials, n, order))] = coefficients
    return form / forms.scales(n, order)
