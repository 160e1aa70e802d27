import re
from pathlib import Path

import pytest
import sympy

import sosproof
from sosproof.errors import InputError
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import KINDS, ZERO, comparison, subterms, variable
from sosproof.kernel.theorem import RULES
from sosproof.proof import rules as r
from tests.proof import samples
from tests.proof.lean import LEAN, complaints

needs_lean = pytest.mark.skipif(
    LEAN is None, reason="Lean is not installed; put it on PATH or name it in SOSPROOF_LEAN"
)
STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}
EVERY_RULE = Path(__file__).parent / "fixtures" / "every-rule-v2.json"


def every_sample():
    proofs = {each.__name__: each() for each in samples.SAMPLES + samples.BEYOND_FRACTIONS}
    return proofs | {"every_rule": sosproof.load(EVERY_RULE)}


def cubes():
    parts = [r.multiply(r.assume(f"{x} >= 0"), r.square("a - b")) for x in "ab"]
    return r.rewrite(r.add(*parts), "a^3 + b^3 >= a^2*b + a*b^2")


def theorem_text(proof):
    return " ".join(proof.to_lean().split("theorem claim ")[1].split())


def statement(proof):
    """The theorem, from its parameters to its conclusion."""
    return theorem_text(proof).split("OrderedRing R] ")[1].split(" := ")[0]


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
        (
            samples.root_of_a_quotient,
            "(sqrt : R → R) (law₁ : ∀ x : R, x ≥ 0 → sqrt x ≥ 0 ∧ sqrt x ^ 2 = x) (x y : R) "
            "(h₁ : sqrt (x / y) ≤ 5) (h₂ : y ≠ 0) (h₃ : x / y ≥ 0) : 2 * sqrt (x / y) ≤ x / y + 1",
        ),
        (
            samples.partial_formula,
            "(x y : R) (h₁ : ¬((x ≠ 0 → 1 / x > 2) ∧ y < 1)) (h₂ : y < 1) : 1 / x ≤ 2 ∨ y > 7",
        ),
        (
            samples.one_entry,
            "(sum : Nat → (Nat → R) → R) (sum₀ : ∀ f, sum 0 f = 0) "
            "(sum₁ : ∀ n f, sum (n + 1) f = sum n f + f (n + 1)) (n : Nat) (x : Nat → R) "
            "(size₁ : 1 ≤ n) (h₁ : ∀ i : Nat, 1 ≤ i ∧ i ≤ n → x i ≥ 0) : "
            "∀ i : Nat, 1 ≤ i ∧ i ≤ n → x i ≤ sum n (fun j => x j) ∧ x 1 ≤ sum n (fun j => x j)",
        ),
    ],
)
def test_the_theorem_is_the_users_own(sample, expected):
    assert statement(sample()) == expected


def test_a_flat_proof_is_short_and_raises_no_limit():
    source = cubes().to_lean("cubes")
    assert len(source.splitlines()) <= 15 and "theorem cubes " in source
    assert "set_option" not in source


def test_the_samples_cover_every_rule_and_term():
    steps = [step for proof in every_sample().values() for step in proof.steps()]
    assert {step.rule for step in steps} == set(RULES)
    relations = [relation for step in steps for relation in step.conclusions]
    assert {term.kind for term in subterms(sides(relations))} == set(KINDS)


def test_a_long_proof_does_not_start_a_thread_for_each_step():
    assert "set_option Elab.async false" in samples.split().to_lean()


def test_shared_rules_come_once_and_only_where_needed():
    source = sosproof.to_lean({"a": samples.split(), "b": samples.mean_square(), "c": cubes()})
    assert source.count("inductive E ") == source.count("def linear ") == 1
    assert "def linear " not in samples.split().to_lean()


def test_no_name_brings_in_a_forbidden_word_or_a_comment():
    def long(proof):
        return r.cases("x1 > 0", proof, proof).to_lean()

    source, plain = long(samples.awkward_names()), long(samples.cyclic())
    assert not re.search("sorry|axiom|native_decide|import", source)
    assert [source.count(sign) for sign in ("/-", "-/")] == [plain.count(s) for s in ("/-", "-/")]
    assert not re.search("sorry|axiom|native_decide|import", sosproof.to_lean(every_sample()))


def test_different_symbols_stay_different():
    variables = statement(samples.awkward_names())[1:].split(" : R)")[0].split()
    assert len({name.strip("«»") for name in variables} - {"R"}) == len(samples.AWKWARD) + 2
    assert {"lambda", "«fun»", "α", "x_1", "h1"} <= set(variables)


