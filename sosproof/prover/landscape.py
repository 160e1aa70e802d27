"""Local minimisation of a rational function on a semialgebraic set, in floating point."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.optimize
import scipy.sparse as sp

from sosproof.algebra.rings import Poly
from sosproof.prover.points import Condition, to_float
from sosproof.prover.scaling import boxes, is_homogeneous, typical_sizes
from sosproof.sdp.deadline import Deadline, OutOfTime
from sosproof.sdp.relaxation import normalised, numeric


class Minimiser(NamedTuple):
    """`value` is the objective up to a positive factor; `slack` bounds its rounding error."""

    point: np.ndarray
    value: float
    slack: float

    @property
    def is_low(self) -> bool:
        """Whether the value is negative, or so small that it may be."""
        return self.value < 1e4 * self.slack + 1e-9


class _Polynomials:
    """Values and gradients of several polynomials at once."""

    def __init__(self, polys: Sequence[Poly], sizes: np.ndarray) -> None:
        parts = [numeric(normalised(poly)) for poly in polys]
        exponents = np.concatenate([e for e, _ in parts])
        owner = np.repeat(np.arange(len(parts)), [len(c) for _, c in parts])
        values = np.concatenate([c for _, c in parts])
        values = values * np.exp(np.clip(exponents @ np.log(sizes), -300, 300))
        self.norms = np.bincount(owner, np.abs(values), len(parts)) + 1e-300
        values = values / self.norms[owner]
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


class Landscape:
    """top/bottom under the conditions. With `projective`, a homogeneous problem is kept on a
    sphere, since only the sign of the objective matters."""

    def __init__(
        self, top: Poly, bottom: Poly, conditions: Sequence[Condition], projective: bool = False
    ) -> None:
        polys = [c.poly for c in conditions if c.sign != "!=" and not c.poly.is_constant()]
        signs = [c.sign for c in conditions if c.sign != "!=" and not c.poly.is_constant()]
        self.count = top.context().nvars()
        self.sizes = typical_sizes([top, *polys], self.count)
        bounds = boxes([p for p, sign in zip(polys, signs) if sign != "=="], self.count).items()
        self._boxes = {i: (to_float(low), to_float(high)) for i, (low, high) in bounds}
        self.on_sphere = projective and all(map(is_homogeneous, [top, bottom, *polys]))
        self._polys = _Polynomials([top, bottom, *polys], self.sizes)
        self._equal = 2 + np.flatnonzero([sign == "==" for sign in signs])
        self._above = 2 + np.flatnonzero([sign != "==" for sign in signs])
        self._last: tuple[bytes, tuple[np.ndarray, np.ndarray]] | None = None

    def _at(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._last is None or self._last[0] != x.tobytes():
            self._last = x.tobytes(), self._polys(x)
        return self._last[1]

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
                    met = [(self._at(y)[0][self._above] >= 0).sum() for y in options]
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

        def objective(x: np.ndarray, gain: float) -> tuple[float, np.ndarray]:
            deadline.check()
            (top, bottom, *_), gradients = self._at(x)
            value = top / bottom
            return gain * value, gain * (gradients[0] - value * gradients[1]) / bottom

        def rows(kind: str, which: np.ndarray, shift: float) -> dict[str, Any]:
            return {
                "type": kind,
                "fun": lambda x: self._at(x)[0][which] - shift,
                "jac": lambda x: self._at(x)[1][which],
            }

        x = start / self.sizes
        parts = (("eq", self._equal, 0.0), ("ineq", self._above, margin))
        constraints = [rows(*part) for part in parts if len(part[1])]
        with np.errstate(all="ignore"):
            if self.on_sphere:
                x = x * np.sqrt(self.count) / np.linalg.norm(x)
                constraints.append(
                    {"type": "eq", "fun": lambda x: x @ x - len(x), "jac": lambda x: 2 * x}
                )
            for _ in range(2):  # a restart forgets a poor Hessian, and rescales to the new value
                gain = 1 / max(np.abs(objective(x, 1.0)[1]).max(), 1e-3)
                result = scipy.optimize.minimize(
                    objective, x, (gain,), "SLSQP", True, constraints=constraints,
                    options={"maxiter": 150, "ftol": 1e-17},
                )  # fmt: skip
                if not np.isfinite(result.x).all() or np.abs(result.x).max() > 1e30:
                    break
                x = result.x
            values = self._at(x)[0]
            noise = abs(self._polys.sum) @ np.abs(self._polys.monomials(x))
            room = 1e-8 * (noise + 1e-3)
            feasible = (np.abs(values) <= room)[self._equal].all()
            feasible &= (values >= -room)[self._above].all()
            value, slack = values[0] / values[1], 1e-14 * noise[0] / abs(values[1])
            found = feasible and np.isfinite(value + slack)
        return Minimiser(x * self.sizes, float(value), float(slack)) if found else None
