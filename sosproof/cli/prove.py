"""The commands `prove` and `bound`."""

import sys
from pathlib import Path
from typing import Any

import click

from sosproof.cli.batch import prove_file
from sosproof.cli.claims import (
    STATUSES,
    ClaimCommand,
    describe,
    exact,
    given_option,
    proof_record,
    search_options,
    searching,
)
from sosproof.cli.console import DONE, UNKNOWN, json_option, print_json
from sosproof.cli.paths import check_output
from sosproof.cli.saving import remove_if_stale, save


def _show(result: Any, saved: Path | None) -> None:
    click.echo(str(result))
    if saved:
        click.echo(f"Saved the certificate to {saved}")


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
@search_options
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
        sys.exit(prove_file(file, given, output, as_json, n_jobs=n_jobs, **options))
    check_output(output)
    from sosproof import prove as run

    with searching("Proving"):
        result = run(claim, given, **options)
    if not (saved := save(result.certificate, output)):
        remove_if_stale(output, claim, given)
    if as_json:
        print_json(proof_record(result, saved))
    else:
        _show(result, saved)
    sys.exit(STATUSES[result.status])


@click.command(cls=ClaimCommand)
@click.argument("polynomial", metavar="P")
@given_option
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="FILE", help="Save the certificate."
)
@search_options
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
    from sosproof import minimize
    from sosproof.prover.results import as_text

    with searching("Bounding"):
        result = minimize(polynomial, given, **options)
    if not (saved := save(result.certificate, output)):
        remove_if_stale(output)
    if as_json:
        lower, upper = (None if b is None else as_text(b) for b in (result.lower, result.upper))
        print_json(
            {
                "status": result.status,
                "reason": result.reason,
                "lower": lower,
                "upper": upper,
                "attained": result.attained,
                "points": [exact(point) for point in result.points],
                "certificate": describe(result.certificate, saved),
            }
        )
    else:
        _show(result, saved)
    sys.exit(UNKNOWN if result.status == "unknown" else DONE)
