"""The back end for large relaxations: SCS, a first-order conic solver."""

import numpy as np
import scipy.sparse as sp

from sosproof.sdp.conic import Conic, Solution, Status, Stopping

TOLERANCE = 1e-5
MAX_ITERATIONS = 20_000

_STATUSES: dict[int, Status] = {1: "solved", 2: "inaccurate", -1: "unbounded", -2: "infeasible"}


def step_seconds(conic: Conic) -> float:
    """SCS ends with half the digits, so it is priced as the slowest interior step worth taking."""
    return 0.2


def solve(conic: Conic, stopping: Stopping) -> Solution:
    """Solve the SOS side, on which SCS needs about half as many steps as on the moment side."""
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
    tolerance = stopping.tolerance or TOLERANCE
    result = scs.SCS(
        data,
        cones,
        eps_abs=tolerance,
        eps_rel=tolerance,
        max_iters=MAX_ITERATIONS,
        time_limit_secs=float(np.clip(stopping.deadline.left, 1e-3, 1e9)),  # 0 means no limit
        verbose=False,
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
    order = [conic.free + np.arange(conic.nonneg)]
    for span, size in conic.blocks():
        j, i = np.triu_indices(size)
        order.append(span.start + i * (i + 1) // 2 + j)
    return np.concatenate(order)
