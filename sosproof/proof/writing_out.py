"""Statements for every n, written out at given sizes."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from flint import fmpq

from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import Term, entry, number, postorder, rebuild, subterms, total

Place = frozenset[tuple[Term, int]]  # values of indices
_Node = tuple[Term, Place]


def free_indices(*terms: Term) -> list[Term]:
    """In the order in which they are written."""
    return [i for i in subterms(terms) if any(i in term.free for term in terms)]


def restricted(place: Iterable[tuple[Term, int]], indices: Iterable[Term]) -> Place:
    """The values of just these indices. Any that has none is 1, which every axis has."""
    values = dict(place)
    return frozenset((index, values.get(index, 1)) for index in indices)


def unknowns(relations: Sequence[Relation], sizes: Mapping[Term, Any]) -> list[Term]:
    """The variables of the relations, with every entry that their indices reach at the sizes."""
    found = []
    for term in subterms(sides(relations)):
        if term.kind == "entry":
            axes = [
                range(1, int(sizes.get(i.args[0], 1)) + 1) if i.free else [i.value]
                for i in term.args
            ]
            found += [entry(term.value, *map(number, at)) for at in product(*axes)]
        found += [term] * (term.kind == "var")
    return list(dict.fromkeys(found))


def completed(values: Mapping[Term, Any], relations: Sequence[Relation]) -> dict[Term, Any]:
    """A point for the relations: a size that it leaves out is 1, and a variable or an entry 0."""
    sizes = [term for term in subterms(sides(relations)) if term.kind == "size"]
    return (
        dict.fromkeys(unknowns(relations, values), fmpq(0))
        | dict.fromkeys(sizes, fmpq(1))
        | dict(values)
    )


class WritingOut:
    """`counts` has, for each size, how many times each index counts; a size left out is 1.

    They are all 1 for a plain size. Larger ones stand for that many equal entries.
    """

    def __init__(self, counts: Mapping[Term, Sequence[int]]) -> None:
        self.counts = counts
        self._done: dict[_Node, Term] = {}

    def values(self, index: Term) -> range:
        return range(1, len(self.counts.get(index.args[0], [1])) + 1)

    def places(self, relation: Relation) -> list[Place]:
        indices = free_indices(relation.lhs, relation.rhs)
        return [frozenset(zip(indices, at)) for at in product(*map(self.values, indices))]

    def _below(self, node: _Node) -> list[_Node]:
        term, place = node
        if term.kind == "sum":
            body, bound = term.args
            return [(body, restricted([*place, (bound, k)], body.free)) for k in self.values(bound)]
        return [(arg, restricted(place, arg.free)) for arg in term.args]

    def term(self, root: Term, place: Place = frozenset()) -> Term:
        done, start = self._done, (root, restricted(place, root.free))
        for node in postorder([start], lambda node: [] if node in done else self._below(node)):
            if node not in done:
                done[node] = self._joined(*node, [done[each] for each in self._below(node)])
        return done[start]

    def _joined(self, term: Term, place: Place, args: list[Term]) -> Term:
        match term.kind:
            case "size":
                return number(sum(self.counts.get(term, [1])))
            case "index":
                return number(dict(place)[term])
            case "delta":
                return number(int(args[0] is args[1]))
            case "sum":
                counts = self.counts.get(term.args[1].args[0], [1])
                return total(count * arg for count, arg in zip(counts, args))
        return rebuild(term.kind, term.value, args)

    def relation(self, relation: Relation, place: Place) -> Relation:
        return Relation(self.term(relation.lhs, place), relation.op, self.term(relation.rhs, place))

    def relations(self, relations: Iterable[Relation]) -> list[Relation]:
        """Each at every value of its free indices."""
        every = (self.relation(each, place) for each in relations for place in self.places(each))
        return list(dict.fromkeys(every))
