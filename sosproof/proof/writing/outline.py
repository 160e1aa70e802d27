"""The argument of a derivation, as sentences of words and formulas.

Squares, sums and products are folded into the identity that uses them, so a flat proof is one
line. Every line is true as it stands, given the hypotheses of its section.
"""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from sosproof.algebra.relations import Relation, sides
from sosproof.algebra.rings import natural_order
from sosproof.algebra.terms import ONE, ZERO, Term, postorder, subterms, total, variables_of
from sosproof.proof.identities import is_turned
from sosproof.proof.kernel import Theorem
from sosproof.proof.writing.marks import Cited, Side, mark
from sosproof.proof.writing.shortening import factored, joined, summands, width, with_orbit_sums

_FOLDED = ("constant", "square", "add", "multiply", "equality")
_RESTATED = 24  # characters: a longer fact is cited by its number
_MULTIPLES = 40  # characters: longer multiples of equalities are left to the full proof
_SHARED_SIZE = 30


class Name(NamedTuple):
    """The name of a lemma: text from outside."""

    text: str


class Code(NamedTuple):
    text: str


class Listed(NamedTuple):
    """`a, b, c > 0`."""

    variables: tuple[Term, ...]
    op: str
    bound: Term


Part = str | Name | Code | Listed | Relation


class Line(NamedTuple):
    """`head` is a word such as "Claim:", the number of a step in brackets, or empty."""

    head: str
    parts: Sequence[Part]


def separated(items: Iterable[Part], separator: str = ", ") -> list[Part]:
    return [part for item in items for part in (separator, item)][1:]


def _conditions(relations: Iterable[Relation]) -> list[Part]:
    """The relations, with those that bound variables alike as one."""
    groups: dict[object, list[Relation]] = {}
    for each in relations:
        bound = each.lhs.kind == "var" and each.rhs.kind == "const"
        groups.setdefault((each.op, each.rhs) if bound else each, []).append(each)
    items = [
        Listed(tuple(each.lhs for each in group), *group[0][1:]) if len(group) > 1 else group[0]
        for group in groups.values()
    ]
    return separated(items, "; ")


def statement(theorem: Theorem) -> list[Line]:
    given = [Line("Given:", _conditions(theorem.hypotheses))] if theorem.hypotheses else []
    return [*given, Line("Claim:", separated(theorem.conclusions, " and "))]


def lemma_line(theorem: Theorem, number: int) -> Line:
    name: list[Part] = ["(", Name(theorem.name), "): "] if theorem.name else []
    given = ["If ", *_conditions(theorem.hypotheses), ", then "] if theorem.hypotheses else []
    return Line(f"Lemma {number}" + ":" * (not name), [*name, *given, theorem.relation, "."])


def _is_routine(step: Theorem) -> bool:
    return step.rule == "lemma" and step.name == "routine"


def lemmas_of(steps: Sequence[Theorem]) -> list[Theorem]:
    """The steps that are named or substituted into."""
    general = {step.premises[0] for step in steps if step.rule == "substitute"}
    below = steps[: steps.index(_unwrapped(steps[-1], ()))]
    return [
        step
        for step in below
        if step in general or (step.rule == "lemma" and step.name and not _is_routine(step))
    ]


def _unwrapped(step: Theorem, cited: Container[Theorem]) -> Theorem:
    """The step inside any that only name it or state its hypotheses."""
    while step.rule == "lemma" and len(step.premises) == 1:
        step = step.premises[0]
        if step in cited:
            break
    return step


def _is_contradiction(step: Theorem) -> bool:
    rules = [each.rule for each in step.premises]
    return (
        step.rule == "cases" and rules == ["assume", "absurd"] and step.relation in step.relations
    )


def _difference(goal: Relation) -> Term:
    """The goal's difference, in words unless it is as short written out."""
    if goal.difference.size <= 3:
        return goal.difference
    lhs, rhs = (
        ZERO if side is ZERO else mark(Side(name))
        for side, name in ((goal.lhs, "LHS"), (goal.rhs, "RHS"))
    )
    return Relation(lhs, goal.op, rhs).difference


class _Fact(NamedTuple):
    """How later lines write a step's difference, and what they then cite for its sign."""

    form: Term
    sources: tuple[Part, ...] = ()
    label: str = ""


