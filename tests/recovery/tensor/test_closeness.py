import math

import numpy as np
import pytest
import sympy

from sosproof import CertificateError, InputError, decompose, load, verify
from sosproof.recovery import models
from sosproof.sdp import forms

x, y, z = sympy.symbols("x y z")


def decimal(value):
    return sympy.Rational(repr(float(value)))


def polynomial(array, u):
    return sum(decimal(t) * math.prod(u[i] for i in index) for index, t in np.ndenumerate(array))


def claims(given, found, tau):
    """Condition (1.5), written out apart from the code under test."""
    u = found.variables
    answer = sum(
        decimal(w) * sum(decimal(c) * v for c, v in zip(row, u)) ** found.order
        for w, row in zip(found.weights, found.components)
    )
    slack = tau * sum(v**2 for v in u) ** (found.order // 2)
    return [
        sympy.Le(answer - slack, given, evaluate=False),
        sympy.Le(given, answer + slack, evaluate=False),
    ]


@pytest.mark.parametrize(
    ("order", "n", "noise"),
    [(2, 3, 0.1), (4, 1, 0), (4, 4, 0.1), (4, 3, 0), (6, 3, 0.1), (8, 2, 0.1)],
)
def test_certificates_state_the_condition_for_the_exact_input(order, n, noise):
    tensor = models.noisy_tensor(models.orthonormal_dictionary(n, 0)[:2], order, noise, 1)
    tensor.flat[n - 1] *= 1 + 1e-12  # Symmetric only to rounding.
    found = decompose(tensor, min(n, 2), random_state=0)
    given = polynomial(tensor, found.variables)
    tensor[...] = 0  # The result keeps its own copy.
    proof = found.certify()
    assert proof.tau <= (noise or 1e-11) * 1.5
    for certificate, claim in zip(proof.certificates, claims(given, found, proof.tau)):
        assert not verify(certificate, claim).given
        assert certificate.degree <= order
    with pytest.raises(CertificateError):
        verify(proof.certificates[0], claims(given, found, proof.tau - 1)[0])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("scale", [sympy.Rational(1, 10**200), 1, 10**200])
def test_tau_is_near_a_known_least_value(sign, scale):
    # The residual is ±y⁴/3, whose magnitude on the sphere peaks at 1/3.
    given = scale * (5 * x**4 + sign * y**4 / 3)
    found = decompose(given, 1, random_state=0)
    proof = found.certify()
    assert 1 <= 3 * proof.tau / scale <= 1.04
    for certificate, claim in zip(proof.certificates, claims(given, found, proof.tau)):
        verify(certificate, claim)


def test_ten_variables_and_a_saved_file(tmp_path):
    tensor = models.noisy_tensor(models.random_dictionary(15, 10, 0), 4, 0.1, 1)
    found = decompose(tensor, 15, random_state=0)
    proof = found.certify()
    points = forms.lift(models.random_dictionary(2000, 10, 2), 4)
    seen = np.abs(points @ forms.from_tensor(tensor - found.to_tensor())).max()
    assert seen <= proof.least <= proof.tau <= 1.04 * proof.least
    proof.certificates[1].save(tmp_path / "upper.json")
    assert load(tmp_path / "upper.json").degree == 4


def test_an_exact_answer_has_tau_zero():
    assert decompose(2 * x**4 - y**4, random_state=0).certify().tau < 1e-14
    assert decompose(np.zeros((2,) * 4)).certify().tau == 0


def test_large_integers_are_not_rounded():
    found = decompose(np.array([[2**60 + 1]]))
    verify(
        found.certify().certificates[1],
        claims((2**60 + 1) * found.variables[0] ** 2, found, found.certify().tau)[1],
    )


def test_what_cannot_be_certified_is_refused():
    with pytest.raises(InputError, match="irrational"):
        decompose(sympy.pi * x**4).certify()
    with pytest.raises(InputError, match="limit"):
        decompose(np.ones((21,) * 4)).certify()
