"""Section 7 of the paper: reweighing by products of squared samples.

Column i of the dictionary is the paper's c, and α is ⟨c, u⟩². With names for A and x, a statement
is about every dictionary, every nice distribution and every column.
"""

from math import comb
from typing import Any

from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ONE, ZERO, Term, number, variable
from sosproof.lemmas import inputs
from sosproof.lemmas.decomposition import dictionary_on_sphere, sphere
from sosproof.lemmas.learning import at_columns, sigma_sign
from sosproof.lemmas.models import AnyDictionary, Dictionary, as_dictionary, as_model
from sosproof.lemmas.outcomes import SymbolicDistribution
from sosproof.lemmas.overview import spectral_bound
from sosproof.lemmas.ranges import IndexRange
from sosproof.lemmas.steps import at_most, dot, normaliser, signs, times
from sosproof.lemmas.toolbox import lagrange, raise_both
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, equality, lemma, multiply, rewrite, scale, square
from sosproof.proof.signs import at_least, nonnegative, raised
from sosproof.syntax.reading import as_list

MAX_K = 50
ALPHA, BETA = variable("alpha"), variable("beta")


def sample_mean(A: Any, x: Any, i: int = 0) -> Certificate:
    """Lemma 7.4: α ≤ E w ≤ α + τσ‖u‖², where E w = E xᵢ²⟨Ax, u⟩² / E xᵢ⁴.

    >>> from sosproof.lemmas.models import Distribution
    >>> sample_mean([[1, 0], [0, 1]], Distribution.signed([[1, 0], [0, 1], [1, 1]])).degree
    2
    """
    A, x = as_model(A, x)
    i, v = inputs.integer("i", i, 0, len(A.v) - 1), A.columns.vector("v")
    tau, mean = ZERO + x.niceness(4), x.scaled_power(v, 2, i)
    goals = at_most(v[i] ** 2, mean), at_most(mean, v[i] ** 2 + tau * A.columns.power_sum(v, 2))
    gaps = x.weighted_bounds(v) if isinstance(x, SymbolicDistribution) else []
    lower, upper = at_columns(A, goals, gaps)
    goal = at_most(lower.relation.rhs, A.v[i] ** 2 + tau * A.sigma * A.rows.power_sum(A.u, 2))
    return lemma(lower, rewrite(add(upper, times(tau, spectral_bound(A))), goal), name="Lemma 7.4")


def product_sandwich(A: Any, x: Any, k: int, i: int = 0) -> Certificate:
    """(7.1): αᵏ ≤ E W ≤ (α + τσ‖u‖²)ᵏ, for a product W of k independent w of Lemma 7.4.

    >>> from sosproof.lemmas.models import Distribution
    >>> product_sandwich([[1, 0], [0, 1]], Distribution.signed([[1, 1]]), 3).degree
    6
    """
    lower: Any
    upper: Any
    lower, upper = sample_mean(A, x, i).premises
    return lemma(raise_both(lower, k), raise_both(upper, k, _mean_sign(lower)), name="(7.1)")


def _mean_sign(lower: Certificate) -> Certificate:
    """E w ≥ 0, from α ≤ E w."""
    alpha, _, mean = lower.relation
    return rewrite(add(*signs([alpha]), lower), at_least(mean), [alpha, mean])


def series(k: int, tau: Any) -> Any:
    """(1 + τ)ᵏ⁺¹ − τᵏ⁺¹, which is at most e^((1+k)τ), for a number or a term."""
    return (1 + tau) ** (k + 1) - tau ** (k + 1)


def _below_norm(over: IndexRange, c: list[Term], u: list[Term]) -> Certificate:
    """⟨c, u⟩² ≤ ‖u‖² for a unit c."""
    norm = over.power_sum(u, 2)
    fact = add(lagrange(over, c, u), equality(sphere(over, c), -norm))
    return rewrite(fact, at_most(over.dot(c, u) ** 2, norm))


