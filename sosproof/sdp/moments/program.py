"""A polynomial program, and the blocks and equations of its moment relaxation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosproof.errors import InputError
from sosproof.exact.rings import Poly, largest, monomials
from sosproof.exact.rings import degree as degree_of
from sosproof.sdp.moments import graded
from sosproof.sdp.moments.frames import AffineFrame
from sosproof.sdp.relaxation import Block, Relaxation, monomial_basis, normalised

MAX_MOMENTS = 250_000
"""The most monomials up to the degree: 47 variables at degree 4, 20 at degree 6."""
MAX_ENTRIES = 20_000_000
"""The most nonzeros in the conic program, and the most moments × variables."""


@dataclass(frozen=True)
class MomentProgram:
    """Maximise pE objective, given inequalities ≥ 0 and equalities = 0."""

    objective: Poly
    inequalities: Sequence[Poly]
    equalities: Sequence[Poly]
    degree: int

    @property
    def n(self) -> int:
        return self.objective.context().nvars()

    def moved(self, frame: AffineFrame) -> "MomentProgram":
        """The program in the frame, with each constraint scaled to largest coefficient 1."""
        inequalities, equalities = (
            [normalised(poly) for poly in map(frame.moved, group) if poly]
            for group in (self.inequalities, self.equalities)
        )
        return MomentProgram(frame.moved(self.objective), inequalities, equalities, self.degree)

    @cached_property
    def even(self) -> bool:
        """Whether x → −x changes nothing. The odd moments may then be zero."""
        polys = [self.objective, *self.inequalities, *self.equalities]
        return all(sum(monomial) % 2 == 0 for poly in polys for monomial in poly.monoms())

    def relaxation(self, objective: Poly) -> Relaxation:
        """The relaxation that maximises `objective`. Its first free polynomial sets pE 1 = 1."""
        blocks = self._blocks()
        entries = sum(len(weight) * len(basis) ** 2 // 2 for weight, basis in blocks)
        for poly in self.equalities:
            entries += len(poly) * graded.count(self.n, self.degree - degree_of(poly))
        if entries > MAX_ENTRIES:
            raise InputError(
                f"The relaxation has {entries:,} nonzeros, and the limit is {MAX_ENTRIES:,}. Use a "
                "lower degree or fewer constraints."
            )
        return Relaxation(
            -objective, blocks, [objective.context().constant(-1), *self._multiples()]
        )

    def _blocks(self) -> list[Block]:
        """A localising matrix for 1 and each inequality, split by parity if the program is even."""
        blocks = []
        for weight in [self.objective.context().constant(1), *self.inequalities]:
            basis = self._basis((self.degree - degree_of(weight)) // 2)
            odd = self.even & (basis.sum(axis=1) % 2 == 1)
            blocks += [Block(weight, part) for part in (basis[~odd], basis[odd]) if len(part)]
        return blocks

    def _basis(self, half: int) -> np.ndarray:
        """Monomials, without those that an equality rewrites, which would leave no interior."""
        if len(self.equalities) == 1:
            (poly,) = self.equalities
            constant, top = poly[(0,) * self.n], degree_of(poly)
            is_form = all(sum(monomial) in (0, top) for monomial in poly.monoms())
            # A form that is near 1, as on a sphere, raises low monomials and favours no variable.
            if is_form and 3 * abs(constant) >= largest(poly):
                return monomial_basis(self.n, half - top + 1, half)
        basis = monomial_basis(self.n, 0, half)
        for poly in self.equalities:
            basis = basis[(basis < monomials(poly)[0]).any(axis=1)]
        return basis

    def _multiples(self) -> list[Poly]:
        """The polynomials whose pseudo-expectation is zero."""
        term = self.objective.context().term
        return [
            poly * term(exp_vec=row)
            for poly in self.equalities
            for row in monomial_basis(self.n, 0, self.degree - degree_of(poly)).tolist()
            if not (self.even and sum(row) % 2)
        ]


def check_size(n: int, degree: int) -> None:
    moments = graded.count(n, degree)
    if moments > min(MAX_MOMENTS, MAX_ENTRIES // max(n, 1)):
        raise InputError(
            f"Degree {degree} in {n} variables has {moments:,} moments, and the limit is "
            f"{min(MAX_MOMENTS, MAX_ENTRIES // n):,}. Use a lower degree or fewer variables."
        )
