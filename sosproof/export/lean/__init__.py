"""Proofs for Lean 4: the rules, proved in checker.lean, and each derivation in terms of them."""