def _in_vectors(fact: Certificate, c: Any) -> Certificate:
    """The fact at α = ⟨c, u⟩² and β = ‖u‖², if there is a c."""
    if c is None:
        return fact
    over, (unit,) = inputs.ranged(c=c)
    inputs.avoid("c", unit, "u")
    order = _below_norm(over, unit, over.vector("u"))
    alpha, _, beta = order.relation
    return rules.substitute(fact, {ALPHA: alpha, BETA: beta}, [*signs([alpha]), order])


def sharp_binomial(k: int, tau: Any, c: Any = None) -> Certificate:
    """(7.3) for every τ: given 0 ≤ α ≤ β, (α + τβ)¹⁺ᵏ ≤ ((1 + τ)¹⁺ᵏ − τ¹⁺ᵏ)·αβᵏ + (τβ)¹⁺ᵏ.

    τ may be a symbol. With a unit vector c, α is ⟨c, u⟩² and β is ‖u‖².

    >>> sharp_binomial(1, 2)
    <Certificate: (alpha + 2*beta)^2 <= 5*alpha*beta + (2*beta)^2, given alpha >= 0, alpha <= beta>
    """
    k, tau = inputs.integer("k", k, 1, MAX_K), inputs.parameter("tau", tau)
    sign, order = assume(at_least(ALPHA)), assume(at_most(ALPHA, BETA))
    beta = rewrite(add(sign, order), at_least(BETA))
    # In each term of the binomial expansion that holds α, all other α become β.
    (small,) = signs([tau])
    terms = [
        multiply(raised(small, j), sign, raised(beta, j), raise_both(order, k - j))
        for j in range(k)
    ]
    fact = add(*(scale(comb(k + 1, j), term) for j, term in enumerate(terms)))
    fact = rewrite(fact, _binomial(k, tau, series(k, tau)))
    return _in_vectors(lemma(fact, name="(7.3), every tau"), c)


def _binomial(k: int, tau: Any, factor: Any) -> Relation:
    large = factor * ALPHA * BETA**k + (tau * BETA) ** (1 + k)
    return at_most((ALPHA + tau * BETA) ** (1 + k), large)


