"""Names for the bound indices of two equal products of sums, under which their factors agree.

This follows the library's `Prenex`, which moves the sums to the front from left to right, and then
lets each δ replace the later of its indices by the earlier.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from sosproof.export.lean.symbols import Symbols
from sosproof.kernel.terms import ONE, Term

_FRESH = 1_000_000  # past the number of every index in a proof


class _IndexedFactor(NamedTuple):
    head: Hashable
    indices: tuple[int, ...]


class _Prenex:
    """`sizes` are those of the bound indices, by number; `kept` are those that no δ removes."""

    def __init__(self, term: Term, symbols: Symbols) -> None:
        self.sizes: dict[int, Term] = {}
        self._symbols = symbols
        self._found: list[_IndexedFactor] = []
        self._earlier: dict[int, int] = {}
        self._open(term, {})
        self.kept = [number for number in self.sizes if number not in self._earlier]
        self.factors = Counter(
            _IndexedFactor(head, tuple(map(self._least, indices))) for head, indices in self._found
        )

    def _least(self, number: int) -> int:
        while number in self._earlier:
            number = self._earlier[number]
        return number

    def _open(self, term: Term, bound: Mapping[Term, int]) -> None:
        def number(index: Term) -> int:
            if index.kind == "const":
                return -int(index.value)  # apart from the numbers of indices, and before them
            return bound.get(index) or self._symbols[index].number

        if term.kind in ("mul", "pow"):
            for factor in term.args * (term.value if term.kind == "pow" else 1):
                self._open(factor, bound)
        elif term.kind in ("sum", "size"):  # a size is a sum of ones
            fresh = _FRESH + len(self.sizes)
            self.sizes[fresh] = term if term.kind == "size" else term.args[1].args[0]
            if term.kind == "sum":
                self._open(term.args[0], {**bound, term.args[1]: fresh})
        elif term.kind == "delta":
            first, second = sorted(self._least(number(index)) for index in term.args)
            if first != second:
                self._earlier[second] = first
        elif term.kind == "entry":
            self._found.append(_IndexedFactor(term.value, tuple(map(number, term.args))))
        elif term is not ONE:
            self._found.append(_IndexedFactor(term, tuple(map(number, term.free))))

    def role(self, number: int) -> tuple[Term, Counter[tuple[Hashable, int]]]:
        places = (
            (head, place)
            for head, indices in self.factors.elements()
            for place, index in enumerate(indices)
            if index == number
        )
        return self.sizes[number], Counter(places)


def bound_names(lhs: Term, rhs: Term, symbols: Symbols) -> tuple[list[int], list[int]]:
    """A name for each sum on the left, and on the right, where no δ has a bound index."""
    if lhs is rhs:
        return [], []
    left, right = _Prenex(lhs, symbols), _Prenex(rhs, symbols)
    options = {k: [j for j in left.kept if left.role(j) == right.role(k)] for k in right.sizes}

    def fits(names: Mapping[int, int]) -> bool:
        return all(
            left.factors[_IndexedFactor(head, tuple(names.get(k, k) for k in indices))] == count
            for (head, indices), count in right.factors.items()
            if all(k in names or k not in options for k in indices)
        )

    stack: list[dict[int, int]] = [{}]
    while len(names := stack.pop()) < len(options):
        k = _FRESH + len(names)
        tries = ({**names, k: j} for j in options[k] if j not in names.values())
        stack += filter(fits, tries)
    return list(left.sizes), list(names.values())
