"""From an approximate point to an exact one whose coordinates are real algebraic numbers.

Each coordinate that is free is fixed at a simple rational. Newton's method then gives the others
to hundreds of digits, from which LLL recovers their minimal polynomials.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from flint import fmpq, fmpq_poly, fmpz_mat

from sosproof.deadline import Deadline
from sosproof.exact.rings import Poly, exactly, sparse_monomials
from sosproof.kernel.algebraic import Real, isolates, real_root
from sosproof.kernel.relations import COMPARE
from sosproof.prover.points.grid import Condition, Point
from sosproof.prover.points.newton import refine
from sosproof.prover.points.snapping import as_floats, rounded
from sosproof.sdp.relaxation import normalised

BITS = 720  # to which a number must be known
MAX_VARIABLES = 16
_DEGREES = (2, 4, 8, 12)  # of the minimal polynomials that are sought
_TRIAL_BITS, _TRIAL_ZERO = 130, fmpq(1, 2**100)  # while coordinates are being fixed
_DENOMINATORS = (1, 10, 1000)
_MAX_SINGULAR = 4  # equations that are tried as the one which only touches the others


def value_at(poly: Poly, point: Sequence[Real]) -> Real:
    terms = zip(poly.coeffs(), sparse_monomials(poly))
    return sum((math.prod((point[i] ** e for i, e in m), start=c) for c, m in terms), fmpq(0))


def recognised(value: fmpq, degrees: Sequence[int] = _DEGREES) -> Real | None:
    """The algebraic number of low degree that agrees with the value in about BITS bits.

    LLL sees two thirds of the bits. A relation that it finds by chance fails on the rest.
    """
    seen, radius = 2 * BITS // 3, fmpq(1, 2 ** (BITS - 100))
    for top in degrees:
        units = np.eye(top + 1, dtype=int).tolist()
        rows = [[*unit, (value**k * 2**seen).round()] for k, unit in enumerate(units)]
        relation = fmpq_poly(fmpz_mat(rows).lll().tolist()[0][:-1])
        for factor, _ in relation.factor()[1]:
            if factor(value - radius) * factor(value + radius) < 0:
                return _root_near(fmpq_poly(factor), value)
    return None


def _root_near(poly: fmpq_poly, value: fmpq) -> Real | None:
    if poly.degree() == 1:
        return -poly[0] / poly[1]
    for bits in (1, 4, 16, 64, 256):
        low = fmpq((value * 2**bits).floor(), 2**bits)
        for ends in (
            (low, low + fmpq(1, 2**bits)),
            (low - fmpq(1, 2**bits), low + fmpq(1, 2**bits)),
        ):
            if isolates(poly, *ends):
                return real_root(poly.coeffs(), *ends)
    return None


def _nearly_holds(condition: Condition, point: Point) -> bool:
    value = normalised(condition.poly)(*point)
    return bool(COMPARE[condition.sign](0 if abs(value) < _TRIAL_ZERO else value, 0))


def _vanishing_factor(poly: Poly, x: np.ndarray) -> Poly:
    point = [exactly(value) for value in x]
    factors = [factor for factor, _ in poly.factor()[1]]
    return min(factors, key=lambda factor: abs(normalised(factor)(*point)), default=poly)


def exact_near(
    objective: Poly,
    system: Sequence[Condition],
    x: np.ndarray,
    order: Sequence[int],
    deadline: Deadline,
    also: Sequence[Condition] = (),
    degrees: Sequence[int] = _DEGREES,
) -> list[Real] | None:
    """A critical point of the objective on the system, near x, at which `also` seems to hold.

    Only its first coordinates are returned, and they are made rational in the given order.
    """

    def solved(conditions: Sequence[Condition], start: np.ndarray) -> Point | None:
        point = refine(objective, conditions, start, _TRIAL_BITS, deadline)
        return (
            point if point and all(_nearly_holds(c, point) for c in (*conditions, *also)) else None
        )

    if (point := solved(system, x)) is None:
        return None
    level = objective(*point)
    system, also = list(system), [*also, Condition(objective - level, "==")]
    for i in order:
        x = as_floats(point)
        for value in dict.fromkeys(rounded(x[i], denominator) for denominator in _DENOMINATORS):
            fixed = Condition(objective.context().gen(i) - value, "==")
            if moved := solved([*system, fixed], x):
                point, system = moved, [*system, fixed]
                break
    exact = []
    for value in (refine(objective, system, as_floats(point), BITS, deadline) or ())[: len(order)]:
        if (number := recognised(value, degrees)) is None:
            return None
        exact.append(number)
    return exact or None


def algebraic_points(
    conditions: Sequence[Condition], x: np.ndarray, order: Sequence[int], deadline: Deadline
) -> Iterator[list[Real]]:
    """Points near x that seem to meet the conditions exactly."""
    others = [condition for condition in conditions if condition.sign != "=="]
    equations = [Condition(_vanishing_factor(p, x), sign) for p, sign in conditions if sign == "=="]
    # Where an equation only touches the others, the point is a critical point of it on them.
    for touching in [None, *equations[:_MAX_SINGULAR]]:
        system = [condition for condition in equations if condition is not touching] + others
        objective = 0 * conditions[0].poly if touching is None else touching.poly
        if point := exact_near(objective, system, x, order, deadline, equations):
            yield point
