"""Terms: expressions that stay as written and share their parts.

Equal terms are one object, so `is` compares them and a term that would be huge as a tree stays
small. Nothing here multiplies out, reorders or cancels; only the constants of arithmetic are
folded. `KINDS` lists the kinds of term, and `evaluation.py` says what each means.
"""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from flint import fmpq

from sosproof.errors import InputError

MAX_DEGREE = 10_000
MAX_DIGITS = 100_000
MAX_FREE_INDICES = 12
_MAX_BITS = MAX_DIGITS * 10 // 3

COMPARE = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
}
ARITHMETIC = frozenset({"add", "mul", "pow"})
LOGICAL = frozenset({"compare", "not", "and", "or", "implies"})
PARTIAL = frozenset({"inv", "root"})  # not defined everywhere
_PLAIN = ARITHMETIC | {"const", "var"}
_NOTHING: frozenset[Any] = frozenset()

Node = TypeVar("Node")


class Variable(NamedTuple):
    """What names a variable, an array, a size or an index.

    The last two fields only tell apart sympy symbols of one name.
    """

    name: str
    assumptions: tuple[tuple[str, bool], ...] = ()
    dummy: int = -1


class Term:
    """Made by the functions below, or by `+`, `-`, `*`, `/` and `**` on terms and integers.

    `degree` is a bound read off the syntax, and `size` counts the nodes of the term as a tree.
    `kinds` are those that occur in it beyond the kinds of a plain polynomial, and `free` are its
    indices that no sum binds.
    """

    __slots__ = ("__weakref__", "args", "degree", "free", "kind", "kinds", "size", "value")
    kind: str
    value: Any
    args: tuple[Term, ...]
    degree: int
    size: int
    kinds: frozenset[str]
    free: frozenset[Term]

    @property
    def fractional(self) -> bool:
        return "inv" in self.kinds

    @property
    def partial(self) -> bool:
        """Whether it has a reciprocal or a root, and so may be undefined somewhere."""
        return not PARTIAL.isdisjoint(self.kinds)

    def __reduce__(self) -> tuple[Any, ...]:
        # As a flat list, since pickle would recurse through a deep term.
        place = {term: i for i, term in enumerate(subterms([self]))}
        return _unpickled, ([(t.kind, t.value, [place[arg] for arg in t.args]) for t in place],)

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


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise InputError(complaint + ".")


def term_degree(kind: str, value: Any, degrees: Sequence[int]) -> int:
    """The degree of a node whose arguments have the given degrees."""
    if kind == "mul":
        return sum(degrees)
    if kind == "pow":
        return degrees[0] * value
    return 1 if kind in ("var", "entry") else max(degrees, default=0)


def _make(kind: str, value: Any, args: tuple[Term, ...] = ()) -> Term:
    # Hashing an fmpq goes through `fractions`, which is slow.
    key = (kind, (int(value.p), int(value.q)) if kind == "const" else value, args)
    term = _TERMS.get(key)
    if term is not None:
        return term
    degrees, size, free = [], 1, _NOTHING
    kinds = _NOTHING if kind in _PLAIN else frozenset([kind])
    for arg in args:
        degrees.append(arg.degree)
        size += arg.size
        if arg.kinds:
            kinds = arg.kinds if kinds <= arg.kinds else kinds | arg.kinds
            free = arg.free if free <= arg.free else free | arg.free
    degree = term_degree(kind, value, degrees)
    if degree > MAX_DEGREE:
        raise InputError(f"Degree {degree:,} is past the limit of {MAX_DEGREE:,}.")
    if len(free) > MAX_FREE_INDICES:
        raise InputError(f"A term is past the limit of {MAX_FREE_INDICES} free indices.")
    term, put = object.__new__(Term), object.__setattr__
    if kind in ("index", "sum"):
        free = frozenset([term]) if kind == "index" else free - {args[1]}
    put(term, "kind", kind)
    put(term, "value", value)
    put(term, "args", args)
    put(term, "degree", degree)
    put(term, "size", size if size < 2**60 else 2**60)
    put(term, "kinds", kinds)
    put(term, "free", free)
    with _LOCK:
        return _TERMS.setdefault(key, term)


def _check_bits(bits: int) -> None:
    if bits > _MAX_BITS:
        raise InputError(f"A number is past the limit of {MAX_DIGITS:,} digits.")


def number(value: int | fmpq) -> Term:
    rational = fmpq(value)
    _check_bits(rational.height_bits())
    return _make("const", rational)


def _named(kind: str, name: str | Variable, args: Iterable[Term] = ()) -> Term:
    return _make(kind, Variable(name) if isinstance(name, str) else name, tuple(args))


def variable(name: str | Variable) -> Term:
    return _named("var", name)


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
    _require(type(exponent) is int, "An exponent must be an integer")
    if abs(exponent) > MAX_DEGREE:
        raise InputError(f"An exponent is past the limit of {MAX_DEGREE:,}.")
    if exponent < 0:
        return reciprocal(power(base, -exponent))
    if base.kind == "const":
        _check_bits((base.value.height_bits() - 1) * exponent)
        return number(base.value**exponent)
    if exponent == 0 and not base.partial:
        return ONE
    return base if exponent == 1 else _make("pow", exponent, (base,))


