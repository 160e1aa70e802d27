"""Terms: expressions over the rationals that stay as written and share their parts.

Equal terms are one object, so `is` compares them and a term that would be huge as a tree stays
small. Nothing here multiplies out, reorders or cancels; only constants are folded.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from flint import fmpq

from sosproof.errors import InputError

MAX_DEGREE = 10_000
MAX_DIGITS = 100_000
_MAX_BITS = MAX_DIGITS * 10 // 3

Node = TypeVar("Node")


class Variable(NamedTuple):
    """A real variable. The last two fields only tell apart sympy symbols of one name."""

    name: str
    assumptions: tuple[tuple[str, bool], ...] = ()
    dummy: int = -1


class Term:
    """Made by the functions below, or by `+`, `-`, `*`, `/` and `**` on terms and integers.

    `kind` is "const" (`value` is an fmpq), "var" (a Variable), "add", "mul", "pow" (the exponent)
    or "inv" (a reciprocal). `degree` is a bound read off the syntax, `size` counts the nodes of
    the term as a tree, and `fractional` says whether a reciprocal occurs.
    """

    __slots__ = ("__weakref__", "args", "degree", "fractional", "kind", "size", "value")
    kind: str
    value: Any
    args: tuple[Term, ...]
    degree: int
    size: int
    fractional: bool

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A term cannot be changed.")

    def __add__(self, other: Operand) -> Term:
        return total((self, _term(other)))

    def __radd__(self, other: Operand) -> Term:
        return total((_term(other), self))

    def __neg__(self) -> Term:
        return product((MINUS_ONE, self))

    def __sub__(self, other: Operand) -> Term:
        return self if other is ZERO else total((self, -_term(other)))

    def __rsub__(self, other: Operand) -> Term:
        return _term(other) + -self

    def __mul__(self, other: Operand) -> Term:
        return product((self, _term(other)))

    def __rmul__(self, other: Operand) -> Term:
        return product((_term(other), self))

    def __truediv__(self, other: Operand) -> Term:
        return self * reciprocal(_term(other))

    def __pow__(self, exponent: int) -> Term:
        return power(self, exponent)


Operand: TypeAlias = Term | int | fmpq
_TERMS: WeakValueDictionary[tuple[Any, ...], Term] = WeakValueDictionary()
_LOCK = threading.RLock()


def _term(operand: Operand) -> Term:
    return operand if isinstance(operand, Term) else number(operand)


def term_degree(kind: str, value: Any, degrees: Sequence[int]) -> int:
    """The degree of a node whose arguments have the given degrees."""
    if kind == "add":
        return max(degrees)
    return degrees[0] * value if kind == "pow" else sum(degrees) + (kind == "var")


def _make(kind: str, value: Any, args: tuple[Term, ...] = ()) -> Term:
    # Hashing an fmpq goes through `fractions`, which is slow.
    key = (kind, (int(value.p), int(value.q)) if kind == "const" else value, args)
    term = _TERMS.get(key)
    if term is not None:
        return term
    degrees, size, fractional = [], 1, kind == "inv"
    for arg in args:
        degrees.append(arg.degree)
        size += arg.size
        fractional = fractional or arg.fractional
    degree = term_degree(kind, value, degrees)
    if degree > MAX_DEGREE:
        raise InputError(f"Degree {degree:,} is past the limit of {MAX_DEGREE:,}.")
    term, put = object.__new__(Term), object.__setattr__
    put(term, "kind", kind)
    put(term, "value", value)
    put(term, "args", args)
    put(term, "degree", degree)
    put(term, "size", size if size < 2**60 else 2**60)
    put(term, "fractional", fractional)
    with _LOCK:
        return _TERMS.setdefault(key, term)


def _check_bits(bits: int) -> None:
    if bits > _MAX_BITS:
        raise InputError(f"A number is past the limit of {MAX_DIGITS:,} digits.")


def number(value: int | fmpq) -> Term:
    rational = fmpq(value)
    _check_bits(rational.height_bits())
    return _make("const", rational)


def variable(name: str | Variable) -> Term:
    return _make("var", Variable(name) if isinstance(name, str) else name)


ZERO, ONE, MINUS_ONE = number(0), number(1), number(-1)


def _fold(kind: str, terms: Iterable[Term], neutral: Term) -> Term:
    """A sum with its one constant last, or a product with its one constant first."""
    constant, args = neutral, []
    for term in terms:
        if term.kind != "const":
            args.append(term)
        elif constant is neutral:
            constant = term
        else:
            a, b = constant.value, term.value
            constant = number(a + b if kind == "add" else a * b)
    if constant is not neutral or not args:
        args.insert(len(args) if kind == "add" else 0, constant)
    return args[0] if len(args) == 1 else _make(kind, None, tuple(args))


def total(terms: Iterable[Term]) -> Term:
    return _fold("add", terms, ZERO)


def product(terms: Iterable[Term]) -> Term:
    return _fold("mul", terms, ONE)


def power(base: Term, exponent: int) -> Term:
    if abs(exponent) > MAX_DEGREE:
        raise InputError(f"An exponent is past the limit of {MAX_DEGREE:,}.")
    if exponent < 0:
        return reciprocal(power(base, -exponent))
    if base.kind == "const":
        _check_bits((base.value.height_bits() - 1) * exponent)
        return number(base.value**exponent)
    if exponent == 0 and not base.fractional:
        return ONE
    return base if exponent == 1 else _make("pow", exponent, (base,))


def reciprocal(term: Term) -> Term:
    if term is ZERO:
        raise InputError("Division by zero.")
    return number(1 / term.value) if term.kind == "const" else _make("inv", None, (term,))


def rebuild(kind: str, value: Any, args: Sequence[Term]) -> Term:
    """A compound term from its parts."""
    if kind == "add":
        return total(args)
    if kind == "mul":
        return product(args)
    (base,) = args
    return power(base, value) if kind == "pow" else reciprocal(base)


def postorder(roots: Iterable[Node], children: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """Each node of an acyclic graph once, after its children, without recursion."""
    order: list[Node] = []
    seen, stack = set(), []
    parent: Any = None
    rest = iter(roots)
    while True:
        for node in rest:
            if node not in seen:
                seen.add(node)
                if below := children(node):
                    stack.append((parent, rest))
                    parent, rest = node, iter(below)
                    break
                order.append(node)
        else:
            if not stack:
                return order
            order.append(parent)
            parent, rest = stack.pop()


def subterms(roots: Iterable[Term], opaque: Collection[Term] = ()) -> list[Term]:
    """Each subterm once, after its arguments, without looking inside the opaque ones."""
    if not opaque:
        return postorder(roots, attrgetter("args"))
    return postorder(roots, lambda term: () if term in opaque else term.args)


def variables_of(terms: Iterable[Term]) -> list[Term]:
    return [term for term in subterms(terms) if term.kind == "var"]


def replace(terms: Sequence[Term], images: Mapping[Term, Term]) -> list[Term]:
    """The terms with each key of `images` replaced, all at once."""
    new = replacements(subterms(terms, images), images) if images else {}
    return [new.get(term, term) for term in terms]


def replacements(nodes: Iterable[Term], images: Mapping[Term, Term]) -> dict[Term, Term]:
    """What each node becomes under `images`. The nodes come after their arguments."""
    new = dict(images)
    image = new.__getitem__
    for term in nodes:
        if term not in new:
            args = tuple(map(image, term.args))
            new[term] = term if args == term.args else rebuild(term.kind, term.value, args)
    return new


def evaluate(terms: Sequence[Term], point: Mapping[Term, fmpq]) -> list[fmpq]:
    """Exact values at a rational point. Raises ZeroDivisionError where a term is undefined."""
    values = dict(point)
    for term in subterms(terms):
        args = [values[arg] for arg in term.args]
        if term.kind == "const":
            values[term] = term.value
        elif term.kind == "add":
            values[term] = sum(args[1:], args[0])
        elif term.kind == "mul":
            values[term] = args[0]
            for arg in args[1:]:
                values[term] = values[term] * arg
        elif term.kind != "var":
            values[term] = args[0] ** term.value if term.kind == "pow" else 1 / args[0]
    return [values[term] for term in terms]
