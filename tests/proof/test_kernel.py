import dataclasses
import random
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosproof import CertificateError, InputError, kernel
from sosproof.kernel.degree import MAX_NESTING
from sosproof.kernel.theorem import RULES, Theorem
from sosproof.proof import rules as r
from sosproof.syntax.reading import read_relation
from tests.proof.derivations import Derivation, X, Y
from tests.proof.models import GRID, Irrational, Model


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_whatever_is_accepted_is_true(source):
    theorems = Derivation(source).grow(500).accepted
    for model in (Model(x, y, source) for x, y in GRID):
        for theorem in theorems:
            with suppress(Irrational):
                if all(map(model.holds, theorem.hypotheses)):
                    assert all(map(model.holds, theorem.conclusions)), theorem.rule


def test_random_derivations_reach_every_rule_from_both_sides():
    derivations = [Derivation(random.Random(seed)).grow(600) for seed in range(10)]
    accepted = Counter(step.rule for each in derivations for step in each.accepted[2:])
    refused = Counter(step[0] for each in derivations for step in each.tried) - accepted
    assert all(accepted[rule] >= 10 for rule in RULES)
    assert all(refused[rule] >= 10 for rule in RULES if rule != "assume")


@given(st.integers(0, 60))
def test_rewriting_has_no_tolerance(digits):
    square = r.square("x - y/3")
    assert r.rewrite(square, "x^2 + y^2/9 >= 2*x*y/3").degree == 2
    with pytest.raises(CertificateError, match="not identical"):
        r.rewrite(square, f"x^2 + y^2/9 >= 2*x*y/3 + 1e-{digits}")


@pytest.mark.parametrize(
    ("fact", "multiplier", "goal"),
    [
        (lambda: r.assume("x^2*(x - 1) >= 0"), lambda: r.square("x"), "x >= 1"),
        (lambda: r.assume("x*y = 0"), lambda: r.assume("x >= 0"), "y >= 0"),
        (lambda: r.assume("a*b >= 0"), lambda: r.assume("a >= 0"), "b >= 0"),
        (lambda: r.assume("a*b >= 0"), lambda: r.assume("a != 0"), "b >= 0"),
        (lambda: r.constant(0), lambda: r.constant(0), "b >= 0"),
    ],
)
def test_a_multiplier_that_may_vanish_is_not_cancelled(fact, multiplier, goal):
    with pytest.raises(CertificateError, match="not proved strictly positive"):
        r.cancel(fact(), multiplier(), goal)


def test_a_positive_multiplier_is_cancelled_and_its_hypothesis_kept():
    proof = r.cancel(r.assume("a*b >= 0"), r.assume("a > 0"), "b >= 0")
    assert (proof.statement, proof.degree) == ("b >= 0, given a*b >= 0, a > 0", None)


A, ZERO_FACT = r.assume, r.constant(0)


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        (lambda: r.constant(-1), "nonnegative rational"),
        (lambda: r.constant("x"), "nonnegative rational"),
        (lambda: r.square("1/x"), "may be zero"),
        (lambda: r.add(A("x != 0"), A("y >= 0")), "cannot be added"),
        (lambda: r.multiply(A("x != 0"), A("y >= 0")), "has no sign"),
        (lambda: r.equality(A("x >= 0"), "-1"), "not an equality"),
        (lambda: r.equality(A("x = 0"), "1/x"), "may be zero"),
        (lambda: r.rewrite(r.square("x"), "x^2 > 0"), "does not give"),
        (lambda: r.rewrite(A("x >= 0"), "x = 0"), "does not give"),
        (lambda: r.rewrite(A("x > 0"), "x < 0"), "not identical"),
        (lambda: r.identity("1/x = 1/x", ["1/x"]), "may be zero"),
        (lambda: r.identity("(x + 1)^2 = x^2 + 2*x + 1", ["x + 1"]), "not identical"),
        (lambda: r.substitute(r.square("x"), {"x": "1/y"}), "may be zero"),
        (lambda: r.substitute(r.square("x"), {"x^2": "-1"}), "only variables"),
        (lambda: r.substitute(A("1/x > 0"), {"x": 0}), "Division by zero"),
        (lambda: Theorem("substitute", (A("x > 0"),), (X, Y)), "needs a proof"),
        (lambda: Theorem("substitute", (A("x > 0"), A("y >= 0")), (X, Y)), "hypothesis 1"),
        (lambda: Theorem("substitute", (r.square("x"),), (X, Y, X, X)), "one image"),
        (lambda: r.lemma(A("x > 0"), given=[]), "not stated"),
        (lambda: r.add(r.lemma(ZERO_FACT, ZERO_FACT)), "single conclusion"),
        (lambda: r.strict(A("x >= 0"), A("x >= 0")), "needs >= and !="),
        (lambda: Theorem("strict", (A("x >= 0"), A("y != 0"))), "different terms"),
        (lambda: r.cancel(ZERO_FACT, r.constant(1), "x/x = 1"), "may be zero"),
        (lambda: r.cancel(ZERO_FACT, r.constant(1), "0*(1/x) = 0"), "may be zero"),
        (lambda: r.cancel(ZERO_FACT, r.constant(1), "(1/x)^0 = 1"), "may be zero"),
        (lambda: r.cancel(ZERO_FACT, r.constant(1), "x/x = 1", [A("x >= 0")]), "may be zero"),
        (lambda: r.cases("1/x > 0", ZERO_FACT, ZERO_FACT), "may be zero"),
        (lambda: r.cases("x > 0", A("x > 0"), A("x <= 0")), "different conclusions"),
        (lambda: r.absurd(ZERO_FACT, "1 < 0"), "not a false fact"),
        (lambda: r.absurd(A("x^2 < 0"), "1 < 0"), "not a false fact"),
        (lambda: r.square(X**0.5), "must be an integer"),
        (lambda: Theorem("axiom"), "no rule"),
        (lambda: Theorem("square", terms=("x",)), "of type Term"),
        (lambda: Theorem("add", [ZERO_FACT]), "of type Theorem"),
    ],
)
def test_side_conditions(step, complaint):
    with pytest.raises((CertificateError, InputError), match=complaint):
        step()


