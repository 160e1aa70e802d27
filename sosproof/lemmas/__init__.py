"""Proofs built by construction: a toolbox, and the statements of Barak-Kelner-Steurer."""
