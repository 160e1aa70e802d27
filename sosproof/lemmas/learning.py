"""Section 4 of the paper: from the moments of samples to a noisy tensor."""

from typing import Any

from flint import fmpq

from sosproof.errors import InputError
from sosproof.exact.rings import Ring, coefficients
from sosproof.kernel.terms import variable
from sosproof.lemmas import inputs
from sosproof.lemmas.means import MAX_MEANS, am_gm
from sosproof.lemmas.models import Dictionary, Distribution
from sosproof.lemmas.overview import dictionary
from sosproof.lemmas.steps import at_most, dot, instance, power_sum, variables
from sosproof.lemmas.toolbox import monomial_term, raise_both, square_monomials
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, lemma, multiply, rewrite, scale, square, substitute
from sosproof.proof.signs import at_least


def niceness(alpha: Any) -> Certificate:
    """Remark 4.4: E x^α ≤ (E |xᵢxⱼ|^(d/2))^(4/d) for a square monomial, if each E xₖᵈ = 1.

    xᵢ and xⱼ are the monomial's first two variables. With h = d/2 and x^α = xᵢ²xⱼ²·x^β, the
    certificate is AM-GM: tʰ⁻²·x^α ≤ (2(xᵢxⱼ)ʰ + tʰ·Σ (βₖ/2)xₖᵈ)/h. Read |x| for x, which meets its
    hypothesis, take means, and choose t with tʰ = E |xᵢxⱼ|ʰ.

    >>> niceness([4, 2])
    <Certificate: t*x1^4*x2^2 <= (2*(x1*x2)^3 + t^3*x1^6)/3, given x1*x2 >= 0, t >= 0>
    """
    exponents = inputs.multi_index("alpha", alpha, 2 * MAX_MEANS)
    used = [i for i, exponent in enumerate(exponents) if exponent]
    if len(used) < 2 or any(exponent % 2 for exponent in exponents):
        raise InputError(f"alpha={exponents} must have even entries, at least two of them not 0.")
    d, x, t = sum(exponents), variables("x", len(exponents)), variable("t")
    h, pair = d // 2, x[used[0]] * x[used[1]]
    counts = [exponent // 2 - (i in used[:2]) for i, exponent in enumerate(exponents)]
    rest = [t * entry**2 for entry, count in zip(x, counts) for _ in range(count)]
    large = (2 * pair**h + dot(counts, [t**h * entry**d for entry in x])) / h
    signs = [multiply(assume(at_least(t)), square(entry)) for entry in x]
    means = substitute(am_gm([pair, pair, *rest]), {}, [assume(at_least(pair)), *signs])
    fact = rewrite(means, at_most(t ** (h - 2) * monomial_term(x, exponents), large))
    return lemma(fact, name="Remark 4.4")


def moment_sandwich(A: Any, x: Any, d: int) -> Certificate:
    """Lemma 4.5: ‖Aᵀu‖_dᵈ ≤ E⟨Ax, u⟩ᵈ ≤ ‖Aᵀu‖_dᵈ + τσᵈdᵈ‖u‖ᵈ, with x rescaled to E xᵢᵈ = 1.

    >>> moment_sandwich([[1, 0], [0, 1]], Distribution.signed([[1, 1]]), 4).degree
    4
    """
    A, x, d = Dictionary.of(A), Distribution.of(x), inputs.even("d", d)
    v, half = variables("v", len(A.v)), d // 2
    noise = x.niceness(d) * d**d
    mean = x.power(v, d) / x.moment([d])
    general = [
        square_monomials(at_most(power_sum(v, d), mean)),
        square_monomials(at_most(mean, power_sum(v, d) + noise * power_sum(v, 2) ** half)),
    ]
    lower, upper = (instance(lemma(fact, name="Square monomials in v"), v, A.v) for fact in general)
    tensor, moment, norm = power_sum(A.v, d), lower.relation.rhs, power_sum(A.u, 2)
    # The paper's σᵈ is more than is needed.
    spare = scale(A.sigma**d - A.sigma**half, raise_both(square_monomials(at_most(0, norm)), half))
    upper = rewrite(
        add(upper, scale(noise, add(raise_both(dictionary(A), half), spare))),
        at_most(moment, tensor + noise * A.sigma**d * norm**half),
        [*A.v, norm] if len(A.u) > 1 else [],
    )
    return lemma(lower, upper, name="Lemma 4.5")


def coefficient_closeness(q: Any) -> Certificate:
    """±Q ≤ τ‖u‖ᵈ for a form Q in n variables whose coefficients are at most τ/nᵈ in size.

    >>> coefficient_closeness("x*y - y^2/2")
    <Certificate: x*y - y^2/2 <= 4*(x^2 + y^2) and -(x*y - y^2/2) <= 4*(x^2 + y^2)>
    """
    ((form,),) = inputs.vectors(q=[q])
    ring = Ring.of([form])
    u, terms = ring.variables, coefficients(ring.poly(form))
    degrees = {sum(exponents) for exponents in terms}
    if len(degrees) != 1 or min(degrees) % 2 or not min(degrees):
        raise InputError("q must be a form, not zero, of positive even degree.")
    d = inputs.even("The degree of q", min(degrees))
    bound = max(map(abs, terms.values())) * len(u) ** d * power_sum(u, 2) ** (d // 2)
    sides = []
    for sign in (1, -1):
        squares = []
        for exponents, coefficient in terms.items():
            first = _first_half(exponents)
            a, b = (monomial_term(u, e) for e in (first, [x - y for x, y in zip(exponents, first)]))
            gap = a - b if sign * coefficient > 0 else a + b
            squares.append(scale(abs(coefficient) * fmpq(1, 2), square(gap)))
        sides.append(square_monomials(at_most(sign * form, bound), *squares))
    return lemma(*sides, name="Close coefficients give close forms")


def _first_half(exponents: tuple[int, ...]) -> list[int]:
    """The exponents of the first half of a monomial's factors."""
    left, half = sum(exponents) // 2, []
    for exponent in exponents:
        half.append(min(exponent, left))
        left -= half[-1]
    return half
