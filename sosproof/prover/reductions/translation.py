"""A goal about a place far from the origin, or one with many digits, is moved to the origin."""

from collections.abc import Sequence

from flint import fmpq

from sosproof.exact.rings import Poly, degree, variables_in
from sosproof.kernel.relations import replace_in
from sosproof.proof import rules
from sosproof.prover.facts import stating
from sosproof.prover.goals import Attempt, Counterexample, Goal, Subgoal
from sosproof.prover.relaxations.scaling import boxes

_MAX_TERMS, _MAX_SPAN = 500, 60  # of a polynomial that is moved: terms, and degree × variables
_LONG = 16  # bits in a coefficient, from which a better origin is sought


def translated(poly: Poly, shift: Sequence[fmpq]) -> Poly:
    """poly(x + shift)."""
    return poly.compose(*(x + c for x, c in zip(poly.context().gens(), shift)))


def _mean_root(poly: Poly, i: int) -> fmpq:
    """The shift of variable i that removes the term under its highest."""
    top = poly.degrees()[i]
    exponents, lead = next((list(m), c) for m, c in poly.terms() if m[i] == top)
    exponents[i] -= 1
    return -poly[tuple(exponents)] / (top * lead)


def _bits(polys: Sequence[Poly]) -> int:
    return sum(c.height_bits() for poly in polys for c in poly.coeffs())


def _norm(poly: Poly) -> fmpq:
    return sum(map(abs, poly.coeffs()))


def origin(polys: Sequence[Poly], inequalities: Sequence[Poly]) -> list[fmpq]:
    """Each variable goes to the end of a narrow box, or to where the numbers are far shorter, or
    the claim, which comes first, cancels far less."""
    count = polys[0].context().nvars()
    shift = [fmpq(0)] * count
    if any(len(poly) > _MAX_TERMS or degree(poly) * count > _MAX_SPAN for poly in polys):
        return shift
    for i, (low, high) in boxes(inequalities, count).items():
        if 8 * (high - low) < abs(low + high):
            shift[i] = low
    if all(c.height_bits() <= _LONG for poly in polys for c in poly.coeffs()):
        return shift
    # The centre of a ball shortens the numbers only if all variables move together.
    for poly in [poly for poly in polys if degree(poly) > 1][:3]:
        used = variables_in(poly)
        centre = [_mean_root(poly, i) if i in used else shift[i] for i in range(count)]
        before, after = (_bits([translated(p, at) for p in polys]) for at in (shift, centre))
        shift = centre if 2 * after < before else shift
    for i in (i for i in range(count) if not shift[i]):
        moved = [translated(poly, shift) for poly in polys]
        roots = [
            _mean_root(poly, i) for poly in moved if i in variables_in(poly) and degree(poly) > 1
        ]
        for value in roots[:3] + [fmpq(root.round()) for root in roots[:1]]:
            trial = [translated(poly, [*shift[:i], value, *shift[i + 1 :]]) for poly in polys]
            shorter = _bits(trial) < 0.9 * _bits(moved) - _LONG
            if shorter or (value.q == 1 and 100 * _norm(trial[0]) < _norm(moved[0])):
                shift[i] = value
                break
    return shift


def translate(goal: Goal) -> Attempt:
    if not goal.is_polynomial or translate in goal.path:
        return None
    ring, polys = goal.ring, [goal.poly, *(fact.poly for fact in goal.facts)]
    shift = origin(polys, [f.poly for f in goal.facts if f.sign in (">=", ">")])
    if not any(shift) or any(x.kind != "var" for x in ring.variables):
        return None
    signs = [each.sign for each in (goal.claim, *goal.hypotheses)]
    claim, *given = (stating(ring, translated(p, shift), sign) for p, sign in zip(polys, signs))
    outcome = yield Subgoal(goal.claiming(claim, map(rules.assume, given)), replaces=True)
    if isinstance(outcome, Counterexample):
        yield goal.candidate([outcome.values.get(x, 0) + c for x, c in zip(ring.variables, shift)])
    if not outcome:
        return None
    back = {x: x - c for x, c in zip(ring.variables, shift) if c}
    pairs = zip(goal.given, given, replace_in(given, back))
    proofs = [rules.rewrite(p, need) for p, moved, need in pairs if moved in outcome.hypotheses]
    return rules.rewrite(rules.substitute(outcome, back, proofs), goal.claim)
