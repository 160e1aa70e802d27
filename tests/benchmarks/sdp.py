"""`pseudo_expectation` on the sphere, against SCS and CVXOPT."""

import numpy as np
import scipy.sparse as sp
import scs
import sympy

from sosproof import pseudo_expectation
from sosproof.numeric.polynomials import Polynomials
from sosproof.sdp import forms
from sosproof.sdp.moments import graded
from tests.benchmarks.harness import publish, table, timed

ACCURACY = 1e-3
SCS_TOLERANCES = (1e-3, 3e-4, 1e-4, 3e-5, 1e-5)


def quartic(n, kind, seed):
    coefficients = np.random.default_rng(seed).standard_normal(forms.dimension(n, 4))
    if kind == "tensor":
        coefficients *= forms.scales(n, 4)
    rows = map(tuple, forms.exponents(n, 4).tolist())
    poly = sympy.Poly.from_dict(dict(zip(rows, coefficients)), *sympy.symbols(f"x:{n}"))
    return poly, [sympy.Eq(sum(x**2 for x in poly.gens), 1)]


def by_scs(poly, side, tolerance):
    """The primal and dual values, from the homogeneous relaxation in the scaled basis."""
    n = len(poly.gens)
    form = graded.vector(Polynomials.from_sympy(poly, range(n), n))[graded.of_degree(n, 4)]
    form /= forms.scales(n, 4)
    index, weight = forms.products(n, 2, 2)
    unit = 2 * np.linalg.norm(form) / np.sqrt(len(index))
    i, j = np.triu_indices(len(index))
    entries = weight[i, j] * np.where(i == j, 1, np.sqrt(2))
    gather = sp.csc_array((entries, (index[i, j], np.arange(len(i)))))
    norm, first = sp.csc_array(forms.norm_power(n, 4)[:, None]), np.eye(1, len(i) + 1)[0]
    if side == "moment":
        data = {"A": sp.vstack([norm.T, -gather.T], "csc"), "b": first, "c": -form / unit}
    else:
        A = sp.block_array([[norm, -gather], [None, -sp.eye_array(len(i))]], format="csc")
        data = {"A": A, "b": np.append(form / unit, np.zeros(len(i))), "c": first}
    cones = {"z": len(data["b"]) - len(i), "s": [len(index)]}
    info = scs.SCS(data, cones, eps_abs=tolerance, eps_rel=tolerance, verbose=False).solve()["info"]
    return unit * np.abs([info["pobj"], info["dobj"]])


def best_scs(poly, optimum, side):
    """The seconds and the tolerance of the loosest run in which either value is accurate."""
    for tolerance in SCS_TOLERANCES:
        values, seconds = timed(by_scs, poly, side, tolerance)
        if np.abs(values / optimum - 1).min() <= ACCURACY:
            return seconds, tolerance
    raise RuntimeError("SCS was never accurate")


def against_scs():
    rows = []
    for n, seeds in (24, (10, 11, 12)), (32, (10,)):
        for kind in "coefficients", "tensor":
            for seed in seeds:
                poly, sphere = quartic(n, kind, seed)
                pE, seconds = timed(pseudo_expectation, poly, sphere, degree=4)
                exact, longer = timed(pseudo_expectation, poly, sphere, degree=4, tolerance=1e-6)
                peer, tolerance = best_scs(poly, exact.value, "sos")
                other = "" if rows else f"{best_scs(poly, exact.value, 'moment')[0]:.2f}"
                error = f"{abs(pE.value / exact.value - 1):.0e}"
                rows.append(
                    [n, kind, seed, f"{seconds:.3f}", f"{pE.accuracy:.0e}", error]
                    + [f"{peer:.2f} ({tolerance:.0e})", other, f"{peer / seconds:.1f}×"]
                    + [f"{longer:.2f}"]
                )
    header = ["n", "Gaussian", "Seed", "sosproof, s", "Accuracy", "Error"]
    header += ["SCS, s (eps)", "SCS on the moment side, s", "Speed-up", "tolerance=1e-6, s"]
    publish("sdp.md", "scs", table(header, rows))


def against_cvxopt():
    rows = []
    for n in 6, 9, 12:
        poly, sphere = quartic(n, "tensor", 10)
        (slow, before), (fast, after) = (
            timed(pseudo_expectation, poly, sphere, degree=4, solver=solver)
            for solver in ("cvxopt", "sphere")
        )
        rows.append([n, f"{slow.value:.7f}", f"{fast.value:.7f}", f"{before:.2f}", f"{after:.3f}"])
    header = ["n", "CVXOPT value", "Sphere solver's value", "CVXOPT, s", "Sphere solver, s"]
    publish("sdp.md", "cvxopt", table(header, rows))


if __name__ == "__main__":
    for solver in "cvxopt", "scs", "sphere":  # Imports are not timed.
        pseudo_expectation(*quartic(3, "tensor", 0), degree=4, solver=solver)
    against_scs()
    against_cvxopt()
