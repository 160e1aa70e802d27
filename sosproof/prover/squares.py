"""`sum_of_squares`: the squares, or a witness that there are none."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import sympy

from sosproof.deadline import Deadline, OutOfTime
from sosproof.exact.rings import Poly, degree
from sosproof.isolation.calls import isolated
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO, Term
from sosproof.proof import rules
from sosproof.prover.goals import Counterexample, Goal, Search
from sosproof.prover.points.refutation import by_descent, on_grid
from sosproof.prover.proving import start_clock
from sosproof.prover.reductions.translation import origin, translated
from sosproof.prover.relaxations.formulation import Formulation
from sosproof.prover.results import Squares
from sosproof.prover.witness import Witness, at_point, separate
from sosproof.syntax.reading import read_problem, require_rational
from sosproof.syntax.symbolic import rational, to_expression
from sosproof.threads import one_blas_thread

_DESCENTS = 40


def _squares(goal: Goal) -> Squares | None:
    ring, claim, p = goal.ring, goal.claim, goal.poly
    if p.is_constant():
        terms = [(rational(c), sympy.S.One) for c in p.coeffs()]
        proof = rules.constant(sum(p.coeffs()))
        return Squares("sos", terms, certificate=rules.rewrite(proof, claim))
    shift = origin([p], [])
    plain = Goal(claim, (), replace(goal.search, degree=degree(p)))
    formulation = Formulation(plain, translated(p, shift))
    for _, find in formulation.identities():
        identity, back = find(), [-c for c in shift]
        squares = (
            [s._replace(root=translated(s.root, back)) for s in identity.squares]
            if identity
            else []
        )
        if squares and (body := formulation.equal_to(p, squares)):
            terms = [(rational(c), to_expression(ring.term(q))) for c, _, q in squares]
            return Squares("sos", terms, certificate=rules.rewrite(body, claim))
    return None


def _not_sos(witness: Witness, p: Poly) -> Squares:
    reason = (
        f"a pseudo-expectation of degree {witness.degree} gives it the value {witness.apply(p)}"
    )
    if witness.point is not None:
        place = ", ".join(f"{x} = {v}" for x, v in zip(witness.variables, witness.point))
        reason = f"it is negative at {place}" if place else "it is negative"
    return Squares("not-sos", witness=witness, reason=reason)


def _negative_at(goal: Goal, candidates: Iterable[Counterexample | None]) -> Squares | None:
    for candidate in candidates:
        if candidate is not None and (found := goal.checked(candidate)) is not None:
            point = found.rational(goal.ring.variables)
            return _not_sos(at_point(goal.ring, goal.poly, point), goal.poly)
    return None


@one_blas_thread()
def decompose_term(term: Term, deadline: Deadline) -> Squares:
    """`sum_of_squares`, on a polynomial that has been read."""
    goal = Goal(Relation(term, ">=", ZERO), (), Search(deadline))
    try:
        if (found := _negative_at(goal, on_grid(goal))) is not None:
            return found
        if found := _squares(goal):
            return found
        if witness := separate(goal, degree(goal.poly)):
            return _not_sos(witness, goal.poly)
        if (found := _negative_at(goal, islice(by_descent(goal), _DESCENTS))) is not None:
            return found
    except OutOfTime:
        return Squares("unknown", reason="the timeout was reached")
    return Squares(
        "unknown",
        reason="neither squares with rational coefficients nor a witness was found; the polynomial "
        "may need irrational ones, lie too close to the boundary, or be past the limit of SDP size",
    )


def sum_of_squares(p: Any, *, timeout: float | None = 60) -> Squares:
    """Write p as Σ weight·q² with positive rational weights, or show that it is no such sum.

    >>> sum_of_squares("x^2 - 2*x*y + y^2").terms
    [(1, x - y)]
    >>> motzkin = "x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1"
    >>> sum_of_squares(motzkin).witness(motzkin) < 0
    True
    """
    deadline = start_clock(None, timeout)
    (term,) = read_problem(expressions=[p]).of_fixed_size().expressions
    require_rational([term], "sum_of_squares")
    return isolated(decompose_term, term, deadline=deadline, stopped=Squares.stopped)
