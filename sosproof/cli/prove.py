"""The commands `prove` and `bound`."""

import sys
import time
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
from sosproof.cli.sources import reading
from sosproof.errors import InputError

MAX_POEMA_BYTES = 200_000_000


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


def _read_optimisation(path: Path) -> Any:
    from sosproof.syntax.poema import read_poema

    with reading(path):
        if path.stat().st_size > MAX_POEMA_BYTES:
            raise InputError(f"It is past the limit of {MAX_POEMA_BYTES:,} bytes.")
        return read_poema(path.read_bytes())


@click.command(cls=ClaimCommand)
@click.argument("polynomial", metavar="P", required=False)
@given_option
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="FILE", help="Save the certificate."
)
@search_options
@click.option(
    "--file",
    type=click.Path(path_type=Path, dir_okay=False, exists=True),
    help="A problem in the POEMA format (JSON), in place of P.",
)
@click.option(
    "--jobs",
    "n_jobs",
    type=int,
    default=1,
    metavar="N",
    help="Processes for parts that share no variable; -1 is one a core. [1]",
)
@json_option
def bound(
    polynomial: str | None,
    given: tuple[str, ...],
    output: Path | None,
    file: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find a certified lower bound on P, and the best points.

    \b
    Examples:
      sosproof bound "x^4 + y^4 - 4*x*y"
      sosproof bound "-x*y" --given "x^2 + y^2 <= 1"
      sosproof bound --file power_flow.json --timeout 20
    """
    if (polynomial is None) == (file is None):
        raise click.UsageError("Give either a polynomial P or --file.")
    check_output(output, [file])
    from sosproof import minimize
    from sosproof.prover.results import as_text

    start = time.monotonic()
    objective, constraints, negated = _read_optimisation(file) if file else (polynomial, [], False)
    options["timeout"] = max(
        options["timeout"] - (time.monotonic() - start), options["timeout"] / 2
    )
    with searching("Bounding"):
        result = minimize(objective, [*constraints, *given], **options)
    if not (saved := save(result.certificate, output)):
        remove_if_stale(output)
    ends = [result.lower, result.upper]
    if negated:
        ends = [None if end is None else -end for end in ends[::-1]]
    lower, upper = (None if end is None else as_text(end) for end in ends)
    if as_json:
        print_json(
            {
                "status": result.status,
                "reason": result.reason,
                "sense": "maximum" if negated else "minimum",
                "lower": lower,
                "upper": upper,
                "gap": result.gap,
                "attained": result.attained,
                "approximate": result.approximate,
                "points": [exact(point) for point in result.points],
                "certificate": describe(result.certificate, saved),
            }
        )
    else:
        if negated:
            proved = f"The maximum is at most {upper}. " * (result.status == "bounded")
            click.echo(f"{proved}The objective is maximised by minimising its negative:")
        _show(result, saved)
    sys.exit(UNKNOWN if result.status == "unknown" else DONE)
