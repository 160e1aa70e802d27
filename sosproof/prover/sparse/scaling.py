"""The problem in floating point, with variables and polynomials scaled by powers of two."""

import math
from typing import NamedTuple

from flint import fmpq

from sosproof.prover.sparse.box import Box
from sosproof.prover.sparse.problem import Constraint, Factors, SparsePoly, SparseProblem

_NEGLIGIBLE = -40  # log₂ of the size that stands for a variable that must be zero


class Floats(NamedTuple):
    """A polynomial in the scaled variables, divided by 2^`shift`."""

    poly: dict[Factors, float]
    shift: int

    @property
    def variables(self) -> frozenset[int]:
        return frozenset().union(*self.poly)


def log2(value: fmpq) -> float:
    return math.log2(abs(int(value.p))) - math.log2(int(value.q))


def two_to(exponent: int) -> fmpq:
    return fmpq(2) ** exponent


class Scaling:
    """Variable i is 2^`shifts[i]` times a number of size about 1.

    `zeros` must be zero, and are left out: a relaxation that had them would have no interior. That
    needs bounds on what multiplies them, so it is done only where all variables have bounds.
    """

    def __init__(self, problem: SparseProblem, box: Box) -> None:
        count = len(problem.variables)
        self.shifts, self.zeros = [0] * count, set()
        for i in box.within:
            if reach := box.reach(i):
                self.shifts[i] = round(log2(reach))
            elif len(box.within) == count:
                self.shifts[i] = _NEGLIGIBLE
                self.zeros.add(i)
        self._known: dict[Constraint, Floats] = {}

    def shift(self, monomial: Factors) -> int:
        return sum([self.shifts[i] for i in monomial])

    def floats(self, poly: SparsePoly, constant: bool = True) -> Floats:
        """The largest coefficient is about 1. Without `constant`, that term is left out."""
        kept = {m: c for m, c in poly.items() if self.zeros.isdisjoint(m) and (m or constant)}
        scaled = {m: c * two_to(k) if (k := self.shift(m)) else c for m, c in kept.items()}
        shift = round(log2(max(map(abs, scaled.values()), default=fmpq(1))))
        unit = two_to(-shift)
        return Floats({m: float(c * unit) for m, c in scaled.items()}, shift)

    def __getitem__(self, constraint: Constraint) -> Floats:
        if constraint not in self._known:
            self._known[constraint] = self.floats(constraint.poly)
        return self._known[constraint]
