"""A small derivation as a few identities that Lean's `grobner` checks at once.

That tactic takes each denominator for one more unknown, and a few of them cost it minutes. So the
weights are scaled to integers, and a reciprocal cancels by an explicit multiple of 1/d·d = 1.
"""

import math
from collections import defaultdict
from typing import NamedTuple

from flint import fmpq

from sosproof.export.identities import BUILDING_RULES, is_turned
from sosproof.export.lean.needs import premises
from sosproof.export.lean.statement import LeanStatement
from sosproof.kernel.expansion import Budget, expand, expand_together
from sosproof.kernel.relations import Relation
from sosproof.kernel.sparse import Sparse, as_term, sparse
from sosproof.kernel.terms import (
    ONE,
    ZERO,
    Term,
    is_variable,
    number,
    product,
    subterms,
    total,
    variables_of,
)
from sosproof.kernel.theorem import Theorem

# Within these, Lean needs a small part of its default time and depth.
MAX_STEPS, MAX_SIZE, MAX_DEGREE, MAX_MONOMIALS = 300, 600, 24, 150
MAX_DENOMINATORS = 3


class TooLong(Exception):
    """The proof has no short form."""


class Calculation(NamedTuple):
    """The difference of `fact` is that of `goal`, times that of any `multiplier`.

    Both are sums and products of integers, squares and assumptions. An assumption is a hypothesis,
    an earlier goal, or one of the `inverses` 1/d·d = 1, where d > 0 is an earlier goal.
    """

    goal: Relation
    fact: Theorem
    multiplier: Theorem | None = None
    inverses: tuple[Relation, ...] = ()
    has_fractions: bool = False


class _Scaled(NamedTuple):
    """A fact whose difference is `weight` times the product of those of the `factors`."""

    weight: fmpq
    factors: tuple[Theorem, ...] = ()

    def built(self) -> Theorem:
        """The fact itself, for a whole weight."""
        whole = Theorem("constant", terms=(number(self.weight),))
        factors = self.factors if self.weight == 1 and self.factors else (whole, *self.factors)
        return Theorem("multiply", factors) if factors[1:] else factors[0]


def _require(condition: object) -> None:
    if not condition:
        raise TooLong


def _assumed(relation: Relation) -> Theorem:
    return Theorem("assume", relations=(relation,))


def _denominators(*terms: Term) -> set[int]:
    return {int(term.value.q) for term in subterms(terms) if term.kind == "const"} - {1}


def _small(term: Term) -> Term:
    _require(term.size <= MAX_SIZE and term.degree <= MAX_DEGREE)
    _require(term.kinds <= {"entry", "inv"} and not term.free)
    return term


def _integral(term: Term) -> tuple[Term, int]:
    """A multiple of the term with whole coefficients, and which."""
    if not _denominators(_small(term)):
        return term, 1
    poly = sparse(term, Budget())
    scale = math.lcm(*(int(c.q) for c in poly.values()))
    return as_term({monomial: c * scale for monomial, c in poly.items()}), scale


def _sum(parts: list[_Scaled]) -> _Scaled:
    scale = math.lcm(*(int(part.weight.q) for part in parts))
    summands = tuple(part._replace(weight=part.weight * scale).built() for part in parts)
    return _Scaled(fmpq(1, scale), (Theorem("add", summands),)) if parts[1:] else parts[0]


def _multiple(equation: Theorem, multiplier: Term) -> _Scaled:
    whole, scale = _integral(multiplier)
    return _Scaled(fmpq(1, scale), (Theorem("equality", (equation,), (whole,)),))


def _cofactors(multiplier: Term, difference: Term) -> dict[Term, Term]:
    """For each reciprocal 1/d, the q for which the product's part in it is q·d/d."""
    parts: dict[Term, Sparse] = defaultdict(dict)
    for monomial, coefficient in sparse(multiplier * difference, Budget()).items():
        if inverses := [power for power in monomial if not is_variable(power[0])]:
            (inverse, exponent), *others = inverses
            _require(exponent == 1 and not others and not inverse.args[0].fractional)
            parts[inverse][monomial - {inverses[0]}] = coefficient
    cofactors = {}
    for inverse, part in parts.items():
        terms = [as_term(part), inverse.args[0]]
        unknowns = variables_of([difference, multiplier])
        dividend, divisor = expand(terms, unknowns, Budget())
        quotient, rest = divmod(dividend, divisor)
        _require(rest == 0)
        cofactors[inverse] = total(
            product([number(c), *(x ** int(k) for x, k in zip(unknowns, exponents))])
            for exponents, c in quotient.terms()
        )
    return cofactors