class _Section:
    """The proof of the claim, or of one lemma from the lemmas before it."""

    def __init__(self, root: Theorem, outline: "_Outline") -> None:
        self.root, self.outline, self.full = root, outline, outline.full
        self.given = set(root.hypotheses)
        self.variables = tuple(
            sorted(variables_of(sides([*root.conclusions, *root.hypotheses])), key=natural_order)
        )
        self.last = _unwrapped(root, outline.lemmas)
        self.steps = postorder([self.last], self.shown_premises)
        self.uses = Counter(p for step in self.steps for p in self.shown_premises(step))
        self.facts: dict[Theorem, _Fact] = {}
        self.lines: list[Line] = []

    def is_cited(self, step: Theorem) -> bool:
        return step is not self.root and step in self.outline.lemmas

    def is_skipped(self, step: Theorem) -> bool:
        return _is_routine(step) and not self.full

    def shown_premises(self, step: Theorem) -> Sequence[Theorem]:
        if self.is_cited(step) or self.is_skipped(step):
            return ()
        return step.premises[1].premises if _is_contradiction(step) else step.premises

    def write(self) -> list[Line]:
        restated = [
            step.premises[0]
            for step in self.steps
            if step.rule in ("rewrite", "cancel") and self.shown_premises(step)
        ]
        # Two identities in a row need not show the polynomial between them.
        passed = {
            step
            for step in restated
            if step.rule == "rewrite" and self.uses[step] == 1 and not self.is_cited(step)
        }
        for step in self.steps[:-1]:
            self.facts[step] = self.identity_side(step) if step in passed else self.fact(step)
        if not self.lines:
            return [Line("Proof:", [*self.reason(self.last), "."])]
        ending = Line("", ["So it holds", *self.because(self.last), "."])
        return [Line("Proof:", []), *self.lines, ending]

    def fact(self, step: Theorem) -> _Fact:
        """Give the step a line, if it needs one."""
        difference = step.relation.difference
        if self.is_cited(step):
            return self.cited(step, f"Lemma {self.outline.lemmas[step]}")
        if step.rule == "assume" or self.is_evident(step):
            return _Fact(factored(difference))
        if step.rule == "lemma" and not self.is_skipped(step):
            return self.facts[step.premises[0]]
        if step.rule in _FOLDED:
            fact = self.folded(step)
            if self.uses[step] == 1 or fact.form.size <= _SHARED_SIZE:
                return fact
            return self.numbered(step, [Relation(fact.form, step.relation.op, ZERO), *_by(fact)])
        return self.numbered(step, [step.relation, *self.because(step)])

    def is_evident(self, step: Theorem) -> bool:
        """Whether the step is a hypothesis rearranged, or plain from the signs of variables."""
        if self.full or step.relation.difference.size > _SHARED_SIZE * 4:
            return False
        if step.rule == "rewrite":
            return step.premises[0].rule == "assume"
        return self.is_skipped(step) and _is_plainly_signed(step.relation, self.given)

    def numbered(self, step: Theorem, parts: list[Part]) -> _Fact:
        self.outline.count += 1
        label = f"({self.outline.count})"
        extra = [each for each in step.hypotheses if each not in self.given]
        condition = ["If ", *_conditions(extra), ", then "] if extra else []
        self.lines.append(Line(label, [*condition, *parts, "."]))
        return self.cited(step, label)

    def cited(self, step: Theorem, label: str) -> _Fact:
        difference = step.relation.difference
        short = difference.size <= 2 * _RESTATED and width(difference) <= _RESTATED
        return _Fact(
            factored(difference) if short else mark(Cited(label.strip("()"))), (label,), label
        )

    def folded(self, step: Theorem) -> _Fact:
        forms = [self.facts[premise].form for premise in step.premises]
        if step.rule == "add":
            form = self.sum(step.premises)
        elif step.rule in ("multiply", "equality"):
            form = joined([*map(factored, step.terms), *forms])
        else:
            form = factored(step.terms[0], 2 if step.rule == "square" else 1)
        return _Fact(form, self.sources(step.premises))

    def sum(self, steps: Iterable[Theorem]) -> Term:
        """Each fact keeps its brackets, so that its sign can be seen."""
        forms = [(self.facts[step].form, step.rule == "add") for step in steps]
        return total(
            part for form, opened in forms for part in (summands(form) if opened else [form])
        )

    def sources(self, steps: Iterable[Theorem]) -> tuple[Part, ...]:
        return tuple(dict.fromkeys(label for step in steps for label in self.facts[step].sources))

    def identity_side(self, step: Theorem) -> _Fact:
        """What the difference of a `rewrite` equals, or that of a `cancel` times its multiplier."""
        premise = step.premises[0]
        form, sources, _ = self.facts[premise]
        if premise.rule == "add" and not self.full and premise.relation.sign != "==":
            form, sources, _ = self.without_multiples(premise)
        return _Fact(-form if is_turned(step) else form, sources)

    def without_multiples(self, step: Theorem) -> _Fact:
        """A sum without its terms that are zero, if they are long."""
        zero = [premise for premise in step.premises if premise.relation.sign == "=="]
        if not zero or width(total(self.facts[each].form for each in zero)) <= _MULTIPLES:
            return self.facts[step]
        form = self.sum(each for each in step.premises if each.relation.sign != "==")
        used = {h: None for each in zero for h in each.hypotheses if h.sign == "=="}
        short = 0 < sum(width(each.difference) for each in used) <= _MULTIPLES
        equalities: Iterable[Part] = used if short else ["the equalities"]
        return _Fact(form, (*self.sources(step.premises), *equalities))

    def because(self, step: Theorem) -> list[Part]:
        """The reason as the end of a sentence."""
        first, *rest = self.reason(step)
        if isinstance(first, str):
            return [", " + first[0].lower() + first[1:], *rest]
        return [", since ", first, *rest]

    def reason(self, step: Theorem) -> list[Part]:
        """Why the step holds: an identity, or words."""
        if self.is_cited(step):
            return [f"By Lemma {self.outline.lemmas[step]}"]
        if self.is_skipped(step):
            return ["By routine steps"]
        if step.rule == "assume":
            return ["By hypothesis"]
        if step.rule in _FOLDED:
            return ["Term by term", *_by(self.folded(step))]
        if step.rule in ("rewrite", "cancel"):
            return self.identity(step)
        if step.rule == "substitute":
            return self.instance(step)
        if step.rule == "absurd" or _is_contradiction(step):
            return ["By the contradiction ", *self.all_grounds(self.shown_premises(step))]
        if step.rule == "cases":
            return ["By cases on ", step.relations[0], ": ", *self.all_grounds(step.premises)]
        return ["By ", *self.all_grounds(step.premises)]

    def identity(self, step: Theorem) -> list[Part]:
        form, sources, _ = self.identity_side(step)
        others = step.premises[1:]
        multiplier = self.facts[others[0]].form if others else ONE
        left = joined([with_orbit_sums(multiplier, self.variables), _difference(step.relation)])
        right = with_orbit_sums(form, self.variables)
        sources = tuple(dict.fromkeys(sources + self.sources(others)))
        return [Relation(left, "==", right), *_by(_Fact(right, sources))]

    def instance(self, step: Theorem) -> list[Part]:
        pairs = zip(step.terms[::2], step.terms[1::2])
        images = [Relation(x, ":=", image) for x, image in pairs if x is not image]
        place = [" at ", *separated(images)] if images else []
        needs = self.sources(step.premises[1:])
        lemma = f"By Lemma {self.outline.lemmas[step.premises[0]]}"
        return [lemma, *place, *([", using ", *separated(needs)] if needs else [])]

    def all_grounds(self, steps: Sequence[Theorem]) -> list[Part]:
        return [part for step in steps for part in (" and ", *self.grounds(step))][1:]

    def grounds(self, step: Theorem) -> list[Part]:
        """The step's number if it has one, and otherwise the fact itself."""
        fact = self.facts[step]
        if fact.label:
            return [fact.label]
        return [Relation(fact.form, step.relation.sign, ZERO), *_by(fact)]


