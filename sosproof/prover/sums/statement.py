"""A goal about sums, multiplied out: its polynomials, its sizes, and the axes of its arrays."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from sosproof.kernel.degree import POLYNOMIAL
from sosproof.kernel.expansion import Budget, arithmetic_nodes
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.substitution import renamed
from sosproof.kernel.terms import ONE, Term, Variable, subterms
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.writing_out import free_indices
from sosproof.prover.sums.algebra import MAX_DEGREE, Algebra, Polynomial


def is_indexed_polynomial(relation: Relation) -> bool:
    """Whether it is a polynomial of moderate degree in scalars, sizes, entries and sums."""
    terms = sides([relation])
    if not relation.kinds <= POLYNOMIAL or max(term.degree for term in terms) > MAX_DEGREE:
        return False
    bodies = [term.args[0] for term in subterms(terms) if term.kind == "sum"]
    return all(term.kind != "index" for term in arithmetic_nodes([*terms, *bodies]))


class Instance(NamedTuple):
    """A fact with `images` for its free indices."""

    fact: Certificate
    images: tuple[Term, ...] = ()

    @property
    def moves(self) -> dict[Term, Term]:
        pairs = zip(free_indices(self.fact.relation.difference), self.images)
        return {index: image for index, image in pairs if index is not image}

    @property
    def term(self) -> Term:
        return renamed([self.fact.relation.difference], self.moves, Budget())[0]

    @property
    def proof(self) -> Certificate:
        return rules.instance(self.fact, moves) if (moves := self.moves) else self.fact


class IndexedProblem:
    """`fixed` are the indices that the claim singles out: its free ones, and 1 if it is used.

    `pinned` are the sizes that a hypothesis such as n = 6 sets.
    """

    def __init__(self, claim: Relation, given: Sequence[Certificate]) -> None:
        given = [p for p in given if is_indexed_polynomial(p.relation) and p.relation.sign != "!="]
        nodes = subterms(sides([claim, *(proof.relation for proof in given)]))
        self.sizes = [term for term in nodes if term.kind == "size"]
        entries = [term for term in nodes if term.kind == "entry"]
        self.fixed = (
            *free_indices(claim.difference),
            *{ONE} & {i for x in entries for i in x.args},
        )
        # An index of ours must not be captured by a sum of a hypothesis that it is put into.
        binders = [t.args[1] for t in nodes if t.kind == "sum" and t.free and given]
        symbols = [t for t in nodes if t.kind in ("var", "size", "entry")]
        self.algebra = Algebra(t.value.name for t in (*binders, *symbols, *claim.free))
        self.claim = self.algebra.poly(claim.difference)
        self.equalities = [proof for proof in given if proof.relation.sign == "=="]
        self.inequalities = [proof for proof in given if proof.relation.sign != "=="]
        self.hypotheses = {p: self.algebra.poly(p.relation.difference) for p in given}
        self.atoms = list(self.algebra.atoms)
        equations = [proof.relation for proof in self.equalities]
        self.pinned = {r.lhs for r in equations if r.lhs.kind == "size" and r.rhs.kind == "const"}
        # For each array, the sizes of the indices that stand on each of its axes.
        self.axes: dict[tuple[Variable, int], list[dict[Term, None]]] = {}
        for x in entries:
            axes = self.axes.setdefault((x.value, len(x.args)), [{} for _ in x.args])
            for axis, i in zip(axes, x.args):
                axis.update(dict.fromkeys(i.args))
        self.poly = cache(self._poly)

    def _poly(self, instance: Instance) -> Polynomial:
        return self.algebra.poly(instance.term)


def placings(sizes: Iterable[Iterable[Term]], labels: Sequence[Term]) -> Iterator[tuple[Term, ...]]:
    """Each way to put a label in some places, which take indices of the given sizes."""
    return product(*([i for i in labels if i is ONE or i.args[0] in each] for each in sizes))


def instances(fact: Certificate, labels: Sequence[Term]) -> list[Instance]:
    sizes = [index.args for index in free_indices(fact.relation.difference)]
    return [Instance(fact, images) for images in placings(sizes, labels)]
