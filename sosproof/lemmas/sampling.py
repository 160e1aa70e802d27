"""Section 5 of the paper: rounding a pseudo-distribution by reweighing it.

`alpha` stands for ⟨c, u⟩ and may be any polynomial. A premise about a pseudo-expectation is no
hypothesis of a certificate: it is a term of the inequality, whose pseudo-expectation has a sign.
"""

from typing import Any

from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.terms import ZERO, Term, entry, number, product, total, variable
from sosproof.lemmas import inputs
from sosproof.lemmas.decomposition import sphere
from sosproof.lemmas.means import PAIR, two_variables
from sosproof.lemmas.models import expectation, gaussian_moments, unit_vector
from sosproof.lemmas.outcomes import (
    OUTCOMES,
    PROBABILITY,
    averaged,
    gaussian_mean,
    gaussian_value,
    mean,
    random,
)
from sosproof.lemmas.overview import MAX_GAUSSIAN
from sosproof.lemmas.ranges import IndexRange, SymbolicRange
from sosproof.lemmas.steps import (
    at_most,
    dot,
    equal,
    granted,
    instance,
    power_sum,
    signs,
    times,
    variables,
)
from sosproof.lemmas.toolbox import cauchy_schwarz, lagrange, raise_both
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.rules import add, assume, equality, lemma, multiply, rewrite, scale, square
from sosproof.proof.signs import at_least, nonnegative, raised

ALPHA = variable("alpha")


def _direction(c: Any, *moments: Term) -> tuple[IndexRange, list[Term]]:
    """A unit vector in rationals, which needs its moments in rationals too, or a symbolic one."""
    over, (unit,) = inputs.ranged(MAX_GAUSSIAN, c=c)
    inputs.avoid("c or a moment", [*unit, *moments], "K a b g p u v z")
    if not isinstance(over, SymbolicRange):
        unit_vector("c", unit)
        inputs.rationals("With c in numbers, each moment", moments)
    return over, unit


def _across(over: IndexRange, c: list[Term], u: list[Term]) -> list[Term]:
    """The part of u that is orthogonal to c."""
    along = over.dot(c, u)
    return [each if a is ZERO else each - a * along for a, each in zip(c, u)]


def _conditioned(
    over: IndexRange, c: list[Term], vectors: list[list[Term]], mu2: Term, mu4: Term
) -> tuple[Term, Certificate]:
    """E Π⟨ξ, u⟩² over the vectors u, and that it equals its closed form.

    ξ is g·c plus a standard Gaussian across c. The odd moments of g meet only odd moments of the
    Gaussian, so their values do not matter.
    """
    parts = [(over.dot(c, u), _across(over, c, u)) for u in vectors]
    if isinstance(over, SymbolicRange):
        g, forms = random("g"), [(a, across) for a, (across,) in parts]
        value = mean(product(gaussian_value(over, form, g) ** 2 for form in forms))
        return value, gaussian_mean(over, forms * 2, g, [1, 1, mu2, 1, mu4])
    g, z = variable("g"), over.vector("z")
    moments = {g: [1, 1, mu2.value, 1, mu4.value], **dict.fromkeys(z, gaussian_moments())}
    value = expectation(product((a * g + dot(across, z)) ** 2 for a, across in parts), moments)
    return value, equality(rules.constant(0), value)


def conditional_mean(c: Any, M: Any) -> Certificate:
    """Lemma 5.2: if E⟨c, ξ⟩² = M + 1 and the rest of ξ is standard, E⟨ξ, u⟩² = M⟨c, u⟩² + ‖u‖².

    c is a rational unit vector, or symbolic as in c[i]; then M may be a symbol too.

    >>> conditional_mean([1, 0], 3)
    <Certificate: 4*u1^2 + u2^2 = 3*u1^2 + (u1^2 + u2^2)>
    """
    M = inputs.parameter("M", M)
    over, c = _direction(c, M)
    u = over.vector("u")
    value, closed = _conditioned(over, c, [u], M + 1, (M + 1) ** 2)
    along = over.dot(c, u) ** 2
    fact = add(closed, equality(sphere(over, c), along))
    return lemma(rewrite(fact, equal(value, M * along + over.power_sum(u, 2))), name="Mean of w")


