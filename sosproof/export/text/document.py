"""A whole written proof: the statement, then the argument, or a summary of one too long."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sosproof.export.text.argument import argument, lemma_line
from sosproof.export.text.factoring import alphabetical
from sosproof.export.text.indices import index_ranges, without_shadowing
from sosproof.export.text.lines import Code, Line, Name, Part, relations_in, statement, terms_in
from sosproof.export.text.outline import Outline, title
from sosproof.export.text.placeholders import Abbreviation, Cited
from sosproof.kernel.relations import Relation, replace_in, sides
from sosproof.kernel.terms import (
    LOGICAL,
    ONE,
    Term,
    comparison,
    rebuild,
    subterms,
)
from sosproof.kernel.theorem import Theorem

# In nodes of a term as a tree, which take one or two characters each.
_WORTH_A_NAME, _MAX_STATEMENT = 40, 1500
_MAX_NESTING = 30
_MAX_LISTED_LEMMAS = 6
_STEP_SIZE = 4
_LEGEND = "[n] is the larger side of n minus the smaller."


def _abbreviated(lines: Sequence[Line]) -> Iterator[Line]:
    """The lines with a name, defined before its first use, for each long part that recurs."""
    roots = sides(relations_in(lines))
    order = subterms(roots)
    uses = Counter(roots + [arg for term in order for arg in term.args])
    short: dict[Term, Term] = {}
    nesting: dict[Term, int] = {}
    meaning: dict[Term, Term] = {}
    for term in order:
        new = rebuild(term.kind, term.value, [short[a] for a in term.args]) if term.args else term
        depth = max((nesting[arg] + 1 for arg in term.args), default=0)
        if (uses[term] > 1 and new.size >= _WORTH_A_NAME) or depth > _MAX_NESTING:
            indices, is_truth = tuple(sorted(term.free, key=alphabetical)), term.kind in LOGICAL
            name = Abbreviation(len(meaning) + 1, indices, is_truth).term
            # Only a truth value can stand under a connective.
            meaning[name], new, depth = new, comparison(name, "==", ONE) if is_truth else name, 0
        short[term], nesting[term] = new, depth
    defined = 0
    definitions = list(meaning.items())
    for line in lines:
        parts = [replace_in([p], short)[0] if isinstance(p, Relation) else p for p in line.parts]
        line = line._replace(parts=parts)
        needed = [t.value.number for t in terms_in([line]) if isinstance(t.value, Abbreviation)]
        for name, term in definitions[defined : max(needed, default=0)]:
            yield Line("", ["Let ", Relation(name, "==", term), "."])
            defined += 1
        yield line


def _size(lines: Sequence[Line]) -> int:
    terms = sides(relations_in(lines))
    return _STEP_SIZE * len(lines) + sum(term.size for term in terms) + _digits(subterms(terms))


def _digits(terms: Iterable[Term]) -> int:
    return sum(term.value.height_bits() // 5 for term in terms if term.kind == "const")


def _summary(outline: Outline, command: str) -> list[Line]:
    rules = Counter(step.rule for step in outline.steps)
    kinds = {
        "square": "squares",
        "rewrite": "identities",
        "substitute": "uses of lemmas",
        "cancel": "cancellations",
        "cases": "case splits",
        "logic": "steps of logic",
    }
    counts = ", ".join(f"{words}: {rules[rule]:,}" for rule, words in kinds.items() if rules[rule])
    named = {lemma.name: lemma for lemma in reversed(outline.lemmas) if title(lemma)}
    brief = [lemma for lemma in reversed(named.values()) if _size([lemma_line(lemma, "")]) < 200]
    size = f"{len(outline.steps):,} checked steps" + f" ({counts})" * bool(counts)
    parts: list[Part] = [f"Not shown: it has {size}. "]
    ideas = list(dict.fromkeys(outline.ideas.values()))[:_MAX_LISTED_LEMMAS]
    for k, idea in enumerate(ideas):
        parts += [", by " if k else "It goes by ", Name(idea), *[". "] * (idea == ideas[-1])]
    parts += ["To see it, call ", Code(command), "."]
    lemmas = [lemma_line(each, "Lemma") for each in brief[-_MAX_LISTED_LEMMAS:]]
    return [Line("Proof:", parts), *([Line("", ["Among its lemmas:"])] if lemmas else []), *lemmas]


def _is_surely_longer(steps: Sequence[Theorem], limit: int) -> bool:
    """A quick test, which spares a long proof the search for its shortest form."""
    lines = sum(step.rule in ("rewrite", "substitute") for step in steps)
    if len(steps) > limit or 3 * _STEP_SIZE * lines > limit:
        return True
    terms = subterms(term for step in steps if step.rule == "square" for term in step.terms)
    return sum(len(term.args) for term in terms) + _digits(terms) > 10 * limit


def _whole(theorem: Theorem, proof: list[Line]) -> list[Line]:
    """The user's statement stays as it was written, unless it is too long for that."""
    head = statement(theorem.conclusions, theorem.hypotheses)
    if _size(head) > _MAX_STATEMENT:
        lines = list(_abbreviated(head + proof))
        end = [line.head for line in lines].index("Claim:") + 1
        head, proof = lines[:end], lines[end:]
    else:
        proof = list(_abbreviated(proof))
    proof = without_shadowing(proof, head)
    return [*head, *index_ranges(head + proof), *proof]


def document(theorem: Theorem, limit: int | None, command: str) -> list[Line]:
    """The lines of a proof. With no `limit` on their size, every step is shown.

    `command` is what a summary tells its reader to call.
    """
    outline = Outline(theorem)
    if limit is not None and _is_surely_longer(outline.steps, limit):
        return _whole(theorem, _summary(outline, command))
    lines = _whole(theorem, argument(outline, full=limit is None))
    if limit is not None and _size(lines) > limit + _size(_whole(theorem, [])):
        return _whole(theorem, _summary(outline, command))
    if any(isinstance(term.value, Cited) for term in terms_in(lines)):
        lines.append(Line("", [_LEGEND]))
    return lines
