"""Matrices that hold one vector a row."""

import numpy as np


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1. A zero row stays zero."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.maximum(lengths, np.finfo(rows.dtype).tiny)


def row_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)


def signed(rows: np.ndarray) -> np.ndarray:
    """Unit rows, each with its largest entry positive."""
    largest = np.take_along_axis(rows, np.abs(rows).argmax(axis=1, keepdims=True), axis=1)
    return unit_rows(rows / largest)
