import itertools
import random
import re
import string
from fractions import Fraction

import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

import sosproof
from sosproof.errors import InputError
from sosproof.exact.rings import Ring
from sosproof.kernel.evaluation import evaluate
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import ZERO, replace, variable, variables_of
from sosproof.proof import rules as r
from tests.proof import reader, samples

NAMES = [f"{letter}{i}" for letter in string.ascii_lowercase for i in ["", *range(130)]]


def somewhere():
    rng = random.Random(0)
    return {name: Fraction(rng.randint(-(10**6), 10**6), 997) for name in NAMES}


def check(text, point=None):
    """How many identities the text holds; each must be true."""
    found = list(reader.identities(text, point or somewhere()))
    assert [line for line, left, right in found if left != right] == []
    return len(found)


def test_a_flat_proof_is_one_identity():
    assert str(samples.nesbitt()).splitlines() == [
        "Given: a, b, c > 0",
        "Claim: a/(b + c) + b/(c + a) + c/(a + b) ≥ 3/2",
        "Proof: 2(b + c)(c + a)(a + b)(LHS - RHS) = Σcyc (a + b)(a - b)².",
    ]


@pytest.mark.parametrize(
    ("sample", "ending"),
    [
        (samples.cyclic, "= Σcyc (a - b)²/2."),
        (samples.symmetric, "= Σsym (a - b)²/4."),
        (samples.two_rows, "= Σcyc{a,b,c;x,y,z} (bx - ay)²."),
        (samples.long_multiple, "= (x² - y²)², using x + y = 1."),
        (samples.turned_equality, "= -(x + y)(x - y)."),
        (samples.contradiction, "So it holds, by the contradiction (1)."),
        (samples.split, "So it holds, by the cases (1) and (2)."),
    ],
)
def test_endings(sample, ending):
    assert str(sample()).endswith(ending)


def test_a_derivation_cites_its_lemmas():
    text = str(samples.derivation())
    assert "Lemma 1 (squares are monotone): If a ≥ 0 and a ≤ b, then a² ≤ b²." in text
    assert "(3) 4 ≤ z², by Lemma 1 at a := 2, b := z." in text


def test_the_reader_sees_a_wrong_coefficient():
    with pytest.raises(AssertionError):
        check(str(samples.cyclic()).replace("/2", "/3"))


@pytest.mark.parametrize("sample", samples.SAMPLES)
def test_printed_identities_are_true(sample):
    proof, point = sample(), somewhere()
    assert check(proof.to_text(full=True)) or sample is samples.strict
    point["y"] = 1 - point["x"]  # the one equality whose multiple is left out
    check(str(proof), point)


def test_random_derivations_print_true_identities():
    counts = [check(samples.random_derivation(seed).to_text(full=True)) for seed in range(40)]
    assert sum(counts) > 40


@pytest.mark.parametrize("path", samples.FILES, ids=lambda path: path.stem)
def test_the_papers_certificates_print_true_identities(path):
    proof = sosproof.load(path)
    assert max(map(len, str(proof).splitlines())) <= 100
    text = proof.to_text(full=True)
    terms = [term for step in proof.steps() for term in sides(step.conclusions)]
    # The reader knows only names of one letter.
    for index, name in enumerate({x.value.name for x in variables_of(terms)} - set(NAMES)):
        text = re.sub(
            rf"(?<![A-Za-z]){name}(?![A-Za-z0-9_])", f"{name[0].lower()}{100 + index}", text
        )
    assert check(text)


@given(st.randoms(use_true_random=False))
def test_a_printed_term_has_the_terms_value(rng):
    point = somewhere()
    try:
        term = samples.random_term(rng, 3, fractions=True)
        (exact,) = evaluate(
            [term], {variable(x): fmpq(*point[x].as_integer_ratio()) for x in "xyz"}
        )
    except (InputError, ZeroDivisionError):
        return
    text = r.assume(Relation(term, ">=", variable("w"))).to_text().replace("\n    ", " ")
    printed = text.split("Claim: ")[1].split(" ≥ ")[0]
    assert reader.value(printed, point) == Fraction(str(exact))


@pytest.mark.parametrize("seed", range(24))
def test_orbit_sums_are_true_whole_or_broken(seed):
    rng = random.Random(seed)
    xs = [variable(name) for name in "xyzw"[: rng.choice([3, 4])]]
    xs.sort(key=lambda x: x.value.name)
    turns = [xs[k:] + xs[:k] for k in range(len(xs))]
    parts = []
    for orders in (turns, itertools.permutations(xs)):
        q = samples.random_term(rng, 1) + xs[0] * xs[1] - 3 * xs[2]
        for order in orders:
            (image,) = replace([q], dict(zip(xs, order)))
            parts.append(r.multiply(r.assume(Relation(order[0], ">=", ZERO)), r.square(image)))
    if seed % 3 == 0:
        parts[-1] = r.scale(2, parts[-1])
    whole = r.add(*parts)
    text = r.rewrite(whole, whole.relation).to_text(full=True)
    assert check(text) == 1
    assert "Σ" in text


def test_routine_steps_are_stated_and_shown_in_full():
    small = r.rewrite(r.add(r.assume("x + y >= 3"), r.assume("y <= 1")), "x >= 2")
    proof = r.rewrite(r.scale(2, r.lemma(small, name="routine")), "2*x >= 4")
    assert "(1) x ≥ 2, routinely." in str(proof)
    assert "(1) x ≥ 2, since x - 2 = (x + y - 3) + (1 - y)." in proof.to_text(full=True)


def test_a_long_proof_is_summarised_and_can_be_seen_whole():
    squares = r.add(*(r.square(f"x^2 + {i}*x*y - {i * i + 1}*y + 1") for i in range(400)))
    ring = Ring.of([squares.relation.lhs])
    proof = r.rewrite(squares, Relation(ring.term(ring.poly(squares.relation.lhs)), ">=", ZERO))
    summary, whole = str(proof), proof.to_text(full=True)
    assert "squares: 400" in summary and "to_text(full=True)" in summary and len(summary) < 500
    assert check(whole) == 1 and max(map(len, whole.splitlines())) <= 100


def test_shared_terms_get_names():
    term = variable("x")
    for _ in range(45):
        term = term + variable("y") * term + 1
    proof = r.rewrite(r.square(term), Relation(term * term, ">=", ZERO), opaque=[term])
    assert term.size > 10**13 and len(str(proof)) < 3000 and "Let T1 = " in str(proof)


def test_different_symbols_print_differently():
    line = str(samples.awkward_names()).replace("\n    ", " ").splitlines()[0]
    names = [part.rsplit(" = ")[0] for part in line.removeprefix("Given: ").split("; ")]
    assert len(set(names)) == len(samples.AWKWARD) + 2
    assert {'"LHS"', '"T1"', '"a\\nb"', "α", "lambda"} <= set(names)


def test_a_long_name_is_not_a_product():
    assert "(a*b - ab)²" in str(r.square(variable("a") * variable("b") - variable("ab")))
