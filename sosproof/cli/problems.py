"""A text file of problems, one a line: `[name:] claim [given hypotheses] [# comment]`."""

import re
from pathlib import Path
from typing import NamedTuple

from sosproof.cli.sources import reading
from sosproof.errors import InputError

MAX_PROBLEM_BYTES = 20_000_000


class ProblemLine(NamedTuple):
    """`given` is empty, or holds the text of all the hypotheses."""

    number: int
    name: str
    claim: str
    given: tuple[str, ...]

    @property
    def statement(self) -> str:
        return ", given ".join([self.claim, *self.given])


def _line(number: int, text: str) -> ProblemLine:
    # A name holds no comparison, so that no part of a problem is ever taken for one.
    named = re.match(r"([^:<>=≥≤≠⩾⩽]*):", text)
    name, problem = (named[1], text[named.end() :]) if named else ("", text)
    claim, *given = re.split(r"(?i)\bgiven\b", problem, maxsplit=1)
    claim = claim.strip().rstrip(",;").rstrip()
    return ProblemLine(number, name.strip(), claim, tuple(map(str.strip, given)))


def read_text(path: Path, limit: int) -> str:
    with reading(path):
        # A stray byte spoils only its own line, which is then reported by number.
        with path.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(limit + 1)
        if len(text) > limit:
            raise InputError(f"It is past the limit of {limit:,} characters. Split it.")
        if "\0" in text:
            raise InputError("It is not UTF-8 text. Save it again as UTF-8.")
    return text


def read_problems(path: Path) -> list[ProblemLine]:
    text = read_text(path, MAX_PROBLEM_BYTES)
    with reading(path):
        contents = (line.partition("#")[0].strip() for line in text.split("\n"))
        lines = [_line(number, content) for number, content in enumerate(contents, 1) if content]
        if not lines:
            raise InputError("It holds no problem. Write one a line, such as 'x^2 + 1 >= 2*x'.")
    return lines
