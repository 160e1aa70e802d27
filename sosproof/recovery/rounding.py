"""Rounding a pseudo-distribution on the sphere to vectors (Figure 1, Theorems 5.1 and 7.5).

A trial reweighs a pseudo-distribution of degree k by W = ⟨ξ₁,u⟩²⋯⟨ξₜ,u⟩² with t = k/2 − 1, and
reads a vector from M = pE W uuᵀ. The ξⱼ are standard Gaussians, or in Section 7 samples y = Ax. A
sparse sample is near few columns, so its square tends to single one out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sosproof.errors import InputError
from sosproof.recovery.checks import RandomState, generator, positive_count, real_array
from sosproof.recovery.rows import unit_rows
from sosproof.sdp import forms
from sosproof.sdp.moments import graded
from sosproof.sdp.moments.expectation import MAX_SAMPLE_ENTRIES, PseudoExpectation, covariance_root

CHUNK_ENTRIES = 2**21


class Rounded(NamedTuple):
    """One unit row for each trial, or a zero row if its W vanishes on the pseudo-distribution."""

    eigenvectors: np.ndarray
    """The top eigenvector of M, as in Figure 1."""
    draws: np.ndarray
    """A Gaussian vector with covariance M, normalised, as in Lemma 5.4."""


def round_to_vectors(
    pE: PseudoExpectation,
    trials: int,
    samples: ArrayLike | None = None,
    random_state: RandomState = None,
) -> Rounded:
    """Round `trials` times, by products of squared Gaussians or else of squared rows of `samples`.

    >>> from sosproof import pseudo_expectation
    >>> pE = pseudo_expectation("x^4 + y^4", ["x^2 + y^2 = 1"], degree=4)
    >>> abs(round_to_vectors(pE, 1, samples=[[0.1, 2]]).eigenvectors).round(3).tolist()
    [[0.0, 1.0]]
    """
    n, half, rng = len(pE.variables), pE.degree // 2, generator(random_state)
    if positive_count(trials, "trials") * n > MAX_SAMPLE_ENTRIES:
        raise InputError(f"trials={trials} is past the limit of {MAX_SAMPLE_ENTRIES // n:,}.")
    pool = None if samples is None else directions(samples, n)
    top, scale = graded.of_degree(n, half), forms.scales(n, half)
    matrix = pE.moment_matrix[top, top] * np.outer(scale, scale)
    chunk = max(CHUNK_ENTRIES // (n * len(matrix)), 1)
    parts = []
    for start in range(0, trials, chunk):
        shape = half - 1, min(chunk, trials - start)
        factors = rng.standard_normal((*shape, n)) if pool is None else rng.choice(pool, shape)
        root = covariance_root(_reweighed(matrix, factors))
        draws = (root @ rng.standard_normal((len(root), n, 1)))[:, :, 0]
        parts.append((unit_rows(root[:, :, -1]), unit_rows(draws)))
    return Rounded(*map(np.vstack, zip(*parts)))


def directions(samples: ArrayLike, n: int) -> np.ndarray:
    """The nonzero samples as unit rows: the length of a factor cancels in reweighing."""
    rows = real_array(samples, "samples")
    if rows.ndim != 2 or rows.shape[1] != n or not rows.any():
        raise InputError(
            f"samples has shape {rows.shape}, or is all zero. Pass nonzero rows of {n} entries."
        )
    return unit_rows(rows[rows.any(axis=1)] / np.abs(rows).max())


def _reweighed(matrix: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """pE q² uuᵀ for each trial, where q is the product of its linear factors (the first axis)."""
    _, trials, n = factors.shape
    multiples = np.broadcast_to(np.eye(n), (trials, n, n))  # Row i is the form uᵢ·q.
    for degree, factor in enumerate(factors, start=1):
        index, weight = forms.products(n, 1, degree)
        product = factor[:, None, :] @ multiples
        multiples = np.zeros((trials, n, forms.dimension(n, degree + 1)))
        multiples[:, np.arange(n)[:, None], index] = product * weight
    return (multiples.reshape(-1, len(matrix)) @ matrix).reshape(multiples.shape) @ multiples.mT
