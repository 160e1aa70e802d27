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


class Relaxation:
    """`matrix` has a row for each of `monomials`, and a column for each free polynomial and then
    for each packed Gram entry. `offsets` bound the blocks' columns."""

    def __init__(self, target: Poly, blocks: Sequence[Block], free: Sequence[Poly] = ()) -> None:
        self.blocks, self.free = tuple(blocks), tuple(free)
        one = np.zeros((1, target.context().nvars()), dtype=np.int64)
        # The target and the free polynomials are laid out like blocks on the monomial 1.
        parts = [Block(poly, one) for poly in (target, *free)] + list(blocks)
        hashes, columns, values, factors = [], [], [], []
        starts = np.cumsum([0] + [len(b.basis) * (len(b.basis) + 1) // 2 for b in parts])
        table, used = [], 0
        for start, (weight, basis) in zip(starts, parts):
            exponents, coefficients = numeric(weight)
            i, j, scale = triangle(len(basis))
            term, entry = np.divmod(np.arange(len(exponents) * len(i)), len(i))
            own = keys(basis)
            hashes.append(keys(exponents)[term] + (own[i] + own[j])[entry])
            columns.append(start + entry)
            values.append(coefficients[term] * scale[entry])
            first = used + len(exponents)
            factors.append(np.stack([used + term, first + i[entry], first + j[entry]]))
            table += [exponents, basis]
            used = first + len(basis)
        self._keys, sample, rows = np.unique(
            np.concatenate(hashes), return_index=True, return_inverse=True
        )
        self.monomials = np.concatenate(table)[np.concatenate(factors, axis=1)[:, sample]].sum(0)
        entries = (np.concatenate(values), (rows, np.concatenate(columns)))
        whole = sp.csc_array(entries, shape=(len(self._keys), starts[-1]))
        self.target = whole[:, :1].toarray().ravel()
        self.matrix = whole[:, 1:]
        self.offsets = starts[1 + len(free) :] - 1

    def rows(self, exponents: np.ndarray) -> np.ndarray:
        """The row of each monomial, or −1 where the relaxation does not involve it."""
        wanted = keys(exponents)
        found = np.minimum(np.searchsorted(self._keys, wanted), len(self._keys) - 1)
        return np.where(self._keys[found] == wanted, found, -1)

    def conic(self, cost: Sequence[float]) -> Conic:
        c = np.zeros(self.matrix.shape[1])
        c[: len(self.free)] = cost
        sizes = tuple(len(block.basis) for block in self.blocks)
        return Conic(self.matrix, self.target, c, len(self.free), 0, sizes)
