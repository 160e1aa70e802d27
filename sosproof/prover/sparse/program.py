"""One relaxation as a conic program: objective − margin − bound = Σ multiples, for the best bound.

The margin is ε·Σ (m − c)² over the monomials m of the Gram matrices that no box holds. It pays for
the errors of rounding. With c the value at the minimiser it takes nothing from the bound.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from sosproof.deadline import Deadline
from sosproof.prover.relaxations.sparsity import Pattern
from sosproof.prover.sparse.box import Box
from sosproof.prover.sparse.hierarchy import Multiple
from sosproof.prover.sparse.moments import SparseMoments
from sosproof.prover.sparse.problem import Constraint, Factors, value_at
from sosproof.prover.sparse.scaling import Floats, Scaling
from sosproof.sdp import backends, pieces
from sosproof.sdp.conic import Conic, unpack
from sosproof.sdp.relaxation import Assembly, KeyedBlock, sparse_keys

_CENTRE_BITS = 24


class Accuracy(NamedTuple):
    """The margin's ε, as a share of the largest coefficient, and how to solve."""

    margin: float
    solver: str | None = None
    tolerance: float = 1e-9


class Margin(NamedTuple):
    size: float
    centres: dict[Factors, float]

    def at(self, point: np.ndarray) -> float:
        offsets = (value_at({m: 1.0}, point) - centre for m, centre in self.centres.items())
        return float(self.size * sum(offset**2 for offset in offsets))


class Solved(NamedTuple):
    """`value` is the bound on the scaled objective, and `parts` has each multiple's Gram matrix,
    or its coefficients if it is free."""

    value: float
    parts: list[tuple[Multiple, np.ndarray]]
    margin: Margin
    margin_holds: bool
    moments: SparseMoments
    entries: int


