"""Regions of attraction with float coefficients: python -m tests.benchmarks.programs [STATES...]"""

import sys

import numpy as np
import scipy.linalg
import sympy

import sosproof
from tests.benchmarks.harness import publish, table, timed

SECONDS = 120
MARGIN = sympy.Rational(1, 1000)


def system(n):
    """A dense stable linear part, and two quadratic terms and a cubic one in each equation."""
    rng, x = np.random.default_rng(n), sympy.Matrix(sympy.symbols(f"x1:{n + 1}"))
    A = rng.normal(size=(n, n)) / np.sqrt(n)
    A -= (np.linalg.eigvals(A).real.max() + 0.5) * np.eye(n)

    def term(degree):
        return rng.normal() / 2 * sympy.prod(x[k] for k in rng.integers(n, size=degree))

    flow = sympy.Matrix(A) * x + sympy.Matrix([term(2) + term(2) + term(3) for _ in x])
    return x, flow, A


def rate(V, x, flow):
    return sum(V.diff(state) * speed for state, speed in zip(x, flow))


def largest_level(x, flow, A):
    """V of the linearisation, and the largest level under which it falls."""
    P = scipy.linalg.solve_continuous_lyapunov(A.T, -np.eye(len(A)))
    V, (level, weight) = x.dot(sympy.Matrix(P) * x), sympy.symbols("level weight")
    fall = -rate(V, x, flow) - MARGIN * x.dot(x)
    return [level, weight], [weight > 0, weight * fall >= x.dot(x) * (level - V)], level


def lyapunov_function(x, flow, A):
    """Any quadratic V that falls throughout a ball."""
    V, unknowns = sosproof.unknown_polynomial("v", x, [2])
    falls = sympy.Implies(x.dot(x) <= 0.04, rate(V, x, flow) <= -MARGIN * x.dot(x))
    return unknowns, [x.dot(x) <= V, falls], None


def largest_region(x, flow, A):
    """The quadratic V of least trace that falls where V <= 1, by the multiplier |x|²."""
    V, unknowns = sosproof.unknown_polynomial("v", x, [2])
    falls = rate(V, x, flow) + MARGIN * x.dot(x) <= x.dot(x) * (V - 1)
    return unknowns, [MARGIN * x.dot(x) <= V, falls], -sum(V.coeff(state**2) for state in x)


def row(program, n):
    unknowns, claims, objective = program(*system(n))
    found, seconds = timed(sosproof.find, unknowns, claims, maximize=objective, timeout=SECONDS)
    seconds += timed(getattr, found, "certificate")[1]  # it is rebuilt on first use
    digits = max((len(str(max(abs(v.p), v.q))) for v in found.values.values()), default="")
    name = program.__name__.replace("_", " ").capitalize()
    status = found.status + (f" ({found.reason})" if found.reason else "")
    return [name, n, len(unknowns), status, f"{seconds:.1f}", digits]


def main(*sizes):
    sosproof.find("k", "x^4 + 1 >= k*x", maximize="k")  # the worker starts, and loads the solvers
    programs = (largest_level, lyapunov_function, largest_region)
    rows = [row(program, int(n)) for program in programs for n in sizes or (4, 7, 10)]
    header = ["Program", "States", "Unknowns", "Result", "Seconds", "Most digits"]
    publish("programs.md", "attraction", table(header, rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
