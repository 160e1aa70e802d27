"""A lower bound on a box from Taylor's expansion at a corner.

Let each uᵢ run from 0 at the corner to its width wᵢ. A term with a positive coefficient is at
least 0, and a negative one is passed down to a lower term by uᵢ ≤ wᵢ. This sees less than
Bernstein's form, but its size is that of the polynomial, not exponential in the variables.
"""

import math
from collections import defaultdict

from flint import fmpq

from sosproof.exact.rings import Poly, Ring, SparseMonomial, degree, sparse_monomials, variables_in
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover import facts
from sosproof.prover.systems.constraints import SignConstraint, deferred
from sosproof.prover.systems.intervals import Box


def _lowered(monomial: SparseMonomial, i: int) -> SparseMonomial:
    return tuple((k, e - (k == i)) for k, e in monomial if k != i or e > 1)


def expansion_size(poly: Poly) -> int:
    """A bound on the number of terms at any corner."""
    each = sum(math.prod(e + 1 for _, e in monomial) for monomial in sparse_monomials(poly))
    return min(each, math.comb(len(variables_in(poly)) + degree(poly), degree(poly)))


def nonnegative_from_corner(poly: Poly, box: Box) -> SignConstraint | None:
    """Each variable must have an interval with a finite end, whose `top` it is."""
    variables, context = variables_in(poly), poly.context()
    centre, corner = ([fmpq(0)] * context.nvars() for _ in range(2))
    for i in variables:
        centre[i] = sum(box[i].ends) / len(box[i].ends)
    near, far, widths = {}, {}, {}
    for i in variables:
        _, _, low, high, lower, upper = box[i]
        rises = high is None or (low is not None and poly.derivative(i)(*centre) >= 0)
        corner[i], near[i], far[i] = (low, lower, upper) if rises else (high, upper, lower)
        if low is not None and high is not None:
            widths[i] = high - low
    if poly(*corner) < 0:
        return None
    images = list(context.gens())
    for i in variables:
        images[i] = corner[i] + near[i].poly.leading_coefficient() * images[i]
    expansion = poly.compose(*images)
    levels: list[dict[SparseMonomial, fmpq]] = [defaultdict(fmpq) for _ in range(degree(poly) + 1)]
    for monomial, c in zip(sparse_monomials(expansion), expansion.coeffs()):
        levels[sum([e for _, e in monomial])][monomial] = c
    terms: list[tuple[fmpq, SparseMonomial, list[SignConstraint]]] = []
    while levels:
        for monomial, c in levels.pop().items():
            if c > 0:
                terms.append((c, monomial, []))
            elif c < 0:
                lowered = {i: _lowered(monomial, i) for i, _ in monomial if i in widths}
                if not lowered:
                    return None
                i = max(lowered, key=lambda i: levels[-1].get(lowered[i], 0) / widths[i])
                levels[-1][lowered[i]] += c * widths[i]
                terms.append((-c, lowered[i], [far[i]]))
    products = [(c, [near[i] for i, e in m for _ in range(e)] + more) for c, m, more in terms]
    sign = ">" if any(all(f.sign == ">" for f in factors) for _, factors in products) else ">="

    def prove(ring: Ring) -> Certificate:
        parts = (
            facts.times(c, [each.proof(ring) for each in factors]) if factors else rules.constant(c)
            for c, factors in products
        )
        return rules.rewrite(rules.add(*parts), facts.stating(ring, poly, sign))

    return deferred(poly, sign, [*near.values(), *far.values()], prove)
