"""A bounded sample of a stream of batches, from which `partial_fit` learns again as it grows."""

import numpy as np

from sosproof.recovery.dictionary.subsample import DRAWN

#: The most numbers that are kept after a refit.
KEPT_ENTRIES = 2**22
#: A refit is due when the stream has grown by this factor, so that all cost a few times the last.
GROWTH = 1.5


class Reservoir:
    """Rows in their order, each kept with the same probability `rate`. A refit is due at `due`."""

    def __init__(self, due: int, rng: np.random.Generator) -> None:
        self.due, self.rng, self.seen, self.rate = due, rng, 0, 1.0
        self._batches: list[np.ndarray] = []

    def add(self, rows: np.ndarray) -> None:
        self._batches.append(rows[self.rng.random(len(rows)) < self.rate])
        self.seen += len(rows)

    def take(self) -> np.ndarray:
        """The rows for a refit, which puts off the next one."""
        rows = np.vstack(self._batches)
        share = min(min(DRAWN, KEPT_ENTRIES // rows.shape[1]) / len(rows), 1)
        self._batches = [rows[self.rng.random(len(rows)) < share]]
        self.rate, self.due = self.rate * share, int(GROWTH * self.seen)
        return self._batches[0]
