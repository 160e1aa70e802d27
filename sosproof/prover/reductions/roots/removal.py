"""A goal with pieces, or with roots in its claim alone, goes to the steps that remove them.

An SDP in which each is one more variable is large and singular, so it waits for those.
"""

from sosproof.prover.goals import Attempt, Goal, Reduction, Subgoal
from sosproof.prover.reductions.orthant import onto_orthant
from sosproof.prover.reductions.relaxation import relax_over_field
from sosproof.prover.reductions.roots.pieces import loosen_pieces, pieces_of, split_piece
from sosproof.prover.reductions.roots.powers import substitute_powers
from sosproof.prover.reductions.roots.samples import refute_at_samples
from sosproof.prover.reductions.roots.squaring import square_both_sides
from sosproof.prover.reductions.roots.tangents import bound_by_tangents
from sosproof.prover.reductions.roots.tower import tower_of

_WAIT = 0.04  # seconds for each name
_HANDICAP = 2


def square_a_piece(goal: Goal) -> Attempt:
    """A lone absolute value is also a square root, and squaring it keeps the symmetry."""
    yield _WAIT
    return (yield from square_both_sides(goal))


def roots_as_variables(goal: Goal) -> Attempt:
    yield (
        _WAIT
        * len(set(goal.named).intersection(goal.ring.variables))
        * goal.path.count(remove_roots)
    )
    plain = goal.claiming(goal.claim)
    plain.named = ()
    return (yield Subgoal(plain, handicap=_HANDICAP)) or None


ROOT_STEPS: list[Reduction] = [
    refute_at_samples,
    substitute_powers,
    onto_orthant,
    square_both_sides,
    bound_by_tangents,
]


def remove_roots(goal: Goal) -> Attempt:
    if not (tower := tower_of(goal)) or not ((pieces := pieces_of(tower)) or tower.roots):
        return None
    steps = ROOT_STEPS
    if pieces:
        steps = [loosen_pieces, split_piece, *[square_a_piece] * (len(pieces) == 1)]
    is_outer = any(goal.poly.degrees()[root.place] > 0 for root in tower.outer)
    replaces = bool(pieces) or (is_outer and goal.claim.sign in (">=", ">"))
    if replaces and not pieces and all(root.is_number for root in tower.roots):
        steps = [*steps, relax_over_field]
    is_case = split_piece in goal.path and bool(pieces)
    steps = steps + [roots_as_variables] * (replaces and not is_case)
    same = goal.claiming(goal.claim)
    return (yield Subgoal(same, replaces=replaces, refutable=False, only=steps)) or None
