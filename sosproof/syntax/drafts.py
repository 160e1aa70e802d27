"""Drafts: what has been read of a term whose meaning depends on the rest of its problem.

The size of a free index, say, may be fixed by a sum in another hypothesis. Whatever needs no such
context is a term at once. Beside the kinds of term, a draft may be of these:

    kind         value             arguments
    at           the array         its positions
    kronecker                      two positions
    series       a `Series`        the body, then the two limits if they are written
    power                          the base, and an exponent that is not yet a number
    psd          the order         the entries of the matrix, by rows
    real                           a number, said to be real, which only names its variables
    orbit        an `Orbit`        the body
    inner                          two vectors
    norm         p                 a vector, of whose entries it is the sum of p-th powers
    expectation                    the body
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from sosproof.errors import InputError
from sosproof.kernel.terms import (
    KINDS,
    LOGICAL,
    MINUS_ONE,
    Term,
    Variable,
    postorder,
    variable,
)


class Draft:
    __slots__ = ("args", "kind", "value")

    def __init__(self, kind: str, value: Any, args: tuple["Node", ...]) -> None:
        self.kind, self.value, self.args = kind, value, args


Node: TypeAlias = Term | Draft


class Series(NamedTuple):
    """`fold` is "add" for a sum, or "mul". Norms and inner products are `of_vector`."""

    fold: str
    bound: Variable
    of_vector: bool = False


def node(kind: str, value: Any, *args: Node) -> Node:
    """A term if it can be one already, and otherwise a draft."""
    if kind in KINDS and Draft not in map(type, args):
        return KINDS[kind](value, *args)
    return Draft(kind, value, args)


def folded(kind: str, args: Sequence[Node]) -> Node:
    """The sum, product, "and", "or", "min" or "max" of the arguments.

    As in sympy, the last four neither nest nor repeat, so that a claim survives the trip there.
    """
    if kind not in ("add", "mul"):
        args = [
            *dict.fromkeys(x for arg in args for x in (arg.args if arg.kind == kind else [arg]))
        ]
    return args[0] if len(args) == 1 else node(kind, None, *args)


def negated(value: Node) -> Node:
    return node("mul", None, MINUS_ONE, value)


def raised(base: Node, exponent: Node) -> Node:
    """A rational power is a power of a root."""
    if exponent.kind != "const":
        return Draft("power", None, (base, exponent))
    top, bottom = int(exponent.value.p), int(exponent.value.q)
    return node("pow", top, base if bottom == 1 else node("root", bottom, base))


def equivalent(*truths: Node) -> Node:
    """Each implies the next, all the way round."""
    return folded("and", [node("implies", None, a, b) for a, b in zip(truths, truths[1:] + truths)])


def is_truth(value: Node) -> bool:
    return value.kind in LOGICAL or value.kind in ("psd", "real")


def conjuncts(truth: Node) -> list[Node]:
    parts = postorder([truth], lambda each: each.args if each.kind == "and" else ())
    return [part for part in parts if part.kind != "and"]


def nodes_in(roots: Iterable[Node]) -> list[Node]:
    """Each node once, after its arguments."""
    return postorder(roots, attrgetter("args"))


def drafts_in(roots: Iterable[Node]) -> list[Draft]:
    nodes = postorder(roots, lambda each: each.args if isinstance(each, Draft) else ())
    return [each for each in nodes if isinstance(each, Draft)]


def label_of(each: Node) -> Variable | None:
    """What names a variable, a size, an index or an array."""
    label = each.value.bound if each.kind == "series" else each.value
    return label if isinstance(label, Variable) else None


def labels_in(roots: Iterable[Node]) -> list[Variable]:
    return list(dict.fromkeys(filter(None, map(label_of, nodes_in(roots)))))


def rewritten(roots: Sequence[Node], rule: Callable[[Node], Node]) -> list[Node]:
    """The roots with `rule` applied to each node, once its arguments are rewritten."""
    new: dict[Node, Node] = {}
    for each in nodes_in(roots):
        args = tuple(new[arg] for arg in each.args)
        new[each] = rule(each if args == each.args else node(each.kind, each.value, *args))
    return [new[root] for root in roots]


def replaced(root: Node, images: Mapping[Node, Node]) -> Node:
    return rewritten([root], lambda each: images.get(each, each))[0]


def fresh(stems: Iterable[str], labels: Iterable[Variable], count: int = 1) -> list[Term]:
    """Variables named by the first stem that no label uses; several are numbered from 1."""
    taken = {label.name.rstrip("0123456789_") for label in labels}
    *others, last = stems
    while last in taken:
        last += "'"
    stem = next((stem for stem in others if stem not in taken), last)
    if count == 1:
        return [variable(stem)]
    return [variable(f"{stem}{k}") for k in range(1, count + 1)]


def two_readings(text: str, first: str, second: str) -> InputError:
    return InputError(f"{text} is ambiguous: it may mean {first}, or {second}. Write which.")
