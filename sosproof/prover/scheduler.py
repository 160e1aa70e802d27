"""The one scheduler: it shares the time among a goal's reductions and its point finders.

The reduction that will have cost the least after its next piece of work goes next, and the earlier
in the list among equals. Costs are estimates, so a quick proof is the same on every run.
"""

import math
import time
from collections import deque
from collections.abc import Generator, Sequence
from operator import attrgetter
from typing import cast

from sosproof.errors import CertificateError, InputError
from sosproof.proof.certificate import Certificate
from sosproof.prover.goals import (
    Attempt,
    Counterexample,
    Goal,
    Outcome,
    PointFinder,
    Reduction,
    Result,
    Subgoal,
    Work,
)
from sosproof.prover.points.cells import in_cells
from sosproof.prover.points.refutation import at_simple_values, by_descent, on_grid
from sosproof.prover.points.step_arrays import among_step_arrays
from sosproof.prover.reductions.as_written import as_written
from sosproof.prover.reductions.clause_learning import split_many_disjunctions
from sosproof.prover.reductions.contradiction import by_contradiction
from sosproof.prover.reductions.denominators import clear_denominators
from sosproof.prover.reductions.equations import from_both_sides
from sosproof.prover.reductions.evident import evidently
from sosproof.prover.reductions.exact_search import search_exactly_later
from sosproof.prover.reductions.flag_relaxation import by_its_square, relax_with_flags
from sosproof.prover.reductions.linear import eliminate_linear
from sosproof.prover.reductions.logic import split_claim, split_conjunctions, split_disjunction
from sosproof.prover.reductions.margin import without_margin
from sosproof.prover.reductions.named_entries import name_entries
from sosproof.prover.reductions.orthant import onto_orthant
from sosproof.prover.reductions.powers import homogenise_by_powers
from sosproof.prover.reductions.ratio import homogenise_by_ratio
from sosproof.prover.reductions.relaxation import relax, relax_over_field
from sosproof.prover.reductions.rescaling import rescale
from sosproof.prover.reductions.roots.elimination import (
    eliminate_named,
    split_vanishing,
)
from sosproof.prover.reductions.roots.naming import name_terms
from sosproof.prover.reductions.roots.removal import remove_roots
from sosproof.prover.reductions.separable import bound_each_part
from sosproof.prover.reductions.sparse_bound import bound_sparsely
from sosproof.prover.reductions.square_factor import without_square_factor
from sosproof.prover.reductions.subdivision import subdivide
from sosproof.prover.reductions.sums_as_variables import sums_as_variables
from sosproof.prover.reductions.symmetric_rows import over_symmetric_rows
from sosproof.prover.reductions.translation import translate
from sosproof.prover.reductions.unrelated import drop_unrelated
from sosproof.prover.reductions.zero_product import split_zero_product

REDUCTIONS: list[Reduction] = [
    # For every n
    relax_with_flags,
    among_step_arrays,
    by_its_square,
    name_entries,
    sums_as_variables,
    # On formulas, roots, pieces and angles
    split_conjunctions,
    split_claim,
    name_terms,
    split_many_disjunctions,
    split_disjunction,
    # On terms
    as_written,
    drop_unrelated,
    bound_each_part,
    bound_sparsely,
    clear_denominators,
    # On polynomials
    eliminate_named,
    split_vanishing,
    remove_roots,
    evidently,
    translate,
    relax_over_field,
    relax,
    over_symmetric_rows,
    subdivide,
    onto_orthant,
    rescale,
    without_square_factor,
    without_margin,
    eliminate_linear,
    homogenise_by_powers,
    homogenise_by_ratio,
    from_both_sides,
    split_zero_product,
    by_contradiction,
    search_exactly_later,
]
POINT_FINDERS: list[PointFinder] = [on_grid, at_simple_values, by_descent, in_cells]

_FINDERS_SHARE = 0.15  # of the time spent on a goal
_HEAD_START = 0.04  # seconds in which a quick proof is not disturbed
_LAST_TURNS, _LAST_SIDE_TURNS = 40, 3  # for each finder, once no reduction is left
_OVERRUN = 0.1  # seconds from which work is charged as measured
_LONG_SEARCH = 0.2  # seconds on a goal, from which all work is
_FAVOUR = 1.0  # seconds on a goal, for which a handicap under 1 counts
_FULL_TRY = 0.02  # seconds; cheaper work counts as part of a try

Task = Generator[float, None, Outcome]  # yields the cost of what it does next


class _Finders:
    """The point finders of one goal, which take turns."""

    def __init__(self, goal: Goal, finders: Sequence[PointFinder]) -> None:
        self.goal, self.spent, self.started = goal, 0.0, False
        self.queue = deque(finder(goal) for finder in finders)

    def take_turns(self, count: int) -> Counterexample | None:
        for _ in range(count):
            if not self.queue:
                break
            self.goal.search.deadline.check()
            start, finder = time.thread_time(), self.queue.popleft()
            for candidate in finder:
                if candidate is None:
                    self.queue.append(finder)
                    break
                if (found := self.goal.checked(candidate)) is not None:
                    return found
            self.spent += time.thread_time() - start
        return None

    def catch_up(self, elapsed: float) -> Counterexample | None:
        """A first turn for each, and then their share beside `elapsed` seconds of proving."""
        found = None if self.started else self.take_turns(len(self.queue))
        self.started = True
        allowed = _FINDERS_SHARE * (elapsed - _HEAD_START)
        while found is None and self.queue and self.spent < allowed:
            found = self.take_turns(1)
        return found


