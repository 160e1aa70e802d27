"""The default ER-SpUD: which samples, weights and pairs to try, and in what order."""

import numpy as np

from sosproof.errors import InputError
from sosproof.recovery import checks
from sosproof.recovery.erspud import diagnosis
from sosproof.recovery.erspud.equilibration import distinct_samples, influential
from sosproof.recovery.erspud.least_squares import atoms_of
from sosproof.recovery.erspud.search import RowSearch
from sosproof.recovery.erspud.whitening import balanced_frame, plain_frame

MAX_FEATURES = 1200
# The second, larger subset of the samples is cut to this many entries.
SUBSET_ENTRIES = 2**23
# By default, fruitless pairs are tried until they have cost this many entries of Y.
FALLBACK_ENTRIES = 5e7


def learn_erspud(
    Y: np.ndarray, rng: np.random.Generator, *, max_pairs: int | None = None
) -> np.ndarray:
    """The atoms, as unit rows, of the square dictionary in which the rows of Y are sparse.

    Y is a finite real matrix. The search gives up once `max_pairs` pairs in a row have brought
    nothing, or by default after a fixed amount of work. It then raises `RecoveryError`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 3)) * (rng.random((60, 3)) < 0.3)
    >>> atoms = learn_erspud(X @ [[3, 4, 0], [0, 3, 4], [0, 0, 1]], rng)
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
    nonzero = np.flatnonzero(Y.any(axis=1))
    if not len(nonzero):
        raise diagnosis.rank_deficient(0, n)
    if n == 1:
        return np.ones((1, 1))
    zero_share = 1 - len(nonzero) / len(Y)
    enough = 200 + 3 * diagnosis.usual_samples(n) // 2
    if len(nonzero) > 2 * enough:
        samples = distinct_samples(Y[rng.choice(nonzero, enough, replace=False)])
        if frame := balanced_frame(samples):
            search = RowSearch(frame, zero_share)
            search.try_likely_pairs(rng)
            if search.solved:
                return atoms_of(frame, search.basis)
        if max_pairs is None:
            size = max(min(20 * enough, SUBSET_ENTRIES // n), 2 * enough)
            nonzero = influential(Y, nonzero, size, rng)
    search = _thorough_search(Y[nonzero], zero_share, max_pairs, rng)
    return atoms_of(search.frame, search.basis)


def _thorough_search(
    Y: np.ndarray, zero_share: float, max_pairs: int | None, rng: np.random.Generator
) -> RowSearch:
    """A solved search: of likely pairs of balanced samples, or else of the paper's programs."""
    samples = distinct_samples(Y)
    p, n = samples.directions.shape
    search = RowSearch(diagnosis.require_frame(balanced_frame(samples), samples), zero_share)
    search.try_likely_pairs(rng)
    if search.solved:
        return search
    if frame := plain_frame(samples):
        fallback = RowSearch(frame, zero_share)
        fallback.try_likely_pairs(rng)
        fallback.try_all_pairs(max_pairs or FALLBACK_ENTRIES / (p * (n + 25)), rng)
        if fallback.solved:
            return fallback
        search = max(search, fallback, key=lambda tried: len(tried.basis))
    raise diagnosis.explain(search)
