"""Which monomials a Gram matrix needs, and how it falls apart into smaller ones."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import scipy.optimize
import scipy.sparse as sp

from sosproof.exact.rings import Poly, sparse_monomials, variables_in
from sosproof.sdp.conic import triangle
from sosproof.sdp.relaxation import support


def _parities(exponents: np.ndarray) -> list[int]:
    return [int.from_bytes(row.tobytes()) for row in np.packbits(exponents & 1, axis=1)]


class Parities:
    """A subspace over the field of two elements, spanned by bit masks."""

    def __init__(self, masks: Iterable[int]) -> None:
        self.basis: list[int] = []
        for mask in masks:
            if mask := self.reduce(mask):
                self.basis = sorted([*self.basis, mask], reverse=True)

    def reduce(self, mask: int) -> int:
        """The least mask of the coset."""
        for other in self.basis:
            mask = min(mask, mask ^ other)
        return mask


class SignSymmetry:
    """The changes of sign that fix the polynomials, and the equalities up to sign."""

    def __init__(self, polys: Sequence[Poly], equalities: Sequence[Poly]) -> None:
        odd = {mask for poly in polys for mask in _parities(support(poly))}
        for poly in equalities:
            masks = _parities(support(poly))
            odd.update(mask ^ masks[0] for mask in masks)
        self._span = Parities(odd)

    def split(self, basis: np.ndarray) -> list[np.ndarray]:
        """Monomials that some symmetry treats differently need not share a square."""
        if len(self._span.basis) == basis.shape[1] or len(basis) == 1:
            return [basis]
        classes: dict[int, list[int]] = {}
        for row, mask in enumerate(_parities(basis)):
            classes.setdefault(self._span.reduce(mask), []).append(row)
        return [basis[rows] for rows in classes.values()]


def chordal_cliques(neighbours: Sequence[Iterable[int]]) -> list[list[int]]:
    """The maximal cliques of a chordal extension of a graph, by least-degree elimination."""
    graph = {node: {node, *others} for node, others in enumerate(neighbours)}
    queue = sorted((len(members), node) for node, members in graph.items())
    found: list[list[int]] = []
    holding: dict[int, list[set[int]]] = defaultdict(list)
    while graph:
        degree, node = heapq.heappop(queue)
        if node not in graph or len(graph[node]) != degree:
            continue
        members = graph.pop(node)
        if not any(members <= other for other in holding.pop(node, ())):
            found.append(sorted(members))
            for other in members:
                holding[other].append(members)
        if len(members) > len(graph):
            break
        for other in members - {node}:
            graph[other] |= members
            graph[other].remove(node)
            heapq.heappush(queue, (len(graph[other]), other))
    return found


def cliques(adjacent: np.ndarray) -> list[np.ndarray]:
    """As `chordal_cliques`, from an adjacency matrix."""
    return [*map(np.array, chordal_cliques([np.flatnonzero(row).tolist() for row in adjacent]))]


def covering_cliques(count: int, groups: Iterable[Collection[int]]) -> list[list[int]]:
    """Cliques among `count` variables such that each group is within one."""
    neighbours: list[set[int]] = [set() for _ in range(count)]
    for group in groups:
        for i in group:
            neighbours[i].update(group)
    return chordal_cliques(neighbours)


def variable_cliques(
    count: int, claims: Sequence[Poly], others: Sequence[Poly]
) -> list[np.ndarray]:
    """Groups of variables that cover each monomial of the claims and each of the others whole."""
    groups = [[i for i, _ in monomial] for poly in claims for monomial in sparse_monomials(poly)]
    return [*map(np.array, covering_cliques(count, [*groups, *map(variables_in, others)]))]


def form_variables(claims: Sequence[Poly], others: Sequence[Poly]) -> list[int]:
    """A largest set of variables, none in `others`, in which each claim is a quadratic form."""
    taken = {i for poly in others for i in variables_in(poly)}
    if not claims or len(taken) == claims[0].context().nvars():
        return []
    exponents = np.concatenate([support(poly) for poly in claims])
    highest = exponents.max(axis=0, initial=0).tolist()
    free = [i for i, power in enumerate(highest) if power in (1, 2) and i not in taken]
    degrees = exponents[:, free].sum(axis=1)
    if not free or degrees.min() < 2:
        return []
    if degrees.max() == 2:
        return free
    # Which variables give each monomial the degree 2 is an exact cover, and nearly always forced.
    cover = scipy.optimize.LinearConstraint(sp.csr_array(exponents[:, free]), 2, 2)
    ones = np.ones(len(free))
    chosen = scipy.optimize.milp(
        -ones, constraints=cover, integrality=ones, bounds=(0, 1), options={"node_limit": 100}
    ).x
    return [] if chosen is None else [i for i, x in zip(free, chosen) if x > 0.5]


class Pattern:
    """The nonzero entries of a homogeneous system on packed Gram matrices of the given sizes."""

    def __init__(self, matrix: sp.csc_array, sizes: Sequence[int]) -> None:
        self.matrix, self.starts = matrix, np.cumsum([0, *sizes])
        self.left, self.right = (
            np.concatenate(
                [triangle(size)[side] + start for size, start in zip(sizes, self.starts)]
            )
            for side in (0, 1)
        )
        self.column = np.repeat(np.arange(matrix.shape[1]), np.diff(matrix.indptr))
        self.alive = np.ones(self.starts[-1], dtype=bool)

    def prune(self) -> None:
        """Drop each monomial whose square is in an equation of squares that all have one sign.

        Repeated, this leaves nothing outside half the Newton polytope, and it works with weights.
        """
        row, i, j = self.matrix.indices, self.left[self.column], self.right[self.column]
        # 1 marks a positive entry and 2 a negative one; an entry off the diagonal may be either.
        kind = np.where(i != j, 3, np.where(self.matrix.data > 0, 1, 2))
        while True:
            signs = np.zeros((2, self.matrix.shape[0]), dtype=bool)
            signs[0, row[kind != 2]] = signs[1, row[kind != 1]] = True
            forced = i[(signs[0] != signs[1])[row]]
            if not len(forced):
                return
            self.alive[forced] = False
            kept = self.alive[i] & self.alive[j]
            row, i, j, kind = row[kept], i[kept], j[kept], kind[kept]

    def entries(self, block: int, offset: int) -> tuple[np.ndarray, ...]:
        """Equation, two basis indices and value of each nonzero entry of a block."""
        start, size = self.starts[block], self.starts[block + 1] - self.starts[block]
        part = slice(*self.matrix.indptr[[offset, offset + size * (size + 1) // 2]])
        columns = self.column[part]
        i, j = self.left[columns] - start, self.right[columns] - start
        return self.matrix.indices[part], i, j, self.matrix.data[part] / np.where(i == j, 1, 2**0.5)

    def diagonal_rows(self) -> np.ndarray:
        """Whether each equation involves the claim or the square of a remaining monomial."""
        i, j = self.left[self.column], self.right[self.column]
        rows = self.matrix.indices[(i == j) & self.alive[i]]
        return np.bincount(rows, minlength=self.matrix.shape[0]) > 0
