"""The monomials that may be squared. Each is a flag: it speaks of some root indices.

The sums in them are cut from the problem's own, so that a relaxation stays small.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import combinations, combinations_with_replacement, islice, product
from operator import xor
from typing import Literal, NamedTuple

import numpy as np

from sosproof.deadline import Deadline
from sosproof.kernel.terms import Term, delta, entry, index
from sosproof.prover.relaxations.ansatz import TooLarge
from sosproof.prover.relaxations.sparsity import Parities
from sosproof.prover.sums.algebra import Graph, graph_of
from sosproof.prover.sums.growth import TOLERANCE, Regimes
from sosproof.prover.sums.quotient import Matcher, Quotient
from sosproof.prover.sums.statement import IndexedProblem, placings

MAX_FLAGS, MAX_ATOMS = 12_000, 150  # at one tuple of roots, before most are dropped
_MAX_PARTS = 300  # of one sum

# Which sums a flag may have: none; the problem's, with any indices made roots; also their parts.
Sums = Literal[0, 1, 2]


class Limits(NamedTuple):
    """Of a flag: its degree, its summations, its orders, and the roots that it uses just once."""

    degree: int
    sums: int
    orders: np.ndarray
    once: tuple[Term, ...]


class Flags:
    def __init__(self, statement: IndexedProblem, matcher: Matcher, deadline: Deadline) -> None:
        self.statement, self.algebra, self.deadline = statement, statement.algebra, deadline
        self.regimes, self.quotient = Regimes(statement), Quotient(matcher, deadline)
        self._bits: dict[object, int] = {}
        self._find_symmetries()
        self.atoms, self.parity = cache(self._atoms), cache(self._parity)
        self.swapped, self.slots = cache(self._swapped), cache(self._slots)

    def _mask(self, keys: Sequence[object]) -> int:
        return reduce(xor, (self._bits.setdefault(k, 1 << len(self._bits)) for k in keys), 0)

    def _graph(self, monomial: int) -> Graph:
        indexed = [(a, e) for a, e in self.algebra.powers(monomial) if a.kind != "var"]
        return self.algebra.graph(sum(self.algebra.code(a) * e for a, e in indexed))

    def _signs(self, monomial: int) -> int:
        """Which scalars and whole arrays change the monomial's sign with their own."""
        scalars = [a for a, e in self.algebra.powers(monomial) if a.kind == "var" and e % 2]
        entries = [f.value for f in self._graph(monomial).factors.elements() if f.kind == "entry"]
        return self._mask([*scalars, *entries])

    def _find_symmetries(self) -> None:
        """The changes of sign that fix the problem, whole or at one index, and its `orthogonal`
        axes, on which every rotation does."""
        statement, whole, local = self.statement, list[int](), list[int]()
        self.orthogonal = set(statement.sizes)
        polys = [(h, p.relation.sign == "==") for p, h in statement.hypotheses.items() if h]
        for poly, is_equation in [(statement.claim, False), *polys]:
            graphs, signs = [self._graph(m) for m in poly], [self._signs(m) for m in poly]
            whole += [each ^ (signs[0] * is_equation) for each in signs]
            labels = {i for g in graphs for f in g.factors for i in f.args if i not in g.bound}
            for label in labels:
                slots = [[] if label in g.bound else g.slots(label) for g in graphs]
                local += [self._mask(each + slots[0] * is_equation) for each in slots]
                if not is_equation or max(map(len, slots)) > 1 or label.kind == "const":
                    self.orthogonal -= set(label.args or statement.sizes)
            for graph, label in ((g, i) for g in graphs for i in g.bound):
                local.append(self._mask(graph.slots(label)))
                self.orthogonal -= set(label.args * (len(graph.slots(label)) != 2))
        self._whole, self._local = Parities(whole), Parities(local)

    def _slots(self, atom: Term, labels: tuple[Term, ...]) -> list[list[tuple[object, int]]]:
        graph = graph_of(atom)
        return [graph.slots(label) if label not in graph.bound else [] for label in labels]

    def _parity(self, atom: Term, labels: tuple[Term, ...]) -> tuple[int, ...]:
        local = (self._local.reduce(self._mask(each)) for each in self.slots(atom, labels))
        return self._whole.reduce(self._signs(self.algebra.code(atom))), *local

    def classes(self, monomials: Sequence[int], labels: tuple[Term, ...]) -> list[tuple[int, ...]]:
        """Flags that some change of sign treats differently need not share a square."""
        found: dict[tuple[int, ...], list[int]] = {}
        for monomial in monomials:
            odd = [self.parity(a, labels) for a, e in self.algebra.powers(monomial) if e % 2]
            key = tuple(reduce(xor, bits) for bits in zip(*odd, [0] * (1 + len(labels))))
            found.setdefault(key, []).append(monomial)
        return list(map(tuple, found.values()))

    def is_standard(self, monomial: int) -> bool:
        self.quotient.include([monomial])
        return monomial not in self.quotient.pivots

    def _swapped(self, monomial: int, i: Term, j: Term) -> int | None:
        """The standard flag with two roots exchanged, if that is one flag again."""
        powers = self.algebra.powers(monomial)
        if len(powers) > 1 or (powers and powers[0][1] > 1):
            images = [self.swapped(self.algebra.code(a), i, j) for a, _ in powers]
            if None in images:
                return None
            monomial = sum(image * e for image, (_, e) in zip(images, powers) if image)
        elif powers and powers[0][0].free:
            graph = self.algebra.graph(monomial, taken=[i, j])
            monomial = self.algebra.monomial(graph.moved({i: j, j: i}))
        self.quotient.include([monomial])
        form = list(self.quotient.normal(monomial).items())
        return form[0][0] if len(form) == 1 and form[0][1] == 1 else None

    def _shapes(self, sums: Sums, degree: int, taken: Sequence[Term]) -> Iterator[Graph]:
        """Closed sums to cut flags from."""
        algebra = self.algebra
        for atom in self.statement.atoms if sums else ():
            if atom.kind == "sum":
                graph = algebra.graph(algebra.code(atom), taken)
                loose = {i: None for f in graph.factors for i in f.free if i not in graph.bound}
                fresh = zip(loose, algebra.names([*taken, *graph.bound]))
                images = {i: index(name, *i.args) for i, name in fresh}
                yield (
                    graph := Graph(graph.moved(images).factors, (*graph.bound, *images.values()))
                )
                counts = product(*(range(e + 1) for e in graph.factors.values()))
                for part in islice(counts, _MAX_PARTS if sums == 2 else 0):
                    factors = +Counter(dict(zip(graph.factors, part)))
                    used = {i for factor in factors for i in factor.args}
                    if 0 < sum(part) <= degree:
                        yield Graph(factors, tuple(i for i in graph.bound if i in used))
        for size in self.statement.sizes if sums == 2 else ():
            i = index(next(algebra.names(taken)), size)
            axes = self.statement.axes.items()
            vectors = [
                entry(array, i) for (array, count), own in axes if count == 1 and size in own[0]
            ]
            parts = (
                c for d in range(degree) for c in combinations_with_replacement(vectors, d + 1)
            )
            yield from (Graph(Counter(part), (i,)) for part in islice(parts, _MAX_PARTS))

    def _atoms(self, roots: tuple[Term, ...], sums: Sums, degree: int) -> list[Term]:
        statement, algebra = self.statement, self.algebra
        labels = [*statement.fixed, *roots]
        atoms = [
            a for a in statement.atoms if a.kind == "var" or (a.kind == "entry" and not a.free)
        ]
        atoms += statement.sizes
        atoms += [
            entry(x, *at)
            for (x, _), axes in statement.axes.items()
            for at in placings(axes, labels)
        ]
        atoms += [
            delta(i, j) for i, j in combinations(statement.fixed, 2) if j.args in (i.args, ())
        ]
        shapes = {
            algebra.monomial(g): g
            for g in self._shapes(sums, degree, [i for i in labels if i.free])
        }
        for graph in shapes.values():
            self.deadline.check()
            options = [
                [i, *(label for (label,) in placings([i.args], labels))] for i in graph.bound
            ]
            for at in islice(product(*options), _MAX_PARTS):
                images = {i: label for i, label in zip(graph.bound, at) if label is not i}
                atoms += [atom for atom, _ in algebra.powers(algebra.monomial(graph.moved(images)))]

        def is_even(graph: Graph) -> bool:
            return not any(self._local.reduce(self._mask(graph.slots(i))) for i in graph.bound)

        small = [a for a in dict.fromkeys(atoms) if a.degree <= degree and is_even(graph_of(a))]
        return [atom for atom in small if self.is_standard(algebra.code(atom))]

    def turning(self, roots: tuple[Term, ...]) -> tuple[Term, ...]:
        return tuple(i for i in roots if i.args[0] in self.orthogonal)

    def is_tensor(self, atom: Term) -> bool:
        """Whether each of its sums along an orthogonal axis is a contraction."""
        graph = graph_of(atom)
        return all(len(graph.slots(i)) == 2 for i in self.turning(graph.bound))

    def within(
        self, atoms: Sequence[Term], roots: tuple[Term, ...], limits: Limits
    ) -> tuple[list[int], np.ndarray, np.ndarray]:
        """The monomials in the atoms that keep to the limits, with their degrees and orders.

        Orders are limited here only in the regimes where a further factor cannot lower them.
        """
        if len(atoms) > MAX_ATOMS:
            raise TooLarge
        if not atoms:
            count = 0 if limits.once else 1
            return [0] * count, np.zeros(count), np.zeros((count, limits.orders.size))
        room, count = limits.orders.ravel(), len(atoms)
        orders = np.array([self.regimes.atom(a, roots).ravel() for a in atoms], dtype=np.float32)
        rising = np.flatnonzero((orders >= 0).all(axis=0) & (orders > 0).any(axis=0))
        rising = rising[np.repeat(self.regimes.rising, limits.orders.shape[1])[rising]]
        # Most of those regimes repeat one another.
        bounds = np.unique(np.vstack([orders[:, rising], room[rising]]), axis=1)
        ranks = [self.algebra.rank(self.algebra.code(atom))[:2] for atom in atoms]
        uses = np.array([[*map(len, self.slots(atom, limits.once))] for atom in atoms])
        # A row has the exponents, and then all that is limited.
        steps = np.column_stack([np.eye(count), ranks, uses, bounds[:-1]]).astype(np.float32)
        most = np.r_[limits.degree, limits.sums, [1] * len(limits.once), bounds[-1]] + TOLERANCE
        rows = np.zeros_like(steps[:1])
        for atom, step in zip(atoms, steps):
            found, code = [rows], self.algebra.code(atom)
            while len(found[-1]) and self.is_standard(code * len(found)):
                larger = found[-1] + step
                found.append(larger[(larger[:, count:] <= most).all(axis=1)])
                if atom.kind == "delta":
                    break
            if len(rows := np.concatenate(found)) > MAX_FLAGS:
                raise TooLarge
        rows = rows[rows[:, count + 2 : count + 2 + len(limits.once)].all(axis=1)]
        codes = np.array([self.algebra.code(atom) for atom in atoms], dtype=object)
        exponents = rows[:, :count]
        monomials = exponents.astype(int).astype(object) @ codes
        return list(monomials), rows[:, count], exponents @ orders
