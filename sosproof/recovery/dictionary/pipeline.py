"""The default method: which of its stages run on these samples, and whose answer is taken."""

import logging
from dataclasses import replace

import numpy as np

from sosproof.recovery.dictionary.amp import Polish
from sosproof.recovery.dictionary.coding import OptimalDirections, sparse_codes
from sosproof.recovery.dictionary.dependence import (
    ARBITRARY,
    checked,
    count_points,
    turned_kurtoses,
)
from sosproof.recovery.dictionary.diagnosis import FEWEST_SAMPLES
from sosproof.recovery.dictionary.ica import separate
from sosproof.recovery.dictionary.pursuit import FEW_DIMENSIONS, dense_lines, is_continuum
from sosproof.recovery.dictionary.reliability import TOLERANCE, Estimate
from sosproof.recovery.dictionary.samples import Samples, spread_rows
from sosproof.recovery.dictionary.search import POOR, AtomSearch
from sosproof.recovery.dictionary.starts import FOURTH_DIMENSION, filled, restarts
from sosproof.recovery.dictionary.subsample import SAMPLES_PER_ATOM, Subsample, draw_subsample
from sosproof.recovery.dictionary.whitening import norms
from sosproof.recovery.rows import row_dots, unit_rows

_log = logging.getLogger(__name__)

#: ICA is tried with the outliers above the first share of them, and the search above the second.
RARE_SOURCE = 0.002
RARE_ATOMS = 0.015
#: ICA needs this many samples, and this many for each dimension.
ICA_ROWS = 320
ICA_ROWS_PER_DIMENSION = 20
#: It is not worth separating more than this many sources for each one that is wanted.
ICA_SURPLUS = 10
#: Its answer is final if this share of the atoms are reliable.
ICA_SUFFICES = 0.92
#: An unknown atom with under this share of the weakest known one's variance may be sensor noise.
FAINT = 0.05
#: It is a source if its kurtosis is past this, which rounding in several sensors stays under.
NOISE_KURTOSIS = 1.0
#: Rows are a series if the steps between them have under this share of the variance of a shuffle.
SMOOTH = 0.75
#: Steps lose the slow sources, so a partial answer from them must have this many times the merit.
STEPS_GAIN = 1.3
#: From this dimension on, atoms are far enough apart to be told from a continuum.
CONTINUUM_DIMENSION = 20
#: Samples are sparse after all if few atoms leave under this share of their whitened energy.
SPARSE = 0.2
#: The polish starts on at least this many rows of each half.
FIRST_ROWS = 2000
#: Dense codes are polished on the shortest samples: this many an atom from each half, in turn.
SHORT_SAMPLES = (40, 75, 150, 40, 75)
#: That is tried if under this share of the atoms are reliable, with this many samples an atom.
SHORT_BELOW = 0.75
SHORT_CHOICE = 1500


def learn_sos(
    samples: Samples, n_atoms: int | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Subsample]:
    """Atoms among the features, best supported first; the error of each; and the samples used."""
    subsample, best = _best(draw_subsample(samples, n_atoms, rng), n_atoms, rng)
    if n_atoms is None and count_points(subsample.rows) < 3 * subsample.n:
        best = best.doubted(ARBITRARY)  # Each point may be an atom of its own.
    errors = best.errors(subsample.whitening.frames)
    order = np.argsort(errors, kind="stable")
    return subsample.whitening.restore(best.atoms[order]), errors[order], subsample


def _best(
    subsample: Subsample, n_atoms: int | None, rng: np.random.Generator
) -> tuple[Subsample, Estimate]:
    """A source that is rare enough passes for outliers, so those may be tried as samples too."""
    if subsample.outliers > RARE_SOURCE and (n_atoms or 0) <= subsample.samples.features:
        untrimmed = replace(subsample, trim=False)
        if settled := _settled(untrimmed, _separated(untrimmed, n_atoms, rng)):
            return settled
    square = _separated(subsample, n_atoms, rng)
    if settled := _settled(subsample, square):
        return settled
    best = _identified(subsample, square, n_atoms, rng)
    if subsample.outliers > RARE_ATOMS and not best.reliable_count():
        untrimmed = replace(subsample, trim=False)
        square = _separated(untrimmed, n_atoms, rng)
        if (other := _identified(untrimmed, square, n_atoms, rng)).reliable_count():
            return untrimmed, other
    return subsample, best


def _suffices(square: Estimate) -> bool:
    return square.reliable_count() >= ICA_SUFFICES * len(square)


def _settled(subsample: Subsample, square: Estimate | None) -> tuple[Subsample, Estimate] | None:
    """ICA's answer if it is final, as it is or without the directions of its faint, unknown atoms.

    With a few more sensors than sources, whitening alone cannot tell noise from a weak source.
    """
    if not square:
        return None
    if _suffices(square):
        return subsample, square
    is_known = square.errors() < ARBITRARY
    if subsample.n_atoms or not is_known.any():
        return None
    variances = norms(square.atoms @ subsample.whitening.backward) ** 2
    readings = np.linalg.pinv(square.atoms).T @ subsample.rows.T
    kurtoses, _ = turned_kurtoses(readings / readings.std(axis=1, keepdims=True))
    is_faint = variances < FAINT * variances[is_known].min()
    count = subsample.n - int(np.sum(is_faint & (np.abs(kurtoses[:, 0]) < NOISE_KURTOSIS)))
    if count == subsample.n or (narrower := replace(subsample, n_atoms=count)).n != count:
        return None
    square = _separated(narrower, count, np.random.default_rng(0))  # A failure leaves no trace.
    return (narrower, square) if square and _suffices(square) else None


