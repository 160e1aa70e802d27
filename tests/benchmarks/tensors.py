"""`decompose` against TensorLy: python -m tests.benchmarks.tensors [SECTION...]"""

import sys
from functools import partial

import numpy as np
import tensorly.decomposition as tl
from matplotlib.figure import Figure

from sosproof import decompose
from sosproof.output import whole_file
from sosproof.recovery import models
from sosproof.recovery.measures import best_cor
from tests.benchmarks.harness import PAGES, publish, table, timed

PAGE = "tensors.md"


def ours(tensor, rank, seed):
    return decompose(tensor, rank, random_state=seed).components


def ours_without_rank(tensor, rank, seed):
    return decompose(tensor, random_state=seed).components


def consensus(factors):
    """The direction that the factors of each unsymmetric term agree on, which beats any one."""
    stacked = np.stack([factor / np.linalg.norm(factor, axis=0) for factor in factors])
    return np.linalg.svd(stacked.transpose(2, 0, 1), full_matrices=False).Vh[:, 0]


def als(tensor, rank, seed, **options):
    return consensus(tl.parafac(tensor, rank, random_state=seed, **options).factors)


def power(tensor, rank, seed):
    np.random.seed(seed)  # This method takes no seed of its own.
    return tl.symmetric_parafac_power_iteration(tensor, rank, n_repeat=10, n_iteration=10)[1].T


OURS = {"`decompose`": ours, "`decompose`, rank not given": ours_without_rank}
HEAVY = OURS | {
    "TensorLy symmetric power": power,
    "TensorLy ALS": partial(als, init="svd"),
    "TensorLy ALS, orthogonalised for 20 sweeps": partial(als, init="svd", orthogonalise=20),
    "TensorLy ALS, orthogonalised throughout": partial(als, init="svd", orthogonalise=True),
}
LIGHT = OURS | {
    "TensorLy ALS": partial(als, init="random"),
    "TensorLy ALS, `tol=1e-4`": partial(als, init="random", tol=1e-4),
    "TensorLy ALS, line search": partial(als, init="random", tol=1e-6, linesearch=True),
}


ODD = OURS | {
    "TensorLy ALS": partial(als, init="svd"),
    "TensorLy ALS, random start": partial(als, init="random"),
    "TensorLy ALS, `tol=1e-4`": partial(als, init="random", tol=1e-4),
    "TensorLy ALS, 1,000 sweeps": partial(als, init="random", n_iter_max=1000),
    "TensorLy symmetric power": power,
}


def instance(n, m, noise, seed, order=4, weights=None, oblique=False):
    rng = np.random.default_rng([seed, n, m])
    is_frame = m == n and not oblique
    atoms = (
        models.orthonormal_dictionary(n, rng) if is_frame else models.random_dictionary(m, n, rng)
    )
    return atoms, models.noisy_tensor(atoms, order, noise, rng, weights)


def scores(method, n, m, noise, seeds, **kind):
    """One row a seed: the share at Cor > 0.9, the mean Cor and the seconds."""
    rows = []
    for seed in range(seeds):
        atoms, tensor = instance(n, m, noise, seed, **kind)
        found, seconds = timed(method, tensor, m, seed)
        cors = best_cor(atoms, found)
        rows.append([np.mean(cors > 0.9), cors.mean(), seconds])
    return np.array(rows)


def compare(name, methods, cases, **kind):
    rows = []
    for n, m, noise, seeds in cases:
        for label, method in methods.items():
            shares, cors, seconds = scores(method, n, m, noise, seeds, **kind).T
            figures = [f"{x:.3f}" for x in (shares.mean(), shares.min(), cors.mean())]
            rows.append([f"{n} × {m}", noise, seeds, label, *figures, f"{np.median(seconds):.3f}"])
    header = ["n × m", "τ", "Seeds", "Method", "Share", "Worst share", "Mean Cor", "Seconds"]
    publish(PAGE, name, table(header, rows))


