"""The worker's side: it runs one call after another, and sends back what happens.

A message is a kind and a pickled value. The caller unpickles only the values that it needs.
"""

import contextvars
import gc
import logging
import os
import pickle
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

from sosproof.deadline import Deadline

SWITCH = "SOSPROOF_ISOLATE"  # "0" keeps searches in the calling process
LAST_KINDS = ("returned", "raised")

_replies: BinaryIO | None = None
_sending = threading.Lock()


class Request(NamedTuple):
    """`least` is the seconds that the search gets even if start-up has used up the deadline."""

    search: Callable[..., Any]
    args: tuple[Any, ...]
    deadline: Deadline
    least: float
    log_level: int


def _send(kind: str, value: object) -> None:
    if _replies is not None:
        data = pickle.dumps(value)
        with _sending:
            pickle.dump((kind, data), _replies)
            _replies.flush()


def report(result: object) -> None:
    """Leave the caller a result to fall back on, should this search be stopped."""
    _send("best", result)


def detached(error: Exception) -> Exception:
    """The error without its causes: once Dask is imported, pickle follows them, and may fail."""
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)


def package_loggers() -> list[logging.Logger]:
    names = [name for name in list(logging.root.manager.loggerDict) if name.startswith("sosproof.")]
    return [logging.getLogger(name) for name in ("sosproof", *names)]


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Arguments and tracebacks need not be picklable, so they travel as text.
        text = {"msg": self.format(record), "args": None, "exc_info": None, "exc_text": None}
        _send("log", {**vars(record), **text})


def _forward_warning(message: Warning | str, category: type, file: str, line: int, *_: Any) -> None:
    _send("warning", (str(message), category, file, line))


def _answer(request: Request) -> None:
    logging.getLogger("sosproof").setLevel(max(request.log_level, 1))  # 0 would ask the root
    deadline = Deadline(max(request.deadline.left, request.least))
    _send("started", deadline)
    try:
        _send("returned", request.search(*request.args, deadline))
    except Exception as error:  # raised again in the caller
        frames = "".join(traceback.format_tb(error.__traceback__))
        _send("raised", (detached(error), frames))


def serve() -> None:
    """Answer requests from standard input, on standard output, until the input ends."""
    global _replies
    requests, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):  # FLINT prints its complaints to standard output
        os.dup2(nowhere, descriptor)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.set_int_max_str_digits(0)  # a reason may quote a long number, and the deadline guards this
    # Processes that a search starts die with this one, so they need no workers of their own, and
    # joblib's warning that it had to clean up after them is noise.
    os.environ.update({SWITCH: "0", "PYTHONWARNINGS": "ignore"})
    warnings.showwarning = _forward_warning  # type: ignore[assignment]
    logging.getLogger("sosproof").addHandler(_Forwarder())
    logging.getLogger("sosproof").propagate = False
    while requests.peek(1):
        _answer(pickle.load(requests))


def serve_forked(requests: int, replies: int) -> None:
    """As `serve`, in a fork of the caller, which first lets go of all that is the caller's."""
    from sympy.core.parameters import global_parameters

    gc.freeze()  # no finalizer of the caller's runs here, and its pages stay shared
    os.setpgid(0, 0)
    os.dup2(requests, 0)
    os.dup2(replies, 1)
    # Replaced, not closed: the caller's objects still name these numbers.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {0, 1, 2}:
        os.dup2(nowhere, descriptor)
    callers_streams = sys.stdout, sys.stderr  # kept, since freeing a stream would flush it
    sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    for logger in package_loggers():
        logger.handlers, logger.filters, logger.propagate, logger.disabled = [], [], True, False
        logger.setLevel(logging.NOTSET)
    logging.disable(logging.NOTSET)
    warnings.resetwarnings()
    sys.settrace(None)
    sys.setprofile(None)
    global_parameters.evaluate = True
    contextvars.Context().run(serve)  # numpy keeps its error state in the context
    del callers_streams
