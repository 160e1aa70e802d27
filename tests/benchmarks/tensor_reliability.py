"""How often `decompose` marks a wrong component: python -m tests.benchmarks.tensor_reliability"""

from functools import partial

import numpy as np

from sosproof import RecoveryError, decompose
from tests.benchmarks.harness import publish, table
from tests.recovery.tensor import families

SEEDS = range(2000, 2040)
FAMILIES = {
    "Order 4": families.planted,
    "Order 3": partial(families.planted, order=3),
    "`rank` 2 too high": partial(families.planted, spare=2),
    "`rank` 2 too low": partial(families.planted, spare=-2),
    "A pair 10° to 50° apart": families.close_pair,
    "Cumulant, orthogonal mixing": families.mixed,
    "Cumulant, oblique mixing": partial(families.mixed, mixing=families.oblique),
    "Cumulant, photographs": partial(families.mixed, sources=families.photographs),
    "No components: t₅": partial(families.elliptical, freedom=5),
    "No components: t₁₀": partial(families.elliptical, freedom=10),
    "No components: correlated Gaussian": partial(families.elliptical, correlated=True),
    "No components: correlated t₅": partial(families.elliptical, freedom=5, correlated=True),
}


def verdicts(family, seed):
    """For each component found, its best Cor with a true one and whether it is marked."""
    atoms, tensor, rank = family(np.random.default_rng(seed))
    try:
        found = decompose(tensor, rank, random_state=seed)
    except RecoveryError:
        return []
    return zip(np.max((found.components @ atoms.T) ** 2, axis=1, initial=0), found.reliable)


def counts(pairs):
    cors, marked = np.array([cor for cor, _ in pairs]), np.array([mark for _, mark in pairs])
    wrong = [np.sum(cors[marked] < level) for level in (0.98, 0.95)]
    right = [marked[cors > level] for level in (0.99, 0.999)]
    return [len(cors), marked.sum(), *wrong, *(f"{r.sum()} of {len(r)}" for r in right)]


if __name__ == "__main__":
    results = {
        name: [pair for seed in SEEDS for pair in verdicts(family, seed)]
        for name, family in FAMILIES.items()
    }
    results["All"] = [pair for pairs in results.values() for pair in pairs]
    header = ["Tensors", "Found", "Reliable", "Of those, Cor < 0.98", "Cor < 0.95"]
    header += ["Reliable, of Cor > 0.99", "Of Cor > 0.999"]
    rows = [[name, *counts(pairs)] for name, pairs in results.items()]
    publish("tensors.md", "reliability", table(header, rows))
