"""Simulated annealing of a quadratic on a box, for many starts at once.

A variable may be held to the two ends of its interval, as in max-cut.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from sosproof.deadline import Deadline

FIRST_HEAT = 0.35  # of the typical force on a variable, which keeps some of the start
COLD_SWEEPS = 10


class BoxQuadratic(NamedTuple):
    """½·xᵀ·hessian·x + slopes·x, for x from `low` to `high`, at an end where `discrete`."""

    hessian: sp.csr_array
    slopes: np.ndarray
    low: np.ndarray
    high: np.ndarray
    discrete: np.ndarray


def _colours(graph: sp.csr_array) -> list[np.ndarray]:
    """Sets of variables that share no term, and so can move together."""
    colours = np.full(graph.shape[0], -1)
    for i, neighbours in enumerate(np.split(graph.indices, graph.indptr[1:-1])):
        colours[i] = min(set(range(len(neighbours) + 1)) - set(colours[neighbours].tolist()))
    return [np.flatnonzero(colours == colour) for colour in range(colours.max() + 1)]


def anneal(
    problem: BoxQuadratic,
    starts: np.ndarray,
    sweeps: int,
    rng: np.random.Generator,
    deadline: Deadline,
) -> np.ndarray:
    """The best end of the chains that begin at the columns of `starts`."""
    hessian, slopes, low, high, discrete = problem
    curvature = hessian.diagonal()
    coupling = sp.csr_array(hessian - sp.diags_array(curvature))
    heat = np.sqrt(coupling.power(2) @ ((high - low) / 2) ** 2)
    smooth = (curvature > 0) & ~discrete
    columns = (slopes, low, high, curvature, smooth, heat)
    parts = [(k, coupling[k], [a[k, None] for a in columns]) for k in _colours(coupling)]
    x = np.clip(starts, low[:, None], high[:, None])
    for share in np.append(np.linspace(FIRST_HEAT, 0, sweeps), np.zeros(COLD_SWEEPS)):
        noise = share * rng.logistic(size=x.shape)
        for k, rows, (slope, left, right, bend, inside, size) in parts:
            force = rows @ x + slope + size * noise[k]
            end = np.where(force + bend * (left + right) / 2 > 0, left, right)
            x[k] = np.where(inside, (-force / np.where(inside, bend, 1)).clip(left, right), end)
        if deadline.left <= 0:
            break
    return np.asarray(x[:, np.argmin((x * (hessian @ x)).sum(axis=0) / 2 + slopes @ x)])
