"""The rows of the benchmark `everything`: for each call, random inputs of three sizes."""

from collections.abc import Callable
from itertools import combinations_with_replacement
from pathlib import Path
from typing import NamedTuple

import numpy as np

import sosproof as sp
from sosproof import models, rules
from tests.benchmarks import statements

SEED = 271828


class Row(NamedTuple):
    """`make(size)` gives the arguments of `call`, or of a command, and may write files."""

    name: str
    input: str
    sizes: tuple
    make: Callable
    call: Callable | None = None


def function(name, input, sizes, make, **options):
    """The row of a public function, with its options in its name."""
    shown = "".join(f", {key}={value}" for key, value in options.items() if key != "random_state")
    return Row(name + shown, input, sizes, make, lambda *args: getattr(sp, name)(*args, **options))


def names(n, prefix="x"):
    return [f"{prefix}{i}" for i in range(n)]


def draw(*shape):
    return np.random.default_rng(SEED).integers(1, 10, shape) * (
        np.random.default_rng(SEED + 1).choice([-1, 1], shape)
    )


def entries(n, prefix="x"):
    x = names(n, prefix)
    return [f"{a}*{x[i]} + {b}*{x[i - 1]}^2" for i, (a, b) in enumerate(draw(n, 2))]


def quartic(n):
    """Σxᵢ⁴ plus a dense random cubic."""
    monomials = ["*".join(m) for m in combinations_with_replacement(["1", *names(n)], 3)]
    lower = " + ".join(f"{c}*{m}/10" for c, m in zip(draw(len(monomials)), monomials))
    return " + ".join(f"{x}^4" for x in names(n)) + " + " + lower


def claim(n):
    return f"{quartic(n)} >= -{n**5}"


def ball(n):
    return " + ".join(f"{x}^2" for x in names(n)) + " <= 1"


def claims(count):
    return [f"x^4 + y^4 + {a}*x*y + {b}*x + {c}*y^2 + 200 >= 0" for a, b, c in draw(count, 3)]


def long_text(count):
    powers = abs(draw(count, 4))
    return " + ".join(f"{i + 1}*x^{a}*y^{b}*z^{c}*w^{d}" for i, (a, b, c, d) in enumerate(powers))


def expectation(n):
    return sp.pseudo_expectation(quartic(n), [ball(n)], degree=4)


def derivation(count):
    return rules.add(*(rules.scale(i + 1, rules.square(p)) for i, p in enumerate(entries(count))))


def composition(count):
    """Each pair of entries through one lemma, and the sum of all that as another."""
    step = rules.rewrite(rules.multiply(*map(rules.assume, ("a >= b", "b >= 0"))), "a*b >= b^2")
    pairs = zip(entries(count), entries(count, "y"))
    return rules.lemma(rules.add(*(rules.substitute(step, {"a": a, "b": b}) for a, b in pairs)))


def proof(n):
    return (sp.am_gm(entries(n)),)


def stated(n):
    (certificate,) = proof(n)
    return certificate, certificate.claim, certificate.given


def saved(n):
    proof(n)[0].save("proof.json")
    return ("proof.json",)


def atoms(m, n):
    return models.random_dictionary(m, n, SEED)


