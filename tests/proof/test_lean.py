import re

import pytest
import sympy

import sosproof
from sosproof.errors import InputError
from sosproof.kernel.terms import variable
from sosproof.kernel.theorem import RULES
from sosproof.proof import rules as r
from tests.proof import samples
from tests.proof.lean import LEAN, complaints, together

needs_lean = pytest.mark.skipif(
    LEAN is None, reason="Lean is not installed; put it on PATH or name it in SOSPROOF_LEAN"
)
STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}


def statement(proof):
    """The last theorem, from its variables to its conclusion."""
    text = " ".join(proof.to_lean().split("theorem claim\n")[1].split())
    return text.split("[OrderedRing R] ")[1].split(" := ")[0]


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (
            samples.nesbitt,
            "(a b c : R) (h₁ : a > 0) (h₂ : b > 0) (h₃ : c > 0) : "
            "a / (b + c) + b / (c + a) + c / (a + b) ≥ 3 / 2",
        ),
        (samples.chain, "(x : R) (h₁ : x ^ 2 ≤ 1) : -1 ≤ x ∧ x ≤ 1"),
        (samples.fractional_hypothesis, "(x : R) (h₁ : x > 0) (h₂ : 1 / x ≥ 2) : x ≤ 1 / 2"),
        (samples.defined_by_hypothesis, "(x y : R) (h₁ : y / x = 1) (h₂ : x ≠ 0) : y = x"),
        (samples.no_variables, ": (1 / 3 : R) < 1 / 2"),
    ],
)
def test_the_theorem_is_the_users_own(sample, expected):
    assert statement(sample()) == expected


def test_the_samples_cover_every_rule():
    assert {step.rule for sample in samples.SAMPLES for step in sample().steps()} == set(RULES) - {
        "define",
        "logic",
        "sum",
        "instance",
    }


def test_no_name_brings_in_a_forbidden_word_or_a_comment():
    source = samples.awkward_names().to_lean()
    assert not re.search("sorry|axiom|native_decide|import", source)
    plain = samples.cyclic().to_lean()
    assert [source.count(sign) for sign in ("/-", "-/")] == [plain.count(s) for s in ("/-", "-/")]


def test_different_symbols_stay_different():
    variables = statement(samples.awkward_names())[1:].split(" : R)")[0].split()
    assert len({name.strip("«»") for name in variables} - {"R"}) == len(samples.AWKWARD) + 2
    assert {"«lambda»", "«fun»", "α", "x_1", "h1"} <= set(variables)


def test_a_statement_too_large_to_write_is_refused():
    term = variable("x")
    for _ in range(40):
        term = term + variable("y") * term
    with pytest.raises(InputError, match="statement is past the limit"):
        r.square(term).to_lean()


@needs_lean
@pytest.mark.lean
def test_lean_accepts_every_rule_and_any_name():
    names = ["p", "u", "i", "Proof", "Term", "Sos", "given", "add", "Nat", "List", "rec", "t1", "λ"]
    clashing = r.square(sum(sympy.Symbol(name) ** 2 for name in names))
    proofs = [sample() for sample in samples.SAMPLES] + [samples.awkward_names(), clashing]
    proofs += map(samples.random_derivation, range(6))
    assert complaints(together(proof.to_lean() for proof in proofs), timeout=300) == ""


@needs_lean
@pytest.mark.lean
def test_the_theorem_applies_and_rests_on_the_standard_axioms_alone():
    use = "example (x : Rat) (h : x ^ 2 ≤ 1) : x ≤ 1 := (claim x h).2\n#print axioms claim\n"
    said = complaints(samples.chain().to_lean() + use, timeout=300)
    found = re.fullmatch(r"'claim' depends on axioms: \[(.*)\]\n", said)
    assert found and set(found[1].split(", ")) <= STANDARD_AXIOMS, said


@needs_lean
@pytest.mark.lean
def test_a_changed_coefficient_makes_lean_fail():
    changes = [
        (samples.cyclic, "(constant p 1 2)", "(constant p 1 3)", 1),
        (samples.nesbitt, "≥ 3 / 2", "≥ 5 / 2", 1),
        (samples.nesbitt, "3 / 2", "5 / 2", -1),
        (samples.chain, "x ^ 2 ≤ 1)", "x ^ 2 ≤ 2)", 1),
        (samples.derivation, "x ^ 4 + 4", "x ^ 4 + 5", -1),
    ]
    source = together(sample().to_lean().replace(*change) for sample, *change in changes)
    lines = source.splitlines()
    errors = re.findall(r"Proof.lean:(\d+):\d+: error", complaints(source, timeout=300))
    cases = {sum(line.startswith("namespace Case") for line in lines[: int(n)]) for n in errors}
    assert cases == {1, 2, 3, 4, 5}


@needs_lean
@pytest.mark.lean_all
@pytest.mark.parametrize("path", samples.FILES, ids=lambda path: path.stem)
def test_lean_accepts_the_papers_certificates(path):
    assert complaints(sosproof.load(path).to_lean(), timeout=300) == ""
