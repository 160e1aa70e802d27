"""Tensor decomposition and dictionary learning."""
