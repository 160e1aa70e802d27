"""Fitting the unknown coefficients θ of weights w, each of which should be close to its root.

A bound loses about c·(w − root)²/w, and all the losses together must fit in the claim's slack. That
is a weighted least-squares problem on the samples. Where the claim is tight the weights are huge,
so the fit interpolates there, and rounding one coefficient at a time keeps that exact.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg
from flint import fmpq

from sosproof.exact.real_roots import simplest_between
from sosproof.exact.rings import exactly

_ROUNDS = 10  # of reweighting
_AMPLE, _ALL, _HOPELESS = 0.3, 1 + 1e-6, 150  # shares of the slack that are lost
_PLAIN_DENOMINATORS = (1, 2, 3, 4, 6, 8, 12)
_ROUGHLY_ALL = 100  # by the rows of other weights
_HUGE = 1e30
_MAX_DENOMINATOR = 1_500  # longer coefficients stand for irrational ones, or only dodge the samples


class Places(NamedTuple):
    """The places in θ of one weight's numerator and denominator."""

    top: range
    bottom: range


class Bounded(NamedTuple):
    """The term coefficient·root at each sample, and w = top·θ/(bottom·θ)."""

    coefficient: np.ndarray
    root: np.ndarray
    order: int
    top: np.ndarray
    bottom: np.ndarray

    def curvature(self, w: np.ndarray) -> np.ndarray:
        """The bound's loss over (w − root)²."""
        k, root, w = self.order, self.root, np.abs(w) + 1e-300
        is_lower = self.coefficient > 0
        u, v = np.where(is_lower, w, root), np.where(is_lower, root, w)
        rest = sum((k - 1 - j) * u**j * v ** (k - 2 - j) for j in range(k - 1))
        factor = np.where(is_lower, root / (w**k + (k - 1) * root**k), 1 / (k * w ** (k - 1)))
        return np.asarray(np.abs(self.coefficient) * rest * factor)


def _rows(terms: Sequence[Bounded], slack: np.ndarray, theta: np.ndarray | None) -> np.ndarray:
    """For each term and sample, the row whose product with θ squares to the share that is lost."""
    rows = []
    for term in terms:
        if theta is None:
            bottom = np.abs(term.bottom).sum(axis=1) / np.count_nonzero(term.bottom.any(axis=0))
            w = term.root + 1e-3 * np.mean([each.root for each in terms], axis=0)
        else:
            bottom = term.bottom @ theta
            w = term.top @ theta / bottom
        weight = np.sqrt(term.curvature(w) / slack) / bottom
        rows.append((term.top - term.root[:, None] * term.bottom) * weight[:, None])
    return np.clip(np.where(np.isnan(rows), 0, rows), -_HUGE, _HUGE)


def _lost(rows: np.ndarray, theta: np.ndarray) -> np.ndarray:
    return np.asarray(((rows @ theta) ** 2).sum(axis=0))


def _triangle(rows: np.ndarray, emphasis: np.ndarray) -> np.ndarray:
    """A square matrix with the same least-squares problem."""
    flat = (rows * np.sqrt(emphasis)[:, None]).reshape(-1, rows.shape[2])
    return np.asarray(np.linalg.qr(flat, mode="r"))


