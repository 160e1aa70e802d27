"""`find`: rational values of unknowns for which claims hold, each with its certificate."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from flint import fmpq

from sosproof.deadline import Deadline, OutOfTime
from sosproof.errors import InputError
from sosproof.exact.rings import Poly, Ring, exactly, variables_in
from sosproof.isolation.calls import isolated
from sosproof.isolation.worker import report
from sosproof.kernel.expansion import denominators
from sosproof.kernel.relations import Relation, replace_in, sides
from sosproof.kernel.terms import ZERO, Term, is_variable, number, total, variables_of
from sosproof.prover.goals import Goal, Search
from sosproof.prover.points.grid import to_float
from sosproof.prover.points.refutation import by_descent, on_grid
from sosproof.prover.points.snapping import just_below
from sosproof.prover.proving import as_values, decide, goal_of, start_clock
from sosproof.prover.reductions.denominators import Clearing, Obstacle
from sosproof.prover.relaxations.face import Face, floating_point
from sosproof.prover.relaxations.ladder import Affine, Rung
from sosproof.prover.relaxations.program import Program
from sosproof.prover.results import Found
from sosproof.prover.rounding.facial_reduction import definite_points
from sosproof.prover.rounding.squares import round_solution
from sosproof.prover.scheduler import finish
from sosproof.syntax.printing import show
from sosproof.syntax.reading import as_list, read_problem
from sosproof.syntax.symbolic import to_symbol
from sosproof.threads import one_blas_thread

_TRIES = 12  # rungs to prove a claim at given values
_DESCENTS = 12  # to refute a better value
_STALE_DEGREES = 6  # in a row that do not raise the maximum


def _affine(ring: Ring, poly: Poly, unknowns: Sequence[Term], target: Ring) -> list[Poly]:
    """The parts of a polynomial that is affine in the unknowns, in the ring without them."""
    places = [ring.variables.index(unknown) for unknown in unknowns]
    slopes = [poly.derivative(i) for i in places]
    for unknown, slope in zip(unknowns, slopes):
        if others := [u for u, i in zip(unknowns, places) if i in variables_in(slope)]:
            raise InputError(
                f"The unknown {show(unknown)} enters nonlinearly, multiplied by {show(others[0])}. "
                "Give the product an unknown of its own."
            )
    parts = [poly.subs(dict.fromkeys(places, 0)), *slopes]
    return [target.poly(ring.term(part)) for part in parts]


def program_of(
    unknowns: Sequence[Term], claims: Sequence[Relation], given: Sequence[Relation], search: Search
) -> Program:
    """The claims as an SOS program, with denominators cleared. Raises Obstacle."""

    def about(terms: Sequence[Term]) -> Relation:
        return Relation(total(terms), ">=", ZERO)

    whole = goal_of(about([*unknowns, *sides(claims)]), given, search)
    clearing = Clearing(whole)
    facts = finish(clearing.hypotheses())
    others = Goal(about([x for x in whole.ring.variables if x not in unknowns]), facts, search)
    affine = []
    for claim in claims:
        poly, _ = finish(clearing.cleared(claim.difference))
        affine.append(Affine(_affine(whole.ring, poly, unknowns, others.ring), claim.sign == "=="))
    return Program(others, affine)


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
        self.search, self.deadline = search, search.deadline
        self.program = program_of(unknowns, claims, given, search)
        self.best: Found | None = None

    def _claims_at(self, values: Sequence[fmpq]) -> list[Relation]:
        return replace_in(self.claims, dict(zip(self.unknowns, map(number, values))))

    def accepts(self, values: Sequence[fmpq], tries: int) -> bool:
        """Whether each claim is proved at the values, which then become the best so far."""
        certificates = []
        for claim in self._claims_at(values):
            if not (proof := decide(claim, self.given, self.search, tries)):
                return False
            certificates.append(proof)
        point = as_values(dict(zip(self.unknowns, values)))
        ordered = {x: point[x] for x in map(to_symbol, self.unknowns)}
        self.best = Found("found", ordered, certificates[: self.asked])
        report(replace(self.best, reason="the timeout was reached"))
        return True

    def candidates(self, face: Face) -> Iterator[tuple[list[fmpq], int]]:
        """Values to try, the simplest first, each with the rungs that it deserves."""
        program = self.program
        for smaller, iterate in definite_points(face, self.deadline):
            centre = program.approximate_values(smaller, iterate)
            yield [fmpq(round(value)) for value in centre], 2
            if squares := round_solution(smaller, iterate, self.deadline):
                yield program.values(squares), _TRIES
            # A short solution is a vertex, where a strict claim may fail. These are inside.
            for scale in (10, 1000):
                yield [fmpq(round(value * scale), scale) for value in centre], 2
            if squares := round_solution(smaller, iterate, self.deadline, shorten=False):
                yield program.values(squares), _TRIES

    def satisfy(self, rung: Rung, equation: Sequence[fmpq] = ()) -> bool:
        """Find values on one rung; `equation` fixes the objective."""
        if equation and len(self.unknowns) == 1:
            tries = 3 + 3 * (rung.top - self.program.ladder.base)
            return self.accepts([-equation[0] / equation[1]], tries)
        with floating_point():
            face = self.program.face(rung, equation)
            for values, tries in self.candidates(face) if face else ():
                meets = sum(v * c for v, c in zip([1, *values], equation)) == 0
                if meets and self.accepts(values, tries):
                    return True
        return False

    def _is_optimal(self, slope: float, scale: float) -> bool:
        """With one unknown, whether a slightly better value is refuted. By convexity all are."""
        if self.best is None or len(self.unknowns) > 1:
            return False
        (value,) = self.best.values.values()
        step = 3e-6 * max(abs(float(value)), scale / 100) * math.copysign(1, slope)
        better = self._claims_at([fmpq(value.p, value.q) + exactly(step)])
        return any(
            point is not None and goal.checked(point) is not None
            for goal in (goal_of(claim, self.given, self.search) for claim in better)
            for point in chain(on_grid(goal), islice(by_descent(goal), _DESCENTS))
        )

    def maximise(self, slopes: Sequence[fmpq]) -> str:
        """Climb while the maximum rises. Returns why there is no answer, should there be none."""
        slopes = [slope / max(map(abs, slopes)) for slope in slopes]
        program, weights = self.program, [to_float(slope) for slope in slopes]
        reached, gained_at, start = -math.inf, 0, time.monotonic()
        for rung in program.rungs():
            if self.best is not None and rung.top > gained_at + _STALE_DEGREES:
                break
            value, scale = program.maximum(rung, weights) or (-math.inf, 1.0)
            if value == math.inf:
                self.best = None
                return "the objective has no maximum; add a claim that bounds it"
            rises = value > reached + 3e-6 * max(abs(value), scale / 100)
            for target in just_below(value, scale) if rises else ():
                if to_float(target) > reached and self.satisfy(rung, [-target, *slopes]):
                    if self._is_optimal(weights[0], scale):
                        return ""
                    reached, gained_at = to_float(target), rung.top
                    # A further gain is worth only so much time.
                    seconds = 1 + 2 * (time.monotonic() - start)
                    program.deadline = Deadline(min(seconds, self.deadline.left))
                    break
        return ""


@one_blas_thread()
def find_values(
    unknowns: list[Term],
    claims: list[Relation],
    given: list[Relation],
    objective: Term,
    solver: str | None,
    deadline: Deadline,
) -> Found:
    """`find`, on a problem that has been read."""
    requirements, given = _separate(unknowns, given)
    ring = Ring(unknowns)
    _, *slopes = (sum(p.coeffs()) for p in _affine(ring, ring.poly(objective), unknowns, ring))
    finder, reason = None, ""
    try:
        search = Search(deadline, solver=solver)
        finder = _Finder(unknowns, claims + requirements, len(claims), given, search)
        if any(slopes):
            reason = finder.maximise([*map(fmpq, slopes)])
        else:
            any(map(finder.satisfy, finder.program.rungs()))
    except Obstacle as obstacle:
        reason = str(obstacle)
    except OutOfTime:
        reason = "the timeout was reached" if deadline.left <= 0 else ""
    if finder is None or finder.best is None:
        return Found("unknown", reason=reason or "no relaxation within reach has a solution")
    return replace(finder.best, reason=reason)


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


def find(
    unknowns: Any,
    claims: Any,
    given: Any = (),
    *,
    maximize: Any = None,
    timeout: float | None = 60,
    solver: str | None = None,
) -> Found:
    """Rational values of `unknowns` at which each claim holds for all other variables in `given`.

    The unknowns enter the claims and `maximize` linearly. The maximum is that of the relaxations.

    >>> find(["k"], ["x^4 + y^4 >= k*x^2*y^2"], maximize="k").values
    {k: 2}
    """
    deadline = start_clock(None, timeout, solver)
    names = as_list(unknowns.replace(",", " ").split() if isinstance(unknowns, str) else unknowns)
    wanted, hypotheses, terms = read_problem(
        as_list(claims), given, names + as_list(maximize)
    ).of_fixed_size()
    symbols, objective = list(dict.fromkeys(terms[: len(names)])), terms[len(names) :]
    if not symbols or not wanted or not all(map(is_variable, symbols)):
        raise InputError("find needs one or more symbols as unknowns, and one or more claims.")
    if odd := [x for x in map(to_symbol, symbols) if x.is_integer is not None]:
        raise InputError(f"The unknown {odd[0]} may assume only a sign: find returns rationals.")
    if any(claim.sign == "!=" for claim in wanted):
        raise InputError("find cannot solve for a claim with !=. Choose > or <.")
    if hidden := set(symbols) & set(variables_of(denominators(sides(wanted)))):
        raise InputError(f"The unknown {show(hidden.pop())} enters nonlinearly, in a denominator.")
    if len(objective) > 1 or not set(variables_of(objective)) <= set(symbols):
        raise InputError("maximize must be one linear expression in the unknowns alone.")
    return isolated(
        find_values,
        symbols,
        wanted,
        hypotheses,
        total(objective),
        solver,
        deadline=deadline,
        stopped=Found.stopped,
    )
