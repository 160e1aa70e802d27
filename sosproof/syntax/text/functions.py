"""What each function of the text means. A new one is a row of `_FUNCTIONS`."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.algebraic import real_root
from sosproof.kernel.expansion import INPUT_WORK, Budget, expand
from sosproof.kernel.terms import Term, algebraic, apply, number, total, variables_of
from sosproof.syntax.constants import MAX_ALGEBRAIC_DEGREE, cosine, numbered_root
from sosproof.syntax.drafts import Node, Series, equivalent, folded, is_truth, node, raised
from sosproof.syntax.matrices import check_square
from sosproof.syntax.printing import show


class Bracketed(NamedTuple):
    """The limits of a sum, or the rows of a matrix."""

    items: Sequence[Any]


def integer_combination(angle: Node, with_pi: bool = False) -> dict[Term, fmpq]:
    """The multiple of each variable in an angle. With `with_pi`, pi is the number."""
    if isinstance(angle, Term) and not angle.kinds:
        variables = variables_of([angle])
        (poly,) = expand([angle], variables, Budget(INPUT_WORK))
        if all(sum(monomial) == 1 for monomial in poly.monoms()):
            times = {variables[list(monomial).index(1)]: c for monomial, c in poly.terms()}
            turns = {x: 2 * c for x, c in times.items() if with_pi and _is_pi(x)}
            if len(turns) == len(times) == 1 or all(c.q == 1 for c in (times | turns).values()):
                return times
    shown = show(angle) if isinstance(angle, Term) else "an entry or a sum"
    raise InputError(
        f"sin and cos of {shown} are not supported: an angle is an integer combination of "
        "variables, plus a multiple of pi/2. For x/2, write x = 2*t."
    )


def _is_pi(term: Term) -> bool:
    return term.value.name in ("pi", "π")


def _on_circle(quarters: int, angle: Node) -> Term:
    """The sine of the angle plus some quarter turns."""
    times = integer_combination(angle, with_pi=True)
    assert isinstance(angle, Term)
    turns = [c for x, c in times.items() if _is_pi(x)]
    if len(turns) == len(times):
        return cosine(sum(turns) + fmpq(quarters - 1, 2))
    if turns:
        quarters += int(2 * sum(turns))
        angle = total(c * x for x, c in times.items() if not _is_pi(x))
    value = apply("cos" if quarters % 2 else "sin", angle)
    return value if quarters % 4 < 2 else -value


def _rational(value: Node) -> fmpq:
    if value.kind != "const":
        raise InputError("An algebraic number is given by a polynomial and rational numbers.")
    return value.value


def _coefficients(poly: Node) -> list[fmpq]:
    variables = variables_of([poly]) if isinstance(poly, Term) and not poly.kinds else []
    if not isinstance(poly, Term) or len(variables) != 1 or poly.degree > MAX_ALGEBRAIC_DEGREE:
        raise InputError(
            "An algebraic number is the root of a polynomial in one variable, of degree at most "
            f"{MAX_ALGEBRAIC_DEGREE}."
        )
    (expanded,) = expand([poly], variables, Budget(INPUT_WORK))
    return [expanded[k,] for k in range(poly.degree + 1)]


def _numbered_root(poly: Node, place: Node) -> Term:
    if _rational(place).q != 1:
        raise InputError("The roots of a polynomial are numbered by integers.")
    return numbered_root(_coefficients(poly), int(place.value))


def _root_between(poly: Node, low: Node, high: Node) -> Term:
    coefficients, ends = _coefficients(poly), (_rational(low), _rational(high))
    real_root(coefficients, *ends)  # refuses an interval that does not isolate one
    return algebraic(*map(number, [*ends, *coefficients]))


def _root(base: Node, order: Node) -> Node:
    return raised(base, node("inv", None, order))


def _quotient(top: Node, bottom: Node) -> Node:
    return node("mul", None, top, node("inv", None, bottom))


def _is_number(value: Any) -> bool:
    return not isinstance(value, Bracketed) and not is_truth(value)


def _series(fold: str, body: Any, *limits: Any) -> Node:
    for each in limits:
        items = each.items if isinstance(each, Bracketed) else ()
        if len(items) != 3 or not all(map(_is_number, [body, *items])) or items[0].kind != "var":
            raise InputError("A sum is written like Sum(x[i]^2, (i, 1, n)).")
        body = node("series", Series(fold, items[0].value), body, *items[1:])
    return body


def _psd(matrix: Any) -> Node:
    listed = matrix.items if isinstance(matrix, Bracketed) else ()
    rows = [row.items if isinstance(row, Bracketed) else () for row in listed]
    check_square(rows)
    if not all(_is_number(each) for row in rows for each in row):
        raise InputError("The entries of a matrix are polynomials.")
    return node("psd", len(rows), *(each for row in rows for each in row))


class _Function(NamedTuple):
    make: Callable[..., Any]
    least: int = 1
    most: float = 1
    accepts: Callable[[Any], bool] = _is_number


def _is_relation(value: Any) -> bool:
    return not isinstance(value, Bracketed) and is_truth(value)


def _anything(_: Any) -> bool:
    return True


_COMPARISONS = {"Eq": "==", "Ne": "!=", "Ge": ">=", "Gt": ">", "Le": "<=", "Lt": "<"}
_FUNCTIONS = {
    **{name: _Function(partial(node, "compare", op), 2, 2) for name, op in _COMPARISONS.items()},
    "And": _Function(lambda *args: folded("and", args), 1, math.inf, _is_relation),
    "Or": _Function(lambda *args: folded("or", args), 1, math.inf, _is_relation),
    "Not": _Function(partial(node, "not", None), 1, 1, _is_relation),
    "Implies": _Function(partial(node, "implies", None), 2, 2, _is_relation),
    "Equivalent": _Function(equivalent, 2, math.inf, _is_relation),
    "sqrt": _Function(partial(node, "root", 2)),
    "cbrt": _Function(partial(node, "root", 3)),
    "fourth root": _Function(partial(node, "root", 4)),
    "root": _Function(_root, 2, 2),
    **dict.fromkeys(["frac", "Rational"], _Function(_quotient, 2, 2)),
    **dict.fromkeys(["abs", "Abs"], _Function(partial(node, "abs", None))),
    **dict.fromkeys(["min", "Min"], _Function(lambda *args: folded("min", args), 2, math.inf)),
    **dict.fromkeys(["max", "Max"], _Function(lambda *args: folded("max", args), 2, math.inf)),
    "sin": _Function(partial(_on_circle, 0)),
    "cos": _Function(partial(_on_circle, 1)),
    "CRootOf": _Function(_numbered_root, 2, 2),
    "root_between": _Function(_root_between, 3, 3),
    "Sum": _Function(partial(_series, "add"), 2, math.inf, _anything),
    "Product": _Function(partial(_series, "mul"), 2, math.inf, _anything),
    "KroneckerDelta": _Function(partial(node, "kronecker", None), 2, 2),
    "inner product": _Function(partial(node, "inner", None), 2, 2),
    "expectation": _Function(partial(node, "expectation", None)),
    **dict.fromkeys(["bars", "norm"], _Function(lambda vector: vector)),
    "psd": _Function(_psd, 1, 1, _anything),
    "Matrix": _Function(lambda rows: rows, 1, 1, _anything),
    "list": _Function(lambda *items: Bracketed(items), 1, math.inf, _anything),
}


def applied(name: str, args: Sequence[Any]) -> Any:
    make, least, most, accepts = _FUNCTIONS[name]
    if not least <= len(args) <= most:
        count = f"{least} or more" if most > least else str(least)
        raise InputError(f"{name} takes {count} argument{'s' * (most > 1)}, not {len(args)}.")
    if not all(map(accepts, args)):
        raise InputError(f"{name} takes {'numbers' if accepts is _is_number else 'relations'}.")
    return make(*args)
