"""Formulas with no more brackets than they need. Text and LaTeX supply the signs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sosproof.export.text.lines import Code, Listed, Name, Part
from sosproof.export.text.marks import Abbreviation, Cited, OrbitSum, Side, holds
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ONE, Term, Variable, subterms

# How tightly a formula binds. A quotient or an orbit sum would swallow a factor after it.
SUM, QUOTIENT, PRODUCT, POWER, ATOM = range(5)


class Formula(NamedTuple):
    """The text of a magnitude, how tightly it binds, and whether a minus sign goes before it."""

    text: str
    binding: int = ATOM
    negative: bool = False


class Notation(ABC):
    names: Mapping[Term, str]
    signs: Mapping[str, str]

    @abstractmethod
    def leaf(self, sign: Side | Cited | Abbreviation) -> str: ...

    @abstractmethod
    def orbit_sign(self, group: str, rows: str) -> str: ...

    @abstractmethod
    def raised(self, base: str, exponent: int) -> str: ...

    @abstractmethod
    def times(self, factors: Sequence[str]) -> str: ...

    @abstractmethod
    def quotient(self, top: Sequence[Formula], bottom: Sequence[Formula]) -> Formula: ...

    @abstractmethod
    def words(self, part: str | Name | Code) -> str: ...

    def digits(self, text: str) -> str:
        return text

    def bracketed(self, text: str) -> str:
        return f"({text})"

    def operand(self, formula: Formula, binding: int) -> str:
        if formula.negative:
            formula = Formula("-" + self.magnitude(formula), SUM)
        return formula.text if formula.binding >= binding else self.bracketed(formula.text)

    def magnitude(self, formula: Formula) -> str:
        return self.operand(formula._replace(negative=False), QUOTIENT)

    def product(self, factors: Sequence[Formula]) -> Formula:
        if len(factors) < 2:
            return factors[0] if factors else Formula("1")
        return Formula(self.times([self.operand(each, PRODUCT) for each in factors]), PRODUCT)

    def formula(self, root: Term) -> Formula:
        done: dict[Term, Formula] = {}
        for term in subterms([root]):
            if term.kind == "var":
                done[term] = self.variable(term)
            elif term.kind == "pow":
                base = self.operand(done[term.args[0]], ATOM)
                done[term] = Formula(self.raised(base, term.value), POWER)
            elif term.kind == "add":
                done[term] = self.sum(term.args, done)
            else:
                done[term] = self.fraction(term.args if term.kind == "mul" else [term], done)
        return done[root]

    def sum(self, terms: Sequence[Term], done: Mapping[Term, Formula]) -> Formula:
        parts = [done[term] for term in terms]
        if parts[0].negative and terms[-1].kind == "const" and not parts[-1].negative:
            parts.insert(0, parts.pop())  # 1 - x, not -x + 1
        text = "".join((" - " if each.negative else " + ") + self.magnitude(each) for each in parts)
        return Formula("-" * parts[0].negative + text[3:], SUM)

    def variable(self, term: Term) -> Formula:
        if isinstance(term.value, Variable):
            return Formula(self.names[term])
        if not isinstance(term.value, OrbitSum):
            return Formula(self.leaf(term.value))
        rows = ";".join(",".join(self.names[x] for x in row) for row in term.value.rows)
        body = self.operand(self.formula(term.value.body), PRODUCT)
        return Formula(self.orbit_sign(term.value.group, rows) + body, QUOTIENT)

    def fraction(self, factors: Sequence[Term], done: Mapping[Term, Formula]) -> Formula:
        """A product of a number, reciprocals and other factors."""
        scale = factors[0].value if factors[0].kind == "const" else ONE.value
        others = [factor for factor in factors if factor.kind != "const"]
        top = [done[factor] for factor in others if factor.kind != "inv"]
        bottom = [done[factor.args[0]] for factor in others if factor.kind == "inv"]
        negative = scale < 0
        if top and top[0].negative and (abs(scale.p) == 1 or len(top) == 1):
            negative, top[0] = not negative, top[0]._replace(negative=False)
        summed = len(others) == 1 and holds(others[0], OrbitSum)
        if summed:
            # A number before or under an orbit sum means the same inside it.
            top[0] = top[0]._replace(binding=PRODUCT)
        top[:0] = [Formula(self.digits(str(abs(scale.p))))] * (abs(scale.p) != 1)
        bottom[:0] = [Formula(self.digits(str(scale.q)))] * (scale.q != 1)
        whole = self.quotient(top, bottom) if bottom else self.product(top)
        return Formula(whole.text, QUOTIENT if summed else whole.binding, negative)

    def relation(self, part: Relation | Listed) -> str:
        left = part.variables if isinstance(part, Listed) else (part.lhs,)
        texts = [self.operand(self.formula(term), SUM) for term in (*left, part[2])]
        return f"{', '.join(texts[:-1])} {self.signs.get(part.op, part.op)} {texts[-1]}"

    def part(self, part: Part) -> str:
        return self.relation(part) if isinstance(part, Relation | Listed) else self.words(part)
