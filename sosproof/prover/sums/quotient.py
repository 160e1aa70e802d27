"""Working modulo equalities that hold at every index.

Wherever a leading term of an equality occurs in a monomial, inside a sum too, that gives a linear
relation. Gaussian elimination on all relations within reach stands in for a Gröbner basis.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.kernel.sparse import collected
from sosproof.kernel.terms import ONE, Term, postorder, product, total
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.writing_out import free_indices
from sosproof.prover.sums.algebra import Graph, Polynomial
from sosproof.prover.sums.statement import IndexedProblem, Instance


class SummedMultiple(NamedTuple):
    """An equality times the `rest` of a graph, summed over that one's indices, which is `poly`."""

    equality: Instance
    rest: Graph
    poly: Polynomial


def _embeddings(
    pattern: Sequence[Term], target: Counter[Term], images: dict[Term, Term]
) -> Iterator[tuple[dict[Term, Term], Counter[Term]]]:
    """Images of the indices that make the pattern's entries factors of the target, and the rest."""
    if not pattern:
        yield images, target
        return
    first = pattern[0]
    for factor in target:
        if factor.value == first.value and len(factor.args) == len(first.args):
            new = dict(images)
            if all(
                i is j
                if i.kind == "const"
                else new.setdefault(i, j) is j and (j is ONE or j.args == i.args)
                for i, j in zip(first.args, factor.args)
            ):
                yield from _embeddings(pattern[1:], target - Counter([factor]), new)


class Matcher:
    """Finds the multiples of the equalities that have a given monomial as a leading term."""

    def __init__(self, statement: IndexedProblem) -> None:
        self.statement, self.algebra = statement, statement.algebra
        self._leads: list[tuple[Certificate, int, int]] = []  # with the closed and the open part
        for proof in statement.equalities:
            ranks = {m: self.algebra.rank(m)[:2] for m in statement.hypotheses[proof]}
            for lead in (m for m, rank in ranks.items() if rank == max(ranks.values())):
                self._leads.append((proof, lead & ~self.algebra.open, lead & self.algebra.open))
        self._within = cache(self._multiples)

    def __call__(self, monomial: int) -> Iterator[tuple[SummedMultiple, int]]:
        """Each with the monomial that multiplies it further."""
        algebra = self.algebra
        powers = dict(algebra.powers(monomial))
        sums = [algebra.code(atom) for atom in powers if atom.kind == "sum" and not atom.free]
        units = [*sums, monomial & (algebra.open | algebra.entries)]
        for proof, closed, pattern in self._leads:
            for unit in filter(None, units) if pattern else [0]:
                rest = dict(algebra.powers(monomial - unit)) if closed and unit else powers
                if all(rest.get(atom, 0) >= e for atom, e in algebra.powers(closed)):
                    found = self._within(proof, pattern, unit)
                    yield from ((each, monomial - unit - closed) for each in found)

    def _multiples(self, proof: Certificate, pattern: int, unit: int) -> list[SummedMultiple]:
        algebra, found = self.algebra, {}
        small, large = algebra.graph(pattern), algebra.graph(unit)
        free = free_indices(proof.relation.difference)
        for images, rest in _embeddings(list(small.factors.elements()), large.factors, {}):
            # An index that the equality sums over is summed here too, and over nothing more.
            inner = [images[i] for i in small.bound]
            others = [*images.values(), *(i for factor in rest for i in factor.args)]
            if all(i in large.bound and others.count(i) == 1 for i in inner):
                equality = Instance(proof, tuple(images.get(i, ONE) for i in free))
                bound = tuple(i for i in large.bound if i not in inner)
                cofactor = sum(algebra.code(factor) * e for factor, e in rest.items())
                terms = self.statement.poly(equality).items()
                poly = collected(
                    (m, c) for h, c in terms for m, _ in algebra.summed(h + cofactor, bound)
                )
                found[tuple(sorted(poly))] = SummedMultiple(equality, Graph(rest, bound), poly)
        return [each for each in found.values() if each.poly]


class _Pivot(NamedTuple):
    """`row` is `multiple` times `outer`, less the multiples of earlier pivots in `uses`."""

    row: Polynomial
    multiple: SummedMultiple
    outer: int
    uses: Polynomial


class Quotient:
    def __init__(self, matcher: Matcher, deadline: Deadline) -> None:
        self.matcher, self.algebra, self.deadline = matcher, matcher.algebra, deadline
        self.pivots: dict[int, _Pivot] = {}
        self._seen: set[int] = set()
        self._forms: dict[int, Polynomial] = {}

    def include(self, monomials: Iterable[int]) -> None:
        """Add the relations that lead on from these monomials."""
        queue = list(monomials) if self.matcher.statement.equalities else []
        for monomial in queue:
            if monomial not in self._seen:
                self.deadline.check()
                self._seen.add(monomial)
                for multiple, outer in self.matcher(monomial):
                    row = {m + outer: c for m, c in multiple.poly.items()}
                    queue += row
                    uses = self._eliminate(row)
                    if row:
                        self.pivots[max(row, key=self.algebra.rank)] = _Pivot(
                            row, multiple, outer, uses
                        )
                        self._forms.clear()

    def _eliminate(self, row: Polynomial) -> Polynomial:
        """Take pivots off the row until its largest monomial has none; returns their weights."""
        uses = {}
        while row and (top := max(row, key=self.algebra.rank)) in self.pivots:
            pivot = self.pivots[top].row
            weight = uses[top] = row[top] / pivot[top]
            for m, c in pivot.items():
                if left := row.pop(m, 0) - weight * c:
                    row[m] = left
        return uses

    def normal(self, monomial: int) -> Polynomial:
        """The normal form of a monomial that has been included."""
        forms, pivots = self._forms, self.pivots

        def needs(m: int) -> list[int]:
            return list(pivots[m].row) if m in pivots and m not in forms else []

        for m in postorder([monomial], needs) if monomial not in forms else ():
            if m not in pivots:
                forms[m] = {m: fmpq(1)}
            elif m not in forms:
                tail = [(k, -c / pivots[m].row[m]) for k, c in pivots[m].row.items() if k != m]
                forms[m] = collected((n, c * d) for k, c in tail for n, d in forms[k].items())
        return forms[monomial]

    def multiples(self, poly: Polynomial) -> list[Certificate] | None:
        """Sums of multiples of the equalities that add up to `poly`, if there are any."""
        self.include(poly)
        weights = defaultdict(fmpq, self._eliminate(left := dict(poly)))
        if left:
            return None
        factors = defaultdict(list)
        for monomial, (_, (equality, rest, _), outer, uses) in reversed(self.pivots.items()):
            if weight := weights.get(monomial):
                entries = product(factor**e for factor, e in rest.factors.items())
                factors[equality, rest.bound].append(self.algebra.term({outer: weight}) * entries)
                for earlier, share in uses.items():
                    weights[earlier] -= weight * share
        return [
            rules.sum_over(rules.equality(equality.proof, total(terms)), *bound)
            for (equality, bound), terms in factors.items()
        ]
