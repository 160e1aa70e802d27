"""Array files, in and out: .npy, .npz and .mat, and text for results. No pickle is ever loaded."""

import csv
import io
import math
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from sosproof.cli.sources import check_archive, check_size, choose, decoding
from sosproof.errors import InputError
from sosproof.output import whole_file

OUTPUT_SUFFIXES = (".csv", ".tsv", ".npy", ".npz", ".mat")
_NOT_NUMBERS = ("cell", "struct", "object", "char", "function", "opaque")  # MATLAB's classes
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _shape(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and type of a .npy stream, without its data."""
    is_first_version = np.lib.format.read_magic(stream) == (1, 0)
    formats = np.lib.format
    read = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype


def _require_numbers(dtype: np.dtype) -> None:
    if dtype.hasobject:
        raise InputError(
            "It holds Python objects, whose pickles are never loaded. Save an array of floats."
        )


def _choose(shapes: Mapping[str, tuple[int, ...]], wanted: str | None) -> str:
    # Scalars and vectors that were saved beside the data cannot be what is meant.
    likely = [name for name, shape in shapes.items() if sum(size > 1 for size in shape) > 1]
    return choose("array", shapes, likely, wanted)


def _read_npy(path: Path, wanted: str | None) -> Any:
    if wanted is not None:
        raise InputError("It holds one array with no name, so leave out --select.")
    with path.open("rb") as stream:
        _require_numbers(_shape(stream)[1])
    return np.load(path, mmap_mode="r", allow_pickle=False)


def _read_npz(path: Path, wanted: str | None) -> Any:
    check_archive(path)
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        heads = {name: _shape(archive.open(f"{name}.npy")) for name in names}
        name = _choose({name: shape for name, (shape, _) in heads.items()}, wanted)
        shape, dtype = heads[name]
        _require_numbers(dtype)
        check_size(math.prod(shape) * dtype.itemsize)
        return np.lib.format.read_array(archive.open(f"{name}.npy"), allow_pickle=False)


def _matlab_variables(path: Path) -> list[tuple[str, tuple[int, ...], str]]:
    """Names, shapes and classes. scipy cannot list an object, such as a `string`, or skip it."""
    from scipy.io import matlab

    try:
        return matlab.whosmat(path)
    except TypeError:
        check_size(path.stat().st_size)
    variables = []
    with path.open("rb") as stream:
        for _, part in matlab.varmats_from_mat(stream):
            with suppress(TypeError):
                variables += matlab.whosmat(part)
    return variables


def _read_mat(path: Path, wanted: str | None) -> Any:
    import scipy.io

    if scipy.io.matlab.matfile_version(path)[0] == 2:
        raise InputError("MATLAB's format 7.3 is not supported. Save it with save(..., '-v7').")
    variables = _matlab_variables(path)
    heads = {name: (shape, kind) for name, shape, kind in variables if not name.startswith("__")}
    # Names and settings are often saved beside the data, in arrays of other classes.
    shapes = {name: shape * (kind not in _NOT_NUMBERS) for name, (shape, kind) in heads.items()}
    shape, kind = heads[name := _choose(shapes, wanted)]
    if kind in _NOT_NUMBERS:
        raise InputError(f"{name} is a MATLAB {kind}. Save the numeric array on its own.")
    check_size(0 if kind == "sparse" else 8 * math.prod(shape))
    return scipy.io.loadmat(path, variable_names=[name])[name]


READERS = {".npy": _read_npy, ".npz": _read_npz, ".mat": _read_mat}


def read_array(path: Path, wanted: str | None = None) -> Any:
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise InputError(f"An array file is needed, whose name ends in {', '.join(READERS)}.")
    with decoding(f"a {suffix} file"):
        return READERS[suffix](path, wanted)


def _header(names: Sequence[str], separator: str) -> bytes:
    """A spreadsheet would run a name such as =A1, unless an apostrophe marks it as text."""
    line = io.StringIO()
    safe = ["'" * name.startswith(_FORMULA_STARTS) + name for name in names]
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow(safe)
    return line.getvalue().encode()


def write_arrays(
    path: Path, matrix: Any, names: Sequence[str] = (), key: str = "components", **others: Any
) -> None:
    """A matrix, with the names of its columns, and the others where the format has room."""
    suffix, named = path.suffix.lower(), {key: matrix, **others}
    if names:
        # MATLAB would pad an array of text, so it gets a cell array.
        named["names"] = np.array(names, object if suffix == ".mat" else str)
    with whole_file(path) as stream:
        if suffix == ".npy":
            np.save(stream, matrix)
        elif suffix == ".npz":
            np.savez(stream, **named)
        elif suffix == ".mat":
            import scipy.io

            scipy.io.savemat(stream, named)
        else:
            separator = "," if suffix == ".csv" else "\t"
            stream.write(_header(names, separator) if names else b"")
            np.savetxt(stream, matrix, "%.17g", separator)
