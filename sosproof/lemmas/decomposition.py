"""Section 6 of the paper: where the tensor is large, some column is near."""

from collections.abc import Sequence
from typing import Any

from sosproof.kernel.terms import Term
from sosproof.lemmas import inputs
from sosproof.lemmas.holder import holder_lift
from sosproof.lemmas.models import Dictionary
from sosproof.lemmas.overview import dictionary, sup_bound
from sosproof.lemmas.steps import at_most, dot, equal, power_sum, variables
from sosproof.lemmas.toolbox import raise_both, squared_triangle
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, equality, lemma, multiply, rewrite, scale
from sosproof.proof.signs import at_least, nonnegative

MAX_DIMENSION = 20  # of `triangle`, which squares it


def sphere(u: Sequence[Term]) -> Certificate:
    """The hypothesis ‖u‖² = 1."""
    return assume(equal(power_sum(u, 2), 1))


def dictionary_on_sphere(A: Dictionary) -> Certificate:
    """‖Aᵀu‖² ≤ σ, given ‖u‖² = 1."""
    fact = add(dictionary(A), equality(sphere(A.u), -A.sigma))
    return rewrite(fact, at_most(power_sum(A.v, 2), A.sigma))


def column(A: Any, d: int, s: int, rho: Any) -> Certificate:
    """Lemma 6.1: given ‖u‖² = 1 and ‖Aᵀu‖_dᵈ ≥ ρ, ‖Aᵀu‖_kᵏ ≥ (ρ/σ)ˢ for k = (d − 2)s.

    So one of the m columns has Ẽ⟨c, u⟩ᵏ ≥ (ρ/σ)ˢ/m.

    >>> column([[1, 0], [0, 1]], 4, 3, "9/10")
    <Certificate: u1^6 + u2^6 >= 729/1000, given u1^4 + u2^4 >= 9/10, u1^2 + u2^2 = 1>
    """
    A, rho = Dictionary.of(A), inputs.rational("rho", rho)
    d, s = inputs.even("d", d, 4), inputs.integer("s", s)
    lift = holder_lift(A.v, d, s)
    norms = [power_sum(A.v, j) for j in ((d - 2) * s, d, 2)]
    large = raise_both(assume(at_least(norms[1], rho)), s)
    spread = multiply(*nonnegative(norms[:1]), raise_both(dictionary_on_sphere(A), s))
    fact = scale(1 / A.sigma**s, add(large, lift, spread))
    goal = at_least(norms[0], (rho / A.sigma) ** s)
    return lemma(rewrite(fact, goal, dict.fromkeys(norms)), name="Lemma 6.1")


def triangle(n: int) -> Certificate:
    """For unit s, c and u: 1 − ⟨s, u⟩² ≤ 2(1 − ⟨s, c⟩²) + 2(1 − ⟨c, u⟩²).

    It is the squared triangle inequality at s⊗s, c⊗c and u⊗u.

    >>> len(triangle(3).given)
    3
    """
    n = inputs.integer("n", n, 1, MAX_DIMENSION)
    s, c, u = (variables(prefix, n) for prefix in "scu")
    tensors = ([a * b for a in x for b in x] for x in (s, c, u))
    # ‖x⊗x − y⊗y‖² = ‖x‖⁴ + ‖y‖⁴ − 2⟨x, y⟩², and ‖x‖⁴ − 1 is a multiple of ‖x‖² − 1.
    units = [
        equality(sphere(x), -count * (power_sum(x, 2) + 1)) for x, count in ((s, 1), (c, 4), (u, 1))
    ]
    su, sc, cu = (1 - dot(x, y) ** 2 for x, y in ((s, u), (s, c), (c, u)))
    fact = scale("1/2", add(squared_triangle(*tensors), *units))
    return lemma(rewrite(fact, at_most(su, 2 * sc + 2 * cu)), name="Triangle inequality for Cor")


def acceptance(A: Any, d: int, t: Any) -> Certificate:
    """A unit u with ⟨a, u⟩² ≤ t for every column has ‖Aᵀu‖_dᵈ ≤ σ·t^(d/2−1).

    So the loop of Theorem 4.3 may accept c′ when P(c′) > σ·t^(d/2−1) + τ.

    >>> acceptance([[1, 0], [0, 1]], 4, "1/2").claim
    u1**4 + u2**4 <= 1/2
    """
    A, d, t = Dictionary.of(A), inputs.even("d", d, 4), inputs.rational("t", t)
    factor, norms = t ** (d // 2 - 1), [power_sum(A.v, d), power_sum(A.v, 2)]
    fact = add(sup_bound(A.v, d, t), scale(factor, dictionary_on_sphere(A)))
    return lemma(rewrite(fact, at_most(norms[0], A.sigma * factor), norms), name="Far from A")
