import math

import pytest
from flint import fmpq

from sosproof import CertificateError, InputError
from sosproof.deadline import Deadline
from sosproof.kernel.terms import variable
from sosproof.proof import rules
from sosproof.prover import scheduler
from sosproof.prover.goals import Counterexample, Search, Subgoal
from sosproof.prover.proving import goal_of
from sosproof.prover.reductions.linear import eliminate_linear
from sosproof.syntax.reading import read_problem


@pytest.fixture
def solve(monkeypatch):
    """Search a claim with just these reductions."""

    def run(claim, *reductions, given=(), tries=math.inf):
        monkeypatch.setattr(scheduler, "REDUCTIONS", list(reductions))
        monkeypatch.setattr(scheduler, "POINT_FINDERS", [])
        (claim,), given, _ = read_problem([claim], given)
        return scheduler.solve(goal_of(claim, given, Search(Deadline(60))), tries)

    return run


def endless(goal):
    while True:
        yield 0.001


def by_square(goal):
    yield 0.5
    return rules.rewrite(rules.square("x"), goal.claim)


def test_endless_cheap_work_does_not_starve_dear_work(solve):
    assert solve("x^2 >= 0", endless, by_square)


def test_tries_end_a_search(solve):
    assert solve("x^2 >= 0", endless, tries=5) is None


def test_only_a_true_counterexample_ends_the_search(solve):
    def offer(goal):
        for value in (0, 1, 7):
            yield Counterexample({variable("x"): fmpq(value)})

    assert solve("x >= 5", offer, given="x != 0").values == {variable("x"): 1}
    assert solve("x >= 0", offer) is None


def test_a_subgoal_that_replaces_its_parent_drops_the_other_reductions(solve):
    def hopeless(goal):
        if not goal.path:
            yield Subgoal(goal.claiming(goal.claim), replaces=True, only=[hopeless])

    assert solve("x^2 >= 0", hopeless, by_square) is None


def test_a_limit_of_size_ends_only_its_own_branch(solve):
    def too_large(goal):
        return rules.rewrite(rules.square("(a + b + c + d + e + 1)^400"), goal.claim)

    def refused(goal):
        raise InputError("past a limit")

    assert solve("x^2 >= 0", too_large, refused, by_square)


def test_a_wrong_step_is_not_hidden(solve):
    with pytest.raises(CertificateError):
        solve("x^2 >= 1", by_square)


@pytest.mark.parametrize(
    "claim, given",
    [("x*y >= 0", "x = 2*y"), ("x + y != 3", "x + y = z; z != 3"), ("x > 1", "x = y + 1; y > 0")],
)
def test_linear_equalities_are_eliminated(solve, claim, given):
    others = list(scheduler.REDUCTIONS)

    def afterwards(goal):
        if goal.path:
            assert not goal.equalities
            return (yield Subgoal(goal.claiming(goal.claim), only=others))

    assert solve(claim, eliminate_linear, afterwards, given=given)
