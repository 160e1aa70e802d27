"""Certificates as users hold them: a checked derivation that can be read, saved and exported.

sympy and the writers are imported on first use, so that checking a file needs neither.
"""

from __future__ import annotations

import json
import os
from functools import cached_property
from numbers import Integral
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from sosproof.collector import no_cycle_collection
from sosproof.errors import CertificateError, InputError
from sosproof.kernel import files
from sosproof.kernel.claims import mismatch
from sosproof.kernel.degree import sos_degree
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import ZERO, subterms
from sosproof.kernel.theorem import Theorem
from sosproof.output import whole_file
from sosproof.proof import version1
from sosproof.syntax.printing import display_names, hidden_ranges, show_relation

if TYPE_CHECKING:
    import sympy

Path = str | os.PathLike[str]
_SHOWN = 500  # characters of a hypothesis in a message


class Certificate(Theorem):
    """A theorem with its derivation. The kernel checked each step when it was made."""

    @property
    def claim(self) -> sympy.Basic:
        """What is proved: a sympy relation, or an `And` for a chain such as 0 <= p <= 1."""
        import sympy

        from sosproof.syntax.symbolic import to_relational

        parts = [to_relational(relation) for relation in self.conclusions]
        return parts[0] if len(parts) == 1 else sympy.And(*parts, evaluate=False)

    @property
    def given(self) -> tuple[sympy.Rel, ...]:
        """The hypotheses, as sympy relations."""
        from sosproof.syntax.symbolic import to_relational

        return tuple(to_relational(relation) for relation in self.hypotheses)

    @cached_property
    def degree(self) -> int | None:
        """The SOS degree, or None if the proof cancels, splits cases or clears denominators."""
        return sos_degree(self)

    def _shown(self) -> list[list[str]]:
        """The conclusions and the hypotheses, as text."""
        parts = (self.conclusions, self.hypotheses)
        terms = sides([*self.conclusions, *self.hypotheses])
        names = display_names(terms)
        claim, given = ([show_relation(relation, names) for relation in part] for part in parts)
        return [claim, given + hidden_ranges(terms, names)]

    @property
    def statement(self) -> str:
        """The claim and its hypotheses, on one line."""
        claim, given = self._shown()
        return " and ".join(claim) + (f", given {', '.join(given)}" if given else "")

    def summary(self) -> dict[str, Any]:
        """The claim and the hypotheses as text, and the degree."""
        claim, given = self._shown()
        return {"claim": "; ".join(claim), "given": given, "degree": self.degree}

    def at(self, **sizes: int) -> Certificate:
        """The proof at given sizes, as in `at(n=3)`: an ordinary one, with its sums written out.

        A relation with free indices becomes one for each of their values.
        """
        from sosproof.proof.fixed_sizes import at_sizes

        nodes = subterms(sides([*self.conclusions, *self.hypotheses]))
        own = [term for term in nodes if term.kind == "size"]
        if (names := {n.value.name for n in own}) != sizes.keys():
            wanted = ", ".join(sorted(names)) or "none"
            raise InputError(f"Give each size of the certificate, and no other. It has: {wanted}.")
        for name, value in sizes.items():
            if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
                raise InputError(f"{name}={value!r} is not an integer from 1 up.")
        return at_sizes(self, {n: int(sizes[n.value.name]) for n in own})

    def save(self, path: Path) -> None:
        """Write the certificate as JSON, whole or not at all."""
        data = files.encode(self)
        # A file that would not open again, past a limit say, must not be written.
        from_bytes(data)
        with whole_file(path) as stream:
            stream.write(data)

    def to_text(self, *, full: bool = False) -> str:
        """The statement and its proof, to check by hand. `str` gives the same.

        A long proof is summarised, and evident steps are left out, unless `full` is true.

        >>> from sosproof.proof import rules
        >>> print(rules.rewrite(rules.square("x^2 - x*y"), "x^4 + x^2*y^2 >= 2*x^3*y").to_text())
        Claim: x⁴ + x²y² ≥ 2x³y
        Proof: LHS - RHS = x²(x - y)².
        """
        from sosproof.export.text.plain import to_text

        return to_text(self, full)

    def to_latex(self, *, full: bool = False, standalone: bool = False) -> str:
        r"""The same argument as LaTeX that needs only amsmath; a whole document if `standalone`.

        >>> from sosproof.proof import rules
        >>> r"${\alpha}^{2} \ge 0$" in rules.square("alpha").to_latex()
        True
        """
        from sosproof.export.text.latex import to_latex

        return to_latex(self, full, standalone)

    def to_lean(self, name: str | None = None) -> str:
        """A Lean 4 file, complete in itself, that proves the claim in any ordered field.

        The theorem is called `name`, or else `claim`. `sosproof.to_lean` puts several in one file.

        >>> from sosproof.proof import rules
        >>> "theorem shifted" in rules.square("x - 1").to_lean("shifted")
        True
        """
        from sosproof.export.lean.source import to_lean

        return to_lean({"claim" if name is None else name: self})

    def _repr_latex_(self) -> str:
        from sosproof.export.text.latex import to_jupyter

        return to_jupyter(self)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Certificate: {self.statement}>"

    @no_cycle_collection()
    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickling replays the proof, so the receiver's kernel checks what a worker sends.
        return _replayed, (json.dumps(files.listing(self), separators=(",", ":")),)


