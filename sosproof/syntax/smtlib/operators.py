"""What the functions of the theories Core and Reals mean, as total terms.

The kernel has no `ite`, and its quotients and roots are undefined where SMT-LIB's have some value.
So each of these becomes a fresh variable, with hypotheses that say no more than the standard does.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import combinations, pairwise
from typing import NamedTuple

from sosproof.errors import InputError
from sosproof.kernel.relations import Relation, asserted
from sosproof.kernel.terms import (
    LOGICAL,
    MAX_DEGREE,
    ONE,
    ZERO,
    Term,
    comparison,
    connective,
    product,
    root,
    total,
    variable,
)

MAX_DISTINCT = 500  # arguments, each pair of which is a comparison
TRUE, FALSE = comparison(ZERO, "==", ZERO), comparison(ZERO, "!=", ZERO)


def sort_of(term: Term) -> str:
    return "Bool" if term.kind in LOGICAL else "Real"


def negated(truth: Term) -> Term:
    if truth.kind == "compare":
        return asserted(truth).negation().truth
    return truth.args[0] if truth.kind == "not" else connective("not", truth)


def _all(*parts: Term) -> Term:
    return connective("and", *parts) if len(parts) > 1 else parts[0] if parts else TRUE


def _any(*parts: Term) -> Term:
    return connective("or", *parts) if len(parts) > 1 else parts[0] if parts else FALSE


def _choice(condition: Term, then: Term, otherwise: Term) -> Term:
    return _all(_any(negated(condition), then), _any(condition, otherwise))


def _equal(a: Term, b: Term) -> Term:
    return _choice(a, b, negated(b)) if a.kind in LOGICAL else comparison(a, "==", b)


def _distinct(*args: Term) -> Term:
    if len(args) > MAX_DISTINCT:
        raise InputError(f"distinct is past the limit of {MAX_DISTINCT} arguments.")
    return _all(*(negated(_equal(a, b)) for a, b in combinations(args, 2)))


def _chain(op: str) -> Callable[..., Term]:
    return lambda *args: _all(*[comparison(a, op, b) for a, b in pairwise(args)])


def _minus(first: Term, *others: Term) -> Term:
    return total([first, *(-term for term in others)]) if others else -first


class Definition(NamedTuple):
    """`name` stands for `function` of the `args`: "ite", "div", or "root" of some `order`."""

    name: Term
    function: str
    args: tuple[Term, ...]
    order: int = 0

    @property
    def unspecified(self) -> Term:
        """Where the value is that of some unknown function of the first argument."""
        if self.function == "ite":
            return FALSE
        return comparison(self.args[-1], "==" if self.function == "div" else "<", ZERO)

    @property
    def truth(self) -> Term:
        """What is known of the name."""
        name, args = self.name, self.args
        if self.function == "ite":
            return _choice(args[0], _equal(name, args[1]), _equal(name, args[2]))
        if self.function == "div":
            is_quotient = _all(negated(self.unspecified), _equal(name * args[1], args[0]))
            return _any(is_quotient, self.unspecified)
        is_root = _all(comparison(name, ">=", ZERO), _equal(name**self.order, args[0]))
        return _any(is_root, self.unspecified)

    @property
    def specified(self) -> Term:
        """The value of a quotient or a root, where it is not unspecified."""
        return (
            self.args[0] / self.args[1]
            if self.function == "div"
            else root(self.args[0], self.order)
        )

    def congruence(self, other: "Definition") -> Relation:
        """That two quotients by zero are equal if their numerators are, as a function's values."""
        elsewhere = [negated(each.unspecified) for each in (self, other)]
        differ = comparison(self.args[0], "!=", other.args[0])
        return asserted(_any(*elsewhere, differ, _equal(self.name, other.name)))


class Operator(NamedTuple):
    """It takes `least` to `most` arguments of one sort, which is `sort` if that is given."""

    sort: str | None
    least: int
    most: int | None
    apply: Callable[..., Term]


