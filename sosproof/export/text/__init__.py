"""Proofs for people: one outline of the argument, set as text or as LaTeX."""
