"""Expressions that equal a term, but that Lean holds in another form.

Terms fold their constants and Lean's rules do not. Where the two part, an identity joins them, in
which the parts that they share stay unexpanded.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from sosproof.export.lean.expressions import Printer, is_negative, verbatim
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import Term, replace, subterms

Write = Callable[[Term], str]


class Shape(NamedTuple):
    """`text` writes the expression, given a way to write its `parts`.

    The `inner` terms are the values of its other nodes, which the identity has to look into.
    """

    text: Callable[[Write], str]
    parts: Sequence[Term]
    inner: Sequence[Term] = ()


def exactly(term: Term) -> Shape:
    return Shape(lambda write: write(term), [term])


def ordered(relation: Relation) -> tuple[Term, Term]:
    """The larger side, then the smaller."""
    lhs, op, rhs = relation
    return (lhs, rhs) if op == relation.sign else (rhs, lhs)


def written_difference(relation: Relation) -> Shape:
    larger, smaller = ordered(relation)
    return Shape(lambda write: f"({write(larger)}) - ({write(smaller)})", [larger, smaller])


def substituted(root: Term, images: Mapping[Term, Term]) -> Shape:
    """The term with its variables replaced, but no constant folded and no sign moved."""
    order = subterms([root])
    new = dict(zip(order, replace(order, images)))
    folded = {x for x, image in images.items() if image.kind == "const"}
    negative = {x for x, image in images.items() if is_negative(image)}
    changed: dict[Term, None] = {}
    for term in order:
        if any(
            a in folded or a in changed or (a in negative and term.kind == "add") for a in term.args
        ):
            changed[term] = None
    below = [arg for term in changed for arg in term.args] if changed else [root]
    kept = [term for term in below if term not in changed and term.kind != "const"]

    def text(write: Write) -> str:
        def leaf(term: Term) -> Term:
            if is_negative(term):
                return -verbatim(f"({write(new[term]).removeprefix('-')})")
            return verbatim(f"({write(new[term])})")

        return write(replace([root], {term: leaf(term) for term in kept})[0])

    # 1·x is x: such a node adds nothing to its argument, which may stay opaque.
    inner = [new[t] for t in changed if not any(new[t] is new[arg] for arg in t.args)]
    return Shape(text, [new[term] for term in kept], inner)


def identity(have: Shape, want: Shape, opaque: Iterable[Term], printer: Printer) -> str:
    """The arguments of `regroup`: what its variables stand for, and the two sides in them."""
    hidden = {term for term in opaque if term.kind != "const"}
    order = subterms([*have.parts, *want.parts], hidden)
    atoms = [term for term in order if term in hidden or term.kind == "var"]
    slots = {atom: verbatim(f"#{index}") for index, atom in enumerate(atoms)}
    slots = {atom: -slot if is_negative(atom) else slot for atom, slot in slots.items()}

    def write(term: Term) -> str:
        return printer.text(replace([term], slots)[0])

    values = ", ".join(f"⟪{printer.magnitude(atom)}⟫" for atom in atoms)
    return f"[{values}] ⟪{have.text(write)}⟫ ⟪{want.text(write)}⟫"
