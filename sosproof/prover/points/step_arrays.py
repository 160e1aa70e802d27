"""Counterexamples to statements for every n, among arrays with few different entries.

With k kinds of index, each counted some number of times, the statement has few variables however
large n is.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, islice, product

import numpy as np
from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import Term, entry, number, subterms
from sosproof.proof import rules
from sosproof.proof.writing_out import WritingOut
from sosproof.prover.goals import Attempt, Counterexample, Goal, Subgoal, Work

MAX_SIZE, _MAX_VALUES = 20_000, 300_000  # of an axis, and of one term that the kernel evaluates
_MAX_VARIABLES, _MAX_PLACES, _RANDOM_SHAPES = 60, 4, 60
_SECONDS = 0.05  # charged for each shape

Counts = Mapping[Term, Sequence[int]]


def _shapes(sizes: Sequence[Term], largest: int) -> Iterator[Counts]:
    """How often each kind of index counts: small sizes, then one or two large kinds, then any."""
    shapes = [[1] * k for k in (1, 2, 3)]
    for many in (min(m, largest // 2) for m in (6, 50, 400, MAX_SIZE)):
        shapes += [[many], [1, many], [many, many], [1, 1, many]]
    yield from (dict.fromkeys(sizes, shape) for shape in [*shapes[:7], [1] * 4, *shapes[7:]])
    rng = np.random.default_rng(0)
    for _ in range(_RANDOM_SHAPES):
        reach = np.log(largest / 5) * rng.random()
        yield {
            n: np.exp(reach * rng.random(rng.integers(1, 6))).astype(int).tolist() for n in sizes
        }


def _spread(
    found: Mapping[Term, fmpq], counts: Counts, entries: Sequence[Term]
) -> dict[Term, fmpq]:
    """The values of the kinds, given to every index of each."""
    kinds = {n: np.repeat(range(1, len(each) + 1), each).tolist() for n, each in counts.items()}
    values = {**found, **{n: fmpq(sum(each)) for n, each in counts.items()}}
    for x in entries:
        axes = [enumerate(kinds[i.args[0]], 1) if i.free else [(i.value, i.value)] for i in x.args]
        for at in product(*axes):
            place, kind = (entry(x.value, *map(number, each)) for each in zip(*at))
            values[place] = found.get(kind, fmpq(0))
    return values


def _refuted(goal: Goal, counts: Counts, entries: Sequence[Term]) -> Work[Counterexample | None]:
    writer = WritingOut(counts)
    if sum(np.prod([len(writer.values(i)) for i in x.free]) for x in entries) > 4 * _MAX_VARIABLES:
        return None
    for place in islice(writer.places(goal.claim), _MAX_PLACES):
        try:
            claim, given = writer.relation(goal.claim, place), writer.relations(goal.hypotheses)
        except InputError:  # a denominator such as n − 1 is zero
            return None
        small = goal.claiming(claim, map(rules.assume, given))
        found = yield Subgoal(small, tries=2, only=() if small.is_rational else None)
        if isinstance(found, Counterexample):
            firsts = {i: fmpq([*accumulate(counts[i.args[0]], initial=1)][k - 1]) for i, k in place}
            return Counterexample(_spread(found.values, counts, entries) | firsts)
    return None


def among_step_arrays(goal: Goal) -> Attempt:
    relations: list[Relation] = [goal.claim, *goal.hypotheses]
    if not goal.has_sizes or goal.path:
        return None
    nodes = subterms(sides(relations))
    sizes = [term for term in nodes if term.kind == "size"]
    entries = [term for term in nodes if term.kind == "entry" and term.free]
    depth = max(len(term.free) for term in nodes) or 1
    for counts in _shapes(sizes, int(min(MAX_SIZE, _MAX_VALUES ** (1 / depth)))):
        yield _SECONDS
        if (found := (yield from _refuted(goal, counts, entries))) is None:
            continue
        # The smallest such counterexample is the easiest to read.
        low, high = 0, max(max(each) for each in counts.values())
        scale = high
        while high - low > 1:
            middle = (low + high) // 2
            fewer = {n: [-(-k * middle // scale) for k in each] for n, each in counts.items()}
            smaller = yield from _refuted(goal, fewer, entries)
            low, high, found = (middle, high, found) if smaller is None else (low, middle, smaller)
        yield found
    return None
