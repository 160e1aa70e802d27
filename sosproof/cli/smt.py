"""The command `smt`, which answers an SMT-LIB script as a solver does."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sosproof.cli.claims import describe, searching, timeout_option
from sosproof.cli.console import json_option, note, print_json
from sosproof.cli.paths import check_output
from sosproof.cli.problems import read_text
from sosproof.cli.saving import remove_if_stale, save
from sosproof.errors import InputError
from sosproof.syntax.smtlib.commands import CHECKS, MAX_CHARACTERS, read_commands

if TYPE_CHECKING:
    from sosproof.prover.session import Session


def read_script(path: Path) -> str:
    return read_text(path, MAX_CHARACTERS)


def _record(session: "Session") -> dict[str, Any]:
    from sosproof.prover.results import as_text

    result = session.results[-1]
    values = (result.model or {}).items()
    return {
        "status": result.status,
        "reason": result.reason,
        "model": result.model
        and {name: x if isinstance(x, bool) else as_text(x) for name, x in values},
        "certificate": describe(result.certificate),
    }


@click.command()
@click.argument("file", type=Path)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="CERTIFICATE",
    help='Save the certificate of the last "unsat".',
)
@timeout_option
@json_option
def smt(file: Path, output: Path | None, timeout: float, as_json: bool) -> None:
    """Answer an SMT-LIB script in the logic QF_NRA, as a solver does.

    Each check-sat prints sat, unsat or unknown, and the exit status is 0 for all three.

    \b
    Examples:
      sosproof smt problem.smt2 -o proof.json
      sosproof verify proof.json --script problem.smt2
    """
    check_output(output)
    from sosproof.prover.session import Session, error_response

    session, records = Session(timeout), []
    try:
        for command in read_commands(text := read_script(file)):
            with searching("Checking") if command.name in CHECKS else nullcontext():
                response = session.respond(command)
            if as_json:
                records += [_record(session)] if command.name in CHECKS else []
            elif response is not None:
                click.echo(response)
                if command.name in CHECKS and (reason := session.results[-1].reason):
                    note(f"; {reason}")
        session.close()
    except InputError as error:
        if not as_json:
            click.echo(error_response(error))
        raise
    proofs = [result.certificate for result in session.results if result.certificate]
    if not save(proofs[-1] if proofs else None, output):
        remove_if_stale(output, script=text)
    if as_json:
        print_json(records)