class Operators:
    """The functions by name, and the `definitions` of the variables that applying them made."""

    def __init__(self) -> None:
        self.definitions: dict[tuple[str, tuple[Term, ...], int], Definition] = {}
        self.table = {
            **_PURE,
            "/": Operator("Real", 2, None, lambda *args: reduce(self._quotient, args)),
            "ite": Operator(None, 3, 3, self._ite),
            # These are not in the standard, but dReal and z3 read them.
            "^": Operator("Real", 2, 2, self._power),
            "pow": Operator("Real", 2, 2, self._power),
            "sqrt": Operator("Real", 1, 1, lambda x: self._root(x, 2)),
            "abs": Operator("Real", 1, 1, lambda x: self._extreme(">=", x, -x)),
            "max": Operator("Real", 2, None, lambda *args: self._extreme(">=", *args)),
            "min": Operator("Real", 2, None, lambda *args: self._extreme("<=", *args)),
        }

    def apply(self, name: str, args: Sequence[Term]) -> Term:
        sort, least, most, function = self.table[name]
        if len(args) < least or (most and len(args) > most):
            raise InputError(f"{name} cannot take {len(args)} arguments.")
        alike = args[1:] if name == "ite" else args
        sort = sort or sort_of(alike[0])
        for arg in alike:
            if sort_of(arg) != sort:
                raise InputError(f"{name} has an argument of sort {sort_of(arg)}, not {sort}.")
        return function(*args)

    def _named(self, function: str, args: tuple[Term, ...], order: int = 0) -> Term:
        if (key := (function, args, order)) not in self.definitions:
            # No symbol of a script has a bar in it.
            name = variable(f"{function}|{len(self.definitions) + 1}")
            self.definitions[key] = Definition(name, *key)
        return self.definitions[key].name

    def _ite(self, condition: Term, then: Term, otherwise: Term) -> Term:
        if sort_of(condition) != "Bool":
            raise InputError("ite has a condition of sort Real, not Bool.")
        if then.kind in LOGICAL:
            return _choice(condition, then, otherwise)
        return self._named("ite", (condition, then, otherwise))

    def _extreme(self, op: str, *args: Term) -> Term:
        return reduce(lambda a, b: self._ite(comparison(a, op, b), a, b), args)

    def _quotient(self, top: Term, bottom: Term) -> Term:
        is_nonzero = bottom.kind == "const" and bottom is not ZERO
        return top / bottom if is_nonzero else self._named("div", (top, bottom))

    def _root(self, base: Term, order: int) -> Term:
        return base if order == 1 else self._named("root", (base,), order)

    def _power(self, base: Term, exponent: Term) -> Term:
        if exponent.kind != "const":
            raise InputError("an exponent must be a number.")
        top, order = int(exponent.value.p), int(exponent.value.q)
        if max(abs(top), order) > MAX_DEGREE:
            raise InputError(f"an exponent is past the limit of {MAX_DEGREE:,}.")
        value = self._root(base, order) ** abs(top)
        return value if top >= 0 else self._quotient(ONE, value)


_PURE = {
    "not": Operator("Bool", 1, 1, negated),
    "and": Operator("Bool", 0, None, _all),
    "or": Operator("Bool", 0, None, _any),
    "=>": Operator("Bool", 2, None, lambda *args: _any(*map(negated, args[:-1]), args[-1])),
    "xor": Operator("Bool", 2, None, lambda *args: reduce(_distinct, args)),
    "=": Operator(None, 2, None, lambda *args: _all(*(_equal(*two) for two in pairwise(args)))),
    "distinct": Operator(None, 2, None, _distinct),
    **{op: Operator("Real", 2, None, _chain(op)) for op in ("<", "<=", ">", ">=")},
    "+": Operator("Real", 1, None, lambda *args: total(args)),
    "*": Operator("Real", 1, None, lambda *args: product(args)),
    "-": Operator("Real", 1, None, _minus),
    "to_real": Operator("Real", 1, 1, lambda x: x),
}
