"""Proofs that leave the tool: text, LaTeX and Lean."""
