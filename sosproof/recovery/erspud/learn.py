"""The default ER-SpUD: which samples, weights and pairs to try, and in what order."""

from typing import Any

import numpy as np

from sosproof.errors import InputError, RecoveryError
from sosproof.recovery import checks
from sosproof.recovery.erspud import diagnosis
from sosproof.recovery.erspud.equilibration import distinct_samples, influential
from sosproof.recovery.erspud.least_squares import atoms_of, error_bounds
from sosproof.recovery.erspud.rank import DOUBLE_ROUNDING, SINGLE_ROUNDING, spanning_features
from sosproof.recovery.erspud.rounding import rounding_errors, stated_tolerance
from sosproof.recovery.erspud.search import RowSearch
from sosproof.recovery.erspud.whitening import balanced_frame, plain_frame
from sosproof.recovery.rows import signed

MAX_FEATURES = 1200
# The second, larger subset of the samples is cut to this many entries.
SUBSET_ENTRIES = 2**23
# By default, fruitless pairs are tried until they have cost this many entries of Y.
FALLBACK_ENTRIES = 5e7
# A sample that stays within this many tolerances of zero says too little, and counts as zero.
FAINT = 10
# Rounding by this share of a feature's peak is no worse than float32's, and needs no tolerance.
FINE = 1e-7


def learn_erspud(
    Y: np.ndarray,
    rng: np.random.Generator,
    n_atoms: int | None = None,
    *,
    tolerance: Any = None,
    max_pairs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The independent unit atoms in which the rows of Y are sparse, and a bound on each 1 − Cor.

    Y is a finite real matrix, whose entries are off by at most `tolerance`; by default, by what
    their digits show. The search gives up once `max_pairs` pairs in a row have brought nothing,
    or by default after a fixed amount of work. It then raises `RecoveryError`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 3)) * (rng.random((60, 3)) < 0.3)
    >>> atoms, _ = learn_erspud(X @ [[3, 4, 0], [0, 3, 4], [0, 0, 1]], rng)
    >>> sorted((atoms.round(9) + 0).tolist())
    [[0.0, 0.0, 1.0], [0.0, 0.6, 0.8], [0.6, 0.8, 0.0]]
    """
    n = Y.shape[1]
    if max_pairs is not None:
        max_pairs = checks.positive_count(max_pairs, "max_pairs")
    if n > MAX_FEATURES:
        raise InputError(
            f"Y has {n} features, but ER-SpUD takes at most {MAX_FEATURES}. "
            "Check that the samples are the rows."
        )
    if n == 1 and Y.any():
        return np.ones((1, 1)), np.zeros(1)
    if tolerance is not None:
        return _learn(Y, stated_tolerance(tolerance, n), n_atoms, max_pairs, rng)
    if n_atoms in (None, n) and (atoms := _first_try(Y, rng)) is not None:
        return atoms, np.zeros(n)
    rounding, exact = rounding_errors(Y), np.zeros(n)
    if np.all(rounding <= FINE * np.maximum(Y.max(axis=0), -Y.min(axis=0).astype(float))):
        return _learn(Y, exact, n_atoms, max_pairs, rng)
    try:
        return _learn(Y, rounding, n_atoms, max_pairs, rng)
    except (InputError, diagnosis.TooCoarse) as error:
        if_rounded = str(error)
    try:  # short numbers, such as small integers, may well be exact
        return _learn(Y, exact, n_atoms, max_pairs, rng)
    except RecoveryError as error:
        raise RecoveryError(f"{if_rounded} Taking the values as exact: {error}") from None


def _enough(n: int) -> int:
    return 200 + 3 * diagnosis.usual_samples(n) // 2


def _first_try(Y: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """The usual case, quickly: exact data of full rank, and likely pairs of a random subset."""
    nonzero, n = np.flatnonzero(Y.any(axis=1)), Y.shape[1]
    if len(nonzero) <= n:
        return None
    zero_share = 1 - len(nonzero) / len(Y)
    if len(nonzero) > 2 * _enough(n):
        nonzero = rng.choice(nonzero, _enough(n), replace=False)
    if not (frame := balanced_frame(distinct_samples(Y[nonzero]))):
        return None
    search = RowSearch(frame, zero_share)
    search.try_likely_pairs(rng)
    return atoms_of(frame, search.basis) if search.solved and not search.narrow else None


def _clear_of_zero(Y: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """The indices of the samples that are not zero, nor so faint that errors would swamp them."""
    if not tolerance.any():
        return np.flatnonzero(Y.any(axis=1))
    return np.flatnonzero((np.abs(Y) > FAINT * tolerance).any(axis=1))


def _learn(
    Y: np.ndarray,
    tolerance: np.ndarray,
    n_atoms: int | None,
    max_pairs: int | None,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Reduce the samples to independent features, and search them thoroughly."""
    n = Y.shape[1]
    nonzero = _clear_of_zero(Y, tolerance)
    if not len(nonzero):
        raise diagnosis.all_zero(tolerance)
    zero_share = 1 - len(nonzero) / len(Y)
    if max_pairs is None:
        size = max(min(20 * _enough(n), SUBSET_ENTRIES // n), 2 * _enough(n))
        nonzero = influential(Y, nonzero, size, rng)
    rows = Y[nonzero]
    relative = SINGLE_ROUNDING if rounding_errors(rows).any() else DOUBLE_ROUNDING
    kept, lift = spanning_features(distinct_samples(rows, tolerance), relative)
    if n_atoms not in (None, len(kept)):
        raise InputError(
            f"n_atoms={n_atoms}, but the samples span {len(kept)} dimensions, and ER-SpUD finds a "
            "square dictionary of those. Leave n_atoms out, or use method='sos'."
        )
    if len(kept) == 1:
        diagnosis.require_line(rows.astype(np.float64), tolerance)
        atoms, bounds = lift, np.zeros(1)
    else:
        rows = rows[:, kept][rows[:, kept].any(axis=1)]
        try:
            search = _thorough_search(rows, tolerance[kept], zero_share, max_pairs, rng)
        except RecoveryError as error:
            raise diagnosis.shifted(Y, tolerance) or error from None
        atoms = atoms_of(search.frame, search.basis) @ lift
        bounds = np.maximum(error_bounds(search.frame, search.basis), search.narrow)
    return signed(atoms), bounds


def _thorough_search(
    Y: np.ndarray,
    tolerance: np.ndarray,
    zero_share: float,
    max_pairs: int | None,
    rng: np.random.Generator,
) -> RowSearch:
    """A solved search: of likely pairs of balanced samples, or else of the paper's programs."""
    samples = distinct_samples(Y, tolerance)
    p, n = samples.directions.shape
    balanced = diagnosis.require_frame(balanced_frame(samples), samples)
    frames = [balanced, *filter(None, [plain_frame(samples)])]
    searches = [RowSearch(f, zero_share) for f in diagnosis.with_digits(frames, tolerance)]
    for search in searches:
        search.try_likely_pairs(rng)
        if search.frame is not balanced:
            search.try_all_pairs(max_pairs or FALLBACK_ENTRIES / (p * (n + 25)), rng)
        if search.solved:
            return search
    raise diagnosis.explain(max(searches, key=lambda tried: len(tried.basis)))
