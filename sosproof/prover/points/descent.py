"""Where to start a local search, and when its end counts as a minimiser."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sosproof.deadline import Deadline, OutOfTime
from sosproof.exact.rings import Poly
from sosproof.numeric.local import LocalProgram
from sosproof.prover.points.grid import Condition, to_float
from sosproof.prover.relaxations.scaling import boxes, is_homogeneous, typical_sizes


class Minimiser(NamedTuple):
    """`value` is the objective up to a positive factor; `slack` bounds its rounding error."""

    point: np.ndarray
    value: float
    slack: float

    @property
    def is_low(self) -> bool:
        """Whether the value is negative, or so small that it may be."""
        return self.value < 1e4 * self.slack + 1e-9


class Landscape:
    """top/bottom under the conditions. With `projective`, a homogeneous problem is kept on a
    sphere, since only the sign of the objective matters."""

    def __init__(
        self, top: Poly, bottom: Poly, conditions: Sequence[Condition], projective: bool = False
    ) -> None:
        active = [c for c in conditions if c.sign != "!=" and not c.poly.is_constant()]
        above = [poly for poly, sign in active if sign != "=="]
        equal = [poly for poly, sign in active if sign == "=="]
        self.count = top.context().nvars()
        self.sizes = typical_sizes([top, *above, *equal], self.count)
        bounds = boxes(above, self.count).items()
        self._boxes = {i: (to_float(low), to_float(high)) for i, (low, high) in bounds}
        self.on_sphere = projective and all(map(is_homogeneous, [top, bottom, *above, *equal]))
        self._program = LocalProgram(top, bottom, above, equal, self.sizes)

    def starts(self) -> Iterator[np.ndarray]:
        """Random points without end, at more and more scales."""
        rng = np.random.default_rng(0)
        while True:
            for spread in (0, 0, 0.5, 0, 1, 0.5, 2, 0, 1, 4):
                x = rng.normal(size=self.count) * np.exp(spread * rng.normal(size=self.count))
                x *= np.exp(spread * rng.normal() / 2)
                # Many hypotheses ask for signs, and a start that has them saves most of the work.
                options = [x, np.abs(x), -np.abs(x)]
                with np.errstate(all="ignore"):
                    met = [self._program.inequalities_met(y) for y in options]
                x = options[int(np.argmax(met))] * self.sizes
                # In a box, a concave objective is least at a vertex, so many starts are vertices.
                for i, (low, high) in self._boxes.items():
                    x[i] = low + (high - low) * (rng.integers(2) if spread else rng.random())
                yield x

    def descend(self, start: np.ndarray, deadline: Deadline, margin: float = 0) -> Minimiser | None:
        """A local minimiser that keeps each inequality at least `margin`, if one is reached.

        It gives up after a fifth of the time that is left.
        """
        try:
            return self._descend(start, deadline.share(0.2), margin)
        except OutOfTime:
            deadline.check()
            return None

    def _descend(self, start: np.ndarray, deadline: Deadline, margin: float) -> Minimiser | None:
        x = start / self.sizes
        with np.errstate(all="ignore"):
            if self.on_sphere:
                x = x * np.sqrt(self.count) / np.linalg.norm(x)
            for _ in range(2):
                reached = self._program.improve(x, 150, deadline, margin, self.on_sphere)
                if not np.abs(reached).max() < 1e30:
                    break
                x = reached
                if not self._program.is_feasible(x, 1e-2, floor=1e-3):
                    break
            value, size = self._program.value(x)
            found = self._program.is_feasible(x, 1e-8, floor=1e-3) and np.isfinite(value + size)
        return Minimiser(x * self.sizes, value, 1e-14 * size) if found else None
