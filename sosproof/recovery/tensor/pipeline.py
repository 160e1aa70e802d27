"""The tuned decomposition: the cheap spectral step first, and dearer ones when it falls short."""

import logging
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.linalg

from sosproof.errors import RecoveryError
from sosproof.recovery.rows import unit_rows
from sosproof.recovery.tensor import selection
from sosproof.recovery.tensor.flattening import Spectrum, Target, spectrum
from sosproof.recovery.tensor.least_squares import (
    Fit,
    explains_more,
    fit_weights,
    is_better,
    orthonormalised,
    refine,
)
from sosproof.recovery.tensor.spread import MAX_RELAXATION, spread_points
from sosproof.recovery.tensor.subspace_power import spanning_points, whitened_points
from sosproof.recovery.tensor.support import restricted

#: The most components that may be asked for or found.
MAX_RANK = 2000
#: The most fresh starts for a fit that falls short.
RESTARTS = 24

_log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    fit: Fit
    basis: np.ndarray  # The orthonormal rows that the fit's coordinates stand for.
    shown_rank: int = 0  # How many components the spectrum shows by itself.


def best_fit(
    target: Target, rank: int | None, rng: np.random.Generator, noiseless: bool = False
) -> Outcome:
    """The best fit found.

    It has fewer than `rank` components only if it is exact. Without a `rank` it has those that
    stand out from the noise, or enough to be exact if the form is `noiseless`.
    """
    if not target.form.any():
        return Outcome(fit_weights(target, np.empty((0, target.n))), np.eye(target.n))
    target, basis = restricted(target)
    if target.order == 2 or target.n == 1:
        return Outcome(_diagonalised(target, rank), basis)
    _check_anisotropic(target)
    found = spectrum(target.matrix, rank or target.n, target.floor, rng)
    search = _RankSearch(target, rank, rng, noiseless)
    fit = search.with_shift(found) if found.is_lopsided and not noiseless else search.run(found)
    if not noiseless and _is_noisy(fit):
        _log.info("The spectrum shows no gap: solving the moment relaxation")
        fit = search.relaxed(fit)
    return Outcome(fit, basis, 0 if fit.shifted else found.rank)


def _check_anisotropic(target: Target) -> None:
    """Refuse c·‖u‖ᵈ, for which every rotation of a decomposition is another."""
    if fit_weights(target, np.empty((0, target.n)), shifted=True).exact:
        raise RecoveryError(
            f"The tensor is a multiple of ‖u‖^{target.order} on the space that it spans, so it "
            "favours no direction and determines no components. Use a tensor of higher order."
        )


def _diagonalised(target: Target, rank: int | None) -> Fit:
    if target.n == 1:
        return fit_weights(target, np.ones((1, 1)), orthogonal=True)
    values, vectors = np.linalg.eigh(target.matrix)
    return fit_weights(target, vectors.T[np.argsort(-np.abs(values))[:rank]], orthogonal=True)


