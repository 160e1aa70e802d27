"""The time and peak memory of each public function, estimator and command, at three sizes."""

import argparse
import multiprocessing
import os
import pickle
import pkgutil
import re
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import sosproof
from tests.benchmarks.harness import publish, table
from tests.benchmarks.workloads import COMMANDS, LEMMAS, PROVING, RECOVERY, STATEMENTS

SECTIONS = {
    "proving": PROVING,
    "statements": STATEMENTS,
    "lemmas": LEMMAS,
    "recovery": RECOVERY,
    "commands": COMMANDS,
}
LIMIT = 60  # seconds for one case
MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # in the units of ru_maxrss
THREAD_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
# A command inherits the peak memory of the process that starts it, so a small one does.
LAUNCHER = f"""
import resource, subprocess, sys
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, timeout={LIMIT - 1})
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss, done.returncode)
"""


def import_everything():
    for module in pkgutil.walk_packages(sosproof.__path__, "sosproof."):
        if not module.name.endswith("__main__"):
            import_module(module.name)


def shortfall(result):
    """What to say beside the time of a call that did not do the whole job."""
    results = result if isinstance(result, list) else [result]
    if getattr(result, "witness", None):
        return ""
    if any(getattr(each, "status", "") == "unknown" for each in results):
        return "unknown"
    reliable = getattr(result, "reliable", getattr(result, "reliable_", [True]))
    return "" if np.all(reliable) else f"{np.sum(reliable)} of {len(reliable)} reliable"


def prepare(section, index, size):
    arguments = SECTIONS[section][index].make(size)
    Path("input.pickle").write_bytes(pickle.dumps(arguments, pickle.HIGHEST_PROTOCOL))


def measure(section, index):
    """CPU seconds, peak memory and any shortfall of a call on the prepared input."""
    with open("input.pickle", "rb") as stream:
        arguments = pickle.load(stream)
    if section == "commands":
        command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "sosproof", *arguments]
        seconds, peak, status = subprocess.check_output(command, stderr=subprocess.DEVNULL).split()
        return float(seconds), int(peak), f"exit {int(status)}" if int(status) else ""
    start = time.process_time()
    result = SECTIONS[section][index].call(*arguments)
    seconds = time.process_time() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, shortfall(result)


def apart(function, *arguments):
    """A call in a fork of this process, so that no cache or memory is left from another case."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function, arguments).get(LIMIT)


def cell(section, index, size):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        try:
            apart(prepare, section, index, size)
            seconds, peak, remark = apart(measure, section, index)
        except (multiprocessing.TimeoutError, subprocess.CalledProcessError):
            return f"over {LIMIT} s"
        except sosproof.SosproofError as error:
            return type(error).__name__
    return f"{seconds:.3f} s, {peak // MEGABYTE} MB" + (f" ({remark})" if remark else "")


def line(section, index):
    row = SECTIONS[section][index]
    cells = [cell(section, index, size) for size in row.sizes]
    sizes = ", ".join(map(str, row.sizes)) if row.sizes[1:] else ""
    result = [f"`{row.name}`", row.input.format(sizes), *cells, *[""] * (3 - len(cells))]
    print(*result, sep="  ", file=sys.stderr, flush=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", help="a regular expression; the page is not changed")
    parser.add_argument("--section", choices=SECTIONS, help="only this table")
    options = parser.parse_args()
    import_everything()
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"), SOSPROOF_ISOLATE="0")
    threadpool_limits(1)
    for section, rows in SECTIONS.items():
        if options.section not in (None, section):
            continue
        chosen = [i for i, row in enumerate(rows) if re.search(options.rows or "", row.name)]
        lines = [line(section, index) for index in chosen]
        if options.rows is None:
            header = ["Call", "Input", "Small", "Usual", "Ten times larger"]
            publish("everything.md", section, table(header, lines))


if __name__ == "__main__":
    main()
