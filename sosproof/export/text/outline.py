"""Which steps of a derivation are lemmas, which carry an idea, and which are opened in place."""

from collections import Counter
from collections.abc import Container

from sosproof.kernel.relations import sides
from sosproof.kernel.terms import Term, variables_of
from sosproof.kernel.theorem import Theorem

_IDEA = "by "
_DEFINED = frozenset({"root", "abs", "min", "max", "sin", "cos", "algebraic"})


def is_routine(step: Theorem) -> bool:
    """Whether the search marked it as a side fact. That is a hint, and may be wrong."""
    return step.name == "routine"


def title(step: Theorem) -> str:
    """The name of a lemma, unless it only says how the lemma is proved."""
    is_titled = step.rule == "lemma" and not (is_routine(step) or step.name.startswith(_IDEA))
    return step.name if is_titled else ""


def unwrapped(step: Theorem, cited: Container[Theorem] = ()) -> Theorem:
    """The step inside any that only name it or state its hypotheses."""
    while step.rule == "lemma" and len(step.premises) == 1:
        step = step.premises[0]
        if step in cited:
            break
    return step


def says(step: Theorem) -> object:
    """Steps that say the same are written once."""
    return step.conclusions, frozenset(step.hypotheses)


def images(step: Theorem) -> dict[Term, Term]:
    """What a `substitute` or an `instance` changes."""
    return {x: image for x, image in zip(step.terms[::2], step.terms[1::2]) if x is not image}


def stated_variables(*steps: Theorem) -> list[Term]:
    return variables_of(sides(r for step in steps for r in (*step.conclusions, *step.hypotheses)))


class Outline:
    """`opened` are the substitutions that only name roots and the like: "Let r = √a".

    `lemmas` are the other steps that are substituted into, and those with a title.
    """

    def __init__(self, theorem: Theorem) -> None:
        self.theorem, self.steps = theorem, theorem.steps()
        uses = Counter(premise for step in self.steps for premise in step.premises)
        self.opened: set[Theorem] = set()
        general, inline = set(), set()
        taken = set(stated_variables(theorem))
        # From the claim down, so that no name is given again within its own scope.
        for step in reversed(self.steps):
            if step.rule == "substitute":
                lemma = step.premises[0]
                if uses[lemma] == 1 and self.only_names(step, taken):
                    self.opened.add(step)
                    inline.add(lemma)
                    taken.update(images(step))
                else:
                    general.add(lemma)
            if step in general or title(step):
                taken.update(stated_variables(step))
        self.lemmas = dict.fromkeys(
            step
            for step in self.steps[: self.steps.index(unwrapped(theorem))]
            if step in general or (title(step) and step not in inline)
        )
        self.ideas = {
            unwrapped(step): step.name.removeprefix(_IDEA)
            for step in self.steps
            if step.name and not is_routine(step) and (step in inline or not title(step))
        }

    @staticmethod
    def only_names(step: Theorem, taken: set[Term]) -> bool:
        moved = images(step)
        if not any(image.kinds & _DEFINED for image in moved.values()):
            return False
        others = {*stated_variables(step), *variables_of(moved.values())}
        fresh = all(x.kind == "var" and x not in taken and x not in others for x in moved)
        return fresh and not any(image.free for image in moved.values())
