"""Python's cycle collector walks all live objects again and again while many are being made.

Terms and steps form no cycles, and a large certificate is built twice as fast without it.
"""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def no_cycle_collection() -> Iterator[None]:
    with ExitStack() as stack:
        if gc.isenabled():
            stack.callback(gc.enable)
            gc.disable()
        yield
