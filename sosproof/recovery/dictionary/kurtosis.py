"""The whitened fourth cumulant behind a square dictionary, and the proof that it holds no more."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sosproof.recovery.dictionary.whitening import inverse_root
from sosproof.recovery.moments import Cumulants
from sosproof.recovery.rows import unit_rows
from sosproof.sdp import forms

if TYPE_CHECKING:
    from sosproof.recovery.tensor.ceiling import Ceiling

#: The most dimensions in which a ceiling is proved.
MAX_DIMENSION = 20


class Kurtosis:
    """Roughly whitened samples and their atoms. The cumulant is taken only if it is asked for."""

    def __init__(self, rows: np.ndarray, atoms: np.ndarray) -> None:
        self._rows, self._atoms = rows, atoms

    @cached_property
    def whitened(self) -> tuple[np.ndarray, np.ndarray]:
        """The cumulant as a form, and the unit atoms, where the covariance is exactly I."""
        covariance = np.atleast_2d(np.cov(self._rows, rowvar=False, bias=True))
        root, cumulants = inverse_root(covariance), Cumulants(len(covariance), 4)
        cumulants.add(self._rows @ root)
        return cumulants.form(), unit_rows(self._atoms @ root)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no samples."""
        return {"whitened": self.whitened}

    def heights(self) -> np.ndarray:
        form, atoms = self.whitened
        return forms.lift(atoms, 4) @ form

    def ceiling(self, cor: float, sign: int) -> "Ceiling":
        import sympy

        from sosproof.recovery.tensor.ceiling import prove_ceiling  # It loads the solvers.

        form, atoms = self.whitened
        n = atoms.shape[1]
        tensor, variables = forms.to_tensor(sign * form, n, 4), sympy.symbols(f"u1:{n + 1}")
        return prove_ceiling(tensor, variables, 4, atoms[sign * self.heights() > 0], cor)
