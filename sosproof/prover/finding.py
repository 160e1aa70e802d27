"""`find`: rational values of unknowns for which claims hold, each with its certificate."""

import numbers
from dataclasses import replace
from typing import Any

from flint import fmpq

from sosproof.deadline import Deadline, OutOfTime
from sosproof.errors import InputError
from sosproof.exact.rings import Ring
from sosproof.isolation.calls import isolated
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import Term, is_variable, total, variables_of
from sosproof.prover.goals import Search
from sosproof.prover.programs.clauses import affine_parts
from sosproof.prover.programs.search import Objective, ValueSearch
from sosproof.prover.proving import start_clock
from sosproof.prover.reductions.denominators import Obstacle
from sosproof.prover.results import Found
from sosproof.syntax.printing import show
from sosproof.syntax.reading import as_list, read_problem, require_rational
from sosproof.syntax.symbolic import to_symbol
from sosproof.threads import one_blas_thread

_FINEST_TOLERANCE = 1e-8


@one_blas_thread()
def find_values(
    unknowns: list[Term],
    claims: list[Relation],
    given: list[Relation],
    objective: Objective | None,
    solver: str | None,
    deadline: Deadline,
) -> Found:
    """`find`, on a problem that has been read."""
    requirements, given = _separate(unknowns, given)
    finder, reason = None, ""
    try:
        search = Search(deadline, solver=solver)
        finder = ValueSearch(unknowns, claims + requirements, len(claims), given, search)
        if objective:
            reason = finder.maximise(objective)
        else:
            finder.search_values()
        if finder.result is None:
            reason = reason or search.effort.obstacle or finder.why_unknown()
    except Obstacle as obstacle:
        return Found("unknown", reason=str(obstacle))
    except OutOfTime:
        reason = "the timeout was reached"
    if finder is None or finder.result is None:
        return Found("unknown", reason=reason)
    return replace(finder.result, reason=reason or finder.result.reason)


def _separate(
    unknowns: list[Term], relations: list[Relation]
) -> tuple[list[Relation], list[Relation]]:
    """Hypotheses about the unknowns alone, which are requirements, and the others."""
    own: list[Relation] = []
    others: list[Relation] = []
    for relation in relations:
        used = variables_of(sides([relation]))
        among = [x for x in used if x in unknowns]
        if among and len(among) < len(used):
            raise InputError(
                f"The unknown {show(among[0])} is in a hypothesis with other variables, where it "
                "enters nonlinearly. Unknowns may occur only in the claims."
            )
        (own if among else others).append(relation)
    return own, others


def _objective(
    terms: list[Term], unknowns: list[Term], option: str, tolerance: Any
) -> Objective | None:
    """What `maximize` or `minimize`, the `option`, asks for. A constant asks for nothing."""
    if not (isinstance(tolerance, numbers.Real) and _FINEST_TOLERANCE <= float(tolerance) < 1):
        raise InputError(f"tolerance={tolerance!r} is not a number from {_FINEST_TOLERANCE} to 1.")
    if len(terms) > 1 or not set(variables_of(terms)) <= set(unknowns):
        raise InputError(f"{option} must be one linear expression in the unknowns alone.")
    require_rational(terms, option)
    ring = Ring(unknowns)
    _, *parts = affine_parts(ring, ring.poly(total(terms)), unknowns, Ring([]))
    slopes = [fmpq(sum(part.coeffs())) for part in parts]
    if not (size := max(map(abs, slopes))):
        return None
    sign, word = (1, "maximum") if option == "maximize" else (-1, "minimum")
    return Objective([sign * slope / size for slope in slopes], float(tolerance), word)


def find(
    unknowns: Any,
    claims: Any,
    given: Any = (),
    *,
    maximize: Any = None,
    minimize: Any = None,
    tolerance: float = 1e-6,
    timeout: float | None = 60,
    solver: str | None = None,
) -> Found:
    """Rational values of `unknowns` at which each claim holds for all other variables in `given`.

    A claim may have a domain of its own, as `Implies(where, claim)`, and may be `psd(M)`. The
    unknowns enter the claims and the objective linearly. The optimum is that of the relaxations:
    exact if it is a simple rational, and otherwise met within the relative `tolerance`.

    >>> find(["k"], ["x^4 + y^4 >= k*x^2*y^2"], maximize="k").values
    {k: 2}
    >>> find("k", ["x >= 1 implies k*x >= 1", "k*x^2 <= 0"]).status
    'infeasible'
    """
    deadline = start_clock(None, timeout, solver)
    if maximize is not None and minimize is not None:
        raise InputError("Pass maximize or minimize, not both.")
    option, aim = ("maximize", maximize) if minimize is None else ("minimize", minimize)
    names = as_list(unknowns.replace(",", " ").split() if isinstance(unknowns, str) else unknowns)
    wanted, hypotheses, terms = read_problem(
        as_list(claims), given, names + as_list(aim)
    ).of_fixed_size()
    symbols = list(dict.fromkeys(terms[: len(names)]))
    if not symbols or not wanted or not all(map(is_variable, symbols)):
        raise InputError("find needs one or more symbols as unknowns, and one or more claims.")
    if odd := [x for x in map(to_symbol, symbols) if x.is_integer is not None]:
        raise InputError(f"The unknown {odd[0]} may assume only a sign: find returns rationals.")
    return isolated(
        find_values,
        symbols,
        wanted,
        hypotheses,
        _objective(terms[len(names) :], symbols, option, tolerance),
        solver,
        deadline=deadline,
        stopped=Found.stopped,
    )
