"""Exact proofs of condition (1.5): S − τ‖u‖ᵈ ⪯ P ⪯ S + τ‖u‖ᵈ, for S = Σ wᵢ⟨aᵢ,u⟩ᵈ.

The least τ is the larger of the SOS bounds on P − S and S − P over the sphere. Each bound comes
with a Gram matrix G of its form, and τI − G is a Gram matrix of that side of the condition. A τ
slightly above both bounds makes the two definite, so that they survive rounding to rationals.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from flint import fmpq

from sosproof.errors import SolverError
from sosproof.exact import psd
from sosproof.exact.rings import Poly, Ring
from sosproof.kernel.expansion import Budget, expand
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import Term, number, total
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.recovery.tensor.reading import form_of, monomial_rows
from sosproof.sdp import forms, sphere
from sosproof.syntax.reading import read_terms
from sosproof.syntax.symbolic import from_expression, from_symbol, rational

#: τ over the numerical bound, before it is rounded up to three digits.
MARGIN = 1.02
#: The relative gap at which the bounds are accepted.
TOLERANCE = 5e-3

Squares = list[tuple[fmpq, Poly]]


@dataclass(frozen=True, eq=False)
class Closeness:
    """`certificates` prove S − τ‖u‖ᵈ ≤ P and P ≤ S + τ‖u‖ᵈ, in that order, as sums of squares.

    `least` is a numerical lower bound on every τ that such a proof can reach.
    """

    tau: sympy.Rational
    certificates: tuple[Certificate, Certificate]
    least: float

    def __repr__(self) -> str:
        return f"<Closeness: tau = {self.tau}>"


def prove_closeness(
    source: Any,
    variables: Sequence[sympy.Symbol],
    order: int,
    weights: np.ndarray,
    components: np.ndarray,
) -> Closeness:
    """Condition (1.5) between a tensor and a decomposition, with floats read as decimals."""
    ring = Ring([from_symbol(symbol) for symbol in variables])
    if isinstance(source, np.ndarray):
        given = ring.term(_array_polynomial(source, ring))
    else:
        (given,) = read_terms([source], ring.variables)
    answer = total(_exact(w) * _linear(row, ring) ** order for w, row in zip(weights, components))
    norm = total(u**2 for u in ring.variables) ** (order // 2)
    error, ball = expand([given - answer, norm], ring.variables, Budget())
    tau, least, sides = _squares(error, ball, len(variables), order)
    slack = number(tau) * norm
    claims = Relation(answer - slack, "<=", given), Relation(given, "<=", answer + slack)
    lower, upper = (
        rules.rewrite(
            rules.add(*(rules.scale(w, rules.square(ring.term(root))) for w, root in squares)),
            claim,
        )
        for squares, claim in zip(sides, claims)
    )
    return Closeness(rational(tau), (lower, upper), least)


def _exact(value: Any) -> Term:
    """An entry as a number: a float is the shortest decimal that gives the same double."""
    if isinstance(value, np.floating):
        value = float(value)
    return number(int(value)) if isinstance(value, int | np.bool) else from_expression(value)


def _linear(row: np.ndarray, ring: Ring) -> Term:
    return total(_exact(entry) * u for entry, u in zip(row, ring.variables) if entry)


def _array_polynomial(array: np.ndarray, ring: Ring) -> Poly:
    """Σ T[i, j, …]·uᵢuⱼ⋯ over every entry, since rounding may make permuted entries differ."""
    n, order = len(array), array.ndim
    size = forms.dimension(n, order)
    numbered = forms.to_tensor(np.arange(size) * forms.scales(n, order), n, order)
    # Few entries are distinct, and each is converted once.
    counts: Counter[tuple[int, Any]] = Counter()
    for places, entries in zip(np.rint(numbered).astype(int), array):
        counts.update(zip(places.ravel().tolist(), entries.ravel().tolist()))
    sums = [fmpq(0)] * size
    for (place, entry), count in counts.items():
        sums[place] += count * _exact(entry).value
    return ring.context.from_dict(dict(zip(map(tuple, forms.exponents(n, order).tolist()), sums)))


def _squares(error: Poly, ball: Poly, n: int, order: int) -> tuple[fmpq, float, list[Squares]]:
    """τ, a bound below the least τ, and τ·ball + error and τ·ball − error as weighted squares."""
    if error.is_zero():
        return fmpq(0), 0.0, [[], []]
    # Work in units of a power of ten near the error, which may be past the range of a double.
    largest = max(map(abs, error.coeffs()))
    unit = fmpq(10) ** math.floor(math.log10(int(largest.p)) - math.log10(int(largest.q)))
    error = error / unit
    form = form_of(error.monoms(), np.array(error.coeffs(), dtype=float), n, order)
    bounds = [sphere.maximize(sign * form, n, order, tolerance=TOLERANCE) for sign in (-1, 1)]
    tau = _rounded_up(MARGIN * max(bound.upper for bound in bounds))
    sides = []
    for sign, bound in zip((-1, 1), bounds):
        gram = float(tau) * np.eye(len(bound.gram)) - bound.gram
        squares = _rounded_squares(tau * ball - sign * error, gram, tau / 100, n, order // 2)
        sides.append([(unit * weight, root) for weight, root in squares])
    return tau * unit, max(bound.value for bound in bounds) * float(unit), sides


def _rounded_squares(form: Poly, gram: np.ndarray, room: fmpq, n: int, half: int) -> Squares:
    """`form` as weighted squares, from a Gram matrix in the scaled basis that exceeds `room`·I.

    The basis is complete, so unlike the prover's rounding this solves no linear system.
    """
    context, scales = form.context(), forms.scales(n, half)
    exponents = list(map(tuple, forms.exponents(n, half).tolist()))

    def root(vector: psd.Vector) -> Poly:
        return context.from_dict({exponents[i]: entry for i, entry in vector.items()})

    def remainder(weight: fmpq, rows: list[list[int]]) -> psd.Quadratic:
        rest = form - weight * sum(root(psd.sparse(row)) ** 2 for row in rows)
        # Each monomial is split into its variables at even places and those at odd ones, so a
        # square falls on the diagonal.
        factors = monomial_rows(rest.monoms(), n, 2 * half)
        first, second = (forms.locate(n, factors[:, start::2]).tolist() for start in (0, 1))
        return dict(zip(zip(first, second), rest.coeffs()))

    squares = psd.round_gram(gram * np.outer(scales, scales), float(room) * scales**2, remainder)
    if squares is None:
        raise SolverError("The Gram matrix of the residual could not be rounded to rationals.")
    return [(weight, root(vector)) for weight, vector in squares]


def _rounded_up(value: float) -> fmpq:
    """The next decimal of three digits."""
    step = fmpq(10) ** (math.floor(math.log10(value)) - 2)
    return math.ceil(value / float(step) - 1e-6) * step
