import numpy as np
import pytest

from sosproof import InputError, RecoveryError, erspud_dc, erspud_dcv2
from sosproof.recovery.erspud.linear_programs import solve_program, solve_programs
from sosproof.recovery.models import bernoulli_rademacher
from sosproof.recovery.rows import unit_rows
from tests.recovery.erspud.instances import error, planted


@pytest.mark.parametrize("dtype", [float, np.float32])
def test_dc(dtype):
    X, A = planted(10, 0.2, p=200, condition=100)
    assert error(A, erspud_dc((X @ A).astype(dtype), random_state=0)) < 1e-9


def test_dcv2():
    X, A = planted(4, 0.35, p=40)
    assert error(A, erspud_dcv2(X @ A)) < 1e-12


def test_dc_fails_on_signs_and_says_so():
    X, A = planted(24, 0.25, bernoulli_rademacher, condition=1)
    assert error(A, erspud_dc(X @ A, check=False, random_state=0)) > 1e-3
    with pytest.raises(RecoveryError):
        erspud_dc(X @ A, random_state=0)


def test_dense_codes_are_refused():
    with pytest.raises(RecoveryError, match="too dense"):
        erspud_dcv2(np.random.default_rng(0).normal(size=(20, 3)))


def test_admm_solves_the_same_programs_as_highs():
    rng = np.random.default_rng(0)
    Q, R = np.linalg.qr(rng.normal(size=(60, 5)))[0], unit_rows(rng.normal(size=(6, 5)))
    for r, w in zip(R, solve_programs(Q, R, 2000)):
        exact = solve_program(Q, r)
        assert r @ exact == pytest.approx(1)
        assert np.abs(Q @ w).sum() / (r @ w) == pytest.approx(np.abs(Q @ exact).sum(), rel=1e-3)


@pytest.mark.parametrize("Y", [[1, 2], [[np.nan, 1]], np.broadcast_to(1.0, (10**5, 10))])
def test_bad_input(Y):
    with pytest.raises(InputError):
        erspud_dcv2(Y)


@pytest.mark.parametrize("Y", [np.zeros((9, 2)), np.eye(3), np.outer(range(9), [1, 2])])
def test_degenerate_data(Y):
    with pytest.raises(RecoveryError):
        erspud_dc(Y)
