"""Permutations of the variables that leave a problem unchanged.

A proof can then be sought as a sum over the group. That merges the equations of each orbit of
monomials, needs one weight from each orbit of weights, and splits each Gram matrix into blocks.
"""

import math
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, permutations
from typing import TypeVar

import numpy as np
import scipy.linalg
from flint import fmpz_poly

from sosproof.exact.rings import Poly
from sosproof.sdp.relaxation import keys, support

Permutation = tuple[int, ...]
Item = TypeVar("Item")

_ALL_PERMUTATIONS_UP_TO = 6  # variables; beyond it only swaps, rotations and reflections are tried
_MAX_VARIABLES = 16


def _mix(values: np.ndarray) -> np.ndarray:
    values = (values ^ (values >> 31)) * 0x2545F4914F6CDD1D
    return (values ^ (values >> 29)) * 0x369DEA0F31A53F85


def _fingerprints(poly: Poly, perms: np.ndarray) -> np.ndarray:
    """A hash of the polynomial under each permutation."""
    labels = np.array([zlib.crc32(str(c).encode()) for c in poly.coeffs()], dtype=np.int64)
    salt = keys(np.eye(perms.shape[1], dtype=np.int64))
    return _mix(salt[perms] @ support(poly).T + _mix(labels)).sum(axis=1)


def _swap(count: int, i: int, j: int) -> Permutation:
    return tuple(j if k == i else i if k == j else k for k in range(count))


@lru_cache(maxsize=32)
def _candidates(count: int) -> np.ndarray:
    """The identity, each swap in the order of `combinations`, then the rest."""
    swaps = [_swap(count, i, j) for i, j in combinations(range(count), 2)]
    if count <= _ALL_PERMUTATIONS_UP_TO:
        rest = list(permutations(range(count)))
    else:
        rest = [
            tuple((s + d * k) % count for k in range(count)) for s in range(count) for d in (1, -1)
        ]
    every = list(dict.fromkeys([tuple(range(count)), *swaps, *rest]))
    return np.array(every, dtype=np.int64).reshape(len(every), count)


def permute(poly: Poly, perm: Permutation) -> Poly:
    """The polynomial with variable i replaced by variable perm[i]."""
    return poly.compose(*map(poly.context().gen, perm))


def _classes(count: int, swaps: Sequence[tuple[int, int]]) -> list[list[int]]:
    """The sets of two or more variables that the swaps, a transitive relation, connect."""
    later = {j for _, j in swaps}
    found = [[i] + [b for a, b in swaps if a == i] for i in range(count) if i not in later]
    return [members for members in found if len(members) > 1]


