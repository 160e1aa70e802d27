"""The way from floating-point forms to the kernel: exact inputs, and Gram matrices as squares."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy
from flint import fmpq

from sosproof.errors import SolverError
from sosproof.exact import psd
from sosproof.exact.rings import Poly, Ring, largest
from sosproof.kernel.terms import Term, number, total
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.recovery.tensor.reading import form_of, monomial_rows
from sosproof.sdp import forms
from sosproof.syntax.reading import read_terms
from sosproof.syntax.symbolic import from_expression, from_symbol

Squares = list[tuple[fmpq, Poly]]


def decimal(value: Any) -> Term:
    """An entry as a number: a float is the shortest decimal that gives the same double."""
    if isinstance(value, np.floating):
        value = float(value)
    return number(int(value)) if isinstance(value, int | np.bool) else from_expression(value)


def rounded_up(value: float, digits: int) -> fmpq:
    """The next decimal with so many digits."""
    step = fmpq(10) ** (math.floor(math.log10(abs(value) or 1)) + 1 - digits)
    return math.ceil(value / float(step) - 1e-6) * step


def decade(poly: Poly) -> fmpq:
    """A power of ten near the coefficients, which may be past the range of a double."""
    size = largest(poly)
    return fmpq(10) ** math.floor(math.log10(int(size.p)) - math.log10(int(size.q)))


class FormRing(Ring):
    """The polynomials in a tensor's variables, with the order of its form."""

    def __init__(self, variables: Sequence[sympy.Symbol], order: int) -> None:
        super().__init__([from_symbol(symbol) for symbol in variables])
        self.n, self.order = len(variables), order
        self.squared_norm = total(u**2 for u in self.variables)

    def read(self, source: Any) -> Term:
        """The form of an array or of a polynomial."""
        if isinstance(source, np.ndarray):
            return self.term(self._contracted(source))
        return read_terms([source], self.variables)[0]

    def _contracted(self, array: np.ndarray) -> Poly:
        """Σ T[i, j, …]·uᵢuⱼ⋯ over every entry, since rounding may make permuted entries differ."""
        n, order = self.n, self.order
        size = forms.dimension(n, order)
        numbered = forms.to_tensor(np.arange(size) * forms.scales(n, order), n, order)
        # Few entries are distinct, and each is converted once.
        counts: Counter[tuple[int, Any]] = Counter()
        for places, entries in zip(np.rint(numbered).astype(int), array):
            counts.update(zip(places.ravel().tolist(), entries.ravel().tolist()))
        sums = [fmpq(0)] * size
        for (place, entry), count in counts.items():
            sums[place] += count * decimal(entry).value
        return self.with_coefficients([sums], order)[0]

    def linear(self, row: np.ndarray) -> Term:
        return total(decimal(entry) * u for entry, u in zip(row, self.variables) if entry)

    def with_coefficients(self, rows: Sequence[Sequence[Any]], degree: int) -> list[Poly]:
        """A form for each row, which has an ordinary coefficient for each monomial."""
        exponents = list(map(tuple, forms.exponents(self.n, degree).tolist()))
        return [self.context.from_dict(dict(zip(exponents, row))) for row in rows]

    def floating(self, poly: Poly) -> np.ndarray:
        return form_of(poly.monoms(), np.array(poly.coeffs(), dtype=float), self.n, self.order)

    def squares(self, form: Poly, gram: np.ndarray, room: float) -> Squares:
        """`form` as squares, from a Gram matrix in the scaled basis that exceeds `room`·I."""
        n, half = self.n, self.order // 2
        scales = forms.scales(n, half)

        def remainder(weight: fmpq, factor: list[list[int]]) -> psd.Quadratic:
            rest = form - weight * sum(root**2 for root in self.with_coefficients(factor, half))
            # Each monomial is split into its variables at even places and those at odd ones, so a
            # square falls on the diagonal.
            rows = monomial_rows(rest.monoms(), n, self.order)
            pairs = zip(*(forms.locate(n, rows[:, start::2]).tolist() for start in (0, 1)))
            return dict(zip(pairs, rest.coeffs()))

        squares = psd.round_gram(gram * np.outer(scales, scales), room * scales**2, remainder)
        if squares is None:
            raise SolverError("A Gram matrix of the tensor could not be rounded to rationals.")
        basis = [self.context.term(exp_vec=tuple(row)) for row in forms.exponents(n, half).tolist()]
        return [(weight, psd.combination(vector, basis)) for weight, vector in squares]

    def nonnegative(self, squares: Squares) -> Certificate:
        """That the sum of these squares is at least 0."""
        return rules.add(*(rules.scale(w, rules.square(self.term(root))) for w, root in squares))
