"""Sparse codes by orthogonal matching pursuit on many samples at once, and atoms that code well."""

import numpy as np
from scipy.optimize import nnls

from sosproof.recovery.rows import row_dots, unit_rows

BATCH_ENTRIES = 2**21
#: Atoms that are fitted for coding let a sample use one of them for this many features.
FEATURES_PER_NONZERO = 14
#: They take this many steps, each on this many samples an atom, or on FEWEST_ROWS if that is more.
STEPS = 40
ROWS_PER_ATOM = 6
FEWEST_ROWS = 256
#: An atom with less than this share of the mean use moves to a large residual.
IDLE = 0.1
#: Codes are fitted to the atoms as they were, and so understate how far these should move.
OVERSHOOT = 1.5


def sparse_codes(
    rows: np.ndarray,
    atoms: np.ndarray,
    nonzeros: int,
    tolerance: float = 0.0,
    positive: bool = False,
) -> np.ndarray:
    """Codes with at most `nonzeros` atoms each, and fewer once the squared error is `tolerance`.

    The error counts only what lies in the span of the atoms.

    >>> atoms = np.array([[1.0, 0], [0, 1], [0.6, 0.8]])
    >>> sparse_codes(np.array([[3.0, 4.0], [2.0, 0.0]]), atoms, 2).round(9).tolist()
    [[0.0, 0.0, 5.0], [2.0, 0.0, 0.0]]
    """
    lengths, span = np.linalg.norm(atoms, axis=1), span_of(atoms)
    atoms, nonzeros = unit_rows(atoms @ span), min(nonzeros, span.shape[1])
    codes = np.empty((len(rows), len(atoms)))
    step = max(1, BATCH_ENTRIES // max(nonzeros * span.shape[1], len(atoms)))
    for start in range(0, len(rows), step):
        batch = slice(start, start + step)
        codes[batch] = _pursue(rows[batch] @ span, atoms, nonzeros, tolerance, positive)
    codes /= lengths
    return codes


def span_of(atoms: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the atoms."""
    _, sizes, axes = np.linalg.svd(unit_rows(atoms), full_matrices=False)
    return axes[sizes > 1e-10 * sizes[0]].T


def _pursue(
    rows: np.ndarray, atoms: np.ndarray, nonzeros: int, tolerance: float, positive: bool
) -> np.ndarray:
    """Codes for unit atoms, in the rows' precision. Each row grows its own orthonormal basis."""
    codes, tiny = np.zeros((len(rows), len(atoms)), rows.dtype), np.finfo(rows.dtype).eps ** 1.5
    live, residuals = np.arange(len(rows)), rows.copy()
    limits = np.maximum(tolerance, tiny * row_dots(rows, rows))
    bases = np.empty((len(rows), nonzeros, rows.shape[1]), rows.dtype)
    chosen = np.empty((len(rows), nonzeros), dtype=int)

    def finish(done: np.ndarray | slice, size: int) -> None:
        basis, support = bases[done, :size], chosen[done, :size]
        triangles, targets = basis @ atoms[support].mT, basis @ rows[live[done], :, None]
        values = np.linalg.solve(triangles, targets)[:, :, 0]
        for row in np.flatnonzero((values < 0).any(axis=1)) if positive else ():
            values[row] = nnls(triangles[row], targets[row, :, 0])[0]
        codes[live[done, None], support] = values

    for size in range(nonzeros):
        matches = residuals @ atoms.T
        picks = (matches if positive else np.abs(matches, out=matches)).argmax(axis=1)
        fresh, basis = atoms[picks], bases[:, :size]
        # Twice, since nearly dependent atoms lose orthogonality in one pass.
        for _ in range(2 if size > 5 else size > 0):
            fresh -= (fresh[:, None] @ basis.mT @ basis)[:, 0]
        gains, lengths = row_dots(residuals, fresh), row_dots(fresh, fresh)
        done = (row_dots(residuals, residuals) <= limits[live]) | (lengths < 1e4 * tiny)
        if positive:
            done |= gains <= 0
        if done.any():
            finish(done, size)
            state = (live, residuals, bases, chosen, picks, fresh, gains, lengths)
            live, residuals, bases, chosen, picks, fresh, gains, lengths = (x[~done] for x in state)
        residuals -= (gains / lengths)[:, None] * fresh
        bases[:, size], chosen[:, size] = fresh / np.sqrt(lengths)[:, None], picks
    finish(slice(None), nonzeros)
    return codes


class OptimalDirections:
    """Atoms fitted for sparse coding, batch by batch: the method of optimal directions, online.

    Only the `free` atoms move. Each step fits them by least squares to the codes of its batch, and
    `inertia`, the Gram matrix of earlier codes, holds them back.
    """

    def __init__(self, atoms: np.ndarray, free: np.ndarray, positive: bool = False) -> None:
        self.atoms, self.free, self.positive = unit_rows(atoms), free, positive
        self.inertia = np.zeros((np.count_nonzero(free),) * 2)

    def step(self, rows: np.ndarray, memory: float) -> np.ndarray:
        """Learn from rows of length near 1, with this share of the inertia. Returns residuals."""
        rows, atoms = rows.astype(np.float32, copy=False), self.atoms.astype(np.float32)
        nonzeros = -(-rows.shape[1] // FEATURES_PER_NONZERO)
        codes = _pursue(rows, atoms, min(nonzeros, len(atoms)), 0, self.positive)
        residuals, codes = rows - codes @ atoms, codes.compress(self.free, axis=1)
        self.inertia = memory * self.inertia + codes.T @ codes
        ridge = (1e-3 * np.diag(self.inertia).mean() + 1e-30) * np.eye(len(self.inertia))
        moves = np.linalg.solve(self.inertia + ridge, codes.T @ residuals)
        self.atoms[self.free] = unit_rows(self.atoms[self.free] + OVERSHOOT * moves)
        return residuals

    def fit(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The atoms, after STEPS batches of these rows."""
        # Drawn in proportion to their energy and scaled alike, faint rows cost no time.
        energies = row_dots(rows, rows).astype(float) + 1e-300
        size = max(ROWS_PER_ATOM * len(self.atoms), FEWEST_ROWS)
        batches = rng.choice(len(rows), (STEPS, size), p=energies / energies.sum())
        for count, batch in enumerate(batches):
            residuals = self.step(unit_rows(rows[batch]), memory=count / STEPS)
            if count < STEPS // 2:
                uses, errors = np.diag(self.inertia), row_dots(residuals, residuals)
                idle = np.flatnonzero(self.free)[uses < IDLE * uses.mean()][: np.sum(errors > 1e-9)]
                self.atoms[idle] = unit_rows(residuals[np.argsort(-errors)[: len(idle)]])
        return self.atoms
