"""A time limit that long loops check between their steps."""

import time


class OutOfTime(Exception):
    """Raised by `Deadline.check`, and caught by whoever set the limit."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if self.left <= 0:
            raise OutOfTime

    def share(self, fraction: float) -> "Deadline":
        """An earlier deadline, for a try that must leave time for others."""
        return Deadline(self.left * fraction)
