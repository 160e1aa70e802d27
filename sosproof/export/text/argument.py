"""The argument of a derivation, as lines.

Squares, sums and products are folded into the identity that uses them, so a flat proof is one
line. Every line is true as it stands, given the hypotheses of its section.
"""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from sosproof.export.identities import BUILDING_RULES, is_turned
from sosproof.export.text.evident import is_triangular
from sosproof.export.text.factoring import factors_of, joined, shortest, summands, summed, width
from sosproof.export.text.lines import (
    Line,
    Name,
    Part,
    conditions,
    conjunction,
    provided,
    separated,
)
from sosproof.export.text.orbits import with_orbit_sums
from sosproof.export.text.outline import Outline, images, says, title
from sosproof.export.text.placeholders import Cited, OrbitSum, Side, written_parts
from sosproof.export.text.selection import Selection, is_contradiction, leaves
from sosproof.kernel.expansion import Budget
from sosproof.kernel.relations import Relation, implies
from sosproof.kernel.substitution import renamed
from sosproof.kernel.terms import ZERO, Term, is_variable, postorder, total
from sosproof.kernel.theorem import Theorem

_RESTATED = 24  # characters: a longer fact is cited by its number
_MULTIPLES = 40  # characters: longer multiples of equalities are left out, if division finds them
_SHARED_SIZE = 30  # nodes: a larger sum or product that is used twice gets a line
_FOLDED = (*BUILDING_RULES, "sum")


def _sets_a_variable(step: Theorem) -> bool:
    """Whether the step is a multiple of x = 0, which the reader can simply put in."""
    return step.rule == "equality" and is_variable(step.premises[0].relation.difference)


def _only_weakens(step: Theorem) -> bool:
    """Whether it gives p ≠ 0 from p > 0, for a short p."""
    if step.rule != "rewrite" or step.relation.sign != "!=":
        return False
    fact = step.premises[0].relation
    is_short = max(width(each.difference) for each in (fact, step.relation)) <= _MULTIPLES
    return fact.sign == ">" and is_short and not is_turned(step)


def _place(step: Theorem, op: str) -> list[Part]:
    return separated(Relation(x, op, image) for x, image in images(step).items())


def _labels(terms: Sequence[Term]) -> set[str]:
    """The steps whose numbers stand in the terms."""
    return {t.value.label for t in postorder(terms, written_parts) if isinstance(t.value, Cited)}


def _continued(reason: list[Part]) -> list[Part]:
    """A reason in the middle of a sentence."""
    first, *rest = reason
    return [first[0].lower() + first[1:] if isinstance(first, str) else first, *rest]


def _because(reason: list[Part]) -> list[Part]:
    return [", " if isinstance(reason[0], str) else ", since ", *_continued(reason)]


def _difference(goal: Relation) -> Term:
    """The goal's difference, in words unless it is as short written out."""
    if goal.difference.size <= 3:
        return goal.difference
    lhs, rhs = (
        ZERO if side is ZERO else Side(name).term
        for side, name in ((goal.lhs, "LHS"), (goal.rhs, "RHS"))
    )
    return Relation(lhs, goal.op, rhs).difference


class _Fact(NamedTuple):
    """How later lines write a step: its difference times the `multipliers` is `form`.

    `sources` are what they then cite, and `label` is the number of its own line, if it has one.
    """

    form: Term
    sources: tuple[Part, ...] = ()
    label: str = ""
    multipliers: tuple[Term, ...] = ()


def _using(sources: Iterable[Part], shown: Sequence[Term] = ()) -> list[Part]:
    """Cites the sources, but for those whose numbers stand in the formulas already."""
    seen = _labels(shown)
    rest = [each for each in sources if not (isinstance(each, str) and each.strip("()") in seen)]
    return [", using ", *separated(dict.fromkeys(rest))] if rest else []


