"""The parameters of a lemma, checked at the door and made exact."""

import numbers
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import Any

import sympy
from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.terms import Term, index, number, power, subterms, symbolic_size
from sosproof.lemmas.ranges import IndexRange, ListedRange, SymbolicRange
from sosproof.syntax.reading import read_terms
from sosproof.syntax.symbolic import from_symbol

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
    if not iterable or isinstance(values, bytes | Mapping | Set) or _is_single(values):
        raise InputError(f"{name} must be a list of entries, got {type(values).__name__}.")
    items = list(islice(values, most + 1))
    if not items:
        raise InputError(f"{name} is empty; it needs at least one entry.")
    if len(items) > most:
        raise InputError(f"{name} is past the limit of {most:,} entries.")
    return items


def _is_single(value: Any) -> bool:
    """Whether it is one expression, which may still stand for a vector of symbolic size."""
    if isinstance(value, sympy.Expr):
        return not value.is_Matrix
    return (
        isinstance(value, str | Term | numbers.Number | fmpq) or getattr(value, "shape", None) == ()
    )


def _polynomials(lists: Mapping[str, list[Any]], known: Iterable[Term] = ()) -> list[list[Term]]:
    """Read together, so that a name in a text means the symbol of that name."""
    terms = iter(read_terms([value for each in lists.values() for value in each], known))
    result = [[next(terms) for _ in each] for each in lists.values()]
    for name, vector in zip(lists, result):
        for place, term in enumerate(vector):
            if term.fractional:
                raise InputError(f"{name}[{place}] divides by a variable; it must be a polynomial.")
    return result


def _lists(named: Mapping[str, Any], most: int) -> dict[str, list[Any]]:
    lists = {name: entries(name, values, most) for name, values in named.items()}
    if len({len(each) for each in lists.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(each)}" for name, each in lists.items())
        raise InputError(f"The vectors must have the same number of entries, but {lengths}.")
    return lists


def vectors(most: int = MAX_LENGTH, **named: Any) -> list[list[Term]]:
    """Lists of polynomials, of one length."""
    return _polynomials(_lists({name: _spelled(name, v, most) for name, v in named.items()}, most))


def _extents(value: Any) -> dict[Any, tuple[Any, Any]]:
    """The first value and the length of each free index that a sympy shape or range bounds."""
    found: dict[Any, tuple[Any, Any]] = {}
    for each in value.atoms(sympy.Indexed) if isinstance(value, sympy.Expr) else ():
        for axis, i in enumerate(each.indices):
            ranged = isinstance(i, sympy.Idx) and i.upper is not None
            if i in value.free_symbols and (ranged or each.base.shape):
                extent = (i.lower, i.upper - i.lower + 1) if ranged else (1, each.base.shape[axis])
                if found.setdefault(i, extent)[1] != extent[1]:
                    raise InputError(f"The index {i} runs over two lengths in {value}.")
    return found


def _spelled(name: str, value: Any, most: int) -> Any:
    """An `IndexedBase` as its entry at an index, and a vector of numeric length as a list."""
    if isinstance(value, sympy.IndexedBase):
        if len(value.shape or ()) > 1:
            raise InputError(f"{name} has {len(value.shape)} axes, but a vector has one.")
        value = value[sympy.Symbol("i")]
    match list(_extents(value).items()):
        case [(i, (first, length))] if length.is_Integer:
            places = range(integer(f"The length of {name}", int(length), 1, most))
            return [value.subs(i, first + k) for k in places]
    return value


def _sized_indices(values: Iterable[Any]) -> list[Term]:
    extents = [each for value in values for each in _extents(value).items()]
    if bad := [length for _, (_, length) in extents if not length.is_Symbol]:
        raise InputError(f"A symbolic length must be one symbol, not {bad[0]}.")
    if len(lengths := sorted({str(length) for _, (_, length) in extents})) > 1:
        raise InputError(f"The vectors must have one length, but have {' and '.join(lengths)}.")
    return [
        index(from_symbol(i).value, symbolic_size(from_symbol(n).value)) for i, (_, n) in extents
    ]


def _at_one_index(named: Mapping[str, Term]) -> tuple[SymbolicRange, list[list[Term]]]:
    """A number stands for that number at every index."""
    indices = [i for term in named.values() for i in term.free]
    for name, term in named.items():
        if len(term.free) != 1 and not (indices and term.kind == "const"):
            raise InputError(
                f"{name} must be a list of entries, or an expression in one free index such as "
                f"x[i], but it has {len(term.free)} free indices."
            )
    if len(sizes := {i.args[0] for i in indices}) > 1:
        lengths = " and ".join(sorted(size.value.name for size in sizes))
        raise InputError(f"The vectors must have one length, but have {lengths}.")
    own = [SymbolicRange(next(iter(term.free), indices[0])) for term in named.values()]
    common = SymbolicRange(indices[0])
    return common, [[each.at(term, common.index)] for each, term in zip(own, named.values())]


def ranged(
    most: int = MAX_LENGTH, scalars: Mapping[str, Any] | None = None, **named: Any
) -> tuple[IndexRange, list[list[Term]]]:
    """Vectors that are all listed or all symbolic, and the range of their index.

    Each of the `scalars` follows them, as a list of one polynomial.
    """
    named = {name: _spelled(name, value, most) for name, value in named.items()}
    extra = {name: [value] for name, value in (scalars or {}).items()}
    if not all(map(_is_single, named.values())):
        if single := [name for name, value in named.items() if _is_single(value)]:
            raise InputError(f"{single[0]} must be a list of entries, as the other vectors are.")
        terms = _polynomials(_lists(named, most) | extra)
        return ListedRange(len(terms[0])), terms
    lists = {name: [value] for name, value in named.items()}
    terms = _polynomials(lists | extra, _sized_indices(named.values()))
    for name, (term,) in zip(extra, terms[len(named) :]):
        if term.free:
            raise InputError(f"{name} has a free index, but it must be the same for all entries.")
    over, found = _at_one_index({name: term for name, (term,) in zip(named, terms)})
    return over, found + terms[len(named) :]


def is_name(value: Any) -> bool:
    return isinstance(value, str | sympy.Symbol | sympy.IndexedBase)


def symbol_name(name: str, value: Any, taken: str) -> str:
    """The name of a size or an array, which must not be among the words of `taken`."""
    if not (text := str(value)).isidentifier() or text in taken.split():
        raise InputError(
            f"{name}={text!r:.40} must be a name other than {taken.replace(' ', ', ')}."
        )
    return text


def names_in(terms: Iterable[Term]) -> set[str]:
    return {term.value.name for term in subterms(terms) if term.kind in ("var", "entry")}


def avoid(name: str, terms: Iterable[Term], taken: str) -> None:
    """Refuse a symbol to which the statement gives another meaning."""
    if used := names_in(terms) & set(taken.split()):
        raise InputError(f"{name} has the symbol {min(used)}, which the statement uses. Rename it.")


def dimension(n: Any, most: int, taken: str) -> IndexRange:
    """A number of entries, or the name of a size."""
    if is_name(n):
        return SymbolicRange.named(symbol_name("n", n, taken))
    return ListedRange(integer("n", n, 1, most))


def parameter(name: str, value: Any, least: int = 0) -> Term:
    """A rational of at least `least`, or a symbol."""
    (term,) = read_terms(entries(name, [value]))
    return term if term.kind == "var" else number(rational(name, value, least))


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
