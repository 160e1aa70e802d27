"""Exact sum-of-squares proofs, and the recovery algorithms built on them."""

__version__ = "0.1.0"
