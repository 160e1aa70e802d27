"""The ladder of relaxations for a claim or a program, and the solving of one rung."""

import heapq
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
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

    def at(self, values: Sequence[fmpq]) -> Poly:
        return sum((v * part for v, part in zip(values, self.parts[1:])), self.parts[0])


class Recipe(NamedTuple):
    """`extra` degrees above the claim's own, with products of at most `most` hypotheses.

    `kind` names the claim's multiplier: "plain" for none, a fixed one, or "chosen" by the search.
    """

    extra: int
    most: int
    sparsity: Sparsity
    kind: str


class Rung(NamedTuple):
    """Blocks of degree at most `top`, for the claim times (Σ `multiplier`)^`power`."""

    seconds: float
    top: int
    blocks: list[tuple[Slot, np.ndarray]]
    recipe: Recipe
    multiplier: Sequence[Square]
    power: int

    @property
    def shape(self) -> tuple[object, ...]:
        """What tells it from the other rungs of its ladder."""
        sizes = [(slot.factors, slot.role, len(slot.weight), len(b)) for slot, b in self.blocks]
        return self.recipe.sparsity == "terms", *sizes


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


def _own_slots(claim: Affine, multiplier: Poly) -> list[Slot]:
    """The claim's known part, then the two halves of each unknown that it has."""
    known, *slopes = (-part * multiplier for part in claim.parts)
    slots = [Slot(known, role="claim")] + [
        Slot(sign * slope, role=Unknown(j, sign))
        for j, slope in enumerate(slopes)
        for sign in (1, -1)
    ]
    return [slot for slot in slots if slot.weight != 0]


