import itertools

import numpy as np
import pytest

from sosproof.recovery.dictionary.samples import Samples
from sosproof.recovery.moments import Cumulants, Moments
from sosproof.sdp import forms


@pytest.mark.parametrize("degree", [2, 4, 6])
def test_moments_in_chunks_are_the_mean_power(degree):
    rng = np.random.default_rng(0)
    rows, u = rng.standard_normal((50, 3)), rng.standard_normal(3)
    moments = Moments(3, degree)
    for chunk in np.split(rows, [0, 7, 30]):
        moments.add(chunk)
    assert moments.form() @ forms.lift(u, degree) == pytest.approx(np.mean((rows @ u) ** degree))


@pytest.mark.parametrize("degree, cumulant", [(4, -2 / 27), (6, 14 / 243)])
def test_cumulants_of_independent_codes_add(degree, cumulant):
    # Every combination of three codes that are 1 with probability 1/3, and else 0.
    codes = np.array(list(itertools.product([0.0, 0.0, 1.0], repeat=3)))
    atoms = np.random.default_rng(1).standard_normal((3, 2))
    cumulants = Cumulants(2, degree)
    cumulants.add(codes @ atoms + [1, -2])
    assert np.allclose(cumulants.form(), cumulant * forms.lift(atoms, degree).sum(axis=0))


def test_halves_share_out_the_rows_in_runs():
    samples = Samples(np.arange(320_000.0)[:, None])
    first, second = (np.concatenate(half).ravel() for half in zip(*samples.halves()))
    assert np.array_equal(np.sort(np.r_[first, second]), np.arange(320_000))
    assert not (first // 20_000 % 2).any()
    drawn = samples.draw(1000, np.random.default_rng(2))
    assert np.array_equal(drawn.ravel() // 320, np.arange(1000))
