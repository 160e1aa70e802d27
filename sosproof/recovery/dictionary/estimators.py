"""scikit-learn transformers over `learn_dictionary`."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from sosproof.errors import InputError, RecoveryError
from sosproof.recovery.checks import RandomState, generator, positive_count
from sosproof.recovery.dictionary.coding import sparse_codes
from sosproof.recovery.dictionary.learn import Dictionary, learn_dictionary
from sosproof.recovery.dictionary.samples import Samples
from sosproof.recovery.erspud.codes import ExactCoder
from sosproof.recovery.rows import row_dots, unit_rows

_FLOATS = [np.float64, np.float32]
#: The offset, the scales and the noise level are taken from this many samples.
CALIBRATION_ROWS = 1000


class _Learner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    components_: np.ndarray
    offset_: np.ndarray
    n_components: int | None

    def _count(self) -> int | None:
        count = self.n_components
        return None if count is None else positive_count(count, "n_components")

    def _learn(self, X: Any, count: int | None, rng: np.random.Generator, **how: Any) -> Dictionary:
        """The dictionary; if recovery fails, a warning and the coordinate axes, none reliable."""
        try:
            return learn_dictionary(X, count, random_state=rng, **how)
        except RecoveryError as error:
            message = f"{type(self).__name__} did not converge. {error}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        atoms = np.eye(X.shape[1])[np.arange(count or X.shape[1]) % X.shape[1]]
        return Dictionary(atoms, np.ones(len(atoms)))

    def _validated(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=_FLOATS, reset=False)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The samples (n_samples, n_features) that have these codes (n_samples, n_components)."""
        check_is_fitted(self)
        codes = check_array(X, dtype=_FLOATS)
        if codes.shape[1] != len(self.components_):
            raise InputError(
                f"X has {codes.shape[1]} columns, but there are {len(self.components_)} atoms. "
                "Pass codes as transform returns them."
            )
        return (codes @ self.components_ + self.offset_).astype(codes.dtype, copy=False)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error when a sample may use one atom for every four features."""
        rows = self._validated(X) - self.offset_
        return -float(np.mean(_misfits(rows, self.components_, -(-rows.shape[1] // 4))))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class SOSDictionaryLearning(_Learner):
    """Dictionary learning by `learn_dictionary`, with sparse codes by matching pursuit.

    Parameters: `n_components`, estimated if None; `method`, as in `learn_dictionary`;
    `transform_n_nonzero_coefs`, the most atoms in a code; `random_state`. If no number of nonzeros
    is given, a code grows until the residual is down to the noise, or to a tenth of a usual sample.

    Attributes: `components_` (n_components_, n_features), with unit rows; `reliable_` and `errors_`
    (n_components_,); `offset_` (n_features,), the sample whose code is zero.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 6)) * (rng.random((2000, 6)) < 0.2) @ rng.normal(size=(6, 4))
    >>> model = SOSDictionaryLearning(6, random_state=0).fit(X)
    >>> model.transform(X).shape, bool(model.reliable_.all())
    ((2000, 6), True)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "sos",
        transform_n_nonzero_coefs: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.transform_n_nonzero_coefs = transform_n_nonzero_coefs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the atoms from X (n_samples, n_features). A Dask array is read in chunks."""
        count, rng = self._count(), generator(self.random_state)
        self._nonzeros()
        X = validate_data(self, X, dtype=_FLOATS, skip_check_array=hasattr(X, "chunksize"))
        found = self._learn(X, count, rng, method=self.method)
        self.components_, self.n_components_ = found.components, len(found.components)
        self.reliable_, self.errors_ = found.reliable, found.errors
        self._calibrate(np.vstack(Samples(X).draw(CALIBRATION_ROWS, rng)))
        return self

    def _nonzeros(self) -> int | None:
        count = self.transform_n_nonzero_coefs
        return None if count is None else positive_count(count, "transform_n_nonzero_coefs")

    def _calibrate(self, rows: np.ndarray) -> None:
        """Find the features' scales, the offset and the level of the noise."""
        middle = np.median(rows, axis=0)
        distances = np.abs(rows - middle)
        usual = np.quantile(distances, 0.95, axis=0)
        scales = np.where(usual > 0, usual, distances.max(axis=0))
        self._scales = np.where(scales > 0, scales, scales.max() or 1.0)
        rows, atoms = rows / self._scales, self.components_ / self._scales
        origin = _origin(rows, middle / self._scales, unit_rows(atoms))
        self.offset_ = origin * self._scales
        self._tolerance = _noise(rows - origin, unit_rows(atoms))

    def transform(self, X: Any) -> np.ndarray:
        """Sparse codes (n_samples, n_components_) for X (n_samples, n_features)."""
        X, nonzeros = self._validated(X), self._nonzeros()
        rows, atoms = (X - self.offset_) / self._scales, self.components_ / self._scales
        tolerance = self._tolerance if nonzeros is None else 0
        codes = sparse_codes(rows, atoms, nonzeros or len(atoms), tolerance)
        return codes.astype(X.dtype, copy=False)


