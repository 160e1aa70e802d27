"""Removing a variable of low degree, so that what is left has a solution just if the system has.

An equality reduces the other constraints to a lower degree, and one of degree 2 is then removed by
squaring. With no equality, Fourier and Motzkin pair each lower bound with each upper bound, and one
quadratic with the bounds that it rises towards. The coefficients are polynomials, so a step may
raise `Undecided` for the caller to split cases.
"""

from collections import defaultdict
from collections.abc import Sequence

from flint import fmpq

from sosproof.exact.rings import coefficients_in, degree, degrees_in, sparse_monomials
from sosproof.prover.systems.constraints import (
    SignConstraint,
    multiple,
    plus,
    positive,
    restated,
    shifted,
    square,
    times,
)
from sosproof.prover.systems.system import System

_MAX_PAIRS = 60
_MAX_DEGREE = 120  # of what one step gives
_SPLIT_COST = 4  # for a coefficient whose sign may be unknown, in degrees

_Face = tuple[SignConstraint, SignConstraint]  # linear in the variable, and its slope's size


def degree_in(constraint: SignConstraint, i: int) -> int:
    return constraint.degrees.get(i, 0)


def _involving(system: System, i: int) -> list[SignConstraint]:
    bounds = system.box[i].bounds if i in system.box else []
    return [*bounds, *(each for each in system.others if i in each.variables)]


def _pivot(constraints: Sequence[SignConstraint], i: int) -> SignConstraint | None:
    equalities = [each for each in constraints if each.sign == "=="]
    return min(equalities, key=lambda each: (degree_in(each, i), each.size), default=None)


def cost_of(system: System, i: int) -> float | None:
    """Roughly the sum of the degrees that removing the variable gives, if it can be removed."""
    own = _involving(system, i)
    if (pivot := _pivot(own, i)) is None:
        own = [each for each in own if each.sign != "!="]
        excess = sum(degree_in(each, i) - 1 for each in own)
        if not own or len(own) ** 2 > 4 * _MAX_PAIRS or excess > 1:
            return None
        splits = sum(not coefficients_in(each.poly, i)[-1].is_constant() for each in own)
        pairs = sum(degree(each.poly) for each in own) * len(own) / 2
        return (1 + 2 * excess) * (pairs + _SPLIT_COST * splits)
    order, others = degree_in(pivot, i), [each for each in own if each is not pivot]
    if order > 2 and all(degree_in(each, i) < order for each in others):
        return None
    degrees = []
    for each in others:
        is_odd = order > 1 and any(c != 0 for c in coefficients_in(each.poly, i)[1::2])
        raised = degree(each.poly) + degree_in(each, i) * (degree(pivot.poly) / order - 1)
        degrees.append((2 * raised + _SPLIT_COST) if is_odd else raised)
    splits = not coefficients_in(pivot.poly, i)[-1].is_constant()
    return sum(degrees) + _SPLIT_COST * splits if max(degrees, default=0) <= _MAX_DEGREE else None


def _without_leading(constraint: SignConstraint, zero: SignConstraint, i: int) -> SignConstraint:
    x = constraint.poly.context().gen(i)
    return restated(shifted(constraint, multiple(zero, -(x ** degree_in(constraint, i)))))


def _reduced(
    constraint: SignConstraint, pivot: SignConstraint, lead: SignConstraint, i: int
) -> SignConstraint:
    """The pseudo-remainder. `lead` says that ± the pivot's leading coefficient is positive."""
    x, (*lower, own) = pivot.poly.context().gen(i), coefficients_in(pivot.poly, i)
    rest, quotient, power = constraint.poly, 0 * x, 0
    for excess in range(degree_in(constraint, i) - len(lower), -1, -1):
        top = rest // x ** (excess + len(lower))
        if top % own != 0:
            rest, quotient, top, power = (
                *(p * lead.poly for p in (rest, quotient, top)),
                power + 1,
            )
        rest, quotient = rest - top / own * x**excess * pivot.poly, quotient + top / own * x**excess
    return restated(shifted(times(constraint, *[lead] * power), multiple(pivot, -quotient)))


def _squared(
    system: System,
    pivot: SignConstraint,
    lead: SignConstraint,
    others: Sequence[SignConstraint],
    i: int,
) -> list[SignConstraint]:
    """Without the variable, which has degree 2 in the pivot and 1 in the others.

    The pivot's derivative s is a root of its discriminant, and each of the others is As + B.
    """
    a = coefficients_in(pivot.poly, i)[2]
    s = system.signed(pivot.poly.derivative(i))
    if s.sign == "==":
        return [*others, s, _reduced(pivot, s, times(lead, scale=2), i)]
    on_curve = multiple(pivot, -4 * a)  # s² plus this is the discriminant
    found = [plus(times(s, s), on_curve)]
    for each in (each for each in others if each.sign != "!="):
        slope = system.signed(coefficients_in(each.poly, i)[1])
        if slope.sign == "==":
            found.append(_without_leading(each, slope, i))
            continue
        scaled, sloped = times(each, lead, scale=2), times(slope, s)  # 2|a|p, and |A|s
        is_rising = degree_in(plus(scaled, sloped), i) > 0
        level = scaled.poly - sloped.poly if is_rising else scaled.poly + sloped.poly  # B
        if not is_rising:
            above = plus(scaled, sloped)
            found += [
                above,
                plus(times(scaled, plus(above, sloped)), multiple(on_curve, -(slope.poly**2))),
            ]
        elif (below := system.signed(level)).poly != level:
            found.append(
                plus(times(scaled, plus(below, sloped)), multiple(on_curve, slope.poly**2))
            )
    return list(map(restated, found))


