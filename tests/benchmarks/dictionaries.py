"""`learn_dictionary` beside its peers: python -m tests.benchmarks.dictionaries [SECTION ...]"""

import sys
import warnings
from collections import defaultdict
from functools import partial

import numpy as np
import spams
from matplotlib.figure import Figure
from picard import picard
from sklearn.decomposition import FastICA, MiniBatchDictionaryLearning
from sklearn.exceptions import ConvergenceWarning

from sosproof import SOSDictionaryLearning, learn_dictionary
from sosproof.output import whole_file
from sosproof.recovery import models
from sosproof.recovery.dictionary.coding import sparse_codes
from sosproof.recovery.measures import best_cor
from tests.benchmarks.dictionary_reliability import ablation, reliability
from tests.benchmarks.harness import PAGES, publish, table, timed
from tests.recovery.dictionary import mixtures
from tests.recovery.dictionary.mixtures import CONDITIONS, in_condition, mixture

PAGE = "dictionaries.md"
SEEDS = range(101, 103)
BATCH = 256
SLACK = 0.02  # Shares this close to a peer's best count as its best.
FAILED = 0.25  # With a lower best share, a peer has no result to time.


def dense(density):
    return f"θ = {density}", lambda count, m, rng: models.bernoulli_gaussian(count, m, density, rng)


PHOTOGRAPHS = "photograph gradients", models.photograph_gradients
ROWS = [
    (10, 20, 100_000, *dense(0.2)),
    (10, 20, 200_000, *dense(0.4)),
    (16, 32, 200_000, *dense(0.35)),
    (16, 32, 3000, *dense(0.1)),
    (20, 50, 1500, "3 nonzeros", lambda count, m, rng: models.k_sparse(count, m, 3, rng)),
    (32, 64, 100_000, *dense(0.2)),
    (8, 12, 100_000, *PHOTOGRAPHS),
    (10, 20, 100_000, *PHOTOGRAPHS),
]


def share(atoms, found):
    return np.mean(best_cor(atoms, found) > 0.98)


def ours(Y, m, seed):
    found, seconds = timed(learn_dictionary, Y, m, random_state=seed)
    yield "", found.components, seconds


def sphered(Y):
    """Whitened samples, and the map back for atoms."""
    variances, axes = np.linalg.eigh(np.cov(Y, rowvar=False))
    return Y @ (axes / np.sqrt(variances)), (axes * np.sqrt(variances)).T


def views(Y):
    """The samples as given and whitened: a label, the rows, the map back, and the seconds taken."""
    (white, back), seconds = timed(sphered, Y)
    return [("", Y, np.eye(Y.shape[1]), 0), (", whitened", white, back, seconds)]


def train_spams(rows, m, penalty, steps):
    options = {"K": m, "lambda1": penalty, "iter": steps, "batchsize": BATCH}
    return spams.trainDL(np.asfortranarray(rows.T), numThreads=1, verbose=False, **options).T


def by_spams(Y, m, seed):
    for label, rows, back, before in views(Y):
        for penalty in (0.6, 1.2, 1.8):
            for steps in (128, 512, 2048):
                atoms, seconds = timed(train_spams, rows, m, penalty, steps)
                yield f"λ = {penalty}, {steps}{label}", atoms @ back, before + seconds


def by_scikit_learn(Y, m, seed):
    rng = np.random.default_rng(seed)

    def train(model, rows, steps):
        for _ in range(steps):
            model.partial_fit(rows[rng.integers(len(rows), size=BATCH)])

    for label, rows, back, total in views(Y):
        model = MiniBatchDictionaryLearning(m, alpha=1.2, fit_algorithm="cd", random_state=seed)
        for steps in (64, 128, 192, 256):
            total += timed(train, model, rows, 64)[1]
            yield f"λ = 1.2, {steps}{label}", model.components_ @ back, total


def at_best(method, problems):
    """Share, seconds and name of the fastest setting whose mean share is about the best."""
    results = defaultdict(list)
    for seed, (Y, atoms) in zip(SEEDS, problems):
        for setting, found, seconds in method(Y / Y.std(), len(atoms), seed):
            results[setting].append((share(atoms, found), seconds))
    means = [(*np.mean(runs, axis=0), setting) for setting, runs in results.items()]
    best = max(mean[0] for mean in means)
    if best < FAILED:
        return best, max(mean[1] for mean in means), "any"
    return best, *min(mean[1:] for mean in means if mean[0] >= best - SLACK)


def peers():
    lines = []
    for n, m, count, name, codes in ROWS:
        rngs = map(np.random.default_rng, SEEDS)
        problems = [mixture(codes(count, m, rng), n, rng) for rng in rngs]
        found, seconds, _ = at_best(ours, problems)
        lines.append([f"{n} × {m}, {name}, {count:,}", f"{found:.2f}", f"{seconds:.2f}"])
        for method in (by_spams, by_scikit_learn):
            found, theirs, setting = at_best(method, problems)
            ratio = "fails" if found < FAILED else f"{theirs / seconds:.1f}×"
            lines[-1] += [f"{found:.2f}", f"{theirs:.2f} ({ratio})", setting]
    header = ["Features × atoms, codes, samples", "sosproof", "Seconds"]
    for peer in ("SPAMS", "scikit-learn"):
        header += [peer, "Seconds", "Setting"]
    publish(PAGE, "peers", table(header, lines))


