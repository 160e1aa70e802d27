"""A claim as a rational part and a sum of roots, each with a coefficient of one sign.

It is first multiplied by a product of roots, the pivot. Where a claim is tight its terms are most
often rational multiples of one another, so a pivot that makes one term rational makes them all so.
"""

import math
from typing import NamedTuple

from sosproof.exact.rings import Monomial, Poly, degree
from sosproof.prover.reductions.roots.samples import SamplePoints
from sosproof.prover.reductions.roots.tower import Tower, reduced
from sosproof.prover.relaxations.symmetry import permute


class Summand(NamedTuple):
    """coefficient·root, for a product of named roots whose power `order` has none."""

    coefficient: Poly
    sign: int
    root: Poly
    order: int


class SumOfRoots:
    """The claim times `pivot` reduces to `whole`, whose rest is `rational` + Σ `summands`."""

    def __init__(self, tower: Tower, samples: SamplePoints, pivot: Poly) -> None:
        self.tower, self.samples, self.pivot = tower, samples, pivot
        self.whole = reduced(pivot * tower.goal.poly, tower.roots)
        self.symmetries = [perm for perm in tower.symmetries if permute(pivot, perm) == pivot]
        self.rational, self.summands = 0 * pivot, list[Summand]()
        for exponents, c in tower.split(self.whole.rest).items():
            root = tower.monomial(exponents)
            order = math.lcm(
                *(r.order // math.gcd(r.order, e) for r, e in zip(tower.outer, exponents))
            )
            if order == 1:
                self.rational = c
            elif sign := samples.sign(c):
                self.summands.append(Summand(c, sign, root, order))
            else:
                for sign in (1, -1):
                    part = c.context().from_dict({m: v for m, v in c.terms() if sign * v > 0})
                    self.summands.append(Summand(part, sign, root, order))


def best_pivot(tower: Tower, keeps_symmetry: bool = True) -> Poly:
    """The product of roots that leaves the fewest, and of the least degree."""
    parts = tower.split(reduced(tower.goal.poly, tower.roots).rest)
    orders = [root.order for root in tower.outer]
    sizes = [degree(root.base) + degree(root.scale) for root in tower.outer]

    def left(pivot: Monomial) -> tuple[int, int, int]:
        rests = [[(e + p) % k for e, p, k in zip(m, pivot, orders)] for m in parts]
        poly = tower.monomial(pivot)
        moved = sum(permute(poly, perm) != poly for perm in tower.symmetries)
        size = sum(s for rest in rests for e, s in zip(rest, sizes) if e)
        return moved * keeps_symmetry, sum(map(any, rests)), size

    every = tuple(int(any(column)) for column in zip(*parts))
    options = {tuple(-e % k for e, k in zip(m, orders)) for m in [*parts, every, (0,) * len(every)]}
    return tower.monomial(min(sorted(options), key=left))
