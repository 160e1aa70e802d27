"""The lemmas at symbolic sizes, against statements and hypotheses written out by hand."""

import pickle

import pytest
import sympy
from flint import fmpq

from sosproof import (
    CertificateError,
    InputError,
    am_gm,
    cauchy_schwarz,
    holder_lift,
    power_mean,
    quadratic_bound,
    raise_both,
    squared_triangle,
    verify,
)
from sosproof.kernel.evaluation import evaluate
from sosproof.kernel.relations import sides
from sosproof.kernel.terms import subterms
from sosproof.lemmas import decomposition, learning, overview, refined, sampling
from sosproof.lemmas.catalogue import STATEMENTS
from sosproof.lemmas.examples import MODEL, A, X, point
from sosproof.lemmas.report import degree_in
from tests.lemmas.support import inner, le, norm

i, j, m, n = sympy.symbols("i j m n")
x, y = sympy.IndexedBase("x"), sympy.IndexedBase("y")
CASES = {name: case for each in STATEMENTS for name, case in each.files.items()}


def over(body, index="i", size="m"):
    return f"Sum({body}, ({index}, 1, {size}))"


def v(index="i"):
    return over(f"A[r, {index}]*u[r]", "r", "n")


def mean(body):
    return over(f"p[s]*{body}", "s", "N")


def apart(*pairs):
    return "*".join(f"(1 - KroneckerDelta({a}, {b}))" for a, b in pairs)


U2 = over("u[r]^2", "r", "n")
SPECTRAL = f"{over(v() + '^2')} <= sigma*{U2}"
NICE = [
    "p[s] >= 0",
    "tau >= 0",
    f"{mean('x[s, i]^4')} = 1",
    f"{apart('ij')}*{mean('x[s, i]^2*x[s, j]^2')} <= tau",
    f"{apart('ij')}*{mean('x[s, i]^3*x[s, j]')} = 0",
    f"{apart('ij', 'ik', 'jk')}*{mean('x[s, i]^2*x[s, j]*x[s, k]')} = 0",
]
SAMPLE = over(f"x[s, j]*{v('j')}", "j")


def test_column():
    given = [SPECTRAL, f"{U2} = 1", f"{over(v() + '^4')} >= rho", "rho >= 0"]
    proof = decomposition.column("A", 4, 3, "rho")
    verify(proof, f"sigma^3*{over(v() + '^6')} >= rho^3", given)
    assert degree_in(proof, ("u",)) == 12
    with pytest.raises(CertificateError):
        verify(proof, f"sigma^2*{over(v() + '^6')} >= rho^3", given)


def test_sample_mean():
    w = mean(f"x[s, i]^2*{SAMPLE}^2")
    claim = f"{v()}^2 <= {w} <= {v()}^2 + tau*sigma*{U2}"
    verify(refined.sample_mean("A", "x"), claim, [*NICE, SPECTRAL])


def test_moment_sandwich():
    tensor, pairs = over(v() + "^4"), apart("ij", "ik", "il", "jk", "jl", "kl")
    claim = f"{tensor} <= {mean(SAMPLE + '^4')} <= {tensor} + tau*sigma^4*4^4*{U2}^2"
    odd = f"{pairs}*{mean('x[s, i]*x[s, j]*x[s, k]*x[s, l]')} = 0"
    verify(learning.moment_sandwich("A", "x", 4), claim, [*NICE, odd, SPECTRAL, "sigma >= 1"])


@pytest.mark.parametrize(("d", "shapes"), [(2, 2), (4, 5), (6, 11)])
def test_moment_sandwich_assumes_one_moment_of_each_shape(d, shapes):
    proof = learning.moment_sandwich("A", "x", d)
    assert degree_in(proof, ("u",)) == d
    assert sum("x[s, i]" in str(each) for each in proof.given) == shapes


def test_triangle():
    claim = "1 - <s, u>^2 <= 2*(1 - <s, c>^2) + 2*(1 - <c, u>^2)"
    verify(decomposition.triangle(n), claim, "‖s‖^2 = 1; ‖c‖^2 = 1; ‖u‖^2 = 1")


def test_sup_bound():
    verify(overview.sup_bound(x, 8), "Σ x[i]^8 <= t^3 * Σ x[i]^2", "x[i]^2 <= t")


def test_the_symbols_mean_what_the_numbers_do():
    listed, general = refined.sample_mean(A, X, 2), refined.sample_mean("A", "x")
    written = general.at(n=2, m=3, N=len(X.points))
    values = evaluate(sides(written.conclusions), point(MODEL, general.hypotheses))
    u = dict(zip(A.u, [fmpq(-3, 5), fmpq(4, 5)]))
    # Each side has one conclusion for each of the three columns.
    assert values[4:6] + values[10:] == evaluate(sides(listed.conclusions), u)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("length", [1, 2])
def test_each_certificate_can_be_written_out(name, length):
    proof = CASES[name]()
    nodes = subterms(sides([*proof.conclusions, *proof.hypotheses]))
    sizes = {term.value.name: length for term in nodes if term.kind == "size"}
    assert proof.at(**sizes).degree <= proof.degree


