"""Whether the data tell a basis of sparse rows from its rivals.

With continuous codes they do, as soon as every row is firm. With discrete codes, such as ±1,
a sum of two true rows cancels often and is firm too. There each row must beat every rival that
could take its place, by a margin that chance would not give.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from sosproof.recovery.erspud import collinear
from sosproof.recovery.erspud.supports import SparseRow, stands_on
from sosproof.recovery.erspud.whitening import ParsevalFrame
from sosproof.recovery.rows import unit_rows

# Dense discrete codes have combinations that vanish on half of the samples, and none sparser.
DENSE = 0.45
# The odds of all the rivals together that a basis may leave: below that density, and above it.
MAX_ODDS, MAX_DENSE_ODDS = 1e-2, 1e-4
# A basis is wrong about as often as its odds say, so above these it is not called reliable.
RELIABLE_ODDS = 1e-4
NEGLIGIBLE = 1e-9
# How many samples it takes to show that two rows cancel more often than their density suggests.
PRIOR = 20
# Values are discrete if this share of them repeats the commonest value of their group.
REPEATS = 0.1
# Copies of any n samples look like atoms used one at a time, so that takes this many uses of each.
LONE_USES = 10
# Among this few distinct samples, chance can leave a sum of three rows of ±1 codes with one size.
FEW_PATTERNS = 60


@dataclass(frozen=True)
class Identifiability:
    """`sparser` holds vectors w of rows that beat a row of the basis.

    A basis that is `clear` is the answer, and it is reliable unless its lead is `narrow`.
    """

    clear: bool
    sparser: np.ndarray
    narrow: bool = False


@dataclass(frozen=True)
class Exchanges:
    """Rivals x_j − c x_i of the rows x_j, each with the c that cancels the most samples."""

    W: np.ndarray
    gained: np.ndarray
    lost: np.ndarray
    overlap: np.ndarray
    repeats: float


def judge(
    frame: ParsevalFrame, basis: list[SparseRow], others: list[SparseRow], zero_share: float
) -> Identifiability:
    """Compare n independent rows with their pairwise combinations, and with the `others` found.

    `zero_share` is the share of the samples that were all zero, and so were left out.
    """
    W = np.array([row.w for row in basis])
    support = ~np.array([row.zeros for row in basis])
    codes = frame.cosines(W) * support
    tolerance = max(map(_tolerance, basis))
    mixed = support.sum(axis=0) > 1
    if not mixed.any() and frame.samples.counts.sum() < LONE_USES * len(W):
        return Identifiability(False, W[:0])
    labels = collinear.direction_labels(codes.T, tolerance)
    # Any n of n + 1 directions are a basis, so the last had better be no habit.
    if 2 < len(W) == labels.max() and frame.samples.counts[mixed].sum() > 1:
        return Identifiability(False, W[:0])
    evidence = collinear.originals(labels, mixed)
    # In the plane all zeros of a row are parallel, and only their counts can decide.
    if len(W) > 2 and not evidence.all() and not all(stands_on(frame, r, evidence) for r in basis):
        return Identifiability(False, W[:0])
    counts = frame.counts / collinear.copies(labels, frame.counts, len(W))
    density = float((support @ counts).mean() / counts.sum() * (1 - zero_share))
    chance = min(density, 0.5) / 2
    doubtful = _doubtful_pairs(support, counts, chance)
    if not len(doubtful) and density < DENSE and not others:
        return Identifiability(True, W[:0])

    rivals = _exchanges(W, codes, counts, doubtful, tolerance)
    repeats = _repeated_sizes(frame, basis, tolerance)
    copied_plane = len(W) == 2 and evidence.mean() < 0.6
    # In precise data chance gives hardly a repeat, so a few already show discrete codes.
    if max(repeats, rivals.repeats) < min(REPEATS, 0.01 + 100 * tolerance) and not copied_plane:
        clear = bool((rivals.lost > np.maximum(rivals.gained, 1)).all())
        odds = 0.0
    else:
        # If each row has one size of code, as with ±1, a rival with two sizes is no candidate.
        one_size = repeats == 1 and not _has_complementary_rows(support)
        plausible = (rivals.gained == rivals.overlap) | (not one_size)
        others = [row for row in others if not one_size or has_one_size(frame, row)]
        # Under independent random signs the odds are known, and need no allowance.
        signed = one_size and density < DENSE and _has_mixed_signs(codes)
        gained, lost = np.hstack(
            [
                (rivals.gained[plausible], rivals.lost[plausible]),
                _trades(W, support, counts, others),
                _triples(np.sign(codes), counts) if one_size else np.empty((2, 0)),
            ]
        )
        if signed:
            odds = np.sum((chance / (1 - density)) ** np.maximum(lost - gained, 0))
        else:
            odds = _odds(gained, lost, chance).sum()
        clear = bool(odds < (MAX_ODDS if density < DENSE else MAX_DENSE_ODDS * one_size))
    sparser = unit_rows(rivals.W[(rivals.gained > rivals.lost) & (not clear)])
    return Identifiability(clear, sparser, narrow=bool(odds > RELIABLE_ODDS))


def has_one_size(frame: ParsevalFrame, row: SparseRow) -> bool:
    """Whether all the nonzero codes of the row have one magnitude, as ±1 codes do."""
    return _repeated_sizes(frame, [row], _tolerance(row)) == 1


def _tolerance(row: SparseRow) -> float:
    """The relative error of a typical nonzero code, with room to spare."""
    return float(8 * np.sqrt(len(row.w)) * row.error + 1e-6)


def _has_mixed_signs(codes: np.ndarray) -> bool:
    return bool(np.all((codes > 0).any(axis=1) & (codes < 0).any(axis=1)))


def _has_complementary_rows(support: np.ndarray) -> bool:
    """Whether every sample uses exactly one of some two rows, as x + y and x − y of dense ±1s."""
    patterns = {row.tobytes() for row in support}
    return any(row.tobytes() in patterns for row in ~support)


def _doubtful_pairs(support: np.ndarray, counts: np.ndarray, chance: float) -> np.ndarray:
    """The pairs (i, j) that matter, given that x_j − c x_i gains at most their overlap."""
    overlap = np.matmul(support * counts, support.T, dtype=np.float32).astype(np.float64)
    odds = _odds(overlap, np.diag(overlap)[:, None] - overlap, chance)
    np.fill_diagonal(odds, 0)
    return np.argwhere(odds > NEGLIGIBLE / odds.size)


def _odds(gained: np.ndarray, lost: np.ndarray, chance: float) -> np.ndarray:
    """The likelihood ratio of a rival that gains and loses so many zeros, or 1 if it is no worse.

    Each nonzero more costs the factor `chance`, or more if the counts show it to be likelier.
    """
    factor = np.clip((gained + PRIOR * chance) / (lost + PRIOR), chance, 1)
    return np.exp(np.log(factor) * np.maximum(lost - gained, 0))


def _trades(
    W: np.ndarray, support: np.ndarray, counts: np.ndarray, others: list[SparseRow]
) -> np.ndarray:
    """The zeros gained and those lost by each exchange of a row for one of the `others`."""
    if not others:
        return np.empty((2, 0))
    rival_support = ~np.array([row.zeros for row in others])
    replaces = np.abs(np.linalg.solve(W.T, np.array([row.w for row in others]).T)) > 1e-2
    gained = (support * counts) @ ~rival_support.T
    lost = (~support * counts) @ rival_support.T
    return np.array([gained[replaces], lost[replaces]])


def _triples(signs: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """As `_trades`, for each x ± y ± z whose codes are ±1 too, in place of the densest of them."""
    if len(signs) < 3 or len(counts) > FEW_PATTERNS:
        return np.empty((2, 0))
    rows = signs.astype(np.int8)[list(itertools.combinations(range(len(signs)), 3))]
    sums = np.array([(1, 1, 1), (1, 1, -1), (1, -1, 1), (1, -1, -1)], np.int8) @ rows
    triple, choice = np.nonzero(np.abs(sums).max(axis=2) == 1)
    members, rival = rows[triple] != 0, sums[triple, choice] != 0
    densest = members[np.arange(len(triple)), (members @ counts).argmax(axis=1)]
    return np.array([(densest & ~rival) @ counts, (~densest & rival) @ counts])


def _exchanges(
    W: np.ndarray, codes: np.ndarray, counts: np.ndarray, pairs: np.ndarray, tolerance: float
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
            equal = _commonest(angles, counts[both], tolerance)
            gained[k] = counts[both[equal]].sum()
            rivals[k] -= np.tan(angles[equal].mean()) * W[i]
            repeated += len(equal) - 1
            compared += len(both) - 1
    return Exchanges(rivals, gained, lost, overlap, repeated / max(compared, 1))


def _repeated_sizes(frame: ParsevalFrame, rows: list[SparseRow], tolerance: float) -> float:
    """The share of the nonzero codes, as the user scaled them, that have their row's usual size."""
    log_scales = frame.samples.log_sizes - np.log(frame.weights)
    repeated = compared = 0
    for row in rows:
        used = np.flatnonzero(~row.zeros)
        sizes = np.log(np.abs(frame.Q[used] @ row.w)) + log_scales[used]
        repeated += len(_commonest(sizes, np.ones(len(used)), tolerance)) - 1
        compared += len(used) - 1
    return repeated / max(compared, 1)


def _commonest(values: np.ndarray, counts: np.ndarray, tolerance: float) -> np.ndarray:
    """Indices of the heaviest group of values within `tolerance` of one another."""
    order = np.argsort(values)
    ends = np.searchsorted(values[order], values[order] + tolerance, side="right")
    mass = np.concatenate([[0], np.cumsum(counts[order])])
    start = (mass[ends] - mass[:-1]).argmax()
    return order[start : ends[start]]
