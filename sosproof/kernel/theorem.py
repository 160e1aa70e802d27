"""The rules: the only code that makes a theorem.

A theorem says: at every point where all its hypotheses hold, so does its conclusion. Each relation
speaks of every value of its own free indices, and does not hold where it is undefined. Making a
`Theorem` runs one rule below on earlier theorems, and fails unless the rule's side conditions are
met exactly. In the rules, a fact about p is a relation whose `difference` is p.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import InitVar, dataclass, field
from itertools import chain, repeat
from typing import NamedTuple

from sosproof.errors import CertificateError, InputError
from sosproof.kernel.definitions import definition, undefined_parts
from sosproof.kernel.expansion import Budget, as_fraction
from sosproof.kernel.logic import follows_by_propagation
from sosproof.kernel.normal_form import identical
from sosproof.kernel.relations import COMPARE, Relation, implies, sides
from sosproof.kernel.substitution import renamed, substituted
from sosproof.kernel.terms import ZERO, Term, postorder, product, summation, total


@dataclass(frozen=True, eq=False, repr=False)
class Theorem:
    """One checked step: a rule, what it was given, and what follows. `name` is only a label."""

    rule: str
    premises: tuple[Theorem, ...] = ()
    terms: tuple[Term, ...] = ()
    relations: tuple[Relation, ...] = ()
    name: str = ""
    budget: InitVar[Budget | None] = None
    conclusions: tuple[Relation, ...] = field(init=False)
    hypotheses: tuple[Relation, ...] = field(init=False)

    def __post_init__(self, budget: Budget | None) -> None:
        if self.rule not in RULES:
            raise CertificateError(f"there is no rule {self.rule!r}.")
        rule, budget = RULES[self.rule], budget or Budget()
        parts = (self.premises, self.terms, self.relations)
        for part, kind, count in zip(parts, (Theorem, Term, Relation), rule.shape):
            fits = len(part) >= int(count[0]) if "+" in count else len(part) == int(count)
            if not (fits and type(part) is tuple and all(map(isinstance, part, repeat(kind)))):
                raise CertificateError(f"{self.rule}: it takes {count} of type {kind.__name__}.")
        try:
            _require(all(r.op in COMPARE for r in self.relations), "unknown comparison")
            budget.spend(10 * sum(len(premise.hypotheses) for premise in self.premises))
            # The difference of a relation between two numbers is computed at each use.
            budget.fold(sides(chain(self.relations, *[p.conclusions for p in self.premises])))
            conclusions, hypotheses = rule.check(self, budget)
        except (CertificateError, InputError) as error:
            raise CertificateError(f"{self.rule}: {error}") from error
        object.__setattr__(self, "conclusions", tuple(conclusions))
        object.__setattr__(self, "hypotheses", tuple(dict.fromkeys(hypotheses)))

    @property
    def relation(self) -> Relation:
        """The conclusion. Only the `lemma` rule can join several, and no rule takes those."""
        _require(len(self.conclusions) == 1, "a premise must have a single conclusion")
        return self.conclusions[0]

    def steps(self) -> list[Theorem]:
        """Each step of the derivation once, after its premises."""
        return postorder([self], lambda step: step.premises)


Outcome = tuple[Iterable[Relation], Iterable[Relation]]


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise CertificateError(complaint + ".")


def _require_defined(terms: Sequence[Term], premises: Sequence[Theorem], budget: Budget) -> None:
    """Each reciprocal and root in the terms is known from the premises to be defined."""
    for part in undefined_parts(terms, [premise.relation for premise in premises], budget):
        cause = "a denominator may be zero" if part.kind == "inv" else "a root may be undefined"
        raise CertificateError(cause + ".")


def _pairs(terms: Sequence[Term]) -> dict[Term, Term]:
    images = dict(zip(terms[::2], terms[1::2]))
    _require(2 * len(images) == len(terms), "each variable needs one image")
    return images


def _hypotheses(premises: Iterable[Theorem]) -> Iterable[Relation]:
    return chain.from_iterable([premise.hypotheses for premise in premises])


def _follows(step: Theorem, relation: Relation) -> Outcome:
    """The relation, under the hypotheses of all premises."""
    return [relation], _hypotheses(step.premises)


def _factors(fact: Relation, goal: Relation) -> tuple[int, ...]:
    """The s for which a fact about s times the goal gives it: = and ≠ do not mind s = −1."""
    _require(implies(fact.sign, goal.sign), f"{fact.sign} does not give {goal.sign}")
    return (1, -1) if goal.sign in ("==", "!=") else (1,)


def _assume(step: Theorem, budget: Budget) -> Outcome:
    """A relation holds, given itself."""
    return step.relations, step.relations


def _constant(step: Theorem, budget: Budget) -> Outcome:
    """c > 0 for a positive rational c, and 0 = 0."""
    (c,) = step.terms
    _require(c.kind == "const" and c.value >= 0, "it needs a nonnegative rational")
    return _follows(step, Relation(c, "==" if c is ZERO else ">", ZERO))


def _square(step: Theorem, budget: Budget) -> Outcome:
    """p² ≥ 0."""
    _require_defined(step.terms, (), budget)
    return _follows(step, Relation(step.terms[0] ** 2, ">=", ZERO))


def _add(step: Theorem, budget: Budget) -> Outcome:
    """A sum of facts: zero if all are, positive if one is, else nonnegative."""
    facts = [premise.relation for premise in step.premises]
    signs = {fact.sign for fact in facts}
    _require("!=" not in signs, "a fact with != cannot be added")
    sign = "==" if signs == {"=="} else ">" if ">" in signs else ">="
    return _follows(step, Relation(total(fact.difference for fact in facts), sign, ZERO))


def _multiply(step: Theorem, budget: Budget) -> Outcome:
    """A product of facts: zero if one is, else the weakest of their signs."""
    facts = [premise.relation for premise in step.premises]
    signs = {fact.sign for fact in facts}
    _require("==" in signs or not signs >= {">=", "!="}, "a product of >= and != has no sign")
    sign = next(sign for sign in ("==", ">=", "!=", ">") if sign in signs)
    return _follows(step, Relation(product(fact.difference for fact in facts), sign, ZERO))


def _equality(step: Theorem, budget: Budget) -> Outcome:
    """From h = 0, that q·h = 0 for any q."""
    fact = step.premises[0].relation
    _require(fact.sign == "==", "the premise is not an equality")
    _require_defined(step.terms, step.premises, budget)
    return _follows(step, Relation(step.terms[0] * fact.difference, "==", ZERO))


def _rewrite(step: Theorem, budget: Budget) -> Outcome:
    """The same fact in another form, by an identity of rings and sums.

    The step's terms are not multiplied out but treated as variables: an identity that holds for
    every value of them holds for theirs.
    """
    fact, (goal,) = step.premises[0].relation, step.relations
    _require_defined(sides([goal]), step.premises, budget)
    same = identical(fact.difference, goal.difference, budget, step.terms, _factors(fact, goal))
    _require(same, "the two forms are not identical")
    return _follows(step, goal)


def _substitute(step: Theorem, budget: Budget) -> Outcome:
    """A lemma at other terms, once its hypotheses are proved there, in order.

    The terms alternate: a variable, an array or a size, then what replaces it. Further premises
    may show that the images are defined.
    """
    lemma, *proofs = step.premises
    images = _pairs(step.terms)
    _require_defined(step.terms[1::2], proofs, budget)
    _require(len(proofs) >= len(lemma.hypotheses), "each hypothesis of the lemma needs a proof")
    conclusion, *needs = substituted([lemma.relation, *lemma.hypotheses], images, budget)
    for index, (proof, need) in enumerate(zip(proofs, needs), 1):
        fact = proof.relation
        if fact != need and not (
            fact.difference is need.difference and implies(fact.sign, need.sign)
        ):
            raise CertificateError(
                f"hypothesis {index} of the lemma is not what its premise proves."
            )
    return [conclusion], _hypotheses(proofs)


def _lemma(step: Theorem, budget: Budget) -> Outcome:
    """All the premises, under a stated list of hypotheses that includes theirs."""
    used = set(_hypotheses(step.premises))
    _require(used <= set(step.relations), "the proof uses a hypothesis that is not stated")
    return [premise.relation for premise in step.premises], step.relations


def _strict(step: Theorem, budget: Budget) -> Outcome:
    """From p ≥ 0 and p ≠ 0, that p > 0."""
    weak, nonzero = (premise.relation for premise in step.premises)
    _require(implies(weak.sign, ">=") and implies(nonzero.sign, "!="), "it needs >= and !=")
    _require(weak.difference is nonzero.difference, "the premises are about different terms")
    return _follows(step, Relation(weak.difference, ">", ZERO))


def _cancel(step: Theorem, budget: Budget) -> Outcome:
    """From a fact about m·p and m > 0, the same about p, as rational functions.

    The other premises show that each denominator of p is not zero.
    """
    fact, multiplier = (premise.relation for premise in step.premises[:2])
    (goal,) = step.relations
    _require(multiplier.sign == ">", "the multiplier is not proved strictly positive")
    _require_defined(sides([goal]), step.premises, budget)
    scaled = (s * multiplier.difference * goal.difference for s in _factors(fact, goal))
    gaps = (as_fraction(fact.difference - each, budget)[0] for each in scaled)
    _require(any(identical(gap, ZERO, budget) for gap in gaps), "the two forms are not identical")
    return _follows(step, goal)


def _cases(step: Theorem, budget: Budget) -> Outcome:
    """What follows from a relation and from its negation needs neither."""
    (first, second), (case,) = step.premises, step.relations
    _require_defined(sides([case]), (), budget)
    _require(not case.free, "a case cannot have a free index, which stands for every index")
    _require(first.relation == second.relation, "the cases end in different conclusions")
    kept = [h for h in first.hypotheses if h != case]
    return first.conclusions, kept + [h for h in second.hypotheses if h != case.negation()]


def _absurd(step: Theorem, budget: Budget) -> Outcome:
    """From a false fact about a number, anything."""
    fact = step.premises[0].relation
    false = fact.difference.kind == "const" and not COMPARE[fact.sign](fact.difference.value, 0)
    _require(false, "the premise is not a false fact about a number")
    return _follows(step, step.relations[0])


def _define(step: Theorem, budget: Budget) -> Outcome:
    """One of the facts that define a root, a maximum or the like, where that is defined."""
    _require_defined(step.terms, step.premises, budget)
    facts = definition(*step.terms, budget=budget)
    _require(step.relations[0] in facts, "the relation is not part of the term's definition")
    return _follows(step, step.relations[0])


def _logic(step: Theorem, budget: Budget) -> Outcome:
    """What the premises give by unit propagation, from the meaning of and, or and not."""
    facts, (goal,) = [premise.relation for premise in step.premises], step.relations
    _require(follows_by_propagation(facts, goal, budget), "it does not follow by propagation")
    return _follows(step, goal)


def _sum(step: Theorem, budget: Budget) -> Outcome:
    """From a fact about pᵢ for every i, the same about Σᵢ pᵢ, which has at least one term."""
    fact = step.premises[0].relation
    _require(fact.sign != "!=", "a fact with != cannot be summed")
    return _follows(step, Relation(summation(fact.difference, step.terms[0]), fact.sign, ZERO))


def _instance(step: Theorem, budget: Budget) -> Outcome:
    """A fact for every index, at other indices. The terms alternate: an index, then its image."""
    fact = step.premises[0].relation
    lhs, rhs = renamed(sides([fact]), _pairs(step.terms), budget)
    return _follows(step, Relation(lhs, fact.op, rhs))


class Rule(NamedTuple):
    """`shape` counts premises, terms and relations; "+" allows more. `plain` rules are SOS."""

    check: Callable[[Theorem, Budget], Outcome]
    shape: Sequence[str]
    plain: bool = True


RULES = {
    "assume": Rule(_assume, ("0", "0", "1")),
    "constant": Rule(_constant, ("0", "1", "0")),
    "square": Rule(_square, ("0", "1", "0")),
    "add": Rule(_add, ("1+", "0", "0")),
    "multiply": Rule(_multiply, ("1+", "0", "0")),
    "equality": Rule(_equality, ("1", "1", "0")),
    "rewrite": Rule(_rewrite, ("1", "0+", "1")),
    "substitute": Rule(_substitute, ("1+", "0+", "0")),
    "lemma": Rule(_lemma, ("1+", "0", "0+")),
    "sum": Rule(_sum, ("1", "1", "0")),
    "instance": Rule(_instance, ("1", "0+", "0")),
    "strict": Rule(_strict, ("2", "0", "0"), plain=False),
    "cancel": Rule(_cancel, ("2+", "0", "1"), plain=False),
    "cases": Rule(_cases, ("2", "0", "1"), plain=False),
    "absurd": Rule(_absurd, ("1", "0", "1"), plain=False),
    "define": Rule(_define, ("0+", "1+", "1"), plain=False),
    "logic": Rule(_logic, ("0+", "0", "1"), plain=False),
}
