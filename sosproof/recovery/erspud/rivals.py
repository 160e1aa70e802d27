"""Whether the data tell a basis of sparse rows from its rivals.

With continuous codes they do, as soon as every row is firm. With discrete codes, such as ±1,
a sum of two true rows cancels often and is firm too. There each row must beat every rival that
could take its place, by a margin that chance would not give.
"""

from dataclasses import dataclass

import numpy as np

from sosproof.recovery.erspud.frame import Frame, unit_rows
from sosproof.recovery.erspud.samples import fingerprint, runs
from sosproof.recovery.erspud.snap import Row

# Dense discrete codes have combinations that vanish on half of the samples, and none sparser.
DENSE = 0.45
# The odds of all the rivals together that a basis may leave: below that density, and above it.
MAX_ODDS, MAX_DENSE_ODDS = 1e-2, 1e-9
# Values are discrete if this share of them repeats the commonest value of their group.
REPEATS = 0.1


@dataclass(frozen=True)
class Verdict:
    """`sparser` holds vectors w of rows that beat a row of the basis."""

    clear: bool
    sparser: np.ndarray


@dataclass(frozen=True)
class Exchanges:
    """Rivals x_j − c x_i of the rows x_j, each with the c that cancels the most samples."""

    W: np.ndarray
    gained: np.ndarray
    lost: np.ndarray
    overlap: np.ndarray
    repeats: float


def judge(frame: Frame, basis: list[Row], others: list[Row], zero_share: float) -> Verdict:
    """Compare n independent rows with their pairwise combinations, and with the `others` found.

    `zero_share` is the share of the samples that were all zero, and so were left out.
    """
    W = np.array([row.w for row in basis])
    support = ~np.array([row.zeros for row in basis])
    codes = frame.cosines(W) * support
    error = max(row.error for row in basis)
    counts = frame.counts / _copies(frame, codes, error)
    density = float((support @ counts).max() / counts.sum() * (1 - zero_share))
    chance = min(density, 0.5) / 2

    # A rival gains at most the overlap of two supports, which settles most pairs at once.
    overlap = np.matmul(support * counts, support.T, dtype=np.float32).astype(np.float64)
    lost = np.diag(overlap)[:, None] - overlap
    odds = _odds(overlap, lost, chance)
    np.fill_diagonal(odds, 0)
    if odds.sum() < MAX_DENSE_ODDS and density < DENSE and not others:
        return Verdict(True, W[:0])

    doubtful = np.argwhere(odds > MAX_DENSE_ODDS / odds.size)
    rivals = _exchanges(W, codes, counts, doubtful, error)
    beaten = rivals.gained > rivals.lost
    repeats = _repeated_sizes(frame, codes, error)
    if repeats < REPEATS and rivals.repeats < REPEATS and not others:
        return Verdict(True, W[:0])
    ternary = repeats == 1
    # Codes of one size would show a second size in a rival that cancels only part of an overlap.
    plausible = (rivals.gained >= rivals.lost) | (rivals.gained == rivals.overlap) | (not ternary)
    total = _odds(rivals.gained, rivals.lost, chance)[plausible].sum()
    total += _odds_of_others(W, support, counts, others, chance)
    limit = MAX_ODDS if density < DENSE else MAX_DENSE_ODDS * ternary
    return Verdict(bool(total < limit), unit_rows(rivals.W[beaten]))


def _odds(gained: np.ndarray, lost: np.ndarray, chance: float) -> np.ndarray:
    """The likelihood ratio of a rival that gains and loses so many zeros, or 1 if it is no worse.

    Each nonzero more costs the factor `chance`, or more if the counts show it to be likelier.
    """
    factor = np.clip(gained / np.maximum(lost, 1), chance, 1)
    return np.exp(np.log(factor) * np.maximum(lost - gained, 0))


def _odds_of_others(
    W: np.ndarray, support: np.ndarray, counts: np.ndarray, others: list[Row], chance: float
) -> float:
    if not others:
        return 0.0
    rival_support = ~np.array([row.zeros for row in others])
    replaces = np.abs(np.linalg.solve(W.T, np.array([row.w for row in others]).T)) > 1e-2
    gained = (support * counts) @ ~rival_support.T
    lost = (~support * counts) @ rival_support.T
    return float(_odds(gained, lost, chance)[replaces].sum())


def _exchanges(
    W: np.ndarray, codes: np.ndarray, counts: np.ndarray, pairs: np.ndarray, error: float
) -> Exchanges:
    rivals = W[pairs[:, 1]]
    gained, lost, overlap = np.zeros((3, len(pairs)))
    repeated = compared = 0
    for k, (i, j) in enumerate(pairs):
        used = np.flatnonzero(codes[i])
        both = used[codes[j, used] != 0]
        overlap[k] = counts[both].sum()
        lost[k] = counts[used].sum() - overlap[k]
        if len(both):
            angles = np.arctan(codes[j, both] / codes[i, both])
            equal = _commonest(angles, counts[both], _tolerance(error, len(W)))
            gained[k] = counts[both[equal]].sum()
            rivals[k] -= np.tan(angles[equal].mean()) * W[i]
            repeated += len(equal) - 1
            compared += len(both) - 1
    return Exchanges(rivals, gained, lost, overlap, repeated / max(compared, 1))


def _repeated_sizes(frame: Frame, codes: np.ndarray, error: float) -> float:
    """The share of the nonzero codes, as the user scaled them, that have their row's usual size."""
    log_scales = np.log(frame.lengths / frame.weights) + frame.samples.log_sizes
    repeated = compared = 0
    for row in codes:
        used = np.flatnonzero(row)
        sizes = np.log(np.abs(row[used])) + log_scales[used]
        repeated += len(_commonest(sizes, np.ones(len(used)), _tolerance(error, len(codes)))) - 1
        compared += len(used) - 1
    return repeated / max(compared, 1)


def _copies(frame: Frame, codes: np.ndarray, error: float) -> int:
    """How often the rarest direction occurs. Copying every sample, at any scale, adds nothing."""
    keys = np.abs(fingerprint(unit_rows(codes.T)))
    return int(runs(np.repeat(keys, frame.counts), _tolerance(error, len(codes)))[1].min())


def _commonest(values: np.ndarray, counts: np.ndarray, tolerance: float) -> np.ndarray:
    """Indices of the heaviest group of values within `tolerance` of one another."""
    order = np.argsort(values)
    ends = np.searchsorted(values[order], values[order] + tolerance, side="right")
    mass = np.concatenate([[0], np.cumsum(counts[order])])
    start = (mass[ends] - mass[:-1]).argmax()
    return order[start : ends[start]]


def _tolerance(error: float, n: int) -> float:
    """The relative error of a typical nonzero code, with room to spare."""
    return 4 * np.sqrt(n) * error + 1e-12
