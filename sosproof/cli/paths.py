"""Checks on output paths, made before the long work starts."""

import os
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from sosproof.errors import InputError


def _same(a: Path, b: Path) -> bool:
    if os.path.exists(a) and os.path.exists(b):
        return a.samefile(b)
    return os.path.realpath(a) == os.path.realpath(b)


def _try_writing(path: Path, folder: Path) -> None:
    try:
        path.stat()
    except FileNotFoundError:
        pass
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {folder}: {error.strerror}.") from error


def check_output(
    path: Path | None, others: Iterable[Path | None] = (), suffixes: Collection[str] = ()
) -> None:
    """Refuse an output file that cannot be written, or that the command also uses as `others`."""
    if path is None:
        return
    for other in others:
        if other is not None and _same(path, other):
            raise InputError(
                f"The output {path} is the same file as {other}, which this command also uses. "
                "Choose another name."
            )
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(suffixes)}.")
    _try_writing(path, Path(os.path.realpath(path)).parent)
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")


def prepare_folder(path: Path) -> None:
    """Make an output folder, and refuse one that cannot be written."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from error
    _try_writing(path, path)
