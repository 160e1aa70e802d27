import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from sosproof.recovery import models
from sosproof.recovery.dictionary import coding


@pytest.mark.parametrize("nonzeros, tolerance", [(1, None), (4, None), (None, 0.5)])
def test_codes_are_those_of_scikit_learn(nonzeros, tolerance, monkeypatch):
    monkeypatch.setattr(coding, "BATCH_ENTRIES", 500)
    rng = np.random.default_rng(0)
    atoms, rows = models.random_dictionary(15, 8, rng), 3 * rng.standard_normal((40, 8))
    expected = orthogonal_mp(atoms.T, rows.T, n_nonzero_coefs=nonzeros, tol=tolerance).T
    assert np.allclose(coding.sparse_codes(rows, atoms, nonzeros or 8, tolerance or 0), expected)


def test_repeated_and_long_atoms():
    atoms = np.array([[2.0, 0, 0], [2, 0, 0], [0, 5, 0]])
    codes = coding.sparse_codes(np.array([[4.0, 5, 7], [0, 0, 0]]), atoms, 3)
    assert np.allclose(codes @ atoms, [[4, 5, 0], [0, 0, 0]])
    assert np.count_nonzero(codes) == 2


def test_fitting_finds_lines_and_keeps_fixed_atoms():
    rng = np.random.default_rng(1)
    atoms = models.orthonormal_dictionary(4, rng)
    start = np.vstack([atoms[:1], models.random_dictionary(3, 4, rng)])
    rows = models.k_sparse(400, 4, 1, rng) @ atoms
    found = coding.OptimalDirections(start, np.arange(4) > 0).fit(rows, rng)
    assert np.allclose(found[0], atoms[0])
    assert np.allclose(abs(atoms @ found.T).max(axis=1), 1)
