"""Symmetric tensor decomposition: T ≈ Σ wᵢ aᵢ⊗…⊗aᵢ."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from sosproof.errors import InputError, RecoveryError
from sosproof.recovery import checks
from sosproof.recovery.tensor import reliability, selection
from sosproof.recovery.tensor.flattening import Target, power_sum
from sosproof.recovery.tensor.least_squares import Fit, fit_weights, refine
from sosproof.recovery.tensor.pipeline import MAX_RANK, best_fit
from sosproof.recovery.tensor.reading import (
    MAX_CERTIFIED,
    InputTensor,
    check_certifiable,
    dense,
    read_tensor,
)
from sosproof.sdp import forms
from sosproof.threads import one_blas_thread

if TYPE_CHECKING:
    from sosproof.recovery.tensor.ceiling import Ceiling
    from sosproof.recovery.tensor.closeness import Closeness

_THREADED_SIZE = 100_000  # distinct entries, from which more BLAS threads pay
METHODS = ("sos", "paper")
#: A form with at most this many coefficients is too small to tell noise from components.
TINY_FORM = 35
#: The chance that such a form, under `max_rank`, gets a component that only fits noise.
OVERFIT_RISK = 0.01


@dataclass(frozen=True, eq=False)
class Decomposition:
    """T ≈ Σ weights[i]·components[i]^⊗order, with unit rows, heaviest first.

    `residual` is the relative error in the Frobenius norm. `reliable` says for each component
    whether it stands above the noise and the tensor determines it to Cor 0.98. `variables` name
    the columns. `shift` is c if the error was found to be mostly c·‖u‖ᵈ, and otherwise 0.
    """

    weights: np.ndarray
    components: np.ndarray
    residual: float
    reliable: np.ndarray
    order: int
    shift: float
    variables: tuple[sympy.Symbol, ...] = field(repr=False)
    _source: Any = field(repr=False)

    @property
    def rank(self) -> int:
        return len(self.weights)

    def to_tensor(self) -> np.ndarray:
        """The array Σ weights[i]·components[i]^⊗order.

        >>> decompose("3*x^2 + y^2", 1).to_tensor().round(9).tolist()
        [[3.0, 0.0], [0.0, 0.0]]
        """
        form = power_sum(self.weights, self.components, self.order)
        return dense(form, len(self.variables), self.order)

    def certify(self) -> "Closeness":
        """Prove S − τ‖u‖ᵈ ⪯ T(u) ⪯ S + τ‖u‖ᵈ for S = Σ wᵢ⟨aᵢ,u⟩ᵈ, with τ near the least.

        >>> 1 <= decompose("3*x^4 + y^4", 1, random_state=0).certify().tau <= 1.04
        True
        """
        from sosproof.recovery.tensor.closeness import prove_closeness

        source = self._exact_source()
        return prove_closeness(source, self.variables, self.order, self.weights, self.components)

    def ceiling(self, cor: float = 0.8) -> "Ceiling":
        """Prove T(u) ≤ t at each unit u whose Cor with every component is at most `cor`.

        If t is under every component's own value, nothing as strong as they are was missed.

        >>> bound = decompose("x^4 + y^4", random_state=0).ceiling()
        >>> round(float(bound.value), 2), bound.conclusive
        (0.8, True)
        """
        from sosproof.recovery.tensor.ceiling import prove_ceiling

        return prove_ceiling(self._exact_source(), self.variables, self.order, self.components, cor)

    def _exact_source(self) -> Any:
        """The input, if there can be a certificate about it."""
        check_certifiable(len(self.variables), self.order)
        if self._source is None:
            raise InputError(
                "The polynomial has irrational coefficients, and certificates are over the "
                "rationals. Expand it if they cancel, or else replace them with rationals."
            )
        return self._source


def decompose(
    T: Any,
    rank: int | None = None,
    *,
    max_rank: int | None = None,
    method: str = "sos",
    noise: float | None = None,
    random_state: checks.RandomState = None,
    **options: Any,
) -> Decomposition:
    """Write a symmetric array, or a homogeneous polynomial, as Σ wᵢ⟨aᵢ,u⟩ᵈ.

    Without `rank`, the answer has the components that stand out from the noise, up to
    `max_rank`. With it, the answer has that many, or fewer if fewer are exact. At an odd order the
    weights are positive, and the components carry the sign.

    `method="sos"` is the tuned pipeline, which estimates the noise itself. Without a `rank`,
    `noise=0` asks it for an exact answer, and a positive `noise` leaves out lighter components.
    `method="paper"` is the loop of Theorem 4.3 with τ = `noise`, and takes further `options`.

    >>> found = decompose("2*x^4 - (3*x + 4*y)^4 / 625", random_state=0)
    >>> found.weights.round(9).tolist(), (found.components.round(9) + 0).tolist()
    ([2.0, -1.0], [[1.0, 0.0], [0.6, 0.8]])
    """
    method = checks.one_of(method, "method", METHODS)
    if options and method != "paper":
        raise InputError(f"method='sos' has no option {min(options)!r}. Leave it out.")
    rank = None if rank is None else checks.positive_count(rank, "rank")
    max_rank = None if max_rank is None else checks.positive_count(max_rank, "max_rank")
    if rank and max_rank and rank > max_rank:
        raise InputError(f"rank={rank} is above max_rank={max_rank}. Pass only one of them.")
    noise = None if noise is None else checks.nonnegative_number(noise, "noise")
    rng = checks.generator(random_state)
    tensor = read_tensor(T)
    if rank is not None:
        _check_rank(rank, tensor.target.n, tensor.target.order)
    with one_blas_thread(when=tensor.target.form.size < _THREADED_SIZE):
        if method == "paper":
            return _by_paper(tensor, rank, max_rank, noise, rng, options)
        if rank is None:
            return _at_natural_rank(tensor, max_rank, noise, rng)
        fit, basis = best_fit(tensor.target, rank, rng, noiseless=noise == 0)
        return _judged(tensor, fit, basis, rng)


def _check_rank(rank: int, n: int, order: int) -> None:
    most = n if order == 2 else forms.dimension(n, order)
    if rank > most:
        raise InputError(
            f"rank={rank} is impossible: no symmetric tensor of order {order} in {n} dimensions "
            f"has a rank above {most}. Pass a smaller rank, or none."
        )
    if rank > MAX_RANK:
        raise InputError(f"rank={rank} is past the limit of {MAX_RANK:,}. Pass a smaller rank.")


def _at_natural_rank(
    tensor: InputTensor, max_rank: int | None, noise: float | None, rng: np.random.Generator
) -> Decomposition:
    """The components that stand out, by what is known of the noise."""
    target = tensor.target
    natural, basis = best_fit(target, None, rng, noiseless=noise == 0)
    fit = natural
    if noise is None and _deserves_exact_fit(tensor, fit):
        other = best_fit(target, None, rng, noiseless=True).fit
        fit = other if other.exact and other.rank <= (max_rank or MAX_RANK) else fit
    if max_rank and fit.rank > max_rank:
        fit = best_fit(target, max_rank, rng).fit
    if not (fit.rank or fit.exact) and max_rank and fit.target.form.size <= TINY_FORM:
        fit = _least_noisy(fit.target, max_rank, rng)
    if not (fit.rank or fit.exact):
        raise RecoveryError(
            "No component stands out: the tensor looks like noise, or its rank is too high to "
            "be seen. Pass a rank to fit that many components."
        )
    if noise and fit.rank and selection.is_clear(fit):
        heavy = np.abs(_unscaled(fit.weights, tensor.exponent)) > noise
        fit = selection.shrunk(fit, int(heavy.sum())) if heavy.any() else fit
    return _judged(tensor, fit, basis, rng, is_natural=fit is natural)


def _least_noisy(target: Target, max_rank: int, rng: np.random.Generator) -> Fit:
    """Of the fits at each rank, the one that leaves the lowest bound on the noise."""
    most = min(max_rank, max(1, (target.form.size - 1) // target.n))
    fits = (best_fit(target, rank, rng).fit for rank in range(1, most + 1))
    return min(fits, key=lambda fit: fit.variance_bound(OVERFIT_RISK))


def _deserves_exact_fit(tensor: InputTensor, fit: Fit) -> bool:
    """Whether what the fit leaves over is more likely further components than noise."""
    if fit.exact and not fit.shifted:
        return False
    if tensor.is_rational:
        return fit.shifted or not selection.is_clear(fit)
    return not fit.rank and fit.target.form.size <= TINY_FORM


def _by_paper(
    tensor: InputTensor,
    rank: int | None,
    max_rank: int | None,
    noise: float | None,
    rng: np.random.Generator,
    options: dict[str, Any],
) -> Decomposition:
    from sosproof.recovery.paper.algorithms import decompose_paper

    target = tensor.target
    array = _unscaled(dense(target.form, target.n, target.order), tensor.exponent)
    weights, components = decompose_paper(array, rank, noise, rng, **options)
    weights, components = np.ldexp(weights[:max_rank], -tensor.exponent), components[:max_rank]
    fit = refine(fit_weights(target, components))
    reliable = reliability.matched(components, fit.components[reliability.reliable(fit, rng)])
    return _answer(tensor, weights, components, reliable, 0.0)


def _judged(
    tensor: InputTensor,
    fit: Fit,
    basis: np.ndarray,
    rng: np.random.Generator,
    is_natural: bool = False,
) -> Decomposition:
    reliable = reliability.reliable(fit, rng, is_natural)
    return _answer(tensor, fit.weights, fit.components @ basis, reliable, fit.shift)


def _unscaled(values: np.ndarray, exponent: int) -> np.ndarray:
    if math.frexp(np.abs(values).max(initial=0))[1] + exponent > np.finfo(float).maxexp:
        raise InputError("The weights of T are too large for a double. Rescale it.")
    return np.ldexp(values, exponent)


def _answer(
    tensor: InputTensor,
    weights: np.ndarray,
    components: np.ndarray,
    reliable: np.ndarray,
    shift: float,
) -> Decomposition:
    """Sort the components of the scaled tensor, fix their signs and measure their error."""
    target = tensor.target
    components = np.where(np.abs(components) > np.finfo(float).eps, components, 0.0)
    error = np.linalg.norm(target.form - power_sum(weights, components, target.order))
    largest = components[np.arange(len(components)), np.abs(components).argmax(axis=1)]
    signs = np.copysign(1, weights if target.order % 2 else largest)
    weights = weights * signs**target.order
    heaviest = np.argsort(-np.abs(weights), kind="stable")
    source = tensor.source
    if isinstance(source, np.ndarray):
        # A copy, since the caller may write to the array before `certify` reads it.
        is_small = forms.dimension(target.n, target.half) <= MAX_CERTIFIED
        source = source.copy() if is_small and target.order % 2 == 0 else None
    return Decomposition(
        weights=_unscaled(weights[heaviest], tensor.exponent),
        components=(components * signs[:, None])[heaviest] + 0.0,
        residual=float(error / (np.linalg.norm(target.form) or 1)),
        reliable=reliable[heaviest],
        order=target.order,
        shift=float(_unscaled(np.array(shift), tensor.exponent)) if shift else 0.0,
        variables=tensor.variables,
        _source=source,
    )
