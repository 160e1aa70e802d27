"""Learning a dictionary: the atoms of which each sample is a sparse combination."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sosproof.errors import InputError
from sosproof.recovery.checks import RandomState, generator, one_of, positive_count
from sosproof.recovery.erspud import learn_erspud
from sosproof.recovery.flattening import unit_rows
from sosproof.recovery.learning.reliability import TOLERANCE
from sosproof.recovery.learning.search import learn_sos
from sosproof.recovery.samples import Samples

METHODS = ("sos", "paper", "erspud")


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


def learn_dictionary(
    Y: Any, n_atoms: int | None = None, *, method: str = "sos", random_state: RandomState = None
) -> Dictionary:
    """Learn atoms from the samples in the rows of `Y`."""
    one_of(method, "method", METHODS)
    if n_atoms is not None:
        n_atoms = positive_count(n_atoms, "n_atoms")
    samples, rng = Samples(Y), generator(random_state)
    if method == "sos":
        atoms, errors = learn_sos(samples, n_atoms, rng)
    elif method == "erspud":
        if n_atoms not in (None, samples.features):
            raise InputError("square")
        atoms = learn_erspud(samples.whole(), rng)
        errors = np.zeros(len(atoms))
    else:
        from sosproof.recovery.paper import learn_paper

        atoms = learn_paper(samples.whole(), n_atoms, rng)
        errors = np.ones(len(atoms))
    return Dictionary(unit_rows(atoms), np.minimum(errors, 1))
