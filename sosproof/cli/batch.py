"""`prove --file`: each answer is saved and printed as it comes."""

import re
from collections import Counter
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import click

from sosproof.cli.claims import STATUSES, proof_record
from sosproof.cli.console import note, print_json, progress
from sosproof.cli.paths import check_output, prepare_folder
from sosproof.cli.problems import ProblemLine, read_problems
from sosproof.cli.saving import remove_if_stale, save
from sosproof.errors import InputError

_CERTIFICATE = re.compile(r"line-([1-9][0-9]*)\.json")
_MAX_TITLE = 60
_NO_EVIDENCE = {"counterexample": None, "certificate": None}


def _path(folder: Path | None, line: ProblemLine) -> Path | None:
    return folder and folder / f"line-{line.number}.json"


def _prepare(folder: Path, file: Path, lines: list[ProblemLine], given: tuple[str, ...]) -> None:
    """Old certificates go before the work starts, so that none is left by an interruption."""
    prepare_folder(folder)
    for line in lines:
        check_output(_path(folder, line), [file])
    problems = {line.number: (line.claim, (*line.given, *given)) for line in lines}
    for path in sorted(folder.iterdir()):
        if found := _CERTIFICATE.fullmatch(path.name):
            remove_if_stale(path, *problems.get(int(found[1]), ()))


def _record(file: Path, line: ProblemLine, answer: Any, path: Path | None) -> dict[str, Any]:
    try:
        if isinstance(answer, InputError):
            raise answer
        record = proof_record(answer, save(answer.certificate, path))
    except InputError as error:
        note(f"{file}, line {line.number}: {error}")
        record = {"status": "error", "reason": str(error), **_NO_EVIDENCE}
    return {"line": line.number, "name": line.name, "claim": line.claim, **record}


def _title(line: ProblemLine) -> str:
    text = "".join(filter(str.isprintable, line.name or line.statement))
    return text if len(text) <= _MAX_TITLE else text[: _MAX_TITLE - 3] + "..."


def _detail(record: dict[str, Any]) -> str:
    if record["status"] == "proved":
        degree = record["certificate"]["degree"]
        return "" if degree is None else f"degree {degree}"
    if record["counterexample"]:
        return ", ".join(map(" = ".join, record["counterexample"].items()))
    return record["reason"]


def prove_file(
    file: Path, given: tuple[str, ...], folder: Path | None, as_json: bool, **options: Any
) -> int:
    """Answer each line, and return the exit status."""
    lines = read_problems(file)
    from sosproof.prover.batch import answer_each

    answers = answer_each([(line.claim, (*line.given, *given)) for line in lines], **options)
    if folder:
        _prepare(folder, file, lines, given)
    widths = max(4, len(str(lines[-1].number))), max(7, *(len(_title(line)) for line in lines))

    def show(number: object, title: str, status: str, detail: str) -> None:
        if not as_json:
            row = f"{number:<{widths[0]}}  {title:<{widths[1]}}  {status:<7}  {detail}"
            click.echo(row.rstrip())

    show("line", "problem", "status", "detail")
    records = {}
    try:
        with closing(answers), progress("Proving") if as_json else nullcontext():
            for index, answer in answers:
                line = lines[index]
                records[index] = record = _record(file, line, answer, _path(folder, line))
                show(line.number, _title(line), record["status"], _detail(record))
    except (KeyboardInterrupt, SystemExit):
        if as_json:
            print_json([records[index] for index in sorted(records)])
        raise
    counts = Counter(record["status"] for record in records.values())
    if as_json:
        print_json([records[index] for index in sorted(records)])
    else:
        click.echo(", ".join(f"{counts[s]} {s}" for s in reversed(STATUSES) if counts[s]))
    return next(code for status, code in STATUSES.items() if counts[status])
