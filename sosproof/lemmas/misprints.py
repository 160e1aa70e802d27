"""Exact counterexamples to what the paper prints. Each is computed, and fails if it is none."""

from collections.abc import Sequence
from itertools import count
from math import comb
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from sosproof.errors import CertificateError
from sosproof.exact.rings import Ring
from sosproof.kernel.evaluation import evaluate
from sosproof.kernel.relations import COMPARE
from sosproof.kernel.terms import Term
from sosproof.lemmas.models import Dictionary, Distribution, expectation, gaussian_moments
from sosproof.lemmas.steps import dot, power_sum, variables


class Misprint(NamedTuple):
    """The `printed` relation, `where` it fails, and the false `left op right` that it gives."""

    printed: str
    where: str
    left: fmpq
    op: str
    right: fmpq


def refuted(printed: str, where: str, left: fmpq, op: str, right: fmpq) -> Misprint:
    if COMPARE[op](left, right):
        raise CertificateError(f"{where} is no counterexample to {printed}: {left} {op} {right}.")
    return Misprint(printed, where, fmpq(left), op, fmpq(right))


def _value(term: Term, A: Dictionary, u: Sequence[fmpq | int]) -> fmpq:
    return evaluate([term], dict(zip(A.u, map(fmpq, u))))[0]


def dictionary() -> Misprint:
    A = Dictionary([[1], [1]])
    where = f"two equal columns, so sigma = {A.sigma}, and u that column; both sides squared"
    left = _value(power_sum(A.v, 2), A, [1]) ** 2
    return refuted("sum <a_i,u>^2 <= sqrt(sigma)", where, left, "<=", A.sigma)


def monomial(w: int = 2, alpha: int = 2) -> Misprint:
    printed = "w^alpha <= sum (alpha_i/|alpha|) w_i"
    where = f"one variable, w = {w}, alpha = ({alpha})"
    return refuted(printed, where, fmpq(w) ** alpha, "<=", fmpq(alpha, alpha) * w)


