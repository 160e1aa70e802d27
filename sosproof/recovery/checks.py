"""Validation of the arrays, counts and seeds that the recovery functions take."""

import math
import numbers
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np

from sosproof.errors import InputError

RandomState: TypeAlias = int | np.random.Generator | np.random.RandomState | None


def real_array(value: Any, name: str) -> np.ndarray:
    """`value` as a non-empty array of finite doubles. It may share memory with `value`.

    >>> real_array([[1, 2], [3, float("nan")]], "Y")
    Traceback (most recent call last):
    sosproof.errors.InputError: Y holds NaN at index (1, 1). Remove or replace such entries.
    """
    array = as_doubles(numeric_array(value, name), name)
    check_finite(array, name)
    return array


def numeric_array(value: Any, name: str) -> np.ndarray:
    """`value` as a non-empty array of a real or object dtype. An array's entries are not read."""
    if hasattr(type(value), "nnz"):  # Of the type, since a DataFrame's columns are attributes.
        raise InputError(f"{name} is sparse, but a dense array is needed. Convert it first.")
    if hasattr(type(value), "compute"):  # Dask's arrays drop their masks in `np.asarray`.
        value = value.compute()
    if np.ma.is_masked(value):
        raise InputError(f"{name} has masked entries. Remove them, or fill them with .filled().")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(
            f"{name} is ragged: its rows differ in length. Pass a rectangular array."
        ) from error
    if array.dtype.kind == "c":
        raise InputError(f"{name} is complex, but only real data are supported. Pass real numbers.")
    if array.dtype.kind not in "biufO":
        raise InputError(
            f"{name} has dtype {array.dtype}, which is not numeric. Pass real numbers."
        )
    if array.size == 0:
        raise InputError(f"{name} is empty: its shape is {array.shape}. Pass at least one entry.")
    return array


def as_doubles(array: np.ndarray, name: str) -> np.ndarray:
    """An array from `numeric_array`, or a part of one, in double precision."""
    if array.dtype.kind != "O":
        with np.errstate(over="ignore"):  # A long double may overflow; `check_finite` says so.
            return array.astype(np.float64, copy=False)
    return np.array([_double(entry, name) for entry in array.flat]).reshape(array.shape)


def _double(entry: Any, name: str) -> float:
    if isinstance(entry, (complex, np.complexfloating)):
        raise InputError(f"{name} holds the complex number {entry}. Pass real numbers.")
    if isinstance(entry, (str, bytes)):
        raise InputError(f"{name} holds the text {entry!r:.60}. Pass real numbers.")
    try:
        return float(entry)
    except OverflowError as error:
        raise InputError(f"{name} holds a number too large for a double. Rescale it.") from error
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} holds {entry!r:.60}, which is not a real number. Pass real numbers."
        ) from error


def check_finite(array: np.ndarray, name: str, first_row: int = 0) -> None:
    """Refuse NaN and infinity. For a chunk of a longer array, `first_row` is where it starts."""
    finite = np.isfinite(array)
    if finite.all():
        return
    index = [int(i) for i in np.unravel_index(finite.argmin(), array.shape)]
    kind = "NaN" if np.isnan(array[tuple(index)]) else "infinity"
    if index:
        index[0] += first_row
    raise InputError(
        f"{name} holds {kind} at index {tuple(index)}. Remove or replace such entries."
    )


def positive_count(value: Any, name: str) -> int:
    """`value` as an int, if it is an integer of at least 1."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < 1:
        raise InputError(f"{name}={value!r} is not a count. Pass an integer of at least 1.")
    return int(value)


def nonnegative_number(value: Any, name: str) -> float:
    """`value` as a float, if it is a finite real number of at least 0."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{name}={value!r} is not a real number. Pass a number of at least 0.")
    number = _double(value, name)
    if not 0 <= number < math.inf:
        raise InputError(f"{name}={value!r} is out of range. Pass a finite number of at least 0.")
    return number


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    """`value`, if it is among `choices`."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name}={value!r} is unknown. Use one of {listed}.")
    return value


def generator(random_state: RandomState) -> np.random.Generator:
    """The generator for `random_state`. One passed in is advanced, as in scikit-learn."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**32, size=4, dtype=np.uint64))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    is_seed = isinstance(random_state, numbers.Integral) and not isinstance(random_state, bool)
    if not is_seed or random_state < 0:
        raise InputError(
            f"random_state={random_state!r} is not a seed. Pass None, an integer of at least 0, "
            "or a numpy Generator or RandomState."
        )
    return np.random.default_rng(int(random_state))
