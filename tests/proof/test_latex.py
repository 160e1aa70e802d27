import re
import shutil
import subprocess
from fractions import Fraction

import pytest
import sympy
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

import sosproof
from sosproof.errors import InputError
from sosproof.kernel.evaluation import evaluate
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO, entry, number, product, total, variable
from sosproof.proof import rules as r
from tests.proof import papers, reader, samples

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def compiled(source, folder):
    """The log of a run that had no error."""
    (folder / "proof.tex").write_text(source, encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "proof.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def formulas(source):
    return re.findall(r"\$(?:\\displaystyle )?(.*?)\$", " ".join(source.split()))


def test_a_flat_proof_is_one_identity():
    assert formulas(samples.nesbitt().to_latex()) == [
        "a, b, c > 0",
        r"\frac{a}{b + c} + \frac{b}{c + a} + \frac{c}{a + b} \ge \tfrac{3}{2}",
        r"2(b + c)(c + a)(a + b)(\mathrm{LHS} - \mathrm{RHS})"
        r" = \sum_{\mathrm{cyc}}(a + b)(a - b)^{2}",
    ]


@pytest.mark.parametrize(
    ("sample", "formula"),
    [
        (papers.cauchy_schwarz, r"= \tfrac{1}{2}\sum_{i}\sum_{j}(x_{i}y_{j} - x_{j}y_{i})^{2}"),
        (papers.cauchy_schwarz, r"i, j = 1, \dots, n"),
        (papers.off_diagonal, r"= \sum_{i}\sum_{j \ne i}x_{i}x_{j}"),
        (papers.two_roots, r"r = \sqrt{a}"),
        (papers.triangle, r"\le \lvert a\rvert + \lvert b\rvert "),
        (papers.nested_cases, r"ab \ge 0 \lor ab \le 0"),
    ],
)
def test_sums_roots_and_logic(sample, formula):
    assert any(each.endswith(formula) for each in formulas(sample().to_latex()))


def test_an_entry_and_a_variable_do_not_look_alike():
    proof = r.square(total([entry("x", number(1)), entry("x", number(2)), -variable("x1")]))
    assert formulas(proof.to_latex()) == [r"(x[1] + x_{2} - x_{1})^{2} \ge 0"]


@given(st.randoms(use_true_random=False))
def test_a_printed_term_has_the_terms_value(rng):
    point = {"x": Fraction(1009, 97), "y": Fraction(-433, 89), "z": Fraction(7919, 83)}
    try:
        term = samples.random_term(rng, 3, fractions=True)
        exact = evaluate([term], {variable(x): fmpq(*point[x].as_integer_ratio()) for x in point})
    except (InputError, ZeroDivisionError):
        return
    claim = formulas(r.assume(Relation(term, ">=", variable("w"))).to_latex())[-1]
    if "mathcal" not in claim:
        assert reader.value(reader.from_latex(claim.split(r" \ge")[0]), point) == Fraction(
            str(*exact)
        )


@pytest.mark.parametrize(
    ("name", "written"),
    [("x1", "x_{1}"), ("v1_2", "v_{1,2}"), ("α", r"{\alpha}"), ("lambda_k", r"{\lambda}_{k}")],
)
def test_usual_names(name, written):
    assert formulas(r.square(sympy.Symbol(name)).to_latex()) == [written + r"^{2} \ge 0"]


def test_different_symbols_print_differently():
    count = len(samples.AWKWARD) + 2
    given = formulas(samples.awkward_names().to_latex())[:count]
    assert len({formula.rsplit(" = ")[0] for formula in given}) == count
    assert [formula.rsplit(" = ")[1] for formula in given] == list(map(str, range(count)))


@needs_tex
def test_every_sample_and_paper_certificate_compiles_within_the_margins(tmp_path):
    proofs = [sample() for sample in samples.SAMPLES + papers.PAPERS]
    proofs += map(sosproof.load, samples.FILES)
    body = "".join(proof.to_latex(full=True) for proof in proofs)
    source = samples.cyclic().to_latex(standalone=True).replace(r"\end{doc", body + r"\end{doc")
    assert "Overfull" not in compiled(source, tmp_path)


@needs_tex
def test_any_name_compiles(tmp_path):
    names = [chr(code) * 2 for code in range(256)] + ["\\input{x}", "w" * 300, "\U0001f600"]
    every = r.assume(Relation(total(variable(name) ** 2 for name in names), ">=", ZERO))
    named = r.add(*(r.lemma(r.square(f"x + {i}"), name=name) for i, name in enumerate(names)))
    body = every.to_latex() + named.to_latex()
    source = samples.awkward_names().to_latex(standalone=True)
    assert source.count(r"\end{document}") == 1
    compiled(source.replace(r"\end{document}", body + r"\end{document}"), tmp_path)


@needs_tex
def test_long_numbers_products_and_deep_brackets_break(tmp_path):
    x = deep = variable("x")
    for i in range(300):
        deep = (deep + i) * x
    long = [number(fmpq(7**400, 3**300)) * x, product(variable(f"x{i}") for i in range(90)), deep]
    source = r.assume(Relation(total(long) / (x + 11**200), ">", ZERO)).to_latex(standalone=True)
    assert "Overfull" not in compiled(source, tmp_path)


def test_a_long_proof_is_summarised():
    proof = r.add(*(r.lemma(r.square(f"x - {i}*y"), name="bound") for i in range(4000)))
    proof = r.rewrite(proof, "4000*x^2 - 15996000*x*y + 21325334000*y^2 >= 0")
    assert r"to\_latex" in proof.to_latex() and len(proof.to_latex()) < 3000


def test_jupyter_gets_one_formula_with_short_rows():
    for proof in (samples.awkward_names(), samples.derivation()):
        first, *rows, last = proof._repr_latex_().splitlines()
        assert (first, last) == (r"$$\begin{aligned}", r"\end{aligned}$$")
        for row in rows:
            signs = re.sub(r"\\.", "", row)
            assert signs.count("{") == signs.count("}") and signs.count("&") == 1
            assert "$" not in row and "%" not in signs
    assert r"\qquad" in samples.awkward_names()._repr_latex_()
