"""`find`: rational values of unknowns for which claims hold, each with its certificate."""

import math
import numbers
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
from flint import fmpq

from sosproof.deadline import Deadline, OutOfTime
from sosproof.errors import InputError
from sosproof.exact.rings import Ring, exactly
from sosproof.isolation.calls import isolated
from sosproof.isolation.worker import report
from sosproof.kernel.relations import Relation, replace_in, sides
from sosproof.kernel.terms import Term, is_variable, number, total, variables_of
from sosproof.proof.certificate import Certificate
from sosproof.prover.goals import Search
from sosproof.prover.points.grid import to_float
from sosproof.prover.points.snapping import likely_value
from sosproof.prover.programs.clauses import affine_parts, clauses_of, relaxed
from sosproof.prover.programs.infeasibility import CuttingPlanes, violations
from sosproof.prover.proving import as_values, decide, start_clock
from sosproof.prover.reductions.denominators import Obstacle
from sosproof.prover.relaxations.face import floating_point
from sosproof.prover.relaxations.program import Level
from sosproof.prover.relaxations.spectrahedron import FeasiblePoint, Maximum, Rounded, Spectrahedron
from sosproof.prover.results import Found
from sosproof.syntax.printing import show
from sosproof.syntax.reading import as_list, read_problem, require_rational
from sosproof.syntax.symbolic import rational, to_symbol
from sosproof.threads import one_blas_thread

_TRIES, _TRIES_PER_DEGREE = 12, 4  # rungs to prove a claim at given values
_DESCENTS = 12  # to refute a better value
_STALE_DEGREES = 6  # in a row that do not raise the maximum
_SPARE_SECONDS, _SPARE_FACTOR = 0.1, 4  # what a further gain may cost, beside the levels so far
_FINEST_TOLERANCE = 1e-8
_LOOSEST_GAP = 0.1  # relative; where values within the tolerance are not proved, it widens to this
_MAX_ROUNDS = 300  # of cutting planes

Item = TypeVar("Item")


class Objective(NamedTuple):
    """To maximise slopes·unknowns, within a relative `tolerance`. `word` is what the user asked."""

    slopes: list[fmpq]
    tolerance: float
    word: str

    @property
    def weights(self) -> np.ndarray:
        return np.array([*map(to_float, self.slopes)])

    def at(self, values: Sequence[fmpq]) -> fmpq:
        return sum(c * value for c, value in zip(self.slopes, values))