@pytest.mark.parametrize("name", ["", "a..b", "a\nb", "x» : True := sorry «", "Nat", "Lean.x", 3])
def test_a_name_that_lean_cannot_hold_is_refused(name):
    with pytest.raises(InputError, match="name"):
        cubes().to_lean(name)


@pytest.mark.parametrize("certificates", [{}, [cubes()], {"a": "x^2 >= 0"}])
def test_to_lean_takes_only_named_certificates(certificates):
    with pytest.raises(InputError, match="certificate"):
        sosproof.to_lean(certificates)


def test_what_lean_would_not_check_is_refused():
    term = variable("x")
    for _ in range(40):
        term = term + variable("y") * term
    with pytest.raises(InputError, match="statement is past the limit"):
        r.square(term).to_lean()
    with pytest.raises(InputError, match="truth value"):
        r.square(comparison(variable("x"), ">", ZERO) + 1).to_lean()


def with_variables_named_after_its_own_text(proof):
    """Each word that Lean reads in the theorem, as a variable, with enough powers to type them."""
    words = set(re.findall(r"[^\W\d]\w*", theorem_text(proof))) | {"Nat", "Term", "M", "p", "s"}
    powers = sum(sympy.Symbol(word) ** 2 for word in sorted(words))
    return r.lemma(*proof.premises if proof.rule == "lemma" else [proof], r.assume(powers >= 0))


USES = """
example (x : Rat) (h : x ^ 2 ≤ 1) : x ≤ 1 := (chain x h).2
example (a b : Rat) (ha : a ≥ 0) (hb : b ≥ 0) : a ^ 3 + b ^ 3 ≥ a ^ 2 * b + a * b ^ 2 :=
  My.«cubes at last» a b ha hb
example (x : Nat → Rat) : (0 + x 1 + x 2) ^ 2 ≤ 2 * (0 + x 1 ^ 2 + x 2 ^ 2) :=
  mean_square (fun n f => n.rec 0 fun k s => s + f (k + 1)) (fun _ => rfl) (fun _ _ => rfl) 2 x
    (by decide)
#print axioms every_rule
#print axioms chain
"""


@needs_lean
@pytest.mark.lean
def test_lean_accepts_every_rule_and_any_name_on_its_standard_axioms():
    proofs = every_sample() | {"My.cubes at last": cubes(), "fun": samples.awkward_names()}
    proofs |= {f"random{seed}": samples.random_derivation(seed) for seed in range(4)}
    for name in ("with_equality", "turned_equality", "mean_square", "pieces"):
        proofs[f"{name}-words"] = with_variables_named_after_its_own_text(proofs[name])
    proofs["negative_power"] = r.square(-(variable("y") ** 3))
    proofs["no_numbers"] = r.assume(Relation(ZERO, "!=", ZERO + 1))
    said = complaints(sosproof.to_lean(proofs) + USES)
    found = re.fullmatch(r"(?:'\w+' depends on axioms: \[(.*)\]\n){2}", said)
    assert found and set(re.findall(r"[\[ ]([\w.]+)[,\]]", said)) <= STANDARD_AXIOMS, said


@needs_lean
@pytest.mark.lean
def test_separate_exports_join_and_a_changed_coefficient_makes_lean_fail():
    good = {"good": samples.strict(), "short": cubes()}
    bad = {"claim": samples.cyclic(), "step": samples.derivation(), "given": samples.nonzero()}
    changed = sosproof.to_lean(bad)
    for old, new in [
        ("c ^ 2 ≥ a * b", "c ^ 2 ≥ 2 * a * b"),
        ("x ^ 4 + 4", "x ^ 4 + 5"),
        ("(h₁ : x ≠ 1)", "(h₁ : x ≠ 2)"),
    ]:
        assert old in changed
        changed = changed.replace(old, new)
    source = "".join(proof.to_lean(name) for name, proof in good.items()) + changed
    source += "".join(f"#print axioms {name}\n" for name in good | bad)
    said = complaints(source)
    reports = dict(re.findall(r"'(\w+)' depends on axioms: \[([^\]]*)\]", said))
    assert {name: "sorryAx" in used for name, used in reports.items()} == {
        name: name in bad for name in good | bad
    }


@needs_lean
@pytest.mark.lean_all
def test_lean_accepts_the_papers_certificates():
    proofs = {path.stem: sosproof.load(path) for path in samples.FILES}
    assert complaints(sosproof.to_lean(proofs)) == ""
