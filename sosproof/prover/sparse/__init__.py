"""Bounds on polynomials in many variables, at a cost that grows with their terms alone.

problem → box → hierarchy (which blocks) → program (the SDP) → rounding; `bounding` runs the loop.
"""
