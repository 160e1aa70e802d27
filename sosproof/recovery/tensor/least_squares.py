"""Least-squares fits of Σ wᵢ⟨aᵢ,u⟩ᵈ to a form, and the test that chooses between them."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
import scipy.linalg
import scipy.special

from sosproof.recovery.rows import row_dots, unit_rows
from sosproof.recovery.tensor.flattening import Target
from sosproof.sdp import forms

#: Up to this many unknowns, Cholesky solves a Gauss-Newton step faster than conjugate gradients.
FEW_UNKNOWNS = 200
#: Up to this many, it takes over when they converge slowly.
DIRECT_UNKNOWNS = 1000
#: The steps of conjugate gradients before that, and in larger systems.
QUICK_STEPS, MOST_STEPS = 100, 400
#: Added to unit-diagonal Gram matrices, so that repeated components leave them definite.
JITTER = 1e-13
#: The damping that just makes the normal equations definite.
LEAST_DAMPING = 1e-12
#: The squared length that a random step may lose on a round trip through them.
MAX_LOST = 1e-5


@dataclass(frozen=True, eq=False)
class Fit:
    """Unit rows `components` with their best `weights`, and the flattened `residual`.

    `shifted` fits `shift`·‖u‖ᵈ beside them; `orthogonal` holds them orthonormal.
    """

    target: Target
    components: np.ndarray
    weights: np.ndarray
    residual: np.ndarray
    error: float  # The squared norm of the residual.
    kernel: np.ndarray  # The Gram matrix of the linear problem in the weights.
    shifted: bool
    orthogonal: bool
    shift: float

    @property
    def rank(self) -> int:
        return len(self.weights)

    @property
    def exact(self) -> bool:
        return self.error <= self.target.floor

    @property
    def parameters(self) -> int:
        constraints = math.comb(self.rank, 2) if self.orthogonal else 0
        return self.components.size - constraints + self.shifted

    @property
    def freedom(self) -> int:
        """The degrees of freedom left in the residual."""
        return self.target.form.size - self.parameters

    @property
    def variance(self) -> float:
        """The variance of the noise in one direction, if the residual is all noise."""
        return max(self.error, self.target.floor) / max(self.freedom, 1)

    def variance_bound(self, risk: float) -> float:
        """An upper confidence bound on `variance`, from the χ² law of the residual."""
        freedom = max(self.freedom, 1)
        return float(self.variance * freedom / scipy.special.chdtri(freedom, 1 - risk))

    @property
    def edge(self) -> float:
        """The spectral norm of the residual, if it is all noise."""
        return 2 * math.sqrt(self.variance * self.target.form.size / len(self.residual))

    def moved(self, components: np.ndarray, ridge: float = 0.0) -> "Fit":
        """The same kind of fit at other components."""
        return fit_weights(self.target, components, self.shifted, self.orthogonal, ridge)

    def losses(self) -> np.ndarray:
        """The rise in the error from dropping each component and fitting the other weights."""
        return self.weights**2 / np.diag(np.linalg.inv(self.kernel))


def fit_weights(
    target: Target,
    components: np.ndarray,
    shifted: bool = False,
    orthogonal: bool = False,
    ridge: float = 0.0,
) -> Fit:
    """The fit at these components that minimises the error plus `ridge`·‖weights‖²."""
    left = forms.lift(components, target.half)
    right = forms.lift(components, target.rest) if target.order % 2 else left
    kernel = power(components @ components.T, target.order)
    values = row_dots(left @ target.matrix, right)
    if shifted:
        # Project out ‖u‖ᵈ, whose inner product with every ⟨a,u⟩ᵈ is 1.
        size = np.vdot(target.sphere, target.sphere)
        mean = np.vdot(target.sphere, target.matrix) / size
        kernel, values = kernel - 1 / size, values - mean
    kernel = kernel + JITTER * np.eye(len(kernel))
    inverse = np.linalg.inv(kernel + ridge * np.eye(len(kernel)))
    weights = inverse @ values
    weights += inverse @ (values - kernel @ weights + (JITTER - ridge) * weights)
    residual = (left.T * -weights) @ right
    residual += target.matrix
    shift = float(mean - weights.sum() / size) if shifted else 0.0
    if shifted:
        residual -= shift * target.sphere
    target.effort.add((6 * len(weights) + 50) * residual.size + 8 * len(weights) ** 3, 60)
    error = float(np.vdot(residual, residual))
    return Fit(target, components, weights, residual, error, kernel, shifted, orthogonal, shift)


def power(cosines: np.ndarray, exponent: int) -> np.ndarray:
    """By multiplication, which is many times faster than `**` on negative numbers."""
    return reduce(np.multiply, [cosines] * exponent)


def chance_gain(order: int, parameters: float) -> float:
    """A bound on how much of pure noise some more parameters can fit, in units of its variance.

    The maximum of a Gaussian form of order d over a sphere has a square near (log d + 2)·n.
    """
    return (math.log(order) + 2.2) * parameters + 8


def explains_more(larger: Fit, smaller: Fit) -> bool:
    """Whether `larger` gains more over `smaller` than its extra parameters would by chance."""
    floor = larger.target.floor
    gain = math.log(max(smaller.error, floor) / max(larger.error, floor))
    extra = max(larger.parameters - smaller.parameters, 0)
    return max(larger.freedom, 0) * gain > chance_gain(larger.target.order, extra)


def is_better(fit: Fit, other: Fit) -> bool:
    """Whether `fit` is the better account of the form, counting its parameters against it."""
    if fit.parameters == other.parameters:
        return not other.exact and fit.error < other.error - 0.01 * other.variance
    if fit.parameters > other.parameters:
        return explains_more(fit, other)
    return not explains_more(other, fit)


class NormalEquations:
    """JᵀJ/d for a fit, where row xᵢ of a step changes term i by d·⟨aᵢ,u⟩ᵈ⁻¹⟨xᵢ,u⟩.

    In these unknowns the matrix depends on the angles between the components alone, so weights
    of any size are equally well conditioned. A product with it costs O(m²n).
    """

    def __init__(self, fit: Fit, damping: float | np.ndarray) -> None:
        order, self.components = fit.target.order, fit.components
        self.effort = fit.target.effort
        cosines = self.components @ self.components.T
        powers = power(cosines, order - 2)
        self.along = powers * cosines + damping * np.eye(fit.rank)
        self.across = (order - 1) * powers
        sphere = fit.target.sphere if fit.shifted else None
        self.radial = 0.0 if sphere is None else order / np.vdot(sphere, sphere)

    def times(self, step: np.ndarray) -> np.ndarray:
        """The product with a step, or with each of a stack of them."""
        rows = self.components
        self.effort.add(8 * len(rows) * step.size, 8)
        product = self.along @ step + (self.across * (rows @ step.mT)) @ rows
        return (
            product - self.radial * np.sum(rows * step, (-2, -1), keepdims=True) * rows
            if self.radial
            else product
        )

    def solve(self, right: np.ndarray, tolerance: float = 1e-2) -> np.ndarray:
        """The step for a right-hand side, or for each of a stack of them."""
        size = self.components.size
        if size > FEW_UNKNOWNS:
            step, converged = self._iterate(right, tolerance)
            if converged or size > DIRECT_UNKNOWNS:
                return step
        self.effort.add(size**3 / 3 + 100 * size**2, 20)
        columns = right.reshape(-1, size).T
        try:
            factor = scipy.linalg.cho_factor(self._dense().T, overwrite_a=True, check_finite=False)
        except np.linalg.LinAlgError:  # Rounding outweighed a tiny damping.
            return np.linalg.lstsq(self._dense(), columns)[0].T.reshape(right.shape)
        return scipy.linalg.cho_solve(factor, columns, check_finite=False).T.reshape(right.shape)

    def _iterate(self, right: np.ndarray, tolerance: float) -> tuple[np.ndarray, bool]:
        """Preconditioned conjugate gradients. SciPy's overhead would double each step."""
        inverse, goal = np.linalg.inv(self.along), tolerance**2 * np.vdot(right, right)
        step, residual = np.zeros_like(right), right.copy()
        direction, energy = np.zeros_like(right), 1.0
        for _ in range(QUICK_STEPS if self.components.size <= DIRECT_UNKNOWNS else MOST_STEPS):
            if np.vdot(residual, residual) <= goal:
                return step, True
            guess = inverse @ residual
            previous, energy = energy, np.vdot(residual, guess)
            direction = guess + energy / previous * direction
            image = self.times(direction)
            length = energy / np.vdot(direction, image)
            step += length * direction
            residual -= length * image
        return step, False

    def _dense(self) -> np.ndarray:
        rows = self.components
        blocks = self.across[:, None, :, None] * rows.T[None, :, :, None] * rows[:, None, None, :]
        diagonal = np.arange(rows.shape[1])
        blocks[:, diagonal, :, diagonal] += self.along
        dense = blocks.reshape(rows.size, rows.size)
        return dense - self.radial * np.outer(rows, rows) if self.radial else dense


