"""How often a reliable atom is wrong, and what each stage adds. Run by `dictionaries`."""

from functools import cache, partial
from unittest import mock

import numpy as np
import skimage
from matplotlib import cbook
from sklearn import datasets

from sosproof import learn_dictionary
from sosproof.recovery import models
from sosproof.recovery.measures import best_cor
from tests.benchmarks.harness import publish, table, timed
from tests.recovery.dictionary import mixtures
from tests.recovery.dictionary.mixtures import signs, standardised

PAGE = "dictionaries.md"
PICTURES = [
    "astronaut",
    "brick",
    "camera",
    "chelsea",
    "coffee",
    "coins",
    "grass",
    "gravel",
    "moon",
    "rocket",
]


def planted(n, m, count, codes, noise=0.05):
    return lambda rng: mixtures.mixture(codes(count, m, rng), n, rng, noise)


def sparse(density):
    return lambda count, m, rng: models.bernoulli_gaussian(count, m, density, rng)


def exactly(k, values):
    return lambda count, m, rng: values(models.k_sparse(count, m, k, rng))


def ones(codes):
    return 1.0 * (codes != 0)


def normal(count, m, rng):
    return rng.standard_normal((count, m))


def laplace(count, m, rng):
    return rng.laplace(size=(count, m))


def half_gaussian(count, m, rng):
    return np.hstack([laplace(count, m // 2, rng), normal(count, m - m // 2, rng)])


def swelling(count, m, rng):
    return laplace(count, m, rng) * rng.lognormal(0, 0.5, (count, 1))


def close_pair(rng):
    atoms = models.random_dictionary(9, 6, rng)
    atoms[1] = atoms[0] + rng.uniform(0.2, 0.6) * atoms[1]
    Y = mixtures.gaussian(8000, 9, rng) @ atoms
    return Y + 0.05 * Y.std() * rng.standard_normal(Y.shape), atoms


@cache
def picture(name):
    image = getattr(skimage.data, name)()
    return (skimage.color.rgb2gray(image) if image.ndim == 3 else image)[:300:2, :300:2].ravel()


def photographs(count, m, rng):
    return standardised(np.column_stack([picture(x) for x in rng.permutation(PICTURES)[:m]]))


def shuffled_photographs(count, m, rng):
    return rng.permutation(photographs(count, m, rng))


def recordings(count, m, rng):
    """Stretches of a membrane potential, two elevation maps and a scan of a head."""
    load = cbook.get_sample_data
    with load("membrane.dat") as membrane, load("s1045.ima.gz") as scan:
        series = [np.frombuffer(membrane.read(), "<f4"), np.frombuffer(scan.read(), ">u2")[20_000:]]
    series += [load("jacksboro_fault_dem.npz")["elevation"], load("topobathy.npz")["topo"]]
    starts = [rng.integers(each.size - count) for each in series]
    columns = [each.ravel()[start : start + count] for each, start in zip(series, starts)]
    return standardised(np.column_stack(columns[:m]).astype(float))


# Each problem is a function from a generator to the samples and their atoms.
GROUPS = {
    "Conditions of real data": {
        name: partial(mixtures.in_condition, name) for name in mixtures.CONDITIONS
    },
    "Few samples or much noise": {
        "10 × 20, 400 samples": planted(10, 20, 400, sparse(0.15)),
        "10 × 20, 1,000 samples": planted(10, 20, 1000, sparse(0.2)),
        "8 × 12, θ = 0.4, 3,000 samples": planted(8, 12, 3000, sparse(0.4)),
        "10 × 20, θ = 0.45, 20,000 samples": planted(10, 20, 20_000, sparse(0.45)),
        "8 × 12, noise 0.3": planted(8, 12, 5000, sparse(0.2), 0.3),
        "6 × 6, 200 samples": planted(6, 6, 200, sparse(0.3)),
        "6 × 6, Laplace, 1,000 samples": planted(6, 6, 1000, laplace),
        "8 × 8, noise 0.4": planted(8, 8, 10_000, sparse(0.2), 0.4),
        "2 × 3": planted(2, 3, 5000, sparse(0.15)),
        "3 × 5": planted(3, 5, 5000, sparse(0.15)),
        "4 × 7": planted(4, 7, 5000, sparse(0.2)),
        "two close atoms": close_pair,
    },
    "Independent sources": {
        "5 signals": planted(5, 5, 5000, mixtures.signals, 0.01),
        "15 signals": planted(15, 15, 20_000, mixtures.signals, 0.01),
        "10 signals, noise 0.2": planted(10, 10, 20_000, mixtures.signals, 0.2),
        "5 signals, 12 sensors": planted(12, 5, 5000, mixtures.signals),
        "half of them Gaussian": planted(6, 6, 10_000, half_gaussian, 0),
        "one volume for all": planted(6, 6, 10_000, swelling, 0.01),
    },
    "Real signals, mixed": {
        "2 photographs": planted(2, 2, None, photographs, 0),
        "4 photographs": planted(4, 4, None, photographs, 0.01),
        "2 photographs, shuffled": planted(2, 2, None, shuffled_photographs, 0),
        "3 photographs, shuffled": planted(3, 3, None, shuffled_photographs, 0),
        "4 recordings": planted(4, 4, 10_000, recordings, 0),
        "8 × 8 gradients": planted(8, 8, 20_000, models.photograph_gradients),
        "6 × 9 gradients": planted(6, 9, 20_000, models.photograph_gradients),
    },
    "Dependent codes": {
        "proportions, 20 × 6": planted(20, 6, 10_000, mixtures.proportions, 0),
        "proportions, 10 × 3": planted(10, 3, 5000, mixtures.proportions),
        "proportions, 8 × 12": planted(8, 12, 5000, mixtures.proportions),
        "clusters, 20 × 5": planted(20, 5, 5000, mixtures.clusters, 0.5),
        "clusters, 6 × 3": planted(6, 3, 3000, mixtures.clusters, 0.3),
        "clusters, 5 × 8": planted(5, 8, 3000, mixtures.clusters, 0.2),
        "2 ones, 8 × 10": planted(8, 10, 3000, exactly(2, ones), 0.15),
        "2 signs, 4 × 4": planted(4, 4, 2000, exactly(2, np.sign), 0.15),
        "3 signs, 4 × 5": planted(4, 5, 2000, exactly(3, np.sign), 0.1),
        "2 signs, 8 × 12": planted(8, 12, 4000, exactly(2, np.sign)),
        "2 nonzeros, 6 × 6": planted(6, 6, 2000, exactly(2, np.positive)),
        "2 positive nonzeros, 12 × 6": planted(12, 6, 4000, exactly(2, np.abs)),
        "two codes fire together": planted(6, 6, 5000, mixtures.paired),
    },
    "No atoms to find": {
        "Gaussian, 2": planted(2, 2, 600, normal),
        "Gaussian, 6": planted(6, 6, 3000, normal),
        "Student, 2": planted(2, 2, 5000, mixtures.elliptical),
        "Student, 6": planted(6, 6, 5000, mixtures.elliptical),
        "AR(0.999), 2": planted(2, 2, 5000, mixtures.drifting, 0),
        "AR(0.999), 3": planted(3, 3, 5000, mixtures.drifting, 0),
    },
}


def tally(problem, seed, is_counted=True, has_atoms=True, spare=0):
    """Atoms: true, found, reliable and right, reliable below Cor 0.98 and 0.95. Then seconds."""
    Y, atoms = problem(np.random.default_rng(seed))
    count = len(atoms) + spare if is_counted else None
    found, seconds = timed(learn_dictionary, Y, count, random_state=seed)
    cors = best_cor(found.components, atoms)[found.reliable] * has_atoms
    right = np.sum(best_cor(atoms, found.components) > 0.98) * has_atoms
    marks = np.sum(cors > 0.98), np.sum(cors <= 0.98), np.sum(cors < 0.95)
    return np.array([len(atoms) * has_atoms, right, *marks, seconds])


def reliability():
    runs = [(seed, seed % 4 > 0) for seed in range(301, 309)]
    totals = {}
    for group, problems in GROUPS.items():
        totals[group] = 0
        for name, problem in problems.items():
            counts = sum(tally(problem, *run, group != "No atoms to find") for run in runs)
            totals[group] += np.append(len(runs), counts[:5]).astype(int)
            if counts[3]:
                print(f"{name}: {counts[3]:.0f} below 0.98, {counts[4]:.0f} below 0.95")
    totals["All"] = sum(totals.values())
    lines = [
        [group, *(f"{x:,}" for x in (fits, true, found)), f"{right / found:.1%}" if found else ""]
        + [f"{right + wrong:,}", wrong, gross]
        for group, (fits, true, found, right, wrong, gross) in totals.items()
    ]
    header = ["Problems", "Fits", "True atoms", "Found", "Of them marked", "Reliable"]
    publish(PAGE, "reliability", table([*header, "Below Cor 0.98", "Below 0.95"], lines))
    lines = []
    for name in ("iris", "wine", "breast_cancer", "diabetes"):
        Y = getattr(datasets, f"load_{name}")().data
        found = learn_dictionary(Y, Y.shape[1], random_state=0)
        lines.append([f"`{name}`", "{} × {}".format(*Y.shape), found.reliable.sum()])
    publish(PAGE, "tables", table(["Data set", "Size", "Reliable atoms"], lines))


def returning(value):
    return lambda *_: value


def unchanged(first, *_):
    return first


PROBLEMS = {name: problem for group in GROUPS.values() for name, problem in group.items()} | {
    "24 signals": planted(24, 24, 20_000, mixtures.signals, 0.003),
    "8 × 14, θ = 0.5, 2,000 samples": planted(8, 14, 2000, sparse(0.5)),
    "3 signals": planted(3, 3, 5000, mixtures.signals, 0),
    "10 × 20, θ = 0.55, 200,000 samples": planted(10, 20, 200_000, sparse(0.55)),
    "8 × 13, ±1 at density 1/3": planted(8, 13, 50_000, signs(1 / 3)),
    "10 × 20, ±1 at density 1/3": planted(10, 20, 100_000, signs(1 / 3)),
    "2 positive nonzeros of 1 to 2": planted(
        12, 6, 4000, exactly(2, lambda codes: ones(codes) * (1.5 + np.tanh(codes) / 2))
    ),
    "6 × 8, ±1, 3 spare atoms": planted(6, 8, 4000, signs(0.2)),
}
# A stage, a name in sosproof.recovery.dictionary and the value that removes it, and a problem.
STAGES = [
    ("ICA", "pipeline._separated", returning(None), "24 signals"),
    ("Its Newton steps", "ica.LONGEST_STEP", 0, "3 photographs, shuffled"),
    ("ICA on the steps of a series", "pipeline.SMOOTH", 0, "4 photographs"),
    ("ICA with the outliers", "pipeline.RARE_SOURCE", 1, "3 signals"),
    ("Restarts", "pipeline.restarts", returning(iter(())), "10 × 20, θ = 0.55, 200,000 samples"),
    ("The sixth cumulant", "starts.SIXTH_DIMENSION", 0, "8 × 13, ±1 at density 1/3"),
    ("The shortest samples", "pipeline.SHORT_BELOW", 0, "10 × 20, ±1 at density 1/3"),
    ("A new anchor for a steady sum", "search.STEADY", 0, "2 positive nonzeros of 1 to 2"),
    ("Refitting on each half", "search.cross_check", unchanged, "8 × 14, θ = 0.5, 2,000 samples"),
    ("The test for spare atoms", "search.ablate", unchanged, "6 × 8, ±1, 3 spare atoms"),
    ("The check of the model", "pipeline.checked", unchanged, "proportions, 20 × 6"),
]


SLOW = [name for name in PROBLEMS if "density 1/3" in name or "200,000" in name]


def ablation():
    def figures(name):
        seeds = range(1 if name in SLOW else 4)
        counts = sum(tally(PROBLEMS[name], seed, spare=3 * ("spare" in name)) for seed in seeds)
        return "{1:.0f} of {0:.0f} / {2:.0f} / {3:.0f} / {5:.2f}".format(*counts)

    lines = []
    for stage, target, value, name in STAGES:
        lines.append([stage, name, figures(name)])
        with mock.patch(f"sosproof.recovery.dictionary.{target}", value):
            lines[-1].append(figures(name))
    publish(PAGE, "ablation", table(["Stage", "Problem", "With", "Without"], lines))
