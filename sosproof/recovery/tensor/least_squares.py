"""Least-squares fits of Σ wᵢ⟨aᵢ,u⟩ᵈ to a form, and the test that chooses between them."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse.linalg

from sosproof.recovery.rows import row_dots, unit_rows
from sosproof.recovery.tensor.flattening import Target, contract
from sosproof.sdp import forms

#: Up to this many unknowns, Cholesky solves a Gauss-Newton step faster than conjugate gradients.
FEW_UNKNOWNS = 200
#: Up to this many, it takes over when they converge slowly.
DIRECT_UNKNOWNS = 1000
#: Added to unit-diagonal Gram matrices, so that repeated components leave them definite.
JITTER = 1e-13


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
    lifted = forms.lift(components, target.half)
    kernel = (lifted @ lifted.T) ** 2
    values = row_dots(lifted @ target.matrix, lifted)
    if shifted:
        # Project out ‖u‖ᵈ, whose inner product with every ⟨a,u⟩ᵈ is 1.
        size = np.vdot(target.sphere, target.sphere)
        mean = np.vdot(target.sphere, target.matrix) / size
        kernel, values = kernel - 1 / size, values - mean
    kernel = kernel + JITTER * np.eye(len(kernel))
    inverse = np.linalg.inv(kernel + ridge * np.eye(len(kernel)))
    weights = inverse @ values
    weights += inverse @ (values - kernel @ weights + (JITTER - ridge) * weights)
    residual = (lifted.T * -weights) @ lifted
    residual += target.matrix
    shift = float(mean - weights.sum() / size) if shifted else 0.0
    if shifted:
        residual -= shift * target.sphere
    target.effort.add((6 * len(weights) + 50) * residual.size + 8 * len(weights) ** 3, 60)
    error = float(np.vdot(residual, residual))
    return Fit(target, components, weights, residual, error, kernel, shifted, orthogonal, shift)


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
        power = (cosines * cosines) ** (fit.target.half - 1)
        self.along = power * cosines + damping * np.eye(fit.rank)
        self.across = (order - 1) * power
        sphere = fit.target.sphere if fit.shifted else None
        self.radial = 0.0 if sphere is None else order / np.vdot(sphere, sphere)

    def times(self, step: np.ndarray) -> np.ndarray:
        rows = self.components
        self.effort.add(8 * len(rows) * rows.size, 8)
        product = self.along @ step + (self.across * (rows @ step.T)) @ rows
        return product - self.radial * np.vdot(rows, step) * rows

    def solve(self, right: np.ndarray, tolerance: float = 1e-3) -> np.ndarray:
        if right.size > FEW_UNKNOWNS:
            step, unfinished = self._iterate(right, tolerance)
            if not unfinished or right.size > DIRECT_UNKNOWNS:
                return step.reshape(right.shape)
        self.effort.add(right.size**3 / 3 + 100 * right.size**2, 20)
        try:
            factor = scipy.linalg.cho_factor(self._dense().T, overwrite_a=True, check_finite=False)
        except np.linalg.LinAlgError:  # Rounding outweighed a tiny damping.
            return np.linalg.lstsq(self._dense(), right.ravel())[0].reshape(right.shape)
        return scipy.linalg.cho_solve(factor, right.ravel(), check_finite=False).reshape(
            right.shape
        )

    def _iterate(self, right: np.ndarray, tolerance: float) -> tuple[np.ndarray, int]:
        inverse = np.linalg.inv(self.along)
        shape = (right.size, right.size)
        matrix, preconditioner = (
            scipy.sparse.linalg.LinearOperator(
                shape, lambda x, apply=apply: apply(x.reshape(right.shape)), dtype=float
            )
            for apply in (self.times, inverse.dot)
        )
        limit = 50 if right.size <= DIRECT_UNKNOWNS else 400
        return scipy.sparse.linalg.cg(
            matrix, right.ravel(), rtol=tolerance, maxiter=limit, M=preconditioner
        )

    def _dense(self) -> np.ndarray:
        rows = self.components
        blocks = self.across[:, None, :, None] * rows.T[None, :, :, None] * rows[:, None, None, :]
        diagonal = np.arange(rows.shape[1])
        blocks[:, diagonal, :, diagonal] += self.along
        dense = blocks.reshape(rows.size, rows.size)
        return dense - self.radial * np.outer(rows, rows) if self.radial else dense


def pulls(fit: Fit, matrix: np.ndarray) -> np.ndarray:
    """The form with this flattening, contracted with each component in all but one place."""
    half = fit.target.half
    return contract(forms.lift(fit.components, half) @ matrix, fit.components, half)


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
            fit, damping = trial, max(damping / 10, 1e-12)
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
