"""The ladder of relaxations for one claim, cheapest first, and the solving of one rung."""

import heapq
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof.deadline import Deadline
from sosproof.exact.rings import Poly, degree
from sosproof.prover.points.grid import Condition
from sosproof.prover.points.newton import precise_zeros
from sosproof.prover.relaxations.ansatz import Setting, Sparsity, TooLarge, build_face
from sosproof.prover.relaxations.face import Slot, Square, floating_point
from sosproof.prover.relaxations.symmetry import Permutation, permute
from sosproof.prover.rounding.facial_reduction import ZERO_BITS, definite_points, is_singular
from sosproof.prover.rounding.squares import combine, round_solution

logger = logging.getLogger(__name__)

MAX_EXTRA_DEGREE = 16  # above the claim's own
MAX_SQUARES = 20_000  # in one proof
_FEW_WEIGHTS = 20  # so few products of hypotheses are all tried at once
_DEAR_FACE = 250  # Gram entries, from which a solve costs more than a search for zeros
_LARGE_BLOCK = 30  # from here on, sparsity is tried first


class Rung(NamedTuple):
    """Blocks of degree at most `top`, for the claim times (Σ `multiplier`)^`power`."""

    cost: float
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


@dataclass
class Effort:
    """What was tried, to explain an "unknown"."""

    degree: int = 0
    too_large: bool = False


def total(squares: Sequence[Square]) -> Poly:
    return sum(c * slot.weight * root**2 for c, slot, root in squares)


