"""The plot of docs/programs.md, from that page's code: python -m tests.benchmarks.van_der_pol"""

import doctest

import numpy as np
import sympy
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp

from sosproof.output import whole_file
from tests.test_docs import ROOT, blocks


def run_page(page):
    """The names that the page's examples define."""
    source = "\n".join(blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), 0)
    doctest.DocTestRunner().run(examples, clear_globs=False)
    return examples.globs


def main():
    names = run_page(ROOT / "docs" / "programs.md")
    flow = sympy.lambdify((names["x"], names["y"]), names["flow"])
    # In reverse time the cycle attracts.
    times = np.linspace(0, -60, 6000)
    path = solve_ivp(lambda _, z: flow(*z), times[[0, -1]], [2, 0], t_eval=times, rtol=1e-9).y
    figure = Figure(figsize=(5.6, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(*path[:, -700:], color="black", linewidth=1.2, label="Limit cycle")
    regions = [("V", "#9ecae1", "V ≤ 1 after\nfive rounds"), ("first", "#3182bd", "Quadratic V")]
    for name, colour, label in regions:
        axes.contourf(*names["grid"], names["on_grid"](names[name]), [-1, 1], colors=colour)
        axes.fill([], [], color=colour, label=label)
    axes.set(xlabel="x", ylabel="y", aspect="equal", title="Proved regions of attraction")
    figure.legend(loc="outside right center", frameon=False)
    with whole_file(ROOT / "docs" / "van-der-pol.png") as stream:
        figure.savefig(stream, format="png", dpi=110, bbox_inches="tight")


if __name__ == "__main__":
    main()
