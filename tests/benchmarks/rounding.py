"""How often one rounding finds a column: Gaussian squares against squared samples."""

import numpy as np
import sympy

from sosproof import decompose, pseudo_expectation
from sosproof.recovery import models
from sosproof.recovery.measures import closeness, cor
from sosproof.recovery.rounding import round_to_vectors
from sosproof.sdp import forms
from tests.benchmarks.harness import publish, table, timed

TRIALS = 20_000
DENSITIES = (0.5, 0.2, 0.05)


def relaxation(atoms, order, degree):
    """The pseudo-distribution that maximises Σ⟨aᵢ,u⟩ᵈ. An interior point spreads over all aᵢ."""
    n = atoms.shape[1]
    rows = map(tuple, forms.exponents(n, order).tolist())
    coefficients = forms.lift(atoms, order).sum(axis=0) * forms.scales(n, order)
    poly = sympy.Poly.from_dict(dict(zip(rows, coefficients)), *sympy.symbols(f"u:{n}"))
    sphere = sympy.Eq(sum(u**2 for u in poly.gens), 1)
    return pseudo_expectation(poly, [sphere], degree=degree, solver="cvxopt")


def success_rates():
    cases = [(f"Basis, n = {n}", models.orthonormal_dictionary(n, 0), 4, 4) for n in (4, 8, 12)]
    cases += [("Basis, n = 4", models.orthonormal_dictionary(4, 0), 4, 8)]
    cases += [("Cube", models.cube_diagonals(0), 4, k) for k in (4, 8)]
    cases += [("Icosahedron", models.icosahedron_diagonals(0), 8, k) for k in (8, 12)]
    tables = {"draws": [], "eigenvectors": []}
    for name, atoms, order, degree in cases:
        pE = relaxation(atoms, order, degree)
        pools = [models.bernoulli_gaussian(TRIALS, len(atoms), t, 1) @ atoms for t in DENSITIES]
        results = [round_to_vectors(pE, TRIALS, pool, 2) for pool in [None, *pools]]
        for kind, rows in tables.items():
            found = [getattr(result, kind) for result in results]
            hits = [np.sum(cor(v[v.any(axis=1)], atoms).max(axis=1) >= 0.9) for v in found]
            rows.append([name, order, degree, *(f"{count / TRIALS:.1%}" for count in hits)])
    header = ["Dictionary", "d", "k", "Gaussians", *(f"Samples, θ = {t}" for t in DENSITIES)]
    for kind, rows in tables.items():
        publish("rounding.md", kind, table(header, rows))


def whole_loop():
    rows = []
    for name, make, order, noise in [
        ("Basis, n = 8", lambda seed: models.orthonormal_dictionary(8, seed), 4, 0.2),
        ("Cube", models.cube_diagonals, 4, 0),
        ("Icosahedron", models.icosahedron_diagonals, 8, 0),
    ]:
        cors, times = [], []
        for seed in range(10, 20):
            atoms = make(seed)
            T = models.noisy_tensor(atoms, order, noise, seed + 10)
            found, seconds = timed(decompose, T, method="paper", noise=noise, random_state=seed)
            cors.append(1 - closeness(atoms, found.components))
            times.append(seconds)
        rows.append([name, order, noise, f"{min(cors):.4f}", f"{np.median(times):.2f}"])
    header = ["Dictionary", "d", "τ", "Worst Cor", "Median seconds"]
    publish("rounding.md", "loop", table(header, rows))


if __name__ == "__main__":
    success_rates()
    whole_loop()
