"""Points: counterexamples, equality cases and minimisers."""
