"""The final solve: the atoms, given n sparse rows."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from sosproof.recovery.erspud.equilibration import EquilibratedSamples
from sosproof.recovery.erspud.supports import SINGLE, SparseRow
from sosproof.recovery.erspud.whitening import ParsevalFrame, cholesky_qr, row_norms
from sosproof.recovery.rows import signed, unit_rows

# Rows with a smaller error give atoms that no refinement improves visibly.
ROUGH = 1e-8


def atoms_of(frame: ParsevalFrame, basis: list[SparseRow]) -> np.ndarray:
    """The atoms as unit rows in the user's units."""
    Y = frame.samples.directions
    support = ~np.array([row.zeros for row in basis]).T
    X = frame.Q @ np.array([row.w for row in basis]).T * support
    whitened, lift = cholesky_qr(X)
    atoms = lift @ (whitened.T * frame.weights @ Y)
    error = max(row.error for row in basis)
    if error > ROUGH:
        atoms = _refined(unit_rows(atoms), Y, support)
    return in_user_units(atoms, frame.samples, error)


def in_user_units(atoms: np.ndarray, samples: EquilibratedSamples, error: float = 0) -> np.ndarray:
    """Undo the equilibration, and give each atom length 1 and a positive largest entry."""
    atoms = unit_rows(atoms)
    # Rounding dust would grow into an error in a feature of far larger units.
    atoms[np.abs(atoms) < np.clip(10 * error, 1e-12, 1e-7)] = 0
    return signed(atoms * samples.units)


def error_bounds(frame: ParsevalFrame, basis: list[SparseRow]) -> np.ndarray:
    """A cautious estimate of each atom's 1 − Cor: the share of noise in all the rows of codes."""
    W = np.array([row.w for row in basis])
    return np.full(len(W), np.trace(W @ frame.noise_gram @ W.T))


def _refined(atoms: np.ndarray, Y: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Minimise ‖Y − X @ atoms‖ with X on its support, by Gauss-Newton steps.

    Whitening magnified the rounding of the data. A fit in their own metric undoes that.
    """
    # Samples that use nearly every atom say little, and would cost the most.
    sizes = support.sum(axis=1)
    useful = (sizes > 0) & (sizes <= 4 * np.median(sizes) + 4)
    Y, support = Y[useful], support[useful]
    for _ in range(4):
        step = _gauss_newton_step(atoms, Y, support)
        atoms = unit_rows(atoms + step)
        if row_norms(step).max() < 3e-6:
            break
    return atoms


def _gauss_newton_step(atoms: np.ndarray, Y: np.ndarray, support: np.ndarray) -> np.ndarray:
    """The step in the atoms, with the codes projected out, by conjugate gradients."""
    code = _coder(atoms, support)
    X = code(Y)
    X += code(Y - X @ atoms)
    residuals = Y - X @ atoms
    # A sample fits badly if one of its codes was too small to tell from zero.
    misfit = row_norms(residuals)
    trust = 1 / np.maximum(misfit, 2 * np.median(misfit) + SINGLE / 8)
    whitened, lift = cholesky_qr(X * trust[:, None])

    def normal(flat: np.ndarray) -> np.ndarray:
        change = whitened @ flat.reshape(atoms.shape)
        return (whitened.T @ (change - code(change) @ atoms)).ravel() + 1e-7 * flat

    operator = LinearOperator((atoms.size,) * 2, normal, dtype=np.float64)
    flat = cg(operator, (whitened.T * trust @ residuals).ravel(), rtol=1e-4, maxiter=40)[0]
    return lift @ flat.reshape(atoms.shape)


def _coder(atoms: np.ndarray, support: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The map from samples to their least-squares codes on `support`."""
    gram = atoms @ atoms.T + 1e-14 * np.eye(len(atoms))
    sizes = support.sum(axis=1)
    groups = []
    for size in np.unique(sizes):
        group = np.flatnonzero(sizes == size)
        used = np.nonzero(support[group])[1].reshape(-1, size)
        groups.append(((group[:, None], used), np.linalg.inv(gram[used[..., None], used[:, None]])))

    def code(Y: np.ndarray) -> np.ndarray:
        pulls = Y @ atoms.T
        X = np.zeros_like(pulls)
        for at, inverses in groups:
            X[at] = (inverses @ pulls[at][..., None])[..., 0]
        return X

    return code
