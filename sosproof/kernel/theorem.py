"""The kernel: the only code that makes a theorem.

A theorem says: at every real point where all its hypotheses hold, so does its conclusion. (A
relation does not hold where one of its denominators is zero.) Making a `Theorem` runs one rule
below on earlier theorems, and fails unless the rule's side conditions are met exactly. In the
rules, a fact about p is a relation whose `difference` is p.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from itertools import chain, repeat
from typing import NamedTuple

from sosproof.errors import CertificateError, InputError
from sosproof.kernel.expansion import (
    NODE_WORK,
    Budget,
    as_fraction,
    denominators,
    expand_together,
)
from sosproof.kernel.relations import COMPARE, Relation, implies, sides
from sosproof.kernel.terms import (
    ZERO,
    Term,
    postorder,
    product,
    replacements,
    subterms,
    term_degree,
    total,
)

MAX_NESTING = 200  # of substitutions into lemmas that hold substitutions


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
            conclusions, hypotheses = rule.check(self, budget)
        except (CertificateError, InputError) as error:
            raise CertificateError(f"{self.rule}: {error}") from None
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


def _polynomial(*terms: Term) -> None:
    _require(not any(term.fractional for term in terms), "only polynomials are allowed here")


def _hypotheses(premises: Iterable[Theorem]) -> Iterable[Relation]:
    return chain.from_iterable([premise.hypotheses for premise in premises])


def _follows(step: Theorem, relation: Relation) -> Outcome:
    """The relation, under the hypotheses of all premises."""
    return [relation], _hypotheses(step.premises)


def _require_same(fact: Relation, goal: Relation, same: Callable[[int], bool]) -> None:
    """`same(s)` tests that the fact is about s times the goal; = and ≠ do not mind s = −1."""
    _require(implies(fact.sign, goal.sign), f"{fact.sign} does not give {goal.sign}")
    holds = same(1) or (goal.sign in ("==", "!=") and same(-1))
    _require(holds, "the two forms are not identical")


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
    _polynomial(*step.terms)
    return _follows(step, Relation(step.terms[0] ** 2, ">=", ZERO))


def _add(step: Theorem, budget: Budget) -> Outcome:
    """A sum of facts: zero if all are, positive if one is, else nonnegative."""
    facts = [premise.relation for premise in step.premises]
    signs = {fact.sign for fact in facts}
    _require("!=" not in signs, "a fact with != cannot be added")
    budget.fold(sides(facts))
    sign = "==" if signs == {"=="} else ">" if ">" in signs else ">="
    return _follows(step, Relation(total(fact.difference for fact in facts), sign, ZERO))


def _multiply(step: Theorem, budget: Budget) -> Outcome:
    """A product of facts: zero if one is, else the weakest of their signs."""
    facts = [premise.relation for premise in step.premises]
    signs = {fact.sign for fact in facts}
    _require("==" in signs or not signs >= {">=", "!="}, "a product of >= and != has no sign")
    budget.fold(sides(facts))
    sign = next(sign for sign in ("==", ">=", "!=", ">") if sign in signs)
    return _follows(step, Relation(product(fact.difference for fact in facts), sign, ZERO))


def _equality(step: Theorem, budget: Budget) -> Outcome:
    """From h = 0, that q·h = 0 for any polynomial q."""
    fact = step.premises[0].relation
    _require(fact.sign == "==", "the premise is not an equality")
    _polynomial(*step.terms)
    return _follows(step, Relation(step.terms[0] * fact.difference, "==", ZERO))


def _rewrite(step: Theorem, budget: Budget) -> Outcome:
    """The same fact in another form, by a ring identity.

    The step's terms are not multiplied out but treated as variables: an identity that holds for
    every value of them holds for theirs.
    """
    fact, (goal,) = step.premises[0].relation, step.relations
    _polynomial(*sides([fact, goal]))
    have, want = expand_together([fact.difference, goal.difference], budget, step.terms)
    _require_same(fact, goal, lambda s: have == s * want)
    return _follows(step, goal)


def _substitute(step: Theorem, budget: Budget) -> Outcome:
    """A lemma at other polynomials, once its hypotheses are proved there, in order.

    The terms alternate: a variable, then the polynomial that replaces it.
    """
    lemma, *proofs = step.premises
    images = dict(zip(step.terms[::2], step.terms[1::2]))
    _require(2 * len(images) == len(step.terms), "each variable needs one image")
    _require(all(term.kind == "var" for term in images), "only variables can be replaced")
    _polynomial(*images.values())
    _require(len(proofs) == len(lemma.hypotheses), "each hypothesis of the lemma needs a proof")
    statement = [lemma.relation, *lemma.hypotheses]
    nodes = subterms(sides(statement))
    budget.visit(nodes)
    # Where a number replaces a variable, each node above it may fold into a longer number.
    bits = max((t.value.height_bits() for t in images.values() if t.kind == "const"), default=0)
    args = [arg for node in nodes for arg in node.args]
    budget.spend(sum((bits * t.degree / 64) ** 1.5 for t in (*nodes, *args)) if bits else 0)
    budget.fold(args)
    new = replacements(nodes, images)
    conclusion, *needs = [Relation(new[lhs], op, new[rhs]) for lhs, op, rhs in statement]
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
    fact, multiplier, *others = (premise.relation for premise in step.premises)
    (goal,) = step.relations
    _require(multiplier.sign == ">", "the multiplier is not proved strictly positive")
    budget.spend(NODE_WORK * len(subterms([goal.difference])))
    nonzero = {other.difference for other in others if implies(other.sign, "!=")}
    _require(nonzero.issuperset(denominators(sides([goal]))), "a denominator may be zero")

    def same(s: int) -> bool:
        gap = fact.difference - s * multiplier.difference * goal.difference
        return bool(expand_together(as_fraction(gap, budget)[:1], budget)[0] == 0)

    _require_same(fact, goal, same)
    return _follows(step, goal)


def _cases(step: Theorem, budget: Budget) -> Outcome:
    """What follows from a relation and from its negation needs neither."""
    (first, second), (case,) = step.premises, step.relations
    _polynomial(*sides([case]))
    _require(first.relation == second.relation, "the cases end in different conclusions")
    kept = [h for h in first.hypotheses if h != case]
    return first.conclusions, kept + [h for h in second.hypotheses if h != case.negation()]


def _absurd(step: Theorem, budget: Budget) -> Outcome:
    """From a false fact about a number, anything."""
    fact = step.premises[0].relation
    false = fact.difference.kind == "const" and not COMPARE[fact.sign](fact.difference.value, 0)
    _require(false, "the premise is not a false fact about a number")
    return _follows(step, step.relations[0])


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
    "strict": Rule(_strict, ("2", "0", "0"), plain=False),
    "cancel": Rule(_cancel, ("2+", "0", "1"), plain=False),
    "cases": Rule(_cases, ("2", "0", "1"), plain=False),
    "absurd": Rule(_absurd, ("1", "0", "1"), plain=False),
}


def sos_degree(theorem: Theorem, budget: Budget | None = None) -> int | None:
    """A bound on the degree of the proof, written out as one SOS identity; None if it is not one.

    A substitution is followed into its lemma with the degrees of the images and of the proofs of
    its hypotheses, so that unequal degrees are not all counted as the largest.
    """
    if not all(
        RULES[step.rule].plain and not any(r.fractional or r.sign == "!=" for r in step.conclusions)
        for step in theorem.steps()
    ):
        return None
    work = budget or Budget()
    known: dict[tuple[object, ...], int] = {}

    def degree(
        root: Theorem, weights: Mapping[Term, int], proved: Mapping[Relation, int], nesting: int
    ) -> int:
        key = (root, frozenset(weights.items()), tuple(proved.values()))
        if key in known:
            return known[key]
        _require(nesting <= MAX_NESTING, f"substitutions nest past the limit of {MAX_NESTING}")
        steps = postorder([root], lambda step: step.premises[step.rule == "substitute" :])
        assumed = [step.relation for step in steps if step.rule == "assume"]
        used = [term for step in steps if step.rule != "rewrite" for term in step.terms]
        order = subterms(used + sides(assumed))
        work.spend(NODE_WORK / 4 * (len(steps) + len(order) + len(weights)))
        of: dict[object, int] = {}
        for term in order:
            own = term_degree(term.kind, term.value, [of[arg] for arg in term.args])
            of[term] = weights.get(term, own)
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
