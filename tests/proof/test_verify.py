import copy

import pytest
import sympy

from sosproof import CertificateError, rules, verify
from sosproof.proof import rules as r
from sosproof.syntax.reading import read_relation

x, y = sympy.symbols("x y")
SQUARES = r.rewrite(r.square("x - y"), "x^2 + y^2 >= 2*x*y")
POSITIVE = r.assume("x > 0")
RECIPROCAL = r.cancel(r.square("x - 1"), POSITIVE, "x + 1/x >= 2", [POSITIVE])


@pytest.mark.parametrize(
    ("proof", "claim", "given"),
    [
        (SQUARES, x**2 + y**2 >= 2 * x * y, ()),
        (SQUARES, "x*y <= (x^2 + y^2)/2", ()),
        (SQUARES, "(y - x)^2 >= 0", ["x > 5"]),
        (RECIPROCAL, "(x^2 + 1)/x >= 2", "0 < 3*x"),
        (
            RECIPROCAL,
            sympy.Symbol("x", positive=True) + 1 / sympy.Symbol("x", positive=True) >= 2,
            (),
        ),
        (POSITIVE, "x >= 0", ["x > 0"]),
        (POSITIVE, "-x != 0", ["x > 0"]),
        (r.assume("x >= 0"), "x >= 0", ["x > 0"]),
        (r.assume("x = 1"), "x <= 1", ["1 = x"]),
        (r.assume("x != 0"), "x != 0", ["1/x > 2"]),
        (r.lemma(SQUARES, given=["x > 0"]), "x^2 + y^2 >= 2*x*y", ()),
        (r.lemma(r.assume("x >= 0"), r.assume("x <= 1")), "0 <= x <= 1", ["0 <= x <= 1"]),
    ],
)
def test_the_same_statement_in_another_form(proof, claim, given):
    assert verify(proof, claim, given).conclusions == proof.conclusions


@pytest.mark.parametrize(
    ("proof", "claim", "given"),
    [
        (SQUARES, "x^2 + y^2 > 2*x*y", ()),
        (SQUARES, "x^2 + y^2 <= 2*x*y", ()),
        (SQUARES, "x^2 + y^2 = 2*x*y", ()),
        (SQUARES, "x^2 + y^2 >= 2*x*y + 1e-40", ()),
        (SQUARES, "x^2 + z^2 >= 2*x*y", ()),
        (SQUARES, "0 <= (x - y)^2 <= 1", ()),
        (SQUARES, "x*(x - y)^2/x >= 0", ()),
        (SQUARES, "(x - y)^2 + 0*(1/x) >= 0", ()),
        (r.square("x^5"), "x^11/x >= 0", ()),
        (RECIPROCAL, "x + y/(x*y) >= 2", ["x > 0"]),
        (r.constant(0), "x >= 0", ()),
    ],
)
def test_another_claim_is_refused(proof, claim, given):
    with pytest.raises(CertificateError, match="The certificate proves"):
        verify(proof, claim, given)


@pytest.mark.parametrize("given", [(), ["x >= 0"], ["x != 0"], ["y > 0"], ["-x > 0"], ["x^2 > 0"]])
def test_a_hypothesis_that_was_not_given_is_refused(given):
    for proof in (RECIPROCAL, r.lemma(RECIPROCAL)):
        with pytest.raises(CertificateError, match="assumes x > 0"):
            verify(proof, "x + 1/x >= 2", given)


def test_namesakes_are_not_confused():
    other = sympy.Symbol("x", real=True)
    proof = r.identity(sympy.Eq(x, x, evaluate=False))
    with pytest.raises(CertificateError):
        verify(proof, sympy.Eq(x, other))


def test_a_forged_object_is_refused():
    forged = copy.copy(SQUARES)
    vars(forged)["conclusions"] = (read_relation("x >= 0"),)
    with pytest.raises(CertificateError, match="do not prove what it states"):
        verify(forged)
    with pytest.raises(CertificateError, match="not identical"):
        verify(r.rewrite(forged, "0 <= x"))


def test_a_path_is_checked_and_other_things_are_refused(tmp_path):
    SQUARES.save(tmp_path / "proof.json")
    assert verify(tmp_path / "proof.json", "(x - y)^2 >= 0").degree == 2
    with pytest.raises(CertificateError, match="The certificate proves"):
        verify(str(tmp_path / "proof.json"), "x >= 0")
    with pytest.raises(CertificateError, match="got NoneType"):
        verify(None)


def test_a_certificate_cannot_bring_its_own_hypotheses():
    p = sympy.Symbol("x", positive=True)
    certificate = rules.rewrite(
        rules.multiply(*[rules.assume(sympy.Gt(p, 0, evaluate=False))] * 3), "x^3 > 0"
    )
    verify(certificate, "x^3 > 0", "x > 0")
    verify(certificate, sympy.Gt(p**3, 0, evaluate=False))
    with pytest.raises(CertificateError, match="assumes"):
        verify(certificate, "x^3 > 0")


def test_hypotheses_are_checked_without_a_claim():
    assert verify(RECIPROCAL, given="0 < 2*x").hypotheses == RECIPROCAL.hypotheses
    for given in ("x >= 0", []):
        with pytest.raises(CertificateError, match="assumes x > 0"):
            verify(RECIPROCAL, given=given)
