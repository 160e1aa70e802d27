"""Section 7 of the paper: reweighing by products of squared samples.

Column i of the dictionary is the paper's c, and α is ⟨c, u⟩².
"""

from math import comb
from typing import Any

from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.terms import ONE, Term, total, variable
from sosproof.lemmas import inputs
from sosproof.lemmas.decomposition import dictionary_on_sphere, sphere
from sosproof.lemmas.models import Dictionary, Distribution
from sosproof.lemmas.overview import dictionary
from sosproof.lemmas.steps import at_most, instance, power_sum, variables
from sosproof.lemmas.toolbox import cauchy_schwarz, raise_both, square_monomials
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, equality, lemma, multiply, rewrite, scale, square
from sosproof.proof.signs import at_least, nonnegative, raised
from sosproof.syntax.reading import as_list

MAX_K = 50
ALPHA, BETA = variable("alpha"), variable("beta")


def sample_mean(A: Any, x: Any, i: int = 0) -> Certificate:
    """Lemma 7.4: α ≤ E w ≤ α + τσ‖u‖², where E w = E xᵢ²⟨Ax, u⟩² / E xᵢ⁴.

    >>> sample_mean([[1, 0], [0, 1]], Distribution.signed([[1, 0], [0, 1], [1, 1]])).degree
    2
    """
    A, x = Dictionary.of(A), Distribution.of(x)
    i, v, tau = inputs.integer("i", i, 0, len(A.v) - 1), variables("v", len(A.v)), x.niceness(4)
    mean = x.power(v, 2, [0] * i + [2]) / x.moment([4])
    general = [
        square_monomials(at_most(v[i] ** 2, mean)),
        square_monomials(at_most(mean, v[i] ** 2 + tau * power_sum(v, 2))),
    ]
    lower, upper = (instance(lemma(fact, name="Square monomials in v"), v, A.v) for fact in general)
    goal = at_most(lower.relation.rhs, A.v[i] ** 2 + tau * A.sigma * power_sum(A.u, 2))
    return lemma(lower, rewrite(add(upper, scale(tau, dictionary(A))), goal), name="Lemma 7.4")


def product_sandwich(A: Any, x: Any, k: int, i: int = 0) -> Certificate:
    """(7.1): αᵏ ≤ E W ≤ (α + τσ‖u‖²)ᵏ, for a product W of k independent w of Lemma 7.4.

    >>> product_sandwich([[1, 0], [0, 1]], Distribution.signed([[1, 1]]), 3).degree
    6
    """
    sides: Any = sample_mean(A, x, i).premises
    return lemma(*(raise_both(side, k) for side in sides), name="(7.1)")


def series(k: int, tau: fmpq) -> fmpq:
    """(1 + τ)ᵏ⁺¹ − τᵏ⁺¹, which is at most e^((1+k)τ)."""
    return (1 + tau) ** (k + 1) - tau ** (k + 1)


def sharp_binomial(k: int, tau: Any) -> Certificate:
    """(7.3) for every τ: given 0 ≤ α ≤ β, (α + τβ)¹⁺ᵏ ≤ ((1 + τ)¹⁺ᵏ − τ¹⁺ᵏ)·αβᵏ + (τβ)¹⁺ᵏ.

    >>> sharp_binomial(1, 2)
    <Certificate: (alpha + 2*beta)^2 <= 5*alpha*beta + (2*beta)^2, given alpha >= 0, alpha <= beta>
    """
    k, tau = inputs.integer("k", k, 1, MAX_K), inputs.rational("tau", tau)
    sign, order = assume(at_least(ALPHA)), assume(at_most(ALPHA, BETA))
    beta = rewrite(add(sign, order), at_least(BETA))
    # In each term of the binomial expansion that holds α, all other α become β.
    terms = [
        scale(comb(k + 1, j) * tau**j, multiply(sign, raised(beta, j), raise_both(order, k - j)))
        for j in range(k)
    ]
    return lemma(rewrite(add(*terms), _binomial(k, tau, series(k, tau))), name="(7.3), every tau")


def _binomial(k: int, tau: fmpq, factor: fmpq) -> Any:
    large = factor * ALPHA * BETA**k + (tau * BETA) ** (1 + k)
    return at_most((ALPHA + tau * BETA) ** (1 + k), large)


def binomial(k: int, tau: Any) -> Certificate:
    """(7.3): given 0 ≤ α ≤ β and (1 + k)τ ≤ 1/2, (α + τβ)¹⁺ᵏ ≤ (1 + 2(1 + k)τ)·αβᵏ + (τβ)¹⁺ᵏ.

    >>> binomial(3, "1/8").degree
    4
    """
    k, tau = inputs.integer("k", k, 1, MAX_K), inputs.rational("tau", tau)
    if (1 + k) * tau > fmpq(1, 2):
        raise InputError(f"(1 + k)·tau = {(1 + k) * tau} is above 1/2; use `sharp_binomial`.")
    factor, sign = 1 + 2 * (1 + k) * tau, assume(at_least(ALPHA))
    beta = rewrite(add(sign, assume(at_most(ALPHA, BETA))), at_least(BETA))
    spare = scale(factor - series(k, tau), multiply(sign, raised(beta, k)))
    fact = rewrite(add(sharp_binomial(k, tau), spare), _binomial(k, tau, factor))
    return lemma(fact, name="(7.3)")


