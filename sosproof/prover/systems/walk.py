"""A local search among simple values, for systems with too many variables to take apart.

Each step changes the one variable that most lowers a weighted count of the broken constraints.
Where none does, those constraints gain weight. The values are dyadic, so floats hold them exactly.
"""

import numpy as np
import scipy.sparse as sp
from flint import fmpq

from sosproof.exact.rings import content, exactly
from sosproof.numeric.polynomials import Polynomials
from sosproof.prover.systems.constraints import Assignment, Steps
from sosproof.prover.systems.system import System

_VALUES = np.array([0, 1, 0.5, 2, 3, 4, 8, 16, 0.25, 1.5, -1, -0.5, -2, -4])
_MAX_BITS, _MAX_DEGREE = 100, 50  # so that nothing overflows
_STEPS, _RESTARTS = 300, 60  # the steps of a run grow with its number
_SPREAD = 4  # runs over which a start draws on ever more of the values
_TABU = 3  # steps for which a variable keeps its new value
_STEP_SECONDS, _ENTRY_SECONDS = 1.2e-4, 1e-8


class _Moves:
    """What each constraint would become with each variable at each of its `values`."""

    def __init__(self, system: System, values: np.ndarray) -> None:
        self.polys = polys = Polynomials.from_exact(
            [c.poly / content(c.poly) for c in system.others]
        )
        self.values, signs = values, np.array([each.sign for each in system.others])
        self.if_below, self.if_above = signs != "!=", signs == "=="
        self.if_zero = np.isin(signs, [">", "!="])
        self.used = term, place = np.nonzero(polys.powers)
        keys = np.column_stack(
            [polys.owners[term], polys.variables[self.used], polys.powers[self.used]]
        )
        slots, self.slot_of = np.unique(keys, axis=0, return_inverse=True)
        pairs, pair_of = np.unique(slots[:, :2], axis=0, return_inverse=True)
        _, self.slot_variables, self.slot_powers = slots.T
        self.owners = pairs[:, 0]
        self.powers = values[self.slot_variables] ** self.slot_powers[:, None]
        self.by_pair, self.by_variable = (
            _summing(pair_of, len(pairs)),
            _summing(pairs[:, 1], polys.n),
        )

    def penalties(self, values: np.ndarray, owners: np.ndarray | slice) -> np.ndarray:
        """0 where a constraint holds, and otherwise from 1 to 2 as it is further from holding."""
        below, above, zero = (t[owners, None] for t in (self.if_below, self.if_above, self.if_zero))
        is_broken = (below & (values < 0)) | (above & (values > 0)) | (zero & (values == 0))
        return is_broken * (2 - 1 / (1 + np.abs(values)))

    def gains(self, x: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The constraints' penalties, and for each move how much it lowers their weighted sum."""
        polys = self.polys
        factors = x[polys.variables] ** polys.powers
        others = np.ones_like(factors)
        others[:, 1:] = factors[:, :-1].cumprod(axis=1)
        others[:, :-1] *= factors[:, :0:-1].cumprod(axis=1)[:, ::-1]
        now = polys.totals(polys.coefficients * others[:, 0] * factors[:, 0])[:, None]
        rates = np.bincount(self.slot_of, (polys.coefficients[:, None] * others)[self.used])
        changes = self.powers - (x[self.slot_variables] ** self.slot_powers)[:, None]
        after = now[self.owners] + self.by_pair @ (rates[:, None] * changes)
        penalties = self.penalties(now, slice(None))
        falls = penalties[self.owners] - self.penalties(after, self.owners)
        return penalties[:, 0], self.by_variable @ (weights[self.owners, None] * falls)


def _summing(groups: np.ndarray, count: int) -> sp.csr_array:
    places = np.arange(len(groups))
    return sp.csr_array((np.ones(len(groups)), (groups, places)), (count, len(groups)))


def _allowed(system: System, i: int) -> list[float]:
    if i not in system.box:
        return list(_VALUES)
    interval = system.box[i]
    closed = [end for end, bound in zip(interval.ends, interval.bounds) if bound.sign == ">="]
    inside = [v for v in _VALUES if interval.surrounds(exactly(v)) or exactly(v) in closed]
    return inside or [float(interval.middle)]


def walk(system: System) -> Steps[Assignment | None]:
    polys = [each.poly / content(each.poly) for each in system.constraints]
    if any(
        p.total_degree() > _MAX_DEGREE or max(map(fmpq.height_bits, p.coeffs())) > _MAX_BITS
        for p in polys
    ):
        return None
    variables, count = system.variables, polys[0].context().nvars()
    allowed = [_allowed(system, i) for i in range(count)]
    width = max(len(allowed[i]) for i in variables)
    values = np.array([np.resize(each, width) for each in allowed])
    moves, rng = _Moves(system, values), np.random.default_rng(0)
    cost = _STEP_SECONDS + _ENTRY_SECONDS * (5 * moves.powers.size + 3 * moves.polys.powers.size)
    idle = np.setdiff1d(np.arange(count), variables)
    for run in range(1, _RESTARTS):
        x = values[np.arange(count), rng.integers(min(width, 2 + run % _SPREAD), size=count)]
        weights, frozen = np.ones(len(system.others)), np.zeros(count)
        frozen[idle] = np.inf
        for step in range(_STEPS * run):
            yield cost
            penalties, gains = moves.gains(x, weights)
            if not penalties.any():
                point = [exactly(value) for value in x]
                if all(each.holds_at(point) for each in system.constraints):
                    return {i: point[i] for i in variables}
                break
            gains[(frozen > step)[:, None] | (values == x[:, None])] = -np.inf
            i, k = divmod(int((gains + 1e-6 * rng.random(gains.shape)).argmax()), width)
            if gains[i, k] <= 0:
                weights += penalties > 0
            if gains[i, k] >= 0:
                x[i], frozen[i] = values[i, k], step + _TABU
    return None