def niceness(d: int = 6) -> Misprint:
    x = Distribution.signed([[1, 1]])
    return refuted(
        "E x^alpha <= (E x_i^(d/2) x_j^(d/2))^(4/d)",
        f"independent signs, d = {d}, alpha = ({d - 2}, 2); both sides to the power d",
        x.moment([d - 2, 2]) ** d,
        "<=",
        x.moment([d // 2, d // 2]) ** 4,
    )


def moment_sandwich() -> Misprint:
    """The fewest equal columns for which the bound with σ in place of σᵈ fails at d = 4."""
    d, p = 4, fmpq(1, 10)
    pair = Distribution.signed(
        [[1, 1], [1, 0], [0, 1], [0, 0]], [p**2, *[p - p**2] * 2, (1 - p) ** 2]
    )
    tau = pair.niceness(d)
    for m in count(2):
        # The law of a sum of m independent coordinates, shifted by m.
        law = (fmpq_poly([p / 2, 1 - p, p / 2]) ** m).coeffs()
        left = sum(chance * (value - m) ** d for value, chance in enumerate(law)) / p
        if left > (right := m + tau * m * d**d):
            break
    return refuted(
        "E <Ax,u>^d <= |A^T u|_d^d + tau sigma d^d |u|^d",
        f"n = 1, u = 1, sigma = {m} equal columns, d = {d}, independent coordinates, tau = {tau}",
        left,
        "<=",
        right,
    )


def boost() -> Misprint:
    """The second step of (5.2) needs e^(−k/2M) ≤ e^(−1/2εM)·Ẽ W. Rationals bound both sides."""
    epsilon, k = fmpq(1, 10), 100
    # The paper's M is 10·ln 10, and e² < 10. Both bounds use 1 − x ≤ e⁻ˣ ≤ 1/(1 + x).
    least_m = 2 / epsilon
    return refuted(
        "e^(-k/2M) <= e^(-1/(2 eps M)) pE W, the second step of (5.2)",
        f"eps = {epsilon}, k = {k}, M = ln(1/eps)/eps and one point with <c,u>^2 = e^(-2 eps); "
        "the left side rounded down and the right side up",
        (1 - 1 / least_m) ** (k // 2),
        "<=",
        (1 / (1 + 2 * epsilon) + 1 / least_m) ** (k // 2),
    )


def second_moment(M: int = 2) -> Misprint:
    """A bracket of (5.3) is at most (s² + |s|)² at u = sc: as a polynomial, a quartic in s."""
    values = [(s**2 + fmpq(abs(s), M)) ** 2 for s in range(-3, 4)]
    return refuted(
        "(<c,u>^2 + |u|/M)^2 is a polynomial, so that its sixth differences vanish",
        f"M = {M} and u = s c for s = -3, ..., 3",
        sum((-1) ** i * comb(6, i) * value for i, value in enumerate(values)),
        "==",
        fmpq(0),
    )


def ratio() -> Misprint:
    x, epsilon, lam = Distribution([[0, 1], [1, 1]], ["9/10", "1/10"]), fmpq(1, 10), 2
    bad = sum(p * b for p, (a, b) in zip(x.probabilities, x.points) if a > lam * epsilon * b)
    where = f"B = 1, A = 1 with probability eps = {epsilon} and else 0, e^delta = {lam}"
    return refuted("E 1_bad B >= e^(-delta) E B", where, bad, ">=", x.moment([0, 1]) / lam)


def sample_mean() -> Misprint:
    A, x = Dictionary([[1, 0], [0, 1]]), Distribution.signed([[1, 0], [0, 1], [1, 1]])
    u = [fmpq(3, 5), fmpq(4, 5)]
    mixed = [x.moment([4, 0]), x.moment([2, 2])]
    return refuted(
        "E x_i^2 <Ax,u>^2 = sum_j E x_i^2 x_j^2 <a_i,u>^2 <a_j,u>^2",
        "A = I, u = (3/5, 4/5), i = 1, and x is (1, 0), (0, 1) or (1, 1) with random signs",
        _value(x.power(A.v, 2, [2]), A, u),
        "==",
        _value(A.v[0] ** 2 * dot(mixed, [v**2 for v in A.v]), A, u),
    )


def binomial(k: int = 3, tau: int = 1) -> Misprint:
    return refuted(
        "(alpha + tau beta)^(1+k) <= (1 + 2(1+k) tau) alpha beta^k + (tau beta)^(1+k)",
        f"alpha = beta = 1, tau = {tau}, k = {k}",
        fmpq(1 + tau) ** (1 + k),
        "<=",
        fmpq(1 + 2 * (1 + k) * tau + tau ** (1 + k)),
    )


def sample_boost(k: int = 1) -> Misprint:
    A = Dictionary([[1]])
    (v,) = A.v
    return refuted(
        "pE W <c,u>^k >= pE alpha^(1+2k)",
        f"k = {k}, W = alpha^(1+k) and the one point u = -c",
        _value(v ** (2 + 2 * k) * v**k, A, [-1]),
        ">=",
        _value(v ** (2 + 4 * k), A, [-1]),
    )


def acceptance() -> Misprint:
    """The loop's test passes at a vector that is as far from every column as can be."""
    A = Dictionary([[int(i == j) for j in range(4)] for i in range(4)])
    epsilon, d, tau, c = fmpq(1, 10), 100, fmpq(1, 100), [fmpq(1, 2)] * 4
    cor = max(_value(v**2, A, c) for v in A.v)
    return refuted(
        "P(c') < e^(-eps d) - tau for each unit c' that is far from all columns",
        f"A = I in R^4, P exact, eps = {epsilon}, d = {d}, tau = {tau} and c' = (1, 1, 1, 1)/2, "
        f"whose Cor with each column is {cor}; the right side rounded up",
        _value(power_sum(A.v, d), A, c),
        "<",
        (1 + epsilon) ** -d - tau,
    )


def noise_bound(d: int = 4) -> Misprint:
    """A bound on τ that is above 1 admits Gaussian x, whose samples hide any rotation of A."""
    x, u = variables("x", 2), variables("u", 2)
    gaussian = dict.fromkeys(x, gaussian_moments())
    tau = expectation((x[0] * x[1]) ** (d // 2), gaussian) / expectation(x[0] ** d, gaussian)
    first, second = (
        expectation(dot(x, Dictionary(atoms).v) ** d, gaussian)
        for atoms in ([[1, 0], [0, 1]], [["3/5", "4/5"], ["-4/5", "3/5"]])
    )
    return refuted(
        "dictionaries that are far apart give different moments whenever tau < 1",
        f"Gaussian x, with tau = {tau.value} at d = {d}, and A = I or its rotation by (3/5, 4/5); "
        "the number of coefficients in which the two E <Ax,u>^d differ",
        fmpq(len(Ring(u).poly(first - second))),
        ">",
        fmpq(0),
    )
