"""Which rows and columns of a table hold the samples, judged from its first rows."""

import re
import statistics
from dataclasses import dataclass
from itertools import pairwise

from sosproof.cli.cells import Row, looks_numeric
from sosproof.errors import InputError

_MISSING = re.compile(r"|[-.?]|n/?a|[-+]?(nan|inf|infinity)|null|none|#[A-Z/0]+[!?A]", re.I)
_LABEL = re.compile(r"[^\W\d]|#|\d+[-/:]\d|\d+\.\d+\.\d{4}\b")  # a name, a date or a time
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_VOTING_COLUMNS = 100
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Options:
    """What the user has said of the file. None leaves a point to be worked out."""

    skip: int | None = None
    columns: str | None = None
    decimal: str | None = None
    select: str | None = None


@dataclass(frozen=True)
class Layout:
    """`names` has one entry a column. Columns count from 0; `unnamed` may be an index."""

    start: int
    names: list[str]
    columns: list[int]
    labels: int | None
    unnamed: int | None
    decimal: str

    def place(self, column: int) -> str:
        name = self.names[column] if column < len(self.names) else ""
        return f"column {column + 1}" + (f" ({name!r:.40})" if name else "")


def cell_at(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _is_text(cell: str) -> bool:
    return not looks_numeric(cell) and not _MISSING.fullmatch(cell)


def _all_whole(rows: list[Row]) -> bool:
    return all(_INTEGER.fullmatch(cell) for r in rows for cell in r.cells if looks_numeric(cell))


def _first_sample(head: list[Row], width: int) -> int:
    """Titles and headers come first. A row that may be a sample with a bad cell is a sample."""
    after_header = False
    for index, (_, cells, _) in enumerate(head):
        numbers, texts = sum(map(looks_numeric, cells)), sum(map(_is_text, cells))
        is_title = (
            not after_header
            and _is_text(next(filter(None, cells)))
            and len(cells) != width
            and 2 * numbers < max(width, len(cells))
        )
        if not (is_title or (texts and not numbers)):
            return index
        after_header |= len(cells) == width and all(cells[1:])
    raise InputError("It has no row of numbers. Expected a table with one sample a row.")


def _numbers_columns(first: Row, rest: list[Row]) -> bool:
    """Whether the first row is a header like pandas' 0,1,2, which looks like a sample."""
    cells = first.cells[not looks_numeric(first.cells[0]) :]
    cells = [cell for cell in cells if cell]
    if len(cells) < 2 or not all(map(_INTEGER.fullmatch, cells)):
        return False
    values = list(map(int, cells))
    counts = values[0] in (0, 1) and all(b == a + 1 for a, b in pairwise(values))
    stands_out = not _all_whole(rest) and all(a < b for a, b in pairwise(values))
    if counts and (stands_out or not first.cells[0]):
        return True
    if counts or stands_out:
        raise InputError(
            f"Row {first.number} ({', '.join(cells[:4])}...) may be a header or a sample. Pass "
            f"--skip {first.number} if it is a header, or --skip {first.number - 1} if it is not."
        )
    return False


def _names(above: list[Row], body: list[Row], width: int) -> list[str]:
    """The header's cells. R leaves out the one above its index."""
    for _, cells, _ in above:
        if len(cells) == width and all(cells[width // 2 :]):
            return cells
    cells = above[-1].cells if above else []
    if len(cells) == width - 1:
        return ["", *cells]
    if 2 * len(cells) == width > 2 and _all_whole(body):
        raise InputError(
            f"Row {above[-1].number} names {len(cells)} columns, but the rows have {width} cells. "
            "If commas are both separators and decimal marks, save the file with semicolons; "
            f"otherwise pass --skip {above[-1].number}."
        )
    return []


def _chosen(text: str, names: list[str], width: int) -> list[int]:
    """The columns that `--columns` lists: numbers from 1, ranges such as 2-5 or 2-, and names."""
    columns: list[int] = []
    for part in map(str.strip, text.split(",")):
        found = re.fullmatch(r"([0-9]{1,9})(-([0-9]{0,9}))?", part)
        if found:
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


def _decimal(body: list[Row], columns: list[int]) -> str:
    """The decimal mark that most cells show. 1,234 shows none, nor does 1.234 beside 567."""
    votes, doubtful = [], []
    for column in columns[:_VOTING_COLUMNS]:
        cells = {row.number: cell for row in body if looks_numeric(cell := cell_at(row, column))}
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


def find_layout(head: list[Row], options: Options) -> Layout:
    widths = [len(row.cells) for row in head if any(map(looks_numeric, row.cells))]
    width = max(statistics.multimode(widths), default=0)
    if options.skip is None or not widths:
        start = _first_sample(head, width)
        under_header = start and len(head[start - 1].cells) == width
        start += not under_header and _numbers_columns(head[start], head[start + 1 :])
    else:
        start = 0
    body = head[start:]
    if not body:
        raise InputError("It has a header, but no row of numbers.")
    if start and width < len(head[start - 1].cells) <= body[0].room:
        width = len(head[start - 1].cells)  # the last columns have names, and mostly no values
    names = _names(head[:start], body, width)
    named = {j for j, name in enumerate(names) if name}
    columns = [j for j in range(width) if j in named or any(cell_at(row, j) for row in body)]
    first, labels = columns[0], None
    unnamed = first if names and re.fullmatch(r"|Unnamed: \d+", names[first]) else None
    if options.columns is not None:
        columns = _chosen(options.columns, names, width)
    elif all(_LABEL.match(cell) and _is_text(cell) for cell in (cell_at(r, first) for r in body)):
        labels = columns.pop(0)
    if not columns:
        raise InputError("It has no column of numbers.")
    decimal = options.decimal or _decimal(body, columns)
    return Layout(start, names, columns, labels, unnamed, decimal)