@pytest.mark.parametrize(
    ("vector", "size", "entry"),
    [
        (x, "n", lambda k: x[k]),
        (sympy.IndexedBase("x", shape=(m,)), "m", lambda k: x[k]),
        (sympy.IndexedBase("x", shape=m)[j] + 1, "m", lambda k: x[k] + 1),
        (x[sympy.Idx("k", m)], "m", lambda k: x[k]),
        (x[j] * y[j], "n", lambda k: x[k] * y[k]),
        ("x[i]", "n", lambda k: x[k]),
        ("x[i] - Σ y[j]", "n", lambda k: x[k] - y[1] - y[2]),
        ("x[i] - Σ x[i]", "n", lambda k: x[k] - x[1] - x[2]),
    ],
)
def test_each_form_of_a_vector(vector, size, entry):
    a, z = [entry(1), entry(2)], sympy.IndexedBase("z")
    b, squares = [z[1], z[2]], [z[1] ** 2, z[2] ** 2]
    for proof, small, large in [
        (cauchy_schwarz(vector, z), inner(a, b) ** 2, norm(a) * norm(b)),
        (holder_lift(vector, 4, 2), norm(a, 4) ** 2, norm(a, 4) * norm(a) ** 2),
        (
            power_mean("z[i]^2", 2, vector),
            inner(a, squares) ** 2,
            sum(a) * inner(a, [e**4 for e in b]),
        ),
        (squared_triangle(vector, 0, z), norm(map(sympy.Add, a, [-z[1], -z[2]])), 2 * norm(a + b)),
    ]:
        verify(proof.at(**{size: 2}), le(small, large), [le(0, each) for each in a])


@pytest.mark.parametrize(("d", "s"), [(2, 1), (2, 3), (4, 1), (6, 4), (4, 40)])
def test_holder_lift(d, s):
    proof = pickle.loads(pickle.dumps(holder_lift("v[i]", d, s)))
    verify(proof, f"(Σ v[i]^{d})^{s} <= (Σ v[i]^{(d - 2) * s}) * (Σ v[i]^2)^{s}", [])
    assert proof.degree == d * s


def test_a_numeric_shape_is_a_list():
    short = sympy.IndexedBase("x", shape=(2,))
    verify(cauchy_schwarz(short, [1, 2]), "(x[1] + 2*x[2])^2 <= 5*(x[1]^2 + x[2]^2)", [])
    verify(am_gm(short), "x[1]*x[2] <= (x[1]^2 + x[2]^2)/2", "x[1] >= 0; x[2] >= 0")


def test_sums_of_evident_terms_need_no_hypothesis():
    w = sympy.IndexedBase("w", positive=True)
    assert not raise_both(power_mean("x[i]^2 + Σ y[j]^4", 3), 2).given
    assert len(power_mean(w[i] ** 3 + 1, 2).given) == 1
    verify(power_mean("x[i]", 3), "(Σ x[i])^3 <= n^2 * Σ x[i]^3", "x[i] >= 0")


def test_quadratic_bound_assumes_the_gram_form():
    gram = "2*KroneckerDelta(i, j) - B[i, j] = Σ_k C[i, k]*C[j, k]"
    claim = "Σ_i Σ_j B[i, j]*x[i]*x[j] <= 2 * Σ x[i]^2"
    verify(quadratic_bound("B", x, 2), claim, gram)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: am_gm(x), "must be a list"),
        (lambda: cauchy_schwarz("x", "y"), "0 free indices"),
        (lambda: cauchy_schwarz("x[i]", "y"), "b must be a list"),
        (lambda: cauchy_schwarz("B[i, j]", "y[i]"), "2 free indices"),
        (lambda: cauchy_schwarz(x, [1, 2]), "as the other vectors"),
        (lambda: cauchy_schwarz(*(sympy.IndexedBase(f"x{k}", (k,)) for k in (m, n))), "m and n"),
        (lambda: holder_lift(sympy.IndexedBase("B", (m, n)), 4, 2), "2 axes"),
        (lambda: holder_lift(sympy.IndexedBase("x", (2 * n,)), 4, 2), "one symbol"),
        (lambda: holder_lift(sympy.IndexedBase("x", (10**9,)), 4, 2), "limit"),
        (lambda: holder_lift("1/x[i]", 4, 2), "divides"),
        (lambda: quadratic_bound([[1]], x), "must be a name"),
        (lambda: overview.sup_bound(x, 4, "y[i]"), "same for all"),
        (lambda: overview.sparsity("w[i]", 4), "Rename"),
        (lambda: overview.monomial(x, [1] * 11), "limit of 10"),
        (lambda: overview.dictionary("u"), "other than"),
        (lambda: learning.moment_sandwich("A", X, 4), "both be names"),
        (lambda: learning.moment_sandwich("A", "A", 4), "other than"),
        (lambda: learning.moment_sandwich("A", "x", 8), "limit of 6"),
        (lambda: learning.coefficient_closeness("Q[i, j, k]"), "odd"),
        (lambda: sampling.conditional_mean([1, 0], "M"), "rational"),
        (lambda: refined.averaging("A", 1, 1, [0]), "in numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
