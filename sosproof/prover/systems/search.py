"""The order of the methods: the quick ones in turn, and then the others side by side."""

import math
import time
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from sosproof.exact.rings import Poly, degree
from sosproof.kernel.terms import postorder
from sosproof.prover.systems.boxes import slantings, split_box
from sosproof.prover.systems.constraints import Answer, SignConstraint, Split, Steps, Verdict
from sosproof.prover.systems.elimination import (
    cost_of,
    eliminated,
    is_definition,
    without_definitions,
    without_powers,
)
from sosproof.prover.systems.farkas import solve_linearised
from sosproof.prover.systems.one_variable import LineCells
from sosproof.prover.systems.penalty import by_penalty
from sosproof.prover.systems.propagation import tighter_bounds
from sosproof.prover.systems.sampling import holds, sample
from sosproof.prover.systems.system import System, Undecided
from sosproof.prover.systems.walk import walk

_PROPAGATIONS = 3
_MAX_DEPTH = 60  # of cases and eliminations
_MAX_SLANTINGS = 6
_MAX_DROPPING = 30  # constraints, among which a few that suffice are sought
_MAX_VARIABLES = 16  # of a box that is split
_FEW = 4  # variables, among which sampling needs no help
_DETOURS, _FEW_DETOURS = 24, 2  # for sampling, whose cost is a power of the variables
_BRIEF = 0.01  # seconds for the boxes and samples of a case, before it is reduced further
_LONG = 0.3  # seconds for reducing a system with more variables than that box
_OVERRUN = 0.003  # seconds from which a task is charged as measured; a quick proof never varies
_SYSTEM_SECONDS, _TERM_SECONDS = 3e-4, 2e-5


def race(tasks: Iterable[Steps[Answer | None]], limit: float = math.inf) -> Steps[Answer | None]:
    """The first answer of tasks that share the time equally, for at most `limit` seconds."""
    spent = dict.fromkeys(tasks, 0.0)
    while spent and limit > 0:
        task = min(spent, key=spent.__getitem__)
        start = time.thread_time()
        try:
            cost = next(task)
        except StopIteration as end:
            if end.value is not None:
                return end.value
            del spent[task]
            continue
        if (seconds := time.thread_time() - start) > cost + _OVERRUN or spent[task] > _OVERRUN:
            cost = seconds
        spent[task] += cost
        limit -= cost
        yield cost
    return None


def decide(constraints: Sequence[SignConstraint]) -> Steps[Verdict]:
    """A point or a contradiction. A variable that the point leaves out may be 0."""
    if false := next((each for each in constraints if each.is_false), None):
        return false
    constraints = [each for each in constraints if each.variables]
    if (point := (yield from sample(constraints, {}, detours=0))) is not None:
        return point
    return (yield from _Node(System(without_powers(constraints), {})).decide())


def _components(system: System) -> list[System]:
    """The parts that share no variable, the simplest first."""
    links: dict[Any, list[Any]] = {each: each.variables for each in system.others}
    for each in system.others:
        for i in each.variables:
            links.setdefault(i, []).append(each)
    parts, seen = [], set()
    for each in system.others[::-1]:
        if each not in seen:
            seen.update(reached := set(postorder([each], links.__getitem__)))
            parts.append(system.restricted([other for other in system.others if other in reached]))
    return parts[::-1]


def _sides(system: System, i: int) -> int:
    return len(system.box[i].bounds) if i in system.box else 0


