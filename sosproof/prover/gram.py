"""Exact squares from a Gram matrix that some other solver found."""

import numpy as np
from flint import fmpq

from sosproof.algebra.rings import Poly
from sosproof.prover.ansatz import Setting, TooLarge, build_face
from sosproof.prover.face import Iterate, Slot
from sosproof.prover.ideal import Ideal
from sosproof.prover.rounding import round_solution
from sosproof.sdp.deadline import Deadline


def squares_near(p: Poly, basis: np.ndarray, gram: np.ndarray) -> list[tuple[fmpq, Poly]] | None:
    """Pairs with p = Σ weight·q² exactly, if p ≈ bᵀ·gram·b for a positive definite `gram`.

    `basis` holds the exponents of the monomials b.
    """
    one, count, never = p**0, basis.shape[1], Deadline(float("inf"))
    setting = Setting(one, [-p], [], [], Ideal([], never), [], np.ones(count), symmetric=False)
    blocks = [(Slot(-p, (), "claim"), np.zeros((1, count), dtype=np.int64)), (Slot(one), basis)]
    try:
        face = build_face(setting, blocks, never)
    except TooLarge:
        return None
    if [piece.size for piece in face.pieces] != [1, len(basis)]:
        return None
    grams = [x / np.outer(unit, unit) for x, unit in zip((np.ones((1, 1)), gram), face.units)]
    margin = min(np.linalg.eigvalsh(x)[0] for x in grams)
    squares = round_solution(face, Iterate(margin, grams, []), never) if margin > 0 else None
    if not squares:
        return None
    scale = sum(c for c, slot, _ in squares if slot.role == "claim")
    return [(c / scale, root) for c, slot, root in squares if slot.role != "claim"]
