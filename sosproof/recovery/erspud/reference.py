"""ER-SpUD(DC) and ER-SpUD(DCv2) as printed, one program at a time: the reference."""

import itertools
import logging
from collections.abc import Iterable

import numpy as np

from sosproof.errors import InputError, RecoveryError
from sosproof.recovery import checks
from sosproof.recovery.erspud import diagnosis
from sosproof.recovery.erspud.equilibration import distinct_samples
from sosproof.recovery.erspud.greedy import sparsest_basis
from sosproof.recovery.erspud.least_squares import in_user_units
from sosproof.recovery.erspud.linear_programs import solve_program
from sosproof.recovery.erspud.search import INDEPENDENT, SAME, RowSearch
from sosproof.recovery.erspud.supports import SINGLE, zero_levels
from sosproof.recovery.erspud.whitening import ParsevalFrame, plain_frame
from sosproof.recovery.rows import unit_rows

logger = logging.getLogger(__name__)

# Programs times entries of Y: about ten hours of HiGHS.
MAX_WORK = 10**11


def erspud_dc(
    Y: np.ndarray, *, check: bool = True, random_state: checks.RandomState = None
) -> np.ndarray:
    """The atoms, as unit rows, that ER-SpUD(DC) finds from one random pairing of the rows of Y.

    The printed algorithm returns a wrong dictionary when it fails. Here that is a
    `RecoveryError`, unless `check` is false.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 2)) * (rng.random((40, 2)) < 0.3)
    >>> sorted(erspud_dc(X @ [[3, 4], [4, 3]], random_state=0).round(9).tolist())
    [[0.6, 0.8], [0.8, 0.6]]
    """
    Y = _matrix(Y, every_pair=False)
    order = checks.generator(random_state).permutation(len(Y))
    return from_pairs(Y, zip(order[::2], order[1::2]), check)


def erspud_dcv2(Y: np.ndarray, *, check: bool = True) -> np.ndarray:
    """The atoms, as unit rows, that ER-SpUD(DCv2) finds from all pairs of the rows of Y.

    `check` is as in `erspud_dc`.

    >>> X = np.array([[1, 0], [2, 0], [-4, 0], [0, 1], [0, 3], [0, -5], [7, 2], [0, 0]])
    >>> sorted(erspud_dcv2(X @ [[3, 4], [4, 3]]).round(9).tolist())
    [[0.6, 0.8], [0.8, 0.6]]
    """
    Y = _matrix(Y, every_pair=True)
    return from_pairs(Y, itertools.combinations(range(len(Y)), 2), check)


def _matrix(Y: np.ndarray, every_pair: bool) -> np.ndarray:
    array = checks.numeric_array(Y, "Y")
    if array.ndim != 2:
        raise InputError(f"Y has shape {array.shape}. Pass a matrix, one sample a row.")
    p, n = array.shape
    programs = p * (p - 1) // 2 if every_pair else p // 2
    if programs * p * n > MAX_WORK:
        raise InputError(
            f"Y of shape {array.shape} needs {programs} linear programs, too many of that size "
            "for the printed algorithm. Use learn_dictionary(Y, method='erspud')."
        )
    return checks.real_array(array, "Y")


def from_pairs(Y: np.ndarray, pairs: Iterable[tuple[int, int]], check: bool) -> np.ndarray:
    """Solve the program of each pair of samples, keep the sparsest basis, and solve for A."""
    nonzero = Y.any(axis=1)
    samples = distinct_samples(Y[nonzero])
    # The programs do not depend on the basis of the features, and HiGHS is fastest in this one.
    frame = diagnosis.require_frame(plain_frame(samples), samples)
    whitened = Y / samples.units @ frame.whitener
    n = Y.shape[1]
    solutions, sparsity = [], []
    for count, (first, second) in enumerate(pairs):
        r = whitened[first] + whitened[second]
        if r.any():
            w = unit_rows(solve_program(frame.Q, r / np.abs(r).max())[None])
            # A vertex fits n − 1 samples exactly, which magnifies the rounding of the others.
            support = np.abs(frame.cosines(w)) > zero_levels(frame, w, 30 * SINGLE)
            solutions.append(w[0])
            sparsity.append(support[0] @ samples.counts)
        if count % 100 == 99:
            logger.info("ER-SpUD has solved %d programs", count + 1)
    W = np.reshape(solutions, (-1, n))
    basis = W[sparsest_basis(W, np.array(sparsity), INDEPENDENT)]
    if len(basis) < n:
        raise RecoveryError(
            f"The programs gave only {len(basis)} of {n} independent rows. "
            "Collect more samples, or use learn_dictionary(Y, method='erspud')."
        )
    if check and n > 1:
        _check(frame, W, basis, 1 - nonzero.mean())
    # A = Y Yᵀ (X Yᵀ)⁻¹, where Y's whitening cancels and so does not square its condition number.
    X = frame.Q @ basis.T
    weighted = samples.directions * frame.weights[:, None]
    return in_user_units(np.linalg.solve(frame.Q.T @ X, frame.Q.T @ weighted), samples)


def _check(frame: ParsevalFrame, W: np.ndarray, basis: np.ndarray, zero_share: float) -> None:
    """Hold the chosen rows to the test of the default algorithm, with all of W as rivals."""
    search = RowSearch(frame, zero_share)
    for batch in np.array_split(W, 1 + len(W) // search.largest_batch):
        search.offer(batch, settling=4)
    if not search.solved:
        raise diagnosis.explain(search)
    if (np.abs(basis @ search.vectors(search.basis).T).max(axis=1) < SAME).any():
        raise RecoveryError(
            "The programs missed a sparse row: there are likely too few pairs. "
            "Collect more samples, or use learn_dictionary(Y, method='erspud')."
        )
