"""The squarest flattening of a form, and the rank that its spectrum shows."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sosproof.sdp import forms

#: The relative error that rounding in double precision leaves in a tensor and its fit.
ROUNDING = 1e-12
#: Ritz pairs kept beyond those wanted, so that the wanted ones converge.
SPARE_PAIRS = 16
#: The overhead of one small numpy call, in floating-point operations.
CALL_COST = 1e5
#: The operations after which a search for a better local minimum stops: a few seconds.
PATIENCE = 1.5e11


@dataclass
class FlopCount:
    """Floating-point operations spent. Searches stop by this, not a clock, so that runs repeat."""

    spent: float = 0.0

    def add(self, operations: float, calls: int) -> None:
        self.spent += operations + CALL_COST * calls


@dataclass(frozen=True, eq=False)
class Target:
    """A form to decompose, of norm near 1. A relative error below `precision` is rounding."""

    form: np.ndarray
    n: int
    order: int
    precision: float = ROUNDING
    effort: FlopCount = field(default_factory=FlopCount)

    @property
    def half(self) -> int:
        """The degree of the flattening's rows."""
        return self.order // 2

    @property
    def rest(self) -> int:
        """The degree of its columns, which is one more at an odd order."""
        return self.order - self.half

    @cached_property
    def matrix(self) -> np.ndarray:
        return self.flatten(self.form)

    @cached_property
    def sphere(self) -> np.ndarray:
        """The flattening of ‖u‖ᵈ."""
        return self.flatten(forms.norm_power(self.n, self.order))

    @cached_property
    def floor(self) -> float:
        """The squared error below which a fit is exact."""
        return self.precision**2 * float(self.form @ self.form)

    def is_weary(self, rank: int) -> bool:
        """Whether the search has had its share, which grows with the cost of one step."""
        return self.effort.spent > PATIENCE + 1000 * rank * self.matrix.size

    def flatten(self, form: np.ndarray) -> np.ndarray:
        return forms.flatten(form, self.n, self.half, self.rest)

    def energies(self, form: np.ndarray) -> np.ndarray:
        """The Gram matrix of a form's slices, which gives its squared size along each axis."""
        slices = forms.flatten(form, self.n, 1, self.order - 1)
        return slices @ slices.T

    def contracted(self, matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return contract(forms.lift(rows, self.rest) @ matrix.T, rows, self.half)

    def unflatten(self, matrix: np.ndarray) -> np.ndarray:
        return forms.unflatten(matrix, self.n, self.half, self.rest)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Leading singular values and right vectors, as columns. `rank` stand above the rest."""

    values: np.ndarray
    vectors: np.ndarray
    rank: int
    length: int  # How many singular values there are in all.
    tail: float  # The sum of the squares of the rest.
    is_lopsided: bool  # Whether the bulk lies off zero, as that of Gaussian noise does not.

    def has_gap(self, ratio: float) -> bool:
        """Whether the last value that stands out is at least `ratio` times the next."""
        return self.rank > 0 and self.values[self.rank - 1] >= ratio * self.values[self.rank]

    def bears_out(self, error: float) -> bool:
        """Whether a fit's squared error is about that of the noise beyond the gap."""
        return error < 5 * self.tail * (self.length / (self.length - self.rank)) ** 2

    def blur(self, count: int) -> float:
        """A bound on the squared angle by which the rest can tilt the first `count` vectors."""
        if not 0 < count < len(self.values):
            return 1.0
        return float(self.values[count] / (self.values[count - 1] or 1.0)) ** 2


def spectrum(matrix: np.ndarray, wanted: int, floor: float, rng: np.random.Generator) -> Spectrum:
    """At least `wanted` pairs, and all that stand above the noise or the squared `floor`."""
    if len(matrix) < matrix.shape[1]:
        vectors, values, _ = np.linalg.svd(matrix.T, full_matrices=False)
        return _ranked(matrix, values, vectors, floor)
    count = wanted + SPARE_PAIRS
    while 6 * count < len(matrix):
        found = _ranked(matrix, *leading_pairs(matrix, count, rng), floor)
        if found.rank <= count - SPARE_PAIRS // 2 and found.has_gap(2):
            return found
        count *= 3
    return _ranked(matrix, *leading_pairs(matrix, len(matrix), rng), floor)


def leading_pairs(
    matrix: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The eigenpairs of largest magnitude; by subspace iteration when they are few."""
    if 3 * count >= len(matrix):
        values, vectors = np.linalg.eigh(matrix)
    else:
        basis = rng.standard_normal((len(matrix), count))
        for _ in range(4):
            basis = np.linalg.qr(matrix @ basis).Q
        image = matrix @ basis
        values, rotation = np.linalg.eigh(basis.T @ image)
        # Noise has eigenvalues of both signs, which cancel in a Ritz value but not in a length.
        values = np.copysign(np.linalg.norm(image @ rotation, axis=0), values)
        vectors = basis @ rotation
    leading = np.argsort(-np.abs(values))[:count]
    return values[leading], vectors[:, leading]


def _ranked(matrix: np.ndarray, values: np.ndarray, vectors: np.ndarray, floor: float) -> Spectrum:
    """Find the last eigenvalue that is too large to belong with those after it.

    The spectrum of noise ends at twice its root mean square in a square matrix, and sooner in a
    wide one. The margin on that factor grows as the values left become few.
    """
    squares = values**2
    unseen = len(matrix) - len(values)
    beyond = np.clip(np.vdot(matrix, matrix) - squares.sum(), 0, unseen * squares[-1])
    left = len(matrix) - np.arange(1, len(values))
    tails = np.cumsum(squares[::-1])[::-1] + beyond
    aspect = 1 + (matrix.shape[1] - len(matrix)) / left
    margin = 1.1 * np.exp((2 * np.log(len(matrix)) + 1) / (left * aspect))
    edge = (margin * (1 + aspect**-0.5)) ** 2 * tails[1:] / left
    stands_out = np.flatnonzero(squares[:-1] > np.maximum(edge, floor))
    rank = int(stands_out[-1]) + 1 if stands_out.size else 0
    tail = float(tails[rank])
    is_square = len(matrix) == len(vectors)
    is_lopsided = is_square and tail > floor and _is_lopsided(matrix, values, rank, tail)
    return Spectrum(np.abs(values), vectors, rank, len(matrix), tail, is_lopsided)


def _is_lopsided(matrix: np.ndarray, values: np.ndarray, rank: int, tail: float) -> bool:
    """Whether the eigenvalues after the first `rank` lean one way, or most cluster off zero."""
    trace, middle = np.trace(matrix) - values[:rank].sum(), np.median(values)
    leans = trace**2 > 0.25 * (len(matrix) - rank) * tail
    clusters = len(values) == len(matrix) and abs(middle) > 2 * np.median(np.abs(values - middle))
    return bool(leans or clusters)


def power_sum(weights: np.ndarray, components: np.ndarray, order: int) -> np.ndarray:
    """The form Σ wᵢ⟨aᵢ,u⟩ᵈ, by way of its flattening, which is cheaper than lifting each term."""
    degrees = order // 2, order - order // 2
    left, right = (forms.lift(components, degree) for degree in degrees)
    return forms.unflatten(left.T * weights @ right, components.shape[1], *degrees)


def contract(duals: np.ndarray, points: np.ndarray, degree: int) -> np.ndarray:
    """Each form of `duals`, contracted with its row of `points` in all but one place.

    This is the form's gradient at the point, divided by `degree`.
    """
    if degree == 1:
        return duals
    index, weight = forms.products(points.shape[1], 1, degree - 1)
    slices = np.take(duals, index, axis=1)
    slices *= weight.astype(duals.dtype)
    return (slices @ forms.lift(points, degree - 1)[:, :, None])[:, :, 0]
