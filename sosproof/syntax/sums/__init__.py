"""From drafts to terms: each notation for a sum becomes one, and each index gets its size."""
