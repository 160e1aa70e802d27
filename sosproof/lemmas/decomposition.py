"""Section 6 of the paper: where the tensor is large, some column is near."""

from typing import Any

from sosproof.kernel.terms import ZERO, Term
from sosproof.lemmas import inputs
from sosproof.lemmas.holder import holder_lift
from sosproof.lemmas.models import AnyDictionary, as_dictionary
from sosproof.lemmas.overview import spectral_bound, sup_bound
from sosproof.lemmas.ranges import IndexRange
from sosproof.lemmas.steps import at_most, equal, granted, normaliser, signs
from sosproof.lemmas.toolbox import raise_both
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, equality, lemma, multiply, rewrite, scale, square
from sosproof.proof.signs import at_least, raised

MAX_DIMENSION = 20  # of `triangle`, which squares it


def sphere(over: IndexRange, u: list[Term]) -> Certificate:
    """‖u‖² = 1, which is a hypothesis unless u is in numbers."""
    return granted(equal(over.power_sum(u, 2), 1))


def dictionary_on_sphere(A: AnyDictionary) -> Certificate:
    """‖Aᵀu‖² ≤ σ, given ‖u‖² = 1."""
    fact = add(spectral_bound(A), equality(sphere(A.rows, A.u), -A.sigma))
    return rewrite(fact, at_most(A.columns.power_sum(A.v, 2), A.sigma))


def column(A: Any, d: int, s: int, rho: Any) -> Certificate:
    """Lemma 6.1: given ‖u‖² = 1 and ‖Aᵀu‖_dᵈ ≥ ρ, ‖Aᵀu‖_kᵏ ≥ (ρ/σ)ˢ for k = (d − 2)s.

    So one of the m columns has Ẽ⟨c, u⟩ᵏ ≥ (ρ/σ)ˢ/m. If A is a name, σˢ multiplies both sides.

    >>> column([[1, 0], [0, 1]], 4, 3, "9/10")
    <Certificate: u1^6 + u2^6 >= 729/1000, given u1^4 + u2^4 >= 9/10, u1^2 + u2^2 = 1>
    """
    A, rho = as_dictionary(A), inputs.parameter("rho", rho)
    d, s = inputs.even("d", d, 4), inputs.integer("s", s)
    lift = holder_lift(A.columns.argument(A.v), d, s)
    norms = [A.columns.power_sum(A.v, j) for j in ((d - 2) * s, d, 2)]
    large = raise_both(assume(at_least(norms[1], rho)), s)
    spread = multiply(*signs(norms[:1]), raise_both(dictionary_on_sphere(A), s))
    factor = (ZERO + A.sigma) ** s
    unit = normaliser(factor)
    fact = scale(unit, add(large, lift, spread))
    goal = at_least(unit * factor * norms[0], unit * rho**s)
    return lemma(rewrite(fact, goal, dict.fromkeys(norms)), name="Lemma 6.1")


def triangle(n: Any) -> Certificate:
    """For unit s, c and u: 1 − ⟨s, u⟩² ≤ 2(1 − ⟨s, c⟩²) + 2(1 − ⟨c, u⟩²).

    It is the squared triangle inequality at s⊗s, c⊗c and u⊗u. `n` is a number or a name.

    >>> len(triangle(3).given)
    3
    """
    over = inputs.dimension(n, MAX_DIMENSION, "c i s u")
    s, c, u = map(over.vector, "scu")
    inner = list(zip(*map(over.second.vector, "scu")))
    squares = over.add(
        over.second.add(square(si * sj - 2 * ci * cj + ui * uj) for sj, cj, uj in inner)
        for si, ci, ui in zip(s, c, u)
    )
    # ⟨x⊗x, y⊗y⟩ = ⟨x, y⟩², and ‖x‖⁴ − 1 is a multiple of ‖x‖² − 1.
    units = [
        equality(sphere(over, x), -count * (over.power_sum(x, 2) + 1))
        for x, count in ((s, 1), (c, 4), (u, 1))
    ]
    su, sc, cu = (1 - over.dot(x, y) ** 2 for x, y in ((s, u), (s, c), (c, u)))
    fact = scale("1/2", add(squares, *units))
    return lemma(rewrite(fact, at_most(su, 2 * sc + 2 * cu)), name="Triangle inequality for Cor")


def acceptance(A: Any, d: int, t: Any) -> Certificate:
    """A unit u with ⟨a, u⟩² ≤ t for every column has ‖Aᵀu‖_dᵈ ≤ σ·t^(d/2−1).

    So the loop of Theorem 4.3 may accept c′ when P(c′) > σ·t^(d/2−1) + τ.

    >>> acceptance([[1, 0], [0, 1]], 4, "1/2").claim
    u1**4 + u2**4 <= 1/2
    """
    A, d, t = as_dictionary(A), inputs.even("d", d, 4), inputs.parameter("t", t)
    norms, factor = [A.columns.power_sum(A.v, j) for j in (d, 2)], raised(signs([t])[0], d // 2 - 1)
    fact = add(sup_bound(A.columns.argument(A.v), d, t), multiply(factor, dictionary_on_sphere(A)))
    goal = at_most(norms[0], A.sigma * t ** (d // 2 - 1))
    return lemma(rewrite(fact, goal, norms), name="Far from A")
