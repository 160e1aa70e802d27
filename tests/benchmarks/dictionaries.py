"""`learn_dictionary` beside SPAMS and scikit-learn: python -m tests.benchmarks.dictionaries"""

import warnings
from collections import defaultdict
from functools import partial

import numpy as np
import spams
from matplotlib.figure import Figure
from sklearn.datasets import load_sample_images
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.image import extract_patches_2d

from sosproof import learn_dictionary
from sosproof.output import whole_file
from sosproof.recovery import models
from sosproof.recovery.dictionary.coding import sparse_codes
from sosproof.recovery.measures import best_cor
from tests.benchmarks.harness import PAGES, publish, table, timed
from tests.recovery.dictionary.mixtures import CONDITIONS, in_condition, mixture

PAGE = "dictionaries.md"
SEEDS = range(101, 104)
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


def by_spams(Y, m, seed):
    train = partial(spams.trainDL, np.asfortranarray(Y.T), K=m, numThreads=1, verbose=False)
    for penalty in (0.6, 1.2, 1.8):
        for steps in (32, 128, 512, 2048):
            atoms, seconds = timed(train, lambda1=penalty, iter=steps, batchsize=BATCH)
            yield f"λ = {penalty}, {steps}", atoms.T, seconds


def by_scikit_learn(Y, m, seed):
    rng = np.random.default_rng(seed)
    model = MiniBatchDictionaryLearning(m, alpha=1.2, fit_algorithm="cd", random_state=seed)

    def train(steps):
        for _ in range(steps):
            model.partial_fit(Y[rng.integers(len(Y), size=BATCH)])

    done, total = 0, 0
    for steps in (32, 64, 128, 192, 256):
        done, total = steps, total + timed(train, steps - done)[1]
        yield f"λ = 1.2, {steps}", model.components_.copy(), total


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


def patches():
    pictures = [picture.mean(axis=2) / 255 for picture in load_sample_images().images]
    cut = partial(extract_patches_2d, patch_size=(8, 8), max_patches=12_500, random_state=0)
    rows = np.vstack([cut(picture).reshape(-1, 64) for picture in pictures])
    rows = np.random.default_rng(0).permutation(rows - rows.mean(axis=1, keepdims=True))
    train, test = rows[:20_000], rows[20_000:]
    found, seconds = timed(learn_dictionary, train, 100, random_state=0)
    results = {"sosproof": (found.components, seconds)}
    for penalty in (0.15, 0.3):
        model = MiniBatchDictionaryLearning(100, alpha=penalty, fit_algorithm="cd", random_state=0)
        seconds = timed(model.set_params(max_iter=3).fit, train)[1]
        results[f"scikit-learn, λ = {penalty}"] = model.components_, seconds
    lines = []
    for name, (atoms, seconds) in results.items():
        misses = [test - sparse_codes(test, atoms, k) @ atoms for k in (2, 5, 10)]
        errors = [f"{np.linalg.norm(miss) / np.linalg.norm(test):.3f}" for miss in misses]
        lines.append([name, *errors, f"{seconds:.1f}"])
    header = ["Method", "Error, 2 atoms", "5 atoms", "10 atoms", "Seconds"]
    for page in (PAGE, "../dictionaries.md"):
        publish(page, "patches", table(header, lines))
    draw(dict(list(results.items())[:2]))


def draw(results):
    figure = Figure(figsize=(8, 4.3), layout="constrained")
    for axes, (name, (atoms, _)) in zip(figure.subplots(1, 2), results.items()):
        tiles = (atoms / abs(atoms).max(axis=1, keepdims=True)).reshape(10, 10, 8, 8)
        tiles = np.pad(tiles, ((0, 0), (0, 0), (0, 1), (0, 1)), constant_values=1)
        axes.imshow(tiles.transpose(0, 2, 1, 3).reshape(90, 90), cmap="gray")
        axes.set_title(name)
        axes.set_axis_off()
    with whole_file(PAGES / "patches.png") as stream:
        figure.savefig(stream, format="png", dpi=80)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    patches()
    conditions()
    peers()
