"""Tables as people save them. What is left out is reported, and what is unclear is refused."""

import math
from array import array
from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from sosproof.cli.cells import (
    HEAD_ROWS,
    Block,
    Row,
    looks_numeric,
    text_rows,
    to_number,
    workbook_rows,
)
from sosproof.cli.layout import Layout, Options, cell_at, find_layout
from sosproof.errors import InputError

_MIN_ROWS = 12  # fewer rows than this may be sorted or distinct by chance


class Table(NamedTuple):
    """`notes` say what was left out of `values`."""

    values: np.ndarray
    notes: list[str]


def _value(row: Row, column: int, layout: Layout) -> float:
    cell = cell_at(row, column)
    try:
        if math.isfinite(value := to_number(cell, layout.decimal)):
            return value
        problem = f"{cell!r:.40} is not a finite number"
    except ValueError:
        problem = f"{cell!r:.40} is not a number" if cell else "the cell is empty"
        if looks_numeric(cell):
            problem += f" with the decimal mark {layout.decimal!r} (see --decimal)"
    raise InputError(
        f"Row {row.number}, {layout.place(column)}: {problem}. Correct it or remove the row; "
        "--skip leaves out the first rows, and --columns chooses columns."
    )


def _values(
    parts: Iterable[Row | Block], layout: Layout, options: Options
) -> tuple[np.ndarray, int]:
    """The samples, and the number of the last row."""
    values, columns = array("d"), layout.columns
    width, accounted = max(columns) + 1, {*columns, layout.labels}
    is_whole_row = columns == list(range(width))
    blank = [j for j in range(width) if j not in accounted]

    def add_row(row: Row) -> None:
        try:
            cells = row.cells[:width] if is_whole_row else [row.cells[j] for j in columns]
            if layout.decimal == ",":
                # A point then fails here, and gets the careful reading below.
                cells = "\0".join(cells).replace(".", "?").replace(",", ".").split("\0")
            numbers = list(map(float, cells))
        except (ValueError, IndexError):
            numbers = []
        if len(numbers) != len(columns) or not math.isfinite(sum(numbers)):
            numbers = [_value(row, column, layout) for column in columns]
        for column in (*blank, *range(width, len(row.cells))) if options.columns is None else ():
            if row.cells[column]:
                raise InputError(
                    f"Row {row.number}, {layout.place(column)}: {row.cells[column]!r:.40} stands "
                    "where other rows have no cell. Correct the row, or choose with --columns."
                )
        values.fromlist(numbers)

    def fits(count: int) -> bool:
        return count >= width if options.columns is not None else count == width and not blank

    for part in parts:
        if isinstance(part, Block) and layout.decimal == ".":
            numbers = part.numbers()
            if numbers is not None and fits(numbers.shape[1]):
                values.frombytes(numbers[:, columns].tobytes())
                last = part.before + len(part.lines)
                continue
        for row in part.rows() if isinstance(part, Block) else [part]:
            add_row(row)
            last = row.number
    return np.frombuffer(values).reshape(-1, len(columns)), last


def _whole(values: np.ndarray) -> bool:
    return bool(np.all(values == np.rint(values)))


def _is_index(values: np.ndarray, position: int, layout: Layout) -> bool:
    """Whether a column of numbers names the rows; InputError if it only may."""
    column, number = values[:, position], layout.columns[position]
    is_unnamed = number == layout.unnamed
    if not is_unnamed and len(column) < _MIN_ROWS:
        return False
    steps = np.diff(column)
    if np.all(steps == 1) or (is_unnamed and np.all(steps > 0)):
        return True
    if np.all(steps > 0) or np.all(steps < 0):
        doubt = "is sorted, like an index or a time"
    elif _whole(column) and not _whole(np.delete(values[:HEAD_ROWS], position, axis=1)):
        if is_unnamed:
            return True
        doubt = "holds different whole numbers, like an index" * (len(set(column)) == len(column))
    else:
        doubt = "has no name, like an index" * is_unnamed
    if doubt:
        raise InputError(
            f"Its {layout.place(number)} {doubt}, but may be data. Choose the columns "
            f"with --columns; {layout.columns[0] + 1}- takes them all."
        )
    return False


def _refuse_totals(values: np.ndarray, last_row: int) -> None:
    sums = values[:-1].sum(axis=0)
    if len(values) >= _MIN_ROWS and sums.any() and np.allclose(values[-1], sums, 1e-4, 0):
        raise InputError(f"Row {last_row} is the total of the rows above it. Remove it.")


def read_table(path: Path, options: Options) -> Table:
    skip = options.skip or 0
    source: Generator[Row | Block, None, None]
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        source = workbook_rows(path, skip, options.select)
    elif options.select is None:
        source = text_rows(path, skip)
    else:
        raise InputError("It is read as text, which has no sheets, so leave out --select.")
    with closing(source) as rows:
        head = cast(list[Row], list(islice(rows, HEAD_ROWS)))
        layout = find_layout(head, options)
        values, last_row = _values(chain(head[layout.start :], rows), layout, options)
    dropped = [] if layout.labels is None else [layout.labels]
    if options.columns is None and values.shape[1] > 1:
        indices = [j for j in range(values.shape[1]) if _is_index(values, j, layout)]
        dropped += [layout.columns[j] for j in indices]
        values = np.delete(values, indices, axis=1) if indices else values
    _refuse_totals(values, last_row)
    notes = [f"{layout.place(column)} names the rows" for column in dropped]
    if layout.start:
        notes.insert(0, f"the samples start at row {head[layout.start].number}")
    return Table(values, notes)
