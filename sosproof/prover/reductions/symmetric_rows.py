"""A claim in x1, …, x6 and w1, …, w6 that treats the six rows alike, as a claim about sums.

Squares of flags use the whole symmetry, so the relaxation hardly grows with the number of rows.
Names only suggest the rows: the symmetry itself is checked on the polynomials.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from flint import fmpq

from sosproof.exact.rings import Poly, Ring, degree, sparse_monomials
from sosproof.kernel.expansion import Budget
from sosproof.kernel.normal_form import NormalForm
from sosproof.kernel.relations import Relation
from sosproof.kernel.sparse import as_term
from sosproof.kernel.terms import (
    ZERO,
    Term,
    entry,
    index,
    number,
    product,
    summation,
    symbolic_size,
    total,
)
from sosproof.proof import rules
from sosproof.proof.fixed_sizes import at_sizes
from sosproof.prover.goals import Attempt, Goal, Subgoal
from sosproof.prover.reductions.flag_relaxation import relax_with_flags
from sosproof.prover.sums.algebra import apart
from sosproof.syntax.printing import show

_MIN_ROWS, _MAX_ROWS_AT_ONCE = 4, 6  # in all, and in one monomial
_LARGE_BASIS = 120  # below it, the plain relaxations are quick and their proofs shorter
_DELAY = 0.2  # seconds
_ROW = re.compile(r"(.+?)[_\[]?([0-9]{1,6})\]?")
_SIZE = symbolic_size("#n")
_INDICES = [index(f"#{k}", _SIZE) for k in range(_MAX_ROWS_AT_ONCE)]

_Powers = tuple[tuple[str, int], ...]  # of the arrays, in one row


class _Rows:
    """`places` has the array and the row of each variable that is in one."""

    def __init__(self, ring: Ring) -> None:
        self.ring = ring
        arrays: dict[str, dict[int, int]] = defaultdict(dict)
        for k, x in enumerate(ring.variables):
            if found := _ROW.fullmatch(show(x)):
                arrays[f"#{found[1]}"][int(found[2])] = k
        numbers: list[int] = max(map(sorted, arrays.values()), key=len, default=[])
        self.count = len(numbers)
        self.places = {
            members[label]: (array, row)
            for array, members in arrays.items()
            if sorted(members) == numbers
            for row, label in enumerate(numbers, 1)
        }

    def parts(self, poly: Poly) -> list[tuple[fmpq, Term, dict[int, _Powers]]]:
        """For each term: its coefficient, its scalars, and the powers in each row that it uses."""
        found = []
        for monomial, c in zip(sparse_monomials(poly), poly.coeffs()):
            rows: dict[int, _Powers] = defaultdict(tuple)
            for (array, row), e in sorted(
                (self.places[k], e) for k, e in monomial if k in self.places
            ):
                rows[row] += ((array, e),)
            scalars = (self.ring.variables[k] ** e for k, e in monomial if k not in self.places)
            found.append((c, product(scalars), rows))
        return found

    def as_sums(self, poly: Poly) -> Term | None:
        """The polynomial in sums over the rows, if it is symmetric."""
        orbits = defaultdict(list)
        for c, scalars, rows in self.parts(poly):
            orbits[scalars, tuple(sorted(rows.values()))].append(c)
        terms = []
        for (scalars, shape), coefficients in orbits.items():
            repeats = math.prod(map(math.factorial, Counter(shape).values()))
            whole = [coefficients[0]] * (math.perm(self.count, len(shape)) // repeats)
            if len(shape) > _MAX_ROWS_AT_ONCE or coefficients != whole:
                return None
            roots = _INDICES[: len(shape)]
            term = product([*apart(roots, ()), *map(_entries, shape, roots)])
            for root in roots:
                term = summation(term, root)
            terms.append(coefficients[0] / repeats * scalars * term)
        return as_term(NormalForm(Budget())(total(terms)))

    def in_one_row(self, poly: Poly) -> tuple[int, Term] | None:
        """The only row that a polynomial uses, and the polynomial at an index in its place."""
        parts = self.parts(poly)
        if len(used := {row for _, _, rows in parts for row in rows}) != 1:
            return None
        (row,) = used
        return row, total(c * x * _entries(rows.get(row, ()), _INDICES[0]) for c, x, rows in parts)


def _entries(powers: _Powers, at: Term) -> Term:
    return product(entry(array, at) ** e for array, e in powers)


def _general_facts(goal: Goal, rows: _Rows) -> Sequence[Relation]:
    """The symmetric facts, and those that every row has."""
    found, each_row = [], defaultdict(set)
    for fact in goal.facts:
        if own := rows.in_one_row(fact.poly):
            each_row[Relation(own[1], fact.sign, ZERO)].add(own[0])
        elif term := rows.as_sums(fact.poly):
            found.append(Relation(term, fact.sign, ZERO))
    return found + [relation for relation, having in each_row.items() if len(having) == rows.count]


def over_symmetric_rows(goal: Goal) -> Attempt:
    if not goal.is_polynomial or goal.claim.sign not in (">=", ">"):
        return None
    count, half = len(goal.ring.variables), max(degree(goal.poly), goal.search.degree or 0) // 2
    if math.comb(count + half, half) < _LARGE_BASIS:
        return None
    yield _DELAY
    rows = _Rows(goal.ring)
    if rows.count < _MIN_ROWS or (claim := rows.as_sums(goal.poly)) is None:
        return None
    general = goal.claiming(Relation(claim, goal.claim.sign, ZERO), [])
    general = general.assuming(
        *_general_facts(goal, rows), Relation(_SIZE, "==", number(rows.count))
    )
    if not (lemma := (yield Subgoal(general, refutable=False, only=[relax_with_flags]))):
        return None
    images = {
        entry(array, number(row)): goal.ring.variables[k] for k, (array, row) in rows.places.items()
    }
    written = rules.substitute(
        at_sizes(lemma, {_SIZE: rows.count}), images, [rules.constant(0), *goal.given]
    )
    return rules.rewrite(written, goal.claim)
