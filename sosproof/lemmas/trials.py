"""The conclusions about pseudo-expectations, tried on ones that the SDP returns.

This is floating point: it can expose a misreading of a certificate, and proves nothing. Each trial
returns a sentence on what it saw, or raises CertificateError.
"""

from functools import cache
from typing import Any

import numpy as np
from flint import fmpq

from sosproof.errors import CertificateError
from sosproof.kernel.terms import Term
from sosproof.lemmas import decomposition, refined
from sosproof.lemmas.holder import holder_lift
from sosproof.lemmas.models import Dictionary, Distribution
from sosproof.lemmas.steps import at_most, dot, equal, power_sum, variables
from sosproof.sdp.moments.expectation import PseudoExpectation
from sosproof.sdp.moments.solving import pseudo_expectation
from sosproof.syntax.symbolic import to_expression, to_relational

TOLERANCE = 1e-6
SAMPLES = 20_000
U = variables("u", 3)


def compare(left: str, large: float, right: str, small: float) -> str:
    """The sentence that `large` ≥ `small`, if the solver's tolerance allows it."""
    if not large >= small - TOLERANCE * max(1, abs(small)):
        raise CertificateError(f"A trial failed: {left} = {large:.6g} < {right} = {small:.6g}.")
    return f"{left} = {large:.4g} >= {right} = {small:.4g}"


def _on_sphere(objective: Term, u: list[Term], degree: int, *others: Any) -> PseudoExpectation:
    given = [to_relational(each) for each in (equal(power_sum(u, 2), 1), *others)]
    return pseudo_expectation(to_expression(objective), given, degree=degree)


def _mean(pe: PseudoExpectation, term: Term) -> float:
    return float(pe(to_expression(term)))


@cache
def _improper() -> PseudoExpectation:
    """No distribution has these moments: Motzkin's nonnegative form gets a negative mean."""
    x, y, z = (entry**2 for entry in U)
    negated = 3 * x * y * z - x * y * (x + y) - z**3
    pe = _on_sphere(negated, U, 6)
    compare("-pE Motzkin", _mean(pe, negated), "a clear margin", 1000 * TOLERANCE)
    return pe


_IMPROPER = "On a pseudo-distribution of degree 6 that is no distribution, "


def lift(A: Dictionary, d: int, s: int) -> str:
    small, _, large = holder_lift(A.v, d, s).relation
    pe = _on_sphere(small - large, A.u, d * s)
    seen = compare("pE right side", _mean(pe, large), "pE left side", _mean(pe, small))
    return f"At v = A^T u for {A}, on the worst pseudo-distribution of degree {d * s}, {seen}."


def two_moments() -> str:
    pe = _improper().reweigh(to_expression((1 + U[0] + U[1]) ** 2))
    points = np.c_[np.ones(SAMPLES), pe.sample(SAMPLES, random_state=0)]
    wanted = [[_mean(pe, a * b) for b in (U[0] ** 0, *U)] for a in (U[0] ** 0, *U)]
    error = np.abs(points.T @ points / SAMPLES - wanted).max()
    compare("six standard errors", 6 / SAMPLES**0.5, "the largest error of a moment", error)
    return f"{_IMPROPER}reweighed, {SAMPLES:,} samples match two moments to within {error:.2g}."


def reweigh() -> str:
    pe, w, p = _improper(), (U[0] + 2 * U[1]) ** 2 + U[2] ** 2, (U[0] * U[1]) ** 2
    new = pe.reweigh(to_expression(w))
    error = abs(_mean(new, p) - _mean(pe, w * p) / _mean(pe, w))
    compare("the tolerance", 0, "the error of the reweighing formula", error)
    least = np.linalg.eigvalsh(new.moment_matrix)[0]
    compare("the least eigenvalue", least, "zero", 0)
    return (
        f"{_IMPROPER}the reweighed moment matrix of degree {new.degree} is positive semidefinite."
    )


def boost(c: list[fmpq], M: int) -> str:
    pe, k, alpha = _improper(), 4, dot(c, U)
    w, rho = (alpha**2 + fmpq(1, M)) ** (k // 2), _mean(pe, alpha**k)
    gain = _mean(pe, w * alpha**2) / _mean(pe, w)
    bound = max(1 - 2 / M - (1 - 1 / M) ** (k // 2) / rho, rho ** (2 / k) - 1 / M)
    seen = compare("pE W <c,u>^2 / pE W", gain, "the better bound", bound)
    return f"{_IMPROPER}with k = {k} and M = {M}, {seen}."


def gaussian_round(c: list[fmpq], epsilon: fmpq) -> str:
    alpha = dot(c, U) ** 2
    pe = _on_sphere(alpha, U, 2, at_most(alpha, 1 - epsilon))
    compare("pE <c,u>^2", _mean(pe, alpha), "1 - eps", float(1 - epsilon))
    xi = pe.sample(SAMPLES, random_state=0)
    cor = (xi @ np.array(c, dtype=float)) ** 2 / (xi**2).sum(axis=1)
    share = np.mean(cor >= float(1 - 2 * epsilon))
    seen = compare("the share with Cor >= 1 - 2 eps", share, "1/12", 1 / 12)
    return f"With eps = {epsilon} and {SAMPLES:,} samples, {seen}."


def column(A: Dictionary, d: int, s: int, rho: fmpq) -> str:
    norm, _, bound = decomposition.column(A, d, s, rho).relation
    pe = _on_sphere(-norm, A.u, d * s, at_most(rho, power_sum(A.v, d)))
    compare("pE |A^T u|_k^k", _mean(pe, norm), "(rho/sigma)^s", float(bound.value))
    best = max(_mean(pe, v ** ((d - 2) * s)) for v in A.v)
    seen = compare("pE <c,u>^k", best, "(rho/sigma)^s/m", float(bound.value) / len(A.v))
    return f"On the worst pseudo-distribution of degree {d * s}, some column has {seen}."


def sample_boost(A: Dictionary, x: Distribution, k: int) -> str:
    pe = _on_sphere(power_sum(A.v, 4), A.u, 2 + 4 * k)
    i = int(np.argmax([_mean(pe, v**2) for v in A.v]))
    alpha, tau = A.v[i] ** 2, x.niceness(4) * A.sigma
    compare("pE alpha", _mean(pe, alpha), "tau^k", float(tau**k))
    rho = _mean(pe, alpha ** (1 + 2 * k)) / _mean(pe, alpha)
    w = refined.product_sandwich(A, x, 1 + k, i).conclusions[0].rhs
    gain, bound = _mean(pe, w * alpha**k) / _mean(pe, w), rho / float(refined.series(k, tau) + tau)
    seen = compare("pE W alpha^k / pE W", gain, "rho/C", bound)
    return f"On the pseudo-distribution that maximises |A^T u|_4^4, {seen}."


def averaging(A: Dictionary, k: int, rho: fmpq, epsilon: fmpq) -> str:
    norm, premise = power_sum(A.v, 2 + 2 * k), (1 + epsilon) * rho * A.sigma
    pe = _on_sphere(norm, A.u, 2 + 2 * k)
    compare("the maximum", _mean(pe, norm), "(1 + eps) rho sigma", float(premise))
    heavy = [v for v in A.v if _mean(pe, v**2) >= float(epsilon * rho) / len(A.v)]
    best = max((_mean(pe, v ** (2 + 2 * k)) / _mean(pe, v**2) for v in heavy), default=0.0)
    seen = compare("pE alpha^(1+k) / pE alpha", best, "rho", float(rho))
    return (
        f"With eps = {epsilon}, where the norm is largest, a column that is not light has {seen}."
    )