def _paired(system: System, constraints: Sequence[SignConstraint], i: int) -> list[SignConstraint]:
    """Without the variable, in which the inequalities are linear, but for one quadratic."""
    faces: dict[bool, list[_Face]] = {True: [], False: []}
    leads = [system.signed(coefficients_in(each.poly, i)[-1]) for each in constraints]
    if any(lead.sign == "==" for lead in leads):
        pairs = zip(constraints, leads)
        return [_without_leading(c, lead, i) if lead.sign == "==" else c for c, lead in pairs]
    for each, lead in zip(constraints, leads):
        if degree_in(each, i) == 1:
            faces[lead.poly == each.poly.derivative(i)].append((each, lead))
    found = [plus(times(p, b), times(q, a)) for p, a in faces[True] for q, b in faces[False]]
    for each, lead in zip(constraints, leads):
        if degree_in(each, i) == 2:
            found += _at_faces(system, each, lead, faces, i)
    return list(map(restated, found))


def _at_faces(
    system: System,
    quadratic: SignConstraint,
    lead: SignConstraint,
    faces: dict[bool, list[_Face]],
    i: int,
) -> list[SignConstraint]:
    """On one side of its vertex a quadratic is monotone, so it also holds where it rises to."""
    derivative = quadratic.poly.derivative(i)
    slope, is_convex = system.signed(derivative), 2 * lead.poly == derivative.derivative(i)
    found = [] if is_convex else [plus(square(derivative), times(lead, quadratic, scale=4))]
    for face, weight in faces[slope.poly != derivative]:
        here, turn = times(weight, slope), times(lead, face, scale=2)
        # The slope on the face, times the weight. A concave one may have turned down before it.
        there = plus(here, turn) if is_convex else system.signed(level := here.poly - turn.poly)
        if is_convex or there.poly == level:
            rise = times(face, plus(here, there), scale=fmpq(1, 2))
            found.append(plus(times(weight, weight, quadratic), rise))
    return found


def without_powers(constraints: Sequence[SignConstraint]) -> list[SignConstraint]:
    """Where rᵏ = p for a p of lower degree, p in place of rᵏ in what has r only in that power."""
    current = list(constraints)
    for place in range(len(current)):
        pivot = current[place]
        if pivot.sign != "==" or (order := degree(pivot.poly)) < 2:
            continue
        (i, power), *others = sparse_monomials(pivot.poly)[0]
        x = pivot.poly.context().gen(i)
        lead, rest = divmod(pivot.poly, x**power)
        if others or degree(rest) == order or i in degrees_in(rest):
            continue
        size = positive(lead if lead.leading_coefficient() > 0 else -lead)
        for k, each in enumerate(current):
            powers = (e for m in sparse_monomials(each.poly) for j, e in m if j == i)
            if k != place and i in each.degrees and all(e % order == 0 for e in powers):
                current[k] = _reduced(each, pivot, size, i)
    return current


def is_definition(constraint: SignConstraint, system: System) -> bool:
    """Whether it is a linear equality that can be substituted at no cost to the box."""
    variables = constraint.variables
    is_linear = constraint.sign == "==" and degree(constraint.poly) == 1
    return is_linear and (len(variables) <= 2 or not all(i in system.box for i in variables))


def without_definitions(system: System) -> System:
    """Gaussian elimination, each time of the variable that occurs the least."""
    current = dict(enumerate(system.constraints))
    places: dict[int, set[int]] = defaultdict(set)
    for k, each in current.items():
        for i in each.variables:
            places[i].add(k)
    for k in list(current):
        if is_definition(pivot := current[k], system):
            del current[k]
            i = min(pivot.variables, key=lambda i: (i in system.box, len(places[i])))
            lead, others = system.signed(pivot.poly.derivative(i)), places.pop(i) & current.keys()
            for other in others:
                current[other] = _reduced(current[other], pivot, lead, i)
            for j in pivot.variables:
                places[j] = (places[j] | others) - {k}
    return System(current.values(), {})


def eliminated(system: System, i: int) -> System:
    """The system without the variable, or with it at a lower degree. Raises Undecided.

    A constraint with ≠ may be lost, so a point of the result must be checked.
    """
    own = _involving(system, i)
    if (pivot := _pivot(own, i)) is None:
        found = _paired(system, [each for each in own if each.sign != "!="], i)
    else:
        order, others = degree_in(pivot, i), [each for each in own if each is not pivot]
        lead = system.signed(coefficients_in(pivot.poly, i)[-1])
        if lead.sign == "==":
            found = [*others, _without_leading(pivot, lead, i)]
        elif order == 1 or any(degree_in(each, i) >= order for each in others):
            found = [_reduced(c, pivot, lead, i) if degree_in(c, i) >= order else c for c in others]
            found += [pivot] * (order > 1)
        else:
            found = _squared(system, pivot, lead, others, i)
    box = {k: interval for k, interval in system.box.items() if k != i}
    return System([*found, *(each for each in system.others if i not in each.variables)], box)
