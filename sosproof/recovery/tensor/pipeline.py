"""The default decomposition: a cheap start first, and dearer ones when it falls short."""

import logging
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.linalg

from sosproof.errors import RecoveryError
from sosproof.recovery.rows import unit_rows
from sosproof.recovery.tensor import als, selection
from sosproof.recovery.tensor.flattening import Spectrum, Target, spectrum
from sosproof.recovery.tensor.least_squares import (
    Fit,
    explains_more,
    fit_weights,
    is_better,
    is_unique,
    orthonormalised,
    refine,
)
from sosproof.recovery.tensor.subspace_power import spanning_points, whitened_points
from sosproof.recovery.tensor.support import restricted

#: The most components that may be asked for or found.
MAX_RANK = 2000
#: The most fresh starts for a fit that falls short.
RESTARTS = 24
#: The ratios between singular values that suggest the rank, and that settle it.
GAP, WIDE_GAP = 2, 10
#: Sweeps from a random start with spare components, and after these are dropped.
SWEEPS, LATER_SWEEPS = 50, 15
#: A residual is not noise if its squared spectral norm is so many times that of noise.
STRUCTURED = 2
#: Noise is heavy when its spectral norm is past this share of the components' heights.
HEAVY_NOISE = 0.1

_log = logging.getLogger(__name__)


class RestrictedFit(NamedTuple):
    fit: Fit
    basis: np.ndarray  # The orthonormal rows that the fit's coordinates stand for.


def best_fit(
    target: Target,
    rank: int | None,
    rng: np.random.Generator,
    noiseless: bool = False,
) -> RestrictedFit:
    """The best fit found.

    It has fewer than `rank` components only if it is exact. Without a `rank` it has those that
    stand out from the noise, or enough to be exact if the form is `noiseless`.
    """
    if not target.form.any():
        return RestrictedFit(fit_weights(target, np.empty((0, target.n))), np.eye(target.n))
    target, basis = restricted(target)
    if target.order == 2 or target.n == 1:
        return RestrictedFit(_diagonalised(target, rank), basis)
    _check_anisotropic(target)
    found = spectrum(target.matrix, rank or target.n, target.floor, rng)
    search = _Multistart(target, found, rank, rank or MAX_RANK, rng, noiseless)
    fit = search.with_shift() if found.is_lopsided and not noiseless else search.run()
    if not noiseless and _is_noisy(fit):
        fit = search.with_frame(fit)
    return RestrictedFit(fit, basis)


def _check_anisotropic(target: Target) -> None:
    """Refuse c·‖u‖ᵈ, for which every rotation of a decomposition is another."""
    if target.order % 2 == 0 and fit_weights(target, np.empty((0, target.n)), shifted=True).exact:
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
    """Whether the noise rivals the weights."""
    if selection.is_clear(fit) or fit.freedom <= 0:
        return False
    # Components that cancel have huge weights, so the fit's heights at them stand for the weights.
    heights = np.abs(fit.kernel @ fit.weights)
    return not fit.rank or fit.edge > HEAVY_NOISE * np.median(heights)