class Ladder:
    """`strict` asks for a strict proof where there is one; with no claim, for a contradiction."""

    def __init__(
        self, setting: Setting, claim: Affine | None, search: Search, strict: bool = False
    ) -> None:
        self.setting, self.claim, self.search, self.strict = setting, claim, search, strict
        self.limit, self.effort, self.deadline = search.degree, search.effort, search.deadline
        self._sharpened = False
        self._seen: set[tuple[object, ...]] = set()
        self.base = (
            self._degree(claim.parts) if claim else min(self._degree(setting.inequalities), 2)
        )
        self._unconstrained = not (setting.inequalities or setting.ideal.basis)

    def _degree(self, polys: Sequence[Poly]) -> int:
        reduced = polys if self.setting.homogeneous else map(self.setting.ideal.normal_form, polys)
        return max(map(degree, reduced), default=0)

    @cached_property
    def _multipliers(self) -> dict[str, list[Square]]:
        return fixed_multipliers(self.setting) if self.claim and self.limit is None else {}

    @cached_property
    def _is_stuck(self) -> bool:
        """Without hypotheses, or where all is homogeneous, a higher degree alone adds nothing."""
        return bool(self.claim) and (self.setting.homogeneous or self._unconstrained)

    @cached_property
    def is_exact(self) -> bool:
        """Whether the claim holds only where the plain rung of its own degree has a solution."""
        setting = self.setting
        variables = setting.count - len(setting.vector) - setting.homogeneous
        simple = self._unconstrained and (self.base <= 2 or variables <= 1)
        return bool(self.claim and (self.claim.is_equation or simple))

    @cached_property
    def _product_sizes(self) -> list[int]:
        every = len(self.setting.inequalities)
        few = every <= 3 or (
            every <= 8 and len([*self.setting.products(self.base, every)]) <= _FEW_WEIGHTS
        )
        return [every] if few else [1, 2, every]

    def _is_large(self, top: int) -> bool:
        return self.setting.basis_size((top + 1) // 2) > _LARGE_BLOCK

    @cached_property
    def _sparsities(self) -> list[Sparsity]:
        sparse = self.setting.count > 3 and not self.setting.group.classes
        return ["terms", "variables", "dense"] if sparse else ["dense"]

    def nearest(self, recipe: Recipe) -> Recipe:
        """Another ladder's recipe, as far as it applies to this one."""
        extra, most, sparsity, kind = recipe
        if self.is_exact or kind not in self._multipliers:
            extra, kind = 0 if self.is_exact or self._is_stuck else extra, "plain"
        sizes = self._product_sizes
        if sparsity not in self._sparsities or not self._is_large(self.base + extra):
            sparsity = "dense"
        if sparsity == "variables" and len(self.setting.cliques) == 1:
            sparsity = "dense"
        return Recipe(extra, next((n for n in sizes if n >= most), sizes[-1]), sparsity, kind)

    def rung(self, recipe: Recipe) -> Rung:
        """Raises TooLarge."""
        extra, most, sparsity, kind = recipe
        setting, top = self.setting, self.base + extra
        multiplier = self._multipliers.get(kind, [])
        power = extra // degree(total(multiplier)) if multiplier else 0
        one = np.zeros((1, setting.count), dtype=np.int64)
        blocks = []
        if kind == "chosen":
            for slot in setting.products(extra, most):
                own = Slot(setting.claims[0] * slot.weight, slot.factors, "claim")
                bases = setting.bases(own, extra - degree(slot.weight), "dense")
                blocks += [(own, basis) for basis in bases]
        elif self.claim:
            blocks += [(slot, one) for slot in _own_slots(self.claim, total(multiplier) ** power)]
        for slot in setting.strict_products(top) if self.strict else ():
            blocks.append((slot, one))
        for slot in () if self.claim and self.claim.is_equation else setting.products(top, most):
            bases = setting.bases(slot, top - degree(slot.weight), sparsity)
            blocks += [(slot, basis) for basis in bases]
        seconds = 1e-6 * sum(300 + len(basis) ** 3 for _, basis in blocks)
        seconds *= (3 if kind == "chosen" else 1) / (4 if sparsity == "terms" else 1)
        return Rung(seconds, top, blocks, recipe, multiplier, power)

    def _stream(self, most: int, sparsity: Sparsity, kind: str) -> Iterator[Rung]:
        """Rungs of one kind, by degree."""
        factor = self._multipliers[kind] if kind not in ("plain", "chosen") else []
        step = degree(total(factor)) if factor else 1
        highest = 0 if kind == "plain" and self._is_stuck else MAX_EXTRA_DEGREE
        for extra in range(0 if kind == "plain" else step, highest + 1, step):
            top = self.base + extra
            if self.limit is not None and top > self.limit:
                return
            if sparsity != "dense" and not self._is_large(top):
                continue
            try:
                yield self.rung(Recipe(extra, most, sparsity, kind))
            except TooLarge:
                self.effort.too_large = True
                return

    def rungs(self) -> Iterator[Rung]:
        sizes, sparsities = self._product_sizes, self._sparsities
        plain = [self._stream(most, sparsity, "plain") for most in sizes for sparsity in sparsities]
        # The first rung usually succeeds, so the others are not even built before it is tried.
        start = 0 if self._is_large(self.base) else len(sparsities) - 1
        if first := next(plain[start], None):
            yield from self._fresh(first)
        kinds = [*self._multipliers]
        # A multiplier that the search chooses would multiply a program's unknowns.
        if self.claim and len(self.claim.parts) == 1 and self.limit is None:
            kinds.append("chosen")
        ends = {sizes[0], sizes[-1]}
        others = [self._stream(most, "dense", kind) for kind in kinds for most in ends]
        for rung in heapq.merge(*plain, *others, key=lambda rung: rung.seconds):
            yield from self._fresh(rung)

    def _fresh(self, rung: Rung) -> Iterator[Rung]:
        if rung.shape not in self._seen and any(slot.role != "plain" for slot, _ in rung.blocks):
            self._seen.add(rung.shape)
            yield rung

    def zero_conditions(self) -> list[Condition]:
        equations = [Condition(h, "==") for h in self.setting.ideal.generators]
        return equations + [Condition(g, ">=") for g in self.setting.inequalities]

    def _sharpen(self) -> bool:
        """Look once for the zeros that the grid missed. Returns whether there are any."""
        setting, deadline = self.setting, self.deadline
        if self._sharpened or not setting.claims:
            return False
        self._sharpened = True
        conditions = self.zero_conditions()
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
                self.setting, rung.blocks, self.deadline, self.search.solver, rung.recipe.sparsity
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
        return self.identity(rung, squares) if squares else None

    def identity(self, rung: Rung, squares: list[Square]) -> Identity | None:
        """What an exact solution of the rung says, summed over the group."""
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
    others = [x for i, x in enumerate(one.context().gens()) if i not in setting.vector]
    if others and (not found or len(linear) < len(others)):
        found["quadratic"] = constant + [Square(fmpq(1), Slot(one), x) for x in others]
    if others and setting.punctured and constant:
        # The claim may fail at the origin, as V ≥ level does where V' ≥ 0.
        found["punctured"] = [Square(fmpq(1), Slot(one), x) for x in others]
    return found
