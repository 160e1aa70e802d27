"""Many disjunctions at once: a SAT solver picks the cases, and learns from each that is proved.

A case is a set of comparisons that makes every formula among the facts true. Its proof uses only
some of them, and so settles every other case that has those.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpq

from sosproof.exact.sat import SatClause, SatSolver
from sosproof.kernel.relations import Relation, formula, sides
from sosproof.kernel.terms import ZERO, Term, postorder, variables_of
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import FALSE
from sosproof.prover.goals import Attempt, Counterexample, Goal, Reduction, Subgoal
from sosproof.prover.reductions.exact_search import in_slices
from sosproof.prover.reductions.logic import either, needs_names

_GROUP = 16  # literals
_MANY = 4  # formulas among the facts


class _Allowance(NamedTuple):
    """The `tries` for each case, and how many cases may stay open before the next round."""

    tries: float
    patience: float


_ROUNDS = (
    _Allowance(4, 8),
    _Allowance(30, 16),
    _Allowance(200, 64),
    _Allowance(math.inf, math.inf),
)


def _parts(relation: Relation) -> list[Relation]:
    return relation.parts()[1] if relation.is_formula else []


class _CaseSearch:
    """Each relation is a literal, and a formula's literal implies its parts as its connective says.

    Each clause that is proved also has the claim as a last literal, unless that is false.
    """

    def __init__(self, goal: Goal, methods: Sequence[Reduction] | None) -> None:
        self.goal, self.methods = goal, methods
        self.plain = [proof for proof in goal.given if not proof.relation.is_formula]
        self.roots = [each for each in goal.hypotheses if each.is_formula]
        self.literals: dict[Relation, int] = {}
        nodes = postorder(self.roots, _parts)
        for relation in nodes:
            if relation not in self.literals:
                literal = len(self.literals) // 2 + 1
                self.literals |= {relation: literal, relation.negation(): -literal}
        self.relations = {literal: relation for relation, literal in self.literals.items()}
        self.shapes = {each: each.parts() for each in nodes if each.is_formula}
        # The kernel knows what formulas mean, so their clauses need no proof.
        self.clauses: dict[SatClause, Certificate | None] = {}
        for relation, (kind, parts) in self.shapes.items():
            for group in [parts] if kind == "or" else ([part] for part in parts):
                own = map(self.literals.__getitem__, group)
                self.clauses[SatClause([-self.literals[relation], *own])] = None
        known = {proof.relation: proof for proof in goal.given if proof.relation in self.literals}
        self.clauses |= {SatClause([self.literals[each]]): proof for each, proof in known.items()}
        self.switches = self._switches([*nodes, *goal.hypotheses, goal.claim])
        self.open_cases = 0  # in the last round
        self.settled = {proof.relation for proof in self.plain}

    def _switches(self, relations: list[Relation]) -> set[Term]:
        """The variables that occur only as x > 0, and so are mere Booleans."""
        comparisons = [each for each in relations if not each.is_formula]
        signs = {
            r for r in comparisons if r.lhs.kind == "var" and r.rhs is ZERO and r.op in (">", "<=")
        }
        candidates = {each.lhs for each in signs if each in self.literals} - {self.goal.claim.lhs}
        others = (each for each in comparisons if each not in signs)
        return candidates and candidates.difference(variables_of(sides(others)))

    def _case(self, solver: SatSolver) -> list[Relation]:
        """The comparisons that the solver's assignment needs to make the formulas true."""

        def needed(relation: Relation) -> list[Relation]:
            kind, parts = self.shapes.get(relation, ("and", []))
            if kind == "and":
                return parts
            true = [part for part in parts if self.literals[part] in solver.true]
            return [next((part for part in true if part in self.settled), true[0])]

        reached = postorder(self.roots, needed)
        return [each for each in reached if not each.is_formula and each not in self.settled]

    def _stated(self, parts: list[Relation]) -> Relation:
        claim = self.goal.claim
        return either([*parts, claim] if claim != FALSE or not parts else parts)

    def _lemma(self, proof: Certificate, case: list[Relation]) -> SatClause:
        hypotheses = set(proof.hypotheses)
        used = [each for each in case if each in hypotheses]
        clause = SatClause(-self.literals[each] for each in used)
        # Each step below reads the whole clause, so a long one is first put in groups.
        while len(used) > _GROUP:
            groups = [used[k : k + _GROUP] for k in range(0, len(used), _GROUP)]
            used = [formula("and", *group) for group in groups]
            for group, whole in zip(groups, map(rules.assume, used)):
                for each in group:
                    denied = rules.assume(each.negation())
                    proof = rules.cases(each, proof, rules.logic(proof.relation, whole, denied))
        if used:
            stated = self._stated([each.negation() for each in used])
            is_false = self.goal.claim == FALSE
            proof = rules.absurd(proof, stated) if is_false else rules.logic(stated, proof)
            for each in used:
                denied = rules.assume(each.negation())
                otherwise = denied if denied.relation == stated else rules.logic(stated, denied)
                proof = rules.cases(each, proof, otherwise)
        self.clauses[clause] = proof
        return clause

    def _proof(self, empty: SatClause) -> Certificate | None:
        """None if the refutation passes over a case that is open."""
        proofs = dict(self.clauses)
        order = postorder([empty], lambda clause: clause.sources)
        if not all(clause.sources or clause in proofs for clause in order):
            return None
        for clause in order:
            if clause.sources:
                premises = [proof for source in clause.sources if (proof := proofs[source])]
                stated = self._stated([self.relations[literal] for literal in clause.literals])
                proofs[clause] = rules.logic(stated, *premises)
        return proofs[empty]

    def run(self, tries: float, patience: float) -> Attempt:
        solver, goal = SatSolver(len(self.literals) // 2), self.goal
        for clause in self.clauses:
            solver.add(clause)
        plain = [proof for proof in self.plain if proof.relation.lhs not in self.switches]
        self.open_cases = 0
        while (
            self.open_cases < patience and (empty := (yield from in_slices(solver.solve()))) is None
        ):
            whole = self._case(solver)
            case = [each for each in whole if each.lhs not in self.switches]
            subgoal = goal.claiming(goal.claim, [*plain, *map(rules.assume, case)])
            outcome = yield Subgoal(subgoal, tries, refutable=not self.methods, only=self.methods)
            if outcome:
                clause = self._lemma(outcome, case)
                if not clause.literals:
                    return outcome
            else:
                if isinstance(outcome, Counterexample):
                    on = [
                        r.lhs
                        for r in (*whole, *self.settled)
                        if r.lhs in self.switches and r.op == ">"
                    ]
                    yield Counterexample(outcome.values | dict.fromkeys(on, fmpq(1)))
                clause = SatClause(-self.literals[each] for each in case)
                self.open_cases += 1
            solver.add(clause)
        return self._proof(empty) if self.open_cases < patience and empty else None


def learn_clauses(goal: Goal, methods: Sequence[Reduction] | None = None) -> Attempt:
    """The formulas must be total. `methods` are the reductions for each case, in place of
    all others and of the point finders.
    """
    search = _CaseSearch(goal, methods)
    for tries, patience in _ROUNDS:
        # With one case left, there is no other to keep time for.
        is_last = search.open_cases == 1 or tries == math.inf
        proof = yield from search.run(*(_ROUNDS[-1] if is_last else (tries, patience)))
        if proof or is_last:
            return proof
    return None


def split_many_disjunctions(goal: Goal) -> Attempt:
    """A few read better as plain cases, but the number of those grows exponentially."""
    formulas = [each for each in goal.hypotheses if each.is_formula]
    if len(formulas) < _MANY or goal.claim.is_formula or goal.search.degree is not None:
        return None
    if goal.has_sizes or any(map(needs_names, [goal.claim, *goal.hypotheses])):
        return None
    return (yield Subgoal(goal.claiming(goal.claim), replaces=True, only=[learn_clauses])) or None
