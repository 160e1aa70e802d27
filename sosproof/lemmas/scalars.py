"""Scalar and probabilistic steps, checked in rationals on one instance.

Each check returns a sentence on what it saw, or raises CertificateError.
"""

from typing import Any

from flint import fmpq

from sosproof.errors import CertificateError
from sosproof.lemmas import inputs
from sosproof.lemmas.models import Distribution


def _ordered(small: fmpq, large: fmpq, what: str) -> str:
    if small > large:
        raise CertificateError(f"An exact check failed: {what}, but {small} > {large}.")
    return what


def niceness(x: Distribution, alpha: list[int]) -> str:
    """Remark 4.4 with absolute values, for the first two variables, to the power d."""
    d = sum(alpha)
    size = Distribution([list(map(abs, point)) for point in x.points], x.probabilities)
    left, right = (m / x.moment([d]) for m in (x.moment(alpha), size.moment([d // 2, d // 2])))
    return _ordered(left**d, right**4, f"On {x}, E x^alpha = {left} <= ({right})^(4/{d}).")


def boost(epsilon: fmpq, k: int) -> str:
    """M = 1/(4ε) brings the factor of `boost` to 1 − 9ε; ρ = (1 − ε)ᵏ is below e^(−εk)."""
    M = 1 / (4 * epsilon)
    factor = 1 - 2 / M - (1 - 1 / M) ** (k // 2) / (1 - epsilon) ** k
    what = f"With eps = {epsilon}, k = {k} and M = 1/(4 eps), the factor is at least 1 - 9 eps."
    return _ordered(1 - 9 * epsilon, factor, what)


def ratio(x: Distribution, lam: Any) -> str:
    """Lemma 5.3 for a distribution of points (A, B), with the best ε and t that it allows."""
    lam, mean = inputs.rational("lam", lam, 1), x.moment([0, 1])
    epsilon, t = x.moment([1, 0]) / mean, x.moment([0, 2]) / mean**2
    good = sum(p for p, (a, b) in zip(x.probabilities, x.points) if a <= lam * epsilon * b)
    bound = (1 - 1 / lam) ** 2 / t
    return _ordered(bound, good, f"On {x}, the good event has probability {good} >= {bound}.")
