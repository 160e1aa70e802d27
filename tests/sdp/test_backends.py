from dataclasses import replace
from types import SimpleNamespace

import clarabel
import numpy as np
import pytest
import scipy.sparse as sp

from sosproof.deadline import Deadline, OutOfTime
from sosproof.errors import InputError
from sosproof.kernel.expansion import context
from sosproof.sdp import backends
from sosproof.sdp.conic import Conic, pack
from sosproof.sdp.relaxation import Block, Relaxation, monomial_basis

ALL = [*backends.FOR_PROOFS, *backends.FOR_MOMENTS]


def solve(problem, solver=None, **options):
    return backends.solve(problem, Deadline(600), solver, **options)


def lower_bound(count, top):
    """The largest γ with top(x) − γ a sum of squares."""
    ring = context(count)
    one, p = ring.constant(1), top(*ring.gens())
    return Relaxation(p, [Block(one, monomial_basis(count, 0, 2))], [one])


def separable(*xs):
    return sum(x**4 - 4 * x for x in xs)


@pytest.mark.parametrize("solver", ["clarabel", "cvxopt", "scs", "schur", "cholmod"])
def test_a_planted_optimum_is_found_on_both_sides(solver):
    rng = np.random.default_rng(0)
    q = np.linalg.qr(rng.normal(size=(4, 4))).Q
    x = np.concatenate([[1.5, -2], [1, 0], pack(q[:, :1] @ q[:, :1].T), [0]])
    slack = np.concatenate([[0, 0], [0, 2], pack(q[:, 1:] @ q[:, 1:].T), [1]])
    A, y = rng.normal(size=(7, len(x))), rng.normal(size=7)
    problem = Conic(sp.csc_array(A), A @ x, A.T @ y + slack, 2, 2, (4, 1))
    solution = solve(problem, solver, tolerance=1e-9)
    assert solution.status == "solved"
    assert np.allclose(solution.x, x, atol=1e-3) and np.allclose(solution.y, y, atol=1e-3)


def test_a_matrix_that_its_equations_fix_is_solved_as_an_inequality():
    ring = context(3)
    (x, y, z), one = ring.gens(), ring.constant(1)
    blocks = [Block(1 - v**2, monomial_basis(3, 0, 0)) for v in (x, y)]
    blocks.append(Block(one, monomial_basis(3, 0, 1)))
    relaxation = Relaxation(x * y + 2 * y * z - z * x + x, blocks, [one, z**2 - 1])
    problem = replace(relaxation.conic([-1.0, 0.0]), nonneg=2, psd=(4,))
    found, expected = solve(problem, "inequality"), solve(problem, "clarabel")
    assert np.allclose(found.x, expected.x, atol=1e-3)
    assert np.allclose(found.y, expected.y, atol=1e-3)


# By default, these sizes take each way to the Schur complement.
@pytest.mark.parametrize(("count", "solver"), [(5, None), (9, None), *((2, name) for name in ALL)])
def test_a_relaxation_is_solved_on_both_sides(count, solver):
    relaxation = lower_bound(count, separable)
    solution = solve(relaxation.conic([-1.0]), solver)
    assert solution.x[0] == pytest.approx(-3 * count, abs=1e-3 if solver == "scs" else 1e-5)
    means = -solution.y[relaxation.rows(np.eye(count, dtype=np.int64))]
    assert means == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("solver", ALL)
def test_failures_speak_of_the_sos_side(solver):
    negative = solve(lower_bound(2, lambda x, y: -(x**4) - y**4).conic([-1.0]), solver)
    assert negative.status == "infeasible" and negative.x.size == negative.y.size == 0
    falling = Conic(sp.csc_array([[1.0, 1.0]]), np.ones(1), np.array([1.0, 0]), 1, 0, (1,))
    assert solve(falling, solver).status == "unbounded"


@pytest.mark.parametrize("status", ["AlmostPrimalInfeasible", "AlmostDualInfeasible"])
def test_a_doubtful_ray_is_no_answer(status, monkeypatch):
    result = SimpleNamespace(status=getattr(clarabel.SolverStatus, status))
    monkeypatch.setattr(clarabel, "DefaultSolver", lambda *_: SimpleNamespace(solve=lambda: result))
    assert solve(lower_bound(1, separable).conic([-1.0]), "clarabel").status == "stalled"


@pytest.mark.parametrize("solver", ALL)
def test_the_deadline_stops_a_solve(solver):
    with pytest.raises(OutOfTime):
        backends.solve(lower_bound(6, separable).conic([-1.0]), Deadline(1e-4), solver)


def test_many_blocks_on_few_equations_go_to_the_schur_complement():
    rows, entries = 342, 45 * 78
    touched = (np.arange(entries) // 78 * 7 + np.arange(entries) % 27) % rows
    A = sp.csc_array((np.ones(entries), (touched, np.arange(entries))), shape=(rows, entries))
    problem = Conic(A, np.zeros(rows), np.zeros(entries), 0, 0, (12,) * 45)
    assert backends.choose(problem, backends.FOR_PROOFS) == "schur"


def test_size_and_sparsity_choose_the_solver():
    small, large = (lower_bound(count, separable).conic([-1.0]) for count in (2, 11))
    for candidates in backends.FOR_PROOFS, backends.FOR_MOMENTS:
        assert tuple(backends.choose(each, candidates) for each in (small, large)) == candidates
    many = sp.block_diag([small.A[:, 1:]] * 1000, format="csc")
    chain = Conic(many, np.ones(many.shape[0]), np.zeros(many.shape[1]), 0, 0, small.psd * 1000)
    assert backends.choose(chain, backends.FOR_PROOFS) == "clarabel"


@pytest.mark.parametrize("solver", ["mosek", "CVXOPT", ["cvxopt"], 0, ""])
def test_an_unknown_solver_is_refused(solver):
    with pytest.raises(InputError, match='Use "cvxopt"'):
        backends.check_solver(solver)
