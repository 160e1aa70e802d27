"""Proofs with sums, roots and cases, in the shapes that the searches give them."""

from itertools import permutations

from sosproof.kernel.relations import Relation, formula
from sosproof.kernel.terms import ZERO, apply, delta, entry, root, summation, variable
from sosproof.proof import rules as r
from tests.proof.derivations import I, J, N

A, B, R, S = map(variable, "abrs")
XI, XJ, YI, YJ, WI = (entry(*each) for each in zip("xxyyw", [I, J, I, J, I]))


def cauchy_schwarz():
    squares = r.scale("1/2", r.sum_over(r.square(XI * YJ - XJ * YI), I, J))
    norms = summation(XI**2, I) * summation(YI**2, I)
    return r.rewrite(squares, Relation(summation(XI * YI, I) ** 2, "<=", norms))


def off_diagonal():
    each = r.assume(Relation(XI, ">=", ZERO))
    pair = r.multiply(r.square(1 - delta(I, J)), each, r.instance(each, {I: J}))
    claim = Relation(summation(XI**2, I), "<=", summation(XI, I) ** 2)
    return r.rewrite(r.sum_over(pair, I, J), claim)


def subset():
    zero = r.sum_over(r.equality(r.assume(Relation(WI**2, "==", WI)), -1), I)
    claim = Relation(summation(WI, I), "<=", N)
    return r.rewrite(r.add(r.sum_over(r.square(WI - 1), I), zero), claim)


def two_roots():
    zeros = [r.equality(r.assume(Relation(x**2, "==", u)), -2) for x, u in [(R, A), (S, B)]]
    claim = Relation((R + S) ** 2, "<=", 2 * (A + B))
    lemma = r.lemma(r.rewrite(r.add(r.square(R - S), *zeros), claim), name="Cauchy-Schwarz")
    facts = [f for x in (A, B) for f in r.define(root(x), r.assume(Relation(x, ">=", ZERO)))]
    return r.substitute(lemma, {R: root(A), S: root(B)}, facts)


def by_symmetry():
    lemma = r.rewrite(r.square(A - 2 * B), Relation(4 * A * B, "<=", A**2 + 4 * B**2))
    both = [r.substitute(lemma, dict(zip((A, B), order))) for order in permutations((A, B))]
    whole = r.rewrite(r.add(*both), Relation(8 * A * B, "<=", 5 * A**2 + 5 * B**2))
    return r.lemma(whole, name="by adding")


def triangle():
    """|a + b| ≤ |a| + |b|, from which of its two values |a + b| takes."""
    size = apply("abs", A + B)
    claim = Relation(size, "<=", apply("abs", A) + apply("abs", B))
    first = Relation(size, "==", A + B)
    either = r.define(size)[2]
    second = r.logic(Relation(size, "==", -(A + B)), either, r.assume(first.negation()))
    ends = [
        r.rewrite(
            r.add(r.equality(case, -1), *(r.define(apply("abs", x))[k] for x in (A, B))), claim
        )
        for k, case in enumerate([r.assume(first), second])
    ]
    return r.cases(first, *ends)


def nested_cases():
    signs = [Relation(x, ">=", ZERO) for x in (A, B)]
    claim = formula("or", Relation(A * B, ">=", ZERO), Relation(A * B, "<=", ZERO))

    def leaf(a, b):
        op = ">=" if a.op == b.op else "<="
        return r.logic(
            claim, r.rewrite(r.multiply(*map(r.assume, (a, b))), Relation(A * B, op, ZERO))
        )

    halves = [
        r.cases(signs[1], leaf(a, signs[1]), leaf(a, signs[1].negation()))
        for a in (signs[0], signs[0].negation())
    ]
    return r.cases(signs[0], *halves)


PAPERS = [cauchy_schwarz, off_diagonal, subset, two_roots, by_symmetry, triangle, nested_cases]