@pytest.mark.parametrize(
    ("rule", "first", "second", "sign"),
    [
        (r.add, ">", ">=", ">"),
        (r.add, "=", ">=", ">="),
        (r.add, "=", "=", "=="),
        (r.multiply, ">", ">", ">"),
        (r.multiply, ">", ">=", ">="),
        (r.multiply, ">", "!=", "!="),
        (r.multiply, "=", "!=", "=="),
    ],
)
def test_strictness_is_tracked(rule, first, second, sign):
    assert rule(A(f"x {first} 0"), A(f"y {second} 0")).relation.op == sign


def test_cases_remove_only_the_relation_and_its_negation():
    def branch(hypothesis):
        return r.lemma(r.square("y"), given=[hypothesis])

    assert r.cases("x > 0", branch("x > 0"), branch("x <= 0")).hypotheses == ()
    kept = r.cases("x > 0", branch("x > 0"), branch("x < 0")).hypotheses
    assert kept == (read_relation("x < 0"),)
    assert len(r.cases("x > 0", branch("x <= 0"), branch("x > 0")).hypotheses) == 2


def test_substitution_is_simultaneous():
    assert r.substitute(A("x >= y"), {"x": "y", "y": "x"}).statement == "y >= x, given y >= x"


@pytest.mark.parametrize("order", [1, -1])
def test_substitution_uses_each_of_two_facts_about_one_term(order):
    lemma, facts = r.strict(A("u >= 0"), A("u != 0")), [A("x >= 0"), A("x != 0")][::order]
    derived = [r.lemma(fact, given=[fact.relation, "y > 0"]) for fact in facts]
    assert r.substitute(lemma, {"u": "x"}, derived).premises[1:] == tuple(derived[::order])


def test_degree_counts_what_cancels_and_follows_substitutions():
    cancelling = r.add(r.square("x^2"), r.equality(A("x = 0"), "-x^3"))
    assert r.rewrite(cancelling, "0 >= 0").degree == 4
    uneven = r.multiply(r.square("u"), r.square("v"))
    assert r.substitute(uneven, {"u": "x^5", "v": "y"}).degree == 12
    assert r.substitute(A("u >= 0"), {"u": "0"}, [r.rewrite(cancelling, "0 >= 0")]).degree == 4
    assert r.strict(A("x >= 0"), A("x != 0")).degree is None


def test_substitutions_nest_only_to_the_limit():
    proof = r.square("x")
    for _ in range(MAX_NESTING):
        proof = r.substitute(proof, {"x": "x"})
    assert proof.degree == 2
    with pytest.raises(CertificateError, match="nest past the limit"):
        _ = r.substitute(proof, {"x": "x"}).degree


def test_checking_does_not_expand_what_the_proof_does_not():
    huge = "(a + b + c + d + e + f)^1000"
    two_squares = r.rewrite(r.square("u - v"), "u^2 + v^2 >= 2*u*v")
    assert r.substitute(two_squares, {"u": huge, "v": 1}).degree == 2000
    assert r.identity(f"2*{huge} = {huge} + {huge}", [huge]).degree == 0
    with pytest.raises(CertificateError, match="past the limit"):
        r.identity(f"2*{huge} = {huge} + {huge}")


def test_a_theorem_cannot_be_changed_or_given_its_conclusion():
    theorem, false = r.square("x"), (read_relation("1 < 0"),)
    with pytest.raises(dataclasses.FrozenInstanceError):
        theorem.conclusions = false
    with pytest.raises(TypeError):
        Theorem("square", terms=(X,), conclusions=false)
    with pytest.raises((TypeError, ValueError), match="conclusions"):
        dataclasses.replace(theorem, conclusions=false)


def test_the_kernel_imports_no_parser_printer_or_numerical_library():
    names = [path.stem for path in Path(kernel.__file__).parent.glob("[a-z]*.py")]
    code = f"import sys; from sosproof.kernel import {', '.join(names)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "flint" in loaded
    assert not {"numpy", "scipy", "sympy", "lark", "picos", "cvxopt", "clarabel"} & set(loaded)
    assert {name.split(".")[1] for name in loaded if name.startswith("sosproof.")} == {
        "kernel",
        "errors",
    }
