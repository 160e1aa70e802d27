"""Norms and inner products, as sums over entries."""

from collections.abc import Collection, Sequence

from sosproof.errors import InputError
from sosproof.kernel.terms import ZERO, Term, Variable, postorder
from sosproof.syntax.drafts import (
    Node,
    Series,
    drafts_in,
    fresh,
    labels_in,
    node,
    rewritten,
    two_readings,
)
from sosproof.syntax.names import INDEX_LETTERS

_VECTOR_KINDS = ("inner", "norm")
_LINEAR_KINDS = ("add", "mul", "expectation")


def _linear_parts(each: Node) -> Sequence[Node]:
    return each.args if each.kind in _LINEAR_KINDS else ()


def _is_symbol(each: Node) -> bool:
    return each.kind in ("var", "at")


def _scalars(roots: Sequence[Node]) -> set[tuple[Variable, int]]:
    """The symbols that stand outside every norm and inner product, with their numbers of axes."""
    outside = postorder(roots, lambda each: () if each.kind in _VECTOR_KINDS else each.args)
    return {(each.value, len(each.args)) for each in outside if each.kind in ("var", "at", "entry")}


def _sure_vectors(expressions: Sequence[Node]) -> set[tuple[Variable, int]]:
    """The symbols that nothing else in their place could be the vector for."""

    def carriers(each: Node) -> Sequence[Node]:
        parts = [part for part in _linear_parts(each) if _is_symbol(part) or _linear_parts(part)]
        return parts if each.kind == "add" or len(parts) == 1 else ()

    return {(x.value, len(x.args)) for x in postorder(expressions, carriers) if _is_symbol(x)}


class _Vectors:
    def __init__(self, roots: Sequence[Node], known: Sequence[Term]) -> None:
        drafts = [draft for draft in drafts_in(roots) if draft.kind in _VECTOR_KINDS]
        self.scalars = _scalars([*roots, *known])
        self.vectors = _sure_vectors([arg for draft in drafts for arg in draft.args])
        self.vectors |= {(label, axes - 1) for label, axes in self.scalars if axes}

    def _entry(self, vector: Node, i: Term) -> Node:
        entries: dict[Node, Node] = {}  # for each part that is a vector
        for each in postorder([vector], _linear_parts):
            found = [part for part in _linear_parts(each) if part in entries]
            if _is_symbol(each) and (each.value, len(each.args)) in self.vectors:
                entries[each] = node("at", each.value, *each.args, i)
            elif found:
                self._check(each, found)
                entries[each] = node(each.kind, None, *(entries.get(x, x) for x in each.args))
        if vector not in entries and vector is not ZERO:
            raise InputError(
                "It is not clear which factor is the vector inside a norm or an inner product. "
                "Write the sum, such as Σ (t*x[i])^2."
            )
        return entries.get(vector, ZERO)

    def _check(self, each: Node, vectors: Collection[Node]) -> None:
        if len(vectors) != (len(each.args) if each.kind == "add" else 1):
            raise InputError(
                "Inside a norm or an inner product, each term must be one vector times numbers. "
                "Write the sum, such as Σ (x[i]*y[i] - 1)^2."
            )
        for factor in each.args:
            is_capital = factor.kind == "var" and factor.value.name[0].isupper()
            if is_capital and factor not in vectors and (factor.value, 0) not in self.scalars:
                name = factor.value.name
                raise two_readings(
                    f"{name} times a vector",
                    f"a matrix, as in Σ_j {name}[i, j]*x[j]",
                    "a number, which needs a lower-case name",
                )

    def as_sum(self, each: Node) -> Node:
        if each.kind not in _VECTOR_KINDS:
            return each
        (i,) = fresh(INDEX_LETTERS, labels_in([each]))
        entries = [self._entry(arg, i) for arg in each.args]
        if each.kind == "inner":
            body = node("mul", None, *entries)
        else:
            base = node("abs", None, *entries) if each.value % 2 else entries[0]
            body = node("pow", each.value, base)
        return node("series", Series("add", i.value, of_vector=True), body)


def without_vectors(roots: Sequence[Node], known: Sequence[Term]) -> list[Node]:
    return rewritten(roots, _Vectors(roots, known).as_sum)
