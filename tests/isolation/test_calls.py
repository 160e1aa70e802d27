import logging
import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest

from sosproof import InputError, SosproofError, rules
from sosproof.isolation import calls, process
from tests.isolation import searches
from tests.isolation.searches import call

posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and fork")


def assert_gone(*pids):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(6000):
        if not any(map(alive, pids)):
            return
        time.sleep(0.01)
    pytest.fail("A worker was left behind.")


@contextmanager
def script(code, spawn=False):
    """A program with no `__main__` guard. A second thread makes it spawn its worker."""
    head = "import logging, os, sys, threading\nfrom tests.isolation.searches import *\n"
    head += "logging.basicConfig(stream=sys.stdout, format='%(message)s')\n"
    head += "threading.Thread(target=threading.Event().wait, daemon=True).start()\n" * spawn
    command = [sys.executable, "-W", "error", "-c", head + textwrap.dedent(code)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as program:
        try:
            yield program
        finally:
            program.kill()


def test_a_worker_is_used_again_and_calls_within_it_stay_there():
    worker = call(searches.pid)
    assert worker != os.getpid()
    assert call(searches.nested) == (worker, worker)


def test_compiled_code_is_stopped_and_its_best_result_kept():
    call(searches.pid)
    reason, worker = call(searches.stuck, timeout=0.5)
    assert reason == "the timeout was reached"
    assert not psutil.pid_exists(worker)
    assert call(searches.pid) != worker


@posix
def test_a_crash_is_a_reason():
    reason, best = call(searches.crash)
    assert (reason.startswith("the search crashed (Abort"), best) == (True, "so far")


def test_a_worker_that_died_while_idle_is_replaced():
    worker = call(searches.pid)
    psutil.Process(worker).kill()
    assert call(searches.pid) not in (worker, os.getpid())


def test_memory_is_bounded():
    short = SimpleNamespace(total=10**10, available=250_000_000)
    with (
        mock.patch.object(process, "SAFE_BYTES", 0),
        mock.patch.object(psutil, "virtual_memory", return_value=short),
    ):
        assert call(searches.hoard) == (calls.OUT_OF_MEMORY, None)
    calls.stop_idle_workers()
    assert call(searches.apply, bytes, [2**60]) == (calls.OUT_OF_MEMORY, None)


def test_errors_logs_and_warnings_come_through(caplog):
    with pytest.raises(InputError, match="Cannot read"):
        call(searches.apply, rules.square, ["x +"])
    with pytest.raises(ZeroDivisionError, match="searches.py"):
        call(searches.apply, divmod, [1, 0])
    with caplog.at_level(logging.INFO, "sosproof.test"), pytest.warns(match="careful"):
        call(searches.talk)
    assert caplog.messages == ["degree 4 of <genexpr>"]


def test_an_error_comes_through_once_dask_has_changed_how_errors_are_pickled():
    code = """
from sosproof import InputError, rules
from tests.isolation.searches import apply, call
import distributed
try:
    call(apply, rules.square, ["x +"])
except InputError as error:
    print(error)
"""
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True)
    assert "ends too early" in done.stdout


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(lambda k: call(searches.apply, pow, [k, 2]), range(30))
    assert list(answers) == [k * k for k in range(30)]


def test_start_up_does_not_use_up_a_short_timeout():
    calls.stop_idle_workers()
    with (
        mock.patch.object(process, "_fork", return_value=None),
        mock.patch.object(calls, "LEAST", 600),
    ):
        assert call(searches.seconds_left, searches.SlowToLoad(), timeout=1) > 0


@posix
@pytest.mark.parametrize("program", ["false", "/no/such/python"])
def test_a_worker_that_cannot_start_is_an_error(program):
    calls.stop_idle_workers()
    with (
        mock.patch.object(process, "_fork", return_value=None),
        mock.patch.object(sys, "executable", program),
        pytest.raises(SosproofError, match="SOSPROOF_ISOLATE=0"),
    ):
        call(searches.pid)


@posix
@pytest.mark.parametrize("spawn", [False, True])
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_no_worker_outlives_its_caller(name, spawn):
    code = """
    import signal
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        call(stuck_with_children)
    except KeyboardInterrupt:
        print(call(apply, abs, [-1]))
    """
    with script(code, spawn) as program:
        pids = list(map(int, program.stdout.readline().split()))
        program.send_signal(getattr(signal, name))
        assert program.communicate(timeout=120) == ("1\n" * (name == "SIGINT"), "")
    assert len(pids) == 3
    assert_gone(*pids)


@posix
def test_forked_and_daemonic_callers_have_their_own_workers():
    code = """
    import multiprocessing
    mine = call(pid)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        theirs = pool.apply(call, [pid])
    print(mine == call(pid) != theirs, mine, theirs)
    """
    with script(code) as program:
        output, complaints = program.communicate(timeout=120)
    assert (output.split()[0], complaints) == ("True", "")
    assert_gone(*map(int, output.split()[1:]))


@posix
def test_a_forked_worker_keeps_nothing_of_its_caller():
    code = """
    import numpy, sympy
    reader, writer = os.pipe()
    print("once", end=" ")
    with sympy.evaluate(False), numpy.errstate(all="raise"):
        call(pid)
    os.close(writer)
    print(os.read(reader, 1), call(apply, numpy.geterr, [])["under"], end=" ")
    print(call(apply, eval, ["str(__import__('sympy').Add(1, 1))"]))
    """
    with script(code) as program:
        assert program.communicate(timeout=120) == ("once b'' ignore 2\n", "")
