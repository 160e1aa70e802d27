"""All that must be trusted, and nothing else."""