class SparseProgram:
    def __init__(
        self,
        objective: Floats,
        layout: tuple[list[list[Factors]], list[Multiple]],
        box: Box,
        scaling: Scaling,
    ) -> None:
        self._objective, self._scaling, self._count = objective, scaling, len(scaling.shifts)
        self._cliques, self._multiples = layout
        self._unbounded: list[Factors] = []
        self._is_hopeless = False  # whether the signs of the terms alone rule out any bound
        self._assemble()
        if len(box.within) < self._count:
            self._prune()
            squared = (m for each in self._multiples if not each.constraint for m in each.basis)
            self._unbounded = [m for m in dict.fromkeys(squared) if not box.holds(m)]

    def _keys(self, monomials: Sequence[Factors]) -> np.ndarray:
        return sparse_keys(monomials, self._count)

    def _assemble(self) -> None:
        """The columns are the objective, the free coefficients, the numbers, then the matrices."""
        self._multiples.sort(key=lambda each: 0 if each.is_free else min(len(each.basis), 2))
        polys = [{(): 0.0, **self._objective.poly}]
        polys += [self._scaling[g].poly if g else {(): 1.0} for g, _ in self._multiples]
        lists: list[list[Factors]] = [
            *map(list, polys),
            [()],
            *(each.basis for each in self._multiples),
        ]
        joined = self._keys([monomial for each in lists for monomial in each])
        keys = np.split(joined, np.cumsum([len(each) for each in lists])[:-1])
        blocks, free = [], [False, *(each.is_free for each in self._multiples)]
        for poly, weight, basis, is_free in zip(polys, keys, keys[len(polys) :], free):
            coefficients = np.fromiter(poly.values(), float, len(poly))
            if is_free:
                blocks += [KeyedBlock(weight + key, coefficients, joined[:1]) for key in basis]
            else:
                blocks.append(KeyedBlock(weight, coefficients, basis))
        self._equations = Assembly(blocks)
        self._free = sum(len(each.basis) for each in self._multiples if each.is_free)
        self._sizes = [len(each.basis) for each in self._multiples if not each.is_free]
        self._constant = int(self._equations.rows_of(joined[:1])[0])
        self._varying = np.arange(self._equations.whole.shape[0]) != self._constant

    def _prune(self) -> None:
        """Drop the monomials that no certificate can use. Left in, they leave it no margin."""
        whole, scalars = self._equations.whole[self._varying], 1 + self._free
        matrix = sp.hstack([-whole[:, :scalars], whole[:, 1:]], format="csc")
        matrix.eliminate_zeros()
        pattern = Pattern(matrix, [1] * (scalars + self._free) + self._sizes)
        pattern.prune()
        self._is_hopeless = not pattern.alive[0]
        alive = iter(pattern.alive[scalars + self._free :])
        kept = [
            each if each.is_free else each._replace(basis=[m for m in each.basis if next(alive)])
            for each in self._multiples
        ]
        self._multiples = [each for each in kept if each.basis]
        self._assemble()

    @property
    def needs_margin(self) -> bool:
        return bool(self._unbounded)

    @property
    def entries(self) -> int:
        """The size of a certificate: its Gram entries, and a term of the rest for each monomial."""
        return int(sum(self._equations.whole.shape))

    def _margin(self, size: float, point: np.ndarray) -> Margin:
        rows = self._equations.rows_of(self._keys(self._unbounded))
        values = np.array([value_at({m: 1.0}, point) for m in self._unbounded]) * (rows >= 0)
        centres = np.ldexp(np.rint(np.ldexp(values, _CENTRE_BITS)), -_CENTRE_BITS)
        return Margin(size, dict(zip(self._unbounded, centres.tolist())))

    def prepare(self, accuracy: Accuracy, point: np.ndarray) -> None:
        """Set the margin, with its centre at a point, and choose the back ends."""
        size, solver, self._tolerance = accuracy
        self.margin = self._margin(size, point)
        whole, centres = self._equations.whole, np.array([*self.margin.centres.values()])
        target = whole[:, :1].toarray().ravel()
        keys = self._keys(self._unbounded)
        self._target, self._squares = target, self._equations.rows_of(2 * keys)
        np.add.at(target, self._squares, -size)
        np.add.at(target, self._equations.rows_of(keys), 2 * size * centres)
        self._offset = target[self._constant] - size * centres @ centres
        self._cost = whole[[self._constant], 1:].toarray().ravel()
        matrices = tuple(size for size in self._sizes if size > 1)
        shape = self._free, len(self._sizes) - len(matrices), matrices
        conic = Conic(whole[self._varying][:, 1:], target[self._varying], self._cost, *shape)
        self._pieces = pieces.split(conic, solver)
        self.step_seconds = sum(backends.step_seconds(p.conic, p.backend) for p in self._pieces)
        self.bytes = sum(map(pieces.memory, self._pieces))

    def solve(self, deadline: Deadline, n_jobs: int | None = None) -> Solved | None:
        if self._is_hopeless:
            return None
        solution = pieces.solve(self._pieces, deadline, self._tolerance, n_jobs)
        if not len(solution.x):
            return None
        values = np.append(np.insert(-solution.y, self._constant, 1), np.nan)
        parts, start = [], 0
        forces: dict[Constraint, float] = {}
        for each in self._multiples:
            size = len(each.basis)
            packed = solution.x[start : start + (size if each.is_free else size * (size + 1) // 2)]
            start += len(packed)
            parts.append((each, packed if each.is_free else unpack(packed, size)))
            if each.constraint:
                forces[each.constraint] = forces.get(each.constraint, 0) + np.abs(packed).max()
        moments = SparseMoments(
            self._count,
            lambda monomials: values[self._equations.rows_of(self._keys(monomials))],
            self._cliques,
            forces,
        )
        value = float(self._offset - self._cost @ solution.x)
        errors = (self._equations.whole @ np.append(0, solution.x) - self._target)[self._squares]
        holds = bool(errors.max(initial=0) <= self.margin.size / 2)
        return Solved(value, parts, self.margin, holds, moments, self.entries)
