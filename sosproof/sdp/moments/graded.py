"""The graded order 1, x₁, …, xₙ, x₁², x₁x₂, … of monomials.

That is the order of `forms.monomials(n + 1, k)` with the first variable set to 1, so a vector of
coefficients or moments up to one degree is a prefix of the vector up to any higher one.
"""

import numpy as np

from sosproof.numeric.polynomials import Polynomials
from sosproof.sdp import forms


def count(n: int, degree: int) -> int:
    """The number of monomials of at most this degree."""
    return forms.dimension(n + 1, degree) if degree >= 0 else 0


def of_degree(n: int, degree: int) -> slice:
    """The places of the monomials of exactly this degree, which are in the order of `forms`."""
    return slice(count(n, degree - 1), count(n, degree))


def vector(poly: Polynomials, degree: int | None = None) -> np.ndarray:
    """The coefficients of one polynomial, up to this degree or else its own.

    >>> vector(Polynomials.from_exponents(np.array([[1, 1]]), np.array([3.0]))).tolist()
    [0.0, 0.0, 0.0, 0.0, 3.0, 0.0]
    """
    rows = np.zeros((len(poly.degrees), poly.degree), dtype=np.intp)
    factors = np.repeat(poly.variables.ravel() + 1, poly.powers.ravel())
    rows[np.arange(poly.degree) < poly.degrees[:, None]] = factors
    coefficients = np.zeros(count(poly.n, degree or poly.degree))
    coefficients[forms.locate(poly.n + 1, np.sort(rows))] = poly.coefficients
    return coefficients


def product_places(n: int, j: int, k: int) -> np.ndarray:
    """The place of each product of a monomial of degree at most j and one of degree at most k."""
    return forms.products(n + 1, j, k)[0]
