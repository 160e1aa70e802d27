"""Linear arithmetic, by the simplex method in exact numbers.

Each monomial counts as a variable of its own. If the constraints then have no solution, Farkas'
lemma gives a combination of them that is false. A strict one is p − δ ≥ 0 for an infinitesimal δ.
"""

from collections.abc import Sequence

from flint import fmpq

from sosproof.exact.rings import SparseMonomial, sparse_monomials
from sosproof.prover.systems.constraints import SignConstraint, Steps, plus, sides_of, times

_ONE, _DELTA = -1, -2  # columns; then come the monomials, and then a slack for each constraint
_ENTRY_SECONDS = 1e-6
_ZERO = fmpq(0)

_Row = dict[int, fmpq]


def _pivot(rows: dict[int, _Row], leaving: int, entering: int) -> int:
    """Returns the number of entries that changed."""
    old = rows.pop(leaving)
    scale = -1 / old.pop(entering)
    solved = {k: c * scale for k, c in old.items()} | {leaving: -scale}
    touched = [row for row in rows.values() if entering in row]
    for row in touched:
        factor = row.pop(entering)
        for k, c in solved.items():
            if value := row.get(k, _ZERO) + factor * c:
                row[k] = value
            else:
                del row[k]
    rows[entering] = solved
    return len(touched) * len(solved) + len(rows)


def _value(row: _Row) -> tuple[fmpq, fmpq]:
    return row.get(_ONE, _ZERO), row.get(_DELTA, _ZERO)


def solve_linearised(
    constraints: Sequence[SignConstraint],
) -> Steps[SignConstraint | dict[SparseMonomial, fmpq]]:
    """A contradiction, or a value for each monomial. A constraint with ≠ is left out."""
    sides = [side for constraint in constraints for side in sides_of(constraint)]
    monomials = [sparse_monomials(side.poly) for side in sides]
    columns = {m: k for k, m in enumerate(dict.fromkeys(m for row in monomials for m in row if m))}
    first = len(columns)
    rows: dict[int, _Row] = {}
    for k, (side, own) in enumerate(zip(sides, monomials), first):
        rows[k] = {columns.get(m, _ONE): c for m, c in zip(own, side.poly.coeffs())}
        rows[k] |= {_DELTA: fmpq(-1)} if side.sign == ">" else {}
    # What is not basic is 0. Taking the least index each time is Bland's rule, which cannot cycle.
    while broken := [k for k, row in rows.items() if k >= first and _value(row) < (_ZERO, _ZERO)]:
        row = rows[leaving := min(broken)]
        free = [k for k, c in row.items() if k >= 0 and (k < first or c > 0)]
        if not free:
            others = (times(sides[k - first], scale=-c) for k, c in row.items() if k >= 0)
            return plus(sides[leaving - first], *others)
        yield _ENTRY_SECONDS * _pivot(rows, leaving, min(free))
    slacks = [_value(row) for k, row in rows.items() if k >= first]
    delta = min([fmpq(1), *(-value / rate for value, rate in slacks if rate < 0)])
    values = {m: _value(rows.get(k, {})) for m, k in columns.items()}
    return {m: value + delta * rate for m, (value, rate) in values.items()}
