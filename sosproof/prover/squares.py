"""`sum_of_squares`: the squares, or a witness that there are none."""

from itertools import islice
from typing import Any

import sympy

from sosproof.deadline import Deadline, OutOfTime
from sosproof.exact.rings import Poly, Ring, degree
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO
from sosproof.proof import rules
from sosproof.prover.points.refutation import Refuter
from sosproof.prover.proving import start_clock
from sosproof.prover.relaxations.formulation import Formulation
from sosproof.prover.relaxations.ladder import Effort
from sosproof.prover.results import Squares
from sosproof.prover.witness import Witness, at_point, separate
from sosproof.syntax.reading import read_terms
from sosproof.syntax.symbolic import rational, to_expression
from sosproof.threads import one_blas_thread

_DESCENTS = 40


def _squares(ring: Ring, claim: Relation, p: Poly, deadline: Deadline) -> Squares | None:
    if p.is_constant():
        terms = [(rational(c), sympy.S.One) for c in p.coeffs()]
        proof = rules.constant(sum(p.coeffs()))
        return Squares("sos", terms, certificate=rules.rewrite(proof, claim))
    formulation = Formulation(ring, p, [], deadline)
    for _, find in formulation.identities(degree(p), Effort()):
        identity = find()
        if identity and (body := formulation.equal_to(p, identity.squares)):
            certificate = rules.rewrite(body, claim)
            terms = [(rational(c), to_expression(ring.term(q))) for c, _, q in identity.squares]
            return Squares("sos", terms, certificate=certificate)
    return None


def _not_sos(witness: Witness, p: Poly) -> Squares:
    reason = (
        f"a pseudo-expectation of degree {witness.degree} gives it the value {witness.apply(p)}"
    )
    if witness.point is not None:
        place = ", ".join(f"{x} = {v}" for x, v in zip(witness.variables, witness.point))
        reason = f"it is negative at {place}" if place else "it is negative"
    return Squares("not-sos", witness=witness, reason=reason)


@one_blas_thread()
def sum_of_squares(p: Any, *, timeout: float | None = 60) -> Squares:
    """Write p as Σ weight·q² with positive rational weights, or show that it is no such sum.

    >>> sum_of_squares("x^2 - 2*x*y + y^2").terms
    [(1, x - y)]
    >>> motzkin = "x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1"
    >>> sum_of_squares(motzkin).witness(motzkin) < 0
    True
    """
    deadline = start_clock(None, timeout)
    (term,) = read_terms([p])
    ring, claim = Ring.of([term]), Relation(term, ">=", ZERO)
    poly, refuter = ring.poly(term), Refuter(ring, claim, [], deadline)
    if (point := refuter.on_grid()) is not None:
        return _not_sos(at_point(ring, poly, point), poly)
    try:
        if squares := _squares(ring, claim, poly, deadline):
            return squares
        if witness := separate(ring, poly, deadline):
            return _not_sos(witness, poly)
        for point in islice(refuter.descents(), _DESCENTS):
            if point is not None:
                return _not_sos(at_point(ring, poly, point), poly)
    except OutOfTime:
        return Squares("unknown", reason="the timeout was reached")
    return Squares(
        "unknown",
        reason="neither squares with rational coefficients nor a witness was found; the polynomial "
        "may need irrational ones, lie too close to the boundary, or be past the limit of SDP size",
    )
