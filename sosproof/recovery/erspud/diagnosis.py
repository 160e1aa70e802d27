"""Why a search failed, and what to try."""

import math

import numpy as np

from sosproof.errors import RecoveryError
from sosproof.recovery.erspud.equilibration import EquilibratedSamples
from sosproof.recovery.erspud.search import RowSearch
from sosproof.recovery.erspud.whitening import ParsevalFrame

# Singular values below this share of the largest drown in the rounding of float32.
RANK_TOLERANCE = 2e-6
# A typical code is about 0.67 of the root mean square if Gaussian, and 0.49 if Laplacian.
NEARLY_SPARSE = 0.3
# If the rows found have fewer nonzeros than this, density is not what hid the others.
SPARSE = 0.35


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
        f"Y is rank-deficient: its {n} features have rank {rank} to about 6 digits, but "
        "ER-SpUD needs as many independent atoms as features. Drop the dependent features, "
        "add samples if some atom is never used, or use method='sos'."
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
    misses = search.misses
    scarce = p < 0.4 * usual_samples(n)
    blurred = misses.blurred > misses.loose + 2 * len(search.rows)
    if not scarce and (blurred or (misses.peak < NEARLY_SPARSE and not found + misses.loose)):
        return RecoveryError(
            f"{finding}: the data likely hold noise. Many codes are small but not zero, and "
            "ER-SpUD needs data exact to about 7 significant digits, and not centred. "
            "Use method='sos', which allows for noise."
        )
    if scarce or (found and np.mean([~row.zeros for row in search.basis]) < SPARSE):
        return too_few_samples(p, n, finding)
    return RecoveryError(
        f"{finding}: the codes are likely too dense. ER-SpUD needs uncentred samples that each "
        f"combine about √n ≈ {math.sqrt(n):.0f} or fewer of n atoms. Heavy noise looks the "
        "same. Use method='sos', which allows for both, and for more atoms than features."
    )
