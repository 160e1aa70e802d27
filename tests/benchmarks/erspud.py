"""ER-SpUD against the printed algorithms, FastICA and SPAMS, and the paper's claims.

Run `python -m tests.benchmarks.erspud [PART]...`, with parts from `PARTS`; the default is all.
"""

import itertools
import math
import sys
import tracemalloc
import warnings

import numpy as np
import spams
from matplotlib.figure import Figure
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from sosproof import RecoveryError, erspud_conditions, erspud_dc, erspud_dcv2, learn_dictionary
from sosproof.output import whole_file
from sosproof.recovery.erspud.equilibration import runs
from sosproof.recovery.erspud.linear_programs import solve_program
from sosproof.recovery.models import bernoulli_gaussian, bernoulli_rademacher
from tests.benchmarks.harness import PAGES, publish, table, timed
from tests.recovery.erspud.instances import error, planted

PAGE = "erspud.md"
CODES = {"Gaussian": bernoulli_gaussian, "±1": bernoulli_rademacher}
DENSITIES = {"2/n": lambda n: 2 / n, "1/√n": lambda n: n**-0.5}


def default(Y):
    return learn_dictionary(Y, method="erspud", random_state=0).components


def dc(Y):
    return erspud_dc(Y, check=False, random_state=0)


def attempt(method, Y):
    try:
        return method(Y)
    except RecoveryError:
        return None


def succeeds(method, X, A):
    found = attempt(method, X @ A)
    return found is not None and error(A, found) < 1e-9


def shown(A, found):
    return "failed" if found is None else f"{error(A, found):.0e}"


def save(figure, name):
    with whole_file(PAGES / name) as stream:
        figure.savefig(stream, format="png", dpi=80)


def speed():
    rows = []
    for (kind, codes), (name, density) in itertools.product(CODES.items(), DENSITIES.items()):
        X, A = planted(50, density(50), codes)
        Y = X @ A
        found, seconds = zip(*(timed(default, Y) for _ in range(7)))
        ours = np.median(seconds)
        printed, theirs = timed(attempt, dc, Y)
        row = [f"{ours:.4f}", shown(A, found[0]), f"{theirs:.1f}", shown(A, printed)]
        rows.append([kind, name, *row, f"{theirs / ours:.0f}×"])
    header = ["Codes", "θ", "Default, s", "1 − Cor", "DC, s", "1 − Cor", "Speed-up"]
    publish(PAGE, "speed", table(header, rows))


def fastica(Y):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return FastICA(random_state=0).fit(Y).mixing_.T


