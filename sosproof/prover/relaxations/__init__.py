"""Which relaxations to try, and how to make each small."""