class ERSpUD(_Learner):
    """Exact recovery of independent atoms from exact or rounded samples with sparse codes.

    Parameters: `n_components`, to keep only the atoms that carry the most energy; `max_pairs` and
    `tolerance`, as in `learn_dictionary`; `random_state`.

    Attributes: `components_` (n_components_, n_features), with unit rows; `reliable_`
    (n_components_,), all false if recovery failed; `offset_`, which is zero.

    >>> rng = np.random.default_rng(0)
    >>> codes = rng.normal(size=(200, 5)) * (rng.random((200, 5)) < 0.2)
    >>> found = ERSpUD(random_state=0).fit_transform(codes @ rng.normal(size=(5, 5)))
    >>> bool(np.count_nonzero(found) == np.count_nonzero(codes))
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        max_pairs: int | None = None,
        tolerance: float | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.max_pairs = max_pairs
        self.tolerance = tolerance
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the atoms from X (n_samples, n_features)."""
        count, rng = self._count(), generator(self.random_state)
        X = validate_data(self, X, dtype=_FLOATS)
        if count and count > X.shape[1]:
            raise InputError(
                f"n_components={count}, but ER-SpUD finds at most one atom a feature, and X has "
                f"n_features={X.shape[1]}. Ask for fewer, or use SOSDictionaryLearning."
            )
        options = {"max_pairs": self.max_pairs, "tolerance": self.tolerance}
        found = self._learn(X, None, rng, method="erspud", **options)
        self._coder = ExactCoder(X, found.components, self.tolerance)
        energies = np.linalg.norm(X @ self._coder.unmixing, axis=0)
        self._kept = kept = np.argsort(-energies, kind="stable")[:count]
        self.components_, self.n_components_ = found.components[kept], len(kept)
        self.reliable_, self.offset_ = found.reliable[kept], np.zeros(X.shape[1])
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The codes (n_samples, n_components_) of X; those within rounding of zero are zero."""
        X = self._validated(X)
        return self._coder.encode(X)[:, self._kept].astype(X.dtype, copy=False)


def _misfits(rows: np.ndarray, atoms: np.ndarray, nonzeros: int) -> np.ndarray:
    residuals = rows - sparse_codes(rows, atoms, nonzeros) @ atoms
    return row_dots(residuals, residuals)


def _origin(rows: np.ndarray, middle: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """Zero, as for centred samples and nonnegative codes, unless another point codes better."""
    centre = middle + np.median((rows - middle) @ np.linalg.pinv(atoms), axis=0) @ atoms
    nonzeros = max(1, min(atoms.shape) // 3)
    for _ in range(8):  # Positive codes have their median off zero, which shows in the residuals.
        offsets = rows - centre
        centre += np.median(
            offsets - sparse_codes(offsets, atoms, -(-nonzeros // 2)) @ atoms, axis=0
        )
    plain, centred = (np.median(_misfits(rows - at, atoms, nonzeros)) for at in (0, centre))
    return centre if centred < 0.8 * plain else np.zeros_like(centre)


def _noise(rows: np.ndarray, atoms: np.ndarray) -> float:
    """A squared error that the samples with the fewest atoms show to be noise."""
    rank = min(atoms.shape)
    inside = rows @ np.linalg.pinv(atoms) @ atoms
    floor = np.quantile(_misfits(inside, atoms, max(1, rank // 3)), 0.25)
    energies = row_dots(inside, inside)
    usual = np.minimum(energies, np.quantile(energies, 0.95)).mean()
    return float(min(5 * floor, 0.01 * usual))
