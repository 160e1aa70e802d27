"""Checking one statement of the catalogue, and what that finds."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sosproof.errors import CertificateError
from sosproof.kernel.relations import sides
from sosproof.kernel.terms import ONE, Term, entry, index, subterms, variables_of
from sosproof.lemmas.examples import MODEL, Example, point
from sosproof.lemmas.misprints import Misprint
from sosproof.proof.certificate import Certificate, verify
from sosproof.proof.rules import lemma, substitute
from sosproof.syntax.printing import show, show_relation

Case = partial[Certificate]
ALL_DIMENSIONS = "all dimensions"


@dataclass(frozen=True)
class Statement:
    """A statement of the paper, with the evidence to compute for it.

    `cases` maps the ending of a file's name to a lemma with its parameters, and those lemmas prove
    the statement; `weaker` ones prove only a part. Their hypotheses must hold at `example`.
    `degree` is the most that the paper allows a proof, in the arrays `unknowns` if there are any.
    """

    slug: str
    place: str
    says: str
    cases: Mapping[str, Case] = field(default_factory=dict)
    printed: str = ""
    degree: int | None = None
    counterexample: Callable[[], Misprint] | None = None
    exact: Callable[[], str] | None = None
    trial: Callable[[], str] | None = None
    weaker: Mapping[str, Case] = field(default_factory=dict)
    unknowns: tuple[str, ...] = ()
    example: Example = field(default_factory=lambda: MODEL)

    @property
    def files(self) -> dict[str, Case]:
        """Each lemma, by the name of its certificate's file."""
        return {self.slug + ending: case for ending, case in {**self.cases, **self.weaker}.items()}


def _shown(value: Any) -> str:
    return f"({', '.join(map(_shown, value))})" if isinstance(value, list) else str(value)


@dataclass(frozen=True)
class Proved:
    """A certificate, its file's name, the call that made it, and its degree in the unknowns."""

    name: str
    function: str
    parameters: dict[str, str]
    certificate: Certificate
    degree: int
    is_whole: bool  # whether it is of the statement, and not of a weaker one

    @property
    def arguments(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.parameters.items())

    @property
    def scope(self) -> str:
        """All dimensions if the claim has a symbolic size and no entry at a number."""
        terms = sides(self.certificate.conclusions)
        fixed = variables_of(terms)
        if any("size" in term.kinds for term in terms) and all(x.kind == "var" for x in fixed):
            return ALL_DIMENSIONS
        return f"variables {', '.join(sorted(map(show, fixed)))}"


@dataclass(frozen=True)
class Report:
    statement: Statement
    proved: list[Proved]
    counterexample: Misprint | None
    exact: str | None
    trial: str | None
    seconds: float

    @property
    def verdict(self) -> str:
        if not any(each.is_whole for each in self.proved):
            return "open"
        return "corrected" if self.counterexample else "holds"

    @property
    def scope(self) -> str:
        """That of the narrowest certificate. One with no parameters is a step about numbers."""
        scopes = [each.scope for each in self.proved if each.parameters]
        scopes = scopes or [each.scope for each in self.proved] or ["no certificate"]
        return next((scope for scope in scopes if scope != ALL_DIMENSIONS), ALL_DIMENSIONS)

    @property
    def degree(self) -> int | None:
        return max((each.degree for each in self.proved), default=None)

    @property
    def evidence(self) -> list[str]:
        kinds = {
            "certificate": self.proved,
            "counterexample": self.counterexample,
            "exact check": self.exact,
            "SDP trial": self.trial,
        }
        return [kind for kind, found in kinds.items() if found]


def _whole(term: Term) -> Term:
    """A variable, or the key that stands for all of an entry's array."""
    places = [index(f"i{axis}", i.args[0]) for axis, i in enumerate(term.args)]
    return entry(term.value, *places) if places else term


def degree_in(certificate: Certificate, unknowns: tuple[str, ...]) -> int | None:
    """The SOS degree once all other symbols are numbers, as they are to a pseudo-distribution."""
    if not unknowns:
        return certificate.degree
    nodes = subterms(sides([*certificate.conclusions, *certificate.hypotheses]))
    symbols = [term for term in nodes if term.kind in ("var", "entry")]
    images = {_whole(term): ONE for term in symbols if term.value.name not in unknowns}
    facts = certificate.premises if certificate.rule == "lemma" else [certificate]
    return lemma(*(substitute(fact, images) for fact in facts)).degree


def _prove(statement: Statement, name: str, case: Case) -> Proved:
    certificate, most = verify(case()), statement.degree
    degree = degree_in(certificate, statement.unknowns)
    if degree is None or (most is not None and degree > most):
        raise CertificateError(f"{name}: the proof has degree {degree}; the paper's is {most}.")
    values = point(statement.example, certificate.hypotheses)
    for each in certificate.hypotheses:
        if not each.holds_at(values):
            raise CertificateError(f"{name}: the example does not meet {show_relation(each)}.")
    function = f"{case.func.__module__}.{case.func.__name__}"
    parameters = {key: _shown(value) for key, value in case.keywords.items()}
    return Proved(name, function, parameters, certificate, degree, case in statement.cases.values())


def check(statement: Statement) -> Report:
    """Compute all the evidence for a statement. Raises CertificateError if any of it fails."""
    logging.getLogger(__name__).info(statement.slug)
    start = time.perf_counter()
    return Report(
        statement,
        [_prove(statement, *each) for each in statement.files.items()],
        statement.counterexample() if statement.counterexample else None,
        statement.exact() if statement.exact else None,
        statement.trial() if statement.trial else None,
        time.perf_counter() - start,
    )
