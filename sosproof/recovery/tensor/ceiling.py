"""The stopping rule of Theorem 4.3, proved: away from the components found, P stays below t.

With gᵢ = c‖aᵢ‖²‖u‖² − ⟨aᵢ,u⟩², which is nonnegative where Cor(aᵢ, u) ≤ c, the relaxation is

    minimise t  with  t‖u‖ᵈ − P = σ₀ + Σ σᵢgᵢ,  each σ a sum of squares.

The multipliers σᵢ are rounded first, and t is then read from a Gram matrix of P + Σ σᵢgᵢ. So a
rough solution of the SDP costs a little in t, and never the proof.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import sympy
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.errors import InputError, SolverError
from sosproof.exact.rings import Poly
from sosproof.kernel.expansion import Budget, expand
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ONE, Term, number
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.recovery import checks
from sosproof.recovery.tensor.rational import FormRing, Squares, decade, decimal, rounded_up
from sosproof.recovery.tensor.reading import check_certifiable
from sosproof.sdp import backends, forms
from sosproof.sdp.conic import Conic, triangle, unpack
from sosproof.syntax.symbolic import rational

#: The most entries in the Gram matrices of all the multipliers: 47 components at n = 20, order 4.
MAX_MULTIPLIERS = 10_000
#: The room left for rounding, as a share of t.
MARGIN = 0.004
#: A t nearer to 0 than this share of the form's size gets the room of one that far away.
NEAR_ZERO = 1e-3
#: The tolerance of SCS. A tighter one gains under 1% in t, in several times as long.
TOLERANCE = 1e-4
#: The multipliers' coefficients are multiples of one over this.
DENOMINATOR = 10**5


@dataclass(frozen=True, eq=False)
class Ceiling:
    """`certificate` proves P(u) ≤ `value` at each unit u within Cor `cor` of no component.

    `least` is the relaxation's value in floating point, and `heights` has P at each component.
    `str()` says in words what the bound shows.
    """

    value: sympy.Rational
    certificate: Certificate
    cor: sympy.Rational
    least: float
    heights: np.ndarray

    @property
    def conclusive(self) -> bool:
        """Whether the bound is under every component's height, so that none so high was missed."""
        return bool(np.all(float(self.value) < self.heights))

    def __repr__(self) -> str:
        return f"<Ceiling: value = {self.value}>"

    def __str__(self) -> str:
        value, count = float(self.value), len(self.heights)
        proved = (
            f"Proved: the form is at most {value:.4g} at every unit vector whose Cor with each "
            f"component is at most {float(self.cor):g}."
        )
        if not count:
            return proved
        lowest, below = self.heights.min(), int(np.sum(self.heights <= value))
        if not below:
            return (
                f"{proved} The lowest component reaches {lowest:.4g}, so none as high was missed."
            )
        verdict = (
            "This shows nothing: no component is higher."
            if below == count
            else f"This does not show that none was missed: {below} of {count} are no higher."
        )
        cause = (
            "A ceiling says nothing of negative weights; decompose -T for those."
            if lowest < 0
            else "A lower cor, a whitened tensor or a higher order may do better."
        )
        return f"{proved} {verdict} {cause}"


def prove_ceiling(
    source: Any, variables: Sequence[sympy.Symbol], order: int, components: np.ndarray, cor: Any
) -> Ceiling:
    """The ceiling of an array or a polynomial away from unit rows, with floats read as decimals."""
    ring = FormRing(variables, order)
    _check(ring, len(components), cor)
    given, exact_cor = ring.read(source), decimal(cor)
    (poly,) = expand([given], ring.variables, Budget())
    unit = decade(poly)
    form = ring.floating(poly / unit)
    least, gram, multipliers = _solve(form, components, float(cor), ring)
    away = [
        Relation(ring.linear(row) ** 2, "<=", exact_cor * sum(decimal(x) ** 2 for x in row))
        for row in components
    ]
    sigmas = [_rounded(matrix, unit, ring) for matrix in multipliers]
    value, certificate = _prove(given, away, sigmas, gram, unit, ring)
    heights = forms.lift(components, order) @ form * float(unit)
    return Ceiling(
        rational(value), certificate, rational(exact_cor.value), least * float(unit), heights
    )


