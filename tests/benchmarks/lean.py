"""Real Lean on the paper's certificates, and on our proofs of a corpus of problems.

Run `python -m tests.benchmarks.lean CORPUS.jsonl`.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import sosproof
from tests.benchmarks.harness import publish, table, timed
from tests.proof.lean import LEAN, PROOF, complaints, together
from tests.proof.samples import FILES

PAGE = "lean.md"
SEARCH_SECONDS, LEAN_SECONDS = 10, 60
SMALL_KILOBYTES, BATCH = 12, 12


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


def kilobytes(source):
    return len(source.split(PROOF)[1].encode()) // 1000


def run(sources):
    """Each is charged the time of the whole batch. If that fails, each runs alone."""
    first, *others = sources.values()
    cause, seconds = timed(cause_of_failure, together(sources.values()) if others else first)
    print(f"{', '.join(sources)}: {seconds:.1f} s {cause}", file=sys.stderr, flush=True)
    if cause and others:
        return [each for name in sources for each in run({name: sources[name]})]
    return [Run(name, kilobytes(source), seconds, cause) for name, source in sources.items()]


def run_all(certificates):
    sources = {name: certificate.to_lean() for name, certificate in certificates.items()}
    small = [name for name in sources if kilobytes(sources[name]) < SMALL_KILOBYTES]
    batches = [small[start : start + BATCH] for start in range(0, len(small), BATCH)]
    batches += [[name] for name in sources if name not in small]
    return [each for batch in batches for each in run({name: sources[name] for name in batch})]


def summary(title, runs):
    seconds = [each.seconds for each in runs if not each.cause]
    share = f"{len(seconds)} ({len(seconds) / len(runs):.1%})"
    return [title, len(runs), share, f"{max(seconds):.1f}"]


def main(corpus):
    problems = map(json.loads, Path(corpus).read_text(encoding="utf-8").splitlines())
    true = [problem for problem in problems if problem["truth"]]
    paper = run_all({path.name: sosproof.load(path) for path in FILES})
    certificates = {}
    for problem in true:
        result, _ = timed(
            sosproof.prove, problem["claim"], problem["given"], timeout=SEARCH_SECONDS
        )
        if result:
            certificates[problem["id"]] = result.certificate
    proved = run_all(certificates)

    version = subprocess.check_output([LEAN, "--version"], text=True).split(",")[0] + ")"
    rows = [summary("`certificates/`", paper), summary(f"Corpus, of {len(true)} true", proved)]
    header = ["Proofs", "Exported", "Accepted", "Slowest accepted, seconds"]
    publish(PAGE, "accepted", f"{version}\n\n{table(header, rows)}")
    worst = sorted(paper + proved, key=lambda each: (not each.cause, -each.seconds))
    shown = worst[: sum(bool(each.cause) for each in worst) + 5]
    rows = [[name, size, f"{time:.1f}", cause or "accepted"] for name, size, time, cause in shown]
    publish(PAGE, "failures", table(["Proof", "Kilobytes", "Seconds", "Outcome"], rows))


if __name__ == "__main__":
    if len(sys.argv) != 2 or LEAN is None:
        sys.exit(f"{__doc__}\nLean must be on PATH, or named in SOSPROOF_LEAN.")
    main(sys.argv[1])
