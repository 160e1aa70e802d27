"""A small proof as a person would write it, on Lean's own library and within its default limits.

Each identity is a `calc`: a sum of squares has its sign by its form, and `grobner` finds it equal
to the claim's difference.
"""

from collections.abc import Iterable, Iterator

from sosproof.export.lean.calculations import Calculation, calculations
from sosproof.export.lean.names import indexed
from sosproof.export.lean.statement import LeanStatement, with_typed_powers, wrapped
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import ZERO, Term
from sosproof.kernel.theorem import Theorem

_DIFFERENCE = {
    ">=": "OrderedAdd.sub_nonneg_iff",
    ">": "OrderedAdd.sub_pos_iff",
    "==": "AddCommGroup.sub_eq_zero_iff",
}
_CANCEL = {
    ">=": "apply (Field.IsOrdered.mul_le_mul_iff_of_pos_left positive).mp",
    ">": "apply (Field.IsOrdered.mul_lt_mul_iff_of_pos_left positive).mp",
    "==": "refine (Field.of_mul_eq_zero ?_).resolve_left (Preorder.ne_of_gt positive)",
}
_MUL_ZERO = "Lean.Grind.Semiring.mul_zero"  # in full, since Mathlib has a Semiring too
_SIGNS = {">=": "(0 : R) ≤ {}", ">": "(0 : R) < {}"}
_WEAKER = {">": "Preorder.le_of_lt {}", "==": "Std.le_of_eq (Eq.symm {})"}
_INTEGERS = {">=": "exact OrderedRing.ofNat_nonneg _", ">": "grind_linarith", "==": "rfl"}
# What gives a sum or a product its sign. Those that Lean's library lacks take a line each.
_RULES = {
    ("add", ">="): "add_nonneg",
    ("add", ">"): "add_pos",
    ("add", "=="): "add_zero",
    ("multiply", ">="): "OrderedRing.mul_nonneg",
    ("multiply", ">"): "OrderedRing.mul_pos",
    ("multiply", "=="): "mul_zero",
    ("equality", ">="): "mul_null",
    ("equality", "=="): "mul_zero",
}
_HELPERS = {
    "add_nonneg": "0 ≤ x → 0 ≤ y → 0 ≤ x + y := by grind_linarith",
    "add_pos": "0 < x → 0 ≤ y → 0 < x + y := by grind_linarith",
    "add_zero": "x = 0 → y = 0 → x + y = 0 := by grind_linarith",
    "mul_zero": f"y = 0 → x * y = 0 := by simp +contextual [{_MUL_ZERO}]",
    "mul_null": f"y = 0 → 0 ≤ x * y := by simp +contextual [{_MUL_ZERO}]",
}
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


def _ordered(relation: Relation) -> tuple[Term, Term]:
    """The larger side, then the smaller."""
    lhs, op, rhs = relation
    return (lhs, rhs) if op == relation.sign else (rhs, lhs)


def _parts(step: Theorem) -> list[Theorem]:
    """The premises of a sum with a positive one first, or of a product with a zero one last."""
    if step.rule == "add":
        return sorted(step.premises, key=lambda part: part.relation.sign != ">")
    return sorted(step.premises, key=lambda part: part.relation.sign == "==")


def _bracketed(text: str, own: int, needed: int) -> str:
    return text if own >= needed else f"({text})"


def _indented(lines: Iterable[str]) -> list[str]:
    return ["  " + line for line in lines]


