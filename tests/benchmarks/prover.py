"""`prove` beside Triple-SOS on a corpus: python -m tests.benchmarks.prover CORPUS.jsonl"""

import json
import multiprocessing
import statistics
import sys
import warnings
from pathlib import Path

import sympy

import sosproof
from sosproof.syntax.reading import read_problem
from sosproof.syntax.symbolic import to_relational
from tests.benchmarks.harness import publish, table, timed

SECONDS = 10
WARM_UP = [
    ("x^4 + y^4 + z^4 + 1 >= x*y^2*z + x", []),
    ("a^3 + 2*b^3 + 3*c^3 >= 5*a*b*c", ["a, b, c >= 0"]),
    ("(a + b + c + d + e + 1)^4 + a^4 + 2*b^4 + 3*c^4 + 4*d^4 + 5*e^4 + 9 >= a*b*c", []),
]


def as_sympy(claim, given):
    (claim,), given, _ = read_problem([claim], given)
    return to_relational(claim), [to_relational(h) for h in given]


def ours(claim, given):
    result, seconds = timed(sosproof.prove, claim, given, timeout=SECONDS)
    if result.status == "proved":
        sosproof.verify(result.certificate, claim, given)
    return result.status, seconds, len(str(result.certificate))


def peer(claim, given):
    import triples

    warnings.simplefilter("ignore")
    if not claim.free_symbols:  # it finds no contradictions, but can turn a hypothesis round
        last = [h for h in given if not isinstance(h, sympy.Eq | sympy.Ne)][-1]
        claim, given = sympy.Ge(last.lts, last.gts), [h for h in given if h is not last]
    equalities = [h.lhs - h.rhs for h in given if isinstance(h, sympy.Eq)]
    inequalities = [h.gts - h.lts for h in given if not isinstance(h, sympy.Eq | sympy.Ne)]
    solution, seconds = timed(
        triples.sum_of_squares, claim.gts - claim.lts, inequalities, equalities, time_limit=SECONDS
    )
    if solution is None:
        return "unknown", seconds, 0
    return "proved", seconds, len(str(solution.solution))


def attempt(tool, claim, given):
    return tool(*as_sympy(claim, given)) if isinstance(claim, str) else tool(claim, given)


class Worker:
    """One tool in a warm process of its own, which is replaced when it overruns."""

    def __init__(self, tool):
        self.tool, self.pool = tool, None

    def __call__(self, problem):
        if self.pool is None:
            self.pool = multiprocessing.get_context("spawn").Pool(1)
            self.pool.starmap(
                attempt, [(self.tool, *each) for each in WARM_UP[: 2 + (self.tool is ours)]]
            )
        pending = self.pool.apply_async(attempt, (self.tool, problem["claim"], problem["given"]))
        try:
            status, seconds, length = pending.get(SECONDS + 3)
        except multiprocessing.TimeoutError:
            self.pool.terminate()
            self.pool = None
            return "unknown", SECONDS, 0
        return status if seconds <= SECONDS else "unknown", seconds, length


def summary(name, runs):
    """Each run is our outcome and the peer's: a status, seconds and a length."""
    both = [(a, b) for a, b in runs if a[0] == b[0] == "proved"]
    proved = [sum(run[side][0] == "proved" for run in runs) for side in (0, 1)]
    if not both:
        return [name, len(runs), *proved, *["-"] * 5]
    times = [statistics.geometric_mean(run[side][1] for run in both) for side in (0, 1)]
    lengths = [statistics.median(run[side][2] for run in both) for side in (0, 1)]
    figures = [f"{1000 * t:.0f}" for t in times] + [f"{times[1] / times[0]:.1f}×"]
    return [name, len(runs), *proved, *figures, *(f"{length:.0f}" for length in lengths)]


def comparison(families, refuted, wrong, remark):
    """The table of both tools by family, and the notes under it."""
    header = ["Family", "True claims", "Proved", "by peer", "ms", "peer's ms", "Speed-up"]
    rows = [summary(name, runs) for name, runs in families.items()]
    notes = [
        f"False claims refuted: {sum(refuted)} of {len(refuted)}.",
        f"Answers against the corpus's labels: {', '.join(wrong) or 'none'}.",
        remark,
    ]
    return table([*header, "Length", "peer's length"], rows) + "\n\n" + " ".join(notes)


def main(path):
    problems = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
    workers = Worker(ours), Worker(peer)
    families, refuted, wrong, slower = {}, [], [], []
    for problem in problems:
        mine = workers[0](problem)
        if mine[0] == ("refuted" if problem["truth"] else "proved"):
            wrong.append(problem["id"])
        if not problem["truth"]:
            refuted.append(mine[0] == "refuted")
            continue
        theirs = workers[1](problem)
        print(problem["id"], mine, theirs, file=sys.stderr)
        families.setdefault(problem["family"], []).append((mine, theirs))
        if theirs[0] == "proved" and (mine[0] != "proved" or mine[1] > theirs[1]):
            slower.append(f"`{problem['id']}` ({mine[1]:.2f} s against {theirs[1]:.2f} s)")
    families["**all**"] = [run for runs in families.values() for run in runs]
    remark = f"The peer did better on: {', '.join(slower) or 'none'}."
    publish("prover.md", "corpus", comparison(families, refuted, wrong, remark))


if __name__ == "__main__":
    main(sys.argv[1])