def _behind(step: Theorem) -> Theorem:
    """An inequality before it was rewritten, since a later identity can do that work too."""
    while step.rule == "rewrite" and step.relation.sign != "==" and not is_turned(step):
        step = premises(step)[0]
    return step


class _Calculator:
    def __init__(self, statement: LeanStatement) -> None:
        self.given = statement.given
        self.done: dict[Relation, Calculation] = {}
        self._scaled: dict[Theorem, _Scaled] = {}

    def scaled(self, step: Theorem) -> _Scaled:
        step = _behind(step)
        if step not in self._scaled:
            self._scaled[step] = self._scale(step)
        return self._scaled[step]

    def _named(self, step: Theorem) -> Theorem:
        self.state(step.relation, step)
        return _assumed(step.relation)

    def _scale(self, step: Theorem) -> _Scaled:
        _require(step.relation.sign != "!=" and not step.relation.fractional)
        match step.rule:
            case "constant":
                return _Scaled(step.terms[0].value)
            case "square":
                whole, scale = _integral(step.terms[0])
                _require(whole.kind != "const")
                return _Scaled(fmpq(1, scale**2), (Theorem("square", terms=(whole,)),))
            case "equality":
                return _multiple(self._named(premises(step)[0]), step.terms[0])
            case "add":
                return _sum([self.scaled(part) for part in premises(step)])
            case "multiply":
                parts = [self.scaled(part) for part in premises(step)]
                weight = math.prod((part.weight for part in parts), start=fmpq(1))
                return _Scaled(weight, tuple(each for part in parts for each in part.factors))
        return _Scaled(fmpq(1), (self._named(step),))

    def state(self, goal: Relation, step: Theorem) -> None:
        """Adds the calculation of a goal, which the step proves in some form."""
        if goal in self.done or goal in self.given:
            return
        _require(goal.sign != "!=")
        difference = _small(goal.difference)
        if step.rule in ("rewrite", "cancel"):
            _require(not is_turned(step))
            fact = self.scaled(premises(step)[0])
        else:
            _require(step.rule in (*BUILDING_RULES, "assume"))
            fact = self.scaled(step)
        multiplier, inverses = _Scaled(fmpq(1)), []
        if step.rule == "cancel":
            multiplier = self.scaled(premises(step)[1])
            multiples = []
            factor = _small(step.premises[1].relation.difference)
            for inverse, cofactor in _cofactors(factor, difference).items():
                self._state_positive(inverse.args[0], premises(step))
                inverses.append(Relation(inverse * inverse.args[0], "==", ONE))
                multiples.append(_multiple(_assumed(inverses[-1]), cofactor))
            fact = _sum([fact, *multiples])
        ratio = fact.weight / multiplier.weight
        whole = fact._replace(weight=fmpq(ratio.p)).built()
        positive = multiplier._replace(weight=fmpq(ratio.q)).built()
        terms = [_small(each.relation.difference) for each in (whole, positive)]
        denominators = _denominators(*terms, difference)
        _require(len(denominators) <= MAX_DENOMINATORS)
        polys = expand_together([terms[0], terms[1] * difference], Budget())
        _require(polys[0] == polys[1] and len(polys[0]) <= MAX_MONOMIALS)
        needed = None if terms[1] is ONE else positive
        self.done[goal] = Calculation(goal, whole, needed, tuple(inverses), bool(denominators))

    def _state_positive(self, term: Term, known: list[Theorem]) -> None:
        proofs = [_behind(each) for each in known if each.relation.difference is term]
        proofs = [each for each in proofs if each.relation.sign == ">"]
        _require(proofs)
        self.state(Relation(term, ">", ZERO), proofs[0])


def calculations(statement: LeanStatement) -> list[Calculation]:
    """Each after those that it uses. Raises TooLong if the proof has no short form."""
    symbols = statement.symbols
    _require(len(statement.steps) <= MAX_STEPS and not statement.laws)
    _require(not any(map(symbols.of_sort, ("array", "size"))))
    _require(symbols.of_sort("variable") == symbols.stated("variable"))
    _require(not any(_small(each.difference).fractional for each in statement.given))
    calculator = _Calculator(statement)
    for claim in statement.claims:
        calculator.state(claim.relation, claim)
    return list(calculator.done.values())
