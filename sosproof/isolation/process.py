"""A worker process, from its start to its end.

`multiprocessing` will not do: it runs the caller's script again, refuses daemonic callers, and
leaves its children behind when the parent is killed.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from queue import SimpleQueue
from weakref import WeakSet

import psutil

from sosproof.isolation import worker

MAX_FORKED_BYTES = 2**29  # a fork keeps alive the memory that its parent goes on to free
SAFE_BYTES = 2**30  # a worker may always hold this much

Message = tuple[str, bytes]

# The guard is a shell that waits for the end of its input, which comes however the caller ends,
# and then stops the worker and its children. A thread of the worker could not: FLINT holds the GIL.
if sys.platform == "win32":
    _GUARD = "more & taskkill /F /T /PID {pid}"
    _DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _GUARD = "read line; kill -s TERM -- {pid} -{pid}"
    _DETACHED = {"process_group": 0}  # Ctrl-C is for the caller to act on


def _fork(requests: int, replies: int) -> psutil.Process | None:
    """A copy of this process, which has nothing to import; None where that is not safe."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return None
    caller = psutil.Process()
    if caller.memory_info().rss > MAX_FORKED_BYTES:
        return None
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if not pid:
        try:
            worker.serve_forked(requests, replies)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    child = psutil.Process(pid)
    # The copy of a library's thread pool would hang. This shows only now, since OpenBLAS ends its
    # own threads at a fork.
    if caller.num_threads() == 1:
        return child
    child.kill()
    child.wait()
    return None


def _spawn(requests: int, replies: int) -> psutil.Process:
    return psutil.Popen(
        [sys.executable, "-P", "-c", f"from {worker.__name__} import serve; serve()"],
        stdin=requests,
        stdout=replies,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        **_DETACHED,
    )


class Worker:
    def __init__(self) -> None:
        (their_input, requests), (replies, their_output) = os.pipe(), os.pipe()
        self._requests, self._replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        try:
            self._process = _fork(their_input, their_output) or _spawn(their_input, their_output)
        finally:
            os.close(their_input)
            os.close(their_output)
        self._guard = psutil.Popen(
            _GUARD.format(pid=self._process.pid),
            shell=True,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **_DETACHED,
        )
        _running.add(self)

    def ask(self, request: bytes) -> SimpleQueue[Message]:
        """The worker's messages, the last of them "returned", "raised" or "died"."""
        messages: SimpleQueue[Message] = SimpleQueue()

        # Only a thread can wait on a pipe with a time limit on every system.
        def relay() -> None:
            try:
                self._requests.write(request)
                self._requests.flush()
                while (message := pickle.load(self._replies))[0] not in worker.LAST_KINDS:
                    messages.put(message)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                message = ("died", b"")
            messages.put(message)

        threading.Thread(target=relay, name="sosproof relay", daemon=True).start()
        return messages

    def is_greedy(self) -> bool:
        """Whether it holds, with its children, more memory than the machine has left."""
        memory = psutil.virtual_memory()
        if memory.available > memory.total / 2:
            return False
        try:
            family = [self._process, *self._process.children(recursive=True)]
            return sum(p.memory_info().rss for p in family) > max(memory.available, SAFE_BYTES)
        except psutil.NoSuchProcess:
            return False

    def is_worth_keeping(self) -> bool:
        """Allocators seldom give memory back, so a worker that has grown is not left idle."""
        with suppress(psutil.NoSuchProcess):
            return bool(self._process.memory_info().rss < SAFE_BYTES)
        return False

    def stop(self) -> int:
        """End the worker and its children. Returns its exit status, or minus its signal."""
        _running.discard(self)
        self._guard.communicate()
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        code = self._process.wait()
        self._close_pipes()
        return int(code or 0)  # there is none if the caller reaps all its children

    def _close_pipes(self) -> None:
        # Beneath the buffers, whose locks a relay may hold.
        self._requests.raw.close()
        self._replies.raw.close()
        self._guard.stdin.close()

    def disown(self) -> None:
        """In a fork of the caller: the pipes must close when the caller itself ends."""
        self._close_pipes()
        for process in (self._process, self._guard):
            if isinstance(process, psutil.Popen):
                process.poll()  # finds that it is no child of this process, and so never warns


_running: WeakSet[Worker] = WeakSet()


def disown_all() -> None:
    while _running:
        _running.pop().disown()
