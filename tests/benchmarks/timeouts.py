"""How well `timeout` holds, and what its worker costs: python -m tests.benchmarks.timeouts"""

import os
import statistics
import subprocess
import sys
import time
from unittest import mock

from sosproof import minimize, prove
from sosproof.isolation.worker import SWITCH
from tests.benchmarks.harness import publish, table, timed


def shapiro(n):
    terms = (f"x{i}/(x{(i + 1) % n} + x{(i + 2) % n})" for i in range(n))
    return f"{' + '.join(terms)} >= {n}/2", [f"x{i} > 0" for i in range(n)]


def reciprocals(n):
    return " + ".join(f"1/(1 + x{i}^2)" for i in range(n)) + f" <= {n}", []


def squares(n):
    return " + ".join(f"x{i}^2 - x{i}*x{i + 1}" for i in range(n)) + f" + x{n}^2 >= 0", []


# The name, the function, its arguments and the timeout. Each reaches a long call into a library.
HARD = [
    ("x⁶⁰ + 2(10¹²x − 1)² > 0", prove, ("x^60 + 2*(10^12*x-1)^2 > 0", []), 1),
    (
        "1/((x²⁵²⁰ + y²⁵²⁰)² − 1) > 0, expanded, for x, y > 2",
        prove,
        ("1/(x^5040+y^5040+2*x^2520*y^2520-1) > 0", "x, y > 2"),
        2,
    ),
    ("Shapiro's sum, n = 14", prove, shapiro(14), 2),
    ("Shapiro's sum, n = 15", prove, shapiro(15), 2),
    ("Σ 1/(1 + xᵢ²) ≤ 15", prove, reciprocals(15), 2),
    ("minimize x¹⁰⁰⁰⁰ − x", minimize, ("x^10000 - x", []), 2),
    ("(x + 1)¹⁰⁰⁰⁰ + 1 ≥ x", prove, ("(x+1)^10000 + 1 >= x", []), 2),
]
SMALL = "x^4 + y^4 + 2 >= 4*x*y"
WARM = {
    "x⁴ + y⁴ + 2 ≥ 4xy": (SMALL, []),
    "Nesbitt's inequality": ("a/(b+c) + b/(c+a) + c/(a+b) >= 3/2", "a, b, c > 0"),
    "A quadratic form in 200 variables": squares(199),
}
FIRST = f"import sosproof; sosproof.prove({SMALL!r})"
THREAD = "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start(); "
COLD = {
    "`sosproof prove`": ["-m", "sosproof", "prove", SMALL],
    "Import and first call": ["-c", FIRST],
    "The same, where the worker cannot be forked": ["-c", THREAD + FIRST],
}


def overruns():
    for name, function, args, timeout in HARD:
        result, seconds = timed(function, *args, timeout=timeout)
        yield name, timeout, f"{seconds:.2f}", result.status


def milliseconds(call, repeats):
    """The median without a worker and with one, taken in turns."""
    times = {"0": [], "1": []}
    for _ in range(repeats):
        for switch, seconds in times.items():
            with mock.patch.dict(os.environ, {SWITCH: switch}):
                start = time.perf_counter()
                call()
                seconds.append(time.perf_counter() - start)
    return [f"{1000 * statistics.median(seconds):.1f}" for seconds in times.values()]


def costs():
    for name, args in WARM.items():
        yield name, *milliseconds(lambda args=args: prove(*args).certificate, 11)
    for name, args in COLD.items():
        command = [sys.executable, *args]
        yield name, *milliseconds(lambda c=command: subprocess.check_output(c), 3)


if __name__ == "__main__":
    header = ["Problem", "`timeout`", "Seconds", "Status"]
    publish("timeouts.md", "overruns", table(header, overruns()))
    header = ["Call", "In the caller, ms", "With the worker, ms"]
    publish("timeouts.md", "costs", table(header, costs()))
