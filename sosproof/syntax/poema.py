"""The POEMA format: a polynomial optimisation problem as JSON.

A term is `[coefficient]`, `[coefficient, exponents]` or `[coefficient, exponents, variables]`, with
the variables numbered from 1. A number means the decimal that is written.
"""

import json
from decimal import Decimal
from typing import Any, NamedTuple

from flint import fmpq

from sosproof.collector import no_cycle_collection
from sosproof.errors import InputError
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import MAX_DIGITS, ZERO, Term, number, product, total, variable
from sosproof.syntax.reading import MAX_VARIABLES

_COMPARISONS = {">=0": ">=", "<=0": "<=", "=0": "==", "==0": "==", ">0": ">", "<0": "<"}


class Optimisation(NamedTuple):
    """To minimise `objective`. If the file asks for a maximum, that is its own, `negated`."""

    objective: Term
    given: list[Relation]
    negated: bool


def _field(record: Any, name: str, kind: Any) -> Any:
    if not isinstance(record, dict) or not isinstance(record.get(name), kind):
        raise InputError(f'The field "{name}" is missing, or not of the POEMA format.')
    return record[name]


def _rational(value: Any) -> fmpq:
    match value:
        case int() if not isinstance(value, bool):
            return fmpq(value)
        case Decimal() if abs(value.adjusted()) <= MAX_DIGITS:
            return fmpq(*value.as_integer_ratio())
        case {"num": int(top), "den": int(bottom)} if bottom:  # as Julia writes a fraction
            return fmpq(top, bottom)
    raise InputError(f"{value!s:.40} is not a finite real number within the limit of size.")


def _polynomial(record: Any, variables: list[Term]) -> Term:
    parts = []
    exponents: list[Any]
    for term in _field(_field(record, "polynomial", dict), "terms", list):
        match term:
            case [coefficient]:
                exponents, places = [], []
            case [coefficient, list(exponents)]:
                places = [*range(1, len(exponents) + 1)]
            case [coefficient, list(exponents), list(places)] if len(places) == len(exponents):
                pass
            case _:
                raise InputError("A term is not [coefficient, exponents, variables].")
        factors = [number(_rational(coefficient))]
        for exponent, place in zip(exponents, places):
            if type(place) is not int or not 1 <= place <= len(variables):
                raise InputError(f"There is no variable {place!s:.40} among {len(variables)}.")
            if type(exponent) is not int or exponent < 0:
                raise InputError(f"The exponent {exponent!s:.40} is not a nonnegative integer.")
            factors += [variables[place - 1] ** exponent] if exponent else []
        parts.append(product(factors))
    return total(parts)


def _relations(record: Any, variables: list[Term]) -> list[Relation]:
    poly = _polynomial(record, variables)
    match _field(record, "set", str | list):
        case str(text) if op := _COMPARISONS.get(text.replace(" ", "")):
            return [Relation(poly, op, ZERO)]
        case [low, high]:
            ends = zip((low, high), (">=", "<="))
            return [
                Relation(poly, op, number(_rational(end))) for end, op in ends if end is not None
            ]
    raise InputError(f'The set {record["set"]!s:.40} is not ">=0", "<=0", "=0" or [low, high].')


def _variables(document: dict[str, Any]) -> list[Term]:
    named = "variables" in document
    count = len(_field(document, "variables", list)) if named else _field(document, "nvar", int)
    if count > MAX_VARIABLES:
        raise InputError(f"{count:,} variables are past the limit of {MAX_VARIABLES:,}.")
    names = document["variables"] if named else [f"x{i + 1}" for i in range(count)]
    if not all(name and isinstance(name, str) for name in names) or len(set(names)) < count:
        raise InputError("Each variable needs a name of its own.")
    return list(map(variable, names))


@no_cycle_collection()
def read_poema(data: str | bytes) -> Optimisation:
    """The problem that a file's contents state."""
    try:
        document = json.loads(data, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(f"It is cut short, damaged or not JSON: {error}.") from None
    if (kind := _field(document, "type", str)) != "polynomial":
        raise InputError(f'Its type is {kind!r:.40}; only "polynomial" problems can be bounded.')
    variables, given = _variables(document), []
    constraints = _field(document, "constraints", list) if document.get("constraints") else []
    for count, record in enumerate(constraints, 1):
        try:
            given += _relations(record, variables)
        except InputError as error:
            raise InputError(f"Constraint {count}: {error}") from None
    goal = _field(document, "objective", dict)
    if (sense := _field(goal, "set", str)) not in ("inf", "sup"):
        raise InputError(f'The objective\'s set is {sense!r:.40}, not "inf" or "sup".')
    objective = _polynomial(goal, variables)
    return Optimisation(-objective if sense == "sup" else objective, given, sense == "sup")
