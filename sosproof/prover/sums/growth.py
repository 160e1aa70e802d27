"""Newton's polytope for sums: a square in a proof cannot grow faster than the claim.

In a *regime*, each index has one of two types. The number of indices of a type, and each scalar and
entry, is a power of one large number. The *order* of a term is then its exponent. A regime counts
only if the largest terms of each hypothesis can balance, and so might satisfy it.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from sosproof.kernel.terms import Term
from sosproof.proof.writing_out import free_indices
from sosproof.prover.sums.algebra import Polynomial, graph_of
from sosproof.prover.sums.statement import IndexedProblem

_DRAWN, _KEPT, _REPAIRS = 500, 160, 5
TOLERANCE = 1e-3


def _symbol(factor: Term) -> tuple[object, int]:
    return factor.value, len(factor.args)


def _factors(atom: Term) -> list[Term]:
    """Its scalars and entries, repeated by their exponents."""
    entries = [f for f in graph_of(atom).factors.elements() if f.kind == "entry"]
    return [atom] if atom.kind == "var" else entries


class Regimes:
    """`rising` marks those in which nothing is small, so that a factor never lowers an order."""

    def __init__(self, statement: IndexedProblem) -> None:
        self.algebra, rng = statement.algebra, np.random.default_rng(0)
        used = [
            (poly, [atom for m in poly for atom, _ in self.algebra.powers(m)], proof)
            for proof, poly in statement.hypotheses.items()
        ]
        balanced = [each for each in used if len(each[0]) > 1 and any(a.degree for a in each[1])]
        # What a hypothesis ties down at every index has one order for both types.
        tied = {
            _symbol(f) for _, atoms, _ in balanced for a in atoms if a.free for f in _factors(a)
        }
        # δ is as large as 1 but mostly zero, which orders cannot tell unless its axis is short.
        short = {
            i.args[0] for _, atoms, _ in used for a in atoms if a.kind == "delta" for i in a.free
        }
        short |= statement.pinned
        self.counts = {
            n: rng.integers(3, size=(_DRAWN, 2)) * (n not in short) for n in statement.sizes
        }
        self.values: dict[tuple[object, int], np.ndarray] = {}
        lowest = np.where(np.arange(_DRAWN) % 3, -2, 0)
        for symbol in dict.fromkeys(_symbol(f) for atom in statement.atoms for f in _factors(atom)):
            values = rng.integers(lowest, 3, (*[2] * symbol[1], _DRAWN)).reshape(-1, _DRAWN)
            values = np.where((rng.random(_DRAWN) < 0.4) | (symbol in tied), values[0], values)
            self.values[symbol] = (values * (rng.random(_DRAWN) < 0.6)).T.astype(float)
        for _ in range(_REPAIRS * bool(balanced)):
            for poly, _, proof in balanced:
                self._balance(poly, free_indices(proof.relation.difference), rng)
        fit = np.ones(_DRAWN, dtype=bool)
        for poly, _, proof in balanced:
            fit &= self._balance(poly, free_indices(proof.relation.difference), None)
        kept = np.flatnonzero(fit)[:_KEPT]
        self.counts = {n: counts[kept] for n, counts in self.counts.items()}
        self.values = {symbol: values[kept] for symbol, values in self.values.items()}
        self.rising = np.ones(len(kept), dtype=bool)
        for values in self.values.values():
            self.rising &= (values >= 0).all(axis=1)
        self.atom = cache(self._atom)

    def _balance(
        self, poly: Polynomial, free: list[Term], rng: np.random.Generator | None
    ) -> np.ndarray:
        """Where the two largest terms are level. With `rng`, one symbol is scaled to make them."""
        powers = [self.algebra.powers(m) for m in poly]
        zero = self.tuples(free) * 0.0
        orders = np.array(
            [sum((e * self._atom(a, tuple(free)) for a, e in p), zero) for p in powers]
        )
        ranked = np.sort(orders, axis=0)
        gaps = ranked[-1] - ranked[-2]
        if rng is not None:
            symbols = [[_symbol(f) for a, e in p for f in _factors(a) * e] for p in powers]
            degrees = np.array([[each.count(s) for s in self.values] for each in symbols])
            second, first = np.argsort(orders[:, :, 0], axis=0)[-2:]
            slopes = degrees[first] - degrees[second]
            chosen = np.argmax((slopes != 0) * rng.random(slopes.shape), axis=1)
            for k, (values, slope) in enumerate(zip(self.values.values(), slopes.T)):
                values -= ((chosen == k) * (slope != 0) * gaps[:, 0] / np.where(slope, slope, 1))[
                    :, None
                ]
        return np.asarray(gaps.max(axis=1) < TOLERANCE / 100)

    def tuples(self, roots: Sequence[Term]) -> np.ndarray:
        """The order of the number of tuples of roots: a row a regime, a column for their types."""
        return self._orders([], [], roots, counted=roots)

    def _atom(self, atom: Term, roots: tuple[Term, ...]) -> np.ndarray:
        """Likewise the order of an atom. An index that is not a root has the first type."""
        if atom.kind == "size":
            return np.asarray(self.counts[atom].max(axis=1, keepdims=True) + 0 * self.tuples(roots))
        bound = graph_of(atom).bound
        return self._orders(_factors(atom), bound, roots, counted=())

    def _orders(
        self,
        factors: list[Term],
        bound: Sequence[Term],
        roots: Sequence[Term],
        counted: Sequence[Term],
    ) -> np.ndarray:
        labels = [*roots, *bound]
        grid = np.indices([2] * len(labels)).reshape(len(labels), 2 ** len(labels))
        types = dict(zip(labels, grid))  # a bound index hides a root of its name
        orders = np.zeros((len(next(iter(self.counts.values()))), grid.shape[1]))
        for i in (*bound, *counted):
            orders += self.counts[i.args[0]][:, types[i]]
        for factor in factors:
            place = sum(
                (types.get(i, 0) << k for k, i in enumerate(factor.args)), np.zeros(1, dtype=int)
            )
            orders += self.values[_symbol(factor)][:, place]
        return np.asarray(orders.reshape(len(orders), 2 ** len(roots), 2 ** len(bound)).max(axis=2))

    def of(self, poly: Polynomial, roots: tuple[Term, ...] = ()) -> np.ndarray:
        """The order of a polynomial's largest term."""
        zero = 0 * self.tuples(roots)
        terms = (
            sum((e * self.atom(a, roots) for a, e in self.algebra.powers(m)), zero) for m in poly
        )
        return np.asarray(np.max([*terms] or [zero], axis=0))