def reciprocal(term: Term) -> Term:
    if term is ZERO:
        raise InputError("Division by zero.")
    return number(1 / term.value) if term.kind == "const" else _make("inv", None, (term,))


def root(base: Term, order: int = 2) -> Term:
    """The nonnegative root, defined where the base is at least 0."""
    _require(type(order) is int and 2 <= order <= MAX_DEGREE, "A root's order is 2 to 10,000")
    return _make("root", order, (base,))


def apply(function: str, *args: Term) -> Term:
    """One of "abs", "sin" and "cos" at a term, or "min" or "max" of several."""
    one = function in ("abs", "sin", "cos") and len(args) == 1
    _require(one or (function in ("min", "max") and args), f"Wrong arguments for {function}")
    return _make(function, None, args)


def algebraic(low: Term, high: Term, *coefficients: Term) -> Term:
    """The one root between two rationals of a polynomial, whose constant term comes first."""
    args = (low, high, *coefficients)
    _require(all(arg.kind == "const" for arg in args), "An algebraic number is given by rationals")
    return _make("algebraic", None, args)


def symbolic_size(name: str | Variable) -> Term:
    """An integer from 1 up."""
    return _named("size", name)


def index(name: str | Variable, size: Term) -> Term:
    """An integer from 1 to a symbolic size."""
    _require(size.kind == "size", "An index runs up to a symbolic size")
    return _named("index", name, [size])


def entry(array: str | Variable, *indices: Term) -> Term:
    """An entry of a real array, at indices or integers."""
    fit = all(i.kind == "index" or (i.kind == "const" and i.value.q == 1) for i in indices)
    _require(indices and fit, "An entry is taken at indices or integers")
    return _named("entry", array, indices)


def delta(first: Term, second: Term) -> Term:
    """Kronecker's δ of two indices of one size, either of which may be 1."""
    indices = [each for each in (first, second) if each is not ONE]
    fit = all(i.kind == "index" and i.args == indices[0].args for i in indices)
    _require(fit, "Kronecker's delta takes two indices of one size")
    return _make("delta", None, (first, second))


def summation(body: Term, bound: Term) -> Term:
    """The sum of `body` over all values of an index."""
    _require(bound.kind == "index", "A sum runs over an index")
    return _make("sum", None, (body, bound))


def comparison(lhs: Term, op: str, rhs: Term) -> Term:
    """A truth value: 1 where the comparison is true, and 0 where it is false."""
    _require(type(op) is str and op in COMPARE, "The comparison is unknown")
    return _make("compare", op, (lhs, rhs))


def connective(kind: str, *args: Term) -> Term:
    """One of "not", "implies", "and" and "or", on truth values."""
    count = {"not": 1, "implies": 2, "and": len(args), "or": len(args)}.get(kind)
    fit = args and len(args) == count and all(arg.kind in LOGICAL for arg in args)
    _require(fit, f"Wrong arguments for {kind}")
    return _make(kind, None, args)


def _of_kind(make: Callable[..., Term], *kinds: str) -> dict[str, Callable[..., Term]]:
    return {kind: lambda _, *args, kind=kind: make(kind, *args) for kind in kinds}


# How each kind of term is made from its value and its arguments.
KINDS: dict[str, Callable[..., Term]] = {
    "const": number,
    "var": variable,
    "add": lambda _, *args: total(args),
    "mul": lambda _, *args: product(args),
    "pow": lambda exponent, base: power(base, exponent),
    "inv": lambda _, term: reciprocal(term),
    "root": lambda order, base: root(base, order),
    **_of_kind(apply, "abs", "min", "max", "sin", "cos"),
    "algebraic": lambda _, *args: algebraic(*args),
    "size": symbolic_size,
    "index": index,
    "entry": entry,
    "delta": lambda _, *args: delta(*args),
    "sum": lambda _, *args: summation(*args),
    "compare": lambda op, lhs, rhs: comparison(lhs, op, rhs),
    **_of_kind(connective, "not", "implies", "and", "or"),
}


def rebuild(kind: str, value: Any, args: Sequence[Term]) -> Term:
    return KINDS[kind](value, *args)


def _unpickled(rows: list[tuple[str, Any, list[int]]]) -> Term:
    terms: list[Term] = []
    for kind, value, args in rows:
        terms.append(rebuild(kind, value, [terms[i] for i in args]))
    return terms[-1]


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
        return postorder(roots, operator.attrgetter("args"))
    return postorder(roots, lambda term: () if term in opaque else term.args)


def is_variable(term: Term) -> bool:
    """Whether it is one real unknown: x, or an entry such as x[1]."""
    return term.kind == "var" or (term.kind == "entry" and not term.free)


def variables_of(terms: Iterable[Term]) -> list[Term]:
    return list(filter(is_variable, subterms(terms)))


def replace(terms: Sequence[Term], images: Mapping[Term, Term]) -> list[Term]:
    """The terms with each key of `images` replaced, all at once, blind to indices."""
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
