"""A primal-dual interior-point method for local minima in thousands of variables.

Each step factors one sparse symmetric matrix, whose signs show whether it leads downhill.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from sosproof.deadline import Deadline
from sosproof.numeric.polynomials import Polynomials

FIRST_BARRIER, LAST_BARRIER = 1e-3, 1e-11
FIRST_SLACK = 1e-2
REGULARISATION = 1e-9  # keeps each pivot from zero, since they are taken in a fixed order
MAX_DAMPING = 1e12
TO_BOUNDARY = 0.995
HALVINGS = 25
FEASIBLE = 1e-12  # for each constraint, below which its error is only rounding
RUNAWAY = 1e12


def descend(
    polys: Polynomials, inequalities: int, x: np.ndarray, steps: int, deadline: Deadline
) -> np.ndarray:
    """Toward a local minimum of p₀, given pᵢ ≥ 0 for the next `inequalities` and pᵢ = 0 after.

    The caller silences numpy's overflow warnings, and checks the point.
    """
    slopes = abs(polys.jacobian(x)).max(axis=1).toarray().ravel()
    scales = np.maximum(np.maximum(slopes, np.abs(polys(x))), 1e-4)
    scales[0] = max(slopes[0], 1e-2)
    iterate = _Iterate(polys.times(1 / scales[polys.owners]), inequalities, x)
    for _ in range(steps):
        if deadline.left <= 0 or not iterate.step():
            break
    return iterate.x


def _room(values: np.ndarray, changes: np.ndarray) -> float:
    """The longest step, up to 1, that keeps the values positive."""
    return float(1 / max(1, np.max(-changes / values, initial=0) / TO_BOUNDARY))


def _refined(solve: Callable[..., np.ndarray], matrix: sp.sparray, right: np.ndarray) -> np.ndarray:
    first = solve(right)
    return np.asarray(first + solve(right - matrix @ first))


class _Iterate:
    def __init__(self, polys: Polynomials, inequalities: int, x: np.ndarray) -> None:
        self.polys, self.above, self.x = polys, slice(inequalities), x
        self.barrier = FIRST_BARRIER if inequalities else LAST_BARRIER
        self.damping = 0.0
        self.slacks = np.maximum(polys(x)[1:][self.above], FIRST_SLACK)
        self.forces = np.zeros(polys.count - 1)
        self.forces[self.above] = self.barrier / self.slacks

    def _measures(self, x: np.ndarray, slacks: np.ndarray) -> tuple[float, float]:
        """The barrier function, and the constraints' error."""
        values = self.polys(x)
        values[1:][self.above] -= slacks
        return values[0] - self.barrier * np.log(slacks).sum(), np.abs(values[1:]).sum()

    def _solver(
        self, hessian: sp.csr_array, jacobian: sp.csr_array
    ) -> Callable[[np.ndarray], np.ndarray] | None:
        """For the Newton equations, with the Hessian made convex along the constraints."""
        n, give = self.polys.n, np.zeros(len(self.forces))
        give[self.above] = self.slacks / self.forces[self.above]
        system = sp.block_array([[hessian, jacobian.T], [jacobian, sp.diags_array(-give)]])
        signs = np.append(np.ones(n), -np.ones(len(give)))
        damping = 0.0
        while damping < MAX_DAMPING and np.isfinite(system.data).all():
            damped = system + sp.diags_array(damping * (signs > 0))
            regular = sp.csc_array(damped + sp.diags_array(REGULARISATION * signs))
            try:
                factor = splu(regular, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
            except RuntimeError:  # a pivot is exactly zero
                factor = None
            if factor and (factor.U.diagonal() > 0).sum() == n:
                self.damping = damping or self.damping
                return partial(_refined, factor.solve, damped)
            damping = 8 * damping or max(self.damping / 4, 1e-6)
        return None

    def step(self) -> bool:
        """One damped Newton step. False at a minimum, or if there is no way on."""
        polys, above, x, slacks = self.polys, self.above, self.x, self.slacks
        values, jacobian = polys(x)[1:], polys.jacobian(x)
        weights = np.append(1, -self.forces)
        gradient, pushes = weights @ jacobian, self.forces[above]
        errors = values.copy()
        errors[above] -= slacks
        slope = np.abs(gradient).max() / max(1, np.abs(self.forces).max(initial=0))
        error = max(slope, np.abs(errors).max(initial=0))
        while max(error, np.abs(slacks * pushes - self.barrier).max(initial=0)) < 10 * self.barrier:
            if self.barrier <= LAST_BARRIER:
                return False
            self.barrier = max(min(self.barrier / 5, self.barrier**1.3), LAST_BARRIER)
        if not (solve := self._solver(polys.hessian(x, weights), jacobian[1:])):
            return False
        values[above] -= self.barrier / pushes
        move, relief = np.split(solve(-np.append(gradient, values)), [polys.n])
        loosening = (self.barrier + slacks * relief[above]) / pushes - slacks
        length, (merit, error) = _room(slacks, loosening), self._measures(x, slacks)
        floor = FEASIBLE * len(values)
        for _ in range(HALVINGS):
            trial = x + length * move, slacks + length * loosening
            new_merit, new_error = self._measures(*trial)
            lower = new_merit < merit + 1e-14 * abs(merit) and new_error <= max(2 * error, 1)
            if lower or (error > floor and new_error < error * (1 - length / 100)):
                break
            length /= 2
        else:
            return False
        self.x, self.slacks = trial
        lengths = np.full(len(relief), length)
        lengths[above] = _room(pushes, -relief[above])
        self.forces = self.forces - lengths * relief
        return bool(np.abs(self.x).max() < RUNAWAY)
