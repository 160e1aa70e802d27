"""Text tables and workbooks as numbered rows of text cells, and cells as numbers."""

import csv
import math
import re
import statistics
import sys
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sosproof.cli.sources import check_archive, check_size, choose, decoding
from sosproof.errors import InputError

HEAD_ROWS = 200  # the layout is read off this many rows, and then holds for all
BLOCK_LINES = 500  # the rest of a text is read this many at a time
_SEPARATORS = "\t;|, "  # the first that fits wins; a space stands for any white space
_SNIFFED = 2_000  # characters of each line that the separator is read off
_PLAIN = re.compile(r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+−]?\d+)?")
_COMMENT = re.compile(r"#(\s|#|$)")
_GROUPED = {
    mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}(?:[{other}'\s]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


class Row(NamedTuple):
    """A line or a sheet's row. Empty cells at its end are not in `cells`, but count in `room`."""

    number: int
    cells: list[str]
    room: int


class Block(NamedTuple):
    """Lines of text with no quotes, which follow row `before`."""

    lines: list[str]
    separator: str
    before: int

    def rows(self) -> Iterator[Row]:
        return _split(self.lines, self.separator, self.before)

    def numbers(self) -> np.ndarray | None:
        """The cells, read at once, if each line is only finite numbers with decimal points."""
        if self.lines[-1].isspace():
            return None
        delimiter = self.separator.strip(" ") or None
        try:
            values = np.loadtxt(self.lines, delimiter=delimiter, comments=None, ndmin=2)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None


def looks_numeric(cell: str) -> bool:
    """Whether the cell is a number under some convention for its marks."""
    return any(form.fullmatch(cell) for form in (_PLAIN, *_GROUPED.values()))


def to_number(cell: str, mark: str) -> float:
    """The value under this decimal mark, with any marks between thousands; else ValueError."""
    cell = cell.replace("−", "-")
    if _GROUPED[mark].fullmatch(cell):
        cell = re.sub(rf"[^-\d{mark}]", "", cell)
    if mark == "," and "." in cell:
        raise ValueError(cell)
    return float(cell.replace(mark, "."))


def _rows(numbered: Iterable[tuple[int, Iterable[str]]]) -> Iterator[Row]:
    for number, raw in numbered:
        cells = list(map(str.strip, raw))
        room = len(cells)
        while cells and not cells[-1]:
            cells.pop()
        if cells and not _COMMENT.match(cells[0]):
            yield Row(number, cells, room)


def _split(lines: Iterable[str], separator: str, skip: int) -> Iterator[Row]:
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from _rows((skip + reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise InputError(
            f"Row {skip + reader.line_num} cannot be split into cells ({error}). "
            "Look for a quote that is not closed."
        ) from error


def _misfit(line: str, separator: str) -> float:
    """How many cells are not numbers if the line is split there; infinite if it yields none."""
    pieces = line.split(separator.strip(" ") or None)
    cells = [cell for piece in pieces if (cell := piece.strip())]
    numbers = sum(map(looks_numeric, cells))
    return len(cells) - numbers if numbers and len(pieces) > 1 else math.inf


def _separator(head: list[str]) -> str:
    # A separator inside quotes separates nothing.
    lines = [re.sub(r'"[^"]*"', "0", line[:_SNIFFED]) for line in head if re.search(r"\d", line)]
    lines = lines or [""]
    scores = {s: statistics.median_low(_misfit(line, s) for line in lines) for s in _SEPARATORS}
    best = min(scores, key=scores.__getitem__)
    return best if scores[best] < math.inf else ","


def text_rows(path: Path, skip: int) -> Generator[Row | Block, None, None]:
    """The first HEAD_ROWS rows one by one, then blocks."""
    check_size(path.stat().st_size)
    # Numbers are ASCII, so a stray byte can only spoil a title or a name.
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        lines = islice(stream, skip, None)
        head = list(islice(lines, HEAD_ROWS))
        if any("\0" in line for line in head):
            raise InputError("It is not UTF-8 text. Save it as CSV in UTF-8, .xlsx or .npy.")
        rest, separator, done = chain(head, lines), _separator(head), skip
        for row in islice(_split(rest, separator, skip), HEAD_ROWS):
            done = row.number
            yield row
        while block := list(islice(rest, BLOCK_LINES)):
            if '"' in "".join(block):
                # A quoted cell may go on past the block.
                yield from _split(chain(block, rest), separator, done)
            else:
                yield Block(block, separator, done)
            done += len(block)


def _sheet_rows(sheet: Any, skip: int) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state a wrong size, which would cut the sheet short
    values = sheet.iter_rows(min_row=skip + 1, values_only=True)
    texts = (("" if value is None else str(value) for value in row) for row in values)
    return (row._replace(room=sys.maxsize) for row in _rows(enumerate(texts, skip + 1)))


def _holds_table(sheet: Any) -> bool:
    rows = islice(_sheet_rows(sheet, 0), HEAD_ROWS)
    return sum(sum(map(looks_numeric, row.cells)) > 1 for row in rows) > 1


def workbook_rows(path: Path, skip: int, wanted: str | None) -> Generator[Row, None, None]:
    import openpyxl

    with decoding("an .xlsx workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        check_archive(path)
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            likely = [title for title, sheet in sheets.items() if _holds_table(sheet)]
            yield from _sheet_rows(sheets[choose("sheet", sheets, likely, wanted)], skip)
