"""Relaxations, their numerical back ends, and pseudo-expectations."""