def _identified(
    subsample: Subsample, square: Estimate | None, n_atoms: int | None, rng: np.random.Generator
) -> Estimate:
    if square and _suffices(square):
        return square
    n, count = subsample.n, n_atoms or subsample.n
    start = square.atoms if square and n_atoms and square.merit() > POOR * count else None
    if n >= CONTINUUM_DIMENSION and is_continuum(subsample.rows, count, rng):
        coded = _for_coding(subsample, Estimate.of(np.empty((0, n))), count, rng)
        if not _is_sparse(subsample.rows, coded.atoms):
            return coded
        start = coded.atoms
    best = _searched(subsample, n_atoms, start, square, rng)
    if square and not (best.reliable_count() or square.is_hopeless()):
        return square
    if best.is_hopeless():
        return _for_coding(subsample, best[best.errors() < TOLERANCE], len(best), rng)
    return best


def _separated(
    subsample: Subsample, n_atoms: int | None, rng: np.random.Generator
) -> Estimate | None:
    """The answer of ICA, where it applies."""
    rows, frames, n = subsample.rows, subsample.whitening.frames, subsample.n
    count = n_atoms or n
    is_enough = len(rows) >= max(ICA_ROWS, ICA_ROWS_PER_DIMENSION * n)
    if not (is_enough and max(count, 2) <= n <= ICA_SURPLUS * count):
        return None
    _log.info("Separating %d sources in %d samples", n, len(rows))
    best = separate(rows, frames, rng).ranked()[:count]
    if not _suffices(best) and subsample.roughness() < SMOOTH:
        # The steps of a series are mixed in the same way, and are often far more independent.
        by_steps = separate(np.diff(rows, axis=0), frames, rng).ranked()[:count]
        if _suffices(by_steps) or by_steps.merit() > STEPS_GAIN * best.merit():
            return by_steps
    return best


def _searched(
    subsample: Subsample,
    n_atoms: int | None,
    start: np.ndarray | None,
    square: Estimate | None,
    rng: np.random.Generator,
) -> Estimate:
    search = AtomSearch(subsample, n_atoms, rng)
    if start is None:
        is_few = 2 <= subsample.n <= FEW_DIMENSIONS
        start = (
            dense_lines(subsample.rows, n_atoms) if is_few else search.guide.decompose(n_atoms, rng)
        )
    size = max(FIRST_ROWS, SAMPLES_PER_ATOM * (n_atoms or max(len(start), subsample.n)) // 2)
    rivals = [square] if square else []
    best, polish = search.run(
        subsample.halves, size, start, restarts(subsample, n_atoms, rng), rivals
    )
    if len(subsample.rows) * subsample.roughness() < FEWEST_SAMPLES and best is not square:
        best = best.doubted(ARBITRARY)  # A slow series holds few samples, however long it is.
    elif best is not square and best.reliable_count():
        polish = polish or Polish(spread_rows(subsample.rows, 2 * size), best.atoms, rng).run(4)
        best = checked(best, polish, search.frames)
    best = max([best, *rivals], key=Estimate.merit)
    count = n_atoms or max(len(best), subsample.n)
    if (
        FEW_DIMENSIONS < subsample.n <= FOURTH_DIMENSION
        and subsample.samples.count >= SHORT_CHOICE * count
        and best.reliable_count() < SHORT_BELOW * count
        and best.errors().max() > 4 * TOLERANCE
        and best is not square
        and best.misfit.min() < ARBITRARY
    ):
        return _on_short_samples(subsample, search, best, count)
    return best


def _on_short_samples(
    subsample: Subsample, search: AtomSearch, first: Estimate, count: int
) -> Estimate:
    """Add what the polish finds in the shortest samples, which use the fewest atoms.

    They show the weak atoms best, and the cumulants the strong ones, so the answers are pooled.
    """
    shortest, answer = subsample.shortest(max(SHORT_SAMPLES) * count), first
    atoms = search.rivals[-1].atoms if search.rivals else first.atoms  # Those of the last cumulant.
    for per_atom in SHORT_SAMPLES:
        halves = [search.rng.permutation(half[: per_atom * count]) for half in shortest]
        halves = [half / (np.vstack(halves).std() + 1e-6) for half in halves]
        found, _ = search.run(halves, per_atom * count, atoms, iter(()))
        answer = answer.pooled(found).wanted(search.n_atoms)
        if answer.reliable_count() in (0, search.n_atoms):
            break
        atoms = answer.atoms
    # Choosing the samples biases the atoms in both halves alike, so no test can vouch for them.
    return first.pooled(answer.doubted(1.5 * TOLERANCE))[: len(answer)]


def _for_coding(
    subsample: Subsample, known: Estimate, count: int, rng: np.random.Generator
) -> Estimate:
    """The `known` atoms and others, up to `count`, that code the standardised samples well."""
    _log.info("The samples single out too few atoms; fitting %d for sparse coding", count)
    whitening = subsample.whitening
    rows = subsample.rows @ whitening.backward.astype(np.float32)
    longer = unit_rows(rows[norms(rows) >= np.median(norms(rows))])
    atoms = filled(known.atoms @ whitening.backward, count, 10 * longer, rng)
    atoms = OptimalDirections(atoms, np.arange(count) >= len(known)).fit(rows, rng)
    errors = np.append(known.errors(whitening.frames), np.ones(count - len(known)))
    return Estimate.of(atoms @ whitening.forward, errors)


def _is_sparse(white: np.ndarray, atoms: np.ndarray) -> bool:
    rows = spread_rows(white, 200)
    residuals = rows - sparse_codes(rows, atoms, rows.shape[1] // 8) @ atoms
    return bool(np.median(row_dots(residuals, residuals) - SPARSE * row_dots(rows, rows)) < 0)
