"""From drafts to terms: indices get their sizes, and what has a numeric size is written out."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from sosproof.errors import InputError
from sosproof.kernel.terms import (
    ONE,
    ZERO,
    Term,
    Variable,
    delta,
    entry,
    index,
    number,
    postorder,
    rebuild,
    replace,
    subterms,
    summation,
    variable,
    variables_of,
)
from sosproof.syntax.drafts import Draft, Node, raised
from sosproof.syntax.printing import show
from sosproof.syntax.sums.axes import Axes, Axis, axes_of

MAX_WRITTEN_OUT = 2_000_000  # nodes

Scope = tuple[tuple[Term, Term], ...]  # the value of each index: a number, or an index term
Place = tuple[Node, Scope]


def _is_integer(term: Term) -> bool:
    return term.kind == "const" and term.value.q == 1


class _Writer:
    def __init__(self, axes: Axes) -> None:
        self.axes = axes
        self.left = MAX_WRITTEN_OUT
        self.positions: dict[Axis, set[int]] = defaultdict(set)

    def spend(self, nodes: int) -> None:
        self.left -= nodes
        if self.left < 0:
            raise InputError(f"Written out, it is past the limit of {MAX_WRITTEN_OUT:,} parts.")

    def term(self, root: Node, scope: Scope, survey: bool = False) -> Term:
        """A `survey` only notes the numeric positions, and lets an index stay without a value."""
        sizes = tuple((variable(label), size) for label, size in self.axes.sizes.items())
        below: dict[Place, list[Place]] = {}

        def children(place: Place) -> list[Place]:
            below[place] = self._children(*place)
            self.spend(len(below[place]))
            return below[place]

        done: dict[Place, Term] = {}
        for place in postorder([(root, sizes + scope)], children):
            each, args = place[0], [done[child] for child in below[place]]
            if isinstance(each, Term):
                done[place] = self._filled(each, place[1])
            elif each.kind in ("at", "kronecker"):
                done[place] = self._positioned(each, args, survey)
            else:
                done[place] = self._built(each, args)
        return done[root, sizes + scope]

    def _filled(self, term: Term, scope: Scope) -> Term:
        if not term.args:
            return dict(scope).get(term, term)
        return replace([term], dict(scope))[0]

    def _bound(self, series: Node) -> Term:
        label = series.value.bound
        return index(label, self.axes.size_or_default(series, label))

    def _children(self, each: Node, scope: Scope) -> list[Place]:
        if isinstance(each, Term):
            return []
        if each.kind != "series":
            return [(arg, scope) for arg in each.args]
        symbolic = self.axes.is_symbolic(each)
        values = [self._bound(each)] if symbolic else map(number, self._range(each, scope))
        key = variable(each.value.bound)
        return [(each.args[0], (*scope, (key, value))) for value in values]

    def _range(self, series: Node, scope: Scope) -> range:
        low, high = (self.term(limit, scope) for limit in series.args[1:])
        if not (_is_integer(low) and _is_integer(high)):
            raise InputError(
                f"A sum from {show(low)} to {show(high)} is not supported. A sum runs between two "
                "integers, or from 1 to a symbol such as n."
            )
        first, last = int(low.value), int(high.value)
        if last < first - 1:  # sympy takes it for the negative of a sum, and most people for 0
            raise InputError(f"The limits of a sum, {show(low)} and {show(high)}, are reversed.")
        self.spend(last - first + 1)
        return range(first, last + 1)

    def _built(self, draft: Draft, args: list[Term]) -> Term:
        if draft.kind == "power":
            if isinstance(power := raised(*args), Term):
                return power
            raise InputError(
                f"The exponent {show(args[1])} is not supported: an exponent is a rational number."
            )
        if draft.kind != "series":
            return rebuild(draft.kind, draft.value, args)
        if not self.axes.is_symbolic(draft):
            return rebuild(draft.value.fold, None, args)
        if draft.value.fold == "mul":
            raise InputError("A product of symbolic size is not supported. Give it a numeric size.")
        return summation(args[0], self._bound(draft))

    def _positioned(self, draft: Draft, args: list[Term], survey: bool) -> Term:
        name = draft.value.name if draft.kind == "at" else "KroneckerDelta"
        for axis, position in zip(axes_of(draft), args):
            size = self.axes.size(axis)
            if _is_integer(position) and (size is None or position is ONE):
                self.positions[self.axes.find(axis)].add(int(position.value))
            elif _is_integer(position) and size is not None:
                raise InputError(
                    f"{name} need not have an entry {show(position)}, since its size {show(size)} "
                    "is any integer from 1 up. Give it a numeric size, or use an index."
                )
            elif survey:
                return variable(name)
            elif position.kind != "index":
                raise InputError(
                    f"{name} is taken at {show(position)}, which is not supported. A position is "
                    "an integer, or an index by itself. For a product, write a *."
                )
        if draft.kind == "at":
            return entry(draft.value, *args)
        if all(map(_is_integer, args)):
            return ONE if args[0] is args[1] else ZERO
        return delta(*args)

    def _values(self, label: Variable, axis: Axis, is_assumed: bool) -> list[Term]:
        """What a free index stands for: itself, or each position of an axis of numeric size."""
        positions = self.positions[self.axes.find(axis)]
        if self.axes.size(axis) is None and self.axes.is_written_out(axis):
            return [number(k) for k in sorted(positions)]
        if self.axes.size(axis) is not None or positions <= {1}:
            return [index(label, self.axes.size_or_default(axis, label))]
        if not is_assumed:
            raise InputError(
                f"Nothing says how far the index {label.name} runs. Write each entry out."
            )
        return [number(k) for k in sorted(positions)]

    def instances(self, root: Node, is_assumed: bool) -> list[Term]:
        """The root at each value of its free indices that keeps its entries on their axes."""
        free = self.axes.free[root]
        values = [self._values(label, axis, is_assumed) for label, axis in free.items()]
        numeric = {self.axes.find(axis) for axis in free.values() if not self.axes.size(axis)}
        allowed = {axis: frozenset(self.positions[axis]) for axis in numeric}
        self.spend(math.prod(map(len, values)))
        scopes = (tuple(zip(map(variable, free), each)) for each in itertools.product(*values))
        terms = [self.term(root, scope) for scope in scopes]
        self.positions.update({axis: set(places) for axis, places in allowed.items()})
        return [term for term in terms if self._is_inside(term, allowed)] if allowed else terms

    def _is_inside(self, term: Term, allowed: dict[Axis, frozenset[int]]) -> bool:
        return all(
            int(position.value) in allowed[found]
            for each in subterms([term])
            if each.kind == "entry"
            for axis, position in zip(axes_of(each), each.args)
            if (found := self.axes.find(axis)) in allowed
        )


def _known_indices(known: Sequence[Term]) -> Scope:
    """The indices that a name means by itself: a free one before a bound one."""
    nodes = subterms(known)
    indices = [term for term in nodes if term.kind == "index"]
    indices.sort(key=lambda term: any(term in each.free for each in known))
    variables = set(variables_of(nodes))
    return tuple((variable(i.value), i) for i in indices if variable(i.value) not in variables)


def settled(
    roots: Sequence[Node], assumed: Collection[Node], known: Sequence[Term]
) -> list[list[Term]]:
    """The terms that each root stands for. Those `assumed` are the hypotheses."""
    terms = [*known, *(root for root in roots if isinstance(root, Term))]
    if Draft not in map(type, roots) and not any("size" in term.kinds for term in terms):
        return [[root] for root in roots if isinstance(root, Term)]
    axes = Axes(roots, terms)
    axes.size_sums()
    writer = _Writer(axes)
    free = {label: axis for each in axes.free.values() for label, axis in each.items()}
    if both := free.keys() & axes.sizes.keys():
        raise InputError(
            f"{min(both).name} is both an index and the limit of a sum, which is not supported."
        )
    if any(axes.size(axis) is None for each in axes.free.values() for axis in each.values()):
        for root in roots:
            writer.term(root, (), survey=True)
    results = [writer.instances(root, root in assumed) for root in roots]
    indices = dict(_known_indices(known))
    results = [replace(each, indices) for each in results]
    for term in variables_of(term for each in results for term in each):
        if term.kind == "var" and term.value in free:
            raise InputError(
                f"{term.value.name} is an index in one relation and a number in another. Each "
                "relation holds for every index: join the two with 'implies'."
            )
    return results
