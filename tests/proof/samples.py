"""Small proofs that between them use every rule, and names that try to be more than names."""

import random
from functools import reduce
from pathlib import Path

import sympy
from flint import fmpq

from sosproof.errors import CertificateError, InputError
from sosproof.exact.rings import Ring
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import (
    ZERO,
    delta,
    entry,
    index,
    number,
    product,
    root,
    summation,
    symbolic_size,
    total,
    variable,
)
from sosproof.proof import rules as r

FILES = sorted((Path(__file__).parents[2] / "certificates").glob("*.json"))


def _flat(claim, given, *parts):
    return r.lemma(r.rewrite(r.add(*parts), claim), given=given)


def cyclic():
    squares = [r.scale("1/2", r.square(q)) for q in ("a - b", "b - c", "a - c")]
    return _flat("a^2 + b^2 + c^2 >= a*b + b*c + c*a", [], *squares)


def symmetric():
    pairs = [f"{x} - {y}" for x in "abcd" for y in "abcd" if x < y]
    return _flat("4*(a^2 + b^2 + c^2 + d^2) >= (a + b + c + d)^2", [], *map(r.square, pairs))


def two_rows():
    squares = map(r.square, ["a*y - b*x", "b*z - c*y", "a*z - c*x"])
    return _flat("(a*x + b*y + c*z)^2 <= (a^2 + b^2 + c^2)*(x^2 + y^2 + z^2)", [], *squares)


def with_equality():
    squares = [r.scale("1/3", r.square(q)) for q in ("a - b", "b - c", "c - a")]
    zero = r.equality(r.assume("a + b + c = 1"), "(a + b + c + 1)/3")
    return _flat("a^2 + b^2 + c^2 >= 1/3", ["a + b + c = 1", "a >= 0"], *squares, zero)


def long_multiple():
    zero = r.equality(r.assume("x + y = 1"), "x^4 - x^3*y + 2*x^2*y^2 + 17*y^4 - 3*x*y + 5*y - 1")
    claim = "(x + y - 1)*(x^4 - x^3*y + 2*x^2*y^2 + 17*y^4 - 3*x*y + 5*y - 1) + (x^2 - y^2)^2 >= 0"
    return _flat(claim, ["x + y = 1"], r.square("x^2 - y^2"), zero)


def nesbitt():
    positive = {x: r.assume(f"{x} > 0") for x in "abc"}
    pairs = [("b", "c"), ("c", "a"), ("a", "b")]
    sums = [r.lemma(r.add(positive[x], positive[y]), name="routine") for x, y in pairs]
    parts = [r.multiply(s, r.square(f"{x} - {y}")) for s, (x, y) in zip(sums, pairs)]
    cleared = r.rewrite(r.add(*parts), "2*(a^3+b^3+c^3) - a^2*(b+c) - b^2*(c+a) - c^2*(a+b) >= 0")
    claim = "a/(b + c) + b/(c + a) + c/(a + b) >= 3/2"
    proof = r.cancel(cleared, r.multiply(r.constant(2), *sums), claim, sums)
    return r.lemma(proof, given=["a > 0", "b > 0", "c > 0"])


def fractional_hypothesis():
    x = r.assume("x > 0")
    cleared = r.cancel(r.multiply(x, r.assume("1/x >= 2")), r.constant(1), "1 - 2*x >= 0")
    return r.lemma(r.rewrite(r.scale("1/2", cleared), "x <= 1/2"), given=["x > 0", "1/x >= 2"])


def nested_fraction():
    x = r.assume("x > 0")
    above = r.add(x, r.constant(1))
    inner = r.cancel(above, x, "1 + 1/x > 0", [x])
    return r.cancel(r.constant(1), r.multiply(above, r.constant(1)), "1/(1 + 1/x) < 1", [x, inner])


def defined_by_hypothesis():
    """That x is not zero is known only from the hypothesis being defined."""
    return r.cancel(r.equality(r.assume("y/x = 1"), "x"), r.constant(1), "y = x")


def no_variables():
    return r.rewrite(r.constant("1/6"), "1/3 < 1/2")


def chain():
    given = r.assume("x^2 <= 1")
    low, high = (r.scale("1/2", r.add(r.square(q), given)) for q in ("x + 1", "x - 1"))
    return r.lemma(r.rewrite(low, "-1 <= x"), r.rewrite(high, "x <= 1"))


def turned_equality():
    return r.rewrite(r.equality(r.assume("x = y"), "x + y"), "y^2 = x^2")


def turned_cancel():
    return r.cancel(r.assume("x*y = x"), r.assume("x > 0"), "1 = y")


def nonzero():
    both = r.multiply(r.assume("x != 1"), r.assume("y > 0"))
    return r.rewrite(both, "y != x*y")


def strict():
    x = r.assume("x != 0")
    return r.strict(r.square("x"), r.multiply(x, x))


