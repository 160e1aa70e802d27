"""Where a term is defined, and the facts that define it there."""

from collections.abc import Iterable, Sequence

from flint import fmpq_poly

from sosproof.errors import CertificateError
from sosproof.kernel.algebraic import isolates
from sosproof.kernel.expansion import Budget
from sosproof.kernel.normal_form import identical
from sosproof.kernel.relations import COMPARE, Relation, formula, implies, sides
from sosproof.kernel.terms import LOGICAL, ONE, PARTIAL, ZERO, Term, apply, postorder, total

_GUARDS = {"inv": "!=", "root": ">="}


def guard(term: Term) -> Relation:
    """What makes a reciprocal or a root defined."""
    return Relation(term.args[0], _GUARDS[term.kind], ZERO)


def _nodes(terms: Iterable[Term], stop: frozenset[str] = frozenset()) -> list[Term]:
    return postorder(terms, lambda t: t.args if t.partial and t.kind not in stop else ())


def _may_fail(term: Term) -> bool:
    """Whether it is a reciprocal or a root, other than one such as √2."""
    if term.kind not in PARTIAL:
        return False
    arg, op, _ = guard(term)
    return not (arg.kind == "const" and COMPARE[op](arg.value, 0))


def partial_parts(terms: Iterable[Term]) -> list[Term]:
    """The reciprocals and roots that may be undefined, inner ones first."""
    return list(filter(_may_fail, _nodes(terms)))


def defined_parts(terms: Iterable[Term]) -> list[Term]:
    """Those that are defined wherever the terms are. A part of a formula need not be."""
    return list(filter(_may_fail, _nodes(terms, LOGICAL)))


def implied_by(given: Iterable[Relation]) -> list[Relation]:
    """A hypothesis holds only where it is defined, so the guards of its parts hold too."""
    return [guard(part) for part in defined_parts(sides(given))]


def undefined_parts(terms: Sequence[Term], facts: Sequence[Relation], budget: Budget) -> list[Term]:
    """The parts of the terms that no fact contains, and whose guard is no fact."""
    if not any(term.partial for term in terms):
        return []
    budget.visit(_nodes([*terms, *sides(facts)]))
    safe = set(defined_parts(sides(facts)))
    known = {(f.difference, op) for f in facts for op in _GUARDS.values() if implies(f.sign, op)}
    return [p for p in partial_parts(terms) if p not in safe and guard(p)[:2] not in known]


def definition(term: Term, *angles: Term, budget: Budget) -> list[Relation]:
    """Facts that hold wherever the term is defined, and that fix its value.

    For a sine or a cosine, two `angles` whose sum or difference is its own give the addition
    formula.
    """
    args = term.args
    budget.visit([term])
    match term.kind, angles:
        case "inv", ():
            return [guard(term)]
        case "root", ():
            return [
                guard(term),
                Relation(term, ">=", ZERO),
                Relation(term**term.value, "==", *args),
            ]
        case "abs" | "max" | "min", ():
            options = (args[0], -args[0]) if term.kind == "abs" else args
            bounds = [Relation(term, "<=" if term.kind == "min" else ">=", x) for x in options]
            return [*bounds, formula("or", *(Relation(term, "==", x) for x in options))]
        case "algebraic", ():
            low, high, *coefficients = args
            bits = len(args) * max(arg.value.height_bits() for arg in args)
            budget.spend(len(args) ** 2 * (1 + bits / 64) ** 1.5)
            if not isolates(fmpq_poly([c.value for c in coefficients]), low.value, high.value):
                raise CertificateError("the interval does not isolate one root.")
            value = total(c * term**k for k, c in enumerate(coefficients) if c is not ZERO)
            return [
                Relation(term, ">", low),
                Relation(term, "<", high),
                Relation(value, "==", ZERO),
            ]
        case "sin" | "cos", ():
            return [Relation(apply("sin", *args) ** 2 + apply("cos", *args) ** 2, "==", ONE)]
        case "sin" | "cos", (a, b):
            sin_a, cos_a, sin_b, cos_b = (apply(f, x) for x in angles for f in ("sin", "cos"))
            values = {
                "sin": lambda s: sin_a * cos_b + s * cos_a * sin_b,
                "cos": lambda s: cos_a * cos_b + -s * sin_a * sin_b,
            }
            signs = [s for s in (1, -1) if identical(args[0], a + s * b, budget)]
            return [Relation(term, "==", values[term.kind](s)) for s in signs]
    raise CertificateError("the term has no such definition.")
