"""What the commands show: exit statuses, JSON, tables and progress."""

import json
import logging
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

DONE, REFUTED, BAD_INPUT, UNKNOWN, INTERRUPTED, CLOSED_PIPE = 0, 1, 2, 3, 130, 141
PROGRESS_DELAY = 1.5  # seconds of work before anything is drawn

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON value instead of text."
)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def note(message: str) -> None:
    click.echo(message, err=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], indent: int = 0) -> None:
    """Cells are plain text. They wrap on a terminal; elsewhere each row is one line."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else sys.maxsize)
    with console.capture() as drawn:
        console.print(table)
    click.echo("\n".join(" " * indent + line.rstrip() for line in drawn.get().splitlines()))


class _Latest(logging.Handler):
    """Keeps the library's last word on its progress."""

    def __init__(self, label: str) -> None:
        super().__init__(logging.INFO)
        self.label = self.text = label

    def emit(self, record: logging.LogRecord) -> None:
        self.text = f"{self.label}: {record.getMessage()}"

    def __str__(self) -> str:
        return self.text


@contextmanager
def progress(label: str) -> Iterator[None]:
    """On a terminal, show the label, the library's log and the time once the work proves long."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    latest, logger = _Latest(label), logging.getLogger("sosproof")
    display = Progress(
        SpinnerColumn(),
        TextColumn("{task.fields[latest]}", markup=False),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    display.add_task("", total=None, latest=latest)

    def show() -> None:
        display.start()
        # Ctrl-C may end the process with no chance to bring the cursor back.
        display.console.show_cursor()

    timer, level = threading.Timer(PROGRESS_DELAY, show), logger.level
    logger.addHandler(latest)
    logger.setLevel(logging.INFO)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        display.stop()
        logger.setLevel(level)
        logger.removeHandler(latest)


@contextmanager
def working(label: str) -> Iterator[None]:
    """Progress for work that writes no file and starts no process.

    With nothing to clean up, Ctrl-C ends the process at once, even inside compiled code, where
    Python's own handler would have to wait.
    """
    ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if ours:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with progress(label):
            yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
