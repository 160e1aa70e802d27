from itertools import combinations

import numpy as np
import pytest

from sosproof.deadline import Deadline, OutOfTime
from sosproof.kernel.expansion import context
from sosproof.numeric import local
from sosproof.numeric.local import LocalProgram


def descend(top, above=(), equal=(), bottom=None, seed=0, **options):
    n = top.context().nvars()
    program = LocalProgram(top, bottom or top**0, above, equal, np.ones(n))
    with np.errstate(all="ignore"):
        x = program.improve(np.random.default_rng(seed).uniform(0.2, 1, n), 100, **options)
        return x, program.is_feasible(x, 1e-12, floor=1)


@pytest.fixture(params=["slsqp", "lagrangian"])
def method(request, monkeypatch):
    if request.param == "lagrangian":
        monkeypatch.setattr(local, "MAX_DENSE_WORK", 0)


def test_each_kind_of_constraint_is_kept(method):
    x, y, z = context(3).gens()
    point, feasible = descend(x + y + z**2, [x * y - 4, x, 9 - y], [z - 1])
    assert feasible and point == pytest.approx([2, 2, 1], abs=1e-6)
    point, _ = descend(x + y**2 + z**2, [x], margin=0.25)
    assert point == pytest.approx([0.25, 0, 0], abs=1e-6)
    point, _ = descend(x**2 + 2 * y**2 + 3 * z**2, on_sphere=True)
    assert np.abs(point) == pytest.approx([3**0.5, 0, 0], abs=1e-6)


def test_a_quotient_is_minimised(method):
    (x,) = context(1).gens()
    assert descend(x**2 + 4, bottom=x)[0] == pytest.approx([2], abs=1e-6)


def test_an_objective_of_higher_degree_than_the_penalty_is_held(monkeypatch):
    monkeypatch.setattr(local, "MAX_DENSE_WORK", 0)
    x, y = context(2).gens()
    point, feasible = descend(-(x**8) - y**8, [1 - x, x, 1 - y, y])
    assert feasible and point.max() == pytest.approx(1)


def test_the_deadline_stops_a_descent(method):
    x, y = context(2).gens()
    with pytest.raises(OutOfTime):
        descend(x**4 + y**2, deadline=Deadline(0))


def test_an_endless_descent_ends(method):
    x, y = context(2).gens()
    assert descend(-(x**9) + y**2)[0].shape == (2,)


def test_equalities_may_outnumber_variables():
    xs = context(6).gens()
    equal = [x**2 - x for x in xs] + [x * y for x, y in combinations(xs, 2)]
    ends = [descend(-sum(xs), [*xs, *(1 - x for x in xs)], equal, seed=seed) for seed in range(4)]
    assert all(feasible for _, feasible in ends)
    assert max(point.sum() for point, _ in ends) == pytest.approx(1, abs=1e-9)


def test_the_sphere_counts_as_an_equality():
    x, y = context(2).gens()
    point, feasible = descend(x * y, equal=[x - y, x**2 - y**2], on_sphere=True)
    assert feasible and np.abs(point) == pytest.approx([1, 1])


def test_equalities_may_be_dependent():
    x, y, z = context(3).gens()
    point, feasible = descend(x**2 + y**2 + z**2, equal=[x + y + z - 3, 2 * x + 2 * y + 2 * z - 6])
    assert feasible and point == pytest.approx([1, 1, 1], abs=1e-6)


def test_a_large_sparse_program_is_solved():
    xs = context(600).gens()
    top = sum((x - y) ** 2 + (x - 2) ** 4 for x, y in zip(xs, xs[1:] + xs[:1]))
    point, feasible = descend(top, [1 - x**2 for x in xs])
    assert feasible and np.allclose(point, 1)
