"""The kernel's identities, matching and evaluation, against values worked out another way."""

import pickle
from contextlib import suppress

import pytest
import sympy
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from sosproof import CertificateError, InputError
from sosproof.kernel.algebraic import nth_root, real_root
from sosproof.kernel.claims import refutes
from sosproof.kernel.evaluation import evaluate
from sosproof.kernel.expansion import Budget
from sosproof.kernel.matching import gives
from sosproof.kernel.normal_form import NormalForm, identical
from sosproof.kernel.relations import Relation, formula
from sosproof.kernel.sparse import as_term
from sosproof.kernel.terms import (
    ONE,
    ZERO,
    apply,
    delta,
    entry,
    index,
    number,
    rebuild,
    root,
    summation,
    total,
    variable,
)
from sosproof.proof import rules as r
from tests.proof.derivations import BIJ, INDEXED, TERMS, V1, VI, VJ, I, J, L, M, N, X, Y
from tests.proof.models import GRID, Irrational, Model

K = index("k", N)
LEAVES = [
    *INDEXED,
    X,
    entry("B", J, K),
    entry("B", K, I),
    delta(J, K),
    delta(ONE, K),
    entry("B", L, J),
]


def drawn(source, leaves, depth):
    if not depth:
        return source.choice(leaves)
    a, b = (drawn(source, leaves, depth - 1) for _ in range(2))
    return source.choice(
        [a + b, a - 2 * b, a * b, a * b, summation(a * b, source.choice([I, J, K, L]))]
    )


def shuffled(term, source):
    args = [shuffled(arg, source) for arg in term.args]
    if term.kind in ("add", "mul", "min", "max", "and", "or"):
        source.shuffle(args)
    return rebuild(term.kind, term.value, args)


def at_least(term):
    return Relation(term, ">=", ZERO)


@settings(max_examples=150)
@given(st.randoms(use_true_random=True))
def test_the_normal_form_keeps_the_value_and_forgets_the_order(source):
    term = drawn(source, [leaf for leaf in LEAVES if not leaf.kinds & {"inv", "abs"}], 3)
    normal = as_term(NormalForm(Budget())(term))
    assert identical(normal, shuffled(term, source), Budget())
    assert all(Model(*GRID[k], source).holds(Relation(term, "==", normal)) for k in (1, 7, 14))


def test_bound_indices_are_renamed_and_exchanged():
    def cycle(i, j, k):
        return entry("B", i, j) * entry("B", j, k) * entry("B", k, i)

    def over(term, *indices):
        return over(summation(term, indices[0]), *indices[1:]) if indices else term

    assert identical(over(cycle(I, J, K), I, J, K), over(cycle(K, J, I), J, I, K), Budget())
    transitive = BIJ * entry("B", J, K) * entry("B", I, K)
    assert not identical(over(cycle(I, J, K), I, J, K), over(transitive, I, J, K), Budget())
    assert not identical(summation(VI, I), summation(entry("v", L), L), Budget())


def test_an_identity_in_thousands_of_variables():
    x = [variable(f"x{k}") for k in range(6000)]
    squares = r.add(*(r.square(a - b) for a, b in zip(x, x[1:] + x[:1])))
    products = total(a * b for a, b in zip(x, x[1:] + x[:1]))
    assert r.rewrite(squares, Relation(2 * total(a**2 for a in x), ">=", 2 * products)).degree == 2
    with pytest.raises(CertificateError, match="not identical"):
        r.rewrite(squares, Relation(2 * total(a**2 for a in x[1:]), ">=", 2 * products))


@settings(max_examples=150)
@given(st.randoms(use_true_random=True))
def test_a_relation_gives_itself_reordered_and_nothing_false(source):
    term = drawn(source, TERMS, 2)
    have = Relation(term, source.choice([">=", ">", "=="]), ZERO)
    assert gives(have, have._replace(lhs=3 * shuffled(term, source)))
    extra = source.choice(TERMS)
    for other in (
        term + extra - extra,
        -term,
        term * extra,
        term + 0 * extra,
        drawn(source, TERMS, 1),
    ):
        if gives(have, want := at_least(other)):
            for model in (Model(x, y, source) for x, y in GRID):
                with suppress(Irrational):
                    assert model.holds(want) or not model.holds(have)


