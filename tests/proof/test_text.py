import itertools
import random
import re
import string
from fractions import Fraction
from pathlib import Path

import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

import sosproof
from sosproof.errors import InputError
from sosproof.exact.rings import Ring
from sosproof.export.text.latex import to_jupyter, to_latex
from sosproof.export.text.plain import to_text
from sosproof.kernel.evaluation import evaluate
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import (
    KINDS,
    ZERO,
    apply,
    number,
    replace,
    root,
    subterms,
    summation,
    variable,
    variables_of,
)
from sosproof.kernel.theorem import RULES
from sosproof.proof import rules as r
from tests.lemmas.support import INSTANCES
from tests.proof import derivations, papers, reader, samples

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
        (samples.two_rows, "= Σcyc{a,b,c;x,y,z} (ay - bx)²."),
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
def test_the_papers_certificates_fit_the_line(path):
    assert max(map(len, str(sosproof.load(path)).splitlines())) <= 100


@pytest.mark.parametrize("lemma", INSTANCES.values(), ids=INSTANCES)
def test_the_papers_lemmas_print_true_identities(lemma):
    proof = lemma()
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
    assert "Proof: Not shown" in summary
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
    assert '(a*b - "ab")²' in str(r.square(variable("a") * variable("b") - variable("ab")))


def test_a_hard_step_is_shown_whatever_its_mark():
    squares = r.add(r.square("x^2 - 1/2"), r.square("x - 1/2"), r.constant("1/2"))
    hard = r.lemma(r.rewrite(squares, "x^4 - x + 1 > 0"), name="routine")
    text = str(r.cancel(r.constant(1), hard, "1/(x^4 - x + 1) > 0", [hard]))
    assert "routinely" not in text and "(x² - 1/2)² + (x - 1/2)² + 1/2" in text
    assert check(text) == 2


def _with_multiples(*equalities):
    multipliers = ["x^3 - 7*x*y*z + 5*z^2 - 11*y + 2", "y^3 + 13*x*z^2 - 3*x + 17"]
    zeros = [r.equality(r.assume(h), q) for h, q in zip(equalities, multipliers)]
    whole = r.add(r.square("x - y"), *zeros)
    ring = Ring.of([whole.relation.lhs])
    return str(r.rewrite(whole, Relation(ring.term(ring.poly(whole.relation.lhs)), ">=", ZERO)))


def test_multipliers_are_left_out_only_where_division_finds_them():
    assert _with_multiples("x^2 = x", "y = x*z").endswith("(x - y)², using x² = x, y = xz.")
    entangled = _with_multiples("x*y*z = 1", "x*y + y*z + z*x = 3")
    assert "using" not in entangled and check(entangled) == 1


@pytest.mark.parametrize(
    ("sample", "ending"),
    [
        (papers.cauchy_schwarz, "i, j = 1, …, n.\nProof: RHS - LHS = ½ Σᵢ Σⱼ (xᵢyⱼ - xⱼyᵢ)²."),
        (papers.off_diagonal, "holds for all i.\nProof: RHS - LHS = Σᵢ Σⱼ≠ᵢ xᵢxⱼ."),
        (papers.subset, "RHS - LHS = Σᵢ (wᵢ - 1)² - Σᵢ (wᵢ² - wᵢ)."),
        (
            papers.two_roots,
            "Proof: Let r = √a, s = √b.\n"
            "By Cauchy-Schwarz: RHS - LHS = (r - s)² - 2(r² - a) - 2(s² - b).",
        ),
        (papers.by_symmetry, "By adding: RHS - LHS = Σcyc (a² - 4ab + 4b²), using Lemma 1."),
        (papers.triangle, "(|a| + a) + (|b| + b).\nSo it holds, by the cases (1) and (2)."),
        (papers.nested_cases, "So it holds, by the cases (1), (2), (3) and (4)."),
    ],
)
def test_sums_roots_and_cases_read_as_in_a_paper(sample, ending):
    assert str(sample()).endswith(ending)


