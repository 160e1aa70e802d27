"""sosproof, z3 and cvc5 on a folder of SMT-LIB scripts, with a subfolder for each family.

    python -m tests.benchmarks.smt FOLDER --log times.jsonl

Each result is added to the log at once, and a run goes on from where the log ends.
"""

import argparse
import json
import re
import statistics
import time
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.harness import publish, table
from tests.benchmarks.smt_solvers import SOLVERS

WARM_UP = "(set-logic QF_NRA) (declare-const x Real) (assert (< (* x x) 0)) (check-sat)"


def measure(solver, scripts, seconds, log, end):
    answer = "unknown"
    for name, text in scripts.items():
        if time.monotonic() > end:
            return
        if answer == "unknown":  # its process is new, or may have been killed
            SOLVERS[solver](WARM_UP, 60)
        answer, taken = SOLVERS[solver](text, seconds)
        answer = answer if taken <= seconds else "unknown"
        with log.open("a") as stream:
            print(json.dumps([solver, name, answer, min(taken, seconds)]), file=stream)


def read_log(log):
    runs = defaultdict(dict)
    for solver, name, answer, taken in map(json.loads, log.read_text().splitlines()):
        runs[solver][name] = answer, taken
    return runs


def report(scripts, runs):
    families = defaultdict(list)
    for name in scripts:
        families[name.split("/")[0]].append(name)
    rows = []
    for family, names in [*families.items(), ("**all**", list(scripts))]:
        columns = [list(zip(*(runs[solver][name] for name in names))) for solver in SOLVERS]
        failures = [answers.count("unknown") for answers, _ in columns]
        medians = [f"{1000 * statistics.median(times):,.1f}" for _, times in columns]
        rows.append([family, len(names), *failures, *medians])
    titles = [f"{what}: {solver}" for what in ("Failures", "Median ms") for solver in SOLVERS]
    disputed = [
        name
        for name, text in scripts.items()
        if {"sat", "unsat"}
        <= {*re.findall(r":status (\w+)", text), *(runs[solver][name][0] for solver in SOLVERS)}
    ]
    verdict = f"Answers that contradict another solver or the file's status: {disputed or 'none'}."
    return f"{table(['Family', 'Files', *titles], rows)}\n\n{verdict}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--solvers", nargs="*", choices=SOLVERS, default=list(SOLVERS))
    parser.add_argument("--timeout", type=float, default=5)
    parser.add_argument("--stop-after", type=float, default=float("inf"), metavar="SECONDS")
    options = parser.parse_args()
    paths = sorted(options.folder.glob("*/*.smt2"))
    scripts = {f"{path.parent.name}/{path.name}": path.read_text() for path in paths}
    options.log.touch()
    end = time.monotonic() + options.stop_after
    for solver in options.solvers:
        done = read_log(options.log)[solver]
        left = {name: text for name, text in scripts.items() if name not in done}
        measure(solver, left, options.timeout, options.log, end)
    runs = read_log(options.log)
    if all(scripts.keys() <= runs[solver].keys() for solver in SOLVERS):
        publish("smt.md", "smt", report(scripts, runs))


if __name__ == "__main__":
    main()
