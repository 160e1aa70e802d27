"""One BLAS thread for the length of a call that works on small matrices.

On those, more threads gain nothing on an idle machine, and on a busy one they wait for each other
and make the call tens of times slower. The setting may belong to the process or to a thread, and
threadpoolctl lets only the thread that changed it change it back. So of overlapping calls, one
alone sets and restores it, and the others share it for as long as that one lasts.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_OWNER = threading.Lock()


@lru_cache(maxsize=1)
def _controller(modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread(when: bool = True) -> Iterator[None]:
    with ExitStack() as stack:
        if when and _OWNER.acquire(blocking=False):
            stack.callback(_OWNER.release)
            stack.enter_context(_controller(len(sys.modules)).limit(limits=1, user_api="blas"))
        yield
