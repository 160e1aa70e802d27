import numpy as np
import pytest
import scipy.sparse as sp

from sosproof.sdp.conic import Conic, pack
from sosproof.sdp.picos_backend import solve_picos
from sosproof.sdp.scs_backend import solve_scs

pytestmark = pytest.mark.parametrize("solve", [solve_picos, solve_scs])


def test_a_planted_optimum_is_found_on_both_sides(solve):
    rng = np.random.default_rng(0)
    q = np.linalg.qr(rng.normal(size=(4, 4))).Q
    x = np.concatenate([[1.5, -2], [1, 0], pack(q[:, :1] @ q[:, :1].T), [0]])
    slack = np.concatenate([[0, 0], [0, 2], pack(q[:, 1:] @ q[:, 1:].T), [1]])
    A, y = rng.normal(size=(7, len(x))), rng.normal(size=7)
    solution = solve(Conic(sp.csc_array(A), A @ x, A.T @ y + slack, 2, 2, (4, 1)), 1e-9)
    assert solution.status == "solved"
    assert np.allclose(solution.x, x, atol=1e-3) and np.allclose(solution.y, y, atol=1e-3)


def test_failures_speak_of_the_sos_side(solve):
    negative = Conic(sp.csc_array([[1.0, 0, 1]]), -np.ones(1), np.ones(3), 0, 0, (2,))
    falling = Conic(sp.csc_array([[1.0, 0, 0]]), np.ones(1), np.array([0, 0, -1.0]), 0, 0, (2,))
    assert (solve(negative).status, solve(falling).status) == ("infeasible", "unbounded")
    assert solve(negative).y.size == 0