def exact():
    rows = []
    for order, n, m in [(4, 8, 20), (4, 16, 60), (4, 32, 128), (6, 6, 30), (6, 10, 60), (8, 6, 40)]:
        weights = np.resize([1, -1], m) * np.logspace(0, -4, m)
        runs = []
        for seed in range(5):
            atoms, tensor = instance(n, m, 0, seed, order, weights)
            found, seconds = timed(decompose, tensor, random_state=seed)
            nearest = found.components[np.abs(atoms @ found.components.T).argmax(axis=1)]
            nearest *= np.sign(np.sum(nearest * atoms, axis=1, keepdims=True))
            runs.append([found.rank == m, found.residual, np.abs(nearest - atoms).max(), seconds])
        right, residuals, errors, seconds = np.array(runs).T
        figures = [f"{residuals.max():.0e}", f"{errors.max():.0e}", f"{np.median(seconds):.3f}"]
        rows.append([order, f"{n} × {m}", f"{right.sum():.0f} of 5", *figures])
    header = ["Order", "n × m", "Rank right", "Worst residual", "Worst entry error", "Seconds"]
    publish(PAGE, "exact", table(header, rows))


def certificates():
    rows = []
    for order, n, m in [(4, 6, 9), (4, 10, 15), (4, 14, 21), (4, 20, 30), (6, 6, 9), (8, 4, 6)]:
        found = decompose(instance(n, m, 0.1, 0, order)[1], m, random_state=0)
        proof, seconds = timed(found.certify)
        ratio = float(proof.tau) / proof.least
        rows.append([order, f"{n} × {m}", float(proof.tau), f"{ratio:.3f}", f"{seconds:.2f}"])
    header = ["Order", "n × m", "Proved τ", "Over the least", "Seconds"]
    publish(PAGE, "certificates", table(header, rows))


def ceilings():
    rows = []
    for order, n, m in [(4, 6, 6), (4, 12, 12), (4, 20, 20), (4, 8, 10), (6, 6, 6), (8, 4, 4)]:
        bound, seconds = timed(
            decompose(instance(n, m, 0.2, 0, order)[1], m, random_state=0).ceiling
        )
        figures = [f"{float(bound.value) / bound.least:.3f}", f"{bound.heights.min():.3f}"]
        verdict = "yes" if bound.conclusive else "no"
        rows.append([order, f"{n} × {m}", float(bound.value), *figures, verdict, f"{seconds:.2f}"])
    header = [
        "Order",
        "n × m",
        "Proved t",
        "Over the least",
        "Lowest height",
        "Conclusive",
        "Seconds",
    ]
    publish(PAGE, "ceilings", table(header, rows))


def plot():
    noises = [0.5, 1.0, 1.25, 1.5, 1.75, 2.0, 2.5]
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, method in HEAVY.items():
        if method is not ours_without_rank:
            shares = [scores(method, 16, 16, noise, 4)[:, 0].mean() for noise in noises]
            axes.plot(noises, shares, marker="o", label=label.replace("`", ""))
    axes.set(xlabel="Noise τ", ylabel="Share at Cor > 0.9", title="16 orthonormal components")
    axes.legend(fontsize=7, loc="lower left")
    with whole_file(PAGES / "tensors.png") as stream:
        figure.savefig(stream, format="png", dpi=90)


SECTIONS = {
    "heavy": partial(compare, "heavy", HEAVY, [(16, 16, 1.5, 30), (24, 24, 2.0, 30)]),
    "oblique": partial(
        compare, "oblique", HEAVY, [(16, 16, 1.0, 10), (16, 16, 1.5, 10)], oblique=True
    ),
    "light": partial(compare, "light", LIGHT, [(16, 32, 0.2, 10), (32, 64, 0.2, 3)]),
    "odd": partial(
        compare, "odd", ODD, [(20, 35, 0.1, 20), (20, 20, 0.3, 20), (40, 80, 0.1, 3)], order=3
    ),
    "exact": exact,
    "certificates": certificates,
    "ceilings": ceilings,
    "plot": plot,
}

if __name__ == "__main__":
    decompose(instance(6, 6, 0.1, 0)[1], 6).ceiling()  # Imports are not timed.
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