def tensor(n):
    return models.noisy_tensor(atoms(n + n // 2, n), 4, 0.01, SEED), n + n // 2


def orthogonal_tensor(n):
    return (models.noisy_tensor(models.orthonormal_dictionary(n, SEED)),)


def codes(count, m):
    return models.bernoulli_gaussian(count, m, min(0.2, 3 / m), SEED)


def overcomplete(count):
    return codes(count, 18) @ atoms(18, 12), 18


def square(n):
    return (codes(50 * n, n) @ atoms(n, n),)


def few(count):
    return (codes(count, 4) @ models.orthonormal_dictionary(4, SEED),)


def written(name, write, content, **options):
    write(name, content, **options)
    return name


def learn(name, write, **options):
    def make(count):
        file = written(name, write, overcomplete(count)[0], **options)
        return "learn", file, "--atoms", "18", "-o", "out.csv"

    return make


def problem_file(count):
    Path("problems.txt").write_text("\n".join(claims(count)))
    return "prove", "--file", "problems.txt"


def roots_command(count):
    claim, given = statements.sum_of_roots(count)
    return "prove", claim, "--given", given


def fit(estimator):
    def call(samples, *count):
        model = getattr(sp, estimator)(*count, random_state=0).fit(samples)
        model.inverse_transform(model.transform(samples))
        return model

    return call


def pair(m):
    return atoms(m, 100), atoms(m, 100)[::-1]


# Where the job is a power of n, the sizes make the job, not n, about ten times larger.
QUARTIC = "Quartic in {} variables", (2, 5, 10)  # 126, then 1,001 moments
BALL = "Quartic on a ball, in {} variables", (2, 5, 10)
PROOF = "AM-GM of {} entries", (4, 12, 26)  # n³ steps
TENSOR = "Order 4, n = {}, rank 1.5n, noise", (6, 20, 36)  # n⁴ entries
SAMPLES = "{} samples, 18 atoms in 12 features", (2_000, 20_000, 200_000)
CODES = "{} rows of 18", SAMPLES[1]
SQUARE = "n = {}, 50n samples", (8, 30, 95)  # n² entries
PAIR = "Two sets of {} vectors", (10, 1000, 3200)
CLAIMS = "{} quartics in 2 variables", (2, 10, 100)

PROVING = [
    Row("pass", "None: the process alone", (0,), lambda _: (), lambda: None),
    function("prove", *QUARTIC, lambda n: (claim(n),)),
    function("prove", "False, in {} variables", (2, 5, 10), lambda n: (f"{quartic(n)} >= 1",)),
    function("prove_all", *CLAIMS, lambda k: ([(each, []) for each in claims(k)],)),
    function("sum_of_squares", *QUARTIC, lambda n: (f"{quartic(n)} + {n**5}",)),
    function("minimize", *BALL, lambda n: (quartic(n), [ball(n)])),
    function("find", *QUARTIC, lambda n: (["k"], [f"{quartic(n)} >= k"]), maximize="k"),
    function("pseudo_expectation", *BALL, lambda n: (quartic(n), [ball(n)]), degree=4),
    Row(".reweigh", *BALL, lambda n: (expectation(n),), lambda pE: pE.reweigh("(x0 + x1)^2")),
    Row(
        ".sample",
        "{} draws in 5 variables",
        (10, 100_000, 1_000_000),
        lambda k: (expectation(5), k),
        lambda pE, k: pE.sample(k, 0),
    ),
    Row(
        "rules.square",
        "Text of {} terms",
        (10, 3000, 30_000),
        lambda k: (long_text(k),),
        rules.square,
    ),
    Row(
        "rules.square",
        "sympy sum of {} terms",
        (10, 500, 5000),
        lambda k: (rules.square(long_text(k)).claim.lhs.base,),
        rules.square,
    ),
    Row("rules.add, scale", "{} squares", (3, 300, 3000), lambda k: (k,), derivation),
    Row("rules.substitute, lemma", "{} instances", (3, 300, 3000), lambda k: (k,), composition),
]

NORMS = "‖x‖₂ₖ ≤ ‖x‖₂ for every n, k = {}", (2, 3, 5)
ROOTS = "A sum of {} roots", (2, 3, 5)
CHAIN = "A chained quartic in {} variables", (10, 100, 1000)
SCRIPT = "{} steps of a map", (3, 30, 100)

STATEMENTS = [
    function("prove", *NORMS, statements.norm_comparison),
    function("prove", "False only from n = {}", (10, 1000, 10_000), statements.false_for_large),
    Row(
        ".at",
        "Cauchy-Schwarz at n = {}",
        (3, 30, 95),
        lambda n: (sp.prove("<x, y>^2 <= ‖x‖^2 ‖y‖^2").certificate, n),
        lambda certificate, n: certificate.at(n=n),
    ),
    function("prove", *ROOTS, statements.sum_of_roots),
    function("prove", "The triangle inequality, {} terms", (2, 5, 50), statements.absolute_values),
    function("prove", "`psd` of {} rows", (2, 6, 12), statements.matrix_claim),
    function("prove", "A witness for {} bits", (5, 9, 11), statements.knapsack, degree=4),
    function("minimize", *CHAIN, statements.chain),
    function("check_sat", *SCRIPT, lambda k: (statements.script(k),)),
]

LEMMAS = [
    function("am_gm", "{} entries", PROOF[1], lambda n: (entries(n),)),
    function("holder_lift", "{} entries, s = 8", (3, 12, 38), lambda n: (entries(n), 4, 8)),
    function("power_mean", "{} entries, s = 8", (3, 12, 38), lambda n: (entries(n), 8)),
    function("cauchy_schwarz", "{} entries", (3, 40, 126), lambda n: (entries(n), names(n, "y"))),
    function(
        "squared_triangle", "{} entries", (3, 50, 500), lambda n: [entries(n, x) for x in "xyz"]
    ),
    function("raise_both", "Exponent {}", (2, 20, 200), lambda k: (*proof(3), k)),
    function("quadratic_bound", "{} rows", (3, 30, 95), lambda n: (draw(n, n), names(n))),
    function("verify", *PROOF, proof),
    function("verify", "The same, with its claim", PROOF[1], stated),
    function("load", *PROOF, saved),
    Row(".save", *PROOF, proof, lambda certificate: certificate.save("proof.json")),
    Row("str", *PROOF, proof, str),
    Row(".to_latex", *PROOF, proof, sp.Certificate.to_latex),
    Row(".to_lean", *PROOF, proof, sp.Certificate.to_lean),
]

RECOVERY = [
    function("decompose", *TENSOR, tensor, random_state=0),
    function(
        "decompose", "Basis, n = {}", (2, 3, 6), orthogonal_tensor, method="paper", random_state=0
    ),
    Row(
        ".certify",
        TENSOR[0],
        (3, 6, 11),
        lambda n: (sp.decompose(*tensor(n), random_state=0),),
        sp.Decomposition.certify,
    ),
    Row(
        ".ceiling",
        "Basis, n = {}",
        (4, 8, 14),
        lambda n: (sp.decompose(*orthogonal_tensor(n), random_state=0),),
        sp.Decomposition.ceiling,
    ),
    function(
        "decompose",
        "Order 3, n = {}, rank 1.5n, noise",
        (6, 20, 43),
        lambda n: (models.noisy_tensor(atoms(n + n // 2, n), 3, 0.01, SEED), n + n // 2),
        random_state=0,
    ),
    function("learn_dictionary", *SAMPLES, overcomplete, random_state=0),
    function("learn_dictionary", *SQUARE, square, random_state=0),
    function("learn_dictionary", *SQUARE, square, method="erspud", random_state=0),
    function(
        "learn_dictionary", "{} samples, n = 4", SAMPLES[1], few, method="paper", random_state=0
    ),
    Row("SOSDictionaryLearning", *SAMPLES, overcomplete, fit("SOSDictionaryLearning")),
    Row("ERSpUD", *SQUARE, square, fit("ERSpUD")),
    function("erspud_dc", "{} samples, n = 4", (60, 100, 320), few, random_state=0),
    function("erspud_dcv2", "{} samples, n = 4", (30, 40, 126), few),
    function("erspud_conditions", *SQUARE, lambda n: (codes(50 * n, n),), random_state=0),
    function("round_to_vectors", "{} trials", (10, 10_000, 100_000), lambda k: (expectation(5), k)),
    function("cor", *PAIR, pair),
    function("best_cor", *PAIR, pair),
    function("closeness", *PAIR, pair),
    function("overcompleteness", "{} atoms", (10, 1000, 10_000), lambda m: pair(m)[:1]),
    function("niceness", *CODES, lambda k: (codes(k, 18),)),
    Row("models.noisy_tensor", *TENSOR, lambda n: (n,), tensor),
    Row("models.random_dictionary", *CODES, lambda m: (m, 18), models.random_dictionary),
    Row(
        "models.orthonormal_dictionary",
        "n = {}",
        (10, 300, 950),
        lambda n: (n,),
        models.orthonormal_dictionary,
    ),
    Row("models.bernoulli_gaussian", *CODES, lambda k: (k, 18, 0.2), models.bernoulli_gaussian),
    Row("models.bernoulli_rademacher", *CODES, lambda k: (k, 18, 0.2), models.bernoulli_rademacher),
    Row("models.k_sparse", *CODES, lambda k: (k, 18, 3), models.k_sparse),
    Row(
        "models.photograph_gradients",
        "{} rows of 4",
        (100, 5000, 50_000),
        lambda k: (k, 4),
        models.photograph_gradients,
    ),
]

COMMANDS = [
    Row("sosproof --help", "None", (0,), lambda _: ["--help"]),
    Row("sosproof demo", "None", (0,), lambda _: ["demo"]),
    Row("sosproof paper", "Every statement", (0,), lambda _: ["paper"]),
    Row("sosproof prove", *QUARTIC, lambda n: ["prove", claim(n)]),
    Row("sosproof prove --file", *CLAIMS, problem_file),
    Row("sosproof bound", *BALL, lambda n: ["bound", quartic(n), "--given", ball(n)]),
    Row("sosproof prove", *NORMS, lambda k: ["prove", *statements.norm_comparison(k)]),
    Row("sosproof prove", *ROOTS, roots_command),
    Row("sosproof bound --file", *CHAIN, lambda n: ["bound", "--file", statements.poema_chain(n)]),
    Row("sosproof smt", *SCRIPT, lambda k: ["smt", statements.script_file(k)]),
    Row("sosproof verify", *PROOF, lambda n: ["verify", *saved(n)]),
    Row("sosproof export --to lean", *PROOF, lambda n: ["export", *saved(n), "--to", "lean"]),
    Row(
        "sosproof decompose",
        *TENSOR,
        lambda n: ["decompose", written("T.npy", np.save, tensor(n)[0]), "-o", "out.csv"],
    ),
    Row("sosproof learn Y.npy", *SAMPLES, learn("Y.npy", np.save)),
    Row("sosproof learn Y.csv", *SAMPLES, learn("Y.csv", np.savetxt, delimiter=",")),
]
