"""What a vector's index runs over, so that one construction serves a list and every size.

A vector is a list of terms: its entries, or at a symbolic size its one entry at a free index. Facts
about each entry are listed in the same way.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, count, islice
from typing import Any

from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.expansion import Budget
from sosproof.kernel.relations import replace_in, sides
from sosproof.kernel.substitution import renamed
from sosproof.kernel.terms import (
    ONE,
    Term,
    delta,
    entry,
    index,
    subterms,
    summation,
    symbolic_size,
    total,
)
from sosproof.lemmas.steps import dot, variables
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate

MAX_INDICES = 10  # that a lemma takes at once, which leaves the kernel room for its sums


class IndexRange(ABC):
    @property
    @abstractmethod
    def label(self) -> str:
        """Its length, for the name of a lemma."""

    @abstractmethod
    def vector(self, name: str) -> list[Term]:
        """A vector of plain variables."""

    @abstractmethod
    def sum(self, terms: Iterable[Term]) -> Term: ...

    @abstractmethod
    def add(self, facts: Iterable[Certificate]) -> Certificate: ...

    @property
    @abstractmethod
    def second(self) -> "IndexRange":
        """The same range for the inner index of a double sum."""

    @abstractmethod
    def moved(self, facts: Sequence[Certificate]) -> Sequence[Certificate]:
        """Facts about each entry, at the index of `second`."""

    @abstractmethod
    def pairs(self) -> Iterable[tuple[int, int]]:
        """Each unordered pair, as a place in a vector of this range and one of `second`."""

    @abstractmethod
    def add_pairs(self, facts: Iterable[Certificate]) -> Certificate:
        """The sum over `pairs` of a fact that is symmetric, and zero at equal indices."""

    @abstractmethod
    def add_others(self, facts: Sequence[Certificate]) -> list[Certificate]:
        """For each entry, the sum of the facts about all the others."""

    @abstractmethod
    def argument(self, vector: Sequence[Term]) -> Any:
        """The vector as a lemma's function takes it."""

    def dot(self, a: Iterable[Term], b: Iterable[Term]) -> Term:
        return self.sum([dot(a, b)])

    def power_sum(self, v: Iterable[Term], exponent: int) -> Term:
        return self.sum(each**exponent for each in v)

    def counted(self, fact: Certificate) -> Certificate:
        """The fact with the length in place of a sum of ones."""
        return fact


@dataclass(frozen=True)
class ListedRange(IndexRange):
    length: int

    @property
    def label(self) -> str:
        return f"n = {self.length}"

    def vector(self, name: str) -> list[Term]:
        return variables(name, self.length)

    def sum(self, terms: Iterable[Term]) -> Term:
        return total(terms)

    def add(self, facts: Iterable[Certificate]) -> Certificate:
        return rules.add(*facts)

    @property
    def second(self) -> "ListedRange":
        return self

    def moved(self, facts: Sequence[Certificate]) -> Sequence[Certificate]:
        return facts

    def pairs(self) -> Iterable[tuple[int, int]]:
        return combinations(range(self.length), 2)

    add_pairs = add

    def add_others(self, facts: Sequence[Certificate]) -> list[Certificate]:
        return [rules.add(*facts[:i], *facts[i + 1 :]) for i in range(self.length)]

    def argument(self, vector: Sequence[Term]) -> Any:
        return vector


@dataclass(frozen=True)
class SymbolicRange(IndexRange):
    index: Term
    names: str = "ijklab"  # for further indices

    @classmethod
    def named(cls, size: str, names: str = "ijklab") -> "SymbolicRange":
        return cls(index(names[0], symbolic_size(size)), names)

    @property
    def size(self) -> Term:
        return self.index.args[0]

    @property
    def label(self) -> str:
        return "any size"

    def indices(self, number: int) -> list[Term]:
        """That many different indices, the range's own first."""
        if number > MAX_INDICES:
            raise InputError(f"{number} indices are past the limit of {MAX_INDICES}.")
        taken = self.index.value.name, self.size.value.name
        names = (
            name for name in chain(self.names, map("i{}".format, count())) if name not in taken
        )
        return list(islice(chain([self.index], (index(n, self.size) for n in names)), number))

    def at(self, term: Term, place: Term) -> Term:
        """A vector's entry at another index."""
        return renamed([term], {self.index: place}, Budget())[0]

    def vector(self, name: str) -> list[Term]:
        return [entry(name, self.index)]

    def sum(self, terms: Iterable[Term]) -> Term:
        return summation(total(terms), self.index)

    def add(self, facts: Iterable[Certificate]) -> Certificate:
        (fact,) = facts
        return rules.sum_over(fact, self.index)

    @property
    def second(self) -> "SymbolicRange":
        return SymbolicRange(self.indices(2)[1], self.names)

    def moved(self, facts: Sequence[Certificate]) -> Sequence[Certificate]:
        return [rules.instance(fact, {self.index: self.second.index}) for fact in facts]

    def pairs(self) -> Iterable[tuple[int, int]]:
        return [(0, 0)]

    def add_pairs(self, facts: Iterable[Certificate]) -> Certificate:
        return rules.scale(fmpq(1, 2), self.add([self.second.add(facts)]))

    def add_others(self, facts: Sequence[Certificate]) -> list[Certificate]:
        apart = rules.square(*distinct(self.indices(2)))
        return [self.second.add([rules.multiply(apart, *self.moved(facts))])]

    def argument(self, vector: Sequence[Term]) -> Any:
        return vector[0]

    def counted(self, fact: Certificate) -> Certificate:
        (goal,) = replace_in([fact.relation], {self.sum([ONE]): self.size})
        sums = [term for term in subterms(sides([goal])) if term.kind == "sum"]
        kept = set(subterms(sides([fact.relation])))
        return (
            fact
            if goal == fact.relation
            else rules.rewrite(fact, goal, filter(kept.__contains__, sums))
        )


def distinct(indices: Sequence[Term]) -> list[Term]:
    """Factors whose product is 1 where the indices all differ, and 0 elsewhere."""
    return [1 - delta(i, j) for i, j in combinations(indices, 2)]
