"""What terms mean: their exact values at a point.

A point gives a real algebraic number to each variable and each entry such as x[1], and a whole
number to each size. For an angle it gives the sine and the cosine in place of the angle itself.
A term with an undefined part is undefined, but "or" is true if one part is, and "and" false.
"""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import Any

from flint import arb, fmpq

from sosproof.errors import InputError
from sosproof.kernel import algebraic
from sosproof.kernel.algebraic import Algebraic, Real
from sosproof.kernel.expansion import Budget, arithmetic_nodes, atoms_among, expand
from sosproof.kernel.terms import COMPARE, Term, apply, entry, number, postorder

MAX_VALUES = 20_000_000  # of one term, over all values of its indices
Point = Mapping[Term, Real]
_FALSE, _TRUE = fmpq(0), fmpq(1)


class _TooClose(Exception):
    """An interval holds 0, so only exact arithmetic can tell the sign."""


def _sign(value: Any) -> int:
    if not isinstance(value, arb):
        return algebraic.sign(value)
    if value > 0 or value < 0:
        return 1 if value > 0 else -1
    raise _TooClose


def _order(a: Any, b: Any) -> int:
    return _sign(a + b * fmpq(-1))


def _any(values: Sequence[Any]) -> Any:
    return _TRUE if _TRUE in values else None if None in values else _FALSE


def _not(value: Any) -> Any:
    return None if value is None else 1 - value


# These two tables, and `_Evaluation` for what needs the point, cover every kind of term.
_CONNECTIVES: dict[str, Callable[..., Any]] = {
    "not": _not,
    "or": lambda *args: _any(args),
    "and": lambda *args: _not(_any([_not(arg) for arg in args])),
    "implies": lambda *args: _any([_not(args[0]), args[1]]),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "const": lambda value: value,
    "add": lambda _, *args: reduce(operator.add, args),
    "mul": lambda _, *args: reduce(operator.mul, args),
    "pow": lambda exponent, base: base**exponent,
    "inv": lambda _, x: x**-1 if _sign(x) else None,
    "abs": lambda _, x: x * fmpq(_sign(x)),
    "min": lambda _, *args: reduce(lambda a, b: a if _order(a, b) <= 0 else b, args),
    "max": lambda _, *args: reduce(lambda a, b: a if _order(a, b) >= 0 else b, args),
    "delta": lambda _, i, j: _TRUE if i == j else _FALSE,
    "compare": lambda op, a, b: _TRUE if COMPARE[op](_order(a, b), 0) else _FALSE,
}


class _Evaluation:
    """The values of terms, for each value of their free indices.

    Unless it is `exact`, an irrational number is one of FLINT's intervals, which hold it for sure.
    """

    def __init__(self, terms: Sequence[Term], point: Point, exact: bool) -> None:
        self.point, self.exact = point, exact
        self.tables: dict[Term, dict[tuple[int, ...], Any]] = {}
        for term in postorder(terms, lambda t: () if t.kind in ("sin", "cos") else t.args):
            places = self.places(term) if term.free else [{}]
            self.tables[term] = {tuple(at.values()): self._value(term, at) for at in places}

    def of(self, term: Term, at: Mapping[Term, int]) -> Any:
        return self.tables[term][tuple(map(at.__getitem__, term.free))]

    def places(self, term: Term) -> Iterator[dict[Term, int]]:
        ranges = [self._range(index) for index in term.free]
        if math.prod(map(len, ranges)) > MAX_VALUES:
            raise InputError(f"A term is past the limit of {MAX_VALUES:,} values at this point.")
        return (dict(zip(term.free, values)) for values in product(*ranges))

    def _range(self, index: Term) -> range:
        return range(1, int(self._value(index.args[0], {})) + 1)

    def _given(self, term: Term) -> Real:
        value = self.point.get(term)
        if not isinstance(value, int | fmpq | Algebraic):
            raise InputError("The point does not give an exact value to each variable.")
        return fmpq(value) if isinstance(value, int) else value

    def _number(self, value: Real) -> Any:
        if self.exact or not isinstance(value, Algebraic):
            return value
        low, high = algebraic.enclosure(value, 60)
        return arb(low).union(arb(high))

    def _value(self, term: Term, at: Mapping[Term, int]) -> Any:
        kind = term.kind
        if kind == "var":
            return self._number(self._given(term))
        if kind == "size":
            size = self._given(term)
            if not (isinstance(size, fmpq) and size.q == 1 and 1 <= size <= MAX_VALUES):
                raise InputError(f"A size is a whole number from 1 to {MAX_VALUES:,}.")
            return size
        if kind == "index":
            return fmpq(at[term])
        if kind in ("sin", "cos"):
            return self._on_circle(term.args[0])[kind == "sin"]
        if kind == "sum":
            body, bound = term.args
            kind, args = "add", [self.of(body, {**at, bound: k}) for k in self._range(bound)]
        else:
            args = [self.of(arg, at) for arg in term.args]
        if kind in _CONNECTIVES:
            return _CONNECTIVES[kind](*args)
        if term.partial and any(arg is None for arg in args):
            return None
        if kind == "entry":
            return self._number(self._given(entry(term.value, *map(number, args))))
        if kind == "algebraic":
            return self._number(algebraic.real_root(args[2:], *args[:2]))
        if kind == "root":
            return self._root(args[0], term.value) if _sign(args[0]) >= 0 else None
        return _FUNCTIONS[kind](term.value, *args)

    def _root(self, base: Any, order: int) -> Any:
        if isinstance(base, fmpq):
            guess = fmpq(base.p.root(order), base.q.root(order))
            if guess**order == base:
                return guess
        return algebraic.nth_root(base, order) if self.exact else arb(base).root(order)

    def _on_circle(self, angle: Term) -> tuple[Any, Any]:
        """The cosine and the sine of an integer combination of angles."""
        atoms = atoms_among(arithmetic_nodes([angle]))
        cos, sin, minus = _TRUE, _FALSE, fmpq(-1)
        for exponents, times in expand([angle], atoms, Budget())[0].terms():
            x = atoms[exponents.index(1)] if sum(exponents) == 1 else angle
            if x.kind != "var" or times.q != 1 or x in self.point:
                raise InputError("A sine or cosine is evaluated only at sums of angles.")
            c, s = self._given(apply("cos", x)), self._given(apply("sin", x))
            if _order(c**2 + s**2, _TRUE):
                raise InputError("The point's sine and cosine do not lie on the circle.")
            c, s = self._number(c), self._number(s) * fmpq(_sign(times))
            for _ in range(abs(int(times))):
                cos, sin = cos * c + sin * s * minus, sin * c + cos * s
        return cos, sin


def evaluate(terms: Sequence[Term], point: Point) -> list[Real | None]:
    """The exact value of each term with no free index, or None where it is undefined."""
    evaluation = _Evaluation(terms, point, exact=True)
    return [evaluation.of(term, {}) for term in terms]


def truth_table(truth: Term, point: Point) -> dict[tuple[int, ...], fmpq | None]:
    """A truth value at each value of its free indices, taken in the order of `truth.free`."""
    try:
        return _Evaluation([truth], point, exact=False).tables[truth]
    except _TooClose:
        return _Evaluation([truth], point, exact=True).tables[truth]


def holds_everywhere(truth: Term, point: Point) -> bool:
    return all(value == _TRUE for value in truth_table(truth, point).values())
