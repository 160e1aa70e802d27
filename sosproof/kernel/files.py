"""The certificate file: JSON that lists terms, then steps. docs/file-format.md specifies it."""

import json
import re
from collections.abc import Callable
from copy import deepcopy
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from flint import fmpq, fmpz

from sosproof.errors import CertificateError, InputError
from sosproof.kernel.expansion import INPUT_WORK, Budget
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import MAX_DIGITS, Term, Variable, number, rebuild, subterms, variable
from sosproof.kernel.theorem import Theorem, sos_degree
from sosproof.syntax.printing import MAX_PRINTED_SIZE, display_names, show_relation

FORMAT, VERSION = "sosproof-certificate", 1
MAX_FILE_BYTES = 50_000_000
WORK_PER_BYTE = 400  # so that checking takes time in proportion to the file
MAX_STATEMENT_SIZE = 1_000_000
MAX_PRINTING_BYTES = 100_000_000  # held while one statement is printed

_RATIONAL = re.compile(r"(-?[0-9]+)(?:/([1-9][0-9]*))?")
_STEP_KEYS = {"rule", "premises", "terms", "relations", "name"}
_KEYS = {"format", "version", "claim", "given", "degree", "terms", "steps"}

_Step = tuple[str, tuple[Theorem, ...], tuple[Term, ...], tuple[Relation, ...], str]
Checked = TypeVar("Checked", bound=Theorem)
# Finding the degree walks the whole proof, and a head is asked for again to show or save it.
_HEADS: WeakKeyDictionary[Theorem, dict[str, Any]] = WeakKeyDictionary()


def _check_printable(terms: list[Term], names: dict[Term, str]) -> None:
    """A small file can repeat a long number or name, or nest so that its parts print at length."""
    if sum(term.size for term in terms) > MAX_STATEMENT_SIZE:
        raise InputError(f"The statement is past the limit of {MAX_STATEMENT_SIZE:,} symbols.")
    printed = [term for term in terms if term.size <= MAX_PRINTED_SIZE]
    length: dict[Term, int] = {}
    for term in subterms(printed):
        own = (
            term.value.height_bits() * 2 // 3 if term.kind == "const" else len(names.get(term, ""))
        )
        length[term] = 3 + own + sum(length[arg] for arg in term.args)
    if sum(length.values()) + sum(length[term] for term in printed) > MAX_PRINTING_BYTES:
        raise InputError("The statement is past the limit of printed size.")


def statement(theorem: Theorem, budget: Budget | None = None) -> dict[str, Any]:
    """The head of the file, for people. A reader recomputes it and demands the same."""
    if theorem not in _HEADS:
        terms = sides([*theorem.conclusions, *theorem.hypotheses])
        names = display_names(terms)
        _check_printable(terms, names)
        _HEADS[theorem] = {
            "claim": "; ".join(show_relation(each, names) for each in theorem.conclusions),
            "given": [show_relation(each, names) for each in theorem.hypotheses],
            "degree": sos_degree(theorem, budget),
        }
    return deepcopy(_HEADS[theorem])


def _encode_term(term: Term, index: dict[Term, int]) -> Any:
    if term.kind == "const":
        return str(term.value)
    if term.kind == "var":
        name, assumptions, dummy = term.value
        return ["var", name, dict(assumptions), dummy][: 4 if assumptions or dummy >= 0 else 2]
    return [term.kind, *(index[arg] for arg in term.args), *[term.value] * (term.kind == "pow")]


def encode(theorem: Theorem) -> bytes:
    """The same derivation always gives the same bytes."""
    steps = theorem.steps()
    terms = subterms(term for step in steps for term in (*step.terms, *sides(step.relations)))
    index = {term: i for i, term in enumerate(terms)}
    place = {step: i for i, step in enumerate(steps)}

    def encode_step(step: Theorem) -> dict[str, Any]:
        fields = {
            "rule": step.rule,
            "name": step.name,
            "premises": [place[premise] for premise in step.premises],
            "terms": [index[term] for term in step.terms],
            "relations": [[index[lhs], op, index[rhs]] for lhs, op, rhs in step.relations],
        }
        return {key: value for key, value in fields.items() if value}

    compact = json.JSONEncoder(separators=(",", ":")).encode
    head = {"format": FORMAT, "version": VERSION, **statement(theorem)}
    lines = [f'"{key}": {json.dumps(value)}' for key, value in head.items()]
    for key, rows in (
        ("terms", [_encode_term(term, index) for term in terms]),
        ("steps", [encode_step(step) for step in steps]),
    ):
        lines.append(f'"{key}": [\n' + ",\n".join(map(compact, rows)) + "\n]")
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def _earlier(items: list[Any], index: object) -> Any:
    if type(index) is not int or not 0 <= index < len(items):
        raise CertificateError(f"{index!r:.40} is not the number of an earlier entry.")
    return items[index]


