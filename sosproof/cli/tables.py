"""Tables as people save them. What is left out is reported, and what is unclear is refused."""

import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sosproof.cli import cells
from sosproof.cli.layout import Layout, Options, find_layout
from sosproof.errors import InputError

_MIN_ROWS = 12  # fewer rows than this may be sorted or distinct by chance
BLOCK_CELLS = 4000  # converted at a time


class Table(NamedTuple):
    """`notes` say what was left out of `values`. Names and labels are empty if it has none."""

    values: Any
    notes: list[str]
    column_names: list[str]
    row_labels: list[str]


def _bad_cell(number: int, column: int, cell: str, layout: Layout) -> InputError:
    finite = "finite " * np.isinf(cells.to_numbers([cell], layout.decimal)).item()
    problem = f"{cell!r:.40} is not a {finite}number" if cell else "the cell is empty"
    if cell == cells.UNCOMPUTED:
        problem = "the formula has no stored value; open the workbook in a spreadsheet and save it"
    elif column not in layout.columns:
        problem = f"{cell!r:.40} stands where other rows have no cell"
    elif cells.are_numbers([cell])[0]:
        problem += f" with the decimal mark {layout.decimal!r} (see --decimal)"
    return InputError(
        f"Row {number}, {layout.place(column)}: {problem}. Correct it or remove the row; "
        "--skip leaves out the first rows, and --columns chooses columns."
    )


def _samples(rows: Iterator[cells.Row], layout: Layout, strict: bool) -> tuple[Any, list[str], int]:
    """The numbers, the labels and the last row. If `strict`, all other cells must be empty."""
    values, labels, columns = array("d"), [], layout.columns
    width = max(columns) + 1
    blank = sorted({*range(width)} - {*columns, layout.labels})
    while block := list(islice(rows, 1 + BLOCK_CELLS // width)):
        for number, row in block:
            if len(row) != width or blank:
                row += [""] * (width - len(row))
                for j in (*blank, *range(width, len(row))) if strict else ():
                    if row[j].strip():
                        raise _bad_cell(number, j, row[j], layout)
        chosen = [row[j] for _, row in block for j in columns]
        numbers = cells.to_numbers(chosen, layout.decimal)
        for index in np.flatnonzero(~np.isfinite(numbers)):
            i, j = divmod(index, len(columns))
            raise _bad_cell(block[i][0], columns[j], chosen[index].strip(), layout)
        values.frombytes(numbers.tobytes())
        labels += [] if layout.labels is None else [row[layout.labels] for _, row in block]
        last = block[-1][0]
    return np.frombuffer(values).reshape(-1, len(columns)), labels, last


def _is_whole(values: np.ndarray) -> bool:
    return np.array_equal(values, np.rint(values))


def _is_index(values: np.ndarray, position: int, layout: Layout) -> bool:
    """Whether a column of numbers names the rows; InputError if it only may."""
    column, number = values[:, position], layout.columns[position]
    is_first = layout.names and position == 0 and layout.labels is None
    unnamed = bool(is_first and re.fullmatch(r"|Unnamed: \d+", layout.names[number]))
    if not unnamed and len(column) < _MIN_ROWS:
        return False
    steps, doubt = np.diff(column), "has no name, like an index" * unnamed
    whole = _is_whole(column) and not _is_whole(values[: cells.HEAD_ROWS])
    if np.all(steps == 1) or (unnamed and (whole or np.all(steps > 0))):
        return True
    if np.all(steps > 0) or np.all(steps < 0):
        doubt = "is sorted, like an index or a time"
    elif whole and len(set(column)) == len(column):
        doubt = "holds different whole numbers, like an index"
    if doubt:
        raise InputError(
            f"Its {layout.place(number)} {doubt}, but may be data. Choose the columns "
            f"with --columns; {layout.columns[0] + 1}- takes them all."
        )
    return False


def read_table(path: Path, options: Options) -> Table:
    skip = options.skip or 0
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        rows = cells.workbook_rows(path, options.select)
    elif options.select is None:
        rows = cells.text_rows(path, skip)
    else:
        raise InputError("It is read as text, which has no sheets, so leave out --select.")
    head = list(islice(rows, skip + cells.HEAD_ROWS))
    skipped = [row for row in head if row[0] <= skip]
    layout = find_layout(skipped[: cells.HEAD_ROWS], head[len(skipped) :], options)
    body = chain((row for row in head if row[0] >= layout.start), rows)
    values, labels, last = _samples(body, layout, strict=options.columns is None)
    kept = layout.columns
    if options.columns is None and len(kept) > 1:
        indices = [j for j in range(len(kept)) if _is_index(values, j, layout)]
        if indices:
            kept, values = np.delete(kept, indices).tolist(), np.delete(values, indices, axis=1)
    sums = values[:-1].sum(axis=0)
    if len(values) >= _MIN_ROWS and sums.any() and np.allclose(values[-1], sums, 1e-4, 0):
        raise InputError(f"Row {last} is the total of the rows above it. Remove it.")
    notes = [f"the samples start at row {layout.start}"] * (layout.start > head[len(skipped)][0])
    dropped = [j for j in {layout.labels, *layout.columns} - {*kept} if j is not None]
    notes += [f"{layout.place(j)} names the rows" for j in sorted(dropped)]
    return Table(values, notes, layout.names and [layout.names[j] for j in kept], labels)