def _least(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(matrix, target, rcond=1e-13)[0]


def _solved(matrix: np.ndarray, places: Sequence[Places], is_positive: bool) -> np.ndarray:
    """The θ with the least |matrix·θ| in which each denominator's coefficients sum to 1."""
    from scipy.optimize import nnls

    sums = np.zeros((len(places), matrix.shape[1]))
    for row, own in zip(sums, places):
        row[own.bottom] = 1
    heavy = np.abs(matrix).max() + 1
    system = np.vstack([heavy * sums, matrix]), np.append([heavy] * len(places), 0 * matrix[:, 0])
    return nnls(*system, maxiter=100 * len(matrix.T))[0] if is_positive else _least(*system)


class SampleFit(NamedTuple):
    """`worst` is the largest share of the slack that θ loses at a sample."""

    worst: float
    theta: np.ndarray
    emphasis: np.ndarray


def _fit(
    terms: Sequence[Bounded], slack: np.ndarray, places: Sequence[Places], is_positive: bool
) -> SampleFit:
    rows, emphasis = _rows(terms, slack, None), np.ones(len(slack))
    best = SampleFit(np.inf, emphasis, emphasis)
    for round_ in range(_ROUNDS):
        theta = _solved(_triangle(rows, emphasis), places, is_positive)
        rows = _rows(terms, slack, theta)
        lost = _lost(rows, theta)
        if lost.max() < best.worst and all(theta[own.bottom].any() for own in places):
            best = SampleFit(lost.max(), theta, emphasis)
        if best.worst < _AMPLE or (round_ > 1 and best.worst > _HOPELESS / round_**2):
            break
        if round_:  # Lawson's reweighting turns least squares into least maximum
            emphasis = emphasis * np.sqrt(lost / lost.max() + 1e-3)
            emphasis = np.maximum(emphasis / emphasis.max(), 1e-4)
    return best


@np.errstate(all="ignore")
def fit_coefficients(
    terms: Sequence[Bounded], slack: np.ndarray, places: Sequence[Places]
) -> list[fmpq] | None:
    """Simple coefficients θ with which the bounds seem to lose less than the slack.

    Nonnegative ones come first: they are sparse, and the signs of their weights are evident.
    """
    for is_positive in (True, False):
        worst, theta, emphasis = _fit(terms, slack, places, is_positive)
        if worst > _ALL:
            continue
        anchors = [own.bottom[np.abs(theta[own.bottom]).argmax()] for own in places]
        for own, anchor in zip(places, anchors):
            theta[[*own.top, *own.bottom]] /= theta[anchor]
        for exact in _roundings(
            _rows(terms, slack, theta), SampleFit(worst, theta, emphasis), anchors
        ):
            simple = np.array([float(c) for c in exact])
            if _lost(_rows(terms, slack, simple), simple).max() <= _ALL:
                return exact
    return None


def _roundings(rows: np.ndarray, fit: SampleFit, anchors: list[int]) -> Iterator[list[fmpq]]:
    """The plain ones that are close enough, and then careful ones."""
    worst, theta, emphasis = fit
    for q in _PLAIN_DENOMINATORS:
        if _lost(rows, np.round(q * theta) / q).max() < _ROUGHLY_ALL:
            yield [fmpq(round(q * c), q) for c in theta]
    free = [j for j in np.flatnonzero(theta).tolist() if j not in anchors]
    for allowed in ((2 + worst) / 3, (0.2 + worst) / 1.2):
        if exact := _rounded(rows, emphasis, theta, free, allowed):
            yield exact


def _rounded(
    rows: np.ndarray, emphasis: np.ndarray, theta: np.ndarray, free: list[int], allowed: float
) -> list[fmpq] | None:
    """The loosest coefficient moves to a simple value, the others follow it, and so on."""
    matrix, exact = _triangle(rows, emphasis), [fmpq(int(c == 1)) for c in theta]
    order = scipy.linalg.qr(matrix[:, free], mode="r", pivoting=True)[1] if free else []
    left = [free[k] for k in order]
    unit = 1  # the common denominator so far
    while left:
        j, direction = left.pop(), np.zeros(len(theta))
        direction[j], direction[left] = 1, _least(matrix[:, left], -matrix[:, j])
        now, change = rows @ theta, rows @ direction
        a, b, c = (change**2).sum(axis=0) + 1e-30, (now * change).sum(axis=0), (now**2).sum(axis=0)
        room = c.max() + max(allowed - c.max(), 0) / (1 + len(left) / 3)
        reach = np.sqrt(b**2 + a * (room - c))
        low, high = theta[j] + ((-b - reach) / a).max(), theta[j] + ((-b + reach) / a).min()
        if not np.isfinite(low + high):
            return None
        whole = simplest_between(unit * exactly(low - 1e-9), unit * exactly(high + 1e-9))
        exact[j], unit = whole / unit, unit * whole.q
        if unit > _MAX_DENOMINATOR:
            return None
        theta = theta + (float(exact[j]) - theta[j]) * direction
    return exact
