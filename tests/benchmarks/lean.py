"""Real Lean on the paper's certificates, and on our proofs of the corpora.

Run `python -m tests.benchmarks.lean CORPUS_FOLDER`.
"""

import argparse
import json
import random
import re
import resource
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

import sosproof
from tests.benchmarks.harness import publish, table
from tests.proof.lean import LEAN, complaints
from tests.proof.samples import FILES

PAGE = "lean.md"
SEARCH_SECONDS = 5
LEAN_SECONDS = 120  # of processor time, for one file
BATCH_KILOBYTES = 250  # of steps in one file, which then shares the rules
SETS = ("paper", "problems", "sums", "books", "smt")


class Run(NamedTuple):
    """`seconds` are those of the whole file that held the proof."""

    name: str
    kilobytes: int
    seconds: float
    cause: str


def searches(name, corpus):
    """Each statement that may have a proof, with a call that looks for one."""
    if name == "paper":
        return {path.stem: lambda path=path: sosproof.load(path) for path in FILES}
    if name == "smt":
        with tarfile.open(corpus / "smt.tar.xz") as archive:
            texts = {m.name: archive.extractfile(m).read().decode() for m in archive if m.isfile()}
        return {
            Path(file).stem: lambda text=text: (
                sosproof.check_sat(text, timeout=SEARCH_SECONDS).certificate
            )
            for file, text in sorted(texts.items())
        }
    problems = map(json.loads, (corpus / f"{name}.jsonl").read_text(encoding="utf-8").splitlines())
    return {
        p["id"]: lambda p=p: (
            sosproof.prove(p["claim"], p["given"], timeout=SEARCH_SECONDS).certificate
        )
        for p in problems
        if p["truth"]
    }


def is_short(source):
    return "set_option" not in source


def kilobytes(source):
    """Without the rules."""
    return len(source.split("-- The steps of")[-1].encode()) // 1000


def lean_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run(certificates, sizes):
    """Lean on one file with all of them. If that fails, on each half."""
    start = lean_seconds()
    source = sosproof.to_lean({f"t{k}": each for k, each in enumerate(certificates.values())})
    said = complaints(source, LEAN_SECONDS)
    cause = re.sub(r".*error\S*: ", "", said.strip().split("\n")[0])[:100].replace("|", "/")
    seconds, names = lean_seconds() - start, list(certificates)
    print(f"{', '.join(names)}: {seconds:.1f} s {cause}", file=sys.stderr, flush=True)
    if cause and names[1:]:
        halves = names[::2], names[1::2]
        return [each for half in halves for each in run({n: certificates[n] for n in half}, sizes)]
    return [Run(name, sizes[name], seconds, cause) for name in names]


def batches(sizes):
    batch = []
    for name in sorted(sizes, key=sizes.get):
        if batch and sum(sizes[each] + 1 for each in [*batch, name]) > BATCH_KILOBYTES:
            yield batch
            batch = []
        batch.append(name)
    if batch:
        yield batch


def measure(name, corpus, sample):
    calls = searches(name, corpus)
    chosen = random.Random(0).sample(sorted(calls), min(sample or len(calls), len(calls)))
    certificates = {key: found for key in chosen if (found := calls[key]()) is not None}
    sources, runs = {}, []
    for key, certificate in certificates.items():
        try:
            sources[key] = certificate.to_lean()
        except sosproof.InputError as error:
            runs.append(Run(key, 0, 0, f"refused: {error}"))
    # Short theorems stay apart, since they must pass within Lean's default limits.
    short = {key for key, source in sources.items() if is_short(source)}
    for group in (short, sources.keys() - short):
        sizes = {key: kilobytes(sources[key]) for key in sorted(group)}
        for batch in batches(sizes):
            runs += run({key: certificates[key] for key in batch}, sizes)

    accepted = [each for each in runs if not each.cause]
    header = ["Tried", "Proofs", "Short", "Accepted", "Largest accepted, kB", "Seconds a proof"]
    row = [
        f"{len(chosen)} of {len(calls)}",
        len(runs),
        len(short),
        f"{len(accepted)} ({len(accepted) / len(runs):.1%})",
        max(each.kilobytes for each in accepted),
        f"{sum({each.seconds for each in accepted}) / len(accepted):.1f}",
    ]
    text = table(header, [row])
    if failures := [[each.name, each.kilobytes, each.cause] for each in runs if each.cause]:
        text += "\n\n" + table(["Not accepted", "kB", "Cause"], failures)
    publish(PAGE, name, text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", choices=SETS, nargs="+", default=SETS)
    parser.add_argument("--sample", type=int, help="statements to draw from each set")
    options = parser.parse_args()
    if LEAN is None:
        sys.exit("Lean must be on PATH, or named in SOSPROOF_LEAN.")
    print(subprocess.check_output([LEAN, "--version"], text=True), file=sys.stderr)
    for name in options.only:
        measure(name, options.corpus, options.sample)


if __name__ == "__main__":
    main()
