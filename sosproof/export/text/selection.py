"""Which steps of one proof are shown, and which a reader is left to see."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from sosproof.export.text.evident import is_plainly_signed, is_small, known_signs
from sosproof.export.text.factoring import alphabetical
from sosproof.export.text.outline import Outline, images, is_routine, stated_variables, unwrapped
from sosproof.kernel.terms import postorder
from sosproof.kernel.theorem import Theorem


def is_contradiction(step: Theorem) -> bool:
    rules = [each.rule for each in step.premises]
    return (
        step.rule == "cases" and rules == ["assume", "absurd"] and step.relation in step.relations
    )


def leaves(steps: Sequence[Theorem], is_inner: Callable[[Theorem], bool]) -> list[Theorem]:
    """The nearest steps, among these and below them, that are not inner ones."""
    below = postorder(steps, lambda step: step.premises if is_inner(step) else ())
    return [step for step in below if not is_inner(step)]


def _is_alternative(step: Theorem) -> bool:
    """Whether the step concludes an "or" from one of its parts."""
    if step.rule != "logic" or len(step.premises) != 1 or not step.relation.is_formula:
        return False
    connective, parts = step.relation.parts()
    return connective == "or" and step.premises[0].relation in parts


class Selection:
    """The steps that prove the claim or one lemma, down to the lemmas before it."""

    def __init__(self, root: Theorem, outline: Outline, full: bool) -> None:
        self.root, self.outline, self.full = root, outline, full
        self.given = set(root.hypotheses)
        self.variables = tuple(sorted(stated_variables(root), key=alphabetical))
        self.last = unwrapped(root, outline.lemmas)
        self.shown_premises = cache(self._shown_premises)
        self.steps = postorder([self.last], self.shown_premises)
        self.uses = Counter(each for step in self.steps for each in self.shown_premises(step))

    def is_cited(self, step: Theorem) -> bool:
        return step is not self.root and step in self.outline.lemmas

    def is_anonymous(self, step: Theorem) -> bool:
        return not self.is_cited(step) and step not in self.outline.ideas

    def is_skipped(self, step: Theorem) -> bool:
        """Whether it is stated without its steps."""
        return is_routine(step) and not self.full and step is not self.last and is_small(step)

    def is_evident(self, step: Theorem) -> bool:
        """Whether it is a short hypothesis in other words, or plain from the signs of variables."""
        if self.full or step is self.last or not self.is_anonymous(step):
            return False
        if step.rule not in ("rewrite", "strict", "logic", "substitute") and not is_routine(step):
            return False
        is_direct = all(each.rule in ("assume", "define") for each in step.premises)
        signs = known_signs([*self.root.hypotheses, *step.hypotheses])
        return is_plainly_signed(step.relation, signs) or (is_direct and is_small(step))

    def _is_split(self, step: Theorem) -> bool:
        """Whether a list of cases can take the step's premises in its place."""
        is_inner = step.rule in ("cases", "absurd", "lemma") and not is_contradiction(step)
        is_plain = self.is_anonymous(step) and not self.is_skipped(step)
        return is_plain and (is_inner or _is_alternative(step))

    def _shown_premises(self, step: Theorem) -> Sequence[Theorem]:
        if self.is_cited(step) or self.is_skipped(step) or self.is_evident(step):
            return ()
        if is_contradiction(step):
            return step.premises[1].premises
        if step.rule == "cases":
            return leaves(step.premises, self._is_split)
        if step.rule == "logic" and not self.full:
            return leaves(step.premises, lambda x: x.rule == "logic" and self.is_anonymous(x))
        return step.premises[step in self.outline.opened :]

    def is_identity(self, step: Theorem) -> bool:
        return step.rule in ("rewrite", "cancel") and bool(self.shown_premises(step))

    def needs(self) -> list[Theorem]:
        """The lemmas that it cites or opens."""
        opened = [s for s in self.steps if s in self.outline.opened and not self.is_evident(s)]
        return [*filter(self.is_cited, self.steps), *(step.premises[0] for step in opened)]

    def _only_renames(self, step: Theorem) -> bool:
        """Whether it is a lemma at other variables, with nothing to show of its hypotheses."""
        if step.rule != "substitute" or step in self.outline.opened or self.uses[step] > 1:
            return False
        is_plain = all(x.rule == "assume" or self.is_evident(x) for x in step.premises[1:])
        return is_plain and self.is_anonymous(step) and images(step).keys() <= set(self.variables)

    def cyclic_sums(self, terms: Sequence[Theorem]) -> dict[Theorem, list[Theorem]]:
        """Each lemma whose rotations all occur once among the terms, with those terms."""
        xs, found = self.variables, defaultdict(list)
        for step in terms:
            if self.is_cited(step):
                found[step].append((xs, step))
            elif self._only_renames(step):
                found[step.premises[0]].append((tuple(images(step).get(x, x) for x in xs), step))
        return {
            lemma: [step for _, step in each]
            for lemma, each in found.items()
            if len(each) == len(xs) > 1
            and lemma.relation.sign != "=="
            and {order for order, _ in each} == {xs[k:] + xs[:k] for k in range(len(xs))}
        }
