"""`prove`, and the steps from a user's problem to a goal and back that all entry points share."""

import math
import numbers
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

import sympy

from sosproof.deadline import Deadline, OutOfTime
from sosproof.errors import CertificateError, InputError
from sosproof.exact.rings import natural_order
from sosproof.isolation.calls import isolated
from sosproof.isolation.worker import report
from sosproof.kernel.algebraic import Real
from sosproof.kernel.claims import refutes, stated
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import Term, apply, variables_of
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.goals import Counterexample, Goal, Search
from sosproof.prover.results import ProofResult
from sosproof.prover.scheduler import solve, solve_all
from sosproof.prover.witness import separate
from sosproof.sdp.backends import check_solver
from sosproof.syntax.constants import to_number
from sosproof.syntax.reading import read_with_vectors
from sosproof.syntax.symbolic import to_symbol
from sosproof.threads import one_blas_thread


def start_clock(degree: Any, timeout: Any, solver: Any = None) -> Deadline:
    """Check the options that the prover's functions share."""
    whole = isinstance(degree, numbers.Integral) and not isinstance(degree, bool)
    if degree is not None and not (whole and degree >= 0):
        raise InputError(f"degree={degree!r} is not a nonnegative integer.")
    if timeout is not None and not (isinstance(timeout, numbers.Real) and float(timeout) > 0):
        raise InputError(f"timeout={timeout!r} is not a positive number of seconds.")
    check_solver(solver)
    return Deadline(float("inf") if timeout is None else float(timeout))


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and n_jobs):
        raise InputError(f"n_jobs={n_jobs!r} is not a number of workers. Use -1 for one a core.")


def as_values(values: Mapping[Term, Real]) -> dict[Any, Any]:
    """The point in sympy's terms. An angle is the atan2 of its sine and its cosine."""
    numbers = {x: to_number(value) for x, value in values.items()}
    for sine in [x for x in numbers if x.kind == "sin"]:
        (angle,) = sine.args
        numbers[angle] = sympy.atan2(numbers.pop(sine), numbers.pop(apply("cos", angle)))
    return {to_symbol(x): numbers[x] for x in sorted(numbers, key=natural_order)}


def respects_assumptions(values: Mapping[Term, Real]) -> bool:
    """Whether the point has what the symbols assume beyond signs, such as being integers."""
    assuming = [x for x in variables_of(values) if x.kind == "var" and x.value.assumptions]
    point = as_values(values) if assuming else {}
    return all(
        getattr(point[to_symbol(x)], f"is_{fact}", None) == truth
        for x in assuming
        for fact, truth in x.value.assumptions
    )


def goal_of(claim: Relation, given: Sequence[Relation], search: Search) -> Goal:
    return Goal(claim, map(rules.assume, given), search)


def _why(search: Search) -> str:
    effort, degree = search.effort, search.degree
    if near := effort.suspect:
        return f"the claim seems false near {near}, but no exact counterexample was found"
    limit = "; a larger search is past the limit of size" if effort.too_large else ""
    if degree is not None:
        return (
            f"no plain SOS proof of degree at most {degree} was found, and no counterexample{limit}"
        )
    tried = f" up to degree {effort.degree}" if effort.degree else ""
    return f"no proof{tried} and no exact counterexample was found{limit}"


def decide(
    claim: Relation, given: Sequence[Relation], search: Search, tries: float = math.inf
) -> Certificate | Counterexample | None:
    """The user's own statement as a theorem, or a counterexample to it. Raises OutOfTime."""
    outcome = solve(goal_of(claim, given, search), tries)
    return stated(Certificate, [outcome], [claim], given) if outcome else outcome


def _refuted(
    point: Counterexample, claims: Sequence[Relation], given: Sequence[Relation]
) -> ProofResult:
    # Each part of a chain has only its own variables.
    values = point.completed([*claims, *given])
    if not any(refutes(values, claim, given) for claim in claims):
        raise CertificateError("The search gave a point that is no counterexample.")
    if not respects_assumptions(values):
        return ProofResult(
            "unknown",
            reason=f"the claim fails at the real point {as_values(values)}, which the "
            "symbols' assumptions exclude; only assumptions of sign are used",
        )
    reason = "the claim is false at the counterexample" if values else "the claim is false"
    return ProofResult("refuted", counterexample=as_values(values), reason=reason, point=values)


def _unproved(goals: Sequence[Goal], search: Search) -> ProofResult:
    """Unknown, with a witness if there is no proof of the asked degree."""
    report(result := ProofResult("unknown", reason=search.effort.obstacle or _why(search)))
    with suppress(OutOfTime):
        for goal in goals if search.degree is not None else ():
            searched = goal.is_polynomial and goal.claim.sign != "!="
            if witness := searched and separate(goal, cast(int, search.degree)):
                reason = (
                    f"no SOS proof of degree {witness.degree} exists, since a pseudo-expectation "
                    "satisfies the hypotheses and violates the claim; no counterexample was found"
                )
                return ProofResult("unknown", reason=reason, witness=witness)
    return result


@one_blas_thread()
def decide_claims(
    claims: Sequence[Relation],
    given: Sequence[Relation],
    degree: int | None,
    solver: str | None,
    deadline: Deadline,
) -> ProofResult:
    """`prove`, on a problem that has been read."""
    search = Search(deadline, degree, solver)
    goals = [goal_of(claim, given, search) for claim in claims]
    try:
        outcomes = solve_all(goals)
    except OutOfTime:
        reason = search.effort.obstacle or f"the timeout was reached, and {_why(search)}"
        return ProofResult("unknown", reason=reason)
    for outcome in outcomes:
        if isinstance(outcome, Counterexample):
            return _refuted(outcome, claims, given)
    if len(proofs := [proof for proof in outcomes if proof]) == len(claims):
        return ProofResult("proved", certificate=stated(Certificate, proofs, claims, given))
    if refusals := [goal.refusal for goal in goals if goal.refusal]:
        raise refusals[0]
    return _unproved([goal for goal, proof in zip(goals, outcomes) if not proof], search)


def prove(
    claim: Any,
    given: Any = (),
    *,
    degree: int | None = None,
    timeout: float | None = 60,
    solver: str | None = None,
) -> ProofResult:
    """Prove that `claim` holds at every real point that satisfies `given`, or refute it.

    Relations are sympy objects or text. `degree=k` asks for a plain SOS proof of degree at most k.
    After `timeout` seconds the status is "unknown". `solver="cvxopt"` solves the SDPs with CVXOPT.

    >>> prove("a^3 + b^3 >= a^2*b + a*b^2", given="a, b >= 0").status
    'proved'
    >>> prove("x^3 >= x^2", given="x >= 0").counterexample
    {x: 1/2}
    """
    deadline = start_clock(degree, timeout, solver)
    (claims, hypotheses, _), vectors = read_with_vectors([claim], given)
    result = isolated(
        decide_claims,
        claims,
        hypotheses,
        degree,
        solver,
        deadline=deadline,
        stopped=ProofResult.stopped,
    )
    return result.updated(vectors=[[*map(to_symbol, y)] for y in vectors])
