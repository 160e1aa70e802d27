"""The commands `verify` and `export`, which load no solver."""

import sys
from pathlib import Path
from typing import Any

import click

from sosproof.cli.claims import describe
from sosproof.cli.console import BAD_INPUT, DONE, REFUTED, json_option, note, print_json, working
from sosproof.cli.smt import read_script
from sosproof.errors import CertificateError, InputError

_STATUSES = {"verified": DONE, "rejected": REFUTED, "error": BAD_INPUT}


def _check(
    file: Path, claim: str | None, given: tuple[str, ...], script: str | None
) -> dict[str, Any]:
    from sosproof import verify

    try:
        with working(f"Checking {file}"):
            theorem = verify(file, claim, given or None, script=script)
    except (CertificateError, InputError) as error:
        status = "rejected" if isinstance(error, CertificateError) else "error"
        return {"status": status, "file": str(file), "reason": str(error)}
    return {"status": "verified", **(describe(theorem, file) or {}), "statement": theorem.statement}


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option("--claim", help="Also check that this is what each file proves.")
@click.option(
    "-g", "--given", multiple=True, metavar="G", help="A hypothesis that the proof may use."
)
@click.option(
    "--script", type=Path, metavar="FILE", help="Also check that each refutes this SMT-LIB script."
)
@json_option
def verify(
    files: tuple[Path, ...],
    claim: str | None,
    given: tuple[str, ...],
    script: Path | None,
    as_json: bool,
) -> None:
    """Check certificate files, and print what each proves.

    \b
    Examples:
      sosproof verify proof.json certificates/*.json
      sosproof verify proof.json --claim "x^3 >= 1" --given "x >= 1"
      sosproof verify proof.json --script problem.smt2
    """
    records, text = [], script and read_script(script)
    for file in files:
        records.append(record := _check(file, claim, given, text))
        if record["status"] != "verified":
            note(f"{file}: {record['status']}: {record['reason']}")
        elif not as_json:
            degree = "" if record["degree"] is None else f" (SOS degree {record['degree']})"
            proved = f"refutes {script}" if script else f"proves {record['statement']}{degree}"
            click.echo(f"{file}: {proved}")
    if as_json:
        print_json(records)
    sys.exit(max(_STATUSES[record["status"]] for record in records))


@click.command()
@click.argument("file", type=Path)
@click.option(
    "--to",
    "language",
    type=click.Choice(["lean", "latex", "text"], case_sensitive=False),
    required=True,
    help="Lean 4, LaTeX, or text to check by hand.",
)
@click.option("--full", is_flag=True, help="In LaTeX or text, write out every step.")
@click.option("--fragment", is_flag=True, help="In LaTeX, leave out the document around the proof.")
@json_option
def export(file: Path, language: str, full: bool, fragment: bool, as_json: bool) -> None:
    """Write a certificate's proof as Lean, LaTeX or text.

    The file is checked first, and the proof goes to standard output.

    \b
    Examples:
      sosproof export proof.json --to lean > Proof.lean
      sosproof export proof.json --to latex > proof.tex
    """
    from sosproof import load

    with working(f"Exporting {file}"):
        theorem = load(file)
        if language == "latex":
            text = theorem.to_latex(full=full, standalone=not fragment)
        else:
            text = theorem.to_lean() if language == "lean" else theorem.to_text(full=full)
    if as_json:
        print_json({"status": "verified", "file": str(file), "format": language, "text": text})
    else:
        click.echo(text.rstrip("\n"))
