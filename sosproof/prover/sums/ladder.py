"""Which relaxations to try for a statement about sums, cheapest first.

A relaxation asks for   sizes^power · claim ≡ Σ over blocks, Σ over roots of weight · bᵀXb.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import combinations, combinations_with_replacement, count
from typing import Literal, NamedTuple, cast

import numpy as np
from flint import fmpq

from sosproof.kernel.terms import Term, index, postorder
from sosproof.prover.goals import Search
from sosproof.prover.relaxations.ansatz import TooLarge
from sosproof.prover.sums.algebra import Polynomial, multiply
from sosproof.prover.sums.flags import Flags, Limits, Sums
from sosproof.prover.sums.growth import TOLERANCE
from sosproof.prover.sums.quotient import Matcher
from sosproof.prover.sums.statement import IndexedProblem, Instance, instances

MAX_ROOTS, MAX_EXTRA_DEGREE, MAX_POWER = 5, 6, 2
MAX_WEIGHTS, MAX_BLOCK, MAX_PRODUCTS = 600, 400, 300_000
_LISTING = 0.2  # the work of listing a flag, in products of monomials
_EXTRA_SUMS = 4  # that a square may have beyond the claim's

# Plain sums of tensors, plain sums of any flags, or sums over distinct roots.
Family = Literal["tensors", "plain", "distinct"]
Factor = Instance | Term  # a hypothesis at some roots, or a size


class Level(NamedTuple):
    """The coordinates of a relaxation, each of which makes it larger."""

    roots: int = 0
    extra: int = 0  # degree
    sums: int = 0
    power: int = 0


class FlagBlock(NamedTuple):
    """`unlike` is None for a plain sum, and else the indices that the distinct roots avoid."""

    roots: tuple[Term, ...]
    unlike: tuple[Term, ...] | None
    factors: tuple[Factor, ...]
    basis: tuple[int, ...]


def swap(factor: Factor, i: Term, j: Term) -> Factor:
    if not isinstance(factor, Instance):
        return factor
    return factor._replace(images=tuple({i: j, j: i}.get(k, k) for k in factor.images))


def root_pairs(roots: Sequence[Term]) -> list[tuple[int, int]]:
    return [(a, b) for a, b in combinations(range(len(roots)), 2) if roots[a].args == roots[b].args]


class FlagLadder:
    def __init__(self, statement: IndexedProblem, matcher: Matcher, search: Search) -> None:
        self.statement, self.algebra, self.search = statement, statement.algebra, search
        self.flags = Flags(statement, matcher, search.deadline)
        ranks = [self.algebra.rank(m) for m in statement.claim]
        self.degree, self.summations = (max(rank[k] for rank in ranks) for k in (0, 1))
        self.weight, self._blocks = cache(self._weight), cache(self._blocks_at)
        self._listed = 0.0  # the work that has gone into listing flags
        self._products = cache(self._products_at)

    def _weight(self, factors: tuple[Factor, ...]) -> Polynomial:
        polys = (
            self.statement.poly(f) if isinstance(f, Instance) else self.algebra.poly(f)
            for f in factors
        )
        return reduce(multiply, polys, {0: fmpq(1)})

    def multiplier(self, power: int) -> tuple[Factor, ...]:
        return tuple(n for n in self.statement.sizes * power if n not in self.statement.pinned)

    def _degree(self, factors: tuple[Factor, ...]) -> int:
        return sum(f.fact.relation.difference.degree for f in factors if isinstance(f, Instance))

    def _products_at(self, roots: tuple[Term, ...], top: int) -> list[tuple[Factor, ...]]:
        """Products of different hypotheses and sizes: one from each orbit, as the roots permute."""
        labels = [*self.statement.fixed, *roots]
        factors: list[Factor] = [*self.multiplier(1)]
        factors += [each for p in self.statement.inequalities for each in instances(p, labels)]
        place, degrees = (
            {f: k for k, f in enumerate(factors)},
            [self._degree((f,)) for f in factors],
        )
        moves = [
            [place[swap(f, roots[a], roots[b])] for f in factors] for a, b in root_pairs(roots)
        ]
        found: list[frozenset[int]] = [frozenset()]
        seen = set(found)
        for smaller in found:
            room = top - sum(degrees[k] for k in smaller)
            for larger in (smaller | {k} for k, degree in enumerate(degrees) if degree <= room):
                if larger not in seen:
                    found.append(larger)
                    seen.update(
                        postorder(
                            [larger],
                            lambda each: [frozenset(map(move.__getitem__, each)) for move in moves],
                        )
                    )
            if len(found) > MAX_WEIGHTS:
                raise TooLarge
        return [tuple(factors[k] for k in sorted(each)) for each in found]

    def swaps(self, roots: tuple[Term, ...], factors: Sequence[Factor]) -> list[tuple[int, int]]:
        """The exchanges of two roots that keep a weight."""
        pairs = root_pairs(roots)
        return [
            (a, b) for a, b in pairs if {swap(f, roots[a], roots[b]) for f in factors} == {*factors}
        ]

    def _blocks_at(self, sizes: tuple[Term, ...], family: Family, level: Level) -> list[FlagBlock]:
        flags, regimes, fixed = self.flags, self.flags.regimes, self.statement.fixed
        roots = tuple(index(name, size) for name, size in zip(self.algebra.names(), sizes))
        top = self.degree + level.extra
        claim = regimes.of(
            multiply(self.statement.claim, self.weight(self.multiplier(level.power)))
        )
        # A hypothesis may cancel what is as large as itself.
        closed = [h for p, h in self.statement.hypotheses.items() if not p.relation.free]
        room = reduce(np.maximum, map(regimes.of, closed), claim) - regimes.tuples(roots)
        atoms = flags.atoms(roots, cast(Sums, level.sums), top // 2)
        atoms = list(filter(flags.is_tensor, atoms)) if family == "tensors" else atoms
        sums = self.summations + len(self.multiplier(level.power)) + _EXTRA_SUMS - len(roots)
        once = flags.turning(roots) if family == "tensors" else ()
        limits = Limits(top // 2, max(sums, 0) // 2, room / 2, once)
        monomials, degrees, orders = flags.within(atoms, roots, limits)
        self._listed += len(monomials) * 2 ** len(roots) / 4 + len(atoms) ** 2
        unlike = fixed if family == "distinct" and roots and len(fixed + roots) > 1 else None
        blocks = []
        for factors in self._products(roots, top):
            self.search.deadline.check()
            left = (room - regimes.of(self.weight(factors), roots)).ravel() / 2 + TOLERANCE
            low = np.flatnonzero(2 * degrees <= top - self._degree(factors))
            basis = [monomials[k] for k in low[(orders[low] <= left).all(axis=1)]]
            self._listed += 30 + len(basis) * 2 ** len(roots)
            basis = sorted(filter(flags.is_standard, basis), key=self.algebra.rank)
            seen: set[int | None] = set()
            for part in flags.classes(basis, (*fixed, *roots)):
                if len(part) > MAX_BLOCK:
                    raise TooLarge
                if part[0] not in seen:  # or an exchange of roots makes it an earlier block
                    blocks.append(FlagBlock(roots, unlike, factors, part))
                seen.update(
                    flags.swapped(m, roots[a], roots[b])
                    for a, b in self.swaps(roots, factors)
                    for m in part
                )
        return blocks

    def blocks(self, family: Family, level: Level) -> list[FlagBlock]:
        shapes = (
            combinations_with_replacement(self.statement.sizes, k) for k in range(level.roots + 1)
        )
        return [
            block
            for each in shapes
            for sizes in each
            for block in self._blocks(sizes, family, level._replace(roots=0))
        ]

    def _work(self, blocks: Sequence[FlagBlock]) -> float:
        """About how many products of monomials it takes to write the equations."""
        return sum(
            (10 + len(basis) ** 2 / 2)
            * len(self.weight(factors))
            * (1 if unlike is None else max(len(roots), 1))
            for roots, unlike, factors, basis in blocks
        )

    def _above(self, level: Level) -> Iterator[Level]:
        odd = any(self._degree((Instance(p),)) % 2 for p in self.statement.inequalities)
        step = 1 if odd or (self.degree + level.extra) % 2 else 2
        highest = (
            MAX_EXTRA_DEGREE if self.search.degree is None else self.search.degree - self.degree
        )
        most = Level(MAX_ROOTS, highest, 2, MAX_POWER * (self.search.degree is None))
        for field, rise in zip(Level._fields, (1, step, 1, 1)):
            if (value := getattr(level, field) + rise) <= getattr(most, field):
                yield level._replace(**{field: value})

    def rungs(self) -> Iterator[tuple[float, Level, list[FlagBlock]]]:
        """Each relaxation with its work. With no blocks, the work has gone into choosing one."""
        families: list[Family] = ["tensors", "plain", "distinct"]
        order = count()
        queue: list[tuple[float, int, Family, Level, list[FlagBlock] | None]] = [
            (0, next(order), family, Level(), None)
            for family in families[not self.flags.orthogonal :]
        ]
        queued, tried = set(), set()
        while queue:
            priority, _, family, level, blocks = heapq.heappop(queue)
            if blocks is None:
                before = self._listed
                try:
                    blocks = self.blocks(family, level)
                except TooLarge:
                    blocks = None
                listing = (self._listed - before) * _LISTING
                yield listing, level, []
                if blocks is None or self._work(blocks) > MAX_PRODUCTS:
                    self.search.effort.too_large = True
                else:
                    priority = max(priority, _prior(level) * (50 + self._work(blocks) + listing))
                    heapq.heappush(queue, (priority, next(order), family, level, blocks))
                continue
            if (key := (level.power, *blocks)) not in tried:
                tried.add(key)
                yield self._work(blocks), level, blocks
            for higher in self._above(level):
                if (family, higher) not in queued:
                    queued.add((family, higher))
                    guess = priority * _prior(higher) / _prior(level)
                    heapq.heappush(queue, (guess, next(order), family, higher, None))


def _prior(level: Level) -> float:
    """How much less often a proof needs this level than the first."""
    return math.prod(base**steps for base, steps in zip((1.1, 1.7, 1.5, 3), level))
