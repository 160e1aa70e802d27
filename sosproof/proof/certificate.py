"""Certificates as users hold them: a checked derivation that can be read, saved and exported.

sympy and the writers are imported on first use, so that checking a file needs neither.
"""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sosproof.errors import CertificateError, InputError
from sosproof.kernel import files
from sosproof.kernel.relations import sides
from sosproof.kernel.theorem import Theorem, sos_degree
from sosproof.output import whole_file
from sosproof.syntax.printing import display_names, show_relation

if TYPE_CHECKING:
    import sympy

Path = str | os.PathLike[str]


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

    @property
    def statement(self) -> str:
        """The claim and its hypotheses, on one line."""
        names = display_names(sides([*self.conclusions, *self.hypotheses]))
        claim, given = (
            [show_relation(relation, names) for relation in part]
            for part in (self.conclusions, self.hypotheses)
        )
        return " and ".join(claim) + (f", given {', '.join(given)}" if given else "")

    def save(self, path: Path) -> None:
        """Write the certificate as JSON, whole or not at all."""
        data = files.encode(self)
        # A file that would not open again, past a limit say, must not be written.
        files.decode(data, Theorem)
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
        from sosproof.export.text.text import to_text

        return to_text(self, full)

    def to_latex(self, *, full: bool = False, standalone: bool = False) -> str:
        r"""The same argument as LaTeX that needs only amsmath; a whole document if `standalone`.

        >>> from sosproof.proof import rules
        >>> r"${\alpha}^{2} \ge 0$" in rules.square("alpha").to_latex()
        True
        """
        from sosproof.export.text.latex import to_latex

        return to_latex(self, full, standalone)

    def to_lean(self) -> str:
        """A Lean 4 file, complete in itself, whose last theorem is the claim in any ordered field.

        >>> from sosproof.proof import rules
        >>> "(x - 1) ^ 2 ≥ 0 :=" in rules.square("x - 1").to_lean()
        True
        """
        from sosproof.export.lean.source import to_lean

        return to_lean(self)

    def _repr_latex_(self) -> str:
        from sosproof.export.text.latex import to_jupyter

        return to_jupyter(self)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Certificate: {self.statement}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickling replays the proof, so the receiver's kernel checks what a worker sends.
        return files.decode, (files.encode(self), Certificate)


def load(path: Path) -> Certificate:
    """Read a certificate file and check every step. No code in the file is run."""
    try:
        with open(os.fspath(path), "rb") as stream:
            data = stream.read(files.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return files.decode(data, Certificate)


def verify(certificate: Theorem | Path, claim: Any = None, given: Any = ()) -> Certificate:
    """Check a certificate, or a file, from its first step, and return the theorem.

    With `claim`, also check that this is what was proved, from no more than `given`.
    Raises CertificateError otherwise.

    >>> from sosproof.proof import rules
    >>> proof = rules.rewrite(rules.square("x - y"), "x^2 + y^2 >= 2*x*y")
    >>> verify(proof, "2*x*y <= x^2 + y^2").degree
    2
    """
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
    if claim is not None:
        from sosproof.proof.matching import require_statement

        require_statement(theorem, claim, given)
    return theorem
