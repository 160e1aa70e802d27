"""The recovery algorithms of Barak, Kelner and Steurer, on PICOS/CVXOPT: a reference, not fast."""

import logging
from typing import Any

import numpy as np

from sosproof.errors import InputError, RecoveryError
from sosproof.recovery import checks
from sosproof.recovery.moments import Moments
from sosproof.recovery.paper.loop import Loop, LoopAnswer, LoopSettings, anisotropy, check, extremes
from sosproof.recovery.rounding import directions
from sosproof.recovery.rows import unit_rows
from sosproof.recovery.tensor.flattening import Target
from sosproof.recovery.tensor.least_squares import fit_weights
from sosproof.sdp import forms
from sosproof.sdp.moments.solving import MAX_DEGREE

MAX_MOMENTS = 2000
"""The most moments in one relaxation: 13 variables at degree 4, 8 at degree 6, 6 at degree 8."""
CHOSEN_MOMENTS = 500
"""`learn_paper` moves to a higher order by itself only up to this many."""
MAX_FEATURES = 1000
MAX_TRIALS = 100_000
CLIP = 0.5
"""Whitened samples are shortened to this share of their root mean square length."""
WHITENING_ROUNDS = 10

_DEFAULTS = {"degree": None, "gamma": 0.6, "trials": 2000, "falling": True, "rounding": "gaussian"}

_log = logging.getLogger(__name__)


