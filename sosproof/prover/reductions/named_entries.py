"""A reciprocal, a root or an absolute value under a sum, such as 1/xᵢ, as an array of its own."""

from sosproof.kernel.degree import POLYNOMIAL
from sosproof.kernel.expansion import Budget
from sosproof.kernel.relations import Relation, replace_in, sides
from sosproof.kernel.substitution import renamed
from sosproof.kernel.terms import ONE, ZERO, Term, entry, index, product, subterms
from sosproof.proof import rules
from sosproof.proof.writing_out import free_indices
from sosproof.prover.goals import SIDE_TRIES, Attempt, Goal, Subgoal
from sosproof.prover.reductions.sums_as_variables import as_scalars, at_its_indices, fresh_names


def _properties(term: Term) -> list[list[Relation]]:
    """Polynomial facts about the term. The first is needed; of the others, the first that holds."""
    u = term.args[0]
    match term.kind:
        case "inv":
            return [[Relation(term * u, "==", ONE)], [Relation(term, op, ZERO) for op in "><"]]
        case "root":
            return [
                [Relation(term**term.value, "==", u)],
                [Relation(term, op, ZERO) for op in (">", ">=")],
            ]
        case "abs":
            return [
                [Relation(term**2, "==", u**2)],
                *([Relation(term, ">=", x)] for x in (ZERO, u, -u)),
            ]
        case "min" | "max":
            bounds = ([Relation(term, "<=" if term.kind == "min" else ">=", x)] for x in term.args)
            return [[Relation(product(term - x for x in term.args), "==", ZERO)], *bounds]
    return []


def _innermost(term: Term) -> bool:
    plain = all(arg.kinds <= POLYNOMIAL for arg in term.args)
    return plain and bool(term.free and term.kinds - POLYNOMIAL and _properties(term))


def _shape(term: Term) -> Term:
    """The same for terms that differ only in the names of their free indices."""
    names = {i: index(f"#{k}", *i.args) for k, i in enumerate(free_indices(term))}
    return renamed([term], names, Budget())[0]


def name_entries(goal: Goal) -> Attempt:
    if not goal.has_sizes or goal.search.degree is not None:
        return None
    relations = [goal.claim, *goal.hypotheses]
    nodes = subterms(sides(relations))
    summed = {i for term in nodes if term.kind == "sum" for i in term.args[0].free}
    candidates = [term for term in nodes if _innermost(term) and term.free & summed]
    if not candidates:
        return None
    term, facts = candidates[0], list(goal.given)
    for k, options in enumerate(_properties(term)):
        for relation in options:
            known = at_its_indices(relation, goal.given)
            if proof := (yield from as_scalars(goal.claiming(relation), known, SIDE_TRIES)):
                facts.append(proof)
                break
        else:
            if not k:
                return None
    array = next(fresh_names(relations, "yzwvu"))
    names = {
        each: entry(array, *free_indices(each))
        for each in candidates
        if _shape(each) is _shape(term)
    }
    claim, *given = replace_in([goal.claim, *(fact.relation for fact in facts)], names)
    lemma = yield Subgoal(goal.claiming(claim, map(rules.assume, given)), refutable=False)
    return rules.substitute(lemma, {names[term]: term}, facts) if lemma else None
