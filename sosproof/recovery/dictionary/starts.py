"""Atoms from which the polish starts, and the answers that cumulants give on the way."""

from collections.abc import Iterator

import numpy as np

from sosproof.recovery.dictionary.cumulants import Cumulant
from sosproof.recovery.dictionary.pursuit import FEW_DIMENSIONS, Pursuit, dense_lines
from sosproof.recovery.dictionary.reliability import Estimate
from sosproof.recovery.dictionary.subsample import Subsample
from sosproof.recovery.dictionary.whitening import norms
from sosproof.recovery.rows import unit_rows

#: The highest dimensions in which fourth and sixth cumulants pay.
FOURTH_DIMENSION = 40
SIXTH_DIMENSION = 16
#: The fewest samples from which a sixth cumulant is of use.
SIXTH_SAMPLES = 5000
#: The first cumulant is taken on about this many numbers, or on this many rows a dimension.
GUIDE_ENTRIES = 2**19
GUIDE_ROWS = 400


def first_guide(subsample: Subsample) -> Cumulant | Pursuit:
    """Shortening long samples biases the cumulant a little and removes most of its noise."""
    n = subsample.n
    halves = [half[: max(GUIDE_ENTRIES // n, GUIDE_ROWS * n) // 2] for half in subsample.halves]
    if not 2 <= n <= FOURTH_DIMENSION:
        return Pursuit(np.vstack(halves))
    usual = np.median(norms(halves[0][:1000])) + 1e-6
    return Cumulant([[half / np.maximum(norms(half) / usual, 1)[:, None] for half in halves]], n, 4)


def restarts(
    subsample: Subsample, n_atoms: int | None, rng: np.random.Generator
) -> Iterator[Estimate]:
    """Other atoms to start from, cheapest first. Those of a cumulant may be the answer itself."""
    if not 2 <= subsample.n <= FOURTH_DIMENSION:
        return
    yield _by_cumulant(subsample, 4, n_atoms, rng)
    yield Estimate.of(
        filled(dense_lines(subsample.rows, n_atoms), n_atoms or 0, subsample.rows, rng)
    )
    if FEW_DIMENSIONS < subsample.n <= SIXTH_DIMENSION and subsample.samples.count >= SIXTH_SAMPLES:
        yield _by_cumulant(subsample, 6, n_atoms, rng)
    else:
        # Codes of zero kurtosis, such as ±1 at density 1/3, are sparser in the short samples.
        usual = np.median(norms(subsample.rows))
        short = ([rows[norms(rows) <= usual] for rows in halves] for halves in subsample.chunks())
        atoms = Cumulant(short, subsample.n, 4).decompose(n_atoms, rng)
        yield Estimate.of(filled(atoms, n_atoms or subsample.n, subsample.rows, rng))


def _by_cumulant(
    subsample: Subsample, order: int, n_atoms: int | None, rng: np.random.Generator
) -> Estimate:
    cumulant = Cumulant(subsample.chunks(), subsample.n, order)
    atoms = cumulant.decompose(n_atoms, rng)
    lacking = max((n_atoms or 0) - len(atoms), 0)
    atoms = np.vstack([atoms, cumulant.overlooked(atoms, lacking, rng)])
    atoms = filled(atoms, n_atoms or subsample.n, subsample.rows, rng)
    if len(atoms) > cumulant.capacity:  # Then any atoms fit.
        return Estimate.of(atoms)
    return cumulant.estimate(atoms).ranked().wanted(n_atoms)


def filled(atoms: np.ndarray, count: int, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The atoms, and directions near random rows until there are `count`."""
    added = rng.choice(rows, max(count - len(atoms), 0))
    return unit_rows(np.vstack([atoms, added + 0.1 * rng.standard_normal(added.shape)]))
