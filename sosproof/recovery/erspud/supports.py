"""From approximate solutions of the programs to rows with exact zeros."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import gammaln

from sosproof.recovery.erspud.whitening import ParsevalFrame, row_norms
from sosproof.recovery.rows import unit_rows

# Relative errors that count as rounding: of float32 or 8 digits, and of float64.
SINGLE, DOUBLE = 2.5e-7, 1e-14
# However ill-conditioned the data, a code is not zero above this share of its sample's length.
LARGEST_ZERO = 2e-3
# In data with a tolerance, a code is zero within this many standard deviations of its error,
# but not above this share of the root mean square code.
DEVIATIONS, LARGEST_ROUNDED_ZERO = 5.0, 0.1
# An error that well-conditioned float32 data stay below.
SMALL_ERROR = 1e-6
# The log of the number of rows with such zeros that dense codes may be expected to show.
LOG_CHANCE = -9.0
# A sample is indispensable to a fit if its leverage is this close to 1.
FIRMNESS = 1e-4
# In each direction, the zeros of a firm row have this many times the energy of their errors.
NOISE_MARGIN = 9.0
# The levels from which a row that is not firm is trimmed again.
SECOND_LEVELS = (0.02, 0.1)
# What counts as a small code in a rough solution of a program, and in an accurate one.
WIDE, NARROW = 0.25, 0.01


@dataclass(frozen=True)
class SparseRow:
    """The row of codes `frame.Q @ w`, whose `zeros` hold to the relative error `error`."""

    w: np.ndarray
    zeros: np.ndarray
    error: float
    nonzeros: int
    precise: bool  # Whether the zeros hold to double precision.


@dataclass
class Misses:
    """What the candidates that gave no row looked like; it explains a failure."""

    loose: int = 0  # Rows with exact zeros, too few to fix them.
    blurred: int = 0  # Rows with very many small codes that are not zero.
    peak: float = 1.0  # The smallest typical code, relative to the root mean square.


def settle(
    frame: ParsevalFrame, W: np.ndarray, steps: int, small: float = WIDE
) -> tuple[np.ndarray, np.ndarray]:
    """Pull each row's small codes toward zero by hard thresholding, in single precision.

    At first a code is small below the share `small` of the root mean square. Returns the rows
    whose small codes are too many for chance, best first, and their levels.
    """
    Q, directions = frame.single, frame.single_directions
    lengths = frame.lengths.astype(np.float32)
    W = W.astype(np.float32)
    levels = np.full(len(W), small / np.sqrt(Q.shape[1]), np.float32)
    for _ in range(steps):
        codes = W @ directions.T
        below = np.abs(codes) <= levels[:, None]
        codes *= below
        count = np.count_nonzero(below, axis=1)
        spread = row_norms(codes) / np.sqrt(count + 1, dtype=np.float32)
        levels = np.clip(2.5 * spread, 1e-6, levels)
        W = unit_rows(W - np.float32(1.3) * ((codes * lengths) @ Q))
    count = np.count_nonzero(np.abs(W @ directions.T) <= levels[:, None], axis=1)
    chance = _log_chance(frame.Q.shape, count, levels)
    keep = np.argsort(chance)[: np.count_nonzero(chance < 0)]
    return unit_rows(W[keep].astype(np.float64)), levels[keep].astype(np.float64)


def snap(
    frame: ParsevalFrame, W: np.ndarray, levels: np.ndarray, misses: Misses
) -> list[SparseRow]:
    """The rows near W that have exact zeros, too many for chance, and are fixed by them."""
    firm, loose, inexact = _snap_once(frame, W, levels)
    misses.blurred += _count_blurred(frame, inexact)
    # A row may keep a trace of a seldom used atom, whose few samples were all trimmed as outliers.
    for level in SECOND_LEVELS:
        if len(loose):
            more, loose, _ = _snap_once(frame, loose, np.full(len(loose), level))
            firm += more
    misses.loose += len(loose)
    return firm


def _snap_once(
    frame: ParsevalFrame, W: np.ndarray, levels: np.ndarray
) -> tuple[list[SparseRow], np.ndarray, np.ndarray]:
    """The firm rows, the vectors w of the other exact rows, and those of the inexact ones."""
    W, zeros, exact = _trim(frame, W, levels, SINGLE, keep=0.6)
    inexact = W[~exact]
    exact &= _log_chance(frame.Q.shape, zeros.sum(axis=1), _errors(frame, W, zeros)) < LOG_CHANCE
    W, zeros = W[exact], zeros[exact]
    errors = _errors(frame, W, zeros)
    # In data exact to double precision, a code as small as float32's rounding is still no zero.
    precise = errors <= DOUBLE * frame.rounding(W).max(axis=1)
    precise &= not frame.is_rounded
    rough = np.flatnonzero(~precise & (not frame.is_rounded))
    fine_W, fine_zeros, fine = _trim(frame, W[rough], errors[rough] / 2, DOUBLE, keep=0.85)
    for i, w, mask in zip(rough[fine], fine_W[fine], fine_zeros[fine]):
        # Only float32's own rounding, in a few features, may be needed to make a row firm.
        if errors[i] > SMALL_ERROR or _is_firm(frame, w, mask):
            W[i], zeros[i], precise[i] = w, mask, True
    rows = map(SparseRow, W, zeros, _errors(frame, W, zeros), ~zeros @ frame.counts, precise)
    firm = np.array([_is_firm(frame, w, mask) for w, mask in zip(W, zeros)], bool)
    return list(itertools.compress(rows, firm)), W[~firm], inexact


def stands_on(frame: ParsevalFrame, row: SparseRow, samples: np.ndarray) -> bool:
    """Whether the row would have been accepted for its zeros among the masked `samples` alone."""
    zeros = row.zeros & samples
    chance = _log_chance((samples.sum(), len(row.w)), zeros.sum(), np.array(row.error))
    return bool(chance < LOG_CHANCE) and _is_firm(frame, row.w, zeros)


def zero_levels(frame: ParsevalFrame, W: np.ndarray, precision: float) -> np.ndarray:
    """Up to where each of `frame.cosines(W)` is zero, in data with this relative error."""
    rounding = frame.rounding(W)
    # A row that rounding to float32 would swamp can only come from more precise data.
    swamped = SINGLE * rounding.mean(axis=1, keepdims=True) > 10 * LARGEST_ZERO
    levels = np.minimum(precision * rounding, np.where(swamped, SMALL_ERROR, LARGEST_ZERO))
    if not frame.is_rounded:
        return levels
    largest = LARGEST_ROUNDED_ZERO / np.sqrt(W.shape[1])
    return np.maximum(levels, np.minimum(DEVIATIONS * frame.noise(W), largest))


def _trim(
    frame: ParsevalFrame, W: np.ndarray, levels: np.ndarray, precision: float, keep: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Trimmed least squares, lowering each row's level until its small codes are rounding.

    A row is given up once fewer than the share `keep` of its small codes remain. Returns the
    rows, their small codes, and whether those are zero to the relative error `precision`.
    """
    W, levels = W.copy(), levels.copy()
    floors = zero_levels(frame, W, precision)
    codes = frame.cosines(W)
    zeros = np.abs(codes) <= np.maximum(levels[:, None], floors)
    fewest = np.maximum(keep * zeros.sum(axis=1) - 1, W.shape[1])
    exact = np.zeros(len(W), bool)
    live = np.arange(len(W))
    for _ in range(12):
        if not len(live):
            break
        fitted = zeros[live]
        W[live] = _fit(frame, W[live], codes * fitted, fitted)
        codes = frame.cosines(W[live])
        spread = row_norms(codes * fitted) / np.sqrt(fitted.sum(axis=1) + 1)
        levels[live] = np.minimum(2.5 * spread, levels[live] / 2)
        sizes = np.abs(codes)
        rounded = sizes <= floors[live]
        zeros[live] = rounded | (sizes <= levels[live, None])
        exact[live] = (rounded == fitted).all(axis=1) & (rounded == zeros[live]).all(axis=1)
        going = ~exact[live] & (zeros[live].sum(axis=1) >= fewest[live])
        live, codes = live[going], codes[going]
    return W, zeros, exact


