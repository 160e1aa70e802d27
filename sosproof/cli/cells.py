"""Files as rows of text cells, by `csv` and openpyxl, and cells as numbers, by fastnumbers."""

import csv
import gzip
import io
import math
import re
import statistics
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from fastnumbers import try_array, try_float

from sosproof.cli.sources import MAX_BYTES, check_archive, check_size, choose, decoding
from sosproof.errors import InputError

HEAD_ROWS = 200  # the layout is read off this many rows, and then holds for all
UNCOMPUTED = "=?"  # stands for a formula with no stored value
_SEPARATORS = "\t;|, "  # the first that fits wins; a space stands for any white space
_SNIFFED = 2_000  # characters of each line that the separator is read off
_BUFFER = 2**16  # characters read at a time
_DIGITS = frozenset("-0123456789")  # a row that starts with one needs no closer look
_COMMENT = re.compile(r"# |#+[,;|\s]*$")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,'’\s]\d{3})+(?:\.\d*)?")
_SWAPPED = str.maketrans(",.", ".,")

Row = tuple[int, list[str]]  # its number in the file, and its cells


def _written_out(cell: str) -> float:
    """A number with a true minus sign or marks between thousands; NaN for anything else."""
    cell = cell.strip().replace("−", "-")
    plain = re.sub(r"[^-\d.]", "", cell) if _GROUPED.fullmatch(cell) else cell
    return try_float(plain, on_fail=math.nan)


def to_numbers(cells: list[str], decimal: str) -> np.ndarray:
    if decimal == ",":
        cells = "\0".join(cells).translate(_SWAPPED).split("\0")
    return try_array(cells, on_fail=_written_out)


def are_numbers(cells: list[str]) -> np.ndarray:
    """Which cells are finite numbers, under either decimal mark."""
    found = np.isfinite(to_numbers(cells, "."))
    if others := list(compress(cells, ~found)):
        found[~found] = np.isfinite(to_numbers(others, ","))
    return found


def _is_filled(cells: list[str], separator: str) -> bool:
    """Whether the row is neither empty nor a comment."""
    return bool("".join(cells).strip()) and not _COMMENT.match(separator.join(cells))


def _split(lines: Iterable[str], separator: str, before: int = 0) -> Iterator[Row]:
    tidy = (" ".join(line.split()) for line in lines) if separator == " " else lines
    reader = csv.reader(tidy, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if (cells and cells[0][:1] in _DIGITS) or _is_filled(cells, separator):
                yield before + reader.line_num, cells
    except csv.Error as error:
        raise InputError(
            f"Row {before + reader.line_num} cannot be split into cells ({error}). "
            "Look for a quote that is not closed."
        ) from error


def _misfit(lines: list[str], separator: str) -> float:
    """How many cells of a typical line are not numbers; infinite if it has none, or one cell."""
    rows = [cells for line in lines for _, cells in _split([line], separator)]
    counts = [(are_numbers(cells).sum(), sum(map(bool, cells)), len(cells)) for cells in rows]
    misfits = [full - good if good and width > 1 else math.inf for good, full, width in counts]
    return statistics.median_low(misfits or [math.inf])


def _blocks(stream: TextIO) -> Iterator[TextIO]:
    size = 0
    with decoding("what its name says"):
        while text := stream.read(_BUFFER) + stream.readline(MAX_BYTES):
            check_size(size := size + len(text))  # only reading tells how far gzip data unpack
            if "\0" in text:
                raise InputError("It is not UTF-8 text. Save it as CSV in UTF-8, .xlsx or .npy.")
            yield io.StringIO(text)


def text_rows(path: Path, skip: int) -> Iterator[Row]:
    """The first `skip` lines do not count toward the separator, and open no quote for the rest."""
    check_size(path.stat().st_size)
    opened: Any = gzip.open if path.suffix.lower() == ".gz" else open
    # Numbers are ASCII, so a stray byte can only spoil a title or a name.
    with opened(path, "rt", encoding="utf-8-sig", errors="replace") as stream:
        lines = chain.from_iterable(_blocks(stream))
        skipped, head = list(islice(lines, skip)), list(islice(lines, HEAD_ROWS))
        sniffed = [line[:_SNIFFED] for line in head if re.search(r"\d", line)]
        misfits = {separator: _misfit(sniffed, separator) for separator in _SEPARATORS}
        best = min(misfits, key=misfits.__getitem__)
        separator = best if misfits[best] < math.inf else ","
        for before, line in enumerate(skipped):
            yield from _split([line], separator, before)
        yield from _split(chain(head, lines), separator, skip)


def _text(cell: Any, stored: Any) -> str:
    if stored.value is not None:
        return str(stored.value).strip()
    return UNCOMPUTED if cell.data_type == "f" and stored.data_type != "str" else ""


def _sheet_rows(formulas: Any, values: Any) -> Iterator[Row]:
    """One sheet, as openpyxl's two views of it. The second is read only as far as a formula."""
    for sheet in (formulas, values):
        sheet.reset_dimensions()  # some writers state a wrong size, which would cut the sheet short
    stored, width = enumerate(values.iter_rows(), 1), 0
    for number, cells in enumerate(formulas.iter_rows(), 1):
        has_formula = any(cell.data_type == "f" for cell in cells)
        results = next(row for at, row in stored if at == number) if has_formula else cells
        width = max(width, len(cells))  # a row leaves out the empty cells at its end
        texts = [*map(_text, cells, results), *[""] * (width - len(cells))]
        if _is_filled(texts, ","):
            yield number, texts


def _holds_table(rows: Iterator[Row]) -> bool:
    head = (cells for _, cells in islice(rows, HEAD_ROWS))
    return sum(are_numbers(cells).sum() + cells.count(UNCOMPUTED) > 1 for cells in head) > 1


def workbook_rows(path: Path, wanted: str | None) -> Iterator[Row]:
    from openpyxl import load_workbook

    with decoding("an .xlsx workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        check_archive(path)
        with (
            closing(load_workbook(path, read_only=True)) as formulas,
            closing(load_workbook(path, read_only=True, data_only=True)) as values,
        ):
            sheets = {sheet.title: (sheet, values[sheet.title]) for sheet in formulas.worksheets}
            likely = [name for name, views in sheets.items() if _holds_table(_sheet_rows(*views))]
            yield from _sheet_rows(*sheets[choose("sheet", sheets, likely, wanted)])