class _Numbering:
    """The numbers of the lines, and of those lemmas that some shown step needs."""

    def __init__(self, outline: Outline, full: bool) -> None:
        self.lines = count(1)
        roots = [outline.theorem] if outline.lemmas else []
        needed = set(postorder(roots, lambda root: Selection(root, outline, full).needs()))
        self.distinct: dict[object, tuple[Theorem, str]] = {}
        for lemma in filter(needed.__contains__, outline.lemmas):
            self.distinct.setdefault(says(lemma), (lemma, f"Lemma {len(self.distinct) + 1}"))

    def of(self, lemma: Theorem) -> str:
        return self.distinct[says(lemma)][1]


class _Section(Selection):
    """The lines that prove the claim or one lemma."""

    def __init__(self, root: Theorem, outline: Outline, full: bool, numbers: _Numbering) -> None:
        super().__init__(root, outline, full)
        self.numbers = numbers
        self.goal = root.conclusions  # what "it holds" means
        self.case: list[Relation] = []  # what every line assumes beyond the hypotheses
        self.facts: dict[Theorem, _Fact] = {}
        self.lines: list[Line] = []
        self.said: dict[object, _Fact] = {}
        self.routine: list[Theorem] = []  # the facts of the last line, if it states routine ones

    def conclude(self) -> list[Part]:
        """Write the lines that come before the last step, and return its reason."""
        # Two identities in a row need not show the polynomial between them.
        restated = [step.premises[0] for step in self.steps if self.is_identity(step)]
        passed = {step for step in restated if self.is_identity(step) and self.uses[step] == 1}
        sums = [self.cyclic_sums(step.premises) for step in self.steps if step.rule == "add"]
        rotated = {step: lemma for each in sums for lemma in each for step in each[lemma]}
        for step in self.steps[:-1]:
            if step in rotated:
                self.facts[step] = self.fact(rotated[step])
            elif step in passed and self.is_anonymous(step):
                self.facts[step] = self.equated(step)
            else:
                self.facts[step] = self.fact(step)
        return self.reason(self.last)

    def write(self) -> list[Line]:
        reason = self.conclude()
        is_long = any(line.head for line in self.lines)
        ending = ["So it holds", *_because(reason)] if is_long else reason
        lines = [*self.lines, Line("", [*ending, "."])]
        if lines[0].head:
            return [Line("Proof:", []), *lines]
        return [lines[0]._replace(head="Proof:"), *lines[1:]]

    def fact(self, step: Theorem) -> _Fact:
        """Give the step a line, if it needs one."""
        if self.is_cited(step):
            return self.cited(step, self.numbers.of(step))
        if step.rule == "assume" or self.is_evident(step):
            return _Fact(shortest(step.relation.difference))
        if self.is_skipped(step):
            return self.stated(step)
        if not self.is_anonymous(step):
            return self.argued(step)
        if step.rule == "lemma" or _only_weakens(step):
            return self.facts[step.premises[0]]
        if step.rule == "define" and not self.full:
            return _Fact(shortest(step.relation.difference), self.sources(step.premises))
        if step.rule == "instance" and not _labels([(fact := self.facts[step.premises[0]]).form]):
            return _Fact(renamed([fact.form], images(step), Budget())[0], fact.sources)
        if step.rule in _FOLDED:
            fact = self.folded(step)
            if self.uses[step] == 1 or fact.form.size <= _SHARED_SIZE:
                return fact
            relation = Relation(fact.form, step.relation.op, ZERO)
            return self.numbered(step, [relation, *_using(fact.sources, [fact.form])])
        return self.argued(step)

    def argued(self, step: Theorem) -> _Fact:
        if says(step) not in self.said:
            is_goal = step.conclusions == self.goal and bool(self.extra(step))
            parts = ["it holds" if is_goal else step.relation, *_because(self.reason(step))]
            self.said[says(step)] = self.numbered(step, parts)
        return self.said[says(step)]

    def extra(self, step: Theorem) -> list[Relation]:
        return self.case + [each for each in step.hypotheses if each not in self.given]

    def numbered(self, step: Theorem, parts: list[Part], label: str = "") -> _Fact:
        label, self.routine = label or f"({next(self.numbers.lines)})", []
        self.lines.append(Line(label, [*provided(self.extra(step)), *parts, "."]))
        return self.cited(step, label)

    def stated(self, step: Theorem) -> _Fact:
        """Routine facts in a row share a line, which leaves out any that another implies."""
        joins = self.routine and self.extra(step) == self.extra(self.routine[0])
        group, label = (self.routine, self.lines.pop().head) if joins else ([], "")
        new = step.relation
        if not any(
            old.relation.difference is new.difference and implies(old.relation.sign, new.sign)
            for old in group
        ):
            group.append(step)
        parts = [*conditions(each.relation for each in group), ", routinely"]
        label, self.routine = self.numbered(step, parts, label).label, group
        return _Fact(shortest(new.difference), (label,), label)

    def cited(self, step: Theorem, label: str) -> _Fact:
        difference = step.relation.difference
        short = difference.size <= 2 * _RESTATED and width(difference) <= _RESTATED
        form = shortest(difference) if short else Cited(label.strip("()")).term
        return _Fact(form, (label,), label)

    def folded(self, step: Theorem) -> _Fact:
        if step.rule == "add":
            form = self.sum(step.premises)
        elif step.rule == "square":
            form = shortest(step.terms[0], 2)
        elif step.rule == "sum":
            form = summed(self.facts[step.premises[0]].form, step.terms[0])
        else:
            forms = [self.facts[premise].form for premise in step.premises]
            form = joined([*(x for term in step.terms for x in factors_of(shortest(term))), *forms])
        return _Fact(form, self.sources(step.premises))

    def sum(self, steps: Sequence[Theorem]) -> Term:
        """Each fact keeps its brackets, so that its sign can be seen."""
        cyclic = self.cyclic_sums(steps)
        rotated = {step for each in cyclic.values() for step in each}
        terms = [OrbitSum("cyc", (), self.facts[lemma].form).term for lemma in cyclic]
        for step in (step for step in steps if step not in rotated):
            form = self.facts[step].form
            terms += summands(form) if step.rule == "add" else [form]
        return total(terms)

    def sources(self, steps: Iterable[Theorem]) -> tuple[Part, ...]:
        return tuple(dict.fromkeys(part for step in steps for part in self.facts[step].sources))

    def equated(self, step: Theorem) -> _Fact:
        """The other side of the identity behind a `rewrite` or a `cancel`."""
        premise, *others = step.premises
        fact = self.facts[premise] if self.full else self.without_multiples(premise, step)
        return _Fact(
            -fact.form if is_turned(step) else fact.form,
            fact.sources + self.sources(others),
            multipliers=fact.multipliers + tuple(self.facts[each].form for each in others[:1]),
        )

    def without_multiples(self, step: Theorem, goal: Theorem) -> _Fact:
        """A sum without its terms that are zero, if they are long and a reader can find them."""
        fact = self.facts[step]
        terms = step.premises if step.rule == "add" and not fact.label else ()
        zero = [each for each in terms if each.relation.sign == "=="]
        if not zero or goal.relation.sign == "==":
            return fact
        if not all(map(_sets_a_variable, zero)) and width(self.sum(zero)) <= _MULTIPLES:
            return fact
        parts = leaves(zero, lambda each: each.rule in _FOLDED and not self.facts[each].label)
        used = {each.relation: each for each in parts if each.relation.sign == "=="}
        if not used or not is_triangular(used):
            return fact
        named: list[Part] = [r for r, each in used.items() if not self.facts[each].label]
        if sum(width(each.difference) for each in used) > _MULTIPLES and self.given >= used.keys():
            named = ["division by the equalities"]
        return _Fact(
            self.sum([each for each in terms if each not in zero]), (*fact.sources, *named)
        )

    def reason(self, step: Theorem) -> list[Part]:
        """Why the step holds: its idea if it has one, then an identity or words."""
        if self.is_cited(step):
            return [f"By {self.numbers.of(step)}"]
        if idea := self.outline.ideas.get(step):
            return ["By ", Name(idea), ": ", *_continued(self.derivation(step))]
        return self.derivation(step)

    def derivation(self, step: Theorem) -> list[Part]:
        premises = self.shown_premises(step)
        match step.rule:
            case "assume":
                return ["By hypothesis"]
            case _ if self.is_evident(step):
                return ["Plainly"]
            case "define":
                return ["By definition", *_using(self.sources(premises))]
            case rule if rule in _FOLDED:
                return ["Term by term", *_using(self.sources(premises))]
            case "rewrite" | "cancel":
                return self.identity(step)
            case "substitute":
                return self.opened(step) if step in self.outline.opened else self.applied(step)
            case "instance":
                return ["By ", *self.grounds(premises), " at ", *_place(step, ":=")]
            case "cases" if not is_contradiction(step):
                labels = [self.facts[each].label or self.argued(each).label for each in premises]
                *others, last = sorted(set(labels), key=lambda label: (len(label), label))
                return [f"By the cases {', '.join(others)} and {last}" if others else f"By {last}"]
            case "absurd" | "cases":
                return ["By the contradiction ", *self.grounds(premises)]
            case "logic":
                return ["By logic", *[" from "] * bool(premises), *self.grounds(premises)]
            case "strict" | "lemma":
                return ["By ", *self.grounds(premises)]
        raise NotImplementedError(f"There are no words for the rule {step.rule}.")

    def identity(self, step: Theorem) -> list[Part]:
        fact = self.equated(step)
        multipliers = [with_orbit_sums(each, self.variables) for each in fact.multipliers]
        left = joined([*multipliers, _difference(step.relation)])
        right = with_orbit_sums(fact.form, self.variables)
        return [Relation(left, "==", right), *_using(fact.sources, [left, right])]

    def applied(self, step: Theorem) -> list[Part]:
        lemma, moved = self.numbers.of(step.premises[0]), images(step)
        using = _using(self.sources(step.premises[1:]))
        if not moved:
            return [f"By {lemma}", *using]
        if set(moved) == set(moved.values()):
            return [f"By symmetry from {lemma}", *using]
        return [f"By {lemma} at ", *_place(step, ":="), *using]

    def opened(self, step: Theorem) -> list[Part]:
        """Names the images, and goes on with the lemma's own proof."""
        inner = _Section(step.premises[0], self.outline, self.full, self.numbers)
        inner.variables, inner.case = (), self.extra(step)
        inner.goal = inner.goal if step.conclusions == self.goal else ()
        reason = inner.conclude()
        names = ["Let ", *_place(step, "=="), *_using(self.sources(step.premises[1:])), "."]
        self.lines += [Line("", names), *inner.lines]
        self.routine = []
        return reason

    def grounds(self, steps: Sequence[Theorem]) -> list[Part]:
        """Each step's number if it has one, and otherwise the fact itself."""
        items: list[Part] = []
        for step in steps:
            built = Relation(self.facts[step].form, step.relation.sign, ZERO)
            items.append(
                self.facts[step].label or (built if step.rule in _FOLDED else step.relation)
            )
        unlabelled = [step for step in steps if not self.facts[step].label]
        return [*conjunction(items), *_using(self.sources(unlabelled))]


def lemma_line(lemma: Theorem, head: str) -> Line:
    name: list[Part] = ["(", Name(lemma.name), "): "] if title(lemma) else []
    parts = [*name, *provided(lemma.hypotheses), lemma.relation, "."]
    return Line(head + ":" * (not name), parts)


def argument(outline: Outline, full: bool) -> list[Line]:
    """The lemmas with their proofs, then the proof of the theorem."""
    lines, numbers = [], _Numbering(outline, full)
    for lemma, label in numbers.distinct.values():
        lines += [lemma_line(lemma, label), *_Section(lemma, outline, full, numbers).write()]
    first, *rest = _Section(outline.theorem, outline, full, numbers).write()
    return [*lines, first._replace(head="Proof of the claim:") if lines else first, *rest]