class _CalcWriter:
    """`names` are those of the hypotheses and the earlier lines; `used` are the ones cited."""

    def __init__(self, statement: LeanStatement) -> None:
        self.written = statement.written
        self.names = {each: statement.labels[each] for each in statement.given}
        self.used: set[Relation] = set()
        self.helpers: dict[str, None] = {}

    def cite(self, relation: Relation) -> str:
        self.used.add(relation)
        return self.names[relation]

    def _term(self, term: Term, binding: int) -> str:
        text = self.written.text(term)
        if term.kind == "add" or text.startswith("-"):
            return _bracketed(text, _SUM, binding)
        own = _POWER if term.kind == "pow" else _PRODUCT if " " in text else _ATOM
        return _bracketed(text, own, binding)

    def _difference(self, relation: Relation, binding: int = _SUM) -> str:
        larger, smaller = _ordered(relation)
        if smaller is ZERO:
            return self._term(larger, binding)
        text = f"{self._term(larger, _SUM)} - {self._term(smaller, _PRODUCT)}"
        return _bracketed(text, _SUM, binding)

    def _form(self, step: Theorem, binding: int = _SUM) -> str:
        """The expression whose sign the step gives, bracketed as its rules put it together."""
        if step.rule == "assume":
            return self._difference(step.relation, binding)
        if step.rule == "constant":
            return self._term(step.terms[0], binding)
        if step.rule == "square":
            return f"{self._term(step.terms[0], _ATOM)} ^ 2"
        own, operator = (_SUM, " + ") if step.rule == "add" else (_PRODUCT, " * ")
        parts = _parts(step)
        first = self._term(step.terms[0], own) if step.terms else self._form(parts.pop(0), own)
        text = operator.join([first, *(self._form(part, own + 1) for part in parts)])
        return _bracketed(text, own, binding)

    def _rule(self, step: Theorem, sign: str) -> str:
        rule = _RULES[step.rule, sign]
        if rule in _HELPERS:
            self.helpers[rule] = None
        return rule

    def _signed(self, relation: Relation) -> str:
        """The proof that a hypothesis or an earlier line has the sign of its difference."""
        name, plain = self.cite(relation), _ordered(relation)[1] is ZERO
        return name if plain else f"({_DIFFERENCE[relation.sign]}.mpr {name})"

    def _tactics(self, step: Theorem, sign: str) -> Iterator[str]:
        """What takes the step's form apart, and gives each piece its sign."""
        if step.rule == "assume":
            form = "{}" if step.relation.sign == sign else _WEAKER[step.relation.sign]
            yield "exact " + form.format(self._signed(step.relation))
        elif step.rule == "constant":
            yield _INTEGERS[sign]
        elif step.rule == "square":
            yield "exact OrderedRing.sq_nonneg"
        elif step.rule == "equality":
            yield f"exact {self._rule(step, sign)} {self._signed(step.premises[0].relation)}"
        else:
            yield "apply " + self._rule(step, sign)
            parts = _parts(step)
            if (step.rule, sign) == ("add", ">"):
                yield from self._tactics(parts.pop(0), sign)
                sign = ">="
            for part in parts[-1:] if (step.rule, sign) == ("multiply", "==") else parts:
                yield from self._tactics(part, sign)

    def _sign(self, step: Theorem, sign: str) -> list[str]:
        """Whole facts are tried before a form is taken apart, and arithmetic last."""
        tactics = sorted(
            dict.fromkeys(self._tactics(step, sign)),
            key=lambda tactic: (not tactic.startswith("exact"), not tactic.startswith("apply")),
        )
        if len(tactics) == 1:
            return tactics
        return ["repeat' with_reducible first", "| " + " | ".join(tactics)]

    def _ring(self, calculation: Calculation) -> str:
        """Beside a fraction, `grobner` would go on to compute with the equalities that it sees."""
        equalities = [each for each in self.names if each.sign == "=="]
        if equalities and calculation.has_fractions:
            return f"clear {' '.join(map(self.cite, equalities))}; grobner"
        return "grobner"

    def inverse(self, relation: Relation) -> str:
        positive = self.cite(Relation(relation.lhs.args[1], ">", ZERO))
        return f"Field.div_mul_cancel (Preorder.ne_of_gt {positive})"

    def proof(self, calculation: Calculation) -> list[str]:
        """The tactics that prove a calculation's goal."""
        goal, fact, multiplier, *_ = calculation
        sign, wanted = goal.sign, self._difference(goal)
        lines = [] if _ordered(goal)[1] is ZERO else [f"apply {_DIFFERENCE[sign]}.mp"]
        if multiplier:
            positive = [f"have positive : {_SIGNS['>'].format(self._form(multiplier))} := by"]
            lines[:0] = [*positive, *_indented(self._sign(multiplier, ">"))]
            lines += [_CANCEL[sign], *[f"rw [{_MUL_ZERO}]"] * (sign != "==")]
            wanted = f"{self._form(multiplier, _PRODUCT)} * {self._difference(goal, _POWER)}"
        form, signed = self._form(fact), self._sign(fact, sign)
        if form == wanted:
            return [*lines, *signed]
        ring = self._ring(calculation)
        if sign == "==":
            chain = [f"({wanted} : R) = {form} := by {ring}", "_ = 0 := by", *_indented(signed)]
        else:
            chain = [f"{_SIGNS[sign].format(form)} := by", *_indented(signed)]
            chain.append(f"_ = {wanted} := by {ring}")
        return [*lines, "calc", *_indented(chain)]


def short_theorem(statement: LeanStatement, name: str) -> str:
    """Raises TooLong if the proof has no short form."""
    writer, body = _CalcWriter(statement), list[str]()
    claims = [claim.relation for claim in statement.claims]

    def have(relation: Relation, proof: str) -> None:
        label = indexed("s", len(writer.names) - len(statement.given) + 1)
        body.append(f"have {label} : {statement.written.proposition(relation)} := {proof}")
        writer.names[relation] = label

    for calculation in calculations(statement):
        for each in calculation.inverses:
            if each not in writer.names:
                have(each, writer.inverse(each))
        lines = writer.proof(calculation)
        if [calculation.goal] == claims:
            body += lines
            break
        have(calculation.goal, "by")
        body += _indented(lines)
    else:
        cited = ", ".join(map(writer.cite, claims))
        body.append(f"exact ⟨{cited}⟩" if claims[1:] else f"exact {cited}")
    body[:0] = [f"have {rule} {{x y : R}} : {_HELPERS[rule]}" for rule in writer.helpers]
    head = statement.head(name, unused=set(statement.given) - writer.used)
    lines = [*head, *map(wrapped, _indented(with_typed_powers(body)))]
    return "\n".join(["open Lean.Grind in", *lines])
