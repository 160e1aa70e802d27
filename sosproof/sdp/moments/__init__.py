"""Pseudo-expectations, from the moment side of a relaxation.

`solving` reads the call into a `program`. `search` tries `frames` for it, `refinement` solves it in
each, `audit` measures the errors, and `expectation` is the result.
"""
