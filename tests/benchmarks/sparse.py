"""Large sparse bounds, beside SCIP at equal time.

    python -m tests.benchmarks.sparse SECTION [FOLDER]

The sections are flow, large-flow, chains, quadratics and growth. The first two need a folder with
PGLib's power flow cases in the POEMA format.
"""

import logging
import math
import sys
import tempfile
import time
from pathlib import Path

from sosproof import minimize, verify
from sosproof.proof import rules
from sosproof.prover.sparse.box import Box
from sosproof.prover.sparse.problem import SparseProblem
from sosproof.syntax.poema import read_poema
from tests.benchmarks import sparse_problems as problems
from tests.benchmarks.harness import publish, table, timed

FLOWS = {
    "flow": (10, ["3_lmbd", "5_pjm", "14_ieee", "30_ieee", "57_ieee", "118_ieee"]),
    "large-flow": (40, ["300_ieee", "500_goc"]),
}
CHAINS = ["rosenbrock", "wood", "broyden", "chained_quartic"]
HEADER = [
    *("Problem", "Variables", "Gap", "Seconds", "To 1%", "SCIP's gap", "SCIP's seconds"),
    *("Solving", "Rounding", "`verify`", "MB"),
]


class Log(logging.Handler):
    """The seconds that a search reports, and when its gap first fell to 1%."""

    def __init__(self):
        super().__init__()
        self.start, self.close_at, self.solving, self.rounding = time.time(), math.inf, 0, 0

    def emit(self, record):
        self.solving += getattr(record, "solving", 0)
        self.rounding += getattr(record, "rounding", 0)
        if (gap := getattr(record, "gap", None)) is not None and gap <= 0.01:
            self.close_at = min(self.close_at, record.created - self.start)


def scip(objective, given, seconds):
    """Its lower bound, its best value and its time. It gets the bounds that we derive."""
    from pyscipopt import Model, quickprod, quicksum

    problem, model = SparseProblem(objective, [*map(rules.assume, given)]), Model()
    box = Box(problem)
    ends = [
        [e if e is None else float(e) for e in box.ends(i)] for i in range(len(problem.variables))
    ]
    two_valued = {
        min(g.variables)
        for g in problem.constraints
        if g.sign == "==" and g.degree == 2 and len(g.variables) == 1
    }
    x = [
        low + (high - low) * model.addVar(vtype="B")
        if i in two_valued
        else model.addVar(lb=low, ub=high)
        for i, (low, high) in enumerate(ends)
    ]

    def expression(poly):
        return quicksum(float(c) * quickprod(x[i] for i in m) for m, c in poly.items())

    for g in problem.constraints:
        if not (len(g.variables) == 1 and g.variables <= two_valued):
            model.addCons(expression(g.poly) == 0 if g.sign == "==" else expression(g.poly) >= 0)
    value = model.addVar(lb=None)
    model.addCons(expression(problem.objective) <= value)
    model.setObjective(value)
    model.setParams({"limits/time": seconds, "limits/gap": 1e-6, "limits/absgap": 1e-6})
    model.hideOutput()
    _, taken = timed(model.optimize)
    return model.getDualbound(), model.getPrimalbound(), taken


def percent(gap):
    return (
        "no bound"
        if gap is None or gap > 1e9
        else f"{100 * max(gap, 0):.2g}%".replace("1e+02", "100")
    )


def row(name, problem, seconds, degree=None, peer=True):
    logger = logging.getLogger("sosproof.prover.sparse")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(log := Log())
    result, taken = timed(minimize, *problem, timeout=seconds, degree=degree)
    taken += timed(getattr, result, "certificate")[1]  # it is rebuilt on first use
    logger.removeHandler(log)
    theirs = ["", ""]
    if peer:
        lower, upper, their_time = scip(*problem, seconds)
        upper = min(upper, float(result.upper))
        theirs = [percent((upper - lower) / max(abs(upper), 1)), f"{their_time:.1f}"]
    close_at = min(log.close_at, taken) if result.gap <= 0.01 else None
    cells = [name, f"{len(result.points[0]):,}", percent(result.gap), f"{taken:.1f}"]
    cells += ["" if close_at is None else f"{close_at:.1f}", *theirs]
    with tempfile.TemporaryDirectory() as folder:
        result.certificate.save(path := Path(folder, "bound.json"))
        del result  # so that the check shares no term of the proof with it
        times = log.solving, log.rounding, timed(verify, path)[1]
        cells += [*(f"{t:.2f}" for t in times), f"{path.stat().st_size / 1e6:.2f}"]
    print(cells, file=sys.stderr, flush=True)
    return cells


def rows(section, folder=None):
    if section in FLOWS:
        seconds, names = FLOWS[section]
        for name in names:
            problem = read_poema(Path(folder, f"pglib_opf_case{name}.json").read_bytes())
            yield row(f"`case{name}`", problem[:2], seconds)
    elif section == "chains":
        for name in CHAINS:
            yield row(name.replace("_", " ").capitalize(), getattr(problems, name)(2000), 20)
    elif section == "quadratics":
        yield row("Quadratic on a box", problems.box_quadratic(50), 20)
        for density in (0.1, 0.5):
            yield row(f"Max-cut, density {density}", problems.max_cut(100, density), 20, degree=2)
    else:
        for n in (1500, 6000):
            yield row("Chained quartic", problems.chained_quartic(n, seed=1), 120, peer=False)


if __name__ == "__main__":
    publish("sparse.md", sys.argv[1], table(HEADER, list(rows(*sys.argv[1:]))))