def _fit(
    frame: ParsevalFrame, W: np.ndarray, residuals: np.ndarray, zeros: np.ndarray
) -> np.ndarray:
    """Move each row to the null vector of its `zeros`, as a correction so as to lose no digits."""
    steps = (residuals * frame.lengths) @ frame.Q
    for step, w, mask in zip(steps, W, zeros):
        # The ridge lets the fit stay where it is along directions that the zeros leave free.
        step[:] = lapack.dposv(_gram(frame, w, mask, 1e-10), step, lower=True, overwrite_a=True)[1]
    return unit_rows(W - steps)


def _gram(frame: ParsevalFrame, w: np.ndarray, zeros: np.ndarray, shift: float) -> np.ndarray:
    """Q[zeros]ᵀ Q[zeros] + w wᵀ + shift I, from the support alone, as QᵀQ = I."""
    support = frame.Q[~zeros]
    gram = w[:, None] * w
    gram -= support.T @ support
    gram.flat[:: len(w) + 1] += 1 + shift
    return gram.T


def _is_firm(frame: ParsevalFrame, w: np.ndarray, zeros: np.ndarray) -> bool:
    """Whether the zeros fix w up to scale, and still do with any one of them left out.

    With continuous codes, almost surely only a true row passes: samples that are each in the
    span of the others span a coordinate subspace of the codes.
    """
    # Most rows pass by the bound: leverage ≤ squared length / least eigenvalue.
    shift = frame.lengths.max() ** 2 / (1 - FIRMNESS)
    # Errors in the data would seem to fix every direction.
    noise = NOISE_MARGIN * frame.noise_gram if frame.is_rounded else 0
    if not lapack.dpotrf(_gram(frame, w, zeros, -shift) - noise, lower=True, overwrite_a=True)[1]:
        return True
    values, vectors = np.linalg.eigh(_gram(frame, w, zeros, 0) - noise)
    if values[0] < 1e-6:
        return False
    suspects = frame.Q[zeros & (frame.lengths**2 > values[0] * (1 - FIRMNESS))]
    return bool(((suspects @ vectors) ** 2 @ (1 / values) < 1 - FIRMNESS).all())


def _count_blurred(frame: ParsevalFrame, W: np.ndarray) -> int:
    level = np.array(0.03 / np.sqrt(W.shape[1]))
    count = np.count_nonzero(np.abs(frame.cosines(W)) < level, axis=1)
    return int(np.count_nonzero(_log_chance(frame.Q.shape, count, level) < LOG_CHANCE))


def _errors(frame: ParsevalFrame, W: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    return np.abs(frame.cosines(W) * zeros).max(axis=1, initial=1e-16)


def _log_chance(shape: tuple[int, ...], count: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The log of how many rows with `count` codes below `levels` dense data would have.

    A row can be made to vanish on any n − 1 samples, so only the others are evidence.
    """
    p, n = shape
    subsets = gammaln(p + 1) - gammaln(count + 1) - gammaln(p - count + 1)
    return subsets + np.maximum(count - n + 1, 0) * np.log(np.minimum(levels * np.sqrt(n), 1))