class _Branch:
    """One reduction at work on one goal. `subgoal` is what it waits for."""

    def __init__(self, goal: Goal, reduction: Reduction) -> None:
        self.goal, self.reduction = goal, reduction
        self.cost = self.priority = 0.0
        self.subgoal: Subgoal | None = None
        self.task = self._run()

    def _run(self) -> Task:
        try:
            work = self.reduction(self.goal)
            outcome = (yield from self._serve(work)) if isinstance(work, Generator) else work
        except (InputError, CertificateError) as error:
            # Meeting a limit of size ends one branch. A step that is wrong is a fault.
            if not isinstance(error, InputError) and not isinstance(error.__cause__, InputError):
                raise
            self.goal.search.effort.too_large = True
            return None
        limit = self.goal.search.degree
        too_high = outcome and limit is not None and outcome.degree not in range(limit + 1)
        return None if too_high else outcome

    def _serve(self, work: Attempt) -> Task:
        reply: Outcome = None
        while True:
            try:
                request = work.send(reply)
            except StopIteration as end:
                return end.value
            if isinstance(request, Subgoal):
                request.goal.path = (*self.goal.path, self.reduction)
                self.subgoal = request
                if request.replaces:
                    yield 0
                reply = candidate = yield from _search(request)
                self.subgoal = None
            elif isinstance(request, Counterexample):
                reply, candidate = None, request
            else:
                reply = candidate = yield request
            found = self.goal.checked(candidate) if isinstance(candidate, Counterexample) else None
            if found is not None:
                return found


def _search(wanted: Subgoal) -> Task:
    goal, tries, elapsed = wanted.goal, wanted.tries, 0.0
    reductions = REDUCTIONS if wanted.only is None else wanted.only
    branches = [_Branch(goal, reduction) for reduction in reductions]
    finders = _Finders(goal, POINT_FINDERS if wanted.refutable else ())
    while branches and tries > 0:
        branch = min(branches, key=attrgetter("priority"))
        if branch.cost:
            yield branch.cost
            tries -= min(1, 0.1 + branch.cost / _FULL_TRY)
        goal.search.deadline.check()
        start = time.thread_time()
        try:
            cost = next(branch.task)
        except StopIteration as end:
            if end.value is not None:
                return end.value
            branches.remove(branch)
            continue
        finally:
            seconds = time.thread_time() - start
            elapsed += seconds
        subgoal = branch.subgoal or Subgoal(goal)
        is_measured = seconds > branch.cost + _OVERRUN or elapsed > _LONG_SEARCH
        overrun = max(seconds - branch.cost, 0) if is_measured else 0
        branch.cost = cost
        # A favourite that has not won by now shares the time evenly.
        handicap = max(subgoal.handicap, 1) if elapsed > _FAVOUR else subgoal.handicap
        branch.priority += handicap * (cost + overrun)
        if subgoal.replaces:
            branches = [branch]
            if subgoal.refutable:
                finders.queue.clear()
        if (found := finders.catch_up(elapsed)) is not None:
            return found
    found = finders.catch_up(elapsed)
    turns = _LAST_TURNS if tries == math.inf else _LAST_SIDE_TURNS
    charged = finders.spent
    for _ in range(turns * len(finders.queue)):
        if found is not None:
            break
        if finders.spent - charged > _OVERRUN:  # slow turns must not hold up the other branches
            yield _FULL_TRY
            charged = finders.spent
        found = finders.take_turns(1)
    return found


def solve_all(goals: Sequence[Goal], tries: float = math.inf) -> list[Outcome]:
    """Search the goals side by side, until one is refuted. Raises OutOfTime at the deadline."""
    outcomes: list[Outcome] = [None] * len(goals)
    tasks = [_search(Subgoal(goal, tries)) for goal in goals]
    spent = dict.fromkeys(range(len(goals)), 0.0)
    while spent:
        k = min(spent, key=spent.__getitem__)
        try:
            spent[k] += next(tasks[k])
        except StopIteration as end:
            outcomes[k] = end.value
            del spent[k]
            if isinstance(end.value, Counterexample):
                break
    return outcomes


def solve(goal: Goal, tries: float = math.inf) -> Certificate | Counterexample | None:
    """A proof or a counterexample, if there is one within reach. Raises OutOfTime."""
    return solve_all([goal], tries)[0]


def solve_with(goal: Goal, reductions: Sequence[Reduction]) -> Outcome:
    """As `solve`, with these reductions in place of the usual ones and of the point finders."""
    return finish(cast(Work[Outcome], _search(Subgoal(goal, refutable=False, only=reductions))))


def finish(work: Work[Result]) -> Result:
    """The result of a part of a reduction that is run by itself."""
    reply: Outcome = None
    while True:
        try:
            request = work.send(reply)
        except StopIteration as end:
            return end.value
        reply = solve(request.goal, request.tries) if isinstance(request, Subgoal) else None
