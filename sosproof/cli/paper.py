"""`sosproof paper`: check the statements of Barak, Kelner and Steurer."""

from __future__ import annotations

import textwrap
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sosproof.cli.console import json_option, note, print_json, print_table, working
from sosproof.cli.paths import check_output, prepare_folder

if TYPE_CHECKING:
    from sosproof.lemmas.report import Report

WIDTH = 100
LEGEND = """\
A certificate is an exact proof over its scope, for the exponents that `sosproof paper SLUG` shows
with the statement and the proof. Its degree counts the dictionary and the distribution as numbers.
A counterexample is exact and refutes what is printed. An exact check covers one instance. An SDP
trial is floating point and proves nothing."""


def _as_json(report: Report) -> dict[str, Any]:
    statement, found = report.statement, report.counterexample
    certificates = [
        {
            "name": each.name,
            "function": each.function,
            "parameters": each.parameters,
            "statement": each.certificate.statement,
            "scope": each.scope,
            "degree": each.certificate.degree,
        }
        for each in report.proved
    ]
    return {
        "slug": statement.slug,
        "place": statement.place,
        "verdict": report.verdict,
        "scope": report.scope,
        "evidence": report.evidence,
        "degree": report.degree,
        "seconds": round(report.seconds, 3),
        "statement": statement.says,
        "as_printed": statement.printed or None,
        "degree_allowed": statement.degree,
        "degree_in": list(statement.unknowns) or None,
        "certificates": certificates,
        "counterexample": found and {key: str(value) for key, value in found._asdict().items()},
        "exact_check": report.exact,
        "sdp_trial": report.trial,
    }


def _row(report: Report) -> list[object]:
    statement, evidence = report.statement, "; ".join(report.evidence) or "none"
    degree = "-" if report.degree is None else report.degree
    time = f"{report.seconds:.2f} s"
    return [statement.slug, statement.place, report.verdict, report.scope, evidence, degree, time]


def _number(value: Any) -> str:
    return str(value) if len(str(value)) <= 24 else f"about {float(value):.4g}"


def _paragraph(label: str, text: str | None) -> None:
    if text:
        click.echo("\n" + textwrap.fill(f"{label}: {text}", WIDTH, break_on_hyphens=False))


def _show(report: Report) -> None:
    statement = report.statement
    click.echo(f"{statement.slug} [{statement.place}]: {report.verdict}")
    _paragraph("Scope", report.scope)
    _paragraph("Statement", statement.says)
    _paragraph("As printed", statement.printed)
    if found := report.counterexample:
        values = f"{_number(found.left)} {found.op.replace('==', '=')} {_number(found.right)}"
        _paragraph("Counterexample", f"to {found.printed}. Take {found.where}. It reads {values}.")
    _paragraph("Exact check, on one instance", report.exact)
    _paragraph("SDP trial, in floating point", report.trial)
    for each in report.proved:
        _paragraph(f"Certificate, for {each.scope}", f"{each.function}({each.arguments})")
        click.echo(f"\n{each.certificate}")


@click.command()
@click.argument("slugs", nargs=-1, metavar="[SLUG]...")
@click.option(
    "--write",
    "folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Save each certificate in this folder, as SLUG.json.",
)
@json_option
def paper(slugs: tuple[str, ...], folder: Path | None, as_json: bool) -> None:
    """Check the statements of the Barak-Kelner-Steurer paper.

    With no SLUG, print a table of them all. With one, show that statement, what is wrong with it
    as printed, and its proof.

    \b
    Examples:
      sosproof paper
      sosproof paper holder-lift boost
      sosproof paper --write certificates
    """
    with working("Loading"):
        from sosproof.lemmas.catalogue import select
        from sosproof.lemmas.report import check

    statements = select(slugs)
    if folder is not None:
        prepare_folder(folder)
        for name in (name for each in statements for name in each.files):
            check_output(folder / f"{name}.json")
    with working("Checking"):
        reports = [check(statement) for statement in statements]
    if folder is not None:
        proved = [each for report in reports for each in report.proved]
        for each in proved:
            each.certificate.save(folder / f"{each.name}.json")
        note(f"Certificates written to {folder}: {len(proved)}.")
    if as_json:
        print_json([_as_json(report) for report in reports])
    elif slugs:
        for index, report in enumerate(reports):
            click.echo("\n" * bool(index), nl=False)
            _show(report)
    else:
        print_table(
            ["slug", "place", "verdict", "scope", "evidence", "degree", "time"], map(_row, reports)
        )
        counts = Counter(report.verdict for report in reports)
        click.echo(f"\n{', '.join(f'{verdict}: {n}' for verdict, n in sorted(counts.items()))}.")
        click.echo(LEGEND)
