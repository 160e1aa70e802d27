"""The codes of samples in independent atoms, with exact zeros."""

from typing import Any

import numpy as np

from sosproof.recovery.erspud.rounding import rounding_errors, stated_tolerance

ATOM_ALLOWANCE = 2  # the atoms were fitted to the same errors, and add their own


def _precision(Y: np.ndarray) -> float:
    """The relative error of floating point, with room for the condition number."""
    return float(np.finfo(np.float32 if Y.dtype == np.float32 else np.float64).eps ** 0.8)


class ExactCoder:
    """A code is set to zero if the samples' tolerance or floating point could account for it."""

    def __init__(self, Y: np.ndarray, atoms: np.ndarray, tolerance: Any = None) -> None:
        n = Y.shape[1]
        self.unmixing = np.linalg.inv(atoms) if len(atoms) == n else np.linalg.pinv(atoms)
        self._precision = _precision(Y)
        self._levels = np.zeros(len(atoms))
        errors = rounding_errors(Y) if tolerance is None else stated_tolerance(tolerance, n)
        levels = ATOM_ALLOWANCE * errors @ np.abs(self.unmixing)
        # Short numbers, such as small integers, may be exact. Most zeros then need no allowance.
        sizes = np.abs(self.encode(Y[Y.any(axis=1)]))
        if tolerance is not None or 2 * np.sum(sizes == 0) < np.sum(sizes <= levels):
            self._levels = levels

    def encode(self, Y: np.ndarray) -> np.ndarray:
        codes = Y @ self.unmixing
        precision = max(self._precision, _precision(Y))
        codes[np.abs(codes) <= precision * (np.abs(Y) @ np.abs(self.unmixing)) + self._levels] = 0
        return codes
