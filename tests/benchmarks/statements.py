"""Seeded statements of any size, as users type them, for the benchmark `everything`."""

import json
from pathlib import Path

import numpy as np


def _weights(count):
    return np.random.default_rng(314159).integers(1, 10, count).tolist()


def norm_comparison(k):
    return (f"Σ x[i]^{2 * k} <= (Σ x[i]^2)^{k}",)


def false_for_large(n):
    return (f"(Σ x[i]^2)^2 <= {n - 1} * Σ x[i]^4",)


def sum_of_roots(count):
    """Cauchy-Schwarz, with weights that hide it."""
    x, weights = [f"x{i}" for i in range(count)], _weights(count)
    roots = " + ".join(f"{w}*sqrt({each})" for w, each in zip(weights, x))
    bound = f"sqrt({sum(w * w for w in weights)})"
    return f"{roots} <= {bound}", f"{', '.join(x)} >= 0; {' + '.join(x)} = 1"


def absolute_values(count):
    x = [f"{w}*x{i}" for i, w in enumerate(_weights(count))]
    return (f"abs({' + '.join(x)}) <= {' + '.join(f'abs({each})' for each in x)}",)


def matrix_claim(size):
    """AAᵀ + I, for a matrix A that is affine in x."""
    a, b = np.reshape(_weights(2 * size * size), (2, size, size)) - 5
    parts = zip(a @ a.T + np.eye(size, dtype=int), a @ b.T + b @ a.T, b @ b.T)
    rows = (", ".join(f"{c} + ({d})*x + ({e})*x^2" for c, d, e in zip(*row)) for row in parts)
    return (f"psd([{', '.join(f'[{row}]' for row in rows)}])",)


def knapsack(n):
    x = [f"x{i}" for i in range(n)]
    return "-1 >= 0", [f"{' + '.join(x)} = {n}/2", *(f"{each}^2 = {each}" for each in x)]


def chain(n):
    links = (f"x{i}^4 - {w}*x{i}*x{i + 1} + x{i}" for i, w in enumerate(_weights(n - 1)))
    return (" + ".join(links) + f" + x{n - 1}^4",)


def poema_chain(n):
    terms = [[1, [4], [i + 1]] for i in range(n)] + [[1, [1], [i + 1]] for i in range(n - 1)]
    terms += [[-w, [1, 1], [i + 1, i + 2]] for i, w in enumerate(_weights(n - 1))]
    objective = {"set": "inf", "polynomial": {"terms": terms}}
    problem = {"type": "polynomial", "variables": [f"x{i}" for i in range(n)]}
    Path("chain.json").write_text(json.dumps({**problem, "objective": objective}))
    return "chain.json"


def script(count):
    """A contraction that is unrolled for some steps, and is claimed to leave its interval."""
    lines = ["(set-logic QF_NRA)", *(f"(declare-const x{i} Real)" for i in range(count + 1))]
    lines.append("(assert (<= 0 x0 1))")
    for i, w in enumerate(_weights(count)):
        lines.append(f"(assert (= (* {w + 1} x{i + 1}) (+ (* x{i} x{i}) {w})))")
    return "\n".join([*lines, f"(assert (or (< x{count} 0) (> x{count} 1)))", "(check-sat)"])


def script_file(count):
    Path("script.smt2").write_text(script(count))
    return "script.smt2"
