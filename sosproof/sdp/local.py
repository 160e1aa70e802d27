"""Local minimisation of a rational function under polynomial constraints, in floating point."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from sosproof.deadline import Deadline
from sosproof.exact.rings import Poly
from sosproof.sdp.relaxation import normalised, numeric


class _Polynomials:
    """Values and gradients of several polynomials at once."""

    def __init__(self, polys: Sequence[Poly], sizes: np.ndarray) -> None:
        parts = [numeric(normalised(poly)) for poly in polys]
        exponents = np.concatenate([e for e, _ in parts])
        owner = np.repeat(np.arange(len(parts)), [len(c) for _, c in parts])
        values = np.concatenate([c for _, c in parts])
        values = values * np.exp(np.clip(exponents @ np.log(sizes), -300, 300))
        norms = np.bincount(owner, np.abs(values), len(parts)) + 1e-300
        values = values / norms[owner]
        # Each monomial is a short row of (variable, exponent), padded with exponent 0.
        width = max(int(np.count_nonzero(exponents, axis=1).max(initial=0)), 1)
        self.index = np.argsort(exponents == 0, axis=1, kind="stable")[:, :width]
        self.power = np.take_along_axis(exponents, self.index, axis=1)
        self.sum = sp.csr_array((values, (owner, np.arange(len(owner)))), (len(parts), len(owner)))
        self.slots = (owner[:, None] * len(sizes) + self.index).ravel()
        self.weights = values[:, None] * self.power
        self.shape = (len(parts), len(sizes))

    def monomials(self, x: np.ndarray) -> np.ndarray:
        return np.asarray((x[self.index] ** self.power).prod(axis=1))

    def __call__(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # A tiny offset stands for zero, so that each derivative is a monomial over a variable.
        x = np.where(np.abs(x) < 1e-40, 1e-40, x)
        monomials = self.monomials(x)
        slopes = (self.weights * monomials[:, None] / x[self.index]).ravel()
        gradients = np.bincount(self.slots, slopes, self.shape[0] * self.shape[1])
        return self.sum @ monomials, gradients.reshape(self.shape)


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
        self._polys = _Polynomials([top, bottom, *inequalities, *equalities], sizes)
        self._above = slice(2, 2 + len(inequalities))
        self._equal = slice(self._above.stop, self._above.stop + len(equalities))
        self._last: tuple[bytes, tuple[np.ndarray, np.ndarray]] | None = None

    def _at(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._last is None or self._last[0] != x.tobytes():
            self._last = x.tobytes(), self._polys(x)
        return self._last[1]

    def _terms(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each polynomial's value, and the sum of the sizes of its terms."""
        monomials = self._polys.monomials(x)
        return self._polys.sum @ monomials, abs(self._polys.sum) @ np.abs(monomials)

    def value(self, x: np.ndarray) -> tuple[float, float]:
        """The objective, and what it would be if no terms cancelled."""
        values, sizes = self._terms(x)
        return float(values[0] / values[1]), float(sizes[0] / abs(values[1]))

    def inequalities_met(self, x: np.ndarray) -> int:
        return int((self._at(x)[0][self._above] >= 0).sum())

    def is_feasible(self, x: np.ndarray, tolerance: float, floor: float = 0) -> bool:
        """Whether each constraint holds to a share of `floor` plus the sizes of its terms."""
        values, sizes = self._terms(x)
        room = tolerance * (sizes + floor)
        return bool(
            (np.abs(values) <= room)[self._equal].all() and (values >= -room)[self._above].all()
        )

    def improve(
        self,
        x: np.ndarray,
        steps: int,
        deadline: Deadline | None = None,
        margin: float = 0,
        on_sphere: bool = False,
    ) -> np.ndarray:
        """One run of SLSQP, which keeps each inequality at least `margin`.

        The objective is measured by its slope at x, so a second run resolves a flatter valley.
        """
        from scipy.optimize import minimize

        def objective(x: np.ndarray, gain: float) -> tuple[float, np.ndarray]:
            if deadline:
                deadline.check()
            (top, bottom, *_), gradients = self._at(x)
            value = top / bottom
            return gain * value, gain * (gradients[0] - value * gradients[1]) / bottom

        def rows(kind: str, which: slice, shift: float) -> dict[str, Any]:
            return {
                "type": kind,
                "fun": lambda x: self._at(x)[0][which] - shift,
                "jac": lambda x: self._at(x)[1][which],
            }

        parts = (("eq", self._equal, 0.0), ("ineq", self._above, margin))
        constraints: list[Any] = [rows(*part) for part in parts if part[1].stop > part[1].start]
        if on_sphere:
            constraints.append(
                {"type": "eq", "fun": lambda x: x @ x - len(x), "jac": lambda x: 2 * x}
            )
        gain = 1 / max(np.abs(objective(x, 1.0)[1]).max(), 1e-6)
        options = {"maxiter": steps, "ftol": 1e-15}
        result = minimize(
            objective, x, (gain,), "SLSQP", True, constraints=constraints, options=options
        )
        return np.asarray(result.x)
