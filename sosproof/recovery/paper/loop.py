"""The loop in the proof of Theorem 4.3, with the falling threshold of Remark 6.2.

While some pseudo-distribution on the sphere has pE P ≥ ρ and keeps away from the vectors found so
far, round it to one more. The theorem needs a far higher order than can be solved, so the vectors
are then checked against P, and what the check does not bear out is not returned.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sosproof.errors import RecoveryError, SolverError
from sosproof.exact.rings import Poly, Ring, exactly
from sosproof.kernel.terms import variable
from sosproof.numeric.ascent import climb
from sosproof.recovery.rounding import round_to_vectors
from sosproof.recovery.rows import row_dots, unit_rows
from sosproof.recovery.tensor.flattening import Target
from sosproof.recovery.tensor.least_squares import Fit, fit_weights, refine
from sosproof.sdp import forms, sphere
from sosproof.sdp.moments.expectation import PseudoExpectation
from sosproof.sdp.moments.program import MomentProgram
from sosproof.sdp.moments.solving import solve_program

LEAST_COR = 0.9
"""Each vector must have this Cor with the matching component of the least-squares fit."""
LOWEST = 1 / 40
"""The threshold falls no further than this share of the form's maximum."""
SLACK = 1e-4
"""The solver's error, as a share of the threshold."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoopSettings:
    """The paper's k and γ, and how to round: by Gaussians, or by `samples` if there are any."""

    degree: int
    gamma: float
    trials: int
    falling: bool
    samples: np.ndarray | None


@dataclass(frozen=True, eq=False)
class LoopAnswer:
    """Rounded vectors, heaviest first; the least-squares fit near them; its largest error."""

    vectors: np.ndarray
    fit: Fit
    misfit: float


def extremes(form: np.ndarray, n: int, order: int) -> tuple[float, float]:
    """Bounds on a form over the sphere."""
    low, high = (sphere.maximize(s * form, n, order, tolerance=1e-3).upper for s in (-1, 1))
    return -low, high


def anisotropy(form: np.ndarray, n: int, order: int) -> float:
    """The squared distance from the form to the multiples of ‖u‖ᵈ."""
    norm = forms.norm_power(n, order)
    return float(np.sum((form - norm * (form @ norm) / (norm @ norm)) ** 2))


def check(target: Target, vectors: np.ndarray, shifted: bool) -> LoopAnswer | None:
    """The answer, if P is a sum of powers near these vectors whose weights stand above the rest.

    `shifted` allows a multiple of ‖u‖ᵈ beside them.
    """
    if vectors.size + shifted > target.form.size:
        return None
    n, order = target.n, target.order
    fit = refine(fit_weights(target, vectors, shifted))
    rest = forms.unflatten(fit.residual, n, target.half, target.half)
    if row_dots(fit.components, vectors).min() < LEAST_COR**0.5:
        return None
    if anisotropy(rest, n, order) > anisotropy(target.form, n, order) / 2:
        return None
    misfit = float(np.abs(extremes(rest, n, order)).max())
    if fit.weights.min() <= 2 * misfit:
        return None
    return LoopAnswer(vectors[np.argsort(-fit.weights)], fit, misfit)


class Loop:
    """The search for the peaks of a form, which has its maximum near 1."""

    def __init__(self, target: Target, settings: LoopSettings, rng: np.random.Generator) -> None:
        self._target, self._settings, self._rng = target, settings, rng
        self._ring = Ring([variable(f"u{i}") for i in range(target.n)])
        self._objective = self._poly(target.form, target.order)
        self._derivatives = forms.derivatives({target.order: target.form}, target.n)
        self._found = np.empty((0, target.n))

    def answers(self, threshold: float, lowest: float, shifted: bool) -> Iterator[LoopAnswer]:
        """Run the loop at falling thresholds, and yield each set of vectors that checks."""
        target = self._target
        most = target.form.size // target.n  # More vectors would have more unknowns than P.
        while True:
            before = len(self._found)
            while len(self._found) < most and (vector := self._next(threshold)) is not None:
                self._found = np.vstack([self._found, vector])
                _log.info("Vector %d, at threshold %.3g", len(self._found), threshold)
            threshold /= 2
            if len(self._found) > before and (answer := check(target, self._found, shifted)):
                yield answer
                threshold = min(threshold, 0.7 * answer.misfit)
                # Peaks of noise could go on for long, so stop a way past the last good set.
                most = min(len(self._found) + target.n, target.form.size // target.n)
            if threshold < max(lowest, LOWEST) or not self._settings.falling:
                return

    def _next(self, threshold: float) -> np.ndarray | None:
        """One more vector, or None if no pseudo-distribution is left or it holds no new peak."""
        bounds = self._bounds(threshold)
        pE = self._relaxation(bounds)
        if pE is None or (pE.value or 0) < threshold * (1 - SLACK):
            return None
        settings = self._settings
        trials = np.vstack(round_to_vectors(pE, settings.trials, settings.samples, self._rng))
        trials = trials[
            trials.any(axis=1) & np.all((trials @ self._found.T) ** 2 <= bounds, axis=1)
        ]
        if not len(trials):
            return None
        best = trials[np.argmax(self._heights(trials))]
        # The slope of a peak that was found before can pass the threshold too, and so can the
        # saddle between two, which only a nudged climb leaves.
        nudged = unit_rows(best + 0.1 * unit_rows(self._rng.standard_normal((1, len(best)))))
        (peak,), _ = climb(self._derivatives, nudged, 20)
        is_new = np.all((self._found @ peak) ** 2 <= 1 - settings.gamma / 2)
        return best if is_new and (peak @ best) ** 2 >= LEAST_COR else None

    def _heights(self, vectors: np.ndarray) -> np.ndarray:
        lifted = forms.lift(vectors, self._target.half)
        return row_dots(lifted @ self._target.matrix, lifted)

    def _bounds(self, threshold: float) -> np.ndarray:
        """The right-hand side of each ⟨s,u⟩² ≤ 1 − γ, lowered until s alone cannot reach ρ."""
        shares = threshold / np.maximum(self._heights(self._found), threshold)
        return np.minimum(1 - self._settings.gamma, shares ** (1 / (self._target.half - 1)))

    def _relaxation(self, bounds: np.ndarray) -> PseudoExpectation | None:
        degree = self._settings.degree
        norm = sum(u * u for u in self._ring.context.gens())
        away = [exactly(bound) - self._poly(s, 1) ** 2 for s, bound in zip(self._found, bounds)]
        program = MomentProgram(self._objective, away, [norm - 1], degree)
        try:
            return solve_program(program, self._ring, "cvxopt")
        except SolverError as error:
            if error.status == "infeasible":
                return None
            raise RecoveryError(f"The paper's loop stopped: {error}") from error

    def _poly(self, form: np.ndarray, degree: int) -> Poly:
        n = self._target.n
        terms = zip(forms.exponents(n, degree).tolist(), form * forms.scales(n, degree))
        return self._ring.context.from_dict({tuple(row): exactly(value) for row, value in terms})
