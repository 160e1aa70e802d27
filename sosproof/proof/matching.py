"""Whether a theorem is the statement that a caller asks about."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sosproof.errors import CertificateError, InputError
from sosproof.kernel.expansion import (
    INPUT_WORK,
    Budget,
    as_fraction,
    denominators,
    expand_together,
)
from sosproof.kernel.relations import Relation, implies, replace_in, sides
from sosproof.kernel.terms import Term, postorder, variables_of
from sosproof.kernel.theorem import Theorem
from sosproof.syntax.printing import show_relation
from sosproof.syntax.reading import implied_by, read_problem
from sosproof.syntax.symbolic import to_expression


def _defined_wherever(have: Term, want: Term, budget: Budget) -> bool:
    """Whether each factor of a denominator of `want` divides a denominator of `have`."""
    safe, needed = denominators([have]), denominators([want])
    tops = expand_together([as_fraction(term, budget)[0] for term in safe + needed], budget)
    return all(
        top != 0
        and all(any(s % factor == 0 for s in tops[: len(safe)]) for factor, _ in top.factor()[1])
        for top in tops[len(safe) :]
    )


def _collected(term: Term) -> Any:
    """A form that does not depend on the order of operands or on where constant factors sit."""
    return to_expression(term).as_content_primitive()


def _gives(have: Relation, want: Relation) -> bool:
    """Whether `want` is `have` in another form, up to a constant factor, or weaker in sign."""
    if have == want:
        return True
    if not implies(have.sign, want.sign):
        return False
    a, b, budget = have.difference, want.difference, Budget(INPUT_WORK)
    try:
        if want.fractional and not _defined_wherever(a, b, budget):
            return False
        # sympy sorts and collects without multiplying out, which settles large statements.
        if a.degree > 8 and _collected(a) == _collected(b):
            return True
        (top_a, bottom_a), (top_b, bottom_b) = as_fraction(a, budget), as_fraction(b, budget)
        p, q = expand_together([top_a * bottom_b, top_b * bottom_a], budget)
    except InputError:
        return False
    if p == 0 or q == 0:
        return bool(p == q)
    ratio = q.leading_coefficient() / p.leading_coefficient()
    return bool(ratio * p == q and (ratio > 0 or have.sign == "==" or want.sign == "!="))


def _needed(theorem: Theorem) -> Sequence[Relation]:
    """The hypotheses that the proof uses: a final statement may list more."""
    steps = postorder([theorem], lambda step: step.premises if step.rule == "lemma" else ())
    return [h for step in steps if step.rule != "lemma" for h in step.hypotheses]


def _by_name(variables: list[Term]) -> dict[str, Term]:
    counts = Counter(term.value.name for term in variables)
    return {term.value.name: term for term in variables if counts[term.value.name] == 1}


def require_statement(theorem: Theorem, claim: Any, given: Any) -> None:
    own = variables_of(sides([*theorem.conclusions, *theorem.hypotheses]))
    # Not read with the theorem's symbols, whose sign assumptions would then count as given.
    problem = read_problem([claim], given)
    # A theorem holds under any renaming, so a symbol may stand for its only namesake.
    theirs, ours = _by_name(problem.variables), _by_name(own)
    renaming = {term: theirs[name] for name, term in ours.items() if name in theirs}
    proved = replace_in(theorem.conclusions, renaming)
    for wanted in problem.claims:
        if not any(_gives(each, wanted) for each in proved):
            shown = " and ".join(map(show_relation, proved))
            raise CertificateError(f"The certificate proves {shown}, not {show_relation(wanted)}.")
    allowed = problem.given + implied_by(problem.given)
    for needed in replace_in(_needed(theorem), renaming):
        if needed not in allowed and not any(_gives(each, needed) for each in allowed):
            raise CertificateError(
                f"The proof assumes {show_relation(needed)}, which is not among those given."
            )
