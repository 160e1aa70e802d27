"""Feasible points of a program, found by climbing: a check on its relaxation.

A point is a pseudo-distribution too, so the optimum is at least its height. A solver can miss a
peak that lies far outside its frame, where the residual of its bound is no longer small.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sosproof.exact.rings import Poly, exactly
from sosproof.numeric.local import LocalProgram
from sosproof.sdp.moments.frames import AffineFrame

REACHES = (1, 1, 4, 4, 30, 30, 1e3, 1e3)
"""How far the starts lie from the centre, in units of the frame. Each is used with both signs."""
WORK = 2e6
"""The operations in one step of all the climbs together. A large program gets fewer, or none."""
FEASIBLE = 1e-12
"""The error allowed in a constraint, as a share of the sizes of its terms."""
FARTHEST = 1e12
"""A climb that passes this many units of the frame stops there."""


class Peak(NamedTuple):
    height: float
    point: np.ndarray
    reach: float
    """The distance from the frame's centre, in its units."""


def highest(
    objective: Poly, inequalities: Sequence[Poly], equalities: Sequence[Poly], frame: AffineFrame
) -> Peak | None:
    """The highest feasible point that climbs from around the frame reach, if any do."""
    n, polys = len(frame.scale), [objective, *inequalities, *equalities]
    count = int(WORK // ((n + len(polys)) * n**2 + 10 * sum(map(len, polys)) + 1))
    if not count or not n:
        return None
    framed = frame.moved(-objective)
    rest = framed - framed[(0,) * n]
    above, equal = ([frame.moved(poly) for poly in part] for part in (inequalities, equalities))
    program = LocalProgram(rest, rest**0, above, equal, np.ones(n))
    starts = np.random.default_rng(0).normal(size=(len(REACHES), n)) * np.array(REACHES)[:, None]
    starts = starts[:count]
    peaks = []
    with np.errstate(all="ignore"):
        for start in [*starts, *-starts]:
            if (z := _climb(program, start)) is not None:
                # The terms of a far peak cancel, so its height is computed exactly.
                height = -framed(*map(exactly, z))
                if abs(height) < 2**1000:
                    point = frame.centre + frame.scale * z
                    peaks.append(Peak(float(height), point, float(np.abs(z).max())))
    return max(peaks, key=lambda peak: peak.height, default=None)


def _climb(program: LocalProgram, z: np.ndarray) -> np.ndarray | None:
    for _ in range(3):
        reached = program.improve(z, 60)
        if not np.isfinite(reached).all():
            break
        z, step = reached, np.abs(reached - z).max()
        if step < 1e-6 or np.abs(z).max() > FARTHEST:
            break
    # Rounding dust would break a bound such as z ≥ 0, which has no other term to measure it by.
    z = np.where(np.abs(z) > FEASIBLE * np.abs(z).max(), z, 0)
    return z if program.is_feasible(z, FEASIBLE) else None


def summit(
    objective: Poly,
    inequalities: Sequence[Poly],
    equalities: Sequence[Poly],
    frame: AffineFrame,
    peak: Peak,
) -> tuple[Peak, AffineFrame | None]:
    """A peak that no climb around it betters, and its frame; no frame if the climbs keep rising.

    A narrow frame hides a gentle slope from the solver, so a point on a ridge will not do.
    """
    for _ in range(3):
        frame = _frame_about(peak, objective, frame)
        other = highest(objective, inequalities, equalities, frame)
        if other is None or other.height <= peak.height + 1e-8 * max(abs(peak.height), 1):
            return peak, frame
        peak = other
    return peak, None


def _frame_about(peak: Peak, objective: Poly, frame: AffineFrame) -> AffineFrame:
    """A frame centred on the peak, narrow enough to resolve its height."""
    wide = AffineFrame(peak.point, frame.scale * max(peak.reach, 1))
    terms = wide.terms(objective)
    degrees, values = terms.degrees, terms.coefficients
    room = np.log2(100 * max(abs(peak.height), 1))
    varying = (degrees > 0) & (values != 0)
    shrink = np.min((room - np.log2(np.abs(values[varying]))) / degrees[varying], initial=0)
    return AffineFrame(peak.point, 2 ** np.round(np.log2(wide.scale) + shrink))