def decompose_paper(
    T: np.ndarray, rank: int | None, noise: float | None, rng: np.random.Generator, **options: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Theorem 4.3 with τ = `noise`: the weights and unit rows of a symmetric array.

    Options: `degree` (k), `gamma` (γ), `trials` (roundings for each vector), `falling` (Remark 6.2)
    and `rounding="samples"` with `samples` (Section 7).

    >>> T = np.zeros((2, 2, 2, 2))
    >>> T[0, 0, 0, 0] = T[1, 1, 1, 1] = 1
    >>> decompose_paper(T, None, 0.0, np.random.default_rng(0))[0].round(3).tolist()
    [1.0, 1.0]
    """
    n, order = len(T), T.ndim
    options = _with_defaults(options, samples=None)
    if (options["samples"] is None) == (options["rounding"] == "samples"):
        raise InputError("rounding='samples' and samples= go together. Pass both, or neither.")
    settings = _settings(options, n, order, options["samples"])
    form = forms.from_tensor(T)
    low, high = extremes(form, n, order)
    if high <= 1e-6 * abs(low):
        raise RecoveryError(
            "The tensor's form is nowhere positive, and the paper's method finds only positive "
            "weights. Use method='sos'."
        )
    if n == 1:
        return form, np.ones((1, 1))
    if high - low <= 1e-6 * high:
        raise RecoveryError(
            f"The tensor's form is a multiple of ‖u‖^{order}, the same in every direction, so it "
            "does not determine its components. Use a tensor of higher order."
        )
    # The theorem is for weights of 1. Other tensors start, as in Remark 6.2, from their maximum.
    threshold = (1 - noise) / high if noise is not None and high / 2 <= 1 - noise <= high else 0.5
    target, tau = Target(form / high, n, order), (noise or 0) / high
    best = None
    for best in Loop(target, settings, rng).answers(threshold, tau, shifted=False):
        if best.misfit <= 1.5 * tau + 1e-6 and best.fit.rank >= (rank or 0):
            break
    if best is not None and noise is not None and best.misfit > 1.5 * tau + 1e-6:
        raise RecoveryError(
            f"The {best.fit.rank} components found miss the tensor by {best.misfit * high:.3g}, "
            f"more than noise={noise:g}. Pass a larger noise or none, or use method='sos'."
        )
    vectors = np.empty((0, n)) if best is None else best.vectors
    _check_count(vectors, rank, "components")
    return high * fit_weights(target, vectors).weights[:rank], vectors[:rank]


def learn_paper(
    Y: np.ndarray, n_atoms: int | None, rng: np.random.Generator, **options: Any
) -> np.ndarray:
    """Theorem 4.2: unit atoms from the empirical moments of the rows of `Y`.

    The order is the first of 4, 6 and 8 that determines the atoms, unless `order` is given. The
    other options are those of `decompose_paper`; `rounding="samples"` uses `Y` (Theorem 7.6).

    >>> Y = np.array([[2.0, 0], [-2, 0], [1, 1], [-1, -1]] * 100)
    >>> sorted(abs(learn_paper(Y, 2, np.random.default_rng(0))).round(2).tolist())
    [[0.71, 0.71], [1.0, 0.0]]
    """
    options = _with_defaults(options, order=None)
    samples, back = _whitened(Y, rng)
    n, short = samples.shape[1], _shortened(samples)
    best = np.empty((0, n))
    for order in _orders(options, n):
        settings = _settings(options, n, order, short if options["rounding"] == "samples" else None)
        _log.info("Moments of order %d", order)
        found = np.ones((1, 1)) if n == 1 else _learn_at(short, order, n_atoms, settings, rng)
        spurious = _looks_gaussian(samples @ found.T) | _is_corner(samples, found)
        best = max(best, found[~spurious], key=len)
        if len(best) >= (n_atoms or 1):
            break
    _check_count(best, n_atoms, "atoms")
    return unit_rows(best[:n_atoms] @ back)


def _with_defaults(options: dict[str, Any], **more: Any) -> dict[str, Any]:
    defaults = _DEFAULTS | more
    if unknown := options.keys() - defaults.keys():
        raise InputError(
            f"method='paper' has no option {min(unknown)!r}. Use {', '.join(sorted(defaults))}."
        )
    options = defaults | options
    checks.one_of(options["rounding"], "rounding", ("gaussian", "samples"))
    return options


def _even_degree(value: Any, name: str, least: int) -> int:
    if checks.positive_count(value, name) % 2 or not least <= value <= MAX_DEGREE:
        raise InputError(
            f"The paper's method cannot run at {name}={value}. It needs an even {name} from "
            f"{least} to {MAX_DEGREE}."
        )
    return int(value)


def _settings(options: dict[str, Any], n: int, order: int, samples: Any) -> LoopSettings:
    _even_degree(order, "order", 4)
    degree = (
        order if options["degree"] is None else _even_degree(options["degree"], "degree", order)
    )
    if forms.dimension(n, degree) > MAX_MOMENTS:
        raise InputError(
            f"The paper's method at degree {degree} in {n} dimensions needs relaxations with "
            f"{forms.dimension(n, degree):,} moments, and its limit is {MAX_MOMENTS:,}. Use "
            "method='sos'."
        )
    gamma = checks.nonnegative_number(options["gamma"], "gamma")
    if not 0 < gamma < 1:
        raise InputError(f"gamma={gamma:g} is out of range. Pass a number in (0, 1).")
    trials = checks.positive_count(options["trials"], "trials")
    if trials > MAX_TRIALS:
        raise InputError(f"trials={trials} is past the limit of {MAX_TRIALS:,}. Pass fewer.")
    if not isinstance(options["falling"], bool | np.bool_):
        raise InputError(f"falling={options['falling']!r} is not a bool. Pass True or False.")
    pool = None if samples is None else directions(samples, n)
    return LoopSettings(degree, gamma, trials, bool(options["falling"]), pool)


def _orders(options: dict[str, Any], n: int) -> list[int]:
    if options["order"] is not None:
        return [options["order"]]
    most = 8 if options["degree"] is None else _even_degree(options["degree"], "degree", 4)
    return [4] + [d for d in (6, 8) if d <= most and forms.dimension(n, d) <= CHOSEN_MOMENTS]


def _check_count(vectors: np.ndarray, count: int | None, name: str) -> None:
    if not len(vectors):
        raise RecoveryError(
            f"The paper's loop found no {name} that explain the data, which may not determine "
            "any. It needs positive weights, well separated directions and little noise. Try a "
            "higher order, more data, or method='sos'."
        )
    if len(vectors) < (count or 0):
        raise RecoveryError(
            f"The data support {len(vectors)} {name} by the paper's method, not {count}. Ask "
            "for fewer, or use method='sos'."
        )


def _whitened(Y: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Symmetric samples that are isotropic once shortened (footnote 1), and the map back."""
    if Y.shape[1] > MAX_FEATURES:
        raise InputError(
            f"Y has {Y.shape[1]} features, and the paper's method takes {MAX_FEATURES}. Use "
            "method='sos'."
        )
    units = np.abs(Y).max(axis=0)
    centred = Y / np.where(units > 0, units, 1)
    centred -= centred.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(Y))
    kept = variances > max(1e-12 * variances[-1], 1e-28)
    if not kept.any():
        raise RecoveryError("All the samples are equal, so they determine no atoms.")
    spread, axes = np.sqrt(variances[kept]), axes[:, kept]
    samples, back = centred @ (axes / spread), (axes * spread).T * (units / units.max())
    short = _shortened(samples)
    if len(Y) * np.sum(short.mean(axis=0) ** 2) > (2 + 20 / kept.sum()) * np.sum(short**2) / len(Y):
        # Skewed codes are not nice, but differences of them are (Section 1.1).
        samples = samples - rng.permutation(samples)
    for _ in range(WHITENING_ROUNDS):
        short = _shortened(samples)
        covariance = short.T @ short
        root = np.linalg.cholesky(covariance / covariance.diagonal().mean())
        samples, back = samples @ np.linalg.inv(root).T, root.T @ back
    return samples, back


