"""A conjunction in simplest form: a box, and constraints without the factors of known sign."""

from __future__ import annotations

import math
from collections.abc import Iterable
from copy import copy
from typing import NamedTuple

from sosproof.exact.rings import Poly, content
from sosproof.proof import rules
from sosproof.prover.systems.bernstein import sign_on
from sosproof.prover.systems.constraints import (
    SignConstraint,
    by_contradiction,
    clash,
    divided,
    factors_of,
    multiple,
    nonzero_factor,
    positive,
    positive_square,
    restated,
    square,
    squeezed,
    strict,
    times,
)
from sosproof.prover.systems.intervals import Interval

_ROUNDS = 4  # of simplifying again, while the box shrinks


class Undecided(Exception):
    """The sign of `factor` is needed, and the system does not show it."""

    def __init__(self, factor: Poly) -> None:
        self.factor = factor


class _Factor(NamedTuple):
    """An irreducible factor, and what is `known` of it or of its negative."""

    poly: Poly
    power: int
    known: SignConstraint | None

    @property
    def sign(self) -> str:
        return self.known.sign if self.known else ""


class System:
    """The constraints hold just where the `box` and the `others` do, unless one is `false`.

    A constraint is simplified only by those admitted before it, so none can remove itself.
    """

    def __init__(self, constraints: Iterable[SignConstraint], box: dict[int, Interval]) -> None:
        self.box = dict(box)
        self.false: SignConstraint | None = None
        for _ in range(_ROUNDS):
            self._others: dict[str, SignConstraint] = {}
            self._is_settled = True
            for constraint in sorted(constraints, key=lambda each: each.size):
                self.false = self.false or self._admit(constraint)
            constraints = self.others = list(self._others.values())
            if self._is_settled or self.false:
                break

    def including(self, *constraints: SignConstraint) -> System:
        return System([*constraints, *self.others], self.box)

    def restricted(self, others: list[SignConstraint]) -> System:
        """Some of the constraints, and the bounds on their variables."""
        part, kept = copy(self), set(others)
        part.others, part._others = others, {k: c for k, c in self._others.items() if c in kept}
        part.box = {i: self.box[i] for i in part.variables if i in self.box}
        return part

    @property
    def constraints(self) -> list[SignConstraint]:
        return [*(c for interval in self.box.values() for c in interval.bounds), *self.others]

    @property
    def variables(self) -> list[int]:
        """Those of the constraints other than bounds."""
        return sorted({i for each in self.others for i in each.variables})

    def signed(self, poly: Poly) -> SignConstraint:
        """That the polynomial is 0, or that it or its negative is positive. Raises Undecided."""
        if poly.is_zero():
            return SignConstraint(poly, "==", lambda _: rules.constant(0))
        factors = self._factors(factors_of(poly))
        for factor in factors:
            if factor.known and factor.sign == "==":
                return multiple(factor.known, poly / factor.known.poly)
        known = [each for factor in factors for each in _positive_parts(factor)]
        product = times(positive(poly.context().constant(1)), *known)
        if not (rest := poly / product.poly).is_constant():
            raise Undecided(factors_of(rest)[0][0])
        return times(product, scale=abs(rest.leading_coefficient()))

    def known(self, factor: Poly) -> SignConstraint | None:
        """What the system shows of an irreducible polynomial or its negative."""
        return self._others.get(str(factor)) or sign_on(factor, self.box)

    def _factors(self, factors: list[tuple[Poly, int]]) -> list[_Factor]:
        return [_Factor(factor, power, self.known(factor)) for factor, power in factors]

    def _admit(self, constraint: SignConstraint) -> SignConstraint | None:
        """Returns a contradiction if there is one."""
        if constraint.poly.is_constant():
            return constraint if constraint.is_false else None
        factors, sign = self._factors(constraint.factors), constraint.sign
        for factor in factors:
            if factor.known and factor.sign == "==":
                return clash(constraint, factor.known) if sign in (">", "!=") else None
        if sign in (">", "!="):
            factors = [self._as_nonzero(constraint, factor) for factor in factors]
        if sign == "!=":
            return None
        if sign == "==":
            return self._admit_equality(constraint, factors)
        rest = divided(constraint, [part for factor in factors for part in _positive_parts(factor)])
        if rest.poly.is_constant():
            return rest if rest.is_false else None
        factors = [f._replace(power=f.power % 2) if f.sign == "!=" else f for f in factors]
        factors = [factor for factor in factors if factor.power and factor.sign != ">"]
        if all(factor.power % 2 == 0 or factor.sign == ">=" for factor in factors):
            product = times(*map(_nonnegative, factors))
            if (ratio := (rest.poly / product.poly).leading_coefficient()) > 0:
                return None
            return self._admit(squeezed(rest, times(product, scale=-ratio)))
        rest = times(rest, scale=1 / content(rest.poly))
        if len(factors) > 1 or factors[0].power > 1:
            self._others[f"{rest.poly} {sign}"] = rest if rest is constraint else restated(rest)
            return None
        poly, _, known = factors[0]
        if known and sign == ">=":
            rest = strict(rest, known)
        self._record(poly, rest if rest is constraint else restated(rest))
        return None

    def _as_nonzero(self, constraint: SignConstraint, factor: _Factor) -> _Factor:
        """Record that a factor is not 0, unless the rest of the constraint will say so."""
        is_plain = constraint.sign == ">" and factor.power == 1 and factor.known is None
        if is_plain or factor.sign in (">", "!="):
            return factor
        is_whole = constraint.sign == "!=" and constraint.poly == factor.poly
        known = constraint if is_whole else nonzero_factor(constraint, factor.poly)
        known = strict(factor.known, known) if factor.known else known
        self._record(factor.poly, known)
        return factor._replace(known=known)

    def _admit_equality(
        self, zero: SignConstraint, factors: list[_Factor]
    ) -> SignConstraint | None:
        nonzero = [f.known for f in factors if f.known and f.sign != ">=" for _ in range(f.power)]
        rest = [factor for factor in factors if factor.sign in ("", ">=")]
        if not rest:
            return clash(times(*nonzero), zero)
        radical, power = math.prod(f.poly for f in rest), max(f.power for f in rest)
        if nonzero or power > 1:
            whole = zero
            zero = by_contradiction(
                radical, "==", lambda c: clash(times(*[c] * power, *nonzero), whole)
            )
        elif zero.poly != radical:
            zero = restated(multiple(zero, radical / zero.poly))
        self._others[str(radical)] = zero
        return None

    def _record(self, factor: Poly, constraint: SignConstraint) -> None:
        """Keep a constraint on an irreducible polynomial that says more than was known."""
        if not constraint.is_bound:
            self._others[str(factor)] = constraint
            return
        self._others.pop(str(factor), None)
        self._is_settled &= not self._others
        (i,) = constraint.variables
        self.box[i] = (self.box.get(i) or Interval.whole(factor.context().gen(i))).within(
            constraint
        )


def _positive_parts(factor: _Factor) -> list[SignConstraint]:
    """As much of the factor's power as is known to be positive, up to its sign."""
    if factor.known and factor.sign == "!=":
        return [positive_square(factor.known)] * (factor.power // 2)
    return [factor.known] * factor.power if factor.known and factor.sign == ">" else []


def _nonnegative(factor: _Factor) -> SignConstraint:
    if factor.known and factor.power % 2:
        return times(*[factor.known] * factor.power)
    return square(factor.poly ** (factor.power // 2))
