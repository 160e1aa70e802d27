"""Goals, and what a reduction may say to the scheduler.

A reduction is a generator function of one goal. It returns a proof whose conclusion is the goal's
claim, or None, at once if it does not apply. One that is quick and needs no subgoal can be a plain
function. On the way it may yield

- a number: the seconds that its next piece of work should take. Cheaper work may go first.
- a `Subgoal`, and is sent back a proof of it, a `Counterexample`, or None. Only a proof is true.
- a `Counterexample`, as a candidate. If it passes the exact check, the search of the goal ends.

A point finder is an iterator of candidates, with None wherever it can pause.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, TypeVar

from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.errors import InputError
from sosproof.exact.ideal import Ideal
from sosproof.exact.rings import Poly, Ring, atoms_of
from sosproof.kernel.algebraic import Real, enclosure
from sosproof.kernel.claims import refutes
from sosproof.kernel.expansion import MAX_VARIABLES
from sosproof.kernel.relations import Relation, replace_in, sides
from sosproof.kernel.terms import Term, apply, is_variable, number, subterms, variables_of
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.writing_out import completed
from sosproof.prover.facts import Fact
from sosproof.prover.points.grid import Condition, Point, grid_points

if TYPE_CHECKING:
    from sosproof.prover.relaxations.ladder import Identity

MAX_TERMS = 40_000  # in one polynomial that is searched
_MAX_PRODUCT = 2_000_000  # terms of a numerator × terms of its denominator
SIDE_TRIES = 8  # for a side goal, before the reduction that needs it goes on


@dataclass
class Effort:
    """What was tried and met, to explain an "unknown"."""

    degree: int = 0
    too_large: bool = False
    obstacle: str = ""  # what rules out any proof
    suspect: str = ""  # where the claim fails in floating point


@dataclass(frozen=True, eq=False)
class Search:
    """What all goals of one search share. `degree` allows only plain SOS proofs up to it.

    `hints` are ways to an identity that are known already, by `formulation.hint_key`.
    """

    deadline: Deadline
    degree: int | None = None
    solver: str | None = None
    effort: Effort = field(default_factory=Effort)
    rings: dict[frozenset[Term], Ring] = field(default_factory=dict)
    hints: dict[str, Callable[[Poly], Identity | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Counterexample:
    """Values of a goal's variables, which may be irrational. One that is left out is zero.

    An angle is given by its sine and its cosine.
    """

    values: dict[Term, Real]

    def rational(self, variables: Sequence[Term]) -> Point:
        """The values of some variables, each irrational one to the precision of a float."""
        return tuple(enclosure(self.values.get(x, fmpq(0)), 60)[0] for x in variables)

    def completed(self, relations: Sequence[Relation]) -> dict[Term, Real]:
        """A value for all that the relations need, and for no other variable."""
        nodes = subterms(sides(relations))
        angles = variables_of(term for term in nodes if term.kind in ("sin", "cos"))
        circle = {apply(f, x): fmpq(int(f == "cos")) for x in angles for f in ("cos", "sin")}
        kept = {*nodes}.difference(angles)
        values = circle | completed(self.values, relations)
        return {x: value for x, value in values.items() if x.kind != "var" or x in kept}

    def __bool__(self) -> Literal[False]:
        return False


class Goal:
    """To prove `claim` from the conclusions of `given`.

    `atoms` are the terms other than variables, such as roots, that are to be treated as variables.
    `named` are the variables that stand for roots and the like, inner ones first. `path` lists the
    reductions that led here. Nothing is multiplied out until it is asked for.
    """

    def __init__(
        self,
        claim: Relation,
        given: Iterable[Certificate],
        search: Search,
        atoms: Iterable[Term] = (),
    ) -> None:
        self.claim, self.given, self.search = claim, tuple(given), search
        self.atoms = frozenset(atoms)
        self.named: tuple[Term, ...] = ()
        self.path: tuple[Reduction, ...] = ()
        self.refusal: InputError | None = None  # why it cannot be multiplied out

    def claiming(self, claim: Relation, given: Iterable[Certificate] | None = None) -> Goal:
        """Another claim, from the same facts or from others."""
        goal = Goal(claim, self.given if given is None else given, self.search, self.atoms)
        goal.named = self.named
        return goal

    def knowing(self, *proofs: Certificate) -> Goal:
        return self.claiming(self.claim, [*self.given, *proofs])

    def assuming(self, *relations: Relation) -> Goal:
        return self.knowing(*map(rules.assume, relations))

    @cached_property
    def hypotheses(self) -> list[Relation]:
        return [proof.relation for proof in self.given]

    @cached_property
    def variables(self) -> list[Term]:
        """The atoms that this goal uses, which may be more than a ring holds."""
        return atoms_of(sides([self.claim, *self.hypotheses]))

    @cached_property
    def ring(self) -> Ring:
        atoms = frozenset(self.variables)
        if atoms not in self.search.rings:
            self.search.rings[atoms] = Ring.of(atoms)
        return self.search.rings[atoms]

    @cached_property
    def has_sizes(self) -> bool:
        """Whether it speaks of every n."""
        return any("size" in each.kinds for each in (self.claim, *self.hypotheses))

    @cached_property
    def is_arithmetic(self) -> bool:
        """Whether it only compares sums, products and quotients of variables and `atoms`."""
        return not self.has_sizes and all(is_variable(x) or x in self.atoms for x in self.variables)

    @cached_property
    def is_rational(self) -> bool:
        """Whether it is arithmetic, and small enough to be multiplied out and searched."""
        if not self.is_arithmetic:
            return False
        if len(self.variables) > MAX_VARIABLES:
            self.search.effort.too_large = True
            return False
        try:
            parts = [self.ring.fraction(r.difference) for r in (self.claim, *self.hypotheses)]
            fits = all(len(a) <= MAX_TERMS and len(a) * len(b) <= _MAX_PRODUCT for a, b in parts)
        except InputError as error:
            fits, self.refusal = False, error
        self.search.effort.too_large |= not fits
        return fits

    @cached_property
    def is_polynomial(self) -> bool:
        """Whether it is rational with no denominator, so that `poly` and `facts` exist."""
        if not self.is_arithmetic or any(r.fractional for r in (self.claim, *self.hypotheses)):
            return False
        return self.is_rational

    @cached_property
    def poly(self) -> Poly:
        """The claim is `poly claim.sign 0`."""
        return self.ring.poly(self.claim.difference)

    @cached_property
    def facts(self) -> list[Fact]:
        return [Fact(self.ring.poly(proof.relation.difference), proof) for proof in self.given]

    @cached_property
    def equalities(self) -> list[Fact]:
        return [fact for fact in self.facts if fact.sign == "=="]

    @cached_property
    def ideal(self) -> Ideal:
        return Ideal([fact.poly for fact in self.equalities], self.search.deadline)

    def multiples(self, poly: Poly) -> list[Certificate] | None:
        """Multiples of the equalities that sum to `poly`, if it is in their ideal."""
        multipliers = self.ideal.multipliers(poly, self.search.degree)
        if multipliers is None:
            return None
        return [
            rules.equality(self.equalities[k].proof, self.ring.term(q))
            for k, q in sorted(multipliers.items())
        ]

    def simple_points(self, *conditions: Condition, most: int = 1) -> list[Point]:
        """Points of a small grid at which the facts and the conditions hold."""
        every = [*(fact.condition for fact in self.facts), *conditions]
        return grid_points(every, len(self.ring.variables), most)

    def candidate(self, point: Sequence[Real]) -> Counterexample:
        return Counterexample(dict(zip(self.ring.variables, point)))

    def checked(self, candidate: Counterexample) -> Counterexample | None:
        """The candidate on this goal's variables, if the facts hold there and the claim fails."""
        relations = [self.claim, *self.hypotheses]
        if self.is_arithmetic:
            values = {x: candidate.values.get(x, fmpq(0)) for x in self.variables}
        else:
            values = candidate.completed(relations)
        named = {x: number(values[x]) for x in self.atoms if x in values}
        claim, *given = replace_in(relations, named)
        return Counterexample(values) if refutes(values, claim, given) else None


class Subgoal(NamedTuple):
    """A goal that a reduction waits for. A counterexample to it is also tried on its parent.

    `tries` caps the work on it, in relaxations of middling size, and its costs count `handicap`
    times over. If it `replaces` its parent, nothing is lost by the reduction, and the parent's
    other reductions are dropped; so are its point finders if the subgoal is `refutable`, which
    gives it its own. `only` names the reductions to use on it, in place of all.
    """

    goal: Goal
    tries: float = math.inf
    handicap: float = 1
    replaces: bool = False
    refutable: bool = True
    only: Sequence[Reduction] | None = None


Result = TypeVar("Result")
Outcome: TypeAlias = Certificate | Counterexample | None
Work: TypeAlias = Generator[float | Subgoal | Counterexample, Outcome, Result]
Attempt: TypeAlias = Work[Certificate | None]
Reduction: TypeAlias = Callable[[Goal], Attempt | Certificate | None]
PointFinder: TypeAlias = Callable[[Goal], Iterator[Counterexample | None]]


def briefly(goal: Goal, tries: float = SIDE_TRIES) -> Attempt:
    """A proof of a side goal, if a few tries find one: `proof = yield from briefly(goal)`."""
    return (yield Subgoal(goal, tries, refutable=False)) or None
