import numpy as np
import pytest

from sosproof import InputError, erspud_conditions
from sosproof.recovery.erspud.linear_programs import is_only_solution
from tests.recovery.erspud.instances import planted


def verdict(X, name, density=None, **options):
    condition = erspud_conditions(X, density, random_state=0, **options)[name]
    return condition.holds, condition.checked


def test_all_hold_with_many_samples():
    X, _ = planted(16, 1 / 16, p=12_000)
    report = erspud_conditions(X, 1 / 16, trials=3, random_state=0)
    assert all(report.values())
    assert [c.checked for c in report.values()] == ["sampled", "sampled", "full", "full"]


def test_p0():
    lone = np.tile(np.eye(4), (10, 1))
    assert verdict(lone, "P0") == (True, "full")
    assert verdict(lone, "P0", trials=2) == (True, "sampled")
    assert verdict(lone * [1, 1, 1, 0], "P0") == (False, "full")
    assert verdict(lone, "P0", 0.2) == (False, "full")
    assert verdict(lone @ [[1, 1, 0, 0], [1, -1, 0, 0], [0, 0, 1, 1], [0, 0, 1, -1]], "P0") == (
        False,
        "full",
    )


def test_p0_sees_a_combination_of_three():
    X = np.tile([[1, -1, 0], [0, 1, -1], [-1, 0, 1]], (5, 1))
    X = np.vstack([X, np.tile(np.eye(3), (3, 1))])
    assert verdict(X, "P0") == (False, "sampled")


def test_p1():
    assert verdict(np.eye(3), "P1", 1 / 8) == (True, "full")
    # Atom 1 cancels atom 0 on two samples, and costs one.
    assert verdict([[1, 1], [1, 1], [0, 1], [1, 0]], "P1", 1 / 8) == (False, "full")


def test_p2():
    assert verdict(np.diag([1, 1.9]), "P2", 1 / 16) == (True, "full")
    assert verdict(np.diag([1, 2]), "P2", 1 / 16) == (False, "full")  # A tie is not unique.
    assert verdict(np.diag([1, 3] * 5), "P2", 1 / 16, trials=20) == (False, "sampled")


def test_p3():
    X = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1]])
    assert verdict(X, "P3", 1 / 24) == (True, "full")
    assert verdict(X, "P3", 1 / 16) == (False, "full")  # The sums have three nonzeros.
    assert verdict(X[:2], "P3", 1 / 24) == (False, "full")


def test_only_solution():
    Q, w = np.eye(2), np.array([1.0, 0])
    assert [is_only_solution(Q, np.array([1, t]), w) for t in (0.9, 1, 1.1)] == [True, False, False]


@pytest.mark.parametrize(
    ("X", "density"), [([1, 0], None), ([[0, 0]], None), ([[1, 0]], 2), (np.ones((1, 2001)), None)]
)
def test_bad_input(X, density):
    with pytest.raises(InputError):
        erspud_conditions(X, density)
