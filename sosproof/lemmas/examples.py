"""Concrete objects of the paper, at which each certificate's hypotheses are seen to hold."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from flint import fmpq

from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import Term, entry, number, subterms
from sosproof.lemmas import inputs
from sosproof.lemmas.models import Dictionary, Distribution, stereographic

Example = Mapping[str, Any]  # a rational, or nested lists of them, for each name

# Overcomplete, with coefficients that are sparse and not independent, and each E xᵢ⁴ = 1.
A = Dictionary([[1, 0], [0, 1], stereographic([2])])
X = Distribution.signed(
    [[2, 0, 0], [0, 2, 0], [0, 0, 2], [2, 2, 2], [0, 0, 0]], ["1/18"] * 3 + ["1/144", "119/144"]
)
MODEL: Example = {
    "A": list(zip(*A.atoms)),
    "B": [["-3/5", 0], ["4/5", 0]],
    "sigma": A.sigma,
    "x": X.points,
    "p": X.probabilities,
    "tau": X.niceness(4),
    "c": A.atoms[2],
    "s": A.atoms[0],
    "u": ["-3/5", "4/5"],
    "v": ["-3/5", "4/5", 0],
    "w": [1, 0, 1],
    "rho": "1/4",
    "t": "7/10",
}

# Five values have the moments of a standard Gaussian up to the fifth.
_NORMAL = {0: fmpq(1, 2), 1: fmpq(1, 6), -1: fmpq(1, 6), 2: fmpq(1, 12), -2: fmpq(1, 12)}
_PLANE = list(product(_NORMAL, repeat=2))
GAUSSIAN: Example = {
    "z": _PLANE,
    "p": [_NORMAL[a] * _NORMAL[b] for a, b in _PLANE],
    "g": [2] * len(_PLANE),
    "c": A.atoms[2],
    "M": 3,
    "mu2": 4,
    "mu4": 16,
    "K": 3,
}


def point(example: Example, relations: Sequence[Relation]) -> dict[Term, Any]:
    """The example as values for the relations' variables, entries and sizes."""
    values: dict[Term, Any] = {}
    for term in subterms(sides(relations)):
        if term.kind in ("var", "entry"):
            name = term.value.name
            array = np.array(example[name], dtype=object)
            values.update((i.args[0], length) for i, length in zip(term.args, array.shape))
            for at, value in zip(np.ndindex(array.shape), inputs.rationals(name, list(array.flat))):
                values[entry(term.value, *(number(k + 1) for k in at)) if at else term] = value
    return values
