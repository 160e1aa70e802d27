"""How far the data are from exact: a tolerance for each feature, stated or read off the digits."""

from typing import Any

import numpy as np

from sosproof.errors import InputError
from sosproof.recovery import checks

MAX_DIGITS = 11  # more cannot be told from a full double
READ_SAMPLES, READ_ENTRIES = 2000, 8  # of each feature, the largest entries of so many samples


def stated_tolerance(value: Any, n: int) -> np.ndarray:
    tolerance = checks.real_array(value, "tolerance")
    if tolerance.shape not in ((), (n,)) or (tolerance < 0).any():
        raise InputError(
            f"tolerance={value!r:.40} is not a nonnegative number, or one for each of the "
            f"{n} features."
        )
    return np.broadcast_to(tolerance, n)


def rounding_errors(Y: np.ndarray) -> np.ndarray:
    """For each feature, half a unit in the last digit of its largest entries; 0 if they have all.

    The largest entries show the same for fixed decimals and for significant digits.

    >>> rounding_errors(np.array([[1.25, 300, 1 / 3], [-0.07, 12, 0.5]])).tolist()
    [0.005, 0.5, 0.0]
    """
    rows = np.abs(Y[:: 1 + len(Y) // READ_SAMPLES].astype(np.float64))
    errors = np.array([_half_unit(np.unique(column)[-READ_ENTRIES:]) for column in rows.T])
    if Y.dtype == np.float16:  # Its binary digits run out as soon as decimals would.
        return np.maximum(errors, np.spacing(np.abs(Y).max(axis=0)).astype(float) / 2)
    return errors


def _half_unit(entries: np.ndarray) -> float:
    if not 1e-290 < entries[-1] < 1e290:
        return 0.0
    units = 10.0 ** (np.floor(np.log10(entries[-1])) - np.arange(MAX_DIGITS))
    multiples = entries / units[:, None]
    is_single = np.array_equal(np.minimum(entries, 1e38).astype(np.float32), entries)
    slack = np.finfo(np.float32).eps / 2 if is_single else 4 * np.finfo(np.float64).eps
    # Decimals may have been stored in a binary format, whose own rounding then hides the last.
    fits = (np.abs(multiples - np.rint(multiples)) <= slack * multiples).all(axis=1)
    return float(units[fits.argmax()] / 2) if fits.any() else 0.0
