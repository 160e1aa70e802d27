"""What only a real process shows: imports, terminals and signals."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from sosproof import rules

pty = pytest.importorskip("pty")
HEAVY = {"numpy", "scipy", "sympy", "sklearn", "matplotlib", "picos", "cvxopt", "scs", "clarabel"}


@pytest.mark.parametrize("args", [["--help"], ["learn", "--help"], ["verify", "proof.json"]])
def test_light_commands_load_nothing_heavy(tmp_path, args):
    rules.square("x").save(tmp_path / "proof.json")
    command = [sys.executable, "-X", "importtime", "-m", "sosproof", *args]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in loaded
    assert not loaded & HEAVY


@contextmanager
def started(folder, setup, *args, stderr=subprocess.PIPE):
    """The command in a session of its own, after `setup` has replaced some of the library."""
    code = (
        "import logging, os, signal, time, sosproof, sosproof.cli.main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"{setup}\nsosproof.cli.main.main()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, *args],
        cwd=folder,
        env={**os.environ, "TERM": "xterm"},
        stdout=subprocess.PIPE,
        stderr=stderr,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


STUCK = """
def stuck(*args, **options):
    logging.getLogger("sosproof.prover").info("degree [4]")
    time.sleep(0.3)
    print("ready", flush=True)
    sum(range(10**18))  # compiled code, in which Python runs no signal handler
sosproof.prove = stuck
sosproof.cli.console.PROGRESS_DELAY = 0
"""


def test_ctrl_c_stops_compiled_code_and_a_pipe_gets_no_progress(tmp_path):
    with started(tmp_path, STUCK, "prove", "x > 0", "-o", "proof.json") as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == (b"", b"")
    assert (process.returncode, os.listdir(tmp_path)) == (-signal.SIGINT, [])


def test_a_terminal_gets_progress_and_keeps_its_cursor(tmp_path):
    terminal, stderr = pty.openpty()
    setup = STUCK.replace("sum(range(10**18))", "time.sleep(60)")
    with (
        started(tmp_path, setup, "prove", "x > 0", stderr=stderr),
        open(terminal, "rb", 0) as screen,
    ):
        os.close(stderr)
        shown = b""
        while shown.count(b"Proving: degree [4]") < 2:
            shown += screen.read(1000)
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_write_leaves_the_old_file(tmp_path, number):
    (tmp_path / "proof.json").write_text("old")
    setup = """
import pathlib
def replace(*args):
    print("ready", flush=True)
    time.sleep(60)
pathlib.Path.replace = replace
"""
    with started(tmp_path, setup, "prove", "1 > 0", "-o", "proof.json") as process:
        assert process.stdout.readline() == b"ready\n"
        assert len(os.listdir(tmp_path)) == 2
        process.send_signal(number)
        assert process.communicate(timeout=60) == (b"", b"")
    assert process.returncode == 128 + number
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_ctrl_c_leaves_no_worker(tmp_path, send):
    (tmp_path / "problems.txt").write_text("x > 0\n" * 9)
    setup = """
import sosproof.prover.batch
def work(*args):
    os.write(1, b"ready\\n")
    time.sleep(600)
sosproof.prover.batch._work = work
"""
    with started(tmp_path, setup, "prove", "--file", "problems.txt", "--jobs", "2") as process:
        assert [process.stdout.readline() for _ in range(2)] == [b"ready\n"] * 2
        send(process.pid, signal.SIGINT)
        # The pipes close only when every worker, which shares them, has ended.
        _, complaints = process.communicate(timeout=60)
    assert (process.returncode, complaints) == (130, b"")
