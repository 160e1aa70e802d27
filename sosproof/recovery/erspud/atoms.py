"""The final solve: the atoms, given n sparse rows."""

import numpy as np

from sosproof.recovery.erspud.frame import Frame, row_norms, unit_rows
from sosproof.recovery.erspud.samples import CHUNK_ENTRIES
from sosproof.recovery.erspud.snap import Row

# Rows with a smaller error give atoms that no refinement improves visibly.
ROUGH = 1e-8


def atoms_of(frame: Frame, basis: list[Row]) -> np.ndarray:
    """The atoms as unit rows in the user's units, each with its largest entry positive."""
    Y = frame.samples.directions
    support = ~np.array([row.zeros for row in basis]).T
    X = frame.Q @ np.array([row.w for row in basis]).T * support
    atoms = _solve(X, Y, frame.weights)
    X /= frame.weights[:, None]
    if max(row.error for row in basis) > ROUGH:
        # Whitening magnified the rounding of the data; refitting in its own metric undoes that.
        for _ in range(4):
            X += _code_corrections(atoms, Y - X @ atoms, support)
            atoms = _solve(X, Y, np.ones(len(Y)))
    atoms = unit_rows(atoms)
    # Rounding dust would grow into an error in a feature of far larger units.
    atoms[np.abs(atoms) < 1e-15] = 0
    atoms *= frame.samples.units
    atoms /= np.take_along_axis(atoms, np.abs(atoms).argmax(axis=1, keepdims=True), axis=1)
    return unit_rows(atoms)


def _solve(X: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Least squares for X @ atoms = weights * Y. Sparse codes are well conditioned, once scaled."""
    scales = row_norms(X.T)
    X = X / scales
    return np.linalg.solve(X.T @ X, (X.T * weights) @ Y) / scales[:, None]


def _code_corrections(atoms: np.ndarray, residuals: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Fit each sample's residual by the atoms of its support; those of one size go together."""
    scales = row_norms(atoms)
    atoms = unit_rows(atoms)
    gram = atoms @ atoms.T + 1e-13 * np.eye(len(atoms))
    pulls = residuals @ atoms.T
    corrections = np.zeros_like(pulls)
    sizes = support.sum(axis=1)
    for size in np.unique(sizes[sizes > 0]):
        group = np.flatnonzero(sizes == size)
        for part in np.array_split(group, 1 + len(group) * size**2 // CHUNK_ENTRIES):
            used = np.nonzero(support[part])[1].reshape(-1, size)
            at = part[:, None], used
            systems = gram[used[:, :, None], used[:, None, :]]
            corrections[at] = np.linalg.solve(systems, pulls[at][..., None])[..., 0]
    return corrections / scales