def _at_most_one(A: Dictionary, i: int) -> Certificate:
    """α ≤ 1, given ‖u‖² = 1."""
    fact = add(cauchy_schwarz(A.atoms[i], A.u), equality(sphere(A.u), -1))
    return rewrite(fact, at_most(A.v[i] ** 2, 1))


def sample_boost(A: Any, x: Any, k: int, rho: Any, i: int = 0) -> Certificate:
    """Lemma 7.2: if Ẽ α¹⁺²ᵏ ≥ ρ·Ẽ α and Ẽ α ≥ τᵏ, then Ẽ W·αᵏ ≥ (ρ/C)·Ẽ W on the sphere.

    W is the mean of (7.1) with 1 + k factors, τ stands for its τσ, and C = (1 + τ)¹⁺ᵏ − τ¹⁺ᵏ + τ is
    at most e^((2+k)τ). The certificate is W·αᵏ ≥ (ρ/C)·W + (α¹⁺²ᵏ − ρα) + (ρτ/C)·(α − τᵏ).

    >>> sample_boost([[1, 0], [0, 1]], Distribution.signed([[1, 1]]), 1, "1/2").degree
    6
    """
    A, x = Dictionary.of(A), Distribution.of(x)
    k, rho = inputs.integer("k", k, 1, MAX_K), inputs.rational("rho", rho)
    lower: Any
    lower, upper = sample_mean(A, x, i).premises
    tau, alpha, mean = x.niceness(4) * A.sigma, lower.relation.lhs, lower.relation.rhs
    upper = rewrite(add(upper, equality(sphere(A.u), -tau)), at_most(mean, alpha + tau))
    general = _sample_boost(k, tau, rho)
    proofs = (*nonnegative([alpha, mean]), _at_most_one(A, i), lower, upper)
    return lemma(instance(general, (ALPHA, variable("w")), (alpha, mean), proofs), name="Lemma 7.2")


def _sample_boost(k: int, tau: fmpq, rho: fmpq) -> Certificate:
    """The same for any α and w with 0 ≤ α ≤ 1 and α ≤ w ≤ α + τ."""
    w, share = variable("w"), rho / (series(k, tau) + tau)
    given = [at_least(ALPHA), at_least(w), at_most(ALPHA, 1)]
    given += [at_most(ALPHA, w), at_most(w, ALPHA + tau)]
    sign, _, below_one, lower, upper = map(assume, given)
    expanded = instance(sharp_binomial(k, tau), [BETA], [ONE], (sign, below_one))
    fact = add(
        multiply(raised(sign, k), raise_both(lower, 1 + k)),
        scale(share, add(raise_both(upper, 1 + k), expanded)),
    )
    premises = (ALPHA ** (1 + 2 * k) - rho * ALPHA) + share * tau * (ALPHA - tau**k)
    goal = at_least(w ** (1 + k) * ALPHA**k, share * w ** (1 + k) + premises)
    return lemma(rewrite(fact, goal), name="Lemma 7.2, in alpha and w", given=given)


def averaging(A: Any, k: int, rho: Any, light: Any = ()) -> Certificate:
    """Lemma 7.3: on the sphere, Σ αᵢ¹⁺ᵏ ≤ ρσ + Σ_light αᵢ + Σ_others (αᵢ¹⁺ᵏ − ραᵢ).

    Let `light` list the columns with Ẽ αᵢ < ερ/m. If Ẽ Σ αᵢ¹⁺ᵏ > (1 + ε)ρσ, then one of the others
    has Ẽ αᵢ¹⁺ᵏ ≥ ρ·Ẽ αᵢ.

    >>> averaging([[1, 0], [0, 1]], 2, "1/2", light=[1]).degree
    6
    """
    A, k, rho = Dictionary.of(A), inputs.integer("k", k, 1, MAX_K), inputs.rational("rho", rho)
    chosen = {inputs.integer("A light column", i, 0, len(A.v) - 1) for i in as_list(light)}
    facts = [scale(rho, dictionary_on_sphere(A))]
    parts: list[Term] = []
    for i, v in enumerate(A.v):
        parts.append(v**2 if i in chosen else v ** (2 + 2 * k) - rho * v**2)
        if i in chosen:
            facts += [multiply(square(v), raise_both(_at_most_one(A, i), k)), scale(rho, square(v))]
    goal = at_most(power_sum(A.v, 2 + 2 * k), rho * A.sigma + total(parts))
    return lemma(rewrite(add(*facts), goal, dict.fromkeys(A.v)), name="Lemma 7.3")
