"""Learning a dictionary: the atoms of which each sample is a sparse combination."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from sosproof.errors import InputError
from sosproof.recovery.checks import RandomState, generator, one_of, positive_count
from sosproof.recovery.dictionary.reliability import TOLERANCE
from sosproof.recovery.dictionary.samples import Samples
from sosproof.recovery.dictionary.search import learn_sos
from sosproof.recovery.erspud import learn_erspud
from sosproof.recovery.rows import unit_rows
from sosproof.threads import one_blas_thread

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

    @property
    def reliable(self) -> np.ndarray:
        """One bool an atom: whether its estimated error is below 0.02."""
        return self.errors < TOLERANCE

    def __repr__(self) -> str:
        atoms, features = self.components.shape
        return f"Dictionary(atoms={atoms}, features={features}, reliable={self.reliable.sum()})"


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
        atoms, errors = learn(samples, n_atoms, rng, options)
    return Dictionary(_signed(atoms), np.minimum(errors, 1))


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
) -> tuple[np.ndarray, np.ndarray]:
    _refuse(options.keys(), "sos")
    return learn_sos(samples, n_atoms, rng)


def _by_erspud(
    samples: Samples, n_atoms: int | None, rng: np.random.Generator, options: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    _refuse(options.keys() - {"max_pairs", "tolerance"}, "erspud")
    return learn_erspud(samples.whole(), rng, n_atoms, **options)


def _by_paper(
    samples: Samples, n_atoms: int | None, rng: np.random.Generator, options: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """The paper gives no error for a finite sample, so atoms are judged by those of "sos"."""
    from sosproof.recovery.paper.algorithms import learn_paper  # It loads the solvers.

    atoms = learn_paper(samples.whole().astype(float, copy=False), n_atoms, rng, **options)
    witnesses, errors = learn_sos(samples, len(atoms), rng)
    sines = np.sqrt(np.maximum(1 - (atoms @ _signed(witnesses).T) ** 2, 0))
    return atoms, np.min(sines + np.sqrt(errors), axis=1) ** 2


def _refuse(names: Collection[str], method: str) -> None:
    if names:
        raise InputError(f"method={method!r} has no option {min(names)!r}. Leave it out.")


def _signed(atoms: np.ndarray) -> np.ndarray:
    """Unit rows, each with its largest entry positive."""
    largest = np.take_along_axis(atoms, np.abs(atoms).argmax(axis=1, keepdims=True), axis=1)
    return unit_rows(atoms / largest)
