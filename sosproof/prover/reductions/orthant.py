"""Linear facts that bound a simplicial cone become its coordinates.

So a ≥ b ≥ c ≥ 0 turns into c = z, b = y + z and a = x + y + z, and a triangle's sides into Ravi's
sums. The signs of most factors are then evident, and subdivision applies.
"""

import math
from itertools import combinations, islice

from flint import fmpq, fmpq_mat

from sosproof.exact.rings import Poly, content, degree, variables_in
from sosproof.kernel.relations import replace_in
from sosproof.proof import rules
from sosproof.prover.facts import Fact, stating, times
from sosproof.prover.goals import Attempt, Counterexample, Goal, Subgoal
from sosproof.prover.points.algebraic import value_at

_MAX_VARIABLES, _MAX_CHOICES, _MAX_TERMS = 6, 100, 2000
_WAIT, _NAMED_WAIT = 0.02, 0.001  # seconds for a direct proof, which reads better


def _inverse(forms: list[Poly], used: list[int]) -> list[Poly] | None:
    """Each variable in terms of the forms, whose values take the places of the `used` variables."""
    gens = list(forms[0].context().gens())
    origin = [0] * len(gens)
    matrix = fmpq_mat([[form.derivative(i)(*origin) for i in used] for form in forms])
    if matrix.det() == 0:
        return None
    shifted = [gens[i] - form(*origin) for i, form in zip(used, forms)]
    for i, row in zip(used, matrix.inv().tolist()):
        gens[i] = sum(c * value for c, value in zip(row, shifted))
    return gens


def _coordinates(facts: list[Fact], used: list[int]) -> tuple[list[Poly], list[Poly]] | None:
    """The facts in terms of which the fewest have a negative coefficient, and the inverse."""
    found = []
    for forms in islice(combinations([fact.poly for fact in facts], len(used)), _MAX_CHOICES):
        if images := _inverse(list(forms), used):
            left = sum(min(fact.poly.compose(*images).coeffs()) < 0 for fact in facts)
            found.append((left, list(forms), images))
    plain = sum(min(fact.poly.coeffs()) < 0 for fact in facts)
    best = min(found, key=lambda item: item[0], default=None)
    return best[1:] if best and best[0] < plain else None


def onto_orthant(goal: Goal) -> Attempt:
    if not goal.is_polynomial or goal.atoms or goal.search.degree is not None:
        return None
    ring = goal.ring
    linear = [f for f in goal.facts if f.sign in (">=", ">") and degree(f.poly) == 1]
    linear = [
        f for f in linear if all(ring.variables[i] not in goal.named for i in variables_in(f.poly))
    ]
    used = sorted({i for fact in linear for i in variables_in(fact.poly)})
    if not 0 < len(used) <= _MAX_VARIABLES or all(len(fact.poly) == 1 for fact in linear):
        return None
    polys = [goal.poly, *(fact.poly for fact in goal.facts)]
    if onto_orthant in goal.path or any(
        math.comb(degree(p) + len(used) - 1, degree(p)) > _MAX_TERMS for p in polys
    ):
        return None
    has_names = not set(goal.named).isdisjoint(ring.variables)
    yield _NAMED_WAIT if has_names or len(goal.path) > 2 else _WAIT
    if not (found := _coordinates(linear, used)):
        return None
    forms, images = found
    claim = stating(ring, goal.poly.compose(*images), goal.claim.sign)
    sources = {}
    for fact in goal.facts:
        poly = fact.poly.compose(*images)
        is_implied = (
            fact.sign == ">=" and len(poly) > 1 and fact in linear and min(poly.coeffs()) > 0
        )
        if not is_implied:
            sources[stating(ring, poly / content(poly), fact.sign)] = 1 / content(poly), fact.proof
    moved = goal.claiming(claim, map(rules.assume, sources))
    outcome = yield Subgoal(moved, handicap=0.1 if has_names else 1)
    if isinstance(outcome, Counterexample):
        point = [outcome.values.get(x, fmpq(0)) for x in ring.variables]
        yield goal.candidate([value_at(image, point) for image in images])
    if not outcome:
        return None
    back = {ring.variables[i]: ring.term(form) for i, form in zip(used, forms)}
    needs = zip(outcome.hypotheses, replace_in(outcome.hypotheses, back))
    proofs = [rules.rewrite(times(sources[h][0], [sources[h][1]]), need) for h, need in needs]
    return rules.rewrite(rules.substitute(outcome, back, proofs), goal.claim)
