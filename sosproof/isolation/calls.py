"""The caller's side: `isolated` hands a search to a worker, and holds it to the deadline."""

import atexit
import logging
import os
import pickle
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty
from typing import Any, TypeVar

from sosproof.deadline import Deadline
from sosproof.errors import SosproofError
from sosproof.isolation.process import Worker, disown_all
from sosproof.isolation.worker import SWITCH, Request, package_loggers

GRACE = 0.4  # seconds past the deadline in which a search may still stop by itself
LEAST = 0.5  # seconds of a timeout that the start of a worker cannot use up
MAX_START = 120.0  # seconds for a new worker's imports
POLL = 0.1  # seconds between looks at a worker's memory

TIMED_OUT = "the timeout was reached"
OUT_OF_MEMORY = "the search needs more memory than the machine has free"
CRASHED = "the search crashed"

Result = TypeVar("Result")

_idle: deque[Worker] = deque()


class Cancellation(threading.Event):
    """Ctrl-C reaches only the main thread, which sets this to end the calls of other threads."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Cancellation, ()  # other processes are stopped by whoever started them


class _Stopped(Exception):
    """The worker gave no answer, for the reason in the message."""


class _Crashed(_Stopped):
    def __init__(self, code: int) -> None:
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        super().__init__(f"{CRASHED} ({how})")
        self.code = code


class _Call:
    def __init__(self, request: Request, cancelled: Cancellation | None) -> None:
        self._request, self._cancelled = pickle.dumps(request), cancelled
        self.started = False
        self.best: bytes | None = None

    def run(self, worker: Worker) -> tuple[str, bytes]:
        """The worker's last message. Only a worker that has answered is used again."""
        try:
            kind, data = self._follow(worker)
        except BaseException:
            worker.stop()
            raise
        if kind == "died":
            raise _Crashed(worker.stop())
        if len(_idle) < (os.cpu_count() or 1) and worker.is_worth_keeping():
            _idle.append(worker)
        else:
            worker.stop()
        return kind, data

    def _follow(self, worker: Worker) -> tuple[str, bytes]:
        messages = worker.ask(self._request)
        limit, look = Deadline(MAX_START), Deadline(POLL)
        while True:
            try:
                kind, data = messages.get(timeout=max(min(look.left, limit.left), 0))
            except Empty:
                kind, data = "", b""
            match kind:
                case "returned" | "raised" | "died":
                    return kind, data
                case "started":
                    self.started, limit = True, Deadline(pickle.loads(data).left + GRACE)
                case "best":
                    self.best = data
                case "log" if limit.left > 0:  # a slow handler must not put off the stop
                    _log(logging.makeLogRecord(pickle.loads(data)))
                case "warning":
                    warnings.warn_explicit(*pickle.loads(data))
            if limit.left <= 0 and messages.empty():
                raise _Stopped(TIMED_OUT)
            if look.left <= 0:
                look = Deadline(POLL)
                if worker.is_greedy():
                    raise _Stopped(OUT_OF_MEMORY)
                if self._cancelled and self._cancelled.is_set():
                    raise _Stopped("the search was cancelled")

    def result(self) -> Any:
        kind, data = self._answer()
        if kind == "returned":
            return pickle.loads(data)
        error, frames = pickle.loads(data)
        if isinstance(error, MemoryError):
            raise _Stopped(OUT_OF_MEMORY)
        if not isinstance(error, SosproofError):
            error.add_note(f"In the worker process:\n{frames}")
        raise error

    def _answer(self) -> tuple[str, bytes]:
        while True:
            worker = _take_idle()
            try:
                return self.run(worker or _new_worker())
            except _Crashed as crash:
                if self.started or (worker is None and crash.code < 0):
                    raise
                if worker is None:  # otherwise it had died while idle, and another is tried
                    raise _cannot_start(f"exit status {crash.code}") from None


def _cannot_start(cause: object) -> SosproofError:
    return SosproofError(
        f"{sys.executable} could not be started as a worker ({cause}). With {SWITCH}=0 in the "
        "environment, searches run in this process."
    )


def _new_worker() -> Worker:
    try:
        return Worker()
    except OSError as error:
        raise _cannot_start(error.strerror) from error


def _log(record: logging.LogRecord) -> None:
    logger = logging.getLogger(record.name)
    if logger.isEnabledFor(record.levelno):
        logger.handle(record)


def _take_idle() -> Worker | None:
    with suppress(IndexError):
        return _idle.pop()
    return None


def _isolates() -> bool:
    """A frozen application has no interpreter to start."""
    return os.environ.get(SWITCH) != "0" and not getattr(sys, "frozen", False)


def start_workers(count: int) -> None:
    """For a caller that is about to start threads, after which workers are slower to start."""
    while _isolates() and len(_idle) < count:
        _idle.append(_new_worker())


def isolated(
    search: Callable[..., Result],
    *args: Any,
    deadline: Deadline,
    stopped: Callable[[str, Result | None], Result],
    cancelled: Cancellation | None = None,
) -> Result:
    """`search(*args, deadline)`, in a worker. The function, its arguments and result are pickled.

    If it overruns, runs out of memory or crashes, the result is `stopped(reason, best)`, where
    `best` is what it last gave to `report`. Exceptions, warnings and log records come through.
    """
    if not _isolates():
        return search(*args, deadline)
    level = min(logger.getEffectiveLevel() for logger in package_loggers())
    call = _Call(Request(search, args, deadline, min(deadline.left, LEAST), level), cancelled)
    try:
        return call.result()
    except _Stopped as reason:
        return stopped(str(reason), None if call.best is None else pickle.loads(call.best))


@atexit.register
def stop_idle_workers() -> None:
    while worker := _take_idle():
        worker.stop()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=disown_all)
    os.register_at_fork(after_in_child=_idle.clear)
