"""The commands `verify` and `export`, which load no solver."""

import sys
from collections import Counter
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
    records, text = [], read_script(script) if script else None
    for file in files:
        records.append(record := _check(file, claim, given, text))
        if record["status"] != "verified":
            note(f"{file}: {record['status']}: {record['reason']}")
        elif not as_json:
            degree = "" if record["degree"] is None else f" (SOS degree {record['degree']})"
            proved = (
                f"refutes a check-sat of {script}"
                if script
                else f"proves {record['statement']}{degree}"
            )
            click.echo(f"{file}: {proved}")
    if as_json:
        print_json(records)
    sys.exit(max(_STATUSES[record["status"]] for record in records))


def _theorem_names(files: tuple[Path, ...], names: tuple[str, ...]) -> list[str]:
    if names and len(names) != len(files):
        raise InputError(f"Give one --name for each file: {len(files)}, not {len(names)}.")
    chosen = list(names) or ([file.stem for file in files] if files[1:] else ["claim"])
    for name, count in Counter(chosen).items():
        if count > 1:
            raise InputError(f"{count} theorems would be called {name!r}. Give each a --name.")
    return chosen


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option(
    "--to",
    "language",
    type=click.Choice(["lean", "latex", "text"], case_sensitive=False),
    required=True,
    help="Lean 4, LaTeX, or text to check by hand.",
)
@click.option(
    "--name",
    "names",
    multiple=True,
    help="In Lean, the theorem's name; once for each file. Several are named after their files.",
)
@click.option("--full", is_flag=True, help="In LaTeX or text, write out every step.")
@click.option("--fragment", is_flag=True, help="In LaTeX, leave out the document around the proof.")
@json_option
def export(
    files: tuple[Path, ...],
    language: str,
    names: tuple[str, ...],
    full: bool,
    fragment: bool,
    as_json: bool,
) -> None:
    """Write a certificate's proof as Lean, LaTeX or text.

    The file is checked first, and the proof goes to standard output. Lean takes several files.

    \b
    Examples:
      sosproof export proof.json --to lean --name cubes > Cubes.lean
      sosproof export certificates/*.json --to lean > Proofs.lean
      sosproof export proof.json --to latex > proof.tex
    """
    from sosproof import load, to_lean

    if language != "lean" and (files[1:] or names):
        raise InputError("Only --to lean takes several files, or --name.")
    theorems = {}
    for name, file in zip(_theorem_names(files, names), files):
        with working(f"Checking {file}"):
            try:
                theorems[name] = theorem = load(file)
            except CertificateError as error:
                raise CertificateError(f"{file}: {error}") from error
    with working("Exporting"):
        if language == "latex":
            text = theorem.to_latex(full=full, standalone=not fragment)
        else:
            text = to_lean(theorems) if language == "lean" else theorem.to_text(full=full)
    if as_json:
        sources = {"file": str(files[0]), "files": [*map(str, files)]}
        print_json({"status": "verified", **sources, "format": language, "text": text})
    else:
        click.echo(text.rstrip("\n"))
