"""`prove` beside Triple-SOS on inequalities from books.

    python -m tests.benchmarks.books CORPUS.jsonl RUNS.jsonl [--tool ours|peer] [--seconds N]

Each outcome is appended to RUNS.jsonl, and one that is there is not measured again, so a run can
be stopped and resumed. The table is published once every outcome is there.
"""

import argparse
import json
import math
import time
from pathlib import Path

import sympy

from tests.benchmarks.harness import publish
from tests.benchmarks.prover import Worker, comparison, ours, peer

TOOLS = {"ours": ours, "peer": peer}


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def wanted(problems, tool):
    """The peer does not refute, so it gets only the true claims."""
    return [problem for problem in problems if problem["truth"] or tool == "ours"]


def measure(problems, tool, path, seconds):
    done = {run["id"] for run in lines_of(path) if run["tool"] == tool}
    worker, end = Worker(TOOLS[tool]), time.monotonic() + seconds
    for problem in wanted(problems, tool):
        if problem["id"] in done or time.monotonic() > end:
            continue
        claim, *given = map(sympy.sympify, [problem["claim"], *problem["given"]])
        run = {
            "id": problem["id"],
            "tool": tool,
            "outcome": worker({"claim": claim, "given": given}),
        }
        with path.open("a", encoding="utf-8") as stream:
            stream.write(json.dumps(run) + "\n")


def report(problems, outcomes):
    families = {}
    for problem in wanted(problems, "peer"):
        run = tuple(outcomes[tool, problem["id"]] for tool in TOOLS)
        families.setdefault(problem["family"], []).append(run)
    others = [run for name, runs in families.items() if name != "rational" for run in runs]
    families["**not rational**"] = others
    answers = [(p["id"], p["truth"], outcomes["ours", p["id"]][0]) for p in problems]
    refuted = [status == "refuted" for _, truth, status in answers if not truth]
    wrong = [
        name for name, truth, status in answers if status == ("refuted" if truth else "proved")
    ]
    unknown = [f"`{name}`" for name, _, status in answers if status == "unknown"]
    remark = f"Left unknown: {', '.join(unknown) or 'none'}."
    publish("books.md", "books", comparison(families, refuted, wrong, remark))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("corpus", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--tool", choices=TOOLS)
    parser.add_argument("--seconds", type=float, default=math.inf)
    options = parser.parse_args()
    problems = lines_of(options.corpus)
    options.runs.touch()
    for tool in [options.tool] if options.tool else TOOLS:
        measure(problems, tool, options.runs, options.seconds)
    outcomes = {(run["tool"], run["id"]): run["outcome"] for run in lines_of(options.runs)}
    left = [p for tool in TOOLS for p in wanted(problems, tool) if (tool, p["id"]) not in outcomes]
    if left:
        print(f"{len(left)} outcomes are still to be measured.")
    else:
        report(problems, outcomes)


if __name__ == "__main__":
    main()