def _at(general: Certificate, alpha: Any) -> Certificate:
    return instance(general, [ALPHA], inputs.vectors(alpha=[alpha])[0])


def weight(k: int, M: Any, alpha: Any = ALPHA) -> Certificate:
    """(5.1): W·α² ≥ (1 − 2/M)·W − (1 − 1/M)^(k/2), for W = (α² + 1/M)^(k/2) and M ≥ 1.

    >>> weight(2, 4)
    <Certificate: (alpha^2 + 1/4)*alpha^2 >= (alpha^2 + 1/4)/2 - 3/4>
    """
    q, M = inputs.even("k", k) // 2, inputs.rational("M", M, 1)
    t, r = ALPHA**2 + 1 / M, number(1 - 1 / M)
    *facts, rest = nonnegative([t, r, r**q * (ALPHA**2 + 2 / M)])
    goal = at_least(t**q * ALPHA**2, (1 - 2 / M) * t**q - r**q)
    fact = rewrite(add(instance(two_variables(q), PAIR, (t, r), facts), rest), goal)
    return _at(lemma(fact, name="(5.1)"), alpha)


def boost(k: int, M: Any, rho: Any, alpha: Any = ALPHA) -> Certificate:
    """(5.2) from (5.1): if Ẽ αᵏ ≥ ρ, then Ẽ W·α² ≥ (1 − 2/M − θ)·Ẽ W for θ = (1 − 1/M)^(k/2)/ρ.

    The certificate is W·α² ≥ (1 − 2/M − θ)·W + θ·(αᵏ − ρ).

    >>> boost(4, 2, "1/2").degree
    6
    """
    q, M, rho = inputs.even("k", k) // 2, inputs.rational("M", M, 1), inputs.positive("rho", rho)
    theta, w = (1 - 1 / M) ** q / rho, (ALPHA**2 + 1 / M) ** q
    goal = at_least(w * ALPHA**2, (1 - 2 / M - theta) * w + theta * (ALPHA**k - rho))
    fact = rewrite(add(weight(k, M), scale(theta, _weight_above_power(q, M))), goal)
    return _at(lemma(fact, name="(5.2)"), alpha)


def _weight_above_power(q: int, M: fmpq) -> Certificate:
    """αᵏ ≤ W."""
    (gap,) = nonnegative([number(1 / M)])
    return raise_both(rewrite(gap, at_most(ALPHA**2, ALPHA**2 + 1 / M)), q)


def sharp_boost(k: int, M: Any, r: Any, alpha: Any = ALPHA) -> Certificate:
    """(5.2) for every M and k: if Ẽ αᵏ ≥ r^(k/2), then Ẽ W·α² ≥ (r − 1/M)·Ẽ W.

    The certificate is W·α² ≥ (r − 1/M)·W + (2r/k)·(αᵏ − r^(k/2)). For r = e^(−2ε) the factor is at
    least 1 − 2ε − 1/M.

    >>> sharp_boost(2, 10, "4/5")
    <Certificate: (alpha^2 + 1/10)*alpha^2 >= 7*(alpha^2 + 1/10)/10 + 4*(alpha^2 - 4/5)/5>
    """
    q, M, r = inputs.even("k", k) // 2, inputs.positive("M", M), inputs.positive("r", r)
    t, level = ALPHA**2 + 1 / M, number(r)
    facts = nonnegative([t, level])
    # These telescope to AM-GM for q copies of t and one of r.
    means = [
        multiply(raised(facts[0], q - j), instance(two_variables(j), PAIR, (t, level), facts))
        for j in range(1, q + 1)
    ]
    fact = rewrite(
        scale(fmpq(1, q), add(*means, scale(r, _weight_above_power(q, M)))),
        at_least(t**q * ALPHA**2, (r - 1 / M) * t**q + r / q * (ALPHA**k - r**q)),
    )
    return _at(lemma(fact, name="(5.2), for every M"), alpha)