def split():
    claim = "x^2 >= x"
    given = r.assume("x^3 >= x^2")
    above = r.cancel(given, r.assume("x > 0"), claim)
    below = r.rewrite(r.add(r.square("x"), r.assume("x <= 0")), claim)
    return r.cases("x > 0", above, below)


def contradiction():
    parts = r.add(r.assume("x + y <= 0"), r.assume("x >= 1"), r.assume("y >= 0"))
    return r.by_contradiction("x + y > 0", r.rewrite(parts, "-1 >= 0"))


def impossible():
    return r.absurd(r.rewrite(r.add(r.square("x"), r.assume("x^2 < 0")), "0 > 0"), "y = 7")


def derivation():
    a, gap = r.assume("a >= 0"), r.assume("a <= b")
    squares = r.rewrite(r.multiply(gap, r.add(gap, r.scale(2, a))), "a^2 <= b^2")
    monotone = r.lemma(squares, name="squares are monotone", given=["a >= 0", "a <= b"])
    first = r.substitute(monotone, {"a": "x^2", "b": "x^2 + y^2"}, [r.square("x"), r.square("y")])
    second = r.substitute(monotone, {"a": "2", "b": "z"}, [r.constant(2)])
    return r.rewrite(r.add(first, second), "x^4 + 4 <= (x^2 + y^2)^2 + z^2")


def opaque():
    big = "(u + 2*v + 3*w + 4*x + 5*y + 6*z + u*v + w*x + y*z + u*w*y + v*x*z + 1)^40"
    return r.rewrite(r.square(f"{big} - 1"), f"({big})^2 + 1 >= 2*{big}", opaque=[big])


AWKWARD = [
    *["lambda", "fun", "α", "alpha", "x_1", "x1", "R", "h1", "v", "E", "sorry", "axiom", "LHS"],
    *[
        "T1",
        "a\\b",
        "}",
        "100%",
        "-/ x",
        "/-",
        "a\nb",
        "«",
        "»",
        "x y",
        "$",
        "_",
        "é",
        "",
        "Σ",
        "^^5c",
    ],
]


def awkward_names():
    """One weight for each symbol, so that merging any two would make the claim false."""
    symbols = [*map(sympy.Symbol, AWKWARD), sympy.Symbol("R", real=True), sympy.Dummy("R")]
    facts = [r.assume(sympy.Eq(x, i, evaluate=False)) for i, x in enumerate(symbols)]
    claim = sympy.Eq(sum(symbols), sum(range(len(symbols))), evaluate=False)
    inner = r.lemma(facts[0], name="-/ \\end{document} $ % }\n#eval sorry")
    return r.rewrite(r.add(inner, *facts[1:]), claim)


SAMPLES = [
    *[cyclic, symmetric, two_rows, with_equality, long_multiple, nesbitt, fractional_hypothesis],
    *[nested_fraction, chain, turned_equality, turned_cancel, nonzero, strict, split],
    *[contradiction, impossible, derivation, opaque, defined_by_hypothesis, no_variables],
]


def root_of_a_quotient():
    lemma = r.add(r.square("s - 1"), r.equality(r.assume("s^2 = u"), -1))
    facts = r.define("sqrt(x/y)", r.assume("sqrt(x/y) <= 5"))
    return r.substitute(r.rewrite(lemma, "2*s <= u + 1"), {"s": "sqrt(x/y)", "u": "x/y"}, facts)


def pieces():
    facts = [*r.define("max(a, 1/b, c)", r.assume("b != 0")), *r.define("min(a, c)")]
    return r.lemma(*facts, *r.define("abs(a - 1)"), *r.define("2^(1/3)")[1:])


def angles():
    both = [r.define(f"{f}(2*a - b)", angles=["a + a", "b"])[0] for f in ("sin", "cos")]
    return r.lemma(*both, *r.define("sin(a)"))


def partial_formula():
    """The hypothesis must not hold by way of 1/0 = 0."""
    given = r.assume("not (1/x > 2 and y < 1)"), r.assume("y < 1")
    return r.logic("1/x <= 2 or y > 7", *given)


def either_side():
    claim, given = "x^2 >= 1", r.assume("x >= 1 or x <= -1")
    left = r.logic("x <= -1", given, r.assume("x < 1"))
    ends = [(r.assume("x >= 1"), "x - 1"), (left, "x + 1")]
    proofs = [r.rewrite(r.add(r.square(q), r.scale(2, fact)), claim) for fact, q in ends]
    return r.cases("x >= 1", *proofs)


_N, _M = symbolic_size("n"), symbolic_size("m")
_I, _J, _K, _L = index("i", _N), index("j", _N), index("k", _N), index("l", _M)


def _over(body, *indices):
    return reduce(summation, reversed(indices), body)


def mean_square():
    x, y = entry("x", _I), entry("x", _J)
    claim = Relation(_over(x, _I) ** 2, "<=", _N * _over(x**2, _I))
    return r.rewrite(r.scale("1/2", r.sum_over(r.square(x - y), _I, _J)), claim)


