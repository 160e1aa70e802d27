"""The `sosproof` command. Each subcommand imports the library only when it runs."""

import atexit
import gc
import io
import signal
import sys
from typing import Any

import click

from sosproof import __version__
from sosproof.cli import certificates, demo, paper, prove, recover
from sosproof.cli.console import BAD_INPUT, INTERRUPTED, REFUTED, UNKNOWN, note, print_json
from sosproof.errors import CertificateError, InputError, SosproofError

_FAILURES = {InputError: (BAD_INPUT, "error"), CertificateError: (REFUTED, "rejected")}


class _Group(click.Group):
    """Turns the errors that the library raises on purpose into a message and an exit status."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        # Noted here, since a command whose arguments are wrong never gets to read them.
        context.meta["json"] = "--json" in args
        return super().parse_args(context, args)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except click.UsageError as error:
            if context.meta["json"]:
                print_json({"status": "error", "reason": error.format_message()})
            raise
        except SosproofError as error:
            (code, status), reason = _FAILURES.get(type(error), (UNKNOWN, "failed")), str(error)
        except MemoryError:
            code, status, reason = UNKNOWN, "failed", "There is not enough memory for this input."
        except KeyboardInterrupt:
            # click would exit with 1, which here means "refuted".
            raise click.exceptions.Exit(INTERRUPTED) from None
        if context.meta["json"]:
            print_json({"status": status, "reason": reason})
        note(f"Error: {reason}")
        raise click.exceptions.Exit(code)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sosproof", message="%(prog)s %(version)s")
def cli() -> None:
    """Exact sum-of-squares proofs, and the recovery algorithms built on them.

    \b
    Examples:
      sosproof demo
      sosproof prove "x^4 + y^4 + 2 >= 4*x*y"

    Exit status: 0 done or proved; 1 refuted, or a certificate that does not check; 2 bad input;
    3 unknown, or recovery failed.
    """


for command in (
    demo.demo,
    paper.paper,
    prove.prove,
    prove.bound,
    certificates.verify,
    certificates.export,
    recover.decompose,
    recover.learn,
):
    cli.add_command(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # `kill` and `timeout` then clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Imports and proofs make many objects and few cycles, so looking for cycles is mostly wasted.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    cli(prog_name="sosproof")
