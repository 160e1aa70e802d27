"""The `sosproof` command. Each subcommand imports the library only when it runs."""

import atexit
import gc
import io
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from sosproof import __version__
from sosproof.cli import certificates, demo, paper, prove, recover, smt
from sosproof.cli.console import (
    BAD_INPUT,
    CLOSED_PIPE,
    INTERRUPTED,
    REFUTED,
    UNKNOWN,
    note,
    print_json,
)
from sosproof.errors import CertificateError, InputError, SosproofError


def _failure(error: Exception, command: str | None) -> tuple[int, str, str]:
    """The exit status, the status in JSON, and the reason."""
    match error:
        case InputError():
            return BAD_INPUT, "error", str(error)
        case CertificateError() if command == "export":  # elsewhere it says nothing of the claim
            return REFUTED, "rejected", str(error)
        case SosproofError():
            return UNKNOWN, "failed", str(error)
        case MemoryError():
            return UNKNOWN, "failed", "There is not enough memory for this input."
    traceback.print_exception(error)
    return UNKNOWN, "failed", f"sosproof has a fault: {error!r}"


@contextmanager
def _guarded() -> Iterator[None]:
    """click and Python would exit with 1 on each of these, which here means "refuted"."""
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except OSError as error:
        is_closed = isinstance(error, BrokenPipeError)
        if not is_closed:
            with suppress(OSError):
                note(f"Error: {error}" if error.filename else f"Error: {error.strerror or error}.")
        # What is left in their buffers would fail again at exit.
        sys.stdout = sys.stderr = io.StringIO()
        sys.exit(CLOSED_PIPE if is_closed else BAD_INPUT)


class _Group(click.Group):
    """Turns every error into a message and an exit status."""

    @_guarded()
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        # Noted here, since a command whose arguments are wrong never gets to read them.
        context.meta["json"] = "--json" in args
        return super().parse_args(context, args)

    @_guarded()
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except click.UsageError as error:
            if context.meta["json"]:
                print_json({"status": "error", "reason": error.format_message()})
            raise
        except (click.exceptions.Exit, OSError):
            raise
        except Exception as error:
            code, status, reason = _failure(error, context.invoked_subcommand)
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

    Exit status: 0 done or proved; 1 refuted, or a certificate that does not check; 2 bad input,
    or output that cannot be written; 3 unknown, or recovery failed.
    """


for command in (
    demo.demo,
    paper.paper,
    prove.prove,
    prove.bound,
    smt.smt,
    certificates.verify,
    certificates.export,
    recover.decompose,
    recover.learn,
):
    cli.add_command(command)


@_guarded()
def main() -> None:
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()  # if closed
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # `kill` and `timeout` then clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Imports and proofs make many objects and few cycles, so looking for cycles is mostly wasted.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    cli(prog_name="sosproof")
