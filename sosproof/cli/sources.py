"""What the readers of users' files share: limits, errors, and the choice of an array or a sheet."""

import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from sosproof.errors import InputError

MAX_BYTES = 2_000_000_000  # of a file that is read into memory, once unpacked


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{size:,} bytes of data are past the limit of {MAX_BYTES:,}. "
            "Save the array as .npy, which is read in place."
        )


def check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name in front of whatever is wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Around another library's reader, which may raise nearly anything on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"It is damaged, or not {kind} ({error}). Save it again.") from error


def choose(kind: str, names: Collection[str], likely: Collection[str], wanted: str | None) -> str:
    """The array or sheet that was asked for, or else the only one that can be meant."""
    listed = ", ".join(map(repr, names))
    if not names:
        raise InputError(f"It holds no {kind}.")
    if wanted is not None:
        if wanted not in names:
            raise InputError(f"It has no {kind} named {wanted!r}, only {listed}.")
        return wanted
    candidates = likely or names
    if len(candidates) > 1:
        raise InputError(f"It holds the {kind}s {listed}. Choose one with --select NAME.")
    return next(iter(candidates))
