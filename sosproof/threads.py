"""One BLAS thread for the length of a call that works on small matrices.

On those, more threads gain nothing on an idle machine, and on a busy one they wait for each other
and make the call tens of times slower. The setting belongs to the process, so overlapping calls
share one change, and the last to leave restores it.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_LOCK = threading.Lock()
_limit, _callers = ExitStack(), 0


@lru_cache(maxsize=1)
def _controller(modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread(when: bool = True) -> Iterator[None]:
    global _callers
    with _LOCK:
        if when and not _callers:
            _limit.enter_context(_controller(len(sys.modules)).limit(limits=1, user_api="blas"))
        _callers += when
    try:
        yield
    finally:
        with _LOCK:
            _callers -= when
            if not _callers:
                _limit.close()
