"""One reduction a file. `prover.goals` says what one is, and `prover.scheduler` lists them."""
