"""Pictures of recovered vectors. They need no display and leave pyplot's state alone."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sosproof.output import whole_file

_SMALLEST_ERROR = 1e-10  # smaller errors are drawn here, since the axis is logarithmic


def _panels(vectors: np.ndarray, noun: str, title: str) -> tuple[Figure, Axes]:
    """The vectors as the rows of a heat map, and axes for one figure beside each."""
    count, length = vectors.shape
    figure = Figure(figsize=(9, min(2.5 + 0.2 * count, 10)), layout="constrained")
    heat, bars = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
    peak, extent = np.abs(vectors).max(initial=1e-9), (0.5, length + 0.5, max(count, 1) + 0.5, 0.5)
    image = heat.imshow(vectors, "RdBu_r", vmin=-peak, vmax=peak, aspect="auto", extent=extent)
    figure.colorbar(image, ax=heat, label="entry")
    heat.set(xlabel="coordinate", ylabel=noun, title=title)
    for axis in (heat.xaxis, heat.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure, bars


def _save(figure: Figure, path: Path) -> None:
    with whole_file(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=120)


def plot_components(path: Path, vectors: np.ndarray, weights: np.ndarray, residual: float) -> None:
    title = f"{len(vectors)} components, relative residual {residual:.2g}"
    figure, bars = _panels(vectors, "component", title)
    bars.barh(np.arange(len(vectors)) + 1, weights)
    bars.set(xlabel="weight")
    _save(figure, path)


def plot_atoms(path: Path, atoms: np.ndarray, errors: np.ndarray, reliable: np.ndarray) -> None:
    figure, bars = _panels(atoms, "atom", f"{len(atoms)} atoms, {reliable.sum()} reliable")
    for chosen, label, colour in ((reliable, "reliable", "C0"), (~reliable, "not reliable", "C1")):
        if chosen.any():
            shown = np.maximum(errors[chosen], _SMALLEST_ERROR)
            bars.scatter(shown, np.flatnonzero(chosen) + 1, color=colour, label=label)
    bars.set(xscale="log", xlim=(_SMALLEST_ERROR / 5, 5), xlabel="estimated 1 − Cor")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    _save(figure, path)
