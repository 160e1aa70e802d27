"""Which blocks a relaxation has, and how it grows where its moments are not those of a point.

The first has the cliques of the term graph, and a number for each constraint's multiplier. A small
constraint of degree above 2 waits until the moments break it. Growth adds products of bounds, and
*groups*: a few variables with all their moments up to some degree, and all their constraints.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import NamedTuple

from sosproof.prover.relaxations.sparsity import Parities, covering_cliques
from sosproof.prover.sparse.box import Box, side_product
from sosproof.prover.sparse.moments import SparseMoments
from sosproof.prover.sparse.problem import Constraint, Factors, SparseProblem
from sosproof.prover.sparse.scaling import Floats, Scaling
from sosproof.prover.sparse.terms import term_cliques

_SMALL_BASIS = 28  # a constraint waits if its group has no more monomials than this
_MAX_BASIS = 160
_WIDE_CLIQUE, _MAX_MERGED = 20, 400  # a quadratic problem may then do better with one Gram matrix
_VIOLATED, _NEARLY = 1e-6, 0.05  # of a product of bounds; of a constraint's constant term
_CUTS_PER_VARIABLE = 8  # in one round
_NEGLIGIBLE = 1e-3  # of the worst mismatch


class Multiple(NamedTuple):
    """A constraint, or 1, times a sum of squares on the basis; or times any combination of the
    basis, if the constraint is an equality."""

    constraint: Constraint | None
    basis: list[Factors]

    @property
    def is_free(self) -> bool:
        return self.constraint is not None and self.constraint.sign == "=="


class Clique(NamedTuple):
    """The moments of these variables up to degree 2·`order`."""

    variables: frozenset[int]
    order: int

    @property
    def size(self) -> int:
        return math.comb(len(self.variables) + self.order, self.order)


def _mask(monomial: Factors, places: dict[int, int]) -> int:
    mask = 0
    for i in monomial:
        mask ^= 1 << places[i]
    return mask


def step_seconds(multiples: Iterable[Multiple]) -> float:
    """About what the multiples add to one step of the solver."""
    entries = [len(each.basis) ** 2 / 2 for each in multiples if not each.is_free]
    return sum(count / 1e6 + count**2 / 3e7 + count**3 / 3e10 for count in entries)


class Hierarchy:
    def __init__(
        self, problem: SparseProblem, box: Box, scaling: Scaling, objective: Floats, limit: float
    ) -> None:
        """`limit` is the highest degree that a proof may have."""
        self._box, self._scaling, self._objective, self._limit = box, scaling, objective, limit
        self._count = len(problem.variables)
        self._constraints = [
            g
            for g in (*problem.constraints, *box.products)
            if g.sign != "!=" and g.degree <= limit and scaling[g].variables
        ]
        self._waiting = {
            g: None for g in self._constraints if g.degree > 2 and self._own(g).size <= _SMALL_BASIS
        }
        self._scalars = [g for g in self._constraints if g not in self._waiting]
        polys = [objective, *(scaling[g] for g in self._scalars)]
        self._support = dict.fromkeys(monomial for each in polys for monomial in each.poly)
        self.cliques = term_cliques(self._support)
        self._cuts: dict[tuple[int, ...], Constraint] = {}
        self._groups: dict[Clique, list[Multiple]] = {}
        self._groups_with: dict[int, set[Clique]] = defaultdict(set)

    def _own(self, g: Constraint) -> Clique:
        return Clique(self._scaling[g].variables, max(2, (g.degree + 1) // 2))

    def layouts(self) -> Iterator[tuple[list[list[Factors]], list[Multiple]]]:
        """The cliques and the multiples of the relaxation, in each way that it can be laid out."""
        nodes = list(dict.fromkeys(node for clique in self.cliques for node in clique))
        high = [node for node in nodes if len(node) > 1 and self._box.holds(node)]
        scalars = [*self._scalars, *self._cuts.values(), *map(self._box.ceiling, high)]
        grouped = [each for multiples in self._groups.values() for each in multiples]
        options = [self.cliques]
        wide = len(self.cliques) > 1 and max(map(len, self.cliques)) > _WIDE_CLIQUE
        if wide and len(nodes) <= _MAX_MERGED and not grouped and max(map(len, nodes)) == 1:
            options.append([nodes])
        for cliques in options:
            multiples = [Multiple(g, self._multipliers(g)) for g in scalars]
            multiples += [Multiple(None, clique) for clique in cliques]
            yield cliques, _without_repeats(multiples + grouped)

    @cached_property
    def _neighbours(self) -> dict[Factors, set[Factors]]:
        found: dict[Factors, set[Factors]] = defaultdict(set)
        for clique in self.cliques:
            for node in clique:
                found[node].update(clique)
        return found

    def _multipliers(self, g: Constraint) -> list[Factors]:
        """A linear equality is also multiplied by each variable that needs no new moment."""
        if g.sign != "==" or g.degree > 1:
            return [()]
        shared = set.intersection(*(self._neighbours[node] for node in self._scaling[g].poly))
        return [(), *sorted(node for node in shared if len(node) == 1)]

    @cached_property
    def _by_variable(self) -> tuple[dict[int, list[Constraint]], dict[int, list[Factors]]]:
        """The constraints and the monomials, each under its first variable."""
        constraints, monomials = defaultdict(list), defaultdict(list)
        for g in self._constraints:
            constraints[min(self._scaling[g].variables)].append(g)
        for monomial in filter(None, self._support):
            monomials[monomial[0]].append(monomial)
        return constraints, monomials

    def _multiples(self, group: Clique) -> list[Multiple]:
        """Its blocks, split by the changes of sign that fix the terms among its variables."""
        variables, (constraints, monomials) = sorted(group.variables), self._by_variable
        inside = [
            g
            for i in variables
            for g in constraints[i]
            if g.degree <= 2 * group.order and self._scaling[g].variables <= group.variables
        ]
        terms = [m for i in variables for m in monomials[i] if group.variables.issuperset(m)]
        terms += [monomial for g in inside for monomial in self._scaling[g].poly]
        places = {i: k for k, i in enumerate(variables)}
        span = Parities({_mask(monomial, places) for monomial in terms})

        def classes(degree: int) -> list[list[Factors]]:
            found = defaultdict(list)
            for k in range(degree + 1):
                for monomial in combinations_with_replacement(variables, k):
                    found[span.reduce(_mask(monomial, places))].append(monomial)
            return list(found.values())

        multiples = [Multiple(None, basis) for basis in classes(group.order)]
        for g in inside:
            room = 2 * group.order - g.degree
            bases = classes(room)[:1] if g.sign == "==" else classes(room // 2)
            multiples += [Multiple(g, basis) for basis in bases]
        return multiples

    def _covers(self, group: Clique) -> bool:
        others = self._groups_with[min(group.variables)]
        return any(
            group.variables <= each.variables and group.order <= each.order for each in others
        )

    def _add(self, group: Clique, multiples: list[Multiple]) -> None:
        self._groups[group] = multiples
        for i in group.variables:
            self._groups_with[i].add(group)

    def _include(self, broken: Iterable[Constraint]) -> None:
        for g in broken:
            del self._waiting[g]
            if not self._covers(group := self._own(g)):
                self._add(group, self._multiples(group))

    def _include_broken(self, moments: SparseMoments) -> bool:
        """Add the waiting constraints that the moments break, if any, with those that come near."""
        self._waiting = {g: None for g in self._waiting if not self._covers(self._own(g))}
        rooms = {}
        for g in self._waiting:
            floats = self._scaling[g]
            value = moments.estimate(floats) / (abs(floats.poly.get((), 0)) or 1)
            rooms[g] = -abs(value) if g.sign == "==" else value
        if min(rooms.values(), default=0) >= -_VIOLATED:
            return False
        self._include([g for g, room in rooms.items() if room < _NEARLY])
        return True

    def include_at(self, tight: Iterable[Constraint]) -> None:
        """Add the waiting constraints that are tight at a good point."""
        self._include([g for g in tight if g in self._waiting])

    def _cut(self, moments: SparseMoments) -> bool:
        """Add the products of two variables' bounds that the moments break most."""
        found, sides = [], self._box.sides
        pairs = [m for m in self._support if len(set(m)) == len(m) == 2 and moments.have_means(m)]
        for (i, j), s, t in product(pairs, sides, sides):
            if (a := sides[s].get(i)) and (b := sides[t].get(j)):
                value = moments.of_product(self._scaling[a.fact], self._scaling[b.fact])
                if value < -_VIOLATED and a.degree + b.degree <= self._limit:
                    found.append((value, (i, j, s, t), (a, b)))
        fresh = sorted(each for each in found if each[1] not in self._cuts)
        for _, name, pair in fresh[: _CUTS_PER_VARIABLE * self._count]:
            self._cuts[name] = side_product(*pair)
        return bool(fresh)

    @cached_property
    def _objective_parts(self) -> list[tuple[frozenset[int], Floats]]:
        """The objective's terms, by the cliques of its variables. Where a clique is too large for a
        group, a term of high degree goes by the cliques that those terms alone would have."""
        poly = self._objective.poly
        cliques = _Cliques(covering_cliques(self._count, poly))
        high = _Cliques(covering_cliques(self._count, [m for m in poly if len(m) > 2]))
        parts: dict[frozenset[int], dict[Factors, float]] = defaultdict(dict)
        for monomial, c in poly.items():
            variables = cliques.around(frozenset(monomial))
            if len(monomial) > 2 and Clique(variables, 2).size > _SMALL_BASIS:
                parts[high.around(frozenset(monomial))][monomial] = c
            parts[variables][monomial] = c
        return [(variables, Floats(part, 0)) for variables, part in parts.items()]

    @cached_property
    def _joint_cliques(self) -> "_Cliques":
        wide = (self._scaling[g].variables for g in self._constraints)
        narrow = [each for each in wide if Clique(each, 2).size <= _MAX_BASIS]
        return _Cliques(covering_cliques(self._count, [*self._objective.poly, *narrow]))

    def _next_group(self, variables: frozenset[int], degree: int) -> Clique | None:
        """First the variables alone, then their clique, and then higher orders."""
        order, clique = max(2, (degree + 1) // 2), self._joint_cliques.around(variables)
        for group in [Clique(variables, order), *(Clique(clique, order + k) for k in range(3))]:
            allowed = 2 * group.order <= self._limit and group.size <= _MAX_BASIS
            if allowed and not self._covers(group):
                return group
        return None

    def _raise_degree(self, moments: SparseMoments | None, wanted: float, most: float) -> bool:
        """Add groups where the moments are furthest from a point's, or without them everywhere."""
        parts = [(1.0, variables, part) for variables, part in self._objective_parts]
        for g in self._constraints:
            force = moments.forces.get(g, 0) if moments else 1
            parts.append((force, self._scaling[g].variables, self._scaling[g]))
        errors = [force and force * moments.mismatch(p) if moments else 1 for force, _, p in parts]
        spent, least = 0.0, _NEGLIGIBLE * max(errors)
        for k in sorted(range(len(parts)), key=lambda k: -errors[k]):
            _, variables, part = parts[k]
            if errors[k] <= least or spent > wanted:
                break
            room = min(2 * wanted, most) - spent if spent else most
            group = self._next_group(variables, max(map(len, part.poly)))
            if group and (cost := step_seconds(multiples := self._multiples(group))) <= room:
                self._add(group, multiples)
                spent += cost
        return spent > 0

    def grow(self, moments: SparseMoments | None, wanted: float, most: float) -> bool:
        """Whether there is a next relaxation. Its groups add about `wanted` seconds to a step of
        the solver; a first one may add up to `most`."""
        if moments and (self._include_broken(moments) | self._cut(moments)):
            return True
        return self._raise_degree(moments, wanted, most)


class _Cliques:
    def __init__(self, cliques: list[list[int]]) -> None:
        self._holding: dict[int, list[frozenset[int]]] = defaultdict(list)
        for clique in map(frozenset, sorted(cliques, key=len)):
            for i in clique:
                self._holding[i].append(clique)

    def around(self, variables: frozenset[int]) -> frozenset[int]:
        """The smallest clique that holds the variables, or else themselves."""
        return next((c for c in self._holding[min(variables)] if variables <= c), variables)


def _without_repeats(multiples: list[Multiple]) -> list[Multiple]:
    """An equality's bases are joined, and a block within another of its constraint is dropped."""
    kept: list[Multiple] = []
    joined: dict[Constraint | None, dict[Factors, None]] = defaultdict(dict)
    holding: dict[tuple[Constraint | None, Factors], list[set[Factors]]] = defaultdict(list)
    for each in sorted(multiples, key=lambda each: -len(each.basis)):
        constraint, basis = each.constraint, set(each.basis)
        if each.is_free:
            joined[constraint].update(dict.fromkeys(each.basis))
        elif not any(basis <= other for other in holding[constraint, max(basis)]):
            kept.append(each)
            for monomial in basis:
                holding[constraint, monomial].append(basis)
    return [Multiple(g, list(basis)) for g, basis in joined.items()] + kept[::-1]
