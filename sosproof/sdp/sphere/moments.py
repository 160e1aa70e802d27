"""The moment matrices of pseudo-distributions on the unit sphere.

Multiplying by ‖u‖² = 1 turns every polynomial of degree at most d = 2k into a form of degree d
plus a form of degree d − 1, so the moments of those two degrees determine all the others. An even
objective needs only the first, and its moment matrix is Z = pE lift(u, k) lift(u, k)ᵀ. Otherwise
the basis is lift(u, k) stacked on lift(u, k − 1), over √2. Either way tr Z = pE 1.
"""

from functools import lru_cache

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from sosproof.sdp import forms


@lru_cache(maxsize=16)
def times_norm(n: int, k: int) -> sp.csc_array:
    """The map from a form of degree k to ‖u‖² times it. Its transpose lowers moments by two."""
    rows = forms.monomials(n, k)
    squares = np.repeat(np.arange(n), 2).reshape(n, 2)
    grown = np.hstack([np.repeat(rows, n, axis=0), np.tile(squares, (len(rows), 1))])
    index = forms.locate(n, np.sort(grown))
    weight = np.repeat(forms.scales(n, k), n) / forms.scales(n, k + 2)[index]
    shape = forms.dimension(n, k + 2), len(rows)
    return sp.csc_array((weight, index, n * np.arange(len(rows) + 1)), shape=shape)


class EvenMoments:
    """The linear map from the moments of degree d to Z, with its adjoint and its range."""

    def __init__(self, n: int, degree: int) -> None:
        self.n, self.degree, self.half = n, degree, degree // 2
        index, weight = self._entries()
        self.size = len(index)
        columns = np.arange(index.size + 1, dtype=np.int32)
        gather = sp.csc_array((weight.ravel(), index.ravel().astype(np.int32), columns))
        self._gather = {np.dtype(kind): gather.astype(kind, copy=False) for kind in "fd"}
        self._scatter = {kind: matrix.T for kind, matrix in self._gather.items()}

    def _entries(self) -> tuple[np.ndarray, np.ndarray]:
        return forms.products(self.n, self.half, self.half)

    def matrix(self, moments: np.ndarray) -> np.ndarray:
        return (self._scatter[moments.dtype] @ moments).reshape(self.size, self.size)

    def polynomial(self, gram: np.ndarray) -> np.ndarray:
        """The adjoint of `matrix`: the polynomial that has this Gram matrix."""
        return self._gather[gram.dtype] @ gram.ravel()

    def dual(self, polynomial: np.ndarray) -> np.ndarray:
        """The moments whose matrix is a Gram matrix of the polynomial."""
        return polynomial

    def moments(self, matrix: np.ndarray) -> np.ndarray:
        """The moments whose matrix is nearest."""
        return self.dual(self.polynomial(matrix))

    def project(self, matrix: np.ndarray) -> np.ndarray:
        return self.matrix(self.moments(matrix))

    def of_points(self, points: np.ndarray) -> np.ndarray:
        """The moments of the uniform distribution on some unit rows."""
        return forms.lift(points, self.degree).mean(axis=0)

    def cosines(self, points: np.ndarray) -> np.ndarray:
        """1 for each pair of unit rows that have the same moments, and less for the others."""
        return np.abs(points @ points.T)

    def uniform(self) -> np.ndarray:
        """The moments of the uniform distribution on the sphere."""
        norm = forms.norm_power(self.n, self.degree)
        return norm / (norm @ norm)

    def parts(self, polynomial: np.ndarray) -> dict[int, np.ndarray]:
        """The forms, or the moments, of each degree."""
        return {self.degree: polynomial}

    def directions(self, vectors: np.ndarray) -> np.ndarray:
        """For each column near the basis at a point, a guess at that point, as a unit row."""
        index, weight = forms.products(self.n, 1, self.half - 1)
        matrices = vectors.T[:, index] * weight
        return np.linalg.eigh(matrices @ matrices.mT)[1][:, :, -1].astype(float)


class AllMoments(EvenMoments):
    """The same for the moments of degree d followed by those of degree d − 1."""

    def __init__(self, n: int, degree: int) -> None:
        self._even = forms.dimension(n, degree)
        self._known = self._even + forms.dimension(n, degree - 1)
        self._raise = times_norm(n, degree - 2)
        normal = sp.eye_array(self._raise.shape[1]) + self._raise.T @ self._raise
        self._normal = splu(normal.tocsc())
        super().__init__(n, degree)

    def _entries(self) -> tuple[np.ndarray, np.ndarray]:
        k = self.half
        top, side, low = (forms.products(self.n, k - a, k - b) for a, b in ((0, 0), (0, 1), (1, 1)))
        odd = side[0] + self._even
        index = np.block([[top[0], odd], [odd.T, low[0] + self._known]])
        return index, np.block([[top[1], side[1]], [side[1].T, low[1]]]) / 2

    def matrix(self, moments: np.ndarray) -> np.ndarray:
        lower = self._raise.T @ moments[: self._even]
        return super().matrix(np.concatenate([moments, lower], dtype=moments.dtype))

    def polynomial(self, gram: np.ndarray) -> np.ndarray:
        polynomial, lower = np.split(super().polynomial(gram), [self._known])
        polynomial[: self._even] += self._raise @ lower
        return polynomial

    def dual(self, polynomial: np.ndarray) -> np.ndarray:
        # polynomial(matrix(·)) is (I + RRᵀ)/4 on even moments, inverted by Woodbury's identity.
        even, odd = np.split(polynomial, [self._even])
        even = even - self._raise @ self._normal.solve(self._raise.T @ even)
        return np.concatenate([4 * even, 2 * odd], dtype=polynomial.dtype)

    def of_points(self, points: np.ndarray) -> np.ndarray:
        odd = forms.lift(points, self.degree - 1).mean(axis=0)
        return np.concatenate([super().of_points(points), odd])

    def cosines(self, points: np.ndarray) -> np.ndarray:
        return points @ points.T

    def uniform(self) -> np.ndarray:
        return np.concatenate([super().uniform(), np.zeros(self._known - self._even)])

    def parts(self, polynomial: np.ndarray) -> dict[int, np.ndarray]:
        return dict(zip((self.degree, self.degree - 1), np.split(polynomial, [self._even])))

    def directions(self, vectors: np.ndarray) -> np.ndarray:
        guesses = super().directions(vectors)
        return np.vstack([guesses, -guesses])
