"""From a solved relaxation to a certificate, one block at a time.

Each Gram matrix is factored and the factor rounded, which gives exact squares. What they leave of
the objective is tiny, and is absorbed term by term: 2pq·ab ≥ −p²a² − q²b², and each −a² is paid for
by a's bound in the box, or else out of the margin. Only the terms that no square reaches, as in a
linear program, are matched exactly.
"""

from collections import defaultdict
from itertools import combinations_with_replacement

import numpy as np
from flint import fmpq, fmpz_mat

from sosproof.deadline import Deadline
from sosproof.exact.linear import solve_sparse
from sosproof.exact.rings import exactly
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.points.snapping import below
from sosproof.prover.sparse.box import Box
from sosproof.prover.sparse.hierarchy import Multiple
from sosproof.prover.sparse.problem import (
    Constraint,
    Factors,
    SparsePoly,
    SparseProblem,
    multiplied,
    times,
)
from sosproof.prover.sparse.program import Margin
from sosproof.prover.sparse.scaling import Scaling, log2, two_to
from sosproof.prover.sparse.terms import halves

BITS = 44  # after the point, in the scaled problem
# An eigenvalue or a multiplier under this is the solver's way of saying 0. A margin absorbs less.
_UNUSED_IN_BOX, _UNUSED = 1e-10, 1e-12
_SHORT = fmpq(1, 10**9)  # relative: what the bound gives up to be a short decimal


