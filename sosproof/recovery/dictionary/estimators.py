"""scikit-learn transformers over `learn_dictionary`."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from sosproof.errors import InputError, RecoveryError
from sosproof.recovery.checks import RandomState, generator, nonnegative_number, positive_count
from sosproof.recovery.dictionary.coder import Coder, fit_coder, misfits
from sosproof.recovery.dictionary.learn import Dictionary, learn_dictionary
from sosproof.recovery.dictionary.reservoir import Reservoir
from sosproof.recovery.dictionary.samples import Samples
from sosproof.recovery.dictionary.subsample import DRAWN
from sosproof.recovery.erspud.codes import ExactCoder

_FLOATS = [np.float64, np.float32]
#: Atoms that are only fitted for coding answer to about this many samples.
MEMORY = 10_000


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
        return _axes(count, X.shape[1])

    def _forget(self) -> None:
        """A fit that fails must not leave old atoms beside the new number of features."""
        self.__dict__.pop("components_", None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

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
        return -float(np.mean(misfits(rows, self.components_, -(-rows.shape[1] // 4))))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class SOSDictionaryLearning(_Learner):
    """Dictionary learning and source separation by `learn_dictionary`.

    Parameters: `n_components`, estimated if None; `method`, as in `learn_dictionary`;
    `transform_n_nonzero_coefs`, the most atoms in a code; `transform_tolerance`, the root mean
    square error, in the units of X, at which a code stops growing; `positive_code`; `random_state`.
    With neither limit, codes leave the noise that `fit` saw, and are exact if it saw none.

    Attributes: `components_` (n_components_, n_features), with unit rows; `reliable_` and `errors_`
    (n_components_,); `offset_` (n_features,), the sample whose code is zero.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 6)) * (rng.random((2000, 6)) < 0.2) @ rng.normal(size=(6, 4))
    >>> model = SOSDictionaryLearning(6, random_state=0).fit(X)
    >>> model.transform(X).shape, bool(model.reliable_.all())
    ((2000, 6), True)
    """

    errors_: np.ndarray
    _coder: Coder

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "sos",
        transform_n_nonzero_coefs: int | None = None,
        transform_tolerance: float | None = None,
        positive_code: bool = False,
        random_state: RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.transform_n_nonzero_coefs = transform_n_nonzero_coefs
        self.transform_tolerance = transform_tolerance
        self.positive_code = positive_code
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the atoms from X (n_samples, n_features). A Dask array is read in chunks."""
        self._forget()
        count, rng = self._count(), generator(self.random_state)
        self._limits()
        X = validate_data(self, X, dtype=_FLOATS, skip_check_array=hasattr(type(X), "chunksize"))
        self._adopt(self._learn(X, count, rng, method=self.method), X, rng)
        # A stream that follows must outgrow these samples before it replaces their atoms.
        self._stream = Reservoir(min(X.shape[0], DRAWN), rng)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from one more batch (n_samples, n_features).

        The atoms are learned again, from a bounded sample of all batches, each time that these have
        grown by half. In between, a batch moves the atoms that were only fitted for coding.
        """
        count, is_first = self._count(), not self.__sklearn_is_fitted__()
        self._limits()
        X = validate_data(self, X, dtype=_FLOATS, reset=is_first)
        if is_first:
            self._stream = Reservoir(0, generator(self.random_state))
        stream, rng = self._stream, self._stream.rng
        stream.add(X)
        if is_first or stream.seen >= stream.due:
            rows = stream.take()
            if len(rows) < (count or 1):
                found = _axes(count, X.shape[1])
            else:
                found = self._learn(rows, count, rng, method=self.method)
            self._adopt(found if is_first else _matched(found, self.components_), rows, rng)
        elif (free := self.errors_ >= 1).any():
            self._coder = self._coder.nudged(X, free, min(stream.due, MEMORY))
            self.components_ = self._coder.atoms
        return self

    def _adopt(self, found: Dictionary, X: Any, rng: np.random.Generator) -> None:
        coder = fit_coder(X, found.components, rng, self.positive_code)
        if self.positive_code and (free := found.errors >= 1).any():
            coder = coder.refitted(Samples(X).draw(MEMORY, rng), free, rng)
        self._coder, self.offset_, self.n_components_ = coder, coder.offset, len(coder.atoms)
        self.components_, self.reliable_, self.errors_ = coder.atoms, found.reliable, found.errors

    def _limits(self) -> tuple[int | None, float | None]:
        """The limits on a code, checked."""
        if not isinstance(self.positive_code, (bool, np.bool_)):
            raise InputError(f"positive_code={self.positive_code!r} is not True or False.")
        count, error = self.transform_n_nonzero_coefs, self.transform_tolerance
        return (
            None if count is None else positive_count(count, "transform_n_nonzero_coefs"),
            None if error is None else nonnegative_number(error, "transform_tolerance"),
        )

    def transform(self, X: Any) -> np.ndarray:
        """The codes (n_samples, n_components_) of X (n_samples, n_features), or its sources."""
        X = self._validated(X)
        coder = replace(self._coder, atoms=self.components_, offset=self.offset_)
        return coder.encode(X, *self._limits()).astype(X.dtype, copy=False)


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
        self._forget()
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


def _axes(count: int | None, features: int) -> Dictionary:
    atoms = np.eye(features)[np.arange(count or features) % features]
    return Dictionary(atoms, np.ones(len(atoms)))


def _matched(found: Dictionary, before: np.ndarray) -> Dictionary:
    """The atoms in the order and with the signs of those before, so that codes keep their sense."""
    if len(found.components) != len(before):
        return found
    cosines = before @ found.components.T
    rows, order = linear_sum_assignment(cosines**2, maximize=True)
    signs = np.copysign(1, cosines[rows, order])[:, None]
    return Dictionary(signs * found.components[order], found.errors[order])
