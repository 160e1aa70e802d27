"""`prove` on statements for every n: python -m tests.benchmarks.sums CORPUS.jsonl"""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

import sosproof
from tests.benchmarks.harness import publish, table, timed

SECONDS = 20


def attempt(problem):
    claim, given = problem["claim"], problem["given"]
    result, seconds = timed(sosproof.prove, claim, given, timeout=SECONDS)
    if result:
        sosproof.verify(result.certificate, claim, given)
    return result.status, seconds


def main(path):
    sosproof.prove("(Σ x[i])^4 <= n^3 * Σ x[i]^4")  # the worker starts, and loads the solvers
    families, missed = defaultdict(list), []
    for problem in map(json.loads, Path(path).read_text(encoding="utf-8").splitlines()):
        status, seconds = attempt(problem)
        right = status == ("proved" if problem["truth"] else "refuted")
        missed += [f"{problem['id']} ({status})"] * (not right)
        for family in (problem["family"], *["**all true**"] * problem["truth"]):
            families[family].append((right, seconds))
    rows = []
    for family in sorted(families, key=lambda name: (name.startswith("*"), name == "false")):
        right, seconds = zip(*families[family])
        times = [f"{statistics.median(seconds):.2f}", f"{max(seconds):.1f}"]
        rows.append([family, len(right), sum(right), *times])
    header = ["Family", "Statements", "Decided", "Median, s", "Longest, s"]
    publish("sums.md", "corpus", f"{table(header, rows)}\n\nMissed: {', '.join(missed) or 'none'}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
