"""Sums and entries as plain variables, so that every method for scalars applies to them.

That takes in roots and quotients of sums, logic, and proofs that need cases. What the variables
remember of the sums is their signs and the Cauchy-Schwarz inequalities between them.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, count, islice, permutations, product

from sosproof.errors import CertificateError
from sosproof.kernel.expansion import Budget
from sosproof.kernel.normal_form import NormalForm
from sosproof.kernel.relations import Relation, replace_in, sides
from sosproof.kernel.sparse import as_term
from sosproof.kernel.terms import ONE, ZERO, Term, delta, index, postorder, subterms, variable
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.writing_out import free_indices
from sosproof.prover.goals import Attempt, Goal, Subgoal, Work
from sosproof.prover.reductions.flag_relaxation import relax_with_flags
from sosproof.prover.sums.algebra import graph_of
from sosproof.prover.sums.statement import instances, is_indexed_polynomial

_DELAY = 0.3  # seconds, in which a direct proof may be found first
_MAX_FACTS, _FACT_TRIES = 40, 12


def _is_indexed(term: Term) -> bool:
    return term.kind in ("sum", "size", "delta", "index") or (
        term.kind == "entry" and bool(term.free)
    )


def _outermost(relations: Sequence[Relation]) -> list[Term]:
    nodes = postorder(sides(relations), lambda term: () if _is_indexed(term) else term.args)
    return list(filter(_is_indexed, nodes))


def fresh_names(relations: Sequence[Relation], letters: str) -> Iterator[str]:
    taken = {getattr(term.value, "name", "") for term in subterms(sides(relations))}
    names = (f"{letter}{k or ''}" for k in count() for letter in letters)
    return (name for name in names if name not in taken)


def as_scalars(goal: Goal, facts: Sequence[Certificate], tries: float) -> Attempt:
    """The claim from the facts, by a lemma in which each sum and entry is a variable."""
    relations = [goal.claim, *(fact.relation for fact in facts)]
    names = dict(zip(_outermost(relations), map(variable, fresh_names(relations, "STUVWXYZ"))))
    claim, *given = replace_in(relations, names)
    scalar = goal.claiming(claim, map(rules.assume, given))
    if not (lemma := (yield Subgoal(scalar, tries))):
        return None
    return rules.substitute(lemma, {x: term for term, x in names.items()}, facts)


def at_its_indices(claim: Relation, given: Sequence[Certificate]) -> list[Certificate]:
    """The facts with no free index, and the others at those of the claim."""
    labels = free_indices(claim.lhs, claim.rhs)
    found = []
    for each in (instance for fact in given for instance in instances(fact, labels)):
        with suppress(CertificateError):  # an index would be captured
            found.append(each.proof)
    return found


def _degrees(atom: Term) -> Counter[object]:
    return Counter(f.value for f in graph_of(atom).factors.elements() if f.kind == "entry")


def _likely_facts(atoms: Sequence[Term], ordered: bool) -> Iterator[list[Relation]]:
    """Lists of relations, of which the first that can be proved is wanted.

    One sum can bound another only if the entries are `ordered` by some hypothesis.
    """
    sums = [atom for atom in atoms if atom.kind in ("sum", "size")]
    yield from ([Relation(a, op, ZERO) for op in (">", ">=")] for a in sums if a.kind == "sum")
    for a, b in permutations(sums, 2) if ordered else ():
        if _degrees(a).total() == _degrees(b).total():
            yield from ([Relation(a, ">=", sign * b)] for sign in (1, -1))
    for c in atoms:
        for a, b in combinations(sums, 2):
            if c not in (a, b) and _degrees(a) + _degrees(b) == _degrees(c) + _degrees(c):
                yield [Relation(c**2, "<=", a * b)]
        for a, k in product(sums, (1, 2)):
            if c.free and _degrees(a) == Counter([*_degrees(c).elements()] * k):
                yield [Relation(c**k, "<=", a)]


def _at_least_one(size: Term) -> Certificate:
    i, j = index("i", size), index("j", size)
    others = rules.sum_over(rules.square(1 - delta(i, j)), j)
    return rules.rewrite(others, Relation(size, ">=", ONE))


def _facts_about(goal: Goal, terms: Sequence[Term]) -> Work[list[Certificate]]:
    normal_form, facts, atoms = NormalForm(Budget()), [], {}
    for term in terms:
        normal = as_term(normal_form(term))
        atoms.update(dict.fromkeys(_outermost([Relation(normal, "==", ZERO)])))
        facts += [rules.identity(Relation(term, "==", normal))] if normal is not term else []
    facts += [_at_least_one(atom) for atom in atoms if atom.kind == "size"]
    ordered = any(
        h.free and h.sign != "==" and h.difference.kind != "entry" for h in goal.hypotheses
    )
    for options in islice(_likely_facts(list(atoms), ordered), _MAX_FACTS):
        for relation in filter(is_indexed_polynomial, options):
            wanted = Subgoal(
                goal.claiming(relation), _FACT_TRIES, refutable=False, only=[relax_with_flags]
            )
            if proof := (yield wanted):
                facts.append(proof)
                break
    return facts


def sums_as_variables(goal: Goal) -> Attempt:
    if not goal.has_sizes or goal.search.degree is not None:
        return None
    known = at_its_indices(goal.claim, goal.given)
    terms = _outermost([goal.claim, *(fact.relation for fact in known)])
    if any(term.partial for term in terms):
        return None
    yield _DELAY * is_indexed_polynomial(goal.claim)
    facts = yield from _facts_about(goal, terms)
    return (yield from as_scalars(goal, [*known, *facts], math.inf))
