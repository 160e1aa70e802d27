"""Each notation means what its plain form does."""

import re

import pytest
import sympy
from flint import fmpq

import sosproof
from sosproof import InputError, find, prove, psd, pseudo_expectation, rules, verify
from sosproof.kernel.algebraic import nth_root, real_root
from sosproof.syntax.reading import read_problem, read_terms
from sosproof.syntax.symbolic import from_number, to_number, to_relational
from tests.syntax.support import read

a, b, t, i, j, m, n = sympy.symbols("a b t i j m n")
x, B = sympy.IndexedBase("x"), sympy.IndexedBase("B")


def summed(body, index="i", size="n"):
    return f"Sum({body}, ({index}, 1, {size}))"


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("√x + ∛(x + 1) > √3 y^(3/2)", "sqrt(x) + (x + 1)^(1/3) > sqrt(3)*sqrt(y)^3"),
        ("||x| - |y|| <= 2|x||y|", "abs(abs(x) - abs(y)) <= 2*abs(x)*abs(y)"),
        ("sin(x + pi/2) + cos 2x > sin²x cos(pi - y)", "cos(x) + cos(2*x) > -sin(x)^2*cos(-y)"),
        ("cos(pi/3) + sin(-pi/2) < x", "-1/2 < x"),
        ("(x > 0) & ~(y > 0) | Eq(x, 1)", "((x > 0 and not (y > 0)) or x = 1)"),
        ("x > 0 ∧ y > 0 ⇒ x, y ≠ 0", "((x > 0 and y > 0) implies (x != 0 and y != 0))"),
        ("Implies(Or(x > 1, y > 1), Not(x < 0))", "((x > 1 or y > 1) implies not (x < 0))"),
        ("x, w[i] in {0, 1}; y ∈ {-1, 1}", "x^2 = x; w[i]^2 = w[i]; y^2 = 1"),
        ("x in {1, 2, 3}; y in (0, 1]", "(x - 1)*(x - 2)*(x - 3) = 0; 0 < y; y <= 1"),
        ("a, b ∈ ℝ⁺; x ∈ [1, ∞); y in {±1}", "a > 0; b > 0; x >= 1; y^2 = 1"),
        (r"a^\frac12 \in \mathbb{R}_{\ge 0}", "sqrt(a) >= 0"),
        ("Σcyc a/(b+c) >= k", "a/(b + c) + b/(c + a) + c/(a + b) >= k"),
        ("Σsym{a,b,c} a = Πcyc{a,b,c} (a+1)", "a + a + b + b + c + c = (a + 1)*(b + 1)*(c + 1)"),
        ("Σcyc{a,b;x,y} ax > 0", "a*x + b*y > 0"),
        ("Σ x[i] Σ y[i] <= n", f"{summed('x[i]')}*{summed('y[i]')} <= n"),
        ("Σᵢ xᵢ Σⱼ Bᵢⱼ ≥ 0", summed(f"x[i]*{summed('B[i, j]', 'j')}") + " >= 0"),
        ("Σ_{i=1}^m δ_{ij} x_i = x_j", summed("KroneckerDelta(i, j)*x[i]", size="m") + " = x[j]"),
        ("2<x, y> <= ||x - t y||^2", f"2*{summed('x[i]*y[i]')} <= {summed('(x[i] - t*y[i])^2')}"),
        ("‖x‖_4^8 >= ‖x‖", f"{summed('x[i]^4')}^2 >= sqrt({summed('x[i]^2')})"),
        ("Sum(k*x[k]^k, (k, 1, 2)) > Π_{i=0}^1 y_i", "x[1] + 2*x[2]^2 > y[0]*y[1]"),
        (r"$\frac a{b}+\dfrac12\geq\sqrt[3]{ab}\left|c\right|$", "a/b + 1/2 >= (a*b)^(1/3)*abs(c)"),
        (r"\[\sum_{\text{cyc}} a^2b \le abc.\]", "a^2*b + b^2*c + c^2*a <= a*b*c"),
        (r"\sum\limits_{i=1}^n x_iy_i \ne \|x\|^2", f"{summed('x[i]*y[i]')} != {summed('x[i]^2')}"),
        (
            r"\alpha x_1x_2 \lt \max\{a, b\} \cdot \sin\theta",
            "alpha*x_1*x_2 < max(a, b)*sin(theta)",
        ),
        ("Implies(y > 0, psd([[y]]))", "(y > 0 implies y*z^2 >= 0)"),
    ],
)
def test_notation(text, meaning):
    assert read(text) == meaning
    assert read(meaning) == meaning