class Rounding:
    """Throughout, the objective is the sum of the `facts` and the `rest`.

    `shift` is that of the scaled objective.
    """

    def __init__(self, problem: SparseProblem, box: Box, scaling: Scaling, shift: int) -> None:
        self._problem, self._box, self._scaling, self._shift = problem, box, scaling, shift
        self._facts: list[Certificate] = []
        self._rest: SparsePoly = defaultdict(fmpq, problem.objective)
        self._pairs: dict[Factors, tuple[Factors, Factors]] = {}
        self._factors: dict[tuple[Constraint, Factors], fmpq] = {}  # the multiples without squares
        self._centres: SparsePoly = {}
        self._unused = _UNUSED_IN_BOX if len(box.within) == len(problem.variables) else _UNUSED

    def _raise(self, g: Constraint, monomial: Factors, change: fmpq) -> None:
        self._factors[g, monomial] += change
        for m, c in g.poly.items():
            self._rest[times(m, monomial) if monomial else m] -= change * c

    def _pair(self, monomial: Factors) -> tuple[Factors, Factors] | None:
        return halves(monomial) if self._box.holds(monomial) else self._pairs.get(monomial)

    def _settle_factors(self, deadline: Deadline) -> bool:
        """Adjust them so that nothing is left of the terms that no square reaches, and use them."""
        rows: dict[Factors, dict[tuple[Constraint, Factors], fmpq]]
        if rows := {m: {} for m in self._rest if self._pair(m) is None}:
            for g, monomial in self._factors:
                for m, c in g.poly.items():
                    rows.get(times(m, monomial), {})[g, monomial] = c
        changes = solve_sparse(
            [(row, self._rest[m]) for m, row in rows.items()],
            lambda unknown, c: (unknown[0].sign == "==", abs(c * self._factors[unknown])),
            deadline,
        )
        for (g, monomial), change in (changes or {}).items():
            self._raise(g, monomial, change)
        multipliers: dict[Constraint, SparsePoly] = defaultdict(dict)
        for (g, monomial), factor in self._factors.items():
            if factor:
                multipliers[g][monomial] = factor
        for g, poly in multipliers.items():
            if g.sign == "==":
                self._facts.append(rules.equality(g.proof(), self._problem.term(poly)))
            elif poly[()] < 0:
                return False
            else:
                self._facts.append(g.scaled(poly[()]))
        return changes is not None

    def _take(self, fact: Certificate, poly: SparsePoly, factor: fmpq | int = 1) -> None:
        self._facts.append(fact)
        for monomial, c in poly.items():
            self._rest[monomial] -= factor * c

    def take_square(self, weight: fmpq, root: SparsePoly) -> None:
        self._take(self._problem.square(weight, root), multiplied(root, root), weight)

    def take(self, multiple: Multiple, values: np.ndarray) -> None:
        """Round a multiple, given its Gram matrix or its coefficients."""
        g, basis = multiple
        shift = self._shift - (self._scaling[g].shift if g else 0)
        shifts = np.array([self._scaling.shift(monomial) for monomial in basis])
        if not g and not all(map(self._box.holds, basis)):
            for a, b in combinations_with_replacement(basis, 2):
                self._pairs.setdefault(times(a, b), (a, b))
        if np.abs(values).max() < self._unused and not multiple.is_free:
            return
        if g and (multiple.is_free or basis == [()]):
            whole = np.rint(np.ldexp(values if multiple.is_free else values[0].clip(0), BITS))
            for m, c, k in zip(basis, whole, shifts.tolist()):
                self._factors[g, m] = fmpq(0)
                self._raise(g, m, int(c) * two_to(shift - BITS - k))
            return
        eigenvalues, axes = np.linalg.eigh(values)
        if not (kept := eigenvalues > self._unused).any():
            return
        triangle = np.linalg.qr((axes[:, kept] * np.sqrt(eigenvalues[kept])).T, mode="r")
        whole = np.ldexp(np.rint(np.ldexp(triangle, BITS)), shifts.max() - shifts)
        self._take_rows(multiple, whole, two_to(shift - 2 * (BITS + int(shifts.max()))))

    def _take_rows(self, multiple: Multiple, whole: np.ndarray, weight: fmpq) -> None:
        """The constraint times weight·Σ (row·basis)², for rows of whole numbers."""
        (g, basis), rows = multiple, [[int(c) for c in row] for row in whole.tolist()]
        factor = fmpz_mat(rows)
        gram = (factor.transpose() * factor).tolist()
        poly: SparsePoly = defaultdict(fmpq)
        for i, j in combinations_with_replacement(range(len(basis)), 2):
            poly[times(basis[i], basis[j])] += gram[i][j] * (1 if i == j else 2)
        squares = rules.add(*(rules.square(self._problem.term(dict(zip(basis, r)))) for r in rows))
        if g:
            squares, poly = rules.multiply(squares, g.proof()), multiplied(poly, g.poly)
        self._take(rules.scale(weight, squares), poly, weight)

    def _centred(self, m: Factors, factor: fmpq) -> SparsePoly:
        return {m: factor, (): -factor * self._centres[m]} if m in self._centres else {m: factor}

    def _take_margin(self, margin: Margin) -> SparsePoly:
        """Set it aside, and return the weight of each (m − centre)²."""
        size, spare = exactly(margin.size), {}
        for m, scaled in margin.centres.items():
            unit = two_to(self._scaling.shift(m))
            self._centres[m] = centre = exactly(scaled) * unit
            spare[m] = size * two_to(self._shift) / unit**2
            for monomial, c in ((times(m, m), 1), (m, -2 * centre), ((), centre**2)):
                self._rest[monomial] -= spare[m] * c
        return spare

    def _take_products(self, spare: SparsePoly, deadline: Deadline) -> SparsePoly:
        """Make a square of each product in the rest. Returns the weights of the squares left."""
        diagonal, shift = defaultdict(fmpq, spare), self._scaling.shift
        for (a, b), c in self._as_form().items():
            deadline.check()
            if a == b:
                diagonal[a] += c
            elif c:
                # A linear term takes a fixed part of the margin, and so costs only its own square.
                is_linear = not a and b in spare
                cost = log2(spare[b] / 4) if is_linear else log2(c / 2) + shift(a) - shift(b)
                q = two_to(round(cost / 2))
                p = c / (2 * q)
                root = defaultdict(fmpq, self._centred(b, q))
                for monomial, coefficient in self._centred(a, p).items():
                    root[monomial] += coefficient
                self._facts.append(rules.square(self._problem.term(root)))
                diagonal[a] -= p**2
                diagonal[b] -= q**2
        return diagonal

    def finish(self, margin: Margin, deadline: Deadline) -> tuple[fmpq, Certificate] | None:
        """The bound and its proof, unless the rest is more than the box and the margin absorb."""
        spare = self._take_margin(margin)
        if not self._settle_factors(deadline):
            return None
        diagonal = self._take_products(spare, deadline)
        bound = diagonal.pop((), fmpq(0))
        for m, c in diagonal.items():
            if c > 0:
                self._facts.append(self._problem.square(c, self._centred(m, fmpq(1))))
            elif c < 0:
                if not self._box.holds(m):
                    return None
                ceiling = self._box.ceiling(m)
                self._facts.append(ceiling.scaled(-c))
                bound += c * ceiling.poly.get((), 0)
        lower = _shortened(bound, two_to(self._shift))
        whole = rules.add(*self._facts, rules.constant(bound - lower))
        return lower, rules.rewrite(whole, self._problem.at_least(lower))

    def _as_form(self) -> dict[tuple[Factors, Factors], fmpq]:
        """The rest as a quadratic form in monomials less their centres, with 1 first in a pair."""
        form: dict[tuple[Factors, Factors], fmpq] = defaultdict(fmpq)
        centres = self._centres
        for monomial, c in self._rest.items():
            if not (c and (pair := self._pair(monomial))):
                continue
            a, b = sorted(pair)
            form[a, b] += c
            if centres:
                form[(), a] += c * centres.get(b, 0)
                form[(), b] += c * centres.get(a, 0)
                form[(), ()] += c * centres.get(a, 0) * centres.get(b, 0)
        return form


def _shortened(bound: fmpq, unit: fmpq) -> fmpq:
    """The bound if it is short, or else a decimal just under it."""
    return bound if bound.q <= 1000 else below(bound, _SHORT * max(abs(bound), min(unit, 1)))
