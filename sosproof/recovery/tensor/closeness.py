"""Exact proofs of condition (1.5): S − τ‖u‖ᵈ ⪯ P ⪯ S + τ‖u‖ᵈ, for S = Σ wᵢ⟨aᵢ,u⟩ᵈ.

The least τ is the larger of the SOS bounds on P − S and S − P over the sphere. Each bound comes
with a Gram matrix G of its form, and τI − G is a Gram matrix of that side of the condition. A τ
slightly above both bounds makes the two definite, so that they survive rounding to rationals.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from flint import fmpq

from sosproof.exact.rings import Poly
from sosproof.kernel.expansion import Budget, expand
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import number, total
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.recovery.tensor.rational import FormRing, Squares, decade, decimal, rounded_up
from sosproof.sdp import sphere
from sosproof.syntax.symbolic import rational

#: τ over the numerical bound, before it is rounded up to three digits.
MARGIN = 1.02
#: The relative gap at which the bounds are accepted.
TOLERANCE = 5e-3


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
    ring = FormRing(variables, order)
    given, norm = ring.read(source), ring.squared_norm ** (order // 2)
    answer = total(decimal(w) * ring.linear(row) ** order for w, row in zip(weights, components))
    error, ball = expand([given - answer, norm], ring.variables, Budget())
    tau, least, sides = _two_sided_bound(error, ball, ring)
    slack = number(tau) * norm
    claims = Relation(answer - slack, "<=", given), Relation(given, "<=", answer + slack)
    lower, upper = map(rules.rewrite, map(ring.nonnegative, sides), claims)
    return Closeness(rational(tau), (lower, upper), least)


def _two_sided_bound(error: Poly, ball: Poly, ring: FormRing) -> tuple[fmpq, float, list[Squares]]:
    """τ, a bound below the least τ, and τ·ball + error and τ·ball − error as weighted squares."""
    if error.is_zero():
        return fmpq(0), 0.0, [[], []]
    unit = decade(error)
    error = error / unit
    form = ring.floating(error)
    bounds = [sphere.maximize(s * form, ring.n, ring.order, tolerance=TOLERANCE) for s in (-1, 1)]
    tau = rounded_up(MARGIN * max(bound.upper for bound in bounds), 3)
    sides = []
    for sign, bound in zip((-1, 1), bounds):
        gram = float(tau) * np.eye(len(bound.gram)) - bound.gram
        squares = ring.squares(tau * ball - sign * error, gram, float(tau) * (MARGIN - 1) / 2)
        sides.append([(unit * weight, root) for weight, root in squares])
    return tau * unit, max(bound.value for bound in bounds) * float(unit), sides
