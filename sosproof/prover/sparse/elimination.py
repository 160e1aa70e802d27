"""Completing the square in a free variable that occurs only as a·x² + b·x, with a constant.

Nothing is lost by it. It matters because such a square may use up a term of top degree, as the last
one of Rosenbrock's function does, and then every Gram matrix is singular and cannot be rounded.
"""

from collections import defaultdict
from typing import NamedTuple

from flint import fmpq

from sosproof.prover.sparse.problem import Factors, SparsePoly, SparseProblem, multiplied

_MAX_BITS = 200  # along a chain, each square has longer numbers than the last
_MAX_TERMS = 20


class Completed(NamedTuple):
    """weight·(variable + rest)²."""

    weight: fmpq
    variable: int
    rest: SparsePoly


def complete_squares(problem: SparseProblem) -> tuple[SparsePoly, list[Completed]]:
    """What is left of the objective, and the squares. None of them brings in a new monomial."""
    poly, squares = dict(problem.objective), []
    constrained = frozenset().union(*(g.variables for g in problem.constraints))
    holding: dict[int, dict[Factors, None]] = defaultdict(dict)
    for monomial in poly:
        for i in set(monomial) - constrained:
            holding[i][monomial] = None
    waiting = list(holding)
    while waiting:
        i = waiting.pop()
        weight, others = poly.get((i, i), 0), [m for m in holding[i] if poly[m] and m != (i, i)]
        if weight <= 0 or len(others) > _MAX_TERMS or any(m.count(i) > 1 for m in others):
            continue
        rest = {tuple(j for j in m if j != i): poly[m] / (2 * weight) for m in others}
        square = multiplied(rest, rest)
        if all((not m or m in poly) and c.height_bits() < _MAX_BITS for m, c in square.items()):
            poly.update(dict.fromkeys([(i, i), *others], fmpq(0)))
            poly.update({m: poly.get(m, 0) - weight * c for m, c in square.items()})
            squares.append(Completed(weight, i, rest))
            waiting += sorted(frozenset().union(*rest) - constrained)
    return {monomial: c for monomial, c in poly.items() if c}, squares
