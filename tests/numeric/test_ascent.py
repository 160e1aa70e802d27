import numpy as np
import pytest

from sosproof.numeric.ascent import climb
from sosproof.sdp import forms

AXES = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4))).Q
WEIGHTS = np.array([1.0, 2.0, 3.0, -4.0])
STARTS = 5 * (AXES + 0.1)


def test_newton_steps_reach_maxima_and_leave_minima():
    derivatives = forms.derivatives({4: WEIGHTS @ forms.lift(AXES, 4)}, 4)
    points, values = climb(derivatives, STARTS, 20)
    assert np.allclose(points[:3], AXES[:3]) and np.allclose(values[:3], WEIGHTS[:3])
    assert values[3] > 0


@pytest.mark.parametrize("shift", [0, 0.2])
def test_power_steps_reach_both_in_single_precision(shift):
    axes, weights = AXES.astype(np.float32), WEIGHTS.astype(np.float32)

    def derivatives(points):
        cosines = points @ axes.T
        return cosines**4 @ weights, (cosines**3 * weights) @ axes

    starts = STARTS.astype(np.float32)
    points, values = climb(derivatives, starts, 12, shift)
    assert points.dtype == np.float32 and np.array_equal(starts, STARTS.astype(np.float32))
    assert np.allclose(points, AXES, atol=1e-3) and np.allclose(values, WEIGHTS, atol=1e-4)


def test_a_flat_function_leaves_unit_points():
    points, values = climb(lambda u: (np.zeros(len(u)), 0 * u), STARTS, 3, shift=0)
    assert np.allclose(np.linalg.norm(points, axis=1), 1) and not values.any()
