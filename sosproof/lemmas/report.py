"""Checking one statement of the catalogue, and what that finds."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sosproof.errors import CertificateError
from sosproof.lemmas.misprints import Counterexample
from sosproof.proof.certificate import Certificate, verify

Case = partial[Certificate]


@dataclass(frozen=True)
class Statement:
    """A statement of the paper, with the evidence to compute for it.

    `cases` maps the ending of a file's name to a lemma with its parameters. `degree` is the most
    that the paper allows their proofs. A statement is open unless `settled`.
    """

    slug: str
    place: str
    says: str
    cases: Mapping[str, Case] = field(default_factory=dict)
    printed: str = ""
    degree: int | None = None
    counterexample: Callable[[], Counterexample] | None = None
    exact: Callable[[], str] | None = None
    trial: Callable[[], str] | None = None
    settled: bool = True

    @property
    def verdict(self) -> str:
        return "open" if not self.settled else "corrected" if self.counterexample else "holds"


def _shown(value: Any) -> str:
    return f"({', '.join(map(_shown, value))})" if isinstance(value, list) else str(value)


@dataclass(frozen=True)
class Proved:
    """A certificate, the name of its file, and the call that made it."""

    name: str
    function: str
    parameters: dict[str, str]
    certificate: Certificate

    @property
    def arguments(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.parameters.items())


@dataclass(frozen=True)
class Report:
    statement: Statement
    proved: list[Proved]
    counterexample: Counterexample | None
    exact: str | None
    trial: str | None
    seconds: float

    @property
    def degree(self) -> int | None:
        return max((each.certificate.degree or 0 for each in self.proved), default=None)

    @property
    def evidence(self) -> list[str]:
        kinds = {
            "certificate": self.proved,
            "counterexample": self.counterexample,
            "exact check": self.exact,
            "SDP trial": self.trial,
        }
        return [kind for kind, found in kinds.items() if found]


def _prove(statement: Statement, ending: str, case: Case) -> Proved:
    certificate, most = verify(case()), statement.degree
    if certificate.degree is None or (most is not None and certificate.degree > most):
        raise CertificateError(
            f"{statement.slug}: the proof has degree {certificate.degree}; the paper's is {most}."
        )
    function = f"{case.func.__module__}.{case.func.__name__}"
    parameters = {name: _shown(value) for name, value in case.keywords.items()}
    return Proved(statement.slug + ending, function, parameters, certificate)


def check(statement: Statement) -> Report:
    """Compute all the evidence for a statement. Raises CertificateError if any of it fails."""
    logging.getLogger(__name__).info(statement.slug)
    start = time.perf_counter()
    return Report(
        statement,
        [_prove(statement, *each) for each in statement.cases.items()],
        statement.counterexample() if statement.counterexample else None,
        statement.exact() if statement.exact else None,
        statement.trial() if statement.trial else None,
        time.perf_counter() - start,
    )
