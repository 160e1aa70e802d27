"""Sparse codes for a known dictionary, by orthogonal matching pursuit on many samples at once."""

import numpy as np

from sosproof.recovery.rows import row_dots, unit_rows

BATCH_ENTRIES = 2**21
STEPS = 20


def sparse_codes(
    rows: np.ndarray, atoms: np.ndarray, nonzeros: int, tolerance: float = 0.0
) -> np.ndarray:
    """Codes with at most `nonzeros` atoms each, and fewer once the squared error is `tolerance`.

    The error counts only what lies in the span of the atoms.

    >>> atoms = np.array([[1.0, 0], [0, 1], [0.6, 0.8]])
    >>> sparse_codes(np.array([[3.0, 4.0], [2.0, 0.0]]), atoms, 2).round(9).tolist()
    [[0.0, 0.0, 5.0], [2.0, 0.0, 0.0]]
    """
    lengths = np.linalg.norm(atoms, axis=1)
    _, sizes, axes = np.linalg.svd(unit_rows(atoms), full_matrices=False)
    span = axes[sizes > 1e-10 * sizes[0]].T
    atoms, nonzeros = unit_rows(atoms @ span), min(nonzeros, span.shape[1])
    codes = np.zeros((len(rows), len(atoms)))
    step = max(1, BATCH_ENTRIES // max(nonzeros * span.shape[1], len(atoms)))
    for start in range(0, len(rows), step):
        batch = slice(start, start + step)
        _pursue(rows[batch] @ span, atoms, nonzeros, tolerance, codes[batch])
    return codes / lengths


def fit_by_coding(rows: np.ndarray, atoms: np.ndarray, fixed: int, nonzeros: int) -> np.ndarray:
    """Unit atoms that code the rows with a lower error. The first `fixed` atoms stay as they are.

    This is the method of optimal directions. Atoms that are hardly used move to large residuals.
    """
    atoms = unit_rows(atoms)
    free = atoms[fixed:]  # A view.
    for step in range(STEPS):
        # The early steps move far, so a part of the rows guides them well enough.
        stride = np.clip(len(rows) // (25 * len(atoms)), 1, 4) if step < STEPS - 4 else 1
        part = rows[step % stride :: stride]
        codes = sparse_codes(part, atoms, nonzeros)
        residuals, codes = part - codes @ atoms, codes[:, fixed:]
        gram = codes.T @ codes
        uses = np.diag(gram)
        ridge = (1e-6 * uses.mean() + 1e-30) * np.eye(len(free))
        free[:] = unit_rows(free + np.linalg.solve(gram + ridge, codes.T @ residuals))
        if step < STEPS // 2:
            errors = row_dots(residuals, residuals)
            idle = np.flatnonzero(uses < 0.1 * uses.mean())[: np.sum(errors > 1e-12)]
            free[idle] = unit_rows(residuals[np.argsort(-errors)[: len(idle)]])
    return atoms


def _pursue(
    rows: np.ndarray, atoms: np.ndarray, nonzeros: int, tolerance: float, codes: np.ndarray
) -> None:
    """Fill in `codes`. Each sample grows its own orthonormal basis of the atoms that it has."""
    live, residuals = np.arange(len(rows)), rows.copy()
    limits = np.maximum(tolerance, 1e-24 * row_dots(rows, rows))
    bases, chosen = np.empty((len(rows), 0, rows.shape[1])), np.empty((len(rows), 0), dtype=int)
    for size in range(nonzeros + 1):
        picks = np.abs(residuals @ atoms.T).argmax(axis=1)
        fresh = atoms[picks]
        for _ in range(2):  # Twice, since nearly dependent atoms lose orthogonality in one pass.
            fresh -= (bases.mT @ (bases @ fresh[:, :, None]))[:, :, 0]
        done = (row_dots(residuals, residuals) <= limits[live]) | (row_dots(fresh, fresh) < 1e-20)
        done |= size == nonzeros
        if done.any():
            triangles = bases[done] @ atoms[chosen[done]].mT
            values = np.linalg.solve(triangles, bases[done] @ rows[live[done], :, None])
            codes[live[done, None], chosen[done]] = values[:, :, 0]
            state = (live, residuals, bases, chosen, picks, fresh)
            live, residuals, bases, chosen, picks, fresh = (part[~done] for part in state)
        if not live.size:
            return
        fresh = unit_rows(fresh)
        residuals -= row_dots(residuals, fresh)[:, None] * fresh
        bases, chosen = np.hstack([bases, fresh[:, None]]), np.column_stack([chosen, picks])
