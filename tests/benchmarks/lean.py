"""Real Lean on the paper's certificates, and on our proofs of a corpus of problems.

Run `python -m tests.benchmarks.lean CORPUS.jsonl`.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import sosproof
from tests.benchmarks.harness import publish, table, timed
from tests.proof.lean import LEAN, PROOF, complaints
from tests.proof.samples import FILES

PAGE = "lean.md"
SEARCH_SECONDS, LEAN_SECONDS = 10, 60


class Run(NamedTuple):
    name: str
    kilobytes: int
    seconds: float
    cause: str


def cause_of_failure(source):
    try:
        said = complaints(source, LEAN_SECONDS)
    except subprocess.TimeoutExpired:
        return f"not done in {LEAN_SECONDS} s"
    return said.strip().split("\n")[0].split("error: ")[-1][:100].replace("|", "/")


def run(name, certificate):
    source = certificate.to_lean()
    cause, seconds = timed(cause_of_failure, source)
    print(f"{name}: {seconds:.1f} s {cause}", file=sys.stderr, flush=True)
    return Run(name, len(source.split(PROOF)[1].encode()) // 1000, seconds, cause)


def summary(title, runs):
    seconds = [each.seconds for each in runs if not each.cause]
    share = f"{len(seconds)} ({len(seconds) / len(runs):.1%})"
    return [title, len(runs), share, f"{statistics.median(seconds):.1f}", f"{max(seconds):.1f}"]


def main(corpus):
    problems = map(json.loads, Path(corpus).read_text(encoding="utf-8").splitlines())
    true = [problem for problem in problems if problem["truth"]]
    paper = [run(path.name, sosproof.load(path)) for path in FILES]
    proved = []
    for problem in true:
        result, _ = timed(
            sosproof.prove, problem["claim"], problem["given"], timeout=SEARCH_SECONDS
        )
        if result:
            proved.append(run(problem["id"], result.certificate))

    version = subprocess.check_output([LEAN, "--version"], text=True).split(",")[0] + ")"
    rows = [summary("`certificates/`", paper), summary(f"Corpus, of {len(true)} true", proved)]
    header = ["Proofs", "Exported", "Accepted", "Median seconds", "Slowest accepted"]
    publish(PAGE, "accepted", f"{version}\n\n{table(header, rows)}")
    worst = sorted(paper + proved, key=lambda each: (not each.cause, -each.seconds))
    shown = worst[: sum(bool(each.cause) for each in worst) + 5]
    rows = [[name, size, f"{time:.1f}", cause or "accepted"] for name, size, time, cause in shown]
    publish(PAGE, "failures", table(["Proof", "Kilobytes", "Seconds", "Outcome"], rows))


if __name__ == "__main__":
    if len(sys.argv) != 2 or LEAN is None:
        sys.exit(f"{__doc__}\nLean must be on PATH, or named in SOSPROOF_LEAN.")
    main(sys.argv[1])
