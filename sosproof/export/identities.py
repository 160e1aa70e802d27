"""What the writers need to know of a checked step, beyond what it stores."""

from sosproof.kernel.expansion import Budget, as_fraction
from sosproof.kernel.normal_form import identical
from sosproof.kernel.terms import ZERO
from sosproof.kernel.theorem import Theorem

# The rules whose conclusion is the sum, product or square that they put together.
BUILDING_RULES = ("constant", "square", "add", "multiply", "equality")


def is_turned(step: Theorem) -> bool:
    """Whether a `rewrite` or `cancel` gave a fact about −p for one about p, as = and ≠ allow."""
    if step.relation.sign not in ("==", "!="):
        return False
    have, want = step.premises[0].relation.difference, step.relation.difference
    budget = Budget()
    if step.rule == "cancel":
        gap, _ = as_fraction(have - step.premises[1].relation.difference * want, budget)
        return not identical(gap, ZERO, budget)
    return not identical(have, want, budget, step.terms)
