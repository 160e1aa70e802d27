"""Each root, piece, algebraic number, sine and cosine gets a variable, with facts that define it.

The goal is proved as a lemma about those variables, and the terms are then put back.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count

from sosproof.kernel.definitions import defined_parts, guard, implied_by, partial_parts
from sosproof.kernel.relations import Relation, replace_in, sides
from sosproof.kernel.terms import (
    ZERO,
    Term,
    is_variable,
    postorder,
    replace,
    subterms,
    variable,
    variables_of,
)
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import IMPOSSIBLE, ex_falso, routine
from sosproof.prover.goals import Attempt, Counterexample, Goal, Subgoal, Work, briefly
from sosproof.prover.reductions.denominators import Obstacle
from sosproof.prover.reductions.evident import evidently
from sosproof.prover.reductions.logic import NAMED_KINDS, can_split, needs_names
from sosproof.prover.reductions.roots.angles import circle_facts
from sosproof.prover.reductions.roots.pieces import piece_facts, product_is_zero
from sosproof.prover.reductions.roots.signs import positive_root
from sosproof.syntax.printing import show

PIECES = frozenset({"abs", "min", "max"})
_INDEXED = frozenset({"size", "index", "sum", "delta"})
_TRIES_TO_REFUTE = 20
_LETTERS = "rstuvwpqmn"


def fresh_variables(terms: Sequence[Term]) -> Iterator[Term]:
    """Variables whose names are not among those of the terms."""
    taken = {x.value.name for x in variables_of(terms)}
    names = chain(_LETTERS, (f"r{k}" for k in count(1)))
    return (variable(name) for name in names if name not in taken)


def _divisors(terms: Sequence[Term]) -> set[Term]:
    """The factors of the denominators."""
    below = [term.args[0] for term in subterms(terms) if term.kind == "inv"]
    return set(postorder(below, lambda t: t.args if t.kind in ("mul", "pow", "root") else ()))


class Naming:
    """Names for the terms in some relations. `goal` has the facts, and `run` comes first.

    `images` maps each term to its variable, and `facts` each named fact to its proof.
    """

    def __init__(self, goal: Goal, claims: Sequence[Relation]) -> None:
        self.goal, self.claims = goal, claims
        self.images: dict[Term, Term] = {}
        self.facts: dict[Relation, Certificate] = {}
        self._sure = [p for p in goal.given if not (p.relation.is_formula and p.relation.partial)]
        # For each root and reciprocal, a fact from which the kernel sees that it is defined.
        self._guards = {part: p for p in self._sure for part in defined_parts(sides([p.relation]))}
        self._positive: dict[Term, Relation] = {}  # for a root, that its base is positive
        self._choices: list[Relation] = []  # among the options of each piece
        self._divisors = _divisors(sides(claims))
        assumed = [h for proof in goal.given for h in proof.hypotheses]
        self._fresh = fresh_variables(sides([*claims, *goal.hypotheses, *assumed]))

    def run(self) -> Work[None]:
        """Raises Obstacle if a claim may be undefined."""
        for claim in self.claims:
            yield from self._guard(claim)
        given = list(self._sure)
        for proof in (proof for proof in self.goal.given if proof not in self._sure):
            with suppress(Obstacle):  # a formula whose parts may be undefined is left out
                yield from self._guard(proof.relation)
                given.append(proof)
        given += self._definitions([*self.claims, *(proof.relation for proof in given)])
        self.facts |= dict(zip(self.named([proof.relation for proof in given]), given))

    def named(self, relations: Sequence[Relation]) -> list[Relation]:
        return replace_in(relations, self.images)

    def subgoal(self, claim: Relation) -> Goal:
        given = {h: p if p.relation == h else rules.assume(h) for h, p in self.facts.items()}
        for term, positive in self._positive.items():
            facts = [Relation(term, ">=", ZERO), Relation(term**term.value, "==", *term.args)]
            sign, equation, base = self.named([*facts, positive])
            known = [given[equation], given[base]]
            given[sign] = positive_root(term.value, given[sign], known)
        for choice in self.named(self._choices):
            given[choice] = product_is_zero(given[choice])
        redundant = set(self.named([*self._positive.values()])) - {
            *self.named(self.goal.hypotheses)
        }
        kept = [proof for h, proof in given.items() if h not in redundant]
        goal = self.goal.claiming(self.named([claim])[0], kept)
        goal.named += tuple(self.images.values())
        return goal

    def restored(self, lemma: Certificate) -> Certificate:
        """What a proof of `subgoal` says about the terms themselves."""
        fresh = set(self.images.values())
        premises = [
            self.facts[h] if fresh.intersection(variables_of(sides([h]))) else rules.assume(h)
            for h in lemma.hypotheses
        ]
        used = set(variables_of(sides([lemma.relation, *lemma.hypotheses])))
        images = {term: x for term, x in self.images.items() if x in used}
        terms = tuple(each for term, x in images.items() for each in (x, term))
        return Certificate("substitute", (lemma, *premises, *self._defining(list(images))), terms)

    def point(self, named: Counterexample) -> Counterexample:
        """The same point, with the sine and the cosine of each angle."""
        circle = {
            term: named.values[x]
            for term, x in self.images.items()
            if term.kind in ("sin", "cos") and is_variable(term.args[0]) and x in named.values
        }
        return Counterexample(named.values | circle)

    def spelt_out(self, message: str) -> str:
        """A message about the subgoal, with each term in place of its name."""
        terms = {x.value.name: term for term, x in self.images.items()}
        shown = {x: show(t) if t.kind in NAMED_KINDS else f"({show(t)})" for x, t in terms.items()}
        return re.sub(r"\w+", lambda word: shown.get(word[0], word[0]), message)

    def _guard(self, relation: Relation) -> Work[None]:
        """Prove that what will be named in the relation is defined."""
        terms = sides([relation])
        if not relation.is_formula:
            terms = [term for term in subterms(terms) if term.kind in NAMED_KINDS]
        for part in partial_parts(terms)[::-1]:
            if part in self._guards:
                continue
            need = guard(part)
            if part.kind == "root" and part in self._divisors:
                need = need._replace(op=">")
            side = self.goal.claiming(need, self._sure)
            outcome = yield Subgoal(side, refutable=False, only=[evidently])
            outcome = outcome or (yield Subgoal(side))
            if not outcome:
                raise Obstacle(
                    self.goal.search.effort.obstacle or _why(part, need, outcome is not None)
                )
            proof = routine(outcome)
            self._guards |= dict.fromkeys(defined_parts([need.lhs]), proof) | {part: proof}

    def _defining(self, terms: Sequence[Term]) -> list[Certificate]:
        return list(dict.fromkeys(self._guards[part] for part in partial_parts(terms)))

    def _definitions(self, relations: Sequence[Relation]) -> list[Certificate]:
        nodes = postorder(sides(relations), lambda t: () if t.kind in ("sin", "cos") else t.args)
        compared = {arg for t in nodes if t.kind == "compare" for arg in t.args}
        known: dict[Term, list[Certificate]] = {}
        for term in nodes:
            if term.kind in ("sin", "cos") and not term.partial:
                circle_facts(term, known)
            elif term.kind in NAMED_KINDS:
                known[term] = self._facts_about(term)
            elif term in compared and _is_quotient(term, known):
                # The kernel can split on the name of a quotient, though not on the quotient.
                same = Relation(term, "==", term)
                zero, one = rules.constant(0), rules.constant(1)
                known[term] = [rules.cancel(zero, one, same, self._defining([term]))]
        quotients = {}
        for term in known:
            (inside,) = replace([term], self.images)
            self.images[term] = next(self._fresh)
            if term.kind not in NAMED_KINDS:
                quotients[Relation(self.images[term], "==", inside)] = known[term].pop()
        self.facts = quotients
        return [fact for facts in known.values() for fact in facts]

    def _facts_about(self, term: Term) -> list[Certificate]:
        if term.kind in PIECES:
            facts = piece_facts(term, self._defining([term]))
            self._choices += [fact.relation for fact in facts if fact.relation.is_formula]
            return facts
        facts = rules.define(term, *self._defining([term]))
        if term.kind != "root":
            return facts
        base = term.args[0]
        sign = self._guards[term] if partial_parts([term]) else rules.constant(base)
        if sign.relation != Relation(base, ">", ZERO):
            return facts[1:]
        self._positive[term] = sign.relation
        return [*facts[1:], sign]


def _is_quotient(term: Term, named: Collection[Term]) -> bool:
    return term.fractional and any(t.kind == "inv" for t in subterms([term], named))


def _why(part: Term, need: Relation, is_sure: bool) -> str:
    base = show(need.lhs)
    remedy = f"add a hypothesis such as {base} {need.op} 0"
    if not variables_of([part]):
        remedy = f"it needs {base} {need.op} 0"
    if not is_sure:
        return f"{show(part)} may be undefined; {remedy}"
    what = "1/" + show(part) if need.op == ">" else show(part)
    where = " at some points that satisfy the hypotheses" if variables_of([part]) else ""
    return f"{what} is undefined{where}; {remedy}"


def name_terms(goal: Goal) -> Attempt:
    relations = [goal.claim, *goal.hypotheses]
    if not any(map(needs_names, relations)) or any(r.kinds & _INDEXED for r in relations):
        return None
    if goal.is_arithmetic or any(r.partial and can_split(r) for r in relations):
        return None
    if goal.search.degree is not None:
        goal.search.effort.obstacle = "a root, piece or angle has no plain proof; omit degree"
        return None
    naming = Naming(goal, [goal.claim])
    try:
        yield from naming.run()
    except Obstacle as obstacle:
        # The claim still holds if no point satisfies the hypotheses.
        if false := goal.given and (yield from briefly(goal.claiming(IMPOSSIBLE))):
            return ex_falso(false, goal.claim)
        goal.search.effort.obstacle = str(obstacle)
        # It may also be false where it is defined.
        if guards := [g for g in implied_by([goal.claim]) if g not in goal.hypotheses]:
            yield Subgoal(goal.assuming(*guards), _TRIES_TO_REFUTE)
            goal.search.effort.obstacle = str(obstacle)
        return None
    lemma = yield Subgoal(naming.subgoal(goal.claim))
    if isinstance(lemma, Counterexample):
        yield naming.point(lemma)
    if not lemma and goal.search.effort.obstacle:
        goal.search.effort.obstacle = naming.spelt_out(goal.search.effort.obstacle)
    return naming.restored(lemma) if lemma else None
