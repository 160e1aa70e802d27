"""The degree of a proof: the least at which it holds for pseudo-distributions, or a bound on it."""

from collections.abc import Callable, Mapping

from sosproof.errors import CertificateError
from sosproof.kernel.expansion import NODE_WORK, Budget
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import Term, postorder, subterms, term_degree
from sosproof.kernel.theorem import RULES, Theorem

MAX_NESTING = 200  # of substitutions into lemmas that hold substitutions
POLYNOMIAL = frozenset({"entry", "index", "size", "delta", "sum"})  # at each value of the sizes


def _is_plain(step: Theorem) -> bool:
    return RULES[step.rule].plain and all(
        each.kinds <= POLYNOMIAL and each.sign != "!=" for each in step.conclusions
    )


def _entry_degrees(weights: Mapping[Term, int]) -> Callable[[Term], int]:
    """For an entry, the largest degree of an image that may stand for it."""
    whole: dict[object, int] = {}  # by array, for the images of all its entries at once
    single: dict[object, int] = {}  # and for those of one entry
    for key, weight in weights.items():
        if key.kind == "entry":
            table, array = whole if key.free else single, (key.value, len(key.args))
            table[array] = max(weight, table.get(array, 0))

    def degree(term: Term) -> int:
        array = term.value, len(term.args)
        if term.free:
            return max(whole.get(array, 1), single.get(array, 0))
        return max(weights[term], whole.get(array, 0)) if term in weights else whole.get(array, 1)

    return degree


def sos_degree(theorem: Theorem, budget: Budget | None = None) -> int | None:
    """A bound on the degree of the proof, written out as one SOS identity; None if it is not one.

    A substitution is followed into its lemma with the degrees of the images and of the proofs of
    its hypotheses, so that unequal degrees are not all counted as the largest.
    """
    if not all(map(_is_plain, theorem.steps())):
        return None
    work = budget or Budget()
    known: dict[tuple[object, ...], int] = {}

    def degree(
        root: Theorem, weights: Mapping[Term, int], proved: Mapping[Relation, int], nesting: int
    ) -> int:
        key = (root, frozenset(weights.items()), tuple(proved.values()))
        if key in known:
            return known[key]
        if nesting > MAX_NESTING:
            raise CertificateError(f"substitutions nest past the limit of {MAX_NESTING}.")
        steps = postorder([root], lambda step: step.premises[step.rule == "substitute" :])
        assumed = [step.relation for step in steps if step.rule == "assume"]
        used = [term for step in steps if step.rule != "rewrite" for term in step.terms]
        order = subterms(used + sides(assumed))
        work.spend(NODE_WORK / 4 * (len(steps) + len(order) + len(weights)))
        of: dict[object, int] = {}
        entry_degree = _entry_degrees(weights)
        for term in order:
            own = term_degree(term.kind, term.value, [of[arg] for arg in term.args])
            of[term] = entry_degree(term) if term.kind == "entry" else weights.get(term, own)
        for step in steps:
            inputs = [of[premise] for premise in step.premises[step.rule == "substitute" :]]
            if step.rule == "assume":
                fact = step.relation
                of[step] = proved.get(fact, max(of[fact.lhs], of[fact.rhs]))
            elif step.rule == "square":
                of[step] = 2 * of[step.terms[0]]
            elif step.rule in ("multiply", "equality"):
                of[step] = sum(inputs) + sum(of[term] for term in step.terms)
            elif step.rule == "substitute":
                lemma = step.premises[0]
                images = {x: of[image] for x, image in zip(step.terms[::2], step.terms[1::2])}
                needs = dict(zip(lemma.hypotheses, inputs))
                of[step] = degree(lemma, {**weights, **images}, needs, nesting + 1)
            else:
                of[step] = max(inputs, default=0)
        known[key] = of[root]
        return of[root]

    return degree(theorem, {}, {}, 0)
