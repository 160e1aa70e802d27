"""The catalogue, its counterexamples, and the files and the page that follow it."""

import re
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pytest
import sympy
from flint import fmpq

from sosproof import CertificateError, load
from sosproof.kernel.files import encode
from sosproof.lemmas import misprints, overview, scalars, trials
from sosproof.lemmas.catalogue import STATEMENTS, select
from sosproof.lemmas.examples import MODEL, A
from sosproof.lemmas.report import check
from sosproof.syntax.symbolic import rational

ROOT = Path(__file__).parents[2]
FILES = sorted((ROOT / "certificates").iterdir())


@cache
def checked(slug):
    return check(*select([slug]))


@pytest.mark.parametrize("statement", STATEMENTS, ids=lambda each: each.slug)
def test_the_folder_holds_what_the_catalogue_proves(statement):
    report = checked(statement.slug)
    for each in report.proved:
        saved = (ROOT / "certificates" / f"{each.name}.json").read_bytes()
        assert saved == encode(each.certificate), "run: sosproof paper --write certificates"


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_every_file_checks(path):
    assert load(path).degree is not None


def test_the_folder_is_small_and_has_nothing_stale():
    assert sum(path.stat().st_size for path in FILES) < 2_000_000
    names = {f"{name}.json" for each in STATEMENTS for name in each.files}
    assert {path.name for path in FILES} == names


def test_the_companion_gives_each_verdict():
    page = (ROOT / "docs" / "paper.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([a-z-]+)` \|[^|]*\| (holds|corrected|open) \|", page, flags=re.M)
    assert rows == [(each.slug, checked(each.slug).verdict) for each in STATEMENTS]


def test_only_statements_without_a_dimension_have_a_narrower_scope():
    scopes = {each.slug: checked(each.slug).scope for each in STATEMENTS}
    assert {slug: scope for slug, scope in scopes.items() if scope != "all dimensions"} == {
        "amgm": "variables w1, w2, w3, w4",
        "cubic-example": "variables w1, w2",
        "noise-bound": "no certificate",
        "polynomial-time": "no certificate",
    }


def test_scope_and_verdict_follow_the_evidence():
    (statement,) = select(["dictionary"])
    instance = {"-small": partial(overview.dictionary, A=A)}
    assert check(replace(statement, cases=statement.cases | instance)).scope == "variables u1, u2"
    assert check(replace(statement, counterexample=None)).verdict == "holds"
    assert check(replace(statement, cases={})).verdict == "open"
    assert check(replace(statement, cases={}, weaker=statement.cases)).verdict == "open"


@pytest.mark.parametrize("change", [{"tau": "1/10"}, {"sigma": "1/2"}, {"p": [1] * 15}])
def test_hypotheses_that_the_example_breaks_are_refused(change):
    (statement,) = select(["sample-mean"])
    with pytest.raises(CertificateError, match="does not meet"):
        check(replace(statement, example=MODEL | change))


def test_a_proof_above_the_degree_of_the_paper_is_refused():
    (statement,) = select(["holder-lift"])
    with pytest.raises(CertificateError, match="degree 12"):
        check(replace(statement, degree=10))


@pytest.mark.parametrize(
    ("compute", "left", "right"),
    [
        (misprints.dictionary, 4, 2),
        (misprints.monomial, 4, 2),
        (misprints.niceness, 1, 0),
        (misprints.moment_sandwich, 87 + fmpq(3 * 87 * 86, 10), 87 + fmpq(87 * 256, 10)),
        (misprints.second_moment, -12, 0),
        (misprints.ratio, fmpq(1, 10), fmpq(1, 2)),
        (misprints.sample_mean, fmpq(34, 75), fmpq(34 * 9, 75 * 25)),
        (misprints.binomial, 16, 10),
        (misprints.sample_boost, -1, 1),
    ],
)
def test_values_of_the_counterexamples(compute, left, right):
    found = compute()
    assert (found.left, found.right) == (left, right)


def test_exponentials_are_rounded_against_the_counterexample():
    epsilon, found = sympy.Rational(1, 10), misprints.boost()
    M = sympy.log(1 / epsilon) / epsilon
    assert rational(found.left) < sympy.exp(-50 / M)
    assert rational(found.right) > (sympy.exp(-2 * epsilon) + 1 / M) ** 50
    assert rational(misprints.acceptance().right) > sympy.exp(-10) - epsilon**2


@pytest.mark.parametrize(
    "call",
    [
        lambda: misprints.monomial(w=1),
        lambda: misprints.niceness(d=8),
        lambda: misprints.binomial(k=1),
        lambda: misprints.sample_boost(k=2),
        lambda: scalars.boost(fmpq(1, 10), 2),
        lambda: trials.compare("a", 1.0, "b", 1.001),
        lambda: trials.compare("a", float("nan"), "b", 0.0),
    ],
)
def test_the_checks_can_fail(call):
    with pytest.raises(CertificateError):
        call()
