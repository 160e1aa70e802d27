"""`find`: rational values of unknowns for which claims hold, each with its certificate."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from flint import fmpq

from sosproof.deadline import Deadline, OutOfTime
from sosproof.errors import InputError
from sosproof.exact.rings import Poly, Ring, degree, exactly
from sosproof.kernel.expansion import denominators
from sosproof.kernel.relations import Relation, replace_in, sides
from sosproof.kernel.terms import Term, Variable, number, variable, variables_of
from sosproof.proof.certificate import Certificate
from sosproof.prover.denominators import Clearing, Obstacle
from sosproof.prover.points.grid import to_float
from sosproof.prover.points.refutation import Refuter
from sosproof.prover.points.snapping import just_below
from sosproof.prover.proving import as_values, decide, start_clock
from sosproof.prover.relaxations.face import Face, floating_point
from sosproof.prover.relaxations.program import Affine, Level, Program
from sosproof.prover.results import Found
from sosproof.prover.rounding.facial_reduction import definite_points
from sosproof.prover.rounding.squares import round_solution
from sosproof.prover.search import Search
from sosproof.syntax.printing import show
from sosproof.syntax.reading import as_list, read_problem
from sosproof.syntax.symbolic import to_symbol
from sosproof.threads import one_blas_thread

SPARE = variable(Variable("t", dummy=2**62))
_TRIES = 12  # rungs to prove a claim at given values
_DESCENTS = 12  # to refute a better value
_STALE_LEVELS = 6  # in a row that do not raise the maximum


def _affine(ring: Ring, poly: Poly, unknowns: Sequence[Term], target: Ring) -> list[Poly]:
    """The parts of a polynomial that is affine in the unknowns, in the ring without them."""
    places = [ring.variables.index(unknown) for unknown in unknowns]
    slopes = [poly.derivative(i) for i in places]
    for unknown, slope in zip(unknowns, slopes):
        if others := [u for u, i in zip(unknowns, places) if slope.degrees()[i] > 0]:
            raise InputError(
                f"The unknown {show(unknown)} enters nonlinearly, multiplied by {show(others[0])}. "
                "Give the product an unknown of its own."
            )
    parts = [poly.subs(dict.fromkeys(places, 0)), *slopes]
    return [target.poly(ring.term(part)) for part in parts]


class _Finder:
    def __init__(
        self,
        unknowns: list[Term],
        claims: list[Relation],
        given: list[Relation],
        deadline: Deadline,
    ) -> None:
        self.unknowns, self.claims, self.given, self.deadline = unknowns, claims, given, deadline
        self.whole = Ring.of([*unknowns, *sides(claims + given)])
        self.ring = Ring([x for x in self.whole.variables if x not in unknowns])
        self.tagged = Ring([*self.ring.variables, SPARE])
        self.best: Found | None = None

    def affine(self, poly: Poly) -> list[Poly]:
        return _affine(self.whole, poly, self.unknowns, self.tagged)

    def program(self) -> Program:
        clearing = Clearing(Search(self.whole, [], self.deadline), self.given)
        claims = [
            Affine(self.affine(clearing.cleared(claim.difference)[0]), claim.sign == "==")
            for claim in self.claims
        ]
        facts = Clearing(Search(self.tagged, [], self.deadline), self.given).search.facts
        return Program(self.tagged, claims, facts, self.deadline)

    def _claims_at(self, values: Sequence[fmpq]) -> list[Relation]:
        return replace_in(self.claims, dict(zip(self.unknowns, map(number, values))))

    def accepts(self, values: Sequence[fmpq], tries: int) -> bool:
        """Whether each claim is proved at the values, which then become the best so far."""
        certificates = []
        for claim in self._claims_at(values):
            outcome = decide(self.ring, [claim], self.given, self.deadline, tries=tries)
            if not isinstance(outcome, Certificate):
                return False
            certificates.append(outcome)
        self.best = Found("found", as_values(Ring(self.unknowns), tuple(values)), certificates)
        return True

    def candidates(self, program: Program, face: Face) -> Iterator[tuple[list[fmpq], int]]:
        """Values to try, the simplest first, each with the rungs that it deserves."""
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

    def satisfy(self, program: Program, level: Level, goal: Affine | None = None) -> bool:
        """Find values at one level; `goal` fixes the objective."""
        if goal is not None and len(self.unknowns) == 1:
            value = -sum(goal.parts[0].coeffs()) / sum(goal.parts[1].coeffs())
            return self.accepts([value], tries=1 + level.extra + degree(level.multiplier))
        with floating_point():
            return self._satisfy(program, level, goal)
        return False

    def _satisfy(self, program: Program, level: Level, goal: Affine | None) -> bool:
        face = program.face(level, [goal] if goal else [])
        for values, tries in self.candidates(program, face) if face else ():
            meets = goal is None or sum(v * p for v, p in zip([1, *values], goal.parts)) == 0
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
        refuters = (Refuter(self.ring, claim, self.given, self.deadline) for claim in better)
        outcomes = (chain([r.on_grid()], islice(r.descents(), _DESCENTS)) for r in refuters)
        return any(point is not None for point in chain.from_iterable(outcomes))

    def maximise(self, program: Program, objective: list[Poly]) -> str:
        """Climb while the maximum rises. Returns why there is no answer, should there be none."""
        slopes = [sum(part.coeffs()) for part in objective[1:]]
        slopes = [slope / max(map(abs, slopes)) for slope in slopes]
        one, weights = objective[0] ** 0, [to_float(fmpq(slope)) for slope in slopes]
        reached, stale, start = -math.inf, 0, time.monotonic()
        for level in program.levels():
            stale += 1
            value, scale = program.maximum(level, weights) or (-math.inf, 1.0)
            if value == math.inf:
                self.best = None
                return "the objective has no maximum; add a claim that bounds it"
            rises = value > reached + 3e-6 * max(abs(value), scale / 100)
            for target in just_below(value, scale) if rises else ():
                goal = Affine([c * one for c in (-target, *slopes)], is_equation=True)
                if to_float(target) > reached and self.satisfy(program, level, goal):
                    reached, stale = to_float(target), 0
                    break
            if self.best is not None:
                if stale == _STALE_LEVELS or (not stale and self._is_optimal(weights[0], scale)):
                    break
                if not stale:  # a further gain is worth only so much time
                    seconds = 1 + 2 * (time.monotonic() - start)
                    program.deadline = Deadline(min(seconds, self.deadline.left))
        return ""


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


@one_blas_thread()
def find(
    unknowns: Any, claims: Any, given: Any = (), *, maximize: Any = None, timeout: float | None = 60
) -> Found:
    """Rational values of `unknowns` at which each claim holds for all other variables in `given`.

    The unknowns enter the claims and `maximize` linearly. The maximum is that of the relaxations.

    >>> find(["k"], ["x^4 + y^4 >= k*x^2*y^2"], maximize="k").values
    {k: 2}
    """
    deadline = start_clock(None, timeout)
    names = as_list(unknowns.replace(",", " ").split() if isinstance(unknowns, str) else unknowns)
    wanted, hypotheses, terms = read_problem(as_list(claims), given, names + as_list(maximize))
    symbols, objective = list(dict.fromkeys(terms[: len(names)])), terms[len(names) :]
    if not symbols or not wanted or any(term.kind != "var" for term in symbols):
        raise InputError("find needs one or more symbols as unknowns, and one or more claims.")
    if odd := [x for x in map(to_symbol, symbols) if x.is_integer is not None]:
        raise InputError(f"The unknown {odd[0]} may assume only a sign: find returns rationals.")
    if any(claim.sign == "!=" for claim in wanted):
        raise InputError("find cannot solve for a claim with !=. Choose > or <.")
    if hidden := set(symbols) & set(variables_of(denominators(sides(wanted)))):
        raise InputError(f"The unknown {show(hidden.pop())} enters nonlinearly, in a denominator.")
    if len(objective) > 1 or not set(variables_of(objective)) <= set(symbols):
        raise InputError("maximize must be one linear expression in the unknowns alone.")
    requirements, hypotheses = _separate(symbols, hypotheses)
    finder = _Finder(symbols, wanted + requirements, hypotheses, deadline)
    goal = finder.affine(finder.whole.poly(objective[0])) if objective else None
    reason = ""
    try:
        program = finder.program()
        if goal and any(part != 0 for part in goal[1:]):
            reason = finder.maximise(program, goal)
        else:
            any(finder.satisfy(program, level) for level in program.levels())
    except Obstacle as obstacle:
        reason = str(obstacle)
    except OutOfTime:
        reason = "the timeout was reached" if deadline.left <= 0 else ""
    if finder.best is None:
        return Found("unknown", reason=reason or "no relaxation within reach has a solution")
    return Found("found", finder.best.values, finder.best.certificates[: len(wanted)], reason)