class _Finder:
    """The first `asked` claims get certificates in the result; the rest are requirements."""

    def __init__(
        self,
        unknowns: list[Term],
        claims: list[Relation],
        asked: int,
        given: list[Relation],
        search: Search,
    ) -> None:
        self.unknowns, self.claims, self.asked, self.given = unknowns, claims, asked, given
        self.search = search
        self.clauses = clauses_of(unknowns, claims, given, search)
        self.program = relaxed(self.clauses, len(unknowns), search)
        self.result: Found | None = None
        self.values: Sequence[fmpq] = ()
        self.seems_feasible = False
        self._proofs: dict[Relation, Certificate] = {}
        self._failures: dict[Relation, float] = {}  # with how many tries
        self._rounds = 0

    def accepts(self, values: Sequence[fmpq], extra: int = 0) -> bool:
        """Whether each claim is proved at the values, which then become the result."""
        claims = replace_in(self.claims, dict(zip(self.unknowns, map(number, values))))
        tries = _TRIES + _TRIES_PER_DEGREE * extra
        if any(self._failures.get(claim, 0) >= tries for claim in claims):
            return False
        for claim in claims:
            proof = self._proofs.get(claim) or decide(claim, self.given, self.search, tries)
            if not proof:
                self._failures[claim] = tries if proof is None else math.inf
                return False
            self._proofs[claim] = proof
        point = {to_symbol(x): rational(value) for x, value in zip(self.unknowns, values)}
        self.result = Found("found", point, [self._proofs[c] for c in claims[: self.asked]])
        self.values = values
        report(replace(self.result, reason="the timeout was reached"))
        return True

    def _solutions(self, level: Level, equation: Sequence[fmpq] = ()) -> Iterator[Spectrahedron]:
        solutions = self.program.solutions(level, equation)
        return iter(lambda: _first(solutions), None)

    def _accepts_first(
        self, level: Level, solutions: Spectrahedron, candidates: Iterator[Rounded]
    ) -> bool:
        if (rounded := _first(candidates)) is None:
            return False
        self.seems_feasible = True
        self.program.leave_hints(level, solutions, rounded)
        return self.accepts(rounded.values, level.extra)

    def satisfy(self, level: Level, equation: Sequence[fmpq] = ()) -> bool:
        """Find values on one level; `equation` fixes the objective."""
        if equation and len(self.unknowns) == 1:
            return self.accepts([-equation[0] / equation[1]], level.extra)
        return any(
            self._accepts_first(level, solutions, solutions.short_values(solutions.centre))
            for solutions in self._solutions(level, equation)
        )

    def _approach(
        self,
        level: Level,
        solutions: Spectrahedron,
        objective: Objective,
        top: Maximum,
        at: FeasiblePoint,
    ) -> bool:
        """Find values at the maximum if it is a simple rational, and otherwise just under it."""
        reached = objective.at(self.values) if self.values else None
        for exact in likely_value(top.value, top.size):
            if exact == reached or self.satisfy(level, [-exact, *objective.slopes]):
                return True
        weights, tolerance = objective.weights, objective.tolerance
        climb = top.value - weights @ solutions.centre.values
        while tolerance <= max(_LOOSEST_GAP, objective.tolerance):
            gap = 0.9 * tolerance * top.size
            if reached is not None and top.value - gap <= to_float(reached):
                break
            # Part of the way back to the centre, the Gram matrices are definite.
            near = at.towards(solutions.centre, gap / max(2 * climb, gap))
            candidates = solutions.short_values(near, weights, top.value - gap)
            if self._accepts_first(level, solutions, candidates):
                return True
            tolerance *= 10
        return False

    def _is_optimal(self, objective: Objective, gap: float) -> bool:
        """With one unknown, whether a slightly better value is refuted. By convexity all are."""
        if len(self.values) != 1:
            return False
        better = [self.values[0] + exactly(gap) * objective.slopes[0]]
        goals = (clause.at(better) for clause in self.clauses)
        return any(True for goal in goals for _ in violations(goal, _DESCENTS))

    def maximise(self, objective: Objective) -> str:
        """Climb while the maximum rises. Returns what is to be said of the result, if anything."""
        highest, gained_at, spent, budget = Maximum(-math.inf), 0, 0.0, math.inf
        for level in self._levels():
            spent += level.seconds
            if self.values and (level.extra > gained_at + _STALE_DEGREES or spent > budget):
                break
            for solutions in islice(self._solutions(level), 3):
                if (found := _first(map(solutions.maximum, [objective.weights]))) is None:
                    continue
                if (top := found[0]).value == math.inf:
                    self.result = None
                    return f"the objective has no {objective.word}; add a claim that bounds it"
                if not self._falls_short(objective, top):
                    break
                highest = max(highest, top)
                if self._approach(level, solutions, objective, *found):
                    if self._is_optimal(objective, 3 * objective.tolerance * top.size):
                        return ""
                    gained_at, budget = level.extra, math.inf
                    break
            if self.values and level.is_dense and budget == math.inf:
                budget = _SPARE_SECONDS + (1 + _SPARE_FACTOR) * spent
        if self.values and self._falls_short(objective, highest):
            gap = (highest.value - to_float(objective.at(self.values))) / highest.size
            return f"a relaxation's {objective.word} seems better by {gap:.1g}, relative"
        return ""

    def _falls_short(self, objective: Objective, top: Maximum) -> bool:
        least = top.value - 1.1 * objective.tolerance * top.size
        return not self.values or to_float(objective.at(self.values)) < least

    @cached_property
    def _planes(self) -> CuttingPlanes:
        return CuttingPlanes(self.unknowns, self.clauses, self.given, self.search)

    def _refute(self, seconds: float) -> bool:
        """Whether the claims are proved infeasible, in one round or about so many seconds."""
        planes, end = self._planes, time.thread_time() + seconds
        while planes.is_open and self._rounds < _MAX_ROUNDS:
            self._rounds += 1
            if refutation := planes.advance():
                certificate, points = refutation.certificate, [*map(as_values, refutation.points)]
                reason = "no values of the unknowns make the claims hold"
                self.result = Found("infeasible", {}, [], reason, certificate, points)
                return True
            if time.thread_time() > end:
                break
        return False

    def _levels(self) -> Iterator[Level]:
        """The levels. While none has given values, a refutation gets as much time as they take."""
        for level in self.program.levels():
            start = time.thread_time()
            yield level
            if not self.values and self._refute(time.thread_time() - start):
                return
        if not self.values:
            self._refute(math.inf)

    def search_values(self) -> None:
        if not any(map(self.satisfy, self._levels())) and self.result is None:
            # No point was found at which these fail, and the prover has more than relaxations.
            self.accepts(self._planes.values)

    def why_unknown(self) -> str:
        if self.seems_feasible:
            return "a relaxation seems to have a solution, but the claims were not proved there"
        limit = "; a larger one is past the limit of size" if self.search.effort.too_large else ""
        return (
            "no relaxation within reach has a solution, but the claims themselves were not shown "
            f"to be infeasible{limit}"
        )