def test_a_sum_does_not_bind_an_index_that_is_in_use():
    squares = r.sum_over(r.square(papers.XI - summation(papers.XI, papers.I)), papers.I)
    assert str(r.rewrite(squares, squares.relation)).endswith("= Σᵢ (xᵢ - Σⱼ xⱼ)².")


def test_a_lemma_at_some_of_its_permutations_holds_by_symmetry():
    lemma = r.rewrite(r.square("a - 2*b"), "4*a*b <= a^2 + 4*b^2")
    turned = r.scale(2, r.substitute(lemma, {"a": "b", "b": "a"}))
    text = str(r.rewrite(r.add(lemma, turned), "12*a*b <= 9*a^2 + 6*b^2"))
    assert "by symmetry from Lemma 1" in text and "Σ" not in text and check(text) == 2


def test_a_lemma_behind_a_plain_sign_is_shown_only_in_full():
    lemma = r.rewrite(r.add(r.square("t"), r.constant(1)), "t^2 + 1 > 0")
    proof = r.cancel(r.assume("x^3 + x >= 0"), r.substitute(lemma, {"t": "x"}), "x >= 0")
    assert "Lemma" not in str(proof) and "by Lemma 1" in proof.to_text(full=True)


def test_a_variable_of_the_claim_is_not_named_again():
    a, b = papers.A, papers.B
    lemma = r.rewrite(r.square(a - 1), "a^2 + 1 >= 2*a")
    defined = r.define(root(b), r.assume(Relation(b, ">=", ZERO)))
    text = str(r.add(r.substitute(lemma, {a: root(b)}, defined), r.square(a)))
    assert "Let" not in text and "at a := √b" in text


@pytest.mark.parametrize(
    ("term", "written"),
    [
        (root(papers.A) * papers.B, "√a*b"),
        (root(papers.A * papers.B) ** 3, "(√(ab))³"),
        (root(papers.A, 5) * papers.B, "a^(1/5)*b"),
        (apply("abs", papers.A) * papers.B * apply("abs", papers.R), "|a|*b*|r|"),
        (apply("abs", apply("abs", papers.A) - 1), "abs(|a| - 1)"),
        (papers.A * apply("sin", papers.B), "a*sin(b)"),
        (number(10**5000) * papers.A, "1" + "0" * 5000 + "a"),
    ],
    ids=range(7),
)
def test_a_formula_has_one_reading(term, written):
    fact = r.assume(Relation(term, ">=", ZERO))
    text = str(r.add(r.lemma(fact, name="first"), fact))
    assert f"If {written} ≥ 0" in text.replace("\n    ", " ")


@pytest.mark.parametrize("sample", samples.SAMPLES + papers.PAPERS)
def test_the_statement_reads_back(sample):
    proof = sample()
    lines = dict(re.findall(r"^(Given|Claim): (.*)", str(proof).replace("\n    ", " "), re.M))
    assert sosproof.verify(proof, lines["Claim"], lines.get("Given", ()))


def test_a_product_does_not_look_like_one_name():
    product, name = (
        r.assume(Relation(t, ">=", ZERO)) for t in (papers.A * papers.B**2, variable("ab") ** 2)
    )
    claims = [str(each).splitlines()[1].removeprefix("Claim: ") for each in (product, name)]
    assert claims == ["a*b² ≥ 0", '"ab"² ≥ 0']


def test_every_kind_of_term_and_every_rule_is_written():
    grown = [derivations.Derivation(random.Random(seed)).grow(120) for seed in range(4)]
    steps = [step for each in grown for step in each.accepted]
    fixture = sosproof.load(Path(__file__).parent / "fixtures" / "every-rule-v2.json")
    for step in [*steps[::3], fixture]:
        assert "Proof" in to_text(step, False) and "Proof" in to_jupyter(step)
        source = re.sub(r"\\.", "", to_latex(step, True, False))
        assert source.isascii() and source.count("{") == source.count("}")
    written = [each for step in [*steps[::3], fixture] for each in step.steps()]
    assert {step.rule for step in written} == set(RULES)
    assert {t.kind for step in written for t in subterms(sides(step.conclusions))} == set(KINDS)
