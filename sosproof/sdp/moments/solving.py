"""`pseudo_expectation`: from a user's polynomials to the back end that suits them."""

import numbers
from functools import partial
from typing import Any

import numpy as np

from sosproof.errors import InputError, SolverError
from sosproof.exact.rings import Poly, Ring, coefficients
from sosproof.exact.rings import degree as degree_of
from sosproof.kernel.relations import COMPARE, Relation
from sosproof.sdp import backends, forms, sphere
from sosproof.sdp.conic import check_tolerance
from sosproof.sdp.moments import frames, graded, search
from sosproof.sdp.moments.expectation import PseudoExpectation
from sosproof.sdp.moments.frames import AffineFrame
from sosproof.sdp.moments.program import MomentProgram, check_size
from sosproof.sdp.moments.reading import (
    check_degree,
    is_plain,
    rationalised,
    read_exact,
    read_framed,
)
from sosproof.sdp.moments.refinement import LOOSEST, FramedMoments, inaccurate
from sosproof.sdp.relaxation import normalised
from sosproof.sdp.sphere.moments import times_norm
from sosproof.syntax.reading import as_list, read_problem
from sosproof.threads import one_blas_thread

SOLVERS = (*backends.FOR_MOMENTS, "sphere")
MAX_DEGREE = 60
MAX_VARIABLES = 500
SMALL_SPHERE = 500
"""On the sphere CVXOPT is the default up to this many moments: 8 variables at degree 4."""


@one_blas_thread()
def pseudo_expectation(
    maximize: Any = None,
    given: Any = (),
    *,
    degree: int,
    solver: str | None = None,
    tolerance: float | None = None,
) -> PseudoExpectation:
    """The pseudo-expectation of this degree that satisfies `given` and maximises `maximize`.

    `solver` is "cvxopt", "scs" or "sphere"; the default picks by size. The result's `accuracy` is
    within `tolerance`. A relaxation that is infeasible, unbounded or not solved that well raises
    SolverError, whose `status` says which.

    >>> pE = pseudo_expectation("x*y", ["x^2 + y^2 = 1"], degree=2)
    >>> round(pE.value, 6), round(pE("x^2"), 6)
    (0.5, 0.5)
    """
    _check_options(degree, solver, tolerance)
    degree, tolerance = int(degree), tolerance and float(tolerance)
    # A large Poly is slow to turn into terms, so at first only its generators are read.
    plain = is_plain(maximize)
    expressions = maximize.gens if plain else [0 if maximize is None else rationalised(maximize)]
    problem = read_problem(
        (), [rationalised(each) for each in as_list(given)], expressions
    ).of_fixed_size()
    ring = Ring.of(problem.variables)
    n = len(ring.variables)
    if n > MAX_VARIABLES:
        raise InputError(f"{n} variables are past the limit of {MAX_VARIABLES}. Use fewer.")
    inequalities, equalities = _constraints(problem.given, ring, degree)
    frame = _sphere_route(inequalities, equalities, degree, solver)
    source = maximize if plain else problem.expressions[0]
    if frame is None:
        check_size(n, degree)
        program = MomentProgram(read_exact(source, ring, degree), inequalities, equalities, degree)
        return solve_program(program, ring, solver, tolerance)
    sphere.check_size(n, degree)
    objective = graded.vector(read_framed(source, ring, frame, degree))
    moments = _solve_on_sphere(objective, frame, degree, tolerance)
    return PseudoExpectation(ring.variables, degree, moments, objective)


def solve_program(
    program: MomentProgram, ring: Ring, solver: str | None = None, tolerance: float | None = None
) -> PseudoExpectation:
    """The same for exact polynomials in a ring, by "cvxopt" or "scs"."""
    moments = search.solve(program, solver, tolerance)
    objective = graded.vector(moments.frame.terms(program.objective))
    return PseudoExpectation(ring.variables, program.degree, moments, objective)


def _check_options(degree: Any, solver: Any, tolerance: Any) -> None:
    if not isinstance(degree, numbers.Integral) or not 2 <= int(degree) <= MAX_DEGREE:
        raise InputError(
            f"degree={degree!r} is out of range. Pass an even integer from 2 to {MAX_DEGREE}."
        )
    if degree % 2:
        raise InputError(
            f"degree={degree} is odd, but squares have even degree. Use degree={degree + 1}."
        )
    backends.check_solver(solver, SOLVERS)
    if tolerance is not None:
        check_tolerance(tolerance)