@dataclass(frozen=True)
class _Multistart:
    """The search for `rank` components, or for as many as the data show up to `limit`."""

    target: Target
    found: Spectrum
    rank: int | None
    limit: int
    rng: np.random.Generator
    noiseless: bool
    shifted: bool = False

    def run(self) -> Fit:
        return self._restarted(self._start(0))

    def with_shift(self) -> Fit:
        """The better of the plain fit and one beside c·‖u‖ᵈ, which is noise in condition (1.5)."""
        target = self.target
        rest = target.matrix - _likely_shift(target) * target.sphere
        centred = spectrum(rest, self.rank or target.n, target.floor, self.rng)
        beside = replace(self, found=centred, shifted=True)
        shifted = beside._start(0)
        limit = min(shifted.rank + 2, self.limit) if selection.is_clear(shifted) else self.limit
        plain = replace(self, limit=limit)._start(0)
        if not explains_more(shifted, plain):
            return self._restarted(plain)
        shifted = beside._restarted(shifted)
        plain = self._fit(shifted.components)
        return shifted if explains_more(shifted, plain) else plain

    def with_frame(self, fit: Fit) -> Fit:
        """The better of `fit` and an orthonormal one, which has half the unknowns to fit noise."""
        n, search = self.target.n, replace(self, shifted=fit.shifted)
        if (size := self.rank or n) > n:
            return fit
        rows = np.vstack([fit.components, 0.1 * self._random_points(size)])[:size]
        frame = refine(
            fit_weights(self.target, orthonormalised(rows), fit.shifted, orthogonal=True)
        )
        if self.rank is None:
            frame = selection.best_part(frame)
        free = search._fit(frame.components)
        # Akaike's criterion: freeing the angles must gain twice the noise that it lets in.
        allowance = (2 * (free.parameters - frame.parameters) + 8) * free.variance
        trial = frame if frame.error - free.error < allowance else search._searched(free)
        return trial if is_better(trial, fit) else fit

    def _restarted(self, fit: Fit) -> Fit:
        """The best of `fit` and of fits from other starts, while the spectrum promises more."""
        noiseless = self.noiseless or self.found.tail <= self.target.floor
        for attempt in range(RESTARTS):
            if self._is_settled(fit, noiseless, attempt) or self.target.is_weary(fit.rank):
                break
            _log.info("Restart %d: squared error %.3g", attempt + 1, fit.error)
            trial = self._start(attempt + 1)
            if (trial.exact and not fit.exact) or is_better(trial, fit):
                fit = trial
        can_complete = self.target.form.size <= selection.SMALL_FORM and not self.shifted
        if self.rank is None and noiseless and not fit.exact and can_complete:
            return self._completed(max(self.found.rank, fit.rank, 1))
        return fit

    def _is_settled(self, fit: Fit, noiseless: bool, attempt: int) -> bool:
        found = self.found
        if fit.exact:
            if self.rank is not None or fit.rank <= found.rank:
                return True
            # An exact fit that is not unique most likely has components to spare.
            return not noiseless and (attempt >= 2 or bool(is_unique(fit, self.rng).all()))
        if fit.rank == self.limit < found.rank:
            return attempt >= 2
        if noiseless or not found.bears_out(fit.error):
            return not noiseless and attempt >= RESTARTS // 3
        is_suspect = self._is_blind and _leaves_structure(fit)
        if found.has_gap(WIDE_GAP) or (selection.is_clear(fit) and not is_suspect):
            return True
        # With no gap to go by, false minima are likely only at a high rank.
        is_hard = 2 * fit.rank >= found.length and not self._is_blind
        return not is_hard and attempt >= (2 if is_suspect else 1)

    @property
    def _is_blind(self) -> bool:
        """Whether the rank may be past the flattening's, which has few rows at an odd order."""
        is_narrow = self.target.order % 2 == 1 or (self.rank or 0) > self.found.length
        return is_narrow and not self.found.has_gap(WIDE_GAP)

    def _start(self, attempt: int) -> Fit:
        """A local minimum. Spectral and random starts take turns, the likelier one first."""
        is_random = attempt % 2 != self._is_blind
        return self._searched(self._from_random() if is_random else self._from_spectrum())

    def _from_spectrum(self) -> Fit:
        found, n, degree = self.found, self.target.n, self.target.rest
        size = found.rank
        if not found.has_gap(GAP):
            size = self.rank or (found.length if self._is_blind else size)
        if self.rank is None:
            size = min(size, self.limit)
        values, basis = found.values[:size], found.vectors[:, :size]
        fit = self._fit(spanning_points(basis, n, degree, self.rng, found.blur(size)))
        if found.rank and not (fit.exact or found.bears_out(fit.error)):
            other = self._fit(whitened_points(values, basis, n, degree, self.rng))
            return min(fit, other, key=lambda candidate: candidate.error)
        return fit

    def _from_random(self) -> Fit:
        """A fit from random components, which may have another rank than was asked for."""
        if self.rank is None:
            return self._rising()
        fit = refine(self._swept(self.rank))
        if not (self._is_blind and _leaves_structure(fit)):
            return fit
        # Parts of heavy components have taken the places of light ones, so look past the rank.
        wider = replace(self, rank=None, limit=2 * self.rank)
        return min(fit, wider._searched(wider._rising()), key=lambda candidate: candidate.error)

    def _rising(self) -> Fit:
        """The best of the fits from more and more random components, while that pays."""
        target, best = self.target, self._fit(self._random_points(0))
        most = min(self.limit, max(1, (target.form.size - 1) // target.n))
        size = min(max(self.found.rank, 1), most)
        while True:
            trial = _trimmed(self._swept(size))
            best = trial if is_better(trial, best) else best
            # Components not yet found count as noise, and can hide one another for several steps.
            reach = best.rank if selection.is_clear(best) else 2 * best.rank or most
            if size > reach or size == most or target.is_weary(size):
                return refine(best)
            size = min(size + 1 + size // 3, most)

    def _swept(self, size: int) -> Fit:
        # Spare components open paths out of local minima.
        start = fit_weights(self.target, self._random_points(size + 2 + size // 6), self.shifted)
        wide = als.swept(start, SWEEPS, als.RIDGE)
        return als.swept(selection.dropped(wide, wide.rank - size), LATER_SWEEPS)

    def _random_points(self, count: int) -> np.ndarray:
        return unit_rows(self.rng.standard_normal((count, self.target.n)))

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
        most = self.target.form.size
        while not (fit := self._fit(self._random_points(size), steps=150)).exact and size < most:
            size = min(size + 1 + size // 8, most)
        return selection.pruned(fit) if fit.exact else fit


def _leaves_structure(fit: Fit) -> bool:
    """Whether the residual's spectrum reaches far past where that of noise would end."""
    if fit.exact:
        return False
    rows, columns = fit.residual.shape
    edge = fit.error / rows * (1 + np.sqrt(rows / columns)) ** 2
    return bool(np.linalg.eigvalsh(fit.residual @ fit.residual.T)[-1] > STRUCTURED * edge)


def _trimmed(fit: Fit) -> Fit:
    """The fit without the components that a few sweeps of the others make up for."""
    count = 1 + fit.rank // 8
    while 0 < count < fit.rank:
        smaller = als.swept(selection.dropped(fit, count), LATER_SWEEPS)
        if is_better(smaller, fit):
            fit = smaller
        else:
            count //= 2
    return fit
