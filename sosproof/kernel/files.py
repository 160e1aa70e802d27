"""The certificate file: JSON that lists terms, then steps. docs/file-format.md specifies it."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

from flint import fmpq, fmpz

from sosproof.errors import CertificateError, InputError
from sosproof.kernel.claims import Checked
from sosproof.kernel.degree import sos_degree
from sosproof.kernel.expansion import INPUT_WORK, Budget
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import KINDS, MAX_DIGITS, Term, Variable, number, rebuild, subterms
from sosproof.kernel.theorem import Theorem

FORMAT, VERSION = "sosproof-certificate", 2
MAX_FILE_BYTES = 200_000_000
FILE_WORK, WORK_PER_BYTE = 2 * INPUT_WORK, 800  # so that checking takes time in proportion

_RATIONAL = re.compile(r"(-?[0-9]+)(?:/([1-9][0-9]*))?")
_STEP_KEYS = {"rule", "premises", "terms", "relations", "name"}
_KEYS = {"format", "version", "claim", "given", "degree", "terms", "steps"}

_Step = tuple[str, tuple[Theorem, ...], tuple[Term, ...], tuple[Relation, ...], str]
_NAMED = ("var", "size", "index", "entry")


def _encode_term(term: Term, index: dict[Term, int]) -> Any:
    """Its kind, the numbers of its arguments, and then its value."""
    if term.kind == "const":
        return str(term.value)
    value = [] if term.value is None else [term.value]
    if term.kind in _NAMED:
        name, assumptions, dummy = term.value
        value = [name, dict(assumptions), dummy][: 3 if assumptions or dummy >= 0 else 1]
    return [term.kind, *(index[arg] for arg in term.args), *value]


def listing(theorem: Theorem) -> dict[str, Any]:
    """The statement, the terms and the steps, as JSON values."""
    steps = theorem.steps()
    used = [term for step in steps for term in (*step.terms, *sides(step.relations))]
    terms = subterms([*used, *sides([*theorem.conclusions, *theorem.hypotheses])])
    index = {term: i for i, term in enumerate(terms)}
    place = {step: i for i, step in enumerate(steps)}

    def encode_relations(relations: Sequence[Relation]) -> list[Any]:
        return [[index[lhs], op, index[rhs]] for lhs, op, rhs in relations]

    def encode_step(step: Theorem) -> dict[str, Any]:
        fields = {
            "rule": step.rule,
            "name": step.name,
            "premises": [place[premise] for premise in step.premises],
            "terms": [index[term] for term in step.terms],
            "relations": encode_relations(step.relations),
        }
        return {key: value for key, value in fields.items() if value}

    return {
        "claim": encode_relations(theorem.conclusions),
        "given": encode_relations(theorem.hypotheses),
        "terms": [_encode_term(term, index) for term in terms],
        "steps": [encode_step(step) for step in steps],
    }


def encode(theorem: Theorem) -> bytes:
    """The same derivation always gives the same bytes."""
    compact = json.JSONEncoder(separators=(",", ":")).encode
    head = {"format": FORMAT, "version": VERSION, "degree": sos_degree(theorem), **listing(theorem)}
    body = {key: ",\n".join(map(compact, head.pop(key))) for key in ("terms", "steps")}
    lines = [f'"{key}": {compact(value)}' for key, value in head.items()]
    lines += [f'"{key}": [\n{rows}\n]' for key, rows in body.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def _earlier(items: list[Any], index: object) -> Any:
    if type(index) is not int or not 0 <= index < len(items):
        raise CertificateError(f"{index!r:.40} is not the number of an earlier entry.")
    return items[index]


def _decode_value(kind: str, fields: list[Any]) -> Any:
    match fields:
        case [str(name)] if kind in _NAMED:
            return Variable(name)
        case [str(name), dict(facts), dummy] if kind in _NAMED and type(dummy) is int:
            if dummy >= -1 and all(type(value) is bool for value in facts.values()):
                return Variable(name, tuple(sorted(facts.items())), dummy)
        case [str(op)] if kind == "compare":
            return op
        case [int(exponent)] if kind in ("pow", "root") and exponent >= 0:
            return exponent
        case [] if kind not in (*_NAMED, "const", "compare", "pow", "root"):
            return None
    raise CertificateError(f"it does not have the fields of a term of kind {kind}.")


def _decode_term(entry: Any, terms: list[Term], budget: Budget) -> Term:
    match entry:
        case str() if len(entry) > 2 * MAX_DIGITS + 2:
            raise CertificateError(f"a number is past the limit of {MAX_DIGITS:,} digits.")
        case str() if found := _RATIONAL.fullmatch(entry):
            return number(fmpq(fmpz(found[1]), fmpz(found[2] or "1")))
        case [str(kind), _, *_] if kind in KINDS:
            places = entry[1:2] if kind in ("pow", "root") else entry[1:]
            args = [_earlier(terms, i) for i in takewhile(lambda i: type(i) is int, places)]
            budget.fold(args)
            try:
                return rebuild(kind, _decode_value(kind, entry[1 + len(args) :]), args)
            except TypeError:
                raise CertificateError(f"{kind} does not take {len(args)} arguments.") from None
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


def parse(data: bytes) -> dict[str, Any]:
    """The fields of a file of a known version."""
    if len(data) > MAX_FILE_BYTES:
        raise CertificateError(f"The file is past the limit of {MAX_FILE_BYTES:,} bytes.")
    try:
        document = json.loads(data, object_pairs_hook=_unique_keys)
    except (ValueError, RecursionError) as error:
        raise CertificateError(f"The file is cut short, damaged or not JSON: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise CertificateError("The file is not a sosproof certificate.")
    version = document.get("version")
    if type(version) is not int or not 1 <= version <= VERSION:
        raise CertificateError(
            f"The file has format version {version!r:.20}; this sosproof reads up to {VERSION}."
        )
    if odd := sorted(document.keys() ^ _KEYS):
        raise CertificateError(f"The field {odd[0]!r:.40} is missing or unknown.")
    return document


def replay(
    document: dict[str, Any], kind: type[Checked], budget: Budget | None = None
) -> tuple[Checked, list[Term]]:
    """The last step, once the kernel has run them all, and the terms.

    Without a budget for the whole, each step has that of a step made in memory.
    """

    def read_term(entry: Any, done: list[Term]) -> Term:
        term = _decode_term(entry, done, reading)
        reading.fold([term])
        return term

    reading = budget or Budget()
    terms = _decode_all(document["terms"], "term", read_term)
    steps = _decode_all(
        document["steps"], "step", lambda e, done: kind(*_decode_step(e, terms, done), budget)
    )
    return steps[-1], terms


def decode(
    data: bytes, kind: type[Checked], version_1_head: Callable[[Checked], dict[str, Any]]
) -> Checked:
    """The theorem of a file, which must be the one that its head states.

    Version 1 states it as text, which the caller's function writes.
    """
    document = parse(data)
    budget = Budget(FILE_WORK + WORK_PER_BYTE * len(data))
    theorem, terms = replay(document, kind, budget)
    try:
        proved: dict[str, Any] = {"degree": sos_degree(theorem, budget)}
        if document["version"] == 1:
            proved |= version_1_head(theorem)
    except InputError as error:
        raise CertificateError(str(error)) from None
    for key, value in proved.items():
        if document[key] != value or type(document[key]) is not type(value):
            raise CertificateError(
                f"The file states the {key} {document[key]!r:.200}, "
                f"but its steps give {value!r:.200}."
            )
    for key, relations in (("claim", theorem.conclusions), ("given", theorem.hypotheses)):
        if key not in proved and not (
            isinstance(document[key], list)
            and tuple(_decode_relation(each, terms) for each in document[key]) == relations
        ):
            raise CertificateError(
                f"The file states the {key} of another theorem than its steps give."
            )
    return theorem
