"""What the writers need to know of a checked step, beyond what it stores."""

from sosproof.kernel.expansion import Budget, as_fraction, expand_together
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
        return bool(expand_together([gap], budget)[0] != 0)
    first, second = expand_together([have, want], budget, step.terms)
    return bool(first != second)
