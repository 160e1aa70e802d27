"""A solver's responses to the commands of an SMT-LIB script, one after another."""

from collections.abc import Sequence

from sosproof import __version__
from sosproof.errors import InputError
from sosproof.isolation.calls import TIMED_OUT, isolated
from sosproof.prover.proving import start_clock
from sosproof.prover.results import SatResult
from sosproof.prover.satisfiability import decide_query
from sosproof.syntax.smtlib.commands import CHECKS, AssertionStack, Command, Expression, written
from sosproof.syntax.smtlib.models import Model, written_symbol, written_value
from sosproof.syntax.smtlib.operators import sort_of
from sosproof.syntax.smtlib.query import Query, conjuncts_of

_INFO = {":name": '"sosproof"', ":version": f'"{__version__}"', ":error-behavior": "immediate-exit"}


def error_response(error: InputError) -> str:
    message = str(error).replace('"', '""')
    return f'(error "{message}")'


class Session:
    """`results` has one entry for each `check-sat` so far."""

    def __init__(self, timeout: float | None) -> None:
        self.results: list[SatResult] = []
        self._timeout, self._stack = timeout, AssertionStack()
        self._asked: list[Command] = []  # at the last check, while its answer still stands
        self._prints_success = False

    def respond(self, command: Command) -> str | None:
        """Raises InputError for a fault after which no answer could be trusted."""
        self._stack.follow(command)
        if command.name in CHECKS:
            self._asked = self._stack.query(command)
            deadline = start_clock(None, self._timeout)
            result = isolated(
                decide_query, self._asked, deadline=deadline, stopped=SatResult.stopped
            )
            self.results.append(result)
            return result.status
        if command.name.startswith("get-"):
            try:
                with command.located():
                    return self._answer(command)
            except InputError as error:
                # Scripts ask for a model whatever the answer was, and solvers go on.
                return error_response(error)
        match command.name, *command.args:
            case "echo", str(text):
                return text
            case "set-option", ":print-success", value:
                self._prints_success = value == "true"
            case "assert" | "pop" | "reset" | "reset-assertions", *_:
                self._asked = []
        return "success" if self._prints_success else None

    def close(self) -> None:
        if not self.results:
            raise InputError("The script has no (check-sat).")

    def _after(self, status: str) -> tuple[Query, SatResult]:
        if not self._asked or self.results[-1].status != status:
            raise InputError(f"this must follow a check-sat whose answer is {status}.")
        later = self._stack.commands[len(self._asked) - 1 :]
        return Query([*self._asked, *later]), self.results[-1]

    def _model(self) -> str:
        query, result = self._after("sat")
        lines = []
        for name, value in Model(query, result.point or {}).declared().items():
            sort = sort_of(query.declared[name])
            lines.append(f"  (define-fun {written_symbol(name)} () {sort} {written_value(value)})")
        return "\n".join(["(", *lines, ")"])

    def _values(self, expressions: Sequence[Expression]) -> str:
        query, result = self._after("sat")
        model = Model(query, result.point or {})
        return "\n ".join(f"({written(e)} {written_value(model.value(e))})" for e in expressions)

    def _answer(self, command: Command) -> str:
        match command.name, *command.args:
            case ("get-model",):
                return self._model()
            case "get-value", list(expressions):
                return f"({self._values(expressions)})"
            case ("get-assignment",):
                labels = self._after("sat")[0].labels.items()
                names = [written_symbol(name) for name, term in labels if sort_of(term) == "Bool"]
                return f"({self._values(names)})"
            case ("get-unsat-core",):
                return f"({' '.join(map(written_symbol, self._core()))})"
            case "get-info", ":reason-unknown":
                reason = self._after("unknown")[1].reason
                return f"(:reason-unknown {'timeout' if reason == TIMED_OUT else 'incomplete'})"
            case "get-info", str(key) if key in _INFO:
                return f"({key} {_INFO[key]})"
        return "unsupported"

    def _core(self) -> list[str]:
        """The named assertions that the proof uses."""
        query, result = self._after("unsat")
        used = set(result.certificate.hypotheses if result.certificate else ())
        asserted = set(query.assertions)
        named = ((name, term) for name, term in query.labels.items() if term in asserted)
        return [name for name, term in named if not used.isdisjoint(conjuncts_of([term]))]