def _constraints(given: list[Relation], ring: Ring, degree: int) -> tuple[list[Poly], list[Poly]]:
    """The polynomials that are ≥ 0 and those that are 0. A strict inequality is relaxed."""
    inequalities: list[Poly] = []
    equalities: list[Poly] = []
    for relation, poly in zip(given, ring.polys([each.difference for each in given])):
        check_degree(degree_of(poly), degree, "A constraint")
        if not degree_of(poly):
            value = sum(coefficients(poly).values())
            if not COMPARE[relation.sign](value, 0):
                raise SolverError(
                    f"The relaxation is infeasible: a constraint says {value} {relation.sign} 0. "
                    "Remove or correct it.",
                    "infeasible",
                )
        elif relation.sign == "!=":
            raise InputError(
                "A pseudo-expectation cannot satisfy a constraint p != 0. Write p*t = 1 with a new "
                "variable t, or bound p away from 0."
            )
        else:
            _include(normalised(poly), relation.sign, inequalities, equalities)
    return inequalities, equalities


def _include(poly: Poly, sign: str, inequalities: list[Poly], equalities: list[Poly]) -> None:
    """Add a constraint once. Opposite inequalities become an equality: they leave no interior."""
    if poly in equalities or -poly in equalities:
        return
    if sign == "==" or -poly in inequalities:
        inequalities[:] = [each for each in inequalities if each != poly and each != -poly]
        equalities.append(poly)
    elif poly not in inequalities:
        inequalities.append(poly)


def _sphere_route(
    inequalities: list[Poly], equalities: list[Poly], degree: int, solver: str | None
) -> AffineFrame | None:
    """The frame in which the one constraint is the unit sphere, if the sphere solver is to run."""
    alone = len(equalities) == 1 and not inequalities
    frame = frames.sphere_frame(equalities[0]) if alone else None
    if solver == "sphere" and frame is None:
        raise InputError(
            'solver="sphere" needs one constraint alone, a sphere such as x^2 + y^2 = 1 in all the '
            "variables. Leave out solver= for other problems."
        )
    if frame is None or solver is not None:
        return frame if solver == "sphere" else None
    return frame if graded.count(len(frame.scale), degree) > SMALL_SPHERE else None


def _solve_on_sphere(
    objective: np.ndarray, frame: AffineFrame, degree: int, tolerance: float | None
) -> FramedMoments:
    n = len(frame.scale)
    even, odd = (_homogenised(objective, n, top) for top in (degree, degree - 1))
    solve = partial(sphere.maximize, even, n, degree, odd=odd if odd.any() else None)
    solution = solve(tolerance=tolerance or LOOSEST)
    # A value found at a local maximum is usually exact, however loose its bound; ADMM's is not.
    cheap = len(solution.matrix) <= 150
    if tolerance is None and solution.converged and (cheap or solution.iterations):
        solution = solve(tolerance=1e-6 if cheap else 1e-4, max_iterations=500, start=solution)
    if solution.accuracy > (tolerance or LOOSEST):
        raise inaccurate(solution.accuracy, tolerance)
    vector = np.zeros(graded.count(n, degree))
    for top, moments in zip((degree, degree - 1), np.split(solution.moments, [len(even)])):
        for k in range(top, -1, -2) if len(moments) else ():
            vector[graded.of_degree(n, k)] = moments / forms.scales(n, k)
            moments = times_norm(n, k - 2).T @ moments if k >= 2 else moments
    return FramedMoments(frame, vector, max(solution.gap, 0.0), 0.0, solution.accuracy, "sphere")


def _homogenised(objective: np.ndarray, n: int, top: int) -> np.ndarray:
    """The form of degree `top` that agrees on the sphere with the terms of the same parity."""
    form = np.zeros(forms.dimension(n, top % 2))
    for k in range(top % 2, top + 1, 2):
        if k >= 2:
            form = times_norm(n, k - 2) @ form
        if len(part := objective[graded.of_degree(n, k)]):
            form = form + part / forms.scales(n, k)
    return form
