"""The one description of a relaxation, for SOS searches and for pseudo-expectations.

A block has a weight w and a vector b of monomials. With free polynomials f, the two sides are:

    SOS side      target = Σ zⱼ fⱼ + Σ w · bᵀXb,  each X ⪰ 0,  minimising cost·z
    moment side   a linear map L with each L(w · bbᵀ) ⪰ 0 and L(fⱼ) = −costⱼ, minimising L(target)

In the conic form a row is a monomial, and L(monomial) is −y at its row.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from sosproof.exact.rings import Poly, largest, monomials
from sosproof.sdp.conic import Conic, triangle


class Block(NamedTuple):
    weight: Poly
    basis: np.ndarray  # one row of exponents for each monomial


@lru_cache(maxsize=128)
def monomial_basis(count: int, low: int, high: int) -> np.ndarray:
    """The exponents of all monomials in `count` variables of degree `low` to `high`."""
    rows = [np.zeros((0, count), dtype=np.int64)]
    for degree in range(max(low, 0), high + 1):
        if 0 < count < degree:  # list the bars between the variables, as there are fewer of them
            bars = np.array(
                [*combinations(range(degree + count - 1), count - 1)][::-1], dtype=np.int64
            )
            rows.append(np.diff(bars, axis=1, prepend=-1, append=degree + count - 1) - 1)
            continue
        picks = np.array([*combinations_with_replacement(range(count), degree)], dtype=np.int64)
        exponents = np.zeros((len(picks), count), dtype=np.int64)
        for column in picks.T if len(picks) else ():
            exponents[np.arange(len(picks)), column] += 1
        rows.append(exponents)
    basis = np.concatenate(rows)
    basis.flags.writeable = False
    return basis


def support(poly: Poly) -> np.ndarray:
    """The exponents of the terms, as rows."""
    return np.array(monomials(poly), dtype=np.int64).reshape(len(poly), poly.context().nvars())


def numeric(poly: Poly) -> tuple[np.ndarray, np.ndarray]:
    """The exponents and the coefficients, in floating point."""
    return support(poly), np.array([float(coefficient) for coefficient in poly.coeffs()])


def normalised(poly: Poly) -> Poly:
    """The polynomial divided by its largest coefficient in size, so that floats can hold it."""
    return poly / largest(poly)


@lru_cache(maxsize=128)
def _salt(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**62, size=count)


def keys(exponents: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each monomial. It is linear: a product's key is the sum of the keys."""
    return exponents @ _salt(exponents.shape[-1])


def sparse_keys(monomials: Sequence[Sequence[int]], count: int) -> np.ndarray:
    """As `keys`, for monomials that list their variables, each as often as its exponent."""
    owners = np.repeat(np.arange(len(monomials)), [len(monomial) for monomial in monomials])
    found = np.zeros(len(monomials), dtype=np.int64)
    np.add.at(found, owners, _salt(count)[[i for monomial in monomials for i in monomial]])
    return found


class KeyedBlock(NamedTuple):
    """A block by the keys of its monomials, so that its size does not depend on the ring's."""

    weight: np.ndarray
    coefficients: np.ndarray
    basis: np.ndarray


class Assembly:
    """`whole` has a row for each monomial and a column for each packed Gram entry, with block k
    from column `starts[k]`. A single polynomial is laid out as a block on the monomial 1."""

    def __init__(self, blocks: Sequence[KeyedBlock]) -> None:
        weights, coefficients, bases = map(np.concatenate, zip(*blocks))
        lengths, sizes = np.array([(len(block.weight), len(block.basis)) for block in blocks]).T
        entries = sizes * (sizes + 1) // 2
        self.starts = np.append(0, entries.cumsum())
        # A smaller triangle is the start of a larger one, so all blocks are laid out at once.
        i, j, scale = triangle(int(sizes.max()))
        counts = lengths * entries
        owner = np.repeat(np.arange(len(blocks)), counts)
        place = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
        term, entry = np.divmod(place, entries[owner])
        term += (lengths.cumsum() - lengths)[owner]
        left, right = (side[entry] + (sizes.cumsum() - sizes)[owner] for side in (i, j))
        self._keys, sample, rows = np.unique(
            weights[term] + bases[left] + bases[right], return_index=True, return_inverse=True
        )
        # Each row's monomial is the product of these, in the joined weights and bases.
        self._factors = term[sample], left[sample], right[sample]
        cells = (coefficients[term] * scale[entry], (rows, self.starts[owner] + entry))
        self.whole = sp.csc_array(cells, shape=(len(self._keys), self.starts[-1]))

    def rows_of(self, wanted: np.ndarray) -> np.ndarray:
        """The row of each key, or −1 where the relaxation does not involve its monomial."""
        found = np.minimum(np.searchsorted(self._keys, wanted), len(self._keys) - 1)
        return np.where(self._keys[found] == wanted, found, -1)


class Relaxation(Assembly):
    """`matrix` has a row for each of `monomials`, and a column for each free polynomial and then
    for each packed Gram entry. `offsets` bound the blocks' columns."""

    def __init__(self, target: Poly, blocks: Sequence[Block], free: Sequence[Poly] = ()) -> None:
        self.blocks, self.free = tuple(blocks), tuple(free)
        one = np.zeros((1, target.context().nvars()), dtype=np.int64)
        parts = [Block(poly, one) for poly in (target, *free)] + list(blocks)
        weights, coefficients = zip(*(numeric(part.weight) for part in parts))
        bases = [part.basis for part in parts]
        super().__init__([*map(KeyedBlock, map(keys, weights), coefficients, map(keys, bases))])
        (term, left, right), joined = self._factors, np.concatenate(bases)
        self.monomials = np.concatenate(weights)[term] + joined[left] + joined[right]
        self.target = self.whole[:, :1].toarray().ravel()
        self.matrix = self.whole[:, 1:]
        self.offsets = self.starts[1 + len(free) :] - 1

    def rows(self, exponents: np.ndarray) -> np.ndarray:
        return self.rows_of(keys(exponents))

    def conic(self, cost: Sequence[float]) -> Conic:
        c = np.zeros(self.matrix.shape[1])
        c[: len(self.free)] = cost
        sizes = tuple(len(block.basis) for block in self.blocks)
        return Conic(self.matrix, self.target, c, len(self.free), 0, sizes)
