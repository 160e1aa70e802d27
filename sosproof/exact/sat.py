"""Conflict-driven clause learning, which keeps for each clause the clauses that it came from.

The kernel replays a learned clause by unit propagation from just those. SAT libraries give their
proofs without them, and cannot pause for a scheduler.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence

from sosproof.kernel.terms import postorder

_GROWTH, _MAX_ACTIVITY = 1.05, 1e100
_FIRST_RESTART, _RESTART_GROWTH = 100, 1.5  # in conflicts


class SatClause:
    """A literal is v or −v for a variable v from 1 up. The first two are watched."""

    __slots__ = ("literals", "sources")

    def __init__(self, literals: Iterable[int], sources: Sequence[SatClause] = ()) -> None:
        self.literals, self.sources = list(dict.fromkeys(literals)), sources


class SatSolver:
    """Clauses may be added between searches. A variable is first tried as true."""

    def __init__(self, count: int) -> None:
        self.true: dict[int, SatClause | None] = {}  # the trail, with what forced each literal
        self._levels = [0] * (count + 1)
        self._starts: list[int] = []  # the length of the trail before each decision
        self._pending: list[int] = []
        self._watchers: dict[int, list[SatClause]] = defaultdict(list)
        self._phases = list(range(count + 1))
        self._activity, self._bump = [0.0] * (count + 1), 1.0
        self._heap = [(0.0, v) for v in range(1, count + 1)]
        self._conflict: SatClause | None = None

    def add(self, clause: SatClause) -> None:
        self._undo(0)
        clause.literals.sort(key=lambda literal: -literal in self.true)
        possible = [literal for literal in clause.literals[:2] if -literal not in self.true]
        if len(possible) == 2:
            self._watch(clause)
        elif not possible:
            self._conflict = clause
        elif possible[0] not in self.true:
            self._assign(possible[0], clause)

    def solve(self) -> Generator[None, None, SatClause | None]:
        """The empty clause, or None once `true` meets every clause. It pauses at each conflict."""
        patience = left = float(_FIRST_RESTART)
        while True:
            if conflict := self._conflict or self._propagate():
                if not self._starts:
                    return SatClause((), self._with_roots([conflict]))
                self._learn(conflict)
                yield
                left -= 1
            elif left <= 0:
                self._undo(0)
                patience = left = patience * _RESTART_GROWTH
            elif not self._decide():
                return None

    def _watch(self, clause: SatClause) -> None:
        for literal in clause.literals[:2]:
            self._watchers[literal].append(clause)

    def _assign(self, literal: int, reason: SatClause | None) -> None:
        self.true[literal] = reason
        self._levels[abs(literal)] = len(self._starts)
        self._pending.append(literal)

    def _decide(self) -> bool:
        while self._heap:
            _, v = heapq.heappop(self._heap)
            if v not in self.true and -v not in self.true:
                self._starts.append(len(self.true))
                self._assign(self._phases[v], None)
                return True
        return False

    def _undo(self, level: int) -> None:
        if level < len(self._starts):
            while len(self.true) > self._starts[level]:
                literal, _ = self.true.popitem()
                self._phases[v := abs(literal)] = literal
                heapq.heappush(self._heap, (-self._activity[v], v))
            del self._starts[level:]
            self._pending.clear()

    def _propagate(self) -> SatClause | None:
        true = self.true
        while self._pending:
            false = -self._pending.pop()
            clauses, self._watchers[false] = self._watchers[false], []
            for k, clause in enumerate(clauses):
                literals = clause.literals
                if literals[0] == false:
                    literals[0], literals[1] = literals[1], false
                if literals[0] not in true:
                    other = next(
                        (j for j in range(2, len(literals)) if -literals[j] not in true), 0
                    )
                    if other:
                        literals[1], literals[other] = literals[other], false
                    elif -literals[0] in true:
                        self._watchers[false] += clauses[k:]
                        return clause
                    else:
                        self._assign(literals[0], clause)
                self._watchers[literals[1]].append(clause)
        return None

    def _learn(self, conflict: SatClause) -> None:
        """Resolve until one literal of the last level is left, then jump back to force it."""
        levels, level = self._levels, len(self._starts)
        seen: set[int] = set()
        earlier, sources, open_count = [], [], 0
        clause, trail = conflict, reversed(self.true)
        while True:
            sources.append(clause)
            for literal in clause.literals:
                if (v := abs(literal)) not in seen and levels[v]:
                    seen.add(v)
                    self._activity[v] += self._bump
                    open_count += levels[v] == level
                    earlier += [literal] * (levels[v] < level)
            last = next(literal for literal in trail if abs(literal) in seen)
            open_count -= 1
            if not open_count or (reason := self.true[last]) is None:
                break
            clause = reason
        earlier.sort(key=lambda literal: -levels[abs(literal)])
        learned = SatClause([-last, *earlier], self._with_roots(sources))
        self._undo(levels[abs(earlier[0])] if earlier else 0)
        if earlier:
            self._watch(learned)
        self._assign(-last, learned)
        self._bump *= _GROWTH
        if self._bump > _MAX_ACTIVITY:
            self._activity, self._bump = [each / self._bump for each in self._activity], 1.0
            self._heap = sorted((-each, v) for v, each in enumerate(self._activity) if v)

    def _with_roots(self, clauses: list[SatClause]) -> list[SatClause]:
        """The clauses, and those that made their literals false before any decision."""

        def reasons(clause: SatClause) -> list[SatClause]:
            settled = (-each for each in clause.literals if not self._levels[abs(each)])
            return [reason for each in settled if (reason := self.true.get(each))]

        return postorder(clauses, reasons)
