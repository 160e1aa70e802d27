"""Components under heavy noise, from a pseudo-distribution that is spread over all of them.

Maximise pE P(u) on the sphere with the moment matrix capped at I/m. The cap forbids the solution
to sit on the highest peak, which may be noise, and at m = n it forces isotropic second moments.
Rounding then climbs on the moment matrix, which is far cleaner than the tensor.
"""

import numpy as np

from sosproof.recovery.rows import unit_rows
from sosproof.recovery.tensor.flattening import Target
from sosproof.recovery.tensor.subspace_power import ascend, distinct
from sosproof.sdp import sphere

#: The most rows of a moment matrix that the pipeline pays for: a quartic in 50 variables.
MAX_RELAXATION = 1275


def spread_points(target: Target, sign: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` candidates for the components whose weights have this sign."""
    n, order = target.n, target.order
    cap = max(1 / count, sphere.least_cap(n, order))
    # Rounding needs only a rough solution, and the fit that follows does the rest.
    solution = sphere.maximize(
        sign * target.form, n, order, cap=cap, tolerance=0.02, max_iterations=40
    )
    moments = solution.matrix.astype(np.float32)
    starts = unit_rows(rng.standard_normal((8 * count + 16, n)))
    points, values = ascend(lambda lifted: lifted @ moments, starts, target.half, 30)
    return distinct(points[np.argsort(-values)], target.half, count, 0.7)
