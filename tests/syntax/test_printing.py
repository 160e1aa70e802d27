"""Whatever we print reads back as the same claim, or is refused."""

import re

import pytest
import sympy
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from sosproof import InputError, prove, rules, verify
from sosproof.kernel.relations import Relation, formula
from sosproof.kernel.terms import (
    ONE,
    ZERO,
    apply,
    delta,
    entry,
    index,
    number,
    product,
    reciprocal,
    root,
    summation,
    symbolic_size,
    total,
    variable,
)
from sosproof.syntax.drafts import folded
from sosproof.syntax.reading import read_problem

N = symbolic_size("n")
I, J = index("i", N), index("j", N)
# sympy prints any name with no quotes, so only the plain ones go through it.
PLAIN = ["a", "b", "e", "k", "r", "t", "x", "y", "E", "x1", "x2", "eps", "speed", "α"]
ODD = [
    "ab",
    "xy",
    "rt",
    "x_1",
    "x_i",
    "x₁",
    "х",
    "pi",
    "or",
    "sinx",
    "Σcyc",
    "x²",
    "x > 0",
    "2",
    "oo",
]


def _operations(terms):
    several = st.lists(terms, min_size=2, max_size=3)
    return st.one_of(
        several.map(total),
        several.map(product),
        st.builds(pow, terms, st.integers(2, 3)),
        terms.filter(lambda term: term is not ZERO).map(reciprocal),
        st.builds(root, terms, st.integers(2, 4)),
        terms.map(lambda term: apply("abs", term)),
        several.map(lambda args: folded("max", args)),
        st.builds(summation, terms, st.sampled_from([I, J])),
    )


def _joined(kind, first, second):
    return first if first == second else formula(kind, first, second)


def statements(names, *atoms):
    leaves = [*map(variable, names), entry("v", I), entry("B", I, J), entry("v", ONE), *atoms]
    leaves += [number(2), number(-1), number(fmpq(1, 2)), apply("sin", variable("θ"))]
    terms = st.recursive(
        st.integers(0, len(leaves) - 1).map(lambda k: leaves[k]), _operations, max_leaves=6
    )
    relations = st.builds(Relation, terms, st.sampled_from([">=", "<", "==", "!="]), terms)
    return relations | st.builds(_joined, st.sampled_from(["or", "implies"]), relations, relations)


def same_or_refused(fact, text):
    try:
        read_problem([text])
    except InputError:
        return
    verify(fact, text, text)


@settings(max_examples=150)
@given(statements(PLAIN + ODD, delta(I, J)))
def test_our_own_text(relation):
    fact = rules.assume(relation)
    same_or_refused(fact, fact.summary()["claim"])
    same_or_refused(fact, re.search("Claim: (.*)", str(fact).replace("\n    ", " "))[1])


# With no δ, whose powers sympy folds.
@settings(max_examples=80)
@given(statements(PLAIN))
def test_the_sympy_form(relation):
    fact = rules.assume(relation)
    verify(fact, fact.claim, fact.given)
    same_or_refused(fact, str(fact.claim))


@pytest.mark.parametrize("text", ["x/x > 0", "1/(1/x) > 0", "sqrt(x)^2 >= 0", "1/x - 1/x = 0"])
def test_sympy_keeps_the_domain(text):
    fact = rules.assume(text)
    assert read_problem([], fact.given).given[0].partial
    assert read_problem([str(fact.claim)]).claims[0].partial


def test_a_deep_claim_can_be_printed():
    x = sympy.Symbol("x")
    claim = rules.assume("(1 + x*" * 199 + "x" + ")" * 199 + " >= 0").claim
    assert str(claim).startswith("x**200 + x**198") and claim.lhs.subs(x, 1) == 200


def test_a_long_statement_is_printed_whole():
    assert rules.square("10^5000*x").statement == f"(1{'0' * 5000}*x)^2 >= 0"
    name = variable("y" * 1000)
    assert len(rules.square(total(name + k for k in range(5000))).statement) < 100_000


def test_namesakes_differ_in_a_counterexample():
    assert "_d' = " in str(prove(sympy.Dummy("d") >= sympy.Dummy("d")))
    assert len(prove(sympy.Wild("x") >= sympy.Symbol("x")).counterexample) == 2


def test_nothing_passes_for_another_claim():
    assert rules.square(variable("x ᐸ 0 and y")).statement == r'"x \u1438 0 and y"^2 >= 0'
    assert "<" not in rules.square(variable("x < 0 and y")).statement
    assert rules.assume(Relation(I, "<=", N)).summary()["given"][1:] == [
        "n in {1, 2, …}",
        "i in {1, …, n}",
    ]