def test_an_expectation_is_a_weighted_sum():
    assert read("E[(X - m)^2] <= c", "X <= c").split("; ") == [
        summed("p[s]*(X[s] - m)^2", "s", "Ω") + " <= c",
        "X[s] <= c",
        "p[s] >= 0",
        summed("p[s]", "s", "Ω") + " = 1",
    ]
    assert "x[s]*y[s] - mu)" in read("E[x*y - mu] = 0", "mu = E[x*y]")


@pytest.mark.parametrize(
    "relation",
    [
        sympy.sqrt(a * b) + sympy.cbrt(a) / sympy.sqrt(b)
        >= sympy.sqrt(8) * a ** sympy.Rational(3, 2),
        abs(a - b) + sympy.Max(a, b, 1) > sympy.Min(a, -b) / (a * b**2),
        sympy.Eq(sympy.sin(2 * a), sympy.cos(a - b) ** 2),
        sympy.Implies((a > 0) & (b > 0), (a * b > 0) | ~((a < 1) & (b < 1))),
        sympy.Sum(B[i, j] * sympy.KroneckerDelta(i, j), (i, 1, n), (j, 1, n)) <= n * B[1, 1],
        sympy.Sum(B[i, j] * x[j], (j, 1, n)) <= sympy.Sum(B[i, j] ** 2, (i, 1, m)),
        sympy.GoldenRatio * a >= sympy.CRootOf(t**3 - 3 * t + 1, 1),
        sympy.Wild("a") >= sympy.Dummy("a") + a,
    ],
    ids=str,
)
def test_sympy_comes_back_as_it_was(relation):
    fact = rules.assume(relation)
    assert fact.claim == relation
    if not relation.has(sympy.Wild):
        verify(fact, str(relation), str(relation))


def test_a_free_index_takes_the_size_of_its_axis():
    total = sympy.Sum(B[i, j], (i, 1, m), (j, 1, n)) >= 0
    (hypothesis,) = read_problem([total], ["B[k, l] >= m"]).given
    assert [index.args[0].value.name for index in hypothesis.lhs.args] == ["m", "n"]
    assert hypothesis.rhs.kind == "size"
    assert read_terms(["n*x[i]"])[0].args[0].kind == "var"


def test_numeric_sizes_are_written_out_with_their_free_indices():
    k = sympy.Idx("k", (1, 3))
    assert read(sympy.Sum(x[k], k) >= 0, "x[i] <= x[i+1]") == (
        "x[1] + x[2] + x[3] >= 0; x[1] <= x[2]; x[2] <= x[3]"
    )


def test_an_idx_keeps_its_own_range():
    short, long, plain = sympy.Idx("k", 2), sympy.Idx("k", (1, m)), sympy.Idx("k")
    assert read("x[2] >= 0", x[short] >= 0) == "x[2] >= 0; x[0] >= 0; x[1] >= 0"
    assert read("Σ x[i] >= 0", x[long] >= 0).startswith(summed("x[i]", size="m"))
    with pytest.raises(InputError, match="two sizes"):
        read(summed("x[i]") + " >= 0", x[long] >= 0)
    claim = sympy.Sum(x[plain], (plain, 1, n)) >= 0
    assert rules.assume(claim).claim == claim


def test_assumptions_on_an_array_hold_for_all_of_it():
    P = sympy.IndexedBase("P", positive=True)
    assert read(sympy.Sum(P[i, i], (i, 1, n)) >= 1).endswith("; P[i, i1] > 0")


