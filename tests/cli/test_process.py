"""What only a real process shows: imports, terminals and signals."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from sosproof import rules

pty = pytest.importorskip("pty")
forked = pytest.mark.skipif(sys.platform != "linux", reason="only a forked worker sees patches")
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
    os.write(2, b"ready\\n")
    sum(range(10**18))  # compiled code, in which Python runs no signal handler
import sosproof.prover.proving
stuck.__module__, stuck.__qualname__ = 'sosproof.prover.proving', 'decide_claims'
sosproof.prover.proving.decide_claims = stuck
sosproof.cli.console.PROGRESS_DELAY = 0
"""


@forked
def test_ctrl_c_stops_compiled_code_and_a_pipe_gets_no_progress(tmp_path):
    with started(tmp_path, STUCK, "prove", "x > 0", "-o", "proof.json") as process:
        assert process.stderr.readline() == b"ready\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == (b"", b"")
    assert (process.returncode, os.listdir(tmp_path)) == (130, [])


@forked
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


STUCK_ON_Y = """
import sosproof.prover.batch
def prove(claim, *args, real=sosproof.prove, **options):
    if "y" in claim:
        os.write(2, b"ready\\n")
        sum(range(10**18))
    return real(claim, *args, **options)
sosproof.prover.batch.prove = prove
"""


@forked
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_batch_keeps_its_work_and_leaves_no_worker(tmp_path, jobs, number, code):
    (tmp_path / "problems.txt").write_text("x^2 >= 0\n" + "y > 0\n" * 9)
    args = "prove", "--file", "problems.txt", "-o", "out", "--jobs", str(jobs)
    with started(tmp_path, STUCK_ON_Y, *args) as process:
        assert [process.stderr.readline() for _ in range(jobs)] == [b"ready\n"] * jobs
        assert b"proved" in process.stdout.readline() + process.stdout.readline()
        process.send_signal(number)
        # The pipes close only when every worker, which shares them, has ended.
        assert process.communicate(timeout=60) == (b"", b"")
    assert (process.returncode, os.listdir(tmp_path / "out")) == (code, ["line-1.json"])


@pytest.mark.parametrize(
    "args", [["--help"], ["prove", "-h"], ["prove", "x^2 >= 0"], ["prove", "--file", "p.txt"]]
)
def test_an_error_of_output_never_means_refuted(tmp_path, args):
    (tmp_path / "p.txt").write_text("x^2 >= 0\n")
    reader, writer = os.pipe()
    os.close(reader)
    command, expected = [sys.executable, "-m", "sosproof", *args], {writer: (141, b"")}
    if os.path.exists("/dev/full"):
        expected[os.open("/dev/full", os.O_WRONLY)] = (2, b"Error: No space left on device.\n")
    for stdout, outcome in expected.items():
        done = subprocess.run(command, cwd=tmp_path, stdout=stdout, stderr=subprocess.PIPE)
        os.close(stdout)
        assert (done.returncode, done.stderr) == outcome
