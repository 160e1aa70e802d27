"""What Lean must be told to check an identity: its atoms, and how its sums reach normal form.

A sum is multiplied out into sums of monomials, by the library's `linear`. Each of those equals its
normal form by `contract`, which moves sums and deltas about.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sosproof.errors import InputError
from sosproof.export.lean.names import indexed
from sosproof.export.lean.notation import Data, listed
from sosproof.export.lean.prenex import bound_names
from sosproof.kernel.expansion import Budget, arithmetic_nodes, atoms_among
from sosproof.kernel.normal_form import NormalForm
from sosproof.kernel.sparse import Monomial, Sparse, as_term, sparse
from sosproof.kernel.terms import Term, product, replacements, summation, total


class _Equation(NamedTuple):
    name: str
    rhs: Term


def atoms_of(terms: Iterable[Term]) -> list[Term]:
    return atoms_among(arithmetic_nodes(terms))


def _product(monomial: Monomial) -> Term:
    return product(atom**exponent for atom, exponent in monomial)


class Plans:
    """Defines each equation once, in `lines`."""

    def __init__(self, data: Data, lines: list[str]) -> None:
        self._data, self._lines = data, lines
        self._normal = NormalForm(Budget(float("inf")))
        self._pushed: dict[Term, _Equation] = {}
        self._contracted: dict[Term, _Equation] = {}

    def plan(self, gap: Term, atoms: Sequence[Term] = ()) -> str:
        """How a term vanishes. `atoms` replace its own, where Lean clears its denominators."""
        own = atoms or atoms_of([gap])
        sums = [atom for atom in own if atom.kind == "sum"]
        rest = self._expanded(gap) if any(a.kind in ("sum", "delta") for a in own) else {}
        # What is left vanishes only because a δ makes two free indices interchangeable.
        multiples = self._grouped(rest, lambda atom: bool(atom.free) or atom.kind == "delta")
        if multiples and atoms:
            raise InputError("The Lean export cannot cancel denominators beside a free delta.")
        parts = [(factor, self._contraction(monomial)) for monomial, factor in multiples.items()]
        used = [*multiples, *multiples.values(), *(equation.rhs for _, equation in parts)]
        return self._plan([*own, *used], sums, parts)

    def _plan(
        self, terms: Sequence[Term], sums: Sequence[Term], parts: Sequence[tuple[Term, _Equation]]
    ) -> str:
        equations = [self._push(each) for each in sums]
        atoms = atoms_of([*terms, *(equation.rhs for equation in equations)])
        atoms = [atom for atom in atoms if self._data.symbols.sort(atom) != "variable"]
        if not atoms:
            return ".ring"
        names = listed(equation.name for equation in equations)
        return f"⟨{self._data.terms(atoms)}, {names}, {self._parts(parts)}⟩"

    def _parts(self, parts: Iterable[tuple[Term, _Equation]]) -> str:
        return listed(f"({self._data.term(factor)}, {each.name})" for factor, each in parts)

    def _expanded(self, term: Term) -> Sparse:
        """The term multiplied out, with its sums in normal form."""
        nodes = arithmetic_nodes([term])
        images = {a: self._push(a).rhs if a.kind == "sum" else a for a in atoms_among(nodes)}
        return sparse(replacements(nodes, images)[term], self._normal.budget)

    def _grouped(self, poly: Sparse, moves: Callable[[Term], bool]) -> dict[Term, Term]:
        """Each product of the atoms that move, with the polynomial in the others beside it."""
        groups: dict[Monomial, Sparse] = defaultdict(dict)
        for monomial, coefficient in poly.items():
            moving = frozenset(power for power in monomial if moves(power[0]))
            groups[moving][monomial - moving] = coefficient
        return {_product(moving): as_term(factor) for moving, factor in groups.items()}

    def _defined(self, value: str, rhs: Term) -> _Equation:
        name = indexed("e", len(self._pushed) + len(self._contracted) + 1)
        self._lines.append(f"noncomputable def {name} := {value}")
        return _Equation(name, rhs)

    def _push(self, atom: Term) -> _Equation:
        if atom not in self._pushed:
            body, bound = atom.args
            groups = self._grouped(self._expanded(body), lambda each: bound in each.free)
            parts = [(c, self._contraction(summation(g, bound))) for g, c in groups.items()]
            inner = [each for each in atoms_of([body]) if each.kind == "sum"]
            plan = self._plan([body, *groups, *groups.values()], inner, [])
            summed = f"{self._data.index(bound)} {self._data.term(body)}"
            rhs = total(factor * equation.rhs for factor, equation in parts)
            self._pushed[atom] = self._defined(f"linear {plan} {summed} {self._parts(parts)}", rhs)
        return self._pushed[atom]

    def _contraction(self, monomial: Term) -> _Equation:
        if monomial not in self._contracted:
            (normal,) = self._normal(monomial)
            rhs = _product(normal)
            names = " ".join(map(listed, bound_names(monomial, rhs, self._data.symbols)))
            sides = f"{self._data.term(monomial)} {self._data.term(rhs)}"
            self._contracted[monomial] = self._defined(f"contract {sides} {names}", rhs)
        return self._contracted[monomial]
