"""Counterexamples to statements for every n, among arrays with few different entries.

With k kinds of index, each counted some number of times, the statement has few variables however
large n is.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, islice, product

import numpy as np
from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.degree import POLYNOMIAL
from sosproof.kernel.expansion import Budget
from sosproof.kernel.normal_form import NormalForm
from sosproof.kernel.relations import Relation, replace_in, sides
from sosproof.kernel.sparse import as_term
from sosproof.kernel.terms import ZERO, Term, delta, entry, number, subterms
from sosproof.proof import rules
from sosproof.proof.writing_out import WritingOut, unknowns
from sosproof.prover.goals import Attempt, Counterexample, Goal, Subgoal, Work

MAX_SIZE, _MAX_VALUES = 20_000, 300_000  # of an axis, and of one term that the kernel evaluates
_MAX_VARIABLES, _MAX_PLACES, _RANDOM_SHAPES = 40, 4, 24
_FIRST_SHAPES = 9  # beside a search of bounded degree, which soon ends
_TRIES = 2
_SECONDS = 0.004  # times the square of the number of variables

Counts = Mapping[Term, Sequence[int]]


def _shapes(sizes: Sequence[Term], largest: int) -> Iterator[tuple[Counts, float]]:
    """How often each kind of index counts, with the tries that it gets: small sizes, then one or
    two large kinds, then any."""

    def each_way(*shapes: list[int], tries: float = _TRIES) -> list[tuple[Counts, float]]:
        ways = sorted(
            islice(product(shapes, repeat=len(sizes)), 9), key=lambda way: sum(map(sum, way))
        )
        return [(dict(zip(sizes, way)), tries) for way in ways]

    many = [min(count, largest // 2) for count in (8, 200, MAX_SIZE)]
    yield from each_way([1], [1, 1])
    yield from (shape for m in many for shape in each_way([1], [m])[1:])
    for shape in [[1, 1, 1], *([1, m] for m in many)]:
        yield from each_way(shape)
    yield from each_way([1, 1], tries=math.inf) + each_way([1, 1, 1], tries=math.inf)
    for shape in [[1] * 4, *([m, m] for m in many), *([1, 1, m] for m in many)]:
        yield from each_way(shape)
    rng = np.random.default_rng(0)
    for _ in range(_RANDOM_SHAPES):
        reach = np.log(largest / 5) * rng.random()
        draws = (np.exp(reach * rng.random(rng.integers(1, 6))) for _ in sizes)
        yield {n: each.astype(int).tolist() for n, each in zip(sizes, draws)}, _TRIES


def _with_diagonals(relations: Sequence[Relation], entries: Sequence[Term]) -> list[Relation]:
    """The relations with each square matrix as a step array plus a step diagonal.

    A δ under a sum goes in the normal form. One that is left says 1 for two indices of a kind, so
    a hypothesis is also stated for different ones.
    """
    squares = {x: x + delta(*x.args) * _diagonal(x) for x in entries if _is_square(x)}
    if not squares or not all(each.kinds <= POLYNOMIAL for each in relations):
        return list(relations)
    normal_form = NormalForm(Budget())
    claim, *given = (
        Relation(as_term(normal_form(each.difference)), each.sign, ZERO)
        for each in replace_in(relations, squares)
    )
    unequal = {term: ZERO for term in subterms(sides(given)) if term.kind == "delta"}
    return [claim, *given, *replace_in(given, unequal)]


def _is_square(x: Term) -> bool:
    return len(x.args) == 2 and x.args[0].args == x.args[1].args


def _diagonal(x: Term) -> Term:
    return entry(x.value._replace(name=f"diag {x.value.name}"), x.args[0])


def _spread(
    found: Mapping[Term, fmpq], counts: Counts, relations: Sequence[Relation]
) -> dict[Term, fmpq]:
    """The values of the kinds, given to every index of each."""
    kinds = {n: np.repeat(range(1, len(each) + 1), each).tolist() for n, each in counts.items()}
    values = {**found, **{n: fmpq(sum(each)) for n, each in counts.items()}}
    for x in _entries(relations):
        axes = [enumerate(kinds[i.args[0]], 1) if i.free else [(i.value, i.value)] for i in x.args]
        for at in product(*axes):
            place, kind = (entry(x.value, *map(number, each)) for each in zip(*at))
            values[place] = found.get(kind, fmpq(0))
            if _is_square(x) and at[0] == at[1]:
                values[place] += found.get(_diagonal(kind), 0)
    return {x: values.get(x, fmpq(0)) for x in (*unknowns(relations, values), *counts)}


def _entries(relations: Sequence[Relation]) -> list[Term]:
    return [term for term in subterms(sides(relations)) if term.kind == "entry" and term.free]


def _refuted(goal: Goal, counts: Counts, tries: float) -> Work[Counterexample | None]:
    relations, writer = [goal.claim, *goal.hypotheses], WritingOut(counts)
    repeats = max(map(max, counts.values())) > 1
    claim, *given = _with_diagonals(relations, _entries(relations) * repeats)
    size = len(unknowns([claim, *given], {n: len(each) for n, each in counts.items()}))
    for place in islice(writer.places(goal.claim), _MAX_PLACES * (size <= _MAX_VARIABLES)):
        try:
            facts = map(rules.assume, writer.relations(given))
            small = goal.claiming(writer.relation(claim, place), facts)
        except InputError:  # a denominator such as n − 1 is zero
            return None
        yield _SECONDS * (1 + size) ** 2
        # A point finder takes a rational goal. Any other has to be reduced first.
        found = (
            yield Subgoal(small, tries, only=()) if small.is_rational else Subgoal(small, _TRIES)
        )
        if isinstance(found, Counterexample):
            firsts = {i: fmpq([*accumulate(counts[i.args[0]], initial=1)][k - 1]) for i, k in place}
            return Counterexample(_spread(found.values, counts, relations) | firsts)
    return None


def among_step_arrays(goal: Goal) -> Attempt:
    relations: list[Relation] = [goal.claim, *goal.hypotheses]
    if not goal.has_sizes or goal.path:
        return None
    nodes = subterms(sides(relations))
    sizes = [term for term in nodes if term.kind == "size"]
    depth = max(len(term.free) for term in nodes) or 1
    shapes = _shapes(sizes, int(min(MAX_SIZE, _MAX_VALUES ** (1 / depth))))
    for counts, tries in islice(shapes, None if goal.search.degree is None else _FIRST_SHAPES):
        if (found := (yield from _refuted(goal, counts, tries))) is None:
            continue
        # The smallest such counterexample is the easiest to read.
        low, high = 0, max(max(each) for each in counts.values())
        scale = high
        while high - low > 1:
            middle = (low + high) // 2
            fewer = {n: [-(-k * middle // scale) for k in each] for n, each in counts.items()}
            smaller = yield from _refuted(goal, fewer, tries)
            low, high, found = (middle, high, found) if smaller is None else (low, middle, smaller)
        yield found
    return None
