"""Claims that are already written as sums and products of what is nonnegative."""

from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.signs import nonnegative
from sosproof.prover.goals import Goal


def as_written(goal: Goal) -> Certificate | None:
    claim = goal.claim
    if not goal.is_arithmetic or claim.fractional or claim.sign != ">=":
        return None
    facts = [p for p in goal.given if p.relation.sign in (">=", ">") and not p.relation.fractional]
    (sign,) = nonnegative([claim.difference], facts)
    if not set(sign.hypotheses) <= {h for fact in facts for h in fact.hypotheses}:
        return None
    return rules.rewrite(sign, claim, [claim.difference])