def _by(fact: _Fact) -> list[Part]:
    return [", using ", *separated(fact.sources)] if fact.sources else []


def _is_plainly_signed(fact: Relation, given: set[Relation]) -> bool:
    """Whether the fact is about sums and products of positive numbers, signed terms and squares."""
    signs = {each.difference: each.sign for each in given if each.sign in (">", ">=")}
    for term in subterms([fact.difference], signs):
        inner = [signs.get(arg) for arg in term.args]
        if term in signs or term.kind == "var":
            continue
        if term.kind == "const":
            signs.update({term: ">"} if term.value > 0 else {})
        elif all(inner):
            strict = ">" in inner if term.kind == "add" else ">=" not in inner
            signs[term] = ">" if strict else ">="
        elif term.kind == "pow" and term.value % 2 == 0:
            signs[term] = ">="
    sign = signs.get(fact.difference)
    return fact.sign != "==" and sign in (">", fact.sign)


class _Outline:
    def __init__(self, steps: Sequence[Theorem], full: bool) -> None:
        self.full, self.count = full, 0
        self.lemmas = {step: number for number, step in enumerate(lemmas_of(steps), 1)}


def argument(theorem: Theorem, full: bool) -> list[Line]:
    """The lemmas with their proofs, then the proof of the theorem."""
    outline, lines = _Outline(theorem.steps(), full), []
    for lemma, number in outline.lemmas.items():
        lines += [lemma_line(lemma, number), *_Section(lemma, outline).write()]
    last = _Section(theorem, outline).write()
    return lines + [last[0]._replace(head="Proof of the claim:") if lines else last[0], *last[1:]]