def _looks_gaussian(projections: np.ndarray) -> np.ndarray:
    """For each column, whether E|t| and E t⁴ are a Gaussian's: whitened noise, not an atom."""
    sizes = np.abs(projections) / np.sqrt(np.mean(projections**2, axis=0))
    error = 4 / np.sqrt(len(sizes))
    first = np.abs(sizes.mean(axis=0) - np.sqrt(2 / np.pi)) < error * np.sqrt(1 - 3 / np.pi)
    return first & (np.abs(np.mean(sizes**4, axis=0) - 3) < error * np.sqrt(24))


def _is_corner(samples: np.ndarray, found: np.ndarray) -> np.ndarray:
    """For each direction, whether it is only a corner of flat codes, such as uniform ones.

    Along an atom the samples are spikier than a Gaussian, or else crowd on the atom itself.
    """
    squares, cors = (samples @ found.T) ** 2, (unit_rows(samples) @ found.T) ** 2
    flat = np.mean(squares**2, axis=0) < 3 * np.mean(squares, axis=0) ** 2
    return (
        flat & (found.shape[1] > 1) & ((cors > 0.98).sum(axis=0) <= 0.6 * (cors > 0.85).sum(axis=0))
    )


def _shortened(samples: np.ndarray) -> np.ndarray:
    """This changes the law of x in y = Ax but not A, and no few samples then rule the moments."""
    squares = np.vecdot(samples, samples)[:, None]
    return samples / np.sqrt(np.maximum(squares, CLIP**2 * squares.mean()))


def _moments(samples: np.ndarray, order: int) -> tuple[np.ndarray, float]:
    """The form E⟨y,u⟩ᵈ, and the expected squared norm of its sampling error."""
    moments = Moments(samples.shape[1], order)
    moments.add(samples)
    return moments.form(), float(np.mean(np.vecdot(samples, samples) ** order) / len(samples))


def _learn_at(
    samples: np.ndarray,
    order: int,
    count: int | None,
    settings: LoopSettings,
    rng: np.random.Generator,
) -> np.ndarray:
    n = samples.shape[1]
    best = np.empty((0, n))
    form, variance = _moments(samples, order)
    if anisotropy(form, n, order) <= (2 + 30 / len(form)) * variance:
        return best
    # Most of the error that Lemma 4.5 bounds is a multiple of ‖u‖ᵈ, which moves no peak.
    low, high = extremes(form, n, order)
    target = Target((form - low * forms.norm_power(n, order)) / (high - low), n, order)
    for answer in Loop(target, settings, rng).answers(0.5, 0, shifted=True):
        if answer.fit.freedom >= answer.fit.parameters or _confirmed(samples, answer, order + 2):
            best = answer.vectors
            if answer.fit.error * (high - low) ** 2 <= 2 * variance and len(best) >= (count or 0):
                break
    return best


def _confirmed(samples: np.ndarray, answer: LoopAnswer, order: int) -> bool:
    """Whether the atoms explain higher moments too. A small form can be fitted by wrong ones."""
    form, _ = _moments(samples, order)
    target = Target(form / np.linalg.norm(form), samples.shape[1], order)
    return check(target, answer.vectors, shifted=True) is not None
