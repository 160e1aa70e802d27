"""The size of each axis of each array, inferred across a problem."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from sosproof.errors import InputError
from sosproof.kernel.terms import ONE, Term, Variable, subterms, symbolic_size
from sosproof.syntax.drafts import Draft, Node, drafts_in, fresh, labels_in

DEFAULT_SIZE = "n"
_DIMENSIONS = "dnD"
OUTCOMES = "Ω"  # the number of outcomes of a distribution, which is never the default size
Axis = Hashable  # an array with the number of an axis, or a draft whose indices share one size
Stands = dict[Variable, list[Axis]]  # the axes on which each index stands


def axes_of(each: Node) -> list[Axis]:
    """The axis of each position of an entry or a delta."""
    places = range(len(each.args))
    return [each if each.kind == "kronecker" else (each.value, k) for k in places]


class Axes:
    """Classes of axes that have one size, since some index stands on them all.

    `free` has the indices of each root that no sum binds, and `sizes` every symbolic size.
    """

    def __init__(self, roots: Sequence[Node], known: Sequence[Term]) -> None:
        self._parent: dict[Axis, Axis] = {}
        self._size: dict[Axis, Term] = {}
        self._ranks: dict[Variable, int] = {}
        self._labels = labels_in([*roots, *known])
        self._written_out: list[Axis] = []
        self.sizes: dict[Variable, Term] = {}
        self._known_sizes: dict[Variable, set[Term]] = defaultdict(set)
        for term in subterms(known):
            self._note(term)
        drafts = drafts_in(roots)
        self._series = [draft for draft in drafts if draft.kind == "series"]
        self._bound = {draft.value.bound for draft in self._series}
        stands: dict[Node, Stands] = {}
        for draft in drafts:
            stands[draft] = self._stands(draft, [stands.get(arg, {}) for arg in draft.args])
        self.free = {
            root: {label: self._join(axes) for label, axes in stands.get(root, {}).items()}
            for root in roots
        }

    def find(self, axis: Axis) -> Axis:
        while (parent := self._parent.get(axis, axis)) != axis:
            self._parent[axis] = self._parent.get(parent, parent)
            axis = parent
        return axis

    def size(self, axis: Axis) -> Term | None:
        return self._size.get(self.find(axis))

    def is_written_out(self, axis: Axis) -> bool:
        """Whether a sum of numeric size runs along it."""
        return self.find(axis) in map(self.find, self._written_out)

    def _fix(self, axis: Axis, size: Term) -> None:
        self.sizes[size.value] = size
        if (other := self._size.setdefault(self.find(axis), size)) is not size:
            array = axis[0].name if isinstance(axis, tuple) else "an array"
            raise InputError(
                f"One axis of {array} has two sizes, {other.value.name} and {size.value.name}. "
                "Use one size, or two arrays."
            )

    def _join(self, axes: Sequence[Axis]) -> Axis:
        first = self.find(axes[0])
        for axis in axes[1:]:
            size = self.size(axis)
            self._parent[self.find(axis)] = first
            if size is not None:
                self._fix(axis, size)
        return first

    def _check_rank(self, each: Node) -> None:
        if self._ranks.setdefault(each.value, len(each.args)) != len(each.args):
            raise InputError(f"The array {each.value.name} is used with different numbers of axes.")

    def _note(self, term: Term) -> None:
        if term.kind == "size":
            self.sizes[term.value] = term
        elif term.kind == "index":
            self._known_sizes[term.value].add(term.args[0])
        elif term.kind == "entry":
            for axis, position in zip(axes_of(term), term.args):
                if position.kind == "index":
                    self._size.setdefault(axis, position.args[0])

    def _stands(self, draft: Draft, below: Iterable[Stands]) -> Stands:
        stands: Stands = {}
        for part in below:
            for label, axes in part.items():
                stands.setdefault(label, []).extend(axes)
        if draft.kind == "at":
            self._check_rank(draft)
        if draft.kind in ("at", "kronecker"):
            for axis, position in zip(axes_of(draft), draft.args):
                for label in labels_in([position]):
                    stands.setdefault(label, []).append(axis)
        elif draft.kind == "series":
            self._bind(draft, stands.pop(draft.value.bound, []))
        return {label: list(dict.fromkeys(axes)) for label, axes in stands.items()}

    def is_symbolic(self, series: Node) -> bool:
        """Whether it runs from 1 to a size. The index of an outer sum is a number, not a size."""
        if len(series.args) == 1:
            return True
        low, high = series.args[1:]
        return low is ONE and high.kind == "var" and high.value not in self._bound

    def _bind(self, series: Draft, axes: list[Axis]) -> None:
        if not self.is_symbolic(series):
            self._written_out += axes
            return
        self._join([series, *axes])
        if len(series.args) > 1:
            self._fix(axes[0] if axes else series, symbolic_size(series.args[2].value))

    def size_or_default(self, axis: Axis, index: Variable) -> Term:
        """An axis that nothing sizes takes the size of a known index, or else the default."""
        if (size := self.size(axis)) is None:
            options = self._known_sizes.get(index, set())
            size = next(iter(options)) if len(options) == 1 else self._default(axis, index)
            self._fix(axis, size)
        return size

    def _stated_sizes(self) -> list[Term]:
        return [size for label, size in self.sizes.items() if not label.name.startswith(OUTCOMES)]

    def _default(self, axis: Axis, index: Variable) -> Term:
        """The only size there is, or n. Beside a sum with no limits, a symbol n is that size."""
        sizes = self._stated_sizes()
        usual = [label for label in self._labels if label.name == DEFAULT_SIZE]
        if len(sizes) == 1:
            return sizes[0]
        if sizes and isinstance(axis, Draft):
            names = " or to ".join(size.value.name for size in sizes)
            raise InputError(f"The sum over {index.name} may run to {names}. Write its limits.")
        if sizes:
            return sizes[0]
        if usual and any(len(series.args) == 1 for series in self._series):
            return symbolic_size(usual[0])
        return symbolic_size(fresh(DEFAULT_SIZE + "md", self._labels)[0].value)

    def _size_vectors(self) -> None:
        """The limit in Σ_{i=1}^m ‖a_i‖² counts the vectors, and says nothing of their dimension."""
        unsized = [each for each in self._series if each.value.of_vector and not self.size(each)]
        classes = set(map(self.find, unsized))
        counts = [
            self.size((array, k))
            for array, rank in self._ranks.items()
            if self.find((array, rank - 1)) in classes
            for k in range(rank - 1)
        ]
        if len(sizes := self._stated_sizes()) == 1 and sizes[0] in counts:
            dimension = symbolic_size(fresh(_DIMENSIONS, self._labels)[0].value)
            for series in unsized:
                self._fix(series, dimension)

    def size_sums(self) -> None:
        """Give a size to each sum that has no limits."""
        self._size_vectors()
        for series in self._series:
            if len(series.args) == 1:
                self.size_or_default(series, series.value.bound)
