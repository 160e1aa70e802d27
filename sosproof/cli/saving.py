"""Certificate files as outputs: what is there afterwards belongs to the problem just asked."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sosproof.cli.console import note
from sosproof.errors import CertificateError, InputError, SosproofError


def save(certificate: Any, path: Path | None) -> Path | None:
    if certificate is None or path is None:
        return None
    try:
        certificate.save(path)
    except CertificateError as error:
        raise InputError(f"The claim is proved, but {path} is not written: {error}") from error
    return path


def remove_if_stale(
    path: Path | None,
    claim: str | None = None,
    given: Sequence[str] | None = None,
    script: str | None = None,
) -> None:
    """Remove the file only if it is a certificate that checks, and is not one for this problem."""
    from sosproof import load, verify

    if path is None or not path.is_file():
        return
    try:
        theorem = load(path)
    except SosproofError:
        return
    if claim is not None or script is not None:
        with suppress(SosproofError):
            verify(theorem, claim, given, script=script)
            return
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot remove the old certificate {path}: {error.strerror}.") from error
    note(f"Removed {path}, the certificate of an earlier problem.")