def second_moment(c: Any, mu2: Any, mu4: Any) -> Certificate:
    """(5.3): E w(u)w(v) ≤ K·E w(u)·E w(v), for w = ⟨ξ, ·⟩² and K = max(3, μ₄/μ₂²).

    μⱼ is E⟨c, ξ⟩ʲ, and the rest of ξ is standard. If c is symbolic, μ₂ and μ₄ may be symbols; K is
    then any number above the two.

    >>> second_moment(["3/5", "4/5"], 4, 20).degree
    4
    """
    mu2, mu4, K = inputs.parameter("mu2", mu2), inputs.parameter("mu4", mu4), variable("K")
    if mu2.kind == mu4.kind == "const":
        if mu4.value < (least := inputs.positive("mu2", mu2) ** 2):
            raise InputError(f"mu4={mu4.value} is below mu2^2={least}, so they are not moments.")
        K = number(max(fmpq(3), mu4.value / least))
    over, c = _direction(c, mu2, mu4)
    u, v = over.vector("u"), over.vector("v")
    a, b, p, q = over.dot(c, u), over.dot(c, v), _across(over, c, u), _across(over, c, v)
    norms = [over.power_sum(x, 2) for x in (p, q, [a * y - b * x for x, y in zip(p, q)])]
    a2, b2, p2, q2, cross = signs([a**2, b**2, *norms])
    mixed = add(times(mu2, add(multiply(a2, q2), multiply(b2, p2))), multiply(p2, q2))
    means = [(mu2 - 1) * along**2 + over.power_sum(x, 2) for along, x in ((a, u), (b, v))]
    both, closed = _conditioned(over, c, [u, v], mu2, mu4)
    fact = add(
        multiply(granted(at_most(mu4, K * mu2**2)), a2, b2),
        scale(2, add(times(mu2, cross), lagrange(over, p, q))),
        multiply(granted(at_least(K, 3)), mixed),
        equality(closed, -1),
        # The squares above have μ₂a² + ‖p‖² for a mean, which is larger by a²(‖c‖² − 1).
        equality(sphere(over, c), -K * (a**2 * (mu2 * b**2 + norms[1]) + b**2 * means[0])),
    )
    return lemma(rewrite(fact, at_most(both, K * means[0] * means[1])), name="(5.3)")


def ratio(epsilon: Any, lam: Any, t: Any) -> Certificate:
    """Lemma 5.3: A ≤ λεB with probability p ≥ (1 − 1/λ)²/t, for any distribution.

    Scale so that E B = 1. The variables are a = E A, q = E B², p, and g, the mean of B on the good
    event. The hypotheses are the premises, the bad event's share of E A, and Cauchy-Schwarz.

    >>> ratio("1/10", 2, 3)
    <Certificate: p >= 1/12, given a <= 1/10, (-g + 1)/5 <= a, q <= 3, p >= 0, g^2 <= p*q>
    """
    epsilon = inputs.positive("epsilon", epsilon)
    lam, t = inputs.rational("lam", lam, 1), inputs.rational("t", t, 1)
    a, q, p, g = map(variable, "aqpg")
    small, bad = assume(at_most(a, epsilon)), assume(at_most(lam * epsilon * (1 - g), a))
    good = rewrite(scale(1 / (lam * epsilon), add(small, bad)), at_most(1 - 1 / lam, g))
    spread = multiply(assume(at_most(q, t)), assume(at_least(p)))
    fact = add(raise_both(good, 2), spread, assume(at_most(g**2, p * q)))
    return lemma(rewrite(scale(1 / t, fact), at_least(p, (1 - 1 / lam) ** 2 / t)), name="Lemma 5.3")


