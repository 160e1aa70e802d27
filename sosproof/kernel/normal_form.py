"""When two terms are identical: by the laws of rings, and of finite sums.

Sums are pushed inward until each is over a monomial that its bound indices connect, such as Σᵢxᵢ²yᵢ
or ΣᵢΣⱼBᵢⱼxⱼ. On the way Σᵢ1 becomes n, and Σⱼδᵢⱼxⱼ becomes xᵢ. With their bound indices named
canonically, these sums are atoms of an ordinary polynomial.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from itertools import chain, count, groupby, permutations
from itertools import product as choices
from typing import Any, NamedTuple

from sosproof.errors import InputError
from sosproof.kernel.expansion import (
    NODE_WORK,
    Budget,
    arithmetic_nodes,
    atoms_among,
    expand_nodes,
)
from sosproof.kernel.sparse import Monomial, Sparse, as_term, collected, sparse
from sosproof.kernel.terms import (
    Term,
    Variable,
    delta,
    entry,
    index,
    postorder,
    product,
    replacements,
    summation,
)

MAX_SUM_DEPTH = 30
_GATE = {"delta", "index", "size"}
_FEW_ATOMS = 100  # that FLINT multiplies out at once


class _Bound(NamedTuple):
    """A bound index while it has no name."""

    number: int
    size: Term


Label = Term | _Bound  # a free index, an integer or a bound index
Factors = Counter[tuple[Variable, tuple[Label, ...]]]  # entries, with their exponents


def _rank(label: Label) -> tuple[Any, ...]:
    """An order on labels that does not see the numbers of the bound ones, which come last."""
    if isinstance(label, _Bound):
        return 2, label.size.value
    return (0, int(label.value)) if label.kind == "const" else (1, label.value, label.args[0].value)


def _connected(factors: Factors) -> Iterator[Factors]:
    """The groups of factors that bound indices connect."""
    holding: dict[Label, list[Any]] = defaultdict(list)
    for factor in factors:
        for label in factor[1]:
            holding[label] += [factor] * isinstance(label, _Bound)
    left = set(factors)
    for first in factors:
        if first in left:
            group = postorder([first], lambda f: [g for i in f[1] for g in holding.pop(i, ())])
            left.difference_update(group)
            yield Counter({factor: factors[factor] for factor in group})


class NormalForm:
    """Remembers the sums that it has met. An opaque term is an atom, whatever its kind."""

    def __init__(self, budget: Budget, opaque: Collection[Term] = ()) -> None:
        self.budget, self.opaque = budget, set(opaque)
        self._pushed: dict[Term, Term] = {}
        self._named: dict[frozenset[Any], Term] = {}
        self._factors: dict[Term, Factors] = {}  # of each sum that is in normal form

    def __call__(self, term: Term) -> Sparse:
        return collected((self.summed(m), c) for m, c in self._polynomial(term, 0).items())

    def _polynomial(self, root: Term, depth: int) -> Sparse:
        """The term multiplied out, with its sums pushed inward."""
        if depth > MAX_SUM_DEPTH:
            raise InputError(f"Sums nest past the limit of {MAX_SUM_DEPTH} levels.")
        if "sum" in root.kinds:
            nodes = arithmetic_nodes([root], self.opaque)
            self.budget.visit(nodes)
            atoms = {atom: self._push(atom, depth) for atom in atoms_among(nodes, self.opaque)}
            root = replacements(nodes, atoms)[root]
        return sparse(root, self.budget, self.opaque)

    def _push(self, term: Term, depth: int) -> Term:
        if term not in self._pushed:
            body, bound = term, dict[Term, None]()
            while body.kind == "sum" and body not in self.opaque and body.args[1] not in bound:
                bound[body.args[1]], body = None, body.args[0]
            poly = (
                self._polynomial(self._with_deltas_merged(body), depth + len(bound))
                if bound
                else {}
            )
            # A sum over another kind of atom, such as Σᵢ|xᵢ|, stays as it is.
            atoms = {atom for monomial in poly for atom, _ in monomial}
            if not bound or any(a.free & bound.keys() and not self._opens(a) for a in atoms):
                self._pushed[term] = term
            else:
                sums = ((self.summed(m, list(bound)), c) for m, c in poly.items())
                self._pushed[term] = as_term(collected(sums))
        return self._pushed[term]

    def _with_deltas_merged(self, body: Term) -> Term:
        """The same product. Multiplied out at once, many factors 1 − δ give far more terms."""
        gates = [arg for arg in body.args if arg.kinds == _GATE and not arg.degree]
        if body.kind != "mul" or body in self.opaque or len(gates) < 2:
            return body
        merged = reduce(lambda done, gate: as_term(self(done * gate)), gates)
        return product([merged, *(arg for arg in body.args if arg not in gates)])

    def _opens(self, atom: Term) -> bool:
        return atom.kind in ("entry", "delta") or atom in self._factors

    def summed(self, monomial: Monomial, bound: Sequence[Term] = ()) -> Monomial:
        """The normal form of a monomial summed over indices, which only its entries, deltas and
        normal sums may have."""
        deltas = [atom for atom, _ in monomial if atom.kind == "delta"]
        if not (bound or deltas):
            return monomial
        self.budget.spend(NODE_WORK * (2 + len(monomial)))
        numbers = count()
        labels: dict[Label, Label] = {i: _Bound(next(numbers), i.args[0]) for i in bound}
        # Indices that deltas make equal all become the least of them.
        same: dict[Label, frozenset[Label]] = {}
        for atom in deltas:
            pair = [labels.get(i, i) for i in atom.args]
            group = frozenset(chain.from_iterable(same.get(label, [label]) for label in pair))
            same.update(dict.fromkeys(group, group))
        least = {label: min(group, key=_rank) for label, group in same.items()}
        image = {**least, **{i: least.get(label, label) for i, label in labels.items()}}
        result: Counter[Term] = Counter()
        for label, first in least.items():
            if isinstance(label, Term) and isinstance(first, Term) and label is not first:
                result[delta(first, label)] = 1
        factors: Factors = Counter()
        for atom, exponent in monomial:
            if atom.kind == "entry":
                factors[atom.value, tuple(image.get(i, i) for i in atom.args)] += exponent
            elif atom in self._factors and not atom.free.isdisjoint(image):
                for _ in range(exponent):
                    factors.update(self._opened(atom, image, numbers))
            elif atom.kind != "delta":
                result[atom] += exponent
        used = {label for _, indices in factors for label in indices}
        for label in {image[i] for i in bound} - used:
            if isinstance(label, _Bound):
                result[label.size] += 1
        for connected in _connected(factors):
            (array, indices), exponent = next(iter(connected.items()))
            if len(free := [i for i in indices if isinstance(i, Term)]) == len(indices):
                result[entry(array, *free)] += exponent
            else:
                result[self._sum(connected)] += 1
        return frozenset(result.items())

    def _opened(self, atom: Term, image: dict[Label, Label], numbers: Iterator[int]) -> Factors:
        """The factors of a normal sum, with its free indices moved and its bound ones fresh."""
        fresh: dict[_Bound, int] = defaultdict(numbers.__next__)
        self.budget.spend(NODE_WORK * len(self._factors[atom]))
        factors: Factors = Counter()
        for (array, indices), exponent in self._factors[atom].items():
            new = [
                _Bound(fresh[i], i.size) if isinstance(i, _Bound) else image.get(i, i)
                for i in indices
            ]
            factors[array, tuple(new)] += exponent
        return factors

    def _sum(self, factors: Factors) -> Term:
        """The sum of connected factors, with the same names whatever its bound indices were."""
        key = frozenset(factors.items())
        if key not in self._named:
            order = self._canonical_order(factors)
            taken = {
                i.value.name for _, at in factors for i in at if isinstance(i, Term) and i.free
            }
            names = (
                name for name in chain("ijklpq", map("i{}".format, count(1))) if name not in taken
            )
            named: dict[Label, Any] = {i: index(name, i.size) for i, name in zip(order, names)}
            rows = sorted(factors.items(), key=lambda item: _row(item, order))
            term = product(entry(a, *(named.get(i, i) for i in at)) ** k for (a, at), k in rows)
            for label in reversed(order):
                term = summation(term, named[label])
            self._named[key], self._factors[term] = term, factors
        return self._named[key]

    def _canonical_order(self, factors: Factors) -> Sequence[_Bound]:
        """The order of the bound indices that gives the least rows. Only those that play alike
        need to be permuted."""
        roles: dict[_Bound, list[Any]] = defaultdict(list)
        for (array, indices), exponent in factors.items():
            for place, label in enumerate(indices):
                if isinstance(label, _Bound):
                    roles[label].append((array, place, exponent, [*map(_rank, indices)]))
        role = {label: sorted(each) for label, each in roles.items()}.__getitem__
        alike = [list(group) for _, group in groupby(sorted(roles, key=role), role)]
        tries = math.prod(math.factorial(min(len(group), 20)) for group in alike)
        self.budget.spend(NODE_WORK / 4 * len(factors) * min(tries, 10**30))
        orders = ([*chain(*groups)] for groups in choices(*map(permutations, alike)))
        return min(orders, key=lambda order: sorted(_row(item, order) for item in factors.items()))


def _row(item: tuple[Any, int], order: Sequence[_Bound]) -> tuple[Any, ...]:
    (array, indices), exponent = item
    return array, [(2, order.index(i)) if i in order else _rank(i) for i in indices], exponent


def identical(
    a: Term, b: Term, budget: Budget, opaque: Collection[Term] = (), factors: Sequence[int] = (1,)
) -> bool:
    """Whether a = s·b for one of the factors s, whatever values the atoms have."""
    hidden = set(opaque)
    nodes = arithmetic_nodes([a, b], hidden)
    atoms = atoms_among(nodes, hidden)
    if len(atoms) <= _FEW_ATOMS and not any(atom.kind in ("sum", "delta") for atom in atoms):
        p, q = expand_nodes([a, b], nodes, atoms, budget)
        return any(p == s * q for s in factors)
    p, q = map(NormalForm(budget, hidden), (a, b))
    return any(p == {monomial: s * c for monomial, c in q.items()} for s in factors)
