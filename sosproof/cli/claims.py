"""What the commands that take claims share."""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click

from sosproof.cli.console import BAD_INPUT, DONE, REFUTED, UNKNOWN, progress

# In the order in which they decide the exit status of a file.
STATUSES = {"error": BAD_INPUT, "refuted": REFUTED, "unknown": UNKNOWN, "proved": DONE}
_LONG_OPTION = re.compile(r"--[a-z][a-z-]+(=.*)?", re.S)


class ClaimCommand(click.Command):
    """A command whose arguments may start with a minus sign, as in `-x^2 <= 0`."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        takes_value = {
            name: not param.is_flag
            for param in self.get_params(context)
            if isinstance(param, click.Option)
            for name in param.opts
        }
        options: list[str] = []
        arguments: list[str] = []
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                arguments += rest
            elif arg in takes_value or _LONG_OPTION.fullmatch(arg):
                options.append(arg)
                if takes_value.get(arg):
                    if (value := next(rest, None)) is None:
                        return super().parse_args(context, options)  # click reports it
                    options.append(value)
            else:
                arguments.append(arg)
        if len(arguments) > 1:
            context.fail(
                f"Got {len(arguments)} arguments, not one. Put the whole formula in quotes, "
                "and each hypothesis after its own --given."
            )
        return super().parse_args(context, [*options, "--", *arguments])


given_option = click.option(
    "-g", "--given", multiple=True, metavar="G", help="A hypothesis; repeat it for several."
)
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=60,
    metavar="SECONDS",
    help="The time allowed for one problem. [60]",
)


def search_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--solver", metavar="NAME", help="The SDP solver, such as cvxopt. [chosen]"),
        timeout_option,
        click.option(
            "--degree",
            type=click.IntRange(0),
            metavar="K",
            help="A plain SOS proof of degree at most K.",
        ),
    ):
        command = option(command)
    return command


def searching(label: str) -> AbstractContextManager[None]:
    """Progress for a search. Import the prover first: its worker then starts as a copy."""
    from sosproof.isolation.calls import start_workers

    start_workers(1)
    return progress(label)


def describe(certificate: Any, saved: Path | None = None) -> dict[str, Any] | None:
    """What a certificate proves, for JSON."""

    return certificate and {**certificate.summary(), "file": saved and str(saved)}


def exact(point: Mapping[Any, Any] | None) -> dict[str, str] | None:
    """A point for JSON, whose own numbers are not exact."""
    from sosproof.prover.results import as_text

    return None if point is None else {str(name): as_text(value) for name, value in point.items()}


def proof_record(result: Any, saved: Path | None) -> dict[str, Any]:
    return {
        "status": result.status,
        "reason": result.reason,
        "counterexample": exact(result.counterexample),
        "certificate": describe(result.certificate, saved),
    }
