"""Points with room to spare, by minimising the squared violations from random starts.

Floats only suggest the point. Each equality gets a variable of its own to be solved for exactly,
and the other variables are rounded.
"""

import math
from itertools import islice
from typing import Any

import numpy as np
import scipy.linalg
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.exact.real_roots import simplest_between
from sosproof.exact.rings import exactly, largest
from sosproof.numeric.polynomials import Polynomials
from sosproof.prover.points.algebraic import MAX_VARIABLES, algebraic_points
from sosproof.prover.points.grid import Condition
from sosproof.prover.systems.constraints import Assignment, SignConstraint, Split, Steps
from sosproof.prover.systems.sampling import holds, sample
from sosproof.prover.systems.system import System

_STARTS, _ITERATIONS = 200, 300
_MARGINS = (1e-2, 1e-3)  # inside each inequality, whose largest coefficient is 1
_ROUNDING = 1 / 64  # of the room that is left
_ACTIVE = 1e-6  # the value of an inequality that counts as an equality
_NEAR = fmpq(1, 20)  # how far a solved variable may move
_CALL_SECONDS, _TERM_SECONDS = 8e-5, 1e-7


def by_penalty(system: System) -> Steps[Assignment | None]:
    from scipy.optimize import minimize

    kept = [each for each in system.constraints if each.sign != "!="]
    if not kept:
        return None
    polys = Polynomials.from_exact([each.poly / largest(each.poly) for each in kept])
    is_equality = np.array([each.sign == "==" for each in kept])
    rng = np.random.default_rng(0)

    def penalty(x: np.ndarray, margin: float) -> tuple[float, np.ndarray]:
        values = polys(x)
        misses = np.where(is_equality, values, np.minimum(values - margin, 0))
        return float(misses @ misses), polys.gradient(x, 2 * misses)

    @np.errstate(all="ignore")
    def descend(x: np.ndarray, margin: float) -> Any:
        options = {"maxiter": _ITERATIONS, "ftol": margin**2 / 1e4, "gtol": 0}
        return minimize(penalty, x, (margin,), "L-BFGS-B", jac=True, options=options)

    for _ in range(_STARTS):
        x = rng.normal(size=polys.n)
        for margin in _MARGINS:
            found = descend(x, margin)
            yield found.nfev * (_CALL_SECONDS + _TERM_SECONDS * len(polys.owners))
            x = found.x
            if found.fun < margin**2 / 16:
                slopes = polys.values_and_gradients(x)[1][is_equality]
                if (point := (yield from _exact(system, x, slopes, margin))) is not None:
                    return point
            elif not found.fun < len(kept) * margin**2:
                break
        else:
            if len(system.variables) == polys.n <= MAX_VARIABLES:
                x = descend(x, 0).x
                if (point := _tight(kept, x, np.abs(polys(x)) < _ACTIVE)) is not None:
                    return point
    return None


def _tight(
    constraints: list[SignConstraint], x: np.ndarray, active: np.ndarray
) -> Assignment | None:
    """An algebraic point near x, where the constraints leave no room."""
    conditions = [Condition(c.poly, "==" if a else c.sign) for c, a in zip(constraints, active)]
    if any(a and c.sign == ">" for c, a in zip(constraints, active)):
        return None
    for values in islice(algebraic_points(conditions, x, range(len(x)), Deadline(math.inf)), 1):
        point = dict(enumerate(values))
        if all(holds(each.poly, each.sign, point) for each in constraints):
            return point
    return None


def _exact(
    system: System, x: np.ndarray, slopes: np.ndarray, room: float
) -> Steps[Assignment | None]:
    solved = (
        set(scipy.linalg.qr(slopes, mode="r", pivoting=True)[1][: len(slopes)].tolist())
        if len(slopes)
        else set()
    )
    error, gen = exactly(room * _ROUNDING), system.others[0].poly.context().gen
    values = {
        i: simplest_between(exactly(x[i]) - error, exactly(x[i]) + error) for i in system.variables
    }
    near = [Split(s * (gen(i) - values[i]) + _NEAR, ">").holds for i in solved for s in (1, -1)]
    start: Assignment = {i: value for i, value in values.items() if i not in solved}
    return (yield from sample([*system.constraints, *near], start, detours=0))
