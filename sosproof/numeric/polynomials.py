"""Sparse polynomials in floating point, with their derivatives.

A term is stored as a short row of the variables that occur in it, so no operation costs
terms × variables.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import scipy.sparse as sp
import sympy

from sosproof.exact.rings import Poly, sparse_monomials

_MANY_TERMS = 200  # from which it pays to compute each power only once
_ZERO = 1e-40
"""This stands for 0 in derivatives, so that each is its term divided by a variable."""


@dataclass(frozen=True, eq=False)
class Polynomials:
    """`count` polynomials in `n` variables.

    Term t is coefficients[t] · Π x[variables[t]] ** powers[t], and belongs to polynomial owners[t].
    Rows are padded with power 0.

    >>> p = Polynomials.from_exponents(np.array([[2, 1], [0, 0]]), np.array([3.0, 1.0]))
    >>> x = np.array([2.0, 1.0])
    >>> p(x).tolist(), p.jacobian(x).toarray().tolist()
    ([13.0], [[12.0, 12.0]])
    """

    n: int
    count: int
    owners: np.ndarray
    coefficients: np.ndarray
    variables: np.ndarray
    powers: np.ndarray

    @classmethod
    def from_factors(
        cls, n: int, lengths: Sequence[int], coefficients: np.ndarray, factors: np.ndarray
    ) -> "Polynomials":
        """From the number of terms in each polynomial, and rows of (term, variable, power)."""
        term, variable, power = factors[np.argsort(factors[:, 0], kind="stable")].T
        widths = np.bincount(term, minlength=len(coefficients))
        filled = np.arange(widths.max(initial=0)) < widths[:, None]
        variables, powers = np.zeros((2, *filled.shape), dtype=np.intp)
        variables[filled], powers[filled] = variable, power
        owners = np.repeat(np.arange(len(lengths)), lengths)
        return cls(n, len(lengths), owners, coefficients, variables, powers)

    @classmethod
    def from_exponents(cls, exponents: np.ndarray, coefficients: np.ndarray) -> "Polynomials":
        """One polynomial, from a full row of exponents for each term."""
        factors = np.column_stack([*np.nonzero(exponents), exponents[exponents != 0]])
        return cls.from_factors(exponents.shape[1], [len(exponents)], coefficients, factors)

    @classmethod
    def from_exact(cls, polys: Sequence[Poly]) -> "Polynomials":
        """The polynomials share a ring, and their coefficients must fit in floats."""
        terms = enumerate(chain.from_iterable(map(sparse_monomials, polys)))
        factors = [(t, i, power) for t, row in terms for i, power in row]
        return cls.from_factors(
            polys[0].context().nvars(),
            [len(poly) for poly in polys],
            np.array([float(c) for poly in polys for c in poly.coeffs()]),
            np.array(factors, dtype=np.intp).reshape(-1, 3),
        )

    @classmethod
    def from_sympy(cls, poly: sympy.Poly, columns: Sequence[int], n: int) -> "Polynomials":
        """One polynomial, from a Poly with number coefficients in the variables at `columns`.

        A Poly is a tree of lists, one level for each generator. `Poly.terms` recurses through it,
        which takes longer than a whole solve on the sphere; this reads it a level at a time.
        """
        nodes, ends = [poly.rep.to_list()], []
        for _ in columns:
            ends.append(np.fromiter(map(len, nodes), np.intp, len(nodes)).cumsum())
            nodes = list(chain.from_iterable(nodes))
        leaves = np.fromiter(map(float, nodes), float, len(nodes))
        found = np.flatnonzero(leaves)
        coefficients, factors = leaves[found], []
        for column, end in zip(columns[::-1], ends[::-1]):
            parent = np.repeat(np.arange(len(end)), np.diff(end, prepend=0))[found]
            powers, found = end[parent] - 1 - found, parent
            (terms,) = np.nonzero(powers)
            factors.append(np.column_stack([terms, np.full_like(terms, column), powers[terms]]))
        return cls.from_factors(n, [len(found)], coefficients, np.concatenate(factors))

    @cached_property
    def degrees(self) -> np.ndarray:
        """The degree of each term."""
        return self.powers.sum(axis=1)

    @property
    def degree(self) -> int:
        return int(self.degrees.max(initial=0))

    def times(self, factors: np.ndarray) -> "Polynomials":
        """Each term multiplied by its own factor."""
        return replace(self, coefficients=self.coefficients * factors)

    def joined(self, other: "Polynomials") -> "Polynomials":
        """These polynomials, followed by the others."""
        split, width = len(self.owners), max(self.powers.shape[1], other.powers.shape[1])
        rows = np.zeros((2, split + len(other.owners), width), dtype=np.intp)
        rows[:, :split, : self.powers.shape[1]] = self.variables, self.powers
        rows[:, split:, : other.powers.shape[1]] = other.variables, other.powers
        owners = np.append(self.owners, self.count + other.owners)
        coefficients = np.append(self.coefficients, other.coefficients)
        return Polynomials(self.n, self.count + other.count, owners, coefficients, *rows)

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each variable and power that occur together, and which of these each factor is."""
        pairs, places = np.unique(self.powers.T * self.n + self.variables.T, return_inverse=True)
        return pairs % self.n, pairs // self.n, places.reshape(self.powers.T.shape)

    def monomials(self, x: np.ndarray) -> np.ndarray:
        if len(self.owners) < _MANY_TERMS:
            return (x[self.variables] ** self.powers).prod(axis=1)
        variables, powers, places = self._distinct
        return (x[variables] ** powers)[places].prod(axis=0)

    def totals(self, terms: np.ndarray) -> np.ndarray:
        """For a number at each term, the sum in each polynomial."""
        return np.bincount(self.owners, terms, self.count)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.totals(self.coefficients * self.monomials(x))

    def magnitudes(self, x: np.ndarray) -> np.ndarray:
        """The values if no terms cancelled: the scale of their rounding errors."""
        return self.totals(np.abs(self.coefficients * self.monomials(x)))

    def values_and_gradients(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Jacobian as a dense array, which is several times faster for a few variables."""
        terms, rates = self._terms_and_rates(x)
        gradients = np.bincount(self._cells, (terms[:, None] * rates).ravel(), self.count * self.n)
        return self.totals(terms), gradients.reshape(self.count, self.n)

    def gradient(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The gradient of the polynomials' sum with these weights."""
        terms, rates = self._terms_and_rates(x)
        slopes = (weights[self.owners] * terms)[:, None] * rates
        return np.bincount(self.variables.ravel(), slopes.ravel(), self.n)

    def jacobian(self, x: np.ndarray) -> sp.csr_array:
        terms, rates = self._terms_and_rates(x)
        term, place = np.nonzero(self.powers)
        cells = self.owners[term], self.variables[term, place]
        return sp.csr_array((terms[term] * rates[term, place], cells), (self.count, self.n))

    def hessian(self, x: np.ndarray, weights: np.ndarray) -> sp.csr_array:
        """The Hessian of the polynomials' sum with these weights."""
        terms, rates = self._terms_and_rates(x)
        term, first, second, shares = self._pairs
        entries = (weights[self.owners] * terms)[term] * rates[term, first] * rates[term, second]
        cells = self.variables[term, first], self.variables[term, second]
        return sp.csr_array((entries * shares, cells), (self.n, self.n))

    def _terms_and_rates(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The terms' values, and the derivatives of their logarithms."""
        x = np.where(np.abs(x) < _ZERO, _ZERO, x)
        return self.coefficients * self.monomials(x), self.powers / x[self.variables]

    @cached_property
    def _cells(self) -> np.ndarray:
        return (self.owners[:, None] * self.n + self.variables).ravel()

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, ...]:
        """Each pair of places in a term, with (p − 1)/p where a power p is paired with itself."""
        used = self.powers > 0
        term, first, second = np.nonzero(used[:, :, None] & used[:, None, :])
        return term, first, second, 1 - (first == second) / self.powers[term, first]
