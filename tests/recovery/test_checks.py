from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse

from sosproof import InputError
from sosproof.recovery import checks


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([[1, np.nan]], r"NaN at index \(0, 1\)"),
        ([-np.inf], "infinity"),
        ([1j], "complex"),
        ([Fraction(1, 2), 1j], "complex"),
        ([[1, 2], [3]], "ragged"),
        (np.empty((0, 3)), "empty"),
        (np.ma.masked_equal([1, 2], 2), "masked"),
        (scipy.sparse.eye_array(2), "sparse"),
        (["1"], "not numeric"),
        (np.array([1, "1"], dtype=object), "text"),
        ([1, None], "not a real number"),
        ([10**400], "too large"),
    ],
)
def test_bad_arrays_are_refused_with_their_cause(value, cause):
    with pytest.raises(InputError, match=cause):
        checks.real_array(value, "Y")


def test_exact_numbers_and_unmasked_arrays_become_doubles():
    assert checks.real_array([Fraction(1, 4), 2**70, True], "Y").tolist() == [0.25, 2.0**70, 1]
    assert checks.real_array(np.ma.array([1, 2]), "Y").dtype == np.float64


def test_a_chunk_reports_the_row_of_the_whole():
    with pytest.raises(InputError, match=r"\(101, 0\)"):
        checks.check_finite(np.array([[0], [np.nan]]), "Y", first_row=100)


@pytest.mark.parametrize("value", [0, -1, 2.0, True, "2", None])
def test_counts_are_positive_integers(value):
    with pytest.raises(InputError, match="rank="):
        checks.positive_count(value, "rank")


@pytest.mark.parametrize("make", [int, np.int8, np.random.default_rng, np.random.RandomState])
def test_every_kind_of_seed_repeats(make):
    first, again, other = (checks.generator(make(seed)).random() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("value", [-1, 0.5, True, "seed"])
def test_bad_seeds(value):
    with pytest.raises(InputError, match="random_state="):
        checks.generator(value)