def pulls(fit: Fit, matrix: np.ndarray) -> np.ndarray:
    """The form with this flattening, contracted with each component in all but one place."""
    return fit.target.contracted(matrix, fit.components)


def is_unique(fit: Fit, rng: np.random.Generator) -> np.ndarray:
    """Whether each component is locally unique: no step that leaves the form unchanged moves it."""
    equations = NormalEquations(fit, LEAST_DAMPING)
    probe = rng.standard_normal(fit.components.shape)
    lost = probe - equations.solve(equations.times(probe) - LEAST_DAMPING * probe, 1e-8)
    return row_dots(lost, lost) < MAX_LOST


def refine(fit: Fit, steps: int = 60) -> Fit:
    """Descend to a local minimum of the error. The weights stay optimal throughout."""
    if fit.rank == 0:
        return fit
    return _rotate(fit, 5 * steps) if fit.orthogonal else _levenberg_marquardt(fit, steps)


def _levenberg_marquardt(fit: Fit, steps: int) -> Fit:
    # The ridge stops pairs of components from merging with huge opposite weights to fit noise.
    # It is in proportion to the error, so exact fits do not feel it.
    stiffness = 0.1 / (fit.target.form.size * np.vdot(fit.target.form, fit.target.form))

    def cost(trial: Fit) -> float:
        return trial.error * (1 + stiffness * (trial.weights @ trial.weights))

    damping, slow_steps = 1e-3, 0
    for _ in range(steps):
        if fit.error <= 1e-6 * fit.target.floor or damping > 1e3 or slow_steps == 2:
            break
        ridge = stiffness * fit.error
        trial = fit.moved(_stepped(fit, damping, ridge), ridge)
        gain = cost(fit) - cost(trial)
        if gain > 0:
            fit, damping = trial, max(damping / 10, LEAST_DAMPING)
            slow_steps = slow_steps + 1 if gain < _slow_gain(fit) else 0
        elif fit.exact:
            break
        else:
            damping *= 20
    return fit.moved(fit.components)