class Group:
    """All permutations within each of `classes`, composed with one of `cosets`."""

    def __init__(self, count: int, families: Sequence[Sequence[Poly]]) -> None:
        """The permutations that map each family of polynomials onto itself."""
        self.count = count
        self.classes: list[list[int]] = []
        self.cosets: list[Permutation] = [tuple(range(count))]
        if 1 < count <= _MAX_VARIABLES:
            perms = _candidates(count)
            kept = np.arange(len(perms))
            for family in filter(None, families):
                hashes = sum(_mix(_fingerprints(poly, perms[kept])) for poly in family)
                kept = kept[hashes == np.asarray(hashes)[0]]
            pairs = list(combinations(range(count), 2))
            self.classes = _classes(count, [pairs[k - 1] for k in kept if 0 < k <= len(pairs)])
            found = perms[kept]
            for members in self.classes:
                found[:, members] = np.sort(found[:, members], axis=1)
            self.cosets = list(dict.fromkeys(map(tuple, found.tolist())))
        swaps = [
            _swap(count, a, b) for members in self.classes for a, b in zip(members, members[1:])
        ]
        self.generators = swaps + self.cosets[1:]

    def canonical(self, exponents: np.ndarray) -> np.ndarray:
        """A key for the orbit of each monomial."""
        images = []
        for perm in self.cosets:
            image = exponents[:, perm]
            for members in self.classes:
                image[:, members] = np.sort(image[:, members], axis=1)
            images.append(keys(image))
        return np.min(images, axis=0)

    def orbit(
        self, item: Item, act: Callable[[Item, Permutation], Item], key: Callable[[Item], Hashable]
    ) -> Iterator[Item]:
        """The different images of an item, itself first."""
        found, seen = [item], {key(item)}
        for each in found:
            yield each
            for perm in self.generators:
                image = act(each, perm)
                if (name := key(image)) not in seen:
                    seen.add(name)
                    found.append(image)

    def rearrangements(
        self, entries: tuple[Item, ...], key: Callable[[tuple[Item, ...]], Hashable] = tuple
    ) -> Iterator[tuple[Item, ...]]:
        """The orbit of a point, or of a monomial's exponents."""
        return self.orbit(entries, lambda each, perm: tuple(each[i] for i in perm), key)

    def orbit_sizes(self, monomials: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """About how many images each row of coefficients has, by which variables play alike."""
        roles = np.abs(coefficients) @ (_mix(self.canonical(monomials)[:, None] + monomials) >> 40)
        sizes = np.ones(len(coefficients))
        for members in self.classes:
            alike = roles[:, members, None] == roles[:, None, members]
            sizes *= math.factorial(len(members)) / np.tril(alike).sum(axis=2).prod(axis=1)
        return sizes

    def split(self, weight: Poly, basis: np.ndarray) -> list[np.ndarray] | None:
        """Integer matrices whose columns are the bases of the blocks of an invariant Gram matrix.

        Summed over the group, squares from one image of each Young symmetriser give all invariant
        sums of squares. A cyclic stabiliser is split by the cyclotomic factors of a generator.
        None if no permutation fixes the block.
        """
        if len(basis) == 1 or not self.generators:
            return None
        own = keys(basis)
        order = np.argsort(own)

        def action(perm: Permutation) -> np.ndarray | None:
            """How a permutation moves the basis, if it fixes the block."""
            image = keys(basis[:, perm])
            moved = order[np.minimum(np.searchsorted(own[order], image), len(own) - 1)]
            fixed = (own[moved] == image).all() and permute(weight, perm) == weight
            return moved if fixed else None

        pairs = [pair for members in self.classes for pair in combinations(members, 2)]
        tried = {pair: action(_swap(self.count, *pair)) for pair in pairs}
        swaps = {pair: moved for pair, moved in tried.items() if moved is not None}
        if not swaps:
            cycles = [moved for moved in map(action, self.cosets[1:]) if moved is not None]
            return _cyclotomic(max(map(_powers, cycles), key=len)) if cycles else None
        return isotypic_spans(len(basis), self.count, swaps, basis)


def isotypic_spans(
    size: int, count: int, swaps: dict[tuple[int, int], np.ndarray], used: np.ndarray | None = None
) -> list[np.ndarray]:
    """One image of each Young symmetriser, on a basis that swaps among `count` things permute.

    `used` may show which things each basis vector involves, which rules out most shapes at once.
    """
    spans = [np.eye(size, dtype=np.int64)]
    for members in _classes(count, list(swaps)):
        moved = len(members) if used is None else np.count_nonzero(used[:, members], axis=1).max()
        shapes = list(_partitions(len(members), len(members), len(members) - int(moved)))
        images = [_symmetrise(s, members, shape, swaps) for s in spans for shape in shapes]
        spans = [_independent(image) for image in images if image.any()]
    return spans


def _partitions(total: int, largest: int, at_least: int = 1) -> Iterator[tuple[int, ...]]:
    """Partitions whose first part lies between `at_least` and `largest`."""
    if total == 0:
        yield ()
    for first in range(min(total, largest), max(at_least, 1) - 1, -1):
        yield from ((first, *rest) for rest in _partitions(total - first, first))


def _symmetrise(
    span: np.ndarray,
    members: list[int],
    shape: tuple[int, ...],
    swaps: dict[tuple[int, int], np.ndarray],
) -> np.ndarray:
    """Symmetrise over the rows of a Young tableau, then alternate over its columns."""
    remaining = iter(members)
    columns = [[next(remaining) for r in shape if r > c] for c in range(shape[0])]
    rows = [[column[r] for column in columns if len(column) > r] for r in range(len(shape))]
    for sign, lines in ((1, rows), (-1, columns)):
        for line in lines:
            # The sum over a symmetric group is the product of 1 + its Jucys-Murphy elements.
            for k in range(1, len(line)):
                span = span + sign * sum(span[swaps[other, line[k]]] for other in line[:k])
                span //= np.maximum(np.gcd.reduce(span, axis=0), 1)
    return span


def _powers(moved: np.ndarray) -> list[np.ndarray]:
    powers = [np.arange(len(moved))]
    while (moved[powers[-1]] != powers[0]).any():
        powers.append(moved[powers[-1]])
    return powers


def _cyclotomic(powers: list[np.ndarray]) -> list[np.ndarray]:
    order, identity = len(powers), np.eye(len(powers[0]), dtype=np.int64)
    whole = fmpz_poly([-1] + [0] * (order - 1) + [1])
    images = [
        sum(int(c) * identity[power] for c, power in zip((whole // factor).coeffs(), powers))
        for factor, _ in whole.factor()[1]
    ]
    return [_independent(np.asarray(image)) for image in images if np.any(image)]


def _independent(columns: np.ndarray) -> np.ndarray:
    """A basis among the columns, each divided by its content."""
    columns = columns[:, columns.any(axis=0)]
    columns = columns // np.gcd.reduce(columns, axis=0)
    factor, pivots, *_ = scipy.linalg.lapack.dgeqp3(columns.astype(float))
    rank = int((np.abs(factor.diagonal()) > 1e-9 * abs(factor[0, 0])).sum())
    return columns[:, np.sort(pivots[:rank] - 1)]
