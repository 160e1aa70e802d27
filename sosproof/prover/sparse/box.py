"""The bounds on single variables that the constraints give, each with its proof."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from flint import fmpq

from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover import facts
from sosproof.prover.sparse.problem import (
    Constraint,
    Factors,
    SparsePoly,
    SparseProblem,
    multiplied,
    times,
)

_MAX_SHARED = 500  # variables bounded by one constraint, each of whose proofs names all the others
_ROOT_BITS = 40


class VariableBound(NamedTuple):
    """A variable is on one side of `end`. `degree` is that of the fact's proof."""

    end: fmpq
    fact: Constraint
    degree: int


def _root_above(value: fmpq) -> fmpq:
    """The square root if it is rational, and otherwise a rational just over it."""
    top, bottom = value.p.isqrt(), value.q.isqrt()
    if fmpq(top, bottom) ** 2 == value:
        return fmpq(top, bottom)
    unit = fmpq(2) ** ((value.p.bit_length() - value.q.bit_length()) // 2 - _ROOT_BITS)
    return ((value / unit**2).ceil().isqrt() + 1) * unit


class Box:
    """`sides[1][i]` bounds variable i below and `sides[-1][i]` above. Where there are both,
    `within[i]` is (x − low)(high − x) ≥ 0. `products` are those that no quadratic states."""

    def __init__(self, problem: SparseProblem) -> None:
        self._problem = problem
        self.sides: dict[int, dict[int, VariableBound]] = {1: {}, -1: {}}
        self.within: dict[int, Constraint] = {}
        self._ceilings: dict[Factors, Constraint] = {}
        usable = [
            (g, sign)
            for g in problem.constraints
            if g.sign != "!=" and g.degree <= 2 and 0 < len(g.variables) <= _MAX_SHARED
            for sign in ((1, -1) if g.sign == "==" else (1,))
        ]
        for g, sign in sorted(usable, key=lambda fact: len(fact[0].variables)):
            (self._read_linear if g.degree == 1 else self._read_ellipsoid)(g, fmpq(sign))
        self.products = []
        for i, low in self.sides[1].items():
            if (high := self.sides[-1].get(i)) and low.degree == high.degree == 1:
                self.within[i] = side_product(low, high)
                self.products.append(self.within[i])
        self._ends = {i: self._roots(i) for i in self.within}

    def _narrow(
        self, i: int, sign: int, end: fmpq, degree: int, parts: Callable[[], list[Certificate]]
    ) -> None:
        known = self.sides[sign].get(i)
        if known is None or (sign * end, -degree) > (sign * known.end, -known.degree):
            fact = _sum_of({(i,): fmpq(sign), (): -sign * end}, parts)
            self.sides[sign][i] = VariableBound(end, fact, degree)

    def _read_linear(self, g: Constraint, sign: fmpq) -> None:
        """A variable's term is at least what the others leave when they are at their largest."""
        slopes = {m[0]: sign * c for m, c in g.poly.items() if m}
        tops = {i: self.sides[-1 if c > 0 else 1].get(i) for i, c in slopes.items()}
        known = {i: side for i, side in tops.items() if side and side.degree == 1}
        most = sign * g.poly.get((), 0) + sum(slopes[i] * side.end for i, side in known.items())

        @cache
        def shortfall(j: int) -> Certificate:
            return known[j].fact.scaled(abs(slopes[j]))

        def parts(i: int) -> list[Certificate]:
            whole = facts.plus([g.scaled(sign), *(shortfall(j) for j in known if j != i)])
            return [facts.times(1 / abs(slopes[i]), [whole])]

        for i, slope in slopes.items():
            if len(known) - (i in known) == len(slopes) - 1:
                end = (known[i].end if i in known else 0) - most / slope
                self._narrow(i, 1 if slope > 0 else -1, end, 1, partial(parts, i))

    def _read_ellipsoid(self, g: Constraint, sign: fmpq) -> None:
        """room − Σ aᵢ(xᵢ − cᵢ)² ≥ 0, with each aᵢ > 0."""
        weights = {i: -sign * g.poly.get((i, i), 0) for i in sorted(g.variables)}
        if min(weights.values()) <= 0 or any(len(set(m)) > 1 for m in g.poly):
            return
        centres = {i: sign * g.poly.get((i,), 0) / (2 * a) for i, a in weights.items()}
        room = sign * g.poly.get((), 0) + sum(a * centres[i] ** 2 for i, a in weights.items())
        square = self._problem.square

        @cache
        def offset(j: int) -> Certificate:
            return square(weights[j], {(j,): 1, (): -centres[j]})

        def inside(i: int, radius: fmpq) -> list[Certificate]:
            whole = facts.plus([g.scaled(sign), *(offset(j) for j in weights if j != i)])
            rest = rules.constant(radius**2 - room / weights[i])
            return [facts.times(1 / weights[i], [whole]), rest]

        def beyond(fact: Constraint, i: int, end: fmpq, width: fmpq) -> list[Certificate]:
            return [fact.scaled(1 / width), square(1 / width, {(i,): 1, (): -end})]

        for i, centre in centres.items():
            radius = _root_above(max(room / weights[i], fmpq(0)))
            if i in self.within and self._width(i) <= 2 * radius:
                continue
            poly = {(i, i): fmpq(-1), (i,): 2 * centre, (): radius**2 - centre**2}
            self.within[i] = _sum_of(poly, partial(inside, i, radius))
            for side in (1, -1) if radius else ():
                end = centre - side * radius
                self._narrow(i, side, end, 2, partial(beyond, self.within[i], i, end, 2 * radius))

    def _roots(self, i: int) -> tuple[fmpq, fmpq]:
        poly = self.within[i].poly
        centre = poly.get((i,), fmpq(0)) / 2
        radius = _root_above(centre**2 + poly.get((), 0))
        return centre - radius, centre + radius

    def _width(self, i: int) -> fmpq:
        low, high = self._roots(i)
        return high - low

    def ends(self, i: int) -> tuple[fmpq | None, fmpq | None]:
        """The narrowest interval that is known."""
        low, high = (self.sides[sign].get(i) for sign in (1, -1))
        wide = self._ends.get(i, (None, None))
        return low.end if low else wide[0], high.end if high else wide[1]

    def reach(self, i: int) -> fmpq:
        """The largest size of a variable that is `within` two ends."""
        return max(map(abs, self._ends[i]))

    def holds(self, monomial: Factors) -> bool:
        return all(i in self.within for i in monomial)

    def ceiling(self, monomial: Factors) -> Constraint:
        """B − m² ≥ 0, for a monomial m that the box holds."""
        if monomial not in self._ceilings:
            make = self._variable_ceiling if len(monomial) == 1 else self._product_ceiling
            self._ceilings[monomial] = make(monomial)
        return self._ceilings[monomial]

    def _variable_ceiling(self, x: Factors) -> Constraint:
        fact, (low, high) = self.within[x[0]], self._ends[x[0]]
        if low == -high:
            return fact
        # A variable that is fixed gets a little room, since the identity divides by the radius.
        centre, far = (low + high) / 2, max(low, high, key=abs)
        radius = (high - low) / 2 or abs(far) / 2**_ROOT_BITS
        far = centre + (radius if centre > 0 else -radius)

        def parts() -> list[Certificate]:
            share = abs(far) / radius
            return [
                fact.scaled(share),
                self._problem.square(share - 1, {x: 1, (): -far}),
                rules.constant(share * (radius**2 - (high - low) ** 2 / 4)),
            ]

        return _sum_of({x * 2: fmpq(-1), (): far**2}, parts)

    def _product_ceiling(self, monomial: Factors) -> Constraint:
        """AB − a²b² = B(A − a²) + a²(B − b²)."""
        a, b = monomial[: len(monomial) // 2], monomial[len(monomial) // 2 :]
        first, second = self.ceiling(a), self.ceiling(b)
        tops = [each.poly.get((), fmpq(0)) for each in (first, second)]

        def parts() -> list[Certificate]:
            square = rules.square(self._problem.term({a: 1}))
            return [first.scaled(tops[1]), rules.multiply(square, second.proof())]

        return _sum_of({times(monomial, monomial): fmpq(-1), (): tops[0] * tops[1]}, parts)


def _sum_of(poly: SparsePoly, parts: Callable[[], list[Certificate]]) -> Constraint:
    """poly ≥ 0, as the sum of the parts."""
    return Constraint({m: c for m, c in poly.items() if c}, ">=", lambda: facts.plus(parts()))


def side_product(first: VariableBound, second: VariableBound) -> Constraint:
    def proof() -> Certificate:
        return rules.multiply(first.fact.proof(), second.fact.proof())

    return Constraint(multiplied(first.fact.poly, second.fact.poly), ">=", proof)
