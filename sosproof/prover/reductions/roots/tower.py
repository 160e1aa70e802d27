"""The roots of a polynomial goal, read from the facts about its named variables."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import permutations, takewhile
from typing import NamedTuple

from flint import fmpq

from sosproof.exact.rings import Monomial, Poly, collected, sparse_monomials, variables_in
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import Fact
from sosproof.prover.goals import Goal
from sosproof.prover.relaxations.symmetry import Permutation, permute

_MAX_PERMUTED = 5  # variables whose permutations are all tried


class Root(NamedTuple):
    """The variable r at `place`, with scale·r^order = base. The scale should be positive."""

    place: int
    order: int
    scale: Poly
    base: Poly
    equation: Fact

    @property
    def is_number(self) -> bool:
        return bool(self.base.is_constant() and self.scale.is_constant())

    def divided(self, poly: Poly) -> tuple[int, Poly, Poly]:
        """e, q and a rest of low degree in r, with scaleᵉ·poly = q·equation + rest."""
        r, power, quotient = poly.context().gen(self.place), 0, 0 * poly
        while (top := poly.degrees()[self.place]) >= self.order:
            leading = poly // r**top * r ** (top - self.order)
            if leading % self.scale == 0:
                leading /= self.scale
            else:
                poly, quotient, power = self.scale * poly, self.scale * quotient, power + 1
            poly, quotient = poly - leading * self.equation.poly, quotient + leading
        return power, quotient, poly


def solved_for(fact: Fact, index: int) -> Root | None:
    """The equation as scale·rᵏ = base, if it has that form."""
    order = int(fact.poly.degrees()[index])
    if fact.sign != "==" or order < 1:
        return None
    scale, rest = divmod(fact.poly, fact.poly.context().gen(index) ** order)
    return Root(index, order, scale, -rest, fact) if rest.degrees()[index] <= 0 else None


class Reduced(NamedTuple):
    """scale·poly = rest + the multiples of equations that `zeros` prove to be zero."""

    scale: Poly
    rest: Poly
    quotients: list[tuple[Root, Poly]]

    def zeros(self, goal: Goal, factor: Poly | fmpq | int = 1) -> list[Certificate]:
        return [
            rules.equality(root.equation.proof, goal.ring.term(factor * quotient))
            for root, quotient in self.quotients
        ]


def reduced(poly: Poly, roots: Sequence[Root]) -> Reduced:
    """The polynomial with no power of a root as high as its order. Inner roots come first."""
    scale, quotients = poly.context().constant(1), list[tuple[Root, Poly]]()
    for root in reversed(roots):
        power, quotient, poly = root.divided(poly)
        if power:
            factor = root.scale**power
            scale, quotients = factor * scale, [(each, factor * q) for each, q in quotients]
        quotients += [(root, quotient)] * (quotient != 0)
    return Reduced(scale, poly, quotients)


class Tower:
    """`roots` are the named variables that are nonnegative roots, inner ones first.

    The `outer` ones occur in no fact but their own. The other variables are `free`.
    """

    def __init__(self, goal: Goal) -> None:
        self.goal, self.ring = goal, goal.ring
        place = {x: i for i, x in enumerate(goal.ring.variables)}
        self.named = [place[x] for x in goal.named if x in place]
        self._used = [set(variables_in(fact.poly)) for fact in goal.facts]
        self.roots = [root for i in self.named for root in self._root(i)[:1]]
        self.free = sorted(set(place.values()) - {root.place for root in self.roots})

    def about(self, index: int) -> list[Fact]:
        """The facts in which a named variable is the last."""
        later, pairs = self.named[self.named.index(index) + 1 :], zip(self.goal.facts, self._used)
        return [fact for fact, used in pairs if index in used and used.isdisjoint(later)]

    def definitions(self, index: int) -> list[Root]:
        """The equations that give a power of a named variable in terms of earlier ones."""
        found = filter(None, (solved_for(fact, index) for fact in self.about(index)))
        return sorted(found, key=lambda root: root.order)

    def _root(self, index: int) -> list[Root]:
        signed = index in self.nonnegative
        return [root for root in self.definitions(index) if signed and root.order > 1]

    @cached_property
    def nonnegative(self) -> dict[int, Fact]:
        """The variables that a fact of their own says to be nonnegative; the strict one wins."""
        ranked = [f for sign in (">=", ">") for f in self.goal.facts if f.sign == sign]
        simple = (f for f in ranked if f.poly.total_degree() == 1 and f.poly.coeffs() == [1])
        return {variables_in(fact.poly)[0]: fact for fact in simple}

    def _is_own(self, fact: Fact, root: Root) -> bool:
        """Whether it is the root's equation, its sign, a bound such as |u| ≥ u, or of no use."""
        if fact.sign == "!=":  # it only says that something is defined
            return bool(fact.poly.degrees()[root.place] > 0)
        if fact.sign == "==" or fact.poly.degrees()[root.place] != 1:
            return fact is root.equation
        is_sign = fact.poly == self.ring.context.gen(root.place)
        return bool(is_sign or root.equation.poly.gcd(fact.poly).degrees()[root.place] == 1)

    @cached_property
    def outer(self) -> list[Root]:
        pairs = list(zip(self.goal.facts, self._used))
        return [
            root
            for root in self.roots
            if all(self._is_own(fact, root) for fact, used in pairs if root.place in used)
        ]

    @cached_property
    def constraints(self) -> list[Fact]:
        """The facts that are not merely a root's definition."""
        return [f for f in self.goal.facts if not any(self._is_own(f, r) for r in self.roots)]

    @cached_property
    def grades(self) -> dict[int, fmpq]:
        """The degree of each variable, as a function of the free ones."""
        grades = {i: fmpq(1) for i in self.free}
        for fact in self.constraints:
            if fact.sign == "==" and len(used := variables_in(fact.poly)) == 1:
                grades[used[0]] = fmpq(0)
        for root in self.roots:
            top, bottom = (max(_grades_in(p, grades), default=0) for p in (root.base, root.scale))
            grades[root.place] = fmpq(1, root.order) * (top - bottom)
        return grades

    @cached_property
    def is_homogeneous(self) -> bool:
        polys = [self.goal.poly, *(fact.poly for fact in self.goal.facts)]
        return all(len(_grades_in(poly, self.grades)) <= 1 for poly in polys)

    def facts_for(self, poly: Poly) -> list[Certificate]:
        """The facts, less those that only define roots which nothing else uses."""
        facts, needed = self.goal.facts, set(variables_in(poly))
        for root in reversed(self.roots):
            others = [fact for fact in facts if not self._is_own(fact, root)]
            if root.place not in needed and all(f.poly.degrees()[root.place] <= 0 for f in others):
                facts = others
        return [fact.proof for fact in facts]

    def facts_below(self, poly: Poly) -> list[Certificate]:
        """The facts without the names that come after the polynomial's, other than numbers."""
        later = set(takewhile(lambda i: poly.degrees()[i] <= 0, reversed(self.named)))
        later -= {root.place for root in self.roots if root.is_number}
        kept = set(self.facts_for(poly))
        pairs = zip(self.goal.given, self._used)
        return [proof for proof, used in pairs if proof in kept and used.isdisjoint(later)]

    def monomial(self, exponents: Monomial) -> Poly:
        """A product of the outer roots."""
        gens, one = self.ring.context.gens(), self.ring.context.constant(1)
        return math.prod((gens[r.place] ** e for r, e in zip(self.outer, exponents)), start=one)

    def split(self, poly: Poly) -> dict[Monomial, Poly]:
        """The coefficient of each product of outer roots."""
        return collected(poly, [root.place for root in self.outer])

    @cached_property
    def symmetries(self) -> list[Permutation]:
        """The permutations of the free variables, and with them of the roots, that fix the goal."""
        count = len(self.ring.variables)
        if len(self.free) > _MAX_PERMUTED:
            turns = (self.free[k:] + self.free[:k] for k in range(len(self.free)))
            return list(self._fixing(turns, count))
        return list(self._fixing(permutations(self.free), count))

    def _fixing(self, images: Iterable[Sequence[int]], count: int) -> Iterator[Permutation]:
        stated = {_key(fact.poly, fact.sign) for fact in self.constraints if fact.sign != "!="}
        for image in images:
            perm = list(range(count))
            for i, j in zip(self.free, image):
                perm[i] = j
            for root in self.roots:
                scale, base = permute(root.scale, tuple(perm)), permute(root.base, tuple(perm))
                same = (r for r in self.roots if r.order == root.order)
                twins = [r.place for r in same if r.scale * base == r.base * scale]
                perm[root.place] = root.place if root.place in twins else [*twins, root.place][0]
                if not twins:
                    break
            else:
                whole = tuple(perm)
                if len(set(perm)) == count and permute(self.goal.poly, whole) == self.goal.poly:
                    moved = (f for f in self.constraints if f.sign != "!=")
                    if all(_key(permute(f.poly, whole), f.sign) in stated for f in moved):
                        yield whole


@lru_cache(maxsize=8)
def tower_of(goal: Goal) -> Tower | None:
    """The tower that the reductions of a goal share, if it is polynomial and has names."""
    return Tower(goal) if goal.named and goal.is_polynomial else None


def _grades_in(poly: Poly, grades: dict[int, fmpq]) -> set[fmpq]:
    return {sum((e * grades[i] for i, e in m), fmpq(0)) for m in sparse_monomials(poly)}


def _key(poly: Poly, sign: str) -> tuple[str, str]:
    flipped = sign == "==" and poly != 0 and poly.leading_coefficient() < 0
    return str(-poly if flipped else poly), sign