def _slow_gain(fit: Fit) -> float:
    """A step that gains less than this is not worth another."""
    if fit.target.is_weary(fit.rank):
        return 0.05 * fit.error
    return min(0.02 * fit.variance, 1e-3 * fit.error)


def _stepped(fit: Fit, damping: float, ridge: float) -> np.ndarray:
    """The components after one damped Gauss-Newton step."""
    rows = fit.components
    right = pulls(fit, fit.residual) - ridge * fit.weights[:, None] * rows
    step = NormalEquations(fit, damping).solve(right)
    turn = step - row_dots(step, rows)[:, None] * rows
    # A light component would swing far on a heavy one's error, so turns stop at about 27°.
    lever = np.maximum(np.abs(fit.weights), 2 * np.linalg.norm(turn, axis=1) + np.finfo(float).tiny)
    return unit_rows(rows + turn / np.copysign(lever, fit.weights)[:, None])


def orthonormalised(rows: np.ndarray) -> np.ndarray:
    """The nearest orthonormal rows."""
    return scipy.linalg.polar(rows)[0]


def _rotate(fit: Fit, steps: int) -> Fit:
    """Projected Gauss-Newton steps among orthonormal components."""
    length = 1.0
    for _ in range(steps):
        weights = fit.weights[:, None]
        moved = weights**2 * fit.components + length * weights * pulls(fit, fit.residual)
        trial = fit.moved(orthonormalised(moved))
        gain = fit.error - trial.error
        if gain > 0:
            fit = trial
        else:
            length /= 2
        if abs(gain) < 0.005 * fit.variance:
            break
    return fit
