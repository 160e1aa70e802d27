"""The back end for large relaxations: SCS, a first-order conic solver."""

import numpy as np
import scipy.sparse as sp

from sosproof.sdp.conic import Conic, Solution, Status

MAX_ITERATIONS = 20_000

_STATUSES: dict[int, Status] = {1: "solved", 2: "inaccurate", -1: "unbounded", -2: "infeasible"}


def solve_scs(conic: Conic, tolerance: float = 1e-5) -> Solution:
    """Solve the SOS side, on which SCS needs about half as many steps as on the moment side.

    >>> conic = Conic(sp.csc_array([[1.0]]), np.array([2.0]), np.array([3.0]), 0, 0, (1,))
    >>> solve_scs(conic).y.round(3).tolist()
    [3.0]
    """
    import scs

    rows, columns = conic.A.shape
    order = _cone_order(conic)
    member = -sp.eye_array(columns, format="csr")[order]
    data = {
        "A": sp.vstack([conic.A, member], format="csc"),
        "b": np.concatenate([conic.b, np.zeros(len(order))]),
        "c": conic.c,
    }
    cones = {"z": rows, "l": conic.nonneg, "s": list(conic.psd)}
    result = scs.SCS(
        data, cones, eps_abs=tolerance, eps_rel=tolerance, max_iters=MAX_ITERATIONS, verbose=False
    ).solve()
    if result["info"]["status_val"] == scs.SIGINT:
        raise KeyboardInterrupt  # SCS catches the signal itself.
    status = _STATUSES.get(result["info"]["status_val"], "stalled")
    if status not in ("solved", "inaccurate"):
        return Solution.failed(status)
    x = result["x"]
    x[order] = result["s"][rows:]  # The slack is exactly in the cone; x is only near it.
    return Solution(status, x, -result["y"][:rows])


def _cone_order(conic: Conic) -> np.ndarray:
    """The entries of x in the cones, as SCS lists them: each lower triangle by columns."""
    start = conic.free + conic.nonneg
    order = [np.arange(conic.free, start)]
    for size in conic.psd:
        j, i = np.triu_indices(size)
        order.append(start + i * (i + 1) // 2 + j)
        start += len(i)
    return np.concatenate(order)
