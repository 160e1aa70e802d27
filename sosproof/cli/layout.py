"""Which rows and columns of a table hold the samples, judged from its first rows."""

import re
import statistics
from itertools import compress, pairwise
from typing import NamedTuple

from sosproof.cli.cells import UNCOMPUTED, Row, are_numbers
from sosproof.errors import InputError

_SPOILT = re.compile(r"[-.?]|n/?a|[-+]?(nan|inf|infinity)|null|none|#[A-Z/0]+[!?A]|##+|=\?", re.I)
_LABEL = re.compile(r"[^\W\d]|#|\d+[-/:]\d|\d+\.\d+\.\d{4}\b")  # a name, a date or a time
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_VOTING_COLUMNS = 100


class Options(NamedTuple):
    """What the user has said of the file. None leaves a point to be worked out."""

    skip: int | None = None
    columns: str | None = None
    decimal: str | None = None
    select: str | None = None


class Layout(NamedTuple):
    """The samples' first row; the header, if any; and the columns, which count from 0."""

    start: int
    names: list[str]
    columns: list[int]
    labels: int | None
    decimal: str

    def place(self, column: int) -> str:
        name = "".join(self.names[column : column + 1])
        return f"column {column + 1}" + (f" ({name!r:.40})" if name else "")


class _HeadRow:
    """`cells` has no empty ones at its end, but they count in `room`."""

    def __init__(self, number: int, cells: list[str]) -> None:
        self.number, self.room, self.cells = number, len(cells), [cell.strip() for cell in cells]
        is_number = are_numbers(self.cells)
        self.numbers = dict(compress(enumerate(self.cells), is_number.tolist()))
        others = compress(enumerate(self.cells), (~is_number).tolist())
        self.texts = {j for j, cell in others if cell and not _SPOILT.fullmatch(cell)}
        while self.cells and not self.cells[-1]:
            self.cells.pop()

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def _all_whole(rows: list[_HeadRow]) -> bool:
    return all(_INTEGER.fullmatch(cell) for row in rows for cell in row.numbers.values())


def _numbers_columns(first: _HeadRow, rest: list[_HeadRow]) -> bool:
    """Whether the first row is a header like pandas' 0,1,2, which looks like a sample."""
    cells = list(filter(None, first.cells[0 not in first.numbers :]))
    if len(cells) < 2 or not all(map(_INTEGER.fullmatch, cells)):
        return False
    steps = {b - a for a, b in pairwise(map(int, cells))}
    counts, stands_out = int(cells[0]) in (0, 1) and steps == {1}, min(steps) > 0
    stands_out = stands_out and not _all_whole(rest)
    if counts and (stands_out or not first[0]):
        return True
    if counts or stands_out:
        raise InputError(
            f"Row {first.number} ({', '.join(cells[:4])}...) may be a header or a sample. Pass "
            f"--skip {first.number} if it is a header, or --skip {first.number - 1} if it is not."
        )
    return False


def _first_sample(head: list[_HeadRow], width: int) -> int:
    """Titles and headers come first. A row that may be a sample with a bad cell is a sample."""
    after_header = False
    for index, row in enumerate(head):
        size = len(row.cells)
        starts_with_text = bool(row.texts) and not any(row.cells[: min(row.texts)])
        is_title = starts_with_text and size != width and 2 * len(row.numbers) < max(width, size)
        if not ((is_title and not after_header) or (row.texts and not row.numbers)):
            under_header = index and len(head[index - 1].cells) == width
            return index + (not under_header and _numbers_columns(row, head[index + 1 :]))
        after_header |= size == width and all(row.cells[1:])
    return len(head)


def _names(above: list[_HeadRow], width: int) -> list[str]:
    """The header's cells. R leaves out the one above its index."""
    full = [row.cells for row in above if len(row.cells) == width and all(row.cells[width // 2 :])]
    short = [["", *row.cells] for row in above[-1:] if len(row.cells) == width - 1]
    return [*full, *short, []][0]


def _chosen(text: str, names: list[str], width: int) -> list[int]:
    """The columns that `--columns` lists: numbers from 1, ranges such as 2-5 or 2-, and names."""
    columns: list[int] = []
    for part in map(str.strip, text.split(",")):
        if found := re.fullmatch(r"([0-9]{1,9})(-([0-9]{0,9}))?", part):
            first, last = int(found[1]), int(found[3] or width) if found[2] else int(found[1])
        else:
            first = last = names.index(part) + 1 if names.count(part) == 1 else 0
        if not 1 <= first <= last <= width:
            raise InputError(
                f"--columns lists {part!r}, but the table has no such column. "
                f"Use numbers from 1 to {width}, ranges such as 2-{width}, or names in the header."
            )
        columns += range(first - 1, last)
    return columns


def _decimal(body: list[_HeadRow], columns: list[int]) -> str:
    """The decimal mark that most cells show. 1,234 shows none, nor does 1.234 beside 567."""
    votes, doubtful = [], []
    for column in columns[:_VOTING_COLUMNS]:
        cells = {row.number: row[column] for row in body if column in row.numbers}
        has_whole = any(map(_INTEGER.fullmatch, cells.values()))
        for number, cell in cells.items():
            marks = re.findall("[.,]", cell)
            if not _THOUSANDS.fullmatch(cell):
                # The last mark is the decimal one, unless it repeats.
                votes += [m if marks.count(m) == 1 else ",."[m == ","] for m in marks[-1:]]
            elif has_whole or "," in cell:
                doubtful.append(f"Row {number}, column {column + 1}: {cell!r}")
    if doubtful and not votes:
        raise InputError(
            f"{doubtful[0]} is ambiguous, since its mark may be for decimals or for thousands. "
            "Pass --decimal , or --decimal . to name the decimal mark."
        )
    return statistics.mode(votes or ["."])


def find_layout(skipped: list[Row], first_rows: list[Row], options: Options) -> Layout:
    head = [_HeadRow(*row) for row in first_rows]
    widths = [len(row.cells) for row in head if row.numbers or UNCOMPUTED in row.cells]
    width = max(statistics.multimode(widths), default=0)
    start = _first_sample(head, width) if options.skip is None else 0
    above, body = head[:start], head[start:]
    if not width or not body:
        raise InputError("It has no row of numbers. Expected a table with one sample a row.")
    if above and width < len(above[-1].cells) <= body[0].room:
        width = len(above[-1].cells)  # the last columns have names, and mostly no values
    headers = [row for row in (_HeadRow(*row) for row in skipped) if row.texts and not row.numbers]
    names = _names(above or [row for row in headers if len(row.cells) == width], width)
    if above and not names and 2 * len(above[-1].cells) == width > 2 and _all_whole(body):
        raise InputError(
            f"Row {above[-1].number} names {width // 2} columns, but the rows have {width} cells. "
            "If commas are both separators and decimal marks, save the file with semicolons; "
            f"otherwise pass --skip {above[-1].number}."
        )
    columns = [j for j in range(width) if (names and names[j]) or any(row[j] for row in body)]
    labels = None
    if options.columns is not None:
        columns = _chosen(options.columns, names, width)
    elif all(columns[0] in row.texts and _LABEL.match(row[columns[0]]) for row in body):
        labels = columns.pop(0)
    if not columns:
        raise InputError("It has no column of numbers.")
    decimal = options.decimal or _decimal(body, columns)
    return Layout(body[0].number, names, columns, labels, decimal)
