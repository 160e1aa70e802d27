"""Section 4 of the paper: from the moments of samples to a noisy tensor."""

from collections.abc import Mapping, Sequence
from typing import Any

from flint import fmpq

from sosproof.errors import InputError
from sosproof.exact.rings import Ring, coefficients
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ONE, ZERO, Term, delta, entry, product, variable
from sosproof.lemmas import inputs
from sosproof.lemmas.means import MAX_MEANS, am_gm
from sosproof.lemmas.models import AnyDictionary, as_model
from sosproof.lemmas.outcomes import COLUMNS, MAX_NICE_DEGREE, SymbolicDistribution, averaged, mean
from sosproof.lemmas.overview import spectral_bound
from sosproof.lemmas.ranges import SymbolicRange, distinct
from sosproof.lemmas.steps import (
    at_most,
    dot,
    granted,
    monomial_term,
    power_sum,
    signs,
    times,
    variables,
)
from sosproof.lemmas.toolbox import raise_both, square_monomials
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, equality, lemma, multiply, rewrite, scale, square
from sosproof.proof.signs import at_least, raised
from sosproof.proof.writing_out import free_indices


def niceness(alpha: Any, x: Any = None) -> Certificate:
    """Remark 4.4: E x^α ≤ (E |xᵢxⱼ|^(d/2))^(4/d) for a square monomial, if each E xₖᵈ = 1.

    xᵢ and xⱼ are the monomial's first two variables. With h = d/2 and x^α = xᵢ²xⱼ²·x^β, the
    certificate is AM-GM: tʰ⁻²·x^α ≤ (2(xᵢxⱼ)ʰ + tʰ·Σ (βₖ/2)xₖᵈ)/h. Read |x| for x, which meets its
    hypothesis, take means, and choose t with tʰ = E |xᵢxⱼ|ʰ.

    With a name `x` for |x|, the means are taken, for every distribution and all indices: given that
    E (xᵢxⱼ)ʰ ≤ tʰ for i ≠ j, also tʰ⁻²·E x^α ≤ tʰ there.

    >>> niceness([4, 2])
    <Certificate: t*x1^4*x2^2 <= (2*(x1*x2)^3 + t^3*x1^6)/3, given x1*x2 >= 0, t >= 0>
    """
    exponents = inputs.multi_index("alpha", alpha, 2 * MAX_MEANS)
    used = [i for i, exponent in enumerate(exponents) if exponent]
    if len(used) < 2 or any(exponent % 2 for exponent in exponents):
        raise InputError(f"alpha={exponents} must have even entries, at least two of them not 0.")
    d, y, t = sum(exponents), variables("x", len(exponents)), variable("t")
    h, pair = d // 2, y[used[0]] * y[used[1]]
    counts = [exponent // 2 - (i in used[:2]) for i, exponent in enumerate(exponents)]
    rest = [t * each**2 for each, count in zip(y, counts) for _ in range(count)]
    large = (2 * pair**h + dot(counts, [t**h * each**d for each in y])) / h
    facts = [multiply(assume(at_least(t)), square(each)) for each in y]
    means = rules.substitute(am_gm([pair, pair, *rest]), {}, [assume(at_least(pair)), *facts])
    fact = rewrite(means, at_most(t ** (h - 2) * monomial_term(y, exponents), large))
    if x is not None:
        nice = SymbolicDistribution(inputs.symbol_name("x", x, "N m p t"))
        fact = _take_means(fact, nice, {y[i]: (exponents[i], counts[i]) for i in used})
    return lemma(fact, name="Remark 4.4")


def _take_means(
    fact: Certificate, x: SymbolicDistribution, powers: Mapping[Term, tuple[int, int]]
) -> Certificate:
    """`powers` has αₖ and βₖ/2 for each variable of the fact."""
    (alpha, counts), t = zip(*powers.values()), variable("t")
    h, sample, at = sum(alpha) // 2, x.coordinates(len(alpha)), COLUMNS.indices(len(alpha))
    sizes, norms = (
        [rules.instance(each, {COLUMNS.index: i}) for i in at]
        for each in (assume(at_least(sample[0])), x.nice(2 * h))
    )
    images = dict(zip(powers, sample))
    pointwise = rules.substitute(lemma(fact, name="Weighted AM-GM"), images, [multiply(*sizes[:2])])
    (apart,) = distinct(at[:2])
    sparse = assume(at_most(apart * mean((sample[0] * sample[1]) ** h), t**h))
    scales = [equality(norm, -count * t**h / h) for count, norm in zip(counts, norms)]
    gap = multiply(square(apart), add(averaged(pointwise), scale(fmpq(2, h), sparse), *scales))
    return rewrite(
        gap, at_most(apart * t ** (h - 2) * mean(monomial_term(sample, alpha)), apart * t**h)
    )


def at_columns(
    A: AnyDictionary, goals: Sequence[Relation], gaps: Sequence[Certificate]
) -> list[Certificate]:
    """Goals in a vector v, at v = Aᵀu. Without proofs of their gaps, those are multiplied out."""
    facts = map(rewrite, gaps, goals) if gaps else map(square_monomials, goals)
    images = dict(zip(A.columns.vector("v"), A.v))
    return [rules.substitute(lemma(fact, name="Square monomials in v"), images) for fact in facts]


def sigma_sign(sigma: Term) -> Certificate:
    """σ ≥ 0, from the paper's σ ≥ 1."""
    return rewrite(add(granted(at_most(1, sigma)), rules.constant(1)), at_least(sigma))


def moment_sandwich(A: Any, x: Any, d: int) -> Certificate:
    """Lemma 4.5: ‖Aᵀu‖_dᵈ ≤ E⟨Ax, u⟩ᵈ ≤ ‖Aᵀu‖_dᵈ + τσᵈdᵈ‖u‖ᵈ, with x rescaled to E xᵢᵈ = 1.

    Names for A and x give one proof for every dictionary and nice distribution, up to d = 6.

    >>> from sosproof.lemmas.models import Distribution
    >>> moment_sandwich([[1, 0], [0, 1]], Distribution.signed([[1, 1]]), 4).degree
    4
    """
    (A, x), d = as_model(A, x), inputs.even("d", d)
    over, half, sigma = A.columns, d // 2, ZERO + A.sigma
    v, gaps = over.vector("v"), []
    if isinstance(x, SymbolicDistribution):
        gaps = x.power_bounds(v, inputs.even("d", d, 2, MAX_NICE_DEGREE))
    tau = ZERO + x.niceness(d)
    noise, moment, tensor = d**d * tau, x.scaled_power(v, d), over.power_sum(v, d)
    goals = at_most(tensor, moment), at_most(moment, tensor + noise * over.power_sum(v, 2) ** half)
    lower, upper = at_columns(A, goals, gaps)
    tensor, _, moment = lower.relation
    norm = A.rows.power_sum(A.u, 2)
    # The paper's σᵈ is more than is needed.
    factors = (raised(each, half) for each in (sigma_sign(sigma), *signs([norm])))
    spare = multiply(raise_both(granted(at_most(1, sigma)), half), *factors)
    upper = rewrite(
        add(upper, scale(d**d, times(tau, add(raise_both(spectral_bound(A), half), spare)))),
        at_most(moment, tensor + noise * sigma**d * norm**half),
        dict.fromkeys([moment, tensor, over.power_sum(A.v, 2), norm]),
    )
    return lemma(lower, upper, name="Lemma 4.5")


def coefficient_closeness(q: Any) -> Certificate:
    """±Q ≤ τ‖u‖ᵈ for a form Q in n variables whose coefficients are at most τ/nᵈ in size.

    An array at d indices, such as Q[i, j], stands for the coefficients of every form of degree d.
    They are then at most eps in size, and τ is eps·nᵈ.

    >>> coefficient_closeness("x*y - y^2/2")
    <Certificate: x*y - y^2/2 <= 4*(x^2 + y^2) and -(x*y - y^2/2) <= 4*(x^2 + y^2)>
    """
    ((form,),) = inputs.vectors(q=[q])
    if form.free:
        return _close_arrays(form)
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


def _close_arrays(coefficient: Term) -> Certificate:
    at, eps = free_indices(coefficient), variable("eps")
    over, half = SymbolicRange(at[0]), inputs.even("The number of free indices of q", len(at)) // 2
    if any(i.args[0] is not over.size for i in at):
        raise InputError("The free indices of q must all have one size.")
    inputs.avoid("q", [coefficient], "eps u")
    u = [entry("u", i) for i in at]
    a, b, norm = product(u[:half]), product(u[half:]), over.power_sum(u[:1], 2)
    form = product([coefficient, *u])
    for i in reversed(at):
        form = SymbolicRange(i).sum([form])
    # The squares give n^(d/2) in place of nᵈ.
    long = rewrite(over.add([square(1 - delta(over.index, ONE))]), at_most(1, over.size))
    spare = times(eps, multiply(raise_both(long, half), *signs([over.size**half, norm**half])))
    above, below = assume(at_most(coefficient, eps)), assume(at_most(-eps, coefficient))
    sides = []
    for sign in (1, -1):
        squares = add(multiply(above, square(a + sign * b)), multiply(below, square(a - sign * b)))
        goal = at_most(sign * form, eps * over.size ** len(at) * norm**half)
        sides.append(rewrite(add(scale("1/4", rules.sum_over(squares, *at)), spare), goal))
    return lemma(*sides, name="Close coefficients give close forms")


def _first_half(exponents: tuple[int, ...]) -> list[int]:
    """The exponents of the first half of a monomial's factors."""
    left, half = sum(exponents) // 2, []
    for exponent in exponents:
        half.append(min(exponent, left))
        left -= half[-1]
    return half
