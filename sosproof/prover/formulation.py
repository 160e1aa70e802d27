"""From a claim and its facts to a setting for the ladder, and from an identity back to a proof."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from sosproof.algebra.rings import Poly, Ring, degree
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.ansatz import Setting, is_homogeneous, typical_sizes
from sosproof.prover.face import Square
from sosproof.prover.facts import Fact, evident, plus, positive_square, routine, square_fact
from sosproof.prover.ideal import Ideal
from sosproof.prover.points import Condition, grid_points, to_float, variables_in
from sosproof.sdp.deadline import Deadline

_MOST_ZEROS = 40


def _by_degree(poly: Poly) -> dict[int, Poly]:
    parts: dict[int, dict[object, fmpq]] = {}
    for exponents, c in poly.terms():
        parts.setdefault(int(sum(exponents)), {})[exponents] = c
    return {d: poly.context().from_dict(terms) for d, terms in parts.items()}


def _unit_form(equalities: Sequence[Poly], others: Sequence[Poly]) -> tuple[int, Poly] | None:
    """An equality that sets a form in all variables to 1, and can make everything homogeneous."""
    for k, h in sorted(enumerate(equalities), key=lambda item: degree(item[1])):
        parts = _by_degree(h)
        if len(parts) == 2 and 0 in parts and len(variables_in(h)) == h.context().nvars():
            rest = [*equalities, *others]
            if all((degree(p) - d) % degree(h) == 0 for p in rest for d in _by_degree(p)):
                return k, parts[degree(h)] / -parts[0].leading_coefficient()
    return None


def _homogenised(poly: Poly, unit: Poly) -> Poly:
    parts = _by_degree(poly).items()
    return sum((p * unit ** ((degree(poly) - d) // degree(unit)) for d, p in parts), 0 * poly)


def _sizes(claims: Sequence[Poly], hypotheses: Sequence[Poly], count: int) -> np.ndarray:
    sizes = typical_sizes([*claims, *hypotheses], count)
    bounds: dict[int, list[float]] = {}
    for g in hypotheses:
        if degree(g) == 1 and len(used := variables_in(g)) == 1:
            bounds.setdefault(used[0], []).append(abs(to_float(g(*[0] * count) / g.coefficient(0))))
    for i, ends in bounds.items():
        if len(ends) > 1 and max(ends) > 0:
            sizes[i] = max(ends)
    return sizes


class Formulation:
    """The facts as lists of `inequalities` and `equalities`, numbered as in `setting`."""

    def __init__(
        self,
        ring: Ring,
        claim: Poly | None,
        facts: Sequence[Fact],
        deadline: Deadline,
        strict: bool = False,
        homogenise: bool = True,
    ) -> None:
        self.ring, self.claim = ring, claim
        self.equalities = [fact for fact in facts if fact.sign == "=="]
        self.ideal = Ideal([fact.poly for fact in self.equalities], deadline)
        useful = [fact for fact in facts if fact.sign in (">=", ">")]
        if strict:
            nonzero = [fact for fact in facts if fact.sign == "!="]
            useful += [Fact(f.poly**2, routine(positive_square(f.proof))) for f in nonzero]
        # Of two facts about one polynomial the strict one stays; a true constant says nothing.
        ranked = sorted(useful, key=lambda fact: fact.sign == ">")
        best = {str(fact.poly): fact for fact in ranked}
        self.inequalities = [
            fact
            for fact in useful
            if best[str(fact.poly)] is fact
            and not (fact.poly.is_constant() and fact.condition.holds_at([0] * len(ring.variables)))
        ]
        self.setting = self._setting(strict, homogenise, deadline)

    def _setting(self, strict: bool, homogenise: bool, deadline: Deadline) -> Setting:
        one, ideal = self.ring.context.constant(1), self.ideal
        claims = [] if self.claim is None else [-self.claim]
        polys = [fact.poly for fact in self.inequalities]
        if homogenise and claims and (found := _unit_form(ideal.generators, claims + polys)):
            k, unit = found
            rest = [_homogenised(h, unit) for j, h in enumerate(ideal.generators) if j != k]
            claims, polys = ([_homogenised(p, unit) for p in part] for part in (claims, polys))
            ideal = Ideal([h for h in rest if h != 0], deadline)
            if strict or not evident(self.ring, unit, self.inequalities):
                self.inequalities.append(Fact(one, rules.constant(1)))
                polys.append(unit)
        count = len(self.ring.variables)
        conditions = [Condition(h, "==") for h in ideal.generators]
        conditions += [Condition(p, ">=") for p in claims + polys]
        zeros = grid_points(conditions, count, _MOST_ZEROS)
        homogeneous = all(is_homogeneous(condition.poly) for condition in conditions)
        if homogeneous:
            rays = {str([x / max(map(abs, z)) for x in z]): z for z in zeros[::-1] if any(z)}
            zeros = list(rays.values())
        sizes = _sizes(claims, polys + ideal.generators, count)
        flags = [fact.sign == ">" for fact in self.inequalities]
        return Setting(one, claims, polys, flags, ideal, zeros, sizes, homogeneous)

    def sum_of(self, squares: Sequence[Square]) -> Fact:
        facts = [square_fact(self.ring, square, self.inequalities) for square in squares]
        poly = sum((fact.poly for fact in facts), self.ring.context.constant(0))
        return Fact(poly, plus([fact.proof for fact in facts]))

    def multiples(self, poly: Poly) -> list[Certificate] | None:
        """Multiples of the equalities that sum to `poly`, if it is in their ideal."""
        remainder, multipliers = self.ideal.divide(poly)
        pairs = zip(self.equalities, multipliers)
        used = [rules.equality(h.proof, self.ring.term(q)) for h, q in pairs if q != 0]
        return used if remainder == 0 else None

    def equal_to(self, poly: Poly, squares: Sequence[Square]) -> Certificate | None:
        """A proof of the sign of a sum that is `poly`: the squares, and multiples of equalities."""
        facts = [square_fact(self.ring, square, self.inequalities) for square in squares]
        multiples = self.multiples(poly - sum(fact.poly for fact in facts))
        return None if multiples is None else plus([fact.proof for fact in facts] + multiples)
