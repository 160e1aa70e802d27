"""The ladder of relaxations for a claim or a program, and the solving of one rung."""

import heapq
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof.exact.rings import Poly, degree
from sosproof.prover.goals import Search
from sosproof.prover.points.grid import Condition
from sosproof.prover.points.newton import precise_zeros
from sosproof.prover.relaxations.ansatz import Setting, Sparsity, TooLarge, build_face
from sosproof.prover.relaxations.face import Face, Slot, Square, Unknown, floating_point
from sosproof.prover.relaxations.symmetry import Permutation, permute
from sosproof.prover.rounding.facial_reduction import ZERO_BITS, definite_points, is_singular
from sosproof.prover.rounding.squares import combine, round_solution

logger = logging.getLogger(__name__)

MAX_EXTRA_DEGREE = 16  # above the claim's own
MAX_SQUARES = 20_000  # in one proof
_FEW_WEIGHTS = 20  # so few products of hypotheses are all tried at once
_DEAR_FACE = 250  # Gram entries, from which a solve costs more than a search for zeros
_LARGE_BLOCK = 30  # from here on, sparsity is tried first


class Affine(NamedTuple):
    """The claim parts[0] + Σ unknownⱼ·parts[j + 1] ≥ 0, or = 0."""

    parts: Sequence[Poly]
    is_equation: bool = False


class Rung(NamedTuple):
    """Blocks of degree at most `top`, for the claim times (Σ `multiplier`)^`power`."""

    seconds: float
    top: int
    blocks: list[tuple[Slot, np.ndarray]]
    sparsity: Sparsity
    multiplier: Sequence[Square]
    power: int


class Identity(NamedTuple):
    """(Σ `multiplier`)^`power` · claim ≡ Σ `squares`, modulo the equalities.

    If it is `absurd` the left side is zero instead: the hypotheses contradict each other.
    """

    squares: Sequence[Square]
    multiplier: Sequence[Square] = ()
    power: int = 0
    absurd: bool = False


def total(squares: Sequence[Square]) -> Poly:
    return sum(c * slot.weight * root**2 for c, slot, root in squares)


