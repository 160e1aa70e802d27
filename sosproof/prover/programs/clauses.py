"""From the claims of a program to clauses: one polynomial, affine in the unknowns, on one domain.

Nothing here is trusted. The claims are proved afterwards, as they were written.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flint import fmpq

from sosproof.errors import InputError
from sosproof.exact.rings import Poly, Ring, coefficients
from sosproof.kernel.relations import Relation, replace_in, sides
from sosproof.kernel.terms import ZERO, Term, subterms, total, variables_of
from sosproof.prover.facts import IMPOSSIBLE, stating
from sosproof.prover.goals import Goal, Search
from sosproof.prover.proving import goal_of
from sosproof.prover.reductions.denominators import Clearing
from sosproof.prover.reductions.roots.naming import NAMED_KINDS, PIECES, Naming, fresh_variables
from sosproof.prover.reductions.unrelated import connected
from sosproof.prover.relaxations.ladder import Affine
from sosproof.prover.relaxations.program import Program
from sosproof.prover.scheduler import finish, solve
from sosproof.syntax.printing import show

MAX_CASES = 64  # of one claim
_EMPTY_TRIES = 2  # to prove that a case has no point


class AffineClause(NamedTuple):
    """parts[0] + Σ unknownⱼ·parts[j + 1] `sign` 0, in the ring of `goal` and where its facts hold.

    It is one case of `claim`. `naming` gave each root or the like a variable, and `unrelated` are
    the facts of the case that share no variable with it.
    """

    claim: Relation
    goal: Goal
    parts: list[Poly]
    sign: str
    naming: Naming
    unrelated: tuple[Relation, ...]

    def at(self, values: Sequence[fmpq]) -> Goal:
        poly = Affine(self.parts).at(values)
        goal = self.goal.claiming(stating(self.goal.ring, poly, self.sign))
        goal.ring = self.goal.ring  # also where a variable has cancelled
        return goal


def _nonlinear(unknown: Term, how: str, remedy: str = "") -> InputError:
    return InputError(f"The unknown {show(unknown)} enters nonlinearly, {how}. {remedy}".strip())


def affine_parts(ring: Ring, poly: Poly, unknowns: Sequence[Term], target: Ring) -> list[Poly]:
    """The known part of a polynomial and its slope in each unknown, in a ring without them."""
    place = {x: i for i, x in enumerate(ring.variables)}
    own = [(j, place[x]) for j, x in enumerate(unknowns) if x in place]
    kept = [place[x] for x in target.variables]
    parts: list[dict[tuple[int, ...], fmpq]] = [{} for _ in range(len(unknowns) + 1)]
    for exponents, c in coefficients(poly).items():
        factors = [j for j, i in own if exponents[i] for _ in range(exponents[i])]
        if len(factors) > 1:
            first, second = (unknowns[j] for j in factors[:2])
            remedy = "Give the product an unknown of its own, or fix each factor in turn."
            raise _nonlinear(first, f"multiplied by {show(second)}", remedy)
        parts[factors[0] + 1 if factors else 0][tuple(exponents[i] for i in kept)] = c
    return [target.context.from_dict(part) for part in parts]


def _cases(relations: Sequence[Relation]) -> list[list[Relation]]:
    """Lists of comparisons whose points include those of the relations.

    Past the limit on cases an "or" is left out, which only asks more of the unknowns.
    """
    cases: list[list[Relation]] = [[]]
    for relation in relations:
        options = [[relation]]
        if relation.is_formula:
            kind, parts = relation.parts()
            groups = [parts] if kind == "and" else [[part] for part in parts]
            options = [case for group in groups for case in _cases(group)]
        if len(cases) * len(options) <= MAX_CASES:
            cases = [case + option for case in cases for option in options]
    return cases


class _Splitter:
    def __init__(self, unknowns: Sequence[Term], search: Search) -> None:
        self.unknowns, self.search, self._is_unknown = unknowns, search, set(unknowns).__contains__

    def _among(self, terms: Sequence[Term]) -> list[Term]:
        return list(filter(self._is_unknown, variables_of(terms)))

    def comparisons(
        self, claim: Relation, domain: list[Relation]
    ) -> Iterator[tuple[Relation, list[Relation]]]:
        """Comparisons, each with its domain, that together say the claim."""
        if not claim.is_formula:
            yield from ((each, domain) for each in self._without_pieces(claim))
            return
        kind, parts = claim.parts()
        if kind == "and":
            yield from (each for part in parts for each in self.comparisons(part, domain))
            return
        involved = [part for part in parts if self._among(sides([part]))] or parts[-1:]
        if len(involved) > 1:
            remedy = "State the domain with a multiplier, or fix the unknowns on one side."
            how = 'in a part of an "implies" or "or" that is not the only one with unknowns'
            raise _nonlinear(self._among(sides(involved))[0], how, remedy)
        otherwise = [part.negation() for part in parts if part != involved[0]]
        yield from self.comparisons(involved[0], domain + otherwise)

    def _without_pieces(self, claim: Relation) -> list[Relation]:
        """A bound above |u| or max(u, v), or under min(u, v), is a bound on each option."""
        found, stack = [], [claim]
        while stack:
            claim = stack.pop()
            inner = [t for t in subterms(sides([claim])) if t.kind in NAMED_KINDS | {"inv"}]
            if (term := next((t for t in inner[::-1] if self._among([t])), None)) is None:
                found.append(claim)
                continue
            unknown = self._among([term])[0]
            if term.kind not in PIECES or not self._is_bounded(term, claim):
                where = "a denominator" if term.kind == "inv" else f"{show(term):.60}"
                raise _nonlinear(unknown, f"in {where}")
            options = (term.args[0], -term.args[0]) if term.kind == "abs" else term.args
            stack += [replace_in([claim], {term: option})[0] for option in options]
            if len(stack) + len(found) > MAX_CASES:
                raise InputError(f"A claim has over {MAX_CASES} cases. Bound each piece by itself.")
        return found

    @staticmethod
    def _is_bounded(piece: Term, claim: Relation) -> bool:
        """Whether the claim is hardest at the option that the piece takes."""
        name = next(fresh_variables(sides([claim])))
        difference = replace_in([claim], {piece: name})[0].difference
        ring = Ring.of([difference, name])
        top, bottom = ring.fraction(difference)
        slope = top.derivative(ring.variables.index(name))
        if claim.sign not in (">=", ">") or bottom == 0 or slope % bottom != 0:
            return False
        slope = slope / bottom * (1 if piece.kind == "min" else -1)
        return bool(slope.is_constant() and sum(slope.coeffs()) >= 0)

    def clauses(self, claim: Relation, given: list[Relation]) -> Iterator[AffineClause]:
        for comparison, domain in self.comparisons(claim, given):
            if comparison.sign == "!=":
                if self._among(sides([comparison])):
                    raise InputError("find cannot solve for a claim with !=. Choose > or <.")
                continue
            # No name may be that of an unknown, not even of one that this claim lacks.
            cases, taken = [], Relation(total(self.unknowns), ">=", ZERO)
            for case in _cases(domain):
                naming = Naming(goal_of(comparison, case, self.search), [comparison, taken])
                finish(naming.run())
                cases += [(naming, facts) for facts in _cases(list(naming.facts))]
            for naming, facts in cases:
                goal = goal_of(IMPOSSIBLE, facts, self.search)
                if len(cases) == 1 or not solve(goal, _EMPTY_TRIES):
                    yield self._clause(claim, naming.named([comparison])[0], facts, naming)

    def _clause(
        self, claim: Relation, named: Relation, facts: list[Relation], naming: Naming
    ) -> AffineClause:
        own, *others = connected([sides([each]) for each in (named, *facts)])
        whole = goal_of(named, [facts[k - 1] for k in own[1:]], self.search)
        clearing, ring = Clearing(whole), whole.ring
        finish(clearing.hypotheses())
        poly, _ = finish(clearing.cleared(named.difference))
        variables = [x for x in ring.variables if not self._is_unknown(x)]
        goal = Goal(Relation(total(variables), ">=", ZERO), clearing.proofs, self.search)
        parts = affine_parts(ring, poly, self.unknowns, goal.ring)
        unrelated = tuple(facts[k - 1] for group in others for k in group)
        return AffineClause(claim, goal, parts, named.sign, naming, unrelated)


def clauses_of(
    unknowns: Sequence[Term], claims: Sequence[Relation], given: Sequence[Relation], search: Search
) -> list[AffineClause]:
    """Raises Obstacle if a claim may be undefined, and InputError if it is not affine."""
    splitter = _Splitter(unknowns, search)
    return [clause for claim in claims for clause in splitter.clauses(claim, list(given))]


def relaxed(clauses: Sequence[AffineClause], count: int, search: Search) -> Program:
    """The clauses that have one of the `count` unknowns, as an SOS program."""
    involved = [each for each in clauses if any(part != 0 for part in each.parts[1:])]
    claims = [(each.goal, Affine(each.parts, each.sign == "==")) for each in involved]
    return Program(claims, count, search)


def program_of(
    unknowns: Sequence[Term], claims: Sequence[Relation], given: Sequence[Relation], search: Search
) -> Program:
    return relaxed(clauses_of(unknowns, claims, given, search), len(unknowns), search)