def ratio_of_means(epsilon: Any, lam: Any, t: Any) -> Certificate:
    """`ratio` with its steps about means proved, for every distribution of (A, B) with E B = 1.

    The bit w[s] may be 0 only where A ≥ λεB, so E w is the probability of the good event.
    """
    general, level = (
        ratio(epsilon, lam, t),
        inputs.rational("lam", lam) * inputs.positive("epsilon", epsilon),
    )
    A, B, w = map(random, "ABw")
    bit, chance = assume(equal(w**2, w)), assume(at_least(PROBABILITY))
    marked = add(square(w), equality(bit, -1))
    split = add(assume(at_least((1 - w) * (A - level * B))), multiply(marked, assume(at_least(A))))
    bad = add(averaged(split), equality(assume(equal(mean(B), 1)), level))
    w2, B2 = (OUTCOMES.at(each, OUTCOMES.second.index) for each in (w, B))
    minors = multiply(chance, *OUTCOMES.moved([chance]), square(w * B2 - w2 * B))
    cauchy = add(OUTCOMES.add_pairs([minors]), equality(averaged(bit), -mean(B**2)))
    images = dict(zip(map(variable, "aqpg"), map(mean, (A, B**2, w, w * B))))
    return rules.substitute(general, images, [bad, averaged(marked), cauchy])


def ratio_constant() -> Certificate:
    """The last step of Lemma 5.3: (1 − 1/λ)² ≥ δ²/9 for λ = e^δ, from λ ≥ 1 + δ alone.

    >>> ratio_constant()
    <Certificate: (delta*lam)^2 <= (3*(lam - 1))^2, given ...>
    """
    delta, lam = variable("delta"), variable("lam")
    low, high, above = map(assume, [at_least(delta), at_most(delta, 1), at_least(lam, 1 + delta)])
    two, one = nonnegative([number(2), number(1)])
    linear = add(multiply(above, add(high, two)), multiply(low, add(high, one)))
    sign = rewrite(multiply(low, add(above, low, one)), at_least(delta * lam))
    fact = raise_both(rewrite(linear, at_most(delta * lam, 3 * (lam - 1))), 2, sign)
    return lemma(fact, name="Lemma 5.3, the constant")


def gaussian_round(n: Any) -> Certificate:
    """Lemma 5.4: E‖ξ‖⁴ ≤ 3(E‖ξ‖²)² for every Gaussian ξ = m + Σ ζⱼvⱼ in n dimensions.

    So `ratio` applies with t = 3, and λ = 2 gives ⟨c, ξ⟩² ≥ (1 − 2ε)‖ξ‖² with probability 1/12.
    `n` is a number or a name.

    >>> gaussian_round(1)
    <Certificate: m1^4 + 6*m1^2*v1_1^2 + 3*v1_1^4 <= 3*(m1^2 + v1_1^2)^2>
    """
    over = inputs.dimension(n, MAX_GAUSSIAN, "N V i j k l m p q r s z")
    if isinstance(over, SymbolicRange):
        return _gaussian_round(over)
    centre, zeta = variables("m", n), variables("z", n)
    columns = [variables(f"v{j + 1}_", n) for j in range(n)]
    size = power_sum((m + dot(zeta, row) for m, *row in zip(centre, *columns)), 2)
    pairs = [
        scale(2 if a is b else 4, cauchy_schwarz(a, b))
        for j, b in enumerate(columns)
        for a in (centre, *columns[: j + 1])
    ]
    fact = add(*pairs, scale(2, square(power_sum(centre, 2))))
    second = total(power_sum(vector, 2) for vector in (centre, *columns))
    fourth = expectation(size**2, dict.fromkeys(zeta, gaussian_moments()))
    return lemma(rewrite(fact, at_most(fourth, 3 * second**2)), name="Lemma 5.4")


def _gaussian_round(over: SymbolicRange) -> Certificate:
    noise, (i, j) = SymbolicRange.named(over.size.value.name, "klqr"), over.indices(2)
    first, second = ((entry("m", each), entry("V", each, noise.index)) for each in (i, j))
    centre, column, other = [first[0]], [first[1]], [noise.at(first[1], noise.second.index)]
    fact = add(
        equality(rules.sum_over(gaussian_mean(noise, [first, second] * 2), i, j), -1),
        scale(4, noise.add([lagrange(over, centre, column)])),
        scale(2, rules.sum_over(lagrange(over, column, other), *noise.indices(2))),
        scale(2, square(over.power_sum(centre, 2))),
    )
    fourth = mean(over.power_sum([gaussian_value(noise, first)], 2) ** 2)
    trace = over.power_sum(centre, 2) + noise.sum([over.power_sum(column, 2)])
    return lemma(rewrite(fact, at_most(fourth, 3 * trace**2)), name="Lemma 5.4")
