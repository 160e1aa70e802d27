"""Searches that misbehave. A worker imports them from here."""

import logging
import os
import time
import warnings

from sosproof.deadline import Deadline
from sosproof.isolation.calls import isolated
from sosproof.isolation.worker import report


def call(search, *args, timeout=600):
    return isolated(search, *args, deadline=Deadline(timeout), stopped=lambda *why: why)


def pid(deadline):
    return os.getpid()


def apply(function, args, deadline):
    return function(*args)


class SlowToLoad:
    def __reduce__(self):
        return time.sleep, (1.1,)


def seconds_left(_, deadline):
    return deadline.left


def stuck(deadline):
    report("first")
    report(os.getpid())
    logging.getLogger("sosproof.test").warning("%d", os.getpid())
    sum(range(10**18))  # compiled code that holds the GIL


def crash(deadline):
    report("so far")
    os.abort()


def talk(deadline):
    os.write(1, b"noise")
    logging.getLogger("sosproof.test").debug("hidden")
    logging.getLogger("sosproof.test").info("degree %d of %s", 4, (n for n in ()).__name__)
    warnings.warn("careful", RuntimeWarning, stacklevel=1)


def nested(deadline):
    return os.getpid(), call(pid)


def stuck_with_children(deadline):
    import joblib

    children = joblib.Parallel(2)(joblib.delayed(call)(pid) for _ in range(2))
    logging.getLogger("sosproof.test").warning(" ".join(map(str, [os.getpid(), *children])))
    sum(range(10**18))


def hoard(deadline):
    kept = b"x" * 300_000_000
    time.sleep(600)
    return kept
