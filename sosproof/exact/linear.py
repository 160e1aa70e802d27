"""Sparse linear equations over the rationals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from flint import fmpq

from sosproof.deadline import Deadline

Unknown = TypeVar("Unknown")


def solve_sparse(
    equations: Iterable[tuple[Mapping[Unknown, fmpq], fmpq]],
    preference: Callable[[Unknown, fmpq], Any],
    deadline: Deadline,
) -> dict[Unknown, fmpq] | None:
    """A solution of Σ coefficient·unknown = value, with zero for each unknown that is left out.

    An equation is solved for the unknown with the greatest `preference(unknown, coefficient)`.

    >>> one = fmpq(1)
    >>> equations = [({"a": one, "b": one}, 3 * one), ({"a": one, "b": -one}, one)]
    >>> solve_sparse(equations, lambda name, _: name, Deadline(60))
    {'a': 2, 'b': 1}
    """
    solved: dict[Unknown, tuple[int, dict[Unknown, fmpq], fmpq]] = {}
    for coefficients, value in equations:
        row = defaultdict(fmpq, coefficients)
        while known := [x for x in row if x in solved]:
            deadline.check()
            first = min(known, key=lambda x: solved[x][0])
            factor, (_, others, constant) = row.pop(first), solved[first]
            value -= factor * constant
            for x, c in others.items() if factor else ():
                row[x] -= factor * c
        if left := {x: c for x, c in row.items() if c}:
            pivot = max(left, key=lambda x: preference(x, left[x]))
            scale = left.pop(pivot)
            solved[pivot] = len(solved), {x: c / scale for x, c in left.items()}, value / scale
        elif value:
            return None
    solution: dict[Unknown, fmpq] = {}
    for pivot, (_, others, value) in reversed(solved.items()):
        solution[pivot] = value - sum(c * solution.get(x, 0) for x, c in others.items())
    return solution