@no_cycle_collection()
def _replayed(listing: str) -> Certificate:
    return files.replay(json.loads(listing), Certificate)[0]


@no_cycle_collection()
def from_bytes(data: bytes) -> Certificate:
    return files.decode(data, Certificate, version1.head)


def load(path: Path) -> Certificate:
    """Read a certificate file and check every step. No code in the file is run."""
    try:
        with open(os.fspath(path), "rb") as stream:
            data = stream.read(files.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return from_bytes(data)


@no_cycle_collection()
def verify(
    certificate: Theorem | Path, claim: Any = None, given: Any = None, *, script: str | None = None
) -> Certificate:
    """Check a certificate, or a file, from its first step, and return the theorem.

    With `claim`, also check that this is what was proved, from no more than `given`. With
    `given` alone, check that the proof assumes no more. With the text of an SMT-LIB `script`,
    check that it refutes the assertions in force at some `check-sat`.
    Raises CertificateError otherwise.

    >>> from sosproof.proof import rules
    >>> proof = rules.rewrite(rules.square("x - y"), "x^2 + y^2 >= 2*x*y")
    >>> verify(proof, "2*x*y <= x^2 + y^2").degree
    2
    """
    if script is not None and (claim is not None or given is not None or type(script) is not str):
        raise InputError("A script is text, and states the claim and the hypotheses by itself.")
    if isinstance(certificate, str | os.PathLike):
        theorem = load(certificate)
    elif isinstance(certificate, Theorem):
        again: dict[Theorem, Certificate] = {}
        for step in certificate.steps():
            premises = tuple(again[premise] for premise in step.premises)
            again[step] = Certificate(step.rule, premises, step.terms, step.relations, step.name)
        theorem = again[certificate]
        stated = (certificate.conclusions, certificate.hypotheses)
        if stated != (theorem.conclusions, theorem.hypotheses):
            raise CertificateError("The certificate's steps do not prove what it states.")
    else:
        raise CertificateError(f"Expected a certificate, got {type(certificate).__name__}.")
    if claim is not None or given is not None:
        from sosproof.syntax.reading import read_problem

        # Not read with the theorem's symbols, whose sign assumptions would then count as given.
        problem = read_problem([] if claim is None else [claim], given)
        require_statement(theorem, problem.claims, problem.given)
    if script is not None:
        _require_refutation(theorem, script)
    return theorem


def _require_refutation(theorem: Certificate, script: str) -> None:
    from sosproof.syntax.smtlib.commands import queries
    from sosproof.syntax.smtlib.query import Query

    rejection = None
    for query in map(Query, list(queries(script))[::-1]):
        given = [*query.hypotheses, *query.congruences_among(theorem.hypotheses)]
        try:
            return require_statement(theorem, [Relation(ZERO, ">", ZERO)], given)
        except CertificateError as error:
            rejection = rejection or error
    raise rejection or InputError("The script has no (check-sat).")


def require_statement(theorem: Certificate, claims: list[Relation], given: list[Relation]) -> None:
    """Raise CertificateError unless the theorem gives the claims, from no more than `given`."""
    unproved, assumed = mismatch(theorem, claims, given)
    if unproved:
        proved = " and ".join(theorem._shown()[0])
        raise CertificateError(
            f"The certificate proves {proved}, not {show_relation(unproved[0])}."
        )
    if assumed:
        shown = shorten(show_relation(assumed[0]), _SHOWN)
        raise CertificateError(f"The proof assumes {shown}, which is not among those given.")