def _first(items: Iterable[Item]) -> Item | None:
    """The next item of a search in floating point, unless it has none or breaks down."""
    with floating_point():
        return next(iter(items), None)
    return None


@one_blas_thread()
def find_values(
    unknowns: list[Term],
    claims: list[Relation],
    given: list[Relation],
    objective: Objective | None,
    solver: str | None,
    deadline: Deadline,
) -> Found:
    """`find`, on a problem that has been read."""
    requirements, given = _separate(unknowns, given)
    finder, reason = None, ""
    try:
        search = Search(deadline, solver=solver)
        finder = _Finder(unknowns, claims + requirements, len(claims), given, search)
        if objective:
            reason = finder.maximise(objective)
        else:
            finder.search_values()
        if finder.result is None:
            reason = reason or search.effort.obstacle or finder.why_unknown()
    except Obstacle as obstacle:
        reason = str(obstacle)
    except OutOfTime:
        reason = "the timeout was reached"
    if finder is None or finder.result is None:
        return Found("unknown", reason=reason)
    return replace(finder.result, reason=reason or finder.result.reason)


def _separate(
    unknowns: list[Term], relations: list[Relation]
) -> tuple[list[Relation], list[Relation]]:
    """Hypotheses about the unknowns alone, which are requirements, and the others."""
    own: list[Relation] = []
    others: list[Relation] = []
    for relation in relations:
        used = variables_of(sides([relation]))
        among = [x for x in used if x in unknowns]
        if among and len(among) < len(used):
            raise InputError(
                f"The unknown {show(among[0])} is in a hypothesis with other variables, where it "
                "enters nonlinearly. Unknowns may occur only in the claims."
            )
        (own if among else others).append(relation)
    return own, others


def _objective(
    terms: list[Term], unknowns: list[Term], option: str, tolerance: Any
) -> Objective | None:
    """What `maximize` or `minimize`, the `option`, asks for. A constant asks for nothing."""
    if not (isinstance(tolerance, numbers.Real) and _FINEST_TOLERANCE <= float(tolerance) < 1):
        raise InputError(f"tolerance={tolerance!r} is not a number from {_FINEST_TOLERANCE} to 1.")
    if len(terms) > 1 or not set(variables_of(terms)) <= set(unknowns):
        raise InputError(f"{option} must be one linear expression in the unknowns alone.")
    require_rational(terms, option)
    ring = Ring(unknowns)
    _, *parts = affine_parts(ring, ring.poly(total(terms)), unknowns, Ring([]))
    slopes = [fmpq(sum(part.coeffs())) for part in parts]
    if not (size := max(map(abs, slopes))):
        return None
    sign, word = (1, "maximum") if option == "maximize" else (-1, "minimum")
    return Objective([sign * slope / size for slope in slopes], float(tolerance), word)


def find(
    unknowns: Any,
    claims: Any,
    given: Any = (),
    *,
    maximize: Any = None,
    minimize: Any = None,
    tolerance: float = 1e-6,
    timeout: float | None = 60,
    solver: str | None = None,
) -> Found:
    """Rational values of `unknowns` at which each claim holds for all other variables in `given`.

    A claim may have a domain of its own, as `Implies(where, claim)`, and may be `psd(M)`. The
    unknowns enter the claims and the objective linearly. The optimum is that of the relaxations:
    exact if it is a simple rational, and otherwise met within the relative `tolerance`.

    >>> find(["k"], ["x^4 + y^4 >= k*x^2*y^2"], maximize="k").values
    {k: 2}
    >>> find("k", ["x >= 1 implies k*x >= 1", "k*x^2 <= 0"]).status
    'infeasible'
    """
    deadline = start_clock(None, timeout, solver)
    if maximize is not None and minimize is not None:
        raise InputError("Pass maximize or minimize, not both.")
    option, aim = ("maximize", maximize) if minimize is None else ("minimize", minimize)
    names = as_list(unknowns.replace(",", " ").split() if isinstance(unknowns, str) else unknowns)
    wanted, hypotheses, terms = read_problem(
        as_list(claims), given, names + as_list(aim)
    ).of_fixed_size()
    symbols = list(dict.fromkeys(terms[: len(names)]))
    if not symbols or not wanted or not all(map(is_variable, symbols)):
        raise InputError("find needs one or more symbols as unknowns, and one or more claims.")
    if odd := [x for x in map(to_symbol, symbols) if x.is_integer is not None]:
        raise InputError(f"The unknown {odd[0]} may assume only a sign: find returns rationals.")
    return isolated(
        find_values,
        symbols,
        wanted,
        hypotheses,
        _objective(terms[len(names) :], symbols, option, tolerance),
        solver,
        deadline=deadline,
        stopped=Found.stopped,
    )