def _decode_term(entry: Any, terms: list[Term], budget: Budget) -> Term:
    match entry:
        case str() if len(entry) > 2 * MAX_DIGITS + 2:
            raise CertificateError(f"a number is past the limit of {MAX_DIGITS:,} digits.")
        case str() if found := _RATIONAL.fullmatch(entry):
            return number(fmpq(fmpz(found[1]), fmpz(found[2] or "1")))
        case ["var", str(name)]:
            return variable(name)
        case ["var", str(name), dict(facts), dummy] if type(dummy) is int and dummy >= -1:
            if all(type(value) is bool for value in facts.values()):
                return variable(Variable(name, tuple(sorted(facts.items())), dummy))
        case ["pow", base, exponent] if type(exponent) is int and exponent >= 0:
            return _earlier(terms, base) ** exponent
        case ["add" | "mul", _, *_] | ["inv", _]:
            args = [_earlier(terms, arg) for arg in entry[1:]]
            budget.fold(args)
            return rebuild(entry[0], None, args)
    raise CertificateError("it is not a rational, a variable, or an operation on earlier terms.")


def _decode_relation(entry: Any, terms: list[Term]) -> Relation:
    match entry:
        case [lhs, str(op), rhs]:
            return Relation(_earlier(terms, lhs), op, _earlier(terms, rhs))
    raise CertificateError("a relation is [term, comparison, term].")


def _decode_step(entry: Any, terms: list[Term], steps: list[Any]) -> _Step:
    if isinstance(entry, dict) and entry.keys() <= _STEP_KEYS:
        lists = [entry.get(key, []) for key in ("premises", "terms", "relations")]
        match entry.get("rule"), entry.get("name", ""), *lists:
            case str(rule), str(name), list(premises), list(used), list(relations):
                return (
                    rule,
                    tuple(_earlier(steps, index) for index in premises),
                    tuple(_earlier(terms, index) for index in used),
                    tuple(_decode_relation(each, terms) for each in relations),
                    name,
                )
    raise CertificateError(f"a step has a rule, and no fields but {', '.join(sorted(_STEP_KEYS))}.")


def _decode_all(entries: Any, what: str, decode_one: Callable[[Any, list[Any]], Any]) -> list[Any]:
    if not isinstance(entries, list) or not entries:
        raise CertificateError(f"The file lists no {what}s.")
    done: list[Any] = []
    for entry in entries:
        try:
            done.append(decode_one(entry, done))
        except (CertificateError, InputError) as error:
            raise CertificateError(f"Failed at {what} {len(done)}: {error}") from None
    return done


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Otherwise a person could read one claim while the checker reads a later one.
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a field is given twice")
    return fields


def decode(data: bytes, kind: type[Checked]) -> Checked:
    """Replay a file's steps in the kernel, and return the last."""
    if len(data) > MAX_FILE_BYTES:
        raise CertificateError(f"The file is past the limit of {MAX_FILE_BYTES:,} bytes.")
    try:
        document = json.loads(data, object_pairs_hook=_unique_keys)
    except (ValueError, RecursionError) as error:
        raise CertificateError(f"The file is cut short, damaged or not JSON: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise CertificateError("The file is not a sosproof certificate.")
    version = document.get("version")
    if type(version) is not int or version != VERSION:
        raise CertificateError(
            f"The file has format version {version!r:.20}; this sosproof reads version {VERSION}."
        )
    if odd := sorted(document.keys() ^ _KEYS):
        raise CertificateError(f"The field {odd[0]!r:.40} is missing or unknown.")
    budget = Budget(INPUT_WORK + WORK_PER_BYTE * len(data))

    def read_term(entry: Any, done: list[Term]) -> Term:
        term = _decode_term(entry, done, budget)
        budget.fold([term])
        return term

    terms = _decode_all(document["terms"], "term", read_term)
    *_, theorem = _decode_all(
        document["steps"], "step", lambda e, done: kind(*_decode_step(e, terms, done), budget)
    )
    try:
        head = statement(theorem, budget)
    except InputError as error:
        raise CertificateError(str(error)) from None
    for key, proved in head.items():
        if document[key] != proved or type(document[key]) is not type(proved):
            raise CertificateError(
                f"The file states the {key} {document[key]!r:.200}, "
                f"but its steps give {proved!r:.200}."
            )
    return theorem
