"""And, or and not, in the claim and in the facts.

The kernel splits only on a relation that is defined everywhere. A formula whose parts all have a
root or a denominator waits until those are named.
"""

from sosproof.kernel.relations import Relation, formula
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.goals import Attempt, Counterexample, Goal, Subgoal, briefly

NAMED_KINDS = frozenset({"root", "abs", "min", "max", "algebraic", "sin", "cos"})
_TRIES_UNSPLIT = 2  # for a proof that needs no further case


def either(parts: list[Relation]) -> Relation:
    return parts[0] if len(parts) == 1 else formula("or", *parts)


def _total_parts(relation: Relation) -> list[Relation]:
    return [part for part in relation.parts()[1] if not part.partial]


def _is_conjunction(relation: Relation) -> bool:
    return relation.is_formula and (relation.parts()[0] == "and" or len(relation.parts()[1]) == 1)


def can_split(relation: Relation) -> bool:
    return _is_conjunction(relation) or (relation.is_formula and bool(_total_parts(relation)))


def needs_names(relation: Relation) -> bool:
    return not NAMED_KINDS.isdisjoint(relation.kinds) or (relation.is_formula and relation.partial)


def conjuncts(proofs: list[Certificate]) -> list[Certificate]:
    """The facts, with each "and" taken apart."""
    found, stack = [], proofs[::-1]
    while stack:
        proof = stack.pop()
        if _is_conjunction(proof.relation):
            stack += [rules.logic(part, proof) for part in proof.relation.parts()[1][::-1]]
        else:
            found.append(proof)
    return found


def split_claim(goal: Goal) -> Attempt:
    """Each part of an "and"; one part of an "or", where the others fail."""
    claim = goal.claim
    if not claim.is_formula:
        return None
    parts = claim.parts()[1]
    if _is_conjunction(claim):
        return (yield from _each_part(goal, parts))
    cases = list(dict.fromkeys(_total_parts(claim)))
    if not cases:
        for part in parts:
            if proof := (yield from briefly(goal.claiming(part))):
                return rules.logic(claim, proof)
        return None
    rest = [part for part in parts if part not in cases] or [cases.pop()]
    otherwise = goal.assuming(*(case.negation() for case in cases)).claiming(either(rest))
    if not (outcome := (yield Subgoal(otherwise, replaces=True))):
        return None
    proof = rules.logic(claim, outcome)
    for case in cases[::-1]:
        proof = rules.cases(case, rules.logic(claim, rules.assume(case)), proof)
    return proof


def _each_part(goal: Goal, parts: list[Relation]) -> Attempt:
    # A quick round comes first, so that a hard part does not hide a false one.
    proofs = []
    for part in parts:
        proofs.append((yield Subgoal(goal.claiming(part), _TRIES_UNSPLIT)))
    for k, part in enumerate(parts):
        proofs[k] = proofs[k] or (yield Subgoal(goal.claiming(part)))
    proved = [proof for proof in proofs if proof]
    return rules.logic(goal.claim, *proved) if len(proved) == len(parts) else None


def split_conjunctions(goal: Goal) -> Attempt:
    if not any(map(_is_conjunction, goal.hypotheses)):
        return None
    flat = goal.claiming(goal.claim, conjuncts(list(goal.given)))
    return (yield Subgoal(flat, replaces=True)) or None


def _broken(choices: list[Certificate], point: Counterexample) -> list[Certificate]:
    values = point.completed([choice.relation for choice in choices])
    return [choice for choice in choices if not choice.relation.holds_at(values)]


def split_disjunction(goal: Goal) -> Attempt:
    """The cases of one "or" among the facts: of one that a counterexample to the rest breaks."""
    choices = [proof for proof in goal.given if can_split(proof.relation)]
    if not choices or goal.claim.is_formula:
        return None
    if any(map(needs_names, [goal.claim, *goal.hypotheses])):
        choices = [proof for proof in choices if proof.relation.partial]
        if not choices:
            return None
    plain = [proof for proof in goal.given if not proof.relation.is_formula]
    if outcome := (yield Subgoal(goal.claiming(goal.claim, plain), _TRIES_UNSPLIT)):
        return outcome
    choice = [
        *(_broken(choices, outcome) if isinstance(outcome, Counterexample) else ()),
        *choices,
    ][0]
    others = [proof for proof in goal.given if proof is not choice]
    return (yield from by_cases(goal.claiming(goal.claim, others), choice))


def by_cases(goal: Goal, choice: Certificate) -> Attempt:
    """The goal in each case of an "or", of which some part is defined everywhere."""
    cases = list(dict.fromkeys(_total_parts(choice.relation)))
    rest = [part for part in choice.relation.parts()[1] if part not in cases] or [cases.pop()]
    last = rules.logic(either(rest), choice, *(rules.assume(case.negation()) for case in cases))
    outcomes = []
    for fact in [*map(rules.assume, cases), last]:
        outcomes.append((yield Subgoal(goal.knowing(fact))))
    if len(proofs := [proof for proof in outcomes if proof]) < len(outcomes):
        return None
    proof = proofs.pop()
    for case, if_true in zip(cases[::-1], proofs[::-1]):
        proof = rules.cases(case, if_true, proof)
    return proof