class Ladder:
    """`strict` asks for a strict proof where there is one; with no claim, that is a contradiction.

    With `limit`, only plain proofs up to that degree are tried.
    """

    def __init__(
        self, setting: Setting, strict: bool, effort: Effort, limit: int | None = None
    ) -> None:
        self.setting, self.strict, self.limit = setting, strict, limit
        self.effort, self._sharpened = effort, False
        self._seen: set[tuple[object, ...]] = set()
        polys = setting.claims or [*setting.inequalities, setting.one]
        reduced = [setting.ideal.normal_form(poly) for poly in polys]
        self.base = max(map(degree, polys if setting.homogeneous else reduced))
        if not setting.claims:
            self.base = min(self.base, 2)

    def _rung(
        self,
        top: int,
        most: int,
        sparsity: Sparsity,
        multiplier: Sequence[Square],
        power: int,
        unknown: int,
    ) -> Rung:
        """`unknown` is the degree of a multiplier that the search chooses."""
        setting = self.setting
        one = np.zeros((1, setting.count), dtype=np.int64)
        blocks = []
        for claim in setting.claims:
            if not unknown:
                weight = claim * total(multiplier) ** power
                blocks.append((Slot(weight, (), "claim"), one))
            for slot in setting.products(unknown, most) if unknown else ():
                bases = setting.bases(slot, unknown - degree(slot.weight), "dense")
                blocks += [(Slot(claim * slot.weight, slot.factors, "claim"), b) for b in bases]
        for slot in setting.strict_products(top) if self.strict else ():
            blocks.append((slot, one))
        for slot in setting.products(top, most):
            blocks += [(slot, b) for b in setting.bases(slot, top - degree(slot.weight), sparsity)]
        cost = sum(300 + len(basis) ** 3 for _, basis in blocks) * (3 if unknown else 1)
        return Rung(
            cost / (4 if sparsity == "terms" else 1), top, blocks, sparsity, multiplier, power
        )

    def _stream(self, most: int, sparsity: Sparsity, kind: str) -> Iterator[Rung]:
        """Rungs of one kind, by degree."""
        setting = self.setting
        factor = fixed_multipliers(setting).get(kind, [])
        step = degree(total(factor)) if factor else 1
        # Without hypotheses, or where all is homogeneous, a higher degree alone adds nothing.
        stuck = kind == "plain" and bool(setting.claims)
        stuck &= setting.homogeneous or not (setting.inequalities or setting.ideal.basis)
        for extra in count(0 if kind == "plain" else step, step):
            top = self.base + extra
            if extra > (0 if stuck else MAX_EXTRA_DEGREE) or (
                self.limit is not None and top > self.limit
            ):
                return
            power = extra // step if factor else 0
            try:
                yield self._rung(top, most, sparsity, factor, power, extra * (kind == "unknown"))
            except TooLarge:
                self.effort.too_large = True
                return

    def rungs(self) -> Iterator[Rung]:
        setting = self.setting
        every = len(setting.inequalities)
        few = every <= 3 or (
            every <= 8 and len([*setting.products(self.base, every)]) <= _FEW_WEIGHTS
        )
        sizes = [every] if few else [1, 2, every]
        half = (self.base + 1) // 2
        large = math.comb(setting.count + half - setting.homogeneous, half) > _LARGE_BLOCK
        sparsities: list[Sparsity] = ["dense"]
        if large and setting.count > 3 and not setting.group.classes:
            sparsities = ["terms", "variables", "dense"]
        plain = [self._stream(most, sparsity, "plain") for most in sizes for sparsity in sparsities]
        # The first rung usually succeeds, so the others are not even built before it is tried.
        if first := next(plain[0], None):
            yield from self._fresh(first)
        kinds = [*fixed_multipliers(setting), "unknown"]
        if self.limit is not None or not setting.claims:
            kinds = []
        others = [self._stream(most, "dense", kind) for kind in kinds for most in {sizes[0], every}]
        for rung in heapq.merge(*plain, *others, key=lambda rung: rung.cost):
            yield from self._fresh(rung)

    def _fresh(self, rung: Rung) -> Iterator[Rung]:
        shape = [(slot.factors, slot.role, len(slot.weight), len(b)) for slot, b in rung.blocks]
        roles = {slot.role for slot, _ in rung.blocks}
        name = (rung.sparsity == "terms", *shape)
        if name not in self._seen and roles & {"claim", "strict"}:
            self._seen.add(name)
            yield rung

    def _sharpen(self, deadline: Deadline) -> bool:
        """Look once for the zeros that the grid missed. Returns whether there are any."""
        setting = self.setting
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

    def _squares(self, rung: Rung, deadline: Deadline) -> list[Square] | None:
        try:
            face = build_face(self.setting, rung.blocks, deadline, rung.sparsity)
        except TooLarge:
            self.effort.too_large = True
            return None
        self.effort.degree = max(self.effort.degree, rung.top)
        if squares := combine(face):
            return squares
        singular = bool(face.goal) and is_singular(face, deadline)
        if singular and face.offsets[-1] > _DEAR_FACE and self._sharpen(deadline):
            return self._squares(rung, deadline)
        for smaller, iterate in definite_points(face, deadline):
            if squares := round_solution(smaller, iterate, deadline):
                return squares
        return self._squares(rung, deadline) if singular and self._sharpen(deadline) else None

    def solve(self, rung: Rung, deadline: Deadline) -> Identity | None:
        logger.info("Trying a proof of degree %d", rung.top)
        squares = None
        with floating_point():
            squares = self._squares(rung, deadline)
        if not squares:
            return None
        own = [square for square in squares if square.slot.role == "claim"]
        rest = [square for square in squares if square.slot.role != "claim"]
        fixed = all(not slot.factors and root.is_constant() for _, slot, root in own)
        scale = sum(square.coefficient for square in own) if fixed and own else fmpq(1)
        try:
            rest = self._summed(rest, scale, deadline)
            if not fixed:
                return Identity(rest, self._summed(own, scale, deadline), 1)
        except TooLarge:
            self.effort.too_large = True
            return None
        return Identity(rest, rung.multiplier, rung.power, absurd=not own)

    def _summed(self, squares: list[Square], scale: fmpq, deadline: Deadline) -> list[Square]:
        """The mean over the group, divided by `scale`, with like terms collected."""
        setting = self.setting

        def act(
            item: tuple[tuple[int, ...], Poly], perm: Permutation
        ) -> tuple[tuple[int, ...], Poly]:
            deadline.check()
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
