"""Coordinates in which the samples are orthonormal, shared by all the linear programs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from sosproof.recovery.erspud.equilibration import EquilibratedSamples

# Past this condition number a double holds no usable digits of the weakest direction.
MAX_CONDITION = 1e12


@dataclass(frozen=True)
class ParsevalFrame:
    """`Q = weights[:, None] * samples.directions @ whitener` has orthonormal columns.

    A vector w stands for the row `Q @ w` of codes, one entry a sample.
    """

    samples: EquilibratedSamples
    Q: np.ndarray
    weights: np.ndarray
    whitener: np.ndarray

    @cached_property
    def single(self) -> np.ndarray:
        return self.Q.astype(np.float32)

    @cached_property
    def lengths(self) -> np.ndarray:
        return row_norms(self.Q)

    @cached_property
    def single_directions(self) -> np.ndarray:
        return (self.Q / self.lengths[:, None]).astype(np.float32)

    @cached_property
    def counts(self) -> np.ndarray:
        """The repeats of each sample, capped so that a few cannot outvote the rest."""
        return np.minimum(self.samples.counts, np.sort(self.samples.counts)[-self.Q.shape[1]])

    def cosines(self, W: np.ndarray) -> np.ndarray:
        """The codes of the unit rows W, each relative to the length of its sample."""
        return W @ self.Q.T / self.lengths

    def rounding(self, W: np.ndarray) -> np.ndarray:
        """The most that `cosines(W)` moves for each unit of relative error in the data."""
        gains = self.weights / self.lengths
        # A fitted row carries the error of the average sample to even the most precise.
        return np.outer(row_norms(W @ self.whitener.T), np.maximum(gains, gains.mean()))

    def noise(self, W: np.ndarray) -> np.ndarray:
        """The standard deviation of `cosines(W)`, for errors spread evenly over the tolerance."""
        gains = self.samples.noisiness * self.weights / self.lengths
        spreads = row_norms(W @ self.whitener.T * self.samples.tolerance) / np.sqrt(3)
        return np.outer(spreads, np.maximum(gains, gains.mean()))

    @cached_property
    def noise_gram(self) -> np.ndarray:
        """The part of QᵀQ that those errors make."""
        errors = self.samples.tolerance[:, None] * self.whitener
        return errors.T @ errors * np.sum((self.samples.noisiness * self.weights) ** 2) / 3

    @property
    def is_rounded(self) -> bool:
        return bool(self.samples.tolerance.any())


def row_norms(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def plain_frame(samples: EquilibratedSamples) -> ParsevalFrame | None:
    """The samples with the weights that they came with, or None if they lack full rank."""
    return _whitened(samples, _sizes(samples) * samples.counts)


def balanced_frame(samples: EquilibratedSamples) -> ParsevalFrame | None:
    """The samples weighted to about one length by Tyler's iteration, so that none dominates.

    Atoms of very unequal strength take many steps. With a rare atom the steps never settle,
    but magnify it without end; then the first few are kept.
    """
    starts = [_whitened(samples, np.ones(len(samples.counts)))]
    if starts[0] and np.ptp(np.quantile(samples.log_sizes, [0.1, 0.9])) > 3:
        # Sizes that vary this much may be the atoms' doing, and are then best left in.
        starts.append(_whitened(samples, _sizes(samples)))
    frame = early = min(filter(None, starts), key=_tyler_loss, default=None)
    if frame is None:
        return None
    for step in range(30):
        if frame.lengths.max() < 1.5 * frame.lengths.min():
            return frame
        Q = frame.Q / frame.lengths[:, None]
        frame = _orthonormalised(
            ParsevalFrame(samples, Q, frame.weights / frame.lengths, frame.whitener)
        )
        if step < 3:
            early = frame
        if np.linalg.norm(frame.whitener) * (frame.weights / frame.lengths).max() > MAX_CONDITION:
            break
    return early


def _sizes(samples: EquilibratedSamples) -> np.ndarray:
    return np.exp(np.maximum(samples.log_sizes - samples.log_sizes.max(initial=-np.inf), -25))


def _tyler_loss(frame: ParsevalFrame) -> float:
    stretch = np.log(frame.lengths / frame.weights).mean()
    return stretch - np.log(np.abs(np.diag(frame.whitener))).mean()


def _whitened(samples: EquilibratedSamples, weights: np.ndarray) -> ParsevalFrame | None:
    if len(weights) <= len(samples.units):
        return None
    weighted = samples.directions * weights[:, None]
    R = np.linalg.qr(weighted, mode="r")
    if lapack.dtrcon(R)[0] * MAX_CONDITION < 1:
        return None
    whitener = lapack.dtrtri(R)[0]
    # Unlike Householder's Q, this product keeps the relative accuracy of a small sample.
    return _orthonormalised(ParsevalFrame(samples, weighted @ whitener, weights, whitener))


def _orthonormalised(frame: ParsevalFrame) -> ParsevalFrame:
    Q, step = cholesky_qr(frame.Q)
    return ParsevalFrame(frame.samples, Q, frame.weights, frame.whitener @ step)


def cholesky_qr(M: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal Q and T with Q = M @ T, for an M that is well conditioned up to column scales."""
    T = lapack.dtrtri(np.linalg.cholesky(M.T @ M).T)[0]
    return M @ T, T