def _check(ring: FormRing, count: int, cor: Any) -> None:
    check_certifiable(ring.n, ring.order)
    if not 0 < checks.nonnegative_number(cor, "cor") <= 1:
        raise InputError(f"cor={cor} is out of range. Pass a squared cosine in (0, 1].")
    entries = count * math.comb(forms.dimension(ring.n, ring.order // 2 - 1) + 1, 2)
    if entries > MAX_MULTIPLIERS:
        raise InputError(
            f"A ceiling away from {count} components needs multipliers with {entries:,} entries, "
            f"and the limit is {MAX_MULTIPLIERS:,}. Use fewer components or dimensions."
        )


def _gram_map(n: int, degree: int) -> sp.csc_array:
    """The map from a packed Gram matrix on the monomials of this degree to its form."""
    i, j, scale = triangle(forms.dimension(n, degree))
    index, weight = forms.products(n, degree, degree)
    return sp.csc_array((weight[i, j] * scale, (index[i, j], np.arange(len(i)))))


def _product_map(quadric: np.ndarray, n: int, degree: int) -> sp.csc_array:
    """The map that multiplies a form of this degree by `quadric`."""
    index, weight = forms.products(n, 2, degree)
    columns = np.indices(index.shape)[1]
    return sp.csc_array(((quadric[:, None] * weight).ravel(), (index.ravel(), columns.ravel())))


def _solve(
    form: np.ndarray, components: np.ndarray, cor: float, ring: FormRing
) -> tuple[float, np.ndarray, list[np.ndarray]]:
    """The least t, an approximate Gram matrix of P + Σ σᵢgᵢ, and that of each σᵢ."""
    n, order, half = ring.n, ring.order, ring.order // 2
    quadrics = cor * forms.norm_power(n, 2) - forms.lift(components, 2)
    multiplier = _gram_map(n, half - 1)
    blocks = [_gram_map(n, half), *(_product_map(g, n, order - 2) @ multiplier for g in quadrics)]
    sizes = forms.dimension(n, half), *[forms.dimension(n, half - 1)] * len(components)
    # If every unit vector is near a component then any t will do, so t is kept above −2‖P‖.
    rows = [[-forms.norm_power(n, order)[:, None], None, *blocks]]
    rows.append([np.ones((1, 1)), -np.ones((1, 1)), *[None] * len(blocks)])
    matrix = sp.block_array(rows, format="csc")
    right = -np.append(form, 2 * np.linalg.norm(form))
    conic = Conic(matrix, right, np.eye(1, matrix.shape[1])[0], 1, 1, sizes)
    solution = backends.solve(conic, Deadline(math.inf), "scs", tolerance=TOLERANCE)
    if not solution.x.size:
        raise SolverError("The relaxation of the ceiling could not be solved.", solution.status)
    first, *others = (unpack(solution.x[span], size) for span, size in conic.blocks())
    return float(solution.x[0]), solution.x[0] * np.eye(len(first)) - first, others


def _rounded(gram: np.ndarray, unit: fmpq, ring: FormRing) -> Squares:
    """Squares near `unit` times the multiplier with this Gram matrix, which is often singular."""
    degree = ring.order // 2 - 1
    values, vectors = np.linalg.eigh(gram)
    factor = (vectors * np.sqrt(np.maximum(values, 0))).T * forms.scales(ring.n, degree)
    roots = ring.with_coefficients(np.rint(factor * DENOMINATOR).astype(np.int64).tolist(), degree)
    return [(unit / DENOMINATOR**2, root) for root in roots if not root.is_zero()]


def _prove(
    given: Term,
    away: list[Relation],
    sigmas: list[Squares],
    gram: np.ndarray,
    unit: fmpq,
    ring: FormRing,
) -> tuple[fmpq, Certificate]:
    """t, and the proof of `given` ≤ t on the unit sphere, with `sigmas` to multiply `away`."""
    on_sphere = Relation(ring.squared_norm, "==", ONE)
    poly, norm = expand([given, ring.squared_norm], ring.variables, Budget())
    facts, lifted, quotient = [], poly, ring.context.constant(0)
    for hypothesis, squares in zip(away, sigmas):
        sigma, bound = sum(w * root**2 for w, root in squares), hypothesis.rhs.value
        lifted = lifted + sigma * (bound * norm - ring.poly(hypothesis.lhs))
        quotient += sigma * bound
        facts.append(rules.multiply(ring.nonnegative(squares), rules.assume(hypothesis)))
    ball = norm ** (ring.order // 2)
    value, squares = _upper_bound(lifted, ball, gram, unit, ring)
    quotient -= value * (ball - 1) / (norm - 1)
    facts += [
        ring.nonnegative(squares),
        rules.equality(rules.assume(on_sphere), ring.term(quotient)),
    ]
    proof = rules.rewrite(rules.add(*facts), Relation(given, "<=", number(value)))
    return value, rules.lemma(proof, given=[on_sphere, *away])


def _upper_bound(
    poly: Poly, ball: Poly, gram: np.ndarray, unit: fmpq, ring: FormRing
) -> tuple[fmpq, Squares]:
    """t, and t·ball − poly as squares, from an approximate Gram matrix of poly/unit."""
    if poly.is_zero():
        return fmpq(0), []
    n, half, poly = ring.n, ring.order // 2, poly / unit
    error = ring.floating(poly) - forms.unflatten(gram, n, half, half)
    gram = gram + forms.flatten(error, n, half, half)
    values = np.linalg.eigvalsh(gram)
    room = MARGIN * max(abs(values[-1]), NEAR_ZERO * np.abs(values).max())
    value = rounded_up(values[-1] + room, 4)
    squares = ring.squares(value * ball - poly, float(value) * np.eye(len(gram)) - gram, room / 2)
    return value * unit, [(unit * weight, root) for weight, root in squares]
