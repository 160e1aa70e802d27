"""`check_sat`: an SMT-LIB script is unsatisfiable if its hypotheses prove that 0 > 0."""

from collections.abc import Sequence

from sosproof.deadline import Deadline, OutOfTime
from sosproof.errors import CertificateError, InputError
from sosproof.isolation.calls import TIMED_OUT, isolated
from sosproof.kernel.claims import refutes, stated
from sosproof.kernel.relations import Relation, asserted
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import FALSE
from sosproof.prover.goals import Attempt, Counterexample, Goal, Search, Subgoal
from sosproof.prover.proving import goal_of, start_clock
from sosproof.prover.reductions.clause_learning import learn_clauses
from sosproof.prover.reductions.exact_search import search_exactly
from sosproof.prover.results import SatResult
from sosproof.prover.scheduler import solve_with
from sosproof.syntax.smtlib.commands import Command, queries
from sosproof.syntax.smtlib.models import Model
from sosproof.syntax.smtlib.operators import negated
from sosproof.syntax.smtlib.query import Query
from sosproof.threads import one_blas_thread

_WAIT = 0.1  # seconds in which the exact methods work alone
_MANY = 30  # variables, beyond which a relaxation's share of the time falls as their square


def _deny_hardest(goal: Goal) -> Attempt:
    """The other reductions expect a claim, so the longest inequality is negated to give one."""
    handicap = max(1, len(goal.ring.variables) / _MANY) ** 2
    yield _WAIT * handicap
    facts = [fact for fact in goal.facts if ">" in fact.sign] if goal.is_polynomial else []
    if not facts:
        return (yield Subgoal(goal.claiming(FALSE), handicap=handicap)) or None
    hardest = max(facts, key=lambda fact: (len(fact.poly), fact.poly.total_degree())).proof
    others = [proof for proof in goal.given if proof is not hardest]
    proof = yield Subgoal(goal.claiming(hardest.relation.negation(), others), handicap=handicap)
    return rules.logic(FALSE, proof, hardest) if proof else None


_METHODS = (search_exactly, _deny_hardest)


def _by_cases(goal: Goal) -> Attempt:
    return learn_clauses(goal, _METHODS)


def _search(given: Sequence[Relation], search: Search) -> Certificate | Counterexample | None:
    goal = goal_of(FALSE, given, search)
    has_cases = any(each.is_formula for each in given)
    outcome = solve_with(goal, [_by_cases] if has_cases else _METHODS)
    if outcome is None and goal.refusal:
        raise goal.refusal
    return outcome


def _decide(query: Query, search: Search) -> SatResult:
    given = list(query.hypotheses)
    real_roots: list[Relation] = []  # assumed only to find a model
    while isinstance(outcome := _search([*given, *real_roots], search), Counterexample):
        model = Model(query, outcome.values)
        if not refutes(model.point, FALSE, given):
            raise CertificateError("The search gave a point that is no model.")
        if broken := model.broken_congruences():
            given += broken
        elif roots := model.negative_roots():
            real_roots += [asserted(negated(root.unspecified)) for root in roots]
        else:
            return SatResult("sat", values=model.declared(), point=model.point)
    if outcome is None:
        limit = "; a larger search is past the limit of size" * search.effort.too_large
        return SatResult("unknown", reason=f"no model and no proof was found{limit}")
    if not set(outcome.hypotheses) <= set(given):
        return SatResult("unknown", reason="the answer depends on the root of a negative number")
    used = set(outcome.hypotheses)
    certificate = stated(Certificate, [outcome], [FALSE], [each for each in given if each in used])
    return SatResult("unsat", certificate=certificate)


@one_blas_thread()
def decide_query(commands: list[Command], deadline: Deadline) -> SatResult:
    """The answer to one `check-sat`, from the commands in force there."""
    try:
        return _decide(Query(commands), Search(deadline))
    except OutOfTime:
        return SatResult("unknown", reason=TIMED_OUT)


def _decide_script(text: str, deadline: Deadline) -> SatResult:
    checks = queries(text)
    if (commands := next(checks, None)) is None:
        raise InputError("The script has no (check-sat).")
    if next(checks, None) is not None:
        raise InputError("The script has more than one check-sat. `sosproof smt` answers each.")
    return decide_query(commands, deadline)


def check_sat(text: str, *, timeout: float | None = 60) -> SatResult:
    """Decide an SMT-LIB script in the logic QF_NRA that has one `check-sat`.

    "sat" comes with an exact model and "unsat" with a certificate, both checked by the kernel.

    >>> x = "(declare-const x Real)"
    >>> check_sat(x + "(assert (= (* x x) 2)) (assert (> x 0)) (check-sat)").model
    {'x': sqrt(2)}
    >>> check_sat(x + "(assert (< (* x x) 0)) (check-sat)").status
    'unsat'
    """
    deadline = start_clock(None, timeout)
    if not isinstance(text, str):
        raise InputError(f"Expected the text of a script, got {type(text).__name__}.")
    return isolated(_decide_script, text, deadline=deadline, stopped=SatResult.stopped)