@pytest.mark.parametrize(
    ("claim", "given", "advice"),
    [
        (f"{summed('x[i]')} >= {summed('x[i]', size='m')}", "", "two sizes, n and m"),
        (f"{summed('x[i]')} >= x[2]", "", "need not have an entry 2"),
        (f"{summed('x[i]')} >= Sum(x[i], (i, 1, 3))", "", "need not have an entry"),
        ("Sum(x[i], (i, 0, n - 1)) >= 0", "", "from 1 to a symbol"),
        (summed("x[i + 1]") + " >= 0", "", "index by itself"),
        (summed("x[j]", "j", "i") + " >= x[i]", "", "both an index and the limit"),
        ("x[i] >= x[i, j]", "", "numbers of axes"),
        ("x[i] >= 0", "x[1], x[2] >= 0", "how far the index i runs"),
        ("x[i] <= x[j]", "i < j", "join the two"),
        ("x >= 0", "psd([[x]])", "not a hypothesis"),
        ("Implies(psd([[x]]), x >= 0)", "", "not a hypothesis"),
        ("psd([[1, x], [y, 1]])", "", "symmetric"),
        ("psd([[1, x]])", "", "square"),
        ("x > CRootOf(t^2 + 1, 0)", "", "not a real number"),
    ],
)
def test_what_has_no_meaning_is_refused(claim, given, advice):
    with pytest.raises(InputError, match=re.escape(advice)):
        read(claim, given)


def test_a_matrix_is_its_form_in_unused_variables():
    y1 = sympy.Symbol("y1")
    claim = psd(sympy.Matrix([[1, y1], [y1, a]]))
    assert read(claim) == read(str(claim)) == "z1^2 + 2*y1*z1*z2 + a*z2^2 >= 0"
    assert verify(prove(claim, a >= y1**2).certificate, claim, a >= y1**2)
    assert prove("psd([[1, 0], [0, -1]]) or psd([[-1, 0], [0, 1]])").status == "refuted"
    with pytest.raises(InputError, match="not str"):
        psd([["__import__('os')"]])


def test_algebraic_numbers_go_both_ways():
    assert to_number(nth_root(fmpq(2), 2) + fmpq(1)) == 1 + sympy.sqrt(2)
    cubic = real_root([fmpq(c) for c in (1, -3, 0, 1)], fmpq(0), fmpq(1))
    assert to_number(cubic) == sympy.CRootOf(t**3 - 3 * t + 1, 1)
    angles = [sympy.pi * k / 7 for k in (1, -2, 3, 12)]
    for value in [to_number(cubic), *map(sympy.cos, angles), *map(sympy.sin, angles)]:
        assert float(from_number(value)) == pytest.approx(float(value))
        assert read_terms([str(value)]) == read_terms([value])


def test_steps_of_a_proof_name_indices_and_sizes_in_text():
    lagrange = rules.sum_over(rules.square("x[i]*y[j] - x[j]*y[i]"), "i", "j")
    lemma = rules.rewrite(rules.scale("1/2", lagrange), "<x, y>^2 <= ‖x‖² ‖y‖²")
    at_m = rules.substitute(lemma, {"n": "m"})
    ones = rules.substitute(at_m, {"x[i]": "z[i]^2", "y[i]": "1"})
    assert rules.rewrite(ones, "(Σ z[i]^2)^2 <= m Σ z[i]^4").degree == 4
    assert rules.instance(rules.square("x[i]"), {"i": "k"}).statement == "x[k]^2 >= 0"


@pytest.mark.parametrize("call", [sosproof.sum_of_squares, sosproof.decompose])
@pytest.mark.parametrize("text", ["abs(x)^4 + y^4", "sqrt(2)*x^4"])
def test_a_function_is_not_taken_for_a_variable(call, text):
    with pytest.raises(InputError, match="no root, function or formula"):
        call(text)


def test_entries_are_variables_everywhere():
    assert list(prove("x[10] + x[2] > 0").counterexample) == [x[2], x[10]]
    assert find([x[1]], [a**2 + x[1] >= 2 * a], maximize=-x[1]).values == {x[1]: 1}
    found = pseudo_expectation(x[1] * x[2], ["x[1]^2 + x[2]^2 = 1"], degree=2)
    assert found.variables == (x[1], x[2])
    assert found("x[1]*x[2]") == pytest.approx(0.5, abs=1e-5)
    assert to_relational(read_problem(["x[1] >= 0"]).claims[0]) == (x[1] >= 0)
