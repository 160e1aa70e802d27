"""The statements of Barak, Kelner and Steurer, each with the evidence to compute for it.

The text is ASCII, for any terminal: pE is a pseudo-expectation, and <= between polynomials has an
SOS proof.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import partial

from flint import fmpq

from sosproof.errors import InputError
from sosproof.lemmas import (
    decomposition,
    learning,
    misprints,
    overview,
    refined,
    sampling,
    scalars,
    trials,
)
from sosproof.lemmas.examples import GAUSSIAN, A, X
from sosproof.lemmas.holder import holder_lift
from sosproof.lemmas.means import am_gm
from sosproof.lemmas.models import Distribution, stereographic
from sosproof.lemmas.report import Statement

C = stereographic([1, 1])
TENTH, HALF = fmpq(1, 10), fmpq(1, 2)
U = ("u",)

STATEMENTS = (
    Statement(
        "sparsity",
        "(1.2)",
        "If tau m of the m entries of x are not zero, the mean of x_i^(d/2) x_j^(d/2) is at most "
        "tau times the mean of x_k^d. The bits w mark those entries.",
        {"": partial(overview.sparsity, x="x[i]", d=4)},
        "The right side has the exponent d/2. That is right for the paper's entries 0 and 1; other "
        "vectors need d.",
        example={"x": [2, 0, -1], "w": [1, 0, 1], "tau": "2/3"},
    ),
    Statement(
        "dictionary",
        "after (2.2); Section 3",
        "|A^T u|^2 <= sigma |u|^2, given the spectral bound in Gram form: sigma I - A A^T = B B^T. "
        "The later certificates assume this conclusion, at their one vector u.",
        {"": partial(overview.dictionary, A="A")},
        "After (2.2) the bound is sqrt(sigma), which is false. Section 3 writes Au for A^T u.",
        degree=2,
        counterexample=misprints.dictionary,
        unknowns=U,
    ),
    Statement(
        "sup-bound",
        "(2.2), (2.4)",
        "Given v_i^2 <= t for each i, sum v_i^d <= t^(d/2-1) sum v_i^2.",
        {"": partial(overview.sup_bound, v="v[i]", d=6)},
    ),
    Statement(
        "amgm",
        "Lemma A.1, Claim A.2",
        "For w_i >= 0, w_1 ... w_n <= (w_1^n + ... + w_n^n)/n, by the chain R_0 >= ... >= R_(n-1).",
        {"": partial(am_gm, w=["w1", "w2", "w3", "w4"])},
        "The proof opens with z for w.",
        degree=4,
        example={"w1": 1, "w2": 2, "w3": 3, "w4": 4},
    ),
    Statement(
        "monomial",
        "Lemma 2.3",
        "For w_i >= 0 and s = |alpha|, w^alpha <= sum (alpha_i/s) w_i^s <= sum w_i^s. The "
        "certificate's indices need not differ, so it covers every alpha of its degree.",
        {"": partial(overview.monomial, w="w[i]", alpha=[1, 1, 1, 1])},
        "The lemma holds. In the appendix the middle term lacks the power s, and is false so.",
        degree=4,
        counterexample=misprints.monomial,
    ),
    Statement(
        "cubic-example",
        "after Lemma 2.3",
        "w_1^3 w_2 <= w_1^4 + w_2^4, in three steps.",
        {"": partial(overview.cubic_example)},
        "The last step needs no sign of w_1 or w_2.",
        degree=4,
    ),
    Statement(
        "holder-lift",
        "(2.5), (2.6)",
        "(sum v_i^d)^s <= (sum v_i^((d-2)s)) (sum v_i^2)^s, in degree ds.",
        {"": partial(holder_lift, v="v[i]", d=4, s=3)},
        degree=12,
        trial=partial(trials.lift, A, d=4, s=3),
    ),
    Statement(
        "two-moments",
        "Lemma 3.1",
        "A Gaussian matches the first two moments of a pseudo-distribution. Those are m and M, "
        "whose positivity is assumed in Gram form: M - m m^T = V V^T.",
        {"": partial(overview.two_moments, moments="M")},
        "The covariance may be singular; then the footnote's density does not exist.",
        trial=trials.two_moments,
        example={**GAUSSIAN, "m": [1, 0], "V": [[1, 0], [2, 0]], "M": [[2, 2], [2, 4]]},
    ),
    Statement(
        "reweigh",
        "Lemma 3.2",
        "For a sum of squares W, W P^2 >= 0 in degree deg W + 2 deg P. So reweighing by W gives a "
        "pseudo-distribution of degree k - deg W.",
        {"": partial(overview.reweigh, squares="q[i]", p="P")},
        "The proof swaps the words numerator and denominator.",
        degree=4,
        trial=trials.reweigh,
    ),
    Statement(
        "niceness",
        "Remark 4.4",
        "E x^alpha <= (E |x_i x_j|^(d/2))^(4/d) for a square monomial with x_i and x_j in it. In "
        "the certificate x stands for |x|, and t^(d/2) bounds E |x_i x_j|^(d/2) for i != j.",
        {"": partial(learning.niceness, alpha=[4, 2, 2], x="x")},
        "Without the absolute value it is false when d/2 is odd.",
        counterexample=misprints.niceness,
        exact=partial(scalars.niceness, X, [4, 2]),
        example={
            "x": [[2, 0], [0, 2], [1, 1], [0, 0]],
            "p": ["1/512", "1/512", "1/2", "127/256"],
            "t": "9/10",
        },
    ),
    Statement(
        "moment-sandwich",
        "Lemma 4.5",
        "|A^T u|_d^d <= E <Ax,u>^d <= |A^T u|_d^d + tau sigma^d d^d |u|^d.",
        {"": partial(learning.moment_sandwich, A="A", x="x", d=4)},
        "The lemma holds, even with sigma^(d/2). The proof's line with sigma for sigma^d is false.",
        degree=4,
        counterexample=misprints.moment_sandwich,
        unknowns=U,
    ),
    Statement(
        "coefficient-closeness",
        "proof of Theorem 4.2",
        "If each coefficient of a form Q is at most tau/n^d in size, -tau |u|^d <= Q <= tau |u|^d. "
        "In the certificate tau is eps n^d.",
        {"": partial(learning.coefficient_closeness, q="Q[i, j, k, l]")},
        "(2.1) has 2d for d, and tau' has k for sigma.",
        degree=4,
        unknowns=U,
        example={"Q": [[[[1, -1]] * 2] * 2] * 2, "eps": 1},
    ),
    Statement(
        "conditional-mean",
        "Lemma 5.2",
        "If E <c,xi>^2 = M + 1 and the rest of xi is standard, E <xi,u>^2 = M <c,u>^2 + |u|^2.",
        {"": partial(sampling.conditional_mean, c="c[i]", M="M")},
        "The event for all k/2 factors has probability 2^(-O(k M^2)), not 2^(-O(M^2)).",
        degree=2,
        unknowns=U,
        example=GAUSSIAN,
    ),
    Statement(
        "weight",
        "(5.1)",
        "With W = (<c,u>^2 + 1/M)^(k/2), W <c,u>^2 >= (1 - 2/M) W - (1 - 1/M)^(k/2).",
        {"": partial(sampling.weight, k=6, M=4, alpha="<c, u>")},
        degree=8,
        unknowns=U,
    ),
    Statement(
        "boost",
        "(5.2)",
        "If pE <c,u>^k >= rho, then pE W <c,u>^2 / pE W is at least 1 - 2/M - (1 - 1/M)^(k/2)/rho, "
        "and at least rho^(2/k) - 1/M. The last term of each certificate has a nonnegative pE.",
        {
            "": partial(sampling.boost, k=8, M=3, rho=fmpq(4, 5), alpha="<c, u>"),
            "-sharp": partial(sampling.sharp_boost, k=8, M=10, r=fmpq(4, 5), alpha="<c, u>"),
        },
        "With the paper's M the second step is false, and the third step's error term tends to 1 "
        "as eps falls. The conclusion stands: the second bound is at least 1 - 2 eps - 1/M.",
        degree=10,
        counterexample=misprints.boost,
        exact=partial(scalars.boost, TENTH, 24),
        trial=partial(trials.boost, C, 10),
        unknowns=U,
    ),
    Statement(
        "second-moment",
        "(5.3)",
        "E w(u) w(v) <= K E w(u) E w(v), with K = max(3, mu4/mu2^2) and mu_j = E <c,xi>^j.",
        {"": partial(sampling.second_moment, c="c[i]", mu2="mu2", mu4="mu4")},
        "The right side is not a polynomial: each norm lacks a square, and each bracket has one "
        "too many.",
        degree=4,
        counterexample=misprints.second_moment,
        unknowns=("u", "v"),
        example=GAUSSIAN,
    ),
    Statement(
        "ratio",
        "Lemma 5.3",
        "If 0 <= A <= B, E A <= eps E B and E B^2 <= t (E B)^2, then A <= lam eps B with "
        "probability p >= (1 - 1/lam)^2/t, which is at least delta^2/(9t) for lam = e^delta. In "
        "the certificate E B = 1, and the bit w marks that event.",
        {
            "": partial(sampling.ratio_of_means, epsilon=TENTH, lam=2, t=3),
            "-constant": partial(sampling.ratio_constant),
        },
        "The lemma holds. The proof's bound on the bad event has >= for <=, and is false so.",
        counterexample=misprints.ratio,
        exact=partial(
            scalars.ratio, Distribution([[0, 9], [1, 1], [1, 2]], ["1/5", "2/5", "2/5"]), 2
        ),
        example={
            "A": [0, 1],
            "B": [1, 1],
            "w": [1, 0],
            "p": ["9/10", "1/10"],
            "delta": HALF,
            "lam": 2,
        },
    ),
    Statement(
        "gaussian-round",
        "Lemma 5.4",
        "A Gaussian xi = m + sum z_j v_j has E |xi|^4 <= 3 (E |xi|^2)^2. So by Lemma 5.3, pE "
        "<c,u>^2 >= 1 - eps gives Cor(c, xi) >= 1 - 2 eps with probability at least 1/12.",
        {"": partial(sampling.gaussian_round, n="n")},
        "The proof of Theorem 5.1 uses degree k + 2, and needs a random sign to make <c,c'> "
        "positive.",
        trial=partial(trials.gaussian_round, C, TENTH),
        example=GAUSSIAN,
    ),
    Statement(
        "column",
        "Lemma 6.1",
        "Given |u|^2 = 1 and |A^T u|_d^d >= rho, |A^T u|_k^k >= (rho/sigma)^s with k = (d-2)s. So "
        "some column has pE <c,u>^k >= (rho/sigma)^s/m.",
        {"": partial(decomposition.column, A="A", d=6, s=2, rho="rho")},
        "The proof has degree ds, within the paper's 3k.",
        degree=24,
        trial=partial(trials.column, A, d=4, s=3, rho=fmpq(1)),
        unknowns=U,
    ),
    Statement(
        "triangle",
        "proof of Theorem 4.3",
        "For unit s, c and u, 1 - <s,u>^2 <= 2 (1 - <s,c>^2) + 2 (1 - <c,u>^2).",
        {"": partial(decomposition.triangle, n="n")},
        "Two formulas for eps lack a plus sign, and one <c',s> lacks its square.",
        unknowns=U,
    ),
    Statement(
        "sample-mean",
        "Lemma 7.4",
        "After reweighing by x_i^2, <a_i,u>^2 <= E w <= <a_i,u>^2 + tau sigma |u|^2.",
        {"": partial(refined.sample_mean, A="A", x="x")},
        "The lemma holds. The proof's display has a spare factor <a_i,u>^2, and is false so.",
        degree=2,
        counterexample=misprints.sample_mean,
        unknowns=U,
    ),
    Statement(
        "product-sandwich",
        "(7.1); proof of Theorem 7.5",
        "For a product W of k such w, <c,u>^(2k) <= E W <= (<c,u>^2 + tau sigma |u|^2)^k.",
        {"": partial(refined.product_sandwich, A="A", x="x", k=3)},
        degree=6,
        unknowns=U,
    ),
    Statement(
        "binomial",
        "(7.3)",
        "For alpha = <c,u>^2, beta = |u|^2 and a unit c, "
        "(alpha + tau beta)^(1+k) <= F alpha beta^k + (tau beta)^(1+k), "
        "with F = 1 + 2(1+k) tau if (1+k) tau <= 1/2, and F = (1 + tau)^(1+k) - tau^(1+k) for "
        "every tau.",
        {
            "": partial(refined.binomial, k=3, tau=fmpq(1, 8), c="c[i]"),
            "-sharp": partial(refined.sharp_binomial, k=3, tau="tau", c="c[i]"),
        },
        "t means 1. Theorem 7.1 omits the bound on tau, without which the display is false. The "
        "second F is enough for Lemma 7.2, which therefore needs no such bound.",
        degree=8,
        counterexample=misprints.binomial,
        unknowns=U,
    ),
    Statement(
        "sample-boost",
        "Lemma 7.2",
        "Under (7.1) and (7.2), with rho for e^(-eps k), pE W <c,u>^(2k) >= (rho/C) pE W, where C "
        "= (1 + tau)^(1+k) - tau^(1+k) + tau. (7.2) says that the certificate's last two terms "
        "have a nonnegative pE.",
        {"": partial(refined.sample_boost, A="A", x="x", k=1, rho="rho")},
        "One display has the exponent k for 2k, and is false so.",
        degree=6,
        counterexample=misprints.sample_boost,
        trial=partial(trials.sample_boost, A, X, k=1),
        unknowns=U,
    ),
    Statement(
        "averaging",
        "Lemma 7.3",
        "If pE |A^T u|_(2+2k)^(2+2k) > (1 + eps) rho sigma, some column has pE <c,u>^(2+2k) >= rho "
        "pE <c,u>^2 and pE <c,u>^2 >= eps rho/m. The light columns are those that miss the second; "
        "w is 1 on them and 0 elsewhere.",
        {"": partial(refined.averaging, A="A", k=2, rho="rho")},
        "t means 1, and the proof twice drops a minus sign in an exponent.",
        degree=6,
        trial=partial(trials.averaging, A, k=2, rho=HALF, epsilon=TENTH),
        unknowns=U,
    ),
    Statement(
        "acceptance",
        "proof of Theorem 4.3",
        "Each c' that the loop accepts is near a column. Certified: a unit u with <a,u>^2 <= t "
        "for each column has |A^T u|_d^d <= sigma t^(d/2-1), so the test is sound when e^(-eps d) "
        "- 2 tau is above that.",
        weaker={"": partial(decomposition.acceptance, A="A", d=6, t="t")},
        printed="The theorem allows tau = Omega(eps) at every large d, where the test "
        "P(c') >= e^(-eps d) - tau passes vectors far from all columns. Whether the theorem holds "
        "there is not settled.",
        counterexample=misprints.acceptance,
        unknowns=U,
    ),
    Statement(
        "noise-bound",
        "Theorems 4.2 and 7.6",
        "The dictionary can be learned when tau is below a bound that depends on eps and sigma.",
        printed="The bound's exponent must be negative: a bound above 1 admits Gaussian "
        "coefficients. Lemma 4.5 asks for 2 tau sigma^d d^d below the noise that Theorem 4.3 "
        "allows, which is not settled (see acceptance).",
        counterexample=misprints.noise_bound,
    ),
    Statement(
        "polynomial-time",
        "Theorems 7.5 and 7.6",
        "Rounding by products of squared samples learns the dictionary in polynomial time.",
        printed="Theorem 7.6 has 1/d for 1/eps. Theorem 7.5 supplies a pseudo-distribution of "
        "degree k, but with k/2 - 1 samples Theorem 7.1 needs degree 2k - 6. Their lemmas are "
        "certified; that the parameters can be chosen to join them is not.",
    ),
)


def select(slugs: Iterable[str] = ()) -> list[Statement]:
    """The statements with these slugs, each once, or all of them.

    >>> [statement.place for statement in select(["boost", "column", "boost"])]
    ['(5.2)', 'Lemma 6.1']
    """
    known = {statement.slug: statement for statement in STATEMENTS}
    wanted = list(dict.fromkeys(slugs)) or list(known)
    for slug in wanted:
        if slug not in known:
            near = get_close_matches(slug, known, 1)
            hint = f"Did you mean {near[0]}?" if near else f"The slugs are {', '.join(known)}."
            raise InputError(f"The paper has no statement {slug!r:.60}. {hint}")
    return [known[slug] for slug in wanted]
