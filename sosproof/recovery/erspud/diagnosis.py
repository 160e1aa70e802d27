"""Why a search failed, and what to try."""

import math

import numpy as np

from sosproof.errors import RecoveryError
from sosproof.recovery.erspud.equilibration import EquilibratedSamples, fingerprint, runs
from sosproof.recovery.erspud.identifiability import LONE_USES
from sosproof.recovery.erspud.search import RowSearch
from sosproof.recovery.erspud.whitening import ParsevalFrame

# Singular values below this share of the largest drown in the rounding of float32.
RANK_TOLERANCE = 2e-6
# A typical code is about 0.67 of the root mean square if Gaussian, and 0.49 if Laplacian.
NEARLY_SPARSE = 0.3
# If the rows found have fewer nonzeros than this, density is not what hid the others.
SPARSE = 0.35
# The largest error, relative to the root mean square code, at which a search is worth starting.
MAX_NOISE = 0.05
# A mean below this share of its standard error was made zero.
CENTRED = 1e-3
# An offset shows as one sample, that with no atoms, which has this many repeats more than
# twice those of any other.
OFFSET_REPEATS = 3


class TooCoarse(RecoveryError):
    """The tolerance leaves too few digits."""


def usual_samples(n: int) -> int:
    """The number of samples that is enough for n atoms, in practice."""
    return max(math.ceil(5 * n * math.log(n)), 10 * n)


def too_few_samples(p: int, n: int, finding: str = "ER-SpUD cannot start") -> RecoveryError:
    return RecoveryError(
        f"{finding}: there are likely too few samples. Y has {p} distinct nonzero samples of "
        f"{n} features. Collect {max(usual_samples(n), 2 * p)} or more, so that every atom is "
        "used by several. Check too that the samples are the rows, and were not centred."
    )


def rank_deficient(rank: int, n: int) -> RecoveryError:
    return RecoveryError(
        f"Y is rank-deficient, or nearly so: its {n} features have rank {rank} to about 6 digits. "
        "learn_dictionary(Y, method='erspud', tolerance=...) drops the directions that are "
        "within the tolerance of zero."
    )


def all_zero(tolerance: np.ndarray) -> RecoveryError:
    if tolerance.any():
        return _too_coarse(tolerance, "no sample stands out from zero")
    return RecoveryError("Y is rank-deficient: every sample is zero.")


def _too_coarse(tolerance: np.ndarray, sign: str) -> TooCoarse:
    return TooCoarse(
        f"If the values are rounded or off by up to {tolerance.max():.2g}, that is too coarse for "
        f"ER-SpUD: {sign}. Save them with more digits, or use method='sos'."
    )


def with_digits(frames: list[ParsevalFrame], tolerance: np.ndarray) -> list[ParsevalFrame]:
    """The frames that are worth a search. Balancing magnifies the errors along a rare atom."""
    noises = [math.sqrt(np.trace(frame.noise_gram) / len(tolerance)) for frame in frames]
    if min(noises) > MAX_NOISE:
        raise _too_coarse(tolerance, f"the errors reach about {min(noises):.0%} of a code")
    return [frame for frame, noise in zip(frames, noises) if noise <= MAX_NOISE]


def require_line(rows: np.ndarray, tolerance: np.ndarray) -> None:
    """Samples on one line give an atom, unless they are one sample or their errors hide more."""
    if len(rows) < LONE_USES or np.all(np.abs(rows - rows[0]) <= 2 * tolerance):
        raise too_few_samples(1, rows.shape[1])
    if tolerance.max() > MAX_NOISE**2 * np.abs(rows).max():
        raise _too_coarse(tolerance, "only one direction stands out from the errors")


def shifted(Y: np.ndarray, tolerance: np.ndarray) -> RecoveryError | None:
    """The error to raise if the samples were centred, or have an offset."""
    rows = Y.astype(np.float64)
    peak = np.abs(rows).max()
    rows /= peak
    chance = (CENTRED * rows.std(axis=0) + 3 * tolerance / peak) / math.sqrt(len(Y))
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    if len(distinct) < usual_samples(Y.shape[1]) / 2 or not distinct.any(axis=1).all():
        return None
    if np.all(np.abs(rows.mean(axis=0)) <= chance):
        cause = "the samples were centred. Pass them as they were before"
    elif counts.max() >= OFFSET_REPEATS + 2 * np.sort(counts)[-2]:
        cause = f"the samples likely have an offset, since {counts.max()} are equal. Subtract it"
    else:
        return None
    return RecoveryError(
        f"ER-SpUD needs codes that are exactly zero, but {cause}, or use method='sos'."
    )


def require_frame(frame: ParsevalFrame | None, samples: EquilibratedSamples) -> ParsevalFrame:
    """The frame of `samples`, or the reason why they have none."""
    if frame is not None:
        return frame
    p, n = samples.directions.shape
    if 0 < p <= n:
        raise too_few_samples(p, n)
    if (rank := numerical_rank(samples)) < n:
        raise rank_deficient(rank, n)
    raise RecoveryError(
        "The samples differ so much in size that the small ones do not count. "
        "Scale each to length 1."
    )


def numerical_rank(samples: EquilibratedSamples) -> int:
    return int(np.linalg.matrix_rank(samples.directions, rtol=RANK_TOLERANCE))


def explain(search: RowSearch) -> RecoveryError:
    """The likeliest cause of a search's failure."""
    p, n, found = search.p, search.n, len(search.basis)
    if (rank := numerical_rank(search.frame.samples)) < n:
        return rank_deficient(rank, n)
    finding = f"ER-SpUD found {found} of {n} sparse rows"
    if found == n:
        finding += ", but others are about as sparse"
    samples = search.frame.samples
    lines = np.count_nonzero(runs(np.abs(fingerprint(samples.directions)), 1e-12)[1] > 2)
    if n < lines < p / LONE_USES:
        return RecoveryError(
            f"{finding}: there are likely more atoms than the {n} dimensions that the samples "
            f"span, since {lines} directions occur on their own. Use method='sos'."
        )
    misses = search.misses
    scarce = p < 0.4 * usual_samples(n)
    blurred = misses.blurred > misses.loose + 2 * len(search.rows)
    peaked = misses.peak < NEARLY_SPARSE and not found + misses.loose
    discrete = samples.counts.max() > 2 * np.median(samples.counts)  # noise repeats no sample
    if not scarce and not discrete and (blurred or peaked):
        return RecoveryError(
            f"{finding}: the data likely hold noise. Many codes are small but not zero. If the "
            "entries are off by a known small amount, pass it as the tolerance. Otherwise use "
            "method='sos', which allows for noise."
        )
    if scarce or (found and np.mean([~row.zeros for row in search.basis]) < SPARSE):
        return too_few_samples(p, n, finding)
    return RecoveryError(
        f"{finding}: the codes are likely too dense. ER-SpUD needs uncentred samples that each "
        f"combine about √n ≈ {math.sqrt(n):.0f} or fewer of n atoms. Heavy noise looks the "
        "same, and so do more atoms than features. Use method='sos', which allows for all three."
    )
