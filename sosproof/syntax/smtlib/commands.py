"""A script as a list of commands, and the stack of them that `push` and `pop` keep.

The syntax is s-expressions, which one pattern and a stack read at any depth. A general parser would
take longer than most problems take to decide.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from sosproof.errors import InputError

MAX_CHARACTERS = 10_000_000
LOGICS = ("QF_NRA", "QF_LRA", "QF_RDL", "ALL")
CHECKS = ("check-sat", "check-sat-assuming")
DECLARATIONS = ("declare-const", "declare-fun", "define-const", "define-fun", "define-sort")
_OTHERS = ("assert", "echo", "exit", "set-info", "set-option", *CHECKS)

Expression: TypeAlias = str | list[Any]
_TOKEN = re.compile(r'[()]|[^\s()|";]+|\|[^|]*\||"[^"]*(?:""[^"]*)*"|;[^\n\r]*|\S')


@dataclass(frozen=True, eq=False)
class Command:
    name: str
    args: list[Expression]
    line: int
    source: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _reread, (self.source, self.line)  # pickle would recurse through a deep term

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"Line {self.line}: {error}") from None


def _reread(source: str, line: int) -> Command:
    return next(read_commands(source, line))


def read_commands(text: str, line: int = 1) -> Iterator[Command]:
    """The commands up to `exit`. Symbols keep their bars, and strings their quotes."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The script is past the limit of {MAX_CHARACTERS:,} characters.")
    text = text.removeprefix("\ufeff")
    stack: list[list[Any]] = []
    start = 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "(":
            if not stack:
                line, start = line + text.count("\n", start, match.start()), match.start()
            stack.append([])
        elif token[0] == ";":
            continue
        elif not stack or token in ('"', "|"):
            line += text.count("\n", start, match.start())
            fault = "is not closed" if stack else "stands outside any command"
            raise InputError(f"Line {line}: {token[:40]} {fault}.")
        elif token != ")":
            stack[-1].append(token)
        elif len(stack) > 1:
            done = stack.pop()
            stack[-1].append(done)
        else:
            name, *args = stack.pop() or [None]
            if not isinstance(name, str):
                raise InputError(f"Line {line}: a command starts with its name.")
            yield Command(name, args, line, text[start : match.end()])
            if name == "exit":
                return
    if stack:
        raise InputError(f"Line {line}: the command is not closed. Is the script cut short?")


def written(expression: Expression) -> str:
    """The expression as SMT-LIB text."""
    words: list[str] = []
    stack = [expression]
    while stack:
        item = stack.pop()
        if isinstance(item, list):
            stack += [")", *item[::-1], "("]
        else:
            words += [" "] * bool(words and words[-1] != "(" and item != ")") + [item]
    return "".join(words)


class AssertionStack:
    """The declarations and assertions in force, as a script goes on."""

    def __init__(self) -> None:
        self.commands: list[Command] = []
        self._marks: list[tuple[int, int]] = []  # commands before a push, and its levels
        self._keeps_declarations = False

    def follow(self, command: Command) -> None:
        with command.located():
            match command.name, *command.args:
                case "set-logic", str(logic):
                    if logic.strip("|") not in LOGICS:
                        raise InputError(f"the logic {logic:.40} is not supported, only QF_NRA.")
                case "set-option", ":global-declarations", value:
                    self._keeps_declarations = value == "true"
                case "push", *_:
                    self._marks.append((len(self.commands), _levels(command)))
                case "pop", *_:
                    self._pop(_levels(command))
                case ("reset" | "reset-assertions",):
                    self._keeps_declarations &= command.name != "reset"
                    self._marks.clear()
                    self._cut(0)
                case name, *_ if name == "assert" or name in DECLARATIONS:
                    self.commands.append(command)
                case name, *_ if name not in _OTHERS and not command.name.startswith("get-"):
                    raise InputError(f"the command {name:.40} is not supported in this form.")

    def _pop(self, levels: int) -> None:
        while levels:
            if not self._marks:
                raise InputError("pop has no push to undo.")
            length, pushed = self._marks.pop()
            self._cut(length if pushed else len(self.commands))
            if pushed > levels:
                self._marks.append((len(self.commands), pushed - levels))
            levels = max(levels - pushed, 0)

    def _cut(self, length: int) -> None:
        later = self.commands[length:] if self._keeps_declarations else ()
        self.commands[length:] = [each for each in later if each.name != "assert"]

    def query(self, check: Command) -> list[Command]:
        """All that a `check-sat` asks about."""
        return [*self.commands, check]


def _levels(command: Command) -> int:
    match command.args:
        case []:
            return 1
        case [str(count)] if re.fullmatch("[0-9]{1,18}", count):
            return int(count)
    raise InputError(f"{command.name} takes a number of levels.")


def queries(text: str) -> Iterator[list[Command]]:
    """For each `check-sat`, the commands in force there."""
    stack = AssertionStack()
    for command in read_commands(text):
        stack.follow(command)
        if command.name in CHECKS:
            yield stack.query(command)