def one_entry():
    x, y, each = entry("x", _I), entry("x", _J), r.assume(Relation(entry("x", _I), ">=", ZERO))
    others = r.multiply(r.instance(each, {_I: _J}), r.square(1 - delta(_I, _J)))
    below = r.rewrite(r.sum_over(others, _J), Relation(x, "<=", _over(y, _J)))
    return r.lemma(below, r.instance(below, {_I: 1}))


def free_delta():
    x, y, same = entry("x", _I), entry("x", _J), delta(_I, _J)
    return r.rewrite(r.square(same * x), Relation(delta(_J, _I) * x * y, ">=", ZERO))


def paths():
    """The same sum over paths of three steps, with its indices in another order."""
    ij, jk, ji = (entry("B", *pair) for pair in ((_I, _J), (_J, _K), (_J, _I)))
    claim = Relation(
        _over(_over(ij, _I) * _over(ji * ji, _I), _J), "==", _over(jk**2 * ij, _K, _I, _J)
    )
    return r.identity(claim)


def star():
    """Eight sums that play alike, whose orders must not all be tried."""
    rows = [_over(entry("B", _I, j), j) for j in (_J, _K)]
    return r.identity(Relation(_over(rows[0] ** 8, _I), "==", _over(product(rows) ** 4, _I)))


def array_substituted():
    """At another size, with an image that has a sum, a parameter and a root."""
    image = root(entry("w", _L)) * _over(entry("A", _L, _K), _K) * entry("u", _J)
    lemma = r.substitute(mean_square(), {_N: _M})
    defined = r.assume(Relation(entry("w", _L), ">=", ZERO))
    return r.substitute(lemma, {entry("x", _L): image}, [defined])


# With terms that are not rational functions.
BEYOND_FRACTIONS = [
    *[root_of_a_quotient, pieces, angles, partial_formula, either_side],
    *[mean_square, one_entry, free_delta, paths, star, array_substituted],
]


def random_term(rng, depth, fractions=False):
    """Unexpanded, with negative and rational numbers wherever they can stand."""
    if depth == 0 or rng.random() < 0.15:
        if rng.random() < 0.3:
            return number(fmpq(rng.choice([-3, -1, 1, 2, 5]), rng.choice([1, 1, 2, 3])))
        return variable(rng.choice("xyz"))
    a, b, c = (random_term(rng, depth - 1, fractions) for _ in range(3))
    forms = [a + b, a - b, total([a, b, c]), a * b, product([a, b, c]), -a, a**2]
    return rng.choice(forms + [a / b, b**-1] if fractions and b is not ZERO else forms)


def _random_step(rng, facts):
    a, b, c = (rng.choice(facts) for _ in range(3))
    p, q = random_term(rng, 2), random_term(rng, 1)
    d, sign = a.relation.difference, a.relation.sign
    turned = {">=": "<=", ">": "<"}.get(sign, sign)
    hypothesis = Relation(random_term(rng, 2, True), rng.choice([">=", ">", "<", "==", "!="]), q)
    positive = r.add(r.square(q), r.constant("1/2"))
    m = positive.relation.difference
    case = rng.choice(a.hypotheses or (Relation(p, "<=", q),))
    image = {"x": q, "y": rng.choice([number(2), -variable("z"), p])}
    return rng.choice(
        [
            lambda: r.assume(hypothesis),
            lambda: r.square(p),
            lambda: r.add(a, b, c),
            lambda: r.multiply(a, b),
            lambda: r.scale("3/2", a),
            lambda: r.equality(a, q),
            lambda: r.rewrite(a, Relation(p + Ring.of([d]).term(Ring.of([d]).poly(d)), sign, p)),
            lambda: r.rewrite(a, Relation(p, turned, d + p), opaque=[d, p]),
            lambda: r.rewrite(a, Relation(p, sign, d + p)),
            lambda: r.substitute(a, image),
            lambda: r.substitute(r.lemma(a, name="a lemma"), image),
            lambda: r.lemma(a, name=rng.choice(["routine", "named"])),
            lambda: r.cancel(a, positive, Relation(d / m, sign, ZERO), [positive]),
            lambda: r.strict(a, r.assume(Relation(d, "!=", ZERO))),
            lambda: r.cases(case, a, a),
        ]
    )()


def random_derivation(seed, steps=25):
    """Whatever the kernel accepts of random steps: the writers must follow all of it."""
    rng = random.Random(seed)
    facts = [r.assume("x > 0"), r.assume("y = z^2"), r.constant(2)]
    while len(facts) < steps:
        try:
            step = _random_step(rng, facts[-6:])
        except (CertificateError, InputError):
            continue
        if step.relation.difference.size < 150 and step.relation.difference.degree <= 10:
            facts.append(step)
    return r.lemma(*facts[-2:])