def binomial(k: int, tau: Any, c: Any = None) -> Certificate:
    """(7.3): given 0 ≤ α ≤ β and (1 + k)τ ≤ 1/2, (α + τβ)¹⁺ᵏ ≤ (1 + 2(1 + k)τ)·αβᵏ + (τβ)¹⁺ᵏ.

    With a unit vector c, α is ⟨c, u⟩² and β is ‖u‖².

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
    return _in_vectors(lemma(fact, name="(7.3)"), c)


def _at_most_one(A: AnyDictionary, i: int) -> Certificate:
    """α ≤ 1, given ‖u‖² = 1."""
    fact = add(_below_norm(A.rows, A.atom(i), A.u), equality(sphere(A.rows, A.u), -1))
    return rewrite(fact, at_most(A.v[i] ** 2, 1))


def sample_boost(A: Any, x: Any, k: int, rho: Any, i: int = 0) -> Certificate:
    """Lemma 7.2: if Ẽ α¹⁺²ᵏ ≥ ρ·Ẽ α and Ẽ α ≥ τᵏ, then Ẽ W·αᵏ ≥ (ρ/C)·Ẽ W on the sphere.

    W is the mean of (7.1) with 1 + k factors, τ stands for its τσ, and C = (1 + τ)¹⁺ᵏ − τ¹⁺ᵏ + τ is
    at most e^((2+k)τ). The certificate is W·αᵏ ≥ (ρ/C)·W + (α¹⁺²ᵏ − ρα) + (ρτ/C)·(α − τᵏ).
    If A and x are names, C multiplies both sides.

    >>> from sosproof.lemmas.models import Distribution
    >>> sample_boost([[1, 0], [0, 1]], Distribution.signed([[1, 1]]), 1, "1/2").degree
    6
    """
    lower: Any
    lower, upper = sample_mean(A, x, i).premises
    (A, x), k = as_model(A, x), inputs.integer("k", k, 1, MAX_K)
    (alpha, _, mean), nice, sigma = lower.relation, ZERO + x.niceness(4), ZERO + A.sigma
    tau = nice * sigma
    upper = rewrite(add(upper, equality(sphere(A.rows, A.u), -tau)), at_most(mean, alpha + tau))
    small = times(nice, sigma_sign(sigma))
    noise = tau if tau.kind == "const" else variable("t")
    images = {ALPHA: alpha, variable("w"): mean, variable("t"): tau}
    proofs = (*signs([alpha]), _at_most_one(A, i), lower, upper, small)
    general = _sample_boost(k, noise, inputs.parameter("rho", rho))
    return lemma(rules.substitute(general, images, proofs), name="Lemma 7.2")


def _sample_boost(k: int, tau: Term, rho: Term) -> Certificate:
    """The same for any α and w with 0 ≤ α ≤ 1 and α ≤ w ≤ α + τ."""
    w, whole = variable("w"), series(k, tau) + tau
    given = at_least(ALPHA), at_most(ALPHA, 1), at_most(ALPHA, w), at_most(w, ALPHA + tau)
    sign, below_one, lower, upper = map(assume, given)
    expanded = rules.substitute(sharp_binomial(k, tau), {BETA: ONE}, (sign, below_one))
    # Written without its highest term, C is evidently nonnegative.
    positive = tau + sum(comb(k + 1, j) * tau**j for j in range(k + 1))
    above = raise_both(upper, 1 + k, rewrite(add(sign, lower), at_least(w)))
    (evident,) = nonnegative([positive], signs([tau]))
    unit = normaliser(whole)
    fact = add(
        multiply(evident, raised(sign, k), raise_both(lower, 1 + k)),
        times(rho, add(above, expanded)),
    )
    lead, share = unit * whole, unit * rho
    premises = lead * (ALPHA ** (1 + 2 * k) - rho * ALPHA) + share * tau * (ALPHA - tau**k)
    goal = at_least(lead * w ** (1 + k) * ALPHA**k, share * w ** (1 + k) + premises)
    return lemma(rewrite(scale(unit, fact), goal), name="Lemma 7.2, in alpha and w")


def averaging(A: Any, k: int, rho: Any, light: Any = ()) -> Certificate:
    """Lemma 7.3: on the sphere, Σ αᵢ¹⁺ᵏ ≤ ρσ + Σ_light αᵢ + Σ_others (αᵢ¹⁺ᵏ − ραᵢ).

    Let `light` list the columns with Ẽ αᵢ < ερ/m. If Ẽ Σ αᵢ¹⁺ᵏ > (1 + ε)ρσ, then one of the others
    has Ẽ αᵢ¹⁺ᵏ ≥ ρ·Ẽ αᵢ. If A is a name, the array w[i] is 1 on the light columns and 0 elsewhere.

    >>> averaging([[1, 0], [0, 1]], 2, "1/2", light=[1]).degree
    6
    """
    A, k = as_dictionary(A), inputs.integer("k", k, 1, MAX_K)
    over, rho, parts, spare = A.columns, inputs.parameter("rho", rho), [], []
    if isinstance(A, Dictionary):
        chosen = {inputs.integer("A light column", i, 0, len(A.v) - 1) for i in as_list(light)}
        marks = [number(int(i in chosen)) for i in range(len(A.v))]
    elif as_list(light):
        raise InputError("light lists columns, so A must be given in numbers.")
    else:
        marks = over.vector("w")
    for i, (v, mark) in enumerate(zip(A.v, marks)):
        parts.append(dot([mark, 1 - mark], [v**2, v ** (2 + 2 * k) - rho * v**2]))
        if mark is not ZERO:
            room = add(raise_both(_at_most_one(A, i), k), *signs([rho]))
            spare.append(times(mark, multiply(square(v), room)))
    fact = add(times(rho, dictionary_on_sphere(A)), over.add(spare))
    goal = at_most(over.power_sum(A.v, 2 + 2 * k), rho * A.sigma + over.sum(parts))
    # A term with a free index cannot be opaque under a sum that has to be multiplied out.
    opaque = dict.fromkeys(v for v in A.v if not v.free)
    return lemma(rewrite(fact, goal, opaque), name="Lemma 7.3")