def conditions():
    lines = []
    for name, (n, m, count, *_) in CONDITIONS.items():
        lines.append([name, f"{n} × {m}, {count:,}"])
        for n_atoms in (m, None):
            runs = [one_condition(name, n_atoms, seed) for seed in SEEDS]
            found, trusted, wrong, seconds = np.mean(runs, axis=0)
            lines[-1] += [f"{found:.2f}", f"{trusted:.1f}", f"{wrong:.1f}", f"{seconds:.2f}"]
    columns = ["Reliable", "Of them wrong", "Seconds"]
    header = ["Condition", "Size", "Share", *columns, "Share, number not given", *columns]
    publish(PAGE, "conditions", table(header, lines))


def one_condition(name, n_atoms, seed):
    rng = np.random.default_rng(seed)
    Y, atoms = in_condition(name, rng)
    units = 10 ** rng.uniform(-3, 3, Y.shape[1])
    result, seconds = timed(learn_dictionary, Y * units, n_atoms, random_state=seed)
    found = result.components / units
    wrong = result.reliable & (best_cor(found, atoms) <= 0.98)
    return share(atoms, found), result.reliable.sum(), wrong.sum(), seconds


def separate_ours(Y, seed):
    model = SOSDictionaryLearning(Y.shape[1], random_state=seed)
    sources = model.fit_transform(Y)
    return model.components_, sources, model.reliable_


def separate_fastica(solver, Y, seed):
    model = FastICA(whiten_solver=solver, random_state=seed)
    sources = model.fit_transform(Y)
    return model.mixing_.T, sources, np.nan


def separate_picard(Y, seed):
    whitening, unmixing, sources = picard(Y.T, tol=1e-3, random_state=seed)
    return np.linalg.inv(unmixing @ whitening).T, sources.T, np.nan


SEPARATORS = {
    "sosproof": separate_ours,
    "FastICA": partial(separate_fastica, "svd"),
    "FastICA, `eigh`": partial(separate_fastica, "eigh"),
    "Picard": separate_picard,
}


def separation():
    lines = []
    for n, noise in [(8, 0.003), (24, 0.003), (56, 0.003), (100, 0.003), (24, 0.03)]:
        runs = defaultdict(list)
        for seed in range(101, 106):
            rng = np.random.default_rng(seed)
            sources = mixtures.signals(30_000, n, rng)
            Y, atoms = mixture(sources, n, rng, noise)
            for name, method in SEPARATORS.items():
                (found, codes, marks), seconds = timed(method, Y, seed)
                r2 = np.median(best_cor(sources.T, (codes - codes.mean(axis=0)).T))
                runs[name].append((share(atoms, found), r2, np.mean(marks), seconds))
        for name, figures in runs.items():
            found, r2, marked, mean = np.mean(figures, axis=0)
            marked = "" if np.isnan(marked) else f"{marked:.1%}"
            seconds = [f"{np.median(figures, axis=0)[-1]:.3f}", f"{mean:.3f}"]
            lines.append([n, noise, name, f"{found:.1%}", f"{r2:.4f}", marked, *seconds])
    header = [
        "Sources",
        "Noise",
        "Method",
        "Share",
        "Median r²",
        "Reliable",
        "Seconds, median",
        "Mean",
    ]
    publish(PAGE, "separation", table(header, lines))


def patches():
    rows = mixtures.patches(25_000, np.random.default_rng(0))
    train, test, m = rows[:20_000], rows[20_000:], 160
    model, seconds = timed(SOSDictionaryLearning(m, random_state=0).fit, train)
    results = {"sosproof": (model.components_, seconds)}
    for penalty, steps in [(0.2, 128), (0.2, 512), (0.1, 512), (0.1, 2048)]:
        results[f"SPAMS, λ = {penalty}, {steps}"] = timed(train_spams, train, m, penalty, steps)
    for penalty in (0.1, 0.2):
        model = MiniBatchDictionaryLearning(m, alpha=penalty, fit_algorithm="cd", random_state=0)
        seconds = timed(model.set_params(max_iter=3).fit, train)[1]
        results[f"scikit-learn, λ = {penalty}"] = model.components_, seconds
    lines = []
    for name, (atoms, seconds) in results.items():
        misses = [test - sparse_codes(test, atoms, k) @ atoms for k in (2, 5, 10)]
        errors = [f"{np.linalg.norm(miss) / np.linalg.norm(test):.3f}" for miss in misses]
        lines.append([name, *errors, f"{seconds:.2f}"])
    header = ["Method", "Error, 2 atoms", "5 atoms", "10 atoms", "Seconds"]
    publish(PAGE, "patches", table(header, lines))
    draw({name: results[name] for name in ("sosproof", "SPAMS, λ = 0.2, 512")})


def draw(results):
    figure = Figure(figsize=(10, 3.5), layout="constrained")
    for axes, (name, (atoms, _)) in zip(figure.subplots(1, 2), results.items()):
        tiles = (atoms / abs(atoms).max(axis=1, keepdims=True)).reshape(10, 16, 8, 8)
        tiles = np.pad(tiles, ((0, 0), (0, 0), (0, 1), (0, 1)), constant_values=1)
        axes.imshow(tiles.transpose(0, 2, 1, 3).reshape(90, 144), cmap="gray")
        axes.set_title(name)
        axes.set_axis_off()
    with whole_file(PAGES / "patches.png") as stream:
        figure.savefig(stream, format="png", dpi=80)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    sections = [separation, patches, conditions, peers, reliability, ablation]
    for section in sections:
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
