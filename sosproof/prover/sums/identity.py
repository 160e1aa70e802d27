"""One relaxation for sums: its equations, its exact solution, and that as kernel steps."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from flint import fmpq

from sosproof.exact.rings import Poly, sparse_monomials
from sosproof.kernel.expansion import context
from sosproof.kernel.relations import Relation
from sosproof.kernel.sparse import collected
from sosproof.kernel.terms import ZERO, index
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.facts import plus, times
from sosproof.prover.relaxations.ansatz import MAX_DENSE, MAX_WORK, TooLarge
from sosproof.prover.relaxations.face import Face, Piece, Slot, Square, floating_point
from sosproof.prover.relaxations.symmetry import Group, isotypic_spans
from sosproof.prover.rounding.facial_reduction import definite_points
from sosproof.prover.rounding.squares import combine, round_solution
from sosproof.prover.sums.algebra import Polynomial, apart, multiply
from sosproof.prover.sums.ladder import Factor, FlagBlock, FlagLadder
from sosproof.prover.sums.quotient import Quotient
from sosproof.prover.sums.statement import Instance


def _is_strict(factor: Factor) -> bool:
    return not isinstance(factor, Instance) or factor.fact.relation.sign == ">"


class FlagEquations:
    """An equation for each normal form of a monomial. A slot's `identity` numbers its block, and
    block 0 holds the claim."""

    group = Group(0, [])  # the sum over the roots has done the averaging

    def __init__(
        self,
        ladder: FlagLadder,
        quotient: Quotient,
        blocks: Sequence[FlagBlock],
        power: int,
        strict: bool,
    ) -> None:
        self.ladder, self.quotient, self.algebra = ladder, quotient, ladder.algebra
        self.multiplier, self.search = ladder.multiplier(power), ladder.search
        # A positive term: a product of strict hypotheses, summed over any roots.
        positive = dict.fromkeys(
            FlagBlock(roots, None, factors, (0,))
            for roots, _, factors, basis in blocks
            if strict and 0 in basis and all(map(_is_strict, factors))
        )
        self.blocks = [FlagBlock((), None, (), (0,)), *positive, *blocks]
        self.weights = [ladder.weight(block.factors) for block in self.blocks]
        self.weights[0] = multiply(
            {m: -c for m, c in ladder.statement.claim.items()}, ladder.weight(self.multiplier)
        )
        used = {atom for block in blocks for m in block.basis for atom, _ in self.algebra.powers(m)}
        self.atoms = sorted(used, key=self.algebra.code)
        self._codes = list(map(self.algebra.code, self.atoms))
        one = context(max(len(used), 1)).constant(1)
        roles = ["claim", *["strict"] * len(positive), *["plain"] * len(blocks)]
        self.slots = [
            Slot(one, tuple(range(len(block.factors))), role, k)  # type: ignore[arg-type]
            for k, (block, role) in enumerate(zip(self.blocks, roles))
        ]
        self.rows: dict[int, int] = {}
        self.summed, self.column = cache(self._summed), cache(self._column)

    def _summed(self, k: int, monomial: int) -> Polynomial:
        roots, unlike, *_ = self.blocks[k]
        terms = self.weights[k].items()
        return collected(
            (m, c * d)
            for w, c in terms
            for m, d in self.algebra.summed(w + monomial, roots, unlike)
        )

    def _column(self, k: int, monomial: int) -> dict[int, fmpq]:
        poly, rows = self.summed(k, monomial), self.rows
        if self.quotient.pivots:
            normal = self.quotient.normal
            poly = collected((n, c * d) for m, c in poly.items() for n, d in normal(m).items())
        return {rows.setdefault(m, len(rows)): c for m, c in poly.items()}

    def _encoded(self, poly: Poly) -> Polynomial:
        monomials = (sum(self._codes[i] * e for i, e in m) for m in sparse_monomials(poly))
        return dict(zip(monomials, poly.coeffs()))

    def exact(self, parts: Iterable[tuple[Slot, Poly]]) -> dict[int, fmpq]:
        terms = (
            (slot.identity, m, c) for slot, poly in parts for m, c in self._encoded(poly).items()
        )
        return collected((row, c * d) for k, m, c in terms for row, d in self.column(k, m).items())

    def _pieces(self, k: int, products: list[int], which: np.ndarray) -> list[Piece]:
        """A block's Gram matrix, split by the permutations of its roots."""
        roots, _, factors, basis = self.blocks[k]
        columns = [self.column(k, m) for m in products]
        rows, place = np.unique([row for column in columns for row in column], return_inverse=True)
        if len(rows) * len(basis) ** 2 > MAX_DENSE:
            raise TooLarge
        table = np.zeros((len(rows), len(products)))
        owner = np.repeat(np.arange(len(products)), list(map(len, columns)))
        table[place.astype(int), owner] = [float(c) for column in columns for c in column.values()]
        powers = [dict(self.algebra.powers(m)) for m in basis]
        exponents = np.array([[each.get(atom, 0) for atom in self.atoms] or [0] for each in powers])
        whole = Piece(
            self.slots[k],
            exponents,
            np.eye(len(basis), dtype=np.int64),
            rows.astype(int),
            table[:, which],
        )
        position, swaps = {m: p for p, m in enumerate(basis)}, {}
        for a, b in self.ladder.swaps(roots, factors) if len(basis) > 1 else ():
            images = [self.ladder.flags.swapped(m, roots[a], roots[b]) for m in basis]
            if set(images) == position.keys():
                swaps[a, b] = np.array([position[m] for m in images if m is not None])
        spans = isotypic_spans(len(basis), len(roots), swaps)
        return [piece for piece in map(whole.restricted, spans) if len(piece.rows)]

    def face(self) -> Face | None:
        """None if no squares can supply some term of the claim."""
        layouts = []
        for k, block in enumerate(self.blocks):
            self.search.deadline.check()
            places: dict[int, int] = {}
            which = [
                [places.setdefault(a + b, len(places)) for b in block.basis] for a in block.basis
            ]
            self.quotient.include(m for product in places for m in self.summed(k, product))
            layouts.append((list(places), np.array(which)))
        reached = {
            row
            for k, (products, _) in enumerate(layouts)
            if k
            for m in products
            for row in self.column(k, m)
        }
        if not self.column(0, 0).keys() <= reached:
            return None
        pieces = [piece for k, layout in enumerate(layouts) for piece in self._pieces(k, *layout)]
        face = Face(pieces, self, np.ones(len(self.rows)), self.search.solver)
        if not face.goal:
            return None
        height = len(face.touched)
        if height * face.offsets[-1] > MAX_DENSE or height**2 * face.offsets[-1] > MAX_WORK:
            raise TooLarge
        return face

    def squares(self) -> list[Square] | None:
        with floating_point():
            if (face := self.face()) is None:
                return None
            if squares := combine(face):
                return squares
            for smaller, iterate in definite_points(face, self.search.deadline):
                if squares := round_solution(smaller, iterate, self.search.deadline):
                    return squares
        return None

    def _positive(self, factor: Factor) -> Certificate:
        if isinstance(factor, Instance):
            return factor.proof
        ones = rules.sum_over(rules.constant(1), index("i", factor))
        return rules.rewrite(ones, Relation(factor, ">", ZERO))

    def proof(self, claim: Relation, squares: Sequence[Square]) -> Certificate | None:
        scale = sum(c for c, slot, _ in squares if slot.role == "claim")
        if not scale:
            return None
        groups, residual = defaultdict(list), [(m, -c) for m, c in self.weights[0].items()]
        for c, slot, root in (square for square in squares if square.slot.role != "claim"):
            roots, unlike, factors, _ = self.blocks[k := slot.identity]
            square = [rules.square(self.algebra.term(self._encoded(root)))] * (root != 1)
            groups[roots, unlike].append((c / scale, [*map(self._positive, factors), *square]))
            for m, d in self._encoded(c / scale * root**2).items():
                residual += [(n, -d * e) for n, e in self.summed(k, m).items()]
        parts = []
        for (roots, unlike), terms in groups.items():
            unequal = [] if unlike is None else [rules.square(f) for f in apart(roots, unlike)]
            # One sum for each kind of tuple, with a lone square's coefficient in front.
            outside, body = terms[0] if len(terms) == 1 else (1, [plus([times(*t) for t in terms])])
            parts.append(times(outside, [rules.sum_over(times(1, unequal + body), *roots)]))
        if (multiples := self.quotient.multiples(collected(residual))) is None:
            return None
        if not self.multiplier:
            return rules.rewrite(plus(parts + multiples), claim)
        positive = times(fmpq(1), [*map(self._positive, self.multiplier)])
        return rules.cancel(plus(parts + multiples), positive, claim)
