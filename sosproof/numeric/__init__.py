"""Searches in floating point: polynomials, local minima, and ascent on the sphere."""
