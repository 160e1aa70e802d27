"""Which facts a reader sees at a glance, so that a short proof need not argue them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from sosproof.errors import InputError
from sosproof.export.text.factoring import width
from sosproof.kernel.expansion import INPUT_WORK, Budget
from sosproof.kernel.relations import Relation, implies, sides
from sosproof.kernel.sparse import Sparse, sparse
from sosproof.kernel.terms import Term, is_variable, subterms
from sosproof.kernel.theorem import Theorem

_BY_STRENGTH = (">", ">=", "!=", "")
_MAX_SIZE = 120  # nodes of a term whose sign is read off
# What can be redone at a glance: steps, uses of hypotheses, and characters of each formula and of
# all that has to be thought of, which is about one square such as (x - 1/2)².
_MAX_STEPS, _MAX_HYPOTHESES, _MAX_WIDTH, _MAX_INVENTED = 40, 3, 60, 10


def known_signs(given: Iterable[Relation]) -> dict[Term, str]:
    """What the hypotheses say is positive (">"), nonnegative (">=") or not zero ("!=")."""
    signs: dict[Term, str] = {}
    for fact in given:
        if fact.sign == "!=":
            signs.setdefault(fact.difference, "!=")
        if fact.sign in (">", ">="):
            larger, smaller = (fact.lhs, fact.rhs)[:: 1 if fact.op == fact.sign else -1]
            if signs.get(fact.difference) != ">":
                signs[fact.difference] = fact.sign
            if smaller.kind == "const" and smaller.value > 0:
                signs[larger] = ">"
    return signs


def _sign(term: Term, inner: Sequence[str]) -> str:
    """The sign that follows from those of the arguments: ">", ">=" or none."""
    if term.kind == "size" or (term.kind == "const" and term.value > 0):
        return ">"
    is_even = term.kind == "abs" or (term.kind == "pow" and term.value % 2 == 0)
    if "!=" in inner:
        return ">" if is_even else ""
    if term.kind in ("add", "max") and all(inner):
        return ">" if ">" in inner else ">="
    if term.kind in ("mul", "pow", "root", "abs", "min") and all(inner):
        return ">=" if ">=" in inner else ">"
    if term.kind == "sum" or (term.kind == "inv" and inner[0] == ">"):
        return inner[0]
    return ">=" if is_even and not term.partial else ""


def is_plainly_signed(fact: Relation, known: dict[Term, str]) -> bool:
    """Whether the fact is about sums and products of positive numbers, known terms and squares."""
    if fact.difference.size > _MAX_SIZE:
        return False
    signs: dict[Term, str] = {}
    for term in subterms([fact.difference]):
        seen = (known.get(term, ""), _sign(term, [signs[arg] for arg in term.args]))
        signs[term] = min(seen, key=_BY_STRENGTH.index)
    return implies(signs[fact.difference], fact.sign)


def is_small(step: Theorem) -> bool:
    """Whether a reader who sees its conclusion and its hypotheses can redo it at a glance."""
    steps = step.steps()
    rules = Counter(each.rule for each in steps)
    if len(steps) > _MAX_STEPS or rules["cases"] > 1 or rules["substitute"] or rules["sum"]:
        return False
    if any(width(each.relation.difference) > _MAX_WIDTH for each in steps):
        return False
    stated = [step.relation, *step.hypotheses]
    seen = {*subterms(sides(stated)), *(each.difference for each in stated)}
    chosen = {t for each in steps if each.rule in ("square", "equality") for t in each.terms} - seen
    invented = [t for t in chosen if any(part.kind == "add" for part in subterms([t]))]
    used = [p.relation for each in steps for p in each.premises if p.rule == "assume"]
    hypotheses = sum(not is_variable(each.difference) for each in used)
    return sum(map(width, invented)) <= _MAX_INVENTED and hypotheses <= _MAX_HYPOTHESES


def _solved_for(poly: Sparse) -> set[Term]:
    """The atoms whose highest power stands alone in it, and so can be replaced by the rest."""
    powers = Counter(power for monomial in poly for power in monomial)
    degrees = dict(sorted(powers, key=lambda power: power[1]))
    return {x for x, k in degrees.items() if powers[x, k] == 1 and frozenset({(x, k)}) in poly}


def is_triangular(equalities: Collection[Relation]) -> bool:
    """Whether dividing by them one after another finds their multipliers in any identity.

    It does if each but the last is solved for a variable that the later ones lack.
    """
    if any("index" in each.kinds or each.fractional for each in equalities):
        return False
    budget = Budget(INPUT_WORK)
    try:
        polys = [sparse(each.difference, budget) for each in equalities]
    except InputError:
        return False
    left = [({x for monomial in poly for x, _ in monomial}, _solved_for(poly)) for poly in polys]
    while len(left) > 1:
        counts = Counter(x for atoms, _ in left for x in atoms)
        rest = [each for each in left if all(counts[x] > 1 for x in each[1])]
        if len(rest) == len(left):
            return False
        left = rest
    return True
