"""Formulas with no more brackets than they need. Text and LaTeX supply the signs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sosproof.export.text.factoring import distinct_indices, factors_of
from sosproof.export.text.lines import Code, Listed, Name, Part
from sosproof.export.text.placeholders import (
    Abbreviation,
    Cited,
    Indeterminate,
    OrbitSum,
    Side,
    symbol,
)
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ONE, ZERO, Term, subterms, total

# How tightly a formula binds. A quotient or a Σ would swallow a factor after it.
CONNECTIVE, COMPARISON, SUM, QUOTIENT, SIGMA, PRODUCT, POWER, ATOM = range(8)


class Formula(NamedTuple):
    """The text of a magnitude, how tightly it binds, and whether a minus sign goes before it."""

    text: str
    binding: int = ATOM
    negative: bool = False


class Notation(ABC):
    """`names` are by `symbol`. `signs` holds the comparisons, connectives and fixed letters."""

    names: Mapping[Term, str]
    signs: Mapping[str, str]

    @abstractmethod
    def leaf(self, sign: Side | Cited | Abbreviation) -> str: ...

    @abstractmethod
    def orbit_sign(self, group: str, rows: str) -> str: ...

    @abstractmethod
    def sum_sign(self, index: str, excluded: Sequence[str]) -> str: ...

    @abstractmethod
    def indexed(self, name: str, indices: Sequence[str]) -> str: ...

    @abstractmethod
    def raised(self, base: str, exponent: int) -> str: ...

    @abstractmethod
    def root(self, base: Formula, order: int) -> Formula: ...

    @abstractmethod
    def call(self, function: str, arguments: str) -> str: ...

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

    def written(self, term: Term, binding: int = SUM) -> str:
        done: dict[Term, Formula] = {}
        for part in subterms([term]):
            done[part] = self.formula(part, done)
        return self.operand(done[term], binding)

    def formula(self, term: Term, done: Mapping[Term, Formula]) -> Formula:
        """One node, from the formulas of the terms below it."""
        args = [done[arg] for arg in term.args]
        match term.kind, term.value:
            case "var", Side() | Cited():
                return Formula(self.leaf(term.value))
            case "var", Indeterminate():
                return Formula("x")
            case "var", Abbreviation(indices=indices):
                name, labels = self.leaf(term.value), [*map(self.written, indices)]
                return Formula(self.indexed(name, labels) if labels else name)
            case "var", OrbitSum(group, rows, body):
                listed = ";".join(",".join(map(self.written, row)) for row in rows)
                return Formula(self.orbit_sign(group, listed) + self.written(body, QUOTIENT), SIGMA)
            case "var" | "size" | "index", _:
                return Formula(self.names[symbol(term)])
            case "const" | "inv" | "mul", _:
                return self.fraction(factors_of(term), done)
            case "add", _:
                return self.sum(term.args, args)
            case "pow", exponent:
                return Formula(self.raised(self.operand(args[0], ATOM), exponent), POWER)
            case "root", order:
                return self.root(args[0], order)
            case "abs" | "min" | "max" | "sin" | "cos", _:
                return Formula(self.call(term.kind, ", ".join(self.operand(x, SUM) for x in args)))
            case "algebraic", _:
                return self.algebraic(*term.args)
            case "entry" | "delta", _:
                name = self.names[symbol(term)] if term.kind == "entry" else self.signs["delta"]
                return Formula(self.indexed(name, [self.operand(x, SUM) for x in args]))
            case "sum", _:
                return self.summation(*term.args, done=done)
            case "compare", _ if getattr(term.args[0].value, "is_truth", False):
                return args[0]
            case "compare", op:
                sides = (self.operand(x, SUM) for x in args)
                return Formula(f" {self.signs.get(op, op)} ".join(sides), COMPARISON)
            case "not", _:
                return Formula(self.signs["not"] + self.operand(args[0], ATOM), COMPARISON)
            case "and" | "or" | "implies", _:
                parts = (self.operand(x, COMPARISON) for x in args)
                return Formula(f" {self.signs[term.kind]} ".join(parts), CONNECTIVE)
        raise NotImplementedError(f"There is no notation for a term of kind {term.kind}.")

    def sum(self, terms: Sequence[Term], parts: list[Formula]) -> Formula:
        if parts[0].negative and terms[-1].kind == "const" and not parts[-1].negative:
            parts.insert(0, parts.pop())  # 1 - x, not -x + 1
        text = "".join((" - " if each.negative else " + ") + self.magnitude(each) for each in parts)
        return Formula("-" * parts[0].negative + text[3:], SUM)

    def algebraic(self, low: Term, high: Term, *coefficients: Term) -> Formula:
        terms = [c * Indeterminate().term ** k for k, c in enumerate(coefficients) if c is not ZERO]
        arguments = map(self.written, (total(terms[::-1]), low, high))
        return Formula(self.call("root_between", ", ".join(arguments)))

    def summation(self, body: Term, index: Term, *, done: Mapping[Term, Formula]) -> Formula:
        """A factor that only drops the terms with j = i is written as a sum over j ≠ i."""
        kept: list[Term] = []
        excluded = set()
        for factor in factors_of(body):
            if index in (pair := distinct_indices(factor)):
                excluded.add(done[pair[pair[0] is index]].text)
            else:
                kept.append(factor)
        summand = self.operand(self.fraction(kept, done) if excluded else done[body], QUOTIENT)
        return Formula(self.sum_sign(done[index].text, sorted(excluded)) + summand, SIGMA)

    def product(self, factors: Sequence[Formula]) -> Formula:
        if len(factors) < 2:
            return factors[0] if factors else Formula("1")
        # The last of several sums keeps its brackets, like the others.
        sums = [k for k, each in enumerate(factors) if each.binding == SIGMA]
        last = SIGMA if sums == [len(factors) - 1] and not factors[-1].negative else PRODUCT
        texts = [self.operand(each, PRODUCT) for each in factors[:-1]]
        return Formula(self.times([*texts, self.operand(factors[-1], last)]), last)

    def fraction(self, factors: Sequence[Term], done: Mapping[Term, Formula]) -> Formula:
        """A product of a number, reciprocals and other factors."""
        scale = next((factor for factor in factors if factor.kind == "const"), ONE).value
        top = [done[factor] for factor in factors if factor.kind not in ("const", "inv")]
        bottom = [done[factor.args[0]] for factor in factors if factor.kind == "inv"]
        negative = scale < 0
        if top and top[0].negative and (abs(scale.p) == 1 or len(top) == 1):
            negative, top[0] = not negative, top[0]._replace(negative=False)
        top[:0] = [Formula(self.digits(str(abs(scale.p))))] * (abs(scale.p) != 1)
        bottom[:0] = [Formula(self.digits(str(scale.q)))] * (scale.q != 1)
        whole = self.quotient(top, bottom) if bottom else self.product(top)
        return whole._replace(negative=negative)

    def relation(self, part: Relation | Listed) -> str:
        if isinstance(part, Relation) and part.is_formula:
            return self.written(part.truth, CONNECTIVE)
        left = part.variables if isinstance(part, Listed) else (part.lhs,)
        op = self.signs.get(part.op, part.op)
        return f"{', '.join(map(self.written, left))} {op} {self.written(part[2])}"

    def part(self, part: Part) -> str:
        if isinstance(part, Term):
            return self.written(part)
        return self.relation(part) if isinstance(part, Relation | Listed) else self.words(part)
