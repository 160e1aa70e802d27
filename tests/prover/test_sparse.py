"""Bounds on large sparse problems, at sizes that the dense relaxations do not reach."""

import itertools
import logging
import pickle

import numpy as np
import pytest
import sympy
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Eq, Rational, symbols

from sosproof import InputError, load, minimize, prove, verify
from sosproof.deadline import Deadline
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO
from sosproof.proof import rules
from sosproof.prover.goals import Search
from sosproof.prover.sparse.bounding import SparseBounding
from sosproof.prover.sparse.box import Box
from sosproof.prover.sparse.minimum import sparse_minimum
from sosproof.prover.sparse.problem import SparseProblem
from sosproof.prover.sparse.terms import term_cliques
from sosproof.syntax.reading import read_problem
from tests.benchmarks import sparse_problems as problems
from tests.prover.strategies import COMPARISONS, GRID, holds_at, polynomials

LONG = 600  # so that a busy machine changes no answer


def sparsely(objective, hypotheses=(), degree=None, n_jobs=None):
    _, relations, (term,) = read_problem((), hypotheses, [objective])
    return sparse_minimum(term, relations, Search(Deadline(LONG), degree), n_jobs)


def check(result, objective, hypotheses):
    assert result.status == "bounded"
    _, _, (term, bound) = read_problem((), (), [objective, result.lower])
    verify(result.certificate, Relation(term, ">=", bound), hypotheses)


@pytest.mark.parametrize("name", ["rosenbrock", "wood", "broyden", "chained_quartic"])
def test_an_expanded_chain_is_closed(name):
    objective, hypotheses = getattr(problems, name)(40)
    result = sparsely(objective, hypotheses)
    check(result, objective, hypotheses)
    assert 0 <= result.gap <= 1e-6 and not result.approximate


def test_a_sum_of_squares_needs_no_relaxation():
    terms = (f"100*(x{i + 1} - x{i}^2)^2 + (1 - x{i})^2" for i in range(250))
    result = minimize("1 + " + " + ".join(terms), timeout=LONG)
    assert (result.lower, result.attained) == (1, True)
    assert "(251 variables)" in str(result)


def test_a_simple_minimum_of_middling_size_stays_exact():
    assert minimize(*problems.rosenbrock(12), timeout=LONG).lower == 1


def test_a_small_problem_with_many_hypotheses_stays_exact():
    loose = [f"x + {k}*y <= 1000" for k in range(11)]
    result = minimize("x + y", [*loose, "19*x + y >= 1", "x + 23*y >= 1"], timeout=LONG)
    assert result.lower == Rational(10, 109) and result.attained
    assert minimize("x + y", [*loose, "x, y > 0"], timeout=LONG).attained is False


def test_products_of_bounds_close_a_box_quadratic():
    x = symbols("x:9")
    rng = np.random.default_rng(3)
    weights = {pair: int(rng.integers(-9, 10)) for pair in itertools.combinations(range(9), 2)}
    objective = sum(w * x[i] * x[j] for (i, j), w in weights.items())
    hypotheses = [h for v in x for h in (v >= 0, v <= 1)]
    corners = itertools.product((0, 1), repeat=9)
    least = min(sum(w * c[i] * c[j] for (i, j), w in weights.items()) for c in corners)
    result = sparsely(objective, hypotheses, degree=2)
    check(result, objective, hypotheses)
    assert result.upper == least and result.gap < 1e-5 and result.certificate.degree == 2