NONNEGATIVE, ROOT = r.assume(at_least(X)), r.define(root(X), r.assume(at_least(X)))
EACH = r.assume(at_least(VI))


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        (lambda: r.define(root(X)), "may be undefined"),
        (lambda: r.square(root(X)), "may be undefined"),
        (lambda: r.substitute(r.square(Y), {Y: root(X)}), "may be undefined"),
        (lambda: r.rewrite(NONNEGATIVE, at_least(X + 0 * root(Y))), "may be undefined"),
        (lambda: r.rewrite(ROOT[2], Relation(root(X**2), "==", X)), "may be undefined"),
        (
            lambda: r.define(root(X), r.assume(formula("or", at_least(root(X)), at_least(Y)))),
            "undefined",
        ),
        (lambda: r.logic(formula("or", at_least(root(X)), at_least(root(X)).negation())), "follow"),
        (lambda: r.cases(at_least(VI), r.sum_over(EACH, I), r.sum_over(EACH, I)), "free index"),
        (lambda: r.instance(r.assume(at_least(summation(VI - VJ, J))), {I: J}), "captured"),
        (lambda: r.instance(EACH, {I: 2}), "one of its size"),
        (lambda: r.instance(EACH, {I: L}), "one of its size"),
        (lambda: r.substitute(r.assume(at_least(summation(X, I))), {X: VI}), "captured"),
        (lambda: r.substitute(r.square(VJ), {VI: summation(BIJ, J)}), "captured"),
        (lambda: r.substitute(r.assume(at_least(VI - entry("v", L))), {M: N}), "captured"),
        (lambda: r.substitute(r.assume(at_least(VI - V1)), {V1: X}), "index may reach"),
        (lambda: r.substitute(r.sum_over(r.constant(1), I), {N: X - X}), "only variables"),
        (lambda: r.sum_over(r.assume(Relation(VI, "!=", ZERO)), I), "cannot be summed"),
    ],
)
def test_the_traps_of_roots_and_indices(step, complaint):
    with pytest.raises(CertificateError, match=complaint):
        step()


def test_a_root_is_named_by_substitution():
    lemma = r.rewrite(
        r.add(r.square(Y - 1), r.equality(r.assume(Relation(Y**2, "==", X)), -1)),
        Relation(2 * Y, "<=", X + 1),
    )
    theorem = r.substitute(lemma, {Y: root(X)}, ROOT)
    assert theorem.relation == Relation(2 * root(X), "<=", X + 1)
    assert (theorem.hypotheses, theorem.degree) == ((at_least(X),), None)


def test_the_degree_follows_an_array_into_a_lemma():
    norm = r.sum_over(r.square(VI), I)
    assert (norm.degree, r.substitute(norm, {VJ: X * VJ**2}).degree) == (2, 6)


@settings(max_examples=40)
@given(st.lists(st.fractions(0, 5, max_denominator=3), min_size=3, max_size=3), st.integers(2, 3))
def test_algebraic_arithmetic_agrees_with_sympy(values, order):
    a, b, c = (fmpq(*value.as_integer_ratio()) for value in values)
    x, y, z = map(sympy.Rational, values)
    ours = (nth_root(a, 2) + nth_root(b, order) * fmpq(-1)) ** 2 + (nth_root(c, 2) + fmpq(1)) ** -1
    expected = (sympy.sqrt(x) - sympy.root(y, order)) ** 2 + 1 / (sympy.sqrt(z) + 1)
    assert float(pickle.loads(pickle.dumps(ours))) == pytest.approx(float(expected), rel=1e-12)


def test_ties_between_irrational_numbers_are_decided_exactly():
    two, three = root(number(2)), root(number(3))
    nested = root(5 + 2 * root(number(6)))
    assert Relation(two + three, "==", nested).holds_at({})
    assert Relation(two + three, "<", nested + fmpq(1, 10**60)).holds_at({})
    claim = Relation((X**2 - 2) ** 2, ">", ZERO)
    assert refutes({X: real_root([-2, 0, 1], fmpq(-2), fmpq(0))}, claim, [])
    assert not refutes({X: fmpq(1414213562373095, 10**15)}, claim, [])
    with pytest.raises(InputError, match="does not isolate"):
        real_root([0, -2, 0, 1], fmpq(-2), fmpq(2))


def test_a_counterexample_is_defined_and_meets_each_hypothesis_at_every_index():
    point = {N: fmpq(2), V1: fmpq(1), entry("v", number(2)): fmpq(-1), X: fmpq(-1)}
    assert refutes({**point, I: fmpq(2)}, at_least(VI), [])
    assert not any(refutes({**point, I: fmpq(k)}, at_least(VI), []) for k in (1, 3))
    assert not refutes({**point, I: fmpq(1)}, at_least(X), [at_least(VI)])
    assert not refutes(point, at_least(root(X) - 5), [])
    assert evaluate([summation(VI**2, I), root(X)], point) == [2, None]
    for bad in ({N: fmpq(0)}, {N: fmpq(3, 2)}, {N: fmpq(3)}, {V1: 1.0}):
        with pytest.raises(InputError):
            refutes({**point, **bad}, at_least(summation(VI, I) - 1), [])


def test_an_angle_is_given_by_a_point_of_the_circle():
    claim = Relation(apply("sin", -2 * X), ">", number(fmpq(-24, 25)))
    point = {apply("cos", X): fmpq(3, 5), apply("sin", X): fmpq(4, 5)}
    assert refutes(point, claim, []) and not refutes(point, claim._replace(op=">="), [])
    for bad in ({apply("sin", X): fmpq(1)}, {X: fmpq(0)}):
        with pytest.raises(InputError):
            refutes({**point, **bad}, claim, [])


def test_a_deep_term_is_pickled():
    term = X
    for _ in range(3000):
        term = apply("abs", term + 1)
    assert pickle.loads(pickle.dumps(at_least(term))).lhs is term
