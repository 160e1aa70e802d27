"""The search for n independent sparse rows: likely pairs first, then all pairs."""

import logging
import math

import numpy as np

from sosproof.recovery.erspud.frame import Frame
from sosproof.recovery.erspud.greedy import sparsest_basis
from sosproof.recovery.erspud.pairs import all_sums, likely_sums
from sosproof.recovery.erspud.programs import solve_programs
from sosproof.recovery.erspud.rivals import judge
from sosproof.recovery.erspud.snap import Misses, Row, settle, snap

logger = logging.getLogger(__name__)

# ADMM steps a program: at first, and after each round in a row that brought nothing.
STEPS = (15, 40, 100, 100)
# A batch of programs holds at most this many codes.
BATCH_ENTRIES = 2**22
# Rows whose cosine is above this are taken for one.
SAME = 0.995
# Independent rows lie further than this from the span of the others.
INDEPENDENT = 1e-2


class Search:
    """The sparse rows found so far in one frame; `basis` holds the sparsest independent ones."""

    def __init__(self, frame: Frame, zero_share: float, rng: np.random.Generator) -> None:
        self.frame = frame
        self.zero_share = zero_share
        self.rng = rng
        self.p, self.n = frame.Q.shape
        self.rows: list[Row] = []
        self.basis: list[Row] = []
        self.misses = Misses()
        self.solved = False
        self.largest_batch = max(16, BATCH_ENTRIES // self.p)

    def try_likely_pairs(self) -> None:
        """Go on until solved, or until the rounds stop bringing rows."""
        stalls = 0
        while not self.solved and stalls < len(STEPS):
            # A full basis in doubt is searched again, but for its sparser half.
            kept = self.basis if len(self.basis) < self.n else self.basis[: self.n // 2]
            count = min(self.n - len(kept) + 8 * (stalls + 1), self.largest_batch)
            sums = likely_sums(self.frame, self._vectors(kept), count, self.rng)
            stalls = 0 if self._try(sums, STEPS[stalls]) else stalls + 1

    def try_all_pairs(self, max_pairs: float) -> None:
        """Go on until solved, or until `max_pairs` pairs in a row have brought nothing."""
        batch = math.ceil(min(max_pairs, self.largest_batch, max(256, 2**16 / self.p)))
        wasted = 0
        for sums in all_sums(self.frame, batch, self.rng):
            if self.solved or wasted >= max_pairs:
                return
            wasted = 0 if self._try(sums, STEPS[-1]) else wasted + batch

    def _try(self, sums: np.ndarray, steps: int) -> bool:
        """Solve the programs of `sums`, and say whether the basis grew or became sparser."""
        before = self._merit()
        W = solve_programs(self.frame.single, sums, steps)
        self._note_peak(W[: self.n + 8])
        changed = self._add(*settle(self.frame, W[self._new(W)], 4 + steps // 10))
        while changed and len(self.basis) == self.n:
            chosen = {id(row) for row in self.basis}
            others = [row for row in self.rows if id(row) not in chosen]
            verdict = judge(self.frame, self.basis, others, self.zero_share)
            self.solved = verdict.clear
            sparser = verdict.sparser[: self.largest_batch]
            changed = len(sparser) > 0 and self._add(*settle(self.frame, sparser, 1))
        logger.info("ER-SpUD holds %d of %d sparse rows", len(self.basis), self.n)
        return self._merit() > before

    def _add(self, W: np.ndarray, levels: np.ndarray) -> bool:
        """Snap the candidates W, keep the new rows, and say whether the basis changed."""
        new = self._new(W)
        rows = snap(self.frame, W[new], levels[new], self.misses)
        rows = [row for row, is_new in zip(rows, self._new(self._vectors(rows))) if is_new]
        if not rows:
            return False
        before = self._merit()
        self.rows += rows
        sparsity = np.array([self._nonzeros(row) for row in self.rows])
        chosen = sparsest_basis(self._vectors(self.rows), sparsity, INDEPENDENT)
        self.basis = [self.rows[index] for index in chosen]
        return self._merit() > before

    def _new(self, W: np.ndarray) -> np.ndarray:
        """Which of the unit rows W are neither known nor a repeat of an earlier one."""
        known = (np.abs(W @ self._vectors(self.rows).T) > SAME).any(axis=1)
        return ~known & ~np.tril(np.abs(W @ W.T) > SAME, -1).any(axis=1)

    def _note_peak(self, W: np.ndarray) -> None:
        """Record how small a typical code is, past the n that any solution makes zero."""
        if len(W):
            middle = (self.p + self.n) // 2
            typical = np.partition(np.abs(self.frame.cosines(W)), middle, axis=1)[:, middle]
            self.misses.peak = min(self.misses.peak, np.median(typical) * np.sqrt(self.n))

    def _merit(self) -> tuple[int, int]:
        return len(self.basis), -sum(map(self._nonzeros, self.basis))

    def _nonzeros(self, row: Row) -> int:
        return int(self.frame.counts @ ~row.zeros)

    def _vectors(self, rows: list[Row]) -> np.ndarray:
        return np.array([row.w for row in rows]).reshape(-1, self.n)
