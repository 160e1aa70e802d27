"""Local minimisation of a rational function under polynomial constraints, in floating point."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sosproof.deadline import Deadline
from sosproof.exact.rings import Poly, largest
from sosproof.numeric import lagrangian
from sosproof.numeric.lagrangian import RationalProgram
from sosproof.numeric.polynomials import Polynomials

MAX_DENSE_WORK = 2e7
"""SLSQP runs up to this many variables² × (variables + constraints), the operations in its step."""
_DEPENDENT_EQUALITIES = 6  # SLSQP's exit mode "singular matrix C"


class LocalProgram:
    """top/bottom where the constraints hold, with the variables measured in units of `sizes`.

    Each polynomial is scaled by a positive factor. The caller silences numpy's overflow warnings.
    """

    def __init__(
        self,
        top: Poly,
        bottom: Poly,
        inequalities: Sequence[Poly],
        equalities: Sequence[Poly],
        sizes: np.ndarray,
    ) -> None:
        exact = [top, bottom, *inequalities, *equalities]
        polys = Polynomials.from_exact([poly / largest(poly) for poly in exact])
        logs = np.vecdot(np.log(sizes)[polys.variables], polys.powers)
        polys = polys.times(np.exp(logs.clip(-300, 300)))
        self._polys = polys.times(1 / (polys.magnitudes(np.ones(polys.n)) + 1e-300)[polys.owners])
        self._above = slice(2, 2 + len(inequalities))

    @cached_property
    def _with_sphere(self) -> Polynomials:
        """One more equality: ‖x‖² = n."""
        n = self._polys.n
        squares = np.column_stack([np.arange(n), np.arange(n), np.full(n, 2)])
        sphere = Polynomials.from_factors(n, [n + 1], np.append(np.ones(n), -n), squares)
        return self._polys.joined(sphere)

    def value(self, x: np.ndarray) -> tuple[float, float]:
        """The objective, and what it would be if no terms cancelled."""
        top, bottom = self._polys(x)[:2]
        return float(top / bottom), float(self._polys.magnitudes(x)[0] / abs(bottom))

    def inequalities_met(self, x: np.ndarray) -> int:
        return int((self._polys(x)[self._above] >= 0).sum())

    def is_feasible(self, x: np.ndarray, tolerance: float, floor: float = 0) -> bool:
        """Whether each constraint holds to a share of `floor` plus the sizes of its terms."""
        values, room = self._polys(x), tolerance * (self._polys.magnitudes(x) + floor)
        equal = (np.abs(values) <= room)[self._above.stop :]
        return bool(equal.all() and (values >= -room)[self._above].all())

    def improve(
        self,
        x: np.ndarray,
        steps: int,
        deadline: Deadline | None = None,
        margin: float = 0,
        on_sphere: bool = False,
    ) -> np.ndarray:
        """One descent, which keeps each inequality at least `margin`.

        The objective is measured by its slope at x, so a second run resolves a flatter valley.
        """
        polys = self._with_sphere if on_sphere else self._polys
        deadline = deadline or Deadline(math.inf)
        top, bottom = polys(x)[:2]
        weights = np.append([1 / bottom, -top / bottom**2], np.zeros(polys.count - 2))
        gain = 1 / max(np.abs(polys.gradient(x, weights)).max(initial=0), 1e-6)
        problem = RationalProgram(polys, self._above, margin, gain)
        # With more equalities than variables SLSQP overruns its workspace, which aborts Python.
        overdetermined = polys.count - self._above.stop > polys.n
        if not overdetermined and polys.n**2 * (polys.n + polys.count) <= MAX_DENSE_WORK:
            result = _slsqp(problem, x, steps, deadline)
            if result.status != _DEPENDENT_EQUALITIES or result.nit > 1:
                return np.asarray(result.x)
        return lagrangian.minimise(problem, x, steps, deadline)


def _slsqp(problem: RationalProgram, x: np.ndarray, steps: int, deadline: Deadline) -> Any:
    from scipy.optimize import minimize

    polys, above, margin, gain = problem
    last: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def at(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if (key := x.tobytes()) not in last:
            deadline.check()
            last.clear()
            last[key] = polys.values_and_gradients(x)
        return last[key]

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        values, gradients = at(x)
        value = values[0] / values[1]
        return gain * value, gain * (gradients[0] - value * gradients[1]) / values[1]

    def rows(kind: str, which: slice, shift: float) -> dict[str, Any]:
        return {
            "type": kind,
            "fun": lambda x: at(x)[0][which] - shift,
            "jac": lambda x: at(x)[1][which],
        }

    parts = ("eq", slice(above.stop, polys.count), 0.0), ("ineq", above, margin)
    constraints: list[Any] = [rows(*part) for part in parts if part[1].stop > part[1].start]
    options = {"maxiter": steps, "ftol": 1e-15}
    return minimize(
        objective, x, method="SLSQP", jac=True, constraints=constraints, options=options
    )
