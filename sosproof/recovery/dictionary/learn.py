"""Learning a dictionary: the atoms of which each sample is a sparse combination."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from sosproof.errors import InputError
from sosproof.recovery.checks import RandomState, generator, one_of, positive_count
from sosproof.recovery.dictionary.kurtosis import MAX_DIMENSION, Kurtosis
from sosproof.recovery.dictionary.pipeline import learn_sos
from sosproof.recovery.dictionary.reliability import TOLERANCE
from sosproof.recovery.dictionary.samples import Samples
from sosproof.recovery.dictionary.subsample import Subsample
from sosproof.recovery.erspud import learn_erspud
from sosproof.recovery.rows import signed
from sosproof.threads import one_blas_thread

if TYPE_CHECKING:
    from sosproof.recovery.tensor.ceiling import Ceiling

#: Atoms, their errors, and the whitened samples if the method has any.
Learned = tuple[np.ndarray, np.ndarray, Subsample | None]

_THREADED_FEATURES = 100  # from which more BLAS threads pay
METHODS = ("sos", "paper", "erspud")
MAX_FEATURES = 4096
MAX_ATOMS = 2000


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Atoms as the unit rows of `components`, and for each whether the data support it.

    `errors` holds a cautious estimate of 1 − Cor, the squared sine of the angle to the true atom.
    """

    components: np.ndarray
    errors: np.ndarray
    _kurtosis: Kurtosis | None = field(default=None, repr=False)

    @property
    def reliable(self) -> np.ndarray:
        """One bool an atom: whether its estimated error is below 0.02."""
        return self.errors < TOLERANCE

    def ceiling(self, cor: float = 0.8, sign: int | None = None) -> "Ceiling":
        """Prove that the samples' kurtosis is at most t in every direction away from the atoms.

        Directions are whitened, and away means a Cor of at most `cor`. With `sign=-1` the bound is
        on minus the kurtosis, as for sines; the default is the sign of the most extreme atom. If t
        is under the kurtosis of every atom of that sign, no source so far from Gaussian was missed.

        >>> Y = np.random.default_rng(0).uniform(size=(5000, 2)) @ [[1, 0.5], [-0.4, 1]]
        >>> learn_dictionary(Y, random_state=0).ceiling().conclusive
        True
        """
        if self._kurtosis is None:
            raise InputError(_why_no_ceiling(*self.components.shape))
        if sign not in (None, 1, -1):
            raise InputError(f"sign={sign!r} is not a sign. Pass 1 or -1.")
        heights = self._kurtosis.heights()
        return self._kurtosis.ceiling(cor, sign or (1 if heights.max() > -heights.min() else -1))

    def __repr__(self) -> str:
        atoms, features = self.components.shape
        return f"Dictionary(atoms={atoms}, features={features}, reliable={self.reliable.sum()})"


def _why_no_ceiling(atoms: int, features: int) -> str:
    need = f"A ceiling needs one atom for each of at most {MAX_DIMENSION} independent features"
    if atoms == features <= MAX_DIMENSION:
        return f"{need}, from method='sos' or 'paper'."
    reason = f"{need}, but the atoms have shape ({atoms}, {features})."
    if atoms < features and atoms <= MAX_DIMENSION:
        return f"{reason} Project the samples on their first {atoms} principal components."
    return reason


def learn_dictionary(
    Y: Any,
    n_atoms: int | None = None,
    *,
    method: str = "sos",
    random_state: RandomState = None,
    **options: Any,
) -> Dictionary:
    """Learn the atoms of which each row of `Y` is a sparse combination.

    `Y` may be in memory, memory-mapped, sparse or a Dask array. With no `n_atoms`, their number is
    estimated. The methods are "sos", the tuned pipeline; "paper", the algorithm of Barak, Kelner
    and Steurer, which takes the `options` of `learn_paper`; and "erspud", exact for independent
    atoms and no noise beyond rounding, which takes `tolerance` and `max_pairs`.

    >>> rng = np.random.default_rng(0)
    >>> atoms = np.vstack([np.eye(4), [[0.5, 0.5, 0.5, 0.5], [0.5, -0.5, 0.5, -0.5]]])
    >>> codes = rng.normal(size=(3000, 6)) * (rng.random((3000, 6)) < 0.2)
    >>> found = learn_dictionary(codes @ atoms, 6, random_state=0)
    >>> found
    Dictionary(atoms=6, features=4, reliable=6)
    >>> abs(atoms @ found.components.T).max(axis=1).round(3).tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
    """
    one_of(method, "method", METHODS)
    samples, rng = Samples(Y), generator(random_state)
    n_atoms = None if n_atoms is None else positive_count(n_atoms, "n_atoms")
    _check_sizes(samples, n_atoms)
    learn = {"sos": _by_sos, "paper": _by_paper, "erspud": _by_erspud}[method]
    with one_blas_thread(when=samples.features < _THREADED_FEATURES):
        atoms, errors, used = learn(samples, n_atoms, rng, options)
    atoms, kurtosis = signed(atoms), None
    if used and len(atoms) == used.n == samples.features <= MAX_DIMENSION:
        kurtosis = Kurtosis(used.rows, used.whitening.directions(atoms))
    return Dictionary(atoms, np.minimum(errors, 1), kurtosis)


def _check_sizes(samples: Samples, n_atoms: int | None) -> None:
    n = samples.features
    if n > MAX_FEATURES:
        raise InputError(
            f"Y has {n:,} features, past the limit of {MAX_FEATURES:,}. Check that the samples are "
            "the rows, or project them on their leading principal components."
        )
    if n_atoms is None:
        return
    most = 1 if n == 1 else max(n * (n + 1) // 2, 4 * n)
    if n_atoms > most:
        raise InputError(
            f"n_atoms={n_atoms} is impossible: with n_features={n}, at most {most} atoms can be "
            "told apart. Ask for fewer."
        )
    if n_atoms > samples.count:
        raise InputError(
            f"n_atoms={n_atoms} is impossible: with n_samples={samples.count}, there are more "
            "atoms than samples. Ask for fewer, and check that the samples are the rows."
        )
    if n_atoms > MAX_ATOMS:
        raise InputError(f"n_atoms={n_atoms} is past the limit of {MAX_ATOMS:,}. Ask for fewer.")


def _by_sos(
    samples: Samples, n_atoms: int | None, rng: np.random.Generator, options: dict[str, Any]
) -> Learned:
    _refuse(options.keys(), "sos")
    return learn_sos(samples, n_atoms, rng)


def _by_erspud(
    samples: Samples, n_atoms: int | None, rng: np.random.Generator, options: dict[str, Any]
) -> Learned:
    _refuse(options.keys() - {"max_pairs", "tolerance"}, "erspud")
    return *learn_erspud(samples.whole(), rng, n_atoms, **options), None


def _by_paper(
    samples: Samples, n_atoms: int | None, rng: np.random.Generator, options: dict[str, Any]
) -> Learned:
    """The paper gives no error for a finite sample, so atoms are judged by those of "sos"."""
    from sosproof.recovery.paper.algorithms import learn_paper  # It loads the solvers.

    atoms = learn_paper(samples.whole().astype(float, copy=False), n_atoms, rng, **options)
    witnesses, errors, used = learn_sos(samples, len(atoms), rng)
    sines = np.sqrt(np.maximum(1 - (atoms @ signed(witnesses).T) ** 2, 0))
    return atoms, np.min(sines + np.sqrt(errors), axis=1) ** 2, used


def _refuse(names: Collection[str], method: str) -> None:
    if names:
        raise InputError(f"method={method!r} has no option {min(names)!r}. Leave it out.")
