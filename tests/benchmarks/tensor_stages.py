"""What each stage of `decompose` is worth: python -m tests.benchmarks.tensor_stages"""

from functools import partial
from itertools import chain
from unittest.mock import patch

import numpy as np

from sosproof import decompose
from sosproof.recovery import models
from sosproof.recovery.measures import best_cor
from sosproof.recovery.rows import unit_rows
from sosproof.recovery.tensor import als, pipeline, selection, subspace_power
from sosproof.recovery.tensor.least_squares import fit_weights, orthonormalised, refine
from sosproof.recovery.tensor.reading import read_tensor
from sosproof.sdp import forms, sphere
from tests.benchmarks.harness import publish, table, timed

SEEDS = 5


def planted(rng, n, m, noise=0, order=4, lightest=1, spread=None, shift=0, padding=0):
    atoms = models.orthonormal_dictionary(n, rng) if m == n else models.random_dictionary(m, n, rng)
    if spread:
        atoms = unit_rows(1 + spread * rng.standard_normal((m, n)))
    tensor = models.noisy_tensor(atoms, order, noise, rng, np.geomspace(1, lightest, m))
    if shift:
        tensor += shift * forms.to_tensor(forms.norm_power(n, order), n, order)
    return np.pad(atoms, ((0, 0), (0, padding))), np.pad(tensor, (0, padding))


def without(owner, name, stand_in):
    return partial(patch.object, owner, name, stand_in)


def plain_ascent(factors, degrees, points, steps):
    return (
        (points, None)
        if len(factors) > 1
        else subspace_power.ascend(factors, degrees, points, steps)
    )


SEARCH = pipeline._Multistart
#: For each stage: how to take it out, a tensor, and whether the rank is given.
STAGES = {
    "Restriction": (
        without(pipeline, "restricted", lambda target: (target, np.eye(target.n))),
        {"n": 6, "m": 7, "noise": 0.02, "padding": 4},
        False,
    ),
    "Subspace power method": (
        without(SEARCH, "_from_spectrum", SEARCH._from_random),
        {"n": 12, "m": 40, "lightest": 1e-4},
        False,
    ),
    "Its whitened second try": (
        without(pipeline, "whitened_points", lambda values, basis, n, *_: np.empty((0, n))),
        {"n": 6, "m": 10, "spread": 0.05},
        False,
    ),
    "Alternating least squares": (
        without(als, "swept", lambda fit, *_: refine(fit)),
        {"n": 20, "m": 35, "noise": 0.1, "order": 3},
        True,
    ),
    "Squared flattening": (
        without(selection, "ascend", plain_ascent),
        {"n": 10, "m": 20, "noise": 0.1, "lightest": 0.2},
        False,
    ),
    "Exchanges": (
        without(selection, "exchanged", lambda fit, rng: fit),
        {"n": 12, "m": 11, "noise": 0.8},
        True,
    ),
    "Restarts": (without(pipeline, "RESTARTS", 0), {"n": 6, "m": 18}, True),
    "Shift": (
        without(SEARCH, "with_shift", SEARCH.run),
        {"n": 8, "m": 12, "noise": 0.05, "shift": 0.3},
        True,
    ),
    "Orthonormal fit": (
        without(SEARCH, "with_frame", lambda self, fit: fit),
        {"n": 16, "m": 16, "noise": 1.5},
        True,
    ),
}


def score(case, has_rank):
    """The mean share of matches, among the true components or the found if more; and seconds."""
    level, rows = 0.9 if case.get("noise", 0) > 0.5 else 0.99 if "noise" in case else 0.99999, []
    for seed in range(SEEDS):
        atoms, tensor = planted(np.random.default_rng(seed), **case)
        rank = len(atoms) if has_rank else None
        found, seconds = timed(decompose, tensor, rank, random_state=seed)
        matches = np.sum(best_cor(atoms, found.components) > level)
        rows.append([matches / max(len(atoms), found.rank), seconds])
    return [f"{figure:.3f}" for figure in np.mean(rows, axis=0)]


def relaxation_start(tensor, rng):
    """Points from the moment relaxation, whose cap spreads it over all the peaks."""
    target = read_tensor(tensor).target
    n = target.n
    moments = sphere.maximize(
        target.form, n, 4, cap=1 / n, tolerance=0.02, max_iterations=40
    ).matrix
    points, values = subspace_power.ascend([moments], (2, 2), rng.standard_normal((10 * n, n)), 30)
    points = subspace_power.distinct(points[np.argsort(-values)], 2, n, 0.7)
    return np.vstack([points, 0.01 * rng.standard_normal((n, n))])[:n]


def orthonormal_fit(tensor, rows):
    start = fit_weights(read_tensor(tensor).target, orthonormalised(rows), orthogonal=True)
    return refine(start).components


def gaussian(n, rng):
    return rng.standard_normal(forms.dimension(n, 4))


def squared_quadric(n, rng):
    quadric = np.resize([1, -1], n) @ forms.lift(models.orthonormal_dictionary(n, rng), 2)
    return forms.unflatten(np.outer(quadric, quadric), n, 2, 2)


def many_powers(n, rng):
    return np.resize([1, -1], 4 * n) @ forms.lift(models.random_dictionary(4 * n, n, rng), 4)


def relaxation(n=12):
    rows = []
    for kind, size in [
        (gaussian, 1.5),
        (squared_quadric, 2),
        (squared_quadric, 4),
        (many_powers, 1.5),
    ]:
        shares = []
        for rng in map(np.random.default_rng, range(SEEDS)):
            atoms, noise = models.orthonormal_dictionary(n, rng), kind(n, rng)
            noise *= size / np.linalg.norm(forms.flatten(noise, n, 2, 2), 2)
            tensor = models.noisy_tensor(atoms) + forms.to_tensor(noise, n, 4)
            starts = relaxation_start(tensor, rng), rng.standard_normal((n, n))
            answers = [orthonormal_fit(tensor, start) for start in starts]
            answers.append(decompose(tensor, n, random_state=0).components)
            shares.append([np.mean(best_cor(atoms, answer) > 0.9) for answer in answers])
        rows.append([kind.__name__.replace("_", " "), size, *np.mean(shares, axis=0).round(3)])
    header = ["Noise", "τ", "From the relaxation", "From a random start", "`decompose`"]
    publish("tensors.md", "relaxation", table(header, rows))


def stages():
    rows = []
    for stage, (removal, case, has_rank) in STAGES.items():
        whole = score(case, has_rank)
        with removal():
            part = score(case, has_rank)
        tensor = ", ".join(f"{name} {value}" for name, value in case.items())
        rows.append([stage, tensor, "yes" if has_rank else "no", *chain(*zip(whole, part))])
    header = ["Stage", "Tensor", "Rank given", "Share", "Without", "Seconds", "Without"]
    publish("tensors.md", "stages", table(header, rows))


if __name__ == "__main__":
    decompose("x^4 + y^4")  # Imports are not timed.
    stages()
    relaxation()