def _likely_shift(target: Target) -> float:
    """The mode of the eigenvalues relative to ‖u‖ᵈ: all but one for each component equal c."""
    values = scipy.linalg.eigvalsh(target.matrix, target.sphere)
    width = max(1, len(values) // 3)
    start = np.argmin(values[width:] - values[:-width])
    return float(values[start : start + width + 1].mean())


def _is_noisy(fit: Fit) -> bool:
    """Whether the noise rivals the weights, in a form that the relaxation can take."""
    if selection.is_clear(fit) or len(fit.residual) > MAX_RELAXATION:
        return False
    # Components that cancel have huge weights, so the fit's heights at them stand for the weights.
    heights = np.abs(fit.kernel @ fit.weights)
    return fit.freedom > 0 and (not fit.rank or fit.edge > 0.1 * np.median(heights))


@dataclass(frozen=True)
class _RankSearch:
    target: Target
    rank: int | None
    rng: np.random.Generator
    noiseless: bool
    shifted: bool = False
    limit: int = MAX_RANK

    def run(self, found: Spectrum) -> Fit:
        return self._restarted(self._from_spectrum(found), found)

    def _restarted(self, fit: Fit, found: Spectrum) -> Fit:
        """The best of `fit` and of fits from other starts, while the spectrum promises more."""
        noiseless = self.noiseless or found.tail <= self.target.floor
        size = self.rank or max(found.rank, 1)
        for attempt in range(RESTARTS):
            if self._is_settled(fit, found, noiseless, attempt) or self.target.is_weary(size):
                break
            _log.info("Restart %d: squared error %.3g", attempt + 1, fit.error)
            trial = self._from_random(size) if attempt % 2 else self._from_spectrum(found)
            if (trial.exact and not fit.exact) or is_better(trial, fit):
                fit = trial
        can_complete = self.target.form.size <= selection.SMALL_FORM and not self.shifted
        if self.rank is None and noiseless and not fit.exact and can_complete:
            return self._completed(max(size, fit.rank))
        return fit

    def _is_settled(self, fit: Fit, found: Spectrum, noiseless: bool, attempt: int) -> bool:
        if fit.exact:
            return self.rank is not None or fit.rank <= found.rank or not noiseless
        if fit.rank < found.rank and fit.rank == self.rank:
            return attempt >= 2
        if noiseless or not found.bears_out(fit.error):
            return not noiseless and attempt >= RESTARTS // 3
        if found.has_gap(10) or selection.is_clear(fit):
            return True
        # With no gap to go by, false minima are likely only at a high rank.
        return 2 * fit.rank < len(fit.residual) and attempt >= 1

    def _from_spectrum(self, found: Spectrum) -> Fit:
        size = found.rank if self.rank is None or found.has_gap(2) else self.rank
        values, basis = found.values[:size][: self.limit], found.vectors[:, :size][:, : self.limit]
        n, half = self.target.n, self.target.half
        fit = self._fit(spanning_points(basis, n, half, self.rng, found.blur(size)))
        if found.rank and not (fit.exact or found.bears_out(fit.error)):
            other = self._fit(whitened_points(values, basis, n, half, self.rng))
            fit = min(fit, other, key=lambda candidate: candidate.error)
        return self._searched(fit)

    def _from_random(self, size: int) -> Fit:
        # Spare components open paths out of local minima.
        return self._searched(selection.shrunk(self._random_fit(size + 2 + size // 8), size))

    def _random_fit(self, size: int) -> Fit:
        return self._fit(unit_rows(self.rng.standard_normal((size, self.target.n))), steps=150)

    def _fit(self, points: np.ndarray, steps: int = 60) -> Fit:
        return refine(fit_weights(self.target, points, self.shifted), steps)

    def _searched(self, fit: Fit) -> Fit:
        """The fit after local search, at the rank asked for or at the one that the data show."""
        if self.rank is None:
            fit = selection.grown(fit, self.limit, self.rng)
        else:
            fit = selection.filled(selection.shrunk(fit, self.rank), self.rank, self.rng)
        fit = selection.exchanged(fit, self.rng)
        return selection.pruned(fit) if self.rank is None or fit.exact else fit

    def _completed(self, size: int) -> Fit:
        """An exact fit, from random starts of rising rank."""
        while not (fit := self._random_fit(size)).exact and size < self.target.form.size:
            size += 1 + size // 8
        return selection.pruned(fit) if fit.exact else fit

    def with_shift(self, found: Spectrum) -> Fit:
        """The better of the plain fit and one beside c·‖u‖ᵈ, which is noise in condition (1.5)."""
        target, beside = self.target, replace(self, shifted=True)
        rest = target.matrix - _likely_shift(target) * target.sphere
        centred = spectrum(rest, self.rank or target.n, target.floor, self.rng)
        shifted = beside._from_spectrum(centred)
        limit = shifted.rank + 2 if selection.is_clear(shifted) else self.limit
        plain = replace(self, limit=limit)._from_spectrum(found)
        if not explains_more(shifted, plain):
            return self._restarted(plain, found)
        shifted = beside._restarted(shifted, centred)
        plain = self._fit(shifted.components)
        return shifted if explains_more(shifted, plain) else plain

    def relaxed(self, fit: Fit) -> Fit:
        """Improve on `fit` from the relaxation, with orthonormal components if the data agree."""
        n, size = self.target.n, self.rank or self.target.n
        search = replace(self, shifted=fit.shifted)
        if size > n:
            trial = search._searched(search._fit(self._spread(fit.weights, size)))
            return trial if is_better(trial, fit) else fit
        frame = search._frame(fit.components, size)
        for signs in (frame.weights, np.full(size, frame.weights.sum())):
            trial = search._frame(self._spread(signs, size), size)
            frame = min(frame, trial, key=lambda candidate: candidate.error)
            if abs(np.sign(signs).sum()) == size or abs(np.sign(frame.weights).sum()) < size / 2:
                break
        if self.rank is None:
            frame = selection.best_part(frame)
        free = search._fit(frame.components)
        # Akaike's criterion: freeing the angles must gain twice the noise that it lets in.
        allowance = (2 * (free.parameters - frame.parameters) + 8) * free.variance
        trial = frame if frame.error - free.error < allowance else search._searched(free)
        return trial if is_better(trial, fit) else fit

    def _spread(self, weights: np.ndarray, size: int) -> np.ndarray:
        """Points from the relaxation, with signs in the proportion of `weights`."""
        positive = round(size * np.mean(weights >= 0))
        sides = [(1, positive), (-1, size - positive)]
        return np.vstack([spread_points(self.target, *side, self.rng) for side in sides if side[1]])

    def _frame(self, points: np.ndarray, size: int) -> Fit:
        """The orthonormal fit of this size that descends from `points`."""
        filler = 0.1 * self.rng.standard_normal((size, self.target.n)) / np.sqrt(self.target.n)
        rows = orthonormalised(np.vstack([points, filler])[:size])
        return refine(fit_weights(self.target, rows, self.shifted, orthogonal=True))
