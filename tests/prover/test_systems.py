"""The exact methods by themselves, so that no relaxation can cover for them."""

import random
from itertools import pairwise

import pytest
import sympy

from sosproof import prove
from sosproof.deadline import Deadline
from sosproof.kernel.claims import refutes
from sosproof.proof.certificate import require_statement, verify
from sosproof.prover.facts import FALSE
from sosproof.prover.goals import Search
from sosproof.prover.proving import goal_of
from sosproof.prover.reductions.exact_search import search_exactly
from sosproof.prover.scheduler import solve_with
from sosproof.syntax.reading import read_problem

X = [f"x{i}" for i in range(12)]
CUBE = "; ".join(f"0 <= {x} <= 1" for x in X[:9])
PAIRS = [(a, b) for a in range(7) for b in range(a)]

IMPOSSIBLE = {
    "no real root": "x^6 - 3*x^2 + x + 4 <= 0",
    "a double irrational root": "(x^2 - 2)^2 * (x - 3) >= 0; x < 3; x^4 != 4",
    "a shared irrational root": "(x^3 - 2)*(x^2 + 1) > 0; (x^3 - 2)^3 * (x^2 + 2) <= 0",
    "tight to 40 digits": "x^2 = 2; x >= 1.4142135623730950488016887242096980785697",
    "a dip of 1e-60": "(x^2 - 2)^2 * (x^2 + 1) + 1/10^60 <= 0",
    "a point between bounds": "x >= 1; x <= 1; x^5 + x != 2",
    "Farkas": "x + y + z > 3; x - y >= 2*z; 3*y + 2*z >= 2*x + 1; x + 5*z < 1; z >= 0; y <= 1",
    "a disequality": "x + y <= z; z <= x + y; 2*z != 2*x + 2*y",
    "propagation": f"{'+'.join(f'{x}^2' for x in X)} < 1; {'*'.join(X)} >= 1",
    "a chain of definitions": "; ".join(f"{b} = 2*{a} + 1" for a, b in zip(X, X[1:]))
    + "; x0 > 0; x11^2 < 2047^2",
    "Fourier-Motzkin": "x*z > 1; y*z < 1; y > x; x > 0",
    "a vanishing coefficient": "x*y*z = 1; x^2*y^2 <= 0",
    "a quadratic": "3*(z*(x*y - 1) - x - y)^2 + (x*y - 1)^2 < 0; z > 0; -1 < x < y < 1",
    "a circle": "s^2 + c^2 = 1; 3*s + 4*c > 5",
    "two roots": "p^2 = 1 + x; m^2 = 1 - x; p + m > 2",
    "a corner where all vanishes": "0 < x < y < 1; x^5 - y^5 + x^3*y^3 - x^2*y^4 - x*y^6 >= 0",
    "a box in nine variables": f"{CUBE}; 1/100 < "
    + "+".join(f"{a}^2*{b} - 2*{a}" for a, b in pairwise(X[:9])),
    "a long Bernstein form": "0 <= x <= 1; 0 <= y <= 1; 0 <= z <= 1; "
    "(x + y + z)^3 - 4*x*y*z - 2*x^2*y - x - y^3*z^3 + 1 <= 0",
    "a long form on a half-line": "x > 0; -1 < y < 2; -1 < z <= 1; "
    "(5 + z + x*y)^2 + (3*y*z - y + 3*x^2)^2 < 0",
    "a minimum to 15 digits": "-2 <= x <= 2; -2 <= y <= 2; "
    "x^4 + y^4 - 3*x*y + x < -2.047717310391381",
}
POSSIBLE = {
    "a narrow gap": "x^2 > 2; x^2 < 2 + 1/10^30",
    "only a double root": "(x^3 - 2)^2 <= 0",
    "a tower of roots": "a^2 = 2; b^2 = a; c^3 = a + b",
    "a thin wedge": "1000*x + 1001*y > 2001; 1001*x + 1000*y < 2001; x > 1 - 1/10^9",
    "a tangent": "s^2 + c^2 = 1; s + c >= t; t^2 = 2; t > 0",
    "just under a minimum": "-2 <= x <= 2; -2 <= y <= 2; x^4 + y^4 - 3*x*y + x < -2.0477",
    "whole numbers": "; ".join(f"{a}*{b} >= {c} + 1" for a, b, c in zip(X, X[1:], X[2:]))
    + "; x0*x11 = 6",
    "points on a sphere": "; ".join(f"a{k}^2 + b{k}^2 + c{k}^2 = 1" for k in range(7))
    + "".join(f"; a{j}*a{k} + b{j}*b{k} + c{j}*c{k} < 1/4" for j, k in PAIRS),
}


def decided(text):
    """Whether the constraints have a solution, once the kernel has checked the evidence."""
    given = read_problem([], text).given
    outcome = solve_with(goal_of(FALSE, given, Search(Deadline(120))), [search_exactly])
    assert outcome is not None
    if outcome:
        require_statement(verify(outcome), [FALSE], given)
        return False
    assert refutes(outcome.values, FALSE, given)
    return True


@pytest.mark.parametrize("name", IMPOSSIBLE)
def test_derives_a_contradiction(name):
    assert not decided(IMPOSSIBLE[name])


@pytest.mark.parametrize("name", POSSIBLE)
def test_finds_a_point(name):
    assert decided(POSSIBLE[name])


@pytest.mark.parametrize("seed", range(20))
def test_one_variable_agrees_with_sympy(seed):
    rng, x = random.Random(seed), sympy.Symbol("x", real=True)
    factors = [x, x - 1, 2 * x + 1, x**2 - 2, x**2 - x - 1, x**2 + 1, -1]
    texts, solutions = [], sympy.Reals
    for _ in range(rng.randint(2, 4)):
        poly = sympy.Poly(sympy.prod(rng.choices(factors, k=3)) * rng.choice(factors[:-1]), x)
        op = rng.choice([">", ">=", "<", "<=", "==", "!="])
        texts.append(f"{poly.as_expr()} {op} 0")
        solutions &= sympy.Union(*sympy.solve_poly_inequality(poly, op))
    assert decided("; ".join(texts)) == (solutions != sympy.EmptySet)


def test_prove_takes_a_box_past_any_relaxation():
    box = "0 <= x <= 1; 0 <= y <= 1; 0 <= z <= 1"
    assert prove("x^9*y^7*z^5 - x*y*z + x^3 + 2*z^11 > -1/2", box, timeout=120)


def test_prove_learns_clauses():
    """There are 2²⁴ cases, and the first disjunction is enough."""
    others = [f"y{k} > x or y{k} < 2*x" for k in range(23)]
    assert prove("x^2 >= 1", [*others, "x >= 1 or x <= -2"], timeout=120)
    refuted = prove("x^2 >= 2", [*others, "x >= 1 or x <= -2"], timeout=120)
    assert 1 <= refuted.counterexample[sympy.Symbol("x")] ** 2 < 2
