"""The solvers of conic programs, and the one way of choosing among them.

A back end is a module with `solve(problem, stopping)` and `step_seconds(problem)`, a rough estimate
of the cost of one iteration. Of the back ends that suit a caller, the cheapest runs.
"""

from collections.abc import Sequence

from sosproof.deadline import Deadline
from sosproof.errors import InputError
from sosproof.sdp.backends import cholmod, clarabel, inequality, picos, schur, scs
from sosproof.sdp.conic import Conic, Solution, Stopping

_BACKENDS = {
    "clarabel": clarabel,
    "schur": schur,
    "cholmod": cholmod,
    "inequality": inequality,
    "cvxopt": picos,
    "scs": scs,
}

FOR_PROOFS = ("clarabel", "schur")
"""Rounding needs a point well inside the cone, which only an interior-point method gives."""
FOR_BOUNDS = ("cholmod", "inequality")
"""These need not tell an infeasible program from a hard one, since any bound will do."""
FOR_MOMENTS = ("cvxopt", "scs")
"""These accept dependent and inconsistent equalities, as a user's constraints may be."""


def check_solver(solver: object, allowed: Sequence[str] = ("cvxopt",)) -> None:
    """Refuse a user's `solver=` unless it is None or allowed."""
    if solver is not None and not (isinstance(solver, str) and solver in allowed):
        names = " or ".join(f'"{name}"' for name in allowed)
        raise InputError(f"solver={solver!r} is unknown. Use {names}, or None to choose by size.")


def step_seconds(problem: Conic, name: str) -> float:
    return float(_BACKENDS[name].step_seconds(problem))


def choose(problem: Conic, candidates: Sequence[str]) -> str:
    return min(candidates, key=lambda name: step_seconds(problem, name))


def solve(
    problem: Conic,
    deadline: Deadline,
    solver: str | None = None,
    *,
    tolerance: float | None = None,
    rough: bool = False,
) -> Solution:
    """The solution by `solver`, or by the cheapest interior-point method; or OutOfTime.

    With `rough`, two digits of a nonzero optimum will do.

    >>> import numpy as np, scipy.sparse as sp
    >>> problem = Conic(sp.csc_array([[1.0]]), np.array([2.0]), np.array([3.0]), 0, 0, (1,))
    >>> solve(problem, Deadline(60), "cvxopt").y.round(6).tolist()
    [3.0]
    """
    deadline.check()
    backend = _BACKENDS[solver or choose(problem, FOR_PROOFS)]
    solution: Solution = backend.solve(problem, Stopping(deadline, tolerance, rough))
    deadline.check()
    return solution
