"""The parameters of a lemma, checked at the door and made exact."""

import numbers
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import Any

from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.terms import Term, power
from sosproof.syntax.reading import read_terms

MAX_LENGTH = 1_000  # of a vector, unless a lemma states a lower limit
MAX_POWER = 200  # of a degree or an exponent

Matrix = list[list[fmpq]]


def integer(name: str, value: Any, least: int = 1, most: int = MAX_POWER) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name}={value!r:.40} must be an integer of at least {least}.")
    if int(value) > most:
        raise InputError(f"{name}={value} is past the limit of {most:,}.")
    return int(value)


def even(name: str, value: Any, least: int = 2, most: int = MAX_POWER) -> int:
    if (checked := integer(name, value, least, most)) % 2:
        raise InputError(f"{name}={value} is odd, but the lemma needs an even {name}.")
    return checked


def entries(name: str, values: Any, most: int = MAX_LENGTH) -> list[Any]:
    """The items of a list, tuple, array, sympy vector or generator."""
    iterable = isinstance(values, Iterable) or hasattr(values, "__getitem__")
    if not iterable or isinstance(values, str | bytes | Mapping | Set) or _is_scalar(values):
        raise InputError(f"{name} must be a list of entries, got {type(values).__name__}.")
    items = list(islice(values, most + 1))
    if not items:
        raise InputError(f"{name} is empty; it needs at least one entry.")
    if len(items) > most:
        raise InputError(f"{name} is past the limit of {most:,} entries.")
    return items


def _is_scalar(value: Any) -> bool:
    return getattr(value, "shape", None) == ()


def vectors(most: int = MAX_LENGTH, **named: Any) -> list[list[Term]]:
    """Vectors of polynomials, of one length. A name in a text means the symbol of that name."""
    lists = [entries(name, values, most) for name, values in named.items()]
    if len({len(each) for each in lists}) > 1:
        lengths = ", ".join(f"{name} has {len(each)}" for name, each in zip(named, lists))
        raise InputError(f"The vectors must have the same number of entries, but {lengths}.")
    terms = iter(read_terms([value for each in lists for value in each]))
    result = [[next(terms) for _ in each] for each in lists]
    for name, vector in zip(named, result):
        for index, term in enumerate(vector):
            if term.fractional:
                raise InputError(f"{name}[{index}] divides by a variable; it must be a polynomial.")
    return result


def check_power(terms: Iterable[Term], exponent: int) -> None:
    """Refuse powers past the limits of degree or digits, before a long proof is built for them."""
    for term in terms:
        power(term, exponent)


def rationals(name: str, values: Any) -> list[fmpq]:
    terms = read_terms(entries(name, values))
    if any(term.kind != "const" for term in terms):
        raise InputError(f"{name} must be rational, but it holds a variable.")
    return [term.value for term in terms]


def rational(name: str, value: Any, least: int | None = 0) -> fmpq:
    (exact,) = rationals(name, [value])
    if least is not None and exact < least:
        raise InputError(f"{name}={exact} must be at least {least}.")
    return exact


def positive(name: str, value: Any) -> fmpq:
    if (exact := rational(name, value, None)) <= 0:
        raise InputError(f"{name}={exact} must be positive.")
    return exact


def matrix(name: str, values: Any, most: int = MAX_LENGTH) -> Matrix:
    """The rows of nested lists, an array or a sympy matrix."""
    nested = values.tolist() if getattr(values, "is_Matrix", False) else values
    rows = [entries(f"A row of {name}", row, most) for row in entries(name, nested, most)]
    if len({len(row) for row in rows}) > 1:
        raise InputError(f"The rows of {name} must all have the same length.")
    return [rationals(name, row) for row in rows]


def multi_index(name: str, values: Any, most: int) -> list[int]:
    """Exponents whose sum is between 1 and `most`."""
    exponents = [integer(f"An entry of {name}", value, 0) for value in entries(name, values)]
    integer(f"|{name}|", sum(exponents), 1, most)
    return exponents
