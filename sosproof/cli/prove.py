"""The commands `prove` and `bound`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from sosproof.cli.claims import (
    ClaimCommand,
    degree_option,
    describe,
    exact,
    given_option,
    timeout_option,
)
from sosproof.cli.console import (
    BAD_INPUT,
    DONE,
    REFUTED,
    UNKNOWN,
    json_option,
    note,
    print_json,
    print_table,
    progress,
    working,
)
from sosproof.cli.paths import check_output, prepare_folder
from sosproof.cli.problems import Line, read_problems
from sosproof.errors import CertificateError, InputError

# In the order in which they decide the exit status of a file.
_STATUSES = {"error": BAD_INPUT, "refuted": REFUTED, "unknown": UNKNOWN, "proved": DONE}
_NO_EVIDENCE = {"counterexample": None, "certificate": None}


def _save(certificate: Any, path: Path | None) -> Path | None:
    if certificate is None or path is None:
        return None
    try:
        certificate.save(path)
    except CertificateError as error:
        # Its own exit status would say that the claim is refuted.
        raise InputError(f"The claim is proved, but {path} is not written: {error}") from error
    return path


def _show(result: Any, saved: Path | None) -> None:
    click.echo(str(result))
    if saved:
        click.echo(f"Saved the certificate to {saved}")


def _record(result: Any, saved: Path | None) -> dict[str, Any]:
    return {
        "status": result.status,
        "reason": result.reason,
        "counterexample": exact(result.counterexample),
        "certificate": describe(result.certificate, saved),
    }


def _detail(record: dict[str, Any]) -> str:
    if record["status"] == "proved":
        degree = record["certificate"]["degree"]
        return "" if degree is None else f"degree {degree}"
    if record["counterexample"]:
        return ", ".join(map(" = ".join, record["counterexample"].items()))
    return record["reason"]


def _print_answers(lines: list[Line], records: list[dict[str, Any]]) -> None:
    def title(line: Line) -> str:
        text = line.name or line.statement
        return "".join(filter(str.isprintable, text if len(text) <= 60 else text[:57] + "..."))

    rows = [(l.number, title(l), r["status"], _detail(r)) for l, r in zip(lines, records)]
    print_table(["line", "problem", "status", "detail"], rows)
    counts = Counter(record["status"] for record in records)
    click.echo(", ".join(f"{counts[s]} {s}" for s in reversed(_STATUSES) if counts[s]))


def _prove_file(
    file: Path, given: tuple[str, ...], folder: Path | None, as_json: bool, **options: Any
) -> int:
    lines = read_problems(file)
    paths = [folder and folder / f"line-{line.number}.json" for line in lines]
    if folder:
        prepare_folder(folder)
    for path in paths:
        check_output(path, [file])
    # Worker processes must be stopped on Ctrl-C; without them there is nothing to clean up.
    with (working if options["n_jobs"] == 1 else progress)("Proving"):
        from sosproof.prover.batch import answer_all

        answers = answer_all([(line.claim, (*line.given, *given)) for line in lines], **options)
    records = []
    for line, answer, path in zip(lines, answers, paths):
        try:
            if isinstance(answer, InputError):
                raise answer
            record = _record(answer, _save(answer.certificate, path))
        except InputError as error:
            note(f"{file}, line {line.number}: {error}")
            record = {"status": "error", "reason": str(error), **_NO_EVIDENCE}
        records.append({"line": line.number, "name": line.name, "claim": line.claim, **record})
    if as_json:
        print_json(records)
    else:
        _print_answers(lines, records)
    statuses = {record["status"] for record in records}
    return next(code for status, code in _STATUSES.items() if status in statuses)


@click.command(cls=ClaimCommand)
@click.argument("claim", required=False)
@given_option
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Save the certificate. With --file, a folder for all of them.",
)
@degree_option
@timeout_option
@click.option(
    "--file",
    type=click.Path(path_type=Path, dir_okay=False, exists=True),
    help="Prove each line of a text file: [name:] CLAIM [given G; G...] [# comment].",
)
@click.option(
    "--jobs",
    "n_jobs",
    type=int,
    default=1,
    metavar="N",
    help="Processes for --file; -1 is one a core. [1]",
)
@json_option
def prove(
    claim: str | None,
    given: tuple[str, ...],
    output: Path | None,
    file: Path | None,
    n_jobs: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Prove a claim exactly, or refute it with a counterexample.

    \b
    Examples:
      sosproof prove "x^4 + y^4 + 2 >= 4*x*y" -o proof.json
      sosproof prove "a/b + b/a >= 2" --given "a, b > 0"
      sosproof prove --file problems.txt --jobs 4
    """
    if (claim is None) == (file is None):
        raise click.UsageError("Give either a CLAIM or --file.")
    if file:
        sys.exit(_prove_file(file, given, output, as_json, n_jobs=n_jobs, **options))
    check_output(output)
    with working("Proving"):
        from sosproof import prove as run

        result = run(claim, given, **options)
    saved = _save(result.certificate, output)
    if as_json:
        print_json(_record(result, saved))
    else:
        _show(result, saved)
    sys.exit(_STATUSES[result.status])


@click.command(cls=ClaimCommand)
@click.argument("polynomial", metavar="P")
@given_option
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="FILE", help="Save the certificate."
)
@degree_option
@timeout_option
@json_option
def bound(
    polynomial: str, given: tuple[str, ...], output: Path | None, as_json: bool, **options: Any
) -> None:
    """Find a certified lower bound on P, and the best points.

    \b
    Examples:
      sosproof bound "x^4 + y^4 - 4*x*y"
      sosproof bound "-x*y" --given "x^2 + y^2 <= 1"
    """
    check_output(output)
    with working("Bounding"):
        from sosproof import minimize

        result = minimize(polynomial, given, **options)
    saved = _save(result.certificate, output)
    if as_json:
        lower, upper = (None if b is None else str(b) for b in (result.lower, result.upper))
        print_json(
            {
                "status": result.status,
                "reason": result.reason,
                "lower": lower,
                "upper": upper,
                "points": [exact(point) for point in result.points],
                "certificate": describe(result.certificate, saved),
            }
        )
    else:
        _show(result, saved)
    sys.exit(UNKNOWN if result.status == "unknown" else DONE)
