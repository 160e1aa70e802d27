import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from sosproof import CertificateError, InputError, load, prove, rules, verify
from sosproof.kernel.relations import sides
from sosproof.kernel.terms import subterms
from sosproof.proof.fixed_sizes import at_sizes
from sosproof.proof.writing_out import WritingOut
from tests.proof.derivations import Derivation, M, N

INDEX_RULES = {"sum", "instance"}
GRAPH = "B[i,j]^2 = B[i,j]; B[i,j] = B[j,i]"


def over(body, *indices):
    limits = ", ".join(f"({i}, 1, {'m' if i == 'l' else 'n'})" for i in indices or "i")
    return f"Sum({body}, {limits})"


def dot(a, b):
    return over(f"{a}[i]*{b}[i]")


TRUE = {
    "cauchy-schwarz": (f"{dot('x', 'y')}^2 <= {dot('x', 'x')}*{dot('y', 'y')}", [], 4),
    "distinct indices": (f"{over('x[i]^4')} <= {dot('x', 'x')}^2", [], 4),
    "size as a number": (f"{over('x[i]')}^4 <= n^3*{over('x[i]^4')}", [], 4),
    "free indices": (f"(x[i] - x[j])^2 <= 2*{over('x[k]^2', 'k')}", [], 2),
    "first entry": (f"x[1]^2 <= {dot('x', 'x')}", [], 2),
    "closed equalities": (f"{dot('c', 'u')}^2 <= 1", [f"{dot(v, v)} = 1" for v in "cu"], 4),
    "boolean": (f"{dot('w', 'x')}^2 <= {over('w[i]')}*{dot('x', 'x')}", ["w[i]^2 = w[i]"], 4),
    "two-index hypothesis": (
        f"{over('x[i]')}*{over('y[i]')} <= n*{dot('x', 'y')}",
        ["(x[i] - x[j])*(y[i] - y[j]) >= 0"],
        2,
    ),
    "two sizes": (
        f"{over(over('A[l,j]*x[j]', 'j') + '^2', 'l')} "
        f"<= {over('A[l,j]^2', 'j', 'l')}*{dot('x', 'x')}",
        [],
        4,
    ),
    "open equality": (
        f"{over('B[i,j]*x[i]*x[j]', 'i', 'j')} <= d*{dot('x', 'x')}",
        ["B[i,j] >= 0", "B[i,j] = B[j,i]", f"{over('B[i,j]', 'j')} = d"],
        3,
    ),
    "strict": (f"{over('x[i]')} > 0", ["x[i] > 0"], 1),
    "identity": (f"{over('(x[i] + 1)^2')} = {dot('x', 'x')} + 2*{over('x[j]', 'j')} + n", [], 0),
    "multiplier": (
        f"n*{over('x[i]^4')} >= {over('x[i]^3')}^2 + n^2",
        [f"{over('x[i]')} = 0", f"{dot('x', 'x')} = n"],
        ...,
    ),
    "equation": ("x[i] = 0", [f"{over('x[j]^2', 'j')} = 0"], None),
    "roots of sums": (f"{dot('x', 'y')} <= sqrt({dot('x', 'x')})*sqrt({dot('y', 'y')})", [], None),
    "mean": (f"({over('x[i]')}/n)^2 <= {dot('x', 'x')}/n", [], None),
    "reciprocals": (f"{over('x[i]')}*{over('1/x[j]', 'j')} >= n^2", ["x[i] > 0"], None),
    "triangle": (f"Abs({over('x[i]')}) <= {over('Abs(x[i])')}", [], None),
    "absolute values": (f"{dot('x', 'x')} <= {over('Abs(x[i])')}^2", [], None),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_statement_is_proved_for_every_size_and_rebuilt_at_some(name, tmp_path):
    claim, hypotheses, degree = TRUE[name]
    certificate = prove(claim, hypotheses).certificate
    certificate.save(tmp_path / "proof.json")
    verify(load(tmp_path / "proof.json"), claim, hypotheses)
    assert degree is ... or certificate.degree == degree
    for size in (1, 3):
        fixed = certificate.at(n=size, **({"m": 2} if name == "two sizes" else {}))
        assert not INDEX_RULES & {step.rule for step in fixed.steps()}
        terms = subterms(sides(each for step in fixed.steps() for each in step.conclusions))
        assert not any("size" in term.kinds for term in terms)
        if degree not in (None, ...):
            assert fixed.degree <= degree


def test_a_fixed_size_states_what_the_written_out_claim_does():
    claim, hypotheses, _ = TRUE["boolean"]
    fixed = prove(claim, hypotheses).certificate.at(n=2)
    written = "(w[1]*x[1] + w[2]*x[2])^2 <= (w[1] + w[2])*(x[1]^2 + x[2]^2)"
    verify(fixed, written, ["w[1]^2 = w[1]", "w[2]^2 = w[2]"])
    with pytest.raises(CertificateError, match="assumes"):
        verify(fixed, written, ["w[1]^2 = w[1]"])


@pytest.mark.parametrize(
    "sizes", [{}, {"n": 0}, {"n": 2.0}, {"n": True}, {"n": 2, "k": 1}, {"n": 10**5}]
)
def test_bad_sizes_are_refused(sizes):
    certificate = prove(TRUE["cauchy-schwarz"][0]).certificate
    with pytest.raises(InputError):
        certificate.at(**sizes)


@settings(max_examples=12)
@given(st.randoms(use_true_random=True), st.integers(1, 3), st.integers(1, 2))
def test_whatever_the_rules_for_sums_accept_the_scalar_rules_prove(source, n, m):
    writer = WritingOut({N: [1] * n, M: [1] * m})
    for theorem in Derivation(source).grow(400).accepted:
        if any("size" in each.kinds for step in theorem.steps() for each in step.conclusions):
            fixed = at_sizes(theorem, {N: n, M: m})
            assert list(fixed.conclusions) == writer.relations(theorem.conclusions)
            assert list(fixed.hypotheses) == writer.relations(theorem.hypotheses)
            assert not INDEX_RULES & {step.rule for step in fixed.steps()}


@pytest.mark.parametrize(
    ("claim", "hypotheses", "size"),
    [
        (f"{dot('x', 'x')}^2 <= 60*{over('x[i]^4')}", [], 61),
        (f"{over('B[i,i]')}^2 <= 7*{over('B[i,j]^2', 'i', 'j')}", [], 8),
        (f"x[i]^2 <= {over('x[j]', 'j')}^2", [], 2),
        (f"3*{over('B[i,j]', 'i', 'j')} <= n^2", [GRAPH, "B[i,j]*B[j,k]*B[k,i] = 0"], 2),
        (f"0 <= {dot('x', 'x')} <= {dot('x', 'x')} + {over('y[i]')}", [], 1),
    ],
)
def test_a_false_statement_is_refuted_at_its_least_size(claim, hypotheses, size):
    values = {str(key): value for key, value in prove(claim, hypotheses).counterexample.items()}
    assert values["n"] == size
    assert {f"B[{size}, 1]", f"x[{size}]"} & values.keys()


def test_counterexamples_with_unequal_sizes_or_weights():
    point = prove(f"{over('A[l,j]^2', 'j', 'l')} <= m^2", "A[l,j]^2 <= 1").counterexample
    assert {str(key): value for key, value in point.items() if key.is_Symbol} == {"m": 1, "n": 2}
    assert prove("E[X^4] <= 3 E[X^2]^2", "E[X] = 0").status == "refuted"


def test_a_counterexample_breaks_the_claim_in_sympy():
    x, (i, n) = sympy.IndexedBase("x"), sympy.symbols("i n")
    claim = sympy.Sum(x[i], (i, 1, n)) <= 3
    point = prove(claim, [x[i] ** 2 <= 1]).counterexample
    assert point[n] == 4 and not claim.subs(n, 4).doit().subs(point)
    assert all(point[x[k]] ** 2 <= 1 for k in range(1, 5))


def test_a_lemma_is_carried_to_another_array():
    lemma = prove(TRUE["distinct indices"][0]).certificate
    carried = rules.substitute(lemma, {"x[i]": "y[i] - z[i]"})
    verify(carried.at(n=2), "(y[1]-z[1])^4 + (y[2]-z[2])^4 <= ((y[1]-z[1])^2 + (y[2]-z[2])^2)^2")


def test_a_degree_that_is_too_low_gives_no_proof():
    claim, hypotheses, _ = TRUE["closed equalities"]
    assert prove(claim, hypotheses, degree=2).status == "unknown"
    assert prove(claim, hypotheses, degree=4).certificate.degree == 4


def test_indices_are_named_in_text():
    each = rules.square("x[i] - 1")
    verify(rules.sum_over(each, "i"), "Σ x[i]^2 + n >= 2 Σ x[i]")
    verify(rules.sum_over(rules.square("t"), "k"), "Sum(t^2, (i, 1, n)) >= 0")
    assert rules.instance(each, {"i": "k"}).statement == "(x[k] - 1)^2 >= 0"
    assert rules.instance(each, {"i": 1}).statement == "(x[1] - 1)^2 >= 0"


@pytest.mark.parametrize(("images", "hint"), [({"x": "z"}, r"x\[i\]"), ({"n": 3}, r"at\(n=3\)")])
def test_a_substitution_that_would_not_do_what_it_says_is_refused(images, hint):
    with pytest.raises(InputError, match=hint):
        rules.substitute(rules.sum_over(rules.square("x[i]"), "i"), images)


def test_the_mean_of_a_vector_is_a_vector():
    claim = rules.assume("‖E[X]‖^2 <= E[‖X‖^2]").relation
    assert claim == rules.assume("Σ_i E[X[i]]^2 <= E[Σ_i X[i]^2]").relation


def test_indices_of_one_name_and_two_sizes_print_as_different_letters():
    text = str(prove("Σ_{i=1}^m <a[i], u>^2 <= m", "‖a[i]‖^2 = 1; ‖u‖^2 = 1"))
    assert text.startswith("Proved.") and "'" not in text
