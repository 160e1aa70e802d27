"""The search for proofs, counterexamples and bounds. Nothing here is trusted."""
