"""The search for n independent sparse rows: likely pairs first, then all pairs."""

import itertools
import logging
import math

import numpy as np

from sosproof.recovery.erspud.greedy import sparsest_basis
from sosproof.recovery.erspud.identifiability import Identifiability, has_one_size, judge
from sosproof.recovery.erspud.linear_programs import sharpen, solve_programs
from sosproof.recovery.erspud.pairs import all_sums, likely_sums
from sosproof.recovery.erspud.supports import NARROW, SMALL_ERROR, Misses, SparseRow, settle, snap
from sosproof.recovery.erspud.whitening import ParsevalFrame

logger = logging.getLogger(__name__)

# Steps of ADMM and of sharpening: at first, and after each round in a row that brought nothing.
STEPS = ((5, 6), (10, 20), (60, 0), (30, 40), (100, 0))
# Rounds that may bring nothing in all, so that a trickle of rows does not prolong a failure.
MAX_WASTED_ROUNDS = 10
# A batch of programs holds at most this many codes.
BATCH_ENTRIES = 2**22
# Cosines above which two rows are taken for one: before they are snapped, and after.
SAME, IDENTICAL = 0.995, 1 - 1e-6
# Independent rows lie further than this from the span of the others.
INDEPENDENT = 1e-2
# Among this few samples, a handful of small nonzero codes can drag a row off its zeros.
FEW_SAMPLES = 100


class RowSearch:
    """The sparse rows found so far in one frame; `basis` holds the sparsest independent ones."""

    def __init__(self, frame: ParsevalFrame, zero_share: float) -> None:
        self.frame = frame
        self.zero_share = zero_share
        self.p, self.n = frame.Q.shape
        self.rows: list[SparseRow] = []
        self.basis: list[SparseRow] = []
        self.misses = Misses()
        self.solved = self.narrow = False
        self.largest_batch = min(max(16, BATCH_ENTRIES // self.p), 1024)

    def try_likely_pairs(self, rng: np.random.Generator) -> None:
        """Go on until solved, or until the rounds stop bringing rows."""
        stalls = least = wasted = 0
        while not self.solved and stalls < len(STEPS) and wasted < MAX_WASTED_ROUNDS:
            # A full basis in doubt is searched again, but for its sparser half.
            kept = self.basis if len(self.basis) < self.n else self.basis[: self.n // 2]
            count = min(self.n - len(kept) + 8 * (stalls + 1), self.largest_batch)
            sums = likely_sums(self.frame, self.vectors(kept), count, rng)
            progress = self._try(sums, *STEPS[stalls])
            if len(self.basis) - len(kept) < (count - 8) / 3:
                least = 1
            stalls = least if progress else stalls + 1
            wasted += not progress

    def try_all_pairs(self, max_pairs: float, rng: np.random.Generator) -> None:
        """Go on until solved, or until `max_pairs` pairs in a row have brought nothing."""
        batch = math.ceil(min(max_pairs, self.largest_batch, max(256, 2**16 / self.p)))
        wasted = 0
        for sums in all_sums(self.frame, batch, rng):
            if self.solved or wasted >= max_pairs:
                return
            wasted = 0 if self._try(sums, *STEPS[-1]) else wasted + batch

    def _try(self, sums: np.ndarray, steps: int, sharpening: int) -> bool:
        """Solve the programs of `sums`, and say whether the basis improved."""
        before = self._merit()
        Q = self.frame.single
        W = sharpen(Q, solve_programs(Q, sums, steps), sharpening)
        self.offer(W, settling=4 + (steps + sharpening) // 10)
        logger.info("ER-SpUD holds %d of %d sparse rows", len(self.basis), self.n)
        return self._merit() > before

    def offer(self, W: np.ndarray, settling: int) -> None:
        """Take in the sparse rows near the unit rows W, and judge the basis if it is full."""
        settled, levels = settle(self.frame, W[self._new(W, SAME)], settling)
        new = self._new(settled, SAME)
        changed = self._add(settled[new], levels[new])
        if not changed:
            self._note_peak(settled[:16])
        if self.p <= FEW_SAMPLES and len(self.basis) < self.n:
            close, levels = settle(self.frame, W, 1, NARROW)
            new = self._new(close, IDENTICAL)
            changed |= self._add(close[new], levels[new])
        while changed and len(self.basis) == self.n:
            verdict = self._judge(self.basis)
            self.solved, self.narrow = verdict.clear, verdict.narrow
            sparser = verdict.sparser[: self.largest_batch]
            changed = len(sparser) > 0 and self._add(*settle(self.frame, sparser, 1))
            if not changed and not self.solved:
                self._prefer_one_size()

    def _judge(self, basis: list[SparseRow]) -> Identifiability:
        chosen = {id(row) for row in basis}
        others = [row for row in self.rows if id(row) not in chosen]
        return judge(self.frame, basis, others, self.zero_share)

    def _prefer_one_size(self) -> None:
        """With few samples of ±1 codes a sum of two rows can be sparser, but it has two sizes."""
        basis = self._sparsest([row for row in self.rows if has_one_size(self.frame, row)])
        if len(basis) == self.n and (verdict := self._judge(basis)).clear:
            self.basis, self.solved, self.narrow = basis, True, verdict.narrow

    def _sparsest(self, rows: list[SparseRow]) -> list[SparseRow]:
        sparsity = np.array([row.nonzeros for row in rows])
        return [rows[index] for index in sparsest_basis(self.vectors(rows), sparsity, INDEPENDENT)]

    def _add(self, W: np.ndarray, levels: np.ndarray) -> bool:
        """Snap the candidates W, keep the new rows, and say whether that changed anything."""
        rows = snap(self.frame, W, levels, self.misses)
        rows = list(itertools.compress(rows, self._new(self.vectors(rows), IDENTICAL)))
        if not rows:
            return False
        before = self._merit(), len(self.rows)
        self.rows += rows
        if 2 * sum(row.precise for row in self.rows) > len(self.rows):
            # Where most rows are exact, one that needs the allowance for rounding is a near miss.
            self.rows = [row for row in self.rows if row.precise or row.error < SMALL_ERROR]
        self.basis = self._sparsest(self.rows)
        return (self._merit(), len(self.rows)) > before

    def _new(self, W: np.ndarray, cosine: float) -> np.ndarray:
        """Which of the unit rows W are neither known nor a repeat of an earlier one."""
        known = (np.abs(W @ self.vectors(self.rows).T) > cosine).any(axis=1)
        return ~known & ~np.tril(np.abs(W @ W.T) > cosine, -1).any(axis=1)

    def _note_peak(self, W: np.ndarray) -> None:
        """Record how small a typical code is, past the n that any solution makes zero."""
        if len(W):
            middle = (self.p + self.n) // 2
            typical = np.partition(np.abs(self.frame.cosines(W)), middle, axis=1)[:, middle]
            self.misses.peak = min(self.misses.peak, np.median(typical) * np.sqrt(self.n))

    def _merit(self) -> tuple[int, int]:
        """The rank and then, only once it is full, the sparsity."""
        full = len(self.basis) == self.n
        return len(self.basis), -sum(row.nonzeros for row in self.basis if full)

    def vectors(self, rows: list[SparseRow]) -> np.ndarray:
        return np.array([row.w for row in rows]).reshape(-1, self.n)
