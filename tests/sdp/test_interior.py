import numpy as np
import pytest

from sosproof.deadline import Deadline, OutOfTime
from sosproof.kernel.expansion import context
from sosproof.sdp import interior
from sosproof.sdp.relaxation import Block, Relaxation, monomial_basis


def lower_bound(count, top):
    """The largest γ with top(x) − γ a sum of squares."""
    ring = context(count)
    one, p = ring.constant(1), top(*ring.gens())
    return Relaxation(p, [Block(one, monomial_basis(count, 0, 2))], [one])


# The sizes reach Clarabel, and CVXOPT with each way to the Schur complement.
@pytest.mark.parametrize("count", [2, 5, 9])
def test_both_sides_are_solved(count):
    relaxation = lower_bound(count, lambda *xs: sum(x**4 - 4 * x for x in xs))
    solution = interior.solve(relaxation.conic([-1.0]), Deadline(60))
    assert solution.x[0] == pytest.approx(-3 * count, abs=1e-5)
    means = -solution.y[relaxation.rows(np.eye(count, dtype=np.int64))]
    assert means == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("count", [2, 6])
def test_an_infeasible_program_has_no_numbers(count):
    relaxation = lower_bound(count, lambda *xs: -sum(x**4 for x in xs))
    solution = interior.solve(relaxation.conic([-1.0]), Deadline(60))
    assert solution.status == "infeasible" and not solution.x.size


@pytest.mark.parametrize("count", [2, 6])
def test_the_deadline_stops_a_solve(count):
    with pytest.raises(OutOfTime):
        interior.solve(
            lower_bound(count, lambda *xs: sum(x**4 for x in xs)).conic([-1.0]), Deadline(0)
        )