@pytest.mark.parametrize("graph", ["cycle", "complete"])
def test_max_cut_has_the_sdp_bound_and_the_best_cut(graph):
    n, x = 31, symbols("x:31")
    edges, bound, cut = {
        "cycle": (zip(x, x[1:] + x[:1]), n * (1 + np.cos(np.pi / n)) / 2, n - 1),
        "complete": (itertools.combinations(x, 2), n**2 / 4, n**2 // 4),
    }[graph]
    objective = sympy.Add(*((a * b - 1) / 2 for a, b in edges))
    result = minimize(objective, [Eq(v**2, 1) for v in x], degree=2, timeout=LONG)
    assert 0 <= -result.lower - bound < 1e-4 and result.certificate.degree == 2
    assert result.upper == -cut and set(result.points[0].values()) == {1, -1}


def test_a_line_limit_is_taken_in_once_it_binds(caplog, tmp_path):
    free = sparsely(*problems.power_flow(6, limit=None))
    objective, hypotheses = problems.power_flow(6, limit=fmpq(1, 2))
    with caplog.at_level(logging.INFO, "sosproof"):
        result = sparsely(objective, hypotheses)
    check(result, objective, hypotheses)
    assert result.lower > free.upper * 1.01 and result.gap < 1e-5
    assert result.approximate and "approximate" in str(result)
    assert any("≤ minimum ≤" in message for message in caplog.messages)
    result.certificate.save(tmp_path / "flow.json")
    assert load(tmp_path / "flow.json").relation == result.certificate.relation


def test_variables_with_no_square_are_matched_exactly():
    x, t = symbols("x:12"), symbols("t")
    hypotheses = [3 * t >= a + 7 * b for a, b in zip(x, x[1:])] + [v >= 1 for v in x]
    result = sparsely(t, hypotheses)
    check(result, t, hypotheses)
    assert 0 <= Rational(8, 3) - result.lower < 1e-6


def test_a_point_is_exactly_on_linear_equalities():
    x = symbols("x:8")
    objective = sum((1009 + k**3) * v**2 for k, v in enumerate(x))
    result = sparsely(objective, [Eq(sum(x), 1), *(v >= 0 for v in x)])
    assert sum(result.points[0].values()) == 1 and result.gap < 1e-6 and not result.approximate


def test_a_high_power_needs_few_monomials():
    assert len({m for clique in term_cliques([(0,) * 10000, (0,)]) for m in clique}) < 20
    minimum = -9999 * sympy.Float(10000, 30) ** Rational(-10000, 9999)
    assert 0 <= minimum - minimize("x^10000 - x", timeout=LONG).lower < 1e-6


def test_independent_parts_run_on_joblib():
    objective = " + ".join(f"x{i}^4 - {i % 5}*x{i}*y{i} + y{i}^4 + x{i}" for i in range(300))
    assert abs(sparsely(objective, n_jobs=2).gap) < 1e-6
    with pytest.raises(InputError, match="n_jobs"):
        minimize("x^2", n_jobs=0)


def test_the_best_so_far_outlasts_the_time():
    objective, hypotheses = problems.box_quadratic(25)
    deadline = Deadline(LONG)
    bounding = SparseBounding(objective, [*map(rules.assume, hypotheses)], Search(deadline))
    for _ in bounding.improve():
        if bounding.certificate:
            deadline.__init__(0)
    assert bounding.is_late and bounding.lower < bounding.points.best.value
    copy = pickle.loads(pickle.dumps(bounding.certificate))
    assert copy.relation == bounding.problem.at_least(bounding.lower)


def test_large_problems_may_still_be_unbounded_or_infeasible():
    total = " + ".join(f"x{i}^2" for i in range(12))
    box = [f"0 <= x{i} <= 1" for i in range(12)]
    assert minimize(f"{total} - y^2", box, timeout=LONG).status == "unbounded"
    assert minimize(total, [*box, "x0 + x1 >= 3"], timeout=LONG).status == "infeasible"


def test_prove_takes_the_same_route():
    objective, hypotheses = problems.chained_quartic(120)
    found = sparsely(objective)
    for shift, status in ((-1, "proved"), (1, "refuted")):
        claim = Relation(objective - int(found.lower + 2 * shift), ">", ZERO)
        assert prove(claim, hypotheses, timeout=LONG).status == status


@pytest.mark.parametrize(
    "hypotheses, ends",
    [
        ("-2 <= x <= 3", (-2, 3)),
        ("x*(4 - x) >= 3", (1, 3)),
        ("x^2 = x", (0, 1)),
        ("3*x = 2", (fmpq(2, 3), fmpq(2, 3))),
        ("x^2 = 0", (0, 0)),
        ("(x + 1)^2 + 5*(y - 7)^2 < 9", (-4, 2)),
        ("x, y >= 1; 2*x + y <= 9", (1, 4)),
        ("x^2 <= 4; x >= 1", (1, 2)),
    ],
)
def test_each_bound_of_the_box_is_proved(hypotheses, ends):
    _, relations, (term,) = read_problem((), hypotheses, ["x"])
    problem = SparseProblem(term, [*map(rules.assume, relations)])
    box = Box(problem)
    assert box.ends(0) == ends
    sides = [side[0].fact for side in box.sides.values() if side]
    for fact in (box.within[0], box.ceiling((0,)), box.ceiling((0, 0, 0)), *sides):
        rules.rewrite(fact.proof(), Relation(problem.term(fact.poly), ">=", ZERO))


@settings(max_examples=25)
@given(polynomials(4), st.lists(st.tuples(polynomials(2), COMPARISONS), max_size=2), st.booleans())
def test_every_number_from_the_sparse_route_is_right(objective, bounds, boxed):
    hypotheses = [kind(g, 0, evaluate=False) for g, kind in bounds]
    hypotheses += [v**2 <= 4 for v in GRID[0]] * boxed
    result = sparsely(objective, hypotheses, degree=4)
    if result.status == "bounded":
        check(result, objective, hypotheses)
        assert all(objective.subs(p) >= result.lower for p in GRID if holds_at(hypotheses, p))
    for point in [] if result.approximate else result.points:
        assert holds_at(hypotheses, point) and objective.subs(point) == result.upper