def spams_atoms(Y, penalty):
    n = Y.shape[1]
    Q, R = np.linalg.qr(Y)
    whitened = np.asfortranarray(Q.T * math.sqrt(len(Y) / n))
    seconds = max(1, n // 50)
    D = spams.trainDL(whitened, K=n, lambda1=penalty, iter=-seconds, numThreads=1, verbose=False)
    return D.T[D.any(axis=0)] @ R


def megabytes(Y):
    tracemalloc.start()
    default(Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.0f}"


def scaling():
    rows, hardest = [], []
    for n in (25, 50, 100, 200, 500):
        X, A = planted(n, 2 / n)
        Y = X @ A
        tries = [timed(spams_atoms, Y, penalty) for penalty in (0.05, 0.15, 0.4)]
        best = min(tries, key=lambda run: error(A, run[0]))
        rows.append([n, len(Y), f"{Y.nbytes / 1e6:.1f}", megabytes(Y)])
        for found, seconds in (timed(default, Y), timed(fastica, Y), best):
            rows[-1] += [f"{seconds:.3g}", shown(A, found)]
        X, A = planted(n, n**-0.5, bernoulli_rademacher)
        found, seconds = timed(attempt, default, X @ A)
        hardest.append([n, f"{seconds:.3g}", shown(A, found)])
    header = ["n", "p", "Y, MB", "Default, MB"]
    for method in ("Default", "FastICA", "SPAMS"):
        header += [f"{method}, s", "1 − Cor"]
    publish(PAGE, "scaling", table(header, rows))
    publish(PAGE, "hardest", table(["n", "Default, s", "1 − Cor"], hardest))


def dcv2_would_succeed(X):
    """Whether no pair of rows combines to as sparse a row, and each row solves a pair's program."""
    used = X != 0
    if not used.any(axis=0).all():
        return False
    for i, j in itertools.permutations(range(X.shape[1]), 2):
        both = X[used[:, i] & used[:, j]]
        if runs(both[:, j] / both[:, i], 1e-12)[1].max(initial=0) >= used[:, i].sum() - len(both):
            return False
    return all(solves_a_program(X, atom) for atom in range(X.shape[1]))


def solves_a_program(X, atom):
    """Try the eight pairs whose sums `atom` dominates most."""
    sums = np.concatenate([X[j] + np.delete(X, j, axis=0) for j in np.flatnonzero(X[:, atom])])
    dominance = np.abs(sums[:, atom]) / (np.abs(sums).sum(axis=1) + 1e-300)
    for b in sums[np.argsort(-dominance)[:8]]:
        z = np.abs(solve_program(X[X.any(axis=1)], b))
        if z[atom] > (1 - 1e-7) * z.sum():
            return True
    return False


def phase():
    sizes, factors, trials = (8, 16, 32, 64), (0.5, 0.75, 1, 1.5, 2, 3, 5), 8
    shares = {name: np.zeros((len(sizes), len(factors))) for name in ("DCv2", "Default")}
    for (i, n), (j, factor) in itertools.product(enumerate(sizes), enumerate(factors)):
        for seed in range(trials):
            X, A = planted(n, 2 / n, p=math.ceil(factor * n * math.log(n)), seed=seed)
            shares["DCv2"][i, j] += dcv2_would_succeed(X) / trials
            shares["Default"][i, j] += succeeds(default, X, A) / trials
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, (name, share) in zip(figure.subplots(1, 2, sharey=True), shares.items()):
        for n, line in zip(sizes, share):
            axes.plot(factors, line, "o-", label=f"n = {n}")
        axes.set(title=name, xlabel="p / (n ln n)", ylabel="Share of exact recoveries")
    axes.legend()
    save(figure, "erspud-phase.png")
    rows = [
        [n, *(f"{a:.0%} / {b:.0%}" for a, b in zip(*lines))]
        for n, *lines in zip(sizes, *shares.values())
    ]
    publish(PAGE, "phase", table(["n", *(f"{factor} n ln n" for factor in factors)], rows))
    cases = [planted(6, 1 / 3, p=p, seed=seed) for p in (12, 20, 32) for seed in range(5)]
    real = np.array([succeeds(lambda Y: erspud_dcv2(Y, check=False), X, A) for X, A in cases])
    foreseen = np.array([dcv2_would_succeed(X) for X, _ in cases])
    header = ["Instances", "Both succeed", "Only the full run", "Only the shortcut"]
    counts = [(real & foreseen).sum(), (real & ~foreseen).sum(), (~real & foreseen).sum()]
    publish(PAGE, "shortcut", table(header, [[len(cases), *counts]]))


def pairing():
    sizes, trials = (12, 18, 24, 32), 5
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    rows = []
    for axes, (kind, codes) in zip(figure.subplots(1, 2, sharey=True), CODES.items()):
        wins = np.zeros((len(sizes), 3), int)
        for (i, n), seed in itertools.product(enumerate(sizes), range(trials)):
            X, A = planted(n, n**-0.5, codes, seed=seed)
            wins[i] += succeeds(dc, X, A), dcv2_would_succeed(X), succeeds(default, X, A)
        rows += [[kind, n, *(f"{w} of {trials}" for w in line)] for n, line in zip(sizes, wins)]
        for shift, name, line in zip((-1, 0, 1), ("DC", "DCv2", "Default"), wins.T):
            axes.bar(np.arange(len(sizes)) + shift / 4, line / trials, 1 / 4, label=name)
        axes.set(title=f"{kind} codes", xlabel="n", ylabel="Share of exact recoveries")
        axes.set_xticks(range(len(sizes)), sizes)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    save(figure, "erspud-pairing.png")
    publish(PAGE, "pairing", table(["Codes", "n", "DC", "DCv2", "Default"], rows))


def conditions():
    rows = []
    for (kind, codes), factor in itertools.product(CODES.items(), (5, 100)):
        for n in (16, 32):
            X, A = planted(n, 2 / n, codes, p=math.ceil(factor * n * math.log(n)))
            report = erspud_conditions(X, 2 / n, trials=20, random_state=0).values()
            verdicts = [f"{'holds' if c else 'fails'}, {c.checked}" for c in report]
            rows.append([kind, n, len(X), *verdicts, "yes" if succeeds(default, X, A) else "no"])
    header = ["Codes", "n", "p", "P0", "P1", "P2", "P3", "Recovered"]
    publish(PAGE, "conditions", table(header, rows))


PARTS = {part.__name__: part for part in (speed, scaling, phase, pairing, conditions)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"Unknown part {unknown.pop()}. Use any of: {', '.join(PARTS)}.")
    with threadpool_limits(1):
        for name in sys.argv[1:] or PARTS:
            PARTS[name]()