class Ladder:
    """`strict` asks for a strict proof where there is one; with no claim, that is a contradiction.

    Several claims are a program: they share their unknowns, and each has an identity of its own.
    """

    def __init__(
        self, setting: Setting, claims: Sequence[Affine], search: Search, strict: bool = False
    ) -> None:
        self.setting, self.claims, self.search, self.strict = setting, claims, search, strict
        self.limit, self.effort, self.deadline = search.degree, search.effort, search.deadline
        self._sharpened = False
        self._seen: set[tuple[object, ...]] = set()
        self._degrees = [self._degree(claim.parts) for claim in claims]
        self.base = max(self._degrees) if claims else min(self._degree(setting.inequalities), 2)

    def _degree(self, polys: Sequence[Poly]) -> int:
        reduced = polys if self.setting.homogeneous else map(self.setting.ideal.normal_form, polys)
        return max(map(degree, reduced), default=0)

    def _own_slots(self, multiplier: Poly) -> list[Slot]:
        """The claims' known parts, then the two halves of each unknown."""
        pairs = zip(self.claims, self._degrees)
        rows = [[-part * (multiplier if d else 1) for part in claim.parts] for claim, d in pairs]
        (known, *tied), *columns = zip(*rows)
        return [Slot(known, role="claim", tied=tuple(tied))] + [
            Slot(sign * first, role=Unknown(j, sign), tied=tuple(sign * part for part in rest))
            for j, (first, *rest) in enumerate(columns)
            for sign in (1, -1)
        ]

    def _rung(
        self,
        extra: int,
        most: int,
        sparsity: Sparsity,
        multiplier: Sequence[Square],
        power: int,
        chosen: bool,
    ) -> Rung:
        """`extra` degrees above the claims' own, with a multiplier that may be `chosen` too."""
        setting, top = self.setting, self.base + extra
        one = np.zeros((1, setting.count), dtype=np.int64)
        blocks = []
        if chosen:
            for slot in setting.products(extra, most):
                own = Slot(setting.claims[0] * slot.weight, slot.factors, "claim")
                bases = setting.bases(slot, extra - degree(slot.weight), "dense")
                blocks += [(own, basis) for basis in bases]
        elif self.claims:
            blocks += [(slot, one) for slot in self._own_slots(total(multiplier) ** power)]
        for slot in setting.strict_products(top) if self.strict else ():
            blocks.append((slot, one))
        tops = {
            k: d + extra if d or len(self.claims) == 1 else 0
            for k, (claim, d) in enumerate(zip(self.claims, self._degrees))
            if not claim.is_equation
        }
        for k, each in (tops if self.claims else {0: top}).items():
            for slot in setting.products(each, most):
                bases = setting.bases(slot, each - degree(slot.weight), sparsity)
                blocks += [(slot._replace(identity=k), basis) for basis in bases]
        seconds = 1e-6 * sum(300 + len(basis) ** 3 for _, basis in blocks) * (3 if chosen else 1)
        seconds /= 4 if sparsity == "terms" else 1
        return Rung(seconds, top, blocks, sparsity, multiplier, power)

    def _stream(self, most: int, sparsity: Sparsity, kind: str) -> Iterator[Rung]:
        """Rungs of one kind, by degree."""
        setting = self.setting
        factor = fixed_multipliers(setting).get(kind, [])
        step = degree(total(factor)) if factor else 1
        # Without hypotheses, or where all is homogeneous, a higher degree alone adds nothing.
        stuck = kind == "plain" and bool(self.claims)
        stuck &= setting.homogeneous or not (setting.inequalities or setting.ideal.basis)
        for extra in count(0 if kind == "plain" else step, step):
            top = self.base + extra
            if extra > (0 if stuck else MAX_EXTRA_DEGREE) or (
                self.limit is not None and top > self.limit
            ):
                return
            if sparsity != "dense" and not self._is_large(top):
                continue
            power = extra // step if factor else 0
            try:
                yield self._rung(extra, most, sparsity, factor, power, kind == "chosen")
            except TooLarge:
                self.effort.too_large = True
                return

    def _is_large(self, top: int) -> bool:
        half = (top + 1) // 2
        return math.comb(self.setting.count + half - self.setting.homogeneous, half) > _LARGE_BLOCK

    def rungs(self) -> Iterator[Rung]:
        setting = self.setting
        every = len(setting.inequalities)
        few = every <= 3 or (
            every <= 8 and len([*setting.products(self.base, every)]) <= _FEW_WEIGHTS
        )
        sizes = [every] if few else [1, 2, every]
        sparsities: list[Sparsity] = ["dense"]
        if setting.count > 3 and not setting.group.classes:
            sparsities = ["terms", "variables", "dense"]
        plain = [self._stream(most, sparsity, "plain") for most in sizes for sparsity in sparsities]
        # The first rung usually succeeds, so the others are not even built before it is tried.
        start = 0 if self._is_large(self.base) else len(sparsities) - 1
        if first := next(plain[start], None):
            yield from self._fresh(first)
        # A multiplier that the search chooses would multiply a program's unknowns.
        is_program = any(len(claim.parts) > 1 for claim in self.claims)
        kinds = [*fixed_multipliers(setting)] + ["chosen"] * (not is_program)
        if self.limit is not None or not self.claims:
            kinds = []
        others = [self._stream(most, "dense", kind) for kind in kinds for most in {sizes[0], every}]
        for rung in heapq.merge(*plain, *others, key=lambda rung: rung.seconds):
            yield from self._fresh(rung)

    def _fresh(self, rung: Rung) -> Iterator[Rung]:
        shape = [(slot.factors, slot.role, len(slot.weight), len(b)) for slot, b in rung.blocks]
        roles = {slot.role for slot, _ in rung.blocks}
        name = (rung.sparsity == "terms", *shape)
        if name not in self._seen and roles & {"claim", "strict"}:
            self._seen.add(name)
            yield rung

    def _sharpen(self) -> bool:
        """Look once for the zeros that the grid missed. Returns whether there are any."""
        setting, deadline = self.setting, self.deadline
        if self._sharpened or not setting.claims:
            return False
        self._sharpened = True
        conditions = [Condition(h, "==") for h in setting.ideal.generators]
        conditions += [Condition(g, ">=") for g in setting.inequalities]
        zeros = precise_zeros(-setting.claims[0], conditions, setting.zeros, ZERO_BITS, deadline)
        orbits = (setting.group.rearrangements(z, key=str) for z in zeros)
        found = [image for orbit in orbits for image in islice(orbit, 3)]
        self.setting = replace(setting, precise_zeros=found[:6])
        return bool(found)

    def face(self, rung: Rung) -> Face | None:
        """The rung's Gram matrices and equations, unless they are past the limit of size."""
        logger.info("Trying a proof of degree %d", rung.top)
        try:
            face = build_face(
                self.setting, rung.blocks, self.deadline, self.search.solver, rung.sparsity
            )
        except TooLarge:
            self.effort.too_large = True
            return None
        self.effort.degree = max(self.effort.degree, rung.top)
        return face

    def _squares(self, rung: Rung) -> list[Square] | None:
        deadline = self.deadline
        if (face := self.face(rung)) is None:
            return None
        if squares := combine(face):
            return squares
        singular = bool(face.goal) and is_singular(face, deadline)
        if singular and face.offsets[-1] > _DEAR_FACE and self._sharpen():
            return self._squares(rung)
        for smaller, iterate in definite_points(face, deadline):
            if squares := round_solution(smaller, iterate, deadline):
                return squares
        return self._squares(rung) if singular and self._sharpen() else None

    def solve(self, rung: Rung) -> Identity | None:
        squares = None
        with floating_point():
            squares = self._squares(rung)
        if not squares:
            return None
        own = [square for square in squares if square.slot.role == "claim"]
        rest = [square for square in squares if square.slot.role != "claim"]
        fixed = all(not slot.factors and root.is_constant() for _, slot, root in own)
        scale = sum(square.coefficient for square in own) if fixed and own else fmpq(1)
        try:
            rest = self._summed(rest, scale)
            if not fixed:
                return Identity(rest, self._summed(own, scale), 1)
        except TooLarge:
            self.effort.too_large = True
            return None
        return Identity(rest, rung.multiplier, rung.power, absurd=not own)

    def _summed(self, squares: list[Square], scale: fmpq) -> list[Square]:
        """The mean over the group, divided by `scale`, with like terms collected."""
        setting = self.setting

        def act(
            item: tuple[tuple[int, ...], Poly], perm: Permutation
        ) -> tuple[tuple[int, ...], Poly]:
            self.deadline.check()
            root = permute(item[1], perm)
            return setting.move(item[0], perm), root if root.leading_coefficient() > 0 else -root

        def name(item: tuple[tuple[int, ...], Poly]) -> tuple[object, ...]:
            return item[0], str(item[1])

        collected: dict[tuple[object, ...], Square] = {}
        for c, slot, root in squares:
            orbit = []
            for item in setting.group.orbit((slot.factors, root), act, name):
                orbit.append(item)
                if len(orbit) + len(collected) > MAX_SQUARES:
                    raise TooLarge
            for item in orbit:
                share, key = c / (scale * len(orbit)), name(item)
                share += collected[key].coefficient if key in collected else 0
                collected[key] = Square(share, setting.slot(item[0]), item[1])
        return list(collected.values())


def fixed_multipliers(setting: Setting) -> dict[str, list[Square]]:
    """Pólya's and Reznick's multipliers: the sum of the linear hypotheses, and of the squares."""
    one = setting.one
    constant = [] if setting.homogeneous else [Square(fmpq(1), Slot(one), one)]
    linear = [i for i, g in enumerate(setting.inequalities) if degree(g) == 1]
    hypotheses = [Square(fmpq(1), setting.slot((i,)), one) for i in linear]
    found = {}
    if hypotheses and degree(total(hypotheses)) == 1:
        found["linear"] = constant + hypotheses
    if setting.count and (not found or len(linear) < setting.count):
        found["quadratic"] = constant + [
            Square(fmpq(1), Slot(one), x) for x in one.context().gens()
        ]
    return found