class _Node:
    """A system in the tree of cases. `focus` is a variable whose removal has begun.

    A node `is_main` if nothing but steps that lose nothing led to it. It gets every method in full.
    """

    def __init__(
        self, system: System, depth: int = 0, is_main: bool = True, focus: int | None = None
    ) -> None:
        self.system, self.depth, self.is_main, self.focus = system, depth, is_main, focus

    def _child(self, system: System, is_main: bool = False, focus: int | None = None) -> "_Node":
        return _Node(system, self.depth + 1, is_main, focus)

    def _propagate(self) -> Steps[None]:
        """A few rounds, and then on from each variable that gains its first bound on a side."""
        among = self.system.others
        for done in count(1):
            system = self.system
            yield _SYSTEM_SECONDS + _TERM_SECONDS * sum(len(each.poly) for each in among)
            if system.false or len(system.variables) < 2 or not among:
                return
            if not (bounds := tighter_bounds(system, among)):
                return
            self.system = system.including(*bounds)
            among = self.system.others
            if done >= _PROPAGATIONS:
                moved = {i for bound in bounds for i in bound.variables}
                new = {i for i in moved if _sides(self.system, i) > _sides(system, i)}
                among = [each for each in among if not new.isdisjoint(each.variables)]

    def decide(self) -> Steps[Verdict]:
        yield from self._propagate()
        if (system := self.system).false or self.depth > _MAX_DEPTH:
            return system.false
        parts = [_Node(part, self.depth, self.is_main, self.focus) for part in _components(system)]
        verdict = yield from self._together([part._connected() for part in parts])
        return (yield from self._extended(verdict))

    def _together(self, tasks: list[Steps[Verdict]]) -> Steps[Verdict]:
        """A contradiction in any part, or a point of each."""
        points = []

        def refuting(task: Steps[Verdict]) -> Steps[SignConstraint | None]:
            if isinstance(verdict := (yield from task), dict):
                points.append(verdict)
                return None
            return verdict

        if false := (yield from race(map(refuting, tasks))):
            return false
        if len(points) < len(tasks):
            return None
        return {i: x for each in points for i, x in each.items()}

    def _connected(self) -> Steps[Verdict]:
        system = self.system
        variables, constraints = system.variables, system.constraints
        if len(variables) == 1:
            line = LineCells(constraints, *variables)
            return {variables[0]: line.point()} if line.cells else line.contradiction()
        if any(is_definition(each, system) for each in system.others):
            child = self._child(without_definitions(system), self.is_main, self.focus)
            return (yield from self._extended((yield from child.decide())))
        is_linear = all(degree(each.poly) == 1 for each in system.others)
        if is_linear or sum(len(each.variables) > 1 for each in system.others) > 1:
            values = yield from solve_linearised(constraints)
            if isinstance(values, SignConstraint):
                return values
            if is_linear:
                return (yield from self._checked({i: x for ((i, _),), x in values.items()}))
        detours = _DETOURS if len(variables) <= 2 * _FEW else _FEW_DETOURS
        tasks = [sample(constraints, {}, detours), self._in_boxes()]
        tasks += [walk(system), by_penalty(system)] * (self.is_main and len(variables) > _FEW)
        if self.is_main:
            limit = _LONG if len(variables) > _MAX_VARIABLES else math.inf
            reductions = [race([task], limit) for task in (self._reducing(), self._dropping())]
            return (yield from race([*tasks, *reductions]))
        if (verdict := (yield from race(tasks, _BRIEF))) is not None:
            return verdict
        if (verdict := (yield from self._reducing())) is not None:
            return verdict
        return (yield from race(tasks))

    def _in_boxes(self) -> Steps[Verdict]:
        if len(self.system.variables) > _MAX_VARIABLES:
            return None
        options = slantings(self.system)[:_MAX_SLANTINGS]
        return (yield from race(split_box(self.system, slants) for slants in options))

    def _checked(self, point: dict[int, Any]) -> Steps[Verdict]:
        """The point, or if it breaks a constraint with ≠, the verdict on that one's two sides."""
        for each in self.system.others:
            if each.sign == "!=" and not holds(each.poly, each.sign, point):
                return (yield from self._by_sign(each.poly))
        return point

    def _reducing(self) -> Steps[Verdict]:
        """Remove the cheapest variable, or else take apart a product."""
        system = self.system
        costs = {i: cost for i in system.variables if (cost := cost_of(system, i)) is not None}
        if self.focus not in costs:
            for each in system.others:
                if sum(power for _, power in each.factors) > 1:
                    return (yield from self._by_sign(self._unsigned(each)))
        if not costs:
            return None
        i = self.focus if self.focus in costs else min(costs, key=costs.__getitem__)
        return (yield from self._eliminating(i))

    def _unsigned(self, product: SignConstraint) -> Poly:
        """The shortest factor whose sign is not settled."""
        factors = ((factor, self.system.known(factor)) for factor, _ in product.factors)
        return min((f for f, known in factors if not known or known.sign in (">=", "!=")), key=len)

    def _eliminating(self, i: int) -> Steps[Verdict]:
        try:
            smaller = eliminated(self.system, i)
        except Undecided as undecided:
            return (yield from self._by_sign(undecided.factor, i))
        verdict = yield from self._child(smaller, focus=i).decide()
        if verdict is None or (verdict := (yield from self._extended(verdict))) is not None:
            return verdict
        lost = [each for each in self.system.others if each.sign == "!=" and i in each.variables]
        return (yield from self._by_sign(lost[0].poly, i)) if lost else None

    def _extended(self, verdict: Verdict) -> Steps[Verdict]:
        """The verdict on a system that has fewer variables, as one on this system."""
        if not isinstance(verdict, dict):
            return verdict
        return (yield from sample(self.system.constraints, verdict, detours=2))

    def _by_sign(self, factor: Poly, focus: int | None = None) -> Steps[Verdict]:
        """Two cases that say more about the sign of an irreducible polynomial than is known."""
        known = self.system.known(factor)
        split = Split(known.poly if known else factor, ">")
        found = []
        for case in (split.holds, split.fails):
            verdict = yield from self._child(self.system.including(case), focus=focus).decide()
            if isinstance(verdict, dict) or (verdict and case not in verdict.cases):
                return verdict
            found += [verdict] if verdict else []
        return split.joined(*found) if len(found) == 2 else None

    def _dropping(self) -> Steps[Verdict]:
        """Only the constraints that are needed: each is one that a point of the others breaks."""
        left = sorted(self.system.others, key=lambda each: each.size[1:])
        kept: list[SignConstraint] = []
        while 0 < len(left) <= _MAX_DROPPING:
            point = yield from self._child(System(kept, self.system.box)).decide()
            if not isinstance(point, dict):
                return point
            broken = [each for each in left if not holds(each.poly, each.sign, point)]
            if not broken:
                return point
            kept.append(left.pop(left.index(broken[0])))
        return None
