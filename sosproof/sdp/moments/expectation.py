"""Pseudo-expectations: evaluating, reweighing (Lemma 3.2) and sampling (Lemma 3.1)."""

import numbers
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from sosproof.errors import InputError
from sosproof.exact.rings import Ring
from sosproof.kernel.terms import Term
from sosproof.numeric.polynomials import Polynomials
from sosproof.sdp import forms
from sosproof.sdp.moments import graded
from sosproof.sdp.moments.audit import negativity
from sosproof.sdp.moments.frames import AffineFrame
from sosproof.sdp.moments.reading import read_framed
from sosproof.sdp.moments.refinement import FramedMoments
from sosproof.syntax.symbolic import to_symbol

MAX_SAMPLE_ENTRIES = 2**28


class PseudoExpectation:
    """A linear map on polynomials of at most `degree`, with pE 1 = 1 and pE q² ≥ 0, in floats.

    Call it on a sympy expression, a `Poly` or text. `accuracy` is the larger of the relative gap to
    the optimum and the violation of the constraints, `gap` is the absolute gap, and `solver` names
    the back end. It is a numerical result, not a proof.
    """

    def __init__(
        self, variables: Sequence[Term], degree: int, moments: FramedMoments, objective: np.ndarray
    ) -> None:
        self._variables = list(variables)
        self._n, self._moments, self._objective = len(variables), moments, objective
        self.degree, self.solver = degree, moments.solver
        self.accuracy, self.gap = moments.accuracy, moments.gap

    def __repr__(self) -> str:
        return (
            f"PseudoExpectation(degree={self.degree}, variables={self._n}, value={self.value}, "
            f"accuracy={self.accuracy:.1e}, solver={self.solver!r})"
        )

    @property
    def variables(self) -> tuple[sympy.Symbol, ...]:
        """The variables, sorted by name with x2 before x10: the columns of `sample`."""
        return tuple(map(to_symbol, self._variables))

    @property
    def value(self) -> float | None:
        """pE of the objective; None if reweighing has left too low a degree for it."""
        if len(self._objective) > len(self._moments.vector):
            return None
        return self._apply(self._objective)

    def __call__(self, polynomial: Any) -> float:
        return self._apply(graded.vector(self._read(polynomial)))

    def _apply(self, coefficients: np.ndarray) -> float:
        return float(coefficients @ self._moments.vector[: len(coefficients)])

    def _read(self, polynomial: Any) -> Polynomials:
        return read_framed(polynomial, Ring(self._variables), self._moments.frame, self.degree)

    @property
    def monomials(self) -> list[sympy.Expr]:
        """The rows of `moment_matrix`: 1, x₁, …, xₙ, x₁², x₁x₂, … up to half the degree."""
        factors = (sympy.S.One, *self.variables)
        rows = forms.monomials(self._n + 1, self.degree // 2)
        return [sympy.Mul(*(factors[i] for i in row)) for row in rows]

    @cached_property
    def moment_matrix(self) -> np.ndarray:
        """pE of each product of two `monomials`. It is read-only."""
        n, half = self._n, self.degree // 2
        vector = _unframed(self._moments.vector, self._moments.frame, self.degree)
        matrix = vector[graded.product_places(n, half, half)]
        matrix.flags.writeable = False
        return matrix

    def reweigh(self, W: Any) -> "PseudoExpectation":
        """The map P → pE(W·P)/pE(W), of degree `degree` − deg W, for a sum of squares W.

        W is refused if pE W is within the solver's error of 0, or if the result is not positive.
        """
        terms, moments = self._read(W), self._moments
        degree = self.degree - terms.degree
        if degree % 2 or not degree:
            raise InputError(
                f"W has degree {terms.degree}. Reweigh by a sum of squares, whose degree is even, "
                f"of degree below {self.degree}."
            )
        shifted = moments.vector[graded.product_places(self._n, degree, terms.degree)]
        vector = shifted @ graded.vector(terms)
        # An interior-point solver leaves about its tolerance of mass away from the support.
        blur = max(moments.violation, 1e-14 if self.solver == "sphere" else 1e-9)
        noise = blur * np.abs(terms.coefficients).sum()
        if not vector[0] > 30 * noise:
            raise InputError(
                f"pE W = {vector[0]:.3g} is not clearly positive. Reweigh by a sum of squares that "
                "does not vanish on the pseudo-distribution."
            )
        violation, vector = float(noise / vector[0]), vector / vector[0]
        half = graded.product_places(self._n, degree // 2, degree // 2)
        if negativity(vector[half]) > 10 * violation * np.sqrt(len(half)):
            raise InputError(
                "Reweighing by W makes a square negative, so W is not a sum of squares. Use one."
            )
        accuracy = max(moments.accuracy, violation)
        moments = replace(moments, vector=vector, violation=violation, accuracy=accuracy)
        return PseudoExpectation(self._variables, degree, moments, self._objective)

    def sample(self, size: int, random_state: Any = None) -> np.ndarray:
        """`size` rows from the Gaussian with the same moments of degree 1 and 2."""
        counted = isinstance(size, numbers.Integral) and not isinstance(size, bool)
        if not counted or not 0 <= size <= MAX_SAMPLE_ENTRIES // max(self._n, 1):
            raise InputError(
                f"size={size!r} is out of range. Pass an integer from 0 to "
                f"{MAX_SAMPLE_ENTRIES // max(self._n, 1):,}."
            )
        try:
            rng = np.random.default_rng(random_state)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"random_state={random_state!r} is not a seed. Pass None, an integer of at least 0 "
                "or a numpy Generator."
            ) from error
        second = self._moments.vector[graded.product_places(self._n, 1, 1)]
        mean, frame = second[0, 1:], self._moments.frame
        root = covariance_root(second[1:, 1:] - np.outer(mean, mean))
        return frame.centre + frame.scale * (mean + rng.standard_normal((size, self._n)) @ root.T)


def covariance_root(covariance: np.ndarray) -> np.ndarray:
    """R with RRᵀ = covariance, for each matrix in a stack. The last column is the longest."""
    variances, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(variances.clip(0))[..., None, :]


def _unframed(vector: np.ndarray, frame: AffineFrame, degree: int) -> np.ndarray:
    """The moments of x = centre + scale·z from those of z."""
    n = len(frame.scale)
    rows = forms.monomials(n + 1, degree)
    vector = vector * np.prod(np.append(1.0, frame.scale)[rows], axis=1)
    lower = graded.count(n, degree - 1)
    for i in np.flatnonzero(frame.centre):
        # Horner's scheme for a Taylor shift in one variable.
        raised = graded.product_places(n, degree - 1, 1)[:, i + 1]
        powers = np.sum(rows[:lower] == i + 1, axis=1)
        for least in range(degree):
            chosen = np.flatnonzero(powers >= least)
            vector[raised[chosen]] += frame.centre[i] * vector[chosen]
    return vector
