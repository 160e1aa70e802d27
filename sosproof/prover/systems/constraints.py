"""Constraints, and the ways to derive one from others.

A search derives many constraints and needs few, so the kernel sees a derivation only when its
`proof` is asked for.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Generator, Sequence
from functools import cached_property
from typing import TypeAlias, TypeVar

from flint import fmpq

from sosproof.exact.rings import Poly, Ring, content, degree, degrees_in
from sosproof.kernel.algebraic import Real
from sosproof.kernel.relations import COMPARE
from sosproof.kernel.terms import postorder
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover import facts
from sosproof.prover.facts import FALSE, ex_falso, stating

_MAX_NESTING = 24
_OPPOSITE = {">": ">=", ">=": ">", "==": "!=", "!=": "=="}


def factors_of(poly: Poly) -> list[tuple[Poly, int]]:
    """Each has coprime integer coefficients, of which the first is positive."""
    if degree(poly) == 1:
        return [(poly / content(poly) * (1 if poly.leading_coefficient() > 0 else -1), 1)]
    return poly.factor()[1]


class SignConstraint:
    """`poly sign 0`. `step` makes its proof from a ring and the proofs of the `premises`.

    `cases` are the assumptions that it may rest on.
    """

    def __init__(
        self, poly: Poly, sign: str, step: Callable[..., Certificate], *premises: SignConstraint
    ) -> None:
        self.poly, self.sign, self._step, self._premises = poly, sign, step, premises
        self.cases: frozenset[SignConstraint] = frozenset().union(
            *[each.cases for each in premises]
        )
        self._proof: Certificate | None = None
        self._nesting: int = max([each._nesting for each in premises], default=0)

    @cached_property
    def variables(self) -> list[int]:
        return list(self.degrees)

    @cached_property
    def degrees(self) -> dict[int, int]:
        return degrees_in(self.poly)

    @cached_property
    def factors(self) -> list[tuple[Poly, int]]:
        return factors_of(self.poly)

    @cached_property
    def size(self) -> tuple[int, int, int]:
        """A sort key that puts simple constraints first."""
        return len(self.variables), degree(self.poly), len(self.poly)

    @property
    def is_bound(self) -> bool:
        return ">" in self.sign and self.size[:2] == (1, 1)

    @property
    def is_false(self) -> bool:
        return self.poly.is_constant() and not COMPARE[self.sign](sum(self.poly.coeffs()), 0)

    def holds_at(self, point: Sequence[fmpq]) -> bool:
        return bool(COMPARE[self.sign](self.poly(*point), 0))

    def proof(self, ring: Ring) -> Certificate:
        if self._proof is None:
            for each in postorder([self], lambda c: () if c._proof else c._premises):
                each._proof = each._proof or each._step(ring, *(p._proof for p in each._premises))
        assert self._proof is not None
        return self._proof


Assignment: TypeAlias = dict[int, Real]  # by the variables' places in the ring
Verdict: TypeAlias = SignConstraint | Assignment | None  # a false constraint, a point, or neither
Answer = TypeVar("Answer")
Steps: TypeAlias = Generator[float, None, Answer]  # yields the seconds that its work should take


def given(poly: Poly, proof: Certificate) -> SignConstraint:
    return SignConstraint(poly, proof.relation.sign, lambda _: proof)


def deferred(
    poly: Poly, sign: str, sources: Collection[SignConstraint], prove: Callable[[Ring], Certificate]
) -> SignConstraint:
    """A constraint that follows from some of the sources, whose proofs `prove` asks for.

    Such calls nest, so deep in a derivation all the sources are proved beforehand.
    """
    constraint = SignConstraint(poly, sign, lambda ring, *_: prove(ring), *sources)
    constraint._nesting += 1
    if constraint._nesting < _MAX_NESTING:
        constraint._premises = ()
    return constraint


def positive(value: Poly) -> SignConstraint:
    """That a constant polynomial is positive."""
    return SignConstraint(value, ">", lambda _: rules.constant(value.leading_coefficient()))


def square(poly: Poly) -> SignConstraint:
    return SignConstraint(poly**2, ">=", lambda ring: rules.square(ring.term(poly)))


def positive_square(nonzero: SignConstraint) -> SignConstraint:
    return SignConstraint(nonzero.poly**2, ">", lambda _, p: facts.positive_square(p), nonzero)


def times(*factors: SignConstraint, scale: fmpq | int = 1) -> SignConstraint:
    """The product of constraints and a positive number."""
    signs = {each.sign for each in factors}
    factors = tuple(each for each in factors if not each.poly.is_one()) or factors[:1]
    if len(factors) == 1 and scale == 1:
        return factors[0]
    sign = next(sign for sign in ("==", ">=", "!=", ">") if sign in signs)
    poly = math.prod((each.poly for each in factors[1:]), start=scale * factors[0].poly)
    return SignConstraint(poly, sign, lambda _, *proofs: facts.times(scale, proofs), *factors)


def plus(first: SignConstraint, *others: SignConstraint) -> SignConstraint:
    signs = {each.sign for each in (first, *others)}
    sign = next(sign for sign in (">", ">=", "==") if sign in signs)
    poly = sum((each.poly for each in others), first.poly)
    return SignConstraint(poly, sign, lambda _, *proofs: facts.plus(proofs), first, *others)


def multiple(zero: SignConstraint, factor: Poly | fmpq | int) -> SignConstraint:
    """Any multiple of an equality."""
    poly = 0 * zero.poly + factor
    return SignConstraint(
        poly * zero.poly, "==", lambda r, p: rules.equality(p, r.term(poly)), zero
    )


def restated(constraint: SignConstraint) -> SignConstraint:
    """The same, multiplied out, so that later steps do not expand its history again."""
    poly, sign = constraint.poly, constraint.sign

    def step(ring: Ring, proof: Certificate) -> Certificate:
        relation = stating(ring, poly, sign)
        return proof if proof.relation == relation else rules.rewrite(proof, relation)

    return SignConstraint(poly, sign, step, constraint)


def sides_of(constraint: SignConstraint) -> list[SignConstraint]:
    """What it gives that can be added: itself, both signs of an equality, or nothing for ≠."""
    if constraint.sign == "==":
        return [constraint, multiple(constraint, -1)]
    return [constraint] * (constraint.sign != "!=")


def clash(nonzero: SignConstraint, zero: SignConstraint) -> SignConstraint:
    """The contradiction between p > 0 or p ≠ 0, and an equality that divides p."""
    above = nonzero if nonzero.sign == ">" else positive_square(nonzero)
    return plus(above, multiple(zero, -above.poly / zero.poly))


def shifted(constraint: SignConstraint, zero: SignConstraint) -> SignConstraint:
    """The constraint with an equality added to it."""
    if constraint.sign != "!=":
        return plus(constraint, zero)
    poly = constraint.poly + zero.poly
    return by_contradiction(poly, "!=", lambda c: clash(constraint, plus(c, multiple(zero, -1))))


def as_false(false: SignConstraint, ring: Ring) -> Certificate:
    """0 > 0, from a false constraint."""
    return ex_falso(restated(false).proof(ring), FALSE)


class Split:
    """Two assumptions, of which one holds: `poly sign 0`, and its negation."""

    def __init__(self, poly: Poly, sign: str) -> None:
        def stated(ring: Ring) -> Certificate:
            return rules.assume(stating(ring, poly, sign))

        def denied(ring: Ring) -> Certificate:
            return rules.assume(stating(ring, poly, sign).negation())

        self.holds = SignConstraint(poly, sign, stated)
        self.fails = SignConstraint(-poly if ">" in sign else poly, _OPPOSITE[sign], denied)
        self.holds.cases, self.fails.cases = frozenset([self.holds]), frozenset([self.fails])

    def joined(self, if_holds: SignConstraint, if_fails: SignConstraint) -> SignConstraint:
        """What both cases give: the same constraint, or a contradiction."""
        if self.holds not in if_holds.cases:
            return if_holds
        if self.fails not in if_fails.cases:
            return if_fails
        is_false = if_fails.is_false

        def step(ring: Ring, *_: Certificate) -> Certificate:
            both = (as_false(c, ring) if is_false else c.proof(ring) for c in ends)
            return rules.cases(self.holds.proof(ring).relation, *both)

        ends = [c if is_false else restated(c) for c in (if_holds, if_fails)]
        poly, sign = (0 * if_holds.poly, ">") if is_false else (if_holds.poly, if_holds.sign)
        joined = SignConstraint(poly, sign, step, *ends)
        joined.cases -= {self.holds, self.fails}
        return joined


def by_contradiction(
    poly: Poly, sign: str, refute: Callable[[SignConstraint], SignConstraint]
) -> SignConstraint:
    """`poly sign 0`, if `refute` derives a false constraint from its negation."""
    split = Split(poly, sign)
    false = refute(split.fails)

    def step(ring: Ring, _: Certificate) -> Certificate:
        return rules.by_contradiction(stating(ring, poly, sign), restated(false).proof(ring))

    result = SignConstraint(poly, sign, step, false)
    result.cases -= {split.fails}
    return result


def divided(constraint: SignConstraint, divisors: Sequence[SignConstraint]) -> SignConstraint:
    """The constraint without some of its factors, which are positive."""
    if not divisors:
        return constraint
    divisor, sign = times(*divisors), constraint.sign
    poly = constraint.poly / divisor.poly

    def step(ring: Ring, whole: Certificate, factor: Certificate) -> Certificate:
        return rules.cancel(whole, factor, stating(ring, poly, sign))

    return SignConstraint(poly, sign, step, constraint, divisor)


def nonzero_factor(constraint: SignConstraint, factor: Poly) -> SignConstraint:
    """From p > 0 or p ≠ 0, that a factor of p is not 0."""
    return by_contradiction(factor, "!=", lambda zero: clash(constraint, zero))


def strict(weak: SignConstraint, nonzero: SignConstraint) -> SignConstraint:
    """From p ≥ 0 and ±p ≠ 0, that p > 0."""
    return SignConstraint(weak.poly, ">", lambda _, *proofs: rules.strict(*proofs), weak, nonzero)


def squeezed(above: SignConstraint, below: SignConstraint) -> SignConstraint:
    """From p ≥ 0 and −p ≥ 0, that p = 0."""
    return by_contradiction(above.poly, "==", lambda other: plus(strict(above, other), below))
