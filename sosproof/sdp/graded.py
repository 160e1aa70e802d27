"""Polynomials in floating point, and the graded order 1, x₁, …, xₙ, x₁², x₁x₂, … of monomials.

That is the order of `forms.monomials(n + 1, k)` with the first variable set to 1, so a vector of
coefficients or moments up to one degree is a prefix of the vector up to any higher one.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import sympy

from sosproof.sdp import forms


def count(n: int, degree: int) -> int:
    """The number of monomials of at most this degree."""
    return forms.dimension(n + 1, degree) if degree >= 0 else 0


def of_degree(n: int, degree: int) -> slice:
    """The places of the monomials of exactly this degree, which are in the order of `forms`."""
    return slice(count(n, degree - 1), count(n, degree))


def places(exponents: np.ndarray) -> np.ndarray:
    """The place of each row of exponents.

    >>> places(np.array([[0, 0], [0, 1], [1, 1]])).tolist()
    [0, 2, 4]
    """
    place, tail = np.zeros((2, len(exponents)), dtype=np.intp)
    for later, powers in enumerate(exponents.T[::-1], start=1):
        tail += powers
        place += np.array([count(later, k - 1) for k in range(tail.max(initial=0) + 1)])[tail]
    return place


class Terms(NamedTuple):
    """One row of exponents for each nonzero coefficient."""

    exponents: np.ndarray
    values: np.ndarray

    @property
    def degree(self) -> int:
        return int(self.exponents.sum(axis=1).max(initial=0))

    def vector(self) -> np.ndarray:
        """The coefficients in graded order, up to the polynomial's own degree."""
        vector = np.zeros(count(self.exponents.shape[1], self.degree))
        vector[places(self.exponents)] = self.values
        return vector


def is_plain(value: Any) -> bool:
    """Whether `poly_terms` can read this."""
    return (
        isinstance(value, sympy.Poly)
        and (value.domain.is_ZZ or value.domain.is_QQ or value.domain.is_RR)
        and all(generator.is_Symbol for generator in value.gens)
    )


def poly_terms(poly: sympy.Poly, columns: Sequence[int], n: int) -> Terms:
    """The terms of a Poly whose generators are the variables at `columns`.

    A Poly is a tree of lists, one level for each generator. `Poly.terms` recurses through it, which
    takes longer than a whole solve on the sphere; this reads it a level at a time.
    """
    nodes, ends = [poly.rep.to_list()], []
    for _ in columns:
        ends.append(np.fromiter(map(len, nodes), np.intp, len(nodes)).cumsum())
        nodes = list(chain.from_iterable(nodes))
    values = np.fromiter(map(float, nodes), float, len(nodes))
    found = np.flatnonzero(values)
    values, exponents = values[found], np.zeros((n, len(found)), dtype=np.int32)
    for column, end in zip(columns[::-1], ends[::-1]):
        parent = np.repeat(np.arange(len(end)), np.diff(end, prepend=0))[found]
        exponents[column], found = end[parent] - 1 - found, parent
    return Terms(exponents.T, values)


def product_places(n: int, j: int, k: int) -> np.ndarray:
    """The place of each product of a monomial of degree at most j and one of degree at most k."""
    return forms.products(n + 1, j, k)[0]
