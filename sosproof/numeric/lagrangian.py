"""The augmented Lagrangian method, for the local searches that SLSQP cannot do.

It asks nothing of the constraints, which may be dependent or outnumber the variables, and it works
with sparse derivatives alone.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import lsmr

from sosproof.deadline import Deadline
from sosproof.numeric.polynomials import Polynomials

FIRST_PENALTY, LAST_PENALTY = 10.0, 1e9
ROUNDS = 12
SETTLED = 1e-9
"""The rounds end at this error in the constraints, and projection removes the rest."""
RUNAWAY = 1e12
"""A descent that goes this many times farther out than its start has no end."""


class RationalProgram(NamedTuple):
    """Minimise gain·p₀/p₁, given pᵢ ≥ margin in the rows `above` and pᵢ = 0 in those after."""

    polys: Polynomials
    above: slice
    margin: float
    gain: float

    def constraints(self, values: np.ndarray) -> np.ndarray:
        """The values, with the margins taken off and zero for the objective's two rows."""
        residuals = values.copy()
        residuals[: self.above.start] = 0
        residuals[self.above] -= self.margin
        return residuals


def minimise(problem: RationalProgram, x: np.ndarray, steps: int, deadline: Deadline) -> np.ndarray:
    """A point near a local minimum, after up to `steps` Newton steps in each round."""
    multipliers, penalty, error = np.zeros(problem.polys.count), FIRST_PENALTY, math.inf
    for _ in range(ROUNDS):
        merit = _Merit(problem, multipliers, penalty, deadline)
        if (reached := merit.descend(x, steps)) is None:
            # The objective may fall faster than so small a penalty rises.
            penalty *= 100
        else:
            x, updated = reached, merit.forces(problem.polys(reached))
            error, before = np.abs(updated - multipliers).max() / penalty, error
            multipliers = updated
            if error > before / 4:
                penalty *= 10
        if error < SETTLED or penalty > LAST_PENALTY:
            break
    return _projected(problem, x, multipliers > 0)


class _Merit:
    """The augmented Lagrangian at fixed multipliers."""

    def __init__(
        self, problem: RationalProgram, multipliers: np.ndarray, penalty: float, deadline: Deadline
    ) -> None:
        self._problem, self._multipliers = problem, multipliers
        self._penalty, self._deadline = penalty, deadline
        self._hessian: tuple[bytes, Callable[[np.ndarray], np.ndarray]] | None = None

    def forces(self, values: np.ndarray) -> np.ndarray:
        """The next estimate of the multipliers. An inequality can only push."""
        forces = self._multipliers - self._penalty * self._problem.constraints(values)
        forces[self._problem.above] = forces[self._problem.above].clip(0)
        return forces

    def descend(self, x: np.ndarray, steps: int) -> np.ndarray | None:
        """Trust-region Newton steps. None if they run away."""
        from scipy.optimize import minimize

        reach = 1 + np.abs(x).max()
        options = {"maxiter": steps, "gtol": SETTLED, "max_trust_radius": RUNAWAY * reach}
        try:
            result = minimize(
                self._value, x, method="trust-ncg", jac=True, hessp=self._times, options=options
            )
        except FloatingPointError:
            return None
        return np.asarray(result.x) if np.abs(result.x).max() < RUNAWAY * reach else None

    def _weights(self, values: np.ndarray) -> np.ndarray:
        """The merit's derivative by each polynomial's value."""
        weights = -self.forces(values)
        weights[:2] = np.array([1, -values[0] / values[1]]) * self._problem.gain / values[1]
        return weights

    def _value(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        self._deadline.check()
        polys = self._problem.polys
        values = polys(x)
        forces = self.forces(values)
        value = self._problem.gain * values[0] / values[1] + forces @ forces / (2 * self._penalty)
        return value, _finite(polys.gradient(x, self._weights(values)))

    def _times(self, x: np.ndarray, direction: np.ndarray) -> np.ndarray:
        self._deadline.check()
        if self._hessian is None or self._hessian[0] != x.tobytes():
            self._hessian = x.tobytes(), self._hessian_at(x)
        return _finite(self._hessian[1](direction))

    def _hessian_at(self, x: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The Hessian as a map: one constraint on all variables would make the matrix dense."""
        polys, above = self._problem.polys, self._problem.above
        values, jacobian = polys(x), polys.jacobian(x)
        weights, transpose = self._weights(values), jacobian.T
        curvature = polys.hessian(x, weights)
        stiffness = np.full(polys.count, self._penalty)
        stiffness[above] *= weights[above] != 0
        quotient = -np.array([[0, weights[0]], [weights[0], 2 * weights[1]]]) / values[1]

        def times(direction: np.ndarray) -> np.ndarray:
            slopes = jacobian @ direction
            changes = stiffness * slopes
            changes[:2] = quotient @ slopes[:2]
            return curvature @ direction + transpose @ changes

        return times


def _finite(vector: np.ndarray) -> np.ndarray:
    """scipy's conjugate gradients would never end on a NaN."""
    if not np.isfinite(vector @ vector):
        raise FloatingPointError
    return vector


def _projected(problem: RationalProgram, x: np.ndarray, active: np.ndarray) -> np.ndarray:
    """Gauss-Newton steps onto the equalities and the active or broken inequalities."""
    active = active | (np.arange(len(active)) >= problem.above.stop)
    best, least = x, math.inf
    for _ in range(ROUNDS):
        residuals = problem.constraints(problem.polys(x))
        active |= residuals < 0
        error = np.linalg.norm(residuals[active])
        if not error < least / 2:
            break
        best, least = x, float(error)
        jacobian = problem.polys.jacobian(x)[np.flatnonzero(active)]
        x = x - lsmr(jacobian, residuals[active], atol=SETTLED, btol=SETTLED)[0]
    return best
