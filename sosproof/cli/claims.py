"""What the commands that take claims share."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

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
degree_option = click.option(
    "--degree", type=click.IntRange(0), metavar="K", help="A plain SOS proof of degree at most K."
)
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=60,
    metavar="SECONDS",
    help="The time allowed for one problem. [60]",
)


def describe(certificate: Any, saved: Path | None = None) -> dict[str, Any] | None:
    """What a certificate proves, for JSON."""

    return certificate and {**certificate.summary(), "file": saved and str(saved)}


def exact(point: Mapping[Any, Any] | None) -> dict[str, str] | None:
    """A point for JSON, whose own numbers are not exact."""
    return None if point is None else {str(name): str(value) for name, value in point.items()}
