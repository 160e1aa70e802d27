"""The argument of a derivation, as lines.

Squares, sums and products are folded into the identity that uses them, so a flat proof is one
line. Every line is true as it stands, given the hypotheses of its section.
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from sosproof.exact.rings import natural_order
from sosproof.export.identities import BUILDING_RULES, is_turned
from sosproof.export.text.evident import is_plainly_signed, known_signs
from sosproof.export.text.lines import Line, Part, conditions, lemma_line, provided, separated
from sosproof.export.text.marks import Cited, Side, holds, mark
from sosproof.export.text.shortening import joined, shortest, summands, width, with_orbit_sums
from sosproof.kernel.relations import Relation, implies, sides
from sosproof.kernel.terms import ZERO, Term, postorder, total, variables_of
from sosproof.kernel.theorem import Theorem

_RESTATED = 24  # characters: a longer fact is cited by its number
_MULTIPLES = 40  # characters: longer multiples of equalities are left to the full proof
_SHARED_SIZE = 30  # nodes: a larger sum or product that is used twice gets a line


def _is_routine(step: Theorem) -> bool:
    return step.rule == "lemma" and step.name == "routine"


def _is_contradiction(step: Theorem) -> bool:
    rules = [each.rule for each in step.premises]
    return (
        step.rule == "cases" and rules == ["assume", "absurd"] and step.relation in step.relations
    )


def _says(step: Theorem) -> object:
    """Steps that say the same are written once."""
    return step.conclusions, frozenset(step.hypotheses)


def _sets_a_variable(step: Theorem) -> bool:
    """Whether the step is a multiple of x = 0, which the reader can simply put in."""
    return step.rule == "equality" and step.premises[0].relation.difference.kind == "var"


def _unwrapped(step: Theorem, cited: Container[Theorem]) -> Theorem:
    """The step inside any that only name it or state its hypotheses."""
    while step.rule == "lemma" and len(step.premises) == 1:
        step = step.premises[0]
        if step in cited:
            break
    return step


def lemmas_of(steps: Sequence[Theorem]) -> list[Theorem]:
    """The steps that are named or substituted into."""
    general = {step.premises[0] for step in steps if step.rule == "substitute"}
    return [
        step
        for step in steps[: steps.index(_unwrapped(steps[-1], ()))]
        if step in general or (step.rule == "lemma" and step.name and not _is_routine(step))
    ]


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
    """How later lines write a step: its difference times the `multipliers` is `form`.

    `sources` are what they then cite, and `label` is the number of its own line, if it has one.
    """

    form: Term
    sources: tuple[Part, ...] = ()
    label: str = ""
    multipliers: tuple[Term, ...] = ()


def _using(sources: Iterable[Part], shown: Sequence[Term] = ()) -> list[Part]:
    """Cites the sources, but for those whose numbers stand in the formulas already."""
    seen = {leaf.value.label for leaf in variables_of(shown) if holds(leaf, Cited)}
    rest = [each for each in sources if not (isinstance(each, str) and each.strip("()") in seen)]
    return [", using ", *separated(dict.fromkeys(rest))] if rest else []


class _Section:
    """The proof of the claim, or of one lemma from the lemmas before it."""

    def __init__(
        self, root: Theorem, lemmas: Mapping[Theorem, int], numbers: Iterator[int], full: bool
    ) -> None:
        self.root, self.lemmas, self.numbers, self.full = root, lemmas, numbers, full
        self.given, self.signs = set(root.hypotheses), known_signs(root.hypotheses)
        own = variables_of(sides([*root.conclusions, *root.hypotheses]))
        self.variables = tuple(sorted(own, key=natural_order))
        self.last = _unwrapped(root, lemmas)
        self.steps = postorder([self.last], self.shown_premises)
        self.uses = Counter(each for step in self.steps for each in self.shown_premises(step))
        self.facts: dict[Theorem, _Fact] = {}
        self.lines: list[Line] = []
        self.said: dict[object, _Fact] = {}
        self.routine: list[Theorem] = []  # the facts of the last line, if it states routine ones

    def is_cited(self, step: Theorem) -> bool:
        return step is not self.root and step in self.lemmas

    def is_skipped(self, step: Theorem) -> bool:
        return _is_routine(step) and not self.full

    def is_evident(self, step: Theorem) -> bool:
        """Whether the step is a hypothesis rearranged, or plain from the signs of variables."""
        if self.full or step is self.last or not (step.rule == "rewrite" or _is_routine(step)):
            return False
        return step.premises[0].rule == "assume" or is_plainly_signed(step.relation, self.signs)

    def shown_premises(self, step: Theorem) -> Sequence[Theorem]:
        if self.is_cited(step) or self.is_skipped(step) or self.is_evident(step):
            return ()
        return step.premises[1].premises if _is_contradiction(step) else step.premises

    def is_identity(self, step: Theorem) -> bool:
        return step.rule in ("rewrite", "cancel") and bool(self.shown_premises(step))

    def write(self) -> list[Line]:
        # Two identities in a row need not show the polynomial between them.
        restated = [step.premises[0] for step in self.steps if self.is_identity(step)]
        passed = {step for step in restated if self.is_identity(step) and self.uses[step] == 1}
        for step in self.steps[:-1]:
            self.facts[step] = self.equated(step) if step in passed else self.fact(step)
        if not self.lines:
            return [Line("Proof:", [*self.reason(self.last), "."])]
        ending = Line("", ["So it holds", *self.because(self.last), "."])
        return [Line("Proof:", []), *self.lines, ending]

    def fact(self, step: Theorem) -> _Fact:
        """Give the step a line, if it needs one."""
        if self.is_cited(step):
            return self.cited(step, f"Lemma {self.lemmas[step]}")
        if step.rule == "assume" or self.is_evident(step):
            return _Fact(shortest(step.relation.difference))
        if self.is_skipped(step):
            return self.stated(step)
        if step.rule == "lemma":
            return self.facts[step.premises[0]]
        if step.rule in BUILDING_RULES:
            fact = self.folded(step)
            if self.uses[step] == 1 or fact.form.size <= _SHARED_SIZE:
                return fact
            relation = Relation(fact.form, step.relation.op, ZERO)
            return self.numbered(step, [relation, *_using(fact.sources, [fact.form])])
        if _says(step) not in self.said:
            is_goal = step.conclusions == self.root.conclusions and bool(self.extra(step))
            parts = ["it holds" if is_goal else step.relation, *self.because(step)]
            self.said[_says(step)] = self.numbered(step, parts)
        return self.said[_says(step)]

    def extra(self, step: Theorem) -> list[Relation]:
        return [each for each in step.hypotheses if each not in self.given]

    def numbered(self, step: Theorem, parts: list[Part], label: str = "") -> _Fact:
        label, self.routine = label or f"({next(self.numbers)})", []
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
        form = shortest(difference) if short else mark(Cited(label.strip("()")))
        return _Fact(form, (label,), label)

    def folded(self, step: Theorem) -> _Fact:
        if step.rule == "add":
            form = self.sum(step.premises)
        elif step.rule == "square":
            form = shortest(step.terms[0], 2)
        else:
            forms = [self.facts[premise].form for premise in step.premises]
            form = joined([*map(shortest, step.terms), *forms])
        return _Fact(form, self.sources(step.premises))

    def sum(self, steps: Iterable[Theorem]) -> Term:
        """Each fact keeps its brackets, so that its sign can be seen."""
        forms = [(self.facts[step].form, step.rule == "add") for step in steps]
        return total(x for form, opened in forms for x in (summands(form) if opened else [form]))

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
        """A sum without its terms that are zero, unless they are short or are the whole point."""
        fact = self.facts[step]
        terms = step.premises if step.rule == "add" and not fact.label else ()
        zero = [each for each in terms if each.relation.sign == "=="]
        if not zero or goal.relation.sign == "==":
            return fact
        if not all(map(_sets_a_variable, zero)) and width(self.sum(zero)) <= _MULTIPLES:
            return fact
        used = {h: None for each in zero for h in each.hypotheses if h.sign == "=="}
        short = sum(width(each.difference) for each in used) <= _MULTIPLES
        named: Iterable[Part] = used if short else ["the equalities"]
        # Two opposite inequalities, say, give an equality that is no hypothesis and has no line.
        if not used and not self.sources(zero):
            return fact
        return _Fact(self.sum(each for each in terms if each not in zero), (*fact.sources, *named))

    def because(self, step: Theorem) -> list[Part]:
        """The reason as the end of a sentence."""
        first, *rest = self.reason(step)
        if isinstance(first, str):
            return [", " + first[0].lower() + first[1:], *rest]
        return [", since ", first, *rest]

    def reason(self, step: Theorem) -> list[Part]:
        """Why the step holds: an identity, or words."""
        premises = self.shown_premises(step)
        if self.is_cited(step):
            return [f"By Lemma {self.lemmas[step]}"]
        if step.rule == "assume":
            return ["By hypothesis"]
        if step.rule in BUILDING_RULES:
            return ["Term by term", *_using(self.sources(premises))]
        if step.rule in ("rewrite", "cancel"):
            return self.identity(step)
        if step.rule == "substitute":
            return self.instance(step)
        if step.rule == "absurd" or _is_contradiction(step):
            return ["By the contradiction ", *self.grounds(premises)]
        if step.rule == "cases":
            return ["By the cases ", *self.grounds(premises)]
        return ["By ", *self.grounds(premises)]

    def identity(self, step: Theorem) -> list[Part]:
        fact = self.equated(step)
        multipliers = [with_orbit_sums(each, self.variables) for each in fact.multipliers]
        left = joined([*multipliers, _difference(step.relation)])
        right = with_orbit_sums(fact.form, self.variables)
        return [Relation(left, "==", right), *_using(fact.sources, [left, right])]

    def instance(self, step: Theorem) -> list[Part]:
        pairs = zip(step.terms[::2], step.terms[1::2])
        images = [Relation(x, ":=", image) for x, image in pairs if x is not image]
        place = [" at ", *separated(images)] if images else []
        lemma = f"By Lemma {self.lemmas[step.premises[0]]}"
        return [lemma, *place, *_using(self.sources(step.premises[1:]))]

    def grounds(self, steps: Iterable[Theorem]) -> list[Part]:
        """Each step's number if it has one, and otherwise the fact itself."""
        facts = [(self.facts[step], step.relation.sign) for step in steps]
        items = [fact.label or Relation(fact.form, sign, ZERO) for fact, sign in facts]
        sources = [part for fact, _ in facts if not fact.label for part in fact.sources]
        return [*separated(items, " and "), *_using(sources)]


def argument(theorem: Theorem, full: bool) -> list[Line]:
    """The lemmas with their proofs, then the proof of the theorem."""
    lemmas: dict[Theorem, int] = {}
    distinct: dict[object, tuple[Theorem, int]] = {}
    for step in lemmas_of(theorem.steps()):
        _, lemmas[step] = distinct.setdefault(_says(step), (step, len(distinct) + 1))
    lines, numbers = [], count(1)
    for lemma, number in distinct.values():
        lines += [
            lemma_line(lemma, f"Lemma {number}"),
            *_Section(lemma, lemmas, numbers, full).write(),
        ]
    first, *rest = _Section(theorem, lemmas, numbers, full).write()
    return [*lines, first._replace(head="Proof of the claim:") if lines else first, *rest]
